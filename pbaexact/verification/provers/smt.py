"""Decides algebraic statements with z3, whose procedure for real numbers is complete."""

import math
import operator
from functools import reduce

import sympy as sp
import z3
from flint import fmpq

from pbaexact.verification.provers.boxes import Box
from pbaexact.verification.provers.polynomials import MOST_DEGREE, Ratio, as_fmpq, as_rational
from pbaexact.verification.provers.tower import GeneratorKind, Tower
from pbaexact.verification.statements import (
    CHOICES,
    CONNECTIVES,
    RELATIONS,
    Domain,
    Expr,
    Point,
    UndecidedError,
    UndefinedError,
)

_TIMEOUT_MS = 20_000
# One goal within a longer search gets this many of z3's units of work, which are not a time.
_WORK_FOR_A_GOAL = 300_000
# An nth root is a new unknown with an equation of degree n, and z3 is slow above this degree.
_MOST_ROOT = 6
# An irrational coordinate of a counterexample is given to this many digits.
_DIGITS = 60

_OPERATORS = {
    sp.Add: lambda *terms: sum(terms),
    sp.Mul: lambda *factors: math.prod(factors),
    sp.Abs: z3.Abs,
    sp.Min: lambda *terms: reduce(lambda a, b: z3.If(a <= b, a, b), terms),
    sp.Max: lambda *terms: reduce(lambda a, b: z3.If(a >= b, a, b), terms),
    sp.Lt: operator.lt,
    sp.Le: operator.le,
    sp.Gt: operator.gt,
    sp.Ge: operator.ge,
    sp.Eq: operator.eq,
    sp.Ne: operator.ne,
    sp.Equivalent: lambda first, *others: z3.And(*(first == other for other in others)),
    sp.And: z3.And,
    sp.Or: z3.Or,
    sp.Not: z3.Not,
    sp.Implies: z3.Implies,
}


def is_algebraic(term: Expr) -> bool:
    """Return whether z3 can decide a statement, or one about this formula."""
    if term.is_Symbol or term.is_Rational:
        return True
    if term.is_Pow:
        power = term.exp
        is_small = power.is_Rational and power.q <= _MOST_ROOT and abs(power.p) <= MOST_DEGREE
        return is_small and is_algebraic(term.base)
    known = (sp.Add, sp.Mul, *CHOICES, *RELATIONS, *CONNECTIVES)
    return term.func in known and all(map(is_algebraic, term.args))


def _solver(context: z3.Context) -> z3.Solver:
    return z3.Then("simplify", "purify-arith", "qfnra-nlsat", ctx=context).solver()


class _Translation:
    """Translates from SymPy to z3.

    `definitions` give each root its value. The formulas are defined where `side_conditions` hold.
    """

    def __init__(self) -> None:
        # The context is fresh, so that no proof depends on those before it.
        self.context = z3.Context()
        self.definitions: list[z3.BoolRef] = []
        self.side_conditions: list[z3.BoolRef] = []
        self._known: dict[Expr, z3.ExprRef] = {}
        self._roots: dict[tuple[Expr, int], z3.ArithRef] = {}
        self._has_integers = False

    def __call__(self, term: Expr) -> z3.ExprRef:
        if term not in self._known:
            self._known[term] = self._translated(term)
        return self._known[term]

    def _translated(self, term: Expr) -> z3.ExprRef:
        if term.is_Symbol and term.is_integer:
            self._has_integers = True
            return z3.ToReal(z3.FreshInt("k", self.context))
        if term.is_Symbol:
            return z3.FreshReal("x", self.context)
        if term.is_Rational:
            # FLINT writes the digits, since Python refuses to write more than 4,300.
            return z3.RealVal(str(as_fmpq(term)), self.context)
        if term.is_Pow:
            return self._power(term.base, term.exp)
        return _OPERATORS[term.func](*map(self, term.args))

    def _power(self, base: Expr, exponent: Expr) -> z3.ExprRef:
        factor = self(base) if exponent.is_Integer else self._root(base, exponent.q)
        product = math.prod([factor] * abs(exponent.p), start=self(sp.Integer(1)))
        if exponent >= 0:
            return product
        self.side_conditions.append(factor != 0)
        return 1 / product

    def _root(self, radicand: Expr, degree: int) -> z3.ExprRef:
        if (radicand, degree) not in self._roots:
            power, root = self(radicand), z3.FreshReal("root", self.context)
            is_root = z3.And(root >= 0, math.prod([root] * degree) == power)
            self.definitions.append(z3.Implies(power >= 0, is_root))
            self.side_conditions.append(power >= 0)
            self._roots[radicand, degree] = root
        return self._roots[radicand, degree]

    def solution(self, domain: Domain, *conditions: z3.BoolRef) -> Point | None:
        """Return a point of the domain that meets the conditions, or None if there is none."""
        inside = [self(condition) for part in domain for condition in part.conditions]
        unknowns = {part.symbol: self(part.symbol) for part in domain}
        solver = z3.Solver(ctx=self.context) if self._has_integers else _solver(self.context)
        solver.set(timeout=_TIMEOUT_MS)
        solver.add(*self.definitions, *inside, *conditions)
        answer = solver.check()
        if answer == z3.unknown:
            raise UndecidedError(f"z3 gave up: {solver.reason_unknown()}")
        if answer == z3.unsat:
            return None
        model = solver.model()
        return {x: _number(model.eval(y, model_completion=True)) for x, y in unknowns.items()}


