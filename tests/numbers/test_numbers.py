import contextlib
import copy
import decimal
import math
import operator
import pickle
import statistics
from decimal import Decimal
from fractions import Fraction

import gmpy2
import mpmath
import numpy as np
import pytest
from hypothesis import example, given, settings, strategies as st

import pbaexact as pba
from pbaexact._numbers.formatting import exact_text
from pbaexact._numbers.parsing import read_number
from pbaexact._numbers.rational import Rational

fractions = st.fractions() | st.builds(
    Fraction, st.integers(-(10**200), 10**200), st.integers(1, 10**200)
)


@pytest.mark.parametrize(
    ("given_as", "value"),
    [
        (0.1, Fraction(1, 10)),
        (np.float32(0.1), Fraction(1, 10)),
        (np.int64(2**62), 2**62),
        (Decimal("-1.5E-3"), Fraction(-3, 2000)),
        (" 1 / 3 ", Fraction(1, 3)),
        ("−.5", Fraction(-1, 2)),
        ("1_000", 1000),
        ("1e-1000", Fraction(1, 10**1000)),
        (mpmath.mpf("0.375"), Fraction(3, 8)),
        (gmpy2.mpq(2, 6), Fraction(1, 3)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_numbers_are_read_exactly(given_as, value):
    assert pba.Search(given_as, 2**63, noise=0.1).lo == value


def test_sympy_rationals_are_read_and_irrationals_refused():
    sympy = pytest.importorskip("sympy")
    assert pba.Search(noise=sympy.Rational(1, 7)).noise == Fraction(1, 7)
    assert pba.Search.replay([sympy.pi > 3, sympy.pi > 4], noise=0.1).answers == [1, 0]
    with pytest.raises(TypeError, match="noise"):
        pba.Search(noise=sympy.sqrt(2) / 10)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("0,1", "no commas"),
        ("1e-999999999", "limit"),
        (Decimal("1e-999999999"), "limit"),
        (mpmath.mpf(2) ** -(10**12), "limit"),
        ("1/0", "divides by zero"),
        (math.nan, "finite"),
        (mpmath.inf, "finite"),
        (gmpy2.mpfr("nan"), "finite"),
        (gmpy2.mpfr("inf"), "finite"),
        ("", "not a finite number"),
        (True, "boolean"),
        (None, "not a number"),
        (0.1j, "not a number"),
        (-0.1, "below 0"),
        (0.5, "not below 1/2"),
        (0.9, r"did you mean 0\.1\?"),
        ("1e-2000", "1,000 digits"),
    ],
    ids=str,
)
def test_a_bad_noise_is_refused_with_its_cause(value, cause):
    with pytest.raises((ValueError, TypeError), match=f"noise=?.*{cause}"):
        pba.Search(noise=value)


@settings(max_examples=1500)
@given(st.text("0123456789.eE+-/_ ,x", max_size=7) | st.text(max_size=5))
def test_any_text_is_read_as_fraction_reads_it_or_refused(text):
    try:
        value = read_number(text, "x")
    except ValueError as error:
        assert str(error).startswith("x=")  # noqa: PT017
        if text.isascii():
            with pytest.raises((ValueError, ZeroDivisionError)):
                Fraction(text)
    else:
        assert value == Fraction(text.replace(" ", "").replace("−", "-"))


@given(fractions, fractions, fractions)
def test_exact_numbers_compute_as_fractions_do(a, b, c):
    unreduced = Rational(a) * Rational(c) + Rational(b)
    plain = a * c + b
    for name in ["add", "sub", "mul", "truediv", "mod", "floordiv", "lt", "le", "eq", "ge"]:
        operate = getattr(operator, name)
        for other in (c, Rational(c), 6):
            with contextlib.suppress(ZeroDivisionError):
                expected = operate(plain, Fraction(other))
                assert operate(unreduced, other) == expected
                expected = operate(Fraction(other), plain)
                assert operate(other, unreduced) == expected
    assert (-unreduced) ** 3 == -(plain**3)
    assert (unreduced.numerator, unreduced.denominator) == (plain.numerator, plain.denominator)
    assert type(unreduced.numerator) is int
    assert (hash(unreduced), str(unreduced), repr(unreduced)) == (
        hash(plain),
        str(plain),
        repr(plain),
    )


@given(st.integers(1, 10**300), st.integers(1, 10**300), st.integers(-1060, 20))
@example(2**600 + 2**547 + 1, 2**600, 0)
def test_exact_numbers_round_to_the_nearest_float(top, bottom, shift):
    value = Fraction(top, bottom) * Fraction(2) ** shift
    assert float(Rational(value)) == float(value)
    assert float(-Rational(value)) == float(-value)


def test_exact_numbers_work_in_other_libraries():
    x = pba.Search.replay([1, 1], noise=0.2).ask()
    assert x == Fraction(25, 128) == gmpy2.mpq(x) == np.float64(x) == mpmath.mpf(1) * x
    assert statistics.mean([x, x]) == x
    assert x + 0.5 == 0.6953125 > x == 0.1953125
    assert (x < math.inf, x == math.nan, x.from_float(0.5)) == (True, False, 0.5)
    assert (round(x, 2), math.ceil(x), x.limit_denominator(9)) == (
        Fraction(1, 5),
        1,
        Fraction(1, 5),
    )
    assert pickle.loads(pickle.dumps(x)) == copy.deepcopy(x) == x


@given(fractions.filter(bool), st.integers(1, 60))
@example(Fraction(9995, 1000), 3)
@example(Fraction(125, 1000), 2)
def test_digits_are_correctly_rounded(x, n):
    expected = decimal.Context(prec=n).divide(Decimal(x.numerator), Decimal(x.denominator))
    text = pba.digits(x, n)
    assert Decimal(text) == expected
    assert len(Decimal(text).as_tuple().digits) == n


@given(fractions)
def test_saved_text_reads_back(x):
    assert Fraction(exact_text(Rational(x))) == x


def test_numbers_print_past_the_interpreters_limit():
    run = pba.simulate("1/3", 0.1, 40_000, rng=0)
    assert pba.digits(run.x, 5000) == f"{run.x:.5000f}" == "0." + "3" * 5000
    assert len(str(run.x)) > 20_000
    assert repr(run.x).startswith("Fraction(")
    assert len(repr(run)) < 300
    assert f"{Rational(1, 10**400):.2e} {Rational(1, 10**5):.2e}" == "1.00e-400 1.00e-05"
    assert pba.digits("2/3", 10**6) == "0." + "6" * (10**6 - 1) + "7"


def test_numpys_print_options_do_not_cut_an_argument():
    with np.printoptions(legacy="1.13"):
        assert read_number(np.float64(0.1234567890123456), "x") == Fraction("0.1234567890123456")
        assert read_number(np.float32(0.12345678), "x") == Fraction("0.12345678")


def test_to_fraction_gives_the_value_that_is_stored():
    for x in (0.1, np.float64(0.1), mpmath.mpf(0.1), gmpy2.mpfr(0.1), Decimal.from_float(0.1)):
        assert pba.to_fraction(x) == Fraction(3602879701896397, 2**55)
    assert pba.to_fraction(np.float32(0.1)) == Fraction(13421773, 2**27)
    assert pba.to_fraction(gmpy2.mpfr(0)) == 0
    with pytest.raises(ValueError, match="not a finite number"):
        pba.to_fraction(math.inf)


def test_an_irrational_number_is_evaluated_or_refused_and_never_cut():
    sympy = pytest.importorskip("sympy")
    pi = "3.14159265358979323846264338327950288419716939937510582097494"
    assert pba.digits(mpmath.pi, 60) == pba.digits(sympy.pi, 60) == pi
    assert pba.digits(sympy.sqrt(10**400 + 1) - 10**200, 3) == "5.00e-201"
    for value in (mpmath.pi, sympy.pi, sympy.sqrt(2)):
        with pytest.raises(TypeError, match="no exact value"):
            pba.to_fraction(value)
    with pytest.raises(TypeError, match=r"noise=.*no exact value"):
        pba.Search(noise=mpmath.degree)
    for value in (sympy.sqrt(-2), sympy.Symbol("t")):
        with pytest.raises(ValueError, match="finite real number"):
            pba.digits(value, 5)


def test_python_flints_numbers_are_read_exactly():
    flint = pytest.importorskip("flint")
    for value in (flint.fmpq(-3, 8), flint.arf(-0.375), flint.arb(-0.375)):
        assert pba.to_fraction(value) == Fraction(-3, 8)
    assert pba.to_fraction(flint.fmpz(2) ** 99) == 2**99
    with pytest.raises(ValueError, match="is a ball"):
        pba.simulate(flint.arb.const_euler(), 0.1, 10)
    with pytest.raises(ValueError, match="not a finite number"):
        pba.to_fraction(flint.arb("nan"))
