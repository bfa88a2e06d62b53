"""The ask/tell form that the searches of a line and of a graph share."""

from collections.abc import Callable
from types import EllipsisType
from typing import Generic, NamedTuple, Self

from pbaexact._changepoint.outcomes import Outcome
from pbaexact._changepoint.problem import Behaviour, Candidates, ChangeGoal, read_goal
from pbaexact._changepoint.report import ChangeReport
from pbaexact._changepoint.strategy import ChangeStrategy
from pbaexact._changepoint.verdict import best_so_far
from pbaexact._engine.result import Result
from pbaexact._engine.solver import Solver
from pbaexact._engine.strategy import PointT
from pbaexact._numbers.parsing import Number, read_count
from pbaexact._state.document import Document

_MOST_LEADERS = 1_000_000


class ChangeProblem(NamedTuple, Generic[PointT]):
    candidates: Candidates[PointT]
    behaviour: Behaviour

    def new_strategy(self) -> ChangeStrategy[PointT]:
        return ChangeStrategy(*self)

    def saved(self) -> Document:
        return {**self.candidates.saved(), **self.behaviour.saved()}


class ChangeSearch(Solver[PointT, Outcome, ChangeStrategy[PointT]]):
    """The members of `IntegerSearch` and `GraphSearch`.

    Attributes
    ----------
    name
        The function that names a candidate in messages; `str` by default. It is not saved.
    """

    name: Callable[[PointT], str] = str

    def __init__(self, problem: ChangeProblem[PointT], goal: ChangeGoal) -> None:
        super().__init__(problem, goal._asdict())
        self._problem = problem

    @property
    def increasing(self) -> bool:
        """Whether answers are higher from the change on."""
        return self._problem.behaviour.increasing

    @property
    def measure(self) -> bool:
        """Whether answers are numbers, and not yes or no."""
        return self._problem.behaviour.measure

    @property
    def answers(self) -> tuple[tuple[PointT, Outcome], ...]:
        """Every (candidate, answer), in the order told. An answer is 0, 1, a number or SKIP."""
        return tuple(self.log.strategy.history)

    def accepts_questions(self) -> bool:
        """Always true: `ask()` goes on after the search is `done`."""
        return True

    def _goal(self, **changes: Number | EllipsisType | None) -> ChangeGoal:
        given = {name: value for name, value in changes.items() if value is not ...}
        goal: Document = {**self.log.goal, **given}
        return read_goal(**goal) if given else self.log.strategy.goal

    @staticmethod
    def read_goal(confidence: Number, maxfev: Number | None, setup_cost: Number) -> Document:
        return read_goal(confidence, maxfev, setup_cost)._asdict()

    def probability_of_no_change(self) -> float:
        """The posterior probability of what `probability` leaves out.

        That is no change in the range, or one in the other direction.

        Examples
        --------
        >>> from pbaexact import IntegerSearch
        >>> search = IntegerSearch(0, 9, noise=0)
        >>> search.tell(False, at=9)
        >>> search.probability_of_no_change()
        1.0
        """
        posterior = self.log.strategy.belief.posterior
        return posterior.flat + posterior.falling

    def leaders(self, count: Number = 5) -> list[tuple[PointT, float]]:
        """Up to `count` pairs (candidate, its `probability`), likeliest first; none with 0.

        Examples
        --------
        >>> from pbaexact import IntegerSearch
        >>> search = IntegerSearch(0, 3, noise=0)
        >>> search.tell(False, at=1)
        >>> search.leaders()
        [(2, 0.5), (3, 0.5)]
        """
        strategy, wanted = self.log.strategy, read_count(count, "count", 1, _MOST_LEADERS)
        found = strategy.tally.space.leaders(strategy.belief.posterior.in_range, wanted)
        return [(strategy.candidates.point(number), chance) for number, chance in found]

    def finished(
        self, confidence: Number | EllipsisType = ..., maxfev: Number | EllipsisType | None = ...
    ) -> bool:
        """Whether the search would be `done` with this goal, by default its own.

        Examples
        --------
        >>> from pbaexact import bisect_integers
        >>> search = bisect_integers(lambda k: k >= 7, 0, 9).search
        >>> search.finished(), search.finished(confidence=0.9999)
        (True, False)
        """
        goal = self._goal(confidence=confidence, maxfev=maxfev)
        spent = goal.maxfev is not None and self.nfev >= goal.maxfev
        return spent or self.log.strategy.is_over(goal)

    def result(self, confidence: Number | EllipsisType = ...) -> Result[PointT, Self]:
        """What the answers show, at this confidence or by default the search's own.

        While they do not decide, the status is `budget_exhausted`.

        Examples
        --------
        >>> from pbaexact import IntegerSearch
        >>> IntegerSearch(0, 9).result().success
        False
        """
        strategy, goal = self.log.strategy, self._goal(confidence=confidence)
        conclusion = strategy.conclusion(goal) or best_so_far(strategy.belief, goal.confidence)
        report = ChangeReport(strategy, conclusion, self.name)
        return Result(
            *report.verdict(goal.confidence),
            nit=self.nfev - strategy.tally.skips,
            nfev=self.nfev,
            search=self,
            rates=None if self.measure else report.sides(),
            levels=report.sides() if self.measure else None,
        )

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in super().__getstate__().items() if name != "name"}
