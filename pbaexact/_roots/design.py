"""The default sampler: which kind of round comes next.

The samplers' constants set only what a run costs and how good its estimate is. The interval is
valid for any. `benchmarks/roots_constants.py` measures what each is worth.
"""

import math

from pbaexact._roots.closing import closing_bets
from pbaexact._roots.halving import DOUBTS, close_in
from pbaexact._roots.rounds import LEAST_ROUND, PATIENT_GROWTH, Round, least_round
from pbaexact._roots.standing import Standing
from pbaexact._roots.straddling import straddle
from pbaexact._stats.information import GOLDEN

_MARGIN = 1.45  # over the calls that noisy bets should take: enough to make up for one that loses
_MOST_TURNS = 4  # of one side in a row, so that a few workers' calls still reach the other
_MOST_NEW_SITES = 8  # in a round of a scan: each is a row of every later fit
_FAR_WORSE = 10  # times as far from the target as the other end, which noise seldom brings about
_FAR_SHARE = 0.05  # of the calls: what goes to the far end then costs the estimate 2.5% at most


def next_round(standing: Standing, count: int, issued: int) -> Round:
    """For `count` idle workers, after `issued` calls, some of which may be outstanding."""
    guess = standing.guess
    if guess.lost:
        return _scan(standing, count, issued)
    if guess.sharp:
        wanted = close_in(standing, count, issued)
    elif lone := _lone_ends(standing):
        wanted = Round(lone, 2 * len(lone))
    elif far := _far_end(standing):
        wanted = Round(far, DOUBTS, guess.repeat_bets)
    else:
        wanted = straddle(standing)
    # No round may eat into the calls that it would take to confirm what the others have found.
    room = standing.goal.maxfev - issued - max(wanted.calls, count)
    closing = closing_bets(standing, room)
    needed = sum(bet.calls for bet in closing)
    if not closing or room >= needed * _MARGIN:
        return wanted
    if count == 1 and issued == len(standing.sites.rows):
        # The bracket may have shrunk far into noise that no repeat has shown yet.
        return Round([guess.left], 1)
    if room >= needed and not standing.sites.noisy:
        return wanted
    # Both sides take turns, since workers may use up the budget before either is counted.
    bets = {bet.x: bet.bet for bet in closing}
    turns = [min(round(bet.calls / min(closing).calls), _MOST_TURNS) for bet in closing]
    points = [x for x, turn in zip(bets, turns, strict=True) for _ in range(turn)]
    return Round(points, needed, lambda xs: [bets[x] for x in xs])


def _scan(standing: Standing, count: int, issued: int) -> Round:
    """No crossing shows: ask at the ends, and all over the range between them."""
    problem, rows = standing.problem, standing.sites.rows
    axis, ends = problem.axis, list(problem.ends)
    infinite = [math.isinf(problem.lo), math.isinf(problem.hi)]
    for side, (end, other) in enumerate([(rows[0], rows[-1]), (rows[-1], rows[0])]):
        if infinite[side]:
            # Step out by a factor of e or more, unless the other way looks far better.
            mark = axis.forward(end.x)
            step = (2 * side - 1) * max(1, abs(mark - axis.forward(axis.start[side])) / 2)
            worse = all(infinite) and abs(end.mean) > _FAR_WORSE * abs(other.mean)
            ends[side] = end.x if worse else axis.inverse(mark + step)
    calls = max(count, 3, issued * PATIENT_GROWTH, standing.sites.noisy * least_round(standing))
    # The shares crowd towards the ends, as roots do when a range is generous.
    turns = range(len(rows) - 2, len(rows) - 2 + int(min(calls - 2, _MOST_NEW_SITES)))
    shares = [math.cos(math.pi / 2 * ((0.5 + GOLDEN * turn) % 1)) ** 2 for turn in turns]
    inner = [axis.between(ends[0], ends[1], share) for share in shares]
    if not standing.scanned or standing.sites.flat:  # a constant may be waiting for a rare event
        return Round([*inner, *ends], calls)
    # A hump that crosses may show in a few values only. Bets at the ends would rule it out.
    contrary = standing.contrary[:_MOST_NEW_SITES]
    if fresh := [site.x for site in contrary if site.calls < DOUBTS]:
        return Round(fresh, DOUBTS * len(fresh))
    # The root may be at an end, and points that close in on it narrow the interval.
    guess = standing.guess
    flank = straddle(standing).points[guess.estimate < guess.x(0)]
    points = [*ends, inner[0], flank, *(site.x for site in contrary)]
    return Round(points, calls, lambda xs: guess.repeat_bets(xs, problem.nearest(flank)))


def _lone_ends(standing: Standing) -> list[float]:
    """The window's ends that have long rested on one loud value, which may be an outlier."""
    guess, sites = standing.guess, standing.sites
    ends = [sites.rows[end] for end in (guess.first, guess.last) if guess.profile.damping[end] < 1]
    stale = sites.calls - LEAST_ROUND
    return [site.x for site in ends if site.calls == 1 and site.latest < stale]


def _far_end(standing: Standing) -> list[float]:
    """With the root near one end, only bets at the other can rule out the opposite direction."""
    guess, sites = standing.guess, standing.sites
    if sum(guess.clear) != 1 or (sites.calls < standing.goal.maxfev / 2 and not standing.goal.xtol):
        return []
    end = sites.rows[0 if guess.clear[0] else -1]
    opposite = standing.finding.falling if guess.direction > 0 else standing.finding.rising
    return [end.x] * bool(opposite and end.calls < _FAR_SHARE * sites.calls)
