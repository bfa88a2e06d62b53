"""The default sampler: points on both sides of the root, just far enough out to bound it."""

import math

from pbaexact._solvers.roots.belief import HIGH, LOW
from pbaexact._solvers.roots.problem import Problem
from pbaexact._solvers.roots.survey import Survey

_SMOOTH_SHARES = (0.35, 0.2)  # of the outer densities, left beyond each pair of points
_STEEP_SHARES = (0.52, 0.28)
_SPREAD = 0.03  # of the distance between the flanks: a second pair, in case the first is too near
_LAG = 3.0  # an end this many times further out than the samples draws them outwards
_WITHIN = 0.65  # of the way to the interval's end: a sample out there would refute nothing new


def _further(centre: float, x: float, end: float) -> float:
    """`x`, or a point further out if the interval's `end` lags far behind it."""
    lag = (end - centre) / (x - centre) if x != centre else 0
    return centre + (x - centre) * math.sqrt(lag / _LAG) if lag > _LAG else x


def straddle(problem: Problem, survey: Survey) -> list[float]:
    """The points to sample in turn during the next round."""
    belief, gap = survey.belief, survey.gap
    left, right = survey.finding.hull(problem.lo, problem.hi)
    if belief.flanks:
        low, high = belief.flanks
        centre, spread = (low + high) / 2, _SPREAD * (high - low)
        outer = _further(centre, low - spread, left), _further(centre, high + spread, right)
        pairs = [(low, high), outer]
    else:
        centre = belief.centre
        shares = _SMOOTH_SHARES if belief.smooth else _STEEP_SHARES
        pairs = [(belief.quantile(LOW, q), belief.quantile(HIGH, 1 - q)) for q in shares]
    points = []
    for low, high in pairs:
        if left < centre < right:
            low = max(low, centre - _WITHIN * (centre - left))
            high = min(high, centre + _WITHIN * (right - centre))
        if problem.integer:
            below, skip = min(math.floor(centre), problem.hi - 1), math.floor(gap)
            low, high = min(round(low), below - skip), max(round(high), below + 1 + skip)
        else:
            low, high = min(low, centre - gap), max(high, centre + gap)
        points += [max(low, problem.lo), min(high, problem.hi)]
    # The ends are where a missing root or a wrong direction shows.
    unsure = not survey.finding.bracketed or (survey.finding.rising and survey.finding.falling)
    return points + [end for end in (problem.lo, problem.hi) if unsure and end in (left, right)]
