"""Tensor-product Lagrange interpolation on an even grid of the unit cube.

Each point takes the polynomial through the nodes nearest to it. That errs less than one
polynomial for each block of nodes, and magnifies the nodes' errors only near the rim.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pbaexact._numbers.arrays import Floats, Indices

_VALUES_AT_ONCE = 1 << 16  # small enough to stay in the processor's cache


def stencils(places: Floats, degree: int, nodes: int) -> Indices:
    """The first of the degree + 1 nodes nearest to each place, where node i is at place i."""
    return np.clip((places - (degree - 1) / 2).astype(np.intp), 0, nodes - 1 - degree)


def _basis(t: Floats, degree: int) -> Floats:
    # The paper's product, without the factor j = i that divides by zero there.
    basis, before, after = np.empty((degree + 1, len(t))), np.ones(1), np.ones(1)
    for i in range(degree + 1):
        np.multiply(before, math.comb(degree, i) * (-1) ** (degree - i), out=basis[i])
        before = before * (t - i)
    for i in range(degree, 0, -1):
        after = after * (t - i)
        basis[i - 1] *= after
    return basis


@dataclass(frozen=True, eq=False)
class Interpolant:
    values: Floats  # an array axis for each axis of the base
    degrees: Sequence[int]

    def __call__(self, points: Floats) -> Floats:
        shape = self.values.shape
        strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        block = np.indices([degree + 1 for degree in self.degrees]).reshape(len(shape), -1)
        offsets, result = (strides @ block)[:, None], np.empty(len(points))
        batch = max(64, _VALUES_AT_ONCE // len(offsets))
        for start in range(0, len(points), batch):
            places = points[start : start + batch].T * (np.array(shape)[:, None] - 1)
            firsts = list(map(stencils, places, self.degrees, shape))
            near = self.values.take(offsets + sum(map(np.multiply, firsts, strides)))
            for place, first, degree in zip(places, firsts, self.degrees, strict=True):
                blocks = near.reshape(degree + 1, -1, len(place))
                near = np.einsum("ijk,ik->jk", blocks, _basis(place - first, degree))
            result[start : start + batch] = near[0]
        return result / math.prod(map(math.factorial, self.degrees), start=1.0)

    def rim_gain(self) -> float:
        """By how much it magnifies independent errors of the nodes, in a corner cell."""
        gains = (
            np.linalg.norm(_basis(np.array([0.3]), r)) / math.factorial(r) for r in self.degrees
        )
        return float(math.prod(max(1.0, float(gain)) for gain in gains))


def midpoints(values: Floats, degree: int) -> Floats:
    """The interpolant halfway between neighbours along the last axis."""
    nodes = values.shape[-1]
    places = np.arange(nodes - 1) + 0.5
    firsts = stencils(places, degree, nodes)
    basis = _basis(places - firsts, degree) / math.factorial(degree)
    return sum((values[..., firsts + i] * weights for i, weights in enumerate(basis)), np.zeros(1))
