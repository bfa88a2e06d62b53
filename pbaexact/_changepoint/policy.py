"""What to ask next. It decides what a run costs, never whether it is a success.

The thresholds and powers here gave the fewest calls in simulations, where each had a broad optimum.
"""

import math
from typing import NamedTuple

import numpy as np

from pbaexact._changepoint.belief import Belief
from pbaexact._changepoint.curves import Information, Nearness, Outermost
from pbaexact._changepoint.posterior import RATE, RISING, PlacePosterior
from pbaexact._changepoint.space import Curve
from pbaexact._changepoint.survey import rises
from pbaexact._changepoint.trials import Bet, Trials
from pbaexact._stats.information import GOLDEN, best_share

# A plan is repeated until it is worth this much, in a run that has had so many plans.
_NATS_PER_PLAN, _PLANS_AT_LEAST = 0.02, 32
# A trial starts at this lead. It waits longer for a clear oracle, which soon settles any doubt.
_LEAD, _LEAD_PER_NAT = 0.42, 0.35
_LEAD_FOR_WORKERS = 0.3  # from here on, the lead is the share of workers that run the trial
_LEAD_TO_SET_UP = 0.9  # for a trial to pay for a new candidate
# The stake is less than the lead, since a leader that is dropped returns only part of it.
_STAKE_POWER, _MOST_STAKE = 1.7, 0.999
_SETUP_POWER = 2 / 3  # below 1, since later calls share the cost of a set-up
_SPREAD_PER_NAT = 3
_TILT, _LEAST_SHARE = 0.6, 0.2  # of the toss, towards the side of the leader's rivals
_SPARE = 1.01  # for a forecast that is never quite certain


class Workload(NamedTuple):
    """This is question number `number`, and `width` are asked at once."""

    number: int
    width: int
    setup_cost: float

    @property
    def turn(self) -> float:
        """In (0, 1). Those of any run of questions are spread evenly."""
        return (self.number + 0.5) * GOLDEN % 1

    @property
    def other_turn(self) -> float:
        """The same, and unrelated to `turn`."""
        return (self.number + 0.5) * math.sqrt(2) % 1


def repeats(belief: Belief) -> int:
    """How often to ask one question. Where an answer tells little, plans need not be fresh."""
    most = len(belief.tally.values) // _PLANS_AT_LEAST
    return max(1, min(most, int(_NATS_PER_PLAN / belief.guide.nats_per_answer))) if most > 1 else 1


def _best(belief: Belief, curve: Curve, setup_cost: float = 0) -> int:
    tally, space = belief.tally, belief.tally.space
    blocked, unpaid = tally.among(tally.blocked), (1 + setup_cost) ** -_SETUP_POWER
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
    hiding, guide, tally = belief.hiding, belief.guide, belief.tally
    if hiding and not hiding.hopeless:
        return tally.space.within_reach(hiding.retry)
    no_rise = guide.flat + guide.falling
    if load.width > 1 and load.turn > no_rise:
        # The more that the answers in flight will tell, the wider they are spread.
        before, after = guide.traits
        centre = best_share(before[RATE], after[RATE])
        spread = -math.expm1(-_SPREAD_PER_NAT * (load.width - 1) * guide.nats_per_answer)
        level = centre + spread * (load.turn - centre)
        return _best(belief, Nearness(guide.in_range, level), load.setup_cost)
    return _best(belief, Information(guide), load.setup_cost)


def look_further(belief: Belief, side: PlacePosterior, setup_cost: float = 0) -> int:
    """The far end of a side; or, once it is known to rise, where that rise may end."""
    inset = 0.25 * rises(side)
    level = inset if side is belief.sides.earlier else 1 - inset
    return _best(belief, Outermost(side.in_range, level), setup_cost)


def _whole_share(needed: float) -> float:
    """The toss that makes a wealth `needed` times larger soonest, if answers are never wrong.

    A fair one doubles it, and overshoots. The best code for ⌈needed⌉ equal leaves does not.
    """
    leaves = math.ceil(needed * _SPARE)
    return leaves // 2 / leaves if leaves > 1 else 0.5


def choose_bet(belief: Belief, trials: Trials, risk: float, load: Workload) -> Bet | None:
    """A trial of the leader against the parent that it has beaten least, if it is time for one."""
    guide, tally = belief.guide, belief.tally
    leader, lead = guide.leader, guide.lead
    if lead < _LEAD_FOR_WORKERS or lead < (
        load.other_turn if load.width > 1 else _LEAD + _LEAD_PER_NAT * guide.nats_per_answer
    ):
        return None
    parents = tally.space.parents(leader)
    compared = [leader, *parents]
    if not parents or not tally.blocked.isdisjoint(compared):
        return None
    if load.setup_cost and lead < _LEAD_TO_SET_UP and not tally.tried.issuperset(compared):
        return None
    if tally.space.within_reach(leader) != leader:
        return None
    place = RISING, tally.space.cell_of(leader), RATE
    before, after = guide.fit.before[place], guide.fit.after[place]
    parent = min(parents, key=lambda parent: trials.wealth(leader, parent))
    stake = min(lead**_STAKE_POWER, _MOST_STAKE)
    share = best_share(before, after)
    if tally.tried.issuperset(parents):
        # If the leader is wrong, asking on its rivals' side shows that sooner.
        earlier = float(guide.in_range @ tally.cells_before(parents))
        later = 1 - guide.probability(leader) - earlier
        share = min(max(share + _TILT * (later - earlier), _LEAST_SHARE), 1 - _LEAST_SHARE)
    if (before, after) == (0, 1):
        wealth = max(trials.wealth(leader, parent) or stake * trials.purse.left, risk)
        share = _whole_share(1 / (risk * wealth))
    return Bet(leader, parent, share, belief.evidence.forecast(guide), stake)
