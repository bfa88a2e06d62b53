"""Whether a search is over, and what it found."""

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from pbaexact._changepoint.belief import Belief
from pbaexact._changepoint.hiding import signatures
from pbaexact._changepoint.posterior import FALLING
from pbaexact._changepoint.problem import ChangeGoal
from pbaexact._changepoint.survey import rises

# With no `maxfev`, a run may take this many times the answers that its rise should need.
_BUDGET_MARGIN = 20
_MOST_ANSWERS, _MOST_SKIPS = 1_000_000, 5_000
_SPENT = 0.05  # the worth of an answer, beside one at a new candidate
# Shares of the risk. Wrong advice to reverse is the worse mistake, and the cheaper one to avoid.
_RISK_OF_MISSING, _RISK_OF_REVERSING = 1 / 4, 1 / 100


class Ending(Enum):
    CONFIRMED = auto()
    NO_CHANGE = auto()
    REVERSED = auto()
    HIDDEN = auto()
    GRADUAL = auto()
    SCATTERED = auto()
    UNDECIDED = auto()


class Conclusion(NamedTuple):
    ending: Ending
    x: int
    first: int
    last: int


def answers_overdue(belief: Belief, confidence: float, nats_each: float = math.log(2)) -> float:
    """How far the run is past its allowance, if each answer tells so much; by default a bit."""
    nats = belief.tally.space.nats - math.log1p(-confidence)
    return len(belief.tally.values) - belief.tally.steered - _BUDGET_MARGIN * nats / nats_each


def decide(belief: Belief, goal: ChangeGoal, confirmed: bool) -> Conclusion | None:
    """What the answers settle, if anything."""
    tally, guide, hiding = belief.tally, belief.guide, belief.hiding
    x, space = belief.posterior.leader, tally.space
    confidence, limited = goal.confidence, goal.maxfev is not None
    if confirmed:
        return Conclusion(Ending.CONFIRMED, x, x, x)
    risk = 1 - confidence
    if guide is not belief.posterior and guide.quiet >= 1 - _RISK_OF_MISSING * risk:
        first, last = space.ends
        first = first if space.within_reach(first) == first else min(tally.asked)
        last = last if space.within_reach(last) == last else max(tally.asked)
        return Conclusion(Ending.NO_CHANGE, x, first, last)
    falling = guide.masses[FALLING]
    if guide.falling - space.opens_with_a_place * falling[0] >= 1 - _RISK_OF_REVERSING * risk:
        ends = (space.quantile(falling, level) for level in (0.5, risk / 2, 1 - risk / 2))
        return Conclusion(Ending.REVERSED, *ends)
    if hiding and hiding.hopeless and hiding.mass >= confidence:
        first, last = space.span(hiding.cells)
        return Conclusion(Ending.HIDDEN, min(max(x, first), last), first, last)
    if answers_overdue(belief, confidence) >= 0:
        sides, spent = belief.sides, _spent_mass(belief) > 1 / 2
        late = answers_overdue(belief, confidence, sides.nats_per_answer(belief.posterior)) >= 0
        if (spent or late) and any(map(rises, sides)):
            return _gradual(belief, confidence)
        if spent:
            return best_so_far(belief, confidence)._replace(ending=Ending.SCATTERED)
        if late and not limited:
            return best_so_far(belief, confidence)
    if not limited and (len(tally.values) >= _MOST_ANSWERS or tally.skips >= _MOST_SKIPS):
        return best_so_far(belief, confidence)
    return None


def _spent_mass(belief: Belief) -> float:
    """The chance that the change is at a candidate that further answers would say little about."""
    space, posterior = belief.tally.space, belief.guide
    spent = np.flatnonzero(belief.evidence.freshness(posterior) < _SPENT).tolist()
    return sum(posterior.probability(space.sites[position]) for position in spent)


def _gradual(belief: Belief, confidence: float) -> Conclusion:
    (_, x, first, last), (earlier, later) = best_so_far(belief, confidence), belief.sides
    space, tail = belief.tally.space, (1 - confidence) / 2
    if rises(earlier):
        first = min(first, space.quantile(earlier.in_range, tail))
    if rises(later):
        last = max(last, space.quantile(later.in_range, 1 - tail))
    return Conclusion(Ending.GRADUAL, x, first, last)


def best_so_far(belief: Belief, confidence: float) -> Conclusion:
    """The likeliest candidate, in the central credible interval given a change in range."""
    tally, posterior, tail = belief.tally, belief.posterior, (1 - confidence) / 2
    x, space = posterior.leader, tally.space
    ends = [x, *(space.quantile(posterior.in_range, level) for level in (tail, 1 - tail))]
    # An end that lies among skips moves outwards, to the nearest answer.
    marks, _ = signatures(tally)
    among_skips = {marks[space.cell_of(site)] for site in tally.blocked}
    for mark in among_skips.intersection(marks[space.cell_of(end)] for end in ends):
        ends += space.span(marks == mark)
    return Conclusion(Ending.UNDECIDED, x, min(ends), max(ends))
