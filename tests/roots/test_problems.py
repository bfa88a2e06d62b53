"""Generated problems, and calls from real use."""

import math
from random import Random

import numpy as np
import pytest

import pbaexact as pba
from problems import roots
from problems.roots import JUMPS, SHAPES, against_bisection, errors, extra_calls, generated

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def holds(result, root):
    return result.interval[0] <= root <= result.interval[1]


def test_without_noise_every_generated_problem_costs_at_most_bisection_and_20_calls():
    for seed in range(60):
        case = generated(seed, SHAPES | JUMPS, None)
        assert extra_calls(case, halvings=4 + seed % 28) <= 20, case.label


@pytest.mark.parametrize("calls", [30, 100, 1000])
def test_with_noise_generated_problems_beat_bisection_with_averaged_repeats(calls):
    cases = [generated(seed, SHAPES) for seed in range(1000, 1040)]
    results, ratios = zip(*(against_bisection(case, calls) for case in cases), strict=True)
    assert np.median(ratios) <= 0.7
    assert np.quantile(ratios, 0.9) <= 30
    assert sum(map(holds, results, (case.root for case in cases))) >= 36


def test_twenty_calls_bracket_a_precise_function_whose_noise_no_repeat_has_shown():
    # Bets placed within that noise fail in three runs of ten.
    assert sum(generated(seed).solve(maxfev=20).success for seed in range(1000, 1100)) >= 85


def test_a_threshold_from_sixty_trials_is_about_as_good_as_a_staircases():
    assert roots.against_staircase(60, range(7_000_000, 7_000_150)) <= 1.2


@pytest.mark.parametrize(
    ("f", "lo", "hi", "root"),
    [
        (lambda x: x * x - 2, 0, 100, math.sqrt(2)),
        (lambda x: x - 1, 0, 500, 1),
        (lambda x: x * x - 2, -5, 5, math.sqrt(2)),  # the ends have the same sign
        (lambda x: np.log(x) if x else -math.inf, 0, 5, 1),
        (lambda x: 1 / (1 - x) - 4 if x < 1 else math.inf, 0, 1, 0.75),
        (lambda x: math.exp(x) - 1e6, -math.inf, math.inf, math.log(1e6)),
        (lambda x: x + 1e12, -math.inf, math.inf, 1e12),
        (lambda x: 1e-30 - 1 / x, 1, math.inf, 1e30),
        (lambda x: x + 77, -math.inf, 5, 77),
    ],
)
def test_ordinary_functions_are_solved_to_the_last_digits(f, lo, hi, root):
    result = pba.find_root(f, lo, hi, maxfev=200)
    assert result.success
    assert abs(result.x) == pytest.approx(root, rel=1e-12)


def test_a_precise_function_needs_few_calls():
    assert errors(roots.PRECISE, range(10), maxfev=30).max() < 1e-5
    for seed in range(10):
        result = roots.PRECISE(seed).solve(maxfev=1000, xtol=0.01)
        assert result.success
        assert result.nfev <= 40


def test_a_sample_size_is_found_in_30_calls():
    assert errors(roots.SAMPLE_SIZE, range(10), maxfev=30).max() <= 1


@pytest.mark.parametrize("hi", [10**6, math.inf])
def test_a_generous_range_on_a_log_scale_costs_little(hi):
    def calls(hi, **options):
        cases = [roots.SAMPLE_SIZE(seed)._replace(hi=hi) for seed in range(10)]
        results = [case.solve(maxfev=500, xtol=3, **options) for case in cases]
        assert all(result.success and abs(result.x - 64) <= 3 for result in results)
        return sum(result.nfev for result in results)

    assert calls(hi, prior="log") < 1.5 * calls(500)


def test_a_latency_with_relative_noise():
    assert np.median(errors(roots.LATENCY, range(30), maxfev=100)) <= 8


def test_a_function_that_is_zero_at_an_end_and_dips_before_it_crosses():
    assert np.median(errors(roots.MAJORITY, range(7), maxfev=20_000)) < 0.005


