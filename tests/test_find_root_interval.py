"""The interval, against its formula and on the noise that is hardest for it."""

import math
from random import Random

import numpy as np
import pytest

import pbaexact as pba
from pbaexact._solvers.roots.evidence import log_wealth
from pbaexact._solvers.roots.tails import reach


def test_wealth_is_the_product_of_the_bets_that_the_candidate_calls_unfavourable():
    rng = np.random.default_rng(0)
    bets, values, slots = rng.normal(size=30), rng.normal(size=30), rng.integers(5, size=30)
    wealth = np.exp(log_wealth(bets, values, slots, sites=5, looks=3))
    for falling, look, place in np.ndindex(2, 3, 6):
        expected = math.prod(
            1 + min(max(bets[i] * values[i], -0.9), 0.9)
            for i in range(10 * (look + 1))
            if ((bets[i] > 0) == (slots[i] < place)) != falling
        )
        assert wealth[falling, look, place] == pytest.approx(expected)


def test_only_tails_that_cancel_are_clipped():
    bulk, tail = np.resize([-1.0, 1.0], 200), np.arange(10.0, 20.0)
    assert reach(np.concatenate([bulk, tail, -tail])) < 10
    assert reach(np.concatenate([bulk, -tail])) == 19
    assert reach(np.concatenate([bulk, tail, -10 * tail])) >= 100


def spike(rng):
    return 0.05 - 5 * (rng.random() < 0.01)


NOISES = {
    "normal": lambda rng: 0.3 * rng.gauss(),
    "cauchy": lambda rng: 0.1 * math.tan(math.pi * rng.random()),
    "lognormal": lambda rng: 0.2 * (math.exp(0.5) - rng.lognormvariate(0, 1)),
    "spikes": lambda rng: spike(rng) + 0.01 * rng.gauss(),
}


def misses(f, runs, **options):
    intervals = (pba.find_root(f, 0, 1, **options).interval for _ in range(runs))
    return sum(not left <= 0.6 <= right for left, right in intervals)


# With a true rate of 5%, 150 runs give over 23 misses less than once in a million.
@pytest.mark.parametrize("noise", NOISES)
def test_a_root_at_the_edge_of_a_plateau_is_covered(noise):
    rng = Random(0)
    assert misses(lambda x: max(x - 0.6, 0) + NOISES[noise](rng), 150, maxfev=600) <= 23


def test_an_early_stop_waits_for_rare_spikes():
    rng = Random(0)
    assert misses(lambda x: x - 0.6 + NOISES["spikes"](rng), 150, maxfev=800, xtol=0.02) <= 23


def test_a_declared_range_covers_spikes_that_are_never_seen():
    rng = Random(0)
    assert misses(lambda x: x - 0.6 + spike(rng), 150, maxfev=100, y_range=(-6, 1)) <= 23


@pytest.mark.parametrize("method", ["auto", "power-one", "batched"])
def test_pure_noise_is_seldom_a_success(method):
    rng = Random(0)
    runs = (
        pba.find_root(lambda x: rng.gauss(), 0, 1, maxfev=200, method=method) for _ in range(150)
    )
    assert sum(result.success for result in runs) <= 23


def test_outcomes_that_agree_by_luck_are_not_taken_for_no_noise():
    rng = Random(0)

    def steep(x):
        return rng.random() < 0.8 + 1000 * (x - 0.6)

    assert misses(steep, 150, maxfev=200, target=0.8) <= 23
