"""The interval, against its formula and on the noise that is hardest for it."""

import copy
import math
from itertools import product
from random import Random

import numpy as np
import pytest
from scipy import stats

import pbaexact as pba
from pbaexact._roots.interval import RootPlan
from pbaexact._roots.noise import Noise
from pbaexact._roots.published import SignTest
from pbaexact._roots.samples import Samples
from pbaexact._stats import betting
from problems.roots import LOPSIDED, wait


def play(search, plan, values):
    """Log a plan of the test's own, and tell its values."""
    search.log.restore([*search.log.events, ("ask", plan)])
    for value in values:
        search.tell(float(value))


def test_all_the_stakes_add_up_to_one():
    assert pytest.approx(1) == betting.FIRST_STAKE + betting.RESTARTS * betting.RESTART_STAKE
    assert 2**betting.RESTARTS > 10_000_000  # A stake starts at each power of two of the calls.


def test_wealth_is_the_product_of_the_bets_that_the_candidate_calls_unfavourable():
    rng = np.random.default_rng(0)
    bets, gains, slots = rng.normal(size=30), rng.normal(size=30), rng.integers(5, size=30)
    wealth = betting.unfavourable_gains(bets, gains, np.arange(30) // 10, slots, 5).cumsum(axis=1)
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
            if strategy.sequence.evidence.rising[1] < 0.75:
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
        refuted += strategy.sequence.evidence.rising[1] < 0.75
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


def samples_of(values):
    """Return these values at two sites, shuffled so that the first few give a fair median."""
    samples = Samples(None)
    for x in 0, 1:
        samples.add(x, np.random.default_rng(x).permutation(values), np.median(np.abs(values)))
    return samples


def quantiles(distribution):
    return distribution.ppf((np.arange(1000) + 0.5) / 1000)


@pytest.mark.parametrize(("low", "high", "cancel"), [(1, 1, True), (1, 0, False), (1, 100, False)])
def test_only_tails_that_cancel_are_clipped(low, high, cancel):
    tail = np.arange(10.0, 20)
    values = np.concatenate([np.resize([-1.0, 1.0], 200), -low * tail, high * tail])
    assert Noise(samples_of(values), 0.05).clipped == cancel


def test_spikes_on_one_side_are_not_clipped_while_they_are_too_few_to_prove_a_bias():
    assert not Noise(samples_of(np.append(np.resize([-1.0, 1.0], 200), 100)), 0.05).clipped


@pytest.mark.parametrize(
    ("values", "cauchy"),
    [
        (quantiles(stats.norm), False),
        (quantiles(stats.t(2)), False),
        (quantiles(stats.t(1.5)), False),
        (quantiles(stats.cauchy), True),
        (np.append(quantiles(stats.cauchy), [1e6] * 3), False),
        (np.append(quantiles(stats.norm), [100] * 3), False),
        (np.append(quantiles(stats.expon), [-10, 10] * 10), False),
    ],
    ids=["normal", "t2", "t1.5", "cauchy", "cauchy and spikes", "spikes", "skew and outliers"],
)
def test_only_cauchy_tails_are_taken_to_have_no_mean(values, cauchy):
    assert samples_of(values).outliers(1).follow_cauchy_law == cauchy


@pytest.mark.parametrize("cap", [3.0, 12.0, 600.0])
def test_the_allowance_is_the_clipped_mean_and_hoeffdings_margin(cap):
    values = np.array([*[-1.0, 1.0] * 50, -500, -20, 10])
    excesses = np.tile(values - np.clip(values, -cap, cap), 2)
    margin = math.sqrt(2 * math.log(20) * np.sum(excesses**2))
    expected = [max(margin + sign * excesses.sum(), 0) / len(excesses) for sign in (-1, 1)]
    below, above = samples_of(values).outliers(1).allowances(np.array([cap]), 0.05, by_law=False)
    assert [below.item(), above.item()] == pytest.approx(expected)


def test_a_spike_voids_the_earlier_bets_that_it_would_have_ruined_and_no_others():
    search = pba.RootSearch(0, 1, maxfev=1000, increasing=True)
    play(search, RootPlan([0.2, 0.8], [-0.5, 0.5], 60, scale=1), [-1, 1, -1.1, 1.1] * 15)
    assert search.interval() == (0.2, 0.8)
    play(search, RootPlan([0.5], [0], 100, scale=1), [-30] * 7 + [-1, 1] * 46 + [1])
    assert search.interval() == (0.2, 1)


def test_a_spike_from_early_in_the_run_is_still_allowed_for_at_its_end():
    search = pba.RootSearch(0, 1, maxfev=2000, increasing=True)
    play(search, RootPlan([0.5], [0], 31, scale=1), [*[-1, 1] * 15, -500])
    play(search, RootPlan([0.8], [0.3], 900, scale=1), [-0.5, 1.5] * 450)
    assert search.interval() == (0, 1)


@pytest.mark.parametrize(("x", "values"), [(0.5, [-500]), (0.5, [1, -500]), (0.0, [-500, 1])])
def test_a_spike_counts_at_a_site_with_one_or_two_values(x, values):
    search = pba.RootSearch(0, 1, maxfev=2000, increasing=True)
    play(search, RootPlan([0.2, 0.8], [0, 0.3], 200, scale=1), [-1, -0.5, -1, 1.5] * 50)
    assert search.interval() == (0, 0.8)
    play(search, RootPlan([x], [0], len(values), scale=1), values)
    assert search.interval() == (0, 1)


def test_loud_noise_far_from_the_root_is_no_spike():
    search = pba.RootSearch(0, 1, maxfev=2000, increasing=True)
    play(search, RootPlan([1.0], [0], 31, scale=1), [*[-150, 150] * 15, -500])
    play(search, RootPlan([0.8], [0.3], 900, scale=1), [-0.5, 1.5] * 450)
    assert search.interval() == (0, 0.8)


def test_a_fresh_start_recovers_from_a_ruinous_bet_but_not_in_hindsight():
    search = pba.RootSearch(0, 1, maxfev=1000, increasing=True)
    play(search, RootPlan([0.5], [0.9], 30), [-1] * 30)  # This loses 69 in log wealth.
    assert search.interval() == (0, 1)
    play(search, RootPlan([0.5], [0.9], 14), [1] * 14)
    assert search.interval() == (0, 1)
    # The fresh stake is 0.05/24, and 1.9^15 is the first power that takes it past 20.
    play(search, RootPlan([0.5], [0.9], 1), [1])
    assert search.interval() == (0, 0.5)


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
    # Luck at 0.4 refutes the root at 0.7, and many later values without bets show where it is.
    rounds = [(0.0, -1, 10, -1), (0.4, 1, 10, 1), (0.4, 0, 200, -1), (0.69, 0, 200, -1)]
    for x, bet, calls, mean in [*rounds, (0.71, 0, 200, 1), (1.0, 0, 200, 1)]:
        play(search, RootPlan([x], [bet], calls), mean + np.resize([-0.1, 0.1], calls))
    assert search.interval() == (0, 0.4)
    for x in search.pending():
        search.tell(math.copysign(1, x - 0.7))
    assert 0.69 < search.result().x < search.interval()[1] <= 0.71


def spike(rng):
    return 0.05 - 5 * (rng.random() < 0.01)


NOISES = {
    "normal": lambda rng: 0.3 * rng.gauss(),
    "cauchy": lambda rng: 0.1 * math.tan(math.pi * rng.random()),
    "lognormal": lambda rng: 0.2 * (math.exp(0.5) - rng.lognormvariate(0, 1)),
    "spikes": lambda rng: spike(rng) + 0.01 * rng.gauss(),
}


def is_rare(happens):
    """Return whether `happens(run)` may have a chance of 5% or less.

    At 5%, this returns False less than once in a million. At 30%, it does so five times in six. It
    stops early if the first runs are all clean.
    """
    count = sum(map(happens, range(17)))
    return count == 0 or count + sum(map(happens, range(17, 57))) <= 13


def is_rarely_missed(f, **options):
    def misses(run):
        left, right = pba.find_root(f, 0, 1, **options).interval
        return not left <= 0.6 <= right

    return is_rare(misses)


@pytest.mark.parametrize("noise", NOISES)
def test_a_root_at_the_edge_of_a_plateau_is_covered(noise):
    rng = Random(0)
    assert is_rarely_missed(lambda x: max(x - 0.6, 0) + NOISES[noise](rng), maxfev=400)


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
    # Clipping them for nothing misses in 29% to 100% of runs.
    def misses(seed):
        case = LOPSIDED[noise](seed)
        return not case.is_covered_by(case.solve(maxfev=calls))

    assert is_rare(misses)


@pytest.mark.parametrize("seed", [1069, 1072, 1081, 1143, 1182])
def test_a_few_spikes_on_a_heavy_tail_do_not_pass_for_cauchy_noise(seed):
    # These runs see two spikes, and miss the root if a mere fit to the law is enough.
    case = LOPSIDED["t(1.5), spikes in 0.5%"](seed)
    assert case.is_covered_by(case.solve(maxfev=1000))


def test_cauchy_noise_is_clipped_even_if_all_the_sites_lie_on_one_side():
    values = 0.2 + stats.cauchy.ppf((np.arange(50_000) + 0.5) / 50_000)
    assert Noise(samples_of(values), 0.05).clipped


def test_cauchy_noise_gives_an_interval_that_shrinks_although_its_outliers_grow():
    rng = Random(0)
    f = lambda x: x - 0.6 + NOISES["cauchy"](rng)  # noqa: E731
    results = [pba.find_root(f, 0, 1, maxfev=10_000) for _ in range(40)]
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
    assert is_rarely_missed(lambda x: x - 0.6 + spike(rng), maxfev=100, y_range=(-6, 1))


@pytest.mark.parametrize("method", ["auto", "power-one", "batched", "spatial"])
def test_pure_noise_is_seldom_a_success(method):
    rng = Random(0)
    options = {"maxfev": 100, "method": method}
    assert is_rare(lambda run: pba.find_root(lambda x: rng.gauss(), 0, 1, **options).success)


def test_outcomes_that_agree_by_luck_are_not_taken_for_no_noise():
    rng = Random(0)

    def steep(x):
        return rng.random() < 0.8 + 1000 * (x - 0.6)

    assert is_rarely_missed(steep, maxfev=100, target=0.8)
