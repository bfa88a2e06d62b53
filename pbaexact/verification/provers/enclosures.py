"""Rigorous values of formulas at a point, in exact arithmetic or in Arb's ball arithmetic."""

import math
from collections.abc import Callable, Mapping
from functools import reduce
from typing import TypeAlias

import sympy as sp
from flint import arb, ctx, fmpq

from pbaexact.verification.statements import Expr, UndefinedError

# A value stays a fraction for as long as it is rational, so that a tie is seen exactly.
Value: TypeAlias = fmpq | arb

BITS = 256
# A sign that is unclear at one precision is tried at the next.
PRECISIONS = (BITS, 2048, 32768)
# A power of a fraction with more bits than this is enclosed, and not computed exactly.
_MOST_EXACT_BITS = 100_000

_FUNCTIONS: dict[type, Callable[..., arb]] = {
    sp.exp: arb.exp,
    sp.sinh: arb.sinh,
    sp.cosh: arb.cosh,
    sp.tanh: arb.tanh,
    sp.sin: arb.sin,
    sp.cos: arb.cos,
    sp.tan: arb.tan,
    sp.gamma: arb.gamma,
    sp.factorial: arb.fac,
    sp.binomial: lambda n, k: n.fac() * (k + 1).rgamma() * (n - k + 1).rgamma(),
}
# The signs of left − right at which each comparison is true.
SIGNS_THAT_SATISFY = {
    sp.Lt: {-1},
    sp.Le: {-1, 0},
    sp.Gt: {1},
    sp.Ge: {0, 1},
    sp.Eq: {0},
    sp.Ne: {-1, 1},
}


def sign(value: Value) -> int | None:
    """Return −1, 0 or 1, or None if the enclosure does not settle the sign."""
    if value > 0:
        return 1
    if value < 0:
        return -1
    return 0 if value == 0 else None


def integer_power(base: arb, exponent: int) -> arb:
    """Return base**exponent. Arb's own power is NaN for every ball around 0."""
    if exponent > 0 and base.is_finite() and base.contains(0):
        low, high = base.lower() ** exponent, base.upper() ** exponent
        return low.union(high).union(0)
    return base**exponent


def _power(base: Value, exponent: Value) -> Value:
    if sign(base) == 0 and sign(exponent) == -1:
        raise UndefinedError
    if isinstance(exponent, fmpq) and exponent.q == 1:
        whole = int(exponent.p)
        if isinstance(base, fmpq) and base.height_bits() * abs(whole) <= _MOST_EXACT_BITS:
            return base**whole
        return integer_power(arb(base), whole)
    if sign(base) == -1:
        raise UndefinedError
    if sign(base) == 0 and sign(exponent) == 1:
        return fmpq(0)
    return (arb(exponent) * arb(base).log()).exp()


def _least(first: Value, second: Value) -> Value:
    order = sign(first - second)
    if order is None:
        return arb(first).min(arb(second))
    return first if order <= 0 else second


def _applied(function: type, arguments: list[Value]) -> Value:
    if function is sp.Add:
        return sum(arguments[1:], arguments[0])
    if function is sp.Mul:
        return math.prod(arguments[1:], start=arguments[0])
    if function is sp.Pow:
        return _power(*arguments)
    if function is sp.Abs:
        return -_least(arguments[0], -arguments[0])
    if function is sp.Min:
        return reduce(_least, arguments)
    if function is sp.Max:
        return -reduce(_least, (-argument for argument in arguments))
    if function is sp.log:
        if sign(arguments[0]) in (-1, 0):
            raise UndefinedError
        return arb(arguments[0]).log()
    return _FUNCTIONS[function](*map(arb, arguments))


class Evaluation:
    """The values of formulas at one point. Use it within one precision of `flint.ctx`."""

    def __init__(self, point: Mapping[Expr, Expr]) -> None:
        self._point = point
        self._known: dict[Expr, Value] = {}

    def value(self, formula: Expr) -> Value:
        """Return the value, or raise `UndefinedError` if there is certainly none."""
        if formula not in self._known:
            self._known[formula] = self._computed(formula)
        return self._known[formula]

    def _computed(self, formula: Expr) -> Value:
        if formula.is_Rational:
            return fmpq(formula.p, formula.q)
        if formula.is_Symbol:
            return self.value(self._point[formula])
        if formula.is_NumberSymbol:
            return arb.pi() if formula == sp.pi else arb.const_e()
        return _applied(formula.func, [self.value(part) for part in formula.args])

    def difference(self, relation: Expr) -> Value:
        return self.value(relation.lhs) - self.value(relation.rhs)

    def truth(self, statement: Expr) -> bool | None:
        """Return the truth of a statement, or None if the enclosures do not settle it."""
        if statement.is_Relational:
            found = sign(self.difference(statement))
            return None if found is None else found in SIGNS_THAT_SATISFY[statement.func]
        truths = [self.truth(part) for part in statement.args]
        if None in truths:
            return None
        return bool(statement.func(*truths))


def truth_at(statement: Expr, point: Mapping[Expr, Expr]) -> bool | None:
    """Return the truth of a statement at a point, or None if no precision settles it."""
    for bits in PRECISIONS:
        with ctx.workprec(bits):
            truth = Evaluation(point).truth(statement)
        if truth is not None:
            return truth
    return None
