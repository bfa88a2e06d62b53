"""Numbers as decimal text, at sizes where `str` fails."""

from decimal import Decimal
from fractions import Fraction

from gmpy2 import mpz, remove

from pbaexact._numbers.decimals import to_significant
from pbaexact._numbers.parsing import MAX_DIGITS, Number, read_count, read_number
from pbaexact._numbers.rational import Rational, note_conversion, ratio


def digits(x: Number, n: int) -> str:
    """`x` as text, correctly rounded to `n` significant digits, at any size.

    Parameters
    ----------
    x : int, float, Fraction, Decimal, mpf or str
        A finite number. A float means its shortest decimal.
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
    number = read_number(x, "x")
    note_conversion(number, 0)
    top, bottom, _ = number.terms
    return format(to_significant(top, bottom, read_count(n, "n", 1, MAX_DIGITS)), "g")


def brief(x: Number) -> str:
    """A number for a message or a repr: whole if it is short, else to 17 digits."""
    if isinstance(x, float):
        return repr(float(x))
    number = read_number(x, "x")
    top, bottom, _ = number.terms
    if isinstance(x, int | Fraction) and max(top.bit_length(), bottom.bit_length()) <= 64:
        return str(number)
    return digits(number, 17)


def exact_text(x: Rational) -> str:
    """The one text for `x` in state files: its shortest decimal if it has one, else a fraction."""
    top, bottom = x.reduced()
    odd, twos = remove(bottom, 2)
    rest, fives = remove(odd, 5)
    if rest != 1 or (bottom == 1 and top.bit_length() <= 64):
        return str(x)
    places = max(twos, fives)
    figures, zeros = remove(top * (mpz(10) ** places // bottom), 10)
    return format(Decimal(f"{figures}e{zeros - places}"), "g")


def floored(x: Rational, places: int) -> Rational:
    """The greatest multiple of 10^−places at or below x."""
    top, bottom, _ = x.terms
    up, down = mpz(10) ** max(places, 0), mpz(10) ** max(-places, 0)
    return ratio(top * up // (bottom * down) * down, up, mpz(10))
