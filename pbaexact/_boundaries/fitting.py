"""What the strategies and the ask/tell forms of the two fits have in common."""

import math
from abc import abstractmethod
from collections.abc import Sequence, Sized
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from pbaexact._boundaries.box import BoxPoint
from pbaexact._boundaries.probes import Probes
from pbaexact._boundaries.problem import FitSetting
from pbaexact._engine.solver import Problem, Solver
from pbaexact._engine.strategy import Array, Questions, Saved, Strategy
from pbaexact._numbers.arrays import Indices
from pbaexact._numbers.formatting import exact_text
from pbaexact._numbers.parsing import read_answer, read_count, read_number
from pbaexact._numbers.wording import argument
from pbaexact._state.document import Document
from pbaexact._stats.betting import Purse

FitPlanT = TypeVar("FitPlanT")

# Of the risk that is left. The rest is for the checks that follow when a budget is raised.
_CHECK_STAKE = 0.9


class Probing(NamedTuple):
    """A plan: go on with the probes in hand."""

    kind: str
    probes: list[int]


@dataclass(slots=True)
class FitQuestions(Questions[BoxPoint]):
    """`members` are the numbers by which the lines, or else `probes`, know the points."""

    members: Sequence[int] | Indices
    probes: Probes | None = field(default=None)


class FitStrategy(Strategy[BoxPoint, int, FitPlanT, FitQuestions], Generic[FitPlanT]):
    """Searches lines, and then checks the fit. A budget that is raised enough reopens it."""

    budget: int
    bits: int  # of a side of the box, that a point resolves

    def __init__(self, setting: FitSetting) -> None:
        self.setting, self._purse = setting, Purse()
        self.stake = self._purse.withdraw(
            _CHECK_STAKE
        )  # of the check that is under way, or to come
        self.budget = self.spent = self.outstanding = 0  # `spent` includes the outstanding
        self.probing: Probes | None = None  # the latest probes
        self.check: Probes | None = None  # those that decide on success

    @abstractmethod
    def least_searching(self) -> int:
        """The fewest calls that give a fit."""

    @abstractmethod
    def reserve(self, budget: int) -> int:
        """The calls of this budget to keep for the check."""

    @abstractmethod
    def hear_lines(
        self, lines: Sequence[int] | Indices, answers: Sequence[int] | Array
    ) -> None: ...

    def set_goal(self, goal: Document) -> None:
        before, budget = self.budget, read_count(goal["budget"], "budget")
        least = searching = self.least_searching()
        while least < (needed := searching + self.reserve(least)):
            least = needed
        if budget < least:
            raise ValueError(
                f"budget={budget:,} is too small for dim={self.setting.box.dim} at this noise; "
                f"give at least {least:,}"
            )
        self.budget = self.expected_calls = budget
        # A later check has less of the risk, and needs up to twice the calls.
        if self.check is not None and budget > before and self.room() > 2 * self.reserve(budget):
            self.probing = self.check = None
            self.stake = self._purse.withdraw(_CHECK_STAKE)
        self.kept, self._precision = self.reserve(budget), self.setting.precision(self.bits)

    @property
    def risk(self) -> float:
        """The chance that the check may take of passing a wrong claim."""
        return self.stake * self.setting.risk

    def digits(self) -> int:
        """How many significant digits of a coordinate a person or a command needs."""
        return math.ceil(self._precision * math.log10(2))

    def finished(self) -> bool:
        return self.check is not None and self.check.settled

    def room(self) -> int:
        return self.budget - self.spent

    def more_probing(self, probes: Probes, count: int) -> Probing | None:
        chosen = probes.wanted(count, self.room())
        return Probing("probe", chosen) if chosen else None

    def probe_questions(self, chosen: list[int]) -> FitQuestions:
        if self.probing is None:
            raise ValueError("its log asks probes that it has not set up")
        return self.questions(self.probing.issue(chosen), chosen, self.probing)

    def questions(
        self,
        points: Sequence[BoxPoint] | Array,
        members: Sequence[int] | Indices,
        probes: Probes | None = None,
    ) -> FitQuestions:
        self.spent += len(points)
        self.outstanding += len(points)
        return FitQuestions(points, members, probes, precision=self._precision)

    def update_posterior(
        self, questions: FitQuestions, offset: int, answers: Sequence[int] | Array
    ) -> None:
        if questions.probes is None:
            self.hear_lines(questions.members[offset : offset + len(answers)], answers)

    def update_test(self, questions: FitQuestions, answers: Sequence[int] | Array) -> None:
        self.outstanding -= len(answers)
        if questions.probes is not None:
            questions.probes.count(list(questions.members), list(answers))

    def add_unrequested(self, x: BoxPoint, answer: int) -> None:
        # A line takes answers only at its median, so this one is kept and teaches nothing.
        self.spent += 1

    def read_point(self, value: object) -> BoxPoint:
        box = self.setting.box
        if isinstance(value, str) or not isinstance(value, Sized) or len(value) != box.dim:
            raise ValueError(f"{argument('at', value)} must be a point of {box.dim} coordinates")
        given = np.array(value, object).tolist()
        exact = [read_number(x, "at") for x in given]
        # An mpf that was asked must stay as it is, and so must a float that rounded past a bound.
        kept = [hasattr(x, "_mpf_") and not hasattr(x, "evalf") for x in given]
        point = self.setting.exported(exact, self.bits)
        lows, highs = (
            self.setting.exported(ends, self.bits) for ends in zip(*box.sides, strict=True)
        )
        if not all(lo <= x <= hi for lo, x, hi in zip(lows, point, highs, strict=True)):
            raise ValueError(f"{argument('at', value)} is outside the bounds")
        return tuple(x if keep else y for x, keep, y in zip(given, kept, point, strict=True))

    def saved_point(self, x: BoxPoint) -> Saved:
        return [exact_text(read_number(coordinate, "at")) for coordinate in x]

    def read_answer(self, value: object, x: BoxPoint) -> int:
        return 1 if value is True else 0 if value is False else read_answer(value)

    def read_answers(
        self, values: Sequence[object] | Array, questions: FitQuestions, offset: int
    ) -> Sequence[int] | Array:
        if type(values) is np.ndarray and values.ndim == 1:
            kind = values.dtype.kind
            if kind == "b" or (kind in "iu" and not (values >> 1).any()):
                return values.astype(np.uint8)
        return list(map(read_answer, values))


FitStrategyT = TypeVar("FitStrategyT", bound=FitStrategy[Saved])


class FitSolver(Solver[BoxPoint, int, FitStrategyT]):
    def __init__(self, problem: Problem[FitStrategyT], budget: int) -> None:
        super().__init__(problem, {"budget": read_count(budget, "budget")})
        _ = self.log.strategy  # refuses a budget that is too small

    @staticmethod
    def read_goal(budget: int) -> Document:
        return {"budget": read_count(budget, "budget")}
