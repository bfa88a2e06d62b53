"""What each fit asks next, and which ending holds.

Both search along vertical lines, make a claim, and check it with probes. A budget that is raised
far enough reopens the search, and another check follows.

`issue`, `update_test` and a success depend on the plans and the answers alone. The constants here
and in the locators act only through `propose`.
"""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeVar

import numpy as np

from pbaexact._boundaries import check, messages, plans
from pbaexact._boundaries.anchors import (
    AnchorFinder,
    AnchorLines,
    Query,
    corners,
    read_anchors,
    read_base_point,
)
from pbaexact._boundaries.box import Box, BoxPoint, ExactPoint
from pbaexact._boundaries.check import CheckCosts, Probe, Probes
from pbaexact._boundaries.grid import GridLocator
from pbaexact._boundaries.hyperplane import PlaneCheck
from pbaexact._boundaries.lines import LineGrid, Lines, Priors, Told
from pbaexact._boundaries.messages import Ending
from pbaexact._engine.strategy import Array, Questions, Saved, Strategy
from pbaexact._numbers.arrays import Floats, Indices
from pbaexact._numbers.backends import FLOAT
from pbaexact._numbers.formatting import exact_text
from pbaexact._numbers.parsing import read_answer, read_count, read_number
from pbaexact._numbers.rational import Rational
from pbaexact._state.document import Document
from pbaexact._stats import betting
from pbaexact._stats.betting import Purse
from pbaexact._stats.rates import noisier_than_declared

PlanT = TypeVar("PlanT")

# A check takes this share of the risk that is left. The rest is for a run that is reopened.
_PURSE_SHARE = 0.9
# The spots get these shares of the budget. A hyperplane has its corners checked as well.
_GRID_SPOTS_SHARE = 0.07
_PLANE_SPOTS_SHARE = 0.015
# A probe on the floor or the ceiling only steers the search and explains a failure.
_EDGE_RISK = 0.025
# So many of the lines that are pressed against the floor or the ceiling are probed there.
_EDGE_PROBES = 4
# With so many nats, an anchor's interval is narrow and seldom wrong.
_LEAST_ANCHOR_NATS = 16
# A bend shows most at a corner, but a corner's two full probes cost as much as this many spots.
_SPOTS_FOR_A_CORNER = 8
# With the anchors, so many corners are all of them in up to five dimensions.
_LEAST_CORNERS = 12
# A long run would refute any rounded noise, so it may be this much of the way to a coin's higher.
_NOISE_TOLERANCE = 0.01
# An oracle that computes in floats is taken to be right to this relative error.
_FLOAT_SLACK = "1e-13"
# A unit coordinate is a float, so this precision holds all of it.
_UNIT_COORDINATE_BITS = 64


@dataclass(slots=True)
class ProbeQuestions(Questions[BoxPoint]):
    probes: Probes
    indices: list[int]


@dataclass(slots=True)
class GridQuestions(Questions[BoxPoint]):
    lines: Indices
    heights: Floats


@dataclass(slots=True)
class AnchorQuestions(Questions[BoxPoint]):
    queries: list[Query]


