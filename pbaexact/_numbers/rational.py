"""A `Fraction` that computes with GMP and reaches lowest terms only when they are asked for.

Its terms are (top, bottom, radix), where bottom > 0 has no prime factor that the radix lacks. A
short radix lets lowest terms be found in linear time. Powers of two in a bottom are applied as
shifts, and GMP's gcd skips them too. So on binary fractions only the tops are ever multiplied.
"""

import math
import operator
import sys
from collections.abc import Callable, MutableSequence
from contextvars import ContextVar
from decimal import Decimal
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from gmpy2 import bit_scan1, divexact, gcd, lcm, mpfr, mpq, mpz, t_div

from pbaexact._numbers import interop
from pbaexact._numbers.decimals import formatted, is_rounding_format

if TYPE_CHECKING:
    from mpmath import mpf

Terms: TypeAlias = tuple[mpz, mpz, mpz]
# Python offers an operator every kind of object, and what comes back depends on the kind.
Operand: TypeAlias = Any
Operator: TypeAlias = Callable[["Rational", Operand], Operand]

# While this holds a list, it gets (value, bits) for every Rational that leaves exact arithmetic:
# 53 for a float, the precision for an mpf, and 0 where its integers or its text are read.
conversions: ContextVar[MutableSequence[tuple["Rational", int]] | None] = ContextVar(
    "conversions", default=None
)

_WORD_BITS = 64
_SHORT_BITS = 512  # Multiplying by a number this short costs no more than shifting.
_CHEAP_SHIFT_BITS = 4096  # A shift this long costs less than finding that it can be spared.


def note_conversion(value: "Rational", bits: int) -> None:
    if (noted := conversions.get()) is not None:
        noted.append((value, bits))


def ratio(top: mpz, bottom: mpz, radix: mpz) -> "Rational":
    """Return top/bottom, where bottom > 0 has no prime factor that `radix` lacks."""
    value = object.__new__(Rational)
    value.terms = top, bottom, radix
    return value


def scaled(mantissa: mpz, base: int, exponent: int) -> "Rational":
    """Return mantissa·base^exponent."""
    radix = mpz(base)
    power = mpz(1) << abs(exponent) if base == 2 else radix ** abs(exponent)
    if exponent >= 0:
        return ratio(times(mantissa, power), mpz(1), mpz(1))
    return ratio(mantissa, power, radix)


# Arithmetic on terms. The operands are a/b with the radix r, and c/d with the radix s.


def times(value: mpz, bottom: mpz) -> mpz:
    """Multiply by a denominator, and apply its powers of two as a shift."""
    if bottom.bit_length() <= _SHORT_BITS or (twos := bit_scan1(bottom)) <= _SHORT_BITS:
        return value * bottom
    odd = bottom >> twos
    product = mpz(value) if odd == 1 else value * odd
    return product << twos


def _add(a: mpz, b: mpz, r: mpz, c: mpz, d: mpz, s: mpz) -> Terms:
    if r == s == 2:
        longer = b.bit_length() - d.bit_length()
        if longer >= 0:
            return a + (c << longer), b, r
        return (a << -longer) + c, d, r
    shared = gcd(b, d)
    if shared == 1:
        return times(a, d) + times(c, b), times(b, d), r * s
    b = divexact(b, shared)
    return times(a, divexact(d, shared)) + times(c, b), times(b, d), lcm(r, s)


def _subtract(a: mpz, b: mpz, r: mpz, c: mpz, d: mpz, s: mpz) -> Terms:
    return _add(a, b, r, -c, d, s)


def _multiply(a: mpz, b: mpz, r: mpz, c: mpz, d: mpz, s: mpz) -> Terms:
    if r == s == 2:
        return a * c, b << (d.bit_length() - 1), r
    return a * c, times(b, d), lcm(r, s)


def _divide(a: mpz, b: mpz, r: mpz, c: mpz, d: mpz, _: mpz) -> Terms:
    if 0 < c.bit_length() <= _WORD_BITS:
        return times(a if c > 0 else -a, d), b * abs(c), lcm(r, c)
    # Unreduced quotients would grow exponentially in, say, Gaussian elimination.
    quotient = mpq(times(a, d), times(c, b))
    return quotient.numerator, quotient.denominator, quotient.denominator


