"""Everything that our numbers must know about another library, with the reason for each trick.

Nothing here changes another library. mpmath is imported only once an `mpf` is wanted.
"""

import decimal
import importlib
import math
import re
import sys
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from functools import cache
from types import FrameType, ModuleType
from typing import TYPE_CHECKING, NamedTuple, SupportsFloat

import numpy as np
from gmpy2 import bit_scan1, is_finite, mpfr, mpz

if TYPE_CHECKING:
    from mpmath import mpf

# Telling the libraries' numbers apart.


def is_mpf(value: object) -> bool:
    return type(value).__module__.startswith("mpmath") and hasattr(value, "_mpf_")


def is_mpmath_constant(value: object) -> bool:
    """Return whether this is a constant such as `mpmath.pi`, which has any number of digits."""
    if type(value).__name__ != "constant" or not is_mpf(value):
        return False
    constant: mpf = value
    # `mpmath.eps` is of that class too, but it means a fact about the working precision.
    return constant is not constant.context.eps


def is_sympy_expression(value: object) -> bool:
    """Return whether this is a SymPy expression other than a plain fraction or float."""
    return hasattr(value, "evalf") and not getattr(value, "is_Number", False)


def is_arb(value: object) -> bool:
    return type(value).__module__ == "flint.types.arb"


def is_inexact_ball(value: "mpf") -> bool:
    return is_arb(value) and value.is_finite() and not value.is_exact()


def midpoint(value: "mpf") -> "mpf":
    """Return the midpoint of an Arb ball, and any other value as it is."""
    return value.mid() if is_arb(value) else value


def is_arf(value: object) -> bool:
    return type(value).__module__ == "flint.types.arf"


def is_flint_rational(value: object) -> bool:
    """Return whether this is an `fmpz` or `fmpq`. Neither is registered in `numbers`."""
    return type(value).__module__ in ("flint.types.fmpz", "flint.types.fmpq")


def is_binary_float(value: object) -> bool:
    """Return whether this is a float of mpmath, gmpy2, SymPy or python-flint, or an Arb ball."""
    if is_arf(value):
        return True
    libraries = ("mpmath", "gmpy2", "sympy.core.numbers", "flint")
    return type(value).__module__.startswith(libraries) and hasattr(value, "_mpf_")


# Reading them.


class FloatParts(NamedTuple):
    """The number mantissa·base^exponent."""

    mantissa: mpz
    base: int
    exponent: int


def mpf_parts(value: "mpf") -> FloatParts | None:
    """Take apart a number that has `_mpf_`, or return None if it is not finite."""
    negative, mantissa, exponent, bits = value._mpf_
    if bits < 0:  # This is how mpmath marks an infinity or a NaN.
        return None
    return FloatParts(mpz(-mantissa if negative else mantissa), 2, exponent)


def float_parts(value: "Decimal | mpf") -> FloatParts | None:
    """Take a `Decimal` or a binary float apart, or return None if it is not finite.

    An Arb ball gives its midpoint.
    """
    if isinstance(value, Decimal):
        if not value.is_finite():
            return None
        figures, _, power = format(value, "e").partition("e")
        whole, _, places = figures.partition(".")
        return FloatParts(mpz(whole + places), 10, int(power) - len(places))
    if is_arb(value) or is_arf(value):
        if not value.is_finite():
            return None
        mantissa, exponent = midpoint(value).man_exp()
        return FloatParts(mpz(int(mantissa)), 2, int(exponent))
    if isinstance(value, mpfr) and not is_finite(value):
        return None
    return mpf_parts(value)


def evaluated(value: "mpf", bits: int) -> FloatParts | None:
    """Evaluate an mpmath constant or a SymPy expression to at least `bits` significant bits.

    Return None if it is no finite real number, or if SymPy cannot reach that accuracy.
    """
    if is_mpmath_constant(value):
        return float_parts(value.context.make_mpf(value.func(bits, "n")))
    digits = math.ceil(bits * math.log10(2)) + 1
    try:
        # SymPy raises its precision to outlast cancellation, but by default only to 100 digits.
        number = value.evalf(digits, maxn=4 * digits + 1000, strict=True)
    except ArithmeticError:
        return None
    return float_parts(number) if getattr(number, "is_Float", False) else None


# Handing our numbers to them.


@cache
def _mpmath() -> ModuleType:
    """Import mpmath when it is first needed. An import statement would cost time at each call."""
    return importlib.import_module("mpmath")


