"""The interval: the places for the root that betting has not refuted. It is a confidence sequence.

Before each value y (less the target) is seen, a bet b is placed on it, which multiplies a wealth by
1 + clip(b·y, −0.9, 0.9). If f rises through 0 at θ, then positive bets left of θ and negative bets
right of θ are unfavourable, so their joint wealth is an e-process. By Ville's inequality it ever
reaches 1/risk with probability `risk` at most. For a falling f the other bets are the unfavourable
ones. Only the true direction and root can be refuted wrongly, so the risk is not divided.

Everything here depends on the log alone, and never on the fit. The constants are part of what a
saved search means.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pbaexact._numbers.arrays import Flags, Floats, Indices
from pbaexact._roots.domain import Domain, Pair
from pbaexact._roots.outliers import ratios
from pbaexact._roots.samples import Samples, Site, columns
from pbaexact._stats import betting

# One value wins or loses at most this share of the wealth.
BET_LIMIT = 0.9
# The wealth is checked at most this often while the calls double, which bounds the work.
_LOOKS_PER_DOUBLING = 32
# Ten widths from a simple pole, f is a tenth of its size at the interval. Near a root it is larger.
_POLE_DISTANCE = 10
_POLE_GROWTH = 3


class RootPlan(NamedTuple):
    """Ask at the `points` in turn, for so many `calls`, with one of the `bets` on each point.

    `scale` is the usual size of a value near the root, by which outliers are told; 0 is unknown. A
    bet counts a value as at most `cap` in size. If `tie` is 1 or −1, the bets are on the sign
    alone, and a value exactly at the target has that sign. `estimate` is where the root seemed to
    be.
    """

    points: Sequence[float]
    bets: Sequence[float]
    calls: int
    scale: float = 0.0
    cap: float | None = None
    tie: int = 0
    estimate: float | None = None


class Wager(NamedTuple):
    """One bet on each of some values at x, and the logarithm of the factor that they won."""

    x: float
    bet: float
    cap: float  # Values were clipped at this size.
    calls: int
    latest: int  # The number of calls at all sites, up to the last of these.
    gain: float
    peak: float  # The most that they had gained, value by value.


def settle(plan: RootPlan, x: float, bet: float, values: Floats, latest: int) -> Wager:
    """Return what one of a plan's bets won on the values from its point."""
    if plan.tie:
        cap = 0.0
        signs = np.where(values == 0, plan.tie, np.sign(values))
        factors = betting.mean_log_factors(math.copysign(1, bet), signs, BET_LIMIT)
    else:
        limit = min(abs(bet) * (plan.cap or math.inf), BET_LIMIT)
        cap = limit / abs(bet)
        factors = betting.mean_log_factors(bet, values, limit)
    path = factors.cumsum()
    return Wager(x, bet, cap, len(values), latest, path.item(-1), path.item(path.argmax()))


class Unrefuted(NamedTuple):
    """What has not been refuted."""

    rising: Pair | None  # The mean may cross the target upwards here.
    falling: Pair | None
    above: bool  # The mean may be at or above the target over the whole range.
    below: bool
    # The log wealth that is lacking to refute `above`, and `below`.
    deficits: Pair

    @property
    def may_cross(self) -> bool:
        """Whether a crossing within the range is among the candidates."""
        return bool(self.rising or self.falling)

    @property
    def bracketed(self) -> bool:
        """Whether only such crossings are left."""
        return self.may_cross and not (self.above or self.below)

    def given(self, increasing: bool | None) -> "Unrefuted":
        """Return the same without the direction that the user has ruled out."""
        if increasing is None:
            return self
        return self._replace(falling=None) if increasing else self._replace(rising=None)

    def hull(self, lo: float, hi: float) -> Pair:
        """Return the span of the candidates. A root outside the range counts as the nearer end."""
        points: list[float] = []
        for span, if_above, if_below in (self.rising, lo, hi), (self.falling, hi, lo):
            if span:
                points += span
                points += [if_above] if self.above else []
                points += [if_below] if self.below else []
        return (min(points), max(points)) if points else (lo, hi)


def _span(alive: Flags, xs: Floats) -> Pair | None:
    """Return the span of the cells between the sites that are still alive."""
    (cells,) = alive[1:-1].nonzero()  # The first and the last cell mean that there is no root.
    return (xs.item(cells[0]), xs.item(cells[-1] + 1)) if len(cells) else None


def _looks(latest: Floats) -> tuple[Indices, Flags, Flags]:
    """Group the wagers, by their `latest` calls, into looks, after which the wealth is checked.

    Return each wager's look, whether it is the last of that look, and whether each look starts a
    fresh stake. One starts whenever the calls have doubled, so that a run recovers from bad early
    bets. Without that, the interval on a jump is two to four times as wide.
    """
    ticks = (_LOOKS_PER_DOUBLING * np.log2(latest)).astype(np.intp)
    ends_look = np.append(ticks[1:] > ticks[:-1], True)
    doublings = ticks[ends_look] // _LOOKS_PER_DOUBLING
    restarts = np.append(True, doublings[1:] > doublings[:-1])
    looks = ticks[ends_look].searchsorted(ticks)
    return looks, ends_look, restarts