class FitStrategy(Strategy[BoxPoint, int, PlanT, Questions[BoxPoint]], Generic[PlanT]):
    """The budget, the probes and the answers, which both fits treat alike."""

    budget: int
    bits: int  # New points resolve so many bits of a side.

    def __init__(self, box: Box, noise: Rational, risk: float, increasing: bool) -> None:
        self.box = box
        self.noise = noise
        self.risk = risk
        self.increasing = increasing
        self.budget = 0
        self._costs = CheckCosts(noise)
        self._purse = Purse()
        self._asked = 0
        self._outstanding = 0
        self._reserved = 0
        self._latest_probes: Probes | None = None
        self._probe_precision = 0
        # These describe the check of the current claim, if there is one.
        self.check: Probes | None = None
        self.check_risk = 0.0
        self._budget_at_check = 0

    @abstractmethod
    def _least_search_calls(self) -> int:
        """Return the fewest calls that give a claim."""

    @abstractmethod
    def _check_calls(self, budget: int) -> int:
        """Return the calls to keep for the next check, out of this budget."""

    def least_budget(self) -> int:
        search_calls = self._least_search_calls()
        budget = search_calls
        while budget < (needed := search_calls + self._check_calls(budget)):
            budget = needed
        return budget

    def set_goal(self, goal: Document) -> None:
        self.budget = read_count(goal["budget"], "budget")
        self.expected_calls = self.budget
        self._reserved = self._check_calls(self.budget)

    @property
    def _calls_left(self) -> int:
        return self.budget - self._asked

    @property
    def _search_calls_left(self) -> int:
        return self._calls_left - self._reserved

    @property
    def _next_check_risk(self) -> float:
        return _PURSE_SHARE * self._purse.left * self.risk

    def finished(self) -> bool:
        if self.check is None or not self.check.settled:
            return False
        reopened = self.budget > self._budget_at_check and self._search_calls_left > 0
        return not reopened

    def _pay_for_check(self, purse_share: float) -> None:
        self.check_risk = self._purse.withdraw(purse_share) * self.risk
        self._budget_at_check = self.budget
        self._reserved = self._check_calls(self.budget)

    def _propose_probes(self, probes: Probes, count: int) -> plans.AskProbes | None:
        chosen = probes.choose(count, self._calls_left)
        return plans.AskProbes("probe", chosen) if chosen else None

    def _start_probes(self, probes: Probes, bits: int) -> ProbeQuestions:
        self._latest_probes = probes
        self._probe_precision = self.box.oracle_precision(bits)
        return self._ask_probes([0])

    def _ask_probes(self, indices: list[int]) -> ProbeQuestions:
        probes = self._latest_probes
        if probes is None:
            raise ValueError("its log asks probes that it has not set up")
        return ProbeQuestions(probes.ask(indices), probes, indices, precision=self._probe_precision)

    @abstractmethod
    def _questions(self, plan: PlanT) -> Questions[BoxPoint]:
        """Carry out a plan, and return its questions."""

    def issue(self, plan: PlanT) -> Questions[BoxPoint]:
        questions = self._questions(plan)
        self._asked += len(questions.points)
        self._outstanding += len(questions.points)
        return questions

    def update_test(self, questions: Questions[BoxPoint], answers: Sequence[int] | Array) -> None:
        self._outstanding -= len(answers)
        if isinstance(questions, ProbeQuestions):
            questions.probes.update(questions.indices, list(answers))

    def add_unrequested(self, x: BoxPoint, answer: int) -> None:
        # A line takes answers only at its median, so this one is counted and not used.
        self._asked += 1

    def _unfinished(self) -> Ending:
        if self.check is not None and self._calls_left <= 0 and not self._outstanding:
            return messages.check_cut_short()
        return messages.not_done()

    def read_point(self, value: object) -> BoxPoint:
        return self.box.read_point(value, self.bits)

    def saved_point(self, x: BoxPoint) -> Saved:
        return [exact_text(read_number(coordinate, "at")) for coordinate in x]

    def read_answer(self, value: object, x: BoxPoint) -> int:
        return read_answer(value)

    def read_answers(
        self, values: Sequence[object] | Array, questions: Questions[BoxPoint], offset: int
    ) -> Sequence[int] | Array:
        if type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind in "biu":
            answers = values.astype(bool)
            if (answers == values).all():
                return answers.view(np.uint8)
        return list(map(read_answer, values))


