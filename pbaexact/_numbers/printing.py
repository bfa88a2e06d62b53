"""Numbers as text and as logarithms, at sizes where `str` and `float` fail."""

import math
from decimal import Decimal
from fractions import Fraction
from typing import Any

from pbaexact._numbers.decimals import to_significant
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.reading import MAX_DIGITS, Number, read_count, read_number


def digits(x: Number, n: int) -> str:
    """`x` as text, correctly rounded to `n` significant digits, at any size.

    >>> digits("2/3", 5), digits("1e-1000", 3)
    ('0.66667', '1.00e-1000')
    """
    top, bottom, _ = read_number(x, "x").terms
    return format(to_significant(top, bottom, read_count(n, "n", 1, MAX_DIGITS)), "g")


def brief(x: Number) -> str:
    """A number for a message or a repr: whole if it is short, else to 17 digits."""
    if isinstance(x, float):
        return repr(float(x))
    number = read_number(x, "x")
    top, bottom, _ = number.terms
    if isinstance(x, int | Fraction) and max(top.bit_length(), bottom.bit_length()) <= 64:
        return str(number)
    return digits(number, 17)


def exact_text(x: Rational) -> str:
    """Text that `read_number` reads back as `x`: a decimal where that is short, else a fraction."""
    top, bottom = x.reduced()
    if bottom == 1 and top.bit_length() <= 64:
        return str(top)
    sign, figures, exponent = to_significant(top, bottom, 20).as_tuple()
    kept = len(bytes(figures).rstrip(b"\0"))
    short = format(Decimal((sign, figures[:kept], int(exponent) + len(figures) - kept)), "g")
    return short if read_number(short, "x") == x else str(x)


def log_abs(x: Number) -> float:
    """ln |x|, with no underflow; −inf for 0."""
    if isinstance(x, float):
        return math.log(abs(x)) if x else -math.inf
    top, bottom, _ = read_number(x, "x").terms
    return log_quotient(abs(top), bottom) if top else -math.inf


def signed_log10(x: Number) -> tuple[int, float]:
    """The sign of x, and log10 |x|."""
    return (1 if x >= 0 else -1), log_abs(x) / math.log(10)


def log_quotient(top: Any, bottom: Any) -> float:
    """ln(top/bottom) for positive integers of any length."""
    cut_top, cut_bottom = max(0, top.bit_length() - 64), max(0, bottom.bit_length() - 64)
    leading = int(top >> cut_top) / int(bottom >> cut_bottom)
    return float(math.log(leading) + (cut_top - cut_bottom) * math.log(2))
