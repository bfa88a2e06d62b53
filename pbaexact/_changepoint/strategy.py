"""The search for a change, on a line or a graph, in the form that the solver core drives."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Generic, NamedTuple

from pbaexact._changepoint import policy
from pbaexact._changepoint.belief import Belief
from pbaexact._changepoint.levels import Levels
from pbaexact._changepoint.model import Model
from pbaexact._changepoint.outcomes import SKIP, Outcome, read_measurement, read_outcome
from pbaexact._changepoint.problem import Behaviour, Candidates, ChangeGoal, read_goal
from pbaexact._changepoint.rates import Rates
from pbaexact._changepoint.survey import in_doubt
from pbaexact._changepoint.tally import SiteTally
from pbaexact._changepoint.trials import Bet, Trials
from pbaexact._changepoint.verdict import Conclusion, answers_overdue, decide
from pbaexact._engine.strategy import Array, PointT, Questions, Saved, Strategy
from pbaexact._state.document import Document
from pbaexact._stats.betting import toss

# Looks for a second change may add this share to the calls of a confirmed run.
_LOOKS_AT_THE_END = 1 / 2
# A run that is overdue may be on a slope, not a step. This share of its further questions looks.
_LOOKS_IN_A_LONG_RUN = 1 / 4


class Aim(StrEnum):
    LOCATE = "locate"
    LOOK = "look"  # for a further change, on either side of the leader
    TRIAL = "trial"
    RETRY = "retry"  # tosses that met a skip


class Plan(NamedTuple):
    aim: Aim
    candidates: tuple[int, ...]
    bet: Bet | None = None


@dataclass(slots=True)
class PlannedQuestions(Questions[PointT]):
    plan: Plan
    heard: int = 0


class ChangeStrategy(Strategy[PointT, Outcome, Plan, PlannedQuestions[PointT]], Generic[PointT]):
    """Inside, a candidate is an integer and a higher answer means "after the change"."""

    def __init__(self, candidates: Candidates[PointT], behaviour: Behaviour) -> None:
        self.candidates, self.behaviour = candidates, behaviour
        self._model: Model = Levels() if behaviour.measure else Rates(behaviour.rising_noise)
        self.tally, self._trials = SiteTally(candidates.space()), Trials(self._model)
        self.history: list[tuple[PointT, Outcome]] = []
        self._asked = self._outstanding = self._looks = self._part_heard = 0
        self._retrying = False
        # Tosses depend on the answers too, or all runs of one problem would share them.
        self._digest = 0

    def set_goal(self, goal: Document) -> None:
        self.goal = read_goal(**goal)
        self.budget = math.inf if self.goal.maxfev is None else self.goal.maxfev
        self.expected_calls = self.goal.maxfev
        self._forget()

    def _forget(self) -> None:
        vars(self).pop("belief", None)

    @cached_property
    def belief(self) -> Belief:
        return Belief(self.tally, self._model)

    def _has_passed(self, confidence: float) -> bool:
        leader = self.belief.posterior.leader
        return self._trials.confirms(leader, 1 - confidence) and self.belief.outranks_parents

    def _is_confirmed(self, confidence: float) -> bool:
        return self.belief.posterior.lead >= confidence and self._has_passed(confidence)

    def conclusion(self, goal: ChangeGoal) -> Conclusion | None:
        return decide(self.belief, goal, self._is_confirmed(goal.confidence))

    def _wants_last_looks(self) -> bool:
        cost = self._looks + 2 * self.goal.setup_cost  # both ends may have to be set up
        return (
            self._is_confirmed(self.goal.confidence)
            and cost < _LOOKS_AT_THE_END * (self._asked - self._looks)
            and any(map(in_doubt, self.belief.sides))
        )

    def is_over(self, goal: ChangeGoal) -> bool:
        return self.conclusion(goal) is not None and not self._wants_last_looks()

    def finished(self) -> bool:
        # Where a batch is cut depends on the clock, so a verdict waits for its end.
        return not self._part_heard and self.is_over(self.goal)

    def propose(self, count: int) -> Plan | None:
        if self._outstanding and self.is_over(self.goal):
            return None
        belief, confidence = self.belief, self.goal.confidence
        load = policy.Workload(self._asked, self._outstanding + count, self.goal.setup_cost)
        if self._trials.owed and not self._retrying:
            return Plan(Aim.RETRY, tuple(self._trials.owed))
        if self._asked < 2 * self._model.first_looks:
            space = self.tally.space
            end = space.within_reach(space.ends[self._asked % 2])
            return Plan(Aim.LOCATE, (end,))
        if self._wants_last_looks():
            side = max(filter(in_doubt, belief.sides), key=lambda side: -side.flat)
            return Plan(Aim.LOOK, (policy.look_further(belief, side),))
        size = policy.repeats(belief)
        overdue = answers_overdue(belief, confidence) > 0 and belief.guide is belief.posterior
        if overdue and load.other_turn > 1 - _LOOKS_IN_A_LONG_RUN:
            side = belief.sides[load.turn < 0.5]
            return Plan(Aim.LOOK, (policy.look_further(belief, side, load.setup_cost),) * size)
        bet = policy.choose_bet(belief, self._trials, 1 - confidence, load)
        if bet is None or (belief.posterior.lead < confidence and self._has_passed(confidence)):
            return Plan(Aim.LOCATE, (policy.locating_question(belief, load),) * size)
        numbers = range(self._asked, self._asked + size)
        tosses = (toss(str(self._digest), number, bet.leader_share) for number in numbers)
        return Plan(Aim.TRIAL, tuple(bet.leader if heads else bet.parent for heads in tosses), bet)

    def issue(self, plan: Plan) -> PlannedQuestions[PointT]:
        size = len(plan.candidates)
        if plan.aim is Aim.RETRY:
            if self._retrying or list(plan.candidates) != self._trials.owed:
                raise ValueError("it asks again where no toss has met a skip")
            self._retrying = True
        if not self.tally.tried.issuperset(plan.candidates):
            for candidate in plan.candidates:
                self.tally.expect(candidate)
            self._forget()
        self._asked += size
        self._outstanding += size
        self._looks += size * (plan.aim is Aim.LOOK)
        points = list(map(self.candidates.point, plan.candidates))
        return PlannedQuestions(points, plan, binding=plan.aim in (Aim.TRIAL, Aim.RETRY))

    def _rising(self, answer: Outcome) -> Outcome:
        if answer is SKIP or self.behaviour.increasing:
            return answer
        return -answer if self.behaviour.measure else 1 - answer

    def _add(self, candidate: int, answer: Outcome) -> None:
        self.history.append((self.candidates.point(candidate), answer))
        self.tally.add(candidate, self._rising(answer))
        self._digest = zlib.crc32(f"{candidate} {answer}".encode(), self._digest)
        self._forget()

    def update_posterior(
        self, questions: PlannedQuestions[PointT], offset: int, answers: Sequence[Outcome] | Array
    ) -> None:
        for candidate, answer in zip(questions.plan.candidates[offset:], answers, strict=False):
            self._add(candidate, answer)
        self._outstanding -= len(answers)
        self._part_heard -= questions.heard > 0
        questions.heard += len(answers)
        self._part_heard += questions.heard < len(questions)

    def update_test(
        self, questions: PlannedQuestions[PointT], answers: Sequence[Outcome] | Array
    ) -> None:
        aim, candidates, bet = questions.plan
        if aim is Aim.RETRY:
            self._retrying = False
            self._trials.hear_again(list(map(self._rising, answers)))
        elif bet:
            rivals = self.tally.space.parents(bet.leader)
            self._trials.hear(bet, rivals, candidates, list(map(self._rising, answers)))

    def add_unrequested(self, x: PointT, answer: Outcome) -> None:
        self.tally.steered += answer is not SKIP
        self._add(self.candidates.number(x), answer)

    def read_plan(self, saved: Saved) -> Plan:
        aim, numbers, fields = Aim(saved[0]), tuple(saved[1]), saved[2]
        if not numbers or not all(map(self.candidates.holds, numbers)):
            raise ValueError("its log asks at a point that is no candidate")
        if aim is not Aim.TRIAL:
            return Plan(aim, numbers)
        leader, parent, leader_share, forecast, stake = fields
        if not (
            self.candidates.holds(leader)
            and parent in self.tally.space.parents(leader)
            and {leader, parent}.issuperset(numbers)
            and 0 < leader_share < 1
            and 0 < stake < 1
            and self._model.could_forecast(forecast)
        ):
            raise ValueError("its log has a trial that is not of a candidate against its parent")
        return Plan(aim, numbers, Bet(leader, parent, leader_share, tuple(forecast), stake))

    def read_point(self, value: object) -> PointT:
        return self.candidates.read(value)

    def saved_point(self, x: PointT) -> Saved:
        return self.candidates.saved_point(x)

    def read_answer(self, value: object, x: PointT) -> Outcome:
        return read_measurement(value) if self.behaviour.measure else read_outcome(value)

    def restored_answer(self, saved: Saved) -> object:
        return SKIP if saved == SKIP.value else saved
