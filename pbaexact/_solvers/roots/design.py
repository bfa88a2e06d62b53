"""The default sampler: points on both sides of the root, just far enough out to bound it.

Its constants set only what a run costs and how good its estimate is. The interval is valid for any.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from pbaexact._numbers.shares import GOLDEN
from pbaexact._solvers.roots.closing import closing_bets
from pbaexact._solvers.roots.locator import Guess
from pbaexact._solvers.roots.standing import Standing

_GAP = 0.7  # samples keep this many tolerances from the root, to bound it at the tolerance

# Where every sign is clear:
_OVERSHOOT = 0.15  # the chance that a step falls short of the root, and so cuts off little
_SPARE_HALVINGS = 3  # that interpolation may lose; with the doubts and ten sure bets, 19 calls
_DOUBTS = 6  # repeats that must agree before odd values are taken to be free of noise

# Where signs are in doubt. At a mean of c·σ/√n, n/2 values win c²/4 in log wealth, and 3 confirms.
_LEVEL = 6.0  # c: three times what it takes, as the first points are badly placed
_HORIZON = 4  # n is at most this many times the calls made, in case the run stops early
_SUREST = 2.5  # in σ: a mean this large wins nearly the whole stake
_STRAIGHT_NOISE, _STRAIGHT_SIGNAL = 0.4, 0.15  # f may bend past so many σ, and that share of itself
_PLATEAU = 0.45  # of the height at which f levels off: further out, values say little of x
_SHARE = 0.3  # of the posterior lies beyond each point; on a jump that loses a tenth of a bit
_LAG = 8  # a window's end this many times further out than the samples leaves f unknown between
_OVERDUE = 5  # a side that is not confirmed after a fifth of the budget gets a point further out
_LEAST_GROWTH = 0.15  # a round, over the calls that it builds on; up to 1 as the budget grows
_LEAST_ROUND = 32  # or that share of the budget: fewer calls would cost less than the fit


class Round(NamedTuple):
    """Ask at the `points` in turn, for about this many `calls`, and bet so on them."""

    points: list[float]
    calls: float
    bets: Callable[[list[float]], list[float]] | None = None


def next_round(standing: Standing, count: int, issued: int) -> Round:
    """For `count` idle workers, after `issued` calls, some of which may be outstanding."""
    guess = standing.guess
    if guess.lost:
        return _scan(standing, count, issued)
    if guess.sharp:
        wanted = _close_in(standing, count, issued)
    elif lone := _lone_ends(standing):
        wanted = Round(lone, 2 * len(lone))
    elif far := _far_end(standing):
        wanted = Round(far, _DOUBTS, guess.repeat_bets)
    else:
        wanted = _straddle(standing)
    # No round may eat into the calls that it would take to confirm what the others have found.
    room = standing.goal.maxfev - issued - max(wanted.calls, count)
    closing = closing_bets(standing, room)
    if closing and room < sum(bet.calls for bet in closing) * (1 + standing.sites.noisy / 4):
        # Both sides take turns, since workers may use up the budget before either is counted.
        needed, bets = sum(bet.calls for bet in closing), {bet.x: bet.bet for bet in closing}
        turns = [min(round(bet.calls / min(closing).calls), 4) for bet in closing]
        points = [x for x, turn in zip(bets, turns, strict=True) for _ in range(turn)]
        return Round(points, needed, lambda xs: [bets[x] for x in xs])
    return wanted


def _scan(standing: Standing, count: int, issued: int) -> Round:
    """No crossing shows: ask at the ends, and all over the range between them."""
    problem, rows = standing.problem, standing.sites.rows
    ruler, ends = problem.ruler, list(problem.ends)
    infinite = [math.isinf(problem.lo), math.isinf(problem.hi)]
    for side, (end, other) in enumerate([(rows[0], rows[-1]), (rows[-1], rows[0])]):
        if infinite[side]:
            # Step out by a factor of e or more, unless the other way looks far better.
            mark = ruler.mark(end.x)
            step = (2 * side - 1) * max(1, abs(mark - ruler.mark(ruler.start[side])) / 2)
            worse = all(infinite) and abs(end.mean) > 10 * abs(other.mean)
            ends[side] = end.x if worse else ruler.place(mark + step)
    calls = max(count, 3, issued / 4, standing.sites.noisy * _least_round(standing))
    # The shares crowd towards the ends, as roots do when a range is generous.
    turns = range(len(rows) - 2, len(rows) - 2 + int(min(calls - 2, 8)))
    shares = [math.cos(math.pi / 2 * ((0.5 + GOLDEN * turn) % 1)) ** 2 for turn in turns]
    inner = [ruler.between(ends[0], ends[1], share) for share in shares]
    if not standing.scanned or standing.sites.flat:  # a constant may be waiting for a rare event
        return Round([*inner, *ends], calls)
    # The root may be at an end, and points that close in on it narrow the interval.
    guess = standing.guess
    flank = _straddle(standing).points[guess.estimate < guess.x(0)]
    return Round(
        [*ends, inner[0], flank], calls, lambda xs: guess.repeat_bets(xs, problem.nearest(flank))
    )


def _close_in(standing: Standing, count: int, issued: int) -> Round:
    """Every sign is clear: narrow the bracket, and then repeat its ends to confirm them."""
    guess = standing.guess
    bracket = guess.left, guess.right
    if standing.problem.is_narrow(standing.goal, bracket):
        wagers = standing.wagers
        ends = sorted(bracket, key=lambda x: sum(bet.gain for bet in wagers if bet.x == x))
        return Round(ends, 1 + issued // (30 if standing.goal.xtol else 4), guess.repeat_bets)
    repeats = _in_doubt(standing)
    if count == 1 and issued == standing.sites.calls:
        return Round(repeats[:1] or [_interpolated(standing)], 1)
    # Workers share the bracket: every other one by the fit, and the rest evenly in case it errs.
    shares = [GOLDEN * turn % 1 for turn in range(issued, issued + count)]
    fitted = guess.fit.quantiles(shares)
    places = [fitted[i] if (issued + i) % 2 else 2 * shares[i] - 1 for i in range(count)]
    return Round([*repeats, *map(guess.x, places)][:count], count)


def _interpolated(standing: Standing) -> float:
    """The middle of the bracket, or the nearest point to it at which the root may well be."""
    problem, guess, rows = standing.problem, standing.guess, standing.sites.rows
    low, high = guess.fit.quantiles([_OVERSHOOT, 1 - _OVERSHOOT])
    # As in the ITP method, it strays from the middle by only half of what it can afford to lose.
    mark = problem.ruler.mark
    width = max(mark(guess.right) - mark(guess.left), 1e-300)
    lead = math.log2(mark(rows[-1].x) - mark(rows[0].x)) - math.log2(width) - (len(rows) - 2)
    leeway = (2 ** min(max(lead + _SPARE_HALVINGS, 0), 2) - 1) / 2
    x = guess.x(min(max(min(max(0, low), high), -leeway), leeway))
    gap = 1 if problem.integer else _GAP * problem.tolerance(standing.goal, x)
    return min(max(x, guess.left + gap), guess.right - gap)


def _in_doubt(standing: Standing) -> list[float]:
    """The bracket's ends, if a smooth f would not give their values and noise is little known."""
    sites, guess, rows = standing.sites, standing.guess, standing.sites.rows
    most = _DOUBTS if standing.goal.xtol else max(_DOUBTS, len(rows) / 3)
    if sites.calls - len(rows) >= (2 if sites.noisy else min(len(rows) - 2, most)):
        return []
    odd = [
        rows[end]
        for end, outer in ((guess.first, guess.first - 1), (guess.last, guess.last + 1))
        if 0 <= outer < len(rows) and abs(rows[outer].mean) <= abs(rows[end].mean)
    ]
    return [site.x for site in sorted(odd, key=lambda site: site.calls)]


