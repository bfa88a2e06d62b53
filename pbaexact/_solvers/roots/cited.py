"""The two published samplers. Each settles a sign at the median of a posterior, then updates it."""

import math
from abc import ABC, abstractmethod

import numpy as np

from pbaexact._numbers.backends import PrecisionExhausted
from pbaexact._posterior.rule import updated_cdf
from pbaexact._search.search import Search
from pbaexact._solvers.roots.problem import Goal, Problem


class CitedSampler(ABC):
    """Samples at `median` until the values there, made to rise with x, give an answer."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self.median = problem.lo + (problem.hi - problem.lo) / 2
        self.exhausted = False  # floats cannot follow the posterior any further

    @property
    def x(self) -> float:
        return float(round(self.median)) if self._problem.integer else self.median

    @abstractmethod
    def wanted(self, goal: Goal) -> int:
        """How many more values it takes before an answer is possible."""

    @abstractmethod
    def record(self, goal: Goal, values: list[float]) -> None:
        """Take values from `x`, at most as many as were wanted."""


class PowerOne(CitedSampler):
    """Frazier, Henderson and Waeber: a test of power one makes each answer right with chance 3/4.

    The test stops at the first k with (Σy)² > σ²(k + 1)(ln(k + 1) + 2 ln(1/γ)), and errs with
    chance γ/2 at most. Here σ² is estimated by Σy²/k.
    """

    _NOISE = 0.25

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._search = Search(problem.lo, problem.hi, noise=self._NOISE, backend="float")
        self._count, self._sum, self._norm = 0, 0.0, 0.0

    def wanted(self, goal: Goal) -> int:
        return 1

    def record(self, goal: Goal, values: list[float]) -> None:
        k = self._count = self._count + len(values)
        self._sum, self._norm = self._sum + sum(values), math.hypot(self._norm, *values)
        boundary = (k + 1) / k * (math.log(k + 1) - 2 * math.log(2 * self._NOISE))
        if abs(self._sum) > self._norm * math.sqrt(boundary):
            answer, self._count, self._sum, self._norm = self._sum > 0, 0, 0.0, 0.0
            try:
                self._search.tell(answer)
                self.median = self._search.ask()
            except PrecisionExhausted:
                self.exhausted = True


class Batched(CitedSampler):
    """Rodriguez and Ludkovski: a batch's mean answers, and is wrong with chance Φ(−|t|)."""

    _LEAST_NOISE = 1e-6

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._edges, self._cdf = np.array([problem.lo, problem.hi]), np.array([0.0, 1.0])
        self._values: list[float] = []

    def wanted(self, goal: Goal) -> int:
        size = round(goal.maxfev**0.7 / 3.15)  # 40 of 1,000 calls, 200 of 10,000
        return max(max(size, 4) - len(self._values), 1)

    def record(self, goal: Goal, values: list[float]) -> None:
        complete = len(values) >= self.wanted(goal)
        self._values += values
        if not complete:
            return
        batch, self._values = np.array(self._values), []
        batch /= np.abs(batch).max() or 1.0
        t = batch.mean() * math.sqrt(len(batch)) / max(batch.std(ddof=1), 1e-9)
        noise = max(math.erfc(abs(t) / math.sqrt(2)) / 2, self._LEAST_NOISE)
        place = self._edges.searchsorted(self.median)
        self._edges = np.insert(self._edges, place, self.median)
        cdf = np.insert(self._cdf, place, 0.5)
        self._cdf = np.where(
            cdf <= 0.5,
            updated_cdf(cdf, int(t > 0), noise, left_of_query=True),
            updated_cdf(cdf, int(t > 0), noise, left_of_query=False),
        )
        self.median = float(np.interp(0.5, self._cdf, self._edges))
        self.exhausted = t != 0 and self.median == self._edges[place]
