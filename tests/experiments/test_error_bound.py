import dataclasses
import math
import random
import subprocess
import sys
from fractions import Fraction
from itertools import combinations

import mpmath
import numpy as np
import pytest

import pbaexact as pba
from pbaexact._experiments import certificate
from pbaexact._experiments.enclosures import Enclosure, enclose

HALF, TENTH = Fraction(1, 2), Fraction(1, 10)


def certified(noise, true_noise=None, at_most=False):
    return certificate.find_certificate(certificate.Flips(noise, true_noise or noise, at_most))


def threshold(p):
    return mpmath.log(2 - 2 * p) / mpmath.log((1 - p) / p)


def as_mpf(x):
    return mpmath.mpf(x.numerator) / x.denominator


def value(bound, n):
    return bound.prefactor * math.exp(-bound.rate * n)


@pytest.mark.parametrize(
    ("noise", "chernoff"), [(0.1, 0.1124), (0.2, 0.0528), (0.3, 0.0213), (0.4, 0.0051)]
)
def test_the_rate_is_within_a_fifth_of_the_chernoff_limit(noise, chernoff):
    bound = pba.error_bound(noise)
    assert 0.8 * chernoff <= bound.rate < chernoff
    assert bound.prefactor <= 100
    assert bound.method == "certificate"


@pytest.mark.parametrize(
    ("noise", "target"), [(0.1, 0.0647), (0.2, 0.0245), (0.3, 0.0111), (0.4, 0.00122)]
)
def test_covering_every_quieter_oracle_costs_some_rate(noise, target):
    bound = pba.error_bound(noise, at_most=True)
    assert target <= bound.rate < pba.error_bound(noise).rate
    assert bound.prefactor <= 100


@pytest.mark.parametrize(("noise", "true"), [(0.1, 0.2), (0.4, 0.4423)])
def test_a_noisier_oracle_keeps_70_percent_of_its_chernoff_rate(noise, true):
    """The second is 85% of the way to the threshold."""
    s = np.linspace(0, 1, 10_001)
    chernoff = -np.log(((1 - true) * (2 - 2 * noise) ** -s + true * (2 * noise) ** -s).min())
    bound = pba.error_bound(noise, true_noise=true)
    assert 0.7 * chernoff <= bound.rate < chernoff
    assert bound.prefactor < 2


@pytest.mark.parametrize("noise", ["1e-30", "0.1", "0.4", "0.49999999999999999999"])
@pytest.mark.parametrize("digits", [60, 150])
def test_there_is_a_bound_right_up_to_the_threshold_and_none_past_it(noise, digits):
    with mpmath.workdps(400):
        p = as_mpf(Fraction(noise))
        below = Fraction(int(threshold(p) * 10**digits), 10**digits)
        rate = as_mpf(below) * (1 - 2 * p) * (threshold(p) - as_mpf(below)) ** 4 / 2048
        bound = pba.error_bound(noise, true_noise=below)
        assert (bound.prefactor, bound.method) == (1.2, "closed form")
        assert float(rate) * (1 - 1e-15) <= bound.rate < rate
    with pytest.raises(ValueError, match=r"true_noise=.* is above .* does not converge"):
        pba.error_bound(noise, true_noise=below + Fraction(1, 10**digits))


def test_an_oracle_that_never_flips_gets_the_bound_of_all_quieter_ones_at_least():
    assert pba.error_bound(0.1, true_noise=0).rate >= pba.error_bound(0.1, at_most=True).rate


def test_a_quieter_oracle_gets_theorem_a_with_its_own_least_chance():
    bound = pba.error_bound("1e-20", true_noise="1e-25")
    assert bound.rate == pytest.approx(1e-25 * 1e-10 / 576, rel=1e-12, abs=0)


def test_the_bound_is_above_the_simulated_mean_error_of_a_noisier_oracle():
    rng, n = np.random.default_rng(0), 200
    runs = (pba.simulate("1/3", 0.1, n, true_noise=0.2, rng=rng) for _ in range(200))
    mean = np.mean([float(run.error) for run in runs])
    assert mean <= value(pba.error_bound(0.1, true_noise=0.2), n) < 0.2


def potential(found, a1, a3):
    cells = len(found.weights)
    cell = cells // 2 - 1 if a1 == HALF else int(a1 * cells)
    s, b = found.exponents
    return float(a3 / (1 - a1 - a3)) ** s * found.weights[cell] / float(1 - a1) ** b


