"""Sign certificates for rational functions, in the manner of Bernstein and Handelman.

A polynomial of degree n in x is written as a sum of c_k·(x − low)^k·(high − x)^(n − k). If all the
c_k have one sign, then so has the polynomial between low and high. Each c_k depends on the earlier
symbols alone, and its sign is found in the same way.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import sympy as sp

from pbaexact.verification.provers.polynomials import Ratio, as_rational, rational_function
from pbaexact.verification.statements import Domain, Expr, UndecidedError

# This builds a formula from what each generator stands for. Most certificates are never shown.
_Form: TypeAlias = Callable[[Sequence[Expr]], Expr]


@dataclass(frozen=True)
class Bounds:
    """Where one generator lies. An end of None is infinite."""

    low: Ratio | None
    high: Ratio | None
    includes_low: bool = False
    includes_high: bool = False


_ANYWHERE = Bounds(None, None)


@dataclass(frozen=True)
class Certificate:
    """A function is `sign` times `form`, which is visibly not negative, or positive if `strict`."""

    sign: int
    strict: bool
    form: _Form


def _product(factors: list[Expr]) -> Expr:
    """Multiply, and keep a number from being spread over a sum."""
    parts = [part for factor in factors for part in sp.Mul.make_args(factor)]
    number = sp.Mul(*(part for part in parts if part.is_Number))
    rest = sp.Mul(*(part for part in parts if not part.is_Number))
    return sp.Mul(number, rest, evaluate=False) if rest.is_Add and number != 1 else number * rest


def _formula(ratio: Ratio, names: Sequence[Expr]) -> Expr:
    """Write a quotient in factors, with a leading minus moved into one of them if it can be."""
    constant, factors = ratio.factors
    powers = []
    for factor, power in factors:
        base = factor.as_formula(names)
        if constant < 0 and power % 2 == 1:
            base, constant = -base, -constant
        powers.append(base**power)
    return _product([as_rational(constant), *powers])


class _Certifier:
    """Finds certificates within these bounds. A method returns None where it finds none."""

    def __init__(self, bounds: dict[int, Bounds]) -> None:
        self._bounds = bounds
        self._known: dict[Ratio, Certificate | None] = {}

    def of_ratio(self, ratio: Ratio) -> Certificate | None:
        if ratio.is_zero:
            return Certificate(1, strict=False, form=lambda _: sp.Integer(0))
        constant, factors = ratio.factors
        parts: list[tuple[Certificate, int]] = []
        for factor, power in factors:
            if factor not in self._known:
                self._known[factor] = self._of_polynomial(factor)
            part = self._known[factor]
            if part is None and power % 2 == 0:
                part = Certificate(1, strict=False, form=factor.as_formula)
            if part is None or (power < 0 and not part.strict):
                return None
            parts.append((part, power))

        def form(names: Sequence[Expr]) -> Expr:
            powers = [part.form(names) ** power for part, power in parts]
            return _product([as_rational(abs(constant)), *powers])

        sign = math.prod(part.sign ** abs(power) for part, power in parts)
        strict = all(part.strict for part, _ in parts)
        return Certificate(sign if constant > 0 else -sign, strict, form)

    def _expansion(self, polynomial: Ratio, index: int, degree: int) -> dict[int, Ratio] | None:
        """Return each c_k. With an infinite end, the terms are c_k·(distance from the other)^k."""
        x, bounds = Ratio.generator(index), self._bounds.get(index, _ANYWHERE)
        low, high = bounds.low, bounds.high
        if low is not None and high is not None:
            width = self.of_ratio(high - low)
            if width is None or width.sign < 0 or not width.strict:
                return None
            # The new x is the old (x − low)/(high − x).
            moved = polynomial.numerator_at({index: (low + high * x) / (x + 1)})
            moved = moved * ((x + 1) / (high - low)) ** degree
        elif low is not None:
            moved = polynomial.numerator_at({index: low + x})
        elif high is not None:
            moved = polynomial.numerator_at({index: high - x})
        else:
            return None
        return {k: part / moved.denominator for k, part in moved.coefficients(index).items()}

    def _is_plain(self, polynomial: Ratio) -> bool:
        """Return whether a reader sees the sign with no expansion, as that of 1 − x or x + y."""
        lows = [self._bounds.get(index, _ANYWHERE).low for index in polynomial.generators]
        if len(lows) == 1 and max(polynomial.coefficients(polynomial.generators[0])) == 1:
            return True
        has_one_sign = len({coefficient > 0 for _, coefficient in polynomial.terms}) == 1
        return has_one_sign and all(low is not None and low.is_zero for low in lows)

    def _of_polynomial(self, polynomial: Ratio) -> Certificate | None:
        index = polynomial.generators[-1]
        degree = max(polynomial.coefficients(index))
        expansion = self._expansion(polynomial, index, degree)
        if expansion is None:
            return None
        parts: dict[int, Certificate] = {}
        for k, coefficient in expansion.items():
            part = self.of_ratio(coefficient)
            if part is None or any(part.sign != other.sign for other in parts.values()):
                return None
            parts[k] = part

        x, bounds = Ratio.generator(index), self._bounds[index]
        distances = []
        if bounds.low is not None:
            distances.append(x - bounds.low)
        if bounds.high is not None:
            distances.append(bounds.high - x)
        # At a closed end only one term is left, so for a strict sign that term must not be 0.
        terms_at_ends = []
        if bounds.includes_low:
            terms_at_ends.append(0)
        if bounds.includes_high:
            terms_at_ends.append(0 if bounds.low is None else degree)
        positive = {k for k, part in parts.items() if part.strict}
        strict = bool(positive) and positive.issuperset(terms_at_ends)
        sign = next(iter(parts.values())).sign

        def form(names: Sequence[Expr]) -> Expr:
            if self._is_plain(polynomial):
                return (polynomial * sign).as_formula(names)
            bases = [_formula(distance, names) for distance in distances]
            terms = []
            for k, part in parts.items():
                powers = [base**n for base, n in zip(bases, (k, degree - k), strict=False)]
                terms.append(_product([part.form(names), *powers]))
            return sp.Add(*terms, evaluate=False)

        return Certificate(sign, strict, form)


def sign_certificate(ratio: Ratio, bounds: dict[int, Bounds]) -> Certificate | None:
    """Return a certificate of the sign. A generator's ends may use only earlier generators."""
    return _Certifier(bounds).of_ratio(ratio)


