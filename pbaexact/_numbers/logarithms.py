"""Logarithms of numbers at sizes where `float` fails."""

import math

from gmpy2 import mpz

from pbaexact._numbers.parsing import Number, read_number
from pbaexact._numbers.rational import Rational, times

_FLOAT_BITS = 54
_GUARD_BITS = 128


def log_abs(x: Number) -> float:
    """Return ln |x| with no underflow, and −inf for 0."""
    if isinstance(x, float):
        return math.log(abs(x)) if x else -math.inf
    top, bottom, _ = read_number(x, "x").terms
    return log_quotient(abs(top), bottom)


def signed_log10(x: Number) -> tuple[int, float]:
    """Return the sign of x, and log10 |x|."""
    sign = 1 if read_number(x, "x") >= 0 else -1
    return sign, log_abs(x) / math.log(10)


def log_difference(x: Rational, y: Rational) -> tuple[bool, float]:
    """Return whether x > y, and ln |x − y|. A much longer y is read only as far as is needed."""
    a, b, _ = x.terms
    c, d, _ = y.terms
    if a == c and b == d:
        return False, -math.inf
    cut = d.bit_length() - b.bit_length() - _GUARD_BITS
    if cut > b.bit_length():
        short_c, short_d = c >> cut, d >> cut
        top = a * short_d - times(short_c, b)
        # Cutting moved `top` by less than |a| + b.
        if top.bit_length() > max(a.bit_length(), b.bit_length()) + _FLOAT_BITS:
            return top > 0, log_quotient(abs(top), times(short_d, b))
    elif (a, b) == y.reduced():
        return False, -math.inf
    top = times(a, d) - times(c, b)
    return top > 0, log_quotient(abs(top), times(d, b))


def log_quotient(top: mpz, bottom: mpz) -> float:
    """Return ln(top/bottom) for integers of any length, with top ≥ 0 and bottom > 0."""
    if not top:
        return -math.inf
    cut_top = max(0, top.bit_length() - 64)
    cut_bottom = max(0, bottom.bit_length() - 64)
    leading = int(top >> cut_top) / int(bottom >> cut_bottom)
    return float(math.log(leading) + (cut_top - cut_bottom) * math.log(2))
