"""What the fits return: a surface that gives heights, labels points and draws itself."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from pbaexact._boundaries.box import Box, BoxPoint, Coordinates, exact_array
from pbaexact._boundaries.interpolation import Interpolant
from pbaexact._boundaries.lines import LineHistory
from pbaexact._engine.result import Status
from pbaexact._exact.search import Search
from pbaexact._numbers.arrays import Flags, Floats, Indices
from pbaexact._numbers.backends import BackendNumber
from pbaexact._numbers.records import Record
from pbaexact._plots.surfaces import draw_boundary

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A base point may lie outside the box by this share of a side, as rounding can put it there.
_RIM_TOLERANCE = 1e-9


def _read_points(points: ArrayLike, width: int) -> tuple[Coordinates, tuple[int, ...]]:
    """Return rows of `width` coordinates, and the shape that one value for each should take."""
    array = np.asarray(points)
    if width == 1 and array.ndim < 2:
        array = array[..., None]
    if array.shape[-1:] != (width,) or array.dtype.kind not in "iufO":
        raise ValueError(
            f"points must be numbers of shape (m, {width}), not {array.dtype} of {array.shape}"
        )
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise ValueError("points must be finite, but some are NaN or infinite")
    return array.reshape(-1, width), array.shape[:-1]


@dataclass(frozen=True, repr=False, eq=False)
class Surface(Record, ABC):
    success: bool = field(init=False)
    status: Status
    message: str
    nfev: int
    error: BackendNumber
    increasing: bool = field(repr=False)
    _box: Box = field(repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "success", self.status is Status.CONVERGED)

    @abstractmethod
    def _heights(self, bases: Coordinates) -> Coordinates:
        """Return the height over each row."""

    @abstractmethod
    def _measured(self) -> tuple[Floats, Floats]:
        """Return the base points of the lines that were searched, and the heights found."""

    def __call__(self, points: ArrayLike) -> Coordinates:
        """Return the boundary's height over each base point.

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
        bases, shape = _read_points(points, self._box.dim - 1)
        return self._heights(bases).reshape(shape)[()]

    def predict(self, points: ArrayLike) -> Flags:
        """Return the oracle's answer at each point, without its noise.

        That is true on and above the boundary, or below it if the fit had `increasing=False`.

        Parameters
        ----------
        points
            Of shape (m, dim), or one point.

        Returns
        -------
        Booleans of shape (m,), or one.
        """
        rows, shape = _read_points(points, self._box.dim)
        compare = np.greater_equal if self.increasing else np.less
        labels: Flags = compare(rows[:, -1], self._heights(rows[:, :-1]))
        return labels.reshape(shape)[()]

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
        box = self._box
        if box.dim > 3:
            raise ValueError(f"a boundary in {box.dim} dimensions cannot be drawn; 2 or 3 can")
        return draw_boundary(
            self._heights, box.float_sides, *self._measured(), ax, increasing=self.increasing
        )


