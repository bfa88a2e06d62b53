"""Forty standard inequalities: pbaexact's prover, SymPy alone and z3 alone, with 10 s for each."""

import math
import operator
import signal
import time
from functools import reduce

import sympy as sp
import z3

from benchmarks.harness import Row, at_least
from pbaexact.verification import inequality
from problems.inequalities import DEVELOPMENT, HELD_OUT

SECONDS = 10


class OutOfTime(BaseException):
    """This is no `Exception`, so that nothing on the way catches it."""


def by_pbaexact(statement, domain):
    return not inequality("", statement, domain).failed


def by_sympy(statement, domain):
    """Try its assumptions, with each range mapped to the positive numbers, and then its solver."""
    mapped = statement.gts - statement.lts
    for part in reversed(domain):
        z = sp.Dummy(positive=True)
        inside = part.low + z if part.high == sp.oo else (part.low + part.high * z) / (1 + z)
        mapped = mapped.subs(part.symbol, inside)
    if statement.func(*((mapped, 0) if statement.gts == statement.lhs else (0, mapped))) == sp.true:
        return True
    if len(statement.free_symbols) == 1:
        (x,) = statement.free_symbols
        where = sp.Reals
        for part in domain:
            where = sp.Interval(part.low, part.high, *(mark in "()" for mark in part.brackets))
        if sp.solveset(sp.Not(statement), x, where) == sp.EmptySet:
            return True
    simplified = sp.simplify(mapped)
    is_strict = isinstance(statement, sp.Lt | sp.Gt)
    return bool(simplified.is_positive if is_strict else simplified.is_nonnegative)


def by_z3(statement, domain):
    """z3 has powers, but no exp or log. So e is an unknown near 2.718, and e**log(u) is u."""
    solver, e = z3.Solver(), z3.Real("e")
    solver.set(timeout=1000 * SECONDS)
    solver.add(e > z3.RealVal("2.718281828"), e < z3.RealVal("2.718281829"))

    def log(argument):
        value = z3.FreshReal()
        solver.add(e**value == argument)
        return value

    functions = {
        sp.Add: lambda *terms: sum(terms),
        sp.Mul: lambda *factors: math.prod(factors),
        sp.Pow: operator.pow,
        sp.exp: lambda x: e**x,
        sp.log: log,
        sp.cosh: lambda x: (e**x + e**-x) / 2,
        sp.Abs: z3.Abs,
        sp.Min: lambda *terms: reduce(lambda a, b: z3.If(a < b, a, b), terms),
        sp.Max: lambda *terms: reduce(lambda a, b: z3.If(a > b, a, b), terms),
        sp.Lt: operator.lt,
        sp.Le: operator.le,
        sp.Gt: operator.gt,
        sp.Ge: operator.ge,
    }

    def translated(term):
        if term.is_Symbol:
            return z3.Real(term.name)
        if term.is_Atom:
            return e if term == sp.E else z3.RealVal(str(term))
        return functions[term.func](*map(translated, term.args))

    solver.add(*(translated(condition) for part in domain for condition in part.conditions))
    solver.add(z3.Not(translated(statement)))
    return solver.check() == z3.unsat


def _out_of_time(*_):
    raise OutOfTime


def attempt(prover, statement, domain):
    """Return the CPU seconds that a proof took, or None if there was none in time."""
    signal.signal(signal.SIGPROF, _out_of_time)
    start = time.process_time()
    signal.setitimer(signal.ITIMER_PROF, SECONDS)
    try:
        proved = prover(statement, domain)
    except (OutOfTime, Exception):  # SymPy says in many ways that it cannot do something.
        proved = False
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return time.process_time() - start if proved else None


def rows():
    for name, prover in (("pbaexact", by_pbaexact), ("SymPy", by_sympy), ("z3", by_z3)):
        times = {}
        for title, problems in (("development", DEVELOPMENT), ("held-out", HELD_OUT)):
            found = {key: attempt(prover, *problem) for key, problem in problems.items()}
            count = sum(seconds is not None for seconds in found.values())
            yield Row(f"{name} proves, of the {title} set", f"{count} of {len(problems)}")
            times |= found
        if prover is by_pbaexact:
            proved = sorted(seconds for seconds in times.values() if seconds is not None)
            yield at_least("pbaexact proves, of all 40", len(proved), 34)
            median = proved[len(proved) // 2]
            yield Row("Its median and longest proof", f"{median:.2f} s, {proved[-1]:.1f} s")
            missed = [key for key, seconds in times.items() if seconds is None]
            yield Row("It misses", "; ".join(missed))