class BoundaryStrategy(FitStrategy[plans.GridPlan]):
    """Searches and refines a grid of lines, probes the box's edges, and checks the interpolant."""

    bits = _UNIT_COORDINATE_BITS

    def __init__(
        self, box: Box, noise: Rational, risk: float, increasing: bool, smoothness: float | None
    ) -> None:
        super().__init__(box, noise, risk, increasing)
        self.locator = GridLocator(box, noise, smoothness)
        self.grid: LineGrid | None = None
        self.claim: plans.CheckGrid | None = None
        self._edges: Probes | None = None
        self._precision = box.oracle_precision(self.bits)
        self._edge_calls = _EDGE_PROBES * self._costs.probe_nats(_EDGE_RISK) / self._costs.capacity

    def _least_search_calls(self) -> int:
        return self.locator.least_calls()

    def _spots(self, budget: int) -> int:
        return self._costs.spots_for(_GRID_SPOTS_SHARE * budget, self._next_check_risk)

    def _check_calls(self, budget: int) -> int:
        return self._costs.calls_for(self._spots(budget) * self._costs.probe_nats(check.SPOT_RISK))

    def set_goal(self, goal: Document) -> None:
        super().set_goal(goal)
        if self.grid is not None:
            self.locator.review(self.grid, self._search_calls_left)

    def propose(self, count: int) -> plans.GridPlan | None:
        grid = self.grid
        calls = self._search_calls_left
        if grid is None:
            return plans.StartGrid("start", self.locator.first_shape(calls, count))
        if self._latest_probes is not None and not self._latest_probes.settled:
            return self._propose_probes(self._latest_probes, count)
        search = self._propose_search(grid, count, calls) if calls > 0 else None
        search_is_ending = search is None or calls <= self._edge_calls
        if search_is_ending and self._edges is None and (edges := self._propose_edges(grid)):
            return edges
        if search is not None or self._outstanding:
            return search
        return self._propose_check(grid)

    def _propose_search(
        self, grid: LineGrid, count: int, calls: int
    ) -> plans.AskLines | plans.RefineGrid | None:
        if self.locator.refinement is not None:
            axis, priors = self.locator.refinement
            new_lines = Lines(float(self.noise))
            new_lines.add(priors)
            return plans.RefineGrid("refine", axis, *priors, new_lines.medians)
        lines = self.locator.choose_lines(grid, count, calls)
        if len(lines) == 0:
            return None
        return plans.AskLines("search", lines.astype(np.int32), grid.medians[lines])

    def _propose_edges(self, grid: LineGrid) -> plans.ProbeEdges | None:
        lines = self.locator.lines_at_edge(grid)[:_EDGE_PROBES]
        if len(lines) == 0:
            return None
        points = grid.points(lines, grid.medians[lines].round())
        return plans.ProbeEdges("edges", points, _EDGE_RISK, check.FALSE_ALARM)

    def _propose_check(self, grid: LineGrid) -> plans.CheckGrid:
        interpolant, error = self.locator.fit(grid)
        spots = self._spots(self.budget)
        bases, sides = check.random_spots(
            spots, grid.numbers.ndim, interpolant.values.tobytes(), self._asked
        )
        above = np.array(sides)
        heights = interpolant(bases) + np.where(above == 1, error, -error)
        probed = np.ones(spots, bool)
        outside = self._find_lines_outside()
        if len(outside):
            # The claim is then about the boundary cut to the box, and holds beyond the box's edge.
            probed = np.where(above == 1, heights < 1, heights > 0)
            probed[probed.argmax()] = True  # A plan must ask something.
        observed_noise, noisier = self.noise_test()
        return plans.CheckGrid(
            "check",
            purse_share=_PURSE_SHARE,
            values=interpolant.values,
            degrees=list(interpolant.degrees),
            error=error,
            spots=spots,
            points=np.column_stack([bases, heights.clip(0, 1)])[probed],
            above=above[probed].tolist(),
            spot_risk=check.SPOT_RISK,
            false_alarm=check.FALSE_ALARM,
            outside=outside.astype(np.int32),
            observed_noise=observed_noise,
            noisier=noisier,
        )

    def _questions(self, plan: plans.GridPlan) -> Questions[BoxPoint]:
        grid = self.grid
        match plan:
            case plans.AskLines() if grid is not None:
                return self._ask_lines(grid, plan.lines.astype(np.intp), plan.heights)
            case plans.AskProbes():
                return self._ask_probes(plan.probes)
            case plans.StartGrid() if grid is None:
                self.grid = LineGrid(self.noise, plan.shape)
                lines = self.grid.numbers.ravel()
                self.locator.add_lines(len(lines))
                return self._ask_lines(self.grid, lines, np.full(len(lines), 0.5))
            case plans.RefineGrid() if grid is not None:
                lines = grid.refine(plan.axis, Priors(plan.edges, plan.tails))
                self.locator.add_lines(len(lines))
                return self._ask_lines(grid, lines, plan.heights)
            case plans.ProbeEdges() if grid is not None:
                above = plan.points[:, -1].astype(int).tolist()
                self._edges = self._probes(plan.points, above, plan.risk, plan.false_alarm)
                return self._start_probes(self._edges, self.bits)
            case plans.CheckGrid() if grid is not None:
                self._pay_for_check(plan.purse_share)
                self.claim = plan
                self.check = self._probes(plan.points, plan.above, plan.spot_risk, plan.false_alarm)
                return self._start_probes(self.check, self.bits)
        raise ValueError(f"its log has the step {plan.kind!r} out of turn")

    def _ask_lines(self, grid: LineGrid, lines: Indices, heights: Floats) -> GridQuestions:
        if self.claim is not None:  # The search has been reopened.
            self.claim = self.check = self._edges = self._latest_probes = None
        grid.ask(lines)
        points = self._exported(grid.points(lines, heights))
        return GridQuestions(points, lines, heights, precision=self._precision)

    def _exported(self, unit_points: Floats) -> Floats | list[BoxPoint]:
        box = self.box
        if box.backend == FLOAT:
            return box.in_floats(unit_points)
        return [box.exported(box.at(point), self.bits) for point in unit_points.tolist()]

    def _probes(
        self, unit_points: Floats, above: list[int], risk: float, false_alarm: float
    ) -> Probes:
        points = Questions(self._exported(unit_points)).listed(0, len(above))
        members = [Probe(point, side, risk) for point, side in zip(points, above, strict=True)]
        return Probes(members, self.noise, false_alarm)

    def update_posterior(
        self, questions: Questions[BoxPoint], offset: int, answers: Sequence[int] | Array
    ) -> None:
        if isinstance(questions, GridQuestions) and self.grid is not None:
            part = slice(offset, offset + len(answers))
            bits = np.asarray(answers, np.uint8)
            self.grid.tell(Told(questions.lines[part], questions.heights[part], bits))

    def update_test(self, questions: Questions[BoxPoint], answers: Sequence[int] | Array) -> None:
        super().update_test(questions, answers)
        if isinstance(questions, GridQuestions) and self.grid is not None:
            self.locator.update(self.grid, self._search_calls_left)

    def read_plan(self, saved: Saved) -> plans.GridPlan:
        grid = self.grid
        shape = () if grid is None else grid.numbers.shape
        plan = plans.read_grid_plan(saved, len(self.box.base), shape, self.budget)
        if isinstance(plan, plans.AskLines) and grid is not None and grid.busy[plan.lines].any():
            raise ValueError("its log asks a line's query twice")
        return plan

    def lines_outside(self) -> Indices:
        """Return the lines on which the boundary leaves the box or touches its floor."""
        if self.claim is not None:
            return self.claim.outside.astype(np.intp)
        return self._find_lines_outside()

    def _find_lines_outside(self) -> Indices:
        if self.grid is not None and self._edges is not None and self._edges.refuted:
            return self.locator.lines_at_edge(self.grid)
        return np.empty(0, np.intp)

    def noise_test(self) -> tuple[float, bool]:
        """Return the observed share of wrong answers, and whether it refutes the declared noise."""
        if self.claim is not None:
            return self.claim.observed_noise, self.claim.noisier
        if self.grid is None:
            return 0.0, False
        lies, answers = self.locator.count_lies(self.grid)
        noise = float(self.noise)
        tolerated = noise + _NOISE_TOLERANCE * (0.5 - noise)
        return lies / max(1, answers), noisier_than_declared(lies, answers, tolerated)

    def ending(self) -> tuple[Ending, float]:
        """Return the ending, and the error that was confirmed, in unit heights."""
        observed_noise, noisier = self.noise_test()
        if noisier:
            # The lines' spreads, and so the claimed error, trust the declared noise.
            return messages.noisier_than_declared(observed_noise, self.noise), math.inf
        ending, error = self._ending_of_check()
        outside = self.lines_outside()
        if self.grid is not None and len(outside):
            first = self.box.in_floats(self.grid.points(outside, self.grid.medians[outside]))[0]
            ending = messages.boundary_leaves_box(
                len(outside), self.grid.numbers.size, first[:-1].tolist(), self.increasing
            )
        return ending, error

    def _ending_of_check(self) -> tuple[Ending, float]:
        claim, probes = self.claim, self.check
        if claim is None or probes is None or not probes.settled:
            return self._unfinished(), math.inf
        error = Rational(claim.error) * self.box.height.width
        if probes.refuted:
            point = probes.members[probes.refuted[0]].point
            return messages.boundary_refuted(error, point), math.inf
        if claim.error >= 1:
            return messages.error_exceeds_box(), math.inf
        percent = betting.proved_percent(claim.spots, claim.spot_risk, self.check_risk)
        ending = messages.boundary_confirmed(claim.values.size, error, claim.spots, percent)
        return ending, claim.error


