"""The bets of `find_root` in version 1, and what they had refuted.

Its files hold only the samples, since each bet followed from the samples before it. This is the
part of that release which gives the bets. It is frozen: every number here is part of the format.
Throughout, a value has had the target taken off.
"""

import math
from bisect import bisect_left
from collections import Counter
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
from pbaexact._stats.betting import unfavourable_gains

# The wealth was checked at this many evenly spaced times.
_LOOKS = 64
# This share of the risk was kept for a fresh start after ruin.
_RESERVE = 0.02
_RESTARTS = 24
# The belief has a density for each of three points: where the mean is −e, 0 and +e.
_LOW, _ROOT, _HIGH = range(3)


class Goal(NamedTuple):
    """The goal from call number `since` on."""

    since: int
    maxfev: int
    xtol: float | None


class Problem(NamedTuple):
    lo: float
    hi: float
    integer: bool
    declared_bounds: Pair | None
    risk: float
    goals: list[Goal]

    def goal_at(self, calls: int) -> Goal:
        return [goal for goal in self.goals if goal.since <= calls][-1]

    def tolerance(self, calls: int, x: float) -> float:
        xtol = self.goal_at(calls).xtol
        if self.integer:
            return math.floor(xtol or 0) + 0.5
        return max(xtol or 2**-53 * (self.hi - self.lo), 2 * math.ulp(x), 1e-302)


class Round(NamedTuple):
    """One bet for each of some calls in a row. A bet counted a value as at most `cap` in size."""

    bets: Floats
    cap: float | None


class Replay(NamedTuple):
    """`unrefuted` is None if it cannot be trusted. A run was `done` if it had no calls to make."""

    rounds: list[Round]
    unrefuted: Unrefuted | None
    done: bool


def replay(problem: Problem, xs: Floats, values: Floats) -> Replay:
    is_spent = len(xs) >= problem.goals[-1].maxfev
    bisection = _Bisection(problem)
    start = bisection.run(xs, values)
    rounds = [Round(np.zeros(start), None)]
    if not bisection.found_noise:
        return Replay(rounds, bisection.unrefuted(), is_spent or not bisection.can_halve(start))

    survey = _Survey(problem, start)
    while start < len(xs):
        survey.learn(xs[:start], values[:start])
        calls = slice(start, start + survey.round_size)
        rounds.append(survey.bet_on(xs[calls], values[calls]))
        start = calls.stop
    # That release took outliers on both sides to cancel, and allowed nothing for them. So if it
    # clipped any, its interval is for another mean than that of f.
    if any(cap is not None for _, cap in rounds):
        return Replay(rounds, None, is_spent)
    risk = problem.risk / 2 if bisection.began_test else problem.risk
    return Replay(rounds, survey.unrefuted(xs, values, risk), is_spent)


