"""How fast the error should fall in theory. Rates are in nats per answer."""

import math

from pbaexact._exact import rule
from pbaexact._exact.rule import Noise
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.rational import Rational
from pbaexact._stats.rates import Channel


def log_factors(noise: Rational) -> tuple[float, float]:
    """Return ln 2q and ln 2p: what a true answer and a lie add to ln(density at the root)."""
    gain, loss = map(log_abs, rule.factors(1, noise))
    return gain, loss


def chernoff_exponent(noise: Rational, true_noise: Rational) -> float:
    """Return the s at which the mean of (the factor at the root)⁻ˢ is least.

    Weighting each run by (density at the root)⁻ˢ turns the true noise into the breakdown noise.
    """
    gain, loss = log_factors(noise)
    log_odds = log_abs(true_noise) - log_abs(1 - true_noise)
    return (log_abs(gain / loss) - log_odds) / (gain - loss)


def _single(noise: Noise) -> Rational | None:
    """Return the one chance of a lie, or None if a pair has two different ones."""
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
    gain, loss = log_factors(single)
    return gain / (gain - loss)


def typical_rate(noise: Noise, true_noise: Noise) -> float:
    """Return the mean growth of ln(density at the root), or 0 where the search loses the root.

    Under a pair that is not the declared one it depends on how often the queries fall on each
    side of the root, which is not known.
    """
    declared, real = _single(noise), _single(true_noise)
    if declared is None or real is None:
        return rule.information_at_median(noise) if noise == true_noise else math.nan
    gain, loss = log_factors(declared)
    if real == 0:  # The loss may be infinite.
        return gain
    return max(0.0, gain + float(real) * (loss - gain))
