"""The goal of a search, and the ways in which it can end. `messages` has the words for each."""

import math
from enum import StrEnum, auto
from typing import NamedTuple

import numpy as np

from pbaexact._changepoint.graph import Graph
from pbaexact._changepoint.locator import Locator
from pbaexact._changepoint.posterior import FALL
from pbaexact._changepoint.skips import SkippedRegion, find_skipped_region, widened_past_skips
from pbaexact._changepoint.tally import Tally
from pbaexact._numbers.arrays import Flags
from pbaexact._stats.rates import Channel

# These are stated limits. With no `maxfev`, a run's allowance is this many times the answers that
# its change should need.
_BUDGET_MARGIN = 20
_MOST_ANSWERS = 1_000_000
_MOST_SKIPS = 5_000
# These are shares of the risk. To contradict the user's direction or prior wrongly is a worse
# mistake than to miss a faint change, and is cheaper to avoid.
_RISK_OF_MISSING = 1 / 4
_RISK_OF_CONTRADICTING = 1 / 100


class Goal(NamedTuple):
    """The arguments that a resumed run may change."""

    confidence: float
    maxfev: int | None
    setup_cost: float
    min_step: float

    @property
    def risk(self) -> float:
        return 1 - self.confidence


class Ending(StrEnum):
    CONFIRMED = auto()
    NO_CHANGE = auto()
    REVERSED = auto()
    HIDDEN = auto()
    RULED_OUT = auto()
    GRADUAL = auto()
    SCATTERED = auto()
    UNDECIDED = auto()


class Conclusion(NamedTuple):
    """An ending, with the estimate and the ends of its interval."""

    ending: Ending
    x: int
    first: int
    last: int
    excused: tuple[int, ...] = ()  # A confirmed merge was not compared with these parents.
    cells: Flags | None = None  # If given, the change is in these cells.
    is_inherited: bool = False  # If so, it rests on the rules of an earlier release.


def without_success(locator: Locator, goal: Goal) -> Conclusion | None:
    """Return the first ending that holds, if any, where no claim has been confirmed."""
    for ending in (_no_change, _reversed, _ruled_out, _hidden, _overdue, _at_the_limits):
        if conclusion := ending(locator, goal):
            return conclusion
    return None


def inherited(ending: Ending, locator: Locator, goal: Goal) -> Conclusion | None:
    """Return the conclusion for an ending that an earlier release had reached.

    For `HIDDEN` and `CONFIRMED`, that release was sure of the place. The skips or the trial must
    still bear it out.
    """
    conclusion: Conclusion | None
    match ending:
        case Ending.CONFIRMED:
            conclusion = None
        case Ending.NO_CHANGE:
            conclusion = _flat_range(locator)
        case Ending.REVERSED:
            conclusion = _fall(locator, goal)
        case Ending.HIDDEN:
            region = find_skipped_region(locator.tally, locator.posterior, least_mass=0)
            conclusion = _among_skips(locator, region)
        case Ending.SCATTERED:
            conclusion = _gradual_or_scattered(locator, goal)
        case _:
            raise ValueError(f"no earlier release had the ending {ending}")
    return conclusion._replace(is_inherited=True) if conclusion else None


def suspects(locator: Locator, conclusion: Conclusion | None, goal: Goal) -> list[int]:
    """Return the nodes of a graph that may hold the change, parents first."""
    graph = locator.tally.space
    assert isinstance(graph, Graph)
    if conclusion and conclusion.cells is not None:
        return graph.members(conclusion.cells)
    ranked = graph.leaders(locator.posterior.given_rise, graph.size)
    running = np.cumsum([chance for _, chance in ranked])
    count = running.searchsorted(goal.confidence) + 1
    return sorted(node for node, _ in ranked[:count])


def _no_change(locator: Locator, goal: Goal) -> Conclusion | None:
    is_settled = locator.no_change >= 1 - _RISK_OF_MISSING * goal.risk
    return _flat_range(locator) if is_settled else None


def _flat_range(locator: Locator) -> Conclusion:
    tally, space = locator.tally, locator.tally.space
    first, last = space.ends
    if space.within_reach(first) != first:
        first = min(tally.tried)
    if space.within_reach(last) != last:
        last = max(tally.tried)
    return Conclusion(Ending.NO_CHANGE, locator.posterior.leader, first, last)


