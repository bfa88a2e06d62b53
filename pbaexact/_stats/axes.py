"""Intervals, their ends, and the axes on which they are searched: linear, logarithmic, endless."""

import math
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from pbaexact._numbers.arrays import Floats
from pbaexact._numbers.parsing import Number, read_number
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.wording import argument, option

FloatOrArray = TypeVar("FloatOrArray", float, Floats)

# The exponential of this coordinate is still a float.
_LARGEST_COORDINATE = 690.0
# Over a stretch this short, each axis is linear to within about 1% of the stretch.
_NEARLY_LINEAR = 0.1


class Interval(NamedTuple):
    """An exact interval, with both ends included."""

    lo: Rational
    hi: Rational

    @property
    def width(self) -> Rational:
        width: Rational = self.hi - self.lo
        return width

    @property
    def size(self) -> Rational:
        """The largest absolute value in the interval, which decides how coarsely floats round."""
        size: Rational = max(-self.lo, self.hi)
        return size

    def at(self, share: float | Rational) -> Rational:
        """Return the point that lies this share of the way from `lo` to `hi`."""
        point: Rational = self.lo + self.width * Rational(share)
        return point

    def clipped(self, x: Rational) -> Rational:
        """Return the point of the interval that is nearest to x."""
        return min(max(x, self.lo), self.hi)


def _sign_of_infinity(value: Number) -> int:
    """Return 1 or −1 for an infinite number or its text, and 0 for anything else."""
    if isinstance(value, str):
        signs = {"inf": 1, "+inf": 1, "-inf": -1}
        return signs.get(value.strip().lower().replace("infinity", "inf"), 0)
    if isinstance(value, np.ndarray):
        return 0
    if value == math.inf:
        return 1
    return -1 if value == -math.inf else 0


def read_end(value: Number, name: str, outward: int) -> Rational | None:
    """Return an end of a range, or None if it is infinite. `outward` is −1 for lo and 1 for hi."""
    sign = _sign_of_infinity(value)
    if sign == 0:
        return read_number(value, name)
    if sign != outward:
        raise ValueError(
            f"{argument(name, value)} leaves no range; {option('lo')} must be below {option('hi')}"
        )
    return None


@dataclass(frozen=True)
class Axis:
    """A linear axis. Each kind of axis gives x a coordinate in which the root's prior is uniform.

    `unit` is the size of x that counts as ordinary, and `start` has the first two points to ask.
    """

    unit: float
    start: tuple[float, float]

    def forward(self, x: FloatOrArray) -> FloatOrArray:
        """Return the coordinate of x."""
        return x

    def inverse(self, coordinate: float) -> float:
        """Return the x that has this coordinate."""
        return coordinate

    def length(self, left: float, right: float) -> float:
        """Return the distance from one point to another, in coordinates."""
        return float(self.forward(right) - self.forward(left))

    def over(self, left: float, right: float) -> "Axis":
        """Return the axis to use between two points: a linear one if they are close.

        The two axes hardly differ there, and the linear one loses no digit.
        """
        if self.length(left, right) > _NEARLY_LINEAR:
            return self
        return Axis(self.unit, self.start)

    def between(self, left: float, right: float, share: float) -> float:
        """Return the point that lies this share of the way from `left` to `right`."""
        axis = self.over(left, right)
        return axis.inverse(axis.forward(left) + share * axis.length(left, right))


class LogAxis(Axis):
    """An axis on which each decade has the same length."""

    def forward(self, x: FloatOrArray) -> FloatOrArray:
        coordinate: FloatOrArray = np.log(x)
        return coordinate

    def inverse(self, coordinate: float) -> float:
        return math.exp(min(coordinate, _LARGEST_COORDINATE))


@dataclass(frozen=True)
class EndlessAxis(Axis):
    """An axis that is linear within a `unit` of the `origin`, and logarithmic beyond."""

    origin: float

    def forward(self, x: FloatOrArray) -> FloatOrArray:
        coordinate: FloatOrArray = np.arcsinh((x - self.origin) / self.unit)
        return coordinate

    def inverse(self, coordinate: float) -> float:
        coordinate = min(max(coordinate, -_LARGEST_COORDINATE), _LARGEST_COORDINATE)
        return self.origin + self.unit * math.sinh(coordinate)


def axis_for(lo: float, hi: float, prior: str | None) -> Axis:
    """Return the axis for a range whose ends may be infinite. `prior` is None or "log"."""
    if prior == "log":
        return LogAxis(lo, (lo, hi if math.isfinite(hi) else 2 * lo))
    if math.isfinite(hi - lo):
        return Axis(hi - lo, (lo, hi))
    origin = next((end for end in (lo, hi) if math.isfinite(end)), 0.0)
    unit = max(abs(origin), 1.0)
    return EndlessAxis(unit, (max(lo, origin - unit), min(hi, origin + unit)), origin)
