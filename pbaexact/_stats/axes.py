"""The scale on which x is searched: even, logarithmic, or stretching out to an infinite end."""

import math
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from pbaexact._numbers.arrays import Floats

Places = TypeVar("Places", float, Floats)

_FURTHEST = 690.0  # a mark whose exponential is still a float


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
