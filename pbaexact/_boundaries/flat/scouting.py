"""Looks for anchors over which the hyperplane is inside the box."""

from collections.abc import Sequence
from typing import NamedTuple

from pbaexact._boundaries.box import Box, ExactPoint
from pbaexact._boundaries.flat.algebra import pseudoinverse
from pbaexact._boundaries.flat.anchors import corners, papers_anchors

BELOW, INSIDE, ABOVE = -1, 0, 1  # at or below the floor counts as below


class Advice(NamedTuple):
    """Base points to look at next, or else the anchors, or neither if there is no hope."""

    unknown: Sequence[ExactPoint] = ()
    anchors: Sequence[ExactPoint] = ()


class Scout:
    def __init__(self, box: Box, given: Sequence[ExactPoint] | None) -> None:
        self._box, self._may_roam = box, given is None
        self.usual = given or papers_anchors(box)
        self.contradicted = False  # it was both below the floor and above the ceiling
        self._places: dict[ExactPoint, int] = {}
        self._latest: dict[int, ExactPoint] = {}  # by place; for INSIDE, the first

    def learn(self, base: ExactPoint, above_floor: bool, below_ceiling: bool) -> None:
        self.contradicted |= not (above_floor or below_ceiling)
        place = self._places[base] = above_floor - below_ceiling
        if place != INSIDE or INSIDE not in self._latest:
            self._latest[place] = base

    def advice(self) -> Advice:
        places = self._places
        if unknown := [base for base in dict.fromkeys(self.usual) if base not in places]:
            return Advice(unknown)
        if self.contradicted:
            return Advice()
        inside = tuple(base for base in self.usual if places[base] == INSIDE)
        if len(inside) >= self._box.dim and pseudoinverse(inside, self._box.dim) is not None:
            return Advice(anchors=inside)
        if not self._may_roam:
            return Advice()
        if (start := self._latest.get(INSIDE)) is None:
            return Advice(self._toward_inside())
        around = [self._along(start, axis) for axis in range(len(start))]
        unknown = [base for base in around if base not in places]
        return Advice(unknown) if unknown else Advice(anchors=[start, *around])

    def _toward_inside(self) -> list[ExactPoint]:
        """Bisect between the two sides, once a corner has been found on each."""
        if len(self._latest) > 1:
            ends = zip(self._latest[BELOW], self._latest[ABOVE], strict=True)
            return [tuple((a + b) / 2 for a, b in ends)]
        later = corners(self._box, len(self._places) - len(self.usual))
        return next(([base] for base in later if base not in self._places), [])

    def _along(self, start: ExactPoint, axis: int) -> ExactPoint:
        """The farthest point along this axis that is not known to be outside."""
        lo, hi = self._box.sides[axis]
        step = (hi if 2 * start[axis] < lo + hi else lo) - start[axis]
        while self._places.get(point := (*start[:axis], start[axis] + step, *start[axis + 1 :])):
            step /= 4
        return point
