import pickle
import re
from fractions import Fraction as F

import numpy as np
import pytest

import pbaexact as pba
from tests.helpers import BACKENDS, Recorded, exactly


def wave(t):
    return 0.5 + 0.25 * np.sin(2 * np.pi * t) + 0.1 * t


def saddle(s, t):
    return 0.5 + 0.2 * np.sin(np.pi * s) * np.cos(np.pi * t) + 0.1 * s * t


def above(surface, noise=0.1, rng=0):
    return pba.noisy(lambda x: x[-1] >= surface(*x[:-1]), noise, rng=rng)


def plane(*terms):
    return lambda *base: sum(a * x for a, x in zip(terms, (*base, 1), strict=True))


@pytest.mark.parametrize(
    ("surface", "dim", "budget", "target"), [(wave, 2, 10_000, 1e-7), (saddle, 3, 30_000, 5e-6)]
)
def test_smooth_boundaries_reach_their_accuracy(surface, dim, budget, target):
    points, errors = np.random.default_rng(0).random((5000, dim - 1)), []
    for seed in range(5):
        fit = pba.fit_boundary(
            above(surface, rng=seed), dim, noise=0.1, budget=budget, smoothness=3
        )
        assert fit.success
        errors.append(np.abs(fit(points) - surface(*points.T)).mean())
    assert np.median(errors) < target
    truth = surface(*fit.nodes.T)
    assert np.mean((fit.intervals[:, 0] <= truth) & (truth <= fit.intervals[:, 1])) > 0.9


@pytest.mark.parametrize(("dim", "degree"), [(2, 1), (2, 5), (3, 2), (4, 1)])
def test_a_polynomial_of_the_fits_degree_is_reproduced(dim, degree):
    def surface(*base):
        return 5 + sum((k + 1) * x**degree for k, x in enumerate(base)) / 50 + np.prod(base) / 30

    bounds = [(-1, 1.5)] * (dim - 1) + [(0, 10)]
    fit = pba.fit_boundary(
        above(surface, 0), dim, noise=0, budget=6000, smoothness=degree + 0.9, bounds=bounds
    )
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
    fit = pba.fit_boundary(above(surface), 2, noise=0.1, budget=8000, smoothness=3)
    heights = surface(fit.nodes[:, 0])
    assert (fit.success, fit.status) == (False, "at_bound")
    assert "leaves the box" in fit.message
    assert np.mean(fit.outside != ((heights < 0) | (heights > 1))) < 0.02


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
            parabola, 2, noise=0.1, budget=4000, smoothness=2, backend=backend, workers=count
        )
        for count in (1, 2)
    )
    assert alone.success
    assert shared.success
    assert pickle.loads(pickle.dumps(shared))(0.5) == pytest.approx(5 / 16, abs=1e-6)
    assert alone.line(3).backend == str(backend)
    assert float(alone.line(3).ask()) == pytest.approx(alone.estimates[3], abs=1e-15)


def worst_error(fit, terms):
    found = (*fit.coefficients, fit.intercept)
    return max(abs(exactly(a) - b) for a, b in zip(found, terms, strict=True))


def test_a_hyperplane_in_four_dimensions_is_right_to_a_thousand_digits():
    terms = F(1, 7), F(-1, 5), F(2, 9), F(1, 3)
    fit = pba.fit_hyperplane(above(plane(*terms)), 4, noise=0.1, budget=30_000)
    assert fit.success
    assert fit.anchors == ((0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1))
    assert worst_error(fit, terms) < F(1, 10**1000)
    assert abs(fit([[F(1, 2), 0, 1]])[0] - plane(*terms)(F(1, 2), 0, 1)) < F(1, 10**999)
    assert fit(np.ones((2, 3))) == pytest.approx([float(sum(terms))] * 2)
    for anchor, (low, high) in zip(fit.anchors, fit.intervals, strict=True):
        assert low < plane(*terms)(*anchor) < high


@pytest.mark.parametrize(
    "terms",
    [(F(1, 2), 0), (F(2), F(1, 3)), (30, F(-7, 3), -11), (1, -1, 1, F(19, 10)), (-500, F(201))],
    ids=["through a corner", "leaves at an anchor", "steep", "cuts one corner", "very steep"],
)
def test_a_hyperplane_that_leaves_the_box_at_an_anchor_is_still_found(terms):
    fit = pba.fit_hyperplane(above(plane(*terms)), len(terms), noise=0.1, budget=5000)
    assert fit.success
    assert worst_error(fit, terms) < 1e-80


@pytest.mark.parametrize(
    ("backend", "error"), [("exact", 1e-40), ("mpmath", 1e-40), ("float", 1e-13)]
)
def test_the_users_anchors_are_fitted_by_least_squares(backend, error):
    terms, anchors = (F(1, 2), F(-1, 3), 4), [(1, 1), (2, -1), (3, 0.5), ("3/2", 0)]
    oracle = pba.noisy(lambda x: exactly(x[2]) >= plane(*terms)(*map(exactly, x[:2])), 0.1, rng=0)
    bounds = [(1, 3), (-1, 1), (0, 10)]
    fit = pba.fit_hyperplane(
        oracle, 3, noise=0.1, budget=3000, anchors=anchors, bounds=bounds, backend=backend
    )
    assert (fit.success, len(fit.anchors)) == (True, 4)
    assert worst_error(fit, terms) < error


@pytest.mark.parametrize(
    ("oracle", "status"),
    [
        (above(plane(F(1, 5), 3)), "at_bound"),
        (above(lambda t: (1 + 4 * t * (1 - t) * (1 - 2 * t)) / 2), "unconfirmed"),
        (above(plane(0.2, 0.3)), "precision_exhausted"),
        (above(plane(F(1, 5), F(1, 3)), noise=0.5), "unconfirmed"),
    ],
    ids=["outside", "curved", "computes in floats", "coin"],
)
def test_a_hyperplane_is_not_silently_wrong(oracle, status):
    assert pba.fit_hyperplane(oracle, 2, noise=0.1, budget=2000).status == status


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
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
