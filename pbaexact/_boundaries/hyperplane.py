"""A hyperplane through estimated heights, in exact numbers, and the probes that check it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from gmpy2 import mpq

from pbaexact._boundaries.box import Box, ExactPoint
from pbaexact._boundaries.check import Probe, Probes
from pbaexact._boundaries.plans import CheckPlane, Estimate, ProbeRounding
from pbaexact._numbers.parsing import read_number
from pbaexact._numbers.rational import Rational
from pbaexact._stats.axes import Interval


@lru_cache(maxsize=2)
def pseudoinverse(anchors: tuple[ExactPoint, ...], dim: int) -> list[list[Rational]] | None:
    """Return (ZᵀZ)⁻¹Zᵀ for the rows (anchor, 1) of Z, or None if the anchors span too little."""
    design = [[*(mpq(*x.reduced()) for x in anchor), mpq(1)] for anchor in anchors]
    # Gauss-Jordan elimination turns [ZᵀZ | Zᵀ] into [I | (ZᵀZ)⁻¹Zᵀ].
    rows = [
        [sum(z[i] * z[j] for z in design) for j in range(dim)] + [z[i] for z in design]
        for i in range(dim)
    ]
    for i in range(dim):
        pivot = rows[i][i]
        if pivot == 0:  # ZᵀZ is positive semidefinite, so it is then singular.
            return None
        rows[i] = [value / pivot for value in rows[i]]
        for k, row in enumerate(rows):
            if k != i and row[i] != 0:
                rows[k] = [a - row[i] * b for a, b in zip(row, rows[i], strict=True)]
    return [[read_number(value, "anchor") for value in row[dim:]] for row in rows]


def _dot(row: Sequence[Rational], column: Sequence[Rational]) -> Rational:
    return sum((a * b for a, b in zip(row, column, strict=True) if a), Rational(0))


class PlaneFit:
    """The least-squares hyperplane through the estimates over some anchors.

    `error` is the most that it can differ, anywhere in the box, from a hyperplane that passes
    through every anchor's interval.
    """

    def __init__(
        self, box: Box, anchors: tuple[ExactPoint, ...], estimates: Sequence[Estimate]
    ) -> None:
        side = box.height
        self.anchors = anchors
        self.heights: list[Rational] = []
        self.intervals: list[Interval] = []
        margins = []
        for numerator, height_bits, margin_bits in estimates:
            height = side.lo + side.width / 2**height_bits * int(numerator, 16)
            margin = side.width / 2**margin_bits
            self.heights.append(height)
            self.intervals.append(
                Interval(side.clipped(height - margin), side.clipped(height + margin))
            )
            margins.append(margin)

        inverse = pseudoinverse(anchors, box.dim)
        assert inverse is not None
        *self.slopes, self.intercept = (_dot(row, self.heights) for row in inverse)
        # Each column is the hyperplane that a unit of error at one anchor adds to the fit.
        centre = [side.at(0.5) for side in box.base]
        radii = [side.width / 2 for side in box.base]
        self.sensitivities: list[Rational] = [
            abs(_dot(slopes, centre) + intercept) + _dot(list(map(abs, slopes)), radii)
            for *slopes, intercept in zip(*inverse, strict=True)
        ]
        self.error = _dot(self.sensitivities, margins)

    def __call__(self, base: ExactPoint) -> Rational:
        height: Rational = _dot(base, self.slopes) + self.intercept
        return height

    def beside(self, base: ExactPoint, above: int, distance: Rational) -> Rational:
        """Return the height at this distance above or below the fit."""
        height: Rational = self(base) + distance if above else self(base) - distance
        return height


class Location(NamedTuple):
    """One side of the fit, over a base point."""

    base: ExactPoint
    above: int


class PlaneCheck:
    """The probes of a hyperplane's claim. All must pass, so each may take the whole `risk`.

    They test both ends of each anchor's interval. Then they test that the boundary is within
    `error` of the fit at the plan's corners, at the anchor that it misses most, and at the spots.
    """

    def __init__(
        self,
        box: Box,
        noise: Rational,
        anchors: tuple[ExactPoint, ...],
        plan: CheckPlane,
        risk: float,
    ) -> None:
        self._box = box
        self._noise = noise
        self.plan = plan
        self.fit = PlaneFit(box, anchors, plan.estimates)
        members = [
            self._probe(Location(anchor, above), end, risk, plan.bits)
            for anchor, interval in zip(anchors, self.fit.intervals, strict=True)
            for above, end in enumerate(interval)
        ]
        corners = [box.at(map(int, corner)) for corner in plan.corners]
        chosen = [Location(corner, above) for corner in corners for above in (0, 1)]
        chosen += self._worst_anchor()
        spots = list(map(Location, map(box.at, plan.spots.tolist()), plan.above))

        self._locations: dict[int, Location] = {}
        for locations, probe_risk in (chosen, risk), (spots, plan.spot_risk):
            for location in locations:
                height = self.fit.beside(*location, self.fit.error)
                # The claim is about the boundary cut to the box, so it holds beyond the box's edge.
                in_box = height < box.height.hi if location.above else height > box.height.lo
                if in_box:
                    self._locations[len(members)] = location
                    members.append(self._probe(location, height, probe_risk, plan.bits))
        self.probes = Probes(members, noise, plan.false_alarm)

    def _worst_anchor(self) -> list[Location]:
        """With more anchors than unknowns the fit may miss some. Return the worst, if any."""
        pairs = zip(self.fit.anchors, self.fit.heights, strict=True)
        misses = {anchor: height - self.fit(anchor) for anchor, height in pairs}
        anchor = max(misses, key=lambda anchor: abs(misses[anchor]))
        if misses[anchor] == 0:
            return []
        return [Location(anchor, above=1 if misses[anchor] > 0 else 0)]

    def _probe(self, location: Location, height: Rational, risk: float, bits: int) -> Probe:
        point = (*location.base, self._box.height.clipped(height))
        return Probe(self._box.exported(point, bits), location.above, risk)

    def where_not_flat(self) -> Location | None:
        """Return where the check was refuted, unless that was at an end of an anchor's interval."""
        refuted = self.probes.refuted
        return self._locations.get(refuted[0]) if refuted else None

    def rounding_error(self, slack: str) -> Rational:
        """Return how far the fit moves if each anchor has this error, relative to the heights."""
        at_an_anchor = read_number(slack, "slack") * self._box.height.size
        error: Rational = at_an_anchor * sum(self.fit.sensitivities)
        return error

    def rounding_probe(self, plan: ProbeRounding, risk: float) -> Probes:
        location = self.where_not_flat()
        if location is None:
            raise ValueError("its log tests the rounding of a fit that was not refuted")
        height = self.fit.beside(*location, self.rounding_error(plan.slack))
        probe = self._probe(location, height, risk, plan.bits)
        return Probes([probe], self._noise, plan.false_alarm)