def _number(value: z3.ExprRef) -> Expr:
    """Return a fraction, or a short interval around an irrational number."""
    if z3.is_rational_value(value):
        return as_rational(fmpq(value.as_string()))
    near, error = sp.Rational(value.approx(_DIGITS).as_string()), sp.Rational(1, 10**_DIGITS)
    return sp.AccumBounds(near - error, near + error)


def satisfying_point(domain: Domain, *conditions: Expr) -> Point | None:
    """Return a point of the domain that meets algebraic conditions, or None if there is none."""
    translate = _Translation()
    return translate.solution(domain, *map(translate, conditions))


def failing_point(statement: Expr, domain: Domain) -> Point | None:
    """Return a point of the domain where an algebraic statement is false, or else None."""
    translate = _Translation()
    goal = translate(statement)
    for part in domain:
        for end in part.finite_ends():
            translate(end)
    for side_condition in list(translate.side_conditions):
        if translate.solution(domain, z3.Not(side_condition)) is not None:
            raise UndefinedError("it, or the end of a range, is undefined on part of its domain")
    return translate.solution(domain, z3.Not(goal))


def _is_algebraic_in(tower: Tower, f: Ratio) -> bool:
    """Return whether each generator of f is a variable, or a low root of such a function."""
    for index in f.generators:
        if tower.generators[index].kind is GeneratorKind.VARIABLE:
            continue
        root = tower.as_root(index)
        if root is None:
            return False
        base, exponent = root
        if exponent.q > _MOST_ROOT or exponent > 1 or not _is_algebraic_in(tower, base):
            return False
    return True


def proves_positive(tower: Tower, f: Ratio, box: Box, *, strict: bool) -> bool:
    """Try to show that a polynomial in variables and their roots is positive on a box."""
    if not f.is_polynomial or not _is_algebraic_in(tower, f):
        return False
    context = z3.Context()
    solver = _solver(context)
    solver.set(rlimit=_WORK_FOR_A_GOAL, timeout=_TIMEOUT_MS)
    unknowns = {x: z3.Real(f"g{x}", context) for x in box}
    for x, interval in box.items():
        if interval.low is not None:
            solver.add(unknowns[x] > z3.RealVal(str(interval.low), context))
        if interval.high is not None:
            solver.add(unknowns[x] < z3.RealVal(str(interval.high), context))

    def unknown(index: int) -> z3.ArithRef:
        root = tower.as_root(index)
        if index not in unknowns and root is not None:
            base, exponent = root
            value = unknowns[index] = z3.Real(f"g{index}", context)
            power = math.prod([translated(base)] * int(exponent.p))
            solver.add(value > 0, math.prod([value] * int(exponent.q)) == power)
        return unknowns[index]

    def translated(polynomial: Ratio) -> z3.ArithRef:
        terms = []
        for monomial, coefficient in polynomial.terms:
            factors = [unknown(index) for index, power in monomial for _ in range(power)]
            terms.append(math.prod(factors, start=z3.RealVal(str(coefficient), context)))
        return z3.Sum(terms)

    value = translated(f)
    solver.add(value <= 0 if strict else value < 0)
    return bool(solver.check() == z3.unsat)
