"""The locator of `fit_boundary`: which lines to ask, when to refine the grid, and what to claim.

These choices decide how good a fit is. Only the check makes it a success. Heights are in unit
coordinates throughout.
"""

import math
from typing import NamedTuple

import numpy as np

from pbaexact._boundaries.box import Box
from pbaexact._boundaries.interpolation import Interpolant, midpoints
from pbaexact._boundaries.lines import LineGrid, Priors
from pbaexact._boundaries.roughness import Roughness, roughness
from pbaexact._exact import rule
from pbaexact._numbers.arrays import Floats, Indices
from pbaexact._numbers.rational import Rational

LEAST_NATS = 8
_NODES_FOR_A_SHAPE = 5
_HIGHEST_DEGREE = 15
_FLOAT_BITS = 50
_NATS_IF_MEASURED, _NATS_IF_GUESSED = 2, 5
_LEAD = 3
_STEP = 1.5
_SCALE = 1.5
_LEAST_ROUGHNESS = 0.01
_LEAST_FORECAST = 2**8
_SAFETY = 3
_USUAL_RATIO = 2
_MOST_WEIGHT = 1000
_LAST_ROUNDS = 16
_LATE_REVIEWS = 3
_FIRST_LEVEL = 0.02
_SUSPECT_SPREADS, _SUSPECT_GAP = 32, 1 / 16
_OFFSETS = np.array([2.0**17, 1024, 32, 4, 1])[:, None, None]
_FAR_MASS = 1 / 32
_TAILS = np.cumsum([0, _FAR_MASS / 2**17, _FAR_MASS / 1024, 0.03, 0.17])[:, None, None]
WIDEST_SCALE = 1 / 8
_CLEAR_SPREADS = 8


def forecast(centres: Floats, scales: Floats) -> Priors:
    middles = np.clip(centres, scales, 1 - scales)[:, None]
    rooms, offsets = np.array([0.0, 1.0]) - middles, _OFFSETS * scales[:, None]
    edges = middles + offsets * rooms / (offsets + np.abs(rooms))
    return Priors(edges, _TAILS + _FAR_MASS * scales[:, None] / np.abs(rooms))


class Refinement(NamedTuple):
    axis: int
    priors: Priors


