"""All that a root search must remember, and its form on disk."""

from array import array
from base64 import b64decode, b64encode
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from pbaexact._numbers.reading import read_count
from pbaexact._solvers.roots.problem import LARGEST, Goal, Problem, Span, read_goal, read_problem
from pbaexact._storage.document import Document

KIND = "find_root"


def problem_fields(problem: Problem) -> Document:
    return {**asdict(problem), "y_range": problem.y_range and list(problem.y_range)}


def _encoded(numbers: "array[float]") -> str:
    return b64encode(np.asarray(numbers, "<f8").tobytes()).decode()


def _decoded(document: Document, name: str, limits: Span) -> "array[float]":
    numbers = np.frombuffer(b64decode(document[name], validate=True), "<f8")
    if not np.all((limits[0] <= numbers) & (numbers <= limits[1])):
        raise ValueError(f"the field {name!r} holds a number outside {limits}")
    return array("d", numbers.tolist())


@dataclass
class State:
    """`xs` may run ahead of `ys`, so that one append records a call, whenever it is interrupted."""

    problem: Problem
    goals: list[Goal]
    xs: "array[float]"
    ys: "array[float]"

    def expect(self, points: list[float]) -> None:
        """The next values appended to `ys` belong to these points."""
        self.xs[len(self.ys) :] = array("d", points)

    def pop(self) -> float:
        value = self.ys.pop()
        if self.goals[-1].since > len(self.ys):
            self.set_goal(self.goals[-1]._replace(since=len(self.ys)))
        return value

    def set_goal(self, goal: Goal) -> None:
        # Earlier goals stay, since they set the bets that the interval rests on.
        if goal.since < self.goals[-1].since or goal[1:] != self.goals[-1][1:]:
            self.goals = [*(old for old in self.goals if old.since < goal.since), goal]

    def copy(self) -> "State":
        ys = self.ys[:]  # first, since another thread may be appending
        return State(self.problem, list(self.goals), self.xs[: len(ys)], ys)

    def document(self) -> Document:
        state = self.copy()
        return {
            "kind": KIND,
            "problem": problem_fields(state.problem),
            "goals": [goal._asdict() for goal in state.goals],
            "nfev": len(state.ys),
            "x": _encoded(state.xs),
            "y": _encoded(state.ys),
        }

    @classmethod
    def from_document(cls, document: Document) -> Self:
        problem = read_problem(**document["problem"])
        xs = _decoded(document, "x", (problem.lo, problem.hi))
        ys = _decoded(document, "y", problem.y_range or (-LARGEST, LARGEST))
        if not len(xs) == len(ys) == document["nfev"]:
            raise ValueError("x, y and nfev disagree on the number of samples")
        goals = [
            read_goal(read_count(goal["since"], "since", 0, len(ys)), goal["maxfev"], goal["xtol"])
            for goal in document["goals"]
        ]
        if goals[0].since or goals != sorted(goals, key=lambda goal: goal.since):
            raise ValueError("the goals do not start at call 0 and follow in order")
        return cls(problem, goals, xs, ys)
