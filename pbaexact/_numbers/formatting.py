"""Numbers as decimal text, at sizes where `str` fails."""

import math
from decimal import Decimal
from fractions import Fraction

from gmpy2 import mpz, remove

from pbaexact._numbers.decimals import to_significant
from pbaexact._numbers.parsing import MAX_DIGITS, Number, read_count, read_number, read_real
from pbaexact._numbers.rational import Rational, note_conversion, ratio


def digits(x: Number, n: int) -> str:
    """Return `x` as text, correctly rounded to `n` significant digits, at any size.

    Parameters
    ----------
    x : int, float, Fraction, Decimal, mpf or str
        A finite number. A float means its shortest decimal. A constant such as `mpmath.pi` and a
        SymPy expression are evaluated to the digits that are asked for.
    n : int
        The number of digits, from 1 to 10^7. Ties go to the even digit.

    Returns
    -------
    str

    Raises
    ------
    ValueError
        If `x` is not finite, or `n` is out of range.

    Examples
    --------
    >>> digits("2/3", 5), digits("1e-1000", 3)
    ('0.66667', '1.00e-1000')
    """
    count = read_count(n, "n", 1, MAX_DIGITS)
    number = read_real(x, "x", count * math.log2(10))
    note_conversion(number, 0)
    top, bottom, _ = number.terms
    return format(to_significant(top, bottom, count), "g")


def brief(x: Number) -> str:
    """Show a number in a message or a repr: whole if it is short, and else to 17 digits."""
    if isinstance(x, float):
        return repr(float(x))
    number = read_number(x, "x")
    top, bottom, _ = number.terms
    if isinstance(x, int | Fraction) and max(top.bit_length(), bottom.bit_length()) <= 64:
        return str(number)
    return digits(number, 17)


def exact_text(x: Rational) -> str:
    """Return the one text for `x` in state files: its shortest decimal, or else a fraction."""
    top, bottom = x.reduced()
    odd, twos = remove(bottom, 2)
    rest, fives = remove(odd, 5)
    if rest != 1 or (bottom == 1 and top.bit_length() <= 64):
        return str(x)
    places = max(twos, fives)
    figures, zeros = remove(top * (mpz(10) ** places // bottom), 10)
    return format(Decimal(f"{figures}e{zeros - places}"), "g")


def floored(x: Rational, places: int) -> Rational:
    """Return the greatest multiple of 10^−places at or below x."""
    top, bottom, _ = x.terms
    up = mpz(10) ** max(places, 0)
    down = mpz(10) ** max(-places, 0)
    return ratio(top * up // (bottom * down) * down, up, mpz(10))
