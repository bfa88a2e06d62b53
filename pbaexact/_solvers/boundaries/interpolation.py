"""Piecewise tensor-product Lagrange interpolation on an even grid."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

_VALUES_AT_ONCE = 1 << 17  # small enough to stay in the processor's cache


@dataclass(frozen=True)
class Grid:
    """`cells` cells along each of `axes` axes of the unit cube, with a polynomial on each."""

    axes: int
    cells: int
    degree: int

    @property
    def side(self) -> int:
        """Nodes along an axis. Neighbouring cells share their ends; degree 0 takes the middles."""
        return self.cells * self.degree + 1 if self.degree else self.cells

    @property
    def size(self) -> int:
        return int(self.side**self.axes)

    def node(self, index: int) -> tuple[int, int]:
        """Its position on an axis, as a quotient."""
        return (index, self.side - 1) if self.degree else (2 * index + 1, 2 * self.cells)

    def _basis(self, t: Any) -> Any:
        # The paper's product, without the factor j = i that divides by zero there.
        nodes = range(self.degree + 1)
        gaps = [t - j for j in nodes]
        basis = np.empty((len(nodes), len(t)))
        for i in nodes:
            basis[i] = 1 / np.prod([float(i - j) for j in nodes if j != i])
            for j in nodes:
                if j != i:
                    basis[i] *= gaps[j]
        return basis

    def interpolate(self, values: Any, points: Any) -> Any:
        """At rows of `points` in the unit cube, from `values` at the nodes, last axis fastest."""
        strides = self.side ** np.arange(self.axes)[::-1]
        offsets = np.array(list(product(range(self.degree + 1), repeat=self.axes))) @ strides
        result = np.empty(len(points))
        batch = max(64, _VALUES_AT_ONCE // len(offsets))
        for first in range(0, len(points), batch):
            scaled = points[first : first + batch].T * self.cells
            cell = np.clip(scaled.astype(np.int64), 0, self.cells - 1)
            near = values.take(offsets[:, None] + strides @ cell * max(1, self.degree))
            for t in (scaled - cell) * self.degree:
                near = np.einsum(
                    "ijk,ik->jk", near.reshape(self.degree + 1, -1, len(t)), self._basis(t)
                )
            result[first : first + batch] = near[0]
        return result
