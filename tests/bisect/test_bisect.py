import copy
import math
import pickle
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import mpmath
import numpy as np
import pytest

import pbaexact as pba
from problems.textbook import Textbook
from tests.helpers import BACKENDS, THIRD, Recorded, exactly, threshold

CAPACITY = math.log(2) + 0.1 * math.log(0.1) + 0.9 * math.log(0.9)


def holds(result, root):
    return exactly(result.interval[0]) <= root <= exactly(result.interval[1])


@pytest.mark.parametrize("backend", [*BACKENDS, "auto"], ids=str)
@pytest.mark.parametrize("root", [THIRD, Fraction(1, 2), Fraction(1)], ids=str)
def test_a_success_is_within_the_default_tolerance(backend, root):
    oracle = Recorded(threshold(root, 0.1))
    result = pba.bisect(oracle, noise=0.1, backend=backend)
    assert (result.success, result.status) == (True, "converged")
    assert holds(result, root)
    assert all(abs(exactly(end) - exactly(result.x)) <= 1e-12 for end in result.interval)
    assert len(result.search.answers) == result.nit < result.nfev == len(oracle.calls)


def test_a_thousand_digits_of_the_square_root_of_two():
    result = pba.bisect(pba.noisy(lambda x: x**2 >= 2, 0.1, rng=0), 1, 2, noise=0.1, xtol="1e-1000")
    assert result.success
    assert abs(result.x * 10**1000 - math.isqrt(2 * 10**2000)) <= 2


@pytest.mark.parametrize(("noise", "runs"), [(0, 50), (0.1, 1500), (0.3, 300)])
def test_at_the_declared_noise_99_percent_succeed_and_are_right(noise, runs):
    roots = [random.Random(seed).random() for seed in range(runs)]
    results = [
        pba.bisect(pba.noisy(root.__le__, noise, rng=seed), noise=noise, xtol=1e-6)
        for seed, root in enumerate(roots)
    ]
    right = sum(r.success and holds(r, root) for r, root in zip(results, roots, strict=True))
    assert right >= 0.99 * runs


@pytest.mark.parametrize("true_noise", [0.3, 0.45, 0.5])
def test_a_worse_oracle_than_declared_rarely_gives_a_wrong_success(true_noise):
    results = [
        pba.bisect(pba.noisy((0.3).__le__, true_noise, rng=seed), noise=0.1, xtol=1e-3)
        for seed in range(300)
    ]
    assert sum(result.success and not holds(result, 0.3) for result in results) <= 15


def test_an_oracle_that_is_a_coin_on_one_side_only_rarely_gives_a_wrong_success():
    rng = random.Random(0)
    results = [
        pba.bisect(lambda x: x >= 0.9 or rng.random() < 0.5, noise=0.05, xtol=0.01, confidence=0.8)
        for _ in range(400)
    ]
    assert sum(result.success and not holds(result, 0.9) for result in results) <= 80


def test_calls_are_close_to_capacity():
    runs = [pba.bisect(threshold(THIRD, 0.1, seed), noise=0.1, xtol="1e-30") for seed in range(150)]
    assert np.mean([run.nfev for run in runs]) <= 1.2 * math.log(0.5e30) / CAPACITY


def test_a_coin_ends_unconfirmed_and_claims_nothing():
    result = pba.bisect(threshold(THIRD, 0.5), noise=0.1, backend="exact")
    assert (result.success, result.status) == (False, "unconfirmed")
    assert (result.x, result.interval) == (result.search.posterior.median(), (0, 1))
    assert "higher noise" in result.message


def test_maxfev_bounds_all_calls():
    needed = pba.bisect(threshold(THIRD, 0.1), noise=0.1).nfev
    for maxfev in [0, 1, 50, *range(needed - 25, needed + 1)]:
        oracle = Recorded(threshold(THIRD, 0.1))
        result = pba.bisect(oracle, noise=0.1, maxfev=maxfev)
        assert result.nfev == len(oracle.calls) == maxfev
        assert result.status == ("converged" if maxfev == needed else "budget_exhausted")


