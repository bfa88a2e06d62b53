"""How fast the error should fall, and how fast it did. Rates are in nats per answer."""

import math

import numpy as np
from numpy.typing import NDArray

from pbaexact._exact import rule
from pbaexact._numbers.arrays import Floats
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.rational import Rational


def breakdown_noise(noise: Rational) -> float:
    """p* = ln 2q / ln(q/p): the true noise at which the density at the root stops growing."""
    gain, loss = map(log_abs, rule.factors(1, noise))
    return gain / (gain - loss)


def typical_rate(noise: Rational, true_noise: Rational) -> float:
    """The mean growth of ln(density at the root), or 0 where the search loses the root."""
    gain, loss = map(log_abs, rule.factors(1, noise))
    return max(0.0, gain + float(true_noise) * (loss - gain)) if true_noise else gain


def fitted_rate(steps: NDArray[np.int64], log10_error: Floats) -> float:
    """Minus the least-squares slope of ln(error). An error of exactly 0 is left out."""
    finite = np.isfinite(log10_error)
    x, y = steps[finite], log10_error[finite]
    if len(x) < 2:
        return math.nan
    centred = x - x.mean()
    return float(-math.log(10) * (centred @ y) / (centred @ centred))


def log10_mean(log10_values: Floats) -> Floats:
    """Of each column, with no underflow."""
    total = np.logaddexp.reduce(log10_values * math.log(10), axis=0)
    return np.asarray((total - math.log(len(log10_values))) / math.log(10))
