"""Sign certificates for rational functions.

Each face of the domain is the image of a positive orthant. There, a polynomial whose
coefficients share a sign has that sign.
"""

from collections.abc import Iterator
from functools import cache

import sympy as sp

from pbaexact.verification.statements import Domain, Expr


def _faces(domain: Domain) -> Iterator[dict[Expr, Expr]]:
    """Maps from the orthant to the interior, and to each closed part of the boundary."""
    if not domain:
        yield {}
        return
    last = domain[-1]
    for face in _faces(domain[:-1]):
        for value in (last.point(last.symbol), *last.closed_ends()):
            yield {**face, last.symbol: value.xreplace(face)}


def _coefficient_sign(polynomial: Expr) -> int | None:
    signs = {1 if coefficient > 0 else -1 for coefficient in polynomial.coeffs()}
    return None if len(signs) > 1 else sum(signs)


@cache
def _signs_by_face(polynomial: Expr, domain: Domain) -> tuple[int | None, ...]:
    field = sp.QQ.frac_field(*(part.symbol for part in domain))
    signs = []
    for face in _faces(domain):
        mapped = field.from_sympy(polynomial.xreplace(face))
        top, bottom = _coefficient_sign(mapped.numer), _coefficient_sign(mapped.denom)
        signs.append(None if top is None or bottom is None else top * bottom)
    return tuple(signs)


def is_rational(expression: Expr, symbols: set[Expr]) -> bool:
    """Whether it is a quotient of polynomials in these symbols, with rational coefficients."""
    if expression.is_Pow:
        return expression.exp.is_Integer and is_rational(expression.base, symbols)
    if expression.is_Add or expression.is_Mul:
        return all(is_rational(part, symbols) for part in expression.args)
    return expression.is_Rational or expression in symbols


def factored(expression: Expr) -> tuple[Expr, list[tuple[Expr, int]]]:
    """A constant, and irreducible polynomials with their powers, negative in the denominator."""
    constant, above, below = sp.factor_list(sp.cancel(expression), frac=True)
    return constant, [*above, *((factor, -power) for factor, power in below)]


def possible_signs(expression: Expr, domain: Domain) -> set[int]:
    """Signs out of −1, 0 and 1 that the certificate cannot rule out on the domain."""
    constant, factors = factored(expression)
    by_face = [{int(sp.sign(constant))} for _ in _faces(domain)]
    for factor, power in factors:
        for face, sign in enumerate(_signs_by_face(factor, domain)):
            options = (-1, 0, 1) if sign is None else (sign,)
            by_face[face] = {old * new ** abs(power) for old in by_face[face] for new in options}
    return set().union(*by_face)


def certifies(relation: Expr, domain: Domain) -> bool:
    """Whether a certificate shows that an inequality is defined and true on the whole domain."""
    if isinstance(relation, sp.And):
        return all(certifies(part, domain) for part in relation.args)
    if not isinstance(relation, sp.Lt | sp.Le | sp.Gt | sp.Ge):
        return False
    powers, symbols = relation.atoms(sp.Pow), {part.symbol for part in domain}
    if not domain or not all(is_rational(side, symbols) for side in relation.args):
        return False
    if any(0 in possible_signs(power.base, domain) for power in powers if power.exp < 0):
        return False
    allowed = {1} if isinstance(relation, sp.Lt | sp.Gt) else {0, 1}
    return possible_signs(relation.gts - relation.lts, domain) <= allowed
