"""What the bets of `find_root` had refuted in version 2.

Its files hold the bets. That release allowed for outliers in other ways than today's, and this is
that part of it. It is frozen: every number here is part of the format. Throughout, a value has had
the target taken off.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pbaexact._migrations.roots_evidence import (
    BET_LIMIT,
    RECKLESS_LOSS,
    Pair,
    Unrefuted,
    unrefuted,
)
from pbaexact._numbers.arrays import Floats
from pbaexact._stats import betting

# Values were trimmed at this many times their median size.
_TRIM = 2.0
# Outliers were counted in bands, each of which starts three times further out than the last.
_BANDS = np.arange(24)
_BAND_STARTS = _TRIM * 3.0**_BANDS
_LOOKS_PER_DOUBLING = 32


class Plan(NamedTuple):
    points: list[float]
    bets: list[float]
    calls: int
    scale: float
    cap: float
    tie: int


class Batch(NamedTuple):
    """The values that one plan took at x, with that plan's fields."""

    x: float
    values: Floats
    bet: float
    scale: float
    cap: float
    tie: int


class _Site(NamedTuple):
    """Some values at one x. A spread is the square root of the sum of their squared deviations."""

    calls: int
    mean: float
    spread: float
    trimmed_mean: float
    trimmed_spread: float
    least: float
    most: float
    size: float  # The median absolute value.
    latest: int  # The number of calls at all sites, up to the last one here.

    def merged(self, new: "_Site") -> "_Site":
        calls = self.calls + new.calls
        share = new.calls / calls
        weight = math.sqrt(self.calls * share)
        shift = new.mean - self.mean
        trimmed_shift = new.trimmed_mean - self.trimmed_mean
        return _Site(
            calls,
            self.mean + share * shift,
            math.hypot(self.spread, new.spread, weight * shift),
            self.trimmed_mean + share * trimmed_shift,
            math.hypot(self.trimmed_spread, new.trimmed_spread, weight * trimmed_shift),
            min(self.least, new.least),
            max(self.most, new.most),
            new.size if 2 * new.calls > self.calls else self.size,
            new.latest,
        )


def _moments(values: Floats, unit: float) -> Pair:
    scaled = values / unit
    return float(scaled.mean()) * unit, float(scaled.std()) * math.sqrt(len(values)) * unit