class _Bisection:
    """The first part of a run: plain bisection, and then repeats of the bracket's ends."""

    def __init__(self, problem: Problem) -> None:
        self.found_noise = False
        self.began_test = False  # The repeats took half of the risk.
        self._problem = problem
        self._bracket = [problem.lo, problem.hi]
        self._value_at: dict[float, float] = {}
        self._outcomes: set[float] = set()
        self._repeats: Counter[float] = Counter()

    def run(self, xs: Floats, values: Floats) -> int:
        """Take in the calls until noise shows or a declared range applies. Return their number."""
        calls = 0
        while calls < len(xs) and not self.found_noise:
            size = 1
            if calls >= 4 and len(self._outcomes) == 1:
                size = 3 * (1 + calls // 24)
            elif calls >= 4 and not self.can_halve(calls):
                self.began_test = True
            for index in range(calls, min(calls + size, len(xs))):
                self._add(xs.item(index), values.item(index))
            calls += size
            if self._problem.declared_bounds and calls >= 4:
                self.found_noise = True
        return min(calls, len(xs))

    def _add(self, x: float, value: float) -> None:
        self._outcomes.add(value)
        if x in self._value_at:
            self.found_noise = self.found_noise or value != self._value_at[x]
            self._repeats[x] += 1
            return
        self._value_at[x] = value
        self._repeats.clear()
        if self._bracket[0] < x < self._bracket[1] and self._crosses():
            self._bracket[1 if self._direction() * value >= 0 else 0] = x

    def _direction(self) -> int:
        return 1 if self._value_at[self._problem.hi] >= self._value_at[self._problem.lo] else -1

    def _crosses(self) -> bool:
        if any(x not in self._value_at for x in self._bracket):
            return False
        left, right = (self._direction() * self._value_at[x] for x in self._bracket)
        return left < 0 <= right

    def _repeats_needed(self, x: float) -> int:
        chance_to_differ = 0.5
        least, most = min(self._outcomes), max(self._outcomes)
        if len(self._outcomes) == 2 and least < 0 < most:
            chance_to_differ = max(min(0.5, abs(self._value_at[x]) / (most - least)), 1e-15)
        return math.ceil(math.log(self._problem.risk / 2) / math.log1p(-chance_to_differ))

    def can_halve(self, calls: int) -> bool:
        left, right = self._bracket
        if not self._crosses():
            return False
        room = self._problem.goal_at(calls).maxfev - calls
        is_wide = right - left > 2 * self._problem.tolerance(calls, max(-left, right))
        return is_wide and room > sum(map(self._repeats_needed, self._bracket))

    def unrefuted(self) -> Unrefuted | None:
        left, right = self._bracket
        if len(self._outcomes) < 2:
            return None
        if any(self._repeats[x] < self._repeats_needed(x) for x in self._bracket):
            return None
        if not self._crosses():
            above = self._value_at[left] + self._value_at[right] >= 0
            return Unrefuted(None, None, above, not above)
        if self._direction() > 0:
            return Unrefuted((left, right), None, above=False, below=False)
        return Unrefuted(None, (left, right), above=False, below=False)


def _clipping_size(values: Floats) -> float:
    """Return the largest size, less those outliers whose signs look like tosses of a coin."""
    sizes = np.sort(np.abs(values))
    largest = float(sizes[-1])
    threshold = 5 * float(sizes[len(sizes) // 2])
    if largest <= threshold or not threshold:
        return largest
    outliers = values[np.abs(values) > threshold]
    if min(outliers.max(), -outliers.min()) < 2 * threshold:
        return largest
    outliers = outliers[np.argsort(-np.abs(outliers))]
    fair = 2 * math.log(len(outliers)) * np.arange(1, len(outliers) + 1)
    lopsided = np.sign(outliers).cumsum() ** 2 > fair
    return abs(float(outliers[lopsided.argmax()])) if lopsided.any() else threshold / 2


class _Sites:
    """The samples by site. Value i was taken at `xs[site_of[i]]`.

    The `damping` of a site shrinks huge values. `largest_noise` is that of the recent `damped`
    values, without the extremes if the noise is `heavy_tailed` on both sides.
    """

    def __init__(self, problem: Problem, xs: Floats, values: Floats) -> None:
        self.xs = np.unique(np.append(xs, [problem.lo, problem.hi]))
        self.site_of = self.xs.searchsorted(xs)
        self.calls = np.bincount(self.site_of, minlength=len(self.xs))
        recent = slice(len(xs) // 8, None)
        sizes = np.abs(values)
        nonzero = np.sort(sizes[recent][sizes[recent] > 0])
        quartile = nonzero.item(len(nonzero) // 4) if len(nonzero) else 1.0
        extreme = 30 * quartile

        self.damping: Floats = np.ones(len(self.xs))
        if sizes.max() > extreme:
            loud = 10 * quartile
            usual = np.maximum(self._medians(sizes), loud)
            is_unsure = (usual > loud) & (self.calls < 3)
            self.damping = loud / np.where(is_unsure, self._means(sizes), usual) + 1e-300
        self.damped = values * self.damping[self.site_of]

        noise = self.damped - self._means(self.damped)[self.site_of]
        self.largest_noise = float(np.abs(noise[recent]).max())
        self.heavy_tailed = False
        if min(sizes.max(), self.largest_noise) > extreme:
            noise = (self.damped - self._medians(self.damped)[self.site_of])[recent]
            noise = noise[(self.calls[self.site_of[recent]] >= 3) & (noise != 0)]
            if len(noise) and (size := _clipping_size(noise)) < np.abs(noise).max():
                self.largest_noise = size
                self.heavy_tailed = True

    def sums(self, values: Floats) -> Floats:
        return np.bincount(self.site_of, values, len(self.xs)).astype(float)

    def _means(self, values: Floats) -> Floats:
        return self.sums(values) / np.maximum(self.calls, 1)

    def _medians(self, values: Floats) -> Floats:
        middles = self.calls.cumsum() - self.calls // 2 - 1
        medians: Floats = values[np.lexsort((values, self.site_of))[middles]]
        return medians

    def near(self, focus: Pair) -> tuple[int, int, Floats]:
        """Return the first and last of some sites that enclose the `focus`, and their values."""
        end = len(self.xs) - 1
        first = max(int(self.xs.searchsorted(focus[0])) - 1, 0)
        last = min(int(self.xs.searchsorted(focus[1])), end)
        while self.calls[first : last + 1].sum() < 18 and last - first < end:
            first, last = max(first - 1, 0), min(last + 1, end)
        values = self.damped[(self.site_of >= first) & (self.site_of <= last)]
        return (first, last, values) if np.ptp(values) else (0, end, self.damped)


class _Belief:
    """Probabilistic bisection with values in place of signs, for three heights of the mean.

    The outer two are ±`height`, in units of the size of the values near the `focus`.
    """

    def __init__(self, sites: _Sites, focus: Pair, height: float) -> None:
        self._xs = sites.xs
        first, last, near = sites.near(focus)
        self.near_calls = len(near)
        self.cap = (_clipping_size(near) if sites.heavy_tailed else np.abs(near).max()) or 1.0
        near = near.clip(-self.cap, self.cap) / self.cap
        size = math.sqrt(near.dot(near) / len(near)) or 1.0
        site_sums = sites.sums(sites.damped.clip(-self.cap, self.cap)) / self.cap / size
        sums = np.append(0, site_sums.cumsum())
        direction = 1 if sums[1:-1].min() + sums[1:-1].max() <= sums[-1] else -1
        rising = direction * sums[first : last + 2]
        self.contrast = float(rising[0] + rising[-1] - 2 * rising.min()) / len(near)
        self.is_smooth = self.contrast < 1.7 * height
        stake = max(0.31 * self.contrast, 0.92 * height)
        self._bet = direction * stake / size / max(self.cap, 1e-300)

        rate = max(1.61 * self.contrast, 0.81 * height)
        drifts = np.outer([-1, 0, 1], rate * height * np.append(0, sites.calls.cumsum()))
        outside = 0.05 * np.ptp(sites.xs)
        logs = np.log([outside, *np.diff(sites.xs), outside]) + (drifts - rate * direction * sums)
        masses = np.exp(logs - logs.max(axis=1, keepdims=True)).cumsum(axis=1)
        self._cdfs: list[list[float]] = (masses[:, :-1] / masses[:, -1:]).tolist()
        self._flanks = None
        if self.is_smooth:
            self._flanks = self._flanks_of_line(sites, direction * site_sums, height)

    def quantile(self, density: int, share: float) -> float:
        cdf, xs = self._cdfs[density], self._xs
        index = bisect_left(cdf, share)
        if not 0 < index < len(cdf):
            return xs.item(-1 if index else 0)
        part = (share - cdf[index - 1]) / (cdf[index] - cdf[index - 1])
        return float(xs[index - 1] + part * (xs[index] - xs[index - 1]))

    def bets(self, xs: Floats) -> Floats:
        if self._flanks:
            low, high = self._flanks
            shares = ((xs - (low + high) / 2) / (high - low)).clip(-0.15, 0.15) / 0.15
        else:
            shares = 2 * np.interp(xs, self._xs, self._cdfs[_ROOT]) - 1
        bets: Floats = shares * self._bet
        return bets

    def _flanks_of_line(self, sites: _Sites, sums: Floats, height: float) -> Pair | None:
        """Return where a line through the nearby values is ∓`height`, if its slope is clear."""
        low, high = self.quantile(_LOW, 0.5), self.quantile(_HIGH, 0.5)
        middle, bandwidth = (low + high) / 2, 3.8 * (high - low) / 2
        if bandwidth <= 1e-50 * np.ptp(sites.xs):
            return None
        places = (sites.xs - middle) / bandwidth
        kernel = (1 + places**2) ** -2
        weights = kernel * sites.calls
        mean_place = weights.dot(places) / weights.sum()
        mean = kernel.dot(sums) / weights.sum()
        spread = weights.dot((places - mean_place) ** 2)
        trend = sums.dot(kernel * (places - mean_place))
        if trend <= 3.7 * math.sqrt(spread):
            return None

        def crossing(density: int, height: float) -> float:
            x = float(middle + bandwidth * (mean_place + (height - mean) * spread / trend))
            return min(max(x, self.quantile(density, 0.21)), self.quantile(density, 0.79))

        low, high = crossing(_LOW, -height), crossing(_HIGH, height)
        return (low, high) if low < high else None


class _Survey:
    """The noisy part of a run, which follows so many calls without bets."""

    def __init__(self, problem: Problem, calls: int) -> None:
        self._problem = problem
        self._focus = problem.lo, problem.hi
        self._counted_bets = [np.zeros(calls)]

    def learn(self, xs: Floats, values: Floats) -> None:
        """Prepare the next round from all the samples before it."""
        problem, calls = self._problem, len(xs)
        self._sites = _Sites(problem, xs, values)
        horizon = min(problem.goal_at(calls).maxfev, 8 * calls)
        self._belief = belief = _Belief(self._sites, self._focus, min(5.6 / horizon**0.5, 0.33))
        centre = belief.quantile(_ROOT, 0.5)
        gap = 0.7 * problem.tolerance(calls, centre)
        self._focus = (
            min(belief.quantile(_LOW, 0.01), centre - gap),
            max(belief.quantile(_HIGH, 0.99), centre + gap),
        )
        growth = 0.45 if belief.is_smooth else 0.15
        least_size = 20 if belief.contrast < 0.75 else 12
        self.round_size = int(max(least_size, growth * belief.near_calls, 0.02 * calls))
        least, most = values.min(), values.max()
        has_two_outcomes = least < most and np.all((values == least) | (values == most))
        self._bounds = problem.declared_bounds or ((least, most) if has_two_outcomes else None)

    def bet_on(self, xs: Floats, values: Floats) -> Round:
        sites = self._sites
        worst = max(self._belief.cap, sites.largest_noise, 1e-300)
        bets = self._belief.bets(xs).clip(-BET_LIMIT / worst, BET_LIMIT / worst)
        bets *= np.interp(xs, sites.xs, sites.damping)
        if self._bounds:
            least, most = self._bounds
            bets = bets.clip(-BET_LIMIT / max(most, 1e-300), BET_LIMIT / max(-least, 1e-300))
        # After a second ruinous loss, the rest of the round was sat out.
        counted = bets.copy()
        (ruinous,) = (bets * values < -1).nonzero()
        if len(ruinous) > 1:
            counted[ruinous[1] + 1 :] = 0
        self._counted_bets.append(counted)
        return Round(bets, float(worst) if sites.heavy_tailed and not self._bounds else None)

    def unrefuted(self, xs: Floats, values: Floats, risk: float) -> Unrefuted:
        sites = _Sites(self._problem, xs, values)
        bets = np.concatenate(self._counted_bets)
        wealth = self._log_wealth(sites, bets, values) + math.log1p(-_RESERVE)
        if np.count_nonzero(bets * values < -1) > 1:
            bets[: 2 ** (len(bets).bit_length() - 2)] = 0
            restarted = self._log_wealth(sites, bets, values) + math.log(_RESERVE / _RESTARTS)
            wealth = np.maximum(wealth, restarted)
        return unrefuted(wealth.max(axis=1), wealth[:, -1], sites.xs, -math.log(risk))

    def _log_wealth(self, sites: _Sites, bets: Floats, values: Floats) -> Floats:
        """Return it by direction, look and cell. Reckless bets won no more than safe ones."""
        looks = np.arange(len(bets)) * _LOOKS // len(bets)

        def won_by(bets: Floats) -> Floats:
            gains = np.log1p((bets * values).clip(-BET_LIMIT, BET_LIMIT))
            return unfavourable_gains(bets, gains, looks, sites.site_of, len(sites.xs)).cumsum(1)

        damping = sites.damping[sites.site_of]
        worst_loss = sites.largest_noise * (np.abs(bets) / damping).max()
        if self._problem.declared_bounds or worst_loss <= RECKLESS_LOSS:
            return won_by(bets)
        safe = BET_LIMIT / sites.largest_noise * damping
        return np.minimum(won_by(bets), won_by(bets.clip(-safe, safe)))
