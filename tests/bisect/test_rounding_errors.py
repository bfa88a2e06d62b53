"""No success confirms what floats make of an exact formula, or a lie that an oracle repeats."""

import functools
import math
import pickle
import random
from collections import defaultdict
from fractions import Fraction

import pytest

import pbaexact as pba
from problems.bisect import ILL_CONDITIONED, lying, seeded_from_x, sharp, wilkinson
from tests.helpers import Recorded


def is_wrong(result, root):
    return result.success and not result.interval[0] <= root <= result.interval[1]


def blames_floats(result):
    return "floats" in result.message and "backend='exact'" in result.message


@pytest.mark.parametrize("noise", [None, 0.1])
def test_a_root_of_wilkinsons_polynomial_is_not_confirmed_in_floats(noise):
    result = pba.bisect(lambda x: wilkinson(x) <= 0, 14.5, 15.4, noise=noise)
    assert (result.success, blames_floats(result)) == (False, True)
    assert result.interval[0] < 15 < result.interval[1]
    cured = pba.bisect(lambda x: wilkinson(x) <= 0, 14.5, 15.4, noise=noise, backend="exact")
    assert cured.success
    assert abs(cured.x - 15) < 1e-12


def test_a_failure_in_floats_reports_no_interval_that_is_finer_than_they_resolve():
    for seed in range(4):
        case = ILL_CONDITIONED["expanded polynomials"](seed)
        result = pba.bisect(case.predicate, case.lo, case.hi)
        assert result.success or result.interval[0] <= case.root <= result.interval[1]


@pytest.mark.parametrize("options", [{"maxfev": 250}, {"noise": 0.1}], ids=str)
def test_generated_ill_conditioned_oracles_seldom_give_a_wrong_success(options):
    cases = [make(seed) for make in ILL_CONDITIONED.values() for seed in range(500, 515)]
    results = [pba.bisect(case.predicate, case.lo, case.hi, **options) for case in cases]
    assert sum(map(is_wrong, results, (case.root for case in cases))) <= 0.05 * len(cases)
    assert sum(result.success for result in results) >= 0.15 * len(cases)


@pytest.mark.parametrize(
    ("predicate", "hi", "options"),
    [
        (lambda x: x * x >= 10**400, 10**250, {}),
        (lambda x: 3 * x * x * x - x >= 10**400, math.inf, {"noise": 0.1}),
        (lambda x: math.sqrt(x * x + 1) >= 1e200, 1e250, {"noise": (0.1, 0.2)}),
        (lambda x: x * x >= Fraction(1, 10**400), 1, {"rtol": 1e-9, "noise": 0}),
        (lambda x: x * x * 10**30 >= 2e-290, 1, {"rtol": 1e-9, "noise": 0}),
    ],
)
def test_the_place_where_floats_overflow_or_underflow_is_no_root(predicate, hi, options):
    result = pba.bisect(predicate, 0, hi, **options)
    assert (result.status, blames_floats(result)) == ("precision_exhausted", True)
    assert result.interval[0] == 0
    assert pickle.loads(pickle.dumps(result.search)).result().status == result.status


def test_asking_and_telling_notices_an_overflow_too():
    search = pba.Bisection(0, 1e250, noise=0)
    while not search.done:
        x = search.ask()
        search.tell(x * x >= 10**400, at=x)
    assert search.result().status == "precision_exhausted"


@pytest.mark.parametrize(
    ("predicate", "root"),
    [(lambda x: x * x >= 10**200, 1e100), (lambda x: x * x > 0 and x >= 1e200, 1e200)],
)
def test_a_far_root_that_no_overflow_explains_is_found_in_floats(predicate, root):
    oracle = Recorded(predicate)
    result = pba.bisect(oracle, 0, 1e250, noise=0)
    assert (result.success, result.x) == (True, pytest.approx(root, rel=1e-12))
    assert all(isinstance(x, float) and float(str(x)) == x for x in oracle.calls)


