"""Which prover is tried when, for an inequality, an identity and a comparison of two numbers."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache, partial

import sympy as sp

from pbaexact.verification.provers import audit, counterexamples, regions, smt
from pbaexact.verification.provers.certificates import certify
from pbaexact.verification.provers.enclosures import SIGNS_THAT_SATISFY, truth_at
from pbaexact.verification.provers.polynomials import MOST_GENERATORS, rational_function
from pbaexact.verification.statements import (
    SPECIAL_FUNCTIONS,
    Domain,
    Expr,
    Point,
    UndecidedError,
    UndefinedError,
    check_operations,
    check_statement,
    sign_assumption,
)

# So many sample points are tried before a proof. The others are tried if it fails.
_FIRST_SAMPLES = 12


class Outcome(Enum):
    TRUE = auto()
    FALSE = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Decision:
    """An outcome and its reason. Each of `certificates` builds a formula that shows a sign."""

    outcome: Outcome
    reason: str
    counterexample: Point | None = None
    certificates: tuple[Callable[[], Expr], ...] = ()


def _refuted(point: Point, opening: str = "it fails") -> Decision:
    where = f" at {counterexamples.described(point)}" if point else ""
    return Decision(Outcome.FALSE, opening + where, point)


def _is_algebraic(domain: Domain) -> bool:
    return all(smt.is_algebraic(end) for part in domain for end in part.finite_ends())


def _check_satisfiable(domain: Domain, condition: Expr | None = None) -> None:
    """Raise unless some point of the domain meets the condition. Else anything would follow."""
    for point in counterexamples.sample_points(domain):
        with suppress(UndefinedError):
            if condition is None or truth_at(condition, point):
                return
    conditions = [] if condition is None else [condition]
    is_decidable = _is_algebraic(domain) and all(map(smt.is_algebraic, conditions))
    if is_decidable and smt.satisfying_point(domain, *conditions) is not None:
        return
    if condition is None:
        raise ValueError(f"no point has {', '.join(map(str, domain))}")
    raise UndecidedError("no point was found that meets the assumptions")


@lru_cache(maxsize=256)
def _check_domain(domain: Domain) -> None:
    """Raise unless the domain has a point, and agrees with its symbols' assumptions."""
    if len(domain) > MOST_GENERATORS:
        raise UndecidedError(f"it has more than {MOST_GENERATORS} symbols, which is the limit")
    for part in domain:
        for end in part.finite_ends():
            check_operations(end)
    _check_satisfiable(domain)
    for index, part in enumerate(domain):
        assumed = sign_assumption(part.symbol)
        if assumed is None:
            continue
        try:
            follows = _inequality(assumed, domain[: index + 1]).outcome is Outcome.TRUE
        except UndecidedError:
            follows = False
        if not follows:
            raise ValueError(
                f"SymPy simplifies as if {assumed}, which does not follow from {part}; "
                "make the symbol with real=True alone"
            )


def _listed(methods: frozenset[str]) -> str:
    *others, last = sorted(methods) or ["exact arithmetic"]
    return f"{', '.join(others)} and {last}" if others else last


def _inequality(statement: Expr, domain: Domain) -> Decision:
    """Try the cheapest first: certificates, a few samples, z3, and then the search by regions."""
    check_statement(statement)
    if isinstance(statement, sp.Implies):
        _check_satisfiable(domain, statement.args[0])
    parts = statement.args if isinstance(statement, sp.And) else (statement,)
    certificates = tuple(filter(None, (certify(part, domain) for part in parts)))
    if len(certificates) == len(parts):
        return Decision(Outcome.TRUE, "a sign certificate proves it", certificates=certificates)

    point = counterexamples.at_a_sample(statement, domain, _FIRST_SAMPLES)
    if point is not None:
        return _refuted(point)
    z3_error = None
    if smt.is_algebraic(statement) and _is_algebraic(domain):
        try:
            point = smt.failing_point(statement, domain)
            return Decision(Outcome.TRUE, "z3 proves it") if point is None else _refuted(point)
        except UndefinedError:
            raise
        except UndecidedError as error:
            z3_error = error
    suspects: list[Point] = []
    try:
        methods = regions.prove(statement, domain, suspects)
    except UndecidedError as error:
        for search in (
            partial(counterexamples.among, suspects),
            counterexamples.at_a_sample,
            counterexamples.at_a_tie,
        ):
            point = search(statement, domain)
            if point is not None:
                return _refuted(point)
        raise z3_error or error from None
    return Decision(Outcome.TRUE, f"a proof by {_listed(methods)}")


def _simplifies_to_zero(equation: Expr, domain: Domain) -> bool:
    symbols = [part.symbol for part in domain]
    with suppress(UndecidedError):
        left, right = (rational_function(side, symbols, []) for side in equation.args)
        return left == right
    with suppress(UndecidedError):
        regions.prove(equation, domain, [])
        return True
    return bool(sp.simplify(equation.lhs - equation.rhs) == 0)


def _identity(equation: Expr, domain: Domain) -> Decision:
    for side in equation.args:
        check_operations(side, SPECIAL_FUNCTIONS)
    if not domain:
        return _comparison(equation, domain)
    point = counterexamples.where_sides_differ(equation, domain, 1)
    if point is None:
        if _simplifies_to_zero(equation, domain):
            return Decision(Outcome.TRUE, "the difference simplifies to 0")
        point = counterexamples.where_sides_differ(equation, domain, None)
    if point is None:
        raise UndecidedError("the difference does not simplify to 0")
    return _refuted(point, "the sides differ")


def _comparison(relation: Expr, domain: Domain) -> Decision:
    for side in relation.args:
        check_operations(side, SPECIAL_FUNCTIONS)
    try:
        truth = truth_at(relation, {})
    except UndefinedError:
        raise UndefinedError("a side has no real value") from None
    reason = "exact arithmetic" if smt.is_algebraic(relation) else "a rigorous enclosure"
    if truth is None:
        if not _simplifies_to_zero(sp.Eq(*relation.args, evaluate=False), domain):
            raise UndecidedError("the sides are too close to tell apart, but may not be equal")
        truth = 0 in SIGNS_THAT_SATISFY[relation.func]
        reason = "the difference simplifies to 0"
    return Decision(Outcome.TRUE, reason) if truth else Decision(Outcome.FALSE, reason, {})


def _audited(
    prover: Callable[[Expr, Domain], Decision], statement: Expr, domain: Domain
) -> Decision:
    try:
        _check_domain(domain)
        decision = prover(statement, domain)
    except UndecidedError as error:
        return Decision(Outcome.UNKNOWN, str(error))
    if decision.counterexample is None:
        is_doubted = audit.objects_to_proof(statement, domain)
    else:
        is_doubted = audit.objects_to_counterexample(statement, domain, decision.counterexample)
    if is_doubted:
        reason = f"a prover said that {decision.reason}, but an independent check disagrees"
        return Decision(Outcome.UNKNOWN, reason)
    return decision


def inequality(statement: Expr, domain: Domain) -> Decision:
    """Decide whether a statement is defined and true on its whole domain."""
    return _audited(_inequality, statement, domain)


def identity(equation: Expr, domain: Domain) -> Decision:
    """Decide whether two formulas are equal wherever both are defined on a domain."""
    return _audited(_identity, equation, domain)


def comparison(relation: Expr) -> Decision:
    """Decide a comparison of two numbers."""
    return _audited(_comparison, relation, ())
