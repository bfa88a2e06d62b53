"""What `fit_boundary` asks next, and which ending holds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pbaexact._boundaries import check, messages, plans
from pbaexact._boundaries.box import BoxPoint
from pbaexact._boundaries.check import Probe, Probes
from pbaexact._boundaries.lines import LineAnswers, LineGrid, Lines, Priors
from pbaexact._boundaries.locator import GridLocator
from pbaexact._boundaries.messages import Ending
from pbaexact._boundaries.strategy import EDGE_RISK, PURSE_SHARE, FitArguments, FitStrategy
from pbaexact._engine.strategy import Array, Questions, Saved
from pbaexact._numbers.arrays import Floats, Indices
from pbaexact._numbers.backends import FLOAT
from pbaexact._state.document import Document
from pbaexact._stats import betting
from pbaexact._stats.rates import noisier_than_declared

# The spots get this share of the budget.
_SPOTS_SHARE = 0.07
# So many of the lines that are pressed against the floor or the ceiling are probed there. With
# one, a boundary that touches one edge and leaves at the other is often not seen to leave.
_EDGE_PROBES = 4
# A long run would refute a declared noise that is merely rounded. So the true noise may exceed it
# by this share of its distance from 1/2.
_NOISE_TOLERANCE = 0.01
# A unit coordinate is a float, so this precision holds all of it.
_UNIT_COORDINATE_BITS = 64


@dataclass(slots=True)
class GridQuestions(Questions[BoxPoint]):
    lines: Indices
    heights: Floats


class GridStrategy(FitStrategy[plans.GridPlan]):
    """Searches and refines a grid of lines, probes the box's edges, and checks the interpolant."""

    bits = _UNIT_COORDINATE_BITS

    def __init__(self, arguments: FitArguments, smoothness: float | None) -> None:
        super().__init__(arguments)
        self.locator = GridLocator(self.box, self.noise, smoothness)
        self.grid: LineGrid | None = None
        self.claim: plans.CheckGrid | None = None
        self._edges: Probes | None = None
        self._edge_calls = self._costs.calls_for(_EDGE_PROBES * self._costs.probe_nats(EDGE_RISK))
        self._precision = self.box.oracle_precision(self.bits)

    def _least_search_calls(self) -> int:
        return self.locator.least_calls()

    def _spots(self, budget: int) -> int:
        return self._costs.spots_for(_SPOTS_SHARE * budget, self._next_check_risk)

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
        # The edges are probed with the search's last calls, so that the check keeps all of its own.
        search_is_ending = search is None or calls <= self._edge_calls
        if search_is_ending and self._edges is None and (edges := self._propose_edges(grid)):
            return edges
        if search is not None:
            return search
        return None if self._outstanding else self._propose_check(grid)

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
        return plans.ProbeEdges("edges", points, EDGE_RISK, check.FALSE_ALARM)

    def _propose_check(self, grid: LineGrid) -> plans.CheckGrid:
        interpolant, error = self.locator.fit(grid)
        spots = self._spots(self.budget)
        bases, sides = check.random_spots(
            spots, grid.numbers.ndim, interpolant.values.tobytes(), self._asked
        )
        above = np.array(sides)
        heights = interpolant(bases) + np.where(above == 1, error, -error)
        probed = np.ones(spots, bool)
        outside = self._lines_beyond_edge()
        if not grid.fill_a_cell(outside):
            # The boundary may only touch the edge, as x² does. It is then checked in full.
            outside = outside[:0]
        if len(outside):
            # The claim is then about the boundary cut to the box, and holds beyond the box's edge.
            probed = np.where(above == 1, heights < 1, heights > 0)
            probed[probed.argmax()] = True  # A plan must ask something.
        observed_noise, noisier = self.noise_test()
        return plans.CheckGrid(
            "check",
            purse_share=PURSE_SHARE,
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
            self.grid.tell(LineAnswers(questions.lines[part], questions.heights[part], bits))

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
        """Return the lines on which the boundary leaves the box."""
        if self.claim is None or self.check is None:
            return self._lines_beyond_edge()
        if self.check.refuted and len(self.claim.outside) == 0:
            # What was taken for a touch may be the reason that the check failed.
            return self._lines_beyond_edge()
        return self.claim.outside.astype(np.intp)

    def _lines_beyond_edge(self) -> Indices:
        """Return the lines at the floor or the ceiling, if a probe has shown that one is there."""
        if self.grid is not None and self._edges is not None and self._edges.refuted:
            return self.locator.lines_at_edge(self.grid)
        return np.empty(0, np.intp)

    def noise_test(self) -> tuple[float, bool]:
        """Return the observed share of wrong answers, and whether it refutes the declared noise."""
        if self.claim is not None:
            return self.claim.observed_noise, self.claim.noisier
        if self.grid is None:
            return 0.0, False
        wrong, answers = self.locator.count_wrong_answers(self.grid)
        noise = float(self.noise)
        tolerated = noise + _NOISE_TOLERANCE * (0.5 - noise)
        return wrong / max(1, answers), noisier_than_declared(wrong, answers, tolerated)

    def ending(self) -> tuple[Ending, float]:
        """Return the ending, and the error that was confirmed."""
        observed_noise, noisier = self.noise_test()
        if noisier:
            # The lines' spreads, and so the claimed error, trust the declared noise.
            return messages.noisier_than_declared(observed_noise, self.noise), math.inf
        ending, error = self._ending_of_check()
        outside = self.lines_outside()
        if self.grid is not None and len(outside):
            example = self.box.in_floats(self.grid.points(outside, self.grid.medians[outside]))[0]
            ending = messages.boundary_leaves_box(
                len(outside), self.grid.numbers.size, example[:-1].tolist(), self.increasing
            )
        return ending, error

    def _ending_of_check(self) -> tuple[Ending, float]:
        claim, probes = self.claim, self.check
        if claim is None or probes is None or not probes.settled:
            return self._unfinished(), math.inf
        side = self.box.height
        # The heights are given as floats, which may be coarser than the backend's numbers.
        error = claim.error * float(side.width) + math.ulp(side.size)
        if probes.refuted:
            point = probes.members[probes.refuted[0]].point
            return messages.boundary_refuted(error, point), math.inf
        if claim.error >= 1:
            return messages.error_exceeds_box(), math.inf
        percent = betting.proved_percent(claim.spots, claim.spot_risk, self.check_risk)
        ending = messages.boundary_confirmed(claim.values.size, error, claim.spots, percent)
        return ending, error