def test_a_mean_that_rests_on_events_too_rare_to_see_leads_to_no_false_claim():
    # In one of the second ten, all bets at the ends say "no root" early.
    for seed in [*range(10), *range(7_000_005, 7_000_015)]:
        result = roots.OPTION(seed).solve(maxfev=1000)
        assert result.status != "at_bound"
        assert holds(result, 0.25) or not result.success


def test_a_hump_that_crosses_between_ends_of_one_sign_is_not_taken_for_no_root():
    rng = Random(0)
    hump = lambda x: math.exp(-4 * (x - 3) ** 2) + rng.gauss(0, 0.3)  # noqa: E731
    results = [pba.find_root(hump, 0, 10, target=0.5, maxfev=2000) for _ in range(30)]
    reach = math.sqrt(math.log(2)) / 2
    assert sum(abs(abs(result.x - 3) - reach) < 0.05 for result in results) >= 24


def test_a_function_that_fades_at_both_ends():
    assert np.count_nonzero(errors(roots.FADING, range(20), maxfev=1000) < 1) >= 18


def test_rare_spikes_on_an_exact_function_are_waited_for():
    results = [roots.EXACT_WITH_SPIKES(seed).solve(maxfev=1000) for seed in range(10)]
    assert all(result.nfev == 1000 and holds(result, 0.3) for result in results)
    assert np.median([abs(result.x - 0.3) for result in results]) < 0.05


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize("xtol", [None, 1e-2, 1e-9])
def test_a_pole_is_no_root(xtol, noise):
    rng = Random(0)
    result = pba.find_root(lambda x: math.tan(x) + noise * rng.gauss(), 1, 2, maxfev=200, xtol=xtol)
    assert not result.success
    assert "pole" in result.message


def test_a_narrow_lobe_is_no_pole():
    result = pba.find_root(lambda x: x * math.exp(-x * x), -5, 6, maxfev=100, xtol=0.3)
    assert result.success


@pytest.mark.parametrize("maxfev", range(8, 24, 3))
def test_a_budget_too_small_to_confirm_still_goes_to_the_estimate(maxfev):
    result = pba.find_root(lambda x: x * x - 2, 0, 2, maxfev=maxfev)
    assert result.x == pytest.approx(math.sqrt(2), abs=0.01)


@pytest.mark.parametrize("noise", [0, 1e-4])
def test_a_precise_function_with_a_declared_range_is_bracketed(noise):
    rng = Random(0)
    options = {"target": 0.5, "y_range": (-0.1, 1.1), "maxfev": 300}
    result = pba.find_root(lambda x: x * x + noise * rng.gauss(), 0, 1, **options)
    assert result.success
    assert result.x == pytest.approx(math.sqrt(0.5), abs=1e-4)


def test_a_success_has_at_most_half_of_the_range_and_gives_its_width():
    rng = Random(0)
    results = [pba.find_root(lambda x: x - 0.5 + rng.gauss(), 0, 1, maxfev=600) for _ in range(20)]
    successes = [result for result in results if result.success]
    assert 0 < len(successes) < len(results)
    for result in successes:
        assert np.ptp(result.interval) <= 0.5
        assert f"width {np.ptp(result.interval):.3g}" in result.message


@pytest.mark.parametrize("xtol", [1e-3, 1e-10, None])
def test_a_function_that_is_flat_to_all_orders_is_solved_where_it_reaches_zero(xtol):
    def f(x):
        return x * math.exp(-1 / x**2) if x else 0

    result = pba.find_root(f, -1, 4, xtol=xtol, maxfev=100)
    assert result.success
    assert f(result.x) == 0 > f(result.interval[0])
    assert xtol is None or result.nfev <= math.log2(5 / xtol) + 20


@pytest.mark.parametrize("xtol", [1e-6, None])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_stretch_on_which_f_only_touches_the_target_is_passed_over(sign, xtol):
    def f(x):
        return sign * max(abs(x - 0.45) - 0.15, 0) * (x - 0.8)

    result = pba.find_root(f, 0, 1, maxfev=60, xtol=xtol)
    assert result.success
    assert holds(result, 0.8)


