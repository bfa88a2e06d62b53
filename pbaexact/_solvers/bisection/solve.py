"""`bisect`, the main job."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from pbaexact._core.result import Result
from pbaexact._numbers.backends import EXACT, FLOAT, GROWING, Backend, read_backend
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.printing import exact_text
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.reading import (
    Number,
    read_confidence,
    read_count,
    read_range,
    require_callable,
)
from pbaexact._posterior import rule
from pbaexact._search.priors import read_prior
from pbaexact._search.search import Search
from pbaexact._solvers.bisection.attempt import Attempt
from pbaexact._solvers.bisection.report import result_of
from pbaexact._solvers.bisection.run import Run
from pbaexact._solvers.bisection.tolerance import Tolerance, read_tolerance
from pbaexact._solvers.precision import oracle_precision
from pbaexact._solvers.session import session
from pbaexact._storage.document import Document, FilePath, blamed_on, read_resumable

_BUDGET_MULTIPLE = 4
_NATS_FOR_BAD_LUCK = 10


def bisect(
    oracle: Callable[[Any], Any],
    lo: Number = 0,
    hi: Number = 1,
    *,
    noise: Number,
    xtol: Number | None = None,
    rtol: Number | None = None,
    maxfev: int | None = None,
    confidence: Number = 0.95,
    backend: str | Backend = "auto",
    prior: Any = None,
    increasing: bool = True,
    checkpoint: FilePath | None = None,
    progress: bool = False,
) -> Result[Any, Search]:
    """Find the root of an oracle that says True at or above it, and is wrong with chance `noise`.

    The chance of a success whose interval misses the root is at most 1 − `confidence`, whatever
    noise was declared, for any oracle no worse than a coin.

    The estimate comes within `xtol` of the root (1e-12 of the range by default) or `rtol` times
    its size. `maxfev` bounds all calls, and defaults to four times what capacity needs.
    `backend="auto"` gives the oracle floats if they resolve the tolerance, and fractions if not.
    With `checkpoint`, a path, the run is saved as it goes and a rerun resumes it.

    >>> import pbaexact as pba
    >>> oracle = pba.noisy(lambda x: x**2 >= 2, noise=0.1, rng=0)
    >>> result = pba.bisect(oracle, 1, 2, noise=0.1, xtol="1e-40")
    >>> result.success, pba.digits(result.x, 30)
    (True, '1.41421356237309504880168872421')
    """
    require_callable(oracle, "oracle")
    belief = read_prior(prior, *read_range(lo, hi))
    tolerance, certainty = read_tolerance(xtol, rtol, belief), read_confidence(confidence)
    automatic = isinstance(backend, str) and backend == "auto"
    numbers = _automatic_backend(tolerance) if automatic else read_backend(backend)
    search = Search(lo, hi, noise=noise, backend=numbers, prior=belief, increasing=increasing)
    may_outgrow = automatic and not belief.refusal(GROWING)
    run = Run(search, [], tolerance, 1 - certainty, numbers, may_outgrow)
    usual = _usual_calls(run, certainty, bounded=not (numbers.unbounded or may_outgrow))
    budget = _budget(maxfev, usual, search.engine.limit)

    problem: Document = {}
    if checkpoint is not None:
        problem = {
            **search.engine.problem(),
            "backend": "auto" if automatic else search.backend,
            "xtol": exact_text(tolerance.xtol),
            "rtol": exact_text(tolerance.rtol),
            "confidence": exact_text(certainty),
        }
        if saved := read_resumable(checkpoint, "bisect", problem):
            with blamed_on(checkpoint):
                run.search = Search.from_document(saved)
                steps = len(run.search.answers)
                run.attempts = [Attempt.restored(one, steps) for one in saved["confirmations"]]

    snapshot, calls = partial(_snapshot, run, problem), (run.calls, int(min(usual, budget)))
    with (
        session(lambda: run.search, snapshot, checkpoint, progress, calls) as answered,
        oracle_precision(numbers, run.bits),
    ):
        ending = run.finish(oracle, budget, answered or (lambda: None))
    return result_of(run, ending, certainty)


def _automatic_backend(tolerance: Tolerance) -> Backend:
    choices = [FLOAT, EXACT, GROWING] if tolerance.suits_floats() else [EXACT, GROWING, FLOAT]
    return next((backend for backend in choices if not tolerance.prior.refusal(backend)), FLOAT)


def _usual_calls(run: Run, confidence: Rational, *, bounded: bool) -> float:
    """What capacity needs to narrow the posterior and to confirm both ends."""
    nats = run.tolerance.nats()
    if bounded:
        nats = min(nats, run.numbers.exported_bits(0) * math.log(2))
    nats += 2 * (math.log(2) - log_abs(1 - confidence)) + _NATS_FOR_BAD_LUCK
    return nats / max(rule.capacity(run.search.noise), 1e-300)


def _budget(maxfev: int | None, usual: float, limit: int) -> int:
    if maxfev is not None:
        return read_count(maxfev, "maxfev", 0, limit)
    if usual > limit:
        raise ValueError(
            f"this tolerance takes about {usual:.2g} calls at this noise, past the limit of "
            f"{limit:,}; give a wider xtol or rtol, or set maxfev"
        )
    return min(limit, math.ceil(_BUDGET_MULTIPLE * usual))


def _snapshot(run: Run, problem: Document) -> Document:
    # Attempts first: the search may move on meanwhile, and they must not be ahead of it.
    confirmations = [attempt.saved() for attempt in run.attempts[:]]
    search = run.search
    return {
        **search.to_document(),
        "kind": "bisect",
        "problem": problem,
        "backend": search.backend,
        "confirmations": confirmations,
    }
