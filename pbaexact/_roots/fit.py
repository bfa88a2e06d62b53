"""The locator: where the root seems to be. It steers the points and the bets, and proves nothing.

The signs of the values give a window: from the likeliest crossing outwards, until the values passed
are clearly below the target on one side and above it on the other. Without noise that is the
bracket of plain bisection. Curves fitted in and around the window then place the root within it.
"""

import math

import numpy as np

from pbaexact._numbers.arrays import Floats
from pbaexact._roots.curves import Means, RootPosterior, fit_curves, shapes_for
from pbaexact._roots.domain import Domain, Pair
from pbaexact._roots.noise import Noise
from pbaexact._roots.outliers import ratios

# A sign is clear at this many standard errors. That is high, since the crossing was picked to fit.
_CLEAR = 3.3
# A cell of the posterior is about half of the root's usual standard error.
_GRID = np.linspace(-1, 1, 21).tolist()
# The root of a sharp bracket may hug one end, so there the cells shrink threefold, five times.
# Without noise, that gains a factor of five in 30 calls.
_CORNERS = [side * (1 - 0.1 / 3**k) for side in (-1, 1) for k in range(1, 6)]
# The root may lie at this place, past an end of the window whose sign is not clear. A fit that puts
# it there is lost, so that a hump between ends of one sign is still looked for.
BEYOND = 1.25
# A site this many half-widths from the window's middle has a quarter of the weight. Far sites would
# otherwise bend the curves, and raise the error on simulations by half.
_BANDWIDTH = 5.0
# No curve is trusted more closely than the rows of its table are spaced. Without noise, that is
# all the error that a value has.
_MISFIT = 0.03
# A site whose values are this many times the scale may be as noisy as it is large, as a latency is.
# It must not decide the curve's shape until the noise has about so many degrees of freedom. From
# then on a cubic needs it.
_OUTLYING = 6.0
_OUTLYING_FREEDOM = 50


def _crossing(scores: Floats, increasing: bool | None) -> tuple[int, int, bool]:
    """Return the direction, the number of sites left of the crossing, and whether signs cross.

    The running sum of a rising f falls to a trough at the root. Its depth is the product of the
    heights of its two rims, so that a second crossing or a tail that fades does not hide it.
    """
    # Row 0 is for a rising f, and row 1 for a falling one.
    sums = np.zeros((2, len(scores) + 1))
    sums[0, 1:] = scores.cumsum()
    sums[1] = -sums[0]
    left_rims = np.maximum.accumulate(sums, axis=1) - sums
    right_rims = np.maximum.accumulate(sums[:, ::-1], axis=1)[:, ::-1] - sums
    depths = left_rims * right_rims
    if increasing is not None:
        ruled_out = 1 if increasing else 0
        depths[ruled_out] = -1
    # Of equal depths the first is taken, so a value at the target counts as having reached it.
    split, row = divmod(int(depths.T.argmax()), 2)
    direction = 1 if row == 0 else -1
    return direction, split, depths.item(row, split) > 0


def _unfaded_sites(signs: Floats) -> tuple[int, int]:
    """Return the first and the last site, without the tails in which f has faded to the target.

    A difference of two rates has such tails, and they would fill most of the window.
    """
    (active,) = signs.nonzero()
    last = len(signs) - 1
    if not len(active):
        return 0, last
    # A discrete f often gives the target by chance, so two more sites are kept on each side.
    return max(active.item(0) - 2, 0), min(active.item(-1) + 2, last)


def _sites_until_clear(scores: list[float], calls: list[float]) -> int:
    """Return how many sites it takes for their scores to be clearly positive, or else 0."""
    total = 0.0
    total_calls = 0.0
    for count, (score, site_calls) in enumerate(zip(scores, calls, strict=True), 1):
        total += score
        total_calls += site_calls
        if total >= _CLEAR * math.sqrt(total_calls):
            return count
    return 0


