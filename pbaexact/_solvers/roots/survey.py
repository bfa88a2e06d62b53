"""Takes the samples a round at a time. Each round's bets are fixed by the rounds before it."""

import math

import numpy as np

from pbaexact._solvers.roots.belief import HIGH, LOW, Belief
from pbaexact._solvers.roots.evidence import STAKE, Finding, unrefuted
from pbaexact._solvers.roots.problem import Floats, Goal, Problem, Span
from pbaexact._solvers.roots.safeguards import guarded_wealth
from pbaexact._solvers.roots.tails import clip
from pbaexact._solvers.roots.tally import Tally

_LEVEL = 5.6  # e·√calls, where e is the level of the belief
_MAX_LEVEL = 0.33
_HORIZON = 8.0  # e is set for at most this many times the calls made, in case of an early stop
_FOCUS = 0.01  # of the outer densities, left out of the region whose values set the scale
_GAP = 0.7  # samples keep this many tolerances from the root, to bound it at the tolerance
_LOOKS = 64  # times at which a reported finding checks the wealth; a round checks it once
_GROWTH = 0.45  # a round's size, as a share of the values near the root
_STEEP_GROWTH = 0.15  # on a jump each value says much, so the belief is renewed sooner
_LEAST_ROUND = 12
_LEAST_FAINT_ROUND, _FAINT = 20, 0.75  # below this contrast, a few values change little
_LEAST_GROWTH = 0.02  # keeps the total work linear in the calls


class Survey:
    """The belief and the finding, as of the last round closed. The next closes at `round_end`.

    It starts from values on which no bet was placed, and refutes at a wealth of 1/`risk`.
    """

    def __init__(self, problem: Problem, goal: Goal, xs: Floats, ys: Floats, risk: float) -> None:
        self._problem, self._threshold = problem, -math.log(risk)
        self._focus: Span = (problem.lo, problem.hi)
        self._sites = np.unique([*self._focus, *xs])
        self._wagers = np.zeros((2, len(xs)))
        self._closed = 0
        self._outcomes: set[float] = set()
        self._bounds: Span | None = None
        self.close_round(goal, xs, ys)

    @property
    def bounded(self) -> bool:
        """Whether the values have known limits: a declared range, or just two outcomes."""
        return self._bounds is not None

    def assess(self, xs: Floats, ys: Floats) -> tuple[Tally, Finding]:
        """The finding with the samples of the open round counted. Changes nothing."""
        tally, _, finding = self._weigh(xs, ys, _LOOKS)
        return tally, finding

    def believe(self, goal: Goal, tally: Tally) -> Belief:
        horizon = min(goal.maxfev, _HORIZON * len(tally.values))
        return Belief(tally, self._focus, min(_LEVEL / math.sqrt(horizon), _MAX_LEVEL))

    def close_round(self, goal: Goal, xs: Floats, ys: Floats) -> None:
        tally, self._wagers, self.finding = self._weigh(xs, ys, looks=1)
        self._tally = tally
        self._sites = tally.sites
        self._learn_bounds(tally.values[self._closed :])
        self._closed = len(xs)
        self.belief = belief = self.believe(goal, tally)
        self.gap = _GAP * self._problem.tolerance(goal, belief.centre)
        self._focus = (
            min(belief.quantile(LOW, _FOCUS), belief.centre - self.gap),
            max(belief.quantile(HIGH, 1 - _FOCUS), belief.centre + self.gap),
        )
        growth = _GROWTH if belief.smooth else _STEEP_GROWTH
        least = _LEAST_FAINT_ROUND if belief.contrast < _FAINT else _LEAST_ROUND
        size = max(least, growth * belief.near_count, _LEAST_GROWTH * len(xs))
        self.round_end = len(xs) + int(size)

    def _learn_bounds(self, values: Floats) -> None:
        if self._problem.y_range:
            least, most = self._problem.y_range
            self._bounds = (least - self._problem.target, most - self._problem.target)
        elif len(self._outcomes) <= 2:
            self._outcomes.update(values.tolist())
            two = len(self._outcomes) == 2
            self._bounds = (min(self._outcomes), max(self._outcomes)) if two else None

    def _wager(self, xs: Floats, values: Floats) -> Floats:
        """The bets at `xs`, and the values as they count towards them."""
        tally = self._tally
        worst = max(self.belief.reach, tally.shock, 1e-300)
        damping = np.interp(xs, tally.sites, tally.damping) if tally.extreme else 1.0
        # No value that is known to occur may lose more than the stake.
        bets = clip(self.belief.bets(xs), STAKE / worst) * damping
        if self._bounds:
            least, most = self._bounds
            bets = np.maximum(bets, -STAKE / max(most, 1e-300))
            bets = np.minimum(bets, STAKE / max(-least, 1e-300))
        elif tally.heavy_tailed:
            values = clip(values * damping, worst) / damping
        # A second loss beyond the stake shows the belief to be far off: sit out the round.
        (ruinous,) = (bets * values < -1).nonzero()
        if len(ruinous) > 1:
            bets[ruinous[1] + 1 :] = 0
        return np.array([bets, values])

    @np.errstate(over="ignore")  # an infinite gain or loss is clipped like any other
    def _weigh(self, xs: Floats, ys: Floats, looks: int) -> tuple[Tally, Floats, Finding]:
        values, known = ys - self._problem.target, self._wagers.shape[1]
        wagers = self._wagers
        if known < len(xs):
            wagers = np.concatenate((wagers, self._wager(xs[known:], values[known:])), axis=1)
        sites = np.concatenate((self._sites, list(set(xs[known:].tolist()))))
        sites.sort()
        sites = sites[np.concatenate(([True], sites[1:] != sites[:-1]))]  # np.unique, but cheaper
        tally = Tally(sites, xs, values)
        shock = 0.0 if self._problem.y_range else tally.shock  # a declared range leaves no surprise
        wealth = guarded_wealth(wagers[0], wagers[1], tally, shock, looks)
        return tally, wagers, unrefuted(wealth, sites, self._threshold)
