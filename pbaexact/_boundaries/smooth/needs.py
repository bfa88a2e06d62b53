"""Which lines get the next calls. With equal shares, the few that are lost would rule the error."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pbaexact._boundaries.smooth.roughness import Roughness
from pbaexact._numbers.arrays import Flags, Floats, Indices

_USUAL_RATIO = 2  # of a line's differences to the median line's, which chance often reaches
_MOST_WEIGHT = 1000  # so a line that stands out on a true kink costs at most 7 nats more


class Outliers(NamedTuple):
    """Lines that stand out from their neighbours, and what that multiplies their needs by.

    If a line stands out f times as far as is usual, its neighbours make it about f times likelier
    that it is lost, and a true spike of that size is about f times rarer. So its weight is f².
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
    factors = np.full(order.shape, np.inf)
    for axis, rough in enumerate(roughs):
        sizes = np.moveaxis(rough.at_nodes(), -1, axis)
        usual = _USUAL_RATIO * np.median(sizes) + np.finfo(float).eps
        factors = np.minimum(factors, sizes / usual)
    outlying = factors > 1
    weights = np.minimum(factors[outlying] ** 2, _MOST_WEIGHT)
    return Outliers(order[outlying].astype(np.int32), weights)


def neediest(needs: Floats, busy: Flags, count: int, most: int) -> Indices:
    """Free lines: those with over half the mean need, but from `count` to `most` of them."""
    lines: Indices = ((needs > needs.sum() / (2 * len(needs))) & ~busy).nonzero()[0]
    if len(lines) < count:
        lines, most = ((needs > 0) & ~busy).nonzero()[0], min(most, count)
    if len(lines) > most:
        lines = np.sort(lines[np.argpartition(needs[lines], -most)[-most:]])
    return lines
