"""The grid of lines: where each stands, what it has been told, and which are free to be asked."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pbaexact._boundaries.problem import FitSetting
from pbaexact._boundaries.smooth.lines import FloatLines
from pbaexact._boundaries.smooth.record import LineRecord, forecast_bins
from pbaexact._engine.strategy import Array
from pbaexact._numbers.arrays import Floats, Indices


class LineGrid:
    """`order` has the line at each node. Coordinates are shares of the box's sides."""

    def __init__(self, setting: FitSetting, shape: Sequence[int]) -> None:
        self._setting, self._lines = setting, FloatLines(float(setting.noise))
        size = math.prod(shape)
        self.order = self._lines.add(*np.empty((2, 0, size, 2))).reshape(shape)
        self.busy = np.zeros(size, bool)
        self._centres, self._scales = np.zeros((2, size))
        self._place()
        # Answers wait until they are needed, so that those which come singly are stepped together.
        self._heard: list[tuple[Sequence[int] | Indices, Sequence[int] | Array]] = []
        self._told: list[tuple[Indices, Floats, NDArray[np.uint8]]] = [
            (np.empty(0, np.intp), np.empty(0), np.empty(0, np.uint8))
        ]

    def _place(self) -> None:
        shape = self.order.shape
        self._points = np.zeros((self.order.size, len(shape) + 1))
        nodes = np.indices(shape).reshape(len(shape), -1).T / (np.array(shape) - 1)
        self._points[self.order.ravel(), :-1] = nodes

    @property
    def lines(self) -> FloatLines:
        if self._heard:
            lines = np.concatenate([lines for lines, _ in self._heard])
            answers = np.concatenate([np.asarray(bits, np.uint8) for _, bits in self._heard])
            self._heard = []
            self._told.append((lines, self._lines.medians[lines], answers))
            self._lines.tell(lines, answers)
        return self._lines

    def points(self, lines: Indices) -> Floats:
        """Each line's base point and median."""
        points = self._points.take(lines, axis=0)
        points[:, -1] = self.lines.medians[lines]
        return points

    def hear(self, lines: Sequence[int] | Indices, answers: Sequence[int] | Array) -> None:
        self._heard.append((lines, answers))
        self.busy[lines] = False

    def along(self, axis: int, of_lines: Floats) -> Floats:
        """A value for each node, with this axis last."""
        return of_lines[np.moveaxis(self.order, axis, -1)]

    def refine(self, axis: int, centres: Floats, scales: Floats) -> Indices:
        """Put a line with a forecast between each two along this axis, in the order of `along`."""
        old = np.moveaxis(self.order, axis, -1)
        order = np.empty((*old.shape[:-1], 2 * old.shape[-1] - 1), np.intp)
        if not centres.shape == scales.shape == (order.size - old.size,):
            raise ValueError("its log refines a grid of another size")
        fresh = self.lines.add(*forecast_bins(centres, scales))
        order[..., ::2], order[..., 1::2] = old, fresh.reshape(*old.shape[:-1], -1)
        self.order = np.moveaxis(order, -1, axis)
        self.busy = np.concatenate([self.busy, np.zeros(len(fresh), bool)])
        self._centres = np.concatenate([self._centres, centres])
        self._scales = np.concatenate([self._scales, scales])
        self._place()
        return fresh

    def record(self) -> LineRecord:
        _ = self.lines
        told = map(np.concatenate, zip(*self._told, strict=True))
        return LineRecord(self._setting, self._centres, self._scales, *told)
