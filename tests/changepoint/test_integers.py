"""Whole runs of `bisect_integers`."""

import itertools
import math
import random
from collections import Counter
from statistics import fmean, stdev

import numpy as np
import pytest

from pbaexact import SKIP, IntegerSearch, bisect_integers
from problems.changepoint import flaky
from problems.clock import run_on_clock


def skipping(oracle, untestable):
    return lambda k: SKIP if untestable(k) else oracle(k)


def never_called(k):
    raise AssertionError(f"the oracle was called at {k}")


def test_no_noise_is_classical_bisection_and_then_the_shortest_trial():
    for root in range(-31, 31):
        result = bisect_integers(flaky(root, 0, 1), -32, 30, noise=0)
        assert (result.x, result.interval, result.success) == (root, (root, root), True)
        assert result.nfev == result.nit
        assert result.nfev - 6 in (4, 5)  # log2(1/0.05) = 4.3 tosses
        assert result.rates == (0, 1)


@pytest.mark.parametrize("noise", [None, 0, 0.1, (0, 0.7)])
def test_an_oracle_that_never_lies_is_never_misread(noise):
    misleading = [1000 if k == 7 else 1 for k in range(16)]
    for root in range(1, 16):
        result = bisect_integers(lambda k: k >= root, 0, 15, noise=noise, prior=misleading)  # noqa: B023
        assert (result.x, result.success) == (root, True)


@pytest.mark.parametrize(
    ("candidates", "before", "after", "noise", "most_calls"),
    [
        (128, 0.2, 0.8, 0.2, 0.8 * 58.6),  # the targets, as shares of git-bayesect's mean calls
        (1024, 0, 0.3, (0, 0.7), 0.8 * 122.1),
        (128, 0.2, 0.8, None, 1.1 * 58.6),
        (1024, 0, 0.3, None, 1.1 * 122.1),
    ],
)
def test_most_runs_are_right_in_few_calls(candidates, before, after, noise, most_calls):
    roots = np.linspace(1, candidates - 1, 30).astype(int).tolist()
    results = [
        bisect_integers(flaky(root, before, after, seed=root), 0, candidates - 1, noise=noise)
        for root in roots
    ]
    assert sum(r.success and r.x == root for r, root in zip(results, roots, strict=True)) >= 27
    calls = [result.nfev for result in results]
    assert fmean(calls) <= most_calls + 4 * stdev(calls) / math.sqrt(len(calls))


@pytest.mark.parametrize(("noise", "bits"), [(None, 60), (0.1, 60), (0.1, 1100)])
def test_huge_ranges_are_searched_to_the_last_digit(noise, bits):
    hi = 2**bits
    root = hi // 3 + 1
    result = bisect_integers(flaky(root, 0.01, 0.99), 0, hi, noise=noise, confidence=1 - 1e-6)
    assert (result.x, result.success) == (root, True)
    assert type(result.x) is int
    assert result.nfev < 2 * hi.bit_length() + 30


@pytest.mark.parametrize("noise", [None, (0.7, 0)])
def test_a_decreasing_oracle_is_searched_with_its_own_rates(noise):
    oracle = flaky(40, 1, 0.7)
    result = bisect_integers(oracle, 0, 99, noise=noise, increasing=False, confidence=0.9999)
    assert (result.x, result.success) == (40, True)
    assert result.rates == (1, pytest.approx(0.7, abs=0.2))


@pytest.mark.parametrize("noise", [None, 0.2])
def test_the_highest_confidence_is_reached(noise):
    result = bisect_integers(flaky(40, 0.2, 0.8), 0, 99, noise=noise, confidence="0.999999999999")
    assert (result.x, result.success) == (40, True)
    assert sum(result.search.probability(k) for k in range(100) if k != 40) <= 1.001e-12


def test_good_weights_save_calls_and_bad_ones_are_overcome():
    def run(favourite):
        weights = np.ones(1000)
        weights[favourite] = 1000
        return bisect_integers(flaky(700, 0, 1), 0, 999, noise=0.1, prior=weights)

    plain, good, bad = bisect_integers(flaky(700, 0, 1), 0, 999, noise=0.1), run(700), run(100)
    assert plain.x == good.x == bad.x == 700
    assert good.nfev < plain.nfev - 5


