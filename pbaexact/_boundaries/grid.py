"""The locator of `fit_boundary`: which lines to ask, when to refine the grid, and what to claim.

These choices decide how good a fit is. Only the check makes it a success. Heights are in unit
coordinates throughout.

The lines are searched until their mean need falls to a target. A review then weighs each line by
how far it stands out, and either lowers the target or recommends a finer grid.
"""

import math
from typing import NamedTuple

import numpy as np

from pbaexact._boundaries.box import Box
from pbaexact._boundaries.interpolation import Interpolant, leave_one_out, midpoints
from pbaexact._boundaries.lines import LineGrid, Priors
from pbaexact._exact import rule
from pbaexact._numbers.arrays import Floats, Indices
from pbaexact._numbers.rational import Rational

# A line resolves this many bits less than its numbers have. The rest go in rounding.
_ROUNDING_BITS = 3
# With so many nats, a line that has no forecast is found to about a thousandth.
_LEAST_NATS = 8
# Lines beyond the corners must get more. Otherwise small budgets claim 1.5 times the error.
_FIRST_GRID_NATS = 12
# The first grid has so many nodes on an axis if it can, since on three a whole wave looks flat.
_NODES_FOR_A_SHAPE = 5
# Beyond this degree, the rim magnifies the lines' errors too much. `smoothness` may ask for more.
_HIGHEST_DEGREE = 15

# Until the mean need is below this, the estimates say nothing of the boundary's shape.
_FIRST_TARGET = 0.02
# A review lowers the target by at least this factor, so that reviews are few.
_TARGET_STEP = 1.5
# The lines get this much more precise than the grid before it is refined. With less, their own
# errors would pass for roughness.
_LINES_AHEAD = 3
# A grid is refined only if each new line can get so many nats. With 3, kinks err 29% more.
_NATS_IF_MEASURED = 2
# Where the grid's error is only a guess, the forecasts may be far better than their scales say, and
# a short search would spoil them. With 2, a boundary that is flat along some axes errs 60% more.
_NATS_IF_GUESSED = 5
# A boundary is taken to be at least this rough, at the smoothness that the user names or that a few
# nodes can show. Otherwise a wave that vanishes at the nodes would pass for flat.
_LEAST_ROUGHNESS = 0.01
# A round takes at most this part of the calls left, so that a lost line can still get many. Without
# it the claimed error of long runs is three times as large.
_LAST_ROUNDS = 16
# A line that stands out on a true kink costs at most the logarithm of this, 7 nats, more.
_MOST_WEIGHT = 1000

# A forecast has edges at these multiples of its scale, with these masses beyond them on each side.
# Its tails are heavy enough that a forecast which is far out costs only a few more answers.
_FORECAST_EDGES = np.array([2.0**17, 1024, 32, 4, 1])
_FORECAST_TAILS = np.array([0, 2.0**-22, 2.0**-15, 0.03, 0.2])
# Each side has this mass more, over its length in scales. A line that runs toward it is then seen
# to be lost long before its median arrives. Without it, boundaries with jumps err 40% more.
_FAR_MASS = 1 / 32
# A wider forecast would leave no room for its tails.
_WIDEST_FORECAST = 1 / 8

# A kink in the middle of a cell errs three times as much as its residuals say.
_SAFETY = 3
# Leaving a node out doubles a gap. On a smooth boundary, the worst error grows 4 to 7 times.
_RESIDUAL_OVER_ERROR = 5
# Higher differences than this magnify the lines' errors until they hide a cusp.
_CUSP_ORDER = 4

# A line is pressed against the floor or the ceiling if it is within both of these distances. One
# with no root to find ends more than k spreads from the edge about once in 3·k times.
_EDGE_SPREADS = 32
_EDGE_GAP = 1 / 16
# Within this many spreads of its estimate, a line has been drawn toward its own wrong answers.
_CLEAR_SPREADS = 8


