"""The three kinds of number that the algorithm computes with, each at one precision."""

import math
from functools import lru_cache
from typing import Any, Protocol

from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.rational import Rational


class Arithmetic(Protocol):
    """Numbers with the usual operators. `functions` has exp, expm1 and log, where they round."""

    bits: float
    functions: Any

    def number(self, value: Rational) -> Any: ...

    def proportion(self, *integers: Any) -> tuple[Any, ...]:
        """Numbers in the same proportion as these integers, cheap to multiply by."""

    def log2(self, value: Any) -> float:
        """log2 of a positive number, to float precision."""


class ExactArithmetic:
    bits = math.inf
    functions: Any = None

    def number(self, value: Rational) -> Rational:
        return value

    def proportion(self, *integers: Any) -> tuple[Any, ...]:
        return integers

    def log2(self, value: Rational) -> float:
        return log_abs(value) / math.log(2)


class FloatArithmetic:
    bits = 53.0
    functions: Any = math

    def number(self, value: Rational) -> float:
        return float(value)

    def proportion(self, *integers: Any) -> tuple[Any, ...]:
        return tuple(int(integer) / int(integers[-1]) for integer in integers)

    def log2(self, value: float) -> float:
        return math.log2(value)


class MpmathArithmetic:
    """Computes in a context of its own, so that mpmath's global precision plays no part."""

    def __init__(self, bits: int) -> None:
        import mpmath

        self.bits = float(bits)
        self.functions: Any = mpmath.mp.clone()
        self.functions.prec = bits

    def number(self, value: Rational) -> Any:
        return self.functions.make_mpf(value.to_mpf(self.functions.prec)._mpf_)

    def proportion(self, *integers: Any) -> tuple[Any, ...]:
        # Whole numbers keep short mantissas, and mpmath's exponents cannot overflow.
        return tuple(self.functions.mpf(int(integer)) for integer in integers)

    def log2(self, value: Any) -> float:
        _, mantissa, exponent, length = value._mpf_
        cut = max(0, length - 53)
        return float(math.log2(int(mantissa >> cut)) + cut + exponent)


mpmath_arithmetic = lru_cache(maxsize=32)(MpmathArithmetic)
