"""Measurements of which most are equal, such as rounded times or counts.

They have no spread to scale by, and a step may only change how often another value comes. So each
is read as a yes/no answer: whether it is high.
"""

import math

import numpy as np

from pbaexact._changepoint.level_priors import EDGES
from pbaexact._changepoint.model import Forecast
from pbaexact._changepoint.posterior import PlacePosterior
from pbaexact._changepoint.rates import Counts, Rates
from pbaexact._changepoint.tally import SiteTally
from pbaexact._numbers.arrays import Flags

_RATES = Rates(None, faintest_steps=6)  # "no change" rules out a higher value in one call of 12


class Ties(Counts):
    """The `Evidence` of values above `common`, or also at it if `common_is_high`."""

    def __init__(self, tally: SiteTally, common: float, common_is_high: bool) -> None:
        self._values, self._common, self._is_high = np.array(tally.values), common, common_is_high
        self._sites = np.array(list(map(tally.space.position, tally.asked)), np.intp)
        high = self._values >= common if common_is_high else self._values > common
        bins = np.zeros((len(tally.space.sites), 2))
        np.add.at(bins, (self._sites, high.astype(np.intp)), 1)
        super().__init__(_RATES, tally.space, bins)

    def forecast(self, posterior: PlacePosterior) -> Forecast:
        """On a scale so narrow that only the common value falls in the central bin."""
        before, after = super().forecast(posterior)
        lows = len(EDGES) // 2 + (not self._is_high)
        low, high = math.log((1 - after) / (1 - before)), math.log(after / before)
        return self._common, math.ulp(0), *[low] * lows, *[high] * (len(EDGES) + 1 - lows)

    def typical(self, sites: Flags) -> float:
        """The mean, since the medians of the two sides may be equal."""
        values = self._values[sites[self._sites]]
        return self._common + float((values - self._common).mean()) if len(values) else math.nan

    def faintest(self) -> tuple[float, float]:
        """No size of step is ruled out, but only a frequency."""
        return math.nan, math.nan


def read_ties(tally: SiteTally) -> Ties | None:
    """Split on the side of the common value that shows more of a change; None if there is none."""
    if not tally.values:
        return None
    common = sorted(tally.values)[len(tally.values) // 2]
    if 2 * tally.values.count(common) <= len(tally.values):
        return None
    splits = [Ties(tally, common, False)]
    if min(tally.values) < common:
        splits.append(Ties(tally, common, True))
    return min(splits, key=lambda ties: ties.posterior().quiet)
