"""The interval, against its formula and on the noise that is hardest for it."""

import copy
import math
from itertools import product
from random import Random

import numpy as np
import pytest

import pbaexact as pba
from benchmarks.roots_clock import wait
from pbaexact._core import confirm
from pbaexact._solvers.roots.cited import SignTest
from pbaexact._solvers.roots.evidence import Wager, discounted, log_wealth
from pbaexact._solvers.roots.problem import read_problem
from pbaexact._solvers.roots.sites import Sites
from pbaexact._solvers.roots.strategy import RootPlan


def test_wealth_is_the_product_of_the_bets_that_the_candidate_calls_unfavourable():
    rng = np.random.default_rng(0)
    bets, gains, slots = rng.normal(size=30), rng.normal(size=30), rng.integers(5, size=30)
    wealth = log_wealth(bets, gains, np.arange(30) // 10, slots, sites=5)
    for falling, period, place in np.ndindex(2, 3, 6):
        expected = sum(
            gains[i]
            for i in range(10 * (period + 1))
            if ((bets[i] > 0) == (slots[i] < place)) != falling
        )
        assert wealth[falling, period, place] == pytest.approx(expected)


def chance_of_refuting_a_true_root(confidence):
    """Exactly, when the boldest bets meet a fair coin at x = 1/2, left of a root at 3/4."""
    search = pba.RootSearch(0, 1, maxfev=100, confidence=confidence, increasing=True)
    alive, chance = {0: (search.ledger.strategy, 1.0)}, 0.0  # by the number of wins
    for _ in range(20):
        following = {}
        for (wins, (before, mass)), value in product(alive.items(), (1.0, -1.0)):
            strategy = copy.deepcopy(before)
            strategy.count(strategy.issue(RootPlan([0.5], [0.9], 1)), [value])
            if strategy.standing.finding.rising[1] < 0.75:
                chance += mass / 2
            else:
                _, earlier = following.get(wins + (value > 0), (None, 0))
                following[wins + (value > 0)] = strategy, earlier + mass / 2
        alive = following
    return chance


def chance_of_passing_a_coin_for_a_step(confidence):
    """Exactly, if either end of the final bracket were a coin that agreed with itself by luck."""
    step = lambda x: 1 if x > 0.3 else -1  # noqa: E731
    result = pba.find_root(step, 0, 1, maxfev=200, xtol=1e-5, confidence=confidence)
    assert result.success
    xs = result.search.samples[0].tolist()
    return max(2.0 ** -(xs.count(end) - 1) for end in result.interval)


@pytest.mark.parametrize("excess", [1, 2, 4])
@pytest.mark.parametrize(
    "chance", [chance_of_refuting_a_true_root, chance_of_passing_a_coin_for_a_step]
)
def test_the_risk_is_kept_and_twice_the_risk_would_be_caught(chance, excess, monkeypatch):
    monkeypatch.setattr(
        confirm, "log_goal", lambda risk, real=confirm.log_goal: real(excess * risk)
    )
    assert (chance(0.95) <= 0.05) == (excess == 1)


@pytest.mark.parametrize("confidence", [0.8, 0.99, 0.999999])
def test_the_risk_is_kept_at_other_confidences(confidence):
    assert chance_of_passing_a_coin_for_a_step(confidence) <= 1 - confidence


@pytest.mark.parametrize("largest", [0.9, 0])
def test_the_test_of_power_one_gives_a_wrong_sign_a_quarter_of_the_time_at_most(largest):
    # Outcomes of 0 and 1 just below a target of 0.9, or symmetric noise just below 0.
    rng, wrong = Random(0), 0
    for _ in range(400):
        test, sign = SignTest(), 0
        while not sign:
            value = (rng.random() < 0.85) - 0.9 if largest else rng.gauss(-0.2)
            sign = test.add(value, largest)
        wrong += sign > 0
    assert wrong <= 100


@pytest.mark.parametrize(("low", "high", "cancel"), [(1, 1, True), (1, 0, False), (1, 100, False)])
def test_only_tails_that_cancel_are_trimmed(low, high, cancel):
    sites, tail = Sites(read_problem(0, 1, 0, None, False, None, None, "auto")), np.arange(10.0, 20)
    for x in 0, 1:
        sites.add(x, np.concatenate([np.resize([-1.0, 1.0], 200), -low * tail, high * tail]), 1)
    assert sites.profile().heavy_tailed == cancel


def test_a_spike_discounts_only_the_bets_that_it_would_have_ruined():
    up, down = Wager(0, 1, 10, 0.5, 0, 10, 4.0), Wager(1, -1, 10, -0.5, 0, 20, 4.0)
    gains = [wager.gain for wager in discounted([up, down], (9, 1))]
    assert gains == pytest.approx([10 * math.log(1.05), 4])  # a safe bet is 0.9 / 9


def test_an_unlucky_refutation_does_not_hold_back_the_estimate():
    search = pba.RootSearch(0, 1, maxfev=2000)
    strategy = search.ledger.strategy
    # Luck at 0.4 refutes the root at 0.7, and many later values without bets show where it is.
    rounds = [(0.0, -1, 10, -1), (0.4, 1, 10, 1), (0.4, 0, 200, -1), (0.69, 0, 200, -1)]
    for x, bet, calls, mean in [*rounds, (0.71, 0, 200, 1), (1.0, 0, 200, 1)]:
        values = mean + np.resize([-0.1, 0.1], calls)
        strategy.count(strategy.issue(RootPlan([x], [bet], calls)), values)
    assert strategy.standing.finding.rising == (0, 0.4)
    assert 0.69 < search.result().x < 0.71 == search.interval()[1]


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


# With a true rate of 5%, 60 runs give over 14 misses less than once in a million.
@pytest.mark.parametrize("noise", NOISES)
def test_a_root_at_the_edge_of_a_plateau_is_covered(noise):
    rng = Random(0)
    assert misses(lambda x: max(x - 0.6, 0) + NOISES[noise](rng), 60, maxfev=400) <= 14


def test_an_early_stop_says_how_rare_an_event_it_could_have_missed():
    result = pba.find_root(lambda x: x - 0.6, 0, 1, maxfev=800, xtol=0.02)
    rarity = int(result.message.rpartition("1 call in ")[2])
    assert (1 - 1 / (rarity - 1)) ** result.nfev < 0.05 < (1 - 1 / (rarity + 1)) ** result.nfev


def test_workers_whose_low_values_return_sooner_still_cover_the_root():
    rng, missed = Random(0), 0
    for _ in range(40):
        search = pba.RootSearch(0, 1, maxfev=150, xtol=0.1)
        wait(search, lambda x: min(x - 0.4, 0) + rng.gauss(0, 0.1), 8, lambda y: 1 + 20 * (y > 0))
        missed += not search.interval()[0] <= 0.9 <= search.interval()[1]
    assert missed <= 11  # at a true rate of 5%, less than once in a million


def test_a_declared_range_covers_spikes_that_are_never_seen():
    rng = Random(0)
    assert misses(lambda x: x - 0.6 + spike(rng), 60, maxfev=100, y_range=(-6, 1)) <= 14


@pytest.mark.parametrize("method", ["auto", "power-one", "batched", "spatial"])
def test_pure_noise_is_seldom_a_success(method):
    rng = Random(0)
    runs = (
        pba.find_root(lambda x: rng.gauss(), 0, 1, maxfev=100, method=method) for _ in range(60)
    )
    assert sum(result.success for result in runs) <= 14


def test_outcomes_that_agree_by_luck_are_not_taken_for_no_noise():
    rng = Random(0)

    def steep(x):
        return rng.random() < 0.8 + 1000 * (x - 0.6)

    assert misses(steep, 60, maxfev=100, target=0.8) <= 14
