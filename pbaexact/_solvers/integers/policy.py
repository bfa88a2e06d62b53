"""What to ask next. It decides what a run costs, never whether it is a success."""

import math
from typing import NamedTuple

import numpy as np

from pbaexact._core.confirm import RefundingPurse
from pbaexact._solvers.integers.belief import Belief
from pbaexact._solvers.integers.curves import Information, Nearness
from pbaexact._solvers.integers.posterior import RATE, RISING, Posterior, entropy
from pbaexact._solvers.integers.space import Curve
from pbaexact._solvers.integers.survey import rises
from pbaexact._solvers.integers.trials import Bet

T = dict(tilt=0, lead=0.45, stake=1.5, setup=0.6, spread=1.0, par=0.55, sure=0.9, mix=0.8)
_GOLDEN = (math.sqrt(5) - 1) / 2
_NATS_PER_PLAN = 0.02
_PLANS_AT_LEAST = 32


class Workload(NamedTuple):
    """This is question number `number`, and `width` are asked at once."""

    number: int
    width: int
    setup_cost: float

    @property
    def turn(self) -> float:
        """In (0, 1). Those of any run of questions are spread evenly."""
        return (self.number + 0.5) * _GOLDEN % 1


def repeats(belief: Belief) -> int:
    """How often to ask one question. Where an answer tells little, plans need not be fresh."""
    most = len(belief.tally.values) // _PLANS_AT_LEAST
    return max(1, min(most, int(_NATS_PER_PLAN / belief.guide.nats_per_answer))) if most > 1 else 1


def _best(belief: Belief, curve: Curve, setup_cost: float) -> int:
    tally, space = belief.tally, belief.tally.space
    blocked, unpaid = tally.among(tally.blocked), (1 + setup_cost) ** -T["setup"]
    candidate, worth = space.opening(curve, blocked)
    worths = curve.worth(space.upto(curve.steps)) * belief.evidence.freshness(belief.guide)
    if setup_cost:
        worths[~tally.among(tally.tried)] *= unpaid
    worths[blocked] = -np.inf
    if len(worths) and (worths.max() >= worth * unpaid or worth <= 0):
        candidate = space.sites[worths.argmax()]
    return space.within_reach(candidate)


def locating_question(belief: Belief, load: Workload) -> int:
    """The most telling candidate; or, for many workers, one of a spread around it."""
    hiding, guide, space = belief.hiding, belief.guide, belief.tally.space
    if hiding and not hiding.hopeless:
        return space.within_reach(hiding.retry)
    if load.width == 1 or load.turn < 1 - guide.masses[RISING].sum():
        return _best(belief, Information(guide), load.setup_cost)
    # The more that the answers in flight will tell, the wider they are spread.
    before, after = guide.traits
    centre = best_share(before[RATE], after[RATE])
    spread = -math.expm1(-T["spread"] * (load.width - 1) * guide.nats_per_answer)
    level = centre + spread * (load.turn - centre)
    return _best(belief, Nearness(guide.in_range, level), load.setup_cost)


def look_further(belief: Belief, side: Posterior, load: Workload) -> int:
    """The far end of a side; or, once it is known to rise, where that rise may end."""
    inset = 0.25 if rises(side) else 1e-3
    level = inset if side is belief.sides.earlier else 1 - inset
    return _best(belief, _Outermost(side.in_range, level), load.setup_cost)


class _Outermost(Nearness):
    def worth(self, sums):
        return 1 - abs(sums[0] - self._level)


def best_share(before: float, after: float) -> float:
    """The share of questions to put after the change, for answers to tell the most."""
    if (gap := after - before) < 1e-6:
        return 0.5
    low, high = entropy(np.array([before, after])).tolist()
    return float((1 / (1 + math.exp((high - low) / gap)) - before) / gap)


def choose_bet(belief: Belief, purse: RefundingPurse, load: Workload) -> Bet | None:
    """A trial of the leader against the parent that it has beaten least, if it is time for one."""
    guide, tally = belief.guide, belief.tally
    leader, lead = guide.leader, guide.lead
    if lead < (T["lead"] if load.width == 1 else T["par"]):
        return None
    if load.width > 1 and lead < T["mix"] and load.number * math.sqrt(2) % 1 > lead / T["mix"]:
        return None
    parents = tally.space.parents(leader)
    compared = [leader, *parents]
    if not parents or not tally.blocked.isdisjoint(compared):
        return None
    if load.setup_cost and lead < T["sure"] and not tally.tried.issuperset(compared):
        return None
    if tally.space.within_reach(leader) != leader:
        return None
    place = RISING, tally.space.cell_of(leader), RATE
    share = best_share(guide.fit.before[place], guide.fit.after[place])
    share += T["tilt"] * (0.5 - share)
    parent = min(parents, key=lambda parent: purse.wealth(leader, parent))
    stake = min(lead ** T["stake"], 0.99)
    return Bet(leader, parent, share, belief.evidence.forecast(guide), stake)
