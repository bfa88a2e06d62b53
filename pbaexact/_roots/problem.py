"""What the user asks for, read and checked."""

import math
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from pbaexact._engine.strategy import Saved
from pbaexact._numbers.parsing import (
    Number,
    read_confidence,
    read_count,
    read_flag,
    read_integer,
    read_number,
    read_positive,
    read_range,
)
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.wording import argument, shown
from pbaexact._state.document import Document
from pbaexact._stats.axes import Axis, axis_for, read_end

Span: TypeAlias = tuple[float, float]

METHODS = ("auto", "power-one", "batched", "spatial")
MAX_CALLS = 10_000_000
# These leave room for sums and quotients of x and of the values.
LARGEST = 1e290
SMALLEST = 1e-290
LARGEST_WHOLE = 2**52  # floats hold every half of a whole number up to here


class Goal(NamedTuple):
    """When to stop. A resumed run may set another goal."""

    maxfev: int
    xtol: float | None
    confidence: float


@dataclass(frozen=True)
class Problem:
    """The arguments that a resumed run must repeat."""

    lo: float
    hi: float
    target: float
    increasing: bool | None
    integer: bool
    y_range: Span | None
    prior: str | None
    method: str

    @cached_property
    def ends(self) -> Span:
        """The least and the greatest x that may be asked."""
        limit = float(LARGEST_WHOLE) if self.integer else LARGEST
        return max(self.lo, -limit), min(self.hi, limit)

    @cached_property
    def axis(self) -> Axis:
        return axis_for(self.lo, self.hi, self.prior)

    def tolerance(self, goal: Goal, x: float) -> float:
        """The half-width at which an interval near `x` is narrow enough, or cannot shrink."""
        if self.integer:
            return math.floor(goal.xtol or 0) + 0.5
        return max(goal.xtol or 2**-53 * self.axis.unit, 2 * math.ulp(x), 1e-12 * SMALLEST)

    def is_narrow(self, goal: Goal, span: Span) -> bool:
        left, right = span
        return right - left <= 2 * self.tolerance(goal, max(-left, right))

    def is_within_half(self, left: float, right: float) -> bool:
        """Whether this much is at most half of the range, on the scale of the search."""
        mark = self.axis.forward
        return bool(2 * (mark(right) - mark(left)) <= mark(self.hi) - mark(self.lo))

    def nearest(self, x: float) -> float:
        """The point nearest to `x` that may be asked."""
        x = min(max(x, self.ends[0]), self.ends[1])
        return float(round(x) if self.integer else x)

    def outward(self, x: float) -> float:
        """`x` as the user sees it. A crossing between whole numbers belongs to the upper one."""
        return math.ceil(x) if self.integer and math.isfinite(x) else float(x)

    def read_value(self, value: Saved, x: float) -> float:
        """A value of f as a float. Booleans count as 0 and 1."""
        if np.ma.is_masked(value):
            raise ValueError(f"f(x) at x={self.outward(x)} is masked, which is not a number")
        if isinstance(value, np.ndarray | np.generic) and value.size == 1:
            value = value.item()
        number: Rational | float
        if isinstance(value, float | int):
            number = value
        elif np.ndim(value) == 0 and value in (math.inf, -math.inf):
            number = float(value)
        else:
            number = read_number(value, f"f({self.outward(x)})")
        least, most = self.y_range or (-math.inf, math.inf)
        if least <= (size := _as_float(number)) <= most:
            return size
        fault = "is not a number" if math.isnan(size) else f"is outside y_range={least, most}"
        raise ValueError(f"f(x)={shown(value)} at x={self.outward(x)} {fault}")

    def saved(self) -> Document:
        # JSON has no infinity.
        ends = {name: repr(end) for name in ("lo", "hi") if math.isinf(end := getattr(self, name))}
        return asdict(self) | ends


def _as_float(number: Rational | float) -> float:
    """Past the limit, only the sign counts."""
    return math.inf if number > LARGEST else -math.inf if number < -LARGEST else float(number)


def read_float(value: Number, name: str) -> float:
    number = read_number(value, name)
    if abs(number) > LARGEST:
        raise ValueError(f"{argument(name, value)} is past the limit of ±{LARGEST}; rescale it")
    return float(number)


def _read_end(value: Number, name: str, outward: int, integer: bool) -> float:
    if read_end(value, name, outward) is None:
        return outward * math.inf
    if integer and abs(read_integer(value, name)) > LARGEST_WHOLE:
        raise ValueError(f"{argument(name, value)} is past the limit of ±2**52 for integer=True")
    return read_float(value, name)


def _read_ends(lo: Number, hi: Number, integer: bool, prior: str | None) -> Span:
    left, right = _read_end(lo, "lo", -1, integer), _read_end(hi, "hi", 1, integer)
    if right - left < math.inf:
        read_range(lo, hi)
    if right - left < SMALLEST:
        raise ValueError(
            f"{argument('lo', lo)} and {argument('hi', hi)} are too close for floats; "
            "shift or rescale x"
        )
    if prior is not None and not (isinstance(prior, str) and prior == "log"):
        raise ValueError(f"{argument('prior', prior)} must be None or 'log'")
    if prior and left < SMALLEST:
        raise ValueError(f"prior='log' needs lo above 0, not {argument('lo', lo)}")
    return left, right


def _read_y_range(y_range: object, target: float) -> Span | None:
    if y_range is None:
        return None
    if not isinstance(y_range, tuple | list | np.ndarray) or len(y_range) != 2:
        raise TypeError(f"y_range={shown(y_range)} must be a pair, like (0, 1)")
    least, most = read_float(y_range[0], "y_range[0]"), read_float(y_range[1], "y_range[1]")
    if not least < target < most:
        raise ValueError(f"target={target} must lie strictly inside y_range={least, most}")
    return least, most


def read_problem(
    lo: Number,
    hi: Number,
    target: Number,
    increasing: bool | None,
    integer: bool,
    y_range: object,
    prior: str | None,
    method: str,
) -> Problem:
    if method not in METHODS:
        raise ValueError(
            f"{argument('method', method)} must be one of {', '.join(map(repr, METHODS))}"
        )
    integer, level = read_flag(integer, "integer"), read_float(target, "target")
    return Problem(
        *_read_ends(lo, hi, integer, prior),
        target=level,
        increasing=None if increasing is None else read_flag(increasing, "increasing"),
        integer=integer,
        y_range=_read_y_range(y_range, level),
        prior=prior,
        method=method,
    )


def read_goal(maxfev: Number, xtol: Number | None, confidence: Number) -> Goal:
    budget, chance = read_count(maxfev, "maxfev", 1, MAX_CALLS), float(read_confidence(confidence))
    if chance == 1:
        raise ValueError(f"{argument('confidence', confidence)} is too close to 1 for floats")
    if xtol is None:
        return Goal(budget, None, chance)
    return Goal(budget, max(read_float(read_positive(xtol, "xtol"), "xtol"), math.ulp(0)), chance)