def as_text(points: Sequence[ExactPoint]) -> list[list[str]]:
    return [list(map(exact_text, point)) for point in points]


class HyperplaneStrategy(FitStrategy[plans.PlanePlan]):
    """Finds anchors, searches over them, and checks the hyperplane through their heights."""

    def __init__(
        self,
        box: Box,
        noise: Rational,
        risk: float,
        increasing: bool,
        anchors: tuple[ExactPoint, ...] | None,
    ) -> None:
        super().__init__(box, noise, risk, increasing)
        self.finder = AnchorFinder(box, anchors)
        self.lines: AnchorLines | None = None
        self.claim: PlaneCheck | None = None
        self._claim_plan: plans.CheckPlane | None = None
        self._rounding: Probes | None = None
        self._scouted: list[ExactPoint] = []
        self._anchors_inside = True
        self._anchor_count = len(self.finder.first_choice)
        costs = self._costs
        self._least_line_calls = math.ceil(self._anchor_count * _LEAST_ANCHOR_NATS / costs.capacity)
        self._least_scouting_calls = costs.calls_for(
            2 * self._anchor_count * costs.probe_nats(_EDGE_RISK)
        )

    def _least_search_calls(self) -> int:
        return self._least_scouting_calls + self._least_line_calls

    def _spots(self, budget: int, spare_calls: int = 0) -> int:
        calls = _PLANE_SPOTS_SHARE * budget + spare_calls
        return self._costs.spots_for(calls, self._next_check_risk)

    def _corner_count(self, spots: int) -> int:
        return min(2 ** len(self.box.base), max(_LEAST_CORNERS, spots // _SPOTS_FOR_A_CORNER))

    def _check_calls(self, budget: int) -> int:
        spots = self._spots(budget)
        full_probes = 2 * (self._anchor_count + self._corner_count(spots)) + 1
        nats = full_probes * self._costs.probe_nats(self._next_check_risk)
        nats += spots * self._costs.probe_nats(check.SPOT_RISK)
        return self._costs.calls_for(nats)

    def set_goal(self, goal: Document) -> None:
        super().set_goal(goal)
        # A line may get a quarter more than its share of the calls, and every answer may be right.
        most_line_calls = 1.25 * self.budget / self.box.dim
        # The rest is room for a base point's digits.
        self.bits = int(most_line_calls * math.log2(2 - 2 * self.noise)) + 256
        # Luck sets the lines a few square roots of their nats apart, and the worst rules the error.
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
        within_half = self._asked < max(self._least_scouting_calls, self.budget // 2)
        may_go_on = within_half and self._search_calls_left > self._least_line_calls
        if may_go_on and self._latest_probes is not None and self._latest_probes.undecided:
            return self._propose_probes(self._latest_probes, count)
        if self._outstanding:
            return None
        anchors = self.finder.candidates()
        unknown = self.finder.unknown(anchors)
        if unknown and may_go_on:
            # The top is just below the ceiling, so that the points around an anchor are inside too.
            side = self.box.height
            heights = [exact_text(side.lo), exact_text(side.at(1 - 2**-30))]
            return plans.Scout(
                "scout", as_text(unknown), heights, _EDGE_RISK, check.FALSE_ALARM, self.bits
            )
        if anchors and not unknown:
            return plans.StartAnchors("anchor", as_text(anchors), True, self.bits)
        # Answers that contradict each other are no sign that the boundary is outside the box.
        inside = self.finder.contradicted
        return plans.StartAnchors("anchor", as_text(self.finder.first_choice), inside, self.bits)

    def _propose_check(self, lines: AnchorLines) -> plans.CheckPlane:
        estimates = lines.estimates()
        # A fixed precision may leave calls over. A quarter of them fit, with corners and bad luck.
        count = self._spots(self.budget, max(0, self._search_calls_left) // 4)
        seed = repr(list(map(tuple, estimates))).encode()
        spots, above = check.random_spots(count, len(self.box.base), seed, self._asked)
        unused = (c for c in corners(self.box) if self.box.at(map(int, c)) not in lines.anchors)
        return plans.CheckPlane(
            "check",
            purse_share=_PURSE_SHARE,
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
                self._claim_plan = plan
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
        floor, top = (read_number(height, "height") for height in plan.heights)
        members = [
            Probe(self.box.exported((*base, height), plan.bits), above, plan.risk)
            for base in self._scouted
            for above, height in enumerate([floor, top])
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
        claim, plan = self.claim, self._claim_plan
        if claim is None or plan is None:
            return self._unfinished()
        probes = claim.probes
        if probes.passed:
            spots = len(plan.above)
            percent = betting.proved_percent(spots, plan.spot_risk, self.check_risk)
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
