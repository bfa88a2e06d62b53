"""The one treatment of outliers: clip them, and bound the part of the mean that clipping removes.

An outlier at one site could have occurred at any other, so all of them are pooled. The interval
depends on this file, so its constants are part of what a saved search means. They are no tuning.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pbaexact._numbers.arrays import Floats, Indices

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


def outlier_rows(values: Floats, threshold: float, site_size: float) -> Floats:
    """Return three rows: some outliers, log(size/threshold) of each, and their site's size."""
    rows = np.empty((3, len(values)))
    rows[0] = values
    rows[1] = np.log(np.abs(values)) - math.log(threshold)
    rows[2] = site_size
    return rows


class Outliers:
    """All the outliers among some `calls`, in units of the `scale` of the values near the root.

    `rows` is as from `outlier_rows`. If a site's median size is itself an outlier, its noise may be
    larger than that near the root. So its outliers count only relative to that size.
    """

    def __init__(self, rows: Floats, calls: int, scale: float) -> None:
        values, self._log_excesses, site_sizes = rows
        self._calls = calls
        units = np.where(site_sizes > OUTLIER * scale, site_sizes, scale)
        self.values = ratios(values, units)

    def excess_variance(self) -> float:
        """Return the variance of what clipping at the threshold removes from a value."""
        excesses = np.maximum(np.abs(self.values) - OUTLIER, 0)
        return float(np.square(excesses).sum()) / self._calls

    def skew(self) -> float:
        """Return how much further the values have gone up than down."""
        return float(self.values.max(initial=OUTLIER) + self.values.min(initial=-OUTLIER))

    def allowances(self, caps: Floats, risk: float, by_law: bool) -> tuple[Floats, Floats]:
        """Return how far the true mean may lie below the one clipped at each cap, and above it.

        With `by_law`, the outliers' sizes are taken from Cauchy's law, and only their signs count.
        """
        upper = _excesses(self.values[self.values > 0], caps)
        lower = _excesses(-self.values[self.values < 0], caps)
        if by_law:
            # The few largest values would rule these sums for ever. By the law, the mean excess of
            # k outliers over a cap is typically cap·log(k), so each outlier counts as that.
            count = upper.count_beyond + lower.count_beyond
            typical = np.maximum(caps, OUTLIER) * np.log(np.maximum(count, math.e))
            net_excess = typical * (upper.count_beyond - lower.count_beyond)
            squares = typical**2 * count
        else:
            net_excess = upper.total - lower.total
            squares = upper.squares + lower.squares
        bias = net_excess / self._calls
        # This is Hoeffding's bound for a sum whose terms have fair signs.
        margin = np.sqrt(-2 * math.log(risk) * squares) / self._calls
        return np.maximum(margin - bias, 0), np.maximum(margin + bias, 0)

    def tails(self) -> tuple[Floats, Floats]:
        """Return log(size/threshold) of the outliers below the target, and of those above it."""
        return self._log_excesses[self.values < 0], self._log_excesses[self.values > 0]

    @cached_property
    def fit_cauchy_law(self) -> bool:
        """Whether neither tail clearly departs from the law 1/x, by the Berk–Jones test."""
        expected_count = len(self.values) / 2
        return all(_berk_jones(logs, expected_count) < _BERK_JONES_LIMIT for logs in self.tails())

    @cached_property
    def follow_cauchy_law(self) -> bool:
        """Whether the tails fit that law, and are too heavy for a mean. They have only a centre.

        Without this case, the interval under Cauchy noise would never shrink.
        """
        count = len(self.values)
        if count < _CAUCHY_LEAST_COUNT:
            return False
        hill_sum = np.minimum(self._log_excesses, _HILL_CUTOFF).sum()
        # The tails must be heavier than x^−1.5 by three standard errors.
        is_heavy = hill_sum > _HILL_MEAN * count + 3 * _HILL_DEVIATION * math.sqrt(count)
        return bool(is_heavy) and self.fit_cauchy_law


class _Excesses(NamedTuple):
    """For each cap: how many sizes pass it, and the sums of their excesses and squared excesses."""

    count_beyond: Indices
    total: Floats
    squares: Floats


def _excesses(sizes: Floats, caps: Floats) -> _Excesses:
    ascending = np.sort(sizes)
    count = len(sizes) - ascending.searchsorted(caps, "right")
    # Entry k of a running sum over these is the sum over the k largest sizes.
    descending = np.concatenate(([0], ascending[::-1][: count.max()]))
    size_sums = descending.cumsum()[count]
    square_sums = np.square(descending).cumsum()[count]
    squares = np.maximum(square_sums - 2 * caps * size_sums + caps**2 * count, 0)
    return _Excesses(count, size_sums - caps * count, squares)


def _berk_jones(logs: Floats, expected_count: float) -> float:
    """Return the largest log likelihood ratio against the law 1/x, over the ranks of one tail."""
    # The threshold itself has the last rank, so that a tail that is too short fails too.
    logs = np.sort(np.append(logs, 0))[::-1][:_CAUCHY_TESTED]
    ranks = np.arange(1, len(logs) + 1)
    log_expected = math.log(expected_count) - logs
    return float(np.max(ranks * (np.log(ranks) - log_expected - 1) + np.exp(log_expected)))