class _Tails:
    """The number of values in each band, below their batch's median and above it."""

    def __init__(self) -> None:
        self.started = False
        self.cancel = False  # Outliers on both sides make much of the variance, and are balanced.
        self._counts = np.zeros((2, len(_BANDS)))
        self._calls = 0
        self._log_sizes = 0.0
        self._uncounted: Floats = np.empty(0)

    def add(self, values: Floats) -> None:
        self.started = True
        if len(values) < 3:
            return
        ranked = np.sort(values[1 - len(values) % 2 :])
        middle = len(ranked) // 2
        self._uncounted = np.append(self._uncounted, np.delete(ranked, middle) - ranked[middle])
        if len(self._uncounted) >= 12:
            self._count(self._uncounted)
            self._uncounted = np.empty(0)

    def _count(self, deviations: Floats) -> None:
        sizes = np.abs(deviations)
        median = np.sort(sizes).item(len(sizes) // 2)
        if not median:
            return
        self._calls += len(sizes)
        self._log_sizes += len(sizes) * math.log(median)
        for row, side in enumerate((-deviations, deviations)):
            bands = (median * _BAND_STARTS).searchsorted(side[side > _TRIM * median]) - 1
            self._counts[row] += np.bincount(bands, minlength=len(_BANDS))
        is_heavy = (self._counts @ _BAND_STARTS**2).sum() > 2 * _TRIM**2 * self._counts.sum()
        lighter, heavier = sorted(self._counts @ _BANDS)
        is_harmless = self._imbalance(np.log(_BAND_STARTS)) < 3 or self._imbalance(_BAND_STARTS) < 2
        self.cancel = bool(is_heavy and heavier < 4 * lighter and is_harmless)

    def _imbalance(self, weights: Floats) -> float:
        """Return how much one side outweighs the other, in standard errors."""
        low, high = self._counts
        return float(abs((high - low) @ weights) / math.sqrt((high + low) @ weights**2 or 1))

    def follow_cauchy_law(self) -> bool:
        total = self._counts.sum()
        if total < 30 or (self._counts @ _BANDS).sum() < 0.4 * total:
            return False
        beyond = self._counts[:, ::-1].cumsum(axis=1)[:, ::-1][:, 1:]
        expected = beyond[:, 0].mean() / 3.0 ** _BANDS[:-1]
        surprises = beyond * np.log(np.maximum(beyond, 1) / expected) - beyond + expected
        fits = bool((surprises / (1 + 0.02**2 * expected)).max() < 4.5)
        return fits and self._imbalance(np.log(_BAND_STARTS)) < 2

    def bias_by_law(self, scale: float) -> Pair:
        """Return the mean that trimming removes from Cauchy noise, and its standard error."""
        low, high = self._counts.sum(axis=1).tolist()
        total = low + high
        median = math.exp(self._log_sizes / self._calls) / scale
        size = _TRIM * median * total / self._calls * math.log(total)
        return size * (high - low) / total, size / math.sqrt(total)


class _Samples:
    def __init__(self) -> None:
        self.sites: dict[float, _Site] = {}
        self._calls = 0
        self._tails = _Tails()
        self._outcomes: set[float] = set()
        self._first_values: dict[float, Floats] = {}

    def add(self, batch: Batch) -> _Site:
        """Take in a batch, and return the summary of its own values."""
        x, values = batch.x, batch.values
        self._calls += len(values)
        new = self._summary(values, batch.scale)
        if self._tails.started or new.trimmed_spread != new.spread:
            self._tails.add(values)
        if len(self._outcomes) <= 2:
            self._outcomes.update(np.unique(values)[:3].tolist())
        if x in self._first_values:
            values = np.append(self._first_values.pop(x), values)
            self.sites[x] = self._summary(values, batch.scale)
        else:
            self.sites[x] = self.sites[x].merged(new) if x in self.sites else new
        if self.sites[x].calls < 3:
            self._first_values[x] = values
        return new

    def _summary(self, values: Floats, scale: float) -> _Site:
        least, most = float(values.min()), float(values.max())
        if least == most:
            return _Site(len(values), most, 0, most, 0, most, most, abs(most), self._calls)
        sizes = np.sort(np.abs(values[:33]))
        size = sizes.item((len(sizes) - 1) // 2)
        largest, unit = max(-least, most), max(size, scale)
        plain = trimmed = _moments(values, largest)
        if unit and (self._tails.cancel or _BAND_STARTS[1] * unit < largest):
            trimmed = _moments(values.clip(-_TRIM * unit, _TRIM * unit), unit)
        return _Site(len(values), *plain, *trimmed, least, most, size, self._calls)

    def hazards(self) -> tuple[Pair, Pair]:
        """Return the largest noise down and up, and how far the mean may be off, down and up."""
        table = np.array([site for _, site in sorted(self.sites.items())]).T
        calls, *_, sizes, latest = table
        order = sizes.argsort()
        weights = np.where(sizes > 0, calls * (latest / self._calls) ** 2, 0)[order].cumsum()
        scale = max(sizes[order].item(weights.searchsorted(weights[-1] * (1 / 3))) or 1.0, 1e-290)
        scaled = (table[1:7] / scale).clip(-1e60, 1e60)
        means, spreads, trimmed_means, trimmed_spreads, least, most = scaled
        is_bounded = len(self._outcomes) == 2
        loud = 1e60 if is_bounded else 6.0
        damping = loud / (sizes / scale).clip(loud, 1e60)
        # Of the first eighth of the calls, only a spike at a quiet site counted.
        has_spike = (spreads > trimmed_spreads) & (damping == 1)
        weights = np.where((latest > self._calls / 8) | has_spike, damping, 0)
        if is_bounded or not self._tails.cancel:
            drops, rises = (means - least) * weights, (most - means) * weights
            return (drops.max() * scale, rises.max() * scale), (0, 0)

        if self._tails.follow_cauchy_law():
            bias, error = self._tails.bias_by_law(scale)
        else:
            bias = (means - trimmed_means).dot(calls * weights) / calls.dot(weights)
            squares = (spreads**2 - trimmed_spreads**2).dot(weights**2)
            error = math.sqrt(max(squares, 0)) / calls.dot(weights)
        below, above = max(2.5 * error - bias, 0), max(2.5 * error + bias, 0)
        cap = max(_TRIM, 3 * below, 3 * above) * scale
        return (cap, cap), (below * scale, above * scale)


def _discounted_path(batch: Batch, own: _Site, largest_noise: float, allowance: float) -> Pair:
    """Return the log wealth that a bet won, and its peak, less what it may owe to skewed noise."""
    bet = batch.bet
    if bet * batch.tie > 0:
        returns = np.where(batch.tie * batch.values >= 0, BET_LIMIT, -BET_LIMIT)
    else:
        limit = min(abs(bet) * batch.cap, BET_LIMIT)
        returns = (bet * batch.values).clip(-limit, limit)
    path = np.log1p(returns).cumsum() - abs(bet) * own.calls * allowance
    if abs(bet) * largest_noise > RECKLESS_LOSS:
        # A reckless bet won no more than a safe one would have.
        safe = math.copysign(BET_LIMIT / largest_noise, bet)
        usual = min(max(safe * own.mean, -BET_LIMIT), BET_LIMIT)
        won = own.calls * math.log1p(usual) - np.square(safe * own.spread) / 2
        path = np.minimum(path, max(won, own.calls * math.log1p(-BET_LIMIT)))
    return path.item(-1), float(path.max())


def replay(batches: Iterable[Batch], ends: Pair, has_y_range: bool, risk: float) -> Unrefuted:
    """Return what the bets had not refuted, given the batches in the order of their counting."""
    samples = _Samples()
    summaries = [(batch, samples.add(batch)) for batch in batches]
    largest_noise, allowances = (0.0, 0.0), (0.0, 0.0)
    if len(samples.sites) > 1 and not has_y_range:
        largest_noise, allowances = samples.hazards()
    # A first row without a bet starts the first stake.
    rows = [(ends[0], 0.0, 1, 0.0, 0.0)]
    for batch, own in summaries:
        if batch.bet:
            losing = 0 if batch.bet > 0 else 1
            won = _discounted_path(batch, own, largest_noise[losing], allowances[losing])
            rows.append((batch.x, batch.bet, own.latest, *won))
    table: Floats = np.array(rows).T
    xs, bets, latest, gains, peaks = table

    site_xs = np.unique(np.append(xs, ends))
    ticks = (_LOOKS_PER_DOUBLING * np.log2(latest)).astype(np.intp)
    ends_look = np.append(ticks[1:] > ticks[:-1], True)
    doublings = ticks[ends_look] // _LOOKS_PER_DOUBLING
    restarts = np.append(True, doublings[1:] > doublings[:-1])
    places = ends_look.cumsum() - ends_look, np.asarray(site_xs.searchsorted(xs)), len(site_xs)
    gained = betting.unfavourable_gains(bets, gains, *places)
    before = betting.log_wealth_before_looks(gained, restarts)
    checked = np.where(ends_look, peaks, gains).astype(float)
    at_peaks = before + betting.unfavourable_gains(bets, checked, *places)
    current = before[:, -1] + gained[:, -1]
    return unrefuted(at_peaks.max(axis=1), current, site_xs, betting.log_threshold(risk))