def _remainder(a: mpz, b: mpz, r: mpz, c: mpz, d: mpz, s: mpz) -> Terms:
    return times(a, d) % times(c, b), times(b, d), lcm(r, s)


def _leading_bits(top: mpz, bottom: mpz, bits: int) -> tuple[mpz, int]:
    """Return (m, e) such that m·2^e rounds to `bits` bits, in any direction, as top/bottom does."""
    twos = bit_scan1(bottom)
    if twos + 1 == bottom.bit_length():
        return top, -twos
    shift = max(0, bits + _WORD_BITS + 2 + bottom.bit_length() - top.bit_length())
    # GMP finds a short quotient from the leading limbs alone, unless the remainder is wanted.
    top <<= shift
    quotient = t_div(top, bottom)
    # Any guard bit that is set says "inexact". If none is, the remainder must say so.
    if top and bit_scan1(quotient) >= _WORD_BITS and quotient * bottom != top:
        quotient += 1 if top > 0 else -1
    return quotient, -shift


# Operators, with every kind of number on the other side.


def _terms(value: Operand) -> Terms | None:
    """Return the terms of any library's integer or fraction, and None for anything else."""
    kind = type(value)
    if kind is Rational:
        terms: Terms = value.terms
        return terms
    if kind is int:
        return value, 1, 1
    if kind is Fraction:
        top, bottom = value.as_integer_ratio()
        if type(top) is type(bottom) is int:  # NumPy's integers would overflow.
            return top, bottom, bottom
    if isinstance(value, (int, Fraction, np.integer, mpz, mpq)) or interop.is_flint_rational(value):
        return int(value.numerator), int(value.denominator), int(value.denominator)
    return None


def _far_exponent(value: "Rational", other: interop.FloatParts) -> int:
    """Return an exponent past which, either way, `other` is nowhere near `value` in size."""
    top, bottom, _ = value.terms
    return int(top.bit_length() + bottom.bit_length() + other.mantissa.bit_length() + 2)


def _comparable(value: "Rational", other: Operand) -> "Rational | float":
    """Return a number that compares with `value` as the float `other` does, and is not huge."""
    if interop.is_mpmath_constant(other):
        return _comparable_constant(value, other)
    if (parts := interop.float_parts(other)) is None:
        return float(other)
    far = _far_exponent(value, parts)
    return scaled(parts.mantissa, parts.base, max(-far, min(parts.exponent, far)))


def _comparable_constant(value: "Rational", constant: "mpf") -> "Rational":
    """Evaluate an irrational constant to more and more bits, until it differs from `value`."""
    bits = constant.context.prec + _WORD_BITS
    while True:
        parts = interop.evaluated(constant, bits)
        assert parts is not None
        approximation = scaled(*parts)
        # mpmath's constants are right to a few units in the last place.
        if abs(approximation - value) * 2 ** (bits - 8) > approximation:
            return approximation
        bits *= 2


def _comparison(compare: Callable[[Operand, Operand], bool]) -> Operator:
    inherited = getattr(Fraction, f"__{compare.__name__}__")

    def method(self: "Rational", other: Operand) -> Operand:
        top, bottom, _ = self.terms
        if type(other) is int:
            return compare(top, bottom if other == 1 else bottom * other)
        if type(other).__name__ == "mpf":  # This is the commonest case of `_comparable`.
            negative, mantissa, exponent, _ = other._mpf_
            if mantissa and -2 * bottom.bit_length() - _CHEAP_SHIFT_BITS < exponent <= 0:
                return compare(top << -exponent, times(-mantissa if negative else mantissa, bottom))
        if (terms := _terms(other)) is not None:
            other_top, other_bottom, _ = terms
            return compare(times(top, other_bottom), times(other_top, bottom))
        if isinstance(other, (float, np.floating)):
            if not np.isfinite(other):
                return compare(0.0, float(other))
            return method(self, ratio(*other.as_integer_ratio(), 2))
        if isinstance(other, (mpfr, Decimal)) or interop.is_mpf(other) or interop.is_arf(other):
            return method(self, _comparable(self, other))
        if interop.is_arb(other):  # As in Arb, it is true only if it is true of the whole ball.
            ends = other.lower(), other.upper()
            return all(compare(self, _comparable(self, end)) for end in ends)
        return inherited(self, other)

    return method


