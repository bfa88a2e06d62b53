"""The locator of `fit_boundary`: which lines to ask, when to refine the grid, and what to claim.

These choices decide how good a fit is. Only the check makes it a success. Heights are in unit
coordinates throughout, and calls are counted in nats: a call gains the channel's capacity.

A line's spread is its posterior's mean distance from the median, and its need is that spread times
a weight. The lines are searched until their mean need falls to a target. A review then sets the
weights, and either lowers the target or recommends a finer grid.
"""

import math
from typing import NamedTuple

import numpy as np

from pbaexact._boundaries.box import Box
from pbaexact._boundaries.interpolation import Interpolant, midpoints
from pbaexact._boundaries.lines import LineGrid, Priors
from pbaexact._boundaries.residuals import AxisFit
from pbaexact._exact import rule
from pbaexact._numbers.arrays import Floats, Indices
from pbaexact._numbers.rational import Rational

# Beyond this degree, interpolation on an even grid turns unstable.
MAX_SMOOTHNESS = 30
# A line resolves this many bits less than its numbers have. The rest go in rounding.
_ROUNDING_BITS = 3
# With so many nats, a line with a uniform prior is found to about a thousandth.
_LEAST_NATS = 8
# The first grid has so many nodes on an axis, and so many lines in all, if it can. On fewer, sine
# waves with a few periods pass for flat, and err three to fifteen times as much.
_FIRST_GRID_NODES = 4
_FIRST_GRID_LINES = 12
# Each of those lines must get so many nats. With 8, a boundary that is flat along some axes errs
# 40% more.
_FIRST_GRID_NATS = 12

# Until the mean need is below this, the estimates say nothing of the boundary's shape. If the grid
# is reviewed at once, narrow peaks err 45% more.
_FIRST_TARGET = 0.02
# A review lowers the target by at least this factor, so that reviews are few.
_TARGET_STEP = 1.5
# The lines get this much more precise than the grid before it is refined. Otherwise their own
# errors pass for roughness. With 1, waves err three times as much, and with 3 a fifth more.
_LINES_AHEAD = 5
# A grid is refined only if each new line can get so many nats, which is more than one answer.
# Otherwise the calls end on lines that have hardly been searched, and a tenth of all fits fail.
_NATS_IF_MEASURED = 1
# Where the grid's error is only a guess, the forecasts may be far better than their scales say, and
# a short search would spoil them. Without this, polynomials err 40% more.
_NATS_IF_GUESSED = 5
# A cell of width h is taken to err by at least this times h^smoothness. Otherwise a low
# `smoothness` would not find a narrow peak on a flat boundary, and `error` would often miss it.
_LEAST_ROUGHNESS = 0.01
# A round takes at most this part of the calls left, so that a lost line can still get many. Without
# it the claimed error of smooth boundaries doubles.
_LAST_ROUNDS = 16

# A forecast has edges at these multiples of its scale, with these masses beyond them on each side.
# Its tails are heavy enough that a forecast which is far out costs only a few more answers.
# Without the edge at 32, jumps err twice as much.
_FORECAST_EDGES = np.array([1024.0, 32, 4, 1])
_FORECAST_TAILS = np.array([0, 2.0**-15, 0.03, 0.2])
# Each side has this mass more, over its length in scales, so that no height is ruled out. A fixed
# mass would rule a narrow forecast's spread, and waves would claim nine times the error.
_FAR_MASS = 1 / 32
# A wider forecast would leave no room for its tails.
_WIDEST_FORECAST = 1 / 8

# A kink in the middle of a cell errs three times as much as its residuals say. With 1, `error` is
# too small for one boundary in eight.
_SAFETY = 3

