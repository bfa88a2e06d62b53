"""What our exact numbers must know about mpmath, MPFR, Arb and `Decimal`.

mpmath rounds a fraction to the working precision before it compares or subtracts, and 1.3 first
reduces it by Euclid's algorithm in Python. It offers no hook against either. So a `Rational`
looks at which of mpmath's functions is asking, and declines: mpmath then takes its next way, or
Python calls our exact operator. A version that is not recognised here merely rounds.
"""

from decimal import Decimal
from types import FrameType
from typing import NamedTuple

from gmpy2 import is_finite, mpfr, mpz

_MPMATH = "mpmath.ctx_mp_python"  # the module of `mpf` and of its conversions
_CONVERTERS = ("convert", "mpf_convert_rhs")
_EXACT_OPERATORS = ("_cmp", "__eq__", "__add__", "__sub__")


class Floating(NamedTuple):
    """mantissa·base^exponent."""

    mantissa: mpz
    base: int
    exponent: int


def floating(value: object) -> Floating | None:
    """The parts of a finite `mpf`, `mpfr`, exact `arb`, SymPy `Float` or `Decimal`, else None."""
    if isinstance(value, Decimal):
        if not value.is_finite():
            return None
        figures, _, power = format(value, "e").partition("e")
        whole, _, places = figures.partition(".")
        return Floating(mpz(whole + places), 10, int(power) - len(places))
    if isinstance(value, mpfr) and not is_finite(value):
        return None
    negative, mantissa, exponent, bits = value._mpf_  # type: ignore[attr-defined]
    return None if bits < 0 else Floating(mpz(-mantissa if negative else mantissa), 2, exponent)


def is_mpf(value: object) -> bool:
    return type(value).__module__.startswith("mpmath") and hasattr(value, "_mpf_")


def is_arb(value: object) -> bool:
    return type(value).__module__ == "flint.types.arb"


def _is_mpmath(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__") == _MPMATH


def refuse_reduction(caller: FrameType) -> None:
    """Keeps the numerator from mpmath 1.3's `convert`, which then goes on to `_mpmath_`."""
    if caller.f_code.co_name in _CONVERTERS and _is_mpmath(caller):
        raise TypeError("this fraction converts itself to an mpf")


def refuse_rounding(caller: FrameType) -> None:
    """Makes an mpf's comparison, sum or difference return NotImplemented."""
    frame = caller
    while frame.f_code.co_name in _CONVERTERS and frame.f_back:
        frame = frame.f_back
    if frame.f_code.co_name in _EXACT_OPERATORS and _is_mpmath(frame):
        # `convert` is called under `except TypeError`. The other converter only asks `hasattr`.
        refusal = TypeError if caller.f_code.co_name == "convert" else AttributeError
        raise refusal("this fraction compares with an mpf, and adds to one, by itself")
