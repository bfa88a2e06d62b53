"""Probabilities and queries over integers, against sums over every candidate."""

import math
import random
from fractions import Fraction

import numpy as np
import pytest

from pbaexact import SKIP, IntegerSearch
from pbaexact._stats.rates import flaky_test_prior

WEIGHTS = [3, 0, 1, 7, 0, 0, 2, 2, 5, 1, 0, 4]


def told(answers, *args, **options):
    search = IntegerSearch(*args, **options)
    for candidate, answer in answers:
        search.tell(answer, at=candidate)
    return search


def random_answers(rng, count, candidates):
    return [(rng.randrange(candidates), rng.choice([0, 1])) for _ in range(count)]


def likelihood(answers, root, before, after):
    chances = ((after if k >= root else before, answer) for k, answer in answers)
    return math.prod(chance if answer else 1 - chance for chance, answer in chances)


def exact_posterior(answers, weights, before, after):
    """The last entry is "no change", which has the mean weight."""
    weights = [*weights, Fraction(sum(weights), len(weights))]
    masses = [w * likelihood(answers, root, before, after) for root, w in enumerate(weights)]
    return [mass / sum(masses) for mass in masses]


def test_one_answer_gives_the_values_in_bisect_kits_tests():
    search = told([(49, 0)], 0, 99, noise=0.1)
    assert search.probability(49) == pytest.approx(1 / 500, rel=1e-12)
    assert search.probability(50) == pytest.approx(9 / 500, rel=1e-12)
    assert search.probability(-1) == search.probability(100) == 0


@pytest.mark.parametrize("prior", [None, WEIGHTS])
@pytest.mark.parametrize("noise", [("1/10", "1/10"), ("1/20", "7/10"), ("3/5", "1/10")])
@pytest.mark.parametrize("increasing", [True, False])
def test_given_rates_give_the_exact_posterior(prior, noise, increasing):
    false_one, false_zero = map(Fraction, noise)
    rates = (false_one, 1 - false_zero) if increasing else (1 - false_zero, false_one)
    rng = random.Random(0)
    answers = [(k % 12, int(rng.random() < rates[k % 12 >= 6])) for k in range(25)]
    *masses, none = exact_posterior(answers, prior or [1] * 12, *rates)
    shifted = [(k - 5, answer) for k, answer in [*answers, (3, SKIP)]]
    search = told(shifted, -5, 6, noise=noise, prior=prior, increasing=increasing)
    expected = [float(mass / (1 - none)) for mass in masses]
    assert [search.probability(k) for k in range(-5, 7)] == pytest.approx(expected, rel=1e-9)
    assert search.probability_of_no_change() == pytest.approx(float(none), rel=1e-9)
    for count in (1, 4, 20):
        leaders = search.leaders(count)
        best = sorted(filter(None, expected), reverse=True)[:count]
        assert [chance for _, chance in leaders] == pytest.approx(best, rel=1e-9)
        assert [expected[k + 5] for k, _ in leaders] == pytest.approx(best, rel=1e-9)
        assert len(dict(leaders)) == len(best)


@pytest.mark.parametrize(
    "answers",
    [
        random_answers(random.Random(1), 30, 6),
        [(1, 0)] * 9 + [(4, 1)] * 3 + [(4, 0)] * 5,
        [(1, 1)] * 70 + [(4, 0)] * 70,
    ],
)
def test_learned_rates_give_the_average_over_their_prior(answers):
    from mpmath import mpf

    grid, pairs = flaky_test_prior()
    rates = [mpf(float(rate)) for rate in grid]

    def side(part):
        ones = sum(answer for _, answer in part)
        return np.array([rate**ones * (1 - rate) ** (len(part) - ones) for rate in rates])

    sides = [
        (side([a for a in answers if a[0] < root]), side([a for a in answers if a[0] >= root]))
        for root in range(6)
    ]
    masses = [early @ pairs @ late for early, late in sides]
    falls = [late @ pairs @ early for early, late in sides]
    flat = side(answers) @ (pairs.sum(axis=0) + pairs.sum(axis=1)) / 2
    none = (6 * flat + sum(falls)) / 20
    search = told(answers, 0, 5)
    expected = [float(mass / sum(masses)) for mass in masses]
    assert [search.probability(k) for k in range(6)] == pytest.approx(expected, rel=1e-8)
    assert search.probability_of_no_change() == pytest.approx(float(none / (none + sum(masses))))


def test_answers_that_fit_no_rise_far_past_the_range_of_floats_still_give_probabilities():
    search = told([(1, 1)] * 700 + [(4, 0)] * 700, 0, 5)
    assert sum(map(search.probability, range(6))) == pytest.approx(1)
    assert search.probability_of_no_change() == pytest.approx(1)


@pytest.mark.parametrize("prior", [None, WEIGHTS * 3])
@pytest.mark.parametrize("noise", [(0.2, 0.2), (0, 0.7), (0.6, 0.05)])
def test_without_a_clear_leader_no_candidate_tells_more_than_the_one_asked(prior, noise):
    before, after, weights = noise[0], 1 - noise[1], prior or [1] * 36

    def entropy_after(answers, candidate):
        total, now = 0, exact_posterior(answers, weights, before, after)
        for answer in (0, 1):
            step = [(candidate, answer)]
            joint = [mass * likelihood(step, k, before, after) for k, mass in enumerate(now)]
            total -= sum(mass * math.log(mass / sum(joint)) for mass in joint if mass)
        return total

    checked, rng = 0, random.Random(2)
    for root in (3, 20, 33):
        search = IntegerSearch(0, 35, noise=noise, prior=prior)
        while search.leaders(1)[0][1] < 0.35 and len(search.answers) < 12:
            entropies = [entropy_after(search.answers, k) for k in range(36)]
            assert entropies[search.ask()] == pytest.approx(min(entropies), abs=1e-12)
            search.tell(rng.random() < (after if search.ask() >= root else before))
            checked += 1
    assert checked >= 10


def test_a_clear_leader_is_tried_against_the_candidate_before_it():
    search = told([(9, 0), (10, 1)] * 5, 0, 20, noise=0.2)
    assert set(search.ask(12)) == {9, 10}


def test_a_tiny_weight_beside_a_huge_one_is_not_lost():
    search = told([(0, 0)], 0, 2, noise=0, prior=[1e200, 1, 3])
    assert search.leaders(3) == [(2, pytest.approx(0.75)), (1, pytest.approx(0.25))]


def test_thousands_of_scattered_answers_find_a_faint_change():
    rng = random.Random(3)
    candidates = [rng.randrange(10_000) for _ in range(5000)]
    search = told([(k, rng.random() < (0.6 if k >= 7000 else 0.4)) for k in candidates], 0, 9999)
    low, high = search.result(0.999).interval
    assert 6500 < low <= 7000 <= high < 7500
    assert abs(search.ask() - 7000) < 500


@pytest.mark.parametrize("answers", [[(5, 1), (7, 0)], [(5, 0), (5, 1)]])
def test_answers_that_given_rates_forbid_are_read_as_if_none_were_given(answers):
    assert told(answers, 0, 9, noise=0).leaders() == told(answers, 0, 9).leaders()


def test_a_certain_no_change_leaves_no_candidate_any_probability():
    search = told([(9, 0)], 0, 9, noise=0)
    assert (search.probability(9), search.leaders(), search.probability_of_no_change()) == (
        0,
        [],
        1,
    )
    assert 0 <= search.ask() <= 9
