"""The three kinds of number that the algorithm computes with, each at one precision."""

import math
from functools import lru_cache
from typing import Any, Protocol, TypeAlias

from gmpy2 import mpz

from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.rational import Rational

# A number of one arithmetic: a Rational, a float or an mpf. Which it is shows only at run time.
Scalar: TypeAlias = Any


class Functions(Protocol):
    def exp(self, x: Scalar, /) -> Scalar: ...
    def expm1(self, x: Scalar, /) -> Scalar: ...
    def log(self, x: Scalar, /) -> Scalar: ...


class Arithmetic(Protocol):
    """Numbers with the usual operators. Exact numbers have no `functions`."""

    bits: float
    functions: Functions

    def number(self, value: Rational) -> Scalar: ...

    def proportion(self, *integers: mpz) -> tuple[Scalar, ...]:
        """Numbers in the same proportion as these integers, cheap to multiply by."""

    def log2(self, value: Scalar) -> float:
        """log2 of a positive number, to float precision."""


class ExactArithmetic:
    bits = math.inf
    functions: Functions

    def number(self, value: Rational) -> Rational:
        return value

    def proportion(self, *integers: mpz) -> tuple[Scalar, ...]:
        return integers

    def log2(self, value: Rational) -> float:
        return log_abs(value) / math.log(2)


class FloatArithmetic:
    bits = 53.0
    functions: Functions = math

    def number(self, value: Rational) -> float:
        return float(value)

    def proportion(self, *integers: mpz) -> tuple[Scalar, ...]:
        return tuple(int(integer) / int(integers[-1]) for integer in integers)

    def log2(self, value: float) -> float:
        return math.log2(value)


class MpmathArithmetic:
    """Computes in a context of its own, so that mpmath's global precision plays no part."""

    def __init__(self, bits: int) -> None:
        import mpmath

        self.bits = float(bits)
        self._context = mpmath.mp.clone()
        self._context.prec = bits
        self.functions: Functions = self._context

    def number(self, value: Rational) -> Scalar:
        return self._context.make_mpf(value.to_mpf(self._context.prec)._mpf_)

    def proportion(self, *integers: mpz) -> tuple[Scalar, ...]:
        # Whole numbers keep short mantissas, and mpmath's exponents cannot overflow.
        return tuple(self._context.mpf(int(integer)) for integer in integers)

    def log2(self, value: Scalar) -> float:
        _, mantissa, exponent, length = value._mpf_
        cut = max(0, length - 53)
        return float(math.log2(int(mantissa >> cut)) + cut + exponent)


mpmath_arithmetic = lru_cache(maxsize=32)(MpmathArithmetic)
