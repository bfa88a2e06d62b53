"""Where to ask while every sign is clear: bisection, sped up by the fit."""

import math

from pbaexact._roots.rounds import GAP, PATIENT_GROWTH, Round
from pbaexact._roots.standing import Standing
from pbaexact._stats.information import GOLDEN

_OVERSHOOT = 0.15  # the chance that a step falls short of the root, and so cuts off little
_SPARE_HALVINGS = 3  # that interpolation may lose; with the doubts and ten sure bets, 19 calls
DOUBTS = 6  # repeats that must agree before odd values are taken to be free of noise
_CONFIRMING_GROWTH = 1 / 30  # a round, over the calls so far: the last wastes 3% of them at most


def close_in(standing: Standing, count: int, issued: int) -> Round:
    """Every sign is clear: narrow the bracket, and then repeat its ends to confirm them."""
    guess = standing.guess
    bracket = guess.left, guess.right
    if standing.problem.is_narrow(standing.goal, bracket):
        wagers = standing.wagers
        ends = sorted(bracket, key=lambda x: sum(bet.gain for bet in wagers if bet.x == x))
        growth = _CONFIRMING_GROWTH if standing.goal.xtol else PATIENT_GROWTH
        return Round(ends, 1 + int(issued * growth), guess.repeat_bets)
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
    mark = problem.axis.forward
    width = max(mark(guess.right) - mark(guess.left), 1e-300)
    lead = math.log2(mark(rows[-1].x) - mark(rows[0].x)) - math.log2(width) - (len(rows) - 2)
    leeway = (2 ** min(max(lead + _SPARE_HALVINGS, 0), 2) - 1) / 2
    x = guess.x(min(max(min(max(0, low), high), -leeway), leeway))
    gap = 1 if problem.integer else GAP * problem.tolerance(standing.goal, x)
    return min(max(x, guess.left + gap), guess.right - gap)


def _in_doubt(standing: Standing) -> list[float]:
    """The bracket's ends, if a smooth f would not give their values and noise is little known."""
    sites, guess, rows = standing.sites, standing.guess, standing.sites.rows
    # With no xtol calls are not saved, so a long run of odd values repeats every third one.
    most = DOUBTS if standing.goal.xtol else max(DOUBTS, len(rows) / 3)
    if sites.calls - len(rows) >= (2 if sites.noisy else min(len(rows) - 2, most)):
        return []
    odd = [
        rows[end]
        for end, outer in ((guess.first, guess.first - 1), (guess.last, guess.last + 1))
        if 0 <= outer < len(rows) and abs(rows[outer].mean) <= abs(rows[end].mean)
    ]
    return [site.x for site in sorted(odd, key=lambda site: site.calls)]
