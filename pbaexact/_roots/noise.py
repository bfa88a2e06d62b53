"""What the values show of the noise: its variance at each site, and its tails."""

import numpy as np

from pbaexact._numbers.arrays import Floats
from pbaexact._roots.domain import SMALLEST, Pair
from pbaexact._roots.outliers import OUTLIER, Outliers, ratios
from pbaexact._roots.samples import Samples, columns

# The scale is this quantile of the values' sizes. At the median, sites far from the root would
# raise it and hide the outliers, and Cauchy noise would get intervals a sixth wider.
_SCALE_QUANTILE = 1 / 3
# The variance changes where twice the log likelihood ratio passes this. It is far more than normal
# noise would need, since the variances of skewed noise scatter widely.
_VARIANCE_CHANGE = 20.0
# Outliers may cancel only if those on one side outweigh the others by less than this factor. Rare
# spikes on one side hold part of the mean long before they can prove it, and clipping them would
# double the error on an otherwise exact function.
_LOPSIDED = 4
# The fit expects Cauchy's law once this many outliers fit it. Any handful of spikes would.
_LEAST_COUNT_FOR_LAW = 15


class Noise:
    """The sites' means and the noise at each, in units of the `scale` of the values near the root.

    The `variances` and their degrees of `freedom` are 0 until a repeat has shown noise. `outcomes`
    are the only two values of a noisy f, if it has just two.

    If the outliers are large and cancel, the means and variances are those of the `clipped` values.
    The true mean may then lie below or above the clipped one by the `allowances`. Otherwise `skew`
    is the largest outlier upwards, less the largest downwards.
    """

    def __init__(self, samples: Samples, risk: float) -> None:
        self.xs, self.calls, *in_units_of_f = columns(samples.sites)
        means, *_, sizes = in_units_of_f
        self.signs: Floats = np.sign(means)
        self.outcomes: Pair | None = None
        low, high = samples.outcomes or (0, 0)
        if samples.noisy and low < 0 < high:
            self.scale = high - low
            self.outcomes = low / self.scale, high / self.scale
        else:
            self.scale = _typical_size(sizes, self.calls)
        scaled = ratios(np.array(in_units_of_f), self.scale)
        self.means, _, clipped_means, clipped_spreads, self.sizes = scaled

        self.variances = self.freedom = np.zeros(len(self.xs))
        self.clipped = False
        self.skew = 0.0
        self.allowances = 0.0, 0.0
        if self.outcomes:
            low, high = self.outcomes
            self.variances = np.full(len(self.xs), -low * high)  # That is its value at the root.
            self.freedom = np.full(len(self.xs), float(samples.calls))
        elif samples.noisy:
            self.variances, self.freedom = _local_variances(
                self.xs, self.calls, clipped_means, clipped_spreads
            )
            outliers = samples.outliers(self.scale)
            excess_variance = outliers.excess_variance()
            # Clipping pays once the outliers hold about as much variance as the other values.
            # Before that, it would widen the interval on a line in normal noise by a sixth.
            may_clip = excess_variance > 1 and not samples.bounds
            if may_clip and (allowances := _allowances_if_outliers_cancel(outliers, risk)):
                self.allowances = allowances
                self.means = clipped_means
                self.clipped = True
            else:
                # An outlier at one site could have come at any other.
                self.variances += excess_variance
                self.skew = outliers.skew()


def _typical_size(sizes: Floats, weights: Floats) -> float:
    """Return a weighted quantile of the sizes that are not 0."""
    order = sizes.argsort()
    cumulative = np.where(sizes > 0, weights, 0)[order].cumsum()
    size = sizes.item(order.item(cumulative.searchsorted(_SCALE_QUANTILE * cumulative.item(-1))))
    return max(size or 1.0, SMALLEST)


def _allowances_if_outliers_cancel(outliers: Outliers, risk: float) -> Pair | None:
    """Return the allowances for clipping, or None if the outliers clearly move the mean.

    The interval takes hundreds of calls to accept Cauchy's law, and bets that waited for that would
    come too late. So the fit expects the law as soon as it fits. If it is wrong, the bets are void.
    """
    by_law = len(outliers.values) >= _LEAST_COUNT_FOR_LAW and outliers.fit_cauchy_law
    lighter, heavier = sorted(float(logs.sum()) for logs in outliers.tails())
    if not by_law and heavier >= _LOPSIDED * lighter:
        return None
    below, above = outliers.allowances(np.array([OUTLIER]), risk, by_law)
    # An allowance of 0 means that the bias has passed its own margin of error.
    if not by_law and not (below and above):
        return None
    return below.item(), above.item()


def _local_variances(
    xs: Floats, calls: Floats, means: Floats, spreads: Floats
) -> tuple[Floats, Floats]:
    """Return the variance at each site, and its degrees of freedom.

    Sites are pooled over stretches, and the variance is interpolated between the stretches. Most
    noise has one stretch. Noise that grows towards an end, or with the mean, has several.
    """
    squares = spreads**2
    freedom = calls - 1
    # A mean that does not lie between its neighbours' measures the noise too, since its distance
    # from the nearer of them is about one standard error. Precise functions have few repeats.
    steps = means[1:] - means[:-1]
    step_squares = 2 * steps**2 / (1 / calls[1:] + 1 / calls[:-1])
    steps[np.abs(steps).argmax()] = 0  # The largest step may be a pole, where f itself turns.
    (turns,) = (steps[:-1] * steps[1:] < 0).nonzero()
    squares[turns + 1] += np.minimum(step_squares[turns], step_squares[turns + 1])
    freedom[turns + 1] += 1

    (varied,) = (squares > SMALLEST).nonzero()
    if not len(varied):
        return np.zeros(len(xs)), freedom
    starts = [0, *_variance_changes(squares[varied], freedom[varied])]
    pooled_squares = np.add.reduceat(squares, varied[starts])
    pooled_freedom = np.add.reduceat(freedom, varied[starts])
    # Each stretch has its own variance from its first to its last site whose values varied.
    lasts = [start - 1 for start in starts[1:]] + [len(varied) - 1]
    knots = xs[varied[sorted(starts + lasts)]]
    log_variances = np.interp(xs, knots, np.log(pooled_squares / pooled_freedom).repeat(2))
    return np.exp(log_variances), np.interp(xs, knots, pooled_freedom.repeat(2))


def _variance_changes(squares: Floats, freedom: Floats) -> list[int]:
    """Return the indices at which the variance clearly changes, by binary segmentation."""
    if len(squares) < 2:
        return []
    # A normal sample has the log likelihood −ν/2·log(variance), up to a constant.
    left_freedom = freedom.cumsum()
    right_freedom = freedom[::-1].cumsum()
    left = left_freedom * np.log(squares.cumsum() / left_freedom)
    right = right_freedom * np.log(squares[::-1].cumsum() / right_freedom)
    when_split = left[:-1] + right[-2::-1]  # Entry k has the first k + 1 sites on the left.
    cut = int(when_split.argmin()) + 1
    if left[-1] - when_split[cut - 1] < _VARIANCE_CHANGE:
        return []
    before = _variance_changes(squares[:cut], freedom[:cut])
    after = _variance_changes(squares[cut:], freedom[cut:])
    return [*before, cut, *(cut + index for index in after)]
