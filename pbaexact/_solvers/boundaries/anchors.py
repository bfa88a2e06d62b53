"""The base points that a hyperplane is measured over, and the algebra on them."""

import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

from gmpy2 import mpq

from pbaexact._numbers.rational import Rational
from pbaexact._numbers.reading import read_number, shown
from pbaexact._solvers.boundaries.box import Box, Point, described
from pbaexact._solvers.boundaries.lines import Asker

MAX_ANCHORS = 1000
SCOUTING_RISK = Rational(1, 20)


def pseudoinverse(anchors: Sequence[Point], dim: int) -> list[list[Rational]] | None:
    """(ZᵀZ)⁻¹Zᵀ for the rows (anchor, 1) of Z, exactly; None if Z lacks full rank."""
    design = [[*(mpq(*x.reduced()) for x in anchor), mpq(1)] for anchor in anchors]
    rows = [
        [sum(z[i] * z[j] for z in design) for j in range(dim)] + [z[i] for z in design]
        for i in range(dim)
    ]
    for i in range(dim):
        # ZᵀZ is positive semidefinite, so a pivot of 0 means that it is singular.
        if not (pivot := rows[i][i]):
            return None
        rows[i] = leading = [value / pivot for value in rows[i]]
        for k, row in enumerate(rows):
            if k != i and row[i]:
                rows[k] = [a - row[i] * b for a, b in zip(row, leading, strict=True)]
    return [[read_number(value, "anchor") for value in row[dim:]] for row in rows]


def papers_anchors(box: Box) -> list[Point]:
    """The base's first corner, and its neighbour along each axis."""
    axes = range(box.dim - 1)
    return [box.base_point(tuple(int(axis == k) for axis in axes)) for k in range(-1, len(axes))]


def read_anchors(anchors: Any, box: Box) -> list[Point]:
    if not hasattr(anchors, "__len__") or not box.dim <= len(anchors) <= MAX_ANCHORS:
        raise ValueError(
            f"anchors={shown(anchors)} must be from {box.dim} to {MAX_ANCHORS:,} base points, "
            f"for dim={box.dim}"
        )
    points = []
    for anchor in anchors:
        given = anchor if hasattr(anchor, "__len__") and not isinstance(anchor, str) else [anchor]
        point = tuple(read_number(x, "anchor") for x in given)
        sides = zip(point, box.sides, strict=False)
        if len(point) != box.dim - 1 or not all(lo <= x <= hi for x, (lo, hi) in sides):
            raise ValueError(
                f"the anchor {described(point)} must be {box.dim - 1} coordinates within the bounds"
            )
        points.append(point)
    if pseudoinverse(points, box.dim) is None:
        raise ValueError(
            f"the anchors are affinely dependent, so many hyperplanes fit them; give {box.dim} "
            "that span the base, such as a corner and its neighbours, or leave anchors out"
        )
    return points


class _OutOfCalls(Exception):
    pass


class Scout:
    """Looks for anchors over which the hyperplane is inside the box."""

    def __init__(self, asker: Asker, box: Box) -> None:
        self._asker, self._box = asker, box
        lo, hi = box.sides[-1]
        # Strictly below the ceiling, so that the points around an anchor are inside too.
        self._edges = lo, hi - (hi - lo) / 2**30
        self._seen: dict[Point, int] = {}
        self.contradicted = False  # it was both below the floor and above the ceiling

    def _place(self, base: Point) -> int:
        """−1 at or below the floor, 0 inside, 1 above the ceiling."""
        if base not in self._seen:
            exported = self._asker.setting.exported
            floor, ceiling = (
                self._asker.confirms(
                    tuple(map(exported, base)), exported(edge), side, SCOUTING_RISK
                )
                for side, edge in enumerate(self._edges)
            )
            self.contradicted = floor is False and ceiling is False
            if floor is None or ceiling is None or self.contradicted:
                raise _OutOfCalls
            self._seen[base] = floor - ceiling
        return self._seen[base]

    def among(self, anchors: Sequence[Point]) -> list[Point] | None:
        """Those that are inside, if they are enough."""
        with suppress(_OutOfCalls):
            inside = [anchor for anchor in anchors if self._place(anchor) == 0]
            if pseudoinverse(inside, self._box.dim) is not None:
                return inside
        return None

    def anywhere(self) -> list[Point] | None:
        with suppress(_OutOfCalls):
            if not self.contradicted and (start := self._one_inside()) is not None:
                return [start, *(self._along(start, axis) for axis in range(len(start)))]
        return None

    def _corners(self) -> Iterator[Point]:
        """All of them, in a scattered order: any may be the only one near the hyperplane."""
        axes = self._box.dim - 1
        stride = random.Random(0).getrandbits(axes) | 1
        for index in range(1, 2**axes + 1):
            code = index * stride - 1
            yield self._box.base_point(tuple(code >> axis & 1 for axis in range(axes)))

    def _one_inside(self) -> Point | None:
        ends: dict[int, Point] = {}
        far = self._box.base_point((1,) * (self._box.dim - 1))
        for base in chain(list(self._seen), [far], self._corners()):
            ends[self._place(base)] = base
            if len(ends) > 1 or 0 in ends:
                break
        while len(ends) > 1 and 0 not in ends:
            middle = tuple((a + b) / 2 for a, b in zip(ends[-1], ends[1], strict=True))
            if middle in self._seen:
                return None
            ends[self._place(middle)] = middle
        return ends.get(0)

    def _along(self, start: Point, axis: int) -> Point:
        lo, hi = self._box.sides[axis]
        step = (hi if 2 * start[axis] < lo + hi else lo) - start[axis]
        while self._place(point := (*start[:axis], start[axis] + step, *start[axis + 1 :])):
            step /= 4
        return point
