"""The values, summed up by the site at which they were taken, and what they show of the noise."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from pbaexact._numbers.arrays import Floats
from pbaexact._roots.problem import SMALLEST, Problem, Span
from pbaexact._roots.tails import OUTLIER, TRIM, Tails

_LOUD = 6.0  # units: a site whose median is louder is damped to this, lest it drown the others
_QUIET = 1 / 3  # the unit is this quantile of the sites' medians, so loud sites do not set it
# Standard errors of what trimming cuts off. One spike then counts as 3.5, and the interval's own
# margin makes up the rest of the 4.7 that one event leaves open at 95%.
_DOUBT = 2.5
_OUTWEIGH = 3  # a cap is this many times what is hidden, so that a clear value keeps half its win
_HUGE = 1e60  # a ratio of values whose fourth power is still a float


def clip(values: Floats, size: float | Floats) -> Floats:
    """`np.clip` to ±size, at a third of its fixed cost."""
    return np.minimum(np.maximum(values, -size), size)


def columns(rows: Sequence[tuple[float, ...]]) -> Floats:
    """`np.array(rows).T`, which is slow on named tuples."""
    return np.fromiter(chain.from_iterable(rows), float).reshape(len(rows), -1).T


class Site(NamedTuple):
    """The values at one x, less the target. A spread is the root of the squared deviations' sum."""

    x: float
    calls: int
    mean: float
    spread: float
    trimmed_mean: float  # with outliers clipped
    trimmed_spread: float
    least: float
    most: float
    usual: float  # the median size
    latest: int  # the calls made, at all sites, by the last one here

    def merged(self, new: "Site") -> "Site":
        calls = self.calls + new.calls
        share = new.calls / calls
        lever = math.sqrt(self.calls * share)
        shift, trimmed_shift = new.mean - self.mean, new.trimmed_mean - self.trimmed_mean
        return Site(
            self.x,
            calls,
            self.mean + share * shift,
            math.hypot(self.spread, new.spread, lever * shift),
            self.trimmed_mean + share * trimmed_shift,
            math.hypot(self.trimmed_spread, new.trimmed_spread, lever * trimmed_shift),
            min(self.least, new.least),
            max(self.most, new.most),
            new.usual if 2 * new.calls > self.calls else self.usual,
            new.latest,
        )


class Profile(NamedTuple):
    """The sites in order, with values in a `unit` that is their usual size of late.

    `damping` shrinks each loud site's values, and its `recency` with them. Among damped repeats,
    weighted by recency, the squared deviations sum to `squares`, with so many degrees of `freedom`.
    `shocks` are the largest recent noise down and up. If the values are trimmed, the bets are
    `capped` at that size instead, and the true mean may be lower or higher by what is `hidden`.
    `outcomes` are the only two values of a noisy f, if it has just two.
    """

    xs: Floats
    calls: Floats
    means: Floats
    spreads: Floats
    damping: Floats
    recency: Floats
    unit: float
    squares: float
    freedom: float
    shocks: Span
    capped: bool
    hidden: Span
    outcomes: Span | None

    @property
    def skew(self) -> float:
        """How much further the noise has gone up than down."""
        return self.shocks[1] - self.shocks[0]


def _moments(values: Floats) -> tuple[float, float]:
    """The mean and the spread of values near 1 in size. Equal values have a spread of exactly 0."""
    first = values.item(0)
    deviations = values - first
    total = float(deviations.sum())
    shift = total / len(values)
    return first + shift, math.sqrt(max(deviations.dot(deviations) - total * shift, 0))


def _cut(shifts: Floats, squares: Floats, calls: Floats, weights: Floats) -> tuple[float, float]:
    """The mean that trimming cut off, and its standard error.

    `shifts` and `squares` are what it took off each site's mean, and off its squared deviations.
    """
    count = float(calls.dot(weights))
    spread = math.sqrt(max(squares.dot(weights**2), 0))
    return float(shifts.dot(calls * weights)) / count, spread / count