class ConfidenceSequence:
    """Takes in each plan's values, and says what the bets on them have refuted."""

    def __init__(self, domain: Domain, samples: Samples, increasing: bool | None) -> None:
        self.wagers: list[Wager] = []
        self.increasing = increasing
        self._domain = domain
        self._samples = samples
        self._scale = 0.0
        self._estimate: float | None = None
        self._evidence: Unrefuted | None = None
        self.risk = math.nan

    def set_risk(self, risk: float) -> None:
        """Judge all the bets at this chance of a miss."""
        if risk != self.risk:
            self.risk = risk
            self._evidence = None

    def inherit(self, rising: Pair | None, falling: Pair | None, above: bool, below: bool) -> None:
        """Take up what an earlier release had not refuted, until the values or the risk change."""
        self._evidence = Unrefuted(rising, falling, above, below, self.evidence.deficits)

    def add(self, plan: RootPlan, x: float, bet: float, values: Floats) -> None:
        """Take in the values, less the target, from one of a plan's points."""
        self._samples.add(x, values, plan.scale)
        if bet:
            self.wagers.append(settle(plan, x, bet, values, self._samples.calls))
        self._scale = plan.scale or self._scale
        self._estimate = plan.estimate
        self._evidence = None

    @property
    def evidence(self) -> Unrefuted:
        """What has not been refuted, in either direction."""
        if self._evidence is None:
            self._evidence = self._weigh()
        return self._evidence

    @property
    def declared(self) -> Unrefuted:
        """What has not been refuted, by the bets or by the user's `increasing`."""
        return self.evidence.given(self.increasing)

    def interval(self) -> Pair:
        """Return the hull of the candidates, widened to the sites around the last plan's estimate.

        A refutation is for good, even an unlucky one, whereas the estimate heeds all later values.
        """
        left, right = self.declared.hull(*self._domain.ends)
        sites = self._samples.sites
        if self._estimate is not None and self._estimate < left:
            left = sites[max(bisect_right(sites, (self._estimate, math.inf)) - 1, 0)].x
        if self._estimate is not None and self._estimate > right:
            right = sites[min(bisect_left(sites, (self._estimate,)), len(sites) - 1)].x
        return left, right

    def holds_a_pole(self) -> bool:
        """Return whether f grows towards the interval, from each side that reaches far enough."""
        left, right = self.interval()
        sites = self._samples.sites
        inside = [site for site in sites if left <= site.x <= right]
        if min(site.size for site in inside) < min(inside[0].size, inside[-1].size):
            return False
        leftwards = [site for site in reversed(sites) if site.x <= left]
        rightwards = [site for site in sites if site.x >= right]
        distance = _POLE_DISTANCE * (right - left)
        growing = [_grows_inwards(outwards, distance) for outwards in (leftwards, rightwards)]
        return True in growing and False not in growing

    def _weigh(self) -> Unrefuted:
        """Work out every candidate's wealth, and return those that never reached the threshold."""
        ends = self._domain.ends
        threshold = betting.log_threshold(self.risk)
        if not self.wagers:
            deficit = threshold - math.log(betting.FIRST_STAKE)
            return Unrefuted(ends, ends, above=True, below=True, deficits=(deficit, deficit))
        xs, bets, caps, calls, latest, gains, peaks = columns(self.wagers)
        charges = self._charges(bets, caps, calls)
        peaks = np.maximum(peaks - charges, 0)
        # A bet whose charge outweighs its result is void: it keeps a loss, and wins nothing. Paying
        # in full would make the interval under rare spikes 1.6 times as wide.
        gains = np.where(charges > np.abs(gains), np.minimum(gains, 0), gains - charges)

        looks, ends_look, restarts = _looks(latest)
        site_xs = np.array(sorted({*ends, *xs.tolist()}))
        sites = np.asarray(site_xs.searchsorted(xs))

        def gains_by_candidate(wager_gains: Floats) -> Floats:
            """Return an array by direction (rising, falling), look, and cell between the sites."""
            return betting.unfavourable_gains(bets, wager_gains, looks, sites, len(site_xs))

        gained = gains_by_candidate(gains)
        before = betting.log_wealth_before_looks(gained, restarts)
        current = before[:, -1] + gained[:, -1]
        # The last wager of each look is checked after each of its values.
        at_peaks = before + gains_by_candidate(np.where(ends_look, peaks, gains))
        alive = at_peaks.max(axis=1) < threshold
        if not alive.any():
            # That is bad luck or a false assumption, and more values will tell which.
            alive = current < threshold
        rising, falling = alive
        # A rising f whose root is in the first cell is above the target all over the range.
        lacking = np.where(rising, threshold - current[0], 0)
        return Unrefuted(
            _span(rising, site_xs),
            _span(falling, site_xs),
            above=rising.item(0),
            below=rising.item(-1),
            deficits=(lacking.item(0), lacking.item(-1)),
        )

    def _charges(self, bets: Floats, caps: Floats, calls: Floats) -> Floats:
        """Return what each wager may owe to clipping, if the noise is skewed.

        Paying it can only widen the interval. Within known bounds, no loss was ever clipped.
        """
        if self._samples.bounds or not self._scale:
            return np.zeros(len(bets))
        outliers = self._samples.outliers(self._scale)
        scaled_caps = ratios(caps, self._scale)
        below, above = outliers.allowances(scaled_caps, self.risk, outliers.follow_cauchy_law)
        with np.errstate(over="ignore"):
            charges: Floats = np.where(bets > 0, below, above) * self._scale * np.abs(bets) * calls
        return charges


def _grows_inwards(outwards: list[Site], distance: float) -> bool | None:
    """Return whether f is largest at the first site, or None if no site is far enough to tell."""
    for site in outwards[1:]:
        if site.size >= outwards[0].size:
            return False
        if abs(site.x - outwards[0].x) > distance:
            return outwards[0].size > _POLE_GROWTH * site.size
    return None
