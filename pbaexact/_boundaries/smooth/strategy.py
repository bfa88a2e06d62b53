"""The course of `fit_boundary`: search and refine, look at the box's edges, and check."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pbaexact._boundaries import check
from pbaexact._boundaries.box import BoxPoint
from pbaexact._boundaries.fitting import FitQuestions, FitStrategy, Probing
from pbaexact._boundaries.probes import Probe, Probes
from pbaexact._boundaries.problem import FitSetting
from pbaexact._boundaries.smooth.grid import LineGrid
from pbaexact._boundaries.smooth.interpolation import Interpolant
from pbaexact._boundaries.smooth.needs import Outliers, neediest
from pbaexact._boundaries.smooth.plans import (
    Checking,
    EdgeTesting,
    Refining,
    Searching,
    SmoothPlan,
    Starting,
    read_smooth_plan,
)
from pbaexact._boundaries.smooth.schedule import LEAST_NATS, Review, Schedule
from pbaexact._engine.strategy import Array, Saved
from pbaexact._numbers.arrays import Floats, Indices
from pbaexact._numbers.backends import FLOAT
from pbaexact._state.document import Document
from pbaexact._stats.betting import Wealth

_CHECKED_SHARE = 0.07  # of the budget
_LAST_ROUNDS = 16  # a round takes at most this part of the calls left, so a lost line gets many
_LATE_REVIEWS = 3  # lost lines are also looked for whenever the calls left fall by this factor
_FIRST_LEVEL = 0.02  # before it, the estimates say nothing of the boundary's shape
# A line with no root to find ends more than k spreads from the edge about once in 3·k times.
_SUSPECT_SPREADS, _SUSPECT_GAP = 32, 1 / 16
_EDGE_PROBES, _EDGE_RISK, _EDGE_FALSE_ALARM = 4, 0.05, 1e-4


@dataclass(frozen=True)
class SmoothClaim:
    interpolant: Interpolant
    error: float
    spots: int
    unproved_share: float


class SmoothStrategy(FitStrategy[SmoothPlan]):
    bits = 64  # a float's, and some to spare

    def __init__(self, schedule: Schedule) -> None:
        super().__init__(schedule.setting)
        self.schedule, self._calls_at_review = schedule, 0
        self._review = Review(_FIRST_LEVEL, Outliers())
        self.grid: LineGrid | None = None
        self.edges: Probes | None = None
        self.claim: SmoothClaim | None = None

    def _spots(self, budget: int) -> int:
        return check.affordable_spots(self.setting, _CHECKED_SHARE * budget, self.risk)

    def reserve(self, budget: int) -> int:
        nats = self._spots(budget) * check.probe_nats(self.setting, check.SPOT_RISK)
        return check.calls_in_hand(self.setting, nats)

    def least_searching(self) -> int:
        return math.ceil((1 << len(self.setting.box.base)) * LEAST_NATS / self.setting.capacity)

    def set_goal(self, goal: Document) -> None:
        super().set_goal(goal)
        self._for_edges = _EDGE_PROBES * check.probe_nats(self.setting, _EDGE_RISK)
        if self.check is None:
            self.edges = self.claim = None

    def propose(self, count: int) -> SmoothPlan | None:
        grid, calls = self.grid, self.room() - self.kept
        if grid is None:
            return Starting("start", self.schedule.first_shape(calls, count))
        if self.probing is not None and not self.probing.settled:
            return self.more_probing(self.probing, count)
        plan = self._search(grid, count, calls) if calls > 0 else None
        late = plan is None or calls * self.setting.capacity <= self._for_edges
        if late and self.edges is None and len(suspects := self.suspects(grid)):
            return EdgeTesting("edges", suspects[: min(_EDGE_PROBES, self.room())])
        if plan is not None or self.outstanding:
            return plan
        interpolant, error = self.schedule.fit(grid)
        seed = check.seed_from(interpolant.values.tobytes(), self.spent)
        spots = check.random_spots(self._spots(self.budget), grid.order.ndim, seed)
        return Checking("check", list(interpolant.degrees), error, *spots)

    def _search(self, grid: LineGrid, count: int, calls: int) -> Searching | Refining | None:
        schedule, review = self.schedule, None
        needs = self._review.outliers.needs(grid.lines.spreads, schedule.resolution)
        late = calls * _LATE_REVIEWS < self._calls_at_review
        if late or needs.sum() <= self._review.level * len(needs):
            review, refinement = schedule.review(grid, self._review.level, calls)
            if refinement:
                return Refining("refine", review, *refinement)
            needs = review.outliers.needs(grid.lines.spreads, schedule.resolution)
        most = min(calls, max(count, 2, calls // _LAST_ROUNDS))
        lines = neediest(needs, grid.busy, count, most)
        return Searching("search", lines.astype(np.int32), review) if len(lines) else None

    @property
    def leaves_box(self) -> bool:
        return self.edges is not None and bool(self.edges.refuted)

    def suspects(self, grid: LineGrid) -> Indices:
        """The lines that are pressed against the floor or the ceiling, the closest first."""
        gaps = np.minimum(grid.lines.medians, 1 - grid.lines.medians)
        spreads = np.maximum(grid.lines.spreads, self.schedule.resolution)
        lines: Indices = (gaps < np.minimum(_SUSPECT_SPREADS * spreads, _SUSPECT_GAP)).nonzero()[0]
        return lines[np.argsort(gaps[lines] / spreads[lines])]

    def issue(self, plan: SmoothPlan) -> FitQuestions:
        if isinstance(plan, Starting) and self.grid is None:
            self.grid = LineGrid(self.setting, plan.shape)
            return self._on_lines(self.grid, self.grid.order.ravel())
        if isinstance(plan, Probing):
            return self.probe_questions(plan.probes)
        if (grid := self.grid) is None or isinstance(plan, Starting):
            raise ValueError("its log does not start with one grid")
        if isinstance(plan, Searching | Refining) and plan.review:
            self._review, self._calls_at_review = plan.review, self.room() - self.kept
        if isinstance(plan, Searching):
            return self._on_lines(grid, plan.lines.astype(np.intp))
        if isinstance(plan, Refining):
            return self._on_lines(grid, grid.refine(plan.axis, plan.centres, plan.scales))
        if isinstance(plan, EdgeTesting):
            self.probing = self.edges = self._edge_probes(grid, plan.lines)
        else:
            self.probing = self.check = self._spot_probes(grid, plan)
        return self.probe_questions([0])

    def _on_lines(self, grid: LineGrid, lines: Indices) -> FitQuestions:
        points = self._exported(grid.points(lines))
        grid.busy[lines] = True
        return self.questions(points, lines)

    def _exported(self, shares: Floats) -> Floats | list[BoxPoint]:
        box = self.setting.box
        if self.setting.backend == FLOAT:
            return np.minimum(box.in_floats(shares), box.float_sides[:, 1])  # rounding may pass it
        return [self.setting.exported(box.at(row), self.bits) for row in shares.tolist()]

    def _probes(self, shares: Floats, above: Sequence[int], risk: float, alarm: float) -> Probes:
        points = self._exported(shares)
        rows = map(tuple, points.tolist()) if isinstance(points, np.ndarray) else points
        members = [Probe(*pair, risk, Wealth(0.0)) for pair in zip(rows, above, strict=True)]
        return Probes(members, self.setting.noise, alarm)

    def _edge_probes(self, grid: LineGrid, lines: Indices) -> Probes:
        shares = grid.points(lines)
        shares[:, -1] = above = shares[:, -1] > 0.5
        return self._probes(shares, above.tolist(), _EDGE_RISK, _EDGE_FALSE_ALARM)

    def _spot_probes(self, grid: LineGrid, plan: Checking) -> Probes:
        interpolant = Interpolant(grid.lines.medians[grid.order], plan.degrees)
        bases, above = plan.shares, np.array(plan.above)
        share = check.unproved_share(len(above), self.risk)
        self.claim = SmoothClaim(interpolant, plan.error, len(above), share)
        heights = interpolant(bases) + (2 * above - 1) * plan.error
        asked = np.ones(len(above), bool)
        if self.leaves_box:
            # The claim is then about the boundary cut to the box, and holds past the box's edge.
            asked = np.where(above, heights < 1, heights > 0)
            asked[asked.argmax()] = True  # a plan must ask something
        shares = np.column_stack([bases, heights.clip(0, 1)])[asked]
        alarm = check.FALSE_ALARM / len(above)
        return self._probes(shares, above[asked].tolist(), check.SPOT_RISK, alarm)

    def hear_lines(self, lines: Sequence[int] | Indices, answers: Sequence[int] | Array) -> None:
        assert self.grid is not None
        self.grid.hear(lines, answers)

    def read_plan(self, saved: Saved) -> SmoothPlan:
        shape = self.grid.order.shape if self.grid else ()
        plan = read_smooth_plan(saved, len(self.setting.box.base), shape, self.budget)
        if self.grid and isinstance(plan, Searching) and self.grid.busy[plan.lines].any():
            raise ValueError("its log asks a line's query twice")
        return plan


@dataclass(frozen=True)
class SmoothProblem:
    setting: FitSetting
    smoothness: float | None

    def new_strategy(self) -> SmoothStrategy:
        return SmoothStrategy(Schedule(self.setting, self.smoothness))

    def saved(self) -> Document:
        return {**self.setting.saved(), "smoothness": self.smoothness}
