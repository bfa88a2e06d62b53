"""Whether the oracle changes elsewhere too: before the leader's parents, or after the leader."""

from typing import NamedTuple

from pbaexact._changepoint.model import Evidence, Purpose
from pbaexact._changepoint.posterior import RATE, PlacePosterior, capacity
from pbaexact._changepoint.tally import SiteTally

# Chances of a further rise. Between them, it is worth some calls to find out.
_UNLIKELY, _LIKELY = 0.05, 0.9


class Sides(NamedTuple):
    """A posterior for a further rise on each side, from that side's answers alone."""

    earlier: PlacePosterior
    later: PlacePosterior

    @classmethod
    def of(cls, leader: int, tally: SiteTally, evidence: Evidence) -> "Sides":
        space, after = tally.space, tally.sites_after(leader)
        earlier = tally.cells_before(space.parents(leader))
        earlier[0] &= not space.opens_with_a_place
        later = ~tally.cells_before([site for site in space.sites if site <= leader])
        # A side whose answers are all the lowest, or all the highest, has no room for a rise.
        earlier &= evidence.bins[~after, 1:].any()
        later &= evidence.bins[after, :-1].any()
        return cls(
            PlacePosterior(space, evidence.fit(Purpose.LOOK_FURTHER, ~after), earlier),
            PlacePosterior(space, evidence.fit(Purpose.LOOK_FURTHER, after), later),
        )

    def nats_per_answer(self, posterior: PlacePosterior) -> float:
        """If the whole rise, from end to end, were one step."""
        before = (self.earlier if rises(self.earlier) else posterior).traits[0]
        after = (self.later if rises(self.later) else posterior).traits[1]
        return capacity(before[RATE], after[RATE])


def rises(side: PlacePosterior) -> bool:
    return 1 - side.flat >= _LIKELY


def in_doubt(side: PlacePosterior) -> bool:
    return _UNLIKELY < 1 - side.flat < _LIKELY
