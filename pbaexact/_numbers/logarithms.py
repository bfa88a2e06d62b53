"""Logarithms of numbers at sizes where `float` fails."""

import math

from gmpy2 import mpz

from pbaexact._numbers.reading import Number, read_number


def log_abs(x: Number) -> float:
    """ln |x|, with no underflow; −inf for 0."""
    if isinstance(x, float):
        return math.log(abs(x)) if x else -math.inf
    top, bottom, _ = read_number(x, "x").terms
    return log_quotient(abs(top), bottom) if top else -math.inf


def signed_log10(x: Number) -> tuple[int, float]:
    """The sign of x, and log10 |x|."""
    return (1 if read_number(x, "x") >= 0 else -1), log_abs(x) / math.log(10)


def log_quotient(top: mpz, bottom: mpz) -> float:
    """ln(top/bottom) for positive integers of any length."""
    cut_top, cut_bottom = max(0, top.bit_length() - 64), max(0, bottom.bit_length() - 64)
    leading = int(top >> cut_top) / int(bottom >> cut_bottom)
    return float(math.log(leading) + (cut_top - cut_bottom) * math.log(2))