@pytest.mark.parametrize("options", [{}, {"noise": 0.2}, {"xtol": "1e-30"}], ids=str)
def test_only_the_point_of_a_wrong_answer_is_asked_again_and_only_once(options):
    case, answers = sharp(0), defaultdict(list)
    liar = lying(case.predicate, 0.2, 0.2, 0)

    def oracle(x):
        answers[x].append(liar(x))
        return answers[x][-1]

    assert pba.bisect(oracle, **options).success
    for x, (first, *later) in answers.items():
        assert len(later) <= (first != case.predicate(x))


def blurred(seed, width):
    """Return an oracle whose root is 0.3, and which errs by up to `width`, in steps of 3e-12."""
    return lambda x: x + random.Random(f"{seed} {x // 3e-12}").uniform(-width, width) >= 0.3


@pytest.mark.parametrize("noise", [0, 0.1])
def test_errors_that_change_in_steps_wider_than_the_tolerance_are_mostly_refused(noise):
    """Each step's edge is a sharp change. Without the screen, nine in ten of these succeed."""
    cases = [(seed, 10.0 ** -(6 + seed % 5)) for seed in range(25)]
    oracles = [lying(blurred(seed, width), noise, noise, seed) for seed, width in cases]
    results = [pba.bisect(oracle, 0.001, 0.999, maxfev=250) for oracle in oracles]
    # The screen passes at a Bayes factor of 1/3.
    assert sum(is_wrong(result, 0.3) for result in results) <= len(cases) / 3


def test_a_failed_screen_blames_floats_claims_no_interval_and_is_saved(tmp_path):
    results = (pba.bisect(blurred(seed, 1e-7), 0.001, 0.999) for seed in range(10))
    result = next(one for one in results if "just beside" in one.message)
    assert (result.status, blames_floats(result)) == ("precision_exhausted", True)
    assert result.interval == (0.001, 0.999)
    result.search.save(tmp_path / "search.json")
    search = pba.load(tmp_path / "search.json")
    assert search.result().message == result.message
    search.set_goal(xtol=1e-4)
    while not search.done:
        search.tell(search.ask() >= 0.3)
    assert search.result().success


@pytest.mark.parametrize("noise", [0.3, None])
@pytest.mark.parametrize("repeats", ["seeded", "cached"])
def test_an_oracle_that_repeats_its_lies_is_as_safe_as_any(repeats, noise):
    """It is a coin below the root, where a lie that is asked for again would pass any test."""
    wrong = 0
    for seed in range(40):
        coin = seeded_from_x(lambda x: False, 0.5, seed)
        if repeats == "cached":
            coin = functools.cache(lying(lambda x: False, 0.5, 0.5, seed))
        oracle = lambda x, coin=coin: x >= 0.999 or coin(x)  # noqa: E731
        wrong += is_wrong(pba.bisect(oracle, noise=noise, xtol=1e-3, maxfev=150), 0.999)
    assert wrong <= 2


@pytest.mark.parametrize("noise", [None, 0.1])
@pytest.mark.parametrize("large", [10**5, 10**6, 10**7])
def test_the_grid_of_a_sum_with_a_far_larger_number_is_no_root(large, noise):
    root = Fraction(3, 10)
    result = pba.bisect(lambda x: (x + large) - large >= root, noise=noise)
    assert result.status == "precision_exhausted"
    assert result.interval[0] <= root <= result.interval[1]
    assert "backend='exact'" in result.message


@pytest.mark.parametrize("root", [1_700_000_000.5, 1_000_000_007, 0.30000001192092896])
def test_a_short_binary_root_that_people_could_have_given_is_found(root):
    result = pba.bisect(lambda x: x >= root, 0, 2 * math.ceil(root) + 1)
    assert result.success
    assert result.interval[0] <= root <= result.interval[1]


def test_a_trial_passes_at_a_risk_that_no_float_holds():
    assert pba.bisect(lambda x: 3 * x >= 1, confidence=1 - Fraction(1, 10**400)).success
