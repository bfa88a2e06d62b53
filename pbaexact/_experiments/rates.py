"""How fast the error should fall, and how fast it did. Rates are in nats per answer."""

import math

import numpy as np

from pbaexact._exact import rule
from pbaexact._exact.rule import Noise
from pbaexact._numbers.arrays import Floats, Indices
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.rational import Rational
from pbaexact._stats.rates import Channel


def _single(noise: Noise) -> Rational | None:
    false_one, false_zero = rule.as_pair(noise)
    return false_one if false_one == false_zero else None


def capacity(noise: Noise) -> float:
    """Return the most that one answer can gain on average, at the best quantile."""
    if (single := _single(noise)) is not None:
        return rule.capacity(single)
    false_one, false_zero = map(float, rule.as_pair(noise))
    return Channel(false_one, 1 - false_zero).capacity


def breakdown_noise(noise: Noise) -> float:
    """Return p* = ln 2q / ln(q/p), the true noise at which the density at the root stops growing.

    Under two different rates there is no such number.
    """
    if (single := _single(noise)) is None:
        return math.nan
    gain, loss = map(log_abs, rule.factors(1, single))
    return gain / (gain - loss)


def typical_rate(noise: Noise, true_noise: Noise) -> float:
    """Return the mean growth of ln(density at the root), or 0 where the search loses the root.

    Under a pair that is not the declared one it depends on how often the queries fall on each
    side of the root, which is not known.
    """
    declared, real = _single(noise), _single(true_noise)
    if declared is None or real is None:
        return rule.information_at_median(noise) if noise == true_noise else math.nan
    gain, loss = map(log_abs, rule.factors(1, declared))
    return max(0.0, gain + float(real) * (loss - gain)) if real else gain


def fitted_rate(steps: Indices, log10_error: Floats) -> float:
    """Return minus the least-squares slope of ln(error). An error of exactly 0 is left out."""
    finite = np.isfinite(log10_error)
    x, y = steps[finite], log10_error[finite]
    if len(x) < 2:
        return math.nan
    centred = x - x.mean()
    return float(-math.log(10) * (centred @ y) / (centred @ centred))


def log10_mean(log10_values: Floats) -> Floats:
    """Return log10 of each column's mean, with no underflow."""
    total = np.logaddexp.reduce(log10_values * math.log(10), axis=0)
    return np.asarray((total - math.log(len(log10_values))) / math.log(10))
