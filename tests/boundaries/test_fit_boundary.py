import math
import pickle
import re
from fractions import Fraction as F

import numpy as np
import pytest

import pbaexact as pba
from problems.boundaries import above, above_in_arrays, kink, misses, saddle, wave, worst_miss
from problems.clock import run_on_clock
from tests.helpers import BACKENDS, Recorded


def fitted(surface, dim, budget, seed=0, true_noise=0.1, **options):
    oracle = above_in_arrays(surface, true_noise, seed)
    return pba.fit_boundary(oracle, dim, noise=0.1, budget=budget, vectorized=True, **options)


@pytest.mark.parametrize(
    ("surface", "dim", "budget", "target"), [(wave, 2, 10_000, 1e-8), (saddle, 3, 30_000, 1e-6)]
)
def test_smooth_boundaries_reach_their_accuracy(surface, dim, budget, target):
    points, errors = np.random.default_rng(0).random((5000, dim - 1)), []
    for seed in range(5):
        fit = fitted(surface, dim, budget, seed, smoothness=3)
        assert fit.success
        errors.append(np.abs(fit(points) - surface(*points.T)).mean())
    assert np.median(errors) < target
    truth = surface(*fit.nodes.T)
    assert np.mean((fit.intervals[:, 0] <= truth) & (truth <= fit.intervals[:, 1])) > 0.9


@pytest.mark.parametrize(("dim", "degree"), [(2, 1), (2, 5), (3, 2), (4, 1)])
def test_a_polynomial_of_the_fits_degree_is_reproduced(dim, degree):
    def surface(*base):
        return 5 + sum((k + 1) * x**degree for k, x in enumerate(base)) / 50 + math.prod(base) / 30

    bounds = [(-1, 1.5)] * (dim - 1) + [(0, 10)]
    options = {"noise": 0, "budget": 6000, "smoothness": degree + 0.9, "bounds": bounds}
    fit = pba.fit_boundary(above_in_arrays(surface, 0, 0), dim, vectorized=True, **options)
    points = np.random.default_rng(0).uniform(-1, 1.5, (40, dim - 1))
    worst_line = np.abs(fit.estimates - [surface(*node) for node in fit.nodes]).max()
    assert worst_line < 5e-3
    assert fit(points) == pytest.approx([surface(*point) for point in points], abs=4 * worst_line)
    assert fit(fit.nodes) == pytest.approx(fit.estimates, abs=1e-12)


def test_a_rough_boundary_is_fitted_by_constants():
    fit = pba.fit_boundary(
        above(lambda t: 0.3 + 0.4 * (t > 0.4)), 2, noise=0.1, budget=3000, smoothness=0.5
    )
    assert fit.degree == 0
    assert fit([0, 0.38, 0.42, 1]) == pytest.approx([0.3, 0.3, 0.7, 0.7], abs=0.02)
    assert fit.predict([[0.1, 0.5], [0.9, 0.5]]).tolist() == [True, False]


@pytest.mark.parametrize(
    "fit", [pba.fit_hyperplane, lambda *a, **k: pba.fit_boundary(*a, smoothness=2, **k)]
)
@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("true_noise", [0.1, 0.5])
def test_the_least_budget_that_an_error_names_works_and_none_is_exceeded(fit, dim, true_noise):
    with pytest.raises(ValueError, match="too small") as refusal:
        fit(bool, dim, noise=0.1, budget=20)
    least = int(re.search(r"at least ([\d,]+)", str(refusal.value))[1].replace(",", ""))
    for budget in (least, least + 1, 1777):
        oracle = Recorded(above(lambda *base: F(2, 5), true_noise))
        result = fit(oracle, dim, noise=0.1, budget=budget)
        assert result.nfev == len(oracle.calls) <= budget
        assert result.success == (true_noise == 0.1)


@pytest.mark.parametrize("surface", [lambda t: 0.5 + 0.52 * np.sin(2 * np.pi * t), lambda t: 2 + t])
def test_a_boundary_that_leaves_the_box_is_reported_with_its_lines(surface):
    fit = fitted(surface, 2, 8000, smoothness=3)
    heights = surface(fit.nodes[:, 0])
    assert (fit.success, fit.status) == (False, "at_bound")
    assert "leaves the box" in fit.message
    assert np.mean(fit.outside != ((heights < 0) | (heights > 1))) < 0.02