def _lone_ends(standing: Standing) -> list[float]:
    """The window's ends that have long rested on one loud value, which may be an outlier."""
    guess, sites = standing.guess, standing.sites
    ends = [sites.rows[end] for end in (guess.first, guess.last) if guess.profile.damping[end] < 1]
    stale = sites.calls - _LEAST_ROUND
    return [site.x for site in ends if site.calls == 1 and site.latest < stale]


def _far_end(standing: Standing) -> list[float]:
    """With the root near one end, only bets at the other can rule out the opposite direction."""
    guess, sites = standing.guess, standing.sites
    if sum(guess.clear) != 1 or (sites.calls < standing.goal.maxfev / 2 and not standing.goal.xtol):
        return []
    end = sites.rows[0 if guess.clear[0] else -1]
    opposite = standing.finding.falling if guess.direction > 0 else standing.finding.rising
    return [end.x] * bool(opposite and 20 * end.calls < sites.calls)


def _straddle(standing: Standing) -> Round:
    """Ask where the mean is a little below the target, and where it is a little above."""
    budget, calls, guess = standing.goal.maxfev, standing.sites.calls, standing.guess
    fit, noise = guess.fit, math.sqrt(guess.variance * guess.calm)
    low, middle, high = fit.quantiles([_SHARE, 0.5, 1 - _SHARE])
    means = fit.forecasts(fit.edges).dot(fit.masses)
    horizon = min(budget - calls + guess.calls, _HORIZON * guess.calls)
    level = min(_LEVEL / math.sqrt(horizon), _SUREST) * noise
    places = [low, high]
    # If the calls are too few to bound the root closely, they all go to finding it.
    if roomy := level <= max(_STRAIGHT_NOISE * noise, _STRAIGHT_SIGNAL * guess.signal):
        floor, ceiling = fit.extremes()
        rise = slice(means.argmin(), max(means.argmin(), means.argmax()) + 1)
        levels = max(-level, _PLATEAU * floor), min(level, _PLATEAU * ceiling)
        back, forth = np.interp(levels, means[rise], fit.edges[rise]).tolist()
        # The mean must also outweigh what trimming may have hidden.
        down, up = (hidden / (level or 1) for hidden in guess.profile.hidden[:: -guess.direction])
        places = [min(low, back + (back - middle) * down), max(high, forth + (forth - middle) * up)]
    for end, place in zip((-1, 1), places[:], strict=True):
        if (lag := (end - middle) / ((place - middle) or 1)) > _LAG:
            places.append(
                middle + (end - middle) / math.sqrt(_LAG if standing.deficit(end) else lag)
            )
        elif lag > 1 and roomy and _OVERDUE * calls > budget and standing.deficit(end):
            places.append(middle + (end - middle) / math.sqrt(lag))
    points = list(map(guess.x, places))
    points[:2] = _kept_apart(standing, points[0], guess.x(middle), points[1])

    # On a jump few calls tell as much as all the earlier ones did, so rounds stay short.
    below, above = np.interp([low, high], fit.edges, means).tolist()
    known = min(guess.calls, 2 * (noise / max(abs(above - below), 1e-30 * noise, 1e-300)) ** 2)
    # Half of that where the run may stop early, lest the last round overshoot.
    growth = min(max(budget / 1000, _LEAST_GROWTH), 1) / (2 if standing.goal.xtol else 1)
    bets = guess.bets
    if roomy and not standing.goal.xtol:
        # With half of the horizon on each side, this bet confirms the faintest mean.
        modest = (
            math.sqrt(4 * standing.threshold / horizon) / (noise or 1e-300) / guess.profile.unit
        )
        bets = partial(_tempered_bets, guess, modest)
    return Round(points, max(len(points), _least_round(standing), growth * known), bets)


def _tempered_bets(guess: Guess, modest: float, xs: list[float]) -> list[float]:
    """Halfway, by ratio, from the fastest bets to the `modest` one: a fit may overpromise."""
    return [b * math.sqrt(modest / abs(b)) if abs(b) > modest else b for b in guess.bets(xs)]


def _least_round(standing: Standing) -> float:
    """Three rounds get a run started. Later ones grow with the calls, so the work stays linear."""
    goal, calls = standing.goal, standing.sites.calls
    first = min(goal.maxfev / _LEAST_ROUND, _LEAST_ROUND) / (2 if goal.xtol else 1)
    return first if calls < 3 * first else max(first, calls / _LEAST_ROUND) / 2


def _kept_apart(standing: Standing, left: float, centre: float, right: float) -> list[float]:
    problem = standing.problem
    gap = _GAP * problem.tolerance(standing.goal, centre)
    if not problem.integer:
        return [min(left, centre - gap), max(right, centre + gap)]
    whole = min(math.floor(centre), problem.ends[1] - 1)
    return [min(left, whole - math.floor(gap)), max(right, whole + 1 + math.floor(gap))]
