"""`fit_boundary`, and its ask/tell form."""

import math

from pbaexact._boundaries.box import Bounds, BoxPoint
from pbaexact._boundaries.fitting import FitSolver
from pbaexact._boundaries.problem import read_setting
from pbaexact._boundaries.smooth.result import Boundary, boundary_of
from pbaexact._boundaries.smooth.strategy import SmoothProblem, SmoothStrategy
from pbaexact._engine import driver
from pbaexact._engine.pool import Workers
from pbaexact._engine.strategy import Array, Oracle
from pbaexact._numbers.backends import FLOAT, Backend
from pbaexact._numbers.parsing import Number, read_positive
from pbaexact._numbers.wording import argument, shown
from pbaexact._state.document import FilePath

MAX_SMOOTHNESS = 30


def _read_smoothness(smoothness: Number | None) -> float | None:
    if smoothness is None:
        return None
    if smoothness == math.inf or read_positive(smoothness, "smoothness") > MAX_SMOOTHNESS:
        raise ValueError(
            f"{argument('smoothness', smoothness)} is past the limit of {MAX_SMOOTHNESS}, where "
            "interpolation turns unstable; leave it out, or for a flat boundary use fit_hyperplane"
        )
    return float(read_positive(smoothness, "smoothness"))


class BoundarySearch(FitSolver[SmoothStrategy]):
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

    def __init__(
        self,
        dim: int,
        *,
        noise: Number,
        budget: int,
        smoothness: Number | None = None,
        bounds: Bounds | None = None,
        confidence: Number = 0.95,
        backend: str | Backend = "float",
    ) -> None:
        setting = read_setting(dim, bounds, noise, confidence, backend)
        if not all(
            FLOAT.holds(side.width) and FLOAT.holds(side.size) for side in setting.box.sides
        ):
            raise ValueError(
                f"bounds={shown(bounds)} do not fit in floats, in which a Boundary is given; "
                "scale the coordinates inside the oracle"
            )
        super().__init__(SmoothProblem(setting, _read_smoothness(smoothness)), budget)

    def result(self) -> Boundary:
        """The fit so far. It is a success only once it has passed its check."""
        return boundary_of(self.log.strategy, self.nfev)


def fit_boundary(
    oracle: Oracle[BoxPoint] | Oracle[Array],
    dim: int,
    *,
    noise: Number,
    budget: int,
    smoothness: Number | None = None,
    bounds: Bounds | None = None,
    confidence: Number = 0.95,
    backend: str | Backend = "float",
    workers: Workers = 1,
    vectorized: bool = False,
    checkpoint: FilePath | None = None,
    progress: bool = False,
) -> Boundary:
    """The surface above which a noisy yes/no function of `dim` coordinates is true.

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
        The polynomials have degree ⌊smoothness⌋, unless the answers show a lower one to be clearly
        better. By default the answers decide.
    bounds
        A pair (lo, hi) for each axis. The default is the unit cube.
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