@pytest.mark.parametrize(
    ("surface", "dim"), [(lambda t: t, 2), (lambda t: (2 * t - 1) ** 2, 2), (np.multiply, 3)]
)
def test_a_boundary_that_only_touches_the_box_is_a_success(surface, dim):
    fit = fitted(surface, dim, 500 * dim)
    assert fit.success
    assert not fit.outside.any()
    assert worst_miss(fit, surface) <= fit.error < 1e-3


@pytest.mark.parametrize("noise", [0, 0.01])
def test_probing_the_edges_leaves_the_check_its_calls(noise):
    # With so little noise, the check has no calls in hand for bad luck.
    for surface, dim in (np.log1p, 2), (np.multiply, 3):
        assert pba.fit_boundary(above(surface, noise), dim, noise=noise, budget=250 * dim).success


def test_a_boundary_that_leaves_the_box_over_less_than_a_cell_is_reported_if_a_spot_finds_it():
    # The grid is too coarse for all corners of a cell to be outside.
    def surface(*base):
        return 0.1 + 1.7 * np.mean(base, axis=0)

    fit = fitted(surface, 5, 700)
    assert fit.status == "at_bound"
    assert 0 < fit.outside.sum() < 2**4


def test_an_oracle_that_is_noisier_only_near_the_boundary_is_reported():
    rng = np.random.default_rng(0)

    def oracle(x):
        return (x[1] >= wave(x[0])) != (
            rng.random() < (0.3 if abs(x[1] - wave(x[0])) < 0.01 else 0)
        )

    fit = pba.fit_boundary(oracle, 2, noise=0.1, budget=10_000, smoothness=3)
    assert fit.status == "unconfirmed"
    assert "higher noise" in fit.message


def parabola(x):
    return 4 * x[1] >= 1 + x[0] ** 2


@pytest.mark.parametrize("backend", BACKENDS, ids=str)
def test_every_backend_fits_alone_and_on_workers(backend):
    alone, shared = (
        pba.fit_boundary(
            parabola, 2, noise=0.1, budget=400, smoothness=2, backend=backend, workers=count
        )
        for count in (1, 2)
    )
    assert alone.success
    assert shared.success
    assert pickle.loads(pickle.dumps(shared))(0.5) == pytest.approx(5 / 16, abs=1e-5)
    assert alone.line(3).backend == str(backend)
    assert float(alone.line(3).ask()) == pytest.approx(alone.estimates[3], abs=1e-15)


def far_from_zero(x):
    return 4 * x[1] >= 1 + (x[0] - 10**20)


@pytest.mark.parametrize("fit", [pba.fit_boundary, pba.fit_hyperplane])
def test_mpf_points_reach_workers_unrounded(fit):
    bounds = [(10**20, 10**20 + 1), (0, 1)]
    result = fit(
        far_from_zero, 2, noise=0.1, budget=600, bounds=bounds, backend="mpmath", workers=2
    )
    assert result.success
    heights = result([10**20 + F(0), 10**20 + F(1, 3)]).astype(float)
    assert heights == pytest.approx([1 / 4, 1 / 3], abs=1e-8)


def test_the_error_covers_the_rounding_of_the_heights_to_floats():
    height, bounds = 10**12 + F(1, 3), [(0, 1), (10**12, 10**12 + 1)]
    oracle = above(lambda t: height)
    fit = pba.fit_boundary(oracle, 2, noise=0.1, budget=600, bounds=bounds, backend="exact")
    assert abs(F(fit(0.5)) - height) <= fit.error < 1e-3


@pytest.mark.parametrize("dim", [2, 4])
def test_lost_lines_are_mended(dim):
    # Without the neighbours' evidence, one run in eight has such a line in four dimensions.
    for seed in range(25):
        fit = fitted(kink, dim, 3000, seed, smoothness=1)
        assert np.abs(fit.estimates - kink(*fit.nodes.T)).max() < 0.05


@pytest.mark.parametrize("budget", [270, 310, 350])
def test_a_few_lines_do_not_take_all_the_calls_of_an_oracle_without_noise(budget):
    # Twelve lines can get 16 answers each, and so find their heights to 2^-17.
    fit = pba.fit_boundary(lambda x: x[1] >= x[0] ** 2, 2, noise=0, budget=budget)
    assert fit.success
    assert np.abs(fit.estimates - fit.nodes[:, 0] ** 2).max() < 1e-4


