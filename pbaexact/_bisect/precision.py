"""The numbers that an oracle gets, and the working precision that it gets with them."""

import math
import weakref
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from pbaexact._bisect.domain import Domain
from pbaexact._bisect.dyadic import Dyadic, magnitude, rounded_down, rounded_up
from pbaexact._bisect.goal import Tolerance
from pbaexact._bisect.rounding import FLOAT_BITS, Watch, unwatched
from pbaexact._engine.strategy import Questions
from pbaexact._numbers.backends import FLOAT, Backend, BackendNumber, Exact
from pbaexact._numbers.precision import WorkingPrecision
from pbaexact._numbers.rational import Rational

# Floats resolve a tolerance of 32 of their spacings: relative to x, and near 0 where they are even.
_LEAST_RELATIVE_TOLERANCE = Rational(1, 2**47)
_LEAST_ABSOLUTE_TOLERANCE = Rational(1, 2**1069)
_LARGEST_FLOAT = Rational(10**307)

# These bits are for an oracle's own rounding errors and for mild cancellation.
_GUARD_BITS = 96
# To set the precision at finer steps than this would cost more time than it saves.
_PRECISION_STEP = 32


@dataclass(frozen=True)
class Auto(Exact):
    """The backend "auto": floats where |x| is from `least` to `most`, and fractions elsewhere."""

    name = "auto"
    least: float = math.inf
    most: float = 0.0

    @classmethod
    def resolving(cls, tolerance: Tolerance, size: Rational) -> Self:
        """Return the one that uses floats where they resolve the tolerance, in a range this big."""
        most = _LARGEST_FLOAT
        if tolerance.rtol < _LEAST_RELATIVE_TOLERANCE:
            most = min(most, tolerance.xtol / _LEAST_RELATIVE_TOLERANCE)
        if tolerance.cap is not None:
            most = min(most, tolerance.cap / _LEAST_RELATIVE_TOLERANCE)
        if size > float(most) or not FLOAT.holds(size):
            return cls()
        if tolerance.at(Rational(0)) >= _LEAST_ABSOLUTE_TOLERANCE:
            return cls(0.0, float(most))
        if not tolerance.rtol:
            return cls()
        return cls(float(min(_LEAST_ABSOLUTE_TOLERANCE / tolerance.rtol, 1)), float(most))

    def export(self, value: Rational, needed: float) -> BackendNumber:
        if self.least == math.inf or abs(value) > _LARGEST_FLOAT:
            return value
        rounded = float(value)
        return rounded if self.least <= abs(rounded) <= self.most or rounded == value else value

    def rounds(self, x: Rational) -> bool:
        """Return whether points near x are rounded to floats."""
        return self.least < math.inf and self.least <= abs(x) <= self.most


class PrecisionGuard:
    """Chooses the working precision by Ziv's strategy, and hands out points at that precision.

    The precision follows the bits that are resolved, so early calls are cheap. Tests run higher
    than the search, since a threshold that rounding made moves with the precision, and a root does
    not. When a check fails, the bits of precision for each resolved bit are doubled.
    """

    def __init__(self, domain: Domain, backend: Backend) -> None:
        self.backend = backend
        self.resolved_bits = 0
        self.search_bits = 0
        self.test_bits = 0
        self._bits_per_resolved_bit = 1
        self._ends = domain.ends
        self._log2_size = magnitude(domain.size) + 1
        # A step strictly between these short numbers needs no slow comparison with the exact ends.
        self._coarse_exponent = self._log2_size - FLOAT_BITS
        self._coarse_lo = rounded_up(self._ends.lo, self._coarse_exponent).mantissa
        self._coarse_hi = rounded_down(self._ends.hi, self._coarse_exponent).mantissa
        self._update()

    def bits_to_resolve(self, log2_length: float, log2_size: float = -math.inf) -> float:
        """Return the bits that resolve a length in this range, near a point of this size."""
        return max(log2_size, self._log2_size) - log2_length

    def resolve(self, bits: float) -> None:
        """Note that so many bits have begun to matter."""
        if bits > self.resolved_bits:
            self.resolved_bits = math.ceil(int(bits) / _PRECISION_STEP) * _PRECISION_STEP
            self._update()

    def double(self) -> None:
        self._bits_per_resolved_bit *= 2
        self._update()

    def _update(self) -> None:
        if self.backend == FLOAT:
            return
        most = math.inf
        if not self.backend.unbounded:
            most = self.backend.exported_bits(0) + _PRECISION_STEP
        bits = self._bits_per_resolved_bit * self.resolved_bits + _GUARD_BITS
        self.search_bits = int(min(bits, most))
        self.test_bits = int(min(bits * 3 // 2, most))

    def significant_bits(self, x: Rational) -> float:
        """Return the number of significant bits in a query near x."""
        if isinstance(self.backend, Auto) and self.backend.rounds(x):
            return FLOAT_BITS
        return math.inf if self.backend.unbounded else self.backend.exported_bits(0)

    def export(self, x: Rational) -> BackendNumber:
        """Return x as the oracle and the user get it."""
        return self.backend.export(x, self.resolved_bits + _GUARD_BITS)

    def export_step(self, point: Dyadic) -> BackendNumber:
        """Note that a step's last bit has begun to matter, and `export` it, cut to the range."""
        length = point.mantissa.bit_length()
        if length > self.resolved_bits or self._log2_size - point.exponent > self.resolved_bits:
            self.resolve(max(length, self._log2_size - point.exponent))
        x = point.exact()
        if not self._coarse_lo < point.mantissa_at(self._coarse_exponent) < self._coarse_hi:
            x = self._ends.clipped(x)
        return self.export(x)


class AskTellPrecision:
    """Does between `ask` and `tell` what the driver does around a call.

    It raises the working precision while long points are open, and watches for rounding.
    """

    def __init__(self) -> None:
        self._precision = WorkingPrecision()
        self._watch: Watch | None = None
        # A search may be dropped with a question open.
        weakref.finalize(self, self._precision.set, 0)

    def __reduce__(self) -> tuple[object, ...]:
        return AskTellPrecision, ()

    def raise_for(self, questions: Iterable[Questions[BackendNumber]]) -> None:
        """Give these questions their precision. If there are none, restore the user's own."""
        bits = (one.precision for one in questions if not isinstance(one.points[0], float))
        self._precision.set(max(bits, default=0))

    def watched(self, question: Questions[BackendNumber]) -> BackendNumber:
        """Return the point of the only open question, and watch it if its test wants that."""
        x: BackendNumber = question.points[0]
        if not question.watcher:
            return x
        if self._watch is None or self._watch.x != x:
            self._watch = Watch(x, question.precision)
        return self._watch.x

    def noted(self, answer: object, question: Questions[BackendNumber] | None) -> object:
        """Return the answer, with what was seen of its making if its test wants to know."""
        watch, self._watch = self._watch, None
        if watch:
            watch.stop()
        if question is None or not question.watcher:
            return answer
        if watch is None or watch.x != question.points[0]:
            return unwatched(answer, question.points[0])
        return watch.noted(answer)
