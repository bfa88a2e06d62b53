"""One run on [0, 1] with a known root."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from pbaexact._engine.progress import progress_bar
from pbaexact._exact.answers import Answers
from pbaexact._exact.engine import Engine, read_engine
from pbaexact._exact.known_root import known_run
from pbaexact._exact.search import Search
from pbaexact._experiments.lies import (
    Liar,
    NoiseFunction,
    VaryingNoise,
    fixed_liar,
    lie_bytes,
    read_any_true_noise,
)
from pbaexact._experiments.oracles import Seed
from pbaexact._numbers.backends import Backend, BackendNumber, PrecisionExhausted
from pbaexact._numbers.parsing import Number, read_count, read_number, to_fraction
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.records import Record
from pbaexact._numbers.wording import shown

_STRIDE = 100  # answers between two reports of progress


@dataclass(frozen=True, repr=False)
class Simulation(Record):
    """The result of `simulate`.

    Attributes
    ----------
    x, error : the backend's numbers
        The estimate, and |x − root|.
    search : Search
        The search that made it, which can go on.
    answers : sequence of int

    Examples
    --------
    >>> run = simulate("1/3", 0, 2)
    >>> run.x, run.error, list(run.answers)
    (Fraction(3, 8), Fraction(1, 24), [1, 0])
    """

    x: BackendNumber
    error: BackendNumber
    search: Search = field(compare=False)

    @property
    def answers(self) -> Answers:
        return self.search.answers


def read_root(root: Number) -> Rational:
    point = read_number(root, "root")
    if not 0 <= point <= 1:
        raise ValueError(f"root={shown(root)} must lie between 0 and 1")
    return point


def answer_in_turn(engine: Engine, root: Rational, liar: Liar, indices: range) -> None:
    """Answer the engine's next queries about `root`, one at a time."""
    nearest = float(root)
    for index in indices:
        query = engine.ask()
        # Any other float is on the same side of the root as of the float nearest to it.
        truth = query > nearest if type(query) is float and query != nearest else root <= query
        engine.tell(truth != liar(index, query))


def _answer_at_once(
    engine: Engine, root: Rational, lies: bytes, advance: Callable[[int], object]
) -> None:
    """Give all the answers, or none if they can be found only in turn."""
    if not engine.backend.unbounded:
        return
    run = known_run(engine.tracker.weights, root, lies, advance)
    # A rounded query may fall on either side of a root that the exact query hits.
    if engine.backend.exports_unchanged or not run.hit_root:
        engine.extend(run.answers)
        engine.tracker.adopt(len(lies), run.quantile_map)


def simulate(
    root: Number,
    noise: Number,
    n: int,
    *,
    true_noise: Number | NoiseFunction | None = None,
    backend: str | Backend = "exact",
    rng: Seed = None,
    progress: bool = False,
) -> Simulation:
    """The run of a `Search` on `noisy(lambda x: x >= root, true_noise, rng=rng)`, but far faster.

    Parameters
    ----------
    root : number
        In [0, 1], which is the range.
    noise : number
        The chance of a wrong answer that the search is given.
    n : int
        The number of answers.
    true_noise : number or function, optional
        The real chance, by default `noise`. A function takes the query and the root, and the run
        is then computed an answer at a time.
    backend : str or Mpmath, default "exact"
    rng : optional
        Anything that `numpy.random.default_rng` takes.
    progress : bool, default False
        Show a progress bar on standard error.

    Returns
    -------
    Simulation

    Raises
    ------
    PrecisionExhausted
        If a backend of fixed precision runs out. Its `search` has the answers so far.
    ValueError
        If an argument is out of range.

    Examples
    --------
    >>> simulate("1/3", 0.1, 10_000, rng=0).error < 10**-300
    True
    """
    engine, point = read_engine(0, 1, noise, backend), read_root(root)
    count, generator = read_count(n, "n", 0, engine.limit), np.random.default_rng(rng)
    chance = read_any_true_noise(true_noise, engine.noise)
    with progress_bar(progress, count, "answers") as advance:
        if isinstance(chance, VaryingNoise):
            liar = chance.liar(generator.random(count), point)
        else:
            liar = fixed_liar(lies := lie_bytes(generator, chance, count))
            _answer_at_once(engine, point, lies, advance)
        try:
            for start in range(len(engine.answers), count, _STRIDE):
                indices = range(count)[start : start + _STRIDE]
                answer_in_turn(engine, point, liar, indices)
                advance(len(indices))
        except PrecisionExhausted as error:
            vars(error)["search"] = Search.of(engine)
            raise
    x = engine.posterior.median()
    return Simulation(x, engine.backend.export(abs(to_fraction(x) - point), 0), Search.of(engine))
