"""What the strategies of both fits share: their arguments, their budget and their probes.

Both search along vertical lines, make a claim, and check it with probes. A budget that is raised
far enough reopens the search, and another check follows. `grid_strategy` and `plane_strategy` say
what each fit asks next, and which ending holds.

The points asked and a check's verdict depend on the plans and the answers alone. So no constant of
the strategies or the locators can change them in a saved fit.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from pbaexact._boundaries import messages, plans
from pbaexact._boundaries.box import Bounds, Box, BoxPoint, read_box
from pbaexact._boundaries.check import CheckCosts, Probes
from pbaexact._boundaries.messages import Ending
from pbaexact._engine.strategy import Array, Questions, Saved, Strategy
from pbaexact._numbers.backends import Backend
from pbaexact._numbers.formatting import exact_text
from pbaexact._numbers.parsing import (
    MAX_ANSWERS,
    Number,
    read_answer,
    read_confidence,
    read_count,
    read_flag,
    read_number,
)
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.wording import argument
from pbaexact._state.document import Document
from pbaexact._stats.betting import Purse

PlanT = TypeVar("PlanT")

# A check takes this share of the risk that is left. The rest is for a run that is reopened.
PURSE_SHARE = 0.9
# A probe on the floor or the ceiling only steers the search and explains a failure.
EDGE_RISK = 0.025
# The checks divide the risk among many probes, and each share must still be a float.
_LEAST_RISK = 1e-280


@dataclass(frozen=True)
class FitArguments:
    """The arguments that both fits have and that never change, read and checked."""

    box: Box
    noise: Rational
    confidence: Rational
    increasing: bool

    def saved(self) -> Document:
        return {
            "dim": self.box.dim,
            "bounds": [list(map(exact_text, side)) for side in self.box.sides],
            "noise": exact_text(self.noise),
            "confidence": exact_text(self.confidence),
            "backend": str(self.box.backend),
            "increasing": self.increasing,
        }


def read_fit_arguments(
    dim: int,
    bounds: Bounds | None,
    noise: Number,
    confidence: Number,
    backend: str | Backend,
    increasing: bool,
) -> FitArguments:
    box = read_box(dim, bounds, backend)
    level = read_confidence(confidence)
    if 1 - level < _LEAST_RISK:
        raise ValueError(f"{argument('confidence', confidence)} is too close to 1 for floats")
    return FitArguments(
        box,
        box.backend.read_noise(noise),
        level,
        read_flag(increasing, "increasing"),
    )


@dataclass(slots=True)
class ProbeQuestions(Questions[BoxPoint]):
    probes: Probes
    indices: list[int]


class FitStrategy(Strategy[BoxPoint, int, PlanT, Questions[BoxPoint]], Generic[PlanT]):
    """The budget, the probes and the answers, which both fits treat alike."""

    budget: int
    bits: int  # New points resolve so many bits of a side.

    def __init__(self, arguments: FitArguments) -> None:
        self.box = arguments.box
        self.noise = arguments.noise
        self.risk = float(1 - arguments.confidence)
        self.increasing = arguments.increasing
        self.budget = 0
        self._costs = CheckCosts(self.noise)
        self._purse = Purse()
        self._asked = 0
        self._outstanding = 0
        self._reserved = 0  # These calls are kept for the next check.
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
        """Return the least budget that pays for a claim and for its check, which grows with it."""
        search_calls = self._least_search_calls()
        budget = search_calls
        while budget < (needed := search_calls + self._check_calls(budget)):
            budget = needed
        return budget

    def most_budget(self) -> int:
        return MAX_ANSWERS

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
        return PURSE_SHARE * self._purse.left * self.risk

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
        if self._calls_left > 0 or self._outstanding:
            return messages.not_done()
        return messages.no_calls_for_a_check() if self.check is None else messages.check_cut_short()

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