def make_mpf(mantissa: mpz, exponent: int, bits: int, rounding: str) -> "mpf":
    """Return mantissa·2^exponent as an `mpf` of `bits` bits, whatever the working precision."""
    mpmath = _mpmath()
    # Under MPMATH_NOGMPY, mpmath 1.4 refuses gmpy2's integers. `MPZ` is the type that it uses.
    parts = mpmath.libmp.from_man_exp(mpmath.libmp.MPZ(mantissa), exponent, bits, rounding)
    return mpmath.mp.make_mpf(parts)


def mpf_tuple(top: mpz, bottom: mpz) -> tuple[int, int, int, int]:
    """Return the `_mpf_` attribute of a fraction in lowest terms, by which `arb(x)` reads it.

    Arb takes that value for exact, so only a binary fraction may have one.
    """
    twos = bit_scan1(bottom)
    if twos + 1 != bottom.bit_length():
        raise AttributeError("only a binary fraction has an exact _mpf_")
    if not top:
        return 0, 0, 0, 0
    zeros = bit_scan1(top)
    mantissa = int(abs(top) >> zeros)
    return int(top < 0), mantissa, zeros - twos, mantissa.bit_length()


def converted_like(other: object, top: mpz, bottom: mpz) -> tuple[object, int] | None:
    """Return top/bottom as a ball or a `Decimal` if `other` is one, with its precision in bits.

    Neither library asks a foreign number to convert itself, so our operators do it.
    """
    if type(other).__module__ in ("flint.types.arb", "flint.types.acb"):
        flint = sys.modules["flint"]
        return flint.arb(int(top)) / int(bottom), flint.ctx.prec
    if isinstance(other, Decimal):
        bits = int(decimal.getcontext().prec * math.log2(10))
        return Decimal(str(top)) / Decimal(str(bottom)), bits
    return None


# These lines make a number of each type that cannot be made from a fraction directly.
_WORKING_LINES = {
    "Decimal": "Decimal(x.numerator) / x.denominator",
    "arb": "arb(x.numerator) / x.denominator",
    "acb": "acb(x.numerator) / x.denominator",
    "arf": "arf(x.numerator) / x.denominator",
    "fmpq": "fmpq(x.numerator, x.denominator)",
}


def explain_conversion(error: BaseException, x: object) -> None:
    """If an oracle failed because a library refused the exact number x, note what to write."""
    coordinates = x if isinstance(x, tuple | list) else [x]
    exact = [value for value in coordinates if isinstance(value, Fraction)]
    if not exact or not isinstance(error, TypeError):
        return
    message = str(error)
    opening = "x is an exact Fraction here, and that library does not take one."
    if type(exact[0]).__name__ in message:
        for name, line in _WORKING_LINES.items():
            if name in re.findall("[A-Za-z]+", message):
                error.add_note(f"{opening} Write {line}.")
                return
    if type(exact[0]).__name__ in message or message.startswith("ufunc"):
        error.add_note(f"{opening} Write float(x), if 16 digits are enough.")


# The look at mpmath's calling frame.
#
# mpmath rounds a fraction to the working precision before it compares or subtracts, and version 1.3
# first reduces it by Euclid's algorithm in Python. It offers no hook against either. So our number
# looks at which of mpmath's functions is asking, and declines. mpmath then takes its next way, or
# Python calls our exact operator. This depends on mpmath's private names, so it is tried out once,
# before mpmath is first given a value.

_CONVERTERS = ("convert", "mpf_convert_rhs")
_EXACT_OPERATORS = ("_cmp", "__eq__", "__add__", "__sub__")
_declining_works: bool | None = None


def _is_mpmath(frame: FrameType) -> bool:
    module: str = frame.f_globals.get("__name__", "")
    return module.startswith("mpmath.")


def _operators_are_exact(exact_type: type[Fraction]) -> bool:
    """Try each of an mpf's operators on a fraction that would round to that mpf."""
    context = _mpmath().mp.clone()
    context.prec = 53
    one, gap = context.mpf(1), 2.0**-100
    above, below = exact_type(2**100 + 1, 2**100), exact_type(2**100 - 1, 2**100)
    wrong = (one == above, one >= above, one <= below)
    right = (one != above, one < above, one > below, one - below == gap, one + -below == gap)
    return all(right) and not any(wrong)


