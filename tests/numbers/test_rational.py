"""The exact type beside other libraries' numbers."""

import math
import operator
import os
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import gmpy2
import mpmath
import numpy as np
import pytest
from hypothesis import example, given, settings, strategies as st

import pbaexact as pba
from pbaexact._numbers import interop
from pbaexact._numbers.rational import Rational, conversions, times

ORDERS = [operator.lt, operator.le, operator.eq, operator.ne, operator.ge, operator.gt]
THIRD = Rational(1, 3)

long_integers = st.integers(-(2**1500), 2**1500)
long_fractions = st.builds(
    lambda top, odd, twos: Fraction(top, odd << twos),
    long_integers,
    st.sampled_from([1, 1, 3, 3**500]),
    st.integers(0, 1500),
)


def value_of(number):
    sign, mantissa, exponent, _ = number._mpf_
    return (-1) ** sign * int(mantissa) * Fraction(2) ** int(exponent)


def noted(job):
    seen = []
    token = conversions.set(seen)
    try:
        job()
    finally:
        conversions.reset(token)
    return seen


@given(long_fractions, long_fractions.filter(bool))
def test_long_binary_fractions_compute_as_fractions_do(a, b):
    for operate in [*ORDERS, operator.add, operator.sub, operator.mul, operator.truediv]:
        assert operate(Rational(a), Rational(b)) == operate(a, b)
        assert operate(7, Rational(b)) == operate(7, b)
    x = Rational(a)
    assert (x**3 - x, x % b, math.floor(x), math.ceil(x), x ** Fraction(2)) == (
        (a**3 - a, a % b, math.floor(a), math.ceil(a), a * a)
    )


def test_a_power_of_two_in_a_denominator_is_never_multiplied():
    class Unmultipliable(int):
        def __mul__(self, other):
            raise AssertionError

    assert times(Unmultipliable(5), gmpy2.mpz(2) ** 9000) == 5 << 9000


@given(long_fractions, st.integers(1, 400), st.sampled_from("nfcdu"))
@example(Fraction(3 * 2**300 + 3 * 2**247 + 1, 3 * 2**300), 53, "n")  # just past a tie
@example(Fraction(-3 * 2**300 - 1, 3 * 2**300), 10, "f")
def test_conversion_to_mpf_is_correctly_rounded(x, bits, rounding):
    expected = mpmath.libmp.from_rational(x.numerator, x.denominator, bits, rounding)
    unreduced = Rational(x) * 7 / 7
    assert unreduced._mpmath_(bits, rounding)._mpf_ == expected


def test_mpmath_converts_without_reducing_and_plain_fractions_as_before():
    x = Rational(2, 7) * 5 / 5
    with mpmath.workprec(200):
        assert noted(lambda: mpmath.cos(x)) == noted(lambda: mpmath.mpmathify(x)) == [(x, 200)]
        assert mpmath.cos(x) == mpmath.cos(mpmath.mpf(2) / 7)
        assert mpmath.mpmathify(Fraction(3, 8)) == 0.375
    assert x.terms[:2] == (10, 35)


def test_queries_of_two_backends_compare_and_subtract_exactly():
    answers = pba.simulate("1/3", 0.1, 60, rng=0).answers
    e, m = (pba.Search.replay(answers, noise=0.1, backend=b).ask() for b in ("exact", "mpmath"))
    gap = Fraction(e) - value_of(m)
    assert f"{float(gap):.1e}" == "-4.6e-24"
    assert e - m == -(m - e) == e + mpmath.fneg(m, exact=True) == float(gap)
    assert mpmath.fneg(m, exact=True) + e == float(gap)
    assert e - pba.to_fraction(m) == gap
    for order in ORDERS:
        assert (order(e, m), order(m, e)) == (order(gap, 0), order(0, gap))


@pytest.mark.parametrize("order", ORDERS)
def test_comparisons_with_other_libraries_are_exact_on_either_side(order):
    with mpmath.workprec(300):
        long = mpmath.mpf(1) / 3
    others = [long, gmpy2.mpfr(gmpy2.mpq(1, 3), 300), Decimal("0." + "3" * 90), np.float32(0.25)]
    for other in [*others, np.longdouble(1) / 3, Decimal("-0.5E+2"), gmpy2.mpfr(0)]:
        exact = value_of(other) if other is long else Fraction(*map(int, other.as_integer_ratio()))
        for offset in (-1, 0, 1):
            x = Rational(exact + Fraction(offset, 3**400))
            assert order(x, other) == order(offset, 0)
            if not isinstance(other, np.longdouble):
                assert order(other, x) == order(0, offset)
    for other, like in [
        (mpmath.mpf(2) ** 10**15, 9.0),
        (-(mpmath.mpf(2) ** -(10**15)), 0.0),
        (Decimal("1e999999999"), 9.0),
        (mpmath.inf, math.inf),
        (mpmath.nan, math.nan),
        (gmpy2.mpfr("-inf"), -math.inf),
    ]:
        assert order(THIRD, other) == order(1 / 3, like)


