"""What a fitted hyperplane claims, as probes: at its anchors, at corners and at random spots."""

from collections.abc import Iterable
from itertools import islice, product
from typing import NamedTuple

from pbaexact._boundaries import check
from pbaexact._boundaries.box import ExactPoint
from pbaexact._boundaries.flat.algebra import PlaneFit
from pbaexact._boundaries.flat.anchors import corners
from pbaexact._boundaries.probes import Probe, Probes
from pbaexact._boundaries.problem import FitSetting
from pbaexact._numbers.rational import Rational
from pbaexact._stats.betting import Wealth

# A bend shows most at a corner, but a corner's two full tests cost as much as this many spots.
_SPOTS_FOR_A_CORNER = 8
_LEAST_CORNERS = 12  # with the anchors, all of them in up to five dimensions
_FLOAT_SLACK = Rational(1, 10**13)


class Flank(NamedTuple):
    """One side of the fit, over a base point."""

    base: ExactPoint
    above: int


def _corners(spots: int) -> int:
    return max(_LEAST_CORNERS, spots // _SPOTS_FOR_A_CORNER)


def claim_nats(setting: FitSetting, anchors: int, spots: int, risk: float) -> float:
    """What the probes cost on average, at most."""
    checked_corners = min(2 ** len(setting.box.base), _corners(spots))
    full = check.probe_nats(setting, risk)
    weak = check.probe_nats(setting, check.SPOT_RISK)
    return (2 * (anchors + checked_corners) + 1) * full + spots * weak


class PlaneClaim:
    """All its parts must pass, so each may take the whole `risk`."""

    def __init__(
        self, setting: FitSetting, fit: PlaneFit, spots: check.Spots, risk: float, bits: int
    ) -> None:
        self._setting, self.fit, self._bits = setting, fit, bits
        self.spots, box = len(spots.above), setting.box
        self.unproved_share = check.unproved_share(self.spots, risk)
        self.flanks: dict[Probe, Flank] = {}  # of the probes that are not of an anchor's interval

        members = [
            self._probe(Flank(anchor, above), end, risk)
            for anchor, ends in zip(fit.anchors, fit.intervals(), strict=True)
            for above, end in enumerate(ends)
        ]
        unused = (corner for corner in corners(box) if corner not in fit.anchors)
        pairs = product(islice(unused, _corners(self.spots)), (0, 1))
        full = [Flank(*pair) for pair in pairs]
        # With more anchors than unknowns, the fit may miss one of them.
        misses = {
            anchor: x - fit(anchor) for anchor, x in zip(fit.anchors, fit.heights, strict=True)
        }
        if misses[worst := max(misses, key=lambda anchor: abs(misses[anchor]))]:
            full.append(Flank(worst, int(misses[worst] > 0)))
        members += self._beside_fit(full, risk)
        weak = map(Flank, map(box.at, spots.shares.tolist()), spots.above)
        members += self._beside_fit(weak, check.SPOT_RISK)
        self.probes = Probes(members, setting.noise, check.FALSE_ALARM / len(members))

    def _probe(self, flank: Flank, height: Rational, risk: float) -> Probe:
        point = (*flank.base, self._setting.box.height.clipped(height))
        return Probe(self._setting.exported(point, self._bits), flank.above, risk, Wealth(0.0))

    def _beside_fit(self, flanks: Iterable[Flank], risk: float) -> list[Probe]:
        lo, hi = self._setting.box.height
        probes = []
        for flank in flanks:
            height = self.fit(flank.base) + (2 * flank.above - 1) * self.fit.error
            # The claim is about the boundary cut to the box, and holds past the box's edge.
            if height < hi if flank.above else height > lo:
                probes.append(probe := self._probe(flank, height, risk))
                self.flanks[probe] = flank
        return probes

    @property
    def _slack(self) -> Rational:
        slack: Rational = _FLOAT_SLACK * self._setting.box.height.size * sum(self.fit.weights)
        return slack

    def may_be_rounding(self) -> bool:
        """Whether it was refuted, but to more digits than an oracle in floats has."""
        refuted = self.probes.refuted
        return bool(refuted) and refuted[0] in self.flanks and self.fit.error < self._slack

    def rounding_test(self) -> Probes:
        """The probe that refuted it, again, with the slack that floats need."""
        flank = self.flanks[self.probes.refuted[0]]
        height = self.fit(flank.base) + (2 * flank.above - 1) * self._slack
        probe = self._probe(flank, height, self._setting.risk)
        return Probes([probe], self._setting.noise, check.FALSE_ALARM)
