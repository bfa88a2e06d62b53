"""Binary fractions: the shortest numbers that an oracle can be asked at."""

import math
from dataclasses import dataclass

from gmpy2 import mpz

from pbaexact._numbers.rational import Rational, ratio

_ONE, _TWO = mpz(1), mpz(2)


@dataclass(slots=True)
class Dyadic:
    """mantissa·2^exponent"""

    mantissa: mpz
    exponent: int

    def exact(self) -> Rational:
        mantissa, exponent = self.mantissa, self.exponent
        if exponent < 0:
            return ratio(mantissa, _ONE << -exponent, _TWO)
        return ratio(mantissa << exponent, _ONE, _TWO)

    def at(self, exponent: int) -> mpz:
        """Its mantissa for another exponent, rounded down."""
        shift = self.exponent - exponent
        if shift:
            return self.mantissa << shift if shift > 0 else self.mantissa >> -shift
        return self.mantissa

    def __float__(self) -> float:
        cut = max(0, self.mantissa.bit_length() - 64)
        return math.ldexp(int(self.mantissa >> cut), self.exponent + cut)


def magnitude(x: Rational) -> int:
    """log2 |x|, to within 1."""
    top, bottom, _ = x.terms
    return int(top.bit_length() - bottom.bit_length())


def rounded_up(x: Rational, exponent: int) -> Dyadic:
    """The least multiple of 2^exponent that is at or above x."""
    top, bottom, _ = x.terms
    return Dyadic(-((-top << max(0, -exponent)) // (bottom << max(0, exponent))), exponent)


def rounded_down(x: Rational, exponent: int) -> Dyadic:
    return Dyadic(-rounded_up(-x, exponent).mantissa, exponent)
