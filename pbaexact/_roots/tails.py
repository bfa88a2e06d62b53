"""How far the noise strays on each side, and so whether its values should be trimmed."""

import math

import numpy as np

from pbaexact._numbers.arrays import Floats

# These are multiples of the median size of the noise, which is 0.67σ if it is normal.
TRIM = 2.0  # where heavy tails are cut: about the best place for Cauchy noise
_WIDENING = 3.0  # each band starts this many times further out than the one before
OUTLIER = TRIM * _WIDENING  # normal noise gets this far once in 20,000 values

_BANDS = np.arange(24)  # ten million Cauchy values pass the last once in 30,000 runs
_STARTS = TRIM * _WIDENING**_BANDS
_LEAST_POOL = 12  # the median size of fewer deviations is often a third of the true one
_LOPSIDED = 4  # one side's outliers over the other's: too few for clear skew, but part of the mean
_CLEAR_SKEW, _SLIGHT_SKEW = 3, 2  # standard errors
_TOLERATED_SHIFT = 2  # standard errors of the plain mean, which may itself err as much
_SURPRISE = 4.5  # the log likelihood ratio of three standard errors
_SLACK = 0.02  # a tail follows its law only roughly at first: Cauchy's is 1% off
# The mean band is 1/2 for a tail like 1/x, which has no mean, and 1/4 for x^−1.5, which has one.
_CAUCHY_BAND = 0.4
_ENOUGH = 30  # values beyond `TRIM`, for those two to lie two standard errors apart


class Tails:
    """Counts the values in each band, below their batch's median and above it."""

    def __init__(self) -> None:
        self._counts = np.zeros((2, len(_BANDS)))
        self._values, self._log_sizes = 0, 0.0  # the second sums ln of their batch's median size
        self._pooled: list[Floats] = []
        self.counting = False
        self.balanced = False  # outliers on both sides make much of the variance, and cancel
        self.cauchy_like = False  # and both sides thin out like 1/x, as Cauchy noise does

    def add(self, values: Floats) -> None:
        """Takes a batch from one site."""
        self.counting = True
        if len(values) < 3:
            return
        values = values[1 - len(values) % 2 :]  # an odd number, so that their median is fair
        middle = len(values) // 2
        ranked = np.partition(values, middle)
        self._pooled += [ranked[:middle] - ranked[middle], ranked[middle + 1 :] - ranked[middle]]
        if sum(map(len, self._pooled)) >= _LEAST_POOL:
            self._count(np.concatenate(self._pooled))
            self._pooled = []

    def _count(self, deviations: Floats) -> None:
        sizes = np.abs(deviations)
        if not (usual := np.partition(sizes, len(sizes) // 2).item(len(sizes) // 2)):
            return
        self._values += len(sizes)
        self._log_sizes += len(sizes) * math.log(usual)
        far = sizes > TRIM * usual
        bands = (usual * _STARTS).searchsorted(sizes[far]) - 1 + len(_BANDS) * (deviations[far] > 0)
        self._counts += np.bincount(bands, minlength=self._counts.size).reshape(2, -1)

        # Trimming pays once the outliers hold as much variance as the first band.
        heavy = (self._counts @ _STARTS**2).sum() > 2 * TRIM**2 * self._counts.sum()
        less, more = sorted(self._counts @ _BANDS)
        skew, shift = self._imbalance(np.log(_STARTS)), self._imbalance(_STARTS)
        harmless = skew < _CLEAR_SKEW or shift < _TOLERATED_SHIFT
        self.balanced = bool(heavy and more < _LOPSIDED * less and harmless)
        self.cauchy_like = self.balanced and skew < _SLIGHT_SKEW and self._thins_like_cauchy()

    def cut_by_law(self, unit: float) -> tuple[float, float]:
        """The mean that trimming cuts off a `cauchy_like` noise, and its standard error.

        Under the law 1/x, each factor of e out to the largest value holds the same part of it. The
        many outliers' sides therefore tell it better than the few largest do.
        """
        low, high = self._counts.sum(axis=1).tolist()
        total = low + high
        usual = math.exp(self._log_sizes / self._values) / unit
        size = TRIM * usual * total / self._values * math.log(total)
        return size * (high - low) / total, size / math.sqrt(total)

    def _imbalance(self, weights: Floats) -> float:
        """How much one side outweighs the other, in standard errors."""
        low, high = self._counts
        return float(abs((high - low) @ weights) / math.sqrt((high + low) @ weights**2 or 1))

    def _thins_like_cauchy(self) -> bool:
        total = self._counts.sum()
        if total < _ENOUGH or (self._counts @ _BANDS).sum() < _CAUCHY_BAND * total:
            return False
        # On each side, a third of the values beyond any band's start pass the next one too.
        beyond = self._counts[:, ::-1].cumsum(axis=1)[:, ::-1][:, 1:]
        expected = beyond[:, 0].mean() / _WIDENING ** _BANDS[:-1]
        surprises = beyond * np.log(np.maximum(beyond, 1) / expected) - beyond + expected
        return bool((surprises / (1 + _SLACK**2 * expected)).max() < _SURPRISE)
