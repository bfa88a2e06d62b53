"""The check's chance of error, and the float lines against the exact engine."""

import copy
import re
from collections import defaultdict
from fractions import Fraction as F

import numpy as np
import pytest
from scipy.interpolate import BarycentricInterpolator

import pbaexact as pba
from pbaexact._boundaries.probes import Probes
from pbaexact._boundaries.smooth.interpolation import Interpolant
from pbaexact._boundaries.smooth.lines import FloatLines
from problems.boundaries import above, kink


def at_the_check(kind, noise, budget):
    """A search that has been told the truth until its check began."""
    search = kind(2, noise=noise, budget=budget)
    while (x := search.ask()) and search.log.strategy.check is None:
        search.tell(3 * x[1] >= 1 + x[0])
    return search


def finished(search):
    while not search.done:
        x = search.ask()
        search.tell(3 * x[1] >= 1 + x[0])
    return search.result()


def chance_of_passing(probe, noise):
    """Exactly, for an oracle that is a coin there, which is the worst that it may be."""
    fresh = copy.deepcopy(probe)
    fresh.busy = False
    states, passed = {0: (Probes([fresh], F(str(noise)), 1e-4), 1.0)}, 0.0
    while sum(chance for _, chance in states.values()) > 1e-5:
        chances, following = defaultdict(float), {}
        for lies, (probes, chance) in states.items():
            for lie in (0, 1):
                after = copy.copy(probes)
                after.members, after.refuted = copy.deepcopy(probes.members), []
                after.count([0], [probe.expected ^ lie])
                passed += after.passed * chance / 2
                if not after.settled:
                    following[lies + lie] = after
                    chances[lies + lie] += chance / 2
        states = {lies: (probes, chances[lies]) for lies, probes in following.items()}
    return passed + 1e-5


@pytest.mark.parametrize("kind", [pba.BoundarySearch, pba.HyperplaneSearch])
@pytest.mark.parametrize(("noise", "budget"), [(0.1, 700), (0.16, 1000)])
def test_a_fit_that_is_wrong_where_it_is_said_to_be_proved_seldom_passes(kind, noise, budget):
    search = at_the_check(kind, noise, budget)
    spot = chance_of_passing(search.log.strategy.check.members[-1], noise)
    spots, proved = map(int, re.search(r"(\d+) random.* (\d+)%", finished(search).message).groups())
    # The boundary is past `error` on the rest of the base, on one side.
    chance = (1 - (1 - proved / 100) / 2 * (1 - spot)) ** spots
    assert 0.025 < chance <= 0.05


def test_an_anchors_interval_that_is_wrong_seldom_passes():
    search = at_the_check(pba.HyperplaneSearch, 0.1, 500)
    assert 0.025 < chance_of_passing(search.log.strategy.check.members[0], 0.1) <= 0.05


@pytest.mark.parametrize("kind", [pba.BoundarySearch, pba.HyperplaneSearch])
def test_the_checks_of_a_run_whose_budget_is_raised_share_its_risk(kind):
    search = kind(2, noise=0.1, budget=400)
    risks = []
    for budget in (400, 1500, 3000):
        search.set_goal(budget=budget)
        assert finished(search).success
        risks.append(search.log.strategy.risk)
    assert sum(risks) <= 0.05


@pytest.mark.parametrize("kind", [pba.BoundarySearch, pba.HyperplaneSearch])
@pytest.mark.parametrize("which", [0, 13, -1])
def test_any_one_probe_that_fails_fails_the_fit(kind, which):
    search = at_the_check(kind, 0.1, 400)
    wrong = search.log.strategy.check.members[which].point
    while not search.done:
        x = search.ask()
        search.tell((3 * x[1] >= 1 + x[0]) != (x == wrong))
    assert not search.result().success


def test_the_spots_cover_the_base_and_both_sides_at_the_claimed_distance():
    search = at_the_check(pba.BoundarySearch, 0.1, 5000)
    points = np.array([probe.point for probe in search.log.strategy.check.members])
    fit = finished(search)
    offsets = points[:, 1] - fit(points[:, 0])
    assert np.abs(offsets) == pytest.approx(fit.error, abs=5e-16)
    counts = np.histogram2d(points[:, 0], offsets, bins=(3, 2))[0]
    assert counts.min() > len(points) / 6 / 3


@pytest.mark.parametrize("noise", [0, 0.1, 0.35])
def test_float_lines_have_the_exact_medians_and_spreads(noise):
    lines, rng = FloatLines(noise), np.random.default_rng(0)
    lines.add(np.tile([0.25, 0.5], (1, 4, 1)), np.tile([0.1, 0.2], (1, 4, 1)))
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


@pytest.mark.parametrize("noise", [0, 0.1])
def test_each_line_replays_to_its_estimate_and_interval(noise):
    bounds = [(0, 1), (-1, 2)]
    fit = pba.fit_boundary(above(kink, noise), 2, noise=noise, budget=700, bounds=bounds)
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


@pytest.mark.parametrize(
    ("kind", "step", "field", "nonsense"),
    [
        (pba.BoundarySearch, "start", 1, [10**9]),
        (pba.BoundarySearch, "refine", 2, 1),
        (pba.BoundarySearch, "check", 1, [99]),
        (pba.BoundarySearch, "check", 2, -1.0),
        (pba.BoundarySearch, "probe", 1, []),
        (pba.HyperplaneSearch, "anchor", 1, [["0"], ["0"]]),
        (pba.HyperplaneSearch, "check", 1, [10**9, 10**9]),
    ],
)
def test_a_step_that_makes_no_sense_is_refused_on_loading(kind, step, field, nonsense):
    finished(search := kind(2, noise=0.1, budget=500))
    document = search.to_document()
    plan = next(event[1] for event in document["log"] if event[0] == "ask" and event[1][0] == step)
    plan[field] = nonsense
    with pytest.raises(ValueError, match=r"its log|dependent|past the limit"):
        kind.from_document(document)
