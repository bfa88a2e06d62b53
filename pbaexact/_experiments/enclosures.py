"""Interval arithmetic on NumPy arrays, rounded outwards.

Only +, −, ×, ÷ and √ are used. IEEE 754 rounds those correctly, so the true result lies within
one float of the computed one.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import TypeAlias

import numpy as np

from pbaexact._numbers.arrays import Floats

Enclosable: TypeAlias = "Enclosure | int | Fraction"


@dataclass(frozen=True)
class Enclosure:
    """Real numbers known to lie between `low` and `high`, entry by entry."""

    low: Floats
    high: Floats

    def __add__(self, other: Enclosable) -> "Enclosure":
        term = enclose(other)
        return _widened(self.low + term.low, self.high + term.high)

    def __rsub__(self, other: Enclosable) -> "Enclosure":
        return Enclosure(-self.high, -self.low) + other

    def __mul__(self, other: Enclosable) -> "Enclosure":
        factor = enclose(other)
        return _hull([a * b for a in (self.low, self.high) for b in (factor.low, factor.high)])

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Enclosable) -> "Enclosure":
        divisor = enclose(other)
        divisor._require_positive()
        return _hull([a / b for a in (self.low, self.high) for b in (divisor.low, divisor.high)])

    def __rtruediv__(self, other: Enclosable) -> "Enclosure":
        return enclose(other) / self

    def __pow__(self, exponent: Fraction) -> "Enclosure":
        """Multiply repeated square roots, one for each binary digit of the exponent."""
        if not 0 < exponent < 1 or exponent.denominator.bit_count() != 1:
            raise ValueError(f"the exponent {exponent} is not a binary fraction between 0 and 1")
        self._require_positive()
        root, power = self, enclose(1)
        while exponent:
            root = _widened(np.sqrt(root.low), np.sqrt(root.high))
            digit, exponent = divmod(2 * exponent, 1)
            if digit:
                power *= root
        return power

    def _require_positive(self) -> None:
        if not np.all(self.low > 0):
            raise ArithmeticError("floats cannot show that a divisor or a base is above 0")


def enclose(value: Enclosable) -> Enclosure:
    if isinstance(value, Enclosure):
        return value
    nearest = np.array(float(value))
    return _widened(nearest, nearest)


def _widened(low: Floats, high: Floats) -> Enclosure:
    return Enclosure(np.nextafter(low, -np.inf), np.nextafter(high, np.inf))


def _hull(values: list[Floats]) -> Enclosure:
    return _widened(reduce(np.minimum, values), reduce(np.maximum, values))
