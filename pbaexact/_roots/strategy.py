"""Joins the parts: a sampler picks points, the locator bets on them, and the bets are settled."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pbaexact._engine.strategy import Array, Questions, Saved, Strategy
from pbaexact._numbers.arrays import Floats
from pbaexact._numbers.parsing import Number, read_count
from pbaexact._numbers.wording import argument
from pbaexact._roots.cited import SAMPLERS
from pbaexact._roots.design import next_round
from pbaexact._roots.evidence import Wager, settle
from pbaexact._roots.problem import LARGEST, Problem, read_float, read_goal
from pbaexact._roots.rounds import Round
from pbaexact._roots.sites import Sites, clip
from pbaexact._roots.standing import Standing
from pbaexact._state.document import Document

_LONGEST = 1 << 17  # calls in a plan: their values stay in the processor's cache


class RootPlan(NamedTuple):
    """Ask at the `points` in turn, for so many `calls`, with one of the `bets` on each."""

    points: Sequence[float]
    bets: Sequence[float]
    calls: int
    unit: float = 0.0  # the usual size of a value, by which outliers are told
    cap: float = LARGEST  # a bet counts a value for at most this size
    tie: int = 0  # a value exactly at the target wins the bets of this sign

    def in_order(self, start: int, stop: int) -> Floats:
        """The points of the calls from number `start` up to `stop`."""
        first, turns = start % len(self.points), (stop - start) // len(self.points) + 2
        return np.array([self.points]).repeat(turns, axis=0).ravel()[first : first + stop - start]


@dataclass(slots=True)
class RootQuestions(Questions[float]):
    plan: RootPlan


class RootStrategy(Strategy[float, float, RootPlan, RootQuestions]):
    def __init__(self, problem: Problem) -> None:
        self.problem, self._sites = problem, Sites(problem)
        self._wagers: list[Wager] = []
        self.cited = SAMPLERS[problem.method](problem) if problem.method in SAMPLERS else None
        self._heard: list[tuple[RootPlan, int, Sequence[float] | Array]] = []
        self._issued = self.rounds = 0
        self._least, self._most = problem.y_range or (-math.inf, math.inf)

    def set_goal(self, goal: Document) -> None:
        self._goal = read_goal(**goal)
        self.budget = self.expected_calls = self._goal.maxfev
        self._renew()

    def _renew(self) -> None:
        self.standing = Standing(self.problem, self._goal, self._sites, self._wagers)

    def finished(self) -> bool:
        return self.standing.settled

    def propose(self, count: int) -> RootPlan | None:
        problem, standing, issued = self.problem, self.standing, self._issued
        room, outstanding = self._goal.maxfev - issued, issued - self._sites.calls
        if room <= 0:
            return None
        if len(self._sites.rows) < 2:
            points = list(problem.axis.start)[:: -1 if issued % 2 else 1]
            wanted = Round(points, max(count, 2 - issued))
        else:
            cited = self.cited and self.cited.next_round(standing)
            wanted = cited or next_round(standing, count, issued)
        # While a round is still out, idle workers only top it up.
        calls = max(wanted.calls // len(wanted.points) * len(wanted.points) or wanted.calls, 1)
        calls = int(min(max(calls - outstanding, count), room, _LONGEST))
        turn = self.rounds % len(wanted.points) if outstanding else 0
        points = list(map(problem.nearest, wanted.points[turn:] + wanted.points[:turn]))[:calls]
        if wanted.bets is None:
            return RootPlan(points, [0.0] * len(points), calls)
        return self.staked(points, wanted.bets(points), calls)

    def staked(self, points: list[float], bets: list[float], calls: int) -> RootPlan:
        """A plan with these bets, as far as they are safe."""
        sites, guess = self._sites, self.standing.guess
        profile = guess.profile
        drop, rise = self.standing.shocks
        if not sites.bounds:
            # Against a spike s, a mean m wins fastest with a bet of m/(σ² + m·s), not m/σ².
            bets = [bet / (1 + max(bet * (drop - rise), 0)) for bet in bets]
        lowest, highest = -self.standing.boldest(-1), self.standing.boldest(1)
        bets = [min(max(bet, lowest), highest) for bet in bets]
        cap = profile.shocks[0] * profile.unit if profile.capped else LARGEST
        exact = guess.sharp and not (sites.noisy or sites.bounds or sites.rows[guess.last].mean)
        tie = guess.direction * exact
        return RootPlan(points, bets, calls, profile.unit, cap, tie)

    def issue(self, plan: RootPlan) -> RootQuestions:
        points = plan.in_order(0, plan.calls)
        self._issued += plan.calls
        self.rounds += 1
        return RootQuestions(
            points.astype(np.int64) if self.problem.integer else points,
            plan,
            binding=any(plan.bets),
        )

    def update_posterior(
        self, questions: RootQuestions, offset: int, answers: Sequence[float] | Array
    ) -> None:
        self._heard.append((questions.plan, offset, answers))

    def update_test(self, questions: RootQuestions, answers: Sequence[float] | Array) -> None:
        plan = questions.plan
        table = clip(np.asarray(answers), LARGEST)
        for turn, (x, bet) in enumerate(zip(plan.points, plan.bets, strict=True)):
            values = table[turn :: len(plan.points)] - self.problem.target
            summary = self._sites.add(x, values, plan.unit)
            if bet:
                gain, peak = settle(bet, plan.cap, bet * plan.tie > 0, values)
                counts = summary.calls, summary.mean, summary.spread, summary.latest
                self._wagers.append(Wager(x, bet, *counts, gain, peak))
            if self.cited:
                self.cited.record(summary, values)
        self._renew()

    def add_unrequested(self, x: float, answer: float) -> None:
        questions = self.issue(RootPlan([float(x)], [0.0], 1))
        self.update_posterior(questions, 0, [answer])
        self.update_test(questions, [answer])

    def cited_estimate(self) -> float | None:
        return self.cited.median(self.standing) if self.cited and self._wagers else None

    def samples(self) -> tuple[Floats, Floats]:
        """In the order of their arrival."""
        xs = [plan.in_order(start, start + len(values)) for plan, start, values in self._heard]
        return np.concatenate([[], *xs]), np.concatenate([[], *(part[2] for part in self._heard)])

    def read_plan(self, saved: Saved) -> RootPlan:
        points, bets, calls, unit, cap, tie = saved
        sizes = np.abs(np.array([*bets, unit, cap], float))
        if not (0 < len(points) == len(bets) and np.isfinite(sizes).all() and cap > 0):
            raise ValueError("a plan needs one finite bet for each of its points")
        calls = read_count(calls, "calls", len(points), _LONGEST)
        points = [float(self.read_point(x)) for x in points]
        return RootPlan(points, list(map(float, bets)), calls, float(unit), float(cap), int(tie))

    def read_point(self, value: object) -> float:
        problem = self.problem
        number: Number = value  # type: ignore[assignment]
        x = value if type(value) is float else read_float(number, "at")
        if not problem.ends[0] <= x <= problem.ends[1] or problem.nearest(x) != x:
            kind = "a whole number " * problem.integer
            raise ValueError(
                f"{argument('at', value)} must be {kind}from lo={problem.lo} to hi={problem.hi}"
            )
        return problem.outward(x)

    def read_answer(self, value: object, x: float) -> float:
        if isinstance(value, float) and self._least <= value <= self._most:
            return value
        return self.problem.read_value(value, x)

    def read_answers(
        self, values: Sequence[object] | Array, questions: RootQuestions, offset: int
    ) -> Sequence[float] | Array:
        if type(values) is np.ndarray and values.dtype.kind in "biuf":
            floats = values.astype(float, copy=False)
            if self._least <= floats.min() and floats.max() <= self._most:
                return floats
        return super().read_answers(values, questions, offset)