@pytest.mark.parametrize("predicate", [lambda x: x >= 2, lambda x: x >= -1, lambda x: x < 0.3])
def test_no_root_or_a_reversed_oracle_is_at_bound(predicate):
    result = pba.bisect(pba.noisy(predicate, 0.1, rng=0), noise=0.1)
    assert result.status == "at_bound"
    assert "no root" in result.message
    assert "reversed" in result.message


@pytest.mark.parametrize(
    "root", [Fraction(-7, 10**120), Fraction(3, 7), Fraction(10**5)], ids=float
)
def test_rtol_is_relative_to_the_root(root):
    result = pba.bisect(threshold(root, 0.1), -1, 10**6, noise=0.1, rtol=1e-9)
    assert result.success
    assert abs(exactly(result.x) - root) <= abs(root) / 10**9


def test_rtol_alone_cannot_be_met_at_zero():
    result = pba.bisect(lambda x: x >= 0, -1, 1, noise=0, rtol=1e-3)
    assert result.status == "budget_exhausted"
    assert "give xtol" in result.message


@pytest.mark.parametrize(("backend", "error"), [("float", 1e-14), (pba.Mpmath(25), 1e-24)], ids=str)
def test_a_fixed_precision_returns_its_last_good_estimate(backend, error):
    result = pba.bisect(threshold(THIRD, 0.1), noise=0.1, xtol="1e-50", backend=backend)
    assert result.status == "precision_exhausted"
    assert abs(exactly(result.x) - THIRD) < error


@pytest.mark.parametrize("xtol", ["1e-16", "1e-18", "1e-50"])
@pytest.mark.parametrize(
    ("predicate", "root", "backend"),
    [
        (lambda x: math.sin(x) <= 0, math.pi, "auto"),
        (lambda x: math.sin(x) <= 0, math.pi, "mpmath"),
        (lambda x: math.sin(x.numerator / x.denominator) <= 0, math.pi, "auto"),
        (lambda x: (x * 10) ** 0.5 >= 6, 3.6, "auto"),
        (lambda x: x * x - 10.0 >= 0, math.sqrt(10), "auto"),
        (lambda x: math.sin(x / 3) >= 0.9, 3 * math.asin(0.9), "auto"),
    ],
)
def test_an_oracle_that_rounds_to_floats_is_exposed(predicate, root, backend, xtol):
    result = pba.bisect(
        pba.noisy(predicate, 0.1, rng=0), 3, 4, noise=0.1, xtol=xtol, backend=backend
    )
    assert result.status == "precision_exhausted"
    assert "rounds x" in result.message
    assert holds(result, root)


@pytest.mark.parametrize("xtol", ["1e-16", "1e-50"])
def test_harmless_rounding_is_no_alarm(xtol):
    result = pba.bisect(
        lambda x: float(x) > 0 and float(x * x - 10) >= 0, 3, 4, noise=0.1, xtol=xtol
    )
    assert result.success
    assert result.interval[0] ** 2 < 10 < result.interval[1] ** 2


def test_auto_gives_numpy_oracles_floats_throughout():
    for seed in range(60):
        oracle = Recorded(pba.noisy(lambda x: np.sin(x) >= 0, 0.1, rng=seed))
        result = pba.bisect(oracle, 100, 101, noise=0.1)
        assert result.success
        assert {type(x) for x in [*oracle.calls, result.x, *result.interval]} == {float}


@pytest.mark.parametrize("backend", ["auto", "mpmath"])
def test_mpmath_oracles_get_the_precision_they_need_in_several_threads(backend):
    started = threading.Barrier(3)

    def solve(digits):
        oracle = pba.noisy(lambda x: mpmath.sin(x) <= 0, 0.1, rng=digits)
        started.wait()
        return pba.bisect(oracle, 3, 4, noise=0.1, xtol=f"1e-{digits}", backend=backend)

    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(solve, [30, 300, 100]))
    assert mpmath.mp.prec == 53
    with mpmath.workdps(400):
        assert all(result.success and holds(result, exactly(+mpmath.pi)) for result in results)