def test_a_noise_of_twice_the_declared_one_is_no_success():
    fits = [fitted(wave, 2, 2000, seed, true_noise=0.2, smoothness=3) for seed in range(15)]
    assert {fit.status for fit in fits} == {"unconfirmed"}
    assert all("noise" in fit.message and fit.error == math.inf for fit in fits)


def test_a_kink_is_fitted_at_any_smoothness():
    for smoothness in (1, 20, None):
        fit = fitted(kink, 2, 3000, smoothness=smoothness)
        assert worst_miss(fit, kink) <= fit.error < 0.02


def test_the_error_bounds_a_kink_wherever_it_lies_in_its_cell():
    # A high degree wins on these, and the middle of a cell is then the hardest place.
    for seed, centre in enumerate(np.linspace(0.37, 0.38, 16)):

        def surface(t, centre=centre):
            return 0.3 + np.abs(t - centre) / 2

        fit = fitted(surface, 2, 3000, seed)
        assert fit.error >= abs(fit(centre) - 0.3)


HARD = {
    "wave": (2, wave),
    "jump": (2, lambda t: 0.3 + 0.2 * (t > 0.61) + t / 10),
    "cusp on the rim": (2, lambda t: 0.2 + 0.6 * np.sqrt(t)),
    "saddle": (3, saddle),
    "ridge": (3, lambda s, t: 0.3 + np.abs(s - 2 * t + 0.4) / 4),
    "bowl": (5, lambda *base: 0.2 + sum(np.cos(x) for x in base) / 8),
}


@pytest.mark.parametrize("name", HARD)
def test_the_error_bounds_the_true_one_and_is_near_it(name):
    dim, surface = HARD[name]
    # The bowl's true error is that of its unluckiest line, which varies tenfold between runs.
    runs = 40 if name == "bowl" else 3
    fits = [fitted(surface, dim, 1500 * dim, seed) for seed in range(runs)]
    assert all(fit.success for fit in fits)
    ratios = [fit.error / worst_miss(fit, surface) for fit in fits]
    assert min(ratios) >= 1
    assert np.median(ratios) < 30


@pytest.mark.parametrize(
    "feature",
    [lambda t: np.abs(t) / 2 - 0.2, lambda t: 0.3 * np.tanh(40 * t)],
    ids=["kink", "step"],
)
def test_the_error_bounds_that_of_a_narrow_feature_and_is_near_it(feature):
    # The true error depends on where the feature lies in its cell, so it is moved from run to run.
    ratios = []
    for seed, centre in enumerate(np.random.default_rng(0).uniform(0.1, 0.9, 20)):

        def surface(t, centre=centre):
            return 0.5 + feature(t - centre)

        fit = fitted(surface, 2, 3000, seed)
        assert fit.success
        ratios.append(fit.error / worst_miss(fit, surface))
    assert min(ratios) >= 1
    assert np.median(ratios) < 30


@pytest.mark.parametrize("surface", [kink, wave, lambda t: 0.3 + np.abs(t - 0.4) ** 2.5])
def test_the_answers_choose_the_smoothness_as_well_as_any_user(surface):
    points = np.linspace(0, 1, 2001)

    def error(smoothness):
        fits = (fitted(surface, 2, 1500, seed, smoothness=smoothness) for seed in range(5))
        return np.median([np.abs(fit(points) - surface(points)).mean() for fit in fits])

    assert error(None) < 3 * min(map(error, (1, 3, 9)))


def test_lines_recover_from_forecasts_that_are_far_out():
    # To a fit at 1e-10, the steps of float32 are surprises of hundreds of scales.
    for seed in range(3):
        fit = fitted(lambda t: (0.3 + 0.4 * t * t).astype(np.float32), 2, 10_000, seed)
        assert fit.error < 1e-5


def test_a_fit_is_no_success_until_it_has_passed_its_check():
    search, oracle = pba.BoundarySearch(2, noise=0.1, budget=300), above(kink)
    while not search.done:
        assert (search.result().status, search.result().error) == ("budget_exhausted", math.inf)
        for x in search.ask(40):
            search.tell(oracle(x), at=x)
    assert search.result().success


