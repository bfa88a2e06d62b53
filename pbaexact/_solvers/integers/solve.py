"""Runs a search over integers against an oracle."""

from collections.abc import Callable
from typing import Any

from pbaexact._core.result import Result
from pbaexact._numbers.reading import Number, require_callable
from pbaexact._solvers.integers.search import KIND, IntegerSearch, read_goal
from pbaexact._solvers.session import session
from pbaexact._storage.document import FilePath, blamed_on, read_resumable


def _resumed(fresh: IntegerSearch, path: FilePath | None) -> IntegerSearch:
    if path is None or not (document := read_resumable(path, KIND, fresh.to_document()["problem"])):
        return fresh
    with blamed_on(path):
        return IntegerSearch.from_document(document)


def bisect_integers(
    oracle: Callable[[int], Any],
    lo: Number,
    hi: Number,
    *,
    noise: Any = None,
    confidence: Number = 0.95,
    maxfev: Number | None = None,
    prior: Any = None,
    increasing: bool = True,
    checkpoint: FilePath | None = None,
    progress: bool = False,
) -> Result[Any, IntegerSearch]:
    """The smallest integer in [lo, hi] whose true answer is 1, from answers that can be wrong.

    A success has posterior probability at least `confidence`, and every run ends. `oracle(k)`
    gives True, False or SKIP. `noise`, `prior` and `increasing` are those of `IntegerSearch`.
    `maxfev` limits the calls, those in `checkpoint` included. That file keeps every answer, and
    the same call resumes from it.

    >>> import random
    >>> rng = random.Random(0)
    >>> result = bisect_integers(lambda k: k >= 700 and rng.random() < 0.3, 0, 1000)
    >>> result.x, result.success
    (700, True)
    """
    require_callable(oracle, "oracle")
    _, budget = read_goal(confidence, maxfev)
    fresh = IntegerSearch(lo, hi, noise=noise, prior=prior, increasing=increasing)
    search = _resumed(fresh, checkpoint)
    calls = len(search.answers), budget
    with session(lambda: search, search.to_document, checkpoint, progress, calls) as answered:
        while not search.finished(confidence, budget):
            candidate = search.ask()
            search.tell(oracle(candidate), candidate)
            if answered:
                answered()
    return search.result(confidence)
