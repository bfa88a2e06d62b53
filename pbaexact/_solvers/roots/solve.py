"""`find_root`: a `RootSearch` run to its end on a Python function."""

from collections.abc import Callable
from typing import Any

from pbaexact._core.result import Result
from pbaexact._numbers.reading import Number, require_callable
from pbaexact._solvers.roots.problem import LARGEST
from pbaexact._solvers.roots.search import RootSearch
from pbaexact._solvers.session import session
from pbaexact._storage.document import FilePath

_PLAIN = (float, int)


def find_root(
    f: Callable[[Any], Any],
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
    checkpoint: FilePath | None = None,
    progress: bool = False,
) -> Result[Any, RootSearch]:
    """Where the mean of the noisy function `f` crosses `target`, between `lo` and `hi`.

    If the mean crosses once and each call has fresh noise, the result's interval holds the root
    with probability `confidence` or more. That is proved for symmetric noise, for an `f` with two
    outcomes, and for any `f` within a declared `y_range`; otherwise it is approximate.

    Args:
        f: Takes a float, or an int with `integer`, and returns a number or a boolean.
        maxfev: The most calls to make. Without `xtol`, spending them with the root bracketed is
            a success.
        xtol: Stop once the whole interval is within this distance of the estimate.
        increasing: Whether the mean rises through the target. None finds out.
        integer: Find the first whole number at which the mean has reached the target.
        y_range: The least and the greatest value that `f` can return.
        method: "auto", "power-one" or "batched". All report the same kind of interval.
        checkpoint: A file that keeps every value. A rerun resumes from it, and may change
            `maxfev` and `xtol`.
        progress: Show a progress bar.

    An exception that interrupts the run carries the samples so far as its attribute `search`.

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
        method=method,
    )
    search.resume(checkpoint)
    calls = search.nfev, search.state.goals[-1].maxfev
    with session(lambda: search, search.state.document, checkpoint, progress, calls) as answered:
        _sample(f, search, answered)
    return search.result()


def _sample(f: Callable[[Any], Any], search: RootSearch, report: Callable[[], None] | None) -> None:
    """`search.tell(f(search.ask()))` until done, with as little work per call as can be."""
    state = search.state
    record, read_value = state.ys.append, state.problem.read_value
    least, most = state.problem.y_range or (-LARGEST, LARGEST)
    while points := search.pending():
        state.expect(points)
        for x in points:
            y = f(x)
            record(y if isinstance(y, _PLAIN) and least <= y <= most else read_value(y, x))
            if report:
                report()
