"""The interval: the places for the root that betting has not refuted.

Before each value y (less the target) is seen, a bet b is placed on it, which multiplies a wealth
by 1 + clip(b·y, −0.9, 0.9). If f rises through 0 at θ, then positive bets left of θ and negative
bets right of θ are unfavourable, so their joint wealth is a non-negative supermartingale. By
Ville's inequality it ever reaches 1/α with probability at most α. For a falling f the other bets
are the unfavourable ones. Only the true direction and root can be refuted wrongly, so α is not
divided among the candidates.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pbaexact._solvers.roots.problem import Floats, Span
from pbaexact._solvers.roots.tails import clip

STAKE = 0.9  # the most that one value can win or lose, as a share of the wealth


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


def log_wealth(
    bets: Floats, values: Floats, slots: NDArray[np.intp], sites: int, looks: int
) -> Floats:
    """The log wealth by direction (rising, falling), time and place of the root.

    Value i was taken at site `slots[i]`. Place j lies between sites j − 1 and j. The times are
    `looks` evenly spaced ones, of which the last is now.
    """
    gains = np.log1p(clip(bets * values, STAKE))
    # Moving the root rightwards past a site takes on its positive bets and drops its negative ones.
    signed, falling = np.sign(bets) * gains, bets < 0
    wealth = np.empty((2, looks, sites + 1))
    steps = wealth[0]
    if looks == 1:
        steps[0, 0], steps[0, 1:] = gains.dot(falling), np.bincount(slots, signed, sites)
    else:
        periods = np.arange(0, len(bets) * looks, looks) // len(bets)
        steps[:, 0] = np.bincount(periods, gains * falling, looks)
        steps[:, 1:] = np.bincount(periods * sites + slots, signed, looks * sites).reshape(
            looks, -1
        )
        steps.cumsum(axis=0, out=steps)
    rising = steps.cumsum(axis=1, out=steps)
    np.subtract(rising[:, :1] + rising[:, -1:], rising, out=wealth[1])
    return wealth


def _span(live: NDArray[np.bool_], sites: Floats) -> Span | None:
    (cells,) = live[1:-1].nonzero()
    return (sites.item(cells[0]), sites.item(cells[-1] + 1)) if len(cells) else None


def unrefuted(wealth: Floats, sites: Floats, threshold: float) -> Finding:
    """The candidates whose log wealth has stayed below `threshold`. The sites include both ends."""
    live = wealth.max(axis=1) < threshold
    if not np.count_nonzero(live):  # by bad luck or a false assumption; more samples tell which
        live = wealth[:, -1] < threshold
    return Finding(_span(live[0], sites), _span(live[1], sites), live.item(0, 0), live.item(0, -1))
