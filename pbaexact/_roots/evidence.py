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
from pbaexact._roots.problem import MAX_CALLS, Span
from pbaexact._roots.sites import clip, columns

STAKE = 0.9  # the most that one value can win or lose, as a share of the wealth
_RECKLESS = 2.0  # up to this many stakes, a clipped loss still costs its full size in log wealth
_LOOKS = 32  # the most wagers that get a check, each time that the calls double: it bounds the work
# Bad early bets must not ruin a run, so this share of the wealth starts afresh at some power of two
# of the calls. It is small enough that five sure bets still confirm at 95%.
_RESERVE = 0.05
_FIRST_START = math.log1p(-_RESERVE)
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
    latest: int  # the calls counted, at all sites, up to the last of these
    gain: float
    peak: float  # the most that it had gained, value by value


@np.errstate(over="ignore")  # an infinite gain or loss is clipped like any other
def settle(bet: float, cap: float, ties_win: bool, values: Floats) -> Span:
    """A bet's gain in log wealth, and its peak. Each value counts for at most `cap` in size.

    If `ties_win`, only signs count, so that each value that wins has a mirror image that loses.
    """
    if ties_win:
        returns = np.where(math.copysign(1, bet) * values >= 0, STAKE, -STAKE)
    else:
        returns = clip(bet * values, min(abs(bet) * cap, STAKE))
    path = np.log1p(returns).cumsum()
    return path.item(-1), path.item(path.argmax())


def discounted(wagers: list[Wager], shocks: Span, hidden: Span) -> list[Wager]:
    """The wagers, less what they may owe to skewed noise. That can only widen the interval.

    Each pays for the mean that trimming may have `hidden` (down, up). One that was made before the
    `shocks` showed may have won by not meeting them, and counts for no more than a safe bet.
    """
    if any(hidden):
        wagers = [_charged(wager, hidden[wager.bet < 0]) for wager in wagers]
    drop, rise = shocks
    limit = _RECKLESS * STAKE
    return [
        _made_safe(wager, shocks[wager.bet < 0])
        if wager.bet * drop > limit or -wager.bet * rise > limit
        else wager
        for wager in wagers
    ]


def _charged(wager: Wager, hidden: float) -> Wager:
    charge = abs(wager.bet) * wager.calls * hidden
    return wager._replace(gain=wager.gain - charge, peak=wager.peak - charge)


def _made_safe(wager: Wager, shock: float) -> Wager:
    safe = math.copysign(STAKE / shock, wager.bet)
    usual, swing = min(max(safe * wager.mean, -STAKE), STAKE), safe * wager.spread
    won = max(wager.calls * math.log1p(usual) - swing * swing / 2, wager.calls * math.log1p(-STAKE))
    return wager._replace(gain=min(wager.gain, won), peak=min(wager.peak, won))


def log_gains(bets: Floats, gains: Floats, looks: Indices, slots: Indices, sites: int) -> Floats:
    """What each look's bets gained, by direction (rising, falling), look and place of the root.

    Bet i belongs to `looks[i]`, and was at site `slots[i]`. Place j lies between sites j − 1 and j.
    """
    count = looks.item(-1) + 1
    # Moving the root rightwards past a site takes on its positive bets and drops its negative ones.
    steps = np.bincount(looks * (sites + 1) + slots + 1, np.sign(bets) * gains, count * (sites + 1))
    steps[:: sites + 1] = np.bincount(looks, gains * (bets < 0))
    rising = steps.reshape(count, -1).cumsum(axis=1)
    return np.array([rising, rising[:, :1] + rising[:, -1:] - rising])


class Evidence(NamedTuple):
    """`deficits` has a pair for a rising f and one for a falling f: the log wealth that is lacking
    to show values left of the root, and right of it."""

    finding: Finding
    deficits: list[list[float]]


def weighed(wagers: list[Wager], ends: Span, threshold: float) -> Evidence:
    """A candidate is refuted if its log wealth has ever reached `threshold`."""
    no_bet = Wager(ends[0], 0, 0, 0, 0, 1, 0, 0)
    xs, bets, *_, latest, gains, peaks = columns([no_bet, *wagers])
    sites = np.array(sorted({*ends, *xs.tolist()}))
    ticks = (_LOOKS * np.log2(latest)).astype(np.intp)
    ends_look = np.concatenate((ticks[1:] > ticks[:-1], [True]))
    placed = ends_look.cumsum() - ends_look, np.asarray(sites.searchsorted(xs)), len(sites)
    gained = log_gains(bets, gains, *placed)
    before = gained.cumsum(axis=1) - gained
    eras = ticks[ends_look] // _LOOKS
    starts = np.where(np.concatenate(([True], eras[1:] > eras[:-1]))[:, None], before, math.inf)
    before += np.maximum(_FIRST_START, _FRESH_START - np.minimum.accumulate(starts, axis=1))
    now = before[:, -1] + gained[:, -1]
    highest = (before + log_gains(bets, np.where(ends_look, peaks, gains), *placed)).max(axis=1)
    live = highest < threshold
    if not live.any():  # by bad luck or a false assumption; more samples tell which
        live = now < threshold
    spans = _span(live[0], sites), _span(live[1], sites)
    deficits = ((threshold - now) * live)[:, :: len(sites)].tolist()
    return Evidence(Finding(*spans, live.item(0, 0), live.item(0, -1)), deficits)


def _span(live: Flags, sites: Floats) -> Span | None:
    (cells,) = live[1:-1].nonzero()
    return (sites.item(cells[0]), sites.item(cells[-1] + 1)) if len(cells) else None
