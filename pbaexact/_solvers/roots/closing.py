"""What it would take to bracket the root before the budget ends, by repeating known points."""

import math
from typing import NamedTuple

import numpy as np

from pbaexact._solvers.roots.evidence import RESERVE_COST, STAKE
from pbaexact._solvers.roots.standing import Standing

_SHARE = 0.2  # of the budget, for each side: more would cost the estimate over a quarter
_LEAST = 7  # five sure bets confirm at 95%, and two more make up for noise


class ClosingBet(NamedTuple):
    calls: int
    x: float
    bet: float


def deficits(standing: Standing) -> list[float]:
    """The log wealth that is lacking to show values left of the root, and right of it."""
    won, direction = [0.0, 0.0], standing.guess.direction
    for wager in standing.wagers:
        won[direction * wager.bet > 0] += wager.gain
    return [max(standing.threshold + RESERVE_COST - gain, 0) for gain in won]


def closing_bets(standing: Standing) -> list[ClosingBet]:
    """For each side that lacks wealth, the nearest site that would soon win it.

    It is empty if a side has no such site, or while the end of the budget is far off.
    """
    guess, budget = standing.guess, standing.goal.maxfev
    profile, bounds = guess.profile, standing.sites.bounds or (-1, 1)
    affordable, room = max(_SHARE * budget, _LEAST), budget - standing.sites.calls
    if room > 3 * affordable:
        return []
    bets, noise = [], math.sqrt(guess.cautious_variance)
    for side, deficit in zip((-1, 1), deficits(standing), strict=True):
        if not deficit:
            continue
        sign, outwards = side * guess.direction, slice(guess.split - (side < 0), None, side)
        means, calls = sign * profile.means[outwards], profile.calls[outwards]
        # A mean counts for two standard errors less, or as that of all sites up to it, less one.
        counts = calls.cumsum()
        pooled = (
            (means * calls * profile.damping[outwards]).cumsum() - noise * counts**0.5
        ) / counts
        sizes = np.maximum(np.maximum(means - 2 * noise / calls**0.5, pooled), 0)
        # A sure bet wins this, and one on a faint mean m wins m²/2σ². A bet that risks the larger
        # of two outcomes wins less on the smaller.
        sure = math.log1p(STAKE * min(abs(bounds[sign > 0] / (bounds[sign < 0] or 1)), 1))
        gains = sure * sizes**2 / (sizes**2 + 2 * sure * noise**2 + 1e-300)
        (quick,) = (gains * min(affordable, room + 1) >= deficit).nonzero()
        if not len(quick):
            return []
        x, size = profile.xs[outwards].item(quick[0]), sizes.item(quick[0])
        bets.append(
            ClosingBet(math.ceil(deficit / gains[quick[0]]), x, sign * guess.sure_bet(size))
        )
    return bets
