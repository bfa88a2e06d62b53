"""Where the root seems to be. This steers the samples and the bets, and is never reported as sure.

The signs of the values give a window: from the likeliest crossing outwards, until the values passed
are clearly below the target on one side and above it on the other. Without noise that is the
bracket of plain bisection. Curves fitted in and around the window then place the root within it.
"""

import math
from functools import cached_property

import numpy as np

from pbaexact._numbers.arrays import Floats
from pbaexact._roots.curves import Fit, fit, shapes_for
from pbaexact._roots.problem import Problem
from pbaexact._roots.sites import Profile, clip

_CLEAR = 3.3  # standard errors: more than is usual, since the crossing was chosen to look good
_GRID = np.linspace(-1, 1, 21).tolist()  # a cell is half of the root's usual standard error
# The root of a sharp bracket may hug one end, so there the cells shrink threefold, five times.
_CORNERS = [side * (1 - 0.1 / 3**k) for side in (-1, 1) for k in range(1, 6)]
_BEYOND = 1.25  # how far the root may lie past an end of the window whose sign is not clear
_BANDWIDTH = 5.0  # in half-widths: the weight of a site this far out is a quarter
_CUTOFF = 5  # bandwidths, where a site's weight is down to 1/700
_WORST = 0.7  # a loud value errs by less than its own size, or f might pass for flat
_SCATTER = 3.0  # units, which is 2σ for normal noise
_FEW = 50  # values: from here on, the sites near the root can speak for the shape
_LUCK = 0.1  # about the chance that ν repeats put the noise's size too low by its ν-th root
_MISFIT = 0.03  # no curve is trusted closer than the table's rows are rounded


def _crossing(scores: Floats, increasing: bool | None) -> tuple[int, int, bool]:
    """The direction, the number of sites left of the crossing, and whether the signs cross at all.

    The running sum of a rising f falls to a trough at the root. Its depth is the product of the
    heights of its two rims, so that a second crossing or a tail that fades does not hide it.
    """
    sums = np.zeros((2, len(scores) + 1))
    scores.cumsum(out=sums[0, 1:])
    np.negative(sums[0], out=sums[1])
    behind = np.maximum.accumulate(sums, axis=1)
    ahead = np.maximum.accumulate(sums[:, ::-1], axis=1)[:, ::-1]
    depths = (behind - sums) * (ahead - sums)
    if increasing is not None:
        depths[int(increasing)] = -1
    split, falling = divmod(int(depths.T.argmax()), 2)
    return 1 - 2 * falling, split, depths.item(falling, split) > 0


def _noise(profile: Profile, rising: Floats) -> tuple[float, float]:
    """The variance of a damped value, and its degrees of freedom.

    Once repeats have shown noise, neighbours whose means are in the wrong order measure it too.
    """
    if not profile.squares:
        return 0.0, 0.0
    falls, shares = rising[:-1] - rising[1:], 1 / profile.calls
    weights = np.minimum(profile.recency[:-1], profile.recency[1:]) * (falls > 0)
    freedom = profile.freedom + float(weights.sum())
    squares = profile.squares + float(weights.dot(falls**2 / (shares[:-1] + shares[1:])))
    return squares / freedom, freedom


def _reach(scores: list[float], calls: list[float], margin: float, spike: float) -> int:
    """How many sites it takes for their sum to reach `margin`·√calls + `spike`, or else 0."""
    total = count = 0.0
    for reach, (score, more) in enumerate(zip(scores, calls, strict=True), 1):
        total, count = total + score, count + more
        if total >= margin * math.sqrt(count) + max(spike, 0):
            return reach
    return 0