@pytest.mark.parametrize("noise", [None, 0, 0.1, (0, 0.7)])
@pytest.mark.parametrize(("answer", "end"), [(True, 10), (False, 50)])
def test_an_oracle_that_never_changes_is_at_bound(noise, answer, end):
    result = bisect_integers(lambda k: answer, 10, 50, noise=noise)
    assert (result.x, result.status, result.success) == (end, "at_bound", False)


@pytest.mark.parametrize("noise", [None, 0.1])
@pytest.mark.parametrize("root", [11, 50])
def test_a_change_just_inside_the_range_is_a_success(noise, root):
    result = bisect_integers(lambda k: k >= root, 10, 50, noise=noise)
    assert (result.x, result.success) == (root, True)


@pytest.mark.parametrize("noise", [None, 0.1])
def test_a_coin_ends_with_no_change(noise):
    results = [bisect_integers(flaky(0, 0.5, 0.5, seed), 0, 15, noise=noise) for seed in range(4)]
    assert sum(result.status == "at_bound" for result in results) >= 3


@pytest.mark.parametrize(("before", "after"), [(0.02, 0.3), (0, 0.1), (0.2, 0.8)])
def test_given_rates_that_are_wrong_are_outgrown(before, after):
    results = [
        bisect_integers(flaky(21, before, after, seed), 0, 31, noise=(0, 0.7)) for seed in range(6)
    ]
    assert sum(result.success and result.x == 21 for result in results) >= 5


def test_no_change_is_not_said_until_a_bug_in_one_run_of_a_hundred_would_have_shown():
    result = bisect_integers(lambda k: False, 0, 127)
    assert "from 0.0% to 1.0%" in result.message
    assert result.rates == (0, 0)
    # The run is the same until a bug first fires, so this is the exact chance of missing one.
    asked = [k for k, _ in result.search.answers]
    assert fmean(0.99 ** sum(k >= root for k in asked) for root in range(1, 128)) <= 0.02


@pytest.mark.parametrize("noise", [None, 0.1])
def test_a_prior_that_favours_lo_is_no_evidence_of_no_change(noise):
    result = bisect_integers(lambda k: k >= 3, 0, 4, noise=noise, prior=[1e6, 1, 1, 1, 1])
    assert (result.x, result.success) == (3, True)


def test_a_bug_in_one_run_of_a_hundred_is_found():
    result = bisect_integers(flaky(11, 0, 0.01), 0, 15)
    assert (result.x, result.success) == (11, True)


def test_a_gradual_rise_ends_with_a_range():
    rng = random.Random(0)
    results = [bisect_integers(lambda k: rng.random() < (k - 30) / 60, 0, 127) for _ in range(8)]
    ranges = [result for result in results if result.status == "unconfirmed"]
    assert len(ranges) >= 6
    for result in ranges:
        assert result.interval[0] < 55 < 65 < result.interval[1]
        assert "find_root" in result.message


def test_of_two_changes_one_is_named_as_a_part():
    rng = random.Random(0)
    results = [
        bisect_integers(lambda k: rng.random() < ((k >= 40) + (k >= 90)) / 2, 0, 127)
        for _ in range(10)
    ]
    assert sum(r.success and r.x in (40, 90) and "only part" in r.message for r in results) >= 7
    assert "only part" not in bisect_integers(flaky(40, 0, 0.5), 0, 127).message


@pytest.mark.parametrize("noise", [None, 0])
@pytest.mark.parametrize(
    ("lo", "hi", "root"),
    [(0, math.inf, 3), (5, "inf", 10**12), (-math.inf, 0, -777), (-math.inf, math.inf, -12345)],
)
def test_an_infinite_end_is_searched_by_doubling(noise, lo, hi, root):
    result = bisect_integers(lambda k: k >= root, lo, hi, noise=noise)
    assert (result.x, result.success) == (root, True)
    assert result.nfev <= 2 * root.bit_length() + 16
    assert max(abs(k) for k, _ in result.search.answers) <= 16 * abs(root)


