"""Whole runs of `bisect_integers`."""

import random
from collections import Counter
from statistics import fmean

import numpy as np
import pytest

from pbaexact import SKIP, IntegerSearch, bisect_integers


def flaky(root, before, after, seed=0):
    rng = random.Random(seed)
    return lambda k: rng.random() < (after if k >= root else before)


def skipping(oracle, untestable):
    return lambda k: SKIP if untestable(k) else oracle(k)


def never_called(k):
    raise AssertionError(f"the oracle was called at {k}")


def test_no_noise_is_classical_bisection():
    for root in range(-31, 31):
        result = bisect_integers(flaky(root, 0, 1), -32, 30, noise=0)
        assert (result.x, result.interval, result.success) == (root, (root, root), True)
        assert result.nfev == result.nit == 6


@pytest.mark.parametrize(
    ("candidates", "before", "after", "noise", "most_calls"),
    [
        (128, 0.2, 0.8, 0.2, 34),
        (1024, 0, 0.3, (0, 0.7), 70),
        (128, 0.2, 0.8, None, 68),
        (1024, 0, 0.3, None, 135),
    ],
)
def test_most_runs_are_right_in_few_calls(candidates, before, after, noise, most_calls):
    roots = np.linspace(1, candidates - 1, 80).astype(int).tolist()
    results = [
        bisect_integers(flaky(root, before, after, seed=root), 0, candidates - 1, noise=noise)
        for root in roots
    ]
    assert sum(r.success and r.x == root for r, root in zip(results, roots, strict=True)) >= 64
    assert fmean(r.nfev for r in results) <= most_calls
    assert all(r.search.probability(r.x) >= 0.95 for r in results if r.success)


@pytest.mark.parametrize("noise", [None, 0.1])
@pytest.mark.parametrize("hi", [2**60, 2**1100], ids=["2^60", "past floats"])
def test_huge_ranges_are_searched_to_the_last_digit(noise, hi):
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
    assert good.nfev < plain.nfev / 2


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


def test_an_oracle_equally_flaky_everywhere_rarely_succeeds():
    results = [bisect_integers(flaky(0, 0.3, 0.3, seed), 0, 63, maxfev=250) for seed in range(25)]
    assert sum(result.success for result in results) <= 8


def test_an_oracle_in_the_wrong_direction_is_no_success():
    result = bisect_integers(lambda k: k < 30, 0, 63)
    assert result.status == "at_bound"
    assert "other direction" in result.message


def test_an_oracle_that_always_contradicts_the_leader_is_stopped():
    search = IntegerSearch(0, 15, noise=0.1)
    while not search.finished():
        search.tell(
            search.ask() < search.leaders(1)[0][0] or search.probability_of_no_change() > 0.3
        )
        assert len(search.answers) < 1000
    assert search.result().status == "budget_exhausted"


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
    assert all(2 <= tries[k] <= 6 for k in range(first, last + 1))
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


def test_a_stretch_too_long_to_walk_ends_the_run_with_all_of_it():
    oracle = skipping(lambda k: k >= 2**50, lambda k: 2**40 <= k <= 2**55)
    result = bisect_integers(oracle, 0, 2**60, noise=0)
    low, high = result.interval
    assert result.status == "budget_exhausted"
    assert 0.999 * 2**40 < low <= 2**40
    assert 2**55 < high < 1.001 * 2**55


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
