"""Polynomials and their quotients, with rational coefficients, on FLINT."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, cached_property, lru_cache
from typing import TypeAlias

import sympy as sp
from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from pbaexact.verification.statements import Expr, UndecidedError, UndefinedError

# FLINT fixes the number of indeterminates beforehand. A hard proof uses about half of these.
MOST_GENERATORS = 96
# These limits keep the factoring of one polynomial to a fraction of a second.
MOST_DEGREE = 200
_MOST_TERMS = 3000
# A search meets the same constants, monomials and polynomials again and again.
_CACHED = 10_000

_RING = fmpq_mpoly_ctx.get(("g", MOST_GENERATORS), "lex")
_ONE = _RING.constant(1)

Operand: TypeAlias = "Ratio | fmpq | int"
# A monomial has the index of each of its generators, with its power.
Monomial: TypeAlias = tuple[tuple[int, int], ...]


class Ratio:
    """A quotient of two polynomials in lowest terms. Its indeterminates are called generators.

    Equal quotients compare equal. A polynomial is a quotient whose denominator is 1.
    """

    def __init__(self, top: fmpq_mpoly, bottom: fmpq_mpoly = _ONE) -> None:
        if bottom.is_zero():
            raise UndefinedError("it divides by 0")
        if len(top) > _MOST_TERMS or top.total_degree() > MOST_DEGREE:
            raise UndecidedError("its polynomials are too large")
        if not bottom.is_one():
            if len(bottom) > _MOST_TERMS or bottom.total_degree() > MOST_DEGREE:
                raise UndecidedError("its polynomials are too large")
            common = top.gcd(bottom) * bottom.leading_coefficient()
            top, bottom = top / common, bottom / common
        self._top = top
        self._bottom = bottom

    @staticmethod
    def of(value: Operand) -> "Ratio":
        return value if isinstance(value, Ratio) else _constant(value)

    @staticmethod
    @cache
    def generator(index: int) -> "Ratio":
        return Ratio(_RING.gen(index))

    @staticmethod
    @lru_cache(maxsize=_CACHED)
    def from_monomial(monomial: Monomial) -> "Ratio":
        product = _ONE
        for index, power in monomial:
            product = product * _RING.gen(index) ** power
        return Ratio(product)

    def __add__(self, other: Operand) -> "Ratio":
        other = Ratio.of(other)
        if self.is_zero:  # Every sum starts so.
            return other
        top = self._top * other._bottom + other._top * self._bottom
        return Ratio(top, self._bottom * other._bottom)

    def __neg__(self) -> "Ratio":
        return Ratio(-self._top, self._bottom)

    def __sub__(self, other: Operand) -> "Ratio":
        return self + -other

    def __mul__(self, other: Operand) -> "Ratio":
        other = Ratio.of(other)
        return Ratio(self._top * other._top, self._bottom * other._bottom)

    def __truediv__(self, other: Operand) -> "Ratio":
        other = Ratio.of(other)
        return Ratio(self._top * other._bottom, self._bottom * other._top)

    def __pow__(self, exponent: int) -> "Ratio":
        if abs(exponent) > MOST_DEGREE:
            raise UndecidedError(f"the power {exponent} is too large")
        if exponent < 0:
            return Ratio(self._bottom**-exponent, self._top**-exponent)
        return Ratio(self._top**exponent, self._bottom**exponent)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ratio) and self._text == other._text

    def __hash__(self) -> int:
        return hash(self._text)

    def __repr__(self) -> str:
        return self._text

    @cached_property
    def _text(self) -> str:
        return f"({self._top})/({self._bottom})"

    @cached_property
    def numerator(self) -> "Ratio":
        return self if self.is_polynomial else Ratio(self._top)

    @cached_property
    def denominator(self) -> "Ratio":
        return Ratio.of(1) if self.is_polynomial else Ratio(self._bottom)

    @property
    def is_zero(self) -> bool:
        return self._top.is_zero()

    @property
    def is_polynomial(self) -> bool:
        return self._bottom.is_one()

    @property
    def size(self) -> int:
        return len(self._top) + len(self._bottom)

    @property
    def number(self) -> fmpq | None:
        """Return the value, if it is a rational number."""
        if self.is_polynomial and self._top.is_constant():
            return self._top.leading_coefficient()
        return None

    @cached_property
    def generators(self) -> tuple[int, ...]:
        """Return the indices of the generators that occur, in rising order."""
        return tuple(sorted({int(index) for index in re.findall(r"g(\d+)", self._text)}))

    @cached_property
    def terms(self) -> list[tuple[Monomial, fmpq]]:
        """Return the numerator's monomials, with their coefficients."""
        return [
            (tuple((i, int(powers[i])) for i in self.generators if powers[i]), coefficient)
            for powers, coefficient in self._top.terms()
        ]

    @cached_property
    def factors(self) -> tuple[fmpq, list[tuple["Ratio", int]]]:
        """Return a constant, and irreducible polynomials with their positive or negative powers."""
        constant, above = _factored(self.numerator)
        divisor, below = _factored(self.denominator)
        return constant / divisor, [*above, *((factor, -power) for factor, power in below)]

    def partial_derivative(self, index: int) -> "Ratio":
        top, bottom = self._top, self._bottom
        return Ratio(top.derivative(index) * bottom - top * bottom.derivative(index), bottom**2)

    def polynomial_part(self) -> "Ratio":
        """Return the quotient of a long division of the numerator by the denominator."""
        return Ratio(divmod(self._top, self._bottom)[0])

    def collected(self, indices: Sequence[int]) -> dict[Monomial, "Ratio"]:
        """Return the numerator's coefficients, as a polynomial in these generators."""
        groups: dict[Monomial, fmpq_mpoly] = defaultdict(lambda: _RING.constant(0))
        for monomial, coefficient in self.terms:
            key = tuple(pair for pair in monomial if pair[0] in indices)
            rest = tuple(pair for pair in monomial if pair[0] not in indices)
            groups[key] = groups[key] + Ratio.from_monomial(rest)._top * coefficient
        return {key: Ratio(total) for key, total in groups.items()}

    def coefficients(self, index: int) -> dict[int, "Ratio"]:
        """Return the numerator's coefficient of each power of one generator that occurs."""
        return {dict(key).get(index, 0): part for key, part in self.collected([index]).items()}

    def numerator_at(self, images: Mapping[int, "Ratio"]) -> "Ratio":
        """Return the numerator with these generators replaced, all at once."""
        total = Ratio.of(0)
        for monomial, term in self.collected(list(images)).items():
            for index, power in monomial:
                term = term * images[index] ** power
            total = total + term
        return total

    def as_formula(self, names: Sequence[Expr]) -> Expr:
        """Return the numerator for SymPy, given what each generator stands for."""
        return sp.Add(
            *(
                sp.Mul(as_rational(coefficient), *(names[i] ** power for i, power in monomial))
                for monomial, coefficient in self.terms
            )
        )


