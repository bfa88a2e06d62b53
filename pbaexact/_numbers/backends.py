"""Backends: which arithmetic a search uses, and which numbers it hands out."""

import math
import numbers
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, TypeAlias

from pbaexact._numbers.arithmetic import (
    Arithmetic,
    ExactArithmetic,
    FloatArithmetic,
    Scalar,
    mpmath_arithmetic,
)
from pbaexact._numbers.parsing import MAX_DIGITS, Number, read_count, read_noise
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.wording import argument

if TYPE_CHECKING:
    from mpmath import mpf

# What a backend hands out: a query, a quantile or a density.
BackendNumber: TypeAlias = "Rational | float | mpf"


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
    """A precision policy. `needed` below is the number of bits that the posterior has resolved."""

    name: ClassVar[str]
    unbounded: ClassVar[bool] = False
    exports_unchanged: ClassVar[bool] = True  # users receive the numbers of its arithmetic
    spare_bits: ClassVar[int] = 0  # of its arithmetic, kept free for rounding errors

    @abstractmethod
    def arithmetic(self, needed: float) -> Arithmetic: ...

    @abstractmethod
    def export(self, value: Scalar, needed: float) -> BackendNumber:
        """A number of its arithmetic, or a Rational, as the user receives it."""

    def exported_bits(self, needed: float) -> float:
        return self.arithmetic(needed).bits

    def holds(self, size: Rational) -> bool:
        """Whether numbers of this size are safe from overflow and underflow."""
        return True

    def read_noise(self, value: Number) -> Rational:
        return read_noise(value)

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
        return float(value)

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

    def read_noise(self, value: Number) -> Rational:
        if hasattr(value, "evalf") and not isinstance(value, numbers.Rational):
            value = value.evalf(self.digits + 10)
        return read_noise(value)

    def __str__(self) -> str:
        return f"mpmath:{self.digits}"


EXACT, FLOAT, GROWING = Exact(), Float(), GrowingMpmath()


def read_backend(value: str | Backend) -> Backend:
    """A backend from itself or from its name. "mpmath:50" names Mpmath(digits=50)."""
    if isinstance(value, Backend):
        return value
    if isinstance(value, str):
        for backend in (EXACT, FLOAT, GROWING):
            if value == backend.name:
                return backend
        if fixed := re.fullmatch(r"mpmath:(\d{1,12})", value):
            return Mpmath(int(fixed[1]))
    raise (ValueError if isinstance(value, str) else TypeError)(
        f"{argument('backend', value)} is not one of 'exact', 'mpmath', 'float' or "
        "Mpmath(digits=...)"
    )
