"""Backends: which arithmetic a search computes in, and which numbers it hands out."""

import math
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, TypeAlias

from gmpy2 import mpz

from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.parsing import (
    MAX_DIGITS,
    Number,
    is_irrational,
    read_count,
    read_noise,
    read_rational,
    read_real,
)
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.wording import argument, either

if TYPE_CHECKING:
    from mpmath import mpf

# A backend hands out one of these for a query, a quantile or a density.
BackendNumber: TypeAlias = "Rational | float | mpf"
# This is a number of one arithmetic. Which of the three types it has shows only at run time.
Scalar: TypeAlias = Any


class Functions(Protocol):
    def exp(self, x: Scalar, /) -> Scalar: ...
    def expm1(self, x: Scalar, /) -> Scalar: ...
    def log(self, x: Scalar, /) -> Scalar: ...


class Arithmetic(Protocol):
    """A kind of number with the usual operators. Exact numbers have no `functions`."""

    bits: float
    functions: Functions

    def number(self, value: Rational) -> Scalar: ...

    def proportion(self, *integers: mpz) -> tuple[Scalar, ...]:
        """Return numbers in the same proportion as these integers, cheap to multiply by."""

    def log2(self, value: Scalar) -> float:
        """Return log2 of a positive number, to float precision."""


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


class PrecisionExhausted(ArithmeticError):
    """A backend of fixed precision cannot tell the next query from the last.

    `Search.ask` and `Search.tell` raise it. No answer is lost: `posterior` and `undo` still work,
    and `Search.replay` takes the answers to a backend that goes on.

    Examples
    --------
    >>> import pbaexact as pba
    >>> try:
    ...     pba.Search.replay([1, 0] * 30, noise=0, backend="float")
    ... except pba.PrecisionExhausted as error:
    ...     print(str(error)[:40])
    backend='float' has run out of precision
    """


class Backend(ABC):
    """A precision policy. `needed` is the number of bits that the posterior has resolved."""

    name: ClassVar[str]
    unbounded: ClassVar[bool] = False  # Its precision never runs out.
    exports_unchanged: ClassVar[bool] = True  # Users receive the numbers of its arithmetic.
    spare_bits: ClassVar[int] = 0  # So many bits are kept free for rounding errors.

    @abstractmethod
    def arithmetic(self, needed: float) -> Arithmetic: ...

    @abstractmethod
    def export(self, value: Scalar, needed: float) -> BackendNumber:
        """Return a number of its arithmetic, or a Rational, as the user receives it."""

    def exported_bits(self, needed: float) -> float:
        return self.arithmetic(needed).bits

    def holds(self, size: Rational) -> bool:
        """Return whether numbers of this size are safe from overflow and underflow."""
        return True

    def read_rate(self, value: Number, name: str) -> Rational:
        """Read one error rate. Only a fixed precision can take an irrational one."""
        return read_rational(value, name)

    def read_noise(self, value: Number) -> Rational:
        return read_noise(self.read_rate(value, "noise") if is_irrational(value) else value)

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Exact(Backend):
    name = "exact"
    unbounded = True

    def arithmetic(self, needed: float) -> Arithmetic:
        return ExactArithmetic()

    def export(self, value: Scalar, needed: float) -> BackendNumber:
        return value


@dataclass(frozen=True)
class Float(Backend):
    name = "float"

    def arithmetic(self, needed: float) -> Arithmetic:
        return FloatArithmetic()

    def export(self, value: Scalar, needed: float) -> float:
        try:
            return float(value)
        except OverflowError:  # A variance or a density may be past the floats' range.
            return math.inf if value > 0 else -math.inf

    def holds(self, size: Rational) -> bool:
        return bool(size * 10**305 >= 1 and size <= 10**307)


class _Multiprecision(Backend):
    exports_unchanged = False

    def export(self, value: Scalar, needed: float) -> BackendNumber:
        import mpmath

        bits = int(self.exported_bits(needed))
        if isinstance(value, Rational):
            return value.to_mpf(bits)
        return mpmath.mp.make_mpf(mpmath.libmp.mpf_pos(value._mpf_, bits, "n"))


@dataclass(frozen=True)
class GrowingMpmath(_Multiprecision):
    """Hands out the exact query rounded 40 bits below the posterior's width.

    It computes with 88 bits more, so a query does not depend on the road to it: stepping, `undo`
    and `load` give the same one.
    """

    name = "mpmath"
    unbounded = True
    spare_bits = 128

    def arithmetic(self, needed: float) -> Arithmetic:
        return mpmath_arithmetic(1 << int(needed + 2 * self.spare_bits).bit_length())

    def exported_bits(self, needed: float) -> float:
        return max(64, int(needed) + 40)


@dataclass(frozen=True)
class Mpmath(_Multiprecision):
    """The mpmath backend at a fixed number of significant digits.

    Its cost per answer is flat, and it takes an irrational noise: an `mpf` or a SymPy expression.

    Parameters
    ----------
    digits : int, default 50
        From 1 to 10^7, counted from the larger end of the range. ``"mpmath:50"`` says the same.

    Raises
    ------
    ValueError
        If `digits` is not a whole number in that range.

    Examples
    --------
    >>> import pbaexact as pba
    >>> search = pba.Search.replay([1], noise=0.1, backend=pba.Mpmath(digits=30))
    >>> pba.digits(search.ask(), 25)
    '0.2777777777777777777777778'
    """

    digits: int = 50
    spare_bits = 32

    def __post_init__(self) -> None:
        object.__setattr__(self, "digits", read_count(self.digits, "digits", 1, MAX_DIGITS))

    def arithmetic(self, needed: float) -> Arithmetic:
        return mpmath_arithmetic(int(self.exported_bits(needed)) + self.spare_bits)

    def exported_bits(self, needed: float) -> float:
        return round((self.digits + 1) * math.log2(10))

    def read_rate(self, value: Number, name: str) -> Rational:
        return read_real(value, name, self.exported_bits(0))

    def __str__(self) -> str:
        return f"mpmath:{self.digits}"


EXACT, FLOAT, GROWING = Exact(), Float(), GrowingMpmath()


def read_backend(value: str | Backend) -> Backend:
    """Return a backend, given itself or its name. "mpmath:50" names Mpmath(digits=50)."""
    if isinstance(value, Backend):
        return value
    if isinstance(value, str):
        for backend in (EXACT, FLOAT, GROWING):
            if value == backend.name:
                return backend
        if fixed := re.fullmatch(r"mpmath:(\d{1,12})", value):
            return Mpmath(int(fixed[1]))
    error = ValueError if isinstance(value, str) else TypeError
    fixed_digits = either("Mpmath(digits=...)", "'mpmath:DIGITS'")
    raise error(
        f"{argument('backend', value)} is not one of 'exact', 'mpmath', 'float' or {fixed_digits}"
    )
