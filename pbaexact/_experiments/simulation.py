"""One run on [0, 1] with a known root."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pbaexact._experiments.oracles import draw_lies
from pbaexact._numbers.backends import Backend
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.reading import Number, read_count, read_noise, read_number, shown
from pbaexact._numbers.records import Record
from pbaexact._posterior.known_root import known_run
from pbaexact._progress import progress_bar
from pbaexact._search.answers import Answers
from pbaexact._search.search import Search

_BATCH = 1 << 20


@dataclass(frozen=True, repr=False)
class Simulation(Record):
    """The estimate `x`, its `error` |x − root|, and the `search` that made it."""

    x: Any
    error: Any
    search: Search = field(compare=False)

    @property
    def answers(self) -> Answers:
        return self.search.answers


def read_root(root: Number) -> Rational:
    point = read_number(root, "root")
    if not 0 <= point <= 1:
        raise ValueError(f"root={shown(root)} must lie between 0 and 1")
    return point


def read_true_noise(true_noise: Number | None, declared: Rational) -> Rational:
    return declared if true_noise is None else read_noise(true_noise, "true_noise", coin=True)


def lie_bytes(generator: np.random.Generator, noise: Rational, count: int) -> bytes:
    sizes = (min(_BATCH, count - start) for start in range(0, count, _BATCH))
    return b"".join(draw_lies(generator, noise, size).tobytes() for size in sizes)


def answer_in_turn(search: Search, root: Rational, lies: bytes) -> None:
    """Answer the search's next queries about `root`, one at a time."""
    nearest = float(root)
    for lie in lies:
        query = search.ask()
        if type(query) is float and query != nearest:
            search.tell((query > nearest) != lie)
        else:
            search.tell((read_number(query, "query") >= root) != lie)


def _answer_all(
    search: Search, root: Rational, lies: bytes, advance: Callable[[int], object]
) -> None:
    engine = search.engine
    if engine.backend.unbounded:
        run = known_run(engine.tracker.weights, root, lies, advance)
        # A rounded query may fall on either side of a root that the exact query hits.
        if engine.backend.exports_unchanged or not run.hit_root:
            engine.extend(run.answers)
            engine.tracker.adopt(len(lies), run.quantile_map)
            return
    for start in range(0, len(lies), 100):
        answer_in_turn(search, root, lies[start : start + 100])
        advance(100)


def simulate(
    root: Number,
    noise: Number,
    n: int,
    *,
    true_noise: Number | None = None,
    backend: str | Backend = "exact",
    rng: Any = None,
    progress: bool = False,
) -> Simulation:
    """The run of a `Search` on `noisy(lambda x: x >= root, true_noise, rng=rng)`, but far faster.

    `true_noise` is `noise` unless given. A fixed precision that runs out raises
    `PrecisionExhausted`.

    >>> simulate("1/3", 0.1, 10_000, rng=0).error < 10**-300
    True
    """
    search, point = Search(noise=noise, backend=backend), read_root(root)
    count = read_count(n, "n", 0, search.engine.limit)
    lies = lie_bytes(np.random.default_rng(rng), read_true_noise(true_noise, search.noise), count)
    with progress_bar(progress, count, "steps") as advance:
        _answer_all(search, point, lies, advance)
    x = search.posterior.median()
    return Simulation(x, search.engine.backend.export(abs(read_number(x, "x") - point), 0), search)