@pytest.mark.parametrize("fit", [pba.fit_boundary, pba.fit_hyperplane])
def test_a_run_that_fails_keeps_its_answers_and_goes_on(fit, tmp_path):
    path, options = tmp_path / "fit.json", {"noise": 0.1, "budget": 600}
    oracle = Recorded(above(lambda t: (1 + t) / 3), fail_at=400, error=OSError)
    with pytest.raises(OSError) as failure:  # noqa: PT011
        fit(oracle, 2, checkpoint=path, **options)
    assert failure.value.search.nfev == pba.load(path).nfev == 400
    resumed = fit(oracle, 2, checkpoint=path, **options)
    unbroken = fit(above(lambda t: (1 + t) / 3), 2, **options)
    assert (resumed.nfev, resumed.error) == (len(oracle.calls), unbroken.error)

    longer = fit(oracle, 2, checkpoint=path, noise=0.1, budget=2000)
    assert longer.nfev == len(oracle.calls) <= 2000
    assert longer.error < resumed.error / 100


@pytest.mark.parametrize("slowest", [1, 10])
def test_eight_workers_are_kept_busy(slowest):
    rng, durations, errors = np.random.default_rng(0), [], []

    def duration(answer):
        durations.append(slowest ** rng.random())
        return durations[-1]

    for seed in range(10):
        durations.clear()
        search = pba.BoundarySearch(2, noise=0.1, budget=800)
        elapsed = run_on_clock(search, above(wave, rng=seed), 8, duration)
        assert sum(durations) / elapsed > 7
        errors.append(search.result().error)
    # About one fit in 25 loses a line to a run of lies, and rightly claims a larger error.
    assert sum(error < 1e-3 for error in errors) >= 9


def test_a_vectorized_oracle_costs_a_smooth_fit_little_accuracy():
    # Its answers come eight at a time, and that must not force a first grid that is too fine.
    in_arrays = [fitted(wave, 2, 670, seed) for seed in range(12)]
    singly = [
        pba.fit_boundary(above(wave, rng=seed), 2, noise=0.1, budget=670) for seed in range(12)
    ]
    errors = [np.median([misses(fit, wave).mean() for fit in fits]) for fits in (in_arrays, singly)]
    assert errors[0] < 3 * errors[1]


def test_a_vectorized_oracle_gets_large_arrays_within_the_bounds():
    bounds, sizes = [(0.1, 0.3), (-7, 0.7), (2, 3.1)], []

    def oracle(points):
        sizes.append(len(points))
        assert ((points >= [0.1, -7, 2]) & (points <= [0.3, 0.7, 3.1])).all()
        return points[:, 2] >= 2.5 + points[:, 0] * np.sin(points[:, 1])

    fit = pba.fit_boundary(oracle, 3, noise=0.1, budget=100_000, bounds=bounds, vectorized=True)
    assert fit([0.2, -3]) == pytest.approx(2.5 + 0.2 * np.sin(-3), abs=fit.error)
    assert (fit.success, sum(sizes)) == (True, fit.nfev)
    assert np.mean(sizes) > 100


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (
            lambda: pba.fit_hyperplane(
                bool, 3, noise=0.1, budget=9999, anchors=[(0, 0), (0.5, 0.5), (1, 1)]
            ),
            "dependent",
        ),
        (
            lambda: pba.fit_hyperplane(bool, 3, noise=0.1, budget=9999, anchors=[(0, 0), (1, 0)]),
            "from 3 to",
        ),
        (
            lambda: pba.fit_hyperplane(bool, 2, noise=0.1, budget=9999, anchors=[0, 2]),
            "within the bounds",
        ),
        (
            lambda: pba.fit_boundary(
                bool, 2, noise=0.1, budget=999, bounds=[(10**20, 10**20 + 1), (0, 1)]
            ),
            "cannot resolve",
        ),
        (
            lambda: pba.BoundarySearch(
                2, noise=0.1, budget=999, bounds=[(0, 1), (0, "1e400")], backend="exact"
            ),
            "do not fit in floats",
        ),
        (lambda: pba.BoundarySearch(2, noise=0.1, budget=999).tell(1, at=(0, 2)), "outside"),
        (lambda: pba.BoundarySearch(2, noise=0.1, budget=999).tell(1, at=0.5), "2 coordinates"),
        (lambda: pba.fit_hyperplane(bool, 1, noise=0.1, budget=9999), "dim=1"),
        (lambda: pba.fit_boundary(bool, 2, noise=0.1, budget=999, smoothness=0), "smoothness=0"),
        (
            lambda: pba.fit_boundary(bool, 2, noise=0.1, budget=999, smoothness=np.inf),
            "fit_hyperplane",
        ),
        (
            lambda: pba.fit_boundary(bool, 2, noise=0.1, budget=999, smoothness=1, bounds=(0, 1)),
            "2 pairs",
        ),
        (
            lambda: pba.fit_boundary(parabola, 2, noise=0.1, budget=999, smoothness=1)([1.5]),
            "outside the box",
        ),
        (
            lambda: pba.fit_boundary(parabola, 2, noise=0.1, budget=999, smoothness=1)([[0, 0]]),
            "shape",
        ),
        (
            lambda: pba.fit_boundary(bool, 2, noise=0.1, budget=999, confidence="0." + "9" * 400),
            "confidence.*too close to 1",
        ),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_a_fit_whose_budget_is_lowered_to_its_calls_advises_a_higher_one():
    search = pba.BoundarySearch(2, noise=0.1, budget=5000)
    for _ in range(600):
        search.tell(search.ask()[1] >= 0.4)
    assert "go on" in search.result().message
    search.set_goal(budget=600)
    assert search.done
    assert "raise the budget" in search.result().message


