"""What a step may say: its operations, its symbols, and the range of each symbol."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import sympy as sp
from sympy.core.symbol import Str

from pbaexact._numbers.interop import is_mpmath_constant
from pbaexact._numbers.wording import argument, shown

Expr: TypeAlias = sp.Basic
Point: TypeAlias = dict[Expr, Expr]

RELATIONS = (sp.Lt, sp.Le, sp.Gt, sp.Ge, sp.Eq, sp.Ne)
CONNECTIVES = (sp.And, sp.Or, sp.Not, sp.Implies, sp.Equivalent)
# Each of these equals one of its arguments, or the negative of its only one.
CHOICES = (sp.Abs, sp.Min, sp.Max)
FUNCTIONS = (sp.Add, sp.Mul, sp.Pow, sp.exp, sp.log, sp.sinh, sp.cosh, sp.tanh, *CHOICES)
# Only an identity or a comparison of two numbers may use these.
SPECIAL_FUNCTIONS = (sp.sin, sp.cos, sp.tan, sp.gamma, sp.factorial, sp.binomial)

# Of SymPy's assumptions, these and "integer" are honoured. The strongest come first.
_SIGN_ASSUMPTIONS = {
    "positive": sp.Gt,
    "negative": sp.Lt,
    "nonnegative": sp.Ge,
    "nonpositive": sp.Le,
    "nonzero": sp.Ne,
}
_RANGES_OF_SIGNS: dict[type, tuple[Expr, Expr, "Brackets"]] = {
    sp.Gt: (0, sp.oo, "()"),
    sp.Lt: (-sp.oo, 0, "()"),
    sp.Ge: (0, sp.oo, "[)"),
    sp.Le: (-sp.oo, 0, "(]"),
}
Brackets: TypeAlias = Literal["()", "[)", "(]", "[]"]


class UndecidedError(Exception):
    """A prover can neither prove a statement nor refute it. The message says why."""


class UndefinedError(UndecidedError):
    """A formula has no real value somewhere."""


def _decimal(number: Expr) -> Expr:
    as_float = float(number)
    if abs(as_float) >= sys.float_info.min and sp.Float(as_float) == number:
        return sp.Rational(repr(as_float))
    return sp.Rational(str(number))


def _replaced(term: Expr, kind: type, replacement: Callable[[Expr], Expr]) -> Expr:
    if isinstance(term, kind):
        return replacement(term)
    if not term.has(kind):
        return term
    parts = [_replaced(part, kind, replacement) for part in term.args]
    if isinstance(term, (*RELATIONS, *CHOICES)):
        # SymPy would compare numbers here, and its comparisons are not rigorous.
        return term.func(*parts, evaluate=False)
    return term.func(*parts)


def exactly(value: Expr) -> Expr:
    """Return a SymPy object in which each float is the decimal that it prints as."""
    if isinstance(value, str):
        raise TypeError(f"{value!r} is text; build the formula from SymPy's symbols and numbers")
    if is_mpmath_constant(value):
        raise TypeError(f"{shown(value)} would be rounded; use SymPy's constant, such as sympy.pi")
    try:
        formula = sp.sympify(value, strict=True)
    except sp.SympifyError:
        raise TypeError(
            f"{shown(value)} is not a number or a formula; join several statements with And"
        ) from None
    return _replaced(formula, sp.Float, _decimal)


def require_text(value: object, name: str) -> None:
    """Refuse a formula or a number where words belong, as when a step's sentence was left out."""
    if not isinstance(value, str):
        raise TypeError(f"{argument(name, value)} must be a string, which is for the reader")


class Abbreviation(sp.Expr):  # type: ignore[misc]
    """A formula that a note prints by its name. Its arguments are that name and the formula."""

    is_commutative = True

    @property
    def name(self) -> str:
        return str(self.args[0].name)

    @property
    def meaning(self) -> Expr:
        return self.args[1]

    def _eval_derivative(self, symbol: Expr) -> Expr:
        return self.meaning.diff(symbol)

    def _eval_subs(self, old: Expr, new: Expr) -> Expr:
        # The name stays only while it means the same.
        meaning = self.meaning.subs(old, new)
        return self if meaning == self.meaning else meaning

    def _sympystr(self, printer: object) -> str:
        return self.name


def named(name: str, formula: Expr) -> Expr:
    """Give a formula a name, which stands for it in a note.

    The provers see the formula. The note shows the name, and says once what it stands for.

    Parameters
    ----------
    name : str
    formula : expression

    Returns
    -------
    expression

    Examples
    --------
    >>> from pbaexact.verification import inequality
    >>> p = sp.Symbol("p", real=True)
    >>> q = named("q", 1 - p)
    >>> step = inequality("a variance", 4 * p * q <= 1, Range(p, 0, 1))
    >>> step.statement, step.failed
    (4*p*q <= 1, False)
    """
    return Abbreviation(Str(name), exactly(formula))


def expanded(formula: Expr) -> Expr:
    """Return a formula with each abbreviation replaced by its meaning."""
    return _replaced(formula, Abbreviation, lambda short: expanded(short.meaning))


def check_operations(formula: Expr, also: tuple[type, ...] = ()) -> None:
    """Raise `UndecidedError` unless every operation is in FUNCTIONS or in `also`."""
    if formula.is_Symbol or formula.is_Rational or formula in (sp.pi, sp.E):
        return
    if isinstance(formula, sp.Derivative | sp.Integral | sp.Limit | sp.Product | sp.Sum):
        raise UndecidedError(f"{formula} is beyond the provers; evaluate it first, with .doit()")
    if formula.func not in (*FUNCTIONS, *also):
        raise UndecidedError(
            f"{formula} is beyond the provers, which know +, −, ×, ÷, powers, exp, log, sinh, "
            "cosh, tanh, abs, Min, Max, π and e. State each case as a step of its own, or put a "
            "new symbol with a range in its place"
        )
    for part in formula.args:
        check_operations(part, also)


