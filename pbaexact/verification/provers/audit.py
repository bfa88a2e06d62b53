"""Checks each proof and each counterexample again, by a route that shares nothing with them.

This file evaluates the statement as it was written, with mpmath's intervals, at points of its own.
It uses neither Arb, nor z3, nor SymPy's arithmetic. It objects only when it is certain.
"""

import math
import random
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, TypeAlias

import mpmath

if TYPE_CHECKING:
    from pbaexact.verification.statements import Expr, Range

_Interval: TypeAlias = mpmath.ctx_iv.ivmpf

_iv = mpmath.ctx_iv.MPIntervalContext()
# This is above the provers' first precision, so that what they see can be seen here too.
_iv.prec = 320
# Each proof is checked at this many points.
_POINTS = 10
# mpmath's exponential takes time and memory that grow with its argument.
_LARGEST_EXPONENT = 10**6


class _UnclearError(Exception):
    """An interval reaches outside the domain of a function, or is too large for it."""


def _exp(x: _Interval) -> _Interval:
    if abs(x).b > _LARGEST_EXPONENT:
        raise _UnclearError
    return _iv.exp(x)


def _positive(x: _Interval) -> _Interval:
    if not x.a > 0:
        raise _UnclearError
    return x


def _gamma(x: _Interval) -> _Interval:
    if x.b > _LARGEST_EXPONENT:
        raise _UnclearError
    return _iv.gamma(_positive(x))


def _power(base: _Interval, exponent: _Interval) -> _Interval:
    if exponent.a == exponent.b and _iv.isint(exponent) and abs(exponent).b < _LARGEST_EXPONENT:
        if exponent.a < 0 and 0 in base:
            raise _UnclearError
        return base ** int(exponent)
    if base.a == base.b == 0 and exponent.a > 0:
        return base
    return _exp(exponent * _iv.log(_positive(base)))


def _least(*terms: _Interval) -> _Interval:
    return _iv.mpf([min(term.a for term in terms), min(term.b for term in terms)])


_FUNCTIONS: dict[str, Callable[..., _Interval]] = {
    "Add": lambda first, *others: sum(others, first),
    "Mul": lambda first, *others: math.prod(others, start=first),
    "Pow": _power,
    "exp": _exp,
    "log": lambda x: _iv.log(_positive(x)),
    "sinh": lambda x: (_exp(x) - _exp(-x)) / 2,
    "cosh": lambda x: (_exp(x) + _exp(-x)) / 2,
    "tanh": lambda x: 1 - 2 / (_exp(2 * x) + 1),
    "Abs": abs,
    "Min": _least,
    "Max": lambda *terms: -_least(*(-term for term in terms)),
    "sin": _iv.sin,
    "cos": _iv.cos,
    "tan": lambda x: _iv.sin(x) * _power(_iv.cos(x), _iv.mpf(-1)),
    "gamma": _gamma,
    "factorial": lambda n: _gamma(n + 1),
    "binomial": lambda n, k: _gamma(n + 1) / _gamma(k + 1) / _gamma(n - k + 1),
    "Pi": lambda: +_iv.pi,
    "Exp1": lambda: +_iv.e,
    "AccumulationBounds": lambda low, high: _iv.mpf([low.a, high.b]),
}
_CONNECTIVES: dict[str, Callable[[tuple[bool, ...]], bool]] = {
    "And": all,
    "Or": any,
    "Not": lambda parts: not parts[0],
    "Implies": lambda parts: parts[1] or not parts[0],
    "Equivalent": lambda parts: len(set(parts)) == 1,
}


@lru_cache(maxsize=1024)
def _fraction(top: int, bottom: int) -> _Interval:
    return _iv.mpf(top) / bottom


def _value(formula: "Expr", known: dict["Expr", _Interval]) -> _Interval:
    if formula not in known:
        if formula.is_Rational:
            known[formula] = _fraction(formula.p, formula.q)
        else:
            arguments = [_value(part, known) for part in formula.args]
            known[formula] = _FUNCTIONS[type(formula).__name__](*arguments)
    return known[formula]


def _truths(statement: "Expr", known: dict["Expr", _Interval]) -> set[bool]:
    """Return the truth values that the intervals leave possible."""
    if not statement.is_Relational:
        combinations: list[tuple[bool, ...]] = [()]
        for part in statement.args:
            truths = _truths(part, known)
            combinations = [(*old, truth) for old in combinations for truth in truths]
        return {_CONNECTIVES[type(statement).__name__](parts) for parts in combinations}
    try:
        difference = _value(statement.lhs, known) - _value(statement.rhs, known)
    except _UnclearError:
        return {True, False}
    operator, truths = statement.rel_op, set()
    if difference.a < 0:
        truths.add(operator in ("<", "<=", "!="))
    if difference.b > 0:
        truths.add(operator in (">", ">=", "!="))
    if 0 in difference:
        truths.add(operator in ("<=", ">=", "=="))
    return truths


def _draw(part: "Range", known: dict["Expr", _Interval], rng: random.Random) -> _Interval:
    """Return a point of a range: often very near an end, and sometimes a closed end itself."""
    low, high = (None if end.is_infinite else _value(end, known) for end in (part.low, part.high))
    closed = [end for end, mark in zip((low, high), part.brackets, strict=True) if mark in "[]"]
    share = _iv.mpf(rng.uniform(0.01, 0.99)) / 10 ** rng.choice((0, 0, 0, 1, 3, 20))
    share = rng.choice((share, 1 - share))
    point: _Interval
    if closed and rng.random() < 0.2:
        point = rng.choice(closed)
    elif low is not None and high is not None:
        point = low + (high - low) * share
    elif low is not None:
        point = low + share / (1 - share)
    elif high is not None:
        point = high - share / (1 - share)
    else:
        point = (2 * share - 1) / (share * (1 - share))
    return _iv.mpf(int(point.a)) if part.symbol.is_integer else point


def _is_inside(part: "Range", known: dict["Expr", _Interval]) -> bool:
    x = known[part.symbol]
    for end, mark, side in zip((part.low, part.high), part.brackets, (1, -1), strict=True):
        if not end.is_infinite and x is not _value(end, known):
            margin = ((x - _value(end, known)) * side).a
            if margin < 0 or (margin == 0 and mark in "()"):
                return False
    return True


@lru_cache(maxsize=256)
def _points(domain: tuple["Range", ...]) -> list[dict["Expr", _Interval]]:
    rng = random.Random(len(domain))
    points = []
    for _ in range(_POINTS if domain else 1):
        known: dict[Expr, _Interval] = {}
        try:
            for part in domain:
                known[part.symbol] = _draw(part, known, rng)
                if not _is_inside(part, known):
                    raise _UnclearError
        except _UnclearError:
            continue
        points.append(known)
    return points


def objects_to_proof(statement: "Expr", domain: Sequence["Range"]) -> bool:
    """Return whether the statement is certainly false at one of this file's points."""
    return any(_truths(statement, dict(point)) == {False} for point in _points(tuple(domain)))


def objects_to_counterexample(
    statement: "Expr", domain: Sequence["Range"], point: Mapping["Expr", "Expr"]
) -> bool:
    """Return whether the point is certainly outside the domain, or satisfies the statement."""
    try:
        known = {symbol: _value(value, {}) for symbol, value in point.items()}
    except _UnclearError:
        return False
    for part in domain:
        if part.symbol.is_integer and not point[part.symbol].is_Integer:
            return True
        if any(_truths(condition, known) == {False} for condition in part.conditions):
            return True
    return _truths(statement, known) == {True}
