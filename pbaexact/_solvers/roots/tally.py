"""The samples, grouped by the site at which they were taken, and what they show of the noise."""

import numpy as np

from pbaexact._solvers.roots.problem import Floats
from pbaexact._solvers.roots.tails import reach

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
        recent = slice(len(xs) // 4, None)  # the first calls may have been far from the root

        sizes = np.abs(values)
        quiet = _lower_quartile(sizes[recent])
        self.damping, self.damped = np.ones(len(sites)), values
        if extreme := sizes.max() > _EXTREME * quiet:
            self.damping = self._damping(np.log(np.maximum(sizes, quiet)) - np.log(quiet))
            self.damped = values * self.damping[self.slots]

        noise = (self.damped - self.means(self.damped)[self.slots])[recent]
        self.shock, self.heavy_tailed = float(np.abs(noise).max()), False
        if extreme and self.shock > _EXTREME * quiet:
            self._look_at_tails(recent)

    def sums(self, values: Floats) -> Floats:
        return np.bincount(self.slots, values, len(self.sites)).astype(float, copy=False)

    def means(self, values: Floats) -> Floats:
        return self.sums(values) / self._divisors

    def reach(self, values: Floats) -> float:
        """The size at which to clip some of the values. It is never 0."""
        return (reach(values) if self.heavy_tailed else float(np.abs(values).max())) or 1.0

    def _largest(self, values: Floats) -> Floats:
        largest = np.full(len(self.sites), values.min())
        np.maximum.at(largest, self.slots, values)
        return largest

    def _damping(self, log_sizes: Floats) -> Floats:
        # Without its largest value, since a lone spike does not make a site loud.
        loudness = (self.sums(log_sizes) - self._largest(log_sizes)) / np.maximum(
            self.counts - 1, 1
        )
        damping: Floats = np.minimum(_LOUD * np.exp(-loudness) + 1e-300, 1)
        return damping

    def _look_at_tails(self, recent: slice) -> None:
        # About trimmed means: a spike would drag a plain mean, and fake a tail on the other side.
        values, slots = self.damped, self.slots[recent]
        trimmed = self.sums(values) - self._largest(values) + self._largest(-values)
        noise = values[recent] - (trimmed / np.maximum(self.counts - 2, 1))[slots]
        noise = noise[(self.counts[slots] >= 3) & (noise != 0)]
        if len(noise) and (limit := reach(noise)) < np.abs(noise).max():
            self.shock, self.heavy_tailed = limit, True


def _lower_quartile(sizes: Floats) -> float:
    """Of those that are not 0."""
    sizes = sizes[sizes > 0]
    if not len(sizes):
        return 1.0
    sizes.partition(len(sizes) // 4)
    return float(sizes[len(sizes) // 4])