def test_an_endless_range_with_no_change_ends_with_the_part_that_was_searched():
    result = bisect_integers(lambda k: False, 0, math.inf, noise=0)
    assert result.status == "at_bound"
    assert result.x == max(k for k, _ in result.search.answers) > 10**30


def test_a_long_run_on_a_faint_oracle_plans_ever_less_often():
    def plans(calls):
        oracle = flaky(400_000, 0.49, 0.51)
        search = bisect_integers(oracle, 0, 10**6, noise=0.49, maxfev=calls).search
        assert search.nfev == calls
        return sum(event[0] == "ask" for event in search.log.events)

    assert plans(10_000) < 3 * plans(500)


def test_a_repeated_query_takes_turns_with_another_so_that_outages_fall_on_both():
    events = bisect_integers(lambda k: False, 0, 99, maxfev=200).search.log.events
    plans = [event[1] for event in events if event[0] == "ask"]
    repeated = [plan.candidates for plan in plans if len(plan.candidates) > 1]
    assert len(repeated) >= 10
    assert all(first != second for first, second, *_ in repeated)


def test_a_set_up_cost_keeps_the_search_near_one_new_candidate_for_each_bit():
    results = [
        bisect_integers(flaky(root, 0, 0.3, root), 0, 1023, setup_cost=20)
        for root in range(50, 1024, 100)
    ]
    assert sum(result.success for result in results) == 10
    assert fmean(len(dict(result.search.answers)) for result in results) < 15  # of 10 bits


@pytest.mark.parametrize(("workers", "gain"), [(8, 4.5), (32, 10)])
def test_workers_cut_the_rounds(workers, gain):
    rounds = []
    for root in range(50, 1024, 125):
        search = IntegerSearch(0, 1023)
        rounds.append(run_on_clock(search, flaky(root, 0, 0.3, root), workers))
        assert search.result().success
    assert fmean(rounds) < 122 / gain  # git-bayesect's mean calls


def test_a_vectorized_oracle_gets_arrays():
    rng, sizes = np.random.default_rng(0), []

    def oracle(ks):
        sizes.append(len(ks))
        return (ks >= 700) & (rng.random(len(ks)) < 0.5)

    result = bisect_integers(oracle, 0, 1000, vectorized=True)
    assert (result.x, result.success, result.nfev) == (700, True, sum(sizes))
    assert len(sizes) < result.nfev / 4


def test_messages_name_candidates_as_the_user_does():
    search = bisect_integers(lambda k: k >= 3, 0, 9).search
    search.name = "build-{}".format
    assert "at build-3," in search.result().message


@pytest.mark.parametrize("noise", [None, 0, 0.1])
@pytest.mark.parametrize("root", [1, 15, 30, 37])
def test_a_reversed_oracle_is_soon_called_so(noise, root):
    result = bisect_integers(lambda k: k < root, 0, 37, noise=noise)
    assert result.status == "at_bound"
    assert "reversed" in result.message
    assert "increasing=False" in result.message
    assert result.nfev < 40


def test_an_oracle_that_always_contradicts_the_leader_is_stopped():
    search = IntegerSearch(0, 15, noise=0.1)
    while not search.done:
        search.tell(search.ask() < search.leaders(1)[0][0])
        assert search.nfev < 2000
    assert not search.result().success


@pytest.mark.parametrize("maxfev", [0, 1, 7])
def test_a_spent_budget_gives_a_credible_interval(maxfev):
    result = bisect_integers(flaky(300, 0.2, 0.8), 0, 999, noise=0.2, maxfev=maxfev)
    low, high = result.interval
    assert (result.status, result.nfev) == ("budget_exhausted", maxfev)
    assert low <= result.x <= high
    assert 0.95 <= sum(map(result.search.probability, range(low, high + 1))) < 0.999


