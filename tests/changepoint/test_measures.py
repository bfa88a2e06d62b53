"""`measure=True`: where a noisy number steps."""

import math
import random
from decimal import Decimal
from statistics import fmean

import numpy as np
import pytest

from pbaexact import SKIP, IntegerSearch, bisect_integers
from pbaexact._changepoint.drift import drift
from problems.changepoint import sometimes_slow, timing


def runs(count, root=111, maxfev=None, **options):
    oracles = (timing(random.Random(seed), root, **options) for seed in range(count))
    return [bisect_integers(oracle, 0, 299, measure=True, maxfev=maxfev) for oracle in oracles]


def test_a_step_of_two_deviations_is_found_among_outliers():
    results = runs(12, step=0.04)
    assert sum(result.success and result.x == 111 for result in results) >= 11
    assert fmean(result.nfev for result in results) <= 80
    assert np.mean([result.levels for result in results], 0) == pytest.approx((1, 1.04), abs=0.01)
    assert results[0].rates is None


def test_a_clear_step_reaches_a_high_confidence_in_few_calls():
    oracles = (timing(random.Random(seed), 111, step=0.2) for seed in range(5))
    results = [bisect_integers(o, 0, 299, measure=True, confidence=1 - 1e-6) for o in oracles]
    assert [(result.x, result.success) for result in results] == [(111, True)] * 5
    assert fmean(result.nfev for result in results) <= 80


def test_a_drift_larger_than_the_step_does_not_hide_it():
    results = runs(4, step=0.04, drift=lambda call: call / 500)
    assert sum(result.success and result.x == 111 for result in results) >= 3


@pytest.mark.parametrize("scatter", [0, 0.02])
def test_no_step_is_no_success_even_if_builds_differ(scatter):
    assert not any(result.success for result in runs(2, maxfev=250, step=0, scatter=scatter))


@pytest.mark.parametrize(
    ("speeds", "is_clear"),
    [
        # Among so few builds, normal scatter makes a step of five differences in over 2% of runs.
        ([1, 1.01, 1.06], False),
        ([1, 1.01, 1.06, 1.05], False),
        ([1, 1.01, 2], True),
        ([1, 1.01, 1.3, 1.29], True),
    ],
)
def test_among_few_builds_a_step_must_be_larger(speeds, is_clear):
    rng = random.Random(0)
    result = bisect_integers(lambda k: rng.gauss(speeds[k], 1e-3), 0, len(speeds) - 1, measure=True)
    assert (result.x, result.success) == (2, is_clear)


def test_a_step_well_above_the_scatter_between_builds_is_found():
    assert [(r.x, r.success) for r in runs(3, step=0.2, scatter=0.02)] == [(111, True)] * 3


@pytest.mark.parametrize(("scale", "shift"), [(1e-300, 0), (1e300, 0), (1, 1e9), (1, -5), (-1, 0)])
def test_the_scale_does_not_matter(scale, shift):
    rng = random.Random(0)
    result = bisect_integers(
        lambda k: shift + scale * rng.gauss(10 + (k >= 40), 0.1),
        0,
        99,
        measure=True,
        increasing=scale > 0,
    )
    assert (result.x, result.success) == (40, True)
    assert [(level - shift) / scale for level in result.levels] == pytest.approx([10, 11], abs=0.2)


@pytest.mark.parametrize("root", [1, 2, 50, 99])
@pytest.mark.parametrize(("before", "after"), [(0, 1), (4096, 4097)])
def test_a_number_without_noise_is_searched_in_few_calls(root, before, after):
    result = bisect_integers(lambda k: after if k >= root else before, 0, 99, measure=True)
    assert (result.x, result.success, result.levels) == (root, True, pytest.approx((before, after)))
    assert result.nfev <= 40


@pytest.mark.parametrize("root", [7, 123, 400])
def test_a_large_step_is_found_among_many_small_ones(root):
    result = bisect_integers(lambda k: 37 * k + 50_000 * (k >= root), 0, 499, measure=True)
    assert (result.x, result.success) == (root, True)


def test_a_step_is_found_in_times_with_two_modes():
    rng = random.Random(0)
    result = bisect_integers(
        lambda k: rng.gauss(10 + (k >= 50), 0.1) + 3 * (rng.random() < 0.3), 0, 199, measure=True
    )
    assert (result.x, result.success) == (50, True)


def test_early_outliers_do_not_hide_a_small_step():
    rng, outliers = random.Random(0), iter([0, 2, 0, 0, 1, 2])
    result = bisect_integers(
        lambda k: rng.gauss(1 + 0.06 * (k >= 50), 0.02) + next(outliers, 0), 0, 199, measure=True
    )
    assert (result.x, result.success) == (50, True)


@pytest.mark.parametrize(
    "value",
    [
        lambda rng, late: round(0.1 + 0.005 * late + rng.normal(0, 0.002), 2),
        lambda rng, late: 10 + 10 * (late and rng.random() < 0.5),
        lambda rng, late: int(rng.poisson(0.5)) if late else 0,
    ],
)
def test_a_step_is_found_where_most_values_are_equal(value):
    results = [
        bisect_integers(lambda k, rng=rng: value(rng, k >= 40), 0, 100, measure=True)
        for rng in map(np.random.default_rng, range(5))
    ]
    assert sum(result.success and result.x == 40 for result in results) >= 4


