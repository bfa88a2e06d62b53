"""The steps of `fit_boundary`, as its log holds them."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from pbaexact._boundaries.check import read_spots
from pbaexact._boundaries.fitting import Probing
from pbaexact._boundaries.smooth.needs import Outliers
from pbaexact._boundaries.smooth.record import WIDEST_SCALE
from pbaexact._boundaries.smooth.schedule import Review
from pbaexact._engine.strategy import Saved
from pbaexact._numbers.arrays import Floats, Indices


class Starting(NamedTuple):
    kind: str
    shape: list[int]


class Searching(NamedTuple):
    kind: str
    lines: Indices
    review: Review | None


class Refining(NamedTuple):
    kind: str
    review: Review
    axis: int
    centres: Floats
    scales: Floats


class EdgeTesting(NamedTuple):
    kind: str
    lines: Indices


class Checking(NamedTuple):
    kind: str
    degrees: list[int]
    error: float
    shares: Floats
    above: list[int]


SmoothPlan: TypeAlias = Starting | Searching | Refining | EdgeTesting | Checking | Probing
_PLANS = {
    "start": Starting,
    "search": Searching,
    "refine": Refining,
    "edges": EdgeTesting,
    "check": Checking,
    "probe": Probing,
}


def _are_lines(lines: Indices, size: int) -> bool:
    within = lines.dtype.kind == "i" and bool(((lines >= 0) & (lines < size)).all())
    return within and np.unique(lines).shape == lines.shape


def _is_sound(plan: SmoothPlan, axes: int, shape: Sequence[int], budget: int) -> bool:
    match plan:
        case Starting(_, first):
            return len(first) == axes and min(first) > 1 and math.prod(first) <= budget
        case Searching(lines=lines) | EdgeTesting(lines=lines):
            return len(lines) > 0 and _are_lines(lines, math.prod(shape))
        case Refining(axis=axis, centres=centres, scales=scales):
            scaled = 0 < scales.min() <= scales.max() <= WIDEST_SCALE
            return axis in range(axes) and bool(scaled and np.isfinite(centres).all())
        case Checking(_, degrees, error, shares, above):
            read_spots(shares, above, axes)
            pairs = zip(degrees, shape, strict=True)
            return error > 0 and all(degree in range(nodes) for degree, nodes in pairs)
    return True


def read_smooth_plan(saved: Saved, axes: int, shape: Sequence[int], budget: int) -> SmoothPlan:
    """`shape` is the grid's at that point of the log."""
    plan: SmoothPlan = _PLANS[saved[0]](*saved)
    sound = _is_sound(plan, axes, shape, budget)
    if isinstance(plan, Searching | Refining) and plan.review is not None:
        level, (lines, weights) = plan.review
        sound = sound and _are_lines(lines, math.prod(shape)) and weights.shape == lines.shape
        plan = plan._replace(review=Review(float(level), Outliers(lines, weights)))
    if not sound:
        raise ValueError(f"its log has a step {plan.kind!r} that does not fit the grid")
    return plan
