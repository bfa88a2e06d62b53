"""The paper's algorithm, a step at a time, for the rest of the package. `Search` is its face."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache, partial
from typing import Protocol, Self, TypedDict

from pbaexact._exact import shape
from pbaexact._exact.answers import Answers, opposite
from pbaexact._exact.computed import Computed
from pbaexact._exact.posterior import Posterior
from pbaexact._exact.priors import Prior, PriorLike, read_prior
from pbaexact._exact.scale import Scale
from pbaexact._exact.tracker import Snapshot, Tracker
from pbaexact._exact.weights import most_exact_answers
from pbaexact._numbers.backends import Backend, BackendNumber, read_backend
from pbaexact._numbers.formatting import brief, exact_text
from pbaexact._numbers.parsing import (
    MAX_ANSWERS,
    Number,
    read_answer,
    read_confidence,
    read_flag,
    read_range,
)
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.wording import argument, shown

MAX_NOISE_BITS = 3400  # a thousand digits


class Arguments(TypedDict):
    lo: Number
    hi: Number
    noise: Number
    backend: str | Backend
    prior: PriorLike
    increasing: bool


class _Queries(Computed[BackendNumber]):
    def __reduce__(self) -> tuple[object, ...]:
        return list, (list(self),)  # the tracker's stacks are nested too deep to pickle


class Engine:
    """A posterior that is asked at its median. `read_engine` makes one from a user's arguments.

    Answers go in and come out as the oracle gives them. With `inverted`, `tracker` holds their
    opposites. It takes at most `limit` of them.
    """

    __slots__ = ("_past", "_query", "_scale", "_unbounded", "inverted", "limit", "tracker")

    def __init__(self, scale: Scale, tracker: Tracker, inverted: bool) -> None:
        self._scale, self.tracker, self.inverted = scale, tracker, inverted
        self._unbounded = scale.backend.unbounded
        self.limit = most_exact_answers(tracker.weights) if self._unbounded else MAX_ANSWERS
        self._query: BackendNumber | None = None
        self._past: Tracker | None = None

    @property
    def prior(self) -> Prior:
        return self._scale.prior

    @property
    def backend(self) -> Backend:
        return self._scale.backend

    @property
    def noise(self) -> Rational:
        return self.tracker.noise

    @property
    def answers(self) -> Answers:
        return Answers(self.tracker.answers, len(self.tracker.answers), self.inverted)

    @property
    def queries(self) -> _Queries:
        # The fork is kept, so that `queries[i]` for one i after another steps on.
        if self._past is None or self._past.answers is not self.tracker.answers:
            self._past = self.tracker.fork()
        return _Queries(partial(self._scale.query_after, self._past), len(self.tracker.answers))

    @property
    def posterior(self) -> Posterior:
        return Posterior(self.tracker, self._scale)

    def ask(self) -> BackendNumber:
        """The median. Raises `PrecisionExhausted` once a fixed precision is spent."""
        query = self._query
        if query is None:
            tracker = self.tracker
            state = tracker.locate(len(tracker.answers))
            if state.spent and not self._unbounded:
                raise tracker.exhausted(state.count)
            query = self._query = self._scale.query(tracker, state)
        return query

    def tell(self, answer: object) -> None:
        bit = answer if answer is True or answer is False else read_answer(answer)
        if self._query is None and not self._unbounded:
            self.ask()
        answers = self.tracker.answers
        if len(answers) >= self.limit:
            raise self._too_many(len(answers) + 1)
        self._query = None
        answers.append(bit ^ self.inverted)

    def extend(self, bits: bytes, advance: Callable[[int], object] | None = None) -> None:
        """Take many answers, a byte each. `advance` hears how many have been worked through."""
        tracker = self.tracker
        if len(tracker.answers) + len(bits) > self.limit:
            raise self._too_many(len(tracker.answers) + len(bits))
        self._query = None
        tracker.answers += opposite(bits) if self.inverted else bits
        if advance or not self._unbounded:
            tracker.locate(len(tracker.answers), advance)

    def undo(self) -> int:
        if not self.tracker.answers:
            raise ValueError("there is no answer to undo")
        last = self.answers[-1]
        self._query = None
        self.tracker = self.tracker.truncated(len(self.tracker.answers) - 1)
        return last

    def _too_many(self, count: int) -> ValueError:
        return ValueError(
            f"{count:,} answers are past the limit of {self.limit:,} "
            f"for backend={str(self.backend)!r} at noise={brief(self.noise)}"
        )

    def blank(self) -> Self:
        """A twin with no answers, at a fraction of the cost of reading the arguments."""
        return type(self)(self._scale, self.tracker.truncated(0), self.inverted)

    def query_of(self, state: Snapshot) -> BackendNumber:
        """The query in a state of `tracker`."""
        return self._scale.query(self.tracker, state)

    def depth(self) -> float:
        """The bits resolved: log2 of twice the density at the median, over the prior's."""
        return self.tracker.locate(len(self.tracker.answers)).depth()

    def level(self, x: Rational) -> Rational:
        """The prior's mass at or below x, to the precision that the answers call for."""
        return self._scale.level(x, self._scale.arithmetic(self.tracker, len(self.answers)))

    def interval(self, confidence: Number) -> tuple[BackendNumber, BackendNumber]:
        """The hull of the points whose density is above 1 − confidence times the prior's."""
        risk, scale = 1 - read_confidence(confidence), self._scale
        tracker, count = self.tracker.fork(), len(self.tracker.answers)
        order = tracker.order(count)
        least = shape.least_rank_above(risk, count, tracker.weights)
        dense = [i for i, rank in enumerate(shape.ranks(order, tracker.answers)) if rank >= least]

        def edge(index: int, bound: Rational) -> BackendNumber:
            if 0 <= index < len(order):
                return scale.query_after(tracker, order[index])
            return scale.exported(bound, self.tracker, count)

        return edge(dense[0] - 1, self.prior.lo), edge(dense[-1], self.prior.hi)

    def mass_outside(self, left: Rational, x: Rational, right: Rational) -> float:
        """Roughly, the posterior's mass outside [left, right], where x is the median."""
        prior, state = self.prior, self.tracker.walked(len(self.tracker.answers))
        zoom = state.depth() * math.log(2)
        return sum(
            0.5 - self.tracker.mass_within(state, side, prior.log_mass(*span) + zoom)
            for side, span in enumerate([(left, x), (x, right)])
            if span[side] != (prior.lo, prior.hi)[side]
        )

    def problem(self) -> dict[str, object]:
        """The arguments as JSON. `read_engine(**problem)` reads them back."""
        return {
            "lo": exact_text(self.prior.lo),
            "hi": exact_text(self.prior.hi),
            "noise": exact_text(self.noise),
            "backend": str(self.backend),
            "prior": self.prior.saved(),
            "increasing": not self.inverted,
        }

    def arguments(self) -> Arguments:
        """Those of `read_engine`, for a twin."""
        prior = self.prior
        return Arguments(
            lo=prior.lo,
            hi=prior.hi,
            noise=self.noise,
            backend=str(self.backend),
            prior=prior,
            increasing=not self.inverted,
        )

    def __reduce__(self) -> tuple[object, ...]:
        return replayed, (self.arguments(), bytes(self.answers))


