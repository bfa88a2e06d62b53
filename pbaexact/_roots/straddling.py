"""Where to ask while signs are in doubt: on both sides, just far enough out to bound the root."""

import math
from functools import partial

import numpy as np

from pbaexact._numbers.arrays import Floats
from pbaexact._roots.locator import Guess
from pbaexact._roots.rounds import GAP, Bets, Round, least_round
from pbaexact._roots.standing import Standing

# At a mean of c·σ/√n, n/2 values win c²/4 in log wealth, and 3 confirms.
_LEVEL = 6.0  # c: three times what it takes, as the first points are badly placed
_HORIZON = 4  # n is at most this many times the calls made, in case the run stops early
_SUREST = 2.5  # in σ: a mean this large wins nearly the whole stake
_STRAIGHT_NOISE, _STRAIGHT_SIGNAL = 0.4, 0.15  # f may bend past so many σ, and that share of itself
_PLATEAU = 0.45  # of the height at which f levels off: further out, values say little of x
_SHARE = 0.3  # of the posterior lies beyond each point; on a jump that loses a tenth of a bit
_WIDE = 4  # levels hidden: flanks so far apart leave the estimate in need of nearer values
_LAG = 8  # a window's end this many times further out than the samples leaves f unknown between
_OVERDUE = 5  # a side that is not confirmed after a fifth of the budget gets a point further out
_EARLY, _DOUBT = 8, 0.05  # in the budget's first eighth, no bet risks a wrong sign this often
_LEAST_GROWTH = 0.15  # a round, over the calls that it builds on, if calls are scarce
_AMPLE = 1000  # a budget at which that has risen to 1, since the fits would outweigh cheap calls


def straddle(standing: Standing) -> Round:
    """Ask where the mean is a little below the target, and where it is a little above."""
    budget, calls, guess = standing.goal.maxfev, standing.sites.calls, standing.guess
    fit, noise = guess.fit, math.sqrt(guess.variance * guess.calm)
    low, middle, high = fit.quantiles([_SHARE, 0.5, 1 - _SHARE])
    means = fit.forecasts(fit.edges).dot(fit.masses)
    horizon = min(budget - calls + guess.calls, _HORIZON * guess.calls)
    level = min(_LEVEL / math.sqrt(horizon), _SUREST) * noise
    places = [low, high]
    bets: Bets = guess.bets
    # If the calls are too few to bound the root, or to bound it closely, they go to finding it.
    if _LEVEL * noise < math.sqrt(budget) * min(map(abs, guess.profile.outcomes or [math.inf])):
        if roomy := level <= max(_STRAIGHT_NOISE * noise, _STRAIGHT_SIGNAL * guess.signal):
            back, forth = _flanks(guess, means, level)
            places = [min(low, back), max(high, forth)]
            # A bet's mean must also outweigh what trimming may hide.
            down, up = (part / (level or 1) for part in guess.profile.hidden[:: -guess.direction])
            outer = [
                min(low, back + (back - middle) * down),
                max(high, forth + (forth - middle) * up),
            ]
            places = places * (down + up > _WIDE) + outer
        places += _further_out(standing, middle, places[-2:], roomy and _OVERDUE * calls > budget)
        if roomy and not standing.goal.xtol:
            # With half of the horizon on each side, this bet confirms the faintest mean.
            modest = math.sqrt(4 * standing.threshold / horizon) / (noise or 1e-300)
            bets = partial(_tempered_bets, guess, modest / guess.profile.unit)
    points = list(map(guess.x, places))
    points[:2] = _kept_apart(standing, points[0], guess.x(middle), points[1])

    if _EARLY * calls < budget:
        # A win so far out will not count in the end, whereas a loss counts against every place.
        left, right = map(guess.x, fit.quantiles([_DOUBT, 1 - _DOUBT]))
        bets = partial(_bets_outside, left, right, bets)

    # On a jump few calls tell as much as all the earlier ones did, so rounds stay short.
    below, above = np.interp([low, high], fit.edges, means).tolist()
    known = min(guess.calls, 2 * (noise / max(abs(above - below), 1e-30 * noise, 1e-300)) ** 2)
    # Half of that where the run may stop early, lest the last round overshoot.
    growth = min(max(budget / _AMPLE, _LEAST_GROWTH), 1) / (2 if standing.goal.xtol else 1)
    return Round(points, max(len(points), least_round(standing), growth * known), bets)


def _flanks(guess: Guess, means: Floats, level: float) -> tuple[float, float]:
    """The places where the fitted `means` are ∓`level`."""
    floor, ceiling = guess.fit.extremes()
    rise = slice(means.argmin(), max(means.argmin(), means.argmax()) + 1)
    levels = max(-level, _PLATEAU * floor), min(level, _PLATEAU * ceiling)
    back, forth = np.interp(levels, means[rise], guess.fit.edges[rise]).tolist()
    return back, forth


def _further_out(standing: Standing, middle: float, places: list[float], due: bool) -> list[float]:
    """Places towards the window's ends: across a wide gap, or on a side whose proof is `due`."""
    further = []
    for end, place in zip((-1, 1), places, strict=True):
        lag = (end - middle) / ((place - middle) or 1)
        if lag > _LAG or (lag > 1 and due and standing.deficit(end)):
            nearer = _LAG if lag > _LAG and standing.deficit(end) else lag
            further.append(middle + (end - middle) / math.sqrt(nearer))
    return further


def _tempered_bets(guess: Guess, modest: float, xs: list[float]) -> list[float]:
    """Halfway, by ratio, from the fastest bets to the `modest` one: a fit may overpromise."""
    return [b * math.sqrt(modest / abs(b)) if abs(b) > modest else b for b in guess.bets(xs)]


def _bets_outside(left: float, right: float, bets: Bets, xs: list[float]) -> list[float]:
    return [bet * (not left < x < right) for x, bet in zip(xs, bets(xs), strict=True)]


def _kept_apart(standing: Standing, left: float, centre: float, right: float) -> list[float]:
    problem = standing.problem
    gap = GAP * problem.tolerance(standing.goal, centre)
    if not problem.integer:
        return [min(left, centre - gap), max(right, centre + gap)]
    whole = min(math.floor(centre), problem.ends[1] - 1)
    return [min(left, whole - math.floor(gap)), max(right, whole + 1 + math.floor(gap))]
