"""The base points that a hyperplane is measured over."""

import random
from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from pbaexact._boundaries.box import Box, ExactPoint, described
from pbaexact._boundaries.flat.algebra import pseudoinverse
from pbaexact._numbers.parsing import Number, read_number
from pbaexact._numbers.wording import shown

MAX_ANCHORS = 1000

Anchors: TypeAlias = Sequence[Sequence[Number] | Number] | NDArray[np.number]


def papers_anchors(box: Box) -> list[ExactPoint]:
    """The base's first corner, and its neighbour along each axis."""
    axes = range(box.dim - 1)
    return [box.at([int(axis == k) for axis in axes]) for k in range(-1, len(axes))]


def corners(box: Box, start: int = 0) -> Iterator[ExactPoint]:
    """All of the base's: the farthest from the first, and then the others in a scattered order."""
    axes = box.dim - 1
    stride = random.Random(0).getrandbits(axes) | 1
    for index in range(start, 2**axes):
        code = index * stride - 1
        yield tuple(side[code >> axis & 1] for axis, side in enumerate(box.base))


def read_base_point(given: Sequence[Number] | Number, box: Box) -> ExactPoint:
    point = tuple(read_number(x, "anchor") for x in np.atleast_1d(np.array(given, object)))
    sides = zip(point, box.sides, strict=False)
    if len(point) != box.dim - 1 or not all(lo <= x <= hi for x, (lo, hi) in sides):
        raise ValueError(
            f"the anchor {described(point)} must be {box.dim - 1} coordinates within the bounds"
        )
    return point


def read_anchors(anchors: Anchors, box: Box) -> list[ExactPoint]:
    if not hasattr(anchors, "__len__") or not box.dim <= len(anchors) <= MAX_ANCHORS:
        raise ValueError(
            f"anchors={shown(anchors)} must be from {box.dim} to {MAX_ANCHORS:,} base points, "
            f"for dim={box.dim}"
        )
    points = [read_base_point(anchor, box) for anchor in anchors]
    if pseudoinverse(tuple(points), box.dim) is None:
        raise ValueError(
            f"the anchors are affinely dependent, so many hyperplanes fit them; give {box.dim} "
            "that span the base, such as a corner and its neighbours, or leave anchors out"
        )
    return points
