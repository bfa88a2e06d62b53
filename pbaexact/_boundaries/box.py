"""The box that a boundary lies in, and the numbers in which the oracle receives its points.

The last axis is the height, and the others are the base. Unit coordinates run from 0 to 1 along
each side.
"""

import math
from collections.abc import Iterable, Sequence, Sized
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from pbaexact._numbers.arrays import Floats
from pbaexact._numbers.backends import FLOAT, Backend, BackendNumber, read_backend
from pbaexact._numbers.formatting import brief
from pbaexact._numbers.interop import is_mpf
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.parsing import Number, read_count, read_number, read_range, read_rational
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.wording import argument, option
from pbaexact._stats.axes import Interval

MAX_DIMENSION = 100
# On a side with fewer than 256 numbers, lines and heights would coincide.
MIN_SIDE_BITS = 8
# An oracle that computes in mpmath gets this many bits more than its point has.
_GUARD_BITS = 64

Coordinates: TypeAlias = NDArray[np.float64 | np.object_]
ExactPoint: TypeAlias = tuple[Rational, ...]
BoxPoint: TypeAlias = tuple[BackendNumber, ...]
Bounds: TypeAlias = Sequence[Sequence[Number]] | NDArray[np.number]


def _common_bits(side: Interval) -> float:
    """Return the number of leading bits that all the numbers on a side may have in common."""
    return max(0.0, (log_abs(side.size) - log_abs(side.width)) / math.log(2))


@dataclass(frozen=True)
class Box:
    sides: tuple[Interval, ...]
    backend: Backend

    @property
    def dim(self) -> int:
        return len(self.sides)

    @property
    def base(self) -> tuple[Interval, ...]:
        return self.sides[:-1]

    @property
    def height(self) -> Interval:
        return self.sides[-1]

    @cached_property
    def float_sides(self) -> Floats:
        return np.array(self.sides, dtype=float)

    @cached_property
    def _float_ends(self) -> tuple[Floats, Floats, Floats]:
        lo, hi = self.float_sides.T
        return lo, hi - lo, hi

    @cached_property
    def side_bits(self) -> list[float]:
        """For each side, log2 of how many of the backend's numbers lie on it."""
        if self.backend.unbounded:
            return [math.inf] * self.dim
        return [self.backend.exported_bits(0) - _common_bits(side) for side in self.sides]

    @cached_property
    def _most_common_bits(self) -> int:
        return math.ceil(max(map(_common_bits, self.sides)))

    def at(self, unit_point: Iterable[float]) -> ExactPoint:
        """Return the point, or the base point, that has these unit coordinates."""
        return tuple(map(Interval.at, self.sides, unit_point))

    def in_floats(self, unit_points: Floats) -> Floats:
        """Return `at` of many points of the box, in floats."""
        lo, width, hi = self._float_ends
        # Rounding may carry a point past the upper end of a side.
        return np.minimum(lo + width * unit_points, hi)

    def heights_in_floats(self, unit_heights: Floats) -> Floats:
        """Return the heights that have these unit coordinates, even beyond the box."""
        lo, hi = self.float_sides[-1]
        heights: Floats = lo + (hi - lo) * unit_heights
        return heights

    def unit_coordinates(self, bases: Coordinates) -> Floats:
        """Invert `at`. Exact numbers stay exact until the end, since the base may be narrow."""
        if bases.dtype == object:
            bases = exact_array(bases)
            lo, width = np.array([(side.lo, side.width) for side in self.base], object).T
        else:
            lo, width = np.array([(side.lo, side.width) for side in self.base], float).T
        return np.asarray((bases - lo) / width, dtype=float)

    def exported(self, point: Iterable[Rational], bits: int) -> BoxPoint:
        """Return a point in the backend's numbers, to 2^−bits of a side if the backend can."""
        return tuple(self.backend.export(x, bits + self._most_common_bits) for x in point)

    def oracle_precision(self, bits: int) -> int:
        """Return the working precision that an oracle needs for such a point, or 0 for floats."""
        if self.backend == FLOAT:
            return 0
        needed = bits + self._most_common_bits
        return int(min(needed, self.backend.exported_bits(needed))) + _GUARD_BITS

    def read_point(self, value: object, bits: int) -> BoxPoint:
        """Return a user's point as the oracle would have received it."""
        if isinstance(value, str) or not isinstance(value, Sized) or len(value) != self.dim:
            raise ValueError(f"{argument('at', value)} must be a point of {self.dim} coordinates")
        point = []
        for given, side in zip(np.array(value, object).tolist(), self.sides, strict=True):
            # The ends are rounded too, since a float that was asked may lie just past a bound.
            x, lo, hi = self.exported([read_rational(given, "at"), *side], bits)
            if not lo <= x <= hi:
                raise ValueError(f"{argument('at', value)} is outside the bounds")
            # An mpf that was asked keeps its digits, so that it still equals its question.
            point.append(given if is_mpf(given) else x)
        return tuple(point)


def exact_array(numbers: Coordinates) -> NDArray[np.object_]:
    exact: NDArray[np.object_] = np.vectorize(read_number, "O")(numbers, "point")
    return exact


def described(point: Sequence[Number]) -> str:
    return f"({', '.join(map(brief, point))})"


def read_box(dim: int, bounds: Bounds | None, backend: str | Backend) -> Box:
    count = read_count(dim, "dim", 2, MAX_DIMENSION)
    if bounds is None:
        bounds = [(0, 1)] * count
    one_for_each_axis = isinstance(bounds, Sized) and len(bounds) == count
    if not one_for_each_axis or any(np.array(side, object).shape != (2,) for side in bounds):
        raise ValueError(
            f"{argument('bounds', bounds)} must be {count} pairs (lo, hi), one for each axis"
        )
    box = Box(tuple(Interval(*read_range(lo, hi)) for lo, hi in bounds), read_backend(backend))
    for side, bits in zip(box.sides, box.side_bits, strict=True):
        if bits < MIN_SIDE_BITS or not holds_side(box.backend, side):
            raise ValueError(
                f"{option('bounds')} has a side of length {brief(side.width)} from "
                f"{brief(side.lo)}, which {argument('backend', str(box.backend))} cannot resolve; "
                f"use {argument('backend', 'mpmath')} or 'exact'"
            )
    return box


def holds_side(backend: Backend, side: Interval) -> bool:
    """Return whether the numbers of a side are safe from overflow and underflow."""
    return backend.holds(side.width) and backend.holds(side.size)
