"""Which lines get the next calls. With equal shares, the few that are lost would rule the error."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pbaexact._solvers.boundaries.box import Flags, Floats, Indices
from pbaexact._solvers.boundaries.smooth.roughness import Roughness

_USUAL_RATIO = 2  # of a line's differences to the median line's; one in five is past it by chance
_MOST_WEIGHT = 1000  # so a line that stands out on a true kink costs at most 7 nats more


class Outliers(NamedTuple):
    """Lines that stand out from their neighbours, by these factors past the usual.

    The neighbours multiply the odds that such a line is lost by about its factor, and so its need.
    """

    lines: Indices = np.empty(0, np.int32)
    weights: Floats = np.empty(0)

    def needs(self, spreads: Floats, resolution: float) -> Floats:
        """How much each line stands to gain from a call: nothing, once it is resolved in full."""
        needs = spreads * (spreads > resolution)
        needs[self.lines] *= self.weights
        return needs


def find_outliers(order: Indices, roughs: Sequence[Roughness]) -> Outliers:
    """A lost line stands out from its neighbours along every axis."""
    weights = np.full(order.shape, float(_MOST_WEIGHT))
    for axis, rough in enumerate(roughs):
        sizes = np.moveaxis(rough.at_nodes(), -1, axis)
        usual = _USUAL_RATIO * np.median(sizes) + np.finfo(float).eps
        weights = np.minimum(weights, sizes / usual)
    outlying = weights > 1
    return Outliers(order[outlying].astype(np.int32), weights[outlying])


def neediest(needs: Floats, busy: Flags, count: int, most: int) -> Indices:
    """Free lines: those with over half the mean need, but from `count` to `most` of them."""
    lines: Indices = ((needs > needs.sum() / (2 * len(needs))) & ~busy).nonzero()[0]
    if len(lines) < count:
        lines, most = ((needs > 0) & ~busy).nonzero()[0], min(most, count)
    if len(lines) > most:
        lines = np.sort(lines[np.argpartition(needs[lines], -most)[-most:]])
    return lines
