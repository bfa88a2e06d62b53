"""The ask/tell form that every solver shares."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import ClassVar, Generic, Protocol, Self, TypeVar, overload

from pbaexact._engine.events import GOAL, TELL, TELL_ANY, Event
from pbaexact._engine.log import EventLog, Slot, StrategyT
from pbaexact._engine.strategy import AnswerT, PointT
from pbaexact._migrations import upgraded
from pbaexact._numbers.parsing import Number, read_count
from pbaexact._numbers.wording import argument, either, option, shown
from pbaexact._state.document import (
    VERSION,
    Document,
    FilePath,
    blamed_on,
    read_document,
    write_document,
)
from pbaexact._state.encoding import Encoded, compact, for_file, plain, with_arrays

StrategyT_co = TypeVar("StrategyT_co", covariant=True)


class Problem(Protocol[StrategyT_co]):
    """A solver's arguments that never change, read and checked. It must pickle."""

    def new_strategy(self) -> StrategyT_co:
        """Return a new strategy, before any goal or answer."""

    def saved(self) -> Document:
        """Return the `problem` of a state file: numbers, text, None, lists and arrays."""


class Solver(ABC, Generic[PointT, AnswerT, StrategyT]):
    """A search that you drive: `ask` for a point, try it, and `tell` the answer.

    `labels` is a dict of your own, saved with the search. A checkpoint resumes only if it is equal.
    """

    # A state file names its solver by this.
    KIND: ClassVar[str]
    # These fields of the problem only steer the search, so they may differ when it resumes.
    STEERING: ClassVar[frozenset[str]] = frozenset()
    # If this is set, `ask()` goes on after the search is done, for a caller with a stopping rule.
    ASKS_WHEN_DONE: ClassVar[bool] = False
    # The goal is the arguments that a resumed run may change. Each solver has this method, which
    # checks them and returns them as JSON.
    read_goal: Callable[..., Document]

    def __init__(self, problem: Problem[StrategyT], goal: Document) -> None:
        self.problem = problem
        self.log = EventLog(problem.new_strategy, [(GOAL, goal)])
        self.labels: Document = {}

    @classmethod
    def from_arguments(cls, problem: Document, goal: Document) -> Self:
        """Return a new search with the arguments that a state file holds."""
        return cls(**problem, **goal)

    def set_goal(self, **changes: Number | None) -> None:
        """Go on with another goal, and keep every answer.

        An argument that is left out stays as it was. None means what it means to the solver: no
        such limit or tolerance, or its default.

        Parameters
        ----------
        **changes
            Those of the solver's arguments that say when to stop, such as `maxfev` or `xtol`.

        Raises
        ------
        ValueError, TypeError
            For a bad value, or for an argument that cannot change.
        """
        goal = self.log.goal
        if fixed := changes.keys() - goal.keys():
            raise TypeError(
                f"{option(min(fixed))} is not part of this search's goal, which has "
                f"{', '.join(map(option, goal))}"
            )
        self.log.set_goal(self.read_goal(**{**goal, **changes}))

    @property
    def done(self) -> bool:
        """Whether the search has its outcome, or has spent its calls."""
        return not self.log.room()

    @property
    def nfev(self) -> int:
        """The number of answers so far."""
        return self.log.calls

    @abstractmethod
    def result(self) -> object:
        """Return the outcome so far."""

    @overload
    def ask(self) -> PointT: ...
    @overload
    def ask(self, n: int) -> list[PointT]: ...
    def ask(self, n: int | None = None) -> PointT | list[PointT]:
        """Return the point to try next, or a list of up to `n` points to try at once.

        A point is offered again until it has been answered, and the oldest come first. A point
        that is listed twice wants two separate tries.

        Raises
        ------
        RuntimeError
            If the search is `done`, except on integers and graphs. `ask(n)` then gives an empty
            list.
        """
        if n is None:
            point: PointT = self._next().point
            return point
        log = self.log
        wanted = int(min(read_count(n, "n", 1), log.room()))
        missing = sum(batch.missing for batch in log.open)
        while missing < wanted and (batch := log.issue(wanted - missing)):
            missing += batch.missing
        return [slot.point for slot in islice(log.unanswered(), wanted)]

    def _next(self) -> Slot:
        """Return the oldest open question, or else a new one."""
        if not self.ASKS_WHEN_DONE and self.done:
            raise RuntimeError("the search is done; read result(), or set_goal() to go on")
        slot = next(self.log.unanswered(), None)
        if slot is None:
            self.log.issue(1)
            slot = next(self.log.unanswered())
        return slot

    def tell(self, answer: object, at: object = None) -> None:
        """Record the answer at the point `at`, by default the one that `ask()` gives.

        Points that were asked may be answered in any order. An answer at any other point helps
        to steer, but cannot confirm a result. An answer that is refused changes nothing.
        """
        log = self.log
        if at is None:
            batch, offset, x = self._next()
            log.record(batch, offset, [log.strategy.read_answer(answer, x)])
        else:
            x = log.strategy.read_point(at)
            log.record_at(x, log.strategy.read_answer(answer, x))

    def undo(self) -> AnswerT:
        """Take back the last answer, and return it. Its question is open again."""
        return self.log.undo()  # type: ignore[return-value]

    def save(self, path: FilePath) -> None:
        """Write a state file, atomically. It loads, and it resumes as a `checkpoint`."""
        write_document(path, self._document(self.problem.saved()))

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Return the search that `save` or a checkpoint wrote."""
        document = read_document(path, cls.KIND)
        with blamed_on(path):
            return cls.from_decoded(document)

    def resume(self, path: FilePath | None) -> None:
        """Take up the answers that `path` holds, if it exists. This search's goal stays.

        Raises
        ------
        ValueError
            If the file is damaged or is from another search.
        """
        if path is None or not Path(path).exists():
            return
        document = read_document(path, self.KIND)
        with blamed_on(path):
            document = upgraded(document)
            theirs = plain({**document["problem"], **document.get("labels", {})})
        self._require_same_arguments(theirs, path)
        log = EventLog(self.problem.new_strategy, [])
        with blamed_on(path):
            log.restore(document["log"])
        log.set_goal(self.log.goal)
        self.log = log

    def _require_same_arguments(self, theirs: Document, path: FilePath) -> None:
        ours = plain({**self.problem.saved(), **with_arrays(self.labels)})
        for name in {**ours, **theirs}:
            if name not in self.STEERING and theirs.get(name) != ours.get(name):
                difference = either(
                    f"it has {argument(name, theirs.get(name))}, not {shown(ours.get(name))}",
                    f"it was started with another {option(name)}",
                )
                raise ValueError(
                    f"{path} is from another search: {difference}. Give the same arguments, or "
                    "another file"
                )

    def _document(self, problem: Document | Encoded) -> Document:
        return {
            "version": VERSION,
            "kind": self.KIND,
            "problem": problem,
            # Keys become text now, since numbers sort otherwise and would spoil the checksum.
            "labels": with_arrays(self.labels),
            "log": list(map(_saved_event, self.log.saved())),
        }

    def snapshots(self) -> Callable[[], Document]:
        """Return a function that gives a checkpoint the latest state, in any thread."""
        # A prior may take megabytes, so the problem is encoded only once.
        return partial(self._document, for_file(self.problem.saved()))

    def to_document(self) -> Document:
        """Return the JSON object that `save` writes, less its checksum."""
        return plain(self._document(self.problem.saved()))

    @classmethod
    def from_document(cls, document: Document) -> Self:
        """Return the search that `to_document` described."""
        return cls.from_decoded(with_arrays(document))

    @classmethod
    def from_decoded(cls, document: Document) -> Self:
        """Do as `from_document`, for a document from `read_document`, which has its arrays."""
        document = upgraded(document)
        _, first_goal = document["log"][0]
        solver = cls.from_arguments(document["problem"], first_goal)
        solver.labels = dict(document.get("labels", {}))
        solver.log.restore(document["log"])
        return solver

    def __getstate__(self) -> dict[str, object]:
        # Even a shallow copy must go its own way.
        return {**vars(self), "log": copy.copy(self.log), "labels": dict(self.labels)}


def _saved_event(event: Event) -> Event:
    if event[0] in (TELL, TELL_ANY):
        return *event[:-1], compact(event[-1])
    return event
