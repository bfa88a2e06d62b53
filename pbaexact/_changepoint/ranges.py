"""A user's range of integers."""

import math

from pbaexact._changepoint.line import Line
from pbaexact._changepoint.priors import (
    HORIZON,
    LinePrior,
    Unbounded,
    Uniform,
    Weighted,
    WeightsLike,
    read_line_weights,
)
from pbaexact._numbers.parsing import Number, read_integer
from pbaexact._numbers.wording import argument, shown
from pbaexact._state.document import Document
from pbaexact._stats.axes import read_end

_MAX_END_DIGITS = 1_000


def _read_end(value: Number, name: str, outward: int) -> int | float:
    if read_end(value, name, outward) is None:
        return outward * math.inf
    end = int(read_integer(value, name))
    if abs(end) >= 10**_MAX_END_DIGITS:
        raise ValueError(f"{argument(name, value)} is past the limit of {_MAX_END_DIGITS:,} digits")
    return end


class IntegerRange:
    """The `Candidates` from `lo` to `hi`, of which `first` to `last` are within the horizon."""

    def __init__(self, lo: Number, hi: Number, prior: WeightsLike | None) -> None:
        self.lo, self.hi = _read_end(lo, "lo", -1), _read_end(hi, "hi", 1)
        if self.lo >= self.hi:
            raise ValueError(f"{argument('lo', lo)} must be below {argument('hi', hi)}")
        finite = [end for end in (self.lo, self.hi) if isinstance(end, int)]
        origin = finite[0] if finite else 0
        self.first = self.lo if isinstance(self.lo, int) else origin - HORIZON
        self.last = self.hi if isinstance(self.hi, int) else origin + HORIZON
        self._given = None
        self._prior: LinePrior = Uniform() if len(finite) == 2 else Unbounded(origin)
        if prior is not None:
            if len(finite) < 2:
                raise ValueError("prior has one weight per candidate, so lo and hi must be finite")
            self._given = read_line_weights(prior, self.first, self.last)
            if not self._given[1:].any():
                raise ValueError(
                    "prior gives weight to lo alone, where no change can be seen; lower lo by 1"
                )
            self._prior = Weighted(self.first, self._given)

    def space(self) -> Line:
        return Line(self.first, self.last, self._prior)

    def saved(self) -> Document:
        return {"lo": str(self.lo), "hi": str(self.hi), "prior": self._given}

    def read(self, value: object) -> int:
        candidate = value if type(value) is int else int(read_integer(value, "at"))  # type: ignore[arg-type]
        if not self.holds(candidate):
            raise ValueError(
                f"{argument('at', value)} is outside the range from {shown(self.first)} to "
                f"{shown(self.last)}"
            )
        return candidate

    def holds(self, number: object) -> bool:
        return type(number) is int and self.first <= number <= self.last

    def point(self, number: int) -> int:
        return number

    number = saved_point = point