def _rounded_like(value: "Rational", other: "mpf") -> "mpf":
    """Round to the precision of an mpf's context, without the slow road through `convert`."""
    rounded = value.to_mpf(*other.context._prec_rounding)
    return rounded if type(rounded) is type(other) else other.context.make_mpf(rounded._mpf_)


def _operators(name: str, combine: Callable[..., Terms]) -> tuple[Operator, Operator]:
    """Return an operator's method and its reflected method."""
    operate = getattr(operator, name)
    is_sum = name in ("add", "sub")
    # Oracles are full of whole numbers, which leave the bottom as it is.
    keeps_bottom = is_sum or name == "mul"

    def with_mpf(self: "Rational", other: "mpf", apply: Callable[..., Operand]) -> Operand:
        parts = interop.mpf_parts(other) if is_sum else None
        if parts is None or abs(parts.exponent) > _far_exponent(self, parts):
            return apply(_rounded_like(self, other), other)
        # Wherever the two could cancel, the result is exact first and rounded once.
        return _rounded_like(apply(self, scaled(*parts)), other)

    def with_rounded(
        self: "Rational", other: Operand, apply: Callable[..., Operand], inherited: str
    ) -> Operand:
        top, bottom, _ = self.terms
        if conversion := interop.converted_like(other, top, bottom):
            converted, bits = conversion
            note_conversion(self, bits)
            return apply(converted, other)
        return getattr(Fraction, inherited)(self, other)

    def swapped(ours: Operand, theirs: Operand) -> Operand:
        return operate(theirs, ours)

    def forward(self: "Rational", other: Operand) -> Operand:
        if keeps_bottom and type(other) is int:
            top, bottom, radix = self.terms
            return ratio(operate(top, other * bottom if is_sum else other), bottom, radix)
        if type(other) is not Rational and interop.is_mpf(other):
            return with_mpf(self, other, operate)
        if (terms := _terms(other)) is None:
            return with_rounded(self, other, operate, f"__{name}__")
        return ratio(*combine(*self.terms, *terms))

    def reflected(self: "Rational", other: Operand) -> Operand:
        if keeps_bottom and type(other) is int:
            top, bottom, radix = self.terms
            return ratio(operate(other * bottom if is_sum else other, top), bottom, radix)
        if interop.is_mpf(other):
            return with_mpf(self, other, swapped)
        if (terms := _terms(other)) is None:
            return with_rounded(self, other, swapped, f"__r{name}__")
        return ratio(*combine(*terms, *self.terms))

    return forward, reflected