@pytest.mark.parametrize("backend", BACKENDS[:3], ids=str)
def test_results_survive_pickle_and_deepcopy_to_the_bit(backend):
    result = pba.bisect(threshold(THIRD, 0.1), noise=0.1, xtol="1e-50", backend=backend)
    for twin in (pickle.loads(pickle.dumps(result)), copy.deepcopy(result)):
        assert list(map(exactly, (twin.x, *twin.interval))) == list(
            map(exactly, (result.x, *result.interval))
        )
        assert (twin, twin.search.answers) == (result, result.search.answers)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"xtol": 0}, "xtol=0 must be above 0"),
        ({"rtol": -1}, "rtol=-1"),
        ({"xtol": "1e-999999999"}, "xtol=.*limit"),
        ({"maxfev": 1e13}, "maxfev=.*limit"),
        ({"maxfev": 2.5}, "whole number"),
        ({"confidence": 1}, "confidence=1"),
        ({"noise": 0.49999}, "past the limit"),
    ],
)
def test_bad_arguments_are_refused_before_any_call(options, cause):
    oracle = Recorded(bool)
    with pytest.raises(ValueError, match=cause):
        pba.bisect(oracle, **{"noise": 0.1, **options})
    assert oracle.calls == []


def test_an_oracle_that_returns_a_value_is_refused():
    with pytest.raises(TypeError, match=r"0\.2 is not an answer"):
        pba.bisect(lambda x: x - 0.3, noise=0.1)


@pytest.mark.parametrize(
    "solve",
    [
        lambda oracle: pba.bisect(oracle, noise=0.1),
        lambda oracle: pba.bisect(oracle, noise=0.1, backend="float"),
        lambda oracle: pba.fit_boundary(oracle, 2, noise=0.1, budget=999, smoothness=1),
    ],
)
def test_an_oracle_that_runs_out_of_precision_itself_is_not_taken_for_the_search(solve):
    with pytest.raises(pba.PrecisionExhausted):
        solve(Recorded(lambda x: True, fail_at=5, error=pba.PrecisionExhausted))


@pytest.mark.parametrize("noise", [0.1, None])
@pytest.mark.parametrize(
    ("lo", "hi", "root", "tolerance"),
    [
        (0, 1e15, 7.3, 7.3e-12),
        (0, 1e15, 0.002, 1e-12),
        (5, 5.001, 5.0007, 1e-15),
        (0, math.inf, 1e23, 1e11),
        (-math.inf, 3, -0.25, 1e-12),
        (-math.inf, math.inf, -4e200, 4e188),
        (1e6, "inf", 1e6 + 1, 1.1e-6),
    ],
)
def test_the_default_tolerance_follows_the_root_and_the_range(lo, hi, root, tolerance, noise):
    result = pba.bisect(threshold(Fraction(root), 0.1), lo, hi, noise=noise)
    assert result.success
    assert abs(exactly(result.x) - Fraction(root)) <= tolerance


def test_a_far_root_in_an_infinite_range_takes_under_300_calls():
    oracles = (threshold(10**23, 0.1, seed) for seed in range(20))
    assert max(pba.bisect(oracle, 0, math.inf, noise=0.1).nfev for oracle in oracles) < 300


def test_an_infinite_range_is_seldom_asked_where_an_oracle_would_overflow():
    oracle = Recorded(threshold(2, 0.1))
    for _ in range(50):
        pba.bisect(oracle, 0, math.inf, noise=0.1, xtol=0.1)
    assert max(oracle.calls) < 700


