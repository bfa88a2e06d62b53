"""A `Fraction` that computes with GMP and reaches lowest terms only when they are asked for."""

import math
import operator
from collections.abc import Callable
from contextvars import ContextVar
from fractions import Fraction
from typing import Any, Self

from gmpy2 import divexact, gcd, lcm, mpq, mpz

from pbaexact._numbers.decimals import formatted

# While this holds a list, every Rational that is rounded to a float is added to it.
rounded_to_float: ContextVar[list["Rational"] | None] = ContextVar("rounded", default=None)


def ratio(top: Any, bottom: Any, radix: Any) -> "Rational":
    """top/bottom from gmpy2 integers, where bottom > 0 has no prime factor that `radix` lacks.

    A short radix lets lowest terms be found in linear time, with no gcd of long numbers.
    """
    value = object.__new__(Rational)
    value.terms = top, bottom, radix
    return value


def _terms(value: Any) -> tuple[Any, Any, Any] | None:
    kind = type(value)
    if kind is Rational:
        return value.terms  # type: ignore[no-any-return]
    if kind is int or kind is Fraction or isinstance(value, int | Fraction):
        bottom = value.denominator
        return value.numerator, bottom, bottom
    return None


def _comparison(compare: Callable[[Any, Any], Any]) -> Callable[["Rational", Any], Any]:
    inherited = getattr(Fraction, f"__{compare.__name__}__")

    def method(self: "Rational", other: Any) -> Any:
        terms = _terms(other)
        if terms is None:
            if not (isinstance(other, float) and math.isfinite(other)):
                return inherited(self, other)
            terms = *other.as_integer_ratio(), None
        top, bottom, _ = self.terms
        return compare(top * terms[1], bottom * terms[0])

    return method


def _operators(name: str, combine: Callable[..., "Rational"]) -> tuple[Any, Any]:
    inherited, reflected = getattr(Fraction, f"__{name}__"), getattr(Fraction, f"__r{name}__")

    def forward(self: "Rational", other: Any) -> Any:
        terms = _terms(other)
        return inherited(self, other) if terms is None else combine(*self.terms, *terms)

    def reverse(self: "Rational", other: Any) -> Any:
        terms = _terms(other)
        return reflected(self, other) if terms is None else combine(*terms, *self.terms)

    return forward, reverse


def _add(a: Any, b: Any, r: Any, c: Any, d: Any, s: Any) -> "Rational":
    shared = gcd(b, d)
    if shared != 1:
        b = divexact(b, shared)
        return ratio(a * divexact(d, shared) + c * b, b * d, lcm(r, s))
    return ratio(a * d + c * b, b * d, r * s)


def _subtract(a: Any, b: Any, r: Any, c: Any, d: Any, s: Any) -> "Rational":
    return _add(a, b, r, -c, d, s)


def _multiply(a: Any, b: Any, r: Any, c: Any, d: Any, s: Any) -> "Rational":
    return ratio(a * c, b * d, lcm(r, s))


def _divide(a: Any, b: Any, r: Any, c: Any, d: Any, _: Any) -> "Rational":
    if 0 < c.bit_length() <= 64:
        return _multiply(a, b, r, d if c > 0 else -d, abs(c), abs(c))
    # Reduced at once: unreduced quotients would grow exponentially in, say, Gaussian elimination.
    quotient = mpq(a * d, b * c)
    return ratio(quotient.numerator, quotient.denominator, quotient.denominator)


class Rational(Fraction):
    """The exact backend's numbers. They behave as `Fraction` does, and print at any size."""

    __slots__ = ("_lowest", "terms")
    terms: tuple[Any, Any, Any]
    _lowest: tuple[int, int]

    def __new__(cls, numerator: Any = 0, denominator: Any = None) -> Self:
        value = Fraction(numerator, denominator)
        bottom = mpz(value.denominator)
        return ratio(mpz(value.numerator), bottom, bottom)  # type: ignore[return-value]

    def reduced(self) -> tuple[Any, Any]:
        """Numerator and denominator in lowest terms, as gmpy2 integers."""
        top, bottom, radix = self.terms
        common = gcd(gcd(top, radix), bottom)
        while common != 1:
            top, bottom = divexact(top, common), divexact(bottom, common)
            common = gcd(gcd(top, common * common), bottom)
        self.terms = top, bottom, radix
        return top, bottom

    def as_integer_ratio(self) -> tuple[int, int]:
        try:
            return self._lowest
        except AttributeError:
            top, bottom = self.reduced()
            self._lowest = int(top), int(bottom)
            return self._lowest

    # Fraction's own methods rely on these three.
    @property
    def _numerator(self) -> int:
        return self.as_integer_ratio()[0]

    @property
    def _denominator(self) -> int:
        return self.as_integer_ratio()[1]

    @classmethod
    def _from_coprime_ints(cls, numerator: int, denominator: int, /) -> Self:
        return cls(numerator, denominator)

    __eq__ = _comparison(operator.eq)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __hash__ = Fraction.__hash__
    __add__, __radd__ = _operators("add", _add)
    __sub__, __rsub__ = _operators("sub", _subtract)
    __mul__, __rmul__ = _operators("mul", _multiply)
    __truediv__, __rtruediv__ = _operators("truediv", _divide)

    def __pow__(self, exponent: Any) -> Any:
        if isinstance(exponent, int):
            top, bottom, radix = self.terms
            power = ratio(top ** abs(exponent), bottom ** abs(exponent), radix)
            return power if exponent >= 0 else 1 / power
        return Fraction.__pow__(self, exponent)

    def __neg__(self) -> "Rational":
        top, bottom, radix = self.terms
        return ratio(-top, bottom, radix)

    def __pos__(self) -> "Rational":
        return self

    def __abs__(self) -> "Rational":
        return -self if self.terms[0] < 0 else self

    def __bool__(self) -> bool:
        return bool(self.terms[0])

    def __float__(self) -> float:
        watched = rounded_to_float.get()
        if watched is not None:
            watched.append(self)
        top, bottom, _ = self.terms
        if bottom.bit_length() > 512:
            # 64 bits of quotient and a sticky bit round as the whole would.
            shift = max(0, 64 + bottom.bit_length() - top.bit_length())
            quotient, rest = divmod(top << shift, bottom)
            top, bottom = 2 * quotient + bool(rest), 2 << shift
        return int(top) / int(bottom)

    def __mpq__(self) -> Any:
        return mpq(*self.reduced())

    def _mpmath_(self, precision: int, rounding: str) -> Any:
        from mpmath import libmp, mp

        top, bottom, _ = self.terms
        return mp.make_mpf(libmp.from_rational(top, bottom, precision, rounding))

    def __str__(self) -> str:
        top, bottom = self.reduced()
        return str(top) if bottom == 1 else f"{top}/{bottom}"

    def __repr__(self) -> str:
        return "Fraction({!s}, {!s})".format(*self.reduced())

    def __format__(self, spec: str, /) -> str:
        return formatted(*self.terms[:2], spec) or format(str(self), spec)

    def __reduce__(self) -> tuple[Any, ...]:
        return ratio, self.terms

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: Any) -> Self:
        return self
