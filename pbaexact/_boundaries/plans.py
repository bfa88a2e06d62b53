"""The plans of both fits, as a state file holds them.

A plan has its points, or all that fixes them by untuned arithmetic, and a check has its claim and
its risks. So a saved search means the same whatever the constants of the locators are.

A plan that sets up probes asks the first of them once. `bits` is the precision of its points, for a
backend that rounds them.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pbaexact._engine.strategy import Saved
from pbaexact._numbers.arrays import Floats
from pbaexact._numbers.parsing import MAX_ANSWERS

LineNumbers: TypeAlias = NDArray[np.int32]


class AskProbes(NamedTuple):
    """Ask these of the probes that were set up last."""

    kind: str
    probes: list[int]


# The plans of `fit_boundary` are in unit coordinates.


class StartGrid(NamedTuple):
    """Lay a grid of lines with so many nodes along each axis, and ask each line at 1/2."""

    kind: str
    shape: list[int]


class AskLines(NamedTuple):
    """Ask each of these lines at its median, since `Lines` can take an answer nowhere else."""

    kind: str
    lines: LineNumbers
    heights: Floats


class RefineGrid(NamedTuple):
    """Put a new line between each two along an axis, and ask it. `Priors` has the next fields."""

    kind: str
    axis: int
    edges: Floats
    tails: Floats
    heights: Floats


class ProbeEdges(NamedTuple):
    """Set up probes at these points on the floor or the ceiling."""

    kind: str
    points: Floats
    risk: float
    false_alarm: float


class CheckGrid(NamedTuple):
    """Claim that the boundary is within `error` of the `Interpolant` of `values` and `degrees`.

    Of so many `spots`, those at `points` are probed. The others lie beyond the edge of the box,
    which the boundary leaves on the lines `outside`. `noisier` says that the lines' answers have
    refuted the declared noise.
    """

    kind: str
    purse_share: float
    values: Floats
    degrees: list[int]
    error: float
    spots: int
    points: Floats
    above: list[int]
    spot_risk: float
    false_alarm: float
    outside: LineNumbers
    observed_noise: float
    noisier: bool


# The plans of `fit_hyperplane` have exact numbers as text.


class Scout(NamedTuple):
    """Set up probes that the boundary is between two heights, over each base point."""

    kind: str
    bases: list[list[str]]
    heights: list[str]
    risk: float
    false_alarm: float
    bits: int


class StartAnchors(NamedTuple):
    """Start a line over each anchor, and ask it. `inside` says that the boundary crosses them."""

    kind: str
    anchors: list[list[str]]
    inside: bool
    bits: int


class AskAnchors(NamedTuple):
    """Ask each line at the paper's query after its answers so far and those in its path."""

    kind: str
    lines: list[int]
    paths: list[str]
    bits: int


class Estimate(NamedTuple):
    """The unit height numerator/2^height_bits, good to 2^−margin_bits. The text is hexadecimal."""

    numerator: str
    height_bits: int
    margin_bits: int


class CheckPlane(NamedTuple):
    """Claim the plane through the anchors' estimates. A corner has a 0 or a 1 for each axis."""

    kind: str
    purse_share: float
    estimates: list[Estimate]
    corners: list[str]
    spots: Floats
    above: list[int]
    spot_risk: float
    false_alarm: float
    bits: int


class ProbeRounding(NamedTuple):
    """Set up the refuted probe again, allowing each anchor this error relative to the heights."""

    kind: str
    slack: str
    false_alarm: float
    bits: int


GridPlan: TypeAlias = StartGrid | AskLines | RefineGrid | ProbeEdges | CheckGrid | AskProbes
PlanePlan: TypeAlias = Scout | StartAnchors | AskAnchors | CheckPlane | ProbeRounding | AskProbes