def test_a_stretch_at_the_target_has_its_root_at_its_first_point():
    rng = Random(0)
    for _ in range(20):
        first, last = sorted(rng.uniform(0.05, 0.95) for _ in range(2))
        slope = rng.choice([-1, 1]) * 10 ** rng.uniform(-3, 3)

        def f(x, first=first, last=last, slope=slope):
            return slope * (min(x - first, 0) + max(x - last, 0))

        result = pba.find_root(f, 0, 1, maxfev=200, xtol=2**-21)
        assert result.success
        assert holds(result, first)
        assert result.nfev <= 22 + 20


def test_noise_that_grows_a_hundredfold_towards_one_end_does_not_lead_the_search_there():
    # Release 0.2.0 erred by ten times the Cramér–Rao limit in 57% of runs.
    limit = 0.2 / math.sqrt(200)
    assert np.count_nonzero(errors(roots.LOUD_END, range(30), maxfev=200) > 10 * limit) <= 7


def test_a_crossing_within_one_of_several_decades_is_found():
    cases = [roots.faint_crossing_rates(seed) for seed in range(18) if seed % 3]
    found = [abs(math.log(case.solve(maxfev=1000).x / case.root)) < 0.3 for case in cases]
    assert sum(found) >= 9


@pytest.mark.parametrize(("calls", "runs"), [(40, 40), (200, 15), (1000, 15)])
def test_the_root_is_mostly_within_two_standard_errors_and_they_are_not_too_wide(calls, runs):
    # Over thousands of runs the figures are 93%, and 0.46 to 0.63. So this test is tight: a change
    # that moves the seeded runs may fail it by chance, and `calibration.roots` then decides.
    scores = [
        roots.score(kind(seed), calls)
        for kind in roots.SIMULATIONS.values()
        for seed in range(runs)
    ]
    assert np.mean(np.array(scores) <= 2) >= 0.9
    assert np.median(scores) >= 0.4


def test_a_few_rare_events_do_not_pass_for_a_step_with_a_tiny_standard_error():
    rng = Random(0)

    def fails(x):
        return rng.random() < roots.expit(8 * (x - 1) + math.log(0.02 / 0.98))

    case = roots.Case(fails, 0.3, 2.5, 1, {"target": 0.02})
    # Least squares erred by over ten standard errors in a third of these runs.
    assert max(roots.score(case, 40) for _ in range(15)) < 10


def test_the_standard_error_on_a_line_is_near_the_cramer_rao_limit():
    stderrs = [roots.SMOOTH["linear"](seed).solve(maxfev=1000).stderr for seed in range(10)]
    assert 1 < np.median(stderrs) / (0.3 / math.sqrt(1000)) < 1.6


def test_the_standard_error_spans_the_range_while_no_crossing_shows():
    assert pba.RootSearch(0, 8, maxfev=10).result().stderr == 2
    assert pba.find_root(lambda x: x + 1, 0, 8, maxfev=200).stderr == 4


@pytest.mark.parametrize("hi", [5000, math.inf])
def test_the_load_at_which_a_command_fails_half_the_time(hi):
    cases = [roots.LOAD_TEST(seed)._replace(hi=hi) for seed in range(7)]
    results = [case.solve(maxfev=200, y_range=(0, 1)) for case in cases]
    assert all(result.success and holds(result, 800) for result in results)
    assert all(abs(result.x - 800) < 40 for result in results)
    left, right = np.median([result.interval for result in results], axis=0)
    assert 650 < left < right < 950  # The chance rises from 0 at 650 to 1 at 900.


def test_an_infinite_end_moves_outwards_until_its_sign_is_clear():
    rng = Random(0)

    def solve(n):
        def rejects(x):
            return rng.gauss(2.8016 * math.sqrt(x / n)) > 1.96  # Its power is 80% at n.

        return pba.find_root(rejects, 2, math.inf, target=0.8, maxfev=300)

    assert sum(solve(n).success for n in np.geomspace(10, 10_000, 12)) >= 10


def test_passes_and_failures_that_look_like_a_step_are_not_halved_down_to_the_last_digit():
    # That took most of the budget, and nine runs in ten then had no interval.
    cases = map(roots.endless_load_test, range(10))
    assert sum(case.solve(maxfev=100).success for case in cases) >= 7
