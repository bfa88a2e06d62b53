"""A `Fraction` that computes with GMP and reaches lowest terms only when they are asked for."""

import math
import operator
import sys
from collections.abc import Callable, MutableSequence
from contextvars import ContextVar
from decimal import Decimal
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from gmpy2 import divexact, gcd, mpfr, mpq, mpz

from pbaexact._numbers import interop, quotients, ufuncs
from pbaexact._numbers.formats import formatted, is_decimal
from pbaexact._numbers.quotients import Quotient, times

if TYPE_CHECKING:
    from mpmath import mpf

# Python offers an operator every kind of object, and what comes back depends on the kind.
Operand: TypeAlias = Any
Operator: TypeAlias = Callable[["Rational", Operand], Operand]

# While this holds a list, it gets (value, bits) for every Rational that leaves exact arithmetic:
# 53 for a float, the precision for an mpf, and 0 where its integers or its text are read.
conversions: ContextVar[MutableSequence[tuple["Rational", int]] | None] = ContextVar(
    "conversions", default=None
)

_NEAR_BITS = 4096  # a shift this long costs less than finding that it can be spared


def note_conversion(value: "Rational", bits: int) -> None:
    if (noted := conversions.get()) is not None:
        noted.append((value, bits))


def ratio(top: mpz, bottom: mpz, radix: mpz) -> "Rational":
    """top/bottom from gmpy2 integers, where bottom > 0 has no prime factor that `radix` lacks.

    A short radix lets lowest terms be found in linear time, with no gcd of long numbers.
    """
    value = object.__new__(Rational)
    value.terms = top, bottom, radix
    return value


def _terms(value: Operand) -> Quotient | None:
    kind = type(value)
    if kind is Rational:
        return value.terms  # type: ignore[no-any-return]
    if kind is int:
        return value, 1, 1
    if kind is Fraction:
        top, bottom = value.as_integer_ratio()
        if type(top) is type(bottom) is int:  # and not NumPy's, which overflow
            return top, bottom, bottom
    if isinstance(value, (int, Fraction, np.integer, mpz, mpq)):
        return int(value.numerator), int(value.denominator), int(value.denominator)
    return None


def _far_exponent(value: "Rational", other: interop.Floating) -> int:
    """With an exponent past this, either way, `other` is nowhere near `value` in size."""
    top, bottom, _ = value.terms
    return int(top.bit_length() + bottom.bit_length() + other.mantissa.bit_length() + 2)


def _stand_in(value: "Rational", other: Operand) -> "Rational | float":
    """A number that compares with `value` as `other` does, and is not much longer than they."""
    if (parts := interop.floating(other)) is None:
        return float(other)
    far = _far_exponent(value, parts)
    return ratio(*quotients.scaled(parts.mantissa, parts.base, max(-far, min(parts.exponent, far))))


def _comparison(compare: Callable[[Operand, Operand], bool]) -> Operator:
    inherited = getattr(Fraction, f"__{compare.__name__}__")

    def method(self: "Rational", other: Operand) -> Operand:
        if type(other) is int:
            top, bottom, _ = self.terms
            return compare(top, bottom if other == 1 else bottom * other)
        if type(other).__name__ == "mpf":  # the commonest case of `_stand_in`, by a shorter road
            (top, bottom, _), (negative, mantissa, exponent, _) = self.terms, other._mpf_
            if mantissa and -2 * bottom.bit_length() - _NEAR_BITS < exponent <= 0:
                return compare(top << -exponent, times(-mantissa if negative else mantissa, bottom))
        if (terms := _terms(other)) is not None:
            (top, bottom, _), (other_top, other_bottom, _) = self.terms, terms
            return compare(times(top, other_bottom), times(other_top, bottom))
        if isinstance(other, (float, np.floating)):
            if not np.isfinite(other):
                return compare(0.0, float(other))
            top, bottom = other.as_integer_ratio()
            return method(self, ratio(top, bottom, 2))
        if isinstance(other, (mpfr, Decimal)) or interop.is_mpf(other):
            return method(self, _stand_in(self, other))
        if interop.is_arb(other):  # as in Arb, true only if true of the whole ball
            ends = other.lower(), other.upper()
            return all(compare(self, _stand_in(self, end)) for end in ends)
        return inherited(self, other)

    return method


def _operators(name: str, combine: Callable[..., Quotient]) -> tuple[Operator, Operator]:
    plain, cancels = getattr(operator, name), name in ("add", "sub")

    def mixed(self: "Rational", other: Operand, inherited: str, order: int) -> Operand:
        if not (cancels and interop.is_mpf(other)):
            return getattr(Fraction, inherited)(self, other)
        # Exact first and rounded once, wherever the two could cancel.
        parts, context = interop.floating(other), other.context
        if parts is None or abs(parts.exponent) > _far_exponent(self, parts):
            return plain(*(context.convert(self), other)[::order])
        return context.mpf(plain(*(self, ratio(*quotients.scaled(*parts)))[::order]))

    # Oracles are full of whole numbers, which leave the bottom as it is.
    keeps_bottom = cancels or name == "mul"

    def forward(self: "Rational", other: Operand) -> Operand:
        if keeps_bottom and type(other) is int:
            top, bottom, radix = self.terms
            return ratio(plain(top, other * bottom if cancels else other), bottom, radix)
        if (terms := _terms(other)) is None:
            return mixed(self, other, f"__{name}__", 1)
        return ratio(*combine(*self.terms, *terms))

    def reverse(self: "Rational", other: Operand) -> Operand:
        if keeps_bottom and type(other) is int:
            top, bottom, radix = self.terms
            return ratio(plain(other * bottom if cancels else other, top), bottom, radix)
        if (terms := _terms(other)) is None:
            return mixed(self, other, f"__r{name}__", -1)
        return ratio(*combine(*terms, *self.terms))

    return forward, reverse


