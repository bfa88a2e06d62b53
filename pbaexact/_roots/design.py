"""The default sampler: where to ask next, and how to bet there.

`Design.next_round` scans the range while no crossing shows, halves the bracket while every sign is
clear, and otherwise straddles the root with two points, which are called its flanks. A place is a
point in the coordinate of `fit.py`, and a side is −1 for left of the root and 1 for right of it.

The constants here set only what a run costs and how good its estimate is. The interval is valid for
any of them. Each rule names the kind of problem that costs over 15% more without it.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pbaexact._numbers.arrays import Floats
from pbaexact._roots.domain import Domain, Goal, Pair
from pbaexact._roots.fit import BEYOND, Fit
from pbaexact._roots.interval import BET_LIMIT, ConfidenceSequence
from pbaexact._roots.samples import Samples, Site
from pbaexact._stats.rates import GOLDEN

# Points keep this many tolerances from the root, so that two of them bound it within the tolerance.
# Without the gap, a run with xtol takes half as many calls again.
_GAP = 0.7
# A fit costs as much time as this many cheap calls, which sets the size of the smallest rounds.
_LEAST_ROUND = 32
# While a run only waits for a surprise, a round is this share of the calls so far.
_WAITING_GROWTH = 0.25
# Values are taken at their word once this many repeats agree, which mere noise seldom gives.
_REPEATS = 6

# Before it tests for "no root", a scan makes this many calls, unless that is over half the budget.
_SCAN_CALLS = 100
# A round of a scan has at most this many new sites, since each is a row of every later fit.
_SCAN_SITES = 8

# A halving falls short of the root, and so cuts off little, with this chance. Asking at the
# posterior's median instead can take half as many calls again on a line without noise.
_SHORTFALL = 0.15
# Interpolation may fall this many halvings behind bisection, which bounds the worst case.
_SPARE_HALVINGS = 3
# Where f equals the target, at most this many calls look past the place for a change of sign.
# Without them, a place where f only touches the target would pass for its crossing.
_PLATEAU_CHECKS = 3

# The flanks are where the mean is c·σ/√n. There n/2 values raise the log wealth by c²/4, and
# log(1/0.05) ≈ 3 confirms at 95%. This c gains 9, since the first points are badly placed.
_FLANK_SCORE = 6.0
# That n is at most this many times the calls made, since a run with xtol may use little of maxfev.
# Such a simulation would otherwise take a fifth more calls.
_HORIZON = 4
# f counts as straight up to a mean of so many σ, or up to that share of its own size. Flanks
# further out would raise the error by half on simulations with small budgets.
_STRAIGHT_NOISE = 0.4
_STRAIGHT_SIGNAL = 0.15
# Beyond this share of the height at which f levels off, as a jump does, values say little about x.
# Flanks out there would make the error on a jump sixty times as large.
_PLATEAU = 0.45
# At least this much of the posterior lies beyond each flank. On a jump, that loses 0.1 bit a call.
# Without it, the error on a jump or a cliff is over a hundred times as large.
_TAIL = 0.3
# A window's end this many times further out than the flank leaves f unknown between the two.
_WIDE_GAP = 8
# Within this first share of the budget, no bet is placed where the sign is in doubt.
_EARLY_SHARE = 1 / 8
# A far end gets at most this share of the calls, which costs the estimate 2.5%.
_FAR_END_SHARE = 0.05
# A round is as large as the calls that it builds on if the budget is ample, since the fits would
# otherwise outweigh cheap calls. With less, it shrinks down to this share of them. A threshold from
# 60 trials would otherwise have an error a quarter larger.
_AMPLE_BUDGET = 1000
_LEAST_GROWTH = 0.15

# A side may spend this share of the budget on its last bets. More would cost the estimate 25%.
_CLOSING_SHARE = 0.2
# Those bets start with this many times the calls that they should take, in case one loses. Without
# the margin, most runs of 20 calls fail.
_CLOSING_MARGIN = 1.45
# They may go to new points this far from the root: from well inside the window to beyond it.
_CLOSING_DISTANCES = 2 ** np.arange(-2, 2, 0.5)


class Round(NamedTuple):
    """Ask at the `points` in turn, for about so many `calls`. `bets` takes the rounded points."""

    points: list[float]
    calls: float
    bets: Callable[[list[float]], list[float]] | None = None


class _ClosingBet(NamedTuple):
    calls: int
    x: float
    bet: float


def has_scanned(samples: Samples, goal: Goal) -> bool:
    """Return whether the range has been searched well enough to test that it has no root."""
    return samples.calls >= min(_SCAN_CALLS, goal.maxfev // 2)


def contrary_sites(sites: list[Site]) -> list[Site]:
    """Return the sites whose mean is across the target from both ends' means, clearest first."""
    above = sites[0].mean > 0
    if above != (sites[-1].mean > 0):
        return []
    across = [site for site in sites if (site.mean < 0 if above else site.mean > 0)]
    return sorted(across, key=lambda site: -abs(site.mean) * math.sqrt(site.calls))


