"""The chance that a check passes a wrong claim."""

import copy
import re
from collections import defaultdict
from fractions import Fraction as F

import numpy as np
import pytest

import pbaexact as pba
from pbaexact._boundaries.check import Probes

KINDS = [pba.BoundarySearch, pba.HyperplaneSearch]


def truth(x):
    return 3 * x[1] >= 1 + x[0]


def at_the_check(kind, noise, budget):
    """Return a search that has been told the truth until its check began."""
    search = kind(2, noise=noise, budget=budget)
    while (x := search.ask()) and search.log.strategy.check is None:
        search.tell(truth(x))
    return search


def finished(search):
    while not search.done:
        search.tell(truth(search.ask()))
    return search.result()


def chance_of_passing(probe, noise):
    """Bound a probe's chance of passing if the oracle is a coin there, which is the worst case."""
    by_lies = {0: Probes([probe], F(str(noise)), 1e-4)}
    chances = {0: 1.0}
    passed = 0.0
    while sum(chances.values()) > 1e-5:
        next_by_lies, next_chances = {}, defaultdict(float)
        for lies, chance in chances.items():
            for lie in (0, 1):
                probes = copy.deepcopy(by_lies[lies], {id(probe): probe})
                probes.ask([0])
                probes.update([0], [probe.expected ^ lie])
                if probes.passed:
                    passed += chance / 2
                elif not probes.settled:
                    next_by_lies[lies + lie] = probes
                    next_chances[lies + lie] += chance / 2
        by_lies, chances = next_by_lies, next_chances
    return passed + 1e-5


@pytest.mark.parametrize("kind", KINDS)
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


@pytest.mark.parametrize("kind", KINDS)
def test_the_checks_of_a_run_whose_budget_is_raised_share_its_risk(kind):
    search = kind(2, noise=0.1, budget=400)
    risks = []
    for budget in (400, 1500, 3000):
        search.set_goal(budget=budget)
        assert finished(search).success
        risks.append(search.log.strategy.check_risk)
    assert sum(risks) <= 0.05


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("which", [0, 13, -1])
def test_any_one_probe_that_fails_fails_the_fit(kind, which):
    search = at_the_check(kind, 0.1, 400)
    wrong = search.log.strategy.check.members[which].point
    while not search.done:
        x = search.ask()
        search.tell(truth(x) != (x == wrong))
    assert not search.result().success


def test_the_spots_cover_the_base_and_both_sides_at_the_claimed_distance():
    search = at_the_check(pba.BoundarySearch, 0.1, 5000)
    points = np.array([probe.point for probe in search.log.strategy.check.members])
    fit = finished(search)
    offsets = points[:, 1] - fit(points[:, 0])
    assert np.abs(offsets) == pytest.approx(fit.error, abs=5e-16)
    counts = np.histogram2d(points[:, 0], offsets, bins=(3, 2))[0]
    assert counts.min() > len(points) / 6 / 3
