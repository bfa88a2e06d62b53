"""`fit_boundary` and `fit_hyperplane`, their ask/tell forms, and the problems that they solve."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self, TypeVar

import numpy as np

from pbaexact._boundaries.anchors import AnchorLines, Anchors, read_anchors
from pbaexact._boundaries.box import Bounds, BoxPoint, ExactPoint, holds_side
from pbaexact._boundaries.grid_strategy import GridStrategy
from pbaexact._boundaries.hyperplane import PlaneFit
from pbaexact._boundaries.interpolation import Interpolant
from pbaexact._boundaries.lines import LineGrid
from pbaexact._boundaries.locator import MAX_SMOOTHNESS
from pbaexact._boundaries.plane_strategy import PlaneStrategy, as_text
from pbaexact._boundaries.results import Boundary, Hyperplane
from pbaexact._boundaries.strategy import FitArguments, read_fit_arguments
from pbaexact._engine import driver
from pbaexact._engine.pool import Workers
from pbaexact._engine.result import Status
from pbaexact._engine.solver import Problem, Solver
from pbaexact._engine.strategy import Array, Oracle
from pbaexact._numbers.backends import FLOAT, Backend
from pbaexact._numbers.parsing import (
    Number,
    read_count,
    read_flag,
    read_positive,
)
from pbaexact._numbers.wording import argument, either, option, setting, the_oracle
from pbaexact._state.document import Document, FilePath

FLOAT_DIGITS = 17

StrategyT = TypeVar("StrategyT", bound=GridStrategy | PlaneStrategy)


@dataclass(frozen=True)
class BoundaryProblem:
    arguments: FitArguments
    smoothness: float | None

    @classmethod
    def read(cls, arguments: FitArguments, smoothness: Number | None) -> Self:
        if not all(holds_side(FLOAT, side) for side in arguments.box.sides):
            raise ValueError(
                f"{option('bounds')} do not fit in floats, in which a boundary is given; "
                f"scale the coordinates inside {the_oracle()}"
            )
        return cls(arguments, _read_smoothness(smoothness))

    def new_strategy(self) -> GridStrategy:
        return GridStrategy(self.arguments, self.smoothness)

    def saved(self) -> Document:
        return {**self.arguments.saved(), "smoothness": self.smoothness}


@dataclass(frozen=True)
class HyperplaneProblem:
    arguments: FitArguments
    anchors: tuple[ExactPoint, ...] | None

    @classmethod
    def read(cls, arguments: FitArguments, anchors: Anchors | None) -> Self:
        return cls(arguments, None if anchors is None else read_anchors(anchors, arguments.box))

    def new_strategy(self) -> PlaneStrategy:
        return PlaneStrategy(self.arguments, self.anchors)

    def saved(self) -> Document:
        anchors = None if self.anchors is None else as_text(self.anchors)
        return {**self.arguments.saved(), "anchors": anchors}


def _read_smoothness(smoothness: Number | None) -> float | None:
    if smoothness is None:
        return None
    if smoothness == math.inf or read_positive(smoothness, "smoothness") > MAX_SMOOTHNESS:
        raise ValueError(
            f"{argument('smoothness', smoothness)} is past the limit of {MAX_SMOOTHNESS}, where "
            "interpolation turns unstable; leave it out, or for a flat boundary "
            + either("use fit_hyperplane", "give --flat")
        )
    return float(read_positive(smoothness, "smoothness"))


class FitSearch(Solver[BoxPoint, int, StrategyT]):
    """What the ask/tell forms of both fits share."""

    # Each fit has one argument beside the common ones. `read_problem` takes those, and then it.
    OWN_ARGUMENT: ClassVar[str]
    read_problem: Callable[..., Problem[StrategyT]]

    def __init__(self, problem: Problem[StrategyT], budget: int) -> None:
        self.problem = problem
        super().__init__(problem, self.read_goal(budget))

    @classmethod
    def from_arguments(cls, problem: Document, goal: Document) -> Self:
        arguments = dict(problem)
        own = arguments.pop(cls.OWN_ARGUMENT)
        # The least budget depends on the tuning, so a saved one is not held to it.
        search = cls.__new__(cls)
        Solver.__init__(search, cls.read_problem(read_fit_arguments(**arguments), own), goal)
        return search

    def read_goal(self, budget: int) -> Document:
        strategy = self.problem.new_strategy()
        calls = read_count(budget, "budget", 0, strategy.most_budget())
        least = strategy.least_budget()
        if calls < least:
            raise ValueError(
                f"{setting('budget', f'{calls:,}')} is too small for {strategy.box.dim} "
                f"dimensions at this noise; give at least {least:,}"
            )
        return {"budget": calls}

    @property
    def increasing(self) -> bool:
        """Whether the oracle is true above the boundary."""
        return self.log.strategy.increasing

    @property
    def digits(self) -> int:
        """How many significant digits of a coordinate a person or a command needs."""
        strategy = self.log.strategy
        bits = strategy.box.oracle_precision(strategy.bits)
        return max(FLOAT_DIGITS, math.ceil(bits * math.log10(2)))


class BoundarySearch(FitSearch[GridStrategy]):
    """`fit_boundary` with you as the oracle: `ask` for points, and `tell` their answers.

    It takes the arguments of `fit_boundary` that describe the problem, and gives the same
    guarantee. An answer at a point that was not asked is kept and counted, but not used.

    Examples
    --------
    >>> import pbaexact as pba
    >>> search = pba.BoundarySearch(2, noise=0.1, budget=500)
    >>> while not search.done:
    ...     for x in search.ask(8):
    ...         search.tell(x[1] >= 0.25 + x[0] / 2, at=x)
    >>> fit = search.result()
    >>> fit.success, round(float(fit(0.5)), 4)
    (True, 0.5)
    """

    KIND = "fit_boundary"
    OWN_ARGUMENT = "smoothness"
    read_problem = BoundaryProblem.read

    def __init__(
        self,
        dim: int,
        *,
        noise: Number,
        budget: int,
        smoothness: Number | None = None,
        bounds: Bounds | None = None,
        increasing: bool = True,
        confidence: Number = 0.95,
        backend: str | Backend = "float",
    ) -> None:
        arguments = read_fit_arguments(dim, bounds, noise, confidence, backend, increasing)
        super().__init__(self.read_problem(arguments, smoothness), budget)

    def result(self) -> Boundary:
        """Return the fit so far. It is a success only once it has passed its check."""
        strategy = self.log.strategy
        box = strategy.box
        grid = strategy.grid or LineGrid(strategy.noise, [2] * len(box.base))
        if strategy.claim is None:
            interpolant, _ = strategy.locator.fit(grid)
        else:
            interpolant = Interpolant(strategy.claim.values, strategy.claim.degrees)
        (status, message), error = strategy.ending()
        lines = grid.numbers.ravel()
        points = box.in_floats(grid.points(lines, interpolant.values.ravel()))
        return Boundary(
            status=status,
            message=message,
            nfev=self.nfev,
            error=error,
            increasing=self.increasing,
            degree=max(interpolant.degrees),
            observed_noise=strategy.noise_test()[0],
            nodes=points[:, :-1],
            estimates=points[:, -1],
            outside=np.isin(lines, strategy.lines_outside()),
            _box=box,
            _interpolant=interpolant,
            _history=grid.history(box),
            _line_numbers=lines,
            _risk=strategy.risk,
        )


class HyperplaneSearch(FitSearch[PlaneStrategy]):
    """`fit_hyperplane` with you as the oracle: `ask` for points, and `tell` their answers.

    It takes the arguments of `fit_hyperplane` that describe the problem, and gives the same
    guarantee. An answer at a point that was not asked is kept and counted, but not used.

    Examples
    --------
    >>> import pbaexact as pba
    >>> search = pba.HyperplaneSearch(2, noise=0.1, budget=500)
    >>> while not search.done:
    ...     x = search.ask()
    ...     search.tell(7 * x[1] >= 2 * x[0] + 1)
    >>> pba.digits(search.result().coefficients[0], 12)
    '0.285714285714'
    """

    KIND = "fit_hyperplane"
    OWN_ARGUMENT = "anchors"
    read_problem = HyperplaneProblem.read

    def __init__(
        self,
        dim: int,
        *,
        noise: Number,
        budget: int,
        anchors: Anchors | None = None,
        bounds: Bounds | None = None,
        increasing: bool = True,
        confidence: Number = 0.95,
        backend: str | Backend = "exact",
    ) -> None:
        arguments = read_fit_arguments(dim, bounds, noise, confidence, backend, increasing)
        super().__init__(self.read_problem(arguments, anchors), budget)

    def result(self) -> Hyperplane:
        """Return the fit so far. It is a success only once it has passed its check."""
        strategy = self.log.strategy
        box, bits = strategy.box, strategy.bits
        if strategy.claim is None:
            lines = strategy.lines or AnchorLines(box, strategy.noise, strategy.finder.first_choice)
            fit = PlaneFit(box, lines.anchors, lines.estimates())
        else:
            fit = strategy.claim.fit
        status, message = strategy.ending()
        intercept, error = box.exported([fit.intercept, fit.error], bits)
        return Hyperplane(
            status=status,
            message=message,
            nfev=self.nfev,
            error=error if status is Status.CONVERGED else math.inf,
            increasing=self.increasing,
            coefficients=box.exported(fit.slopes, bits),
            intercept=intercept,
            anchors=tuple(box.exported(anchor, bits) for anchor in fit.anchors),
            estimates=box.exported(fit.heights, bits),
            intervals=tuple(box.exported(interval, bits) for interval in fit.intervals),
            _box=box,
        )


def fit_boundary(
    oracle: Oracle[BoxPoint] | Oracle[Array],
    dim: int,
    *,
    noise: Number,
    budget: int,
    smoothness: Number | None = None,
    bounds: Bounds | None = None,
    increasing: bool = True,
    confidence: Number = 0.95,
    backend: str | Backend = "float",
    workers: Workers = 1,
    vectorized: bool = False,
    checkpoint: FilePath | None = None,
    progress: bool = False,
) -> Boundary:
    """Fit the surface above which a noisy yes/no function of `dim` coordinates is true.

    A success has passed a check at fresh random base points. At `confidence`, the boundary is then
    within `error` of the fit over the share of the base that the message names, whatever the
    oracle's true noise, so long as no answer is more often wrong than right. That `error` holds on
    the rest of the base as well is measured, not proved.

    Parameters
    ----------
    oracle
        Takes a tuple of `dim` coordinates, the height last. It is true on and above the boundary.
    dim
        From 2 to 100.
    noise
        The chance of a wrong answer, below 1/2. If unsure, declare more.
    budget
        The most calls.
    smoothness
        The boundary's Hölder exponent, about its number of derivatives, above 0 and at most 30.
        The polynomials have degree ⌊smoothness⌋, or a lower one if that predicts the lines better.
        By default the answers decide.
    bounds
        A pair (lo, hi) for each axis. The default is the unit cube.
    increasing
        False if the oracle is true below the boundary, and false on and above it.
    confidence
        Of the check, and of each line's interval.
    backend
        The kind of number that the oracle receives. The fit resolves about 15 digits of the box.
    workers
        A number of processes, or an `Executor`, to call the oracle on.
    vectorized
        Whether the oracle takes an array of shape (m, dim), and returns m answers.
    checkpoint
        A file that keeps every answer. If it exists the run resumes, with a new budget if you like.
    progress
        Whether to show a progress bar.

    Returns
    -------
    Boundary

    Raises
    ------
    ValueError
        If an argument is out of range. For a budget, the message names the least that works.
    Exception
        Whatever the oracle raises, with the answers so far as its `search`, a `BoundarySearch`.

    References
    ----------
    Theorem 2 of "Probabilistic Bisection Algorithm Provably Achieves Exponential Convergence".

    Examples
    --------
    >>> import pbaexact as pba
    >>> oracle = pba.noisy(lambda x: x[1] >= 0.25 + x[0] ** 2 / 2, noise=0.1, rng=0)
    >>> boundary = pba.fit_boundary(oracle, 2, noise=0.1, budget=5000)
    >>> boundary.success, boundary([0.0, 0.5, 1.0]).round(6).tolist(), boundary.error < 1e-9
    (True, [0.25, 0.375, 0.75], True)
    """
    search = BoundarySearch(
        dim,
        noise=noise,
        budget=budget,
        smoothness=smoothness,
        bounds=bounds,
        increasing=increasing,
        confidence=confidence,
        backend=backend,
    )
    driver.run(
        search,
        oracle,
        workers=workers,
        vectorized=vectorized,
        checkpoint=checkpoint,
        progress=progress,
    )
    return search.result()


def fit_hyperplane(
    oracle: Oracle[BoxPoint] | Oracle[Array],
    dim: int,
    *,
    noise: Number,
    budget: int,
    anchors: Anchors | None = None,
    bounds: Bounds | None = None,
    increasing: bool = True,
    confidence: Number = 0.95,
    backend: str | Backend | None = None,
    workers: Workers = 1,
    vectorized: bool = False,
    checkpoint: FilePath | None = None,
    progress: bool = False,
) -> Hyperplane:
    """Fit the hyperplane above which a noisy yes/no function of `dim` coordinates is true.

    On success, at `confidence`, all the anchors' intervals hold, so that a flat boundary is within
    `error` of the fit in the whole box. Flatness is checked at corners and at fresh random base
    points: flat or not, the boundary is within `error` over the share of the base that the message
    names. Both hold whatever the true noise, so long as no answer is more often wrong than right.

    Parameters
    ----------
    oracle
        Takes a tuple of `dim` coordinates, the height last. It is true on and above the boundary.
    dim
        From 2 to 100.
    noise
        The chance of a wrong answer, below 1/2. If unsure, declare more.
    budget
        The most calls. The correct digits grow in proportion to it.
    anchors
        From `dim` to 1,000 base points that span the base, to measure the height over. By default
        a corner and its neighbours, or others if the hyperplane leaves the box there.
    bounds
        A pair (lo, hi) for each axis. The default is the unit cube.
    increasing
        False if the oracle is true below the boundary, and false on and above it.
    confidence
        Of the check.
    backend
        The kind of number that the oracle receives: by default "exact", or "float" if `vectorized`.
    workers
        A number of processes, or an `Executor`, to call the oracle on. Those beyond one for each
        anchor ask ahead, which gives more digits in the same time but fewer for the same budget.
    vectorized
        Whether the oracle takes an array of shape (m, dim), and returns m answers.
    checkpoint
        A file that keeps every answer. If it exists the run resumes, with a new budget if you like.
    progress
        Whether to show a progress bar.

    Returns
    -------
    Hyperplane

    Raises
    ------
    ValueError
        If an argument is out of range. For a budget, the message names the least that works.
    Exception
        Whatever the oracle raises, with the answers so far as its `search`, a `HyperplaneSearch`.

    References
    ----------
    Theorem 3 of "Probabilistic Bisection Algorithm Provably Achieves Exponential Convergence".

    Examples
    --------
    >>> import pbaexact as pba
    >>> oracle = pba.noisy(lambda x: 7 * x[1] >= 2 * x[0] + 1, noise=0.1, rng=0)
    >>> plane = pba.fit_hyperplane(oracle, 2, noise=0.1, budget=2000)
    >>> pba.digits(plane.coefficients[0], 30)
    '0.285714285714285714285714285714'
    """
    if backend is None:
        backend = "float" if read_flag(vectorized, "vectorized") else "exact"
    search = HyperplaneSearch(
        dim,
        noise=noise,
        budget=budget,
        anchors=anchors,
        bounds=bounds,
        increasing=increasing,
        confidence=confidence,
        backend=backend,
    )
    driver.run(
        search,
        oracle,
        workers=workers,
        vectorized=vectorized,
        checkpoint=checkpoint,
        progress=progress,
    )
    return search.result()
