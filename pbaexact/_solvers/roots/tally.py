"""The samples, grouped by the site at which they were taken, and what they show of the noise."""

import numpy as np

from pbaexact._solvers.roots.problem import Floats
from pbaexact._solvers.roots.tails import largest, reach

# Both are multiples of the lower quartile of the values' sizes, which is 0.32σ for normal noise.
_LOUD = 10.0
_EXTREME = 30.0


class Tally:
    """Value i, less the target, was taken at `sites[slots[i]]`. The sites are sorted.

    `damping` is a factor in (0, 1] for each site, lest one with huge values drown the others; a
    positive factor moves no root. `shock` is the largest noise among the recent `damped` values,
    leaving out the extremes of noise that is `heavy_tailed` on both sides.
    """

    def __init__(self, sites: Floats, xs: Floats, values: Floats) -> None:
        self.sites, self.values = sites, values
        self.slots = sites.searchsorted(xs)
        self.counts = np.bincount(self.slots, minlength=len(sites))
        self._divisors = np.maximum(self.counts, 1)
        recent = slice(len(xs) // 8, None)  # the first calls may have been far from the root

        sizes = np.abs(values)
        quiet = _lower_quartile(sizes[recent])
        self.damping, self.damped = np.ones(len(sites)), values
        self.extreme = largest(sizes) > _EXTREME * quiet
        if self.extreme:
            self.damping = self._damping(sizes, _LOUD * quiet)
            self.damped = values * self.damping[self.slots]

        noise = (self.damped - self.means(self.damped)[self.slots])[recent]
        self.shock, self.heavy_tailed = largest(np.abs(noise)), False
        if self.extreme and self.shock > _EXTREME * quiet:
            self._look_at_tails(recent)

    def sums(self, values: Floats) -> Floats:
        return np.bincount(self.slots, values, len(self.sites)).astype(float, copy=False)

    def means(self, values: Floats) -> Floats:
        return self.sums(values) / self._divisors

    def reach(self, values: Floats) -> float:
        """The size at which to clip some of the values. It is never 0."""
        return (reach(values) if self.heavy_tailed else largest(np.abs(values))) or 1.0

    def _medians(self, values: Floats) -> Floats:
        """The lower median at each site. Unlike a mean, it is not dragged by a spike."""
        middles = self.counts.cumsum() - self.counts // 2 - 1
        medians: Floats = values[np.lexsort((values, self.slots))[middles]]
        return medians

    def _damping(self, sizes: Floats, loud: float) -> Floats:
        usual = np.maximum(self._medians(sizes), loud)
        # The lesser of two values may be far below what is usual at a loud site.
        unsure = (usual > loud) & (self.counts < 3)
        damping: Floats = loud / np.where(unsure, self.means(sizes), usual) + 1e-300
        return damping

    def _look_at_tails(self, recent: slice) -> None:
        noise = (self.damped - self._medians(self.damped)[self.slots])[recent]
        noise = noise[(self.counts[self.slots[recent]] >= 3) & (noise != 0)]
        if len(noise) and (limit := reach(noise)) < largest(np.abs(noise)):
            self.shock, self.heavy_tailed = limit, True


def _lower_quartile(sizes: Floats) -> float:
    """Of those that are not 0."""
    sizes = sizes[sizes > 0]
    if not len(sizes):
        return 1.0
    sizes.partition(len(sizes) // 4)
    return float(sizes[len(sizes) // 4])
