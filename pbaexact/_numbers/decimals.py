"""Correctly rounded decimal forms of a quotient of gmpy2 integers, at any size."""

import math
import re
from decimal import Decimal
from typing import Any

from gmpy2 import mpz

_TEN = mpz(10)
_DECIMAL_SPEC = re.compile(r".*?(?:\.(?P<precision>\d+))?(?P<kind>[eEfFgG%])", re.DOTALL)


def _scaled(top: Any, bottom: Any, places: int) -> tuple[Any, Any]:
    return (top * _TEN**places, bottom) if places >= 0 else (top, bottom * _TEN**-places)


def leading_exponent(top: Any, bottom: Any) -> int:
    """⌊log10 |top/bottom|⌋, for top ≠ 0."""
    exponent: int = math.floor((top.bit_length() - bottom.bit_length() - 1) * math.log10(2)) - 1
    top, bottom = _scaled(abs(top), bottom, -exponent)
    return exponent + len(str(top // bottom)) - 1


def to_places(top: Any, bottom: Any, places: int) -> Decimal:
    """top/bottom rounded to `places` decimal places, ties to even."""
    top, bottom = _scaled(top, bottom, places)
    whole, rest = divmod(abs(top), bottom)
    whole += 2 * rest + (whole & 1) > bottom
    return Decimal(f"{'-' if top < 0 else ''}{whole}E{-places}")


def to_significant(top: Any, bottom: Any, count: int) -> Decimal:
    """top/bottom rounded to `count` significant digits, ties to even."""
    exponent = leading_exponent(top, bottom) if top else 0
    rounded = to_places(top, bottom, count - 1 - exponent)
    if rounded.adjusted() > exponent:  # 9.99 became 10.0, a digit too long
        return to_places(top, bottom, count - 2 - exponent)
    return rounded


def formatted(top: Any, bottom: Any, spec: str) -> str | None:
    """top/bottom under a float format such as ".3e", or None for any other kind of format."""
    if not spec.endswith(tuple("eEfFgG%")):
        if not re.search(r"\.\d+$", spec):
            return None
        spec += "g"
    parts = _DECIMAL_SPEC.fullmatch(spec)
    assert parts is not None
    precision, kind = int(parts["precision"] or 6), parts["kind"].lower()
    if kind in "f%":
        rounded = to_places(top, bottom, precision + 2 * (kind == "%"))
    else:
        rounded = to_significant(top, bottom, precision + 1 if kind == "e" else max(precision, 1))
    if kind in "eg" and precision < 15 and abs(rounded.adjusted()) < 300:
        # A float carries these digits unchanged, and spells them as users expect (1e-05).
        return format(float(rounded), spec)
    return format(rounded, spec if parts["precision"] else f"{spec[:-1]}.6{spec[-1]}")