def mean_growth(found, noise, flip, a1, a3):
    """E V'/V, from the paper's update rule in exact arithmetic."""
    mean = 0.0
    for answer, (left, right) in ((1, (2 - 2 * noise, 2 * noise)), (0, (2 * noise, 2 - 2 * noise))):
        to_root, to_delta = (left * min(u, HALF) + right * max(u - HALF, 0) for u in (a1, 1 - a3))
        chance = 1 - flip if answer == (a1 <= HALF) else flip
        mean += chance * potential(found, to_root, 1 - to_delta)
    return mean / potential(found, a1, a3)


@pytest.mark.parametrize(("true", "at_most"), [(TENTH, False), (TENTH, True), (2 * TENTH, False)])
def test_the_potential_shrinks_as_certified_and_no_faster(true, at_most):
    found, rng, tiny = certified(TENTH, true, at_most), random.Random(0), Fraction(1, 10**12)
    cells = len(found.weights)
    edges = [Fraction(rng.randrange(1, cells), cells) for _ in range(150)] + [HALF]
    growths = [
        mean_growth(found, TENTH, flip, a1, (1 - a1) * share)
        for a1 in [0 * HALF, 1 - tiny] + [u + shift for u in edges for shift in (-tiny, 0, tiny)]
        for share in (tiny, 1 - tiny, Fraction(rng.random()))
        for flip in ([0, true / 2, true] if at_most else [true])
    ]
    assert found.contraction - 1e-3 < max(growths) <= found.contraction