@pytest.mark.parametrize("noise", [0.1, None])
def test_an_infinite_range_with_no_root_says_so(noise):
    result = pba.bisect(lambda x: False, 0, math.inf, noise=noise)
    assert (result.status, result.interval) == ("at_bound", (0, math.inf))
    assert "no root" in result.message


def test_a_root_too_large_for_floats_at_this_tolerance_is_found_in_fractions():
    result = pba.bisect(threshold(10**23 + THIRD, 0.1), 0, math.inf, noise=0.1, xtol=1e-3)
    assert result.success
    assert abs(result.x - 10**23 - THIRD) < 1e-3


def test_rtol_finds_a_subnormal_root():
    result = pba.bisect(lambda x: x >= 3e-310, noise=0.01, rtol=1e-9)
    assert (result.success, result.x) == (True, pytest.approx(3e-310, rel=1e-9, abs=0))


def test_a_checkpoint_goes_on_to_more_digits_and_more_confidence_at_little_cost(tmp_path):
    def run(**options):
        return pba.bisect(oracle, noise=0.1, **options)

    oracle, path = Recorded(threshold(THIRD, 0.1)), tmp_path / "run.json"
    goals = [{}, {"xtol": "1e-100"}, {"xtol": "1e-200"}, {"xtol": "1e-200", "confidence": 0.9999}]
    *_, before, after = (run(checkpoint=path, **goal) for goal in goals)
    assert after.success
    assert abs(after.x - THIRD) < Fraction(1, 10**200)
    assert 0 < after.nfev - before.nfev < 70
    assert len(oracle.calls) == after.nfev < 1.2 * 200 * math.log(10) / CAPACITY


@pytest.mark.parametrize("noise", [0.02, 0.1, 0.3])
def test_learning_the_noise_costs_little(noise):
    def calls(told):
        roots = [random.Random(seed).random() for seed in range(12)]
        oracles = (pba.noisy(root.__le__, noise, seed) for seed, root in enumerate(roots))
        return sum(pba.bisect(oracle, noise=told).nfev for oracle in oracles)

    assert calls(None) < 1.3 * calls(noise)


@pytest.mark.parametrize("noise", [None, (0, 0.6), (0.3, 0.01)])
@pytest.mark.parametrize("increasing", [True, False])
def test_an_oracle_that_is_true_only_at_times_above_the_root_succeeds(noise, increasing):
    rng = random.Random(0)
    told = noise if increasing or noise is None else noise[::-1]
    result = pba.bisect(
        lambda x: (x >= 0.3 and rng.random() < 0.4) == increasing, noise=told, increasing=increasing
    )
    assert result.success
    assert holds(result, Fraction(0.3))
    if noise is None:
        assert result.rates == pytest.approx((0, 0.4) if increasing else (1, 0.6), abs=0.1)


@pytest.mark.parametrize("predicate", [lambda x: x >= 2, lambda x: x < 0.3])
def test_with_learned_rates_no_root_or_a_reversed_oracle_is_at_bound(predicate):
    result = pba.bisect(predicate)
    assert (result.status, "increasing=False" in result.message) == ("at_bound", True)
    assert result.nfev < 400


@pytest.mark.parametrize("options", [{"noise": 0.1}, {"maxfev": 300}])
def test_on_smooth_noise_the_interval_of_a_failure_still_holds_the_root(options):
    rng = random.Random(0)
    results = [pba.bisect(lambda x: x + rng.gauss(0, 0.1) >= 0.3, **options) for _ in range(10)]
    assert sum(holds(result, 0.3) and not result.success for result in results) >= 8


def test_the_exact_backend_asks_the_papers_queries():
    oracle = Recorded(threshold(THIRD, 0.1))
    result = pba.bisect(oracle, noise=0.1, backend="exact", maxfev=40)
    book = Textbook(Fraction(1, 10))
    for x, answer in zip(oracle.calls, result.search.answers, strict=True):
        assert x == book.ask()
        book.tell(answer)