class Design:
    """Chooses one round for `idle` workers, after `issued` calls of which some may be open."""

    def __init__(
        self,
        domain: Domain,
        goal: Goal,
        samples: Samples,
        sequence: ConfidenceSequence,
        fit: Fit,
        idle: int,
        issued: int,
    ) -> None:
        self._domain = domain
        self._goal = goal
        self._samples = samples
        self._sequence = sequence
        self._fit = fit
        self._idle = idle
        self._issued = issued

    def next_round(self) -> Round:
        """Return the round that suits the state of the fit."""
        fit = self._fit
        if fit.lost:
            return self._scan()
        if not fit.sharp:
            wanted = self._straddle()
        elif self._is_bracket_narrow():
            wanted = self._confirm_bracket()
        else:
            wanted = self._halve()
        return self._closing_round(wanted) or wanted

    def _least_calls(self) -> float:
        """Return the size of the smallest round that is worth a fit."""
        calls = self._samples.calls
        first_round = min(self._goal.maxfev / _LEAST_ROUND, _LEAST_ROUND)
        if self._goal.xtol:
            # A sample size may need only a few calls, and would otherwise take a third more.
            first_round /= 2
        if calls < 3 * first_round:
            return first_round
        # Three rounds have got the run started, and a jump gains from shorter ones after that.
        # They still grow with the calls, so that the work is linear.
        return max(first_round, calls / _LEAST_ROUND) / 2

    def _is_serial(self) -> bool:
        """Return whether each value comes back before the next call is made."""
        return self._idle == 1 and self._issued == self._samples.calls

    def _repeat_bets(self, xs: list[float]) -> list[float]:
        return list(map(self._fit.repeat_bet, xs))

    def _deficit(self, side: int) -> float:
        """Return the log wealth that is lacking to confirm f's sign on one side, or 0."""
        for_negative, for_positive = self._sequence.evidence.deficits
        return for_negative if side * self._fit.direction < 0 else for_positive

    # No crossing shows.

    def _scan(self) -> Round:
        """Ask at the ends and all over the range. After a while, also bet that there is no root."""
        samples, fit = self._samples, self._fit
        ends = [self._outer_point(-1), self._outer_point(1)]
        calls = max(self._idle, 3, self._issued * _WAITING_GROWTH)
        if samples.noisy:
            calls = max(calls, self._least_calls())
        inner = self._spread_points(ends[0], ends[1], count=int(min(calls - 2, _SCAN_SITES)))
        # A constant may be waiting for a rare event, and ends at the target can show nothing.
        is_faded = samples.sites[0].mean == samples.sites[-1].mean == 0
        if samples.constant or is_faded or not has_scanned(samples, self._goal):
            return Round(inner + ends, calls)
        # A hump that crosses may show in only a few values, and bets at the ends would rule it out.
        contrary = contrary_sites(samples.sites)[:_SCAN_SITES]
        if unverified := [site.x for site in contrary if site.calls < _REPEATS]:
            return Round(unverified, _REPEATS * len(unverified))
        # The root may be at an end, and the flank on its inner side then narrows the interval.
        # Without it, such a run takes five times the calls.
        left_flank, right_flank, *_ = self._straddle().points
        flank = self._domain.nearest(right_flank if fit.estimate < fit.x(0) else left_flank)

        def bets(xs: list[float]) -> list[float]:
            (fitted,) = fit.fitted_bets([flank])
            return [fit.repeat_bet(x) or (fitted if x == flank else 0.0) for x in xs]

        return Round([*ends, inner[0], flank, *(site.x for site in contrary)], calls, bets)

    def _outer_point(self, side: int) -> float:
        """Return the end on the left (−1) or the right, or a step towards an infinite one."""
        domain, axis = self._domain, self._domain.axis
        index = 0 if side < 0 else -1
        if math.isfinite((domain.lo, domain.hi)[index]):
            return domain.ends[index]
        # Each step adds half of the way come so far, so the floats' limit is reached in 20 of them.
        outermost = self._samples.sites[index]
        step = max(1, abs(axis.length(axis.start[index], outermost.x)) / 2)
        return axis.inverse(axis.forward(outermost.x) + side * step)

    def _spread_points(self, left: float, right: float, count: int) -> list[float]:
        """Return new points that fill a stretch, together with those of earlier rounds."""
        first_turn = len(self._samples.sites) - 2
        shares = [(0.5 + GOLDEN * turn) % 1 for turn in range(first_turn, first_turn + count)]
        return [self._domain.scanning_axis.between(left, right, share) for share in shares]

    # Every sign is clear.

    def _is_bracket_narrow(self) -> bool:
        left, right = self._fit.left, self._fit.right
        if self._goal.xtol and not self._domain.integer and self._fit.hits_target:
            # The right end will be the estimate, so all of the bracket must be within xtol of it.
            left -= right - left
        return self._domain.is_narrow(self._goal, left, right)

    def _halve(self) -> Round:
        """Narrow the bracket by bisection, sped up by the fit."""
        fit, idle, issued = self._fit, self._idle, self._issued
        checks = self._doubtful_ends() + self._beyond_plateau()
        if self._is_serial():
            return Round(checks[:1] or [self._interpolated_point()], 1)
        # Workers share the bracket: half of them by the fit, and the rest evenly in case it errs.
        places = []
        for turn in range(issued, issued + idle):
            share = GOLDEN * turn % 1
            if turn % 2 == 1:
                places += fit.posterior.quantiles([share])
            else:
                places.append(2 * share - 1)
        return Round([*checks, *map(fit.x, places)][:idle], idle)

    def _interpolated_point(self) -> float:
        """Return the bracket's middle, or the nearest point to it at which the root may well be.

        Plain halving would take half as many calls again on a smooth function.
        """
        domain, fit, sites = self._domain, self._fit, self._samples.sites
        low, high = fit.posterior.quantiles([_SHORTFALL, 1 - _SHORTFALL])
        place = min(max(0, low), high)
        # As in the ITP method, it strays from the middle by half of what it can afford to lose.
        whole = domain.axis.length(sites[0].x, sites[-1].x)
        width = max(domain.axis.length(fit.left, fit.right), 1e-300)
        halvings_gained = math.log2(whole) - math.log2(width)
        lead = halvings_gained - (len(sites) - 2)
        if fit.hits_target:
            lead += _PLATEAU_CHECKS  # Those calls were no halvings.
        spare_halvings = min(max(lead + _SPARE_HALVINGS, 0), 2)
        leeway = (2**spare_halvings - 1) / 2
        x = fit.x(min(max(place, -leeway), leeway))
        gap = 1 if domain.integer else _GAP * domain.tolerance(self._goal, x)
        return min(max(x, fit.left + gap), fit.right - gap)

    def _doubtful_ends(self) -> list[float]:
        """Return the bracket's ends whose values no smooth f would give, to look for noise.

        Without these repeats, the bracket of a precise function shrinks far into its noise. So does
        that of a pass or fail, whose values all look like those of a step.
        """
        samples, fit, sites = self._samples, self._fit, self._samples.sites
        inner_sites = sites[1:-1]
        repeats = sum(site.calls - 1 for site in inner_sites)
        # Repeats must lag behind the halvings, or a load test spends them far from its rise.
        enough = 2 if samples.noisy else len(inner_sites) / 2
        if self._goal.xtol:
            enough = min(enough, _REPEATS)  # Each one delays the end of a run without noise.
        if repeats >= enough:
            return []
        doubtful = []
        for index, outer_index in (fit.first, fit.first - 1), (fit.last, fit.last + 1):
            end = sites[index]
            if end.calls > 1 or not 0 <= outer_index < len(sites):
                continue
            # A smooth f is smaller at an end of the bracket than at the next site outside it.
            if end.mean and abs(end.mean) >= abs(sites[outer_index].mean):
                doubtful.append(end.x)
        return doubtful

    def _beyond_plateau(self) -> list[float]:
        """Return a point past the values that equal the target, since f may only touch it there."""
        axis, sites = self._domain.axis, self._samples.sites
        if not self._fit.hits_target:
            return []
        past = next(i for i in range(self._fit.last, len(sites)) if sites[i].mean)
        left, right = sites[past - 1].x, sites[past].x
        x = self._domain.nearest(axis.between(left, right, 0.5))
        whole = axis.length(sites[0].x, sites[-1].x)
        is_wide = axis.length(left, right) > whole / 2**_PLATEAU_CHECKS
        return [x] if is_wide and left < x < right else []

    def _confirm_bracket(self) -> Round:
        """Repeat the ends of a bracket that is narrow enough, the less confirmed one first."""
        fit, wagers = self._fit, self._sequence.wagers
        ends = sorted(
            (fit.left, fit.right),
            key=lambda x: sum(wager.gain for wager in wagers if wager.x == x),
        )
        # The rounds start small, since these bets lose heavily if the signs were only luck.
        calls = 1 + int(sum(wager.calls for wager in wagers) * _WAITING_GROWTH)
        return Round(ends, calls, self._repeat_bets)

    # Some signs are in doubt.

    def _straddle(self) -> Round:
        """Ask where the mean is a little below the target, and where it is a little above."""
        fit, posterior, budget = self._fit, self._fit.posterior, self._goal.maxfev
        low, high = posterior.quantiles([_TAIL, 1 - _TAIL])
        means = posterior.means(posterior.edges).dot(posterior.masses)
        # The calls that will count are those in the window, and those still to come.
        horizon = min(budget - self._samples.calls + fit.window_calls, _HORIZON * fit.window_calls)
        height = _FLANK_SCORE * fit.sigma / math.sqrt(horizon)

        # If the calls are too few to bound the root closely, they go to finding it.
        flanks = [low, high]
        signal = min(-fit.noise.means.min(), fit.noise.means.max())
        if height <= max(_STRAIGHT_NOISE * fit.sigma, _STRAIGHT_SIGNAL * signal):
            left, right = self._places_at_height(means, height)
            flanks = [min(low, left), max(high, right)]
        points = self._kept_apart(fit.x(flanks[0]), fit.x(fit.median), fit.x(flanks[1]))
        points += map(fit.x, self._further_out(flanks))
        points += self._far_end() + self._steps_outwards()

        mean_at_low, mean_at_high = np.interp([low, high], posterior.edges, means).tolist()
        calls = self._straddling_calls(rise=abs(mean_at_high - mean_at_low))
        return Round(points, max(len(points), calls), self._straddling_bets)

    def _straddling_calls(self, rise: float) -> float:
        """Return the size of a round, given the `rise` of f across the posterior's middle part."""
        sigma = self._fit.sigma
        rise = max(rise, 1e-30 * sigma, 1e-300)  # This keeps the square below finite.
        # On a jump a few calls tell as much as all the earlier ones did, so rounds stay short.
        informative_calls = min(self._fit.window_calls, 2 * (sigma / rise) ** 2)
        growth = min(max(self._goal.maxfev / _AMPLE_BUDGET, _LEAST_GROWTH), 1)
        if self._goal.xtol:
            growth /= 2  # The last round overshoots, which would cost a load test a quarter more.
        return max(self._least_calls(), growth * informative_calls)

    def _straddling_bets(self, xs: list[float]) -> list[float]:
        """Return the fitted bets. Early in a run, a point whose sign is in doubt gets none.

        A win so far out will not count in the end, whereas a loss counts against every place. On
        steep functions, those losses would double the interval's width.
        """
        fit = self._fit
        bets = fit.fitted_bets(xs)
        if self._samples.calls >= _EARLY_SHARE * self._goal.maxfev:
            return bets
        left, right = map(fit.x, fit.posterior.quantiles([0.05, 0.95]))
        return [0.0 if left < x < right else bet for x, bet in zip(xs, bets, strict=True)]

    def _places_at_height(self, means: Floats, height: float) -> Pair:
        """Return the places where the fitted `means` are ∓`height`, after the allowances."""
        posterior, middle = self._fit.posterior, self._fit.median
        floor, ceiling = posterior.extremes()
        heights = max(-height, _PLATEAU * floor), min(height, _PLATEAU * ceiling)
        lowest, highest = means.argmin(), means.argmax()
        rise = slice(lowest, max(lowest, highest) + 1)
        left, right = np.interp(heights, means[rise], posterior.edges[rise]).tolist()
        # The allowances may reach beyond the window, so f is taken to be straight there.
        left_allowance, right_allowance = self._fit.allowances()
        left += (left - middle) * left_allowance / (height or 1)
        right += (right - middle) * right_allowance / (height or 1)
        return left, right

    def _further_out(self, flanks: list[float]) -> list[float]:
        """Return a place in each wide gap between a flank and the window's end, halfway by ratio.

        Without them, a load test or a steep function has an interval three times as wide.
        """
        middle = self._fit.median
        places = []
        for side, flank in zip((-1, 1), flanks, strict=True):
            distance_to_end = side - middle
            gap = distance_to_end / ((flank - middle) or 1)
            if gap > _WIDE_GAP:
                # An unconfirmed side gets a point near the end, where a bet is sure to win.
                # Without that, the flat side of a cliff stays open in four runs of ten.
                ratio = _WIDE_GAP if self._deficit(side) else gap
                places.append(middle + distance_to_end / math.sqrt(ratio))
        return places

    def _far_end(self) -> list[float]:
        """Return the far end, if only bets there can rule out the opposite direction.

        That is so when the root is near the other end, where the sign never becomes clear. It
        waits for the second half of the budget, or a cubic would fail four times as often.
        """
        fit, samples = self._fit, self._samples
        is_left_clear, is_right_clear = fit.clear
        is_late = self._goal.xtol or 2 * samples.calls > self._goal.maxfev
        if is_left_clear == is_right_clear or not is_late:
            return []
        end = samples.sites[0 if is_left_clear else -1]
        if end.calls >= _FAR_END_SHARE * samples.calls:
            return []
        evidence = self._sequence.declared
        opposite = evidence.falling if fit.direction > 0 else evidence.rising
        return [end.x] if opposite else []

    def _steps_outwards(self) -> list[float]:
        """Return a step towards each infinite end, as long as the sign on its side is not clear.

        Otherwise a third of the searches for a sample size in 300 calls would find no upper bound.
        """
        ends = self._domain.lo, self._domain.hi
        return [
            self._fit.x(side * BEYOND)
            for side, end, is_clear in zip((-1, 1), ends, self._fit.clear, strict=True)
            if math.isinf(end) and not is_clear
        ]

    def _kept_apart(self, left: float, centre: float, right: float) -> list[float]:
        """Return the flanks, moved outwards if they are closer than the tolerance needs."""
        domain = self._domain
        gap = _GAP * domain.tolerance(self._goal, centre)
        if not domain.integer:
            return [min(left, centre - gap), max(right, centre + gap)]
        below = min(math.floor(centre), domain.ends[1] - 1)
        return [min(left, below - math.floor(gap)), max(right, below + 1 + math.floor(gap))]

    # The budget is nearly spent.

    def _closing_round(self, wanted: Round) -> Round | None:
        """Return the bets that bracket the root, if the `wanted` round would leave them no room.

        Small budgets need this: without it, they end with an estimate and no interval.
        """
        samples, budget = self._samples, self._goal.maxfev
        room = budget - self._issued - max(wanted.calls, self._idle)
        calls_per_side = max(_CLOSING_SHARE * budget, _REPEATS)
        if room > 2 * calls_per_side * _CLOSING_MARGIN:
            return None  # Even the longest bets on both sides can wait.
        calls_per_side = min(calls_per_side, budget - samples.calls + 1)
        sides = [side for side in (-1, 1) if self._deficit(side)]
        bets = [bet for side in sides if (bet := self._closing_bet(side, calls_per_side))]
        if not bets or len(bets) < len(sides):
            return None  # The root is bracketed already, or one side cannot be won.
        needed = sum(bet.calls for bet in bets)
        if room >= needed * _CLOSING_MARGIN:
            return None  # These bets can wait.
        if needed > 2 * samples.calls:
            return None  # Under about 15 calls, the bets would leave too few for the estimate.
        if self._is_serial() and samples.calls == len(samples.sites):
            # The bracket of a precise function may have shrunk into noise that no repeat has shown.
            return Round([self._fit.left], 1)
        if room >= needed and self._is_serial() and not samples.noisy:
            return None  # Without noise no bet loses, so the margin's calls can go to halving.
        # The sides take turns, since workers may use up the budget before either is counted.
        bet_at = {bet.x: bet.bet for bet in bets}
        return Round(list(bet_at), needed, lambda xs: [bet_at[x] for x in xs])

    def _closing_bet(self, side: int, most_calls: float) -> _ClosingBet | None:
        """Return the nearest point on one side at which so many calls would win what is lacking."""
        fit, noise = self._fit, self._fit.noise
        # One time in ten, ν repeats put the noise too low by the ν-th root of ten. Allowing for
        # that cuts the failures of precise functions at 30 calls from 16% to 3%.
        sigma = fit.sigma * 10 ** (1 / max(fit.freedom, 1))
        sign = side * fit.direction
        xs, means, calls = self._closing_points(side)
        # A mean counts for two standard errors less, since the point is picked by it.
        means = sign * means - 2 * sigma / np.sqrt(calls)
        margins = np.maximum(means - fit.allowances()[0 if side < 0 else 1], 0)
        # A bet on a faint mean m wins m²/2σ², and one on a clear mean wins the limit.
        sure_gain = math.log1p(BET_LIMIT)
        gains = sure_gain * margins**2 / (margins**2 + 2 * sure_gain * sigma**2 + 1e-300)
        if bounds := self._samples.bounds:
            # With `y_range`, a bet is so small that the worst value loses no more than the limit.
            worst_value = bounds[0] if sign > 0 else bounds[1]
            worst_loss = max(abs(worst_value) / noise.scale, 1e-100)
            gains = np.minimum(gains, np.log1p(BET_LIMIT * margins / worst_loss))
        deficit = self._deficit(side)
        (quick,) = (gains * most_calls >= deficit).nonzero()
        if not len(quick):
            return None
        nearest = quick.item((side * xs[quick]).argmin())
        mean = means.item(nearest)
        return _ClosingBet(
            calls=math.ceil(deficit / gains.item(nearest)),
            x=xs.item(nearest),
            bet=fit.bet(sign * mean, mean**2 + fit.sigma**2),
        )

    def _closing_points(self, side: int) -> Floats:
        """Return three rows: points on one side, the mean at each, and the calls that it rests on.

        They are the sites, and new points at which the fit gives the mean. Without the new ones, a
        load test on an endless range has no interval in half of its runs of 200 calls.
        """
        fit, noise = self._fit, self._fit.noise
        on_side = slice(fit.split) if side < 0 else slice(fit.split, None)
        sites = np.array([noise.xs, noise.means, noise.calls])[:, on_side]
        if fit.sharp:
            return sites
        places = fit.median + side * _CLOSING_DISTANCES
        xs = [self._domain.nearest(fit.x(place)) for place in places.tolist()]
        means = fit.means(xs).dot(fit.posterior.masses)
        return np.hstack((sites, [xs, means, [fit.window_calls] * len(xs)]))
