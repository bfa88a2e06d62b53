"""The float lines against the exact engine, and the interpolation against SciPy's."""

import numpy as np
import pytest
from scipy.interpolate import BarycentricInterpolator

import pbaexact as pba
from pbaexact._boundaries.interpolation import Interpolant
from pbaexact._boundaries.lines import Lines, Priors
from problems.boundaries import above, kink


@pytest.mark.parametrize("noise", [0, 0.1, 0.35])
def test_float_lines_have_the_exact_medians_and_spreads(noise):
    lines, rng = Lines(noise), np.random.default_rng(0)
    lines.add(Priors(np.tile([0.25, 0.5], (1, 4, 1)), np.array([[[0.1, 0.2]]])))
    prior = [0, 0.25, 0.5, 1], [1, 7, 2]
    searches = [pba.Search(noise=noise, prior=prior) for _ in range(4)]
    for _ in range(40):
        asked = np.flatnonzero(rng.random(4) < 0.7)
        answers = rng.integers(2, size=len(asked), dtype=np.uint8)
        lines.tell(asked, answers)
        for line, answer in zip(asked, answers, strict=True):
            searches[line].tell(answer)
        assert lines.medians == pytest.approx([search.ask() for search in searches], abs=1e-14)
    for search, spread in zip(searches, lines.spreads, strict=True):
        x = search.ask()
        exact = sum(
            density * ((b - x) * abs(b - x) - (a - x) * abs(a - x)) / 2
            for a, b, density in search.posterior.pieces()
        )
        assert spread == pytest.approx(float(exact), rel=1e-4)


@pytest.mark.parametrize(("noise", "increasing"), [(0, True), (0.1, False)])
def test_each_line_replays_to_its_estimate_and_interval(noise, increasing):
    rising = above(kink, noise)
    options = {"noise": noise, "budget": 700, "bounds": [(0, 1), (-1, 2)], "increasing": increasing}
    fit = pba.fit_boundary(lambda x: rising(x) == increasing, 2, **options)
    for index, (estimate, interval) in enumerate(zip(fit.estimates, fit.intervals, strict=True)):
        line = fit.line(index)
        assert float(line.ask()) == pytest.approx(estimate, abs=1e-12)
        assert np.array(line.interval(), float) == pytest.approx(interval, abs=1e-9)


@pytest.mark.parametrize("degree", [0, 1, 2, 5, 8])
def test_interpolation_takes_the_polynomial_through_the_nearest_nodes(degree):
    rng = np.random.default_rng(0)
    nodes, values, points = np.linspace(0, 1, 9), rng.random(9), rng.random(30)
    for t, height in zip(points, Interpolant(values, [degree])(points[:, None]), strict=True):
        near = np.argsort(np.abs(nodes - t))[: degree + 1]
        expected = BarycentricInterpolator(nodes[near], values[near])(t) if degree else values[near]
        assert height == pytest.approx(expected.item(), abs=1e-12)
