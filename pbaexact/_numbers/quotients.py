"""Arithmetic on unreduced quotients of gmpy2 integers.

A quotient's terms are (top, bottom, radix), where bottom > 0 has no prime factor that the radix
lacks. Powers of two in a bottom are applied as shifts, and GMP's gcd and powers skip them too. So
on binary fractions only the tops are ever multiplied, and all else takes linear time.
"""

from typing import TypeAlias

from gmpy2 import bit_scan1, divexact, gcd, lcm, mpq, mpz, t_div

Quotient: TypeAlias = tuple[mpz, mpz, mpz]

_SHORT_BITS = 512  # multiplying by a number this short costs no more than shifting
_GUARD_BITS = 64


def times(value: mpz, bottom: mpz) -> mpz:
    if bottom.bit_length() <= _SHORT_BITS or (twos := bit_scan1(bottom)) <= _SHORT_BITS:
        return value * bottom
    odd = bottom >> twos
    return (mpz(value) if odd == 1 else value * odd) << twos


def add(a: mpz, b: mpz, r: mpz, c: mpz, d: mpz, s: mpz) -> Quotient:
    if r == s == 2:
        longer = b.bit_length() - d.bit_length()
        return (a + (c << longer), b, r) if longer >= 0 else ((a << -longer) + c, d, r)
    shared = gcd(b, d)
    if shared == 1:
        return times(a, d) + times(c, b), times(b, d), r * s
    b = divexact(b, shared)
    return times(a, divexact(d, shared)) + times(c, b), times(b, d), lcm(r, s)


def subtract(a: mpz, b: mpz, r: mpz, c: mpz, d: mpz, s: mpz) -> Quotient:
    return add(a, b, r, -c, d, s)


def multiply(a: mpz, b: mpz, r: mpz, c: mpz, d: mpz, s: mpz) -> Quotient:
    if r == s == 2:
        return a * c, b << d.bit_length() - 1, r
    return a * c, times(b, d), lcm(r, s)


def divide(a: mpz, b: mpz, r: mpz, c: mpz, d: mpz, _: mpz) -> Quotient:
    if 0 < c.bit_length() <= 64:
        return times(a if c > 0 else -a, d), b * abs(c), lcm(r, c)
    # Reduced at once: unreduced quotients would grow exponentially in, say, Gaussian elimination.
    quotient = mpq(times(a, d), times(c, b))
    return quotient.numerator, quotient.denominator, quotient.denominator


def remainder(a: mpz, b: mpz, r: mpz, c: mpz, d: mpz, s: mpz) -> Quotient:
    return times(a, d) % times(c, b), times(b, d), lcm(r, s)


def scaled(mantissa: mpz, base: int, exponent: int) -> Quotient:
    """mantissa·base^exponent."""
    radix = mpz(base)
    power = radix ** abs(exponent)
    if exponent >= 0:
        return times(mantissa, power), mpz(1), mpz(1)
    return mantissa, power, radix


def leading_bits(top: mpz, bottom: mpz, bits: int) -> tuple[mpz, int]:
    """(m, e) such that m·2^e rounds to `bits` bits, in any direction, as top/bottom does."""
    twos = bit_scan1(bottom)
    if twos + 1 == bottom.bit_length():
        return top, -twos
    shift = max(0, bits + _GUARD_BITS + 2 + bottom.bit_length() - top.bit_length())
    # GMP finds a short quotient from the leading limbs alone, unless the remainder is wanted.
    top <<= shift
    quotient = t_div(top, bottom)
    # Any guard bit that is set says "inexact". If none is, the remainder must say so.
    if top and bit_scan1(quotient) >= _GUARD_BITS and quotient * bottom != top:
        quotient += 1 if top > 0 else -1
    return quotient, -shift


def nearest_float(top: mpz, bottom: mpz) -> float:
    if bottom.bit_length() > _SHORT_BITS:
        top, exponent = leading_bits(top, bottom, 53)
        bottom = 1 << -exponent
    return int(top) / int(bottom)
