"""Inequalities with logarithms, proved as one would by hand.

Either each ln u is replaced by its bound u − 1 or 1 − 1/u, or a derivative shows where the
difference is least, which removes one symbol. What is left at the end has no logarithm.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import combinations

import sympy as sp

from pbaexact.verification.provers.signs import certifies, factored, is_rational, possible_signs
from pbaexact.verification.provers.smt import UndecidedError, failing_point
from pbaexact.verification.statements import Domain, Expr, Point, Range, described, sample_points

_DERIVATIVES = 4  # x·ln x needs two to lose its logarithm, but (ln x)/x never loses it


def split(expression: Expr, domain: Domain) -> Expr:
    """With ln of a rational function as a sum over its factors, if each of those keeps one sign."""

    def of_factors(argument: Expr) -> Expr:
        if not argument.free_symbols or not is_rational(argument, _symbols(domain)):
            return sp.log(argument)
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

    return expression.replace(sp.log, of_factors)


def _symbols(domain: Domain) -> set[Expr]:
    return {part.symbol for part in domain}


def _sign_condition(f: Expr, strict: bool) -> Expr:
    return f > 0 if strict else f >= 0


def _duties(f: Expr) -> Iterator[tuple[Expr, type[Expr]]]:
    """Each part of f whose sign decides whether f is defined, and how it must compare with 0."""
    for part in sp.postorder_traversal(f):
        if isinstance(part, sp.log):
            yield part.args[0], sp.Gt
        elif part.is_Pow and not (part.exp.is_Integer and part.exp > 0):
            yield part.base, sp.Ne if part.exp.is_Integer else sp.Gt


def _holds(statement: Expr, domain: Domain) -> bool:
    """Whether a statement without logarithms is proved."""
    with suppress(UndecidedError):
        return certifies(statement, domain) or failing_point(statement, domain) is None
    return False


def _refutation(f: Expr, domain: Domain, strict: bool) -> Point | None:
    """A sampled point where f is too low. Floats pick it, and exact arithmetic confirms it."""
    value = sp.lambdify([part.symbol for part in domain], f, "mpmath")
    ranked = sorted(sample_points(domain), key=lambda point: value(*map(float, point.values())))
    wrong = (x for x in ranked[:3] if _sign_condition(f.xreplace(x), strict) == sp.false)
    return next(wrong, None)


def _by_tangents(f: Expr, domain: Domain, strict: bool) -> bool:
    """1 − 1/u ≤ ln u ≤ u − 1, with equality only at u = 1."""
    names = {logarithm: sp.Dummy() for logarithm in sorted(f.atoms(sp.log), key=str)}
    linear, bounds, gaps = f.xreplace(names), {}, []
    for logarithm, name in names.items():
        u, weight = logarithm.args[0], linear.diff(name)
        if weight.has(*names.values()):
            return False
        if _holds(weight >= 0, domain):
            bounds[name] = 1 - 1 / u
        elif _holds(weight <= 0, domain):
            bounds[name] = u - 1
        else:
            return False
        gaps.append(sp.Ne(weight * (u - 1), 0))
    lower = sp.factor(linear.xreplace(bounds))
    if strict and any(_holds(gap, domain) for gap in gaps):
        strict = False
    return _holds(_sign_condition(lower, strict), domain)


def _turning_points(slope: Expr, part: Range, rest: Domain) -> list[Expr]:
    """Points of the range where the slope may vanish: it has a linear factor, or ln u = ln v."""
    x = part.symbol
    zeros: dict[Expr, None] = {}
    arguments = sorted({sp.Integer(1), *(log.args[0] for log in slope.atoms(sp.log))}, key=str)
    for vanishing in (slope, *(u - v for u, v in combinations(arguments, 2))):
        if vanishing.has(x) and is_rational(vanishing, {x, *_symbols(rest)}):
            tops = [factor for factor, power in factored(vanishing)[1] if power > 0]
            linear = [top for top in tops if sp.degree(top, x) == 1]
            zeros |= {sp.cancel(-top.subs(x, 0) / top.diff(x)): None for top in linear}
    closed = replace(part, brackets="[)" if part.high == sp.oo else "[]").condition()
    return [zero for zero in zeros if _holds(closed.subs(x, zero), rest)]


def _by_derivative(f: Expr, part: Range, rest: Domain, strict: bool, depth: int) -> bool:
    """f is least at an end of this range, or at a turning point, and high enough there."""
    x, inside, slope = part.symbol, (*rest, replace(part, brackets="()")), f.diff(part.symbol)

    def at(place: Expr, strictly: bool) -> bool:
        # Defined there, f is continuous there, even at an end that the range leaves out.
        values = ((sp.cancel(inner.subs(x, place)), sign) for inner, sign in _duties(f))
        if place == sp.oo or not all(_holds(sign(value, 0), rest) for value, sign in values):
            return False
        return _proved(f.subs(x, place), rest, strictly, depth)

    def positive(derivative: Expr, strictly: bool = False) -> bool:
        return _proved(derivative, inside, strictly, depth - 1)

    for end, inward in ((part.low, slope), (part.high, -slope)):
        if at(end, strict) and positive(inward):
            return True
        if strict and end not in part.closed_ends() and at(end, False) and positive(inward, True):
            return True
    for turn in (z for z in _turning_points(slope, part, rest) if at(z, strict)):
        is_level = sp.cancel(split(slope.subs(x, turn), rest)) == 0
        if (is_level and positive(slope.diff(x))) or positive((x - turn) * slope):
            return True
    return at(part.low, strict) and at(part.high, strict) and positive(-slope.diff(x))


def _proved(f: Expr, domain: Domain, strict: bool, depth: int) -> bool:
    """Whether f ≥ 0 is shown on a domain where f is defined, or f > 0 if `strict`."""
    f = f.replace(sp.log, lambda argument: sp.log(sp.factor(argument)))
    if not f.free_symbols:
        return bool(_sign_condition(sp.simplify(f), strict) == sp.true)
    if not f.has(sp.log):
        return _holds(_sign_condition(f, strict), domain)
    if depth == 0 or _refutation(f, domain, strict) is not None:
        return False
    if (not strict and sp.cancel(split(f, domain)) == 0) or _by_tangents(f, domain, strict):
        return True
    for part in reversed(domain):
        rest = tuple(other for other in domain if other is not part)
        is_free = not any(other.condition().has(part.symbol) for other in rest)
        if is_free and not f.has(part.symbol):
            return _proved(f, rest, strict, depth)
        if is_free and _by_derivative(f, part, rest, strict, depth):
            return True
    return False


def failing_point_of_logarithms(statement: Expr, domain: Domain) -> str | None:
    """A point of the domain where the statement is false, or None if it is proved."""
    if isinstance(statement, sp.And):
        points = (failing_point_of_logarithms(part, domain) for part in statement.args)
        return next((point for point in points if point is not None), None)
    if not statement.has(sp.log):
        return failing_point(statement, domain)
    if not isinstance(statement, sp.Lt | sp.Le | sp.Gt | sp.Ge):
        raise UndecidedError("with a logarithm, state each inequality by itself, or join with And")
    if unbound := sorted(map(str, statement.free_symbols - _symbols(domain))):
        raise UndecidedError(f"with a logarithm, each symbol needs a Range; {unbound[0]} has none")
    if statement.has(sp.Abs):
        raise UndecidedError("with a logarithm, state abs(x) ≤ y as And(x <= y, -x <= y)")
    for side in statement.args:
        for inner, sign in _duties(side):
            if sign(inner, 0).has(sp.log):
                raise UndecidedError(
                    f"{inner} is under a logarithm, a root or a fraction; clear it"
                )
            if (point := failing_point(sign(inner, 0), domain)) is not None:
                raise UndecidedError(f"it is undefined at {point}, where {sign(inner, 0)} fails")
    f, strict = statement.gts - statement.lts, isinstance(statement, sp.Lt | sp.Gt)
    if (found := _refutation(f, domain, strict)) is not None:
        return described(found)
    if _proved(f, domain, strict, _DERIVATIVES):
        return None
    raise UndecidedError(
        "no sampled point refutes it, but neither ln u ≤ u − 1 nor the sign of a derivative proves "
        "it. Split the domain where the slope changes sign, or give the slope's sign and the value "
        "at one end as steps of their own"
    )