def _require_exact_operators(exact_type: type[Fraction]) -> None:
    global _declining_works
    if _declining_works is None:
        _declining_works = True  # The trial itself passes through here.
        try:
            _declining_works = _operators_are_exact(exact_type)
        except BaseException:
            _declining_works = None
            raise
    if not _declining_works:
        raise RuntimeError(
            f"mpmath {_mpmath().__version__} would round an exact number before it "
            "compares with it, and this release of pbaexact cannot prevent that. Install mpmath "
            "1.3 or 1.4, or make the mpf exact first with pbaexact.to_fraction"
        )


def refuse_mpf_tuple(caller: FrameType) -> None:
    """Hide `_mpf_` from mpmath, so that it converts through `_mpmath_` at its own precision."""
    if _is_mpmath(caller):
        raise AttributeError("this fraction converts itself to an mpf")


def interval_precision(caller: FrameType) -> int:
    """Return the precision of `mpmath.iv`, if it is the one that asks for an enclosure."""
    if caller.f_globals.get("__name__") != "mpmath.ctx_iv":
        raise AttributeError("this fraction is an interval only to mpmath.iv")
    return int(_mpmath().iv.prec)


def refuse_reduction(value: Fraction, caller: FrameType) -> None:
    """Keep the numerator from mpmath 1.3's `convert`, which then goes on to `_mpmath_`."""
    if _is_mpmath(caller):
        _require_exact_operators(type(value))
        if caller.f_code.co_name in _CONVERTERS:
            raise TypeError("this fraction converts itself to an mpf")


def refuse_rounding(value: Fraction, caller: FrameType) -> None:
    """Make an mpf's comparison, sum or difference return NotImplemented."""
    if not _declining_works:
        _require_exact_operators(type(value))
    frame = caller
    while frame.f_code.co_name in _CONVERTERS and frame.f_back:
        frame = frame.f_back
    if frame.f_code.co_name in _EXACT_OPERATORS and _is_mpmath(frame):
        # `convert` is called under `except TypeError`. The other converter only asks `hasattr`.
        refusal = TypeError if caller.f_code.co_name == "convert" else AttributeError
        raise refusal("this fraction compares with an mpf, and adds to one, by itself")


# Copies of an mpf. mpmath 1.4 rounds one that is pickled or copied, so ours travel as integers.


class _PackedMpf(NamedTuple):
    parts: tuple[int, int, int, int]


def packed_mpfs(value: "tuple[object, ...] | mpf") -> object:
    """Replace an mpf, also within tuples, by a form that survives a copy."""
    if type(value) is tuple:
        return tuple(map(packed_mpfs, value))
    number: mpf = value
    return _PackedMpf(number._mpf_) if is_mpf(number) else value


def unpacked_mpfs(value: object) -> object:
    if isinstance(value, _PackedMpf):
        return _mpmath().mp.make_mpf(value.parts)
    return tuple(map(unpacked_mpfs, value)) if type(value) is tuple else value


# NumPy's ufuncs are exact on our numbers where Python's operators are, and else go through `float`.

# On an array of objects, each of these calls the element's method of the same name.
UFUNC_METHODS = (
    "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctan2", "arctanh", "cbrt", "cos",
    "cosh", "deg2rad", "degrees", "exp", "exp2", "expm1", "fabs", "fmod", "hypot", "log", "log10",
    "log1p", "log2", "rad2deg", "radians", "rint", "sin", "sinh", "sqrt", "tan", "tanh",
)  # fmt: skip


def ufunc_method(name: str) -> Callable[..., object]:
    ufunc = getattr(np, name)

    def method(*values: SupportsFloat) -> object:
        return ufunc(*map(float, values))

    return method


def _stays_exact(ufunc: np.ufunc, inputs: tuple[object, ...]) -> bool:
    if ufunc.__name__ in UFUNC_METHODS or not any("O" in loop for loop in ufunc.types):
        return False
    # As in Python, arithmetic with a float rounds and a comparison does not. A long double has
    # no Python type, so it would hand a comparison straight back to NumPy.
    is_comparison = "OO->?" in ufunc.types
    rounding_types = "gG" if is_comparison else np.typecodes["AllFloat"]
    return not any(np.asarray(value).dtype.char in rounding_types for value in inputs)


def apply_ufunc(ufunc: np.ufunc, method: str, *inputs: object, **options: object) -> object:
    dtype = object if _stays_exact(ufunc, inputs) else float
    arrays = (np.array(value, dtype) if isinstance(value, Fraction) else value for value in inputs)
    return getattr(ufunc, method)(*arrays, **options)
