"""What a solver's mathematics must provide. A strategy calls no oracle and touches no file."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from pbaexact._state.document import Document

PointT = TypeVar("PointT")
AnswerT = TypeVar("AnswerT")
PlanT = TypeVar("PlanT")

# This is a field of a state file, before a strategy has checked it.
Saved: TypeAlias = Any
# Each strategy chooses the type of its arrays' elements.
Array: TypeAlias = NDArray[Any]
Oracle: TypeAlias = Callable[[PointT], object]


@dataclass(slots=True)
class Questions(Generic[PointT]):
    """Points to ask together. A strategy's subclass adds what it needs to take their answers.

    Attributes
    ----------
    precision
        The bits of working precision for the oracle's mpmath and the like. 0 leaves them alone.
    binding
        If False, an answer at another point may replace a single question. A test's questions
        bind, since the test would be unfair if users could pick among them.
    watcher
        If given, the driver calls `watcher(oracle, x)` in place of `oracle(x)`, so that it can add
        to the answer what it saw of the call. It must pickle.
    """

    points: Sequence[PointT] | Array
    precision: int = field(default=0, kw_only=True)
    binding: bool = field(default=True, kw_only=True)
    watcher: Callable[[Oracle[PointT], PointT], object] | None = field(default=None, kw_only=True)

    def __len__(self) -> int:
        return len(self.points)

    def listed(self, start: int, stop: int) -> Sequence[PointT]:
        """Return these points as an oracle takes them singly. An array's row becomes a tuple."""
        points = self.points[start:stop]
        if not isinstance(points, np.ndarray):
            return points
        plain: list[PointT] = points.tolist()
        return plain if points.ndim == 1 else list(map(tuple, plain))  # type: ignore[arg-type]


QuestionsT = TypeVar("QuestionsT", bound=Questions[Any])


class Strategy(ABC, Generic[PointT, AnswerT, PlanT, QuestionsT]):
    """Chooses questions and hears answers.

    Every call that changes a strategy is logged, and is replayed to load, copy or undo a search.
    `propose` is never replayed, so a saved search means the same on another machine, and to a
    release that would have asked otherwise.

    Attributes
    ----------
    budget
        The most calls, which may be infinite.
    expected_calls
        The length of a progress bar, if it is known.
    increasing
        If False, the log passes each answer through `flip` before the strategy hears it.
    """

    budget: float
    expected_calls: int | None = None
    increasing: bool = True

    @abstractmethod
    def set_goal(self, goal: Document) -> None:
        """Take up the arguments that a resumed run may change. This is always the first call."""

    @abstractmethod
    def propose(self, count: int) -> PlanT | None:
        """Return what to ask next, or None to wait for outstanding answers. Change nothing.

        `count` points could be asked at once, beside those that are outstanding. If the plan has
        fewer, the caller proposes again. It may have more where asking them together loses nothing.

        A plan is a tuple with each decision that was made at asking time, as numbers, text, None,
        tuples and arrays.
        """

    @abstractmethod
    def issue(self, plan: PlanT) -> QuestionsT:
        """Return the plan's questions, which are outstanding from now on."""

    def withdraw(self, questions: QuestionsT) -> None:
        """Forget the only outstanding question, which does not bind and will get no answer."""
        raise NotImplementedError("a strategy whose questions do not bind must withdraw them")

    @abstractmethod
    def update_posterior(
        self, questions: QuestionsT, offset: int, answers: Sequence[AnswerT] | Array
    ) -> None:
        """Hear a batch's answers from number `offset` on, as they arrive. No test may count them.

        The state must not depend on how a batch's answers were split among these calls.
        """

    @abstractmethod
    def update_test(self, questions: QuestionsT, answers: Sequence[AnswerT] | Array) -> None:
        """Hear a whole batch again, once all earlier ones are whole. Tests count these answers.

        The order of arrival is biased if one answer comes sooner than the other. This one is not.
        """

    @abstractmethod
    def add_unrequested(self, x: PointT, answer: AnswerT) -> None:
        """Hear an answer at a point of the user's choosing. No test may count it."""

    def replay_run(self, plans: Sequence[Saved], answers: bytes) -> int:
        """Hear the first of these single calls in bulk, if that is quicker, and return how many.

        The log offers them when it replays and nothing is outstanding, and replays the rest one by
        one. Plans from a file are lists that nobody has checked.
        """
        return 0

    @abstractmethod
    def finished(self) -> bool:
        """Return whether to stop, the budget aside.

        If not, and no question is outstanding, `propose` must return a plan.
        """

    def flip(self, answer: Saved) -> Saved:
        """Return what an increasing oracle would have said, for one answer or for an array."""
        return 1 - answer

    @abstractmethod
    def read_plan(self, saved: Saved) -> PlanT:
        """Read a plan from a file, where tuples are lists. Nonsense raises, here or in `issue`."""

    @abstractmethod
    def read_point(self, value: object) -> PointT:
        """Read a point from `tell(at=)` or from `saved_point`."""

    def saved_point(self, x: PointT) -> Saved:
        return x

    @abstractmethod
    def read_answer(self, value: object, x: PointT) -> AnswerT:
        """Read what the oracle gave at x, or raise an error that says why it is no answer."""

    def read_answers(
        self, values: Sequence[object] | Array, questions: QuestionsT, offset: int
    ) -> Sequence[AnswerT] | Array:
        """Read each value. A strategy may override this to read an array at once."""
        points = questions.listed(offset, offset + len(values))
        return [self.read_answer(value, x) for value, x in zip(values, points, strict=True)]

    def restored_answer(self, saved: Saved) -> object:
        """Turn an answer from a file into one for `read_answer`. An enum was saved as its value."""
        return float(saved) if saved in ("inf", "-inf") else saved
