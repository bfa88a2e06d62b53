"""Every digit of a success is right, on oracles as people write them."""

import decimal
import math
from fractions import Fraction

import flint
import gmpy2
import mpmath
import numpy as np
import pytest

import pbaexact as pba
from tests.helpers import THIRD, Recorded, exactly

with mpmath.workdps(150):
    DOTTIE = exactly(mpmath.findroot(lambda x: x - mpmath.cos(x), 0.7))
    LN2 = exactly(+mpmath.ln2)
TOLERANCE = Fraction(1, 10**100)


def solved(predicate, lo=0, hi=1, **options):
    oracle = pba.noisy(predicate, 0.1, 0)
    return pba.bisect(oracle, lo, hi, **{"noise": 0.1, "xtol": TOLERANCE, **options})


def in_decimal(x):
    return decimal.Decimal(x.numerator) / x.denominator


def precisions():
    return mpmath.mp.prec, gmpy2.get_context().precision, decimal.getcontext().prec, flint.ctx.prec


@pytest.mark.parametrize(
    ("predicate", "root"),
    [
        (lambda x: x >= mpmath.cos(x), DOTTIE),
        (lambda x: gmpy2.cos(x) <= x, DOTTIE),
        (lambda x: in_decimal(x).exp() >= 2, LN2),
        (lambda x: flint.arb(flint.fmpq(x.numerator, x.denominator)).exp() >= 2, LN2),
    ],
    ids=["mpmath", "gmpy2", "decimal", "flint"],
)
def test_each_librarys_precision_is_raised_and_restored(predicate, root):
    before, result = precisions(), solved(predicate)
    assert (result.status, precisions()) == ("converged", before)
    assert abs(result.x - root) <= TOLERANCE


@pytest.mark.parametrize("options", [{}, {"backend": "exact"}, {"noise": None}], ids=str)
def test_cancellation_is_met_with_more_precision(options):
    result = solved(lambda x: x >= mpmath.sin(x), -1, 2, **options)
    assert result.success
    assert abs(result.x) <= TOLERANCE


@pytest.mark.parametrize("power", [3, 5])
@pytest.mark.parametrize("digits", [30, 70])
def test_a_multiple_root_written_out_in_full_has_right_digits(power, digits):
    def expanded(x):
        y, third = mpmath.mpf(1) * x, mpmath.mpf(1) / 3
        return (
            sum(math.comb(power, k) * y**k * (-third) ** (power - k) for k in range(power + 1)) >= 0
        )

    result = solved(expanded, xtol=f"1e-{digits}")
    assert result.success
    assert abs(result.x - THIRD) <= Fraction(1, 10**digits)


def test_a_threshold_that_never_settles_is_not_blamed_on_noise():
    result = solved(lambda x: x >= THIRD + Fraction(1, mpmath.mp.prec))
    assert result.status == "precision_exhausted"
    assert "higher noise" not in result.message


def at_fifty_digits(predicate):
    def oracle(x):
        with mpmath.workdps(50):
            return predicate(x)

    return oracle


def at_thirty_decimals(x):
    with decimal.localcontext(prec=30):
        return in_decimal(x).exp() >= 2


@pytest.mark.parametrize(
    ("predicate", "options", "root", "digits"),
    [
        (at_fifty_digits(lambda x: x >= mpmath.cos(x)), {}, DOTTIE, 51),
        (at_fifty_digits(lambda x: x >= mpmath.cos(x)), {"backend": "mpmath"}, DOTTIE, 48),
        (at_fifty_digits(lambda x: mpmath.exp(3 * x) >= 8), {}, LN2, 51),
        (at_thirty_decimals, {}, LN2, 31),
        (lambda x: x >= math.cos(x), {}, DOTTIE, 16),
        (lambda x: np.cos(np.float32(x)) <= np.float32(x), {"xtol": None}, DOTTIE, 7),
        (lambda x: np.float32(x) >= 3e-4, {"xtol": None}, Fraction(3, 10**4), 7),
    ],
)
def test_an_oracle_of_fixed_precision_gives_the_digits_that_mean_something(
    predicate, options, root, digits
):
    result = solved(predicate, **options)
    left, right = map(exactly, result.interval)
    assert (result.status, "noise" in result.message) == ("precision_exhausted", False)
    assert left < root < right < left + Fraction(1000, 10**digits)
    assert f"about {digits} digits" in result.message or f"about {digits - 1} " in result.message


def test_a_constant_computed_beforehand_is_a_success_with_a_remark():
    constant = mpmath.log(2)
    for predicate in (lambda x: x >= constant), (lambda x: constant <= x):
        result = solved(predicate)
        assert (result.success, "exactly a float" in result.message) == (True, True)
        assert abs(result.x - exactly(constant)) <= TOLERANCE


