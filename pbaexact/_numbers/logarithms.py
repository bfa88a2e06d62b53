"""Logarithms of numbers at sizes where `float` fails."""

import math

from gmpy2 import mpz

from pbaexact._numbers.parsing import Number, read_number
from pbaexact._numbers.quotients import times
from pbaexact._numbers.rational import Rational


def log_abs(x: Number) -> float:
    """ln |x|, with no underflow; −inf for 0."""
    if isinstance(x, float):
        return math.log(abs(x)) if x else -math.inf
    top, bottom, _ = read_number(x, "x").terms
    return log_quotient(abs(top), bottom) if top else -math.inf


def signed_log10(x: Number) -> tuple[int, float]:
    """The sign of x, and log10 |x|."""
    return (1 if read_number(x, "x") >= 0 else -1), log_abs(x) / math.log(10)


def log_difference(x: Rational, y: Rational) -> tuple[bool, float]:
    """Whether x > y, and ln |x − y|. Of a much longer y, only as much is read as is needed."""
    (a, b, _), (c, d, _) = x.terms, y.terms
    if a == c and b == d:
        return False, -math.inf
    cut = d.bit_length() - b.bit_length() - 128
    if cut > b.bit_length():
        short_c, short_d = c >> cut, d >> cut
        top = a * short_d - times(short_c, b)
        # Cutting moved `top` by less than |a| + b.
        if top.bit_length() > max(a.bit_length(), b.bit_length()) + 54:
            return top > 0, log_quotient(abs(top), times(short_d, b))
    elif (a, b) == y.reduced():
        return False, -math.inf
    top = times(a, d) - times(c, b)
    return top > 0, log_quotient(abs(top), times(d, b)) if top else -math.inf


def log_quotient(top: mpz, bottom: mpz) -> float:
    """ln(top/bottom) for positive integers of any length."""
    cut_top, cut_bottom = max(0, top.bit_length() - 64), max(0, bottom.bit_length() - 64)
    leading = int(top >> cut_top) / int(bottom >> cut_bottom)
    return float(math.log(leading) + (cut_top - cut_bottom) * math.log(2))
