"""A working guess at the root. It steers the samples and the bets, and is never reported as sure.

This is the update of probabilistic bisection with each value in place of its sign, so that it
finds the zero of the mean. With z the values in units of their size near the root, the density of
the point where the mean of z crosses the level L is proportional to

    exp(−rate · Σ (z − L)), summed over the values left of that point.

Values at the root cannot bound it, so the levels −e and +e are followed too. On a jump all three
points coincide.
"""

import math
from bisect import bisect_left

import numpy as np

from pbaexact._solvers.roots.problem import Floats, Span
from pbaexact._solvers.roots.tails import clip
from pbaexact._solvers.roots.tally import Tally

LOW, ROOT, HIGH = range(3)
_LEVELS = np.array([[-1.0], [0.0], [1.0]])

# The constants here set only how fast the search is. The interval is valid for any.
_OUTSIDE = 0.05  # the prior weight of a root beyond one end, against 1 for the range
_LEAST_NEAR = 18
_RATE_PER_CONTRAST = 1.61
_RATE_PER_LEVEL = 0.81
_BET_PER_CONTRAST = 0.31
_BET_PER_LEVEL = 0.92
_SMOOTH = 1.7  # times the level: a greater contrast means a jump, or a search still closing in
_LINE_WIDTH = 3.8
_CLEAR_SLOPE = 3.7  # standard errors
_TRUST = 0.21  # the line may move a flank to this quantile of its density, no further
_RAMP = 0.3  # of the distance between the flanks, over which the bets change sign


class Belief:
    """Three densities, for the levels −e, 0 and +e, on the scale of the values near `focus`.

    `flanks` are the points of the levels ∓e, where f looks like a line, and otherwise None.
    """

    def __init__(self, tally: Tally, focus: Span, level: float) -> None:
        self._sites, self._points = tally.sites, tally.sites.tolist()
        counts, sums = np.zeros((2, len(self._points) + 1))  # of the values left of each cell
        counts[1:] = tally.counts.cumsum()
        first, last, near = self._near(tally, focus, counts)
        self.near_count, self.reach = len(near), tally.reach(near)
        near = clip(near, self.reach) / self.reach
        size = math.sqrt(near.dot(near) / len(near)) or 1.0
        by_site = tally.sums(clip(tally.damped, self.reach)) / self.reach / size
        sums[1:] = by_site.cumsum()

        # The best split of a rising f has the least sum on its left.
        splits = sums.tolist()
        self.direction = sign = 1 if min(splits[1:-1]) + max(splits[1:-1]) <= splits[-1] else -1
        splits = splits[first : last + 2]
        best = min(splits) if sign > 0 else max(splits)
        self.contrast = contrast = sign * (splits[0] + splits[-1] - 2 * best) / len(near)
        bet = max(_BET_PER_CONTRAST * contrast, _BET_PER_LEVEL * level)
        self._bet = sign * bet / size / max(self.reach, 1e-300)

        rate = max(_RATE_PER_CONTRAST * contrast, _RATE_PER_LEVEL * level)
        self._cdfs = self._distributions(_LEVELS * (rate * level * counts) - rate * sign * sums)
        self.centre = self.quantile(ROOT, 0.5)
        self.smooth = contrast < _SMOOTH * level
        self.flanks = self._flanks(tally, sign * by_site, level) if self.smooth else None

    def quantile(self, level: int, share: float) -> float:
        """Of the density `LOW`, `ROOT` or `HIGH`."""
        cdf, points = self._cdfs[level], self._points
        i = bisect_left(cdf, share)
        if not 0 < i < len(cdf):
            return float(points[-1 if i else 0])
        part = (share - cdf[i - 1]) / (cdf[i] - cdf[i - 1])
        return float(points[i - 1] + part * (points[i] - points[i - 1]))

    def bets(self, xs: Floats) -> Floats:
        """A guess at mean/variance at each x, which is the bet that grows wealth fastest."""
        if self.flanks:
            low, high = self.flanks
            return clip((xs - (low + high) / 2) / (high - low), _RAMP / 2) * (2 / _RAMP * self._bet)
        return (2 * np.interp(xs, self._sites, self._cdfs[ROOT]) - 1) * self._bet

    def _near(self, tally: Tally, focus: Span, counts: Floats) -> tuple[int, int, Floats]:
        """The sites first..last that enclose `focus`, and their values, which are not all equal."""
        end = len(self._points) - 1
        first = max(bisect_left(self._points, focus[0]) - 1, 0)
        last = min(bisect_left(self._points, focus[1]), end)
        while counts[last + 1] - counts[first] < _LEAST_NEAR and last - first < end:
            first, last = max(first - 1, 0), min(last + 1, end)
        values = tally.damped[(tally.slots >= first) & (tally.slots <= last)]
        varied = values[0] != values[-1] or (values != values[0]).any()
        return (first, last, values) if varied else (0, end, tally.damped)

    def _distributions(self, log_densities: Floats) -> list[list[float]]:
        """The mass at or left of each site. The first and last cells lie outside the range."""
        widths = np.empty(len(self._points) + 1)
        widths[0] = widths[-1] = _OUTSIDE * (self._points[-1] - self._points[0])
        widths[1:-1] = self._sites[1:] - self._sites[:-1]
        logs = np.log(widths) + log_densities
        masses = np.exp(logs - logs.max(axis=1, keepdims=True)).cumsum(axis=1)
        cdfs: list[list[float]] = (masses[:, :-1] / masses[:, -1:]).tolist()
        return cdfs

    def _flanks(self, tally: Tally, sums: Floats, level: float) -> Span | None:
        """From a line through the nearby values. It pools the two sides, so it wanders less."""
        low, high = self.quantile(LOW, 0.5), self.quantile(HIGH, 0.5)
        middle, unit = (low + high) / 2, _LINE_WIDTH * (high - low) / 2
        if unit <= 1e-50 * (self._points[-1] - self._points[0]):
            return None
        z = (self._sites - middle) / unit
        kernel = (1 + z * z) ** -2
        weights, total = kernel * tally.counts, float(kernel.dot(tally.counts))
        mean_z, mean = float(weights.dot(z)) / total, float(kernel.dot(sums)) / total
        z -= mean_z
        spread, trend = float(weights.dot(z * z)), float(sums.dot(kernel * z))
        if trend <= _CLEAR_SLOPE * math.sqrt(spread):
            return None

        def crossing(density: int, height: float) -> float:
            x = middle + unit * (mean_z + (height - mean) * spread / trend)
            return min(max(x, self.quantile(density, _TRUST)), self.quantile(density, 1 - _TRUST))

        low, high = crossing(LOW, -level), crossing(HIGH, level)
        return (low, high) if low < high else None
