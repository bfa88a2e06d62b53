"""How near is near enough, and what that takes."""

import math
from dataclasses import dataclass

from pbaexact._numbers.decimals import leading_exponent
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.printing import floored
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.reading import Number, read_positive
from pbaexact._search.priors import LogUniform, Prior

_DEFAULT = Rational(1, 10**12)
_ZERO = Rational(0)
_ROOM_IN_FLOATS = Rational(1, 2**47)  # 32 spacings or more
_SMALLEST_ROOT = Rational(1, 10**300)  # of the range's size, that `rtol` alone is budgeted for


@dataclass(frozen=True)
class Tolerance:
    """Met when the estimate is within `xtol` of the root, or within `rtol` times the root."""

    xtol: Rational
    rtol: Rational
    prior: Prior

    @property
    def size(self) -> Rational:
        return max(-self.prior.lo, self.prior.hi)

    def at(self, x: Rational) -> Rational:
        return max(self.xtol, abs(x) * (self.rtol / (1 + self.rtol))) if self.rtol else self.xtol

    def suits_floats(self) -> bool:
        return bool(self.rtol >= _ROOM_IN_FLOATS or self.xtol >= _ROOM_IN_FLOATS * self.size)

    def significant_bits(self) -> int:
        """That a number needs to meet the tolerance anywhere in the range."""
        nats = min(log_abs(self.size) - log_abs(self.xtol), -log_abs(self.rtol))
        return max(0, math.ceil(nats / math.log(2)))

    def nats(self) -> float:
        """What a search must learn, for the root that is hardest to find."""
        lo, hi = self.prior.lo, self.prior.hi
        smallest = min(max(_SMALLEST_ROOT * self.size, lo), hi) if lo <= 0 <= hi else lo
        return -min(
            self.prior.log_mass(max(lo, x - self.at(x)), min(hi, x + self.at(x)))
            for x in (lo, hi, smallest, *self.prior.thin_points)
            if self.at(x)
        )

    def bracket(self, x: Rational, reach: Rational) -> tuple[Rational, Rational]:
        """x ± reach, cut to the range, and drawn in a little to ends that are short decimals."""
        places = 3 - leading_exponent(*reach.terms[:2])
        left, right = -floored(reach - x, places), floored(reach + x, places)
        return max(self.prior.lo, left), min(self.prior.hi, right)


def read_tolerance(xtol: Number | None, rtol: Number | None, prior: Prior) -> Tolerance:
    if xtol is None and rtol is None:
        if isinstance(prior, LogUniform):
            return Tolerance(_ZERO, _DEFAULT, prior)
        return Tolerance(_DEFAULT * (prior.hi - prior.lo), _ZERO, prior)
    return Tolerance(
        _ZERO if xtol is None else read_positive(xtol, "xtol"),
        _ZERO if rtol is None else read_positive(rtol, "rtol"),
        prior,
    )
