"""The ask/tell form of `find_root`."""

from array import array
from typing import Any, Self

import numpy as np

from pbaexact._core.result import Result
from pbaexact._numbers.reading import Number
from pbaexact._solvers.roots.course import Course
from pbaexact._solvers.roots.problem import Floats, read_goal, read_problem
from pbaexact._solvers.roots.state import KIND, State, problem_fields
from pbaexact._solvers.roots.verdict import judge
from pbaexact._storage.document import (
    Document,
    FilePath,
    blamed_on,
    read_document,
    read_resumable,
    write_document,
)


class RootSearch:
    """`find_root` one call at a time, for values that come from outside Python.

    The arguments are those of `find_root`. The interval may be read at any time.

    >>> search = RootSearch(0, 1, maxfev=100, xtol=1e-6)
    >>> while not search.done:
    ...     search.tell(search.ask() ** 2 - 0.5)
    >>> round(search.result().x, 5)
    0.70711
    """

    def __init__(
        self,
        lo: Number,
        hi: Number,
        *,
        maxfev: Number,
        xtol: Number | None = None,
        target: Number = 0,
        confidence: Number = 0.95,
        increasing: bool | None = None,
        integer: bool = False,
        y_range: tuple[Number, Number] | None = None,
        method: str = "auto",
    ) -> None:
        problem = read_problem(lo, hi, target, confidence, increasing, integer, y_range, method)
        self.__setstate__(State(problem, [read_goal(0, maxfev, xtol)], array("d"), array("d")))

    def __getstate__(self) -> State:
        return self.state.copy()

    def __setstate__(self, state: State) -> None:
        self.state = state
        self._course: Course | None = None

    def __repr__(self) -> str:
        return f"<RootSearch: {self.nfev:,} values, root in {self.interval()}>"

    @property
    def nfev(self) -> int:
        return len(self.state.ys)

    @property
    def samples(self) -> tuple[Floats, Floats]:
        """Copies of the points and of their values, in order."""
        return np.array(self.state.xs[: self.nfev]), np.array(self.state.ys)

    @property
    def done(self) -> bool:
        """Whether the budget is spent or the search has nothing more to learn."""
        course = self._current()
        spent = self.nfev >= self.state.goals[-1].maxfev
        return spent or (course.finished and course.start == self.nfev)

    def pending(self, most: int | None = None) -> list[Any]:
        """The next points, in order, as far as they do not depend on each other's values."""
        if self.done:
            return []
        course, calls = self._current(), self.nfev
        count = min(self.state.goals[-1].maxfev - calls, len(course.plan) if most is None else most)
        points = course.plan[calls - course.start : calls - course.start + count]
        return list(map(int, points)) if self.state.problem.integer else points

    def ask(self) -> Any:
        """The x at which to call f next. It stays the same until `tell`."""
        if self.done:
            raise RuntimeError("the search is done; read result(), or set_goal() to go on")
        return self.pending(1)[0]

    def tell(self, value: Any) -> None:
        """Record the value of f at `ask()`. A value that is refused changes nothing."""
        x = self.ask()
        number = self.state.problem.read_value(value, x)
        self.state.expect([x])
        self.state.ys.append(number)

    def undo(self) -> float:
        """Take back the last value, and return it."""
        if not self.nfev:
            raise ValueError("there is no value to undo")
        self._course = None
        return self.state.pop()

    def set_goal(self, *, maxfev: Number, xtol: Number | None = None) -> None:
        """Go on with another budget, which counts the calls already made, or another tolerance."""
        self.state.set_goal(read_goal(self.nfev, maxfev, xtol))
        self._course = None

    def interval(self) -> tuple[Any, Any]:
        """Holds the root at all times at once, with probability `confidence` or more."""
        return self.result().interval

    def result(self) -> Result[Any, Self]:
        """The outcome so far. It is no success until the search is done."""
        state, course = self.state, self._current()
        standing = course.standing(state.xs, state.ys)
        verdict = judge(state.problem, state.goals[-1], standing, *self.samples, self.done)
        return Result(*verdict, nit=course.steps, nfev=self.nfev, search=self)

    def plot(self, ax: Any = None) -> Any:
        """Draw the samples, the estimate and the interval, and return the axes."""
        from pbaexact._plots.samples import plot_samples

        problem, result = self.state.problem, self.result()
        return plot_samples(
            *self.samples, problem.target, result.x, result.interval, problem.confidence, ax
        )

    def save(self, path: FilePath) -> None:
        write_document(path, self.state.document())

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """A search from `save`, or from a checkpoint of `find_root`."""
        document = read_document(path, KIND)
        with blamed_on(path):
            return cls.from_document(document)

    @classmethod
    def from_document(cls, document: Document) -> Self:
        search = cls.__new__(cls)
        search.__setstate__(State.from_document(document))
        return search

    def resume(self, path: FilePath | None) -> None:
        """Take up the samples that `path` holds for this same problem, if the file exists.

        This search's `maxfev` and `xtol` apply from here on.
        """
        document = read_resumable(path, KIND, problem_fields(self.state.problem))
        if path is not None and document is not None:
            goal = self.state.goals[-1]
            with blamed_on(path):
                self.__setstate__(State.from_document(document))
            self.state.set_goal(goal._replace(since=self.nfev))

    def _current(self) -> Course:
        # Set aside while it changes, so that after Ctrl-C it is rebuilt from the samples.
        course, self._course = self._course or Course(self.state.problem, self.state.goals), None
        course.catch_up(self.state.xs, self.state.ys)
        self._course = course
        return course