class HasEngine(Protocol):
    """A `Search`, or a `Bisection`, which has none if its queries are not the paper's."""

    @property
    def engine(self) -> Engine | None: ...


def engine_of(search: HasEngine) -> Engine:
    if not hasattr(search, "engine"):
        raise TypeError(
            f"search={shown(search)} is not a Search or a Bisection; a result has one as .search"
        )
    if search.engine is None:
        raise ValueError(
            "this search ran with backend='auto', whose queries are not the paper's medians; "
            "run bisect with a noise and with backend='exact', 'mpmath' or 'float'"
        )
    return search.engine


def replayed(arguments: Arguments, bits: bytes) -> Engine:
    engine = read_engine(**arguments)
    engine.extend(bits)
    return engine


def _prepared(
    lo: Number, hi: Number, noise: Number, backend: str | Backend, prior: PriorLike
) -> tuple[Scale, Tracker]:
    chosen = read_backend(backend)
    belief = read_prior(prior, *read_range(lo, hi))
    if reason := belief.refusal(chosen):
        raise ValueError(reason)
    chance = chosen.read_noise(noise)
    if chosen.unbounded and chance.reduced()[1].bit_length() > MAX_NOISE_BITS:
        raise ValueError(
            f"{argument('noise', noise)} is past the limit of 1,000 digits; round it, "
            "or use backend=Mpmath(digits=...)"
        )
    return Scale(belief, chosen), Tracker(chance, chosen, belief.headroom)


# Reading the arguments costs as much as twenty answers, and many searches often share them.
_prepared_once = lru_cache(maxsize=16, typed=True)(_prepared)
_PLAIN = frozenset({int, float, str, Fraction, Rational, type(None)})


def read_engine(
    lo: Number,
    hi: Number,
    noise: Number,
    backend: str | Backend = "exact",
    prior: PriorLike = None,
    increasing: bool = True,
) -> Engine:
    """An engine with no answers, from the arguments of `Search`."""
    arguments = lo, hi, noise, backend, prior
    plain = _PLAIN.issuperset(map(type, arguments))
    scale, blank = (_prepared_once if plain else _prepared)(*arguments)  # type: ignore[arg-type]
    return Engine(scale, blank.truncated(0), not read_flag(increasing, "increasing"))
