"""Correctly rounded decimal forms of a quotient of gmpy2 integers, at any size."""

import math
from decimal import Decimal

from gmpy2 import mpz

_TEN = mpz(10)


def _scaled(top: mpz, bottom: mpz, places: int) -> tuple[mpz, mpz]:
    return (top * _TEN**places, bottom) if places >= 0 else (top, bottom * _TEN**-places)


def leading_exponent(top: mpz, bottom: mpz) -> int:
    """⌊log10 |top/bottom|⌋, for top ≠ 0."""
    exponent: int = math.floor((top.bit_length() - bottom.bit_length() - 1) * math.log10(2)) - 1
    top, bottom = _scaled(abs(top), bottom, -exponent)
    return exponent + len(str(top // bottom)) - 1


def in_places(top: mpz, bottom: mpz, places: int) -> mpz:
    """|top/bottom| in units of 10^−places, to the nearest and ties to even."""
    top, bottom = _scaled(top, bottom, places)
    whole, rest = divmod(abs(top), bottom)
    return whole + (2 * rest + (whole & 1) > bottom)


def in_significant(top: mpz, bottom: mpz, count: int) -> tuple[mpz, int]:
    """The leading `count` digits of |top/bottom|, rounded, and the exponent of the first."""
    exponent = leading_exponent(top, bottom) if top else 0
    figures = in_places(top, bottom, count - 1 - exponent)
    if figures == _TEN**count:  # 9.99 became 10.0, a digit too long
        return figures // 10, exponent + 1
    return figures, exponent


def to_significant(top: mpz, bottom: mpz, count: int) -> Decimal:
    """top/bottom rounded to `count` significant digits, ties to even."""
    figures, exponent = in_significant(top, bottom, count)
    return Decimal(f"{'-' if top < 0 else ''}{figures}E{exponent + 1 - count}")
