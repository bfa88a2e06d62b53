"""Every number and answer that a user gives is read here, and bad ones are refused here."""

import math
import numbers
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Protocol, TypeAlias, cast

import numpy as np
from gmpy2 import mpz

from pbaexact._numbers import interop
from pbaexact._numbers.rational import Rational, ratio, scaled
from pbaexact._numbers.wording import argument, option, shown


class BinaryFloat(Protocol):
    """mpmath's `mpf`, gmpy2's `mpfr`, SymPy's `Float` or python-flint's `arb`."""

    @property
    def _mpf_(self) -> tuple[int, int, int, int]: ...


# This is what `read_number` takes. `numbers.Rational` covers gmpy2's and SymPy's fractions.
Number: TypeAlias = (
    int
    | float
    | str
    | Fraction
    | Decimal
    | numbers.Rational
    | np.integer
    | np.floating
    | BinaryFloat
)

# A pair is the chance of a false True and the chance of a false False.
NoisePair: TypeAlias = tuple[Rational, Rational]
NoiseLike: TypeAlias = Number | Sequence[Number] | None

MAX_ANSWERS = 100_000_000
MAX_DIGITS = 10_000_000

_TWO = mpz(2)
# An irrational number is evaluated to this many bits more than are needed. Its error then matters
# about once in 2^128 uses.
_GUARD_BITS = 128
# That holds unless it was built to lie beside a simple fraction. It is then evaluated further, and
# is taken to be that fraction if so many more bits cannot tell them apart.
_SIMPLE_DENOMINATOR = 2**16
_MOST_EXTRA_BITS = 30_000
_FRACTION = re.compile(r"([+-]?\d+) */ *(\d+)", re.ASCII)
_DECIMAL = re.compile(r"([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d+))?", re.ASCII)


def _too_long(value: object, name: str) -> ValueError:
    return ValueError(f"{argument(name, value)} is past the limit of {MAX_DIGITS:,} digits")


def _not_finite(value: object, name: str) -> ValueError:
    return ValueError(f"{argument(name, value)} is not a finite number")


def _read_text(text: str, name: str) -> Rational:
    if len(text) > 10 * MAX_DIGITS:
        raise _too_long(text, name)
    plain = re.sub(r"_(?<=\d_)(?=\d)", "", text.strip().replace("−", "-"))
    if fraction := _FRACTION.fullmatch(plain):
        top, bottom = mpz(fraction[1].lstrip("+")), mpz(fraction[2])
        if not bottom:
            raise ValueError(f"{argument(name, text)} divides by zero")
        return ratio(top, bottom, bottom)
    if decimal := _DECIMAL.fullmatch(plain):
        sign, whole, places, exponent = decimal.groups("")
        power = mpz(exponent.lstrip("+") or 0)
        if abs(power) > MAX_DIGITS:
            raise _too_long(text, name)
        top = mpz(sign.lstrip("+") + whole + places)
        return scaled(top, 10, power - len(places))
    advice = "use a point for decimals and no commas" if "," in text else "write it like 0.1 or 1/3"
    raise ValueError(f"{argument(name, text)} is not a finite number; {advice}")


def read_number(value: Number, name: str) -> Rational:
    """Return the exact value of `value`. A float means its shortest decimal, so 0.1 is 1/10.

    A constant such as `mpmath.pi` means its value at mpmath's working precision. That suits a
    tolerance or an end of a range. Where its later digits matter, use `read_real` or
    `read_rational`.
    """
    if type(value) is Rational:
        return value
    if interop.is_mpf(value):
        return _read_binary(value, name, interop.mpf_parts(value))
    if isinstance(value, bool | np.bool_):
        raise TypeError(f"{argument(name, value)} is a boolean, not a number")
    if isinstance(value, float):
        return _read_text(float.__repr__(value), name)
    if isinstance(value, np.floating):  # Its `str` follows NumPy's print options.
        return _read_text(np.format_float_scientific(value), name)
    if isinstance(value, str | Decimal):
        return _read_text(str(value), name)
    if isinstance(value, numbers.Rational) or interop.is_flint_rational(value):
        fraction = cast(Fraction, value)
        bottom = mpz(int(fraction.denominator))
        return ratio(mpz(int(fraction.numerator)), bottom, bottom)
    if interop.is_binary_float(value) and not interop.is_sympy_expression(value):
        if interop.is_inexact_ball(value):
            raise ValueError(
                f"{argument(name, value)} is a ball and not one number; give its .mid()"
            )
        return _read_binary(value, name, interop.float_parts(value))
    raise TypeError(
        f"{argument(name, value)} is not a number that can be read exactly; "
        "give an int, float, Fraction, Decimal, mpf or text such as '1/3'"
    )