@pytest.mark.parametrize("fit", [pba.fit_boundary, pba.fit_hyperplane])
@pytest.mark.parametrize("vectorized", [False, True])
def test_an_oracle_that_is_true_below_gives_the_same_surface(fit, vectorized, tmp_path):
    def run(increasing, **options):
        make = above_in_arrays if vectorized else above
        rising = make(lambda t: (1 + t) / 3, 0.1, 0)
        options |= {"noise": 0.1, "budget": 500, "increasing": increasing, "vectorized": vectorized}
        return fit(lambda x: rising(x) == increasing, 2, **options)

    rising, falling = run(True), run(False, checkpoint=tmp_path / "fit.json")
    loaded = pba.load(tmp_path / "fit.json").result()
    assert rising.success
    for other in falling, loaded:
        assert (other.message, other(0.3)) == (rising.message, rising(0.3))
        assert other.predict([[0.5, 0.4], [0.5, 0.6]]).tolist() == [True, False]


@pytest.mark.parametrize("fit", [pba.fit_boundary, pba.fit_hyperplane])
def test_an_oracle_in_the_other_direction_is_no_success_and_the_message_says_so(fit):
    for seed in range(3):
        oracle = pba.noisy(lambda x: 3 * x[1] < 1 + x[0], 0.1, rng=seed)
        result = fit(oracle, 2, noise=0.1, budget=1000)
        assert not result.success
        assert "increasing=False" in result.message


def test_digits_cover_the_points_that_are_asked():
    assert pba.BoundarySearch(2, noise=0.1, budget=500).digits == 17
    search = pba.HyperplaneSearch(2, noise=0.1, budget=1000)
    while not search.done:
        x, height = (F(pba.digits(coordinate, search.digits)) for coordinate in search.ask())
        search.tell(7 * height >= 2 * x + 1)
    assert search.result().error < 1e-80


@pytest.mark.parametrize(("periods", "budget"), [(2, 400), (4, 700), (8, 2000), (16, 5000)])
def test_a_wave_with_a_round_number_of_periods_is_not_taken_for_flat(periods, budget):
    def surface(t):
        return 0.5 + 0.2 * np.sin(2 * np.pi * periods * t)

    fit = fitted(surface, 2, budget)
    assert fit.success
    assert misses(fit, surface).mean() < 0.01


def test_a_first_grid_for_one_call_at_a_time_has_lines_enough_to_see_a_wave():
    def surface(t):
        return 0.5 + 0.2 * np.sin(6 * np.pi * t)

    fit = pba.fit_boundary(above(surface), 2, noise=0.1, budget=700)
    assert fit.success
    assert misses(fit, surface).mean() < 0.01


def test_a_low_smoothness_finds_a_narrow_peak_on_a_flat_boundary():
    for centre in (0.2, 0.37, 0.71):

        def surface(t, centre=centre):
            return 0.3 + 0.3 * np.maximum(0, 1 - 100 * np.abs(t - centre))

        assert fitted(surface, 2, 2000, smoothness=1)(centre) > 0.4


def test_a_constant_boundary_without_noise_is_within_its_error():
    fit = pba.fit_boundary(lambda x: x[1] >= 0.5, 2, noise=0, budget=1000)
    assert worst_miss(fit, lambda t: 0.5) <= fit.error < 1e-13