@pytest.mark.parametrize("noise", [None, 0, 0.1])
@pytest.mark.parametrize(
    ("first", "last", "root", "interval"),
    [
        (40, 40, 40, (40, 41)),
        (39, 39, 40, (39, 40)),
        (20, 70, 40, (20, 71)),
        (0, 9, 5, (0, 10)),
        (90, 99, 95, (90, 99)),
        (0, 99, 40, (0, 99)),
    ],
)
def test_skips_that_hide_the_change_leave_their_whole_range(noise, first, last, root, interval):
    oracle = skipping(lambda k: k >= root, lambda k: first <= k <= last)
    result = bisect_integers(oracle, 0, 99, noise=noise)
    assert (result.status, result.interval) == ("unconfirmed", interval)
    assert interval[0] <= result.x <= interval[1]
    tries = Counter(k for k, answer in result.search.answers if answer is SKIP)
    assert tries.total() <= 80
    assert len(tries) == min(last + 1 - first, 80)
    assert max(tries.values()) <= 6
    assert result.nfev - result.nit == tries.total()


@pytest.mark.parametrize("noise", [None, 0, 0.1])
@pytest.mark.parametrize("root", [299_990, 900_010])
def test_a_long_broken_stretch_beside_the_change_is_not_walked(noise, root):
    oracle = skipping(lambda k: k >= root, lambda k: 300_000 <= k <= 900_000)
    result = bisect_integers(oracle, 0, 10**6, noise=noise)
    assert (result.x, result.success) == (root, True)
    assert result.nfev < 150


def test_testable_candidates_inside_a_broken_stretch_are_found():
    oracle = skipping(lambda k: k >= 44, lambda k: k % 10 != 7)
    assert bisect_integers(oracle, 0, 99, noise=0).interval == (38, 47)


def test_a_weightless_candidate_stands_in_for_a_skipped_one():
    oracle = skipping(lambda k: k >= 4, lambda k: k in (1, 2))
    result = bisect_integers(oracle, 0, 5, noise=0, prior=[1, 1, 0, 0, 1, 1])
    assert (result.x, result.success) == (4, True)


@pytest.mark.parametrize("noise", [None, 0, 0.1])
def test_passing_faults_do_not_stop_the_search(noise):
    rng = random.Random(0)
    for root in range(5, 100, 9):
        oracle = skipping(flaky(root, 0, 1), lambda _: rng.random() < 0.3)
        result = bisect_integers(oracle, 0, 99, noise=noise)
        assert (result.x, result.success) == (root, True)


@pytest.mark.parametrize("noise", [None, 0])
@pytest.mark.parametrize(
    ("first", "last", "hi"), [(200, 699, 1000), (501, 1000, 1000), (2**40, 2**55, 2**60)]
)
def test_a_long_stretch_that_hides_the_change_is_not_walked(noise, first, last, hi):
    oracle = skipping(lambda k: k >= last - 9, lambda k: first <= k <= last)
    result = bisect_integers(oracle, 0, hi, noise=noise)
    assert (result.status, result.interval) == ("unconfirmed", (first, min(last + 1, hi)))
    assert result.nfev <= 200


def test_progress_goes_to_standard_error(capsys):
    bisect_integers(lambda k: k >= 5, 0, 9, progress=True)
    out, err = capsys.readouterr()
    assert not out
    assert "calls" in err


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"lo": 0.5}, ValueError, "lo=0.5 must be a whole number"),
        ({"lo": 3}, ValueError, "must be below hi"),
        ({"hi": "1e2000"}, ValueError, "1,000 digits"),
        ({"noise": 0.9}, ValueError, "did you mean 0.1"),
        ({"noise": (0.2, 0.8)}, ValueError, r"did you mean \(0.2, 0.2\)"),
        ({"noise": (-0.1, 0.2)}, ValueError, "below 0"),
        ({"noise": (0.1, 0.1, 0.1)}, ValueError, "a pair"),
        ({"noise": (0.1, None)}, TypeError, r"noise\[1\]"),
        ({"confidence": 95}, ValueError, "between 0 and 1"),
        ({"confidence": 1 - 1e-14}, ValueError, "1e-12"),
        ({"hi": -math.inf}, ValueError, "no range"),
        ({"hi": math.inf, "prior": [1]}, ValueError, "must be finite"),
        ({"prior": [1, 0, 0, 0]}, ValueError, "lo alone"),
        ({"setup_cost": -1}, ValueError, "setup_cost=-1"),
        ({"measure": True, "noise": 0.1}, ValueError, "leave it out"),
        ({"maxfev": -1}, ValueError, "maxfev"),
        ({"increasing": "no"}, TypeError, "increasing"),
        ({"prior": "log"}, TypeError, "one weight per candidate"),
        ({"prior": dict.fromkeys(range(4), 1)}, TypeError, "one weight per candidate"),
        ({"prior": [1, 1, 1]}, ValueError, "each of the 4 candidates"),
        ({"prior": [1, -1, 1, 1]}, ValueError, r"prior\[1\]=-1.0 is below 0"),
        ({"prior": np.array([1, 1, np.nan, 1])}, ValueError, r"prior\[2\]"),
        ({"prior": [1, 1, 1, "1e-400"]}, ValueError, "rescale"),
        ({"prior": [1e-200, 1, 1, 1e200]}, ValueError, "apart"),
        ({"prior": [0, 0, 0, 0]}, ValueError, "only weights of 0"),
    ],
)
def test_bad_arguments_are_refused_before_any_call(options, error, message):
    with pytest.raises(error, match=message):
        bisect_integers(never_called, **{"lo": 0, "hi": 3, **options})


