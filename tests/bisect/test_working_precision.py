"""The precision of other libraries is raised for a question, and is the user's own otherwise."""

import decimal
import sys
import time
import types
from concurrent.futures import ThreadPoolExecutor

import flint
import gmpy2
import mpmath
import pytest

import pbaexact as pba


def precisions():
    return mpmath.mp.prec, gmpy2.get_context().precision, decimal.getcontext().prec, flint.ctx.prec


def set_precisions(values):
    binary, denary = gmpy2.get_context(), decimal.getcontext()
    mpmath.mp.prec, binary.precision, denary.prec, flint.ctx.prec = values


@pytest.fixture
def before():
    values = precisions()
    yield values
    set_precisions(values)


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_two_searches_that_take_turns_restore_the_precision(before, order):
    searches = [pba.Bisection(xtol="1e-100"), pba.Bisection(xtol="1e-100")]
    for _ in range(3):
        points = [search.ask() for search in searches]
        for index in order:
            assert all(now > then for now, then in zip(precisions(), before, strict=True))
            searches[index].tell(3 * points[index] >= 1)
        assert precisions() == before


@pytest.mark.parametrize("values", [(60, 61, 30, 62), (900, 901, 902, 903)])
@pytest.mark.parametrize("question_is_open", [False, True])
def test_a_precision_that_the_user_sets_stays(before, values, question_is_open):
    search = pba.Bisection(xtol="1e-100")
    search.tell(3 * search.ask() >= 1)
    if question_is_open:
        search.ask()
    set_precisions(values)
    for _ in range(2):
        search.tell(3 * search.ask() >= 1)
    assert precisions() == values


def test_an_answer_from_another_thread_restores_the_precision_of_the_one_that_asked(before):
    search = pba.Bisection(xtol="1e-100")
    search.ask()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(search.tell, True).result()
    assert precisions() == before


@pytest.mark.parametrize("name", ["mpmath", "flint"])
def test_a_library_that_another_thread_is_still_importing_is_left_alone(name, monkeypatch):
    monkeypatch.setitem(sys.modules, name, types.ModuleType(name))
    with ThreadPoolExecutor(2) as pool:
        assert pba.bisect(lambda x: 3 * x >= 1, noise=0, xtol="1e-20", workers=pool).success


def test_threads_whose_oracles_change_the_precision_in_passing_leave_it_as_it_was(before):
    def oracle(x):
        with mpmath.extraprec(500):
            time.sleep(0.001)
            return 3 * x >= 1

    with ThreadPoolExecutor(4) as pool:
        pba.bisect(oracle, noise=0, xtol="1e-20", workers=pool)
    assert precisions() == before
