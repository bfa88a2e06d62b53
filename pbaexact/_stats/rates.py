"""An oracle's chances of a true answer before a change and after it, given or learned.

The rates steer a search and decide what it costs. No guarantee rests on them. Counts are arrays
whose last axis holds the numbers of false and of true answers.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from pbaexact._numbers.arrays import Floats

# The multiples of this number spread evenly over (0, 1), however many are taken.
GOLDEN = (math.sqrt(5) - 1) / 2

# No rate is taken for certain, so that a search can recover from any answer.
LEAST_RATE = 1e-9
# With this many steps, the grid is within 0.0012 nats an answer of any rate.
_GRID_STEPS = 32
# The prior leaves out pairs that are closer than this share of the grid. The faintest pair that is
# left stands in for them.
_LEAST_GAP = 3 / 32
# If given rates are right, learned ones ever get this far ahead in at most one run of 100.
_LOG_ODDS_TO_DROP_GIVEN = math.log(100)
# A likelihood counts as at least e to this power of the best, so that products do not underflow.
_LOG_FLOOR = -300.0
# A larger product would start BLAS's threads, which take many times as long on a busy machine.
_PLACES_AT_ONCE = 200


def rate_to_angle(rate: float) -> float:
    """Return arcsin √rate. On this scale, equal steps are equally hard to detect."""
    return math.asin(math.sqrt(rate))


def angles_to_rates(angles: Floats) -> Floats:
    rates: Floats = np.clip(np.sin(angles) ** 2, LEAST_RATE, 1 - LEAST_RATE)
    return rates


def entropy(chance: Floats | float) -> Floats:
    """Return the entropy of a coin in nats, elementwise."""
    heads = np.maximum(chance, 1e-300)
    tails = np.maximum(1 - chance, 1e-300)
    nats: Floats = -heads * np.log(heads) - tails * np.log(tails)
    return nats


class Channel:
    """An oracle that is true with chance `before` ahead of the change, and `after` from it on.

    An answer tells most, `capacity` nats, where the change is at or before the query with chance
    `best_share`. `log_odds[answer]` is what the answer says in favour of that side.
    """

    def __init__(self, before: float, after: float) -> None:
        self.before = before = min(max(before, LEAST_RATE), 1 - 2 * LEAST_RATE)
        self.after = after = min(max(after, before + LEAST_RATE), 1 - LEAST_RATE)
        self.log_odds = math.log((1 - after) / (1 - before)), math.log(after / before)
        gap = after - before
        if gap < 1e-6:
            # Rounding would swamp the formulas below. This is their limit at a rate of 1/2.
            self.best_share, self.capacity = 0.5, gap**2 / 2
            return
        entropy_before = float(entropy(before))
        slope = (float(entropy(after)) - entropy_before) / gap
        best_rate = 1 / (1 + math.exp(slope))
        self.best_share = (best_rate - before) / gap
        self.capacity = float(entropy(best_rate)) - entropy_before - slope * (best_rate - before)


class RatePrior(NamedTuple):
    """`pairs[i, j]` is the chance of `rates[i]` before the change and `rates[j]` after it.

    `pairs` may have a leading axis, which holds several priors.
    """

    rates: Floats
    pairs: Floats


def _kinds_of_oracle(grid_steps: int) -> tuple[Floats, list[Floats]]:
    """Return a grid of rates, and the weights of its pairs under three kinds of oracle.

    Those have one noise on both sides, errors on one side only, or any two rates. Within each kind,
    weight follows the gap.
    """
    steps = np.arange(grid_steps + 1)
    rates = angles_to_rates(steps * np.pi / (2 * grid_steps))
    before, after = np.meshgrid(steps, steps, indexing="ij")
    gaps = np.where(after - before >= _LEAST_GAP * grid_steps, rates[after] - rates[before], 0)
    symmetric = np.where(before + after == grid_steps, gaps, 0)
    one_sided = np.where((before == 0) | (after == grid_steps), gaps, 0)
    return rates, [symmetric, one_sided, gaps]


@cache
def default_prior(grid_steps: int = _GRID_STEPS) -> RatePrior:
    """Return the prior for a rise of which nothing else is known: a third for each kind."""
    rates, kinds = _kinds_of_oracle(grid_steps)
    return RatePrior(rates, np.mean([kind / kind.sum() for kind in kinds], axis=0))


@cache
def flaky_test_prior() -> RatePrior:
    """Return the prior for a test that may have any two rates, but whose false alarms are few.

    Under the default prior, one that fails a tenth of the time and then half takes 25% more calls.
    """
    rates, (symmetric, one_sided, any_two) = _kinds_of_oracle(_GRID_STEPS)
    few_false_alarms = (1 - rates[:, None]) ** 2
    kinds = [symmetric, one_sided * few_false_alarms, any_two * few_false_alarms]
    pairs = np.average([kind / kind.sum() for kind in kinds], axis=0, weights=[1, 2, 6])
    return RatePrior(rates, pairs)


def log_likelihoods(counts: Floats, rates: Floats) -> Floats:
    """Return the log-likelihoods by rate and place, given a row of counts for each place."""
    logs: Floats = np.log([1 - rates, rates]).T @ counts.T
    return logs


class RateFit(NamedTuple):
    """For each place of the change: the answers' log-likelihood, and the two mean rates."""

    log_likelihood: Floats
    before: Floats
    after: Floats


