"""The posterior of the root, over many shapes that the mean of f may have near it.

Distances d from the root are in half-widths of the window that holds it. A root and a shape u
have the likelihood of the best multiple a·u(d), by weighted least squares. Every shape is a column
of one table, so all of them are fitted at all the roots by two matrix products.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pbaexact._numbers.arrays import Floats
from pbaexact._roots.problem import Span

# The table's rows are at d = ±_FINE·sinh((i + 1/2)·_STEP): 8% apart, from 0.0001 out to 70.
_FINE, _STEP, _HALF = 0.002, 0.08, 140
_DISTANCES = _FINE * np.sinh((np.arange(-_HALF, _HALF) + 0.5) * _STEP)
_NEAR = slice(*_DISTANCES.searchsorted([-1.5, 1.5]))
# A few noisy values fit some rough shape by luck, and its root is then far off. So those lose this
# much log prior, and get half of it back at so many degrees of freedom.
_ROUGH, _ENOUGH = 3.6, 22
# More sites than this are pooled with their neighbours. It bounds the work, and keeps each product
# too small for BLAS's threads, which on a busy machine take ten times as long.
_MOST_SITES = 64


class Shapes(NamedTuple):
    """A column for each shape. The last ones are `fixed`: no multiple of them is allowed."""

    heights: Floats
    log_priors: Floats
    rough: Floats
    fixed: int


def _logistic(width: float, floor: float, ceiling: float) -> Floats:
    growth = np.exp(np.clip(_DISTANCES / width, -12, 12))
    heights: Floats = floor * ceiling * (1 - growth) / (ceiling - floor * growth)
    return heights


@lru_cache(maxsize=4)
def shapes_for(outcomes: Span | None) -> Shapes:
    """Rising shapes through 0. Two known `outcomes` fix the heights of the logistic ones.

    The priors split about evenly between the smooth shapes and the `rough` ones, and favour even
    sides. A fixed curve gets e² more, as it has no multiple to fit to the noise.
    """
    d = _DISTANCES
    shapes = [(d, 55.0)]
    # Jumps, cusps, kinks and plateaus, with one side up to 30 times the other.
    for power, prior in (0, 12), (1 / 3, 1), (1, 12), (3, 12):
        for ratio in 1 / 30, 1 / 10, 1 / 3, 1, 3, 10, 30:
            heights = np.abs(d) ** power * np.where(d > 0, ratio, -1)
            shapes.append((heights, prior * (7 if ratio == 1 else 1)))
    # Curves that fade back to the target, on one side or on both.
    for width in 0.5, 1, 2:
        shapes += [(d * np.maximum(1 - inwards / width, 0), 1) for inwards in (-d, d, np.abs(d))]
    free = len(shapes)  # all but the line are rough so far
    if outcomes:
        # A rate may level off short of an outcome, as a rate of right guesses does.
        for width in 2.0 ** np.arange(-5, 5, 0.5):
            for low, high in (1, 1), (2 / 3, 1), (1 / 3, 1), (1, 2 / 3), (1, 1 / 3):
                heights = _logistic(width, low * outcomes[0], high * outcomes[1])
                shapes.append((heights, math.e**2 * 8 * (7 if low == high else 1)))
    else:
        # Those that cross near their floor or their ceiling are exponentials.
        for width in 2.0 ** np.arange(-4, 5):
            for share in 0.001, 0.1, 0.25, 0.5, 0.75, 0.9, 0.999:
                shapes.append((_logistic(width, -share, 1 - share), 8 * width**0.3))
    columns, priors = zip(*shapes, strict=True)
    table = np.array(columns).T.copy()
    rough = np.array([0.0 < column < free for column in range(len(shapes))], float)
    return Shapes(table, np.log(priors), rough, len(shapes) - free if outcomes else 0)


class Fit(NamedTuple):
    """The root lies between two neighbouring `edges` with the chance in `masses`.

    `curve` is the posterior mean of f at each of the table's distances from the root.
    """

    edges: Floats
    roots: Floats
    masses: Floats
    below: Floats  # the chance that it lies below each edge
    curve: Floats

    def quantiles(self, shares: list[float]) -> list[float]:
        places: list[float] = np.interp(shares, self.below, self.edges).tolist()
        return places

    def extremes(self) -> Span:
        """The least and the greatest height of the curve, in and just beyond the window."""
        near = self.curve[_NEAR]
        return near.item(near.argmin()), near.item(near.argmax())

    def forecasts(self, places: Floats) -> Floats:
        """The mean of f at each place (a row), for each root."""
        means: Floats = np.interp(places[:, None] - self.roots, _DISTANCES, self.curve)
        return means


def fit(
    shapes: Shapes, places: Floats, means: Floats, weights: Floats, edges: Floats, freedom: float
) -> Fit:
    """From the `means` at `places`, whose `weights` are inverse variances.

    Those rest on `freedom` values, so the likelihood is Student's.
    """
    if len(places) > _MOST_SITES:
        starts = np.arange(_MOST_SITES) * len(places) // _MOST_SITES
        sums = np.add.reduceat([weights * places, weights * means, weights], starts, axis=1)
        places, means, weights = sums[0] / sums[2], sums[1] / sums[2], sums[2]
    roots = (edges[1:] + edges[:-1]) / 2
    steps = np.arcsinh((places - roots[:, None]) * (1 / _FINE)) * (1 / _STEP) + _HALF
    rows = np.minimum(np.maximum(steps, 0), 2 * _HALF - 1).astype(np.intp)
    heights = shapes.heights.take(rows, axis=0)  # by root, site and shape
    weighted = weights * means
    products = weighted @ heights
    norms = weights @ np.square(heights, out=heights)
    multiples = np.maximum(products, 0) / (norms + 1e-300)
    multiples[:, len(shapes.log_priors) - shapes.fixed :] = 1
    misfits = weighted.dot(means) + multiples * (multiples * norms - 2 * products)
    doubt = _ROUGH / (1 + freedom / _ENOUGH) if freedom else 0
    # Without repeats, the size of the misfit is a guess that is worth two values.
    freedom += 2
    logs = (
        shapes.log_priors
        - doubt * shapes.rough
        - (freedom + len(places) - 1) / 2 * np.log(freedom + np.abs(misfits))
    )
    chances = np.exp(logs - logs.max()) * (edges[1:] - edges[:-1])[:, None]
    masses = chances.sum(axis=1)
    total = masses.sum()
    curve = shapes.heights @ (chances * multiples).sum(axis=0) / total
    masses /= total
    return Fit(edges, roots, masses, np.concatenate(([0], masses.cumsum())), curve)
