"""`bisect`, the main job."""

from collections.abc import Callable
from typing import Any

from pbaexact._bisect.search import Bisection
from pbaexact._engine import driver
from pbaexact._engine.arguments import NoiseLike
from pbaexact._engine.pool import Workers
from pbaexact._engine.result import Result
from pbaexact._exact.priors import PriorLike
from pbaexact._numbers.backends import Backend, BackendNumber
from pbaexact._numbers.parsing import Number
from pbaexact._state.document import FilePath


def bisect(
    oracle: Callable[[Any], object],
    lo: Number = 0,
    hi: Number = 1,
    *,
    noise: NoiseLike = None,
    xtol: Number | None = None,
    rtol: Number | None = None,
    maxfev: Number | None = None,
    confidence: Number = 0.95,
    backend: str | Backend = "auto",
    prior: PriorLike = None,
    increasing: bool = True,
    workers: Workers = 1,
    vectorized: bool = False,
    checkpoint: FilePath | None = None,
    progress: bool = False,
) -> Result[BackendNumber, Bisection]:
    """Find where an unreliable yes/no test of a real number turns true, to any number of digits.

    A success is wrong with chance at most 1 − `confidence`, whatever `noise` says. If `noise` is a
    number, that holds for any oracle that is no worse than a coin at each answer. Otherwise a
    success means that a true answer is likelier at the interval's right end than at its left.

    Parameters
    ----------
    oracle
        Takes x, and says True if x is at or above the root.
    lo, hi
        The range. Either end may be infinite.
    noise
        The chance of a wrong answer, a pair (chance of a false True, chance of a false False), or
        None to learn both.
    xtol, rtol
        The estimate comes within `xtol` of the root, or `rtol` times its size. The default is
        1e-12 × min(hi − lo, max(1, |x|)).
    maxfev
        The most calls. The default is four times what the tolerance should take.
    confidence
        The least chance that a success is right.
    backend
        "auto" gives the oracle floats if they resolve the tolerance, and short fractions if not.
        "exact", "mpmath", "float" and `Mpmath` ask at the paper's queries, in their own numbers.
    prior
        "log", a histogram (edges, weights) or a SciPy distribution: where to look first.
    increasing
        False for an oracle that says True below the root.
    workers
        A number of processes, or an `Executor`, to make several calls at once.
    vectorized
        The oracle takes an array of floats and returns an array of answers.
    checkpoint
        A file that keeps every answer. The same call resumes from it.
    progress
        Show a progress bar.

    Returns
    -------
    Result
        Its `search` is the `Bisection`.

    Raises
    ------
    ValueError, TypeError
        For a bad argument, before any call, or for an answer that is not True, False, 0 or 1.
        Any exception in mid-run carries the answers so far as its attribute `search`.

    References
    ----------
    M. Horstein, "Sequential transmission using noiseless feedback", 1963.

    Examples
    --------
    >>> import pbaexact as pba
    >>> oracle = pba.noisy(lambda x: x**2 >= 2, noise=0.1, rng=0)
    >>> result = pba.bisect(oracle, 1, 2, xtol="1e-40")
    >>> result.success, pba.digits(result.x, 30)
    (True, '1.41421356237309504880168872421')
    """
    search = Bisection(
        lo,
        hi,
        noise=noise,
        xtol=xtol,
        rtol=rtol,
        maxfev=maxfev,
        confidence=confidence,
        backend=backend,
        prior=prior,
        increasing=increasing,
    )
    try:
        driver.run(
            search,
            oracle,
            workers=workers,
            vectorized=vectorized,
            checkpoint=checkpoint,
            progress=progress,
        )
    except TypeError as error:
        if hasattr(error, "search") and not isinstance(search.result().x, float):
            error.add_note(
                "The oracle got a longer number than a float, as this tolerance or backend needs. "
                "If it needs floats, give a wider xtol, or backend='float'."
            )
        raise
    return search.result()
