"""The default sampler: points on both sides of the root, just far enough out to bound it."""

import math

from pbaexact._solvers.roots.belief import HIGH, LOW, ROOT
from pbaexact._solvers.roots.problem import Problem
from pbaexact._solvers.roots.survey import Survey

_INNER = 0.42
_OUTER = 0.2
_NEAR = 0.95
_FAR = 1.03
_MIX = 0.7
_WITHIN = 0.67  # of the way to the interval's end: a sample out there would refute nothing new


def straddle(problem: Problem, survey: Survey) -> list[float]:
    """The points to sample in turn during the next round."""
    centre, belief = survey.centre, survey.belief
    left, right = survey.finding.hull(problem.lo, problem.hi)
    lows = belief.quantiles(LOW, (_INNER, _OUTER))
    highs = belief.quantiles(HIGH, (1 - _INNER, 1 - _OUTER))
    if belief.line and left < belief.line.root < right:
        centre, offset = belief.line
        lows = [centre - _NEAR * offset, _MIX * (centre - _FAR * offset) + (1 - _MIX) * lows[1]]
        highs = [centre + _NEAR * offset, _MIX * (centre + _FAR * offset) + (1 - _MIX) * highs[1]]
    if left < centre < right:
        lows = [max(x, centre - _WITHIN * (centre - left)) for x in lows]
        highs = [min(x, centre + _WITHIN * (right - centre)) for x in highs]
    points = []
    for low, high in zip(lows, highs, strict=True):
        if problem.integer:
            below = min(math.floor(centre), problem.hi - 1)
            gap = math.floor(survey.gap)
            low, high = min(round(low), below - gap), max(round(high), below + 1 + gap)
        else:
            low, high = min(low, centre - survey.gap), max(high, centre + survey.gap)
        points += [max(low, problem.lo), min(high, problem.hi)]
    # An end that the interval touches is where a missing root or a wrong direction shows.
    return points + [problem.lo] * (left == problem.lo) + [problem.hi] * (right == problem.hi)
