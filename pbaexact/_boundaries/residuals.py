"""The degree and the error of a grid's interpolant, from leave-one-out residuals."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from pbaexact._numbers.arrays import Floats, Indices

# Leaving a node out doubles a gap. On a smooth boundary, the worst error grows 4 to 7 times.
_RESIDUAL_OVER_ERROR = 5
# Higher differences than this magnify the lines' errors until they hide a cusp.
_CUSP_ORDER = 4


@lru_cache(maxsize=256)
def _residual_stencils(degree: int, nodes: int) -> tuple[Indices, Floats]:
    inner = np.arange(1, nodes - 1)
    firsts = np.clip(inner - (degree + 1) // 2, 0, nodes - degree - 2)
    binomials = np.array([math.comb(degree + 1, j) for j in range(degree + 2)], float)
    return firsts, binomials[inner - firsts]


@lru_cache
def _difference_over_error(order: int) -> float:
    """Return the largest difference of this order, over the error that it may stand for.

    For one node that stands out, that is a binomial coefficient. The differences of a kink in the
    middle of a cell grow more slowly with the order, so they are worked out.
    """
    # From degree 3 on, this kink errs by 3/8 at most, and a claim is three times the estimate.
    kink = np.abs(np.arange(-order, order + 2) - 0.5)
    return min(math.comb(order, order // 2), 8 * float(np.abs(np.diff(kink, order)).max()))


def leave_one_out(values: Floats, degrees: Sequence[int]) -> dict[int, Floats]:
    """Return how far each inner node is from the polynomial through its neighbours, by degree.

    This runs along the last axis, which must have degree + 2 nodes or more. The difference of order
    degree + 1 vanishes on a polynomial, so a node's residual is that difference divided by the
    node's binomial coefficient in it.
    """
    residuals = {}
    differences = values
    for degree in range(max(degrees) + 1):
        differences = differences[..., 1:] - differences[..., :-1]
        if degree in degrees:
            firsts, binomials = _residual_stencils(degree, values.shape[-1])
            residuals[degree] = np.abs(differences)[..., firsts] / binomials
    return residuals


class AxisFit:
    """The best degree along the last axis of `values`, chosen by leave-one-out residuals.

    `residuals` has one for each node, at `judged_degree`. A rim node has that of its neighbour.
    """

    def __init__(self, values: Floats, highest: int) -> None:
        self._values = values
        nodes = values.shape[-1]
        if nodes == 2:
            # No node can be left out, so guess a bend of half the slope.
            self.degree = min(1, highest)
            self.judged_degree = 0
            self.residuals = np.abs(np.diff(values)).repeat(2, axis=-1) / 8
            return
        # A degree above 1 is judged by two differences or more. One alone may vanish by symmetry,
        # and sine waves then err more than twice as much.
        top = min(highest, max(1, nodes - 3))
        # An even degree is no better than the odd one below it. If all could win by luck, `error`
        # would be too small on bumps and near poles more often.
        candidates = leave_one_out(values, [*range(1, top, 2), top])
        scores = {degree: residuals.sum() for degree, residuals in candidates.items()}
        self.degree = self.judged_degree = min(scores, key=scores.__getitem__)
        inner = candidates[self.degree]
        self.residuals = np.concatenate([inner[..., :1], inner, inner[..., -1:]], axis=-1)
        # If the highest degree that can be judged wins clearly, higher ones are likely better yet.
        # Without this, polynomials on few nodes err a third more.
        if all(2 * scores[top] < scores[degree] for degree in scores if degree != top):
            self.degree = min(highest, nodes - 1)

    def cell_errors(self) -> Floats:
        """Estimate the error in the middle of each cell, for a smooth boundary."""
        means = (self.residuals[..., 1:] + self.residuals[..., :-1]) / 2
        return means / _RESIDUAL_OVER_ERROR

    def largest_error(self) -> float:
        """Estimate the error in the worst cell, whether the boundary is smooth or not."""
        nodes = self._values.shape[-1]
        if nodes == 2:
            return float(self.residuals.max())
        if_smooth = self.residuals.max() / _RESIDUAL_OVER_ERROR
        # At twice the order, a smooth boundary's differences are far smaller, and a kink's are not.
        # Without this, `error` is too small for most jumps and many kinks.
        judged_order = self.judged_degree + 1
        order = max(judged_order, min(2 * judged_order, nodes - 2))
        at_a_kink = np.abs(np.diff(self._values, order)).max() / _difference_over_error(order)
        return float(max(if_smooth, at_a_kink, self._cusp()))

    def _cusp(self) -> float:
        """Estimate the error at a cusp on the rim, such as a square root's.

        A rim node cannot be left out, so a cusp shows only in the outermost difference. Without
        this, `error` is too small for most such boundaries.
        """
        order = min(self.judged_degree + 1, _CUSP_ORDER)
        if self._values.shape[-1] < order + 3:
            return 0.0
        both_ends = np.stack([self._values, self._values[..., ::-1]])[..., : order + 3]
        sizes = np.abs(np.diff(both_ends, order))
        return float((sizes[..., 0] / 2 - 2 * sizes[..., 1:].max(axis=-1)).max())