@pytest.mark.parametrize("root", [Fraction(3, 8), 0, 123456789, 2**24 + 1, 10**23], ids=str)
def test_a_root_that_someone_typed_is_a_plain_success(root):
    result = solved(lambda x: x >= root, root - 1, root + 2, xtol="1e-30")
    assert (result.success, "exactly" in result.message) == (True, False)


def test_numpy_finds_a_root_just_past_what_floats_are_given_for():
    result = solved(lambda x: np.sin(x) <= 0, 3, 4, xtol=1e-14)
    assert result.success
    assert abs(result.x - math.pi) < 1e-14


def test_an_oracle_that_cannot_take_fractions_is_told_the_way_out():
    with pytest.raises(TypeError) as caught:
        solved(lambda x: float.is_integer(x))
    assert "backend='float'" in caught.value.__notes__[0]


def test_a_library_that_refuses_fractions_is_given_the_line_that_works():
    with pytest.raises(TypeError) as caught:
        solved(lambda x: decimal.Decimal(x).exp() >= 2)
    assert "Decimal(x.numerator) / x.denominator" in caught.value.__notes__[-1]


@pytest.mark.parametrize(
    ("predicate", "root"),
    [
        (lambda x: flint.arb(x).exp() >= 2, LN2),
        (lambda x: x >= flint.fmpq(7, 10), Fraction(7, 10)),
        (lambda x: mpmath.iv.cos(x).b <= x, DOTTIE),
    ],
    ids=["arb", "fmpq", "iv"],
)
def test_other_libraries_take_the_points_as_they_are(predicate, root):
    result = solved(predicate)
    assert result.success
    assert abs(result.x - root) <= TOLERANCE


def test_queries_and_the_working_precision_are_about_as_long_as_the_digits_resolved():
    seen = []
    oracle = Recorded(lambda x: seen.append(mpmath.mp.prec) or 3 * x >= 1)
    result = solved(oracle, xtol="1e-500")
    bits = 500 * math.log2(10)
    assert all(isinstance(x, Fraction) for x in [*oracle.calls, result.x])
    assert np.mean([x.denominator.bit_length() for x in oracle.calls]) < 0.6 * bits
    assert np.mean(seen) < 0.75 * bits
    assert seen[-1] > 1.5 * bits


def by_hand(predicate, count=None, **options):
    search = pba.Bisection(noise=0.01, **options)
    while not search.done:
        for x in search.ask(count) if count else [search.ask()]:
            search.tell(predicate(x), at=x if count else None)
    return search.result()


@pytest.mark.parametrize("count", [None, 3])
@pytest.mark.parametrize("backend", ["auto", "mpmath"])
def test_asking_and_telling_raises_the_precision_too(backend, count):
    before = precisions()
    result = by_hand(lambda x: x >= mpmath.cos(x), count, xtol="1e-50", backend=backend)
    assert (result.success, precisions()) == (True, before)
    assert abs(exactly(result.x) - DOTTIE) < Fraction(1, 10**50)
    search = pba.Bisection(xtol="1e-50")
    search.ask()
    del search
    assert precisions() == before


@pytest.mark.parametrize(
    ("predicate", "count"), [(lambda x: x * x - 0.5 >= 0, None), (lambda x: x >= math.cos(x), 3)]
)
def test_asking_and_telling_notices_rounding_too(predicate, count):
    assert by_hand(predicate, count, xtol="1e-50").status == "precision_exhausted"


def test_at_the_default_tolerance_an_mpmath_oracle_gets_more_than_a_floats_precision():
    result = solved(lambda x: x >= mpmath.sin(x), -1, 2, xtol=None)
    assert (result.success, abs(result.x) <= 1e-12) == (True, True)


@pytest.mark.parametrize("seed", range(3))
def test_cancellation_does_not_spoil_the_rates_that_are_learned(seed):
    oracle = pba.noisy(lambda x: mpmath.exp(x) >= 1 + x + x * x / 2, 0.1, seed)
    result = pba.bisect(oracle, -1, 2, xtol="1e-60")
    assert (result.success, abs(result.x) < 1e-60, result.nfev < 2000) == (True, True, True)


@pytest.mark.parametrize(
    ("predicate", "root"), [(lambda x: 3 * x >= 1, THIRD), (lambda x: x >= math.cos(x), DOTTIE)]
)
def test_a_run_resumed_with_a_wider_tolerance_holds_the_root_at_once(predicate, root, tmp_path):
    first = solved(predicate, xtol="1e-40", checkpoint=tmp_path / "run.json")
    wider = solved(predicate, xtol=1e-10, checkpoint=tmp_path / "run.json")
    assert (wider.success, wider.nfev) == (True, first.nfev)
    assert exactly(wider.interval[0]) < root < exactly(wider.interval[1])