class AxisFit:
    """The best degree along the last axis of `values`, chosen by leave-one-out residuals.

    `residuals` has one for each node, at `judged_degree`. A rim node has that of its neighbour.
    """

    def __init__(self, values: Floats, highest: int) -> None:
        self._values = values
        nodes = values.shape[-1]
        if nodes == 2:
            # No node can be left out, so guess a bend of half the slope.
            self.degree = min(1, highest)
            self.judged_degree = 0
            self.residuals = np.abs(np.diff(values)).repeat(2, axis=-1) / 8
            return
        # One difference alone may vanish by symmetry, so a degree above 1 is judged by two or more.
        top = min(highest, max(1, nodes - 3))
        # An even degree is no better than the odd one below it, unless it is the last.
        candidates = leave_one_out(values, [*range(1, top, 2), top])
        scores = {degree: residuals.sum() for degree, residuals in candidates.items()}
        self.degree = self.judged_degree = min(scores, key=scores.__getitem__)
        inner = candidates[self.degree]
        self.residuals = np.concatenate([inner[..., :1], inner, inner[..., -1:]], axis=-1)
        # If the highest degree that can be judged wins clearly, higher ones are likely better yet.
        # Without this, polynomials on few nodes err a third more.
        if all(2 * scores[top] < scores[degree] for degree in scores if degree != top):
            self.degree = min(highest, nodes - 1)

    def cell_errors(self) -> Floats:
        """Estimate the error in the middle of each cell, for a smooth boundary."""
        means = (self.residuals[..., 1:] + self.residuals[..., :-1]) / 2
        return means / _RESIDUAL_OVER_ERROR

    def largest_error(self) -> float:
        """Estimate the error in the worst cell, whether the boundary is smooth or not."""
        nodes = self._values.shape[-1]
        if nodes == 2:
            return float(self.residuals.max())
        if_smooth = self.residuals.max() / _RESIDUAL_OVER_ERROR
        # Two degrees higher, a smooth boundary's residuals are far smaller, and a kink's are not.
        order = max(self.judged_degree + 1, min(self.judged_degree + 3, nodes - 2))
        at_a_kink = np.abs(np.diff(self._values, order)).max() / math.comb(order, order // 2)
        return float(max(if_smooth, at_a_kink, self._cusp()))

    def _cusp(self) -> float:
        """Estimate the error at a cusp on the rim, such as a square root's.

        A rim node cannot be left out, so a cusp shows only in the outermost difference. Without
        this, `error` is too small for half of all such boundaries.
        """
        order = min(self.judged_degree + 1, _CUSP_ORDER)
        if self._values.shape[-1] < order + 3:
            return 0.0
        both_ends = np.stack([self._values, self._values[..., ::-1]])[..., : order + 3]
        sizes = np.abs(np.diff(both_ends, order))
        return float((sizes[..., 0] / 2 - 2 * sizes[..., 1:].max(axis=-1)).max())


def forecast(centres: Floats, scales: Floats) -> Priors:
    """Return the priors of new lines, each around its centre and about as wide as its scale."""
    scales = np.minimum(scales, _WIDEST_FORECAST)[:, None]
    centres = np.clip(centres[:, None], scales, 1 - scales)
    to_the_box = np.array([0.0, 1.0]) - centres
    offsets = _FORECAST_EDGES[:, None, None] * scales
    # The harmonic sum keeps the edges inside the box, and apart.
    edges = centres + offsets * to_the_box / (offsets + np.abs(to_the_box))
    tails = _FORECAST_TAILS[:, None, None] + _FAR_MASS * scales / np.abs(to_the_box)
    # The log holds these, and single precision is enough for a mass.
    return Priors(edges, tails.astype(np.float32))


class Refinement(NamedTuple):
    axis: int
    priors: Priors


class GridLocator:
    def __init__(self, box: Box, noise: Rational, smoothness: float | None) -> None:
        self._box = box
        self._smoothness = smoothness
        self._capacity = rule.capacity(noise)
        bits = min(53, box.side_bits[-1]) - _ROUNDING_BITS
        # This is the least spread at which a line can still take a step.
        self._resolution = float(2**-bits / (1 - 2 * noise))
        self._target = _FIRST_TARGET
        self._weights = np.ones(0)
        self.refinement: Refinement | None = None

    def least_calls(self) -> int:
        """Return the calls for a short search at each corner of the base."""
        corners = 1 << len(self._box.base)
        return math.ceil(corners * _LEAST_NATS / self._capacity)

    def first_shape(self, calls: int, workers: int) -> list[int]:
        """Return a grid with as many lines as the calls could resolve in full.

        It has more, to show a shape or to keep the workers busy, if each still gets a good search.
        """
        nats = calls * self._capacity
        shape = [2] * len(self._box.base)
        wanted = max(_NODES_FOR_A_SHAPE ** len(shape), 2 * workers)
        affordable = nats / _FIRST_GRID_NATS
        most_lines = max(nats / -math.log(self._resolution), min(wanted, affordable))
        while True:
            axis = shape.index(min(shape))
            # After four cells come nine. Common waves such as sin(16πx) vanish at every node of
            # 8 or 16 cells, and the calls would be spent on a flat fit.
            cells = shape[axis] - 1
            finer = shape.copy()
            finer[axis] = 1 + (9 if cells == 4 else 2 * cells)
            if math.prod(finer) > most_lines or not self._can_halve(axis, shape[axis]):
                return shape
            shape = finer

    def _can_halve(self, axis: int, nodes: int) -> bool:
        return math.log2(nodes) + 1 < self._box.side_bits[axis]

    def add_lines(self, count: int) -> None:
        """Take note that the grid has been started or refined."""
        self._weights = np.concatenate([self._weights, np.ones(count)])
        self.refinement = None

    def _needs(self, grid: LineGrid) -> Floats:
        """Return how much each line stands to gain from a call."""
        needs = grid.spreads * self._weights
        needs[grid.spreads <= self._resolution] = 0
        return needs

    def choose_lines(self, grid: LineGrid, workers: int, calls: int) -> Indices:
        """Return the free lines with over half the mean need, or more if workers would be idle.

        With equal calls for all, the few lines that are lost would rule the error.
        """
        needs = self._needs(grid)
        most = min(calls, max(workers, 2, calls // _LAST_ROUNDS))
        free = ~grid.busy
        lines: Indices = (free & (needs > needs.sum() / (2 * len(needs)))).nonzero()[0]
        if len(lines) < workers:
            lines = (free & (needs > 0)).nonzero()[0]
            most = min(most, workers)
        if len(lines) > most:
            lines = np.sort(lines[np.argpartition(needs[lines], -most)[-most:]])
        return lines

    def _axis_fits(self, grid: LineGrid) -> list[AxisFit]:
        highest = _HIGHEST_DEGREE if self._smoothness is None else int(self._smoothness)
        axes = range(grid.numbers.ndim)
        return [AxisFit(grid.along(axis, grid.medians), highest) for axis in axes]

    def update(self, grid: LineGrid, calls: int) -> None:
        """Review the grid if the lines have reached the target. So many calls are left for them."""
        if self._needs(grid).sum() <= self._target * len(self._weights):
            self.review(grid, calls)

    def review(self, grid: LineGrid, calls: int) -> None:
        """Set the lines' weights and the next target, and `refinement` if one is due."""
        self.refinement = None
        fits = self._axis_fits(grid)
        self._weigh_lines(grid, fits)
        need = float(self._needs(grid).mean())
        if need > _TARGET_STEP * self._target:
            return  # Lost lines come first, or they would pass for roughness.
        spread = float(grid.spreads.mean())
        errors_by_axis = self._refinable_axes(grid, fits, calls)
        if not errors_by_axis:
            self._target = need / _TARGET_STEP**2
            return
        axis = max(errors_by_axis, key=lambda axis: errors_by_axis[axis].mean())
        errors = errors_by_axis[axis]
        wanted_spread = float(errors.mean()) / _LINES_AHEAD
        self._target = max(self._resolution, min(spread, wanted_spread / _TARGET_STEP))
        if spread <= max(wanted_spread, self._resolution):
            centres = midpoints(grid.along(axis, grid.medians), max(1, fits[axis].degree))
            spreads = grid.along(axis, np.maximum(grid.spreads, self._resolution))
            # One cell's error may vanish by chance. Without the median, jumps err 45% more.
            scales = errors + np.median(errors) / 2
            scales += np.maximum(spreads[..., 1:], spreads[..., :-1])
            self.refinement = Refinement(axis, forecast(centres.ravel(), scales.ravel()))

    def _weigh_lines(self, grid: LineGrid, fits: list[AxisFit]) -> None:
        """Raise the need of each line that stands out from its neighbours along every axis.

        A run of wrong answers can leave a line sure of a wrong height. If it stands out f times as
        far as is usual, it is about f times likelier to be lost, and a true spike of that size is
        about f times rarer. So its weight is f².
        """
        factors = np.full(grid.numbers.shape, np.inf)
        for axis, fit in enumerate(fits):
            # Chance often doubles the median residual.
            usual = 2 * np.median(fit.residuals) + np.finfo(float).eps
            factors = np.minimum(factors, np.moveaxis(fit.residuals, -1, axis) / usual)
        self._weights[grid.numbers] = np.clip(factors**2, 1, _MOST_WEIGHT)

    def _refinable_axes(self, grid: LineGrid, fits: list[AxisFit], calls: int) -> dict[int, Floats]:
        """Return the cells' errors along each axis whose new lines the calls can pay for."""
        errors_by_axis = {}
        for axis, nodes in enumerate(grid.numbers.shape):
            new_lines = grid.numbers.size // nodes * (nodes - 1)
            exponent = min(nodes - 1, self._smoothness or math.inf)
            least_error = _LEAST_ROUGHNESS * (1 / (nodes - 1)) ** exponent
            seen = fits[axis].cell_errors()
            measured = fits[axis].degree == fits[axis].judged_degree and seen.mean() > least_error
            nats = _NATS_IF_MEASURED if measured else _NATS_IF_GUESSED
            if new_lines * nats <= calls * self._capacity and self._can_halve(axis, nodes):
                errors_by_axis[axis] = seen + least_error
        return errors_by_axis

    def fit(self, grid: LineGrid) -> tuple[Interpolant, float]:
        """Return the interpolant, and a claim for the most that it errs."""
        fits = self._axis_fits(grid)
        interpolant = Interpolant(grid.medians[grid.numbers], [fit.degree for fit in fits])
        between_lines = math.hypot(*(fit.largest_error() for fit in fits))
        on_lines = 2 * max(float(grid.spreads.max()), self._resolution)
        return interpolant, _SAFETY * (between_lines + on_lines)

    def lines_at_edge(self, grid: LineGrid) -> Indices:
        """Return the lines that are pressed against the floor or the ceiling, the closest first."""
        gaps = np.minimum(grid.medians, 1 - grid.medians)
        spreads = np.maximum(grid.spreads, self._resolution)
        lines = np.flatnonzero(gaps < np.minimum(_EDGE_SPREADS * spreads, _EDGE_GAP))
        return lines[np.argsort(gaps[lines] / spreads[lines])]

    def count_lies(self, grid: LineGrid) -> tuple[int, int]:
        """Return how many of the answers clearly above or below the fit go against it, and all."""
        history = grid.history(self._box)
        offsets = history.heights - grid.medians[history.lines]
        clear = np.abs(offsets) > _CLEAR_SPREADS * grid.spreads[history.lines]
        lies = clear & ((offsets > 0) != (history.answers == 1))
        return int(np.count_nonzero(lies)), int(np.count_nonzero(clear))
