"""The status and the words of each way in which a search for a root can end."""

from enum import Enum, auto
from typing import NamedTuple

from pbaexact._engine.result import Status
from pbaexact._numbers.wording import advice_to_reverse, either, option, setting
from pbaexact._roots.domain import Goal


class Ending(Enum):
    UNFINISHED = auto()
    # The root is bracketed.
    WITHIN_XTOL = auto()
    WITHIN_HALF = auto()
    XTOL_NOT_REACHED = auto()
    OVER_HALF = auto()
    FLOATS_EXHAUSTED = auto()
    POLE = auto()
    # Every crossing is refuted.
    WRONG_DIRECTION = auto()
    NO_ROOT = auto()
    MAY_CROSS_BETWEEN = auto()
    NO_SINGLE_CROSSING = auto()
    # The root may or may not be in the range.
    TOUCHES_AT_END = auto()
    CONSTANT = auto()
    NO_CROSSING_SEEN = auto()
    TOO_FEW_CALLS = auto()
    AT_END = auto()
    MAY_BE_BEYOND_END = auto()
    UNBOUNDED = auto()


class Facts(NamedTuple):
    """What the messages quote."""

    goal: Goal
    target: float
    increasing: bool | None
    calls: int
    points: list[float]  # The distinct points that were asked, in order.
    first_mean: float  # The mean of the values at the first of them.
    width: float
    above: bool  # The mean may be above the target everywhere.
    open_end: str  # The name of the end beyond which the root may lie.
    contrary_point: float | None  # Its mean is across the target from that at both ends.


def describe(ending: Ending, facts: Facts) -> tuple[Status, str]:
    """Return an ending's status and message."""
    goal = facts.goal
    f = either("f", "the command's value")
    maxfev = option("maxfev")
    budget = setting("maxfev", f"{goal.maxfev:,}")
    xtol = setting("xtol", f"{goal.xtol or 0:g}")
    interval = (
        f"an interval of width {facts.width:.3g}, with {100 * goal.confidence:.12g}% confidence"
    )
    match ending:
        case Ending.UNFINISHED:
            return Status.BUDGET_EXHAUSTED, "the search has not finished"
        case Ending.WITHIN_XTOL:
            return Status.CONVERGED, f"the root is within {xtol} of x, in {interval}"
        case Ending.WITHIN_HALF:
            return Status.CONVERGED, f"the root is in {interval}"
        case Ending.XTOL_NOT_REACHED:
            return Status.BUDGET_EXHAUSTED, (
                f"{budget} was spent before {xtol} was reached. The root is in {interval}"
            )
        case Ending.OVER_HALF:
            return Status.BUDGET_EXHAUSTED, (
                f"the root is in {interval}, but that is over half of the range; raise {maxfev}"
            )
        case Ending.FLOATS_EXHAUSTED:
            return Status.PRECISION_EXHAUSTED, (
                f"floats cannot resolve {xtol} here. The root is in {interval}"
            )
        case Ending.POLE:
            return Status.UNCONFIRMED, (
                f"{f} changes sign in {interval}, but it grows on the way there: that is a pole, "
                "not a root"
            )
        case Ending.WRONG_DIRECTION:
            declared, found = ("rise", "falls") if facts.increasing else ("fall", "rises")
            return Status.UNCONFIRMED, (
                f"wrong direction: the mean of {f} was declared to {declared}, but it {found} "
                f"through the target; {advice_to_reverse(bool(facts.increasing))}"
            )
        case Ending.NO_ROOT:
            return Status.AT_BOUND, (
                f"no root in range: the mean of {f} seems {'above' if facts.above else 'below'} "
                f"the target {facts.target:g} at both ends and at {len(facts.points) - 2:,} points "
                "between them. x is the end that comes nearer; widen the range"
            )
        case Ending.MAY_CROSS_BETWEEN:
            return Status.BUDGET_EXHAUSTED, (
                f"{f} is on one side of the target at both ends, but may cross it near "
                f"x={facts.contrary_point:g}. Raise {maxfev}, or make that an end of the range"
            )
        case Ending.NO_SINGLE_CROSSING:
            return Status.UNCONFIRMED, (
                f"the values fit no single crossing: the mean of {f} may cross the target several "
                "times, or drift from call to call"
            )
        case Ending.TOUCHES_AT_END:
            return Status.AT_BOUND, (
                f"{f} equals the target at an end of the range, and does not cross it"
            )
        case Ending.CONSTANT:
            return Status.UNCONFIRMED, (
                f"{f} looks flat: all {facts.calls:,} calls returned {facts.first_mean:g}. Widen "
                f"the range, or raise {maxfev} if other values are rare"
            )
        case Ending.NO_CROSSING_SEEN:
            return Status.BUDGET_EXHAUSTED, (
                f"no crossing showed in {facts.calls:,} calls from x={facts.points[0]:g} to "
                f"{facts.points[-1]:g}: {f} may be flat or too noisy, or have no root there. Raise "
                f"{maxfev} or widen the range"
            )
        case Ending.TOO_FEW_CALLS:
            return Status.BUDGET_EXHAUSTED, (
                f"{budget} is too few calls to confirm a crossing, or {f} is flat. x is a guess; "
                f"raise {maxfev} or widen the range"
            )
        case Ending.AT_END:
            return Status.AT_BOUND, (
                f"the root is at {option(facts.open_end)} or beyond it; widen the range"
            )
        case Ending.MAY_BE_BEYOND_END:
            return Status.BUDGET_EXHAUSTED, (
                f"after {facts.calls:,} calls the root may still lie beyond "
                f"{option(facts.open_end)}. x is a guess; raise {maxfev} or widen the range"
            )
        case Ending.UNBOUNDED:
            return Status.BUDGET_EXHAUSTED, (
                f"after {facts.calls:,} calls the root has no bound yet towards the infinite "
                f"{option(facts.open_end)}. x is a guess; raise {maxfev}"
            )


def note_on_no_noise() -> str:
    return f"{either('f', 'The command')} gave the same value whenever an x was repeated"


def note_on_early_stop(calls: int, confidence: float) -> str:
    """Name the rate of an event that so many calls miss with the chance 1 − `confidence`."""
    rarest = 1 - (1 - confidence) ** (1 / calls)
    return (
        f"It stopped after {calls:,} calls, so it could have missed an event rarer than 1 call in "
        f"{1 / rarest:,.0f}"
    )