_GRID_PLANS = {
    "start": StartGrid,
    "search": AskLines,
    "refine": RefineGrid,
    "edges": ProbeEdges,
    "check": CheckGrid,
    "probe": AskProbes,
}
_PLANE_PLANS = {
    "scout": Scout,
    "anchor": StartAnchors,
    "search": AskAnchors,
    "check": CheckPlane,
    "rounding": ProbeRounding,
    "probe": AskProbes,
}


def _are_unit(numbers: Floats, *shape: int) -> bool:
    return numbers.shape == shape and bool(((numbers >= 0) & (numbers <= 1)).all())


def _are_lines(lines: LineNumbers, size: int) -> bool:
    numbers = lines.tolist()
    distinct = len(set(numbers)) == len(numbers)
    return lines.dtype.kind == "i" and distinct and all(0 <= line < size for line in numbers)


def _are_chances(*numbers: float) -> bool:
    return all(0 < number < 1 for number in numbers)


def _fits_grid(plan: GridPlan, axes: int, shape: tuple[int, ...], budget: int) -> bool:
    size = math.prod(shape)
    match plan:
        case StartGrid():
            return (
                len(plan.shape) == axes and min(plan.shape) > 1 and math.prod(plan.shape) <= budget
            )
        case AskLines():
            count = len(plan.lines)
            return count > 0 and _are_lines(plan.lines, size) and _are_unit(plan.heights, count)
        case RefineGrid() if plan.axis in range(len(shape)):
            count = size - size // shape[plan.axis]
            return (
                _are_unit(plan.heights, count)
                and _are_unit(plan.edges, len(plan.tails), count, 2)
                and _are_chances(plan.tails.min(), 2 * plan.tails.max())
            )
        case ProbeEdges():
            in_box = _are_unit(plan.points, len(plan.points), axes + 1)
            return in_box and _are_chances(plan.risk, plan.false_alarm)
        case CheckGrid():
            degrees_and_nodes = zip(plan.degrees, shape, strict=True)
            return (
                _are_unit(plan.values, *shape)
                and all(degree in range(nodes) for degree, nodes in degrees_and_nodes)
                and plan.error > 0
                and 0 < len(plan.above) <= plan.spots
                and _are_unit(plan.points, len(plan.above), axes + 1)
                and set(plan.above) <= {0, 1}
                and _are_chances(plan.spot_risk, plan.false_alarm)
                and _are_lines(plan.outside, size)
            )
    return isinstance(plan, AskProbes)


def read_grid_plan(saved: Saved, axes: int, shape: tuple[int, ...], budget: int) -> GridPlan:
    """Return a file's plan. `shape` is that of the grid at this point of the log."""
    plan: GridPlan = _GRID_PLANS[saved[0]](*saved)
    if not _fits_grid(plan, axes, shape, budget):
        raise ValueError(f"its log has a step {plan.kind!r} that does not fit the grid")
    return plan


def read_plane_plan(saved: Saved, axes: int, calls: int) -> PlanePlan:
    """Return a file's plan, which comes after so many calls."""
    plan: PlanePlan = _PLANE_PLANS[saved[0]](*saved)
    sound = isinstance(plan, AskProbes) or plan.bits in range(1, MAX_ANSWERS)
    if isinstance(plan, CheckPlane):
        estimates = [Estimate(*fields) for fields in plan.estimates]
        plan = plan._replace(estimates=estimates)
        # An answer gives at most one bit. The limit keeps a damaged file from filling the memory.
        most_bits = calls + plan.bits
        sound = (
            sound
            and all(0 <= each.margin_bits <= each.height_bits <= most_bits for each in estimates)
            and all(len(corner) == axes and set(corner) <= {"0", "1"} for corner in plan.corners)
            and _are_unit(plan.spots, len(plan.above), axes)
            and set(plan.above) <= {0, 1}
            and _are_chances(plan.spot_risk, plan.false_alarm)
        )
    if not sound:
        raise ValueError(f"its log has a step {plan.kind!r} that does not fit the box")
    return plan
