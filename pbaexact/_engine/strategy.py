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

# A field of a state file, before a strategy has checked it.
Saved: TypeAlias = Any
# Its element type is the strategy's own business.
Array: TypeAlias = NDArray[Any]
Oracle: TypeAlias = Callable[[PointT], object]


@dataclass(slots=True)
class Questions(Generic[PointT]):
    """Points to ask together. A strategy's subclass adds what it needs to take their answers."""

    points: Sequence[PointT] | Array
    # The bits of working precision for an oracle's mpmath and the like; 0 leaves them alone.
    precision: int = field(default=0, kw_only=True)
    # False lets an answer elsewhere replace them. A test's questions bind, lest users pick them.
    binding: bool = field(default=True, kw_only=True)
    # Calls the oracle in the driver's place, and may add what it saw. It must pickle.
    watcher: Callable[[Oracle[PointT], PointT], object] | None = field(default=None, kw_only=True)

    def __len__(self) -> int:
        return len(self.points)

    def listed(self, start: int, stop: int) -> Sequence[PointT]:
        """As an oracle takes them one at a time. A row of an array becomes a tuple."""
        points = self.points[start:stop]
        if not isinstance(points, np.ndarray):
            return points
        plain: list[PointT] = points.tolist()
        return plain if points.ndim == 1 else list(map(tuple, plain))  # type: ignore[arg-type]

    def stacked(self, start: int, stop: int) -> Array:
        """As a vectorized oracle takes them: a copy, which it may change."""
        return np.array(self.points[start:stop])


QuestionsT = TypeVar("QuestionsT", bound=Questions[Any])


class Strategy(ABC, Generic[PointT, AnswerT, PlanT, QuestionsT]):
    """Its state is a function of the calls of `aim`, `issue`, `observe`, `count` and `steer`.

    Those are logged, and replayed to load, copy and undo. `propose` is never replayed, so a saved
    search means the same on another machine, and to a release that would have asked otherwise.
    The state must not depend on how a batch's answers were split among calls of `observe`.
    """

    budget: float  # the most calls; it may be infinite
    expected_calls: int | None = None  # for a progress bar
    # If this is False, the log passes each answer through `flip` before the strategy hears it.
    increasing: bool = True

    def flip(self, answer: Saved) -> Saved:
        """Return what an increasing oracle would have said, for one answer or for an array."""
        return 1 - answer

    @abstractmethod
    def set_goal(self, goal: Document) -> None:
        """Take up the arguments that a resumed run may change. This comes first of all."""

    @abstractmethod
    def propose(self, count: int) -> PlanT | None:
        """What to ask next, or None to wait for outstanding answers. It changes nothing.

        `count` points could be asked at once, beside those that are outstanding. Given fewer, the
        caller proposes again. More are welcome where asking them together loses nothing.

        A plan holds each decision made at asking time, as numbers, text, None, tuples and arrays.
        """

    @abstractmethod
    def issue(self, plan: PlanT) -> QuestionsT:
        """The plan's questions, which are outstanding from now on."""

    @abstractmethod
    def update_posterior(
        self, questions: QuestionsT, offset: int, answers: Sequence[AnswerT] | Array
    ) -> None:
        """Hear answers from number `offset` of a batch on, as they arrive. They may only steer."""

    @abstractmethod
    def update_test(self, questions: QuestionsT, answers: Sequence[AnswerT] | Array) -> None:
        """Hear a whole batch again, once all earlier ones are whole. Tests count these.

        The order of arrival is biased if one answer comes sooner than the other; this one is not.
        """

    @abstractmethod
    def add_unrequested(self, x: PointT, answer: AnswerT) -> None:
        """Hear an answer at a point of the user's choosing. It cannot confirm."""

    @abstractmethod
    def finished(self) -> bool:
        """Whether to stop, the budget aside. If not, and nothing is outstanding, it has a plan."""

    @abstractmethod
    def read_plan(self, saved: Saved) -> PlanT:
        """A plan from a file, where tuples are lists. Nonsense raises, here or in `issue`."""

    @abstractmethod
    def read_point(self, value: object) -> PointT:
        """A point from `tell(at=)` or from `saved_point`."""

    def saved_point(self, x: PointT) -> Saved:
        return x

    @abstractmethod
    def read_answer(self, value: object, x: PointT) -> AnswerT:
        """What the oracle gave at x, or an error that says why it is no answer."""

    def read_answers(
        self, values: Sequence[object] | Array, questions: QuestionsT, offset: int
    ) -> Sequence[AnswerT] | Array:
        """`read_answer` of each. Override it to read a vectorized oracle's array at once."""
        points = questions.listed(offset, offset + len(values))
        return [self.read_answer(value, x) for value, x in zip(values, points, strict=True)]

    def restored_answer(self, saved: Saved) -> object:
        """An answer from a file's list, for `read_answer`. An enum was saved as its value."""
        return float(saved) if saved in ("inf", "-inf") else saved
