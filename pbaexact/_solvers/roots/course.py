"""The course of a run: which sampler has its turn, and when to stop.

Everything here is a function of the samples and the goals, so a saved run holds only those.
"""

from array import array
from typing import NamedTuple

import numpy as np

from pbaexact._solvers.roots.cited import Batched, CitedSampler, PowerOne
from pbaexact._solvers.roots.estimate import estimate
from pbaexact._solvers.roots.evidence import Finding
from pbaexact._solvers.roots.noiseless import Noiseless
from pbaexact._solvers.roots.problem import Floats, Goal, Problem
from pbaexact._solvers.roots.straddle import straddle
from pbaexact._solvers.roots.survey import Survey

_CITED: dict[str, type[CitedSampler]] = {"power-one": PowerOne, "batched": Batched}
# Unbounded noise is watched this long for rare spikes, unless that is over half of the budget.
_WATCH = 400


class Standing(NamedTuple):
    finding: Finding
    x: float
    noiseless: bool


class Course:
    """`plan` holds the points for the calls from number `start` on."""

    def __init__(self, problem: Problem, goals: list[Goal]) -> None:
        self._problem, self._goals = problem, goals
        self._noiseless = Noiseless(problem)
        self._survey: Survey | None = None
        self._cited: CitedSampler | None = None
        self._direction, self._cited_has_turn = 0, False
        self.start, self.steps, self.finished = 0, 0, False
        self.plan = [problem.lo]

    @property
    def _goal(self) -> Goal:
        return next(goal for goal in reversed(self._goals) if goal.since <= self.start)

    def catch_up(self, xs: "array[float]", ys: "array[float]") -> None:
        """Take in every plan that has been carried out in full."""
        while (end := self.start + len(self.plan)) <= len(ys):
            begin, self.start = self.start, end
            if self._survey is None:
                for x, y in zip(xs[begin:end], ys[begin:end], strict=True):
                    self._noiseless.record(x, y)
            elif self._cited and self._cited_has_turn:
                rising = [self._direction * (y - self._problem.target) for y in ys[begin:end]]
                self._cited.record(self._goal, rising)
            if self._survey is None and not self._is_noisy():
                self._plan_noiseless()
            else:
                self._plan_noisy(self._surveyed(xs, ys))

    def standing(self, xs: "array[float]", ys: "array[float]") -> Standing:
        """What all the samples show, those of an unfinished plan included."""
        problem, survey = self._problem, self._survey
        if survey is None:
            finding = self._noiseless.finding()
            whole = (problem.lo, problem.hi)
            unknown = Finding(whole, whole, True, True)
            return Standing(finding or unknown, self._noiseless.estimate(), finding is not None)
        tally, finding = survey.assess(_first(xs, len(ys)), _first(ys, len(ys)))
        if self._cited and not self._cited.exhausted:
            return Standing(finding, self._cited.median, False)
        interval = finding.given(problem.increasing).hull(problem.lo, problem.hi)
        belief = survey.believe(self._goal, tally)
        return Standing(finding, estimate(tally, belief, interval), False)

    def _is_noisy(self) -> bool:
        return self._noiseless.refuted or (self._problem.y_range is not None and self.start >= 4)

    def _plan_noiseless(self) -> None:
        self.plan = self._noiseless.points(self._goal, self.start)
        self.finished = self._noiseless.settled(self._goal, self.start)
        self.steps = self._noiseless.steps

    def _surveyed(self, xs: "array[float]", ys: "array[float]") -> Survey:
        """The survey, with its round closed if that is due."""
        if self._survey is None:
            risk = (1 - self._problem.confidence) / (2 if self._noiseless.spent else 1)
            samples = _first(xs, self.start), _first(ys, self.start)
            self._survey = Survey(self._problem, self._goal, *samples, risk)
        elif self.start == self._survey.round_end:
            self._survey.close_round(self._goal, _first(xs, self.start), _first(ys, self.start))
        else:
            self.finished = False
            return self._survey
        self.steps += 1
        self.finished = self._is_settled(self._survey)
        return self._survey

    def _is_settled(self, survey: Survey) -> bool:
        problem, goal, finding = self._problem, self._goal, survey.finding
        if not survey.bounded and self.start < min(_WATCH, goal.maxfev // 2):
            return False
        if not (finding.rising or finding.falling):
            return finding.above != finding.below
        declared = finding.given(problem.increasing)
        if not (declared.rising or declared.falling):
            return finding.bracketed
        decided = declared.bracketed or not (finding.rising and finding.falling)
        return decided and problem.is_narrow(goal, declared.hull(problem.lo, problem.hi))

    def _plan_noisy(self, survey: Survey) -> None:
        problem, size = self._problem, survey.round_end - self.start
        # The cited methods take a bracketed root and its direction for granted.
        ready = problem.method in _CITED and survey.finding.bracketed
        if ready and not self._cited:
            self._cited, self._direction = _CITED[problem.method](problem), survey.belief.direction
        if self._cited and ready and not self._cited.exhausted:
            points, size = [self._cited.x], min(size, self._cited.wanted(self._goal))
            self._cited_has_turn = True
        else:
            points, self._cited_has_turn = straddle(problem, survey), False
        self.plan = (points * (size // len(points) + 1))[:size]


def _first(samples: "array[float]", count: int) -> Floats:
    # Of a slice, since a view would keep `samples` from growing.
    return np.frombuffer(samples[:count])