def fit_rates(logs_before: Floats, logs_after: Floats, prior: RatePrior) -> RateFit:
    """Average over the prior, given the `log_likelihoods` of the answers on each side.

    Leading axes of the logs broadcast with that of the prior.
    """
    before, log_scale_before = _scaled_likelihoods(logs_before)
    after, log_scale_after = _scaled_likelihoods(logs_after)
    by_rate_before = prior.pairs @ after
    by_rate_before *= before
    total = np.ones_like(prior.rates) @ by_rate_before
    sum_before = prior.rates @ by_rate_before
    sum_after = np.einsum("...rp,...rp->...p", before, prior.pairs * prior.rates @ after)
    log_likelihood = np.log(total) + (log_scale_before + log_scale_after)
    return RateFit(log_likelihood, sum_before / total, sum_after / total)


def _scaled_likelihoods(logs: Floats) -> tuple[Floats, Floats]:
    """Return the likelihoods as shares of each place's largest, and the logs of those."""
    tops = logs.max(axis=-2)
    scaled = logs - tops[..., None, :]
    np.maximum(scaled, _LOG_FLOOR, out=scaled)
    return np.exp(scaled, out=scaled), tops


class Learned(NamedTuple):
    """What the answers say about the place of a change and its rates, if neither is given."""

    log_masses: Floats  # These are the places' prior chances times their likelihoods.
    channel: Channel  # It has the posterior means of the two rates.
    log_evidence: float  # This is the log of the masses' sum.
    log_odds_of_no_change: float  # It compares one rate everywhere with a change in the range.


def learn(counts_before: Floats, counts_after: Floats, log_priors: Floats) -> Learned:
    """Learn the rates from each place's counts on its two sides, under the default prior."""
    prior = default_prior()
    logs_before = log_likelihoods(counts_before, prior.rates)
    logs_after = log_likelihoods(counts_after, prior.rates)
    blocks = (slice(i, i + _PLACES_AT_ONCE) for i in range(0, len(log_priors), _PLACES_AT_ONCE))
    fits = [fit_rates(logs_before[:, block], logs_after[:, block], prior) for block in blocks]
    fit = RateFit(*map(np.concatenate, zip(*fits, strict=True)))
    with np.errstate(under="ignore"):
        log_masses = fit.log_likelihood + log_priors - np.logaddexp.reduce(log_priors)
        log_evidence = float(np.logaddexp.reduce(log_masses))
        masses = np.exp(log_masses - log_evidence)
        channel = Channel(float(masses @ fit.before), float(masses @ fit.after))
        log_constant = np.logaddexp.reduce(logs_before[:, 0] + logs_after[:, 0])
    log_odds = float(log_constant) - math.log(len(prior.rates)) - log_evidence
    return Learned(log_masses, channel, log_evidence, log_odds)


def drops_given_rates(log_evidence_given: float, log_evidence_learned: float) -> bool:
    """Return whether learned rates explain the answers so much better that they should be used."""
    return log_evidence_learned > log_evidence_given + _LOG_ODDS_TO_DROP_GIVEN


def noisier_than_declared(wrong: float, answers: float, noise: float, risk: float = 0.01) -> bool:
    """Return whether so many wrong answers refute the declared noise.

    By Chernoff's bound, an oracle that is no noisier is accused with chance at most `risk`.
    """
    if wrong <= noise * answers:
        return False
    if noise == 0:
        return True
    share = wrong / answers
    cross_entropy = -share * math.log(noise) - (1 - share) * math.log1p(-noise)
    divergence = cross_entropy - float(entropy(share))
    return answers * divergence > -math.log(risk)