def certify(relation: Expr, domain: Domain) -> Callable[[], Expr] | None:
    """Try to show that an inequality is defined and true on the whole domain.

    Return what builds the certificate: the larger side less the smaller, in a form whose sign
    can be read off.
    """
    if not isinstance(relation, sp.Lt | sp.Le | sp.Gt | sp.Ge):
        return None
    symbols = [part.symbol for part in domain]
    divisors: list[Ratio] = []

    def converted(formula: Expr) -> Ratio:
        return rational_function(formula, symbols, divisors)

    try:
        bounds = {}
        for index, part in enumerate(domain):
            low = None if part.low == -sp.oo else converted(part.low)
            high = None if part.high == sp.oo else converted(part.high)
            bounds[index] = Bounds(low, high, part.brackets[0] == "[", part.brackets[1] == "]")
        certifier = _Certifier(bounds)
        found = certifier.of_ratio(converted(relation.gts) - converted(relation.lts))
        if found is None or found.sign < 0:
            return None
        needed = [certifier.of_ratio(divisor) for divisor in divisors]
    except UndecidedError:
        return None
    if isinstance(relation, sp.Lt | sp.Gt):
        needed.append(found)
    if all(certificate is not None and certificate.strict for certificate in needed):
        return lambda: found.form(symbols)
    return None
