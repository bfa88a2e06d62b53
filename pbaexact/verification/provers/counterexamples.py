"""Looks for a point of a domain at which a statement is certainly false, or undefined."""

import random
import re
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from itertools import islice, product

import sympy as sp
from flint import arb, ctx, fmpz

from pbaexact.verification.provers import regions
from pbaexact.verification.provers.enclosures import BITS, Evaluation
from pbaexact.verification.provers.polynomials import as_fmpq
from pbaexact.verification.statements import (
    Domain,
    Expr,
    Point,
    Range,
    UndecidedError,
    UndefinedError,
)

# A position z > 0 is the distance from the low end over that from the high end. Simple points come
# first, since they make the clearest counterexamples. Most false inequalities fail near an end.
_ODDS = [2, 4, 9, 29, *(10**n - 1 for n in (2, 3, 6, 15, 40, 400))]
_POSITIONS = [sp.Integer(1), *(sp.Integer(odds) ** side for odds in _ODDS for side in (-1, 1))]
_SIMPLE_NUMBERS = [sp.Rational(x) for x in ("1", "0", "1/2", "-1", "2")]
_SAMPLES_FOR_EACH_SYMBOL = 40
# A counterexample that a search found is shown with as few of these digits as will do.
_DIGITS = (1, 2, 4, 8, 16, None)


def _at_position(part: Range, z: Expr) -> Expr:
    if part.low == -sp.oo:
        return z - 1 / z if part.high == sp.oo else part.high - 1 / z
    return part.low + z if part.high == sp.oo else (part.low + part.high * z) / (1 + z)


def _coordinate(part: Range, value: Expr, earlier: Point) -> Expr | None:
    """Return a value in terms of numbers alone, or None unless it is certainly in the range."""
    try:
        number = Evaluation(earlier).value(value)
        if part.symbol.is_integer and isinstance(number, arb):
            number = number.mid().floor().fmpq()
        if isinstance(number, arb):
            # The value is irrational. It is shown as it is, and SymPy must not simplify it.
            exact = _substituted(value, earlier)
        elif part.symbol.is_integer:
            exact = sp.Integer(int(number.floor()))
        else:
            exact = sp.Rational(int(number.p), int(number.q))
        at = Evaluation({**earlier, part.symbol: exact})
        conditions = part.conditions
        if not part.symbol.is_integer:
            # A closed end is in the range, although no enclosure could show that.
            conditions = [c for c in conditions if c.rhs != value or c.func in (sp.Lt, sp.Gt)]
        return exact if all(map(at.truth, conditions)) else None
    except (UndefinedError, ValueError):  # Arb raises ValueError for the floor of NaN.
        return None


def _substituted(formula: Expr, point: Point) -> Expr:
    if formula.is_Symbol:
        return point[formula]
    if not formula.free_symbols:
        return formula
    return formula.func(*(_substituted(part, point) for part in formula.args), evaluate=False)


def _point(domain: Domain, values: list[Expr]) -> Point | None:
    point: Point = {}
    for part, value in zip(domain, values, strict=True):
        coordinate = _coordinate(part, value, point)
        if coordinate is None:
            return None
        point[part.symbol] = coordinate
    return point


@lru_cache(maxsize=256)
def _choices(domain: Domain) -> list[list[Expr]]:
    """Return the values to try for each symbol. Some may be outside its range."""
    return [
        [
            *part.closed_ends(),
            *_SIMPLE_NUMBERS,
            *(_at_position(part, z) for z in _POSITIONS),
            *(earlier.symbol for earlier in domain[:index]),
        ]
        for index, part in enumerate(domain)
    ]


@lru_cache(maxsize=256)
def _picks(counts: tuple[int, ...]) -> list[tuple[int, ...]]:
    """Return, for each sample, which of its choices each symbol takes."""
    if len(counts) == 1:
        return [(index,) for index in range(counts[0])]
    rng = random.Random(0)
    # The product of two draws favours the simple values at the front of each list.
    picks = {
        tuple(int(count * rng.random() * rng.random() ** 0.5) for count in counts)
        for _ in range(max(1, _SAMPLES_FOR_EACH_SYMBOL * len(counts) ** 2))
    }
    return sorted(picks, key=lambda indices: (sum(indices), indices))


