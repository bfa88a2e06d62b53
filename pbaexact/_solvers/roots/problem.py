"""What the user asks for, read and checked."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pbaexact._numbers.reading import (
    Number,
    read_confidence,
    read_count,
    read_flag,
    read_integer,
    read_number,
    read_positive,
    read_range,
    shown,
)

Floats: TypeAlias = NDArray[np.float64]
Span: TypeAlias = tuple[float, float]

METHODS = ("auto", "power-one", "batched")
MAX_CALLS = 10_000_000
# These leave room for sums and quotients of x and of the values.
LARGEST = 1e290
SMALLEST = 1e-290


class Goal(NamedTuple):
    """When to stop, from call number `since` on. A resumed run may set a new goal."""

    since: int
    maxfev: int
    xtol: float | None


@dataclass(frozen=True)
class Problem:
    """The arguments that a resumed run must repeat."""

    lo: float
    hi: float
    target: float
    confidence: float
    increasing: bool | None
    integer: bool
    y_range: Span | None
    method: str

    def tolerance(self, goal: Goal, x: float) -> float:
        """The half-width at which an interval near `x` is narrow enough, or cannot shrink."""
        if self.integer:
            return math.floor(goal.xtol or 0) + 0.5
        return max(goal.xtol or 2**-53 * (self.hi - self.lo), 2 * math.ulp(x), 1e-12 * SMALLEST)

    def is_narrow(self, goal: Goal, span: Span) -> bool:
        left, right = span
        return right - left <= 2 * self.tolerance(goal, max(-left, right))

    def midpoint(self, left: float, right: float) -> float:
        half = (right - left) / 2
        return left + (math.floor(half) if self.integer else half)

    def outward(self, x: float) -> Any:
        """`x` as the user sees it. A crossing between whole numbers belongs to the upper one."""
        return math.ceil(x) if self.integer else float(x)

    def read_value(self, value: Any, x: float) -> float:
        """A value of f as a float. Booleans count as 0 and 1."""
        if isinstance(value, np.ndarray) and value.size == 1:
            value = value.item()
        if isinstance(value, float | int | np.floating | np.integer | np.bool_):
            number = value.item() if isinstance(value, np.generic) else value
        else:
            number = read_number(value, f"f({self.outward(x)})")
        least, most = self.y_range or (-LARGEST, LARGEST)
        if abs(number) <= LARGEST and least <= float(number) <= most:
            return float(number)
        if number != number or abs(number) == math.inf:
            fault = "is not a finite number"
        else:
            fault = f"is outside {'y_range=' if self.y_range else 'the limits '}{least, most}"
        raise ValueError(f"f(x)={shown(value)} at x={self.outward(x)} {fault}")


def _read_float(value: Number, name: str) -> float:
    number = read_number(value, name)
    if abs(number) > LARGEST:
        raise ValueError(f"{name}={shown(value)} is past the limit of ±{LARGEST}; rescale it")
    return float(number)


def _read_ends(lo: Number, hi: Number, integer: bool) -> Span:
    read_range(lo, hi)
    for value, name in (lo, "lo"), (hi, "hi"):
        if integer and abs(read_integer(value, name)) > 2**52:
            raise ValueError(f"{name}={shown(value)} is past the limit of ±2**52 for integer=True")
    left, right = _read_float(lo, "lo"), _read_float(hi, "hi")
    if right - left < SMALLEST:
        raise ValueError(
            f"lo={shown(lo)} and hi={shown(hi)} are too close for floats; shift or rescale x"
        )
    return left, right


def _read_y_range(y_range: Any, target: float) -> Span | None:
    if y_range is None:
        return None
    if not isinstance(y_range, tuple | list | np.ndarray) or len(y_range) != 2:
        raise TypeError(f"y_range={shown(y_range)} must be a pair, like (0, 1)")
    least, most = _read_float(y_range[0], "y_range[0]"), _read_float(y_range[1], "y_range[1]")
    if not least < target < most:
        raise ValueError(f"target={target} must lie strictly inside y_range={least, most}")
    return least, most


def read_problem(
    lo: Number,
    hi: Number,
    target: Number,
    confidence: Number,
    increasing: bool | None,
    integer: bool,
    y_range: Any,
    method: str,
) -> Problem:
    if method not in METHODS:
        raise ValueError(f"method={shown(method)} must be one of {', '.join(map(repr, METHODS))}")
    integer = read_flag(integer, "integer")
    level = _read_float(target, "target")
    chance = float(read_confidence(confidence))
    if chance == 1:
        raise ValueError(f"confidence={shown(confidence)} is too close to 1 for floats")
    return Problem(
        *_read_ends(lo, hi, integer),
        target=level,
        confidence=chance,
        increasing=None if increasing is None else read_flag(increasing, "increasing"),
        integer=integer,
        y_range=_read_y_range(y_range, level),
        method=method,
    )


def read_goal(since: int, maxfev: Number, xtol: Number | None) -> Goal:
    budget = read_count(maxfev, "maxfev", 1, MAX_CALLS)
    if xtol is None:
        return Goal(since, budget, None)
    return Goal(since, budget, max(_read_float(read_positive(xtol, "xtol"), "xtol"), math.ulp(0)))
