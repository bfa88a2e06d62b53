"""`fit_hyperplane`, and its ask/tell form."""

from pbaexact._boundaries.box import Bounds, BoxPoint
from pbaexact._boundaries.fitting import FitSolver
from pbaexact._boundaries.flat.anchors import Anchors, read_anchors
from pbaexact._boundaries.flat.result import Hyperplane, hyperplane_of
from pbaexact._boundaries.flat.strategy import FlatProblem, FlatStrategy
from pbaexact._boundaries.problem import read_setting
from pbaexact._engine import driver
from pbaexact._engine.pool import Workers
from pbaexact._engine.strategy import Array, Oracle
from pbaexact._numbers.backends import Backend
from pbaexact._numbers.parsing import Number, read_flag
from pbaexact._state.document import FilePath


class HyperplaneSearch(FitSolver[FlatStrategy]):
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

    def __init__(
        self,
        dim: int,
        *,
        noise: Number,
        budget: int,
        anchors: Anchors | None = None,
        bounds: Bounds | None = None,
        confidence: Number = 0.95,
        backend: str | Backend = "exact",
    ) -> None:
        setting = read_setting(dim, bounds, noise, confidence, backend)
        given = None if anchors is None else read_anchors(anchors, setting.box)
        super().__init__(FlatProblem(setting, given), budget)

    def result(self) -> Hyperplane:
        """The fit so far. It is a success only once it has passed its check."""
        return hyperplane_of(self.log.strategy, self.nfev)


def fit_hyperplane(
    oracle: Oracle[BoxPoint] | Oracle[Array],
    dim: int,
    *,
    noise: Number,
    budget: int,
    anchors: Anchors | None = None,
    bounds: Bounds | None = None,
    confidence: Number = 0.95,
    backend: str | Backend | None = None,
    workers: Workers = 1,
    vectorized: bool = False,
    checkpoint: FilePath | None = None,
    progress: bool = False,
) -> Hyperplane:
    """The hyperplane above which a noisy yes/no function of `dim` coordinates is true.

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
