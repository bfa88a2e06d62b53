"""Python's format specifications for a quotient of any size, as `Fraction` reads them.

`Fraction` takes them from Python 3.12 and 3.13 on. Two that it refuses are taken as a float would:
zero padding such as "05", and a precision with no type, such as ".3".
"""

import re

from gmpy2 import mpz

from pbaexact._numbers.decimals import in_places, in_significant

_SPEC = re.compile(
    r"(?:(?P<fill>.)?(?P<align>[<>=^]))?(?P<sign>[-+ ]?)(?P<plain_zero>z?)(?P<alternate>#?)"
    r"(?P<zeros>0(?=\d))?(?P<width>\d*)(?P<groups>[,_]?)"
    r"(?:\.(?=[\d,_])(?P<precision>\d*)(?P<small_groups>[,_]?))?(?P<kind>[eEfFgG%]?)",
    re.DOTALL | re.ASCII,
)


def _in_threes(figures: str, separator: str) -> str:
    """Grouped from the left."""
    return separator.join(re.findall("...|.+", figures)) if separator else figures


def _in_thousands(figures: str, separator: str) -> str:
    return _in_threes(figures[::-1], separator)[::-1]


def _decimal(top: mpz, bottom: mpz, spec: dict[str, str]) -> tuple[str, str]:
    """The figures before the point, and all that follows them."""
    kind, precision = spec["kind"] or "g", int(spec["precision"] or 6)
    if kind in "fF%":
        number, places = in_places(top, bottom, precision + 2 * (kind == "%")), precision
        suffix = "%" * (kind == "%")
    else:
        count = precision + 1 if kind in "eE" else max(precision, 1)
        number, exponent = in_significant(top, bottom, count)
        if kind in "gG" and -4 <= exponent < count:
            places, suffix = count - 1 - exponent, ""
        else:
            places, suffix = count - 1, f"{'e' if kind.islower() else 'E'}{exponent:+03}"
    figures = str(number).zfill(places + 1)
    whole, small = figures[: len(figures) - places], figures[len(figures) - places :]
    if kind in "gG" and not spec["alternate"]:
        small = small.rstrip("0")
    point = "." if small or spec["alternate"] else ""
    return whole, point + _in_threes(small, spec["small_groups"]) + suffix


def is_decimal(specification: str) -> bool:
    """Whether the text is rounded, and so does not depend on lowest terms."""
    spec = _SPEC.fullmatch(specification)
    return bool(spec and (spec["kind"] or spec["precision"]))


def formatted(top: mpz, bottom: mpz, specification: str) -> str:
    if not (match := _SPEC.fullmatch(specification)):
        raise ValueError(f"{specification!r} is not a format for a fraction; try '.20f' or '.3e'")
    spec, negative = match.groupdict(""), top < 0
    if is_decimal(specification):
        whole, rest = _decimal(abs(top), bottom, spec)
        negative &= not (spec["plain_zero"] and re.fullmatch("[0.,_%]*", whole + rest))
    else:
        whole, rest = str(abs(top)), ""
        if bottom != 1 or spec["alternate"]:
            rest = "/" + _in_thousands(str(bottom), spec["groups"])
    sign, width = "-" if negative else spec["sign"].strip("-"), int(spec["width"] or 0)
    fill = spec["fill"] or ("0" if spec["zeros"] else " ")
    align = spec["align"] or ("=" if spec["zeros"] else ">")
    if spec["zeros"] and (fill, align) == ("0", "="):  # these zeros are grouped too
        room = width - len(sign) - len(rest)
        whole = whole.zfill(room - (room - 1) // 4 if spec["groups"] else room)
    body = _in_thousands(whole, spec["groups"]) + rest
    if align == "=":
        return sign + body.rjust(width - len(sign), fill)
    return format(sign + body, f"{fill}{align}{width or ''}")
