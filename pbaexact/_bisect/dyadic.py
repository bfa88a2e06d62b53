"""Binary fractions, which are the shortest numbers that an oracle can be asked at."""

from dataclasses import dataclass

from gmpy2 import mpz

from pbaexact._numbers.rational import Rational, ratio

_ONE = mpz(1)
_TWO = mpz(2)


@dataclass(slots=True)
class Dyadic:
    """The number mantissa·2^exponent."""

    mantissa: mpz
    exponent: int

    def exact(self) -> Rational:
        if self.exponent < 0:
            return ratio(self.mantissa, _ONE << -self.exponent, _TWO)
        return ratio(self.mantissa << self.exponent, _ONE, _TWO)

    def mantissa_at(self, exponent: int) -> mpz:
        """Return the number in units of 2^exponent, rounded down."""
        shift = self.exponent - exponent
        return self.mantissa << shift if shift >= 0 else self.mantissa >> -shift


def power_of_two(exponent: int) -> Rational:
    return Dyadic(_ONE, exponent).exact()


def magnitude(x: Rational) -> int:
    """Return log2 |x|, to within 1."""
    top, bottom, _ = x.terms
    return int(top.bit_length() - bottom.bit_length())


def rounded_down(x: Rational, exponent: int) -> Dyadic:
    """Return the greatest multiple of 2^exponent that is at or below x."""
    top, bottom, _ = x.terms
    return Dyadic((top << max(0, -exponent)) // (bottom << max(0, exponent)), exponent)


def rounded_up(x: Rational, exponent: int) -> Dyadic:
    """Return the least multiple of 2^exponent that is at or above x."""
    return Dyadic(-rounded_down(-x, exponent).mantissa, exponent)
