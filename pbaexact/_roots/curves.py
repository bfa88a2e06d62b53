"""The posterior of the root, over many shapes that the mean of f may have near it.

A place is a point measured in half-widths of the window that holds the root, from its middle. Every
shape is a column of one table, so a few matrix products fit all shapes at all roots.
"""

from abc import ABC, abstractmethod
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pbaexact._numbers.arrays import Floats, Indices
from pbaexact._roots.domain import Pair

# The table's rows are at the distances _ROW_UNIT·sinh(i·_ROW_STEP): 8% apart, from 0.0001 to 70.
_ROW_UNIT = 0.002
_ROW_STEP = 0.08
_ROWS = 280
_DISTANCES = _ROW_UNIT * np.sinh((np.arange(_ROWS) - (_ROWS - 1) / 2) * _ROW_STEP)
# More sites than this are pooled with their neighbours. That bounds the work, and keeps each
# product too small for BLAS's threads, which on a busy machine take ten times as long.
_MOST_SITES = 64
# A rate stops this share of the way to an outcome, so that no one value rules a curve out.
_FULL_WAY = 0.99


class Means(NamedTuple):
    """The `values` of f's mean at some `places`, whose `weights` are their inverse variances."""

    places: Floats
    values: Floats
    weights: Floats

    def pooled(self) -> "Means":
        """Return the same, with neighbours pooled if there are too many sites."""
        places, values, weights = self
        if len(places) <= _MOST_SITES:
            return self
        starts = np.arange(_MOST_SITES) * len(places) // _MOST_SITES
        sums = np.add.reduceat([weights * places, weights * values, weights], starts, axis=1)
        return Means(sums[0] / sums[2], sums[1] / sums[2], sums[2])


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


class Shapes(ABC):
    """The prior: curves that rise through 0, each with its weight and a column of `heights`."""

    def __init__(self, shapes: list[tuple[Floats, float]]) -> None:
        columns, weights = zip(*shapes, strict=True)
        self.heights: Floats = np.array(columns).T.copy()
        self.log_priors: Floats = np.log(weights)

    @abstractmethod
    def fit(self, rows: Indices, means: Means, freedom: float) -> tuple[Floats, Floats | float]:
        """Return the log likelihood by root and shape, and the multiple of the shape that has it.

        `rows` has the table's row for each root and site. The noise was measured with so many
        degrees of `freedom`.
        """


class _ScaledShapes(Shapes):
    """Any multiple a·u of a shape u, by weighted least squares. Powers have half of the prior."""

    def __init__(self) -> None:
        super().__init__([*_powers(), (_DISTANCES, 55), *_sigmoids()])

    def fit(self, rows: Indices, means: Means, freedom: float) -> tuple[Floats, Floats]:
        _, values, weights = means
        heights = self.heights.take(rows, axis=0, mode="clip")  # They are by root, site and shape.
        products = (weights * values) @ heights
        norms = weights @ np.square(heights, out=heights)
        multiples = np.maximum(products, 0) / (norms + 1e-300)
        # This is Σ w·(y − a·u)², expanded. Rounding may take it just below 0.
        misfits = np.abs(weights.dot(values**2) - multiples * products)
        # The likelihood is Student's. Without repeats, the misfit's size is worth two values.
        freedom += 2
        return -(freedom + len(values) - 1) / 2 * np.log(freedom + misfits), multiples


class _Rates(Shapes):
    """A step and logistic curves, for an f with two outcomes, `low` and `high`.

    They level off at the outcomes, or short of one, as a guess or a flaky test does. The likelihood
    is binomial. Least squares would double the error on a rare event, and understate it.
    """

    def __init__(self, low: float, high: float) -> None:
        levels = {(_FULL_WAY, _FULL_WAY): 4}  # That is half of the weight.
        for share in 1 / 3, 2 / 3:
            levels[share, _FULL_WAY] = levels[_FULL_WAY, share] = 1
        super().__init__(
            [
                (_logistic(width, down * low, up * high), weight)
                for width in (1e-9, *2.0 ** np.arange(-5, 5, 0.5))
                for (down, up), weight in levels.items()
            ]
        )
        self._low, self._high = low, high
        self._log_chances = np.log([self.heights - low, high - self.heights])

    def fit(self, rows: Indices, means: Means, freedom: float) -> tuple[Floats, float]:
        low, high = self._low, self._high
        trials = means.weights * -low * high  # That product is the variance of one value.
        highs, lows = trials * (means.values - low), trials * (high - means.values)
        if_high, if_low = self._log_chances.take(rows, axis=1, mode="clip")
        return highs @ if_high + lows @ if_low, 1


@lru_cache(maxsize=4)
def shapes_for(outcomes: Pair | None) -> Shapes:
    """Return the prior for an f that has just these two outcomes, or else for any f."""
    return _Rates(*outcomes) if outcomes else _ScaledShapes()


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
    shapes: Shapes, means: Means, freedom: float, edges: Floats, prior: Floats
) -> RootPosterior:
    """Return the posterior. `prior` has the weight of each cell between the `edges`."""
    means = means.pooled()
    centres = (edges[1:] + edges[:-1]) / 2
    rows = np.arcsinh((means.places - centres[:, None]) / _ROW_UNIT) / _ROW_STEP + _ROWS / 2
    log_likelihoods, multiples = shapes.fit(rows.astype(np.intp), means, freedom)
    logs = log_likelihoods + shapes.log_priors
    chances = np.exp(logs - logs.max()) * prior[:, None]
    chances /= chances.sum()
    masses = chances.sum(axis=1)
    curve = shapes.heights @ (chances * multiples).sum(axis=0)
    return RootPosterior(edges, centres, masses, np.concatenate(([0], masses.cumsum())), curve)
