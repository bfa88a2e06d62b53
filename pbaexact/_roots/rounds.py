"""What a sampler asks for at a time."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from pbaexact._roots.standing import Standing

Bets: TypeAlias = Callable[[list[float]], list[float]]  # one for each point

GAP = 0.7  # samples keep this many tolerances from the root, to bound it at the tolerance
PATIENT_GROWTH = 0.25  # a round, over the calls so far, while the run only waits for a surprise
LEAST_ROUND = 32  # or that share of the budget: fewer calls would cost less than the fit


class Round(NamedTuple):
    """Ask at the `points` in turn, for about this many `calls`, and bet so on them."""

    points: list[float]
    calls: float
    bets: Bets | None = None


def least_round(standing: Standing) -> float:
    """Three rounds get a run started. Later ones grow with the calls, so the work stays linear."""
    goal, calls = standing.goal, standing.sites.calls
    first = min(goal.maxfev / LEAST_ROUND, LEAST_ROUND) / (2 if goal.xtol else 1)
    return first if calls < 3 * first else max(first, calls / LEAST_ROUND) / 2