@pytest.mark.parametrize("answer", [None, -1, 0.3, "skip"])
def test_a_bad_answer_is_refused_with_a_pointer_to_skip(answer):
    with pytest.raises((TypeError, ValueError), match=r"is not an answer.*SKIP"):
        bisect_integers(lambda k: answer, 0, 9)


def test_a_skipped_stretch_that_starts_with_weightless_candidates_ends_the_run():
    oracle = skipping(lambda k: k >= 3, lambda k: k < 4)
    result = bisect_integers(oracle, 0, 7, prior=[0, 1, 0, 5, 1, 1, 1, 1])
    assert (result.status, result.interval) == ("unconfirmed", (0, 4))


def test_early_skips_that_pass_do_not_wall_off_a_part_of_the_range():
    skips_left = dict.fromkeys([0, *range(240, 260)], 1)
    rng, answer = random.Random(0), flaky(176, 0, 0.5)

    def oracle(k):
        return SKIP if skips_left.pop(k, 0) or rng.random() < 0.2 else answer(k)

    result = bisect_integers(oracle, 0, 499, maxfev=300)
    assert (result.x, result.success) == (176, True)


def test_a_vectorized_oracle_gets_whole_numbers_beyond_64_bits():
    root = 2**63 + 5
    result = bisect_integers(lambda ks: ks >= root, 0, 2**64 - 1, vectorized=True)
    assert (result.x, result.success) == (root, True)


@pytest.mark.parametrize(("answer", "end"), [(False, 99), (True, 0)])
def test_both_ends_are_asked_first_and_one_that_looks_wrong_again(answer, end):
    asked = [k for k, _ in bisect_integers(lambda k: answer, 0, 99, maxfev=5).search.answers]
    assert asked == [99, 0, end, end, end]


def test_a_test_that_older_candidates_cannot_run_is_not_just_called_reversed():
    rng = random.Random(0)
    result = bisect_integers(lambda k: k < 40 or rng.random() < 0.05, 0, 99)
    assert result.status == "at_bound"
    assert result.message.startswith("the first candidate, 0, always gives True")
    assert "cannot work before" in result.message
    assert "always" not in bisect_integers(flaky(40, 0.6, 0), 0, 99).message


def test_a_test_that_always_fails_is_doubted_before_the_range_is():
    message = bisect_integers(lambda k: True, 0, 99).message
    assert message.endswith("Check that the oracle can work there; if it can, start earlier")


def test_the_range_of_a_gradual_verdict_is_the_rise():
    rng = random.Random(0)
    results = [bisect_integers(lambda k: rng.random() < (k - 650) / 250, 1, 5000) for _ in range(4)]
    ranges = [result.interval for result in results if "gradually" in result.message]
    assert len(ranges) >= 3
    assert all(600 < first < 750 < 800 < last < 950 for first, last in ranges)


def test_an_honest_oracle_that_skips_every_other_call_is_confirmed():
    skips = itertools.cycle([False, True])
    result = bisect_integers(lambda k: SKIP if next(skips) else k >= 40, 0, 99, maxfev=200)
    assert (result.x, result.success) == (40, True)