def test_sums_with_any_mpf_or_mpc_work():
    huge = mpmath.mpf(2) ** 10**15
    assert (THIRD + huge, huge - THIRD, THIRD - mpmath.inf) == (huge, huge, -mpmath.inf)
    half, z = Rational(1, 2), mpmath.mpc(1, 1)
    assert (z + half, half - z, z - half, z * half) == (1.5 + 1j, -0.5 - 1j, 0.5 + 1j, 0.5 + 0.5j)
    assert mpmath.mpc(0.5, 0) == half
    assert float(mpmath.pi - half) == pytest.approx(math.pi - 0.5)


def test_a_ball_compares_true_only_if_all_of_it_does():
    arb = pytest.importorskip("flint").arb
    ball = arb(1) / 3
    assert (THIRD >= ball, THIRD <= ball, ball == THIRD) == (False, False, False)  # noqa: SIM300
    assert ball < THIRD + Rational(1, 10**14)
    assert arb(0.5) <= Rational(1, 2) <= arb(0.5) < Rational(1, 2) + Rational(1, 10**99)


def test_numpy_integers_inside_a_fraction_do_not_overflow():
    f = Fraction(np.int64(2**62), np.int64(3))
    assert (THIRD - f, f * f.denominator * THIRD) == (Fraction(1 - 2**62, 3), Fraction(2**62, 3))
    assert Rational(f) ** 2 == Fraction(2**124, 9)
    assert THIRD * np.int64(2**62) * np.int64(2**62) == Fraction(2**124, 3)


def test_numpys_float_functions_round_and_its_operators_do_not():
    assert np.sin(THIRD) == np.sin(np.array([THIRD]))[0] == np.sin(1 / 3)
    assert np.arctan2(1.0, THIRD) == np.arctan2(1.0, 1 / 3)
    assert np.isfinite(THIRD)
    assert np.logaddexp(THIRD, 0) == np.logaddexp(1 / 3, 0)
    assert np.abs(-THIRD) == np.maximum(THIRD, 0) == np.square(THIRD) * 3 == Fraction(1, 3)
    assert (np.array([1, 2]) * THIRD).tolist() == [Fraction(1, 3), Fraction(2, 3)]
    assert np.polyval([3, -1], THIRD) == 0
    assert np.float64(1 / 3) < THIRD
    assert np.sin(np.ones(2) + THIRD).tolist() == [np.sin(1 + 1 / 3)] * 2
    assert np.longdouble(2) > np.longdouble(1) + THIRD > THIRD


def test_only_what_leaves_exact_arithmetic_is_noted():
    x, m = THIRD, mpmath.mpf(0.25)
    exact = [
        lambda: (x * x - 2 >= Fraction(1, 7) / x, x**3 % 1, hash(x), abs(x), math.floor(x)),
        lambda: (x >= 0.5, 0.5 >= x, x >= m, m >= x, m == x, x > Decimal(1)),  # noqa: SIM300
    ]
    assert [noted(job) for job in exact] == [[], []]
    for job in (math.sin, np.sin, lambda x: x - 2.0, lambda x: x**0.5):
        assert noted(lambda job=job: job(x)) == [(x, 53)]
    with mpmath.workprec(99):
        for job in (mpmath.mpf, mpmath.exp, lambda x: m * x, lambda x: x / m):
            assert noted(lambda job=job: job(x)) == [(x, 99)]
        assert noted(lambda: x - m) == [(Fraction(1, 12), 99)]
    for job in (str, repr, gmpy2.cos, Fraction, "{:.5f}".format, lambda x: x.denominator):
        assert set(noted(lambda job=job: job(x))) == {(x, 0)}


@pytest.mark.parametrize(
    ("value", "spec", "text"),
    [
        (4, "05", "00004"),
        (4, "5", "    4"),
        (4, "#", "4/1"),
        (Fraction(-(10**4), 3001), "*^+17,", "**-10,000/3,001**"),
        (Fraction(1, 3), "= 6", "   1/3"),
        (Fraction(1, 2), ".30g", "0.5"),
        (Fraction(1, 10**400), ".2G", "1E-400"),
        (Fraction(1, 3), ".20e", "3.33333333333333333333e-01"),
    ],
)
def test_formats_give_these_texts(value, spec, text):
    assert format(Rational(value), spec) == text


specs = st.tuples(
    *map(
        st.sampled_from,
        [
            ["", "", "<", "^", "=", "*>", "\n="],
            ["", "+", " ", "-"],
            ["", "z"],
            ["", "#"],
            ["", "1", "12", "08", "013"],
            ["", ",", "_"],
            ["", ".0", ".1", ".4", ".25"],
        ],
    )
).map("".join)