@dataclass(frozen=True, repr=False, eq=False)
class Boundary(Surface):
    """A fitted boundary: call it on base points for heights, `predict` labels, or `plot` it.

    Attributes
    ----------
    success, status, message
        Whether the fit passed its check, how the run ended, and why.
    nfev
        The number of oracle calls.
    error
        A bound on the distance from the true boundary, in units of the height. It is infinite
        unless it passed the check. The message says over how much of the base it is proved.
    increasing
        Whether the oracle is true above the boundary.
    degree
        Of the polynomials: the highest, if the axes differ.
    observed_noise
        The share of the lines' answers that go against their estimates.
    nodes, estimates
        Each line's base point and height, as float arrays.
    outside
        For each line, whether the boundary leaves the box there.

    Examples
    --------
    >>> import pbaexact as pba
    >>> fit = pba.fit_boundary(lambda x: x[1] >= 0.25 + x[0] / 2, 2, noise=0.1, budget=1000)
    >>> fit([0.0, 0.5]).round(4).tolist(), fit.predict([[0.5, 0.4], [0.5, 0.6]]).tolist()
    ([0.25, 0.5], [False, True])
    """

    error: float
    degree: int
    observed_noise: float
    nodes: Floats = field(repr=False)
    estimates: Floats = field(repr=False)
    outside: Flags = field(repr=False)
    _interpolant: Interpolant = field(repr=False)
    _history: LineHistory = field(repr=False)
    _line_numbers: Indices = field(repr=False)
    _risk: float = field(repr=False)

    def line(self, index: int) -> Search:
        """Return the search along one line, with its answers. Its prior is a forecast.

        Parameters
        ----------
        index
            The line's place in `nodes`.

        Returns
        -------
        A `Search` on the fit's backend, or an exact one where that precision cannot hold it. Its
        queries are those that were asked, to about 15 digits.
        """
        return self._history.search(int(self._line_numbers[index]), self.increasing)

    @cached_property
    def intervals(self) -> Floats:
        """Each line's `Search.interval` at the fit's confidence, as floats of shape (lines, 2)."""
        unit_ends = self._history.intervals(self._risk)[self._line_numbers]
        ends = self._box.heights_in_floats(unit_ends)
        widened: Floats = np.nextafter(ends, [-math.inf, math.inf])
        floor, ceiling = self._box.height
        return widened.clip(float(floor), float(ceiling))

    def _heights(self, bases: Coordinates) -> Floats:
        unit_bases = self._box.unit_coordinates(bases)
        distances = np.abs(unit_bases - 0.5)
        if distances.max(initial=0) > 0.5 + _RIM_TOLERANCE:
            farthest = bases[distances.max(axis=1).argmax()].tolist()
            raise ValueError(f"the base point {farthest} is outside the box that was fitted")
        return self._box.heights_in_floats(self._interpolant(unit_bases))

    def _measured(self) -> tuple[Floats, Floats]:
        return self.nodes, self.estimates


@dataclass(frozen=True, repr=False, eq=False)
class Hyperplane(Surface):
    """height = coefficients · base + intercept. Call it, `predict` labels, or `plot` it.

    Called on floats it gives floats, and on fractions, fractions.

    Attributes
    ----------
    success, status, message
        Whether the fit passed its check, how the run ended, and why.
    nfev
        The number of oracle calls.
    error
        A bound on the distance from the true boundary anywhere in the box, if that is flat. It is
        infinite unless the fit is a success.
    increasing
        Whether the oracle is true above the boundary.
    coefficients, intercept
        In the backend's numbers.
    anchors, estimates, intervals
        Over `anchors[i]` the height was found to be `estimates[i]`, within `intervals[i]`.

    Examples
    --------
    >>> import pbaexact as pba
    >>> plane = pba.fit_hyperplane(lambda x: 4 * x[1] >= 1 + x[0], 2, noise=0.1, budget=1000)
    >>> plane([0.0, 1.0]).tolist(), plane.error < 1e-50
    ([0.25, 0.5], True)
    """

    coefficients: tuple[BackendNumber, ...]
    intercept: BackendNumber
    anchors: tuple[BoxPoint, ...] = field(repr=False)
    estimates: tuple[BackendNumber, ...] = field(repr=False)
    intervals: tuple[tuple[BackendNumber, ...], ...] = field(repr=False)

    def _heights(self, bases: Coordinates) -> Coordinates:
        terms: Coordinates = np.array([*self.coefficients, self.intercept], dtype=object)
        if bases.dtype == object:
            bases = exact_array(bases)
            terms = exact_array(terms)
        else:
            terms = terms.astype(float)
        heights: Coordinates = np.dot(bases, terms[:-1]) + terms[-1]
        return heights

    def _measured(self) -> tuple[Floats, Floats]:
        return np.array(self.anchors, dtype=float), np.array(self.estimates, dtype=float)
