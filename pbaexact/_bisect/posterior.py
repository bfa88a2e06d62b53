"""The belief that steers a `DyadicLocator`, as users see it."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate
from operator import attrgetter

from pbaexact._bisect.dyadic import power_of_two
from pbaexact._bisect.locators import DyadicLocator
from pbaexact._bisect.precision import PrecisionGuard
from pbaexact._exact.posterior import Piece, Posterior
from pbaexact._numbers.backends import FLOAT, BackendNumber
from pbaexact._numbers.parsing import Number
from pbaexact._numbers.rational import HALF, Rational
from pbaexact._stats.axes import Interval


def _exp(log: float) -> Rational:
    """Return e^log to a float's digits, at any size."""
    twos, rest = divmod(log, math.log(2))
    power: Rational = Rational(math.exp(rest)) * power_of_two(int(twos))
    return power


class SteeringPosterior(Posterior):
    """A posterior whose masses are floats, good to about 12 digits."""

    def __init__(
        self, locator: DyadicLocator, ends: Interval, guard: PrecisionGuard, count: int
    ) -> None:
        super().__init__(ends.lo, ends.hi, count)
        self._guard = guard
        self._list = []
        density, checked = locator.density, locator.checked_bracket
        log_priors = density.log_priors().tolist()
        for (start, stop, log_mass), log_prior in zip(density.spans(), log_priors, strict=True):
            left = ends.clipped(start.exact())
            right = ends.clipped(stop.exact())
            # The locator has forgotten the answers that spoke against the rest of the range.
            is_ruled_out = right <= checked.lo or left >= checked.hi
            log_gain = -math.inf if is_ruled_out else log_mass - log_prior
            if left < right:
                self._list.append(Piece(left, right, _exp(log_mass), log_gain))
        self._levels = list(accumulate((float(piece.mass) for piece in self._list), initial=0.0))
        self._in_floats = isinstance(guard.export(self._quantile(HALF)), float)

    def cdf(self, x: Number) -> float:
        return float(super().cdf(x))

    def _pieces(self) -> Iterator[Piece]:
        return iter(self._list)

    def _export(self, value: Rational) -> BackendNumber:
        if self._in_floats and (not value or FLOAT.holds(abs(value))):
            return float(value)
        return self._guard.export(value)

    def _quantile(self, u: Rational) -> Rational:
        if u in (0, 1):
            return self._hi if u else self._lo
        index = bisect_left(self._levels, float(u), 1, len(self._list)) - 1
        left, right, mass, _ = self._list[index]
        span = Interval(left, right)
        return span.clipped(span.at((u - Rational(self._levels[index])) / mass))

    def _index(self, x: Rational) -> int:
        return bisect_left(self._list, x, hi=len(self._list) - 1, key=attrgetter("right"))

    def _cdf(self, x: Rational) -> Rational:
        index = self._index(x)
        left, right, mass, _ = self._list[index]
        return Rational(min(1.0, self._levels[index] + float(mass * (x - left) / (right - left))))

    def _pdf(self, x: Rational) -> Rational:
        left, right, mass, _ = self._list[self._index(x)]
        density: Rational = mass / (right - left)
        return density
