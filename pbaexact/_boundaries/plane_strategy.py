"""What `fit_hyperplane` asks next, and which ending holds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from pbaexact._boundaries import check, messages, plans
from pbaexact._boundaries.anchors import (
    AnchorFinder,
    AnchorLines,
    Query,
    corners,
    read_anchors,
    read_base_point,
)
from pbaexact._boundaries.box import BoxPoint, ExactPoint
from pbaexact._boundaries.check import Probe, Probes
from pbaexact._boundaries.hyperplane import PlaneCheck
from pbaexact._boundaries.messages import Ending
from pbaexact._boundaries.strategy import EDGE_RISK, PURSE_SHARE, FitArguments, FitStrategy
from pbaexact._engine.strategy import Array, Questions, Saved
from pbaexact._exact.rule import integer_weights, most_exact_answers
from pbaexact._numbers.formatting import exact_text
from pbaexact._numbers.parsing import read_number
from pbaexact._state.document import Document
from pbaexact._stats import betting

# The spots get this share of the budget. With the grid's 7%, 8 dimensions lose a sixth of their
# digits.
_SPOTS_SHARE = 0.015
# The least budget gives each anchor so many nats. With 8, some fits fail at that budget.
_LEAST_ANCHOR_NATS = 16
# A bend shows most at a corner, so one corner is probed for every so many spots, which cost as
# much. With the least number alone, a corner that is turned up in 6 dimensions is often missed.
_SPOTS_FOR_A_CORNER = 8
# With the anchors, so many corners are all of them in up to five dimensions.
_LEAST_CORNERS = 12
# Scouting probes are this far inside the box, so that the points around an anchor are inside too.
# Otherwise a hyperplane through the first corner may not be found.
_INSET = 2**-30
# A point has this many bits more than a line resolves, as room for its base point's digits.
_BASE_POINT_BITS = 256
# An oracle that computes in floats is taken to be right to this relative error.
_FLOAT_SLACK = "1e-13"


@dataclass(slots=True)
class AnchorQuestions(Questions[BoxPoint]):
    queries: list[Query]


def as_text(points: Sequence[ExactPoint]) -> list[list[str]]:
    return [list(map(exact_text, point)) for point in points]


class PlaneStrategy(FitStrategy[plans.PlanePlan]):
    """Finds anchors, searches over them, and checks the hyperplane through their heights."""

    def __init__(self, arguments: FitArguments, anchors: tuple[ExactPoint, ...] | None) -> None:
        super().__init__(arguments)
        self.finder = AnchorFinder(self.box, anchors)
        self.lines: AnchorLines | None = None
        self.claim: PlaneCheck | None = None
        self._rounding: Probes | None = None
        self._scouted: list[ExactPoint] = []
        self._anchors_inside = True
        self._anchor_count = len(self.finder.first_choice)
        least_nats = self._anchor_count * _LEAST_ANCHOR_NATS
        self._least_line_calls = math.ceil(least_nats / self._costs.capacity)

    def _least_search_calls(self) -> int:
        scouting_nats = 2 * self._anchor_count * self._costs.probe_nats(EDGE_RISK)
        return self._costs.calls_for(scouting_nats) + self._least_line_calls

    def _spots(self, budget: int, spare_calls: int = 0) -> int:
        calls = _SPOTS_SHARE * budget + spare_calls
        return self._costs.spots_for(calls, self._next_check_risk)

    def _corner_count(self, spots: int) -> int:
        return min(2 ** len(self.box.base), max(_LEAST_CORNERS, spots // _SPOTS_FOR_A_CORNER))

    def _check_calls(self, budget: int) -> int:
        spots = self._spots(budget)
        full_probes = 2 * (self._anchor_count + self._corner_count(spots)) + 1
        nats = full_probes * self._costs.probe_nats(self._next_check_risk)
        nats += spots * self._costs.probe_nats(check.SPOT_RISK)
        return self._costs.calls_for(nats)

    def most_budget(self) -> int:
        return most_exact_answers(integer_weights(self.noise))

    def set_goal(self, goal: Document) -> None:
        super().set_goal(goal)
        # A line may get a quarter more than its share of the calls, and every answer may be right.
        most_line_calls = 1.25 * self.budget / self.box.dim
        self.bits = int(most_line_calls * math.log2(2 - 2 * self.noise)) + _BASE_POINT_BITS
        # Luck sets the lines a few square roots of their nats apart, and the worst rules the error.
        # So the last calls go to the lines that lag. Otherwise small budgets lose a seventh of
        # their digits. If all calls went so, a quick oracle's run would take half as long again.
        capacity = self._costs.capacity
        line_nats = self.budget * capacity / self._anchor_count
        self._catch_up_calls = 3 * self._anchor_count * math.sqrt(line_nats) / capacity

    def finished(self) -> bool:
        if self._rounding is not None and not self._rounding.settled:
            return False
        return super().finished() and not self._should_test_rounding()

    def _should_test_rounding(self) -> bool:
        """Return whether the fit was refuted, but to more digits than an oracle in floats has."""
        claim = self.claim
        if claim is None or self._rounding is not None or claim.where_not_flat() is None:
            return False
        return bool(claim.fit.error < claim.rounding_error(_FLOAT_SLACK))

    def propose(self, count: int) -> plans.PlanePlan | None:
        if self.lines is None:
            return self._propose_anchors(count)
        probes = self._rounding or self.check
        if probes is not None and not probes.settled:
            return self._propose_probes(probes, count)
        if self._should_test_rounding():
            return plans.ProbeRounding("rounding", _FLOAT_SLACK, check.FALSE_ALARM, self.bits)
        calls = self._search_calls_left
        if calls > 0:
            lines, paths = self.lines.choose(count, least_resolved=calls <= self._catch_up_calls)
            if lines:
                return plans.AskAnchors("search", lines[:calls], paths[:calls], self.bits)
        return None if self._outstanding else self._propose_check(self.lines)

    def _propose_anchors(self, count: int) -> plans.PlanePlan | None:
        may_go_on = self._search_calls_left > self._least_line_calls
        if may_go_on and self._latest_probes is not None and self._latest_probes.undecided:
            return self._propose_probes(self._latest_probes, count)
        if self._outstanding:
            return None
        anchors = self.finder.candidates()
        unknown = self.finder.unknown(anchors)
        if unknown and may_go_on:
            heights = [exact_text(self.box.height.at(x)) for x in (_INSET, 1 - _INSET)]
            return plans.Scout(
                "scout", as_text(unknown), heights, EDGE_RISK, check.FALSE_ALARM, self.bits
            )
        if anchors and not unknown:
            return plans.StartAnchors("anchor", as_text(anchors), True, self.bits)
        # Answers that contradict each other are no sign that the boundary is outside the box.
        inside = self.finder.contradicted
        return plans.StartAnchors("anchor", as_text(self.finder.first_choice), inside, self.bits)

    def _propose_check(self, lines: AnchorLines) -> plans.CheckPlane:
        estimates = lines.estimates()
        # A fixed precision may leave calls over, with which a fit in floats proves 95% of the base
        # and not 45%. The spots get a quarter, since the corners and bad luck need room as well.
        count = self._spots(self.budget, max(0, self._search_calls_left) // 4)
        seed = repr(list(map(tuple, estimates))).encode()
        spots, above = check.random_spots(count, len(self.box.base), seed, self._asked)
        unused = (c for c in corners(self.box) if self.box.at(map(int, c)) not in lines.anchors)
        return plans.CheckPlane(
            "check",
            purse_share=PURSE_SHARE,
            estimates=estimates,
            corners=list(islice(unused, self._corner_count(count))),
            spots=spots,
            above=above,
            spot_risk=check.SPOT_RISK,
            false_alarm=check.FALSE_ALARM,
            bits=self.bits,
        )

    def _questions(self, plan: plans.PlanePlan) -> Questions[BoxPoint]:
        lines = self.lines
        match plan:
            case plans.AskAnchors() if lines is not None:
                # If there was a claim, the search has been reopened.
                self.claim = self.check = self._rounding = None
                return self._ask_anchors(lines, plan.lines, plan.paths, plan.bits)
            case plans.AskProbes():
                return self._ask_probes(plan.probes)
            case plans.Scout() if lines is None:
                self._scouted = [read_base_point(base, self.box) for base in plan.bases]
                return self._start_probes(self._scouting_probes(plan), plan.bits)
            case plans.StartAnchors() if lines is None:
                self.lines = AnchorLines(self.box, self.noise, read_anchors(plan.anchors, self.box))
                self._anchors_inside = plan.inside
                count = len(plan.anchors)
                return self._ask_anchors(self.lines, range(count), [""] * count, plan.bits)
            case plans.CheckPlane() if lines is not None:
                self._pay_for_check(plan.purse_share)
                self.claim = PlaneCheck(self.box, self.noise, lines.anchors, plan, self.check_risk)
                self._rounding = None
                self.check = self.claim.probes
                return self._start_probes(self.check, plan.bits)
            case plans.ProbeRounding() if self.claim is not None:
                self._rounding = self.claim.rounding_probe(plan, self.risk)
                return self._start_probes(self._rounding, plan.bits)
        raise ValueError(f"its log has the step {plan.kind!r} out of turn")

    def _ask_anchors(
        self, lines: AnchorLines, numbers: Sequence[int], paths: Sequence[str], bits: int
    ) -> AnchorQuestions:
        points, queries = lines.ask(numbers, paths, bits)
        return AnchorQuestions(points, queries, precision=lines.oracle_precision)

    def _scouting_probes(self, plan: plans.Scout) -> Probes:
        """Return two probes over each base point, the one by the floor first."""
        floor, top = (read_number(height, "height") for height in plan.heights)
        members = [
            Probe(self.box.exported((*base, height), plan.bits), expected, plan.risk)
            for base in self._scouted
            for height, expected in [(floor, 0), (top, 1)]
        ]
        return Probes(members, self.noise, plan.false_alarm)

    def update_posterior(
        self, questions: Questions[BoxPoint], offset: int, answers: Sequence[int] | Array
    ) -> None:
        if isinstance(questions, AnchorQuestions) and self.lines is not None:
            for index, answer in enumerate(answers, offset):
                self.lines.tell(questions.queries[index], int(answer))

    def update_test(self, questions: Questions[BoxPoint], answers: Sequence[int] | Array) -> None:
        super().update_test(questions, answers)
        probes = self._latest_probes
        if self.lines is None and probes is not None and not probes.undecided:
            for index, base in enumerate(self._scouted):
                above_floor = 2 * index not in probes.refuted
                below_ceiling = 2 * index + 1 not in probes.refuted
                self.finder.update(base, above_floor, below_ceiling)

    def read_plan(self, saved: Saved) -> plans.PlanePlan:
        return plans.read_plane_plan(saved, len(self.box.base), self._asked)

    def ending(self) -> Ending:
        claim = self.claim
        if claim is None:
            return self._unfinished()
        probes = claim.probes
        if probes.passed:
            spots = len(claim.plan.above)
            percent = betting.proved_percent(spots, claim.plan.spot_risk, self.check_risk)
            return messages.hyperplane_confirmed(claim.fit.error, spots, percent)
        if not self._anchors_inside:
            return messages.too_few_anchors(self.increasing)
        if not probes.settled:
            return self._unfinished()
        base = probes.members[probes.refuted[0]].point[:-1]
        if claim.where_not_flat() is None:
            return messages.anchor_refuted(base, self.increasing)
        if self._rounding is not None and self._rounding.passed:
            return messages.flat_only_in_floats()
        return messages.not_flat(claim.fit.error, base)
