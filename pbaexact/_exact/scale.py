"""The way from the posterior on [0, 1] to the numbers that a user sees."""

import math
from collections.abc import Callable

from pbaexact._exact.priors import Prior, unchanged
from pbaexact._exact.tracker import Snapshot, Tracker
from pbaexact._numbers.arithmetic import Arithmetic, Scalar
from pbaexact._numbers.backends import Backend, BackendNumber
from pbaexact._numbers.rational import Rational


class Scale:
    def __init__(self, prior: Prior, backend: Backend) -> None:
        self.prior, self.backend = prior, backend
        self._bound: tuple[float, Callable[[Scalar], Scalar]] = 0.0, float

    def __reduce__(self) -> tuple[object, ...]:
        return Scale, (self.prior, self.backend)

    def placer(self, arithmetic: Arithmetic) -> Callable[[Scalar], Scalar]:
        """Takes a level to its point, both in this arithmetic."""
        bits, place = self._bound
        if bits != arithmetic.bits:
            place = self._placer(arithmetic)
            self._bound = arithmetic.bits, place
        return place

    def _placer(self, arithmetic: Arithmetic) -> Callable[[Scalar], Scalar]:
        quantile = self.prior.quantile_function(arithmetic)
        if math.isinf(arithmetic.bits):
            return quantile
        lo, hi = arithmetic.number(self.prior.lo), arithmetic.number(self.prior.hi)

        def within_range(u: Scalar) -> Scalar:
            x = u if quantile is unchanged else quantile(u)
            return lo if x < lo else hi if x > hi else x

        return within_range

    def level(self, x: Rational, arithmetic: Arithmetic) -> Rational:
        return min(max(self.prior.level(x, arithmetic), Rational(0)), Rational(1))

    def arithmetic(self, tracker: Tracker, count: int) -> Arithmetic:
        """That in use after `count` answers."""
        if self.backend.exports_unchanged:  # there is only one, so the median need not be found
            return self.backend.arithmetic(0)
        return tracker.locate(count).median.arithmetic

    def exported(self, value: BackendNumber, tracker: Tracker, count: int) -> BackendNumber:
        """`value` as the user receives it after `count` answers."""
        if self.backend.exports_unchanged:
            return self.backend.export(value, 0)
        return self.backend.export(value, tracker.needed_bits(tracker.locate(count)))

    def query(self, tracker: Tracker, state: Snapshot) -> BackendNumber:
        median, (bits, place) = state.median, self._bound
        if bits != median.arithmetic.bits:
            place = self.placer(median.arithmetic)
        x: BackendNumber = place(median.value(state.position))
        if self.backend.exports_unchanged:
            return x
        return self.backend.export(x, tracker.needed_bits(state))

    def query_after(self, tracker: Tracker, count: int) -> BackendNumber:
        return self.query(tracker, tracker.locate(count))
