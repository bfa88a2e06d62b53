"""`find_root`: a `RootSearch` run to its end on a Python function."""

from pbaexact._engine import driver
from pbaexact._engine.pool import Workers
from pbaexact._engine.result import Result
from pbaexact._engine.strategy import Oracle, Saved
from pbaexact._numbers.parsing import Number, require_callable
from pbaexact._roots.search import RootSearch
from pbaexact._state.document import FilePath


def find_root(
    f: Oracle[Saved],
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
    prior: str | None = None,
    method: str = "auto",
    workers: Workers = 1,
    vectorized: bool = False,
    checkpoint: FilePath | None = None,
    progress: bool = False,
) -> Result[float, RootSearch]:
    """Where the mean of the noisy function `f` crosses `target`, between `lo` and `hi`.

    If the mean crosses once and each call has fresh noise, the result's interval holds the root
    with probability `confidence` or more. That is proved for symmetric noise, for an `f` with two
    outcomes, and for any `f` within a declared `y_range`; otherwise it is approximate.

    Parameters
    ----------
    f
        Takes a float, or an int with `integer`, and returns a number or a boolean.
    lo, hi
        The range. Either end may be infinite.
    maxfev
        The most calls to make. Without `xtol`, spending them is a success if the interval is then
        at most half of the range.
    xtol
        Stop once the whole interval is within this distance of the estimate.
    target
        The level that the mean crosses.
    confidence
        The chance that the interval holds the root.
    increasing
        Whether the mean rises through the target. None finds out.
    integer
        Find the first whole number at which the mean has reached the target.
    y_range
        The least and the greatest value that `f` can return.
    prior
        "log" searches on a logarithmic scale, for a range of many orders of magnitude.
    method
        "auto", or a published sampler: "power-one" [1]_, "batched" [2]_ or "spatial" [3]_. All
        report the same kind of interval.
    workers
        How many calls to make at once, or an `Executor` to make them on.
    vectorized
        Whether `f` takes an array of points and returns an array. `maxfev` counts points.
    checkpoint
        A file that keeps every value. A rerun resumes from it, and may change `maxfev`, `xtol` and
        `confidence`.
    progress
        Show a progress bar.

    Returns
    -------
    Result
        The estimate `x`, the `interval`, how the run ended, and the `RootSearch` as `search`.

    Raises
    ------
    ValueError, TypeError
        If an argument is bad, or `f` returns NaN or no number. Any exception that interrupts the
        run carries the samples so far as its attribute `search`.

    References
    ----------
    .. [1] Frazier, Henderson and Waeber (2019), "Probabilistic bisection converges almost as
       quickly as stochastic approximation".
    .. [2] Rodriguez and Ludkovski (2020), "Generalized probabilistic bisection for stochastic root
       finding".
    .. [3] Rodriguez and Ludkovski (2020), "Probabilistic bisection with spatial metamodels".

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> result = find_root(lambda x: rng.random() < x**2, 0, 1, target=0.25, maxfev=10_000)
    >>> result.success, result.interval[0] < 0.5 < result.interval[1]
    (True, True)
    """
    require_callable(f, "f")
    search = RootSearch(
        lo,
        hi,
        maxfev=maxfev,
        xtol=xtol,
        target=target,
        confidence=confidence,
        increasing=increasing,
        integer=integer,
        y_range=y_range,
        prior=prior,
        method=method,
    )
    driver.run(
        search, f, workers=workers, vectorized=vectorized, checkpoint=checkpoint, progress=progress
    )
    return search.result()
