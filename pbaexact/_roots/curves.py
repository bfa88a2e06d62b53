"""The posterior of the root, over many shapes that the mean of f may have near it.

A place is a point measured in half-widths of the window that holds the root, from its middle. A
root and a shape u have the likelihood of the best multiple a·u(place − root), by weighted least
squares. Every shape is a column of one table, so two matrix products fit all shapes at all roots.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pbaexact._numbers.arrays import Floats
from pbaexact._roots.domain import Pair

# The table's rows are at the distances _ROW_UNIT·sinh(i·_ROW_STEP): 8% apart, from 0.0001 to 70.
_ROW_UNIT = 0.002
_ROW_STEP = 0.08
_ROWS = 280
_DISTANCES = _ROW_UNIT * np.sinh((np.arange(_ROWS) - (_ROWS - 1) / 2) * _ROW_STEP)
# More sites than this are pooled with their neighbours. That bounds the work, and keeps each
# product too small for BLAS's threads, which on a busy machine take ten times as long.
_MOST_SITES = 64


class Shapes(NamedTuple):
    """A column of `heights` for each shape. A shape that is `fixed` allows no multiple of it."""

    heights: Floats
    log_priors: Floats
    fixed: slice


def _logistic(width: float, floor: float, ceiling: float) -> Floats:
    """Return the curve that rises from `floor` to `ceiling`, and is 0 at the root."""
    growth = np.exp(np.clip(_DISTANCES / width, -12, 12))
    heights: Floats = floor * ceiling * (1 - growth) / (ceiling - floor * growth)
    return heights


def _powers() -> list[tuple[Floats, float]]:
    """Return jumps, kinks and cubics, each with its prior weight. Even ones are the likeliest."""
    shapes: list[tuple[Floats, float]] = []
    for power in 0, 1, 3:
        for ratio in 1 / 30, 1 / 10, 1 / 3, 1, 3, 10, 30:
            heights = np.abs(_DISTANCES) ** power * np.where(_DISTANCES > 0, ratio, -1)
            shapes.append((heights, 84 if ratio == 1 else 12))
    return shapes


def _sigmoids() -> list[tuple[Floats, float]]:
    """Return logistic curves. Those that cross near their floor or ceiling are exponentials."""
    return [
        (_logistic(width, -share, 1 - share), 8)
        for width in 2.0 ** np.arange(-4, 5)
        for share in (0.001, 0.1, 0.25, 0.5, 0.75, 0.9, 0.999)
    ]


def _rates(floor: float, ceiling: float) -> list[tuple[Floats, float]]:
    """Return logistic curves that level off at two outcomes, or short of one as guessing does.

    Knowing those levels halves the error on a rare event. A choice between two needs the guessing.
    """
    # They get e² more weight than sigmoids, since they have no multiple to fit to the noise.
    return [
        (_logistic(width, low * floor, high * ceiling), math.e**2 * (56 if low == high else 8))
        for width in 2.0 ** np.arange(-5, 5, 0.5)
        for low, high in ((1, 1), (2 / 3, 1), (1 / 3, 1), (1, 2 / 3), (1, 1 / 3))
    ]


@lru_cache(maxsize=4)
def shapes_for(outcomes: Pair | None) -> Shapes:
    """Return the prior: shapes that rise through 0, with about half of the weight on powers."""
    smooth = _rates(*outcomes) if outcomes else _sigmoids()
    columns, weights = zip(*_powers(), (_DISTANCES, 55.0), *smooth, strict=True)
    return Shapes(
        heights=np.array(columns).T.copy(),
        log_priors=np.log(weights),
        fixed=slice(-len(smooth), None) if outcomes else slice(0),
    )


class RootPosterior(NamedTuple):
    """The root lies between two neighbouring `edges` with the chance in `masses`."""

    edges: Floats
    centres: Floats
    masses: Floats
    cumulative: Floats  # The chance that the root lies below each edge.
    curve: Floats  # The posterior mean of f at each of the table's distances from the root.

    def quantiles(self, shares: list[float]) -> list[float]:
        """Return the places below which the root lies with these chances."""
        places: list[float] = np.interp(shares, self.cumulative, self.edges).tolist()
        return places

    def means(self, places: Floats) -> Floats:
        """Return the mean of f, with a row for each place and a column for each cell's root."""
        means: Floats = np.interp(places[:, None] - self.centres, _DISTANCES, self.curve)
        return means

    def extremes(self) -> Pair:
        """Return the least and the greatest height of the curve, in and just beyond the window."""
        nearby = self.curve[np.abs(_DISTANCES) < 1.5]
        return float(nearby.min()), float(nearby.max())


def fit_curves(
    shapes: Shapes,
    places: Floats,
    means: Floats,
    weights: Floats,
    edges: Floats,
    prior: Floats,
    freedom: float,
) -> RootPosterior:
    """Return the posterior given the `means` at `places`, whose `weights` are inverse variances.

    Those have so many degrees of `freedom`, so the likelihood is Student's. `prior` has the weight
    of each cell between the `edges`.
    """
    if len(places) > _MOST_SITES:
        starts = np.arange(_MOST_SITES) * len(places) // _MOST_SITES
        sums = np.add.reduceat([weights * places, weights * means, weights], starts, axis=1)
        places, means, weights = sums[0] / sums[2], sums[1] / sums[2], sums[2]
    centres = (edges[1:] + edges[:-1]) / 2
    rows = np.arcsinh((places - centres[:, None]) / _ROW_UNIT) / _ROW_STEP + _ROWS / 2
    # The heights are by root, site and shape.
    heights = shapes.heights.take(rows.astype(np.intp), axis=0, mode="clip")
    products = (weights * means) @ heights
    norms = weights @ np.square(heights, out=heights)
    multiples = np.maximum(products, 0) / (norms + 1e-300)
    multiples[:, shapes.fixed] = 1
    # This is Σ w·(y − a·u)², expanded. Rounding may take it just below 0.
    misfits = np.abs(weights.dot(means**2) + multiples * (multiples * norms - 2 * products))

    # Without repeats, the size of the misfit is a guess that is worth two values.
    freedom += 2
    log_likelihoods = -(freedom + len(places) - 1) / 2 * np.log(freedom + misfits)
    logs = log_likelihoods + shapes.log_priors
    chances = np.exp(logs - logs.max()) * prior[:, None]
    chances /= chances.sum()
    masses = chances.sum(axis=1)
    curve = shapes.heights @ (chances * multiples).sum(axis=0)
    return RootPosterior(edges, centres, masses, np.concatenate(([0], masses.cumsum())), curve)