@lru_cache(maxsize=_CACHED)
def _constant(value: fmpq | int) -> Ratio:
    return Ratio(_RING.constant(value))


@lru_cache(maxsize=_CACHED)
def _factored(polynomial: Ratio) -> tuple[fmpq, list[tuple[Ratio, int]]]:
    # FLINT's time grows with the number of indeterminates, even of those that do not occur.
    ring = fmpq_mpoly_ctx.get([f"g{index}" for index in polynomial.generators or [0]], "lex")
    constant, factors = polynomial._top.project_to_context(ring).factor()
    return constant, [(Ratio(one.project_to_context(_RING)), int(n)) for one, n in factors]


def as_rational(number: fmpq) -> Expr:
    return sp.Rational(int(number.p), int(number.q))


def as_fmpq(number: Expr) -> fmpq:
    return fmpq(number.p, number.q)


def rational_function(formula: Expr, symbols: Sequence[Expr], divisors: list[Ratio]) -> Ratio:
    """Convert a formula whose generators are these symbols, and append what it divides by.

    Raise `UndecidedError` if it is not a quotient of polynomials in them.
    """
    if formula.is_Rational:
        return Ratio.of(as_fmpq(formula))
    if formula in symbols:
        return Ratio.generator(symbols.index(formula))
    if formula.is_Pow and formula.exp.is_Integer:
        base = rational_function(formula.base, symbols, divisors)
        if formula.exp < 0:
            divisors.append(base)
        return base ** int(formula.exp)
    if not (formula.is_Add or formula.is_Mul):
        raise UndecidedError(f"{formula} is not rational")
    total, *others = (rational_function(part, symbols, divisors) for part in formula.args)
    for other in others:
        total = total + other if formula.is_Add else total * other
    return total
