"""What every fitted boundary can do."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from pbaexact._boundaries.box import Box, Coordinates, read_points
from pbaexact._engine.result import Status
from pbaexact._numbers.arrays import Flags, Floats
from pbaexact._numbers.backends import BackendNumber
from pbaexact._numbers.records import Record
from pbaexact._plots.surfaces import draw_boundary

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Surface(Record, ABC):
    success: bool = field(init=False)
    status: Status
    message: str
    nfev: int
    error: BackendNumber
    _box: Box = field(repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "success", self.status is Status.CONVERGED)

    @abstractmethod
    def _heights(self, bases: Coordinates) -> Coordinates: ...

    @abstractmethod
    def _measured(self) -> tuple[Floats, Floats]:
        """The base points of the lines that were searched, and the heights found."""

    def __call__(self, points: ArrayLike) -> Coordinates:
        """The boundary's height over each base point.

        Parameters
        ----------
        points
            Of shape (m, dim − 1), or one point. In two dimensions, plain numbers will do.

        Returns
        -------
        An array of shape (m,), or one number.

        Raises
        ------
        ValueError
            If the shape is wrong, or if a `Boundary` is asked outside its box.
        """
        bases, shape = read_points(points, self._box.dim - 1)
        return self._heights(bases).reshape(shape)[()]

    def predict(self, points: ArrayLike) -> Flags:
        """Whether each point is on or above the boundary: the oracle's answer, without its noise.

        Parameters
        ----------
        points
            Of shape (m, dim), or one point.

        Returns
        -------
        Booleans of shape (m,), or one.
        """
        rows, shape = read_points(points, self._box.dim)
        labels: Flags = np.greater_equal(rows[:, -1], self._heights(rows[:, :-1])).reshape(shape)[
            ()
        ]
        return labels

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the boundary and its lines' estimates.

        Parameters
        ----------
        ax
            Where to draw; by default in a new figure. Three dimensions need a 3D projection.

        Returns
        -------
        The axes.

        Raises
        ------
        ValueError
            In more than three dimensions.
        """
        if self._box.dim > 3:
            raise ValueError(
                f"a boundary in {self._box.dim} dimensions cannot be drawn; 2 or 3 can"
            )
        return draw_boundary(self._heights, self._box.float_sides, *self._measured(), ax)
