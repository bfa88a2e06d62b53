"""Intervals, and the axes on which they are searched: linear, logarithmic or endless."""

import math
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from pbaexact._numbers.arrays import Floats
from pbaexact._numbers.parsing import Number, read_number
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.wording import argument

Places = TypeVar("Places", float, Floats)

_FURTHEST = 690.0  # a mark whose exponential is still a float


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
        """Of its largest number, which decides how coarsely floats round."""
        size: Rational = max(-self.lo, self.hi)
        return size

    def at(self, share: float | Rational) -> Rational:
        point: Rational = self.lo + self.width * Rational(share)
        return point

    def clipped(self, x: Rational) -> Rational:
        return min(max(x, self.lo), self.hi)


def read_end(value: Number, name: str, outward: int) -> Rational | None:
    """An end of a range, or None if it is infinite. `outward` is −1 for lo and 1 for hi."""
    if isinstance(value, str):
        infinite = value.strip().lower().lstrip("+-") in ("inf", "infinity")
    else:
        infinite = not isinstance(value, np.ndarray) and value in (math.inf, -math.inf)
    if not infinite:
        return read_number(value, name)
    if float(value) * outward < 0:  # type: ignore[arg-type]
        raise ValueError(f"{argument(name, value)} leaves no range; lo must be below hi")
    return None


@dataclass(frozen=True)
class Axis:
    """Gives each x a mark. Beforehand, the root is as likely near one mark as near another.

    `unit` is the size of x that counts as ordinary, and `start` the first two points to ask.
    """

    unit: float
    start: tuple[float, float]

    def forward(self, x: Places) -> Places:
        return x

    def inverse(self, mark: float) -> float:
        return mark

    def between(self, left: float, right: float, share: float) -> float:
        axis = self.over(left, right)
        first = axis.forward(left)
        return axis.inverse(first + share * (axis.forward(right) - first))

    def over(self, left: float, right: float) -> "Axis":
        """This axis, or an even one where the two hardly differ, since that loses no digit."""
        return (
            self if self.forward(right) - self.forward(left) > 0.1 else Axis(self.unit, self.start)
        )


class LogAxis(Axis):
    def forward(self, x: Places) -> Places:
        mark: Places = np.log(x)
        return mark

    def inverse(self, mark: float) -> float:
        return math.exp(min(mark, _FURTHEST))


@dataclass(frozen=True)
class EndlessAxis(Axis):
    """Even within a `unit` of the `origin`, and logarithmic beyond."""

    origin: float

    def forward(self, x: Places) -> Places:
        mark: Places = np.arcsinh((x - self.origin) / self.unit)
        return mark

    def inverse(self, mark: float) -> float:
        return self.origin + self.unit * math.sinh(min(max(mark, -_FURTHEST), _FURTHEST))


def axis_for(lo: float, hi: float, prior: str | None) -> Axis:
    if prior == "log":
        return LogAxis(lo, (lo, hi if hi < math.inf else 2 * lo))
    if hi - lo < math.inf:
        return Axis(hi - lo, (lo, hi))
    origin = lo if lo > -math.inf else hi if hi < math.inf else 0.0
    unit = max(abs(origin), 1.0)
    return EndlessAxis(unit, (max(lo, origin - unit), min(hi, origin + unit)), origin)