class Fit:
    """The window from `left` to `right`, and a `posterior` whose places are −1 and 1 there.

    The window's ends are the sites numbered `first` and `last`, and `split` sites lie left of the
    crossing. The sign at each end may be `clear` or not, and the window is `sharp` if they are
    clear neighbours. The fit is `lost` if the values show no crossing, or one beyond the sites.
    The `estimate` is the x of the posterior's `median`. `sigma` is the noise there, and it has so
    many degrees of `freedom`. If there is no noise and f equals the target at `right`, it
    `hits_target`.
    """

    def __init__(self, domain: Domain, noise: Noise, increasing: bool | None) -> None:
        self.noise = noise
        self._is_noisy = bool(noise.variances.item(0))
        self.direction, self.split, crosses = _crossing(self._crossing_scores(), increasing)
        self.freedom = noise.freedom.item(min(self.split, len(noise.xs) - 1))

        leftwards, rightwards = self._sites_to_clear_signs() if crosses else (0, 0)
        self.clear = leftwards > 0, rightwards > 0
        self.sharp = leftwards == rightwards == 1
        outermost = _unfaded_sites(noise.signs)
        self.first = self.split - leftwards if leftwards else outermost[0]
        self.last = self.split + rightwards - 1 if rightwards else outermost[1]
        self.left: float = noise.xs.item(self.first)
        self.right: float = noise.xs.item(self.last)
        self.window_calls = float(noise.calls[self.first : self.last + 1].sum())
        self.hits_target = self.sharp and not self._is_noisy and not noise.signs[self.last]

        axis = domain.axis if all(self.clear) else domain.scanning_axis
        self._axis = axis.over(self.left, self.right)
        self._origin = float(self._axis.forward(self.left))
        self._half_width = self._axis.length(self.left, self.right) / 2
        self.posterior = self._fit_posterior()
        (self.median,) = self.posterior.quantiles([0.5])
        self.lost = not crosses or abs(self.median) > 1
        self.estimate = min(max(self.x(self.median), self.left), self.right)
        self.sigma = math.sqrt(np.interp(self.estimate, noise.xs, noise.variances))

    def _crossing_scores(self) -> Floats:
        """Return each site's sum in units of its noise, or its sign if there is no noise."""
        noise = self.noise
        if not self._is_noisy:
            return noise.signs
        scores: Floats = noise.calls * noise.means / np.sqrt(noise.variances)
        return scores

    def _sites_to_clear_signs(self) -> tuple[int, int]:
        """Return the number of sites until the sign is clear, leftwards and rightwards, or 0."""
        if not self._is_noisy:
            return 1, 1
        split = self.split
        scores = self.direction * self._crossing_scores()
        calls = self.noise.calls.tolist()
        leftwards = slice(split - 1, None, -1)
        return (
            _sites_until_clear((-scores[leftwards]).tolist(), calls[leftwards]),
            _sites_until_clear(scores[split:].tolist(), calls[split:]),
        )

    def _fit_posterior(self) -> RootPosterior:
        noise = self.noise
        places = self.places(noise.xs)
        edges = self._cell_edges(places)
        prior = edges[1:] - edges[:-1]
        if self._is_noisy:
            # The prior follows the precision of a value. Otherwise the root would hide wherever the
            # noise is largest, and noise that grows towards an end would draw the calls there.
            centres = edges[:-1] + prior / 2
            prior *= noise.variances.min() / np.interp(centres, places, noise.variances)

        # It takes four sites to tell shapes apart, and a noiseless bracket has only two nearby.
        distances = np.abs(places)
        fourth_nearest = sorted(distances.tolist())[:4][-1]
        distances /= max(_BANDWIDTH, fourth_nearest)
        weights = (1 + distances**2) ** -2 / self._variances_of_means()
        near = distances < 5  # Further out, the weight is below 1/600.
        outcomes = noise.outcomes
        if outcomes and self.direction < 0:
            outcomes = -outcomes[1], -outcomes[0]
        means = Means(places[near], self.direction * noise.means[near], weights[near])
        return fit_curves(shapes_for(outcomes), means, self.freedom, edges, prior)

    def _cell_edges(self, places: Floats) -> Floats:
        """Return the places between which the posterior has its cells."""
        # A dozen sites cut the grid's cells, since on a jump they crowd into one cell.
        stride = 1 + (self.last - self.first) // 12
        edges = {*_GRID, *places[self.first + 1 : self.last : stride].tolist()}
        if self.sharp:
            edges.update(_CORNERS)
        for side, clear in zip((-1, 1), self.clear, strict=True):
            if not clear:
                edges.add(side * BEYOND)
        return np.array(sorted(edges))

    def _variances_of_means(self) -> Floats:
        """Return the variance of each site's mean about the best of the curves."""
        noise = self.noise
        squares = noise.means**2
        smaller, larger = sorted([squares.item(self.first), squares.item(self.last)])
        # The error of a curve follows its height, and near the root that at the window's lower end.
        variances: Floats = _MISFIT**2 * (squares + (smaller or larger or 1)) + 1e-150
        if self._is_noisy:
            excess_size = np.maximum(noise.sizes / _OUTLYING, 1) ** 3 - 1
            distrust = excess_size / (1 + self.freedom / _OUTLYING_FREEDOM) ** 2
            variances += noise.variances * (1 / noise.calls + distrust)
        return variances

    def places(self, xs: Floats) -> Floats:
        """Return the place of each x."""
        return ratios(self._axis.forward(xs) - self._origin, self._half_width) - 1

    def x(self, place: float) -> float:
        """Return the x at a place."""
        return float(self._axis.inverse(self._origin + (place + 1) * self._half_width))

    def error_bar(self) -> Pair:
        """Return the posterior's 16% and 84% points, moved out for what clipping may hide.

        For a normal law, those are one standard deviation from the middle.
        """
        low, high = self.posterior.quantiles([0.16, 0.84])
        at_left, at_right = self.posterior.means(np.array([-1, 1])).dot(self.posterior.masses)
        slope = (at_right - at_left) / 2
        if slope > 0:
            # An allowance is two or three standard errors.
            left_allowance, right_allowance = self.allowances()
            low -= left_allowance / 2.5 / slope
            high += right_allowance / 2.5 / slope
        return self.x(low), self.x(high)

    def allowances(self) -> Pair:
        """Return what a clipped mean must exceed to show its sign, left of the root and right."""
        below, above = self.noise.allowances
        return (above, below) if self.direction > 0 else (below, above)

    def means(self, xs: list[float]) -> Floats:
        """Return the fitted mean of f, with a row for each x and a column for each cell's root."""
        return self.direction * self.posterior.means(self.places(np.array(xs)))

    def fitted_bets(self, xs: list[float]) -> list[float]:
        """Return a bet for each point, from the mean that the posterior expects there."""
        masses = self.posterior.masses
        means = self.means(xs)
        variances = np.interp(xs, self.noise.xs, self.noise.variances)
        squares = (means**2).dot(masses) + variances
        return list(map(self.bet, means.dot(masses).tolist(), squares.tolist()))

    def repeat_bet(self, x: float) -> float:
        """Return a bet from the values at x alone, or 0 if it has none."""
        noise = self.noise
        site = int(noise.xs.searchsorted(x))
        if site == len(noise.xs) or noise.xs[site] != x:
            return 0.0
        mean = noise.means.item(site)
        return self.bet(mean, mean**2 + noise.variances.item(site))

    def bet(self, mean: float, mean_square: float) -> float:
        """Return the plug-in bet of Waudby-Smith and Ramdas: the mean over the mean square.

        The mean counts only for what is left of it after the allowance for clipping.
        """
        noise = self.noise
        below, above = noise.allowances
        mean = max(mean - below, 0) if mean > 0 else min(mean + above, 0)
        # Against a rare spike of size s, the wealth grows fastest with the bet m/(σ² + m·s).
        # Without this, skewed noise gets intervals a quarter wider at 10,000 calls.
        mean_square += max(-mean * noise.skew, 0)
        return mean / (mean_square + 1e-300) / noise.scale
