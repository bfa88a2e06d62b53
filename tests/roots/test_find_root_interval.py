"""The interval, against its formula and on the noise that is hardest for it."""

import copy
import math
from itertools import product
from random import Random

import numpy as np
import pytest
from scipy import stats

import pbaexact as pba
from pbaexact._roots.cited import SignTest
from pbaexact._roots.evidence import Wager, discounted, log_gains, weighed
from pbaexact._roots.problem import read_problem
from pbaexact._roots.sites import Sites
from pbaexact._roots.strategy import RootPlan
from pbaexact._roots.tails import Tails
from pbaexact._stats import betting
from problems.roots import LOPSIDED, wait


def test_wealth_is_the_product_of_the_bets_that_the_candidate_calls_unfavourable():
    rng = np.random.default_rng(0)
    bets, gains, slots = rng.normal(size=30), rng.normal(size=30), rng.integers(5, size=30)
    wealth = log_gains(bets, gains, np.arange(30) // 10, slots, sites=5).cumsum(axis=1)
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
    alive, chance = {0: (search.log.strategy, 1.0)}, 0.0  # by the number of wins
    for _ in range(20):
        following = {}
        for (wins, (before, mass)), value in product(alive.items(), (1.0, -1.0)):
            strategy = copy.deepcopy(before)
            strategy.update_test(strategy.issue(RootPlan([0.5], [0.9], 1)), [value])
            if strategy.standing.finding.rising[1] < 0.75:
                chance += mass / 2
            else:
                _, earlier = following.get(wins + (value > 0), (None, 0))
                following[wins + (value > 0)] = strategy, earlier + mass / 2
        alive = following
    return chance


def chance_of_refuting_it_within_one_round(confidence):
    """The same, where the wealth is checked after each value of a round."""
    refuted = 0
    for values in product((1.0, -1.0), repeat=9):
        strategy = pba.RootSearch(0, 1, maxfev=100, confidence=confidence).log.strategy
        strategy.update_test(strategy.issue(RootPlan([0.5], [0.9], 9)), values)
        refuted += strategy.standing.finding.rising[1] < 0.75
    return refuted / 2**9


def chance_of_passing_a_coin_for_a_step(confidence):
    """Exactly, if either end of the final bracket were a coin that agreed with itself by luck."""
    step = lambda x: 1 if x > 0.3 else -1  # noqa: E731
    result = pba.find_root(step, 0, 1, maxfev=200, xtol=1e-5, confidence=confidence)
    assert result.success
    xs = result.search.samples[0].tolist()
    return max(2.0 ** -(xs.count(end) - 1) for end in result.interval)


@pytest.mark.parametrize("excess", [1, 2, 4])
@pytest.mark.parametrize(
    "chance",
    [
        chance_of_refuting_a_true_root,
        chance_of_refuting_it_within_one_round,
        chance_of_passing_a_coin_for_a_step,
    ],
)
def test_the_risk_is_kept_and_twice_the_risk_would_be_caught(chance, excess, monkeypatch):
    monkeypatch.setattr(
        betting, "log_threshold", lambda risk, real=betting.log_threshold: real(excess * risk)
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
    assert sites.profile().capped == cancel


def quantiles(distribution):
    return distribution.ppf((np.arange(2000) + 0.5) / 2000)


@pytest.mark.parametrize(
    ("values", "balanced", "cauchy_like"),
    [
        (quantiles(stats.norm), False, False),
        (quantiles(stats.t(2)), True, False),
        (quantiles(stats.t(1.5)), True, False),
        (quantiles(stats.cauchy), True, True),
        (np.append(quantiles(stats.cauchy), [1e6] * 3), True, False),
        (np.append(quantiles(stats.norm), [100] * 3), False, False),
        (np.append(quantiles(stats.expon), [-10, 10] * 10), False, False),
    ],
    ids=["normal", "t2", "t1.5", "cauchy", "cauchy and spikes", "spikes", "skew and outliers"],
)
def test_balanced_tails_and_cauchys_are_recognised(values, balanced, cauchy_like):
    tails = Tails()
    tails.add(1000 + 7 * values)
    assert (tails.balanced, tails.cauchy_like) == (balanced, cauchy_like)


def test_a_spike_discounts_only_the_bets_that_it_would_have_ruined():
    up, down = Wager(0, 1, 10, 0.5, 0, 10, 4.0, 5.0), Wager(1, -1, 10, -0.5, 0, 20, 4.0, 5.0)
    safe = 10 * math.log(1.05)  # a safe bet is 0.9 / 9
    counted = [wager[-2:] for wager in discounted([up, down], (9, 1), (0, 0))]
    assert counted == [pytest.approx((safe, safe)), (4, 5)]


def test_a_trimmed_bet_pays_for_the_mean_that_may_be_hidden_on_its_losing_side():
    up, down = Wager(0, 0.5, 10, 1, 0, 10, 4.0, 5.0), Wager(1, -0.5, 10, -1, 0, 20, 4.0, 5.0)
    counted = [wager[-2:] for wager in discounted([up, down], (1, 1), (0.2, 0.6))]
    assert counted == [(3, 4), (1, 2)]


def test_a_fresh_start_recovers_from_a_ruinous_bet_but_not_in_hindsight():
    ruin, recovery = Wager(0.5, 1, 30, -1, 0, 30, -50, 0), Wager(0.5, 1, 90, 1, 0, 120, 10, 10)
    assert weighed([ruin], (0, 1), 3).finding.rising == (0, 1)
    assert weighed([ruin, recovery], (0, 1), 3).finding.rising == (0, 0.5)


def test_values_told_in_the_order_of_their_size_do_not_pass_for_a_winning_streak():
    search = pba.RootSearch(0, 1, maxfev=1000)
    for x in 0, 1:
        search.tell(x - 0.5, at=x)
    search.log.restore([*search.log.events, ("ask", RootPlan([0.5], [0.3], 200))])
    for value in [1] * 90 + [-1] * 110:
        search.tell(value, at=0.5)
    assert search.interval() == (0, 1)


def test_an_unlucky_refutation_does_not_hold_back_the_estimate():
    search = pba.RootSearch(0, 1, maxfev=2000)
    strategy = search.log.strategy
    # Luck at 0.4 refutes the root at 0.7, and many later values without bets show where it is.
    rounds = [(0.0, -1, 10, -1), (0.4, 1, 10, 1), (0.4, 0, 200, -1), (0.69, 0, 200, -1)]
    for x, bet, calls, mean in [*rounds, (0.71, 0, 200, 1), (1.0, 0, 200, 1)]:
        values = mean + np.resize([-0.1, 0.1], calls)
        strategy.update_test(strategy.issue(RootPlan([x], [bet], calls)), values)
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


@pytest.mark.parametrize(
    ("noise", "calls"),
    [
        ("t(1.5), spikes in 0.5%", 1000),
        ("unequal spikes on both sides", 1000),
        ("5% wild, off centre", 1000),
        ("skewed, outliers on both sides", 10_000),
        ("lognormals 2 less 1.85", 1000),
    ],
)
def test_outliers_on_both_sides_do_not_hide_a_lopsided_mean(noise, calls):
    # Trimming them for nothing misses in 29% to 100% of runs.
    cases = map(LOPSIDED[noise], range(60))
    assert sum(not case.is_covered_by(case.solve(maxfev=calls)) for case in cases) <= 14


def test_a_spike_from_early_in_the_run_is_still_allowed_for_at_its_end():
    sites, quiet = (
        pba.RootSearch(0, 1, maxfev=1000).log.strategy.standing.sites,
        [-1.0, 1.0] * 15,
    )
    sites.add(0.2, np.array([*quiet, -500]), 1)
    for x in 0.4, 0.6:
        sites.add(x, np.array(quiet * 15), 1)
    assert sites.profile().shocks[0] == pytest.approx(500 * 30 / 31)  # from its site's mean


def test_cauchy_noise_gives_an_interval_that_shrinks_although_its_outliers_grow():
    rng = Random(0)
    f = lambda x: x - 0.6 + NOISES["cauchy"](rng)  # noqa: E731
    results = [pba.find_root(f, 0, 1, maxfev=10_000) for _ in range(20)]
    # The plain mean of any number of these values has an interquartile range of 0.2.
    assert np.median([np.ptp(result.interval) for result in results]) < 0.12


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