class GridLocator:
    def __init__(self, box: Box, noise: Rational, smoothness: float | None) -> None:
        self._box, self._smoothness = box, smoothness
        self._capacity = rule.capacity(noise)
        bits = min(_FLOAT_BITS, box.side_bits[-1] - 3)
        self._resolution = float(2**-bits / (1 - 2 * noise))
        self._level = _FIRST_LEVEL
        self._calls_at_review = 0
        self._weights = np.ones(0)
        self.refinement: Refinement | None = None

    def least_calls(self) -> int:
        return math.ceil((1 << len(self._box.base)) * LEAST_NATS / self._capacity)

    def first_shape(self, calls: int, count: int) -> list[int]:
        nats, shape = calls * self._capacity, [2] * len(self._box.base)
        wanted = min(max(_NODES_FOR_A_SHAPE ** len(shape), 2 * count), nats / (1.5 * LEAST_NATS))
        most = max(nats / -math.log(self._resolution), wanted)
        while True:
            axis = shape.index(min(shape))
            finer = [*shape[:axis], 2 * shape[axis] - 1, *shape[axis + 1 :]]
            if math.prod(finer) > most or not self._can_halve(axis, shape[axis]):
                return shape
            shape = finer

    def _can_halve(self, axis: int, nodes: int) -> bool:
        return math.log2(nodes) + 1 < self._box.side_bits[axis]

    def add_lines(self, count: int) -> None:
        self._weights = np.concatenate([self._weights, np.ones(count)])
        self.refinement = None

    def _needs(self, grid: LineGrid) -> Floats:
        spreads = grid.spreads
        return np.where(spreads > self._resolution, spreads * self._weights, 0.0)

    def choose_lines(self, grid: LineGrid, count: int, calls: int) -> Indices:
        needs = self._needs(grid)
        most = min(calls, max(count, 2, calls // _LAST_ROUNDS))
        lines: Indices = ((needs > needs.sum() / (2 * len(needs))) & ~grid.busy).nonzero()[0]
        if len(lines) < count:
            lines, most = ((needs > 0) & ~grid.busy).nonzero()[0], min(most, count)
        if len(lines) > most:
            lines = np.sort(lines[np.argpartition(needs[lines], -most)[-most:]])
        return lines

    def update(self, grid: LineGrid, calls: int) -> None:
        late = calls * _LATE_REVIEWS < self._calls_at_review
        if calls > 0 and (late or self._needs(grid).sum() <= self._level * len(self._weights)):
            self.review(grid, calls)

    def _roughs(self, grid: LineGrid) -> list[Roughness]:
        named = self._smoothness is not None
        highest = _HIGHEST_DEGREE if self._smoothness is None else int(self._smoothness)
        axes = range(grid.numbers.ndim)
        return [roughness(grid.along(axis, grid.medians), highest, named=named) for axis in axes]

    def review(self, grid: LineGrid, calls: int) -> None:
        self._calls_at_review, self.refinement = calls, None
        roughs, spreads = self._roughs(grid), grid.spreads
        factors = np.full(grid.numbers.shape, np.inf)
        for axis, rough in enumerate(roughs):
            sizes = np.moveaxis(rough.at_nodes(), -1, axis)
            usual = _USUAL_RATIO * np.median(sizes) + np.finfo(float).eps
            factors = np.minimum(factors, sizes / usual)
        self._weights[grid.numbers] = np.clip(factors**2, 1, _MOST_WEIGHT)
        need, spread = float(self._needs(grid).mean()), float(spreads.mean())
        if need > _STEP * self._level:
            return
        shape, nats = grid.numbers.shape, calls * self._capacity
        options = []
        for axis, nodes in enumerate(shape):
            seen, exponent = roughs[axis].typical(), min(nodes - 1, self._smoothness or math.inf)
            assumed = _LEAST_ROUGHNESS * (1 / (nodes - 1)) ** exponent
            measured = roughs[axis].measured and seen.mean() > assumed
            cost = _NATS_IF_MEASURED if measured else _NATS_IF_GUESSED
            fresh, errors = grid.numbers.size // nodes * (nodes - 1), seen + assumed
            if fresh * cost <= nats and self._can_halve(axis, nodes):
                options.append((errors.mean() + spread * min(shape) / nodes, axis, errors))
        if not options:
            self._level = need / _STEP**2
            return
        _, axis, errors = max(options, key=lambda option: option[0])
        aim = float(errors.mean()) / _LEAD
        if aim <= spread and spread > self._resolution:
            self._level = max(self._resolution, aim / _STEP)
            return
        centres = midpoints(grid.along(axis, grid.medians), max(1, roughs[axis].degree))
        sides = grid.along(axis, spreads)
        scales = errors + np.median(errors) / 2 + np.maximum(sides[..., 1:], sides[..., :-1])
        scales = np.maximum(_SCALE * scales, _LEAST_FORECAST * self._resolution)
        priors = forecast(centres.ravel(), np.minimum(scales, WIDEST_SCALE).ravel())
        self.refinement = Refinement(axis, priors)
        self._level = max(self._resolution, min(spread, aim / _STEP))

    def fit(self, grid: LineGrid) -> tuple[Interpolant, float]:
        roughs = self._roughs(grid)
        interpolant = Interpolant(grid.medians[grid.numbers], [r.degree for r in roughs])
        spreads = np.maximum(grid.spreads, self._resolution)
        doubt = max(2 * spreads.max(), spreads.mean() * interpolant.rim_gain())
        between = math.hypot(*(rough.worst() for rough in roughs))
        return interpolant, float(_SAFETY * (between + doubt))

    def lines_at_edge(self, grid: LineGrid) -> Indices:
        gaps = np.minimum(grid.medians, 1 - grid.medians)
        spreads = np.maximum(grid.spreads, self._resolution)
        lines: Indices = (gaps < np.minimum(_SUSPECT_SPREADS * spreads, _SUSPECT_GAP)).nonzero()[0]
        return lines[np.argsort(gaps[lines] / spreads[lines])]

    def count_lies(self, grid: LineGrid) -> tuple[int, int]:
        history = grid.history(self._box)
        offsets = history.heights - grid.medians[history.lines]
        clear = np.abs(offsets) > _CLEAR_SPREADS * grid.spreads[history.lines]
        lies = clear & ((offsets > 0) != history.answers)
        return int(np.count_nonzero(lies)), int(np.count_nonzero(clear))
