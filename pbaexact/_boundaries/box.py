"""The box that a boundary lies in. Its last axis is the height; the others are the base."""

from collections.abc import Sequence, Sized
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pbaexact._numbers.arrays import Floats
from pbaexact._numbers.backends import BackendNumber
from pbaexact._numbers.formatting import brief
from pbaexact._numbers.parsing import Number, read_count, read_number, read_range
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.wording import shown
from pbaexact._stats.axes import Interval

MAX_DIMENSION = 100

Coordinates: TypeAlias = NDArray[np.float64 | np.object_]  # floats, or numbers kept as they came
ExactPoint: TypeAlias = tuple[Rational, ...]
BoxPoint: TypeAlias = tuple[BackendNumber, ...]  # as the oracle receives it
Bounds: TypeAlias = Sequence[Sequence[Number]] | NDArray[np.number]


@dataclass(frozen=True)
class Box:
    sides: tuple[Interval, ...]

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
    def _is_unit(self) -> bool:
        return all(lo == 0 and hi == 1 for lo, hi in self.sides)

    def at(self, shares: Sequence[float]) -> ExactPoint:
        """The point, or the base point, at these shares of the way along each side."""
        return tuple(map(Interval.at, self.sides, shares))

    def in_floats(self, shares: Floats, axes: slice | int = slice(None)) -> Floats:
        """`at` for many points, whose coordinates are on these axes."""
        if self._is_unit:
            return shares
        lo, hi = self.float_sides[axes].T
        points: Floats = lo + (hi - lo) * shares
        return points

    def shares(self, bases: Coordinates) -> Floats:
        """The inverse of `at`. Exact numbers stay so until the end: the base may be narrow."""
        exact = bases.dtype == object
        lo, width = np.array([(s.lo, s.width) for s in self.base], object if exact else float).T
        return np.asarray(((exactly(bases) if exact else bases) - lo) / width, dtype=float)


def exactly(numbers: Coordinates) -> NDArray[np.object_]:
    exact: NDArray[np.object_] = np.vectorize(read_number, "O")(numbers, "point")
    return exact


def read_box(dim: int, bounds: Bounds | None) -> Box:
    count = read_count(dim, "dim", 2, MAX_DIMENSION)
    if bounds is None:
        bounds = [(0, 1)] * count
    pairs = isinstance(bounds, Sized) and len(bounds) == count
    if not (pairs and all(np.shape(np.array(side, object)) == (2,) for side in bounds)):
        raise ValueError(
            f"bounds={shown(bounds)} must be {count} pairs (lo, hi), one for each axis"
        )
    return Box(tuple(Interval(*read_range(lo, hi)) for lo, hi in bounds))


def read_points(points: ArrayLike, width: int) -> tuple[Coordinates, tuple[int, ...]]:
    """As rows of `width` coordinates, and the shape that one value for each should take."""
    array = np.asarray(points)
    if width == 1 and array.ndim < 2:
        array = array[..., None]
    if array.shape[-1:] != (width,) or array.dtype.kind not in "iufO":
        raise ValueError(
            f"points must be numbers of shape (m, {width}), not {array.dtype} of {array.shape}"
        )
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise ValueError("points must be finite, but some are NaN or infinite")
    return array.reshape(-1, width), array.shape[:-1]


def described(point: Sequence[Number]) -> str:
    return f"({', '.join(map(brief, point))})"
