"""`Bisection.posterior` is Bayes' rule: exactly with a named backend, and else in floats."""

import math
import random
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest

import pbaexact as pba
from tests.helpers import exactly

PAIR = Fraction(1, 10), Fraction(1, 5)


def density_at(root, told, rates, increasing=True):
    """Return the posterior's density on [0, 1], by the textbook."""
    false_true, false_false = rates

    def likelihood(theta):
        chances = []
        for x, answer in told:
            if_true = 1 - false_false if (x >= theta) == increasing else false_true
            chances.append(if_true if answer else 1 - if_true)
        return math.prod(chances)

    edges = sorted({0, 1, *(x for x, _ in told)})
    return likelihood(root) / sum((b - a) * likelihood(b) for a, b in pairwise(edges))


def test_one_answer_under_a_pair_gives_the_exact_density():
    search = pba.Bisection(noise=("1/10", "1/5"), backend="exact")
    search.tell(True, at="1/4")
    assert search.posterior.pdf("1/10") == Fraction(32, 11)
    assert search.interval(0.5) == (0, Fraction(1, 4))


@pytest.mark.parametrize("increasing", [True, False])
@pytest.mark.parametrize("noise", [PAIR, Fraction(1, 10)], ids=["pair", "number"])
@pytest.mark.parametrize(("backend", "error"), [("exact", 0), ("mpmath", 1e-15), ("float", 1e-12)])
def test_a_named_backend_has_its_own_posterior_for_answers_anywhere(
    backend, error, noise, increasing
):
    rng, told = random.Random(0), []
    search = pba.Bisection(noise=noise, backend=backend, increasing=increasing)
    for turn in range(12):
        x = search.ask() if turn % 3 else Fraction(rng.randrange(1, 64), 64)
        told.append((exactly(x), rng.random() < 0.5))
        search.tell(told[-1][1], at=x)
    rates = noise if isinstance(noise, tuple) else (noise, noise)
    for twin in search, pba.Bisection.from_document(search.to_document()):
        for root in Fraction(1, 7), Fraction(3, 7), Fraction(6, 7):
            expected = density_at(root, told, rates, increasing)
            assert abs(exactly(twin.posterior.pdf(root)) - expected) <= error * expected


@pytest.mark.parametrize("backend", ["exact", "float"])
def test_the_papers_search_goes_on_to_a_success_after_an_earlier_result(backend):
    search = pba.Bisection(noise=0.1, backend=backend, xtol=1e-6)
    search.tell(True, at=0.4)
    while not search.done:
        search.tell(3 * search.ask() >= 1)
    assert search.result().success
    assert abs(search.result().x - 1 / 3) < 1e-6


def test_answers_that_a_pair_rules_out_have_no_exact_posterior_but_still_an_interval():
    search = pba.Bisection(noise=(0, 0), backend="exact")
    search.tell(True, at=0.25)
    search.tell(False, at=0.75)
    with pytest.raises(ValueError, match="noise"):
        _ = search.posterior
    assert search.interval() == (0, 1)


def test_the_steering_posterior_is_bayes_rule_at_the_points_told():
    search = pba.Bisection(0, 2, noise=0.2)
    search.tell(True, at=0.5)
    search.tell(False, at=1.5)
    # The likelihoods are 0.8·0.2, 0.2·0.2 and 0.2·0.8, over lengths of 1/2, 1 and 1/2.
    posterior = search.posterior
    assert isinstance(posterior, pba.Posterior)
    assert np.allclose(list(posterior.pieces()), [(0, 0.5, 0.8), (0.5, 1.5, 0.2), (1.5, 2, 0.8)])
    figures = [posterior.cdf(1), posterior.pdf(1), posterior.quantile(0.2), posterior.mean()]
    assert figures == pytest.approx([0.5, 0.2, 0.25, 1])
    assert posterior.var() == pytest.approx(29 / 60)
    assert posterior.entropy() == pytest.approx(-0.8 * math.log(0.8) - 0.2 * math.log(0.2))
    assert search.interval(0.5) == (0, 2)
