"""The chances of a 1 before the change and from it on: given, or learned from the answers.

Here a 1 always means "at or after the change", whichever way the oracle runs.
"""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.reading import read_noise, read_number, shown
from pbaexact._solvers.integers.priors import Floats
from pbaexact._solvers.integers.rate_priors import RatePrior, prior_for_queries

Noise: TypeAlias = tuple[Rational, Rational]


class Fit(NamedTuple):
    """For each place of the change: the answers' log-likelihood, and the mean rates given them."""

    log_likelihood: Floats
    before: Floats
    after: Floats


def read_rates(noise: Any) -> Noise | None:
    """(chance of a false 1, chance of a false 0), or None if they are to be learned."""
    if noise is None:
        return None
    if not isinstance(noise, tuple | list) and np.ndim(noise) == 0:
        return (read_noise(noise),) * 2
    meaning = "A pair is (chance of a false 1, chance of a false 0)"
    if len(noise) != 2:
        raise ValueError(f"noise={shown(noise)} must be one number, a pair or None. {meaning}")
    false_one, false_zero = (read_number(rate, f"noise[{i}]") for i, rate in enumerate(noise))
    if min(false_one, false_zero) < 0:
        raise ValueError(f"noise={shown(noise)} has a rate below 0. {meaning}")
    if false_one + false_zero >= 1:
        hint = f"; did you mean ({false_one:.12g}, {1 - false_zero:.12g})?"
        raise ValueError(
            f"noise={shown(noise)} must have a sum below 1. {meaning}"
            + hint * (false_one < false_zero <= 1)
        )
    return false_one, false_zero


def entropy(chance: Any) -> Any:
    """Of a coin, in nats; elementwise."""
    heads, tails = np.maximum(chance, 1e-300), np.maximum(1 - chance, 1e-300)
    return -heads * np.log(heads) - tails * np.log(tails)


# Stands for ln 0 in products with counts, where 0 × −inf would be NaN.
_LOG_ZERO = -1e200


def _log_chances(*chances: Rational) -> Floats:
    return np.array([max(log_abs(chance), _LOG_ZERO) for chance in chances])


class GivenRates:
    """`nats_per_answer` is about what one answer can tell."""

    learned = False

    def __init__(self, false_one: Rational, false_zero: Rational) -> None:
        self.ones_are_true, self.zeros_are_true = false_one == 0, false_zero == 0
        self._before, self._after = float(false_one), float(1 - false_zero)
        self._log_before = _log_chances(1 - false_one, false_one)
        self._log_after = _log_chances(false_zero, 1 - false_zero)
        rates = np.array([self._before, self._after])
        self.nats_per_answer = float(entropy(rates.mean()) - entropy(rates).mean())

    def log_weight_of_no_change(self, candidates: int) -> float:
        """Its prior weight, where the candidates have a mean weight of 1."""
        return 0.0

    def fit(self, before: Floats, after: Floats) -> Fit:
        """Each row counts the (zeros, ones) on one side of a place. The last is "no change"."""
        log_likelihood = before @ self._log_before + after @ self._log_after
        log_likelihood[log_likelihood <= _LOG_ZERO] = -np.inf
        ones = np.ones(len(before))
        return Fit(log_likelihood, self._before * ones, self._after * ones)


class LearnedRates:
    """Averages over a prior on the rates, with the attributes and methods of `GivenRates`."""

    learned = True
    ones_are_true = zeros_are_true = False
    nats_per_answer = 0.08  # a guess, for the default budget

    def __init__(self, prior: RatePrior) -> None:
        self._prior = prior
        with np.errstate(divide="ignore"):
            self._logs = np.maximum(np.log([1 - prior.rates, prior.rates]), _LOG_ZERO)
            self._log_pairs = np.log(prior.pairs)

    def log_weight_of_no_change(self, candidates: int) -> float:
        return math.log(candidates) + math.log(self._prior.flat.sum())

    def fit(self, before: Floats, after: Floats) -> Fit:
        rates, pairs, flat = self._prior
        early, late = before @ self._logs, after @ self._logs
        early_top, late_top = early.max(axis=1), late.max(axis=1)
        scale = early_top + late_top
        with np.errstate(under="ignore"):
            early_scaled = np.exp(early - early_top[:, None])
            late_scaled = np.exp(late - late_top[:, None])
            by_before = early_scaled * (late_scaled @ pairs.T)
            by_after = late_scaled * (early_scaled @ pairs)
            by_before[-1] = by_after[-1] = early_scaled[-1] * flat / flat.sum()
            # Many answers that fall across a place fit no rising pair, and its row underflows.
            if len(lost := np.flatnonzero(by_before.sum(axis=1) < 1e-250)):
                joint = early[lost, :, None] + late[lost, None, :] + self._log_pairs
                scale[lost] = joint.max(axis=(1, 2))
                joint = np.exp(joint - scale[lost, None, None])
                by_before[lost], by_after[lost] = joint.sum(axis=2), joint.sum(axis=1)
            total = by_before.sum(axis=1)
            return Fit(scale + np.log(total), by_before @ rates / total, by_after @ rates / total)


Rates: TypeAlias = GivenRates | LearnedRates


def rates_for_queries(rates: Rates) -> Rates:
    return LearnedRates(prior_for_queries()) if rates.learned else rates
