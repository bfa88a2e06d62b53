"""The interval: the places for the root that betting has not refuted.

Before each value y (less the target) is seen, a bet b is placed on it, which multiplies a wealth
by 1 + clip(b·y, −0.9, 0.9). If f rises through 0 at θ, then positive bets left of θ and negative
bets right of θ are unfavourable, so their joint wealth is a non-negative supermartingale. By
Ville's inequality it ever reaches 1/α with probability at most α. For a falling f the other bets
are the unfavourable ones. Only the true direction and root can be refuted wrongly, so α is not
divided among the candidates.
"""

import math
from typing import NamedTuple

import numpy as np

from pbaexact._numbers.arrays import Flags, Floats, Indices
from pbaexact._solvers.roots.problem import MAX_CALLS, Span
from pbaexact._solvers.roots.sites import clip

STAKE = 0.9  # the most that one value can win or lose, as a share of the wealth
_RECKLESS = 2.0  # up to this many stakes, a clipped loss still costs its full size in log wealth
_LOOKS = 4  # checks of the wealth each time that the calls double; more would narrow it little
# Bad early bets must not ruin a run, so this share of the wealth starts afresh at some power of two
# of the calls. It is small enough that five sure bets still confirm at 95%.
_RESERVE = 0.05
RESERVE_COST = -math.log1p(-_RESERVE)
_FRESH_START = math.log(_RESERVE / MAX_CALLS.bit_length())


class Finding(NamedTuple):
    """What has not been refuted."""

    rising: Span | None  # where the mean may cross the target upwards
    falling: Span | None
    above: bool  # the mean may be at or above the target over the whole range
    below: bool

    @property
    def bracketed(self) -> bool:
        return bool(self.rising or self.falling) and not (self.above or self.below)

    def given(self, increasing: bool | None) -> "Finding":
        """The same, less the direction that the user has ruled out."""
        if increasing is None:
            return self
        return self._replace(falling=None) if increasing else self._replace(rising=None)

    def hull(self, lo: float, hi: float) -> Span:
        """The interval, in which a root outside [lo, hi] counts as the nearer end."""
        points: list[float] = []
        if self.rising:
            points += [*self.rising, *[lo] * self.above, *[hi] * self.below]
        if self.falling:
            points += [*self.falling, *[hi] * self.above, *[lo] * self.below]
        return (min(points), max(points)) if points else (lo, hi)


class Wager(NamedTuple):
    """One bet on each of some values at x, and the log wealth that they gained."""

    x: float
    bet: float
    calls: int
    mean: float
    spread: float
    latest: int  # the calls made, at all sites, by the end of their plan
    gain: float


@np.errstate(over="ignore")  # an infinite gain or loss is clipped like any other
def settle(bet: float, cap: float, ties_win: bool, values: Floats) -> float:
    """The log wealth that a bet gains, with each value counting for at most `cap` in size.

    If `ties_win`, only signs count, so that each value that wins has a mirror image that loses.
    """
    if ties_win:
        returns = np.where(math.copysign(1, bet) * values >= 0, STAKE, -STAKE)
    else:
        returns = clip(bet * values, min(abs(bet) * cap, STAKE))
    return float(np.log1p(returns).sum())


def log_wealth(bets: Floats, gains: Floats, periods: Indices, slots: Indices, sites: int) -> Floats:
    """The log wealth by direction (rising, falling), period and place of the root.

    Bet i was placed in `periods[i]` at site `slots[i]`. Place j lies between sites j − 1 and j.
    """
    looks = int(periods.max(initial=0)) + 1
    # Moving the root rightwards past a site takes on its positive bets and drops its negative ones.
    steps = np.empty((looks, sites + 1))
    steps[:, 0] = np.bincount(periods, gains * (bets < 0), looks)
    passed = np.bincount(periods * sites + slots, np.sign(bets) * gains, looks * sites)
    steps[:, 1:] = passed.reshape(looks, sites)
    rising = steps.cumsum(axis=0).cumsum(axis=1)
    return np.array([rising, rising[:, :1] + rising[:, -1:] - rising])


def discounted(wagers: list[Wager], shocks: Span) -> list[Wager]:
    """Bets made before the `shocks` (down, up) showed themselves may have won by not meeting them.

    They count for no more than a safe bet would have won, which can only widen the interval.
    """
    drop, rise = shocks
    limit = _RECKLESS * STAKE
    return [
        _made_safe(wager, shocks[wager.bet < 0])
        if wager.bet * drop > limit or -wager.bet * rise > limit
        else wager
        for wager in wagers
    ]


def _made_safe(wager: Wager, shock: float) -> Wager:
    safe = math.copysign(STAKE / shock, wager.bet)
    usual, swing = min(max(safe * wager.mean, -STAKE), STAKE), safe * wager.spread
    won = max(wager.calls * math.log1p(usual) - swing * swing / 2, wager.calls * math.log1p(-STAKE))
    return wager._replace(gain=min(wager.gain, won))


def unrefuted(wagers: list[Wager], ends: Span, threshold: float) -> Finding:
    """The candidates whose log wealth has stayed below `threshold`."""
    xs, bets, *_, latest, gains = np.array(wagers).reshape(-1, len(Wager._fields)).T
    sites = np.array(sorted({*ends, *xs.tolist()}))
    looks = np.array(_LOOKS * np.log2(latest), np.intp)
    wealth = log_wealth(bets, gains, looks, np.asarray(sites.searchsorted(xs)), len(sites))
    starts = np.minimum.accumulate(wealth[:, ::_LOOKS], axis=1).repeat(_LOOKS, axis=1)
    wealth += np.maximum(-RESERVE_COST, _FRESH_START - starts[:, : wealth.shape[1]])
    live = wealth.max(axis=1) < threshold
    if not live.any():  # by bad luck or a false assumption; more samples tell which
        live = wealth[:, -1] < threshold
    return Finding(_span(live[0], sites), _span(live[1], sites), live.item(0, 0), live.item(0, -1))


def _span(live: Flags, sites: Floats) -> Span | None:
    (cells,) = live[1:-1].nonzero()
    return (sites.item(cells[0]), sites.item(cells[-1] + 1)) if len(cells) else None
