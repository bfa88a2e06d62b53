"""The kinds of step that a derivation is made of. Building a step checks it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum

import sympy as sp

from pbaexact.verification.provers import decide
from pbaexact.verification.provers.decide import Decision, Outcome
from pbaexact.verification.statements import (
    Domain,
    Expr,
    Range,
    exactly,
    expanded,
    read_domain,
    require_text,
)

_OPERATORS = ("==", "!=", "<", "<=", ">", ">=")


class Kind(StrEnum):
    IDENTITY = "identity"
    INEQUALITY = "inequality"
    EXACT = "exact"
    COUNTEREXAMPLE = "counterexample"
    TWIN = "wrong twin"
    CITATION = "citation"
    PROSE = "prose"


@dataclass(frozen=True)
class Step:
    """One step of a derivation.

    `outcome` is what was found of `statement` on `domain`, and `reason` says how. Prose has no
    outcome. Each of `certificates` builds the sign certificate of one inequality of the statement.
    """

    kind: Kind
    text: str
    statement: Expr | None = None
    domain: Domain = ()
    outcome: Outcome | None = None
    reason: str = ""
    cited: tuple[str, ...] = ()
    certificates: tuple[Callable[[], Expr], ...] = field(default=(), compare=False, repr=False)

    @property
    def machine_checked(self) -> bool:
        return self.kind not in (Kind.PROSE, Kind.CITATION)

    @property
    def failed(self) -> bool:
        must_be_false = self.kind in (Kind.TWIN, Kind.COUNTEREXAMPLE)
        return self.outcome not in (None, Outcome.FALSE if must_be_false else Outcome.TRUE)


def _step(kind: Kind, text: str, statement: Expr, domain: Domain, decision: Decision) -> Step:
    shown = tuple(part for part in domain if part.finite_ends())
    outcome, reason = decision.outcome, decision.reason
    return Step(kind, text, statement, shown, outcome, reason, certificates=decision.certificates)


def identity(text: str, left: Expr, right: Expr, domain: Range | Iterable[Range] = ()) -> Step:
    """Return a step that passes only if left − right simplifies to zero.

    The sides are then equal wherever both are defined.

    Parameters
    ----------
    text : str
        What the step says, in words.
    left, right : expression
    domain : Range or sequence of Range, optional
        Where the sides are compared. A logarithm of a product is split only if its factors keep
        their signs there.

    Returns
    -------
    Step
        It is `failed` unless the identity was proved.

    Examples
    --------
    >>> x = sp.Symbol("x", real=True)
    >>> identity("a square", (x + 1) ** 2, x**2 + 2 * x + 1).failed
    False
    """
    require_text(text, "text")
    statement = sp.Eq(exactly(left), exactly(right), evaluate=False)
    meaning = expanded(statement)
    ranges = read_domain(domain, meaning)
    return _step(Kind.IDENTITY, text, statement, ranges, decide.identity(meaning, ranges))


def inequality(text: str, statement: Expr, domain: Range | Iterable[Range] = ()) -> Step:
    """Return a step that passes only if a statement is defined and true on its whole domain.

    Parameters
    ----------
    text : str
        What the step says, in words.
    statement : SymPy relation
        An inequality, or a logical combination of them. It may use +, −, ×, ÷, powers, `exp`,
        `log`, `sinh`, `cosh`, `tanh`, `abs`, `Min`, `Max`, π and e.
    domain : Range or sequence of Range
        A symbol with no range is any real number that its assumptions allow.

    Returns
    -------
    Step
        If it is `failed`, its `reason` has a point where the statement is false, or says why
        the provers could not decide.

    Raises
    ------
    ValueError
        If the domain is empty, a range uses a symbol whose own range comes later, or a symbol
        has an assumption that its range contradicts or that the provers cannot honour.

    Examples
    --------
    >>> x = sp.Symbol("x", real=True)
    >>> inequality("the tangent at 1", sp.log(x) <= x - 1, Range(x, 0)).failed
    False
    >>> inequality("without its equality", sp.log(x) < x - 1, Range(x, 0)).reason
    'it fails at x = 1'
    """
    require_text(text, "text")
    if isinstance(statement, bool):
        raise TypeError(f"statement={statement} is not a formula; for ==, use identity or exact")
    statement = exactly(statement)
    meaning = expanded(statement)
    ranges = read_domain(domain, meaning)
    return _step(Kind.INEQUALITY, text, statement, ranges, decide.inequality(meaning, ranges))


def exact(text: str, left: Expr, relation: str, right: Expr) -> Step:
    """Return a step that passes only if two exact numbers compare as stated.

    Parameters
    ----------
    text : str
        What the step says. ``{left}`` and ``{right}`` in it stand for the two values.
    left, right : int, Fraction or SymPy number
    relation : {"==", "!=", "<", "<=", ">", ">="}

    Returns
    -------
    Step

    Examples
    --------
    >>> exact("ln 2 is above {right}", sp.log(2), ">", sp.Rational(2, 3)).failed
    False
    """
    require_text(text, "text")
    if relation not in _OPERATORS:
        raise ValueError(f"relation={relation!r} must be one of {', '.join(_OPERATORS)}")
    statement = sp.Rel(exactly(left), exactly(right), relation, evaluate=False)
    meaning = expanded(statement)
    if meaning.free_symbols:
        raise ValueError(f"{statement} has symbols; use identity or inequality")
    return _step(Kind.EXACT, text, statement, (), decide.comparison(meaning))


def counterexample(text: str, left: Expr, relation: str, right: Expr) -> Step:
    """Return a step that passes only if an instance of the claim is false.

    Parameters
    ----------
    text : str
        The instance, and what happens in it. ``{left}`` and ``{right}`` stand for the values.
    left, relation, right
        The comparison that the claim asserts there, as for `exact`.

    Returns
    -------
    Step

    Examples
    --------
    >>> counterexample("at n = 3, 2ⁿ is {left} and n² is {right}", 2**3, ">=", 3**2).failed
    False
    """
    return replace(exact(text, left, relation, right), kind=Kind.COUNTEREXAMPLE)


def twin(step: Step) -> Step:
    """Return a control, which passes only if a slightly wrong statement is refuted.

    It shows that the check can fail. Failing to prove the statement is not enough.

    Parameters
    ----------
    step : Step
        An `identity`, `inequality` or `exact` step with the wrong statement.

    Returns
    -------
    Step

    Raises
    ------
    ValueError
        If the step has no statement to refute.

    Examples
    --------
    >>> twin(exact("with 0.7 for 2/3", sp.log(2), ">", 0.7)).failed
    False
    """
    if not step.machine_checked:
        raise ValueError(f"a twin must be an identity, an inequality or exact, not {step.kind}")
    return replace(step, kind=Kind.TWIN)


def cites(text: str, *ids: str) -> Step:
    """Return a use of other claims, which fails if any of them does.

    Parameters
    ----------
    text : str
        What is taken from them.
    *ids : str
        Their ids, of which there is at least one.

    Returns
    -------
    Step

    Examples
    --------
    >>> cites("the capacity is positive", "C3d").cited
    ('C3d',)
    """
    require_text(text, "text")
    if not ids:
        raise TypeError(f"cites({text!r}) names no claim; give a sentence, and then the ids")
    for id in ids:
        require_text(id, "id")
    return Step(Kind.CITATION, text, cited=ids)


def prose(text: str) -> Step:
    """Return a step that no machine checks. It is marked so, and is never evidence for a verdict.

    Parameters
    ----------
    text : str
        The argument, in words.

    Returns
    -------
    Step

    Examples
    --------
    >>> prose("Induction on n.").machine_checked
    False
    """
    require_text(text, "text")
    return Step(Kind.PROSE, text)
