"""A working guess at the root. It steers the samples and the bets, and is never reported as sure.

This is the update of probabilistic bisection with each value in place of its sign, so that it
finds the zero of the mean. With z the values in units of their size near the root, the density of
the point where the mean of z crosses the level L is

    exp(−rate · Σ (z − L)), summed over the values left of that point.

Values at the root cannot bound it, so the levels −e and +e are followed too. On a jump all three
points coincide.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pbaexact._solvers.roots.problem import Floats, Span
from pbaexact._solvers.roots.tails import clip
from pbaexact._solvers.roots.tally import Tally

LOW, ROOT, HIGH = range(3)
_LEVELS = np.array([[-1.0], [0.0], [1.0]])

_RATE_PER_CONTRAST = 1.35
_RATE_PER_LEVEL = 0.77
_OUTSIDE = 0.05  # the prior weight of a root beyond one end, against 1 for the range
_LEAST_NEAR = 18
_LINE_WIDTH = 1.4
_CLEAR_SLOPE = 3.6
_RAMP = 0.4
_SMOOTH = 2.0
_BET_PER_CONTRAST = 0.32
_BET_PER_LEVEL = 1.1


class Line(NamedTuple):
    root: float
    offset: float  # from the root to the levels ±e


def _near(tally: Tally, focus: Span, left_counts: Floats) -> tuple[int, int, Floats]:
    """The sites first..last that enclose `focus`, and their values, which are not all equal."""
    end = len(tally.sites) - 1
    first, last = tally.sites.searchsorted(focus).tolist()
    first, last = max(first - 1, 0), min(last, end)
    while left_counts[last + 1] - left_counts[first] < _LEAST_NEAR and last - first < end:
        first, last = max(first - 1, 0), min(last + 1, end)
    values = tally.damped[(tally.slots >= first) & (tally.slots <= last)]
    return (first, last, values) if (values != values[0]).any() else (0, end, tally.damped)


class Belief:
    """Three distributions, for the levels −e, 0 and +e, on the scale of the values near `focus`."""

    def __init__(self, tally: Tally, focus: Span, level: float) -> None:
        self.sites = sites = tally.sites
        counts, sums = np.zeros((2, len(sites) + 1))  # of the values left of each cell
        counts[1:] = tally.counts.cumsum()
        first, last, near = _near(tally, focus, counts)
        self.near_count = len(near)
        self.reach = tally.reach(near)
        self.heavy_tailed = tally.heavy_tailed
        clipped = clip(tally.damped, self.reach) / self.reach
        squares = tally.sums(clipped * clipped)[first : last + 1].sum()
        size = math.sqrt(squares / len(near)) or 1.0
        sums[1:] = tally.sums(clipped).cumsum() / size

        # The best split of a rising f has the least sum on its left.
        self.direction = 1 if sums[1:-1].min() + sums[1:-1].max() <= sums[-1] else -1
        sums *= self.direction
        split = sums[first : last + 2].min()
        contrast = (sums[first] + sums[last + 1] - 2 * split) / len(near)
        bet = max(_BET_PER_CONTRAST * contrast, _BET_PER_LEVEL * level)
        self._bet = self.direction * bet / size / max(self.reach, 1e-300)

        widths = np.full(len(sites) + 1, _OUTSIDE * (sites[-1] - sites[0]))
        widths[1:-1] = sites[1:] - sites[:-1]
        rate = max(_RATE_PER_CONTRAST * contrast, _RATE_PER_LEVEL * level)
        logs = np.log(widths) - rate * (sums - _LEVELS * (level * counts))
        masses = np.exp(logs - logs.max(axis=1, keepdims=True)).cumsum(axis=1)
        self._cdf = masses[:, :-1] / masses[:, -1:]
        smooth = contrast < _SMOOTH * level
        self.line = self._fit_line(tally.counts, sums[1:] - sums[:-1], level) if smooth else None

    def _fit_line(self, counts: NDArray[np.intp], sums: Floats, level: float) -> Line | None:
        """A line through the nearby values, if they show a slope. It pools the two sides."""
        (low,), (high,) = self.quantiles(LOW, (0.5,)), self.quantiles(HIGH, (0.5,))
        unit = _LINE_WIDTH * (high - low) / 2
        if unit <= 1e-50 * (self.sites[-1] - self.sites[0]):
            return None
        z = (self.sites - (low + high) / 2) / unit
        kernel = (1 + z * z) ** -2
        weights, sums = kernel * counts, kernel * sums
        total = float(weights.sum())
        middle = float(weights @ z) / total
        z -= middle
        spread, trend = float(weights @ (z * z)), float(sums @ z)
        if trend <= _CLEAR_SLOPE * math.sqrt(spread):
            return None
        run = unit * spread / trend
        return Line((low + high) / 2 + unit * middle - run * float(sums.sum()) / total, run * level)

    def quantiles(self, level: int, shares: tuple[float, ...] | Floats) -> list[float]:
        """Of the distribution `LOW`, `ROOT` or `HIGH`."""
        points: list[float] = np.interp(shares, self._cdf[level], self.sites).tolist()
        return points

    def bets(self, xs: Floats) -> Floats:
        """A guess at mean/variance at each x, which is the bet that grows wealth fastest."""
        if self.line:
            root, offset = self.line
            return (
                np.interp(xs, (root - _RAMP * offset, root + _RAMP * offset), (-1, 1)) * self._bet
            )
        return (2 * np.interp(xs, self.sites, self._cdf[ROOT]) - 1) * self._bet
