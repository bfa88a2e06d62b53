"""Whether to search the lines further or to refine the grid, and what error to claim at the end.

These choices decide what a fit costs and how good it is. Only the check makes it a success.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pbaexact._boundaries.problem import FitSetting
from pbaexact._boundaries.smooth.grid import LineGrid
from pbaexact._boundaries.smooth.interpolation import Interpolant, midpoints
from pbaexact._boundaries.smooth.needs import Outliers, find_outliers
from pbaexact._boundaries.smooth.record import WIDEST_SCALE
from pbaexact._boundaries.smooth.roughness import Roughness, roughness
from pbaexact._numbers.arrays import Floats

LEAST_NATS = 8  # for a line with no forecast to be found to about a thousandth
_NODES_FOR_A_SHAPE = 5  # along an axis: on three, a whole wave looks flat
_HIGHEST_DEGREE = 15  # unless the user names one: beyond it, the rim magnifies errors too much
_FLOAT_BITS = 50  # of 53: the rest goes in rounding
# The nats that each new line must be able to get. Where the grid's error is only a guess, the
# forecasts may be far better than their scales say, and a short search would spoil them.
_NATS_IF_MEASURED, _NATS_IF_GUESSED = 2, 5
# Lines are this much more precise than the grid interpolates, before it is refined. With less,
# their own errors would pass for roughness.
_LEAD = 3
_STEP = 1.5  # by which a review lowers the level at the least, so that reviews are few
_SCALE = 1.5  # a forecast's, over the expected error: a kink errs more than its differences say
# A boundary is taken to be at least this rough, at the smoothness that the user names or that a few
# nodes can show. Else a wave that vanishes at the nodes would pass for flat.
_LEAST_ROUGHNESS = 0.01
_LEAST_FORECAST = 2**8  # in resolutions, so that each line tests its forecast with a dozen calls
_SAFETY = 3  # a kink in the middle of a cell errs three times as much as its differences say


class Refinement(NamedTuple):
    axis: int
    centres: Floats
    scales: Floats


class Review(NamedTuple):
    level: float  # search on until the mean need is below this
    outliers: Outliers


@dataclass(frozen=True)
class Schedule:
    setting: FitSetting
    smoothness: float | None

    @cached_property
    def resolution(self) -> float:
        """The least spread at which a line can still take a step."""
        bits = min(_FLOAT_BITS, self.setting.bits_across(self.setting.box.height) - 3)
        return float(2**-bits / (1 - 2 * self.setting.noise))

    def first_shape(self, calls: int, count: int) -> list[int]:
        """As many lines as the calls could resolve in full. If each can still get a good search,
        enough to show a shape, and to keep `count` workers busy.
        """
        nats, shape = calls * self.setting.capacity, [2] * len(self.setting.box.base)
        wanted = min(max(_NODES_FOR_A_SHAPE ** len(shape), 2 * count), nats / (1.5 * LEAST_NATS))
        most = max(nats / -math.log(self.resolution), wanted)
        while True:
            axis = shape.index(min(shape))
            finer = [*shape[:axis], 2 * shape[axis] - 1, *shape[axis + 1 :]]
            if math.prod(finer) > most or not self._can_halve(axis, shape[axis]):
                return shape
            shape = finer

    def _can_halve(self, axis: int, nodes: int) -> bool:
        return math.log2(nodes) + 1 < self.setting.bits_across(self.setting.box.base[axis])

    def _roughs(self, grid: LineGrid) -> list[Roughness]:
        named, medians = self.smoothness is not None, grid.lines.medians
        highest = _HIGHEST_DEGREE if self.smoothness is None else int(self.smoothness)
        axes = range(grid.order.ndim)
        return [roughness(grid.along(axis, medians), highest, named=named) for axis in axes]

    def review(self, grid: LineGrid, level: float, calls: int) -> tuple[Review, Refinement | None]:
        """The aim was a mean need of `level`, and `calls` are left for searching."""
        roughs, spreads = self._roughs(grid), grid.lines.spreads
        outliers = find_outliers(grid.order, roughs)
        need, spread = float(outliers.needs(spreads, self.resolution).mean()), float(spreads.mean())
        if need > _STEP * level:
            return Review(level, outliers), None
        shape, nats = grid.order.shape, calls * self.setting.capacity
        options = []
        for axis, nodes in enumerate(shape):
            seen, exponent = roughs[axis].typical(), min(nodes - 1, self.smoothness or math.inf)
            assumed = _LEAST_ROUGHNESS * (1 / (nodes - 1)) ** exponent
            measured = roughs[axis].measured and seen.mean() > assumed
            cost = _NATS_IF_MEASURED if measured else _NATS_IF_GUESSED
            fresh, errors = grid.order.size // nodes * (nodes - 1), seen + assumed
            if fresh * cost <= nats and self._can_halve(axis, nodes):
                # Among axes that all look smooth, the coarsest comes first.
                options.append((errors.mean() + spread * min(shape) / nodes, axis, errors))
        if not options:
            return Review(need / _STEP**2, outliers), None
        _, axis, errors = max(options, key=lambda option: option[0])
        aim = float(errors.mean()) / _LEAD
        if aim <= spread and spread > self.resolution:
            return Review(max(self.resolution, aim / _STEP), outliers), None
        centres = midpoints(grid.along(axis, grid.lines.medians), max(1, roughs[axis].degree))
        sides = grid.along(axis, spreads)
        scales = errors + np.median(errors) / 2 + np.maximum(sides[..., 1:], sides[..., :-1])
        scales = np.maximum(_SCALE * scales, _LEAST_FORECAST * self.resolution)
        refinement = Refinement(axis, centres.ravel(), np.minimum(scales, WIDEST_SCALE).ravel())
        return Review(max(self.resolution, min(spread, aim / _STEP)), outliers), refinement

    def fit(self, grid: LineGrid) -> tuple[Interpolant, float]:
        """The interpolant, and a claim for the most that it errs."""
        roughs = self._roughs(grid)
        interpolant = Interpolant(grid.lines.medians[grid.order], [r.degree for r in roughs])
        spreads = np.maximum(grid.lines.spreads, self.resolution)
        doubt = max(2 * spreads.max(), spreads.mean() * interpolant.rim_gain())
        between = math.hypot(*(rough.worst() for rough in roughs))
        return interpolant, float(_SAFETY * (between + doubt))