class Rational(Fraction):
    """The exact backend's numbers. They behave as `Fraction` does, and print at any size."""

    __slots__ = ("_lowest", "terms")
    terms: Terms
    _lowest: tuple[int, int]

    def __new__(cls, numerator: Operand = 0, denominator: Operand = None) -> Self:
        value = Fraction(numerator, denominator)
        bottom = mpz(value.denominator)
        return ratio(mpz(value.numerator), bottom, bottom)  # type: ignore[return-value]

    def reduced(self) -> tuple[mpz, mpz]:
        """Return the numerator and denominator in lowest terms, as gmpy2 integers."""
        top, bottom, radix = self.terms
        common = gcd(gcd(top, radix), bottom)
        while common != 1:
            top, bottom = divexact(top, common), divexact(bottom, common)
            common = gcd(gcd(top, common * common), bottom)
        self.terms = top, bottom, radix
        return top, bottom

    def _integers(self) -> tuple[int, int]:
        try:
            return self._lowest
        except AttributeError:
            top, bottom = self.reduced()
            self._lowest = int(top), int(bottom)
            return self._lowest

    def as_integer_ratio(self) -> tuple[int, int]:
        interop.refuse_reduction(self, sys._getframe(1))
        note_conversion(self, 0)
        return self._integers()

    @property
    def numerator(self) -> int:
        interop.refuse_reduction(self, sys._getframe(1))
        note_conversion(self, 0)
        return self._integers()[0]

    @property
    def denominator(self) -> int:
        note_conversion(self, 0)
        return self._integers()[1]

    # Fraction's own methods rely on these three.
    @property
    def _numerator(self) -> int:
        return self._integers()[0]

    @property
    def _denominator(self) -> int:
        return self._integers()[1]

    @classmethod
    def _from_coprime_ints(cls, numerator: int, denominator: int, /) -> Self:
        return cls(numerator, denominator)

    __eq__ = _comparison(operator.eq)
    __lt__ = _comparison(operator.lt)
    __le__ = _comparison(operator.le)
    __gt__ = _comparison(operator.gt)
    __ge__ = _comparison(operator.ge)
    __hash__ = Fraction.__hash__
    __add__, __radd__ = _operators("add", _add)
    __sub__, __rsub__ = _operators("sub", _subtract)
    __mul__, __rmul__ = _operators("mul", _multiply)
    __truediv__, __rtruediv__ = _operators("truediv", _divide)
    __mod__, __rmod__ = _operators("mod", _remainder)

    def __pow__(self, exponent: Operand) -> Operand:
        terms = _terms(exponent)
        if terms is None or terms[0] % terms[1]:
            return Fraction.__pow__(self, exponent)
        count = int(terms[0] // terms[1])
        top, bottom, radix = self.terms
        power = ratio(top ** abs(count), bottom ** abs(count), radix)
        return power if count >= 0 else 1 / power

    def __neg__(self) -> "Rational":
        top, bottom, radix = self.terms
        return ratio(-top, bottom, radix)

    def __pos__(self) -> "Rational":
        return self

    def __abs__(self) -> "Rational":
        return -self if self.terms[0] < 0 else self

    def __bool__(self) -> bool:
        return bool(self.terms[0])

    def __floor__(self) -> int:
        top, bottom, _ = self.terms
        return int(top // bottom)

    def __ceil__(self) -> int:
        return -math.floor(-self)

    def __float__(self) -> float:
        note_conversion(self, 53)
        top, bottom, _ = self.terms
        if bottom.bit_length() > _SHORT_BITS:
            top, exponent = _leading_bits(top, bottom, 53)
            bottom = 1 << -exponent
        return int(top) / int(bottom)

    def to_mpf(self, precision: int, rounding: str = "n") -> "mpf":
        """Round correctly to `precision` bits, in time that follows the precision."""
        note_conversion(self, precision)
        top, bottom, _ = self.terms
        mantissa, exponent = _leading_bits(top, bottom, precision)
        return interop.make_mpf(mantissa, exponent, precision, rounding)

    # Other libraries look for the next five members: gmpy2, mpmath, mpmath.iv, Arb and NumPy.
    def __mpq__(self) -> mpq:
        note_conversion(self, 0)
        return mpq(*self.reduced())

    @property
    def _mpmath_(self) -> Callable[[int, str], "mpf"]:
        interop.refuse_rounding(self, sys._getframe(1))
        return self.to_mpf

    @property
    def _mpi_(self) -> tuple[object, object]:
        precision = interop.interval_precision(sys._getframe(1))
        return self.to_mpf(precision, "f")._mpf_, self.to_mpf(precision, "c")._mpf_

    @property
    def _mpf_(self) -> tuple[int, int, int, int]:
        interop.refuse_mpf_tuple(sys._getframe(1))
        parts = interop.mpf_tuple(*self.reduced())
        note_conversion(self, 0)
        return parts

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: object, **options: object
    ) -> object:
        return interop.apply_ufunc(ufunc, method, *inputs, **options)

    def __str__(self) -> str:
        return format(self, "")

    def __repr__(self) -> str:
        note_conversion(self, 0)
        return "Fraction({!s}, {!s})".format(*self.reduced())

    def __format__(self, spec: str, /) -> str:
        note_conversion(self, 0)
        top, bottom = self.terms[:2] if is_rounding_format(spec) else self.reduced()
        return formatted(top, bottom, spec)

    def __reduce__(self) -> tuple[object, ...]:
        return ratio, self.terms

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self


for _name in interop.UFUNC_METHODS:
    setattr(Rational, _name, interop.ufunc_method(_name))

ZERO, HALF, ONE = Rational(0), Rational(1, 2), Rational(1)