# A line is pressed against the floor or the ceiling if it is within both of these distances. One
# with no root to find ends more than k spreads from the edge about once in 3·k times. Without
# the gap, at small budgets, lines that are merely unsure take the probes of those that are outside.
_EDGE_SPREADS = 32
_EDGE_GAP = 1 / 16
# Within this many spreads of its estimate, a line has been drawn toward its own wrong answers. If
# those are counted, an oracle with twice the declared noise may go unnoticed.
_CLEAR_SPREADS = 8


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
    """`refinement` is the one that the latest review recommended, until it is carried out."""

    def __init__(self, box: Box, noise: Rational, smoothness: float | None) -> None:
        self._box = box
        self._smoothness = smoothness or MAX_SMOOTHNESS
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
        """Return a grid with as many lines as half of the calls could resolve in full.

        The other half is for refining it, without which waves err twice as much. It has more lines,
        to show a shape or to give each worker one, if each still gets a good search. Those are
        dear, since a first line has no forecast and is searched from the whole height.
        """
        nats = calls * self._capacity
        shape = [2] * len(self._box.base)
        resolvable = nats / 2 / -math.log(self._resolution)
        wanted = max(_FIRST_GRID_NODES ** len(shape), _FIRST_GRID_LINES, workers)
        most_lines = max(resolvable, min(wanted, nats / _FIRST_GRID_NATS))
        while True:
            axis = shape.index(min(shape))
            # The number of cells stays odd. With 4 or 8, common waves such as sin(8πx) vanish at
            # every node, and the calls would be spent on a flat fit.
            finer = shape.copy()
            finer[axis] += 2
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
        spreads = grid.spreads
        needs = spreads * self._weights
        needs[spreads <= self._resolution] = 0
        return needs

    def choose_lines(self, grid: LineGrid, workers: int, calls: int) -> Indices:
        """Return the free lines with over half the mean need, or more if workers would be idle.

        With equal calls for all, the few lines that are lost rule the error, and kinks err four
        times as much.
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
        highest = int(self._smoothness)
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
            # Lost lines come first. If they pass for roughness, fits near a pole err 25% more.
            return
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
            # No forecast is surer than the lines that it is made from are meant to be.
            # Otherwise `error` is too small more often.
            scales = errors + self._target
            self.refinement = Refinement(axis, forecast(centres.ravel(), scales.ravel()))

    def _weigh_lines(self, grid: LineGrid, fits: list[AxisFit]) -> None:
        """Raise the need of each line that stands out from its neighbours along every axis.

        A run of wrong answers can leave a line lost: sure of a wrong height. If a line stands out f
        times as far as is usual, it is about f times likelier to be lost, so its weight is f.
        Without weights, polynomials err three times as much, and jumps a third more.
        """
        factors = np.full(grid.numbers.shape, np.inf)
        for axis, fit in enumerate(fits):
            # Chance often doubles the median residual. Without the 2, jumps err a fifth more.
            # Most residuals may be 0, as beside a narrow peak. The target is then the measure.
            # Weights that grew as the spreads shrank would keep the lines from ever reaching it.
            usual = max(2 * np.median(fit.residuals), self._target)
            factors = np.minimum(factors, np.moveaxis(fit.residuals, -1, axis) / usual)
        self._weights[grid.numbers] = np.maximum(factors, 1)

    def _refinable_axes(self, grid: LineGrid, fits: list[AxisFit], calls: int) -> dict[int, Floats]:
        """Return the cells' errors along each axis whose new lines the calls can pay for."""
        errors_by_axis = {}
        for axis, nodes in enumerate(grid.numbers.shape):
            new_lines = grid.numbers.size // nodes * (nodes - 1)
            measured = fits[axis].degree == fits[axis].judged_degree
            nats = _NATS_IF_MEASURED if measured else _NATS_IF_GUESSED
            if new_lines * nats <= calls * self._capacity and self._can_halve(axis, nodes):
                least_error = _LEAST_ROUGHNESS * (1 / (nodes - 1)) ** self._smoothness
                errors_by_axis[axis] = fits[axis].cell_errors() + least_error
        return errors_by_axis

    def fit(self, grid: LineGrid) -> tuple[Interpolant, float]:
        """Return the interpolant, and a claim for the most that it errs."""
        fits = self._axis_fits(grid)
        interpolant = Interpolant(grid.medians[grid.numbers], [fit.degree for fit in fits])
        between_lines = math.hypot(*(fit.largest_error() for fit in fits))
        spreads = np.maximum(grid.spreads, self._resolution)
        # Without the gain, `error` is too small three times as often on smooth boundaries.
        on_lines = float(spreads.max() + interpolant.noise_gain() * spreads.mean())
        return interpolant, _SAFETY * (between_lines + on_lines)

    def lines_at_edge(self, grid: LineGrid) -> Indices:
        """Return the lines that are pressed against the floor or the ceiling, the closest first."""
        gaps = np.minimum(grid.medians, 1 - grid.medians)
        spreads = np.maximum(grid.spreads, self._resolution)
        lines = np.flatnonzero(gaps < np.minimum(_EDGE_SPREADS * spreads, _EDGE_GAP))
        return lines[np.argsort(gaps[lines] / spreads[lines])]

    def count_wrong_answers(self, grid: LineGrid) -> tuple[int, int]:
        """Return how many of the answers clearly above or below the fit go against it, and all."""
        history = grid.history(self._box)
        offsets = history.heights - grid.medians[history.lines]
        clear = np.abs(offsets) > _CLEAR_SPREADS * grid.spreads[history.lines]
        wrong = clear & ((offsets > 0) != (history.answers == 1))
        return int(np.count_nonzero(wrong)), int(np.count_nonzero(clear))