class Sites:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self.rows: list[Site] = []
        self.calls, self._tails = 0, Tails()
        self.noisy = False  # whether any site has given two different values
        self._outcomes: set[float] = set()  # complete while there are two at most
        self._few: dict[float, Floats] = {}  # the values of sites with too few to tell outliers by

    @property
    def bounds(self) -> Span | None:
        """The limits of the values, if a range was declared or just two outcomes have occurred."""
        if limits := self._problem.y_range:
            return limits[0] - self._problem.target, limits[1] - self._problem.target
        return self._pair

    @property
    def _pair(self) -> Span | None:
        return (min(self._outcomes), max(self._outcomes)) if len(self._outcomes) == 2 else None

    @property
    def flat(self) -> bool:
        return len(self._outcomes) == 1

    def add(self, x: float, values: Floats, unit: float) -> Site:
        """Takes in values from x, less the target, and returns their own summary.

        `unit` is the size that was usual when they were asked for.
        """
        self.calls += len(values)
        new = self._summary(x, values, unit)
        # Most noise never has an outlier, and is spared the counting.
        if self._tails.counting or new.trimmed_spread != new.spread:
            self._tails.add(values)
        if len(self._outcomes) <= 2:
            inner = values[(values > new.least) & (values < new.most)]
            self._outcomes.update((new.least, new.most, *inner[:1].tolist()))
        place = bisect_left(self.rows, (x,))
        if place < len(self.rows) and self.rows[place].x == x:
            if x in self._few:
                values = np.concatenate((self._few.pop(x), values))
                self.rows[place] = self._summary(x, values, unit)
            else:
                self.rows[place] = self.rows[place].merged(new)
        else:
            self.rows.insert(place, new)
        if self.rows[place].calls < 3:
            self._few[x] = values
        self.noisy |= self.rows[place].least < self.rows[place].most
        return new

    def _summary(self, x: float, values: Floats, unit: float) -> Site:
        least, most = values.item(values.argmin()), values.item(values.argmax())
        if least == most:
            return Site(x, len(values), most, 0, most, 0, most, most, abs(most), self.calls)
        sizes = sorted(map(abs, values[:33].tolist()))  # enough for a rough median
        usual, size = sizes[(len(sizes) - 1) // 2], max(-least, most)
        mean, spread = _moments(values / size)
        plain = trimmed = mean * size, spread * size
        level = max(usual, unit)
        if level and (self._tails.balanced or OUTLIER * level < size):
            mean, spread = _moments(clip(values, TRIM * level) / level)
            trimmed = mean * level, spread * level
        return Site(x, len(values), *plain, *trimmed, least, most, usual, self.calls)

    @np.errstate(over="ignore")
    def profile(self) -> Profile:
        table, bounds = columns(self.rows), self.bounds
        xs, calls, *_, usual, latest = table
        recency = (latest / self.calls) ** 2
        order = usual.argsort()
        weights = (calls * recency * (usual > 0))[order].cumsum()
        unit = usual.item(order.item(weights.searchsorted(weights.item(-1) * _QUIET))) or 1.0
        unit, outcomes = max(unit, SMALLEST), None
        if self.noisy and (pair := self._pair) and pair[0] < 0 < pair[1]:
            unit = pair[1] - pair[0]
            outcomes = pair[0] / unit, pair[1] / unit
        means, spreads, trimmed_means, trimmed_spreads, least, most = clip(table[2:8] / unit, _HUGE)
        loud = _HUGE if bounds else _LOUD
        damping = loud / np.minimum(np.maximum(usual / unit, loud), _HUGE)
        recency *= damping
        # The first eighth of the calls may have been far from the root, where only a spike counts.
        spiked = (spreads > trimmed_spreads) & (damping == 1)
        recent = damping * ((latest > self.calls / 8) | spiked)
        capped, hidden = not bounds and self._tails.balanced, (0.0, 0.0)
        if capped:
            cut, error = (
                self._tails.cut_by_law(unit)
                if self._tails.cauchy_like
                else _cut(means - trimmed_means, spreads**2 - trimmed_spreads**2, calls, recent)
            )
            hidden = max(_DOUBT * error - cut, 0), max(_DOUBT * error + cut, 0)
            means, spreads = trimmed_means, trimmed_spreads
        squares = float(((spreads * damping) ** 2).dot(recency))
        freedom = float((calls - 1).dot(recency))
        if outcomes:
            # At the root, two outcomes have this variance. It counts as four values.
            squares, freedom = squares - 4 * outcomes[0] * outcomes[1], freedom + 4
        drops, rises = (means - least) * recent, (most - means) * recent
        largest = drops.item(drops.argmax()), rises.item(rises.argmax())
        shocks = (max(TRIM, _OUTWEIGH * max(hidden)),) * 2 if capped else largest
        return Profile(
            xs,
            calls,
            means,
            spreads,
            damping,
            recency,
            unit,
            squares,
            freedom,
            shocks,
            capped,
            hidden,
            outcomes,
        )