class Guess:
    """The window from site `first` to site `last`, and a `fit` whose places are −1 and 1 there.

    Each end may be `clear` or not; it is `sharp` if the two are clear neighbours.
    `lost` means that the values show no
    crossing, or one beyond the sites. Values are in the profile's unit.
    """

    def __init__(self, problem: Problem, profile: Profile) -> None:
        self.profile = profile
        xs, calls = profile.xs, profile.calls
        # Without noise the signs say all, and a sum could lose the smallest values to rounding.
        damped = profile.means * profile.damping if profile.squares else np.sign(profile.means)
        # A site whose own values scatter far more than is usual says that much less.
        scatter = np.maximum(profile.spreads * profile.damping / np.sqrt(calls) / _SCATTER, 1)
        self.direction, split, crosses = _crossing(damped * calls / scatter**2, problem.increasing)
        self.variance, freedom = _noise(profile, self.direction * damped)
        # An estimate from few values may be far too low; Student's t has about this variance.
        self.cautious_variance = self.variance * (1 + 3 / max(freedom, 0.5))
        self.highest_variance = self.variance * _LUCK ** (-2 / max(freedom, 1))

        # Damping keeps a loud site from misleading, but must not hide that its sign is clear.
        means = self.direction * profile.means
        sides = means * calls
        sides[:split] *= -1
        scores, counts = np.maximum(sides, sides * profile.damping).tolist(), calls.tolist()
        margin = _CLEAR * math.sqrt(self.cautious_variance)
        # A rare event in a few calls is far from normal, so a sign must be clear without one.
        spike = self.direction * profile.skew
        below = crosses * _reach(scores[:split][::-1], counts[:split][::-1], margin, -spike)
        above = crosses * _reach(scores[split:], counts[split:], margin, spike)
        self.first, self.split = split - below if below else 0, split
        self.last = (split + above if above else len(xs)) - 1
        self.left, self.right = xs.item(self.first), xs.item(self.last)
        self.calls = sum(counts[self.first : self.last + 1])
        self.clear = below > 0, above > 0
        self.sharp = below == above == 1
        # The size that f reaches on its weaker side.
        self.signal = max(min(-means.item(means.argmin()), means.item(means.argmax())), 0)

        self._ruler = problem.axis.over(self.left, self.right)
        self._start = self._ruler.forward(self.left)
        self._half = (self._ruler.forward(self.right) - self._start) / 2
        beyond = [-_BEYOND] * (not below) + [_BEYOND] * (not above)
        self.fit = self._fitted(means, beyond, freedom)
        self.lost = not crosses or float(self.fit.masses.dot(np.abs(self.fit.roots) < 1)) < 0.5

    def _places(self, xs: Floats) -> Floats:
        # Sites that are too far out to count must not overflow.
        offsets = clip(self._ruler.forward(xs) - self._start, 1e9 * float(self._half))
        places: Floats = offsets / self._half - 1
        return places

    def _fitted(self, means: Floats, beyond: list[float], freedom: float) -> Fit:
        profile, places = self.profile, self._places(self.profile.xs)
        # A dozen sites cut the grid's cells, since on a jump they crowd into one.
        inner = places[self.first + 1 : self.last : 1 + (self.last - self.first) // 12]
        edges = np.array(sorted({*_GRID, *inner.tolist(), *beyond, *_CORNERS * self.sharp}))

        # It takes four sites to tell shapes apart.
        distances = np.abs(places)
        bandwidth = max(_BANDWIDTH, sorted(distances.tolist())[:4][-1])
        sizes = sorted([abs(means.item(self.first)), abs(means.item(self.last))])
        # A loud site may be as noisy as it is loud, and must not decide the shape of the curve
        # while few values lie near the root.
        distrust = self.cautious_variance / (1 + freedom / _FEW) ** 2
        variances = np.minimum(distrust * (profile.damping**-3 - 1), (_WORST * means) ** 2)
        # A site's own variance counts once it is half as large again as the others'.
        own = profile.spreads**2 / profile.calls / 1.5
        variances += np.maximum(own, self.variance) / profile.calls
        variances += _MISFIT**2 * (means**2 + (sizes[0] or sizes[1] or 1) ** 2) + 1e-150
        weights = (1 + (distances / bandwidth) ** 2) ** -2 / variances
        near, outcomes = distances < _CUTOFF * bandwidth, profile.outcomes
        if outcomes and self.direction < 0:
            outcomes = -outcomes[1], -outcomes[0]
        shapes = shapes_for(outcomes)
        return fit(shapes, places[near], means[near], weights[near], edges, freedom)

    def x(self, place: float) -> float:
        return float(self._ruler.inverse(self._start + (place + 1) * self._half))

    @cached_property
    def estimate(self) -> float:
        """The posterior median."""
        return self.x(min(max(self.fit.quantiles([0.5])[0], -1), 1))

    @cached_property
    def calm(self) -> float:
        """The share of the variance that remains in the quarter of the values nearest the root."""
        profile = self.profile
        if profile.outcomes or not self.variance:
            return 1.0
        order = np.abs(profile.xs - self.estimate).argsort()
        calls = profile.calls[order].cumsum()
        sites = int(calls.searchsorted(calls.item(-1) / 4)) + 1
        spreads, freedom = profile.spreads[order[:sites]], max(calls.item(sites - 1) - sites, 1)
        # They may be quiet by luck, so the squares of a spike and of four usual values are added.
        squares = float(spreads.dot(spreads)) + profile.skew**2 + 4 * self.variance
        return min(squares / freedom / self.variance, 1.0)

    def bets(self, xs: list[float]) -> list[float]:
        """The fit's mean, less what may be hidden, over its mean square: the fastest growth."""
        means, masses = self.fit.forecasts(self._places(np.array(xs))), self.fit.masses
        squares = (means**2).dot(masses) + (self.cautious_variance * self.calm + 1e-300)
        scale = self.direction / self.profile.unit
        down, up = self.profile.hidden[:: self.direction]
        return [
            scale * (max(mean - down, 0) + min(mean + up, 0)) / square
            for mean, square in zip(means.dot(masses).tolist(), squares.tolist(), strict=True)
        ]

    def repeat_bets(self, xs: list[float], fitted: float | None = None) -> list[float]:
        """Bets from each site's own values. A new site gets none, unless it is the one `fitted`."""
        means = dict(zip(self.profile.xs.tolist(), self.profile.means.tolist(), strict=True))
        # At the end of a sharp bracket, a value exactly at the target has reached it.
        tie = self.sharp * self.direction / self.profile.unit
        return [
            self.bets([x])[0]
            if x == fitted and x not in means
            else self.sure_bet(means.get(x, 0)) or tie * (x == self.right)
            for x in xs
        ]

    def sure_bet(self, mean: float) -> float:
        """Mean over variance for a faint mean, and enough to win the whole stake on a clear one."""
        return mean / (mean**2 / 2 + self.variance + 1e-300) / self.profile.unit
