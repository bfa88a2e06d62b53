"""Sets of real points, given by a range for each symbol in turn."""

import random
from dataclasses import dataclass
from functools import cache
from typing import Literal, TypeAlias

import sympy as sp

Expr: TypeAlias = sp.Basic
Point: TypeAlias = dict[Expr, Expr]

# Where in a range to sample: near both ends, where most false inequalities fail, and between.
_SWEEP = tuple(map(sp.Rational, ("1/1000", "1/30", "1/3", "2/3", "1", "3/2", "3", "30", "1000")))
_SAMPLES = 200


def exactly(value: Expr) -> Expr:
    """As a SymPy object in which each float is the decimal that it prints as."""
    if isinstance(value, str):
        raise TypeError(f"{value!r} is text; build the formula from SymPy's symbols and numbers")
    found = sp.sympify(value, strict=True)
    return found.xreplace({x: sp.Rational(repr(float(x))) for x in found.atoms(sp.Float)})


@dataclass(frozen=True)
class Range:
    """Where one symbol lies. A domain is a sequence of ranges.

    Parameters
    ----------
    symbol : sympy.Symbol
    low, high : number or expression
        They may use the symbols of earlier ranges. `high` is infinite by default.
    brackets : {"()", "[)", "(]", "[]"}
        A square bracket includes its end.

    Raises
    ------
    ValueError
        If `low` is infinite, or `brackets` is none of these.

    Examples
    --------
    >>> print(Range(sp.Symbol("x"), 0, 0.5, "(]"))
    x ∈ (0, 1/2]
    """

    symbol: Expr
    low: Expr
    high: Expr = sp.oo
    brackets: Literal["()", "[)", "(]", "[]"] = "()"

    def __post_init__(self) -> None:
        for end in ("low", "high"):
            object.__setattr__(self, end, exactly(getattr(self, end)))
        allowed = ("()", "[)") if self.high == sp.oo else ("()", "[)", "(]", "[]")
        if self.brackets not in allowed:
            raise ValueError(f"brackets={self.brackets!r} must be one of {', '.join(allowed)}")
        if self.low.is_infinite:
            raise ValueError(f"low={self.low} must be finite; a symbol with no range is any real")

    def closed_ends(self) -> list[Expr]:
        """The ends that belong to the range."""
        ends = zip((self.low, self.high), self.brackets, strict=True)
        return [end for end, bracket in ends if bracket in "[]"]

    def condition(self) -> Expr:
        """The inequalities that say that the symbol is in the range."""
        x, (opening, closing) = self.symbol, self.brackets
        above = x >= self.low if opening == "[" else x > self.low
        if self.high == sp.oo:
            return above
        return sp.And(above, x <= self.high if closing == "]" else x < self.high)

    def point(self, z: Expr) -> Expr:
        """Sweeps the interior of the range as z sweeps the positive numbers."""
        return self.low + z if self.high == sp.oo else (self.low + self.high * z) / (1 + z)

    def __str__(self) -> str:
        return f"{self.symbol} ∈ {self.brackets[0]}{self.low}, {self.high}{self.brackets[1]}"


Domain: TypeAlias = tuple[Range, ...]


def inner_point(domain: Domain, symbols: set[Expr]) -> Point:
    """One rational point, with no simple relation among its coordinates, for all the symbols."""
    point: Point = {}
    for index, part in enumerate(domain):
        point[part.symbol] = part.point(sp.Rational(2, 2 * index + 3)).xreplace(point)
    for index, symbol in enumerate(sorted(symbols - set(point), key=str)):
        point[symbol] = sp.Rational(3, 4 * index + 11)
    return point


@cache
def sample_points(domain: Domain) -> list[Point]:
    """The same exact points of the domain at every call, some of them on its closed ends."""
    rng, points = random.Random(0), []
    choices = [[*map(part.point, _SWEEP), *part.closed_ends()] for part in domain]
    conditions = [part.condition() for part in domain]
    for values in dict.fromkeys(tuple(map(rng.choice, choices)) for _ in range(_SAMPLES)):
        point: Point = {}
        for part, value in zip(domain, values, strict=True):
            point[part.symbol] = value.xreplace(point)
        if all(condition.xreplace(point) for condition in conditions):
            points.append(point)
    return points


def described(point: Point) -> str:
    return ", ".join(f"{symbol} = {value}" for symbol, value in point.items())
