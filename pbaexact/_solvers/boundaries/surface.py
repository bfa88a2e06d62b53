"""What every fitted boundary can do."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

from pbaexact._core.result import Status
from pbaexact._numbers.records import Record
from pbaexact._plots.surfaces import draw_boundary
from pbaexact._solvers.boundaries.box import Box, read_points


@dataclass(frozen=True, repr=False, eq=False)
class Surface(Record, ABC):
    success: bool = field(init=False)
    status: Status
    message: str
    nfev: int
    _box: Box = field(repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "success", self.status is Status.CONVERGED)

    @abstractmethod
    def _heights(self, bases: Any) -> Any: ...

    @abstractmethod
    def _measured(self) -> tuple[Any, Any]:
        """The base points of the lines that were searched, and the heights found."""

    def __call__(self, points: Any) -> Any:
        """The boundary's height over base points of shape (m, dim − 1)."""
        bases, shape = read_points(points, self._box.dim - 1)
        return self._heights(bases).reshape(shape)[()]

    def predict(self, points: Any) -> Any:
        """Whether each point, of shape (m, dim), is on or above the boundary."""
        rows, shape = read_points(points, self._box.dim)
        return (rows[:, -1] >= self._heights(rows[:, :-1])).reshape(shape)[()]

    def plot(self, ax: Any = None) -> Any:
        """Draw the boundary and its lines' estimates, in two or three dimensions."""
        if self._box.dim > 3:
            raise ValueError(
                f"a boundary in {self._box.dim} dimensions cannot be drawn; 2 or 3 can"
            )
        return draw_boundary(self._heights, self._box.float_sides(), *self._measured(), ax)
