"""The kinds of step that a derivation is made of. Building a step checks it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto

import sympy as sp

from pbaexact.verification.provers.logarithms import failing_point_of_logarithms, split
from pbaexact.verification.provers.signs import certifies
from pbaexact.verification.provers.smt import UndecidedError, failing_point, is_empty
from pbaexact.verification.statements import Domain, Expr, Range, described, exactly, inner_point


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
    """`outcome` is what was found of `statement` on `domain`, and `reason` how. Prose has none."""

    kind: Kind
    text: str
    statement: Expr | None = None
    domain: Domain = ()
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


def _read_domain(ranges: Range | Iterable[Range], statement: Expr) -> Domain:
    domain = (ranges,) if isinstance(ranges, Range) else tuple(ranges)
    known: set[Expr] = set()
    for part in domain:
        if not isinstance(part, Range):
            raise TypeError(f"the domain holds {part}; write each part as Range(symbol, low, high)")
        if part.symbol in known or not part.low.free_symbols | part.high.free_symbols <= known:
            raise ValueError(f"{part} must be its symbol's only range, after those of its ends")
        known.add(part.symbol)
    names = Counter(map(str, known | statement.free_symbols))
    if twice := [name for name, count in names.items() if count > 1]:
        raise ValueError(f"two different symbols are called {twice[0]}; make it once, and reuse it")
    if is_empty(domain):
        raise ValueError(f"no point has {', '.join(map(str, domain))}")
    return domain


def identity(text: str, left: Expr, right: Expr, domain: Range | Iterable[Range] = ()) -> Step:
    """A step that passes only if left − right simplifies to zero.

    The sides are then equal wherever both are defined.

    Parameters
    ----------
    text : str
        What the step says, in words.
    left, right : expression
    domain : Range or sequence of Range, optional
        Needed only to split the logarithm of a product, whose factors must keep their signs.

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
    statement = sp.Eq(exactly(left), exactly(right), evaluate=False)
    ranges = _read_domain(domain, statement)
    difference = split(statement.lhs - statement.rhs, ranges)
    point = inner_point(ranges, difference.free_symbols)
    if sp.sympify(difference.xreplace(point)).is_nonzero:
        outcome, reason = Outcome.FALSE, f"the sides differ{' at ' * bool(point)}{described(point)}"
    elif sp.cancel(difference) == 0 or sp.simplify(difference) == 0:
        outcome, reason = Outcome.TRUE, "the difference simplifies to 0"
    else:
        outcome, reason = Outcome.UNKNOWN, "the difference does not simplify to 0"
    return Step(Kind.IDENTITY, text, statement, ranges, outcome, reason)


def _decided(statement: Expr, domain: Domain) -> tuple[Outcome, str]:
    if certifies(statement, domain):
        return Outcome.TRUE, "a sign certificate proves it"
    prover, proof = failing_point, "z3 proves it"
    if statement.has(sp.log):
        prover, proof = failing_point_of_logarithms, "ln u ≤ u − 1 or derivatives' signs prove it"
    try:
        point = prover(statement, domain)
    except UndecidedError as error:
        return Outcome.UNKNOWN, str(error)
    if point is None:
        return Outcome.TRUE, proof
    return Outcome.FALSE, f"it fails at {point}" if point else "it fails everywhere"


def inequality(text: str, statement: Expr, domain: Range | Iterable[Range]) -> Step:
    """A step that passes only if a statement is defined and true on its whole domain.

    Parameters
    ----------
    text : str
        What the step says, in words.
    statement : SymPy relation
        An inequality, or a logical combination of them. It may use +, −, ×, ÷, `abs`, square
        roots and logarithms. With logarithms, the only combination is `And`.
    domain : Range or sequence of Range
        A symbol with no range is any real number.

    Returns
    -------
    Step
        If it is `failed`, its `reason` has a point where the statement is false, or says why
        the provers could not decide.

    Raises
    ------
    ValueError
        If the domain is empty, or a range uses a symbol whose own range comes later.

    Examples
    --------
    >>> x = sp.Symbol("x", real=True)
    >>> inequality("the tangent at 1", sp.log(x) <= x - 1, Range(x, 0)).failed
    False
    >>> inequality("without its equality", sp.log(x) < x - 1, Range(x, 0)).reason
    'it fails at x = 1'
    """
    if isinstance(statement, bool):
        raise TypeError(f"statement={statement} is not a formula; for ==, use identity or exact")
    statement = exactly(statement)
    ranges = _read_domain(domain, statement)
    return Step(Kind.INEQUALITY, text, statement, ranges, *_decided(statement, ranges))


def exact(text: str, left: Expr, relation: str, right: Expr) -> Step:
    """A step that passes only if two exact numbers compare as stated.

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
    statement = sp.Rel(exactly(left), exactly(right), relation, evaluate=False)
    if statement.free_symbols:
        raise ValueError(f"{statement} has symbols; use identity or inequality")
    difference = statement.lhs - statement.rhs
    truth = sp.Rel(difference if difference.is_nonzero else sp.simplify(difference), 0, relation)
    outcome = {sp.true: Outcome.TRUE, sp.false: Outcome.FALSE}.get(truth, Outcome.UNKNOWN)
    return Step(Kind.EXACT, text, statement, (), outcome, "exact arithmetic")


def counterexample(text: str, left: Expr, relation: str, right: Expr) -> Step:
    """A step that passes only if an instance of the claim is false.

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
    """A control, which passes only if a slightly wrong statement is refuted.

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
    """A use of other claims, which fails if any of them does.

    Parameters
    ----------
    text : str
        What is taken from them.
    *ids : str
        Their ids.

    Returns
    -------
    Step

    Examples
    --------
    >>> cites("the capacity is positive", "C3d").cited
    ('C3d',)
    """
    return Step(Kind.CITATION, text, cited=ids)


def prose(text: str) -> Step:
    """A step that no machine checks. It is marked so, and is never evidence for a verdict.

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
    return Step(Kind.PROSE, text)
