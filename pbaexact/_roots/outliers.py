"""The one treatment of outliers: clip them, and bound the part of the mean that clipping removes.

An outlier at one site could have occurred at any other, so all of them are pooled. The interval
depends on this file, so its constants are part of what a saved search means. They are no tuning.
"""

import math
from functools import cached_property

import numpy as np

from pbaexact._numbers.arrays import Floats

# An outlier is this many times the median size of the values. For normal noise that is 2σ.
OUTLIER = 3.0
# A ratio of values is cut off here, so that its fourth power is still a float.
_LARGEST_RATIO = 1e60

# Hill's estimate of a tail is the mean of log(size/threshold). Each ratio is cut off at 10, so that
# a few spikes cannot move it. A tail like 1/x then gives 0.9. One like x^−1.5, which has a mean,
# gives these two figures.
_HILL_CUTOFF = math.log(10)
_HILL_MEAN = 0.645
_HILL_DEVIATION = 0.59
# Fewer outliers than this cannot tell a law from a handful of spikes.
_CAUCHY_LEAST_COUNT = 30
# The test of fit looks at this many of the largest on each side, where the law holds best.
_CAUCHY_TESTED = 100
# Cauchy noise passes this value of the Berk–Jones statistic in about one run of twenty.
_BERK_JONES_LIMIT = 6.0


@np.errstate(over="ignore")
def ratios(values: Floats, scale: float | Floats) -> Floats:
    """Return the values in units of `scale`, cut off where their powers would overflow."""
    return (values / scale).clip(-_LARGEST_RATIO, _LARGEST_RATIO)


class Outliers:
    """All the outliers among some `calls`, in units of the `scale` of the values near the root.

    `found` has three rows: each outlier, the threshold that it passed, and the median size at its
    site. A site is loud if that median is itself an outlier. Its noise may be larger than the noise
    near the root, so its outliers count only relative to its own median.
    """

    def __init__(self, found: Floats, calls: int, scale: float) -> None:
        self._found = found
        self._calls = calls
        values, _, site_sizes = found
        units = np.where(site_sizes > OUTLIER * scale, site_sizes, scale)
        self.values = ratios(values, units)

    def excess_variance(self) -> float:
        """Return the variance of what clipping at the threshold removes from a value."""
        excesses = np.maximum(np.abs(self.values) - OUTLIER, 0)
        return float(np.square(excesses).sum()) / self._calls

    def skew(self) -> float:
        """Return how much further the values have gone up than down."""
        return float(self.values.max(initial=OUTLIER) + self.values.min(initial=-OUTLIER))

    def _clipping_bias(self, caps: Floats) -> tuple[Floats, Floats]:
        """Return the mean that clipping at each cap removes, and the standard error of that."""
        sizes = np.abs(self.values)
        order = np.argsort(-sizes)
        sizes = sizes[order]
        signs = np.sign(self.values[order])
        counts = np.searchsorted(-sizes, -caps)
        running = np.zeros((4, len(sizes) + 1))
        np.cumsum([signs, signs * sizes, sizes, sizes**2], axis=1, out=running[:, 1:])
        net_count, net_size, total_size, total_square = running[:, counts]
        excess = net_size - caps * net_count
        squares = np.maximum(total_square - 2 * caps * total_size + caps**2 * counts, 0)
        if self.follow_cauchy_law:
            # The few largest values would rule these sums for ever. By the law, the mean excess of
            # k outliers over a cap is typically cap·log(k), so each outlier counts as that.
            typical = np.maximum(caps, OUTLIER) * np.log(np.maximum(counts, math.e))
            excess = typical * net_count
            squares = typical**2 * counts
        return excess / self._calls, np.sqrt(squares) / self._calls

    def allowances(self, caps: Floats, risk: float) -> tuple[Floats, Floats]:
        """Return how far the true mean may lie below the clipped one, and how far above it."""
        bias, error = self._clipping_bias(caps)
        margin = math.sqrt(-2 * math.log(risk)) * error  # This is Hoeffding's bound for a sum.
        return np.maximum(margin - bias, 0), np.maximum(margin + bias, 0)

    @cached_property
    def log_excesses(self) -> tuple[Floats, Floats]:
        """The logarithm of each outlier's size over its threshold, below the target and above."""
        values, thresholds, _ = self._found
        logs = np.log(np.abs(values)) - np.log(thresholds)
        return logs[values < 0], logs[values > 0]

    @cached_property
    def follow_cauchy_law(self) -> bool:
        """Whether both tails thin out like 1/x. Such noise has no mean, only a centre.

        Without this case, the interval under Cauchy noise would never shrink.
        """
        count = len(self.values)
        if count < _CAUCHY_LEAST_COUNT:
            return False
        hill_sum = np.minimum(np.concatenate(self.log_excesses), _HILL_CUTOFF).sum()
        # The tails must be heavier than x^−1.5 by three standard errors, and must fit 1/x.
        if hill_sum <= _HILL_MEAN * count + 3 * _HILL_DEVIATION * math.sqrt(count):
            return False
        return all(_berk_jones(logs, count / 2) < _BERK_JONES_LIMIT for logs in self.log_excesses)


def _berk_jones(logs: Floats, expected_count: float) -> float:
    """Return the largest log likelihood ratio against the law 1/x, over the ranks of one tail."""
    # The threshold itself has the last rank, so that a tail that is too short fails too.
    logs = np.sort(np.append(logs, 0))[::-1][:_CAUCHY_TESTED]
    ranks = np.arange(1, len(logs) + 1)
    log_expected = math.log(expected_count) - logs
    return float(np.max(ranks * (np.log(ranks) - log_expected - 1) + np.exp(log_expected)))
