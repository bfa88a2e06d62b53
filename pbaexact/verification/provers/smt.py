"""Decides statements about real numbers with z3."""

import math
import operator
from functools import cache

import sympy as sp
import z3

from pbaexact.verification.statements import Domain, Expr, described

_TIMEOUT_MS = 20_000
_OPERATORS = {
    sp.Add: lambda *terms: sum(terms),
    sp.Mul: lambda *factors: math.prod(factors),
    sp.Abs: z3.Abs,
    sp.Lt: operator.lt,
    sp.Le: operator.le,
    sp.Gt: operator.gt,
    sp.Ge: operator.ge,
    sp.Eq: operator.eq,
    sp.Ne: operator.ne,
    sp.Equivalent: operator.eq,
    sp.And: z3.And,
    sp.Or: z3.Or,
    sp.Not: z3.Not,
    sp.Implies: z3.Implies,
}


class UndecidedError(Exception):
    """A prover can neither prove a statement nor refute it. The message says why."""


def _beyond_reach(term: Expr) -> UndecidedError:
    return UndecidedError(
        f"{term} is beyond the provers, which know +, −, ×, ÷, abs, square roots and logarithms. "
        "Take logarithms of both sides, or put a new symbol with a range in its place"
    )


class _Translation:
    """SymPy to z3. `definitions` pin down square roots; `duties` say that all is defined."""

    def __init__(self) -> None:
        self.context = z3.Context()  # a fresh one, so that no proof depends on those before it
        self.definitions: list[z3.BoolRef] = []
        self.duties: list[z3.BoolRef] = []
        self._roots: dict[Expr, z3.ArithRef] = {}

    def __call__(self, term: Expr) -> z3.ExprRef:
        if term in (sp.true, sp.false):
            return z3.BoolVal(bool(term), self.context)
        if term.is_Symbol:
            return z3.Real(term.name, self.context)
        if term.is_Rational:
            return z3.RealVal(str(term), self.context)
        if term.is_Pow:
            return self._power(term.base, term.exp)
        if term.func not in _OPERATORS:
            raise _beyond_reach(term)
        return _OPERATORS[term.func](*map(self, term.args))

    def _power(self, base: Expr, exponent: Expr) -> z3.ExprRef:
        if not (2 * exponent).is_Integer:
            raise _beyond_reach(base**exponent)
        factor = self(base) if exponent.is_Integer else self._root(base)
        product = math.prod([factor] * abs(exponent.p))
        if exponent > 0:
            return product
        self.duties.append(factor != 0)
        return 1 / product

    def _root(self, radicand: Expr) -> z3.ExprRef:
        if radicand not in self._roots:
            square, root = self(radicand), z3.FreshReal("root", self.context)
            self.definitions.append(
                z3.Implies(square >= 0, z3.And(root >= 0, root * root == square))
            )
            self.duties.append(square >= 0)
            self._roots[radicand] = root
        return self._roots[radicand]

    def solution(self, *conditions: z3.BoolRef) -> z3.ModelRef | None:
        solver = z3.Then("simplify", "purify-arith", "qfnra-nlsat", ctx=self.context).solver()
        solver.set(timeout=_TIMEOUT_MS)
        solver.add(*self.definitions, *conditions)
        answer = solver.check()
        if answer == z3.unknown:
            raise UndecidedError(f"z3 gave up: {solver.reason_unknown()}")
        return solver.model() if answer == z3.sat else None


@cache
def is_empty(domain: Domain) -> bool:
    translate = _Translation()
    return translate.solution(*(translate(part.condition()) for part in domain)) is None


def failing_point(statement: Expr, domain: Domain) -> str | None:
    """A point of the domain where the statement is false, or None if there is none."""
    translate = _Translation()
    inside = translate(sp.And(*(part.condition() for part in domain)))
    premise = statement.args[0] if isinstance(statement, sp.Implies) else sp.true
    if translate.solution(inside, translate(premise)) is None:
        raise UndecidedError("no point meets the assumptions")
    goal = translate(statement)
    if any(translate.solution(inside, z3.Not(duty)) is not None for duty in translate.duties):
        raise UndecidedError("the statement is undefined on part of its domain")
    model = translate.solution(inside, z3.Not(goal))
    if model is None:
        return None
    symbols = sorted(statement.free_symbols, key=str)
    return described({x: model.eval(translate(x), model_completion=True) for x in symbols})