def _read_binary(value: Number, name: str, parts: interop.FloatParts | None) -> Rational:
    if parts is None:
        raise _not_finite(value, name)
    if abs(parts.exponent + parts.mantissa.bit_length()) > 4 * MAX_DIGITS:
        raise ValueError(f"{option(name)} is past the limit of {MAX_DIGITS:,} digits")
    return scaled(*parts)


def is_irrational(value: object) -> bool:
    """Return whether this is an mpmath constant or a SymPy expression, which must be evaluated."""
    return interop.is_mpmath_constant(value) or interop.is_sympy_expression(value)


def read_real(value: Number, name: str, bits: float) -> Rational:
    """Read a number exactly, or evaluate an irrational one to more than `bits` significant bits."""
    if not is_irrational(value):
        return read_number(value, name)
    precision = math.ceil(bits) + _GUARD_BITS
    # This is Ziv's loop. A number such as 1/2 + √2·10^−400 must keep its side of 1/2.
    while True:
        parts = interop.evaluated(value, precision)
        if parts is None:
            raise ValueError(f"{argument(name, value)} cannot be evaluated to a finite real number")
        number = scaled(*parts)
        simple = Rational(number.limit_denominator(_SIMPLE_DENOMINATOR))
        if abs(number - simple) * 2 ** (precision - _GUARD_BITS // 2) > abs(number):
            return number
        if precision > bits + _MOST_EXTRA_BITS:
            return simple
        precision *= 2


def read_rational(value: Number, name: str) -> Rational:
    """Read a number whose every digit matters. An irrational one is refused, and never cut."""
    if is_irrational(value):
        raise TypeError(
            f"{argument(name, value)} has no exact value as a fraction; "
            "round it first, for example with pbaexact.digits(value, 50)"
        )
    return read_number(value, name)


def to_fraction(x: Number) -> Rational:
    """Return the exact value of any backend's number, as a `Fraction` that prints at any size.

    Nothing is rounded, so differences and comparisons across backends are exact. A float gives its
    binary value here, although as an argument elsewhere it means its shortest decimal.

    Parameters
    ----------
    x : int, float, Fraction, Decimal, mpf, mpfr, fmpq, arb, NumPy scalar or str
        A finite number. An `arb` must have no radius.

    Returns
    -------
    Fraction

    Raises
    ------
    ValueError
        If `x` is infinite or not a number.
    TypeError
        If `x` is of another type, or is an irrational constant.

    Examples
    --------
    >>> to_fraction(0.375), to_fraction(0.1) - to_fraction("0.1")
    (Fraction(3, 8), Fraction(1, 180143985094819840))
    """
    if (value := read_exactly(x, "x")) is None:
        raise _not_finite(x, "x")
    return value


def read_exactly(value: Number, name: str) -> Rational | None:
    """Read a number as it is stored: a float at its binary value. Return None if not finite."""
    if type(value) is Rational:
        return value
    if isinstance(value, (float, np.floating)):
        if not -math.inf < value < math.inf:
            return None
        top, bottom = value.as_integer_ratio()
        return ratio(mpz(top), mpz(bottom), _TWO)
    try:
        return read_rational(value, name)
    except ValueError:
        if interop.is_binary_float(value) and interop.float_parts(value) is None:
            return None
        if str(value).strip().lstrip("+-").lower() in ("nan", "inf", "infinity"):
            return None
        raise


def read_positive(value: Number, name: str) -> Rational:
    number = read_number(value, name)
    if number <= 0:
        raise ValueError(f"{argument(name, value)} must be above 0")
    return number


def read_integer(value: Number, name: str) -> int:
    """Read a whole number, however it is written: 1e6 and "1000" are both fine."""
    number = read_number(value, name)
    if number.denominator != 1:
        raise ValueError(f"{argument(name, value)} must be a whole number")
    return number.numerator


def read_count(value: Number, name: str, minimum: int = 0, maximum: int = MAX_ANSWERS) -> int:
    # A state file holds millions of these, and they need no exact fraction.
    if type(value) is int and minimum <= value <= maximum:
        return value
    number = read_number(value, name)
    if number < minimum:
        raise ValueError(f"{argument(name, value)} must be at least {minimum:,}")
    if number > maximum:
        raise ValueError(f"{argument(name, value)} is past the limit of {maximum:,}")
    return read_integer(value, name)


def read_noise(value: Number, name: str = "noise", *, coin: bool = False) -> Rational:
    """Read the chance of a wrong answer, in [0, 1/2). With `coin`, 1/2 itself is allowed."""
    noise = read_rational(value, name)
    meaning = f"{option(name)} is the chance of a wrong answer"
    if noise < 0:
        raise ValueError(f"{argument(name, value)} is below 0. {meaning}")
    if 2 * noise > 1 or (2 * noise == 1 and not coin):
        hint = f"; did you mean {1 - noise:.12g}?" if 1 < 2 * noise <= 2 else ""
        raise ValueError(f"{argument(name, value)} is not below 1/2. {meaning}{hint}")
    return noise


def is_pair(noise: object) -> bool:
    return isinstance(noise, tuple | list) or getattr(noise, "shape", ()) != ()


def read_pair(
    noise: Sequence[Number],
    name: str = "noise",
    read_rate: Callable[[Number, str], Rational] = read_rational,
    *,
    coin: bool = False,
) -> NoisePair:
    """Read two error rates whose sum is below 1. With `coin`, the sum may be 1."""
    meaning = "A pair is (chance of a false 1, chance of a false 0)"
    if len(noise) != 2:
        raise ValueError(f"{argument(name, noise)} must be one number or a pair. {meaning}")
    false_one = read_rate(noise[0], f"{option(name)}[0]")
    false_zero = read_rate(noise[1], f"{option(name)}[1]")
    if min(false_one, false_zero) < 0:
        raise ValueError(f"{argument(name, noise)} has a rate below 0. {meaning}")
    total = false_one + false_zero
    if total > 1 or (total == 1 and not coin):
        hint = ""
        if false_one < false_zero <= 1:
            hint = f"; did you mean ({false_one:.12g}, {1 - false_zero:.12g})?"
        raise ValueError(f"{argument(name, noise)} must have a sum below 1. {meaning}{hint}")
    return false_one, false_zero


def read_noise_or_pair(
    noise: NoiseLike, read_one: Callable[[Number], Rational] = read_noise
) -> Rational | NoisePair | None:
    """Read one chance or a pair of them. None means that the rates are to be learned."""
    if noise is None:
        return None
    if is_pair(noise):
        return read_pair(cast(Sequence[Number], noise))
    return read_one(cast(Number, noise))


def read_confidence(value: Number) -> Rational:
    confidence = read_number(value, "confidence")
    if not 0 < confidence < 1:
        raise ValueError(f"{argument('confidence', value)} must lie between 0 and 1, like 0.95")
    return confidence


def read_range(lo: Number, hi: Number) -> tuple[Rational, Rational]:
    low, high = read_number(lo, "lo"), read_number(hi, "hi")
    if low >= high:
        raise ValueError(f"{argument('lo', lo)} must be below {argument('hi', hi)}")
    return low, high


def read_flag(value: object, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{argument(name, value)} must be True or False")
    return bool(value)


def require_callable(value: object, name: str) -> None:
    if not callable(value):
        raise TypeError(f"{argument(name, value)} must be a function")


def read_answer(value: object) -> int:
    """Return 0 or 1. Anything else is refused, since truthiness would misread -1, 0.3 or "no"."""
    if value is True:
        return 1
    if value is False:
        return 0
    if type(value).__name__ in ("BooleanTrue", "BooleanFalse"):  # These are SymPy's.
        return int(bool(value))
    whole = isinstance(value, np.bool_ | numbers.Integral) or interop.is_flint_rational(value)
    if whole and (value == 0 or value == 1):
        return int(value)
    error = ValueError if whole else TypeError
    raise error(
        f"{shown(value)} is not an answer. An answer is True or 1 (the root is at or below x), "
        "or False or 0; to turn a value into one, compare it: f(x) >= 0"
    )