def test_of_two_slowdowns_one_is_named_as_a_part():
    rng = random.Random(0)
    result = bisect_integers(lambda k: rng.gauss((k >= 50) + (k >= 150), 0.1), 0, 199, measure=True)
    assert result.x in (50, 150)
    assert "only part" in result.message


def test_a_step_down_is_called_reversed():
    rng = random.Random(0)
    result = bisect_integers(lambda k: rng.gauss(10 - (k >= 40), 0.1), 0, 99, measure=True)
    assert result.status == "at_bound"
    assert "increasing=False" in result.message


def test_measurements_and_skips_survive_a_checkpoint(tmp_path):
    def run(oracle, **options):
        return bisect_integers(oracle, 0, 99, measure=True, checkpoint=tmp_path / "s", **options)

    rng = random.Random(0)
    first = run(lambda k: SKIP if k % 7 == 0 else rng.gauss(k >= 40, 0.2), maxfev=9)
    assert IntegerSearch.load(tmp_path / "s").answers == first.search.answers
    assert run(lambda k: rng.gauss(k >= 40, 0.2)).x == 40


@pytest.mark.parametrize("answer", [True, None, "1.5", math.nan, Decimal("NaN"), 10**400])
def test_what_is_no_measurement_is_refused(answer):
    with pytest.raises((TypeError, ValueError), match=r"measurement.*SKIP"):
        IntegerSearch(0, 9, measure=True).tell(answer)


@pytest.mark.parametrize("size", [0, 5])
def test_a_drift_is_recovered_apart_from_the_sites_levels_and_outliers(size):
    rng = np.random.default_rng(0)
    sites, course = rng.integers(8, size=200), size * np.sin(np.arange(200) / 30)
    values = 10 * sites + course + rng.normal(size=200) + 100 * (rng.random(200) < 0.05)
    assert np.std(drift(sites, values) - course) <= size / 10


def test_a_quarter_of_the_runs_turning_slow_is_found_and_shown():
    result = bisect_integers(sometimes_slow(random.Random(1), 70), 0, 199, measure=True)
    assert (result.x, result.success) == (70, True)
    assert result.levels == pytest.approx((40, 0.75 * 40 + 0.25 * 85), rel=0.15)
    assert "share of values above" in result.message


@pytest.mark.parametrize("increasing", [True, False])
def test_a_timeout_counts_as_slower_than_any_value(increasing, tmp_path):
    rng, path = random.Random(0), tmp_path / "state.json"

    def seconds(k):
        return math.inf if (k >= 40) == increasing else rng.gauss(10, 0.2)

    result = bisect_integers(seconds, 0, 99, measure=True, increasing=increasing, checkpoint=path)
    assert (result.x, result.success) == (40, True)
    assert sorted(result.levels) == pytest.approx([10, math.inf], abs=0.3)
    assert "a timeout" in result.message
    assert "Infinity" not in path.read_text()
    assert IntegerSearch.load(path).result() == result


def test_no_change_is_not_said_before_min_step_is_ruled_out():
    def run(min_step):
        oracle = timing(random.Random(0), 20, step=0, noise=0.15, outliers=0)
        return bisect_integers(oracle, 0, 39, measure=True, min_step=min_step, maxfev=600)

    assert run(0.02).status == "budget_exhausted"
    coarse = run(0.3)
    assert coarse.status == "at_bound"
    assert "rules out a step of 30%" in coarse.message


def test_a_coarser_min_step_is_ruled_out_in_fewer_calls():
    oracles = (timing(random.Random(seed), 0, step=0, noise=0.05, outliers=0) for seed in range(3))
    results = [bisect_integers(oracle, 0, 199, measure=True, min_step=0.5) for oracle in oracles]
    assert all(result.status == "at_bound" for result in results)
    # It takes 20 quiet runs to rule out a slow fifth at the last build: 0.8^20 is about 1/80.
    assert fmean(result.nfev for result in results) <= 60


@pytest.mark.parametrize("hi", [1, 9, 99])
@pytest.mark.parametrize("value", [0, 7.5, math.inf])
def test_a_constant_has_no_change(value, hi):
    result = bisect_integers(lambda k: value, 0, hi, measure=True, maxfev=40)
    assert (result.status, result.levels) == ("at_bound", (value, value))


def test_a_last_build_that_is_slowest_by_its_own_speed_is_no_culprit():
    rng = random.Random(0)
    speeds = [0.94, 0.92, 0.91, 0.99, 1.03, 1.02, 0.97, 0.97, 0.91, 0.92, 1.03, 1.1]
    result = bisect_integers(lambda k: rng.gauss(speeds[k], 0.01), 0, 11, measure=True)
    assert "scatter between builds" in result.message


@pytest.mark.parametrize(("root", "hi"), [(1, 1), (2, 3), (1, 99), (99, 99)])
def test_a_large_step_is_found_with_few_builds_on_one_side(root, hi):
    result = bisect_integers(timing(random.Random(0), root, step=0.3), 0, hi, measure=True)
    assert (result.x, result.success) == (root, True)
