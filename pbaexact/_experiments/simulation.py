"""One run with a known root."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from pbaexact._engine.progress import progress_bar
from pbaexact._exact.answers import Answers
from pbaexact._exact.chain import Progress, known_run
from pbaexact._exact.engine import Engine, GivenNoise, read_engine
from pbaexact._exact.priors import PriorLike
from pbaexact._exact.search import Search
from pbaexact._exact.tracker import MedianTracker
from pbaexact._experiments.oracles import (
    NoiseFunction,
    Oracle,
    Seed,
    draw_lies,
    oracle_with_lies,
    oracle_with_varying_noise,
    read_true_noise,
)
from pbaexact._numbers.backends import Backend, BackendNumber, PrecisionExhausted
from pbaexact._numbers.formatting import brief
from pbaexact._numbers.interop import explain_conversion
from pbaexact._numbers.logarithms import log_quotient
from pbaexact._numbers.parsing import Number, read_count, read_rational, read_real, to_fraction
from pbaexact._numbers.rational import HALF, ONE, ZERO, Rational
from pbaexact._numbers.records import Record
from pbaexact._numbers.wording import argument, shown

# This gives the next query of a search.
Policy: TypeAlias = Callable[[Search], Number]

_ANSWERS_PER_REPORT = 100
_GUARD_BITS = 64  # A query all but never comes this much nearer to the root than a run resolves.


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


def most_bits_resolved(engine: Engine, count: int) -> float:
    """Return the significant bits that so many answers at the median resolve at best."""
    tracker = engine.tracker
    nats = max(log_quotient(one.favoured, one.unit) for one in tracker.weights)
    return tracker.headroom + count * nats / math.log(2)


def read_root(root: Number, engine: Engine, bits: float) -> Rational:
    """Read a root in the engine's range. An irrational one is evaluated to more than `bits`."""
    if not engine.backend.unbounded:
        bits = engine.backend.exported_bits(0)
    point = read_real(root, "root", bits)
    lo, hi = engine.prior.lo, engine.prior.hi
    if not lo <= point <= hi:
        raise ValueError(f"{argument('root', root)} must lie between {brief(lo)} and {brief(hi)}")
    return point


def answer_and_noise(oracle: Oracle, query: BackendNumber) -> tuple[object, GivenNoise | None]:
    """Call the oracle. Return its answer, and that answer's noise if it gave one."""
    try:
        reply = oracle(query)
    except TypeError as error:
        explain_conversion(error, query)
        raise
    if not isinstance(reply, tuple | list):
        return reply, None
    if len(reply) != 2:
        raise ValueError(f"the oracle gave {shown(reply)}, and not an answer or (answer, noise)")
    return reply[0], reply[1]


def answer_in_turn(
    engine: Engine, oracle: Oracle, count: int, policy: Policy | None = None
) -> None:
    """Ask the oracle `count` times, at the median or where the policy says."""
    for _ in range(count):
        if policy is None:
            at, query = None, engine.ask()
        else:
            at, query = _chosen_query(engine, policy)
        answer, noise = answer_and_noise(oracle, query)
        engine.tell(answer, at, noise)


def _chosen_query(engine: Engine, policy: Policy) -> tuple[Number, BackendNumber]:
    """Return the policy's point as it gave it, and as the backend's kind of number."""
    before = engine.answers
    at = policy(Search.of(engine))
    if engine.answers != before:
        raise ValueError(
            "the policy changed the search's answers. It must only return the next query; "
            "to look ahead, tell a copy.copy(search)"
        )
    return at, engine.tracker.exported(read_rational(at, "the policy's query"), len(before))


def _answer_at_once(engine: Engine, root: Rational, lies: bytes, progress: Progress) -> None:
    """Give all the answers, or none if they can be found only in turn."""
    tracker, backend = engine.tracker, engine.backend
    if not (backend.unbounded and isinstance(tracker, MedianTracker)):
        return
    if engine.prior.flat:
        level = tracker.scale.level(root, tracker.arithmetic(0))
        run = known_run(tracker.weights, level, lies, progress)
        # A rounded query may fall on either side of a root that the exact query hits.
        is_certain = backend.exports_unchanged or not run.hit_root
    else:
        # The level is rounded. If points on both sides of it get the same answers, so does it.
        bits = math.ceil(most_bits_resolved(engine, len(lies))) + _GUARD_BITS
        level = tracker.scale.level(root, backend.arithmetic(bits))
        margin = HALF**bits
        run = known_run(tracker.weights, max(level - margin, ZERO), lies, progress)
        other = known_run(tracker.weights, min(level + margin, ONE), lies)
        is_certain = run.answers == other.answers
    if is_certain:
        engine.extend(run.answers)
        tracker.adopt(len(lies), run.quantile_map)


def simulate(
    root: Number,
    noise: GivenNoise,
    n: int,
    *,
    true_noise: GivenNoise | NoiseFunction | None = None,
    lo: Number = 0,
    hi: Number = 1,
    prior: PriorLike = None,
    backend: str | Backend = "exact",
    rng: Seed = None,
    progress: bool = False,
) -> Simulation:
    """Run a `Search` on `noisy(lambda x: x >= root, true_noise, rng=rng)`, but far faster.

    Parameters
    ----------
    root : number
        A point of the range. A constant such as `mpmath.euler` and a SymPy expression are
        evaluated to more digits than the run can resolve.
    noise : number or pair
        The noise that the search is given.
    n : int
        The number of answers.
    true_noise : number, pair or function, optional
        The real noise, by default `noise`. A function takes the query and the root, and the run
        is then computed an answer at a time.
    lo, hi, prior, backend
        As for `Search`.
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
    engine = read_engine(lo, hi, noise, backend, prior)
    count = read_count(n, "n", 0, engine.limit)
    real_noise = read_true_noise(true_noise, engine.noise)
    generator = np.random.default_rng(rng)
    point = read_root(root, engine, most_bits_resolved(engine, count))
    with progress_bar(progress, count, "answers") as advance:
        if callable(real_noise):
            oracle = oracle_with_varying_noise(point, real_noise, generator.random(count))
        else:
            lies = draw_lies(generator, real_noise, count)
            oracle = oracle_with_lies(point, lies)
            _answer_at_once(engine, point, lies, advance)
        try:
            for done in range(len(engine.answers), count, _ANSWERS_PER_REPORT):
                batch = min(_ANSWERS_PER_REPORT, count - done)
                answer_in_turn(engine, oracle, batch)
                advance(batch)
        except PrecisionExhausted as error:
            vars(error)["search"] = Search.of(engine)
            raise
    x = engine.posterior.median()
    distance = engine.backend.export(abs(to_fraction(x) - point), 0)
    return Simulation(x, distance, Search.of(engine))
