"""How near is near enough, and which numbers can show it."""

import math
from dataclasses import dataclass
from functools import cached_property

from pbaexact._bisect.locators import Bracket
from pbaexact._numbers.decimals import leading_exponent
from pbaexact._numbers.formatting import floored
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.rational import Rational

DEFAULT = Rational(1, 10**12)

_ROOM_IN_FLOATS = Rational(1, 2**47)  # 32 spacings or more
_ROOM_NEAR_ZERO = Rational(1, 2**1069)  # the same, where floats are evenly spaced
_LARGEST_FLOAT = Rational(10**307)
SMALLEST_ROOT = Rational(1, 10**300)  # of the range's size, that `rtol` alone is budgeted for


@dataclass(frozen=True)
class Tolerance:
    """Met within `xtol` of the root or `rtol` times the root, and never beyond `cap`."""

    xtol: Rational
    rtol: Rational
    cap: Rational | None = None

    @cached_property
    def _share(self) -> Rational:
        """Of the estimate, which may be larger than the root."""
        share: Rational = self.rtol / (1 + self.rtol)
        return share

    def at(self, x: Rational) -> Rational:
        reach = max(self.xtol, abs(x) * self._share) if self.rtol else self.xtol
        return reach if self.cap is None else min(reach, self.cap)

    @cached_property
    def _log2s(self) -> list[float]:
        cap = math.inf if self.cap is None else log_abs(self.cap)
        return [log / math.log(2) for log in (log_abs(self.xtol), log_abs(self.rtol), cap)]

    def log2_at(self, log2_size: float) -> float:
        """Of `at`, roughly and quickly."""
        absolute, relative, cap = self._log2s
        return min(cap, max(absolute, relative + log2_size))

    def float_sizes(self) -> tuple[float, float]:
        """The least and the greatest |x| at which floats resolve it."""
        least = 0.0
        if self.at(Rational(0)) < _ROOM_NEAR_ZERO:
            least = float(min(_ROOM_NEAR_ZERO / self.rtol, 1)) if self.rtol else math.inf
        most = _LARGEST_FLOAT if self.rtol >= _ROOM_IN_FLOATS else self.xtol / _ROOM_IN_FLOATS
        if self.cap is not None:
            most = min(most, self.cap / _ROOM_IN_FLOATS)
        return least, float(min(most, _LARGEST_FLOAT))

    def significant_digits(self, size: Rational) -> int:
        """That a number needs to meet it, anywhere up to `size`."""
        return max(0, math.ceil((log_abs(size) - log_abs(self.at(size))) / math.log(10)))


def bracket_about(x: Rational, reach: Rational, ends: Bracket) -> Bracket:
    """x ± reach, cut to the range, and drawn in a little to ends that are short decimals."""
    places = 3 - leading_exponent(*reach.terms[:2])
    left, right = -floored(reach - x, places), floored(reach + x, places)
    return Bracket(max(ends.left, left), min(ends.right, right))