class Rational(Fraction):
    """The exact backend's numbers. They behave as `Fraction` does, and print at any size."""

    __slots__ = ("_lowest", "terms")
    terms: Quotient
    _lowest: tuple[int, int]

    def __new__(cls, numerator: Operand = 0, denominator: Operand = None) -> Self:
        value = Fraction(numerator, denominator)
        bottom = mpz(value.denominator)
        return ratio(mpz(value.numerator), bottom, bottom)  # type: ignore[return-value]

    def reduced(self) -> tuple[mpz, mpz]:
        """Numerator and denominator in lowest terms, as gmpy2 integers."""
        top, bottom, radix = self.terms
        common = gcd(gcd(top, radix), bottom)
        while common != 1:
            top, bottom = divexact(top, common), divexact(bottom, common)
            common = gcd(gcd(top, common * common), bottom)
        self.terms = top, bottom, radix
        return top, bottom

    def _integers(self) -> tuple[int, int]:
        try:
            return self._lowest
        except AttributeError:
            top, bottom = self.reduced()
            self._lowest = int(top), int(bottom)
            return self._lowest

    def as_integer_ratio(self) -> tuple[int, int]:
        note_conversion(self, 0)
        return self._integers()

    @property
    def numerator(self) -> int:
        interop.refuse_reduction(sys._getframe(1))
        return self.as_integer_ratio()[0]

    @property
    def denominator(self) -> int:
        return self.as_integer_ratio()[1]

    # Fraction's own methods rely on these three.
    @property
    def _numerator(self) -> int:
        return self._integers()[0]

    @property
    def _denominator(self) -> int:
        return self._integers()[1]

    @classmethod
    def _from_coprime_ints(cls, numerator: int, denominator: int, /) -> Self:
        return cls(numerator, denominator)

    __eq__ = _comparison(operator.eq)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __hash__ = Fraction.__hash__
    __add__, __radd__ = _operators("add", quotients.add)
    __sub__, __rsub__ = _operators("sub", quotients.subtract)
    __mul__, __rmul__ = _operators("mul", quotients.multiply)
    __truediv__, __rtruediv__ = _operators("truediv", quotients.divide)
    __mod__, __rmod__ = _operators("mod", quotients.remainder)

    def __pow__(self, exponent: Operand) -> Operand:
        if (terms := _terms(exponent)) is None or terms[0] % terms[1]:
            return Fraction.__pow__(self, exponent)
        (top, bottom, radix), count = self.terms, int(terms[0] // terms[1])
        power = ratio(top ** abs(count), bottom ** abs(count), radix)
        return power if count >= 0 else 1 / power

    def __neg__(self) -> "Rational":
        top, bottom, radix = self.terms
        return ratio(-top, bottom, radix)

    def __pos__(self) -> "Rational":
        return self

    def __abs__(self) -> "Rational":
        return -self if self.terms[0] < 0 else self

    def __bool__(self) -> bool:
        return bool(self.terms[0])

    def __floor__(self) -> int:
        return int(self.terms[0] // self.terms[1])

    def __ceil__(self) -> int:
        return -math.floor(-self)

    def __float__(self) -> float:
        note_conversion(self, 53)
        return quotients.nearest_float(*self.terms[:2])

    def __mpq__(self) -> mpq:
        note_conversion(self, 0)
        return mpq(*self.reduced())

    def to_mpf(self, precision: int, rounding: str = "n") -> "mpf":
        """Correctly rounded to `precision` bits, in time that follows the precision."""
        import mpmath

        note_conversion(self, precision)
        mantissa, exponent = quotients.leading_bits(*self.terms[:2], precision)
        return mpmath.mp.make_mpf(
            mpmath.libmp.from_man_exp(mantissa, exponent, precision, rounding)
        )

    @property
    def _mpmath_(self) -> Callable[[int, str], "mpf"]:
        interop.refuse_rounding(sys._getframe(1))
        return self.to_mpf

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: object, **options: object
    ) -> object:
        return ufuncs.applied(ufunc, method, *inputs, **options)

    def __str__(self) -> str:
        return format(self, "")

    def __repr__(self) -> str:
        note_conversion(self, 0)
        return "Fraction({!s}, {!s})".format(*self.reduced())

    def __format__(self, spec: str, /) -> str:
        note_conversion(self, 0)
        return formatted(*(self.terms[:2] if is_decimal(spec) else self.reduced()), spec)

    def __reduce__(self) -> tuple[object, ...]:
        return ratio, self.terms

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self


for _name in ufuncs.BY_METHOD:
    setattr(Rational, _name, ufuncs.float_method(_name))
