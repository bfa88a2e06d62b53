"""The published samplers. Each settles a sign at the median of a posterior, then updates it."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict

import numpy as np

from pbaexact._numbers.arrays import Floats
from pbaexact._roots.evidence import STAKE
from pbaexact._roots.problem import Problem
from pbaexact._roots.rounds import Round
from pbaexact._roots.sites import Site
from pbaexact._roots.standing import Standing
from pbaexact._stats import betting

_SUREST = 1e-6  # the least chance of a wrong sign, so that no place is ruled out for good


class CitedSampler(ABC):
    def __init__(self, problem: Problem) -> None:
        self._problem = problem

    @abstractmethod
    def record(self, summary: Site, values: Floats) -> None:
        """Take in values from one site, less the target."""

    @abstractmethod
    def _log_odds(self, xs: Floats) -> Floats:
        """What the values at each site add to the log odds that the mean there is above 0."""

    @abstractmethod
    def _calls(self, standing: Standing, x: float) -> int:
        """How many values to take at x next."""

    def next_round(self, standing: Standing) -> Round | None:
        """None where the method does not apply: it needs noise, a crossing and digits to spare."""
        if (median := self.median(standing)) is None:
            return None
        x = self._problem.nearest(median)
        return Round([x], self._calls(standing, x), standing.guess.bets)

    def median(self, standing: Standing) -> float | None:
        guess, problem = standing.guess, self._problem
        if guess.sharp or not standing.finding.bracketed:
            return None
        xs = guess.profile.xs
        logs = -guess.direction * self._log_odds(xs).cumsum()[:-1]
        masses = np.exp(logs - logs.max()) * np.diff(problem.axis.forward(xs)) + 1e-300
        below = masses.cumsum()
        cell = int(below.searchsorted(below[-1] / 2))
        left, right = xs.item(cell), xs.item(cell + 1)
        if problem.is_narrow(standing.goal, (left, right)):
            return None
        return problem.axis.between(
            left, right, float(1 - (below[cell] - below[-1] / 2) / masses[cell])
        )


class SignTest:
    """A test of power one for the sign of a mean, which errs with chance `RISK` at most.

    It bets on each sign as the interval does, and stops when one wealth reaches 1/`RISK`.
    """

    RISK = 0.25

    def __init__(self) -> None:
        self.calls, self._norm, self._logs = 0, 0.0, {1: 0.0, -1: 0.0}

    def add(self, value: float, largest: float) -> int:
        """The sign once it is settled, else 0. No value known to occur is larger than `largest`."""
        # Bets of 1/√Σy² shrink slowly enough to find any mean that is not 0.
        size = max(self._norm, largest / STAKE)
        won = min(max(value / size, -STAKE), STAKE) if size else 0
        self.calls, self._norm = self.calls + 1, math.hypot(self._norm, value)
        for sign in self._logs:
            self._logs[sign] += math.log1p(sign * won)
            if self._logs[sign] >= betting.log_threshold(self.RISK):
                return sign
        return 0


class PowerOne(CitedSampler):
    """Frazier, Henderson and Waeber: a test of power one settles each sign."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._tests: defaultdict[float, SignTest] = defaultdict(SignTest)
        self._votes: defaultdict[float, int] = defaultdict(int)
        self._largest = max((abs(end - problem.target) for end in problem.y_range or ()), default=0)
        self._outcomes: set[float] = set()

    def record(self, summary: Site, values: Floats) -> None:
        for value in values.tolist():
            if sign := self._tests[summary.x].add(value, self._largest):
                self._votes[summary.x] += sign
                del self._tests[summary.x]
            if len(self._outcomes) <= 2 and not self._problem.y_range:
                self._outcomes.add(value)
                self._largest = max(map(abs, self._outcomes)) * (len(self._outcomes) <= 2)

    def _log_odds(self, xs: Floats) -> Floats:
        votes = [self._votes.get(x, 0) for x in xs.tolist()]
        return np.array([vote * math.log(1 / SignTest.RISK - 1) for vote in votes])

    def _calls(self, standing: Standing, x: float) -> int:
        # Asking a quarter more at a time wastes few calls, and saves most of the rounds.
        return 4 + self._tests.get(x, SignTest()).calls // 4


class Batched(CitedSampler):
    """Rodriguez and Ludkovski: a batch's mean answers, and is wrong with chance Φ(−|t|)."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._sites: dict[float, Site] = {}

    def record(self, summary: Site, values: Floats) -> None:
        known = self._sites.get(summary.x)
        self._sites[summary.x] = known.merged(summary) if known else summary

    def _log_odds(self, xs: Floats) -> Floats:
        odds = []
        for site in map(self._sites.__getitem__, xs.tolist()):
            error = site.spread / math.sqrt(site.calls * (site.calls - 1) or 1)
            above = math.erfc(-site.mean / error / math.sqrt(2)) / 2 if error else 0.5
            above = min(max(above, _SUREST), 1 - _SUREST)
            odds.append(math.log(above / (1 - above)))
        return np.array(odds)

    def _calls(self, standing: Standing, x: float) -> int:
        return max(round(standing.goal.maxfev**0.7 / 3.15), 4)  # 40 of 1,000 calls, 200 of 10,000


class Spatial(Batched):
    """Their spatial variant: a curve through all the sites gives the chance that a sign is right.

    The curve is a cubic in x for the mean over the noise, whose Φ is the chance of a positive value
    under normal noise. Counting signs alone would find the zero of the median, not of the mean.
    """

    def _log_odds(self, xs: Floats) -> Floats:
        sites = [self._sites[x] for x in xs.tolist()]
        calls, means, spreads = np.array([(s.calls, s.mean, s.spread) for s in sites]).T
        noise = math.hypot(*spreads) / math.sqrt(max(calls.sum() - len(calls), 1))
        if not noise:
            return np.zeros(len(xs))
        marks = self._problem.axis.forward(xs)
        powers = np.vander((marks - marks[0]) / (marks[-1] - marks[0]), 4)
        scores = means / noise
        # A site whose sign is plain must not bend the curve where the sign is in doubt.
        weights = np.sqrt(calls) / np.hypot(1, scores * np.sqrt(calls) / 4)
        curve = powers @ np.linalg.lstsq(powers * weights[:, None], scores * weights, rcond=None)[0]
        # The likelihood ratio of a mean of +|curve| against one of −|curve|.
        limit = -math.log(_SUREST)
        odds: Floats = np.clip(2 * np.abs(curve) * scores * calls, -limit, limit)
        return odds


SAMPLERS: dict[str, type[CitedSampler]] = {
    "power-one": PowerOne,
    "batched": Batched,
    "spatial": Spatial,
}
