"""The kinds of step that a derivation is made of. Building a step checks it."""

from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto
from fractions import Fraction

import sympy as sp

from verification.logic.domains import Domain, Expr
from verification.logic.signs import certifies, factored, possible_signs
from verification.logic.smt import UndecidedError, failing_point


class Kind(StrEnum):
    IDENTITY = "identity"
    INEQUALITY = "inequality"
    EXACT = "exact"
    COUNTEREXAMPLE = "counterexample"
    TWIN = "wrong twin"
    CITATION = "citation"
    PROSE = "prose"


class Outcome(Enum):
    TRUE = auto()
    FALSE = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Step:
    """`outcome` is what was found of `formula`, and `reason` how. Prose has no outcome."""

    kind: Kind
    text: str
    formula: str = ""
    outcome: Outcome | None = None
    reason: str = ""
    cited: tuple[str, ...] = ()

    @property
    def machine_checked(self) -> bool:
        return self.kind not in (Kind.PROSE, Kind.CITATION)

    @property
    def failed(self) -> bool:
        must_be_false = self.kind in (Kind.TWIN, Kind.COUNTEREXAMPLE)
        return self.outcome not in (None, Outcome.FALSE if must_be_false else Outcome.TRUE)


def _on(formula: Expr, domain: Domain) -> str:
    return f"{formula}   for {', '.join(map(str, domain))}" if domain else str(formula)


def _split_logarithm(argument: Expr, domain: Domain) -> Expr:
    """ln of a rational function as a sum over its factors, if each of those keeps one sign."""
    constant, factors = factored(argument)
    total = sp.Integer(0)
    for factor, power in factors:
        signs = possible_signs(factor, domain)
        if signs not in ({1}, {-1}):
            return sp.log(argument)
        sign = signs.pop()
        constant *= sp.Integer(sign) ** power
        total += power * sp.log(sign * factor)
    return total + sp.expand_log(sp.log(constant))


def _differs_somewhere(difference: Expr, domain: Domain) -> bool:
    point: dict[Expr, Expr] = {}
    for index, part in enumerate(domain):
        point[part.symbol] = part.point(sp.Rational(2, 2 * index + 3)).xreplace(point)
    for index, symbol in enumerate(sorted(difference.free_symbols - set(point), key=str)):
        point[symbol] = sp.Rational(3, 4 * index + 11)
    return sp.sympify(difference.xreplace(point)).is_nonzero is True


def identity(text: str, left: Expr, right: Expr, domain: Domain = ()) -> Step:
    """left − right simplifies to zero. Logarithms are split only where the domain allows it."""
    difference = sp.sympify(left - right)
    if domain:
        difference = difference.replace(sp.log, lambda inner: _split_logarithm(inner, domain))
    if _differs_somewhere(difference, domain):
        outcome, reason = Outcome.FALSE, "the sides differ at a rational point"
    elif sp.cancel(difference) == 0 or sp.simplify(difference) == 0:
        outcome, reason = Outcome.TRUE, "the difference simplifies to 0"
    else:
        outcome, reason = Outcome.UNKNOWN, "the difference does not simplify to 0"
    return Step(Kind.IDENTITY, text, _on(f"{left} = {right}", domain), outcome, reason)


def inequality(text: str, statement: Expr, domain: Domain) -> Step:
    """An inequality, or a logical combination of them, is true on the whole domain."""
    if certifies(statement, domain):
        outcome, reason = Outcome.TRUE, "sign certificate"
    else:
        try:
            point = failing_point(statement, domain)
        except UndecidedError as error:
            outcome, reason = Outcome.UNKNOWN, str(error)
        else:
            outcome = Outcome.TRUE if point is None else Outcome.FALSE
            reason = "z3" if point is None else f"z3 finds {point}"
    return Step(Kind.INEQUALITY, text, _on(statement, domain), outcome, reason)


def _number(value: Expr) -> Expr:
    if isinstance(value, Fraction):
        return sp.Rational(value.numerator, value.denominator)
    return sp.sympify(value, strict=True)


def exact(text: str, left: Expr, relation: str, right: Expr) -> Step:
    """A comparison of two exact numbers."""
    left, right = _number(left), _number(right)
    truth = sp.Rel(sp.simplify(left - right), 0, relation)
    outcome = {sp.true: Outcome.TRUE, sp.false: Outcome.FALSE}.get(truth, Outcome.UNKNOWN)
    return Step(Kind.EXACT, text, f"{left} {relation} {right}", outcome, "exact arithmetic")


def counterexample(text: str, left: Expr, relation: str, right: Expr) -> Step:
    """An instance of what the paper asserts, which must be false."""
    return replace(exact(text, left, relation, right), kind=Kind.COUNTEREXAMPLE)


def twin(step: Step) -> Step:
    """A slightly wrong statement. It must be refuted: failing to prove it is not enough."""
    return replace(step, kind=Kind.TWIN)


def cites(text: str, *ids: str) -> Step:
    """A use of other claims, which fails if their evidence does."""
    return Step(Kind.CITATION, text, cited=ids)


def prose(text: str) -> Step:
    """A step that no machine checks."""
    return Step(Kind.PROSE, text)