def _reversed(locator: Locator, goal: Goal) -> Conclusion | None:
    is_settled = locator.guide.visible(FALL).sum() >= 1 - _RISK_OF_CONTRADICTING * goal.risk
    return _fall(locator, goal) if is_settled else None


def _fall(locator: Locator, goal: Goal) -> Conclusion:
    falls = locator.guide.visible(FALL)
    levels = 0.5, goal.risk / 2, 1 - goal.risk / 2
    x, first, last = (locator.tally.space.quantile(falls, level) for level in levels)
    return Conclusion(Ending.REVERSED, x, first, last)


def _ruled_out(locator: Locator, goal: Goal) -> Conclusion | None:
    chances = locator.posterior.against_the_prior
    if chances.sum() < 1 - _RISK_OF_CONTRADICTING * goal.risk:
        return None
    cells = chances >= goal.risk * chances.max()
    first, last = locator.tally.space.span(cells)
    return Conclusion(Ending.RULED_OUT, last, first, last, cells=cells)


def _hidden(locator: Locator, goal: Goal) -> Conclusion | None:
    region = locator.skipped_region
    return _among_skips(locator, region) if region and region.mass >= goal.confidence else None


def _among_skips(locator: Locator, region: SkippedRegion | None) -> Conclusion | None:
    if not region or not region.is_hopeless:
        return None
    first, last = locator.tally.space.span(region.cells)
    x = min(max(locator.posterior.leader, first), last)
    return Conclusion(Ending.HIDDEN, x, first, last, cells=region.cells)


def share_of_allowance(tally: Tally, goal: Goal, nats_per_answer: float = math.log(2)) -> float:
    """Return how much of its allowance a run has used, by default for an oracle without noise."""
    space = tally.space
    # An answer at one tip of a graph says nothing of another, so each is cleared in turn.
    nats = space.most_surprise - space.tips * math.log(goal.risk)
    answers = len(tally.values) - tally.unrequested
    return answers * nats_per_answer / (_BUDGET_MARGIN * nats)


def _overdue(locator: Locator, goal: Goal) -> Conclusion | None:
    """Return why a run has taken so long, unless a faint oracle explains it."""
    if share_of_allowance(locator.tally, goal) < 1:
        return None
    guide = locator.guide
    earlier, later = (side.outermost for side in locator.sides(locator.posterior.leader))
    whole_rise = Channel((earlier or guide).channel.before, (later or guide).channel.after)
    is_late = share_of_allowance(locator.tally, goal, whole_rise.capacity) >= 1
    is_scattered = locator.posterior.scatter >= goal.confidence and guide.lead < goal.confidence
    is_gradual = earlier is not None or later is not None
    if is_scattered or (is_late and is_gradual):
        return _gradual_or_scattered(locator, goal)
    return best_so_far(locator, goal) if is_late and goal.maxfev is None else None


def _gradual_or_scattered(locator: Locator, goal: Goal) -> Conclusion:
    """Return the conclusion where no one step accounts for the differences between candidates."""
    best = best_so_far(locator, goal)
    earlier, later = (side.outermost for side in locator.sides(best.x))
    if not earlier and not later:
        return best._replace(ending=Ending.SCATTERED)
    first = earlier.leader if earlier else best.first
    last = later.leader if later else best.last
    return Conclusion(Ending.GRADUAL, best.x, min(first, best.x), max(last, best.x))


def _at_the_limits(locator: Locator, goal: Goal) -> Conclusion | None:
    tally = locator.tally
    is_too_long = len(tally.values) >= _MOST_ANSWERS or tally.skips >= _MOST_SKIPS
    return best_so_far(locator, goal) if is_too_long and goal.maxfev is None else None


def best_so_far(locator: Locator, goal: Goal) -> Conclusion:
    """Return the likeliest candidate, in a central credible interval."""
    posterior, space = locator.posterior, locator.tally.space
    x = posterior.leader
    first = space.quantile(posterior.given_rise, goal.risk / 2)
    last = space.quantile(posterior.given_rise, 1 - goal.risk / 2)
    first, last = widened_past_skips(locator.tally, min(first, x), max(last, x))
    return Conclusion(Ending.UNDECIDED, x, first, last)
