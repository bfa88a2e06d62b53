"""Tensor-product Lagrange interpolation on an even grid of the unit cube.

Each point takes the polynomial through the nodes nearest to it. That errs less than one polynomial
for each block of nodes, and magnifies the nodes' errors only near the rim. A saved claim names an
`Interpolant` by its values and degrees, so the surface that those define must never change.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pbaexact._numbers.arrays import Floats, Indices

# So many values stay in the processor's cache.
_VALUES_AT_ONCE = 1 << 16


def _first_nodes(positions: Floats, degree: int, nodes: int) -> Indices:
    """Return the first of the degree + 1 nodes nearest to each position. Node i is at i."""
    return np.clip((positions - (degree - 1) / 2).astype(np.intp), 0, nodes - 1 - degree)


def _basis(t: Floats, degree: int) -> Floats:
    """Return the Lagrange polynomials of the nodes 0 to `degree` at t, a row for each.

    Row i is the product of (t − j)/(i − j) over j ≠ i. The factors before i and those after it
    are running products.
    """
    basis = np.empty((degree + 1, len(t)))
    before = after = np.ones(1)
    for i in range(degree + 1):
        denominator = math.factorial(i) * math.factorial(degree - i) * (-1) ** (degree - i)
        basis[i] = before / float(denominator)
        before = before * (t - i)
    for i in range(degree, 0, -1):
        after = after * (t - i)
        basis[i - 1] *= after
    return basis


@dataclass(frozen=True, eq=False)
class Interpolant:
    """`values` and `degrees` have one axis, and one entry, for each axis of the base."""

    values: Floats
    degrees: Sequence[int]

    def __call__(self, points: Floats) -> Floats:
        shape = self.values.shape
        strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        block = np.indices([degree + 1 for degree in self.degrees]).reshape(len(shape), -1)
        offsets = (strides @ block)[:, None]
        heights = np.empty(len(points))
        batch = max(64, _VALUES_AT_ONCE // len(offsets))
        for start in range(0, len(points), batch):
            positions = points[start : start + batch].T * (np.array(shape)[:, None] - 1)
            firsts = list(map(_first_nodes, positions, self.degrees, shape))
            near = self.values.take(offsets + sum(map(np.multiply, firsts, strides)))
            # Each point's block of values is reduced along one axis after another.
            for position, first, degree in zip(positions, firsts, self.degrees, strict=True):
                blocks = near.reshape(degree + 1, -1, len(position))
                near = np.einsum("ijk,ik->jk", blocks, _basis(position - first, degree))
            heights[start : start + batch] = near[0]
        return heights

    def noise_gain(self) -> float:
        """Return how much independent errors at the nodes are magnified, in a corner cell."""
        middle = np.array([0.5])
        return math.prod(float(np.linalg.norm(_basis(middle, degree))) for degree in self.degrees)


def midpoints(values: Floats, degree: int) -> Floats:
    """Return the interpolant halfway between neighbours along the last axis."""
    nodes = values.shape[-1]
    positions = np.arange(nodes - 1) + 0.5
    firsts = _first_nodes(positions, degree, nodes)
    near = values[..., firsts + np.arange(degree + 1)[:, None]]
    heights: Floats = (near * _basis(positions - firsts, degree)).sum(axis=-2)
    return heights