def test_a_root_far_nearer_an_end_than_the_prior_expects_costs_under_twice_the_capacity():
    root = Fraction(1, 10**40)
    calls = [pba.bisect(threshold(root, 0.1, seed), xtol="1e-50").nfev for seed in range(11)]
    assert np.median(calls) < 2 * 50 * math.log(10) / CAPACITY


def test_a_search_that_is_done_has_no_more_questions():
    search = pba.bisect(lambda x: x >= 0.3, noise=0, xtol=0.1).search
    with pytest.raises(RuntimeError, match="set_goal"):
        search.ask()


def test_a_pair_of_rates_that_is_far_too_low_is_dropped():
    results = [pba.bisect(threshold(THIRD, 0.25, seed), noise=(0.02, 0.02)) for seed in range(6)]
    assert sum(result.success and holds(result, THIRD) for result in results) >= 5
    assert results[0].rates == pytest.approx((0.25, 0.75), abs=0.1)


def test_a_new_budget_keeps_the_tolerance():
    search = pba.Bisection(noise=0.1, xtol=0.01, maxfev=3)
    search.set_goal(maxfev=50)
    while not search.done:
        search.tell(search.ask() >= 0.3)
    assert np.ptp(search.result().interval) == pytest.approx(0.02, rel=0.01)


@pytest.mark.parametrize(
    ("predicate", "hi", "root"),
    [
        (lambda x: math.log(x) >= -1, 10, math.exp(-1)),
        (lambda x: math.log(x / (1 - x)) >= 3, 1, 1 / (1 + math.exp(-3))),
        (lambda x: math.log(x) >= 30, math.inf, math.exp(30)),
    ],
)
def test_an_oracle_need_not_be_defined_at_the_ends(predicate, hi, root):
    for seed in range(5):
        assert pba.bisect(pba.noisy(predicate, 0.1, seed), 0, hi).x == pytest.approx(root)


@pytest.mark.parametrize("noise", [0.1, None])
@pytest.mark.parametrize("root", [3e-300, 1e-200, 0.7, 1e6])
def test_a_log_prior_steers_an_infinite_range_too(root, noise):
    oracle = pba.noisy(lambda x: x >= root, 0.1, 0)
    result = pba.bisect(oracle, 1e-300, math.inf, noise=noise, prior="log", rtol=1e-3)
    assert result.success
    assert result.interval[0] <= root <= result.interval[1]
    # To halve the way down to 1e-200 would take 664 calls even with no noise.
    assert result.nfev < 300


def test_each_new_goal_has_a_default_budget_of_its_own():
    search, oracle = pba.Bisection(noise=0.1), threshold(THIRD, 0.1)
    for places in range(2, 15):
        search.set_goal(xtol=f"1e-{places}")
        while not search.done:
            search.tell(oracle(search.ask()))
        assert search.result().success


def test_an_infinite_range_is_asked_in_floats_while_those_resolve_the_root():
    oracle = Recorded(threshold(100_000, 0.1))
    for _ in range(5):
        assert pba.bisect(oracle, 0, math.inf, noise=0.1, xtol=1e-6).success
    assert set(map(type, oracle.calls)) == {float}


@pytest.mark.parametrize(("predicate", "root"), [(lambda x: x > 0, 0), (lambda x: x >= 1, 1)])
def test_with_learned_rates_a_root_against_an_end_is_found(predicate, root):
    result = pba.bisect(predicate)
    assert (result.success, holds(result, root), result.nfev < 400) == (True, True, True)


@pytest.mark.parametrize("backend", ["auto", "exact"])
def test_the_queries_of_a_result_are_those_that_its_answers_were_given_at(backend):
    heard = []

    def oracle(x):
        heard.append((x, x >= 0.3))
        return heard[-1][1]

    search = pba.bisect(oracle, noise=0.1, xtol=1e-6, backend=backend).search
    steps = list(zip(search.queries, search.answers, strict=True))
    assert steps == heard[: len(steps)]
    assert len(steps) > 20
