"""How well each degree interpolates along one axis, judged from the differences of the estimates.

Degree r errs by about the difference of order r + 1, times |Π(t − i)|/(r + 1)! over the stencil.
Leaving a node out, and taking it from its neighbours, errs by that difference over the middle
binomial coefficient. The first is right for a smooth boundary. The second is larger, and also
covers a kink or a line that is wrong.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from pbaexact._boundaries.interpolation import stencils
from pbaexact._numbers.arrays import Floats

_CLEARLY_BETTER = 2  # than the degree that the user's smoothness names
_BEND_FOR_SLOPE = 1 / 8  # two nodes show no bend, so guess one of half the slope
_CUSP_ORDER = 4  # higher differences magnify the lines' errors until they hide a cusp


@lru_cache(maxsize=256)
def _cell_weights(degree: int, nodes: int) -> Floats:
    places = np.arange(0.5, nodes - 1, dtype=np.float64)
    by_place = [
        abs(math.prod(t + 0.5 - i for i in range(degree + 1))) for t in range(-1, degree + 1)
    ]
    weights: Floats = np.take(by_place, np.arange(1, nodes) - stencils(places, degree, nodes))
    return weights / math.factorial(degree + 1)


def _left_out(degree: int) -> float:
    return 1 / math.comb(degree + 1, (degree + 1) // 2)


def _by_cell(differences: Floats, degree: int) -> Floats:
    """For each cell, the mean of the two differences around it, or the nearest one."""
    count, differences = differences.shape[-1], differences.copy()
    # The outermost speaks for all the cells on the rim, so it must not vanish by chance.
    differences[..., 0], differences[..., -1] = (
        differences[..., :2].max(-1),
        differences[..., -2:].max(-1),
    )
    first = np.arange(count + degree) - (degree + 1) // 2
    sides = (differences.take(first + step, axis=-1, mode="clip") for step in (0, degree % 2))
    means: Floats = (next(sides) + next(sides)) / 2
    return means


@dataclass(frozen=True, eq=False)
class Roughness:
    degree: int
    _judged: int  # the degree whose differences these are
    _values: Floats
    _sizes: Floats

    @cached_property
    def _differences(self) -> Floats:
        return _by_cell(self._sizes, self._judged)

    @property
    def measured(self) -> bool:
        """Whether there are nodes enough to judge `degree` itself, and not only a lower one."""
        return self.degree == self._judged

    def typical(self) -> Floats:
        """The interpolant's error in the middle of each cell."""
        return self._differences * _cell_weights(self._judged, self._differences.shape[-1] + 1)

    def at_nodes(self) -> Floats:
        """The lesser of the differences on each node's two sides."""
        cells = self._differences
        padded = np.concatenate([cells[..., :1], cells, cells[..., -1:]], axis=-1)
        sizes: Floats = np.minimum(padded[..., 1:], padded[..., :-1])
        return sizes

    def worst(self) -> float:
        """The interpolant's error in the worst cell, generously."""
        # Two orders higher, a smooth boundary's differences are far smaller, and a kink's are not.
        degree = max(self._judged, min(self._judged + 2, self._values.shape[-1] - 3))
        higher = degree > self._judged
        sizes = np.abs(np.diff(self._values, degree + 1)) if higher else self._sizes
        inner = max(self.typical().max(), sizes.max() * _left_out(degree))
        return float(max(inner, self._cusp(self._values), self._cusp(self._values[..., ::-1])))

    def _cusp(self, values: Floats) -> float:
        """A cusp on the rim, as of a square root, shows only in the outermost difference."""
        order = min(self._judged + 1, _CUSP_ORDER)
        if values.shape[-1] < order + 3:
            return 0.0
        sizes = np.abs(np.diff(values[..., : order + 3], order))
        return float((sizes[..., 0] / 2 - 2 * sizes[..., 1:].max(axis=-1)).max())


def roughness(values: Floats, highest: int, *, named: bool) -> Roughness:
    """Along the last axis, at the best degree up to `highest`, which is favoured if `named`."""
    nodes = values.shape[-1]
    if nodes == 2 and highest:
        return Roughness(1, 0, values, np.abs(np.diff(values)) * _BEND_FOR_SLOPE)
    # One difference alone may vanish by symmetry, so a degree above 1 is judged by two at least.
    judged = min(highest, max(1, nodes - 3))
    best, differences, improving = (math.inf, 0, values), values, False
    for degree in range(judged + 1):
        differences = differences[..., 1:] - differences[..., :-1]
        # An even degree is no better than the odd one below it, but for the few nodes it saves.
        if degree % 2 or degree == judged:
            sizes = np.abs(differences)
            profile = _by_cell(sizes.reshape(-1, sizes.shape[-1]).mean(axis=0), degree)
            score = float(profile @ (_cell_weights(degree, nodes) + _left_out(degree)))
            score /= _CLEARLY_BETTER if named and degree == highest else 1
            if score <= best[0]:
                best, improving = (score, degree, sizes), score * _CLEARLY_BETTER <= best[0]
    _, degree, sizes = best
    # If the highest degree that can be judged wins clearly, higher ones are likely better still.
    used = min(highest, nodes - 1) if degree == judged and improving else degree
    return Roughness(used, degree, values, sizes)
