"""Formulas with exp and log, as quotients of polynomials in a tower of generators.

A generator is a variable, π, or the exponential or logarithm of a quotient in earlier generators.
Logarithms are split over factors and exponentials over terms, so that most equal formulas get the
same quotient. Nothing relies on that: a zero that is missed only makes a proof fail.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from typing import TypeAlias

from flint import arb, fmpq, fmpz

from pbaexact.verification.provers.enclosures import integer_power
from pbaexact.verification.provers.polynomials import MOST_DEGREE, MOST_GENERATORS, Monomial, Ratio
from pbaexact.verification.statements import UndecidedError, UndefinedError

# This returns 1 or −1, the sign of a polynomial on the caller's box, or raises if it has no proof.
SignOf: TypeAlias = Callable[[Ratio], int]

# exp(c·v) is a power of exp(v/n) only while that power is at most this.
_MOST_POWER = 12
# The logarithm of an integer is split over its prime factors of up to this many bits.
_PRIME_BITS = 15
# A coordinate of a counterexample has a logarithm of at most this size.
_LARGEST_LOG = 2000


class GeneratorKind(Enum):
    VARIABLE = auto()
    PI = auto()
    EXP = auto()
    LOG = auto()


@dataclass(frozen=True)
class Generator:
    """An indeterminate of the polynomials. `variables` are those on which it depends."""

    kind: GeneratorKind
    argument: Ratio
    variables: frozenset[int]


@lru_cache(maxsize=1024)
def _terms(ratio: Ratio) -> list[tuple[fmpq, Ratio]]:
    """Write a quotient as a sum of numbers times monomials, some of them over its denominator."""
    whole = ratio.polynomial_part()
    return [
        (coefficient, Ratio.from_monomial(monomial) / part.denominator)
        for part in (whole, ratio - whole)
        for monomial, coefficient in part.terms
    ]


class Tower:
    """The generators of one proof. The first `count` are its variables."""

    def __init__(self, count: int) -> None:
        self.generators = [
            Generator(GeneratorKind.VARIABLE, Ratio.generator(i), frozenset({i}))
            for i in range(count)
        ]
        self._indices: dict[tuple[GeneratorKind, Ratio], int] = {}
        self._derivatives: dict[tuple[Ratio, int], Ratio] = {}
        # A power of one of these exponentials may have a second form, as (√x)² has.
        self._fractional: set[int] = set()

    def _index(self, kind: GeneratorKind, argument: Ratio) -> int:
        if (kind, argument) not in self._indices:
            if len(self.generators) == MOST_GENERATORS:
                raise UndecidedError("it needs too many different logarithms and exponentials")
            self._indices[kind, argument] = len(self.generators)
            self.generators.append(Generator(kind, argument, self.variables(argument)))
        return self._indices[kind, argument]

    def variables(self, ratio: Ratio) -> frozenset[int]:
        return frozenset().union(*(self.generators[i].variables for i in ratio.generators))

    def of_kind(self, kind: GeneratorKind, ratio: Ratio) -> list[int]:
        return [i for i in ratio.generators if self.generators[i].kind is kind]

    def depending_on(self, x: int, ratio: Ratio) -> list[int]:
        return [i for i in ratio.generators if x in self.generators[i].variables]

    def argument_if(self, kind: GeneratorKind, ratio: Ratio) -> Ratio | None:
        """Return the argument, if the quotient is just one generator of this kind."""
        for index in self.of_kind(kind, ratio):
            if ratio == Ratio.generator(index):
                return self.generators[index].argument
        return None

    def as_root(self, index: int) -> tuple[Ratio, fmpq] | None:
        """Return the base and the exponent, if the generator is a rational power."""
        generator = self.generators[index]
        if generator.kind is not GeneratorKind.EXP or len(terms := _terms(generator.argument)) != 1:
            return None
        exponent, logarithm = terms[0]
        base = self.argument_if(GeneratorKind.LOG, logarithm)
        return None if base is None else (base, exponent)

    def pi(self) -> Ratio:
        return Ratio.generator(self._index(GeneratorKind.PI, Ratio.of(0)))

    def exp(self, argument: Ratio) -> Ratio:
        """Return the exponential, as a product with a factor for each term of the argument."""
        product = Ratio.of(1)
        for coefficient, term in _terms(argument):
            base = self.argument_if(GeneratorKind.LOG, term)
            whole = int(coefficient.floor())
            if base is not None and abs(whole) <= MOST_DEGREE:
                product = product * base**whole
                coefficient = coefficient - whole
            if coefficient == 0:
                continue
            is_small = abs(coefficient.p) <= _MOST_POWER
            unit = fmpq(1, coefficient.q) if is_small else abs(coefficient)
            index = self._index(GeneratorKind.EXP, term * unit)
            if unit != 1:
                self._fractional.add(index)
            product = product * Ratio.generator(index) ** int((coefficient / unit).p)
        return product

    def log(self, argument: Ratio, sign_of: SignOf) -> Ratio:
        """Return the logarithm, or raise unless the argument is proved to be positive."""
        constant, factors = self.simplified(argument).factors
        total = Ratio.of(0)
        for factor, power in factors:
            logarithm = self.argument_if(GeneratorKind.EXP, factor)
            if logarithm is None:
                sign = sign_of(factor)
                constant = constant * sign ** abs(power)
                logarithm = Ratio.generator(self._index(GeneratorKind.LOG, factor * sign))
            total = total + logarithm * power
        if constant <= 0:
            raise UndefinedError("it takes the logarithm or a root of a number that is not above 0")
        return total + self._log_of_integer(constant.p) - self._log_of_integer(constant.q)

    def _log_of_integer(self, number: fmpz) -> Ratio:
        total = Ratio.of(0)
        for prime, power in number.factor_smooth(_PRIME_BITS):
            index = self._index(GeneratorKind.LOG, Ratio.of(int(prime)))
            total = total + Ratio.generator(index) * int(power)
        return total

    def simplified(self, ratio: Ratio) -> Ratio:
        """Return the same value with its products of roots multiplied out."""
        if self._fractional.isdisjoint(ratio.generators):
            return ratio
        return self._merged(ratio.numerator) / self._merged(ratio.denominator)

    def _merged(self, polynomial: Ratio) -> Ratio:
        total = Ratio.of(0)
        for monomial, part in polynomial.collected(
            self.of_kind(GeneratorKind.EXP, polynomial)
        ).items():
            total = total + part * self.exp(self.exponent(monomial))
        return total

    def exponent(self, monomial: Monomial) -> Ratio:
        """Return the logarithm of a product of exponentials."""
        total = Ratio.of(0)
        for index, power in monomial:
            total = total + self.generators[index].argument * power
        return total

    def derivative(self, ratio: Ratio, x: int) -> Ratio:
        if (ratio, x) not in self._derivatives:
            total = Ratio.of(0)
            for index in self.depending_on(x, ratio):
                total = total + ratio.partial_derivative(index) * self._inner_derivative(index, x)
            self._derivatives[ratio, x] = total
        return self._derivatives[ratio, x]

    def _inner_derivative(self, index: int, x: int) -> Ratio:
        generator = self.generators[index]
        if generator.kind is GeneratorKind.VARIABLE:
            return Ratio.of(1)
        inner = self.derivative(generator.argument, x)
        if generator.kind is GeneratorKind.EXP:
            return inner * Ratio.generator(index)
        return inner / generator.argument

    def with_argument(self, index: int, argument: Ratio, sign_of: SignOf) -> Ratio:
        """Return the function of a generator, applied to another argument."""
        kind = self.generators[index].kind
        if kind is GeneratorKind.VARIABLE:
            return argument
        return self.exp(argument) if kind is GeneratorKind.EXP else self.log(argument, sign_of)

    def divide(self, top: Ratio, bottom: Ratio, sign_of: SignOf) -> Ratio:
        """Return the quotient, or raise unless the divisor is proved to be nowhere 0."""
        bottom = self.simplified(bottom)
        for factor, _ in bottom.numerator.factors[1]:
            sign_of(factor)
        return self.simplified(top / bottom)

    def substitute(self, ratio: Ratio, x: int, value: Ratio, sign_of: SignOf) -> Ratio:
        """Put a value for a variable. Raise unless every part of the result is defined."""
        images = {x: value}
        for index in self.depending_on(x, ratio):
            if index != x:
                argument = self.substitute(self.generators[index].argument, x, value, sign_of)
                images[index] = self.with_argument(index, argument, sign_of)
        top = ratio.numerator_at(images)
        return self.divide(top, ratio.denominator.numerator_at(images), sign_of)

    def enclose(self, ratio: Ratio, values: dict[int, arb]) -> arb:
        """Return an enclosure, given one for each variable. Others are added to `values`."""
        total = arb(0)
        for monomial, coefficient in ratio.terms:
            term = arb(coefficient)
            for index, power in monomial:
                if index not in values:
                    values[index] = self._enclose_generator(self.generators[index], values)
                term *= values[index] if power == 1 else integer_power(values[index], power)
            total += term
        return total if ratio.is_polynomial else total / self.enclose(ratio.denominator, values)

    def approximate(self, ratio: Ratio, point: dict[int, fmpq]) -> fmpq:
        """Return the value at a point if it is rational, and otherwise a fraction near it."""
        images = {x: Ratio.of(value) for x, value in point.items()}
        number = (ratio.numerator_at(images) / ratio.denominator.numerator_at(images)).number
        if number is not None:
            return number
        value = self.enclose(ratio, {x: arb(value) for x, value in point.items()})
        if not value.is_finite() or not abs(abs(value).log()) < _LARGEST_LOG:
            raise UndecidedError("a number is too large or too small to write down")
        return value.mid().fmpq()

    def _enclose_generator(self, generator: Generator, values: dict[int, arb]) -> arb:
        if generator.kind is GeneratorKind.PI:
            return arb.pi()
        argument = self.enclose(generator.argument, values)
        return argument.exp() if generator.kind is GeneratorKind.EXP else argument.log()
