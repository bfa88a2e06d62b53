"""Notices an oracle whose answer changes where a float's rounding does.

Such an oracle has a sharp threshold, and a search would confirm it to any number of digits, but
it lies at a midpoint of two floats and not at the root. The sign is a number, x or one that the
oracle made from x, that is far closer at the bracket's two ends than floats are, and yet rounds
to two neighbouring floats.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.rational import Rational, conversions

# (the nearest float, ln of the distance to the nearest midpoint in spacings of floats)
Reading = tuple[float, float]

# A root falls this near a midpoint by chance once in a million.
TELLING_GAP = -20 * math.log(2)
_MOST_READINGS = 32


def _reading(value: Rational) -> Reading:
    if abs(value) >= 10**308:
        return 0.0, 0.0
    nearest = float(value)
    other = math.nextafter(nearest, math.inf if value >= nearest else -math.inf)
    midpoint = (Fraction(nearest) + Fraction(other)) / 2
    return nearest, max(-1e9, log_abs(value - midpoint) - log_abs(other - nearest))


def watched_call(oracle: Callable[[Any], Any], x: Any, end: Rational) -> tuple[Any, list[Reading]]:
    """The oracle's answer at x, which stands for `end`, and readings of what it rounded."""
    rounded = [(end, 53)]
    token = conversions.set(rounded)
    try:
        answer = oracle(x)
    finally:
        conversions.reset(token)
    return answer, [_reading(value) for value, bits in rounded[:_MOST_READINGS] if bits == 53]


def log_gap(left: list[Reading], right: list[Reading]) -> float | None:
    """ln of the least gap, in spacings, across which a rounding changes; None if none does."""
    return min(
        (
            float(np.logaddexp(from_a, from_b))
            for (a, from_a), (b, from_b) in zip(left, right, strict=False)
            if a != b and math.nextafter(a, b) == b
        ),
        default=None,
    )
