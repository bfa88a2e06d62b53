"""What it would take to bracket the root before the budget ends, by repeating known points."""

import math
from typing import NamedTuple

import numpy as np

from pbaexact._roots.evidence import STAKE
from pbaexact._roots.standing import Standing

_SHARE = 0.2  # of the budget, for each side: more would cost the estimate over a quarter
_LEAST = 6  # five sure bets confirm at 95%, and one more makes up for noise


class ClosingBet(NamedTuple):
    calls: int
    x: float
    bet: float


def closing_bets(standing: Standing, spare: float) -> list[ClosingBet]:
    """For each side that lacks wealth, the nearest site that would soon win it.

    It is empty if that would make no success, or if the `spare` calls are ample to do it later.
    """
    problem, budget = standing.problem, standing.goal.maxfev
    affordable = max(_SHARE * budget, _LEAST)
    if spare > 3 * affordable:  # both sides' calls, and a margin of half as many
        return []
    affordable = min(affordable, budget - standing.sites.calls + 1)
    wanted = [_nearest(standing, side, affordable) for side in (-1, 1) if standing.deficit(side)]
    bets = [bet for bet in wanted if bet]
    xs = [standing.guess.estimate, *(bet.x for bet in bets)]
    # The search itself must have had its share of the calls.
    fair = sum(bet.calls for bet in bets) <= 2 * standing.sites.calls
    return bets if bets == wanted and fair and problem.is_within_half(min(xs), max(xs)) else []


def _nearest(standing: Standing, side: int, most: float) -> ClosingBet | None:
    guess, deficit = standing.guess, standing.deficit(side)
    profile, noise = guess.profile, math.sqrt(guess.highest_variance)
    sign, outwards = side * guess.direction, slice(guess.split - (side < 0), None, side)
    means, calls = sign * profile.means[outwards], profile.calls[outwards]
    # A mean counts for two standard errors less, or as that of all sites up to it, less one.
    sums, counts = (means * calls * profile.damping[outwards]).cumsum(), calls.cumsum()
    sizes = np.maximum(means - 2 * noise / calls**0.5, (sums - noise * counts**0.5) / counts)
    sizes = np.maximum(sizes - profile.hidden[sign < 0], 0)
    # A bet on a faint mean m wins m²/2σ², and one on a clear mean the whole stake.
    sure = math.log1p(STAKE)
    gains = sure * sizes**2 / (sizes**2 + 2 * sure * noise**2 + 1e-300)
    gains = np.minimum(gains, np.log1p(sizes * standing.boldest(sign) * profile.unit))
    (quick,) = (gains * most >= deficit).nonzero()
    if not len(quick):
        return None
    x, size = profile.xs[outwards].item(quick[0]), sizes.item(quick[0])
    return ClosingBet(math.ceil(deficit / gains[quick[0]]), x, sign * guess.sure_bet(size))
