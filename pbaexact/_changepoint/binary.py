"""The model of yes/no answers, whose rates before the change and after it are given or learned."""

import math

import numpy as np

from pbaexact._changepoint.posterior import (
    ODDS_OF_SURPRISE,
    RISE,
    ChangePrior,
    Components,
    Fit,
    Posterior,
    fit_change,
    logs_by_side,
    prior_for_another_change,
    prior_to_locate,
    prior_to_rule_out,
)
from pbaexact._changepoint.tally import Tally
from pbaexact._numbers.arrays import Flags
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.parsing import NoisePair
from pbaexact._numbers.rational import Rational
from pbaexact._stats.rates import (
    default_prior,
    drops_given_rates,
    flaky_test_prior,
    log_likelihoods,
    rate_to_angle,
)

# These are stated limits of "no change". It rules out a rise as strong as that from 0 to 1%, or a
# third of the rise that given rates promise. A test that fires more often than the highest start
# at the first candidate counts as broken there.
_FAINTEST_GAP = rate_to_angle(0.01)
_SHARE_OF_GIVEN_GAP = 1 / 3
HIGHEST_START = 0.78
# An end whose answers all look wrong is asked this often at the start, to show a broken set-up.
_TRIES_AT_AN_END = 4
# This stands for ln 0 in products with counts, where 0 × −inf would be NaN.
_LOG_ZERO = -1e200

_PRIOR = prior_to_locate(flaky_test_prior(), odds_of_no_change=ODDS_OF_SURPRISE)
_PRIOR_FOR_ANOTHER = prior_for_another_change(default_prior())


class BinaryEvidence:
    """The `Evidence` of yes/no answers. `noise` is a first guess, kept until it is refuted."""

    def __init__(self, tally: Tally, noise: NoisePair | None) -> None:
        self._tally = tally
        self._counts = tally.zeros_and_ones()
        self._component = Components(np.array([0.5]), np.zeros(1), self._counts[None, :, 1])
        self._given = None if noise is None else (noise[0], 1 - noise[1])
        self._all_sites = np.ones(len(self._counts), bool)

    def _fit(self, prior: ChangePrior, sites: Flags) -> Fit:
        logs = log_likelihoods(np.where(sites[:, None], self._counts, 0), prior.change.rates)
        sides = logs_by_side(self._tally.space, logs[None])
        return fit_change(self._component, sides, prior)

    def _fit_given(self, before: Rational, after: Rational) -> Fit:
        """Fit a rise at the given rates. No change weighs as much as an average candidate."""
        log_chances = [[log_abs(1 - rate), log_abs(rate)] for rate in (before, after)]
        logs = np.maximum(log_chances, _LOG_ZERO) @ self._counts.T
        sides = logs_by_side(self._tally.space, logs)
        log_rise = sides.before[0] + sides.after[1]
        log_change = np.full((1, 2, len(log_rise)), -np.inf)
        log_change[0, RISE] = np.where(log_rise > _LOG_ZERO, log_rise, -np.inf)
        return Fit(
            *self._component,
            log_change,
            np.full_like(log_change, float(before)),
            np.full_like(log_change, float(after)),
            sides.flat[:1] - self._tally.space.log_total,
            np.array([float(before)]),
        )

    def posterior(self) -> Posterior:
        space = self._tally.space
        learned = Posterior(space, self._fit(_PRIOR, self._all_sites))
        if self._given is None:
            return learned
        given = Posterior(space, self._fit_given(*self._given))
        return learned if drops_given_rates(given.log_evidence, learned.log_evidence) else given

    def fit_another_change(self, sites: Flags) -> Fit:
        return self._fit(_PRIOR_FOR_ANOTHER, sites)

    def rate(self, sites: Flags) -> float:
        """Return the share of true answers at these sites, or NaN if they have no answers."""
        zeros, ones = self._counts[sites].sum(axis=0)
        return float(ones / (zeros + ones)) if zeros + ones else math.nan

    def _faintest_rise(self) -> tuple[float, float]:
        """Return the angle of the rate of all answers, and the gap that "no change" rules out."""
        angle = rate_to_angle(self.rate(self._all_sites)) if self._tally.values else 0.0
        gap = max(_FAINTEST_GAP, angle - rate_to_angle(HIGHEST_START))
        if self._given is not None:
            before, after = (rate_to_angle(float(rate)) for rate in self._given)
            gap = max(gap, _SHARE_OF_GIVEN_GAP * (after - before))
        return angle, gap

    def fit_faintest(self) -> Fit:
        return self._fit(prior_to_rule_out(*self._faintest_rise()), self._all_sites)

    def faintest_step(self) -> tuple[float, float]:
        """Return the two rates of the least change that "no change" rules out."""
        angle, gap = self._faintest_rise()
        start = min(angle, math.pi / 2 - gap)
        return math.sin(start) ** 2, math.sin(start + gap) ** 2

    def sceptical(self, posterior: Posterior) -> Posterior:
        return posterior

    def end_needs_answer(self, end: int) -> bool:
        # Whoever gives the rates has already seen the test work on both sides.
        if self._given is not None or len(self._tally.values) >= 2 * _TRIES_AT_AN_END:
            return False
        answers = self._tally.values_at[end]
        expected = 0 if end == self._tally.space.ends[0] else 1
        return len(answers) < _TRIES_AT_AN_END and expected not in answers
