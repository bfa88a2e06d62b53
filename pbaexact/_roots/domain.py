"""Where f may be asked, and how closely its root is wanted."""

import math
from typing import NamedTuple, TypeAlias

from pbaexact._stats.axes import axis_for

Pair: TypeAlias = tuple[float, float]

MAX_CALLS = 10_000_000
# These limits leave room for sums and quotients of points and of values.
LARGEST = 1e290
SMALLEST = 1e-290
# Floats hold every half of a whole number up to here.
LARGEST_WHOLE = 2**52
# A positive range has several decades if its ends differ by more than this factor.
_SEVERAL_DECADES = 100


class Goal(NamedTuple):
    """When to stop. A resumed run may set another goal."""

    maxfev: int
    xtol: float | None
    confidence: float


class Domain:
    """The range from `lo` to `hi`. Its `ends` are the least and greatest x that may be asked.

    Until a crossing is clear, the search uses the `scanning_axis` in place of the `axis`. That is
    logarithmic on a positive range of several decades, since f may cross within any one of them
    and fade on both sides, as a difference of two failure rates does.
    """

    def __init__(self, lo: float, hi: float, integer: bool, prior: str | None) -> None:
        self.lo = lo
        self.hi = hi
        self.integer = integer
        self.axis = axis_for(lo, hi, prior)
        spans_decades = lo > 0 and hi > _SEVERAL_DECADES * lo
        self.scanning_axis = axis_for(lo, hi, "log") if spans_decades else self.axis
        limit = float(LARGEST_WHOLE) if integer else LARGEST
        self.ends = max(lo, -limit), min(hi, limit)

    def nearest(self, x: float) -> float:
        """Return the point nearest to x that may be asked."""
        x = min(max(x, self.ends[0]), self.ends[1])
        return float(round(x) if self.integer else x)

    def reported(self, x: float) -> float:
        """Return x as the user sees it. A crossing between whole numbers belongs to the upper."""
        return math.ceil(x) if self.integer and math.isfinite(x) else float(x)

    def tolerance(self, goal: Goal, x: float) -> float:
        """Return the half-width at which an interval near x is narrow enough, or cannot shrink."""
        if self.integer:
            return math.floor(goal.xtol or 0) + 0.5
        # Without xtol, the floats near the range's size set it, or a root at 0 would never end.
        wanted = goal.xtol or 2**-53 * self.axis.unit
        return max(wanted, 2 * math.ulp(x), 1e-12 * SMALLEST)

    def is_narrow(self, goal: Goal, left: float, right: float) -> bool:
        """Return whether an interval is within the tolerance."""
        return right - left <= 2 * self.tolerance(goal, max(-left, right))

    def is_within_half(self, left: float, right: float) -> bool:
        """Return whether an interval is at most half of the range, measured along the axis."""
        return 2 * self.axis.length(left, right) <= self.axis.length(self.lo, self.hi)