@settings(max_examples=500)
@given(st.floats(allow_nan=False, allow_infinity=False), specs, st.sampled_from("eEfFgG"))
def test_a_floats_exact_value_is_formatted_as_the_float_is(x, spec, kind):
    assert format(Rational(x), spec + kind) == format(x + 0.0, spec + kind)


@pytest.mark.skipif(sys.version_info < (3, 12), reason="Fraction takes no formats before 3.12")
@settings(max_examples=2000)
@given(st.fractions(), specs, st.sampled_from(["", "", *"eEfFgG%"]))
def test_every_format_that_fraction_takes_gives_the_same_text(x, spec, kind):
    try:
        expected = format(x, spec + kind)
    except ValueError:
        return
    assert format(Rational(x), spec + kind) == expected


def test_an_mpmath_whose_functions_are_not_recognised_is_an_error(monkeypatch):
    monkeypatch.setattr(interop, "_EXACT_OPERATORS", ("renamed",))
    monkeypatch.setattr(interop, "_declining_works", None)
    for _ in range(2):
        with pytest.raises(RuntimeError, match="would round an exact number"):
            operator.lt(mpmath.mpf(1), 1 + Rational(1, 10**30))
    assert pba.to_fraction(mpmath.mpf(1)) < 1 + Rational(1, 10**30)


def test_mpmath_works_without_gmpy2s_integers():
    script = """
import mpmath, pbaexact as pba
exact, rounded = (pba.simulate("1/3", 0.1, 300, rng=0, backend=b).x for b in ("exact", "mpmath"))
assert mpmath.libmp.BACKEND == "python" and 0 < abs(exact - rounded) < 1e-50
assert mpmath.cos(exact) in mpmath.iv.cos(exact)
"""
    subprocess.run(
        [sys.executable, "-c", script], env=os.environ | {"MPMATH_NOGMPY": "1"}, check=True
    )


@pytest.mark.parametrize("order", ORDERS)
def test_an_mpmath_constant_is_compared_in_all_its_digits(order):
    with mpmath.workdps(600):
        near = pba.to_fraction(+mpmath.euler)
    for offset in (-1, 1):
        x = near + Rational(offset, 10**500)
        assert (order(x, mpmath.euler), order(mpmath.euler, x)) == (
            order(offset, 0),
            order(0, offset),
        )
    assert order(Rational(1, 2**52), mpmath.eps) == order(0, 0)


def test_python_flints_numbers_mix_with_exact_ones():
    flint = pytest.importorskip("flint")
    tiny = Rational(1, 2**300)
    for order in ORDERS:
        assert (
            order(THIRD + tiny, flint.fmpq(1, 3)) == order(flint.fmpz(1), 1 - tiny) == order(1, 0)
        )
    assert flint.fmpq(1, 2) * THIRD - flint.fmpz(1) == Fraction(-5, 6)
    for x in (1 + tiny, -12 * tiny, Rational(0), Rational(48), Rational(3, 7) * 7 / 6):
        assert flint.arb(x).is_exact()
        assert pba.to_fraction(flint.arb(x)) == x
    assert (flint.arb(3) * THIRD).contains(1)
    assert (flint.acb(3) * THIRD).contains(1)
    assert (THIRD - flint.arb(1)).rad() > 0


def test_mpmaths_intervals_enclose_an_exact_number():
    low, high = (value_of(mpmath.mpf(end)) for end in mpmath.iv.mpf(THIRD)._mpi_)
    assert low < Fraction(1, 3) < high < low + Fraction(1, 2**53)
    assert mpmath.iv.cos(THIRD) in mpmath.iv.mpf([0.94495694631473, 0.94495694631474])
    assert mpmath.iv.mpf(0.25) < THIRD < 2 * mpmath.iv.mpf(THIRD)
    assert mpmath.nstr(mpmath.mpf(THIRD), 3) == "0.333"


def test_arithmetic_with_a_decimal_is_at_its_precision():
    assert (Decimal(2) * THIRD, THIRD - Decimal(1)) == (2 * (Decimal(1) / 3), Decimal(1) / 3 - 1)


@pytest.mark.parametrize("name", ["Decimal", "arb", "acb", "arf", "fmpq"])
def test_a_library_that_refuses_a_fraction_gets_a_line_that_works(name):
    library = {**vars(pytest.importorskip("flint")), "Decimal": Decimal, "x": THIRD}
    with pytest.raises(TypeError) as caught:
        library[name](THIRD)
    interop.explain_conversion(caught.value, THIRD)
    (note,) = caught.value.__notes__
    line = note.partition("Write ")[2].rstrip(".")
    assert line.startswith(name)
    assert complex(eval(line, library)) == pytest.approx(1 / 3)


def test_an_oracles_other_errors_get_no_note():
    for error, x in [(TypeError("unhashable type"), THIRD), (TypeError("Rational"), 0.5)]:
        interop.explain_conversion(error, x)
        assert not hasattr(error, "__notes__")
