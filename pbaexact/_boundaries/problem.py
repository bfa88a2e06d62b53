"""The arguments that both fits share, read and checked."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from pbaexact._boundaries.box import Bounds, Box, BoxPoint, read_box
from pbaexact._exact import rule
from pbaexact._numbers.backends import FLOAT, Backend, read_backend
from pbaexact._numbers.formatting import brief, exact_text
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.parsing import Number, read_confidence
from pbaexact._numbers.rational import Rational
from pbaexact._state.document import Document
from pbaexact._stats.axes import Interval

_LEAST_BITS = 8  # across a side: with fewer than 256 numbers on it, lines and heights coincide
_GUARD_BITS = 64


@dataclass(frozen=True)
class FitSetting:
    box: Box
    noise: Rational
    confidence: Rational
    backend: Backend

    @cached_property
    def capacity(self) -> float:
        return rule.capacity(self.noise)

    @cached_property
    def risk(self) -> float:
        return float(1 - self.confidence)

    @cached_property
    def offset_bits(self) -> int:
        """The leading bits that all the numbers on a side may have in common."""
        return math.ceil(max(map(_shared_bits, self.box.sides)))

    def bits_across(self, side: Interval) -> float:
        """log2 of how many of the backend's numbers lie on this side of the box."""
        if self.backend.unbounded:
            return math.inf
        return self.backend.exported_bits(0) - max(0.0, _shared_bits(side))

    def exported(self, point: Iterable[Rational], bits: int) -> BoxPoint:
        """In the backend's numbers, to 2^−bits of a side if it can."""
        return tuple(self.backend.export(x, bits + max(0, self.offset_bits)) for x in point)

    def precision(self, bits: int) -> int:
        """What an oracle's mpmath needs, to see all of such a point."""
        if self.backend == FLOAT:
            return 0
        needed = bits + max(0, self.offset_bits)
        return int(min(needed, self.backend.exported_bits(needed))) + _GUARD_BITS

    def saved(self) -> Document:
        return {
            "dim": self.box.dim,
            "bounds": [list(map(exact_text, side)) for side in self.box.sides],
            "noise": exact_text(self.noise),
            "confidence": exact_text(self.confidence),
            "backend": str(self.backend),
        }


def _shared_bits(side: Interval) -> float:
    return (log_abs(side.size) - log_abs(side.width)) / math.log(2)


def read_setting(
    dim: int, bounds: Bounds | None, noise: Number, confidence: Number, backend: str | Backend
) -> FitSetting:
    box, chosen = read_box(dim, bounds), read_backend(backend)
    setting = FitSetting(box, chosen.read_noise(noise), read_confidence(confidence), chosen)
    for side in box.sides:
        fits = chosen.holds(side.width) and chosen.holds(side.size)
        if not fits or setting.bits_across(side) < _LEAST_BITS:
            raise ValueError(
                f"bounds has a side of length {brief(side.width)} from {brief(side.lo)}, which "
                f"backend={str(chosen)!r} cannot resolve; use backend='mpmath' or 'exact'"
            )
    return setting