@lru_cache(maxsize=10_000)
def _sample(domain: Domain, pick: tuple[int, ...]) -> Point | None:
    with ctx.workprec(BITS):
        return _point(domain, [values[i] for values, i in zip(_choices(domain), pick, strict=True)])


def sample_points(domain: Domain) -> Iterator[Point]:
    """Yield the same exact points of the domain at every call, the simplest first."""
    for pick in _picks(tuple(map(len, _choices(domain)))):
        point = _sample(domain, pick)
        if point is not None:
            yield point


def described(point: Point) -> str:
    texts = []
    for symbol, value in point.items():
        if isinstance(value, sp.AccumBounds):
            texts.append(f"{symbol} ≈ {value.min.n(12)}")
        else:
            texts.append(f"{symbol} = {_short(value)}")
    return ", ".join(texts)


def _short(value: Expr) -> str:
    """Write a number that is very near an integer, or very large, with a power of ten."""
    if not value.is_Rational:
        return str(value)
    number, whole = as_fmpq(value), fmpz(round(Fraction(value.p, value.q)))
    for rest, opening in ((number - whole, f"{whole} + "), (whole - number, f"{whole} − ")):
        if rest.p == 1 and rest.q > 10**6 and str(rest.q).rstrip("0") == "1":
            return f"{opening}10^−{len(str(rest.q)) - 1}".removeprefix("0 + ")
    return re.sub(r"^(-?[1-9]\d*?)(0{7,})$", lambda m: f"{m[1]}·10^{len(m[2])}", str(number))


def _is_false(statement: Expr, point: Point, *, with_ties: bool) -> bool:
    """Return whether the statement is certainly false there, or raise if it is undefined."""
    try:
        with ctx.workprec(BITS):
            truth = Evaluation(point).truth(statement)
    except UndefinedError:
        raise UndefinedError(f"it is undefined at {described(point) or 'all'}") from None
    if truth is not None or not with_ties:
        return truth is False
    # The sides may be equal, which no enclosure shows. So prove the negation at this point.
    only_there = tuple(Range(symbol, value, value, "[]") for symbol, value in point.items())
    with suppress(UndecidedError):
        regions.prove(sp.Not(statement, evaluate=False), only_there, [])
        return True
    return False


def at_a_sample(statement: Expr, domain: Domain, count: int | None = None) -> Point | None:
    """Return one of the first `count` sample points at which the statement is false, or None."""
    for point in islice(sample_points(domain), count):
        if _is_false(statement, point, with_ties=False):
            return point
    return None


def where_sides_differ(equation: Expr, domain: Domain, count: int | None) -> Point | None:
    """Return a sample point at which both sides are defined and differ, or None."""
    for point in islice(sample_points(domain), count):
        with suppress(UndefinedError):
            if _is_false(equation, point, with_ties=False):
                return point
    return None


def at_a_tie(statement: Expr, domain: Domain) -> Point | None:
    """Return a simple point at which the statement is false, perhaps with equal sides, or None."""
    for point in islice(sample_points(domain), _SAMPLES_FOR_EACH_SYMBOL):
        if _is_false(statement, point, with_ties=True):
            return point
    return None


def among(suspects: list[Point], statement: Expr, domain: Domain) -> Point | None:
    """Return one of these points that is in the domain and makes the statement false, or None."""
    for suspect, digits in product(suspects, _DIGITS):
        values = [_rounded(suspect[part.symbol], digits) for part in domain]
        with ctx.workprec(BITS):
            point = _point(domain, values)
        if point is not None and _is_false(statement, point, with_ties=digits is None):
            return point
    return None


def _rounded(number: Expr, digits: int | None) -> Expr:
    return number if digits is None else sp.Rational(str(number.n(digits)))
