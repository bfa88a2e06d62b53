"""The course of `fit_hyperplane`: find anchors, search over them, and check the whole box."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from pbaexact._boundaries import check
from pbaexact._boundaries.box import ExactPoint
from pbaexact._boundaries.fitting import FitQuestions, FitStrategy, Probing
from pbaexact._boundaries.flat.anchors import read_anchors, read_base_point
from pbaexact._boundaries.flat.claim import PlaneClaim, claim_nats
from pbaexact._boundaries.flat.lines import AnchorLines
from pbaexact._boundaries.flat.scouting import Scout
from pbaexact._boundaries.probes import Probe, Probes
from pbaexact._boundaries.problem import FitSetting
from pbaexact._engine.strategy import Array, Saved
from pbaexact._exact.weights import integer_weights, most_exact_answers
from pbaexact._numbers.arrays import Floats, Indices
from pbaexact._numbers.formatting import exact_text
from pbaexact._numbers.parsing import read_count
from pbaexact._state.document import Document
from pbaexact._stats.betting import Wealth

_LEAST_NATS = 16  # for a line, so that its interval is narrow and seldom wrong
_CHECKED_SHARE = 0.015  # of the budget, for the random spots
_SCOUTING_RISK, _SCOUTING_FALSE_ALARM = 0.025, 1e-4


class Scouting(NamedTuple):
    kind: str
    bases: list[list[str]]


class Anchoring(NamedTuple):
    kind: str
    anchors: list[list[str]]
    inside: bool  # whether the boundary was seen to be in the box there


class Measuring(NamedTuple):
    kind: str
    lines: list[int]
    paths: list[str]


class Claiming(NamedTuple):
    kind: str
    depths: list[int]
    shares: Floats
    above: list[int]


class Doubting(NamedTuple):
    kind: str


FlatPlan: TypeAlias = Scouting | Anchoring | Measuring | Claiming | Doubting | Probing
_PLANS = {
    "scout": Scouting,
    "anchor": Anchoring,
    "search": Measuring,
    "check": Claiming,
    "rounding": Doubting,
    "probe": Probing,
}


def _texts(points: Sequence[ExactPoint]) -> list[list[str]]:
    return [list(map(exact_text, point)) for point in points]


class FlatStrategy(FitStrategy[FlatPlan]):
    def __init__(self, setting: FitSetting, given: Sequence[ExactPoint] | None) -> None:
        super().__init__(setting)
        self.scout, self.inside = Scout(setting.box, given), True
        self._scouted: list[ExactPoint] = []
        self.lines: AnchorLines | None = None
        self.claim: PlaneClaim | None = None
        self.rounding: Probes | None = None

    def _spots(self, budget: int, spare: int = 0) -> int:
        return check.affordable_spots(self.setting, _CHECKED_SHARE * budget + spare, self.risk)

    def reserve(self, budget: int) -> int:
        nats = claim_nats(self.setting, len(self.scout.usual), self._spots(budget), self.risk)
        return check.calls_in_hand(self.setting, nats)

    def _least_measuring(self) -> int:
        return math.ceil(len(self.scout.usual) * _LEAST_NATS / self.setting.capacity)

    def _usual_scouting(self) -> int:
        nats = 2 * len(self.scout.usual) * check.probe_nats(self.setting, _SCOUTING_RISK)
        return check.calls_in_hand(self.setting, nats)

    def least_searching(self) -> int:
        return self._usual_scouting() + self._least_measuring()

    def set_goal(self, goal: Document) -> None:
        noise, dim = self.setting.noise, self.setting.box.dim
        budget = read_count(goal["budget"], "budget", 0, most_exact_answers(integer_weights(noise)))
        # What a line gains from over its share of the calls if every answer is right, and room for
        # a base point's digits.
        self.bits = int(1.25 * budget / dim * math.log2(2 - 2 * noise)) + 256
        super().set_goal(goal)
        spare = budget - self.kept - self._least_measuring()
        self._for_scouting = min(spare, max(self._usual_scouting(), budget // 2))
        # Luck sets lines a few square roots of their nats apart, and the worst rules the error.
        nats = budget * self.setting.capacity / len(self.scout.usual)
        self._for_evening = 3 * len(self.scout.usual) * math.sqrt(nats) / self.setting.capacity
        if self.check is None:
            self.claim = self.rounding = None

    def finished(self) -> bool:
        if self.claim is None or not self.claim.probes.settled:
            return False
        return self.rounding.settled if self.rounding else not self.claim.may_be_rounding()

    def propose(self, count: int) -> FlatPlan | None:
        if (lines := self.lines) is None:
            return self._scouting(count)
        if self.claim is not None:
            probes = self.rounding or self.claim.probes
            return Doubting("rounding") if probes.settled else self.more_probing(probes, count)
        calls = self.budget - self.spent - self.kept
        if calls > 0:
            among = None if calls > self._for_evening else lines.shallower_half()
            chosen, paths = lines.wanted(among, count)
            if chosen:
                return Measuring("search", chosen[:calls], paths[:calls])
        if self.outstanding:
            return None
        depths = lines.depths()
        seed = check.seed_from(str(lines.fit(depths).heights).encode(), self.spent)
        # A fixed precision may leave calls over. A quarter of them fit, with corners and bad luck.
        count = self._spots(self.budget, max(0, calls) // 4)
        spots = check.random_spots(count, self.setting.box.dim - 1, seed)
        return Claiming("check", depths, *spots)

    def _scouting(self, count: int) -> FlatPlan | None:
        going_on = self.spent < self._for_scouting
        if self.probing is not None and self.probing.undecided and going_on:
            return self.more_probing(self.probing, count)
        if self.outstanding:
            return None
        advice = self.scout.advice()
        if advice.unknown and going_on:
            return Scouting("scout", _texts(advice.unknown))
        inside = bool(advice.anchors) or self.scout.contradicted
        return Anchoring("anchor", _texts(advice.anchors or self.scout.usual), inside)

    def issue(self, plan: FlatPlan) -> FitQuestions:
        lines, box = self.lines, self.setting.box
        if isinstance(plan, Measuring) and lines:
            return self.questions(*lines.issue(plan.lines, plan.paths))
        if isinstance(plan, Probing):
            return self.probe_questions(plan.probes)
        if isinstance(plan, Anchoring) and not lines:
            self.lines = AnchorLines(self.setting, read_anchors(plan.anchors, box), self.bits)
            self.inside = plan.inside
            return self.questions(*self.lines.issue(*self.lines.wanted(None, 1)))
        if isinstance(plan, Scouting) and not lines:
            self._scouted = [read_base_point(base, box) for base in plan.bases]
            self.probing = self._edge_probes(self._scouted)
        elif isinstance(plan, Claiming) and lines:
            spots = check.read_spots(plan.shares, plan.above, box.dim - 1)
            fit = lines.fit(plan.depths)
            self.claim = PlaneClaim(self.setting, fit, spots, self.risk, self.bits)
            self.probing = self.check = self.claim.probes
        elif isinstance(plan, Doubting) and self.claim:
            self.probing = self.rounding = self.claim.rounding_test()
        else:
            raise ValueError(f"its log has the step {plan.kind!r} out of turn")
        return self.probe_questions([0])

    def _edge_probes(self, bases: Sequence[ExactPoint]) -> Probes:
        side, exported = self.setting.box.height, self.setting.exported
        # Strictly below the ceiling, so that the points around an anchor are inside too.
        members = [
            Probe(exported((*base, edge), self.bits), above, _SCOUTING_RISK, Wealth(0.0))
            for base in bases
            for above, edge in enumerate([side.lo, side.at(1 - 2**-30)])
        ]
        return Probes(members, self.setting.noise, _SCOUTING_FALSE_ALARM)

    def update_test(self, questions: FitQuestions, answers: Sequence[int] | Array) -> None:
        super().update_test(questions, answers)
        if self.lines is None and (probes := questions.probes) and not probes.undecided:
            passed = [bool(probe.passed) for probe in probes.members]
            for seen in zip(self._scouted, passed[::2], passed[1::2], strict=True):
                self.scout.learn(*seen)

    def hear_lines(self, lines: Sequence[int] | Indices, answers: Sequence[int] | Array) -> None:
        assert self.lines is not None
        self.lines.hear(lines, answers)  # type: ignore[arg-type]

    def read_plan(self, saved: Saved) -> FlatPlan:
        plan: FlatPlan = _PLANS[saved[0]](*saved)
        if isinstance(plan, Claiming):
            for depth in plan.depths:
                read_count(depth, "depth", 0, self.spent + 1)
        return plan


@dataclass(frozen=True)
class FlatProblem:
    setting: FitSetting
    anchors: Sequence[ExactPoint] | None

    def new_strategy(self) -> FlatStrategy:
        return FlatStrategy(self.setting, self.anchors)

    def saved(self) -> Document:
        return {**self.setting.saved(), "anchors": self.anchors and _texts(self.anchors)}
