"""The rate learner, against sums written out in full and closed forms."""

import math
from itertools import product

import numpy as np
import pytest
from scipy import stats

from pbaexact._stats import rates


@pytest.mark.parametrize(
    ("before", "after", "share", "capacity"),
    [
        (0.1, 0.9, 0.5, math.log(2) + 0.1 * math.log(0.1) + 0.9 * math.log(0.9)),
        (0, 0.5, 0.4, math.log(5 / 4)),
    ],
)
def test_a_channel_has_its_textbook_capacity(before, after, share, capacity):
    channel = rates.Channel(before, after)
    assert (channel.best_share, channel.capacity) == pytest.approx((share, capacity), abs=1e-6)


def test_learning_is_bayes_rule_over_places_and_pairs_of_rates():
    counts = np.array([(5, 0), (3, 1), (1, 4), (0, 2)], float)
    before = counts.cumsum(axis=0)[:-1]
    after = counts.sum(axis=0) - before
    weights = np.array([1, 2, 5]) / 8
    prior = rates.default_prior()
    masses, mean_after = np.zeros(3), 0
    for place, (i, low), (j, high) in product(range(3), *[list(enumerate(prior.rates))] * 2):
        mass = weights[place] * prior.pairs[i, j]
        mass *= (1 - low) ** before[place, 0] * low ** before[place, 1]
        mass *= (1 - high) ** after[place, 0] * high ** after[place, 1]
        masses[place] += mass
        mean_after += mass * high
    learned = rates.learn(before, after, np.log(8 * weights))
    assert np.exp(learned.log_masses) == pytest.approx(masses, rel=1e-9)
    assert learned.channel.after == pytest.approx(mean_after / masses.sum())


@pytest.mark.parametrize(("answers", "noise"), [(10, 0.1), (200, 0.02), (1000, 0.3)])
def test_an_oracle_with_the_declared_noise_is_seldom_called_noisier(answers, noise):
    accused = [n for n in range(answers + 1) if rates.noisier_than_declared(n, answers, noise)]
    assert 1e-4 < stats.binom.pmf(accused, answers, noise).sum() <= 0.01


def test_one_wrong_answer_refutes_no_noise():
    assert rates.noisier_than_declared(1, 1000, 0)
    assert not rates.noisier_than_declared(0, 1000, 0)