def check_statement(statement: Expr) -> None:
    """Raise `UndecidedError` unless this is a logical combination of comparisons of formulas."""
    if statement in (sp.true, sp.false):
        raise UndecidedError(
            f"SymPy replaced the statement by {statement} before it could be checked, and "
            "SymPy can be wrong. Write it as Ge(left, right, evaluate=False), or with Gt, Le or Lt"
        )
    if statement.func not in (*CONNECTIVES, *RELATIONS):
        raise UndecidedError(f"{statement} is not a comparison, or an And, Or or Implies of them")
    for part in statement.args:
        if statement.func in CONNECTIVES:
            check_statement(part)
        else:
            check_operations(part)


@dataclass(frozen=True)
class Range:
    """Where one symbol lies. A domain is a sequence of ranges.

    Parameters
    ----------
    symbol : sympy.Symbol
    low, high : number or expression
        They may be infinite, and may use the symbols of earlier ranges.
    brackets : {"()", "[)", "(]", "[]"}
        A square bracket includes its end.

    Raises
    ------
    ValueError
        If `brackets` is none of these, or includes an infinite end.

    Examples
    --------
    >>> print(Range(sp.Symbol("x"), 0, 0.5, "(]"))
    x ∈ (0, 1/2]
    """

    symbol: Expr
    low: Expr
    high: Expr = sp.oo
    brackets: Brackets = "()"

    def __post_init__(self) -> None:
        if not isinstance(self.symbol, sp.Symbol):
            raise TypeError(f"symbol={self.symbol!r} must be one of SymPy's symbols")
        for end in ("low", "high"):
            object.__setattr__(self, end, expanded(exactly(getattr(self, end))))
        if self.low == sp.oo or self.high == -sp.oo:
            raise ValueError(f"no point has {self}")
        openings = "(" if self.low == -sp.oo else "(["
        closings = ")" if self.high == sp.oo else ")]"
        allowed = [opening + closing for closing in closings for opening in openings]
        if self.brackets not in allowed:
            raise ValueError(f"brackets={self.brackets!r} must be one of {', '.join(allowed)}")

    def finite_ends(self) -> list[Expr]:
        return [end for end in (self.low, self.high) if end not in (-sp.oo, sp.oo)]

    def closed_ends(self) -> list[Expr]:
        """Return the ends that belong to the range."""
        ends = zip((self.low, self.high), self.brackets, strict=True)
        return [end for end, bracket in ends if bracket in "[]"]

    @cached_property
    def conditions(self) -> list[Expr]:
        """The inequalities that say that the symbol is in the range."""
        above = sp.Ge if self.brackets[0] == "[" else sp.Gt
        below = sp.Le if self.brackets[1] == "]" else sp.Lt
        return [
            relation(self.symbol, end, evaluate=False)
            for relation, end in ((above, self.low), (below, self.high))
            if end in self.finite_ends()
        ]

    def __str__(self) -> str:
        return f"{self.symbol} ∈ {self.brackets[0]}{self.low}, {self.high}{self.brackets[1]}"


Domain: TypeAlias = tuple[Range, ...]


def sign_assumption(symbol: Expr) -> Expr | None:
    """Return the comparison with 0 that SymPy takes for granted of a symbol, if there is one."""
    for name, relation in _SIGN_ASSUMPTIONS.items():
        if symbol.assumptions0.get(name):
            return relation(symbol, 0, evaluate=False)
    return None


def _check_assumptions(symbol: Expr) -> None:
    facts = symbol.assumptions0
    honoured = {name: True for name in (*_SIGN_ASSUMPTIONS, "integer") if facts.get(name)}
    implied = sp.Symbol("x", real=True, **honoured).assumptions0
    others = [f"{name}={value}" for name, value in facts.items() if implied.get(name) != value]
    if others:
        raise ValueError(
            f"{symbol} has {', '.join(sorted(others))}, which the provers cannot honour; a symbol "
            f"may be real, integer, {', '.join(_SIGN_ASSUMPTIONS)}"
        )


def _implied_range(symbol: Expr) -> Range:
    assumed = sign_assumption(symbol)
    if assumed is None or assumed.func not in _RANGES_OF_SIGNS:
        return Range(symbol, -sp.oo)
    return Range(symbol, *_RANGES_OF_SIGNS[assumed.func])


def read_domain(ranges: Range | Iterable[Range], statement: Expr) -> Domain:
    """Return the given ranges, and then one for each other symbol of the statement."""
    domain = tuple(ranges) if isinstance(ranges, Iterable) else (ranges,)
    known: set[Expr] = set()
    for part in domain:
        if not isinstance(part, Range):
            raise TypeError(f"the domain holds {part}; write each part as Range(symbol, low, high)")
        if part.symbol in known or not part.low.free_symbols | part.high.free_symbols <= known:
            raise ValueError(f"{part} must be its symbol's only range, after those of its ends")
        known.add(part.symbol)
    others = sorted((x for x in statement.free_symbols - known if x.is_Symbol), key=str)
    for name, count in Counter(symbol.name for symbol in (*known, *others)).items():
        if count > 1:
            raise ValueError(f"two different symbols are called {name}; make it once, and reuse it")
    for symbol in (*known, *others):
        _check_assumptions(symbol)
    return (*domain, *map(_implied_range, others))
