"""Correctly rounded decimal digits of a quotient of gmpy2 integers, and Python's formats for it.

The formats are those that `Fraction` takes from Python 3.13 on. Two that it refuses are taken as a
float would take them: zero padding such as "05", and a precision with no type, such as ".3".
"""

import math
import re
from decimal import Decimal

from gmpy2 import mpz

_TEN = mpz(10)
_SPEC = re.compile(
    r"(?:(?P<fill>.)?(?P<align>[<>=^]))?(?P<sign>[-+ ]?)(?P<plain_zero>z?)(?P<alternate>#?)"
    r"(?P<zeros>0(?=\d))?(?P<width>\d*)(?P<groups>[,_]?)"
    r"(?:\.(?=[\d,_])(?P<precision>\d*)(?P<small_groups>[,_]?))?(?P<kind>[eEfFgG%]?)",
    re.DOTALL | re.ASCII,
)


def _shifted(top: mpz, bottom: mpz, places: int) -> tuple[mpz, mpz]:
    if places >= 0:
        return top * _TEN**places, bottom
    return top, bottom * _TEN**-places


def leading_exponent(top: mpz, bottom: mpz) -> int:
    """Return ⌊log10 |top/bottom|⌋, for top ≠ 0."""
    too_low: int = math.floor((top.bit_length() - bottom.bit_length() - 1) * math.log10(2)) - 1
    top, bottom = _shifted(abs(top), bottom, -too_low)
    return too_low + len(str(top // bottom)) - 1


def _in_places(top: mpz, bottom: mpz, places: int) -> mpz:
    """Return |top/bottom| in units of 10^−places, to the nearest and with ties to even."""
    top, bottom = _shifted(top, bottom, places)
    whole, rest = divmod(abs(top), bottom)
    if 2 * rest > bottom or (2 * rest == bottom and whole % 2 == 1):
        return whole + 1
    return whole


def _in_significant(top: mpz, bottom: mpz, count: int) -> tuple[mpz, int]:
    """Return the leading `count` digits of |top/bottom|, rounded, and the first one's exponent."""
    exponent = leading_exponent(top, bottom) if top else 0
    figures = _in_places(top, bottom, count - 1 - exponent)
    if figures == _TEN**count:  # 9.99 became 10.0, which is a digit too long.
        return figures // 10, exponent + 1
    return figures, exponent


def to_significant(top: mpz, bottom: mpz, count: int) -> Decimal:
    """Round top/bottom to `count` significant digits, with ties to even."""
    figures, exponent = _in_significant(top, bottom, count)
    sign = "-" if top < 0 else ""
    return Decimal(f"{sign}{figures}E{exponent + 1 - count}")


def _grouped_from_the_left(figures: str, separator: str) -> str:
    return separator.join(re.findall("...|.+", figures)) if separator else figures


def _grouped_from_the_right(figures: str, separator: str) -> str:
    return _grouped_from_the_left(figures[::-1], separator)[::-1]


def _decimal_parts(top: mpz, bottom: mpz, spec: dict[str, str]) -> tuple[str, str]:
    """Return the figures before the point, and all that follows them."""
    kind = spec["kind"] or "g"
    precision = int(spec["precision"] or 6)
    places, suffix = precision, ""
    if kind == "%":
        number = _in_places(100 * top, bottom, places)
        suffix = "%"
    elif kind in "fF":
        number = _in_places(top, bottom, places)
    else:
        count = precision + 1 if kind in "eE" else max(precision, 1)
        number, exponent = _in_significant(top, bottom, count)
        if kind in "gG" and -4 <= exponent < count:
            places = count - 1 - exponent
        else:
            places = count - 1
            suffix = f"{'e' if kind.islower() else 'E'}{exponent:+03}"
    figures = str(number).zfill(places + 1)
    whole, fraction = figures[: len(figures) - places], figures[len(figures) - places :]
    if kind in "gG" and not spec["alternate"]:
        fraction = fraction.rstrip("0")
    point = "." if fraction or spec["alternate"] else ""
    return whole, point + _grouped_from_the_left(fraction, spec["small_groups"]) + suffix


def is_rounding_format(specification: str) -> bool:
    """Return whether the text is a rounded decimal, and so does not depend on lowest terms."""
    spec = _SPEC.fullmatch(specification)
    return bool(spec and (spec["kind"] or spec["precision"]))


def formatted(top: mpz, bottom: mpz, specification: str) -> str:
    if not (match := _SPEC.fullmatch(specification)):
        raise ValueError(f"{specification!r} is not a format for a fraction; try '.20f' or '.3e'")
    spec = match.groupdict("")
    negative = top < 0
    if is_rounding_format(specification):
        whole, rest = _decimal_parts(abs(top), bottom, spec)
        if spec["plain_zero"] and re.fullmatch("[0.,_%]*", whole + rest):
            negative = False
    else:
        whole, rest = str(abs(top)), ""
        if bottom != 1 or spec["alternate"]:
            rest = "/" + _grouped_from_the_right(str(bottom), spec["groups"])
    sign = "-" if negative else spec["sign"].strip("-")
    width = int(spec["width"] or 0)
    fill = spec["fill"] or ("0" if spec["zeros"] else " ")
    align = spec["align"] or ("=" if spec["zeros"] else ">")
    if spec["zeros"] and (fill, align) == ("0", "="):  # These zeros are grouped too.
        room = width - len(sign) - len(rest)
        whole = whole.zfill(room - (room - 1) // 4 if spec["groups"] else room)
    body = _grouped_from_the_right(whole, spec["groups"]) + rest
    if align == "=":
        return sign + body.rjust(width - len(sign), fill)
    return format(sign + body, f"{fill}{align}{width or ''}")
