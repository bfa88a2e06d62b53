"""The box that a boundary lies in. Its last axis is the height; the others are the base."""

from collections.abc import Sized
from dataclasses import dataclass
from typing import Any

import numpy as np

from pbaexact._numbers.printing import brief
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.reading import read_count, read_range, shown

MAX_DIMENSION = 100
Point = tuple[Any, ...]


@dataclass(frozen=True)
class Box:
    sides: tuple[tuple[Rational, Rational], ...]

    @property
    def dim(self) -> int:
        return len(self.sides)

    def base_point(self, shares: Point) -> Point:
        """The base point at these shares of the way along each side."""
        pairs = zip(self.sides[:-1], shares, strict=True)
        return tuple(lo + (hi - lo) * share for (lo, hi), share in pairs)

    def float_sides(self) -> Any:
        return np.array([[float(lo), float(hi)] for lo, hi in self.sides])


def read_box(dim: int, bounds: Any) -> Box:
    count = read_count(dim, "dim", 2, MAX_DIMENSION)
    if bounds is None:
        bounds = [(0, 1)] * count
    pairs = isinstance(bounds, Sized) and len(bounds) == count
    if not (pairs and all(np.shape(side) == (2,) for side in bounds)):
        raise ValueError(
            f"bounds={shown(bounds)} must be {count} pairs (lo, hi), one for each axis"
        )
    return Box(tuple(read_range(lo, hi) for lo, hi in bounds))


def read_points(points: Any, width: int) -> tuple[Any, tuple[int, ...]]:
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


def described(point: Point) -> str:
    return f"({', '.join(map(brief, point))})"