@pytest.mark.parametrize("true", [TENTH, 2 * TENTH])
def test_the_constants_are_the_certificates_rounded_to_the_safe_side(true):
    found, bound = certified(TENTH, true), pba.error_bound(TENTH, true_noise=true)
    with mpmath.workdps(40):
        (s, b), weights = map(as_mpf, found.exponents), found.weights
        integral = mpmath.beta(1 + s, 1 - s)
        prefactor = 2**b * integral * weights.max() / weights[: len(weights) // 2].min()
        assert 0 < bound.prefactor / prefactor - 1 < 1e-15
        assert 0 < 1 - bound.rate / -mpmath.log(found.contraction) < 1e-15


def test_a_large_prefactor_is_traded_for_rate():
    found, bound = certified(Fraction(1, 100)), pba.error_bound(0.01)
    s, weights = float(found.exponents.ratio), found.weights
    spread = weights.max() / weights[: len(weights) // 2].min()
    prefactor = math.sqrt(2) * math.gamma(1 + s) * math.gamma(1 - s) * spread
    assert prefactor > bound.prefactor == 100
    # Both bounds pass 1, the largest possible error, at the same n.
    crossing = math.log(prefactor) / -math.log(found.contraction)
    assert value(bound, crossing) == pytest.approx(1)


@pytest.mark.parametrize("root", [Fraction(0), Fraction(1, 3), HALF, Fraction(999, 1000)])
def test_the_bound_is_above_the_exact_mean_error(root):
    for n in range(11):
        assert pba.expected_error(root, TENTH, n) <= value(pba.error_bound(TENTH), n)
        assert pba.expected_error(root, 0, n) <= value(pba.error_bound(0), n)


def error_with_flips(root, noise, n, flips):
    search = pba.Search(noise=noise)
    for step in range(n):
        search.tell((search.ask() >= root) != (step in flips))
    return abs(search.ask() - root)


@pytest.mark.parametrize("root", [Fraction(0), Fraction(1, 3), HALF])
def test_the_bound_is_above_an_enumeration_where_it_is_far_below_one(root):
    """Every way to put up to 12 of the flips first, and two more anywhere in the next 12."""
    n, total = 80, 0
    patterns = {
        (*range(run), *later)
        for run in range(13)
        for count in range(3)
        for later in combinations(range(run, run + 12), count)
    }
    for flips in patterns:
        chance = TENTH ** len(flips) * (1 - TENTH) ** (n - len(flips))
        total += chance * error_with_flips(root, TENTH, n, flips)
    assert 0 < total <= value(pba.error_bound(TENTH), n) < 0.01


def test_the_bound_is_above_the_simulated_mean_error():
    rng, n = np.random.default_rng(0), 60
    errors = [float(pba.simulate("1/3", 0.1, n, rng=rng).error) for _ in range(500)]
    assert np.mean(errors) <= value(pba.error_bound(0.1), n) < 0.05


def test_at_most_covers_an_oracle_that_saves_its_one_flip_for_the_worst_step():
    n, noise = 150, Fraction(1, 5)
    worst = max(error_with_flips(HALF, noise, n, {step}) for step in range(n))
    assert noise * worst <= value(pba.error_bound(noise, at_most=True), n) < 0.05


def test_at_most_refuses_a_noise_whose_queries_return_to_the_root():
    noise = (3 - math.sqrt(5)) / 4
    with pytest.raises(ValueError, match=r"no certificate.*0\.19098.*at_most=False"):
        pba.error_bound(noise, at_most=True)
    # Claim Q6 counts the runs in which one last flip moves the estimate far.
    assert 0 < pba.error_bound(noise).rate < math.log(1.11) / 3


@pytest.mark.parametrize("noise", ["1e-9", "1e-20", "0.499", "0.49999999999999999999"])
def test_extreme_noises_get_the_closed_form_rounded_down(noise):
    bound, p = pba.error_bound(noise), Fraction(noise)
    assert (bound.prefactor, bound.method) == (1.2, "closed form")
    with mpmath.workdps(40):
        assert 0 < 1 - bound.rate / (as_mpf(p) ** 1.5 * as_mpf(1 - 2 * p) ** 5 / 576) < 1e-15


def test_a_rate_below_every_float_is_zero():
    assert pba.error_bound("1e-400").rate == 0
    with pytest.raises(ValueError, match="no certificate"):
        pba.error_bound("1e-400", at_most=True)


@pytest.mark.parametrize("at_most", [False, True])
def test_no_noise_gives_classical_bisection(at_most):
    bound = pba.error_bound(0, at_most=at_most)
    assert bound.prefactor == 0.5
    with mpmath.workdps(40):
        assert 0 < mpmath.log(2) - bound.rate < 1e-15


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"noise": 0.9}, ValueError, "did you mean 0.1"),
        ({"noise": 0.5}, ValueError, "not below 1/2"),
        ({"noise": -0.1}, ValueError, "below 0"),
        ({"noise": math.nan}, ValueError, "noise=.*not a finite"),
        ({"noise": 0.1, "true_noise": 0.27}, ValueError, "true_noise=0.27 is above 0.267513"),
        ({"noise": 0.4, "true_noise": 0.5}, ValueError, "does not converge"),
        ({"noise": 0, "true_noise": "1e-9"}, ValueError, "is above 0, "),
        ({"noise": 0.1, "true_noise": -1}, ValueError, "true_noise=-1 is below 0"),
        ({"noise": "1e-20", "true_noise": 0}, ValueError, "may never flip"),
        ({"noise": 0.1, "at_most": 0.2}, TypeError, "at_most=0.2"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        pba.error_bound(**arguments)


def test_the_result_is_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        pba.error_bound(0).rate = 1


def test_it_needs_no_prover():
    code = (
        "import sys, pbaexact; pbaexact.error_bound('1e-20');"
        "print(sorted({'sympy', 'z3', 'scipy'} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "[]"


def test_enclosures_hold_the_exact_result_tightly():
    points = np.random.default_rng(0).uniform(0.01, 1, 200)
    x = Enclosure(points, points)
    rational = (1 - 3 * x) * (x + TENTH) / (2 - x) + 1 / x
    power = x ** Fraction(21, 32)
    for i, point in enumerate(map(Fraction, points)):
        exact = (1 - 3 * point) * (point + TENTH) / (2 - point) + 1 / point
        assert Fraction(rational.low[i]) < exact < Fraction(rational.high[i])
        assert Fraction(power.low[i]) ** 32 < point**21 < Fraction(power.high[i]) ** 32
    assert np.all(rational.high - rational.low < 1e-12)
    assert np.all(power.high - power.low < 1e-14)


def test_enclosures_refuse_what_they_cannot_bound():
    with pytest.raises(ArithmeticError, match="above 0"):
        1 / (1 - enclose(1))
    with pytest.raises(ValueError, match="binary fraction"):
        enclose(2) ** Fraction(1, 3)
