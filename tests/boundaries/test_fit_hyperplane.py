from fractions import Fraction as F
from functools import cache
from itertools import product

import numpy as np
import pytest

import pbaexact as pba
from problems import boundaries
from problems.boundaries import plane
from problems.clock import run_on_clock
from tests.helpers import exactly


def above(surface, noise=0.1, rng=0):
    # Nearly all calls are over a few anchors.
    return boundaries.above(cache(surface), noise, rng)


def worst_error(fit, terms):
    found = (*fit.coefficients, fit.intercept)
    return max(abs(exactly(a) - b) for a, b in zip(found, terms, strict=True))


def test_a_hyperplane_in_four_dimensions_is_right_to_a_thousand_digits():
    terms = F(1, 7), F(-1, 5), F(2, 9), F(1, 3)
    fit = pba.fit_hyperplane(above(plane(*terms)), 4, noise=0.1, budget=30_000)
    assert fit.success
    assert fit.anchors == ((0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1))
    assert worst_error(fit, terms) <= fit.error < F(1, 10**1000)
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
    fit = pba.fit_hyperplane(above(plane(*terms)), len(terms), noise=0.1, budget=1100 * len(terms))
    assert fit.success
    assert worst_error(fit, terms) < 1e-80


def test_a_hyperplane_through_the_first_corner_is_found_if_the_oracle_is_false_on_it():
    oracle = pba.noisy(lambda x: x[0] - 2 * x[1] + x[2] > 0, 0.05, rng=1)
    fit = pba.fit_hyperplane(oracle, 3, noise=0.05, budget=900, bounds=[(-1, 1)] * 3)
    assert fit.success
    assert worst_error(fit, (-1, 2, 0)) <= fit.error < 1e-10


@pytest.mark.parametrize(
    ("backend", "error"), [("exact", 1e-40), ("mpmath", 1e-40), ("float", 1e-13)]
)
def test_the_users_anchors_are_fitted_by_least_squares(backend, error):
    terms, anchors = (F(1, 2), F(-1, 3), 4), [(1, 1), (2, -1), (3, 0.5), ("3/2", 0)]
    height = cache(lambda base: plane(*terms)(*map(exactly, base)))
    oracle = pba.noisy(lambda x: exactly(x[2]) >= height(x[:2]), 0.1, rng=0)
    bounds = [(1, 3), (-1, 1), (0, 10)]
    fit = pba.fit_hyperplane(
        oracle, 3, noise=0.1, budget=2200, anchors=anchors, bounds=bounds, backend=backend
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
    ("dim", "surface"),
    [
        (3, lambda s, t: min(F(1, 5) + (s + t) / 3, F(3, 5))),
        (5, lambda *base: F(1, 3) + max(0, base[0] - base[1] + base[2] + base[3] - F(29, 10))),
        (2, lambda t: F(1, 3) + max(0, F(1, 5) - abs(t - F(3, 4))) / 10**30),
    ],
    ids=["bent beyond the anchors", "one corner turned up", "a slight bump inside"],
)
def test_a_bend_anywhere_in_the_box_is_found(dim, surface):
    for seed in range(3):
        fit = pba.fit_hyperplane(above(surface, rng=seed), dim, noise=0.1, budget=400 * dim)
        assert "not flat" in fit.message or fit.status == "precision_exhausted"


def test_an_anchor_that_the_fit_misses_is_found():
    oracle = above(lambda t: F(1, 3) + (t == F(1, 2)) * F(1, 10**9))
    fit = pba.fit_hyperplane(oracle, 2, noise=0.1, budget=2000, anchors=[0, 0.5, 1])
    assert fit.status == "unconfirmed"


def test_the_error_holds_at_the_corners_when_the_anchors_are_close_together():
    terms, anchors = (F(1, 7), F(1, 9), F(1, 3)), [(0.5, 0.5), (0.500001, 0.5), (0.5, 0.5000001)]
    fit = pba.fit_hyperplane(above(plane(*terms)), 3, noise=0.1, budget=1500, anchors=anchors)
    corners = list(product((F(0), F(1)), repeat=2))
    misses = abs(fit(corners) - [plane(*terms)(*corner) for corner in corners])
    assert fit.error / 10**9 < max(misses) <= fit.error


@pytest.mark.parametrize(("backend", "error"), [("exact", 1e-60), ("float", 1e-13)])
def test_workers_beyond_the_anchors_ask_ahead(backend, error):
    terms, rng = (F(2, 7), F(1, 3)), np.random.default_rng(0)
    search = pba.HyperplaneSearch(2, noise=0.1, budget=2000, backend=backend)
    # Times of 1, 2 or 3 bring the answers back out of order.
    elapsed = run_on_clock(search, above(plane(*terms)), 8, lambda answer: rng.integers(1, 4))
    assert search.result().success
    assert worst_error(search.result(), terms) < error
    assert 2 * search.nfev / elapsed > 7


def test_a_vectorized_oracle_gets_floats_by_default():
    fit = pba.fit_hyperplane(
        lambda x: x[:, 2] >= 0.1 + x[:, :2] @ [0.3, 0.2], 3, noise=0.1, budget=1000, vectorized=True
    )
    assert fit.success
    assert (*fit.coefficients, fit.intercept) == pytest.approx((0.3, 0.2, 0.1), abs=1e-13)


def test_a_raised_budget_raises_the_precision_of_the_anchors():
    search = pba.HyperplaneSearch(
        2, noise=0, budget=200, bounds=[("1/3", "2/3"), (0, 1)], backend="mpmath"
    )
    for budget in (200, 1600):
        search.set_goal(budget=budget)
        while not search.done:
            x, height = map(pba.to_fraction, search.ask())
            search.tell(7 * height >= 2 * x + 1)
    assert search.result().error < 1e-200
