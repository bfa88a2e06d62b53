"""The exact engine, for the rest of the package. `Search` is its public interface."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Protocol, Self, TypeAlias, TypedDict, cast

from pbaexact._exact import rule
from pbaexact._exact.answers import Answers, Queries, opposite
from pbaexact._exact.posterior import EnginePosterior, Posterior
from pbaexact._exact.priors import Prior, PriorLike, read_prior
from pbaexact._exact.rule import Noise
from pbaexact._exact.tracker import MedianTracker, Scale
from pbaexact._exact.tree import Circumstances, TreeTracker
from pbaexact._numbers.backends import Backend, BackendNumber, read_backend
from pbaexact._numbers.formatting import brief, exact_text
from pbaexact._numbers.parsing import (
    Number,
    is_irrational,
    is_pair,
    read_answer,
    read_confidence,
    read_flag,
    read_number,
    read_pair,
    read_range,
    read_rational,
    to_fraction,
)
from pbaexact._numbers.rational import HALF, Rational
from pbaexact._numbers.wording import argument, either, setting, shown

AnyTracker: TypeAlias = MedianTracker | TreeTracker
# A user gives one number or a pair.
GivenNoise: TypeAlias = Number | Sequence[Number]

MAX_NOISE_BITS = 3400  # This is a thousand digits.


class Arguments(TypedDict):
    lo: Number
    hi: Number
    noise: GivenNoise
    backend: str | Backend
    prior: PriorLike
    increasing: bool


def read_rates(noise: GivenNoise, backend: Backend) -> Noise:
    """Read one noise or a pair, as this backend can take it."""
    rates: Noise
    if is_pair(noise):
        rates = read_pair(cast(Sequence[Number], noise), "noise", backend.read_rate)
    else:
        rates = backend.read_noise(cast(Number, noise))
    longest = max(rate.reduced()[1].bit_length() for rate in rule.as_pair(rates))
    if backend.unbounded and longest > MAX_NOISE_BITS:
        fixed = either("backend=Mpmath(digits=...)", "--backend mpmath:DIGITS")
        raise ValueError(
            f"{argument('noise', noise)} is past the limit of 1,000 digits; "
            f"round it, or use {fixed}"
        )
    return rates


def _is_a_coins(noise: GivenNoise) -> bool:
    """Return whether both answers are possible, with chances that do not depend on the root."""
    pair = cast(Sequence[Number], noise if is_pair(noise) else (noise, noise))
    if len(pair) != 2 or any(map(is_irrational, pair)):
        return False
    false_one, false_zero = (read_number(rate, "noise") for rate in pair)
    return bool(0 < false_one < 1 and false_one + false_zero == 1)


def brief_noise(noise: Noise) -> str:
    if isinstance(noise, tuple):
        return f"({brief(noise[0])}, {brief(noise[1])})"
    return brief(noise)


def saved_noise(noise: Noise) -> str | list[str]:
    return list(map(exact_text, noise)) if isinstance(noise, tuple) else exact_text(noise)


def _mirrored(noise: Noise, inverted: bool) -> Noise:
    """Return the noise of the opposite answers if `inverted`, where a false 1 is a false 0."""
    if inverted and isinstance(noise, tuple):
        return noise[1], noise[0]
    return noise


class Engine:
    """A posterior and its answers. `read_engine` makes one from a user's arguments.

    Answers and noises go in and come out as the oracle has them. With `inverted`, the tracker
    holds their opposites.
    """

    __slots__ = ("_past", "_query", "_unbounded", "inverted", "tracker")

    def __init__(self, tracker: AnyTracker, inverted: bool) -> None:
        self.tracker = tracker
        self.inverted = inverted
        self._unbounded = tracker.backend.unbounded
        self._query: BackendNumber | None = None  # This is the median, once it has been asked for.
        self._past: AnyTracker | None = None  # This finds past queries.

    @property
    def prior(self) -> Prior:
        return self.tracker.scale.prior

    @property
    def backend(self) -> Backend:
        return self.tracker.backend

    @property
    def noise(self) -> Noise:
        return _mirrored(self.tracker.noise, self.inverted)

    @property
    def limit(self) -> int:
        """The most answers that it can hold."""
        return self.tracker.limit

    @property
    def answers(self) -> Answers:
        return Answers(self.tracker.answers, len(self.tracker.answers), self.inverted)

    @property
    def queries(self) -> Sequence[BackendNumber]:
        # The fork is kept, so that `queries[i]` for one i after another steps on.
        if self._past is None or self._past.answers is not self.tracker.answers:
            self._past = self.tracker.fork()
        return Queries(self._past.query_number, len(self.tracker.answers))

    @property
    def circumstances(self) -> dict[int, Circumstances]:
        """By their index, the answers that were not given at the median with the declared noise."""
        if isinstance(self.tracker, MedianTracker):
            return {}
        return {index: self._mirror(given) for index, given in self.tracker.circumstances.items()}

    def _mirror(self, given: Circumstances) -> Circumstances:
        if given.noise is None:
            return given
        return Circumstances(given.at, _mirrored(given.noise, self.inverted))

    @property
    def posterior(self) -> Posterior:
        return EnginePosterior(self)

    def ask(self) -> BackendNumber:
        """Return the median. Raise `PrecisionExhausted` once a fixed precision has run out."""
        query = self._query
        if query is None:
            tracker = self.tracker
            state = tracker.locate(len(tracker.answers))
            if state.exhausted and not self._unbounded:
                raise tracker.out_of_precision(state.count)
            query = self._query = tracker.query(state)
        return query

    def tell(
        self, answer: object, at: Number | None = None, noise: GivenNoise | None = None
    ) -> None:
        """Take an answer, by default at the median and with the declared noise."""
        bit = read_answer(answer)
        if self.inverted:
            bit = 1 - bit
        if at is not None or noise is not None:
            given = self.read_circumstances(at, noise)
            if at is not None and self._is_median(at):
                given = Circumstances(None, given.noise)
            if given != Circumstances():
                self._tell_tree(bit, given)
                return
        if self._query is None and not self._unbounded:
            self.ask()  # This raises if the precision has run out.
        tracker = self.tracker
        answers = tracker.answers
        if len(answers) >= tracker.limit:
            raise self._too_many(len(answers) + 1, tracker)
        self._query = None
        answers.append(bit)

    def read_circumstances(self, at: Number | None, noise: GivenNoise | None) -> Circumstances:
        point = None if at is None else read_rational(at, "at")
        if point is not None and not self.prior.lo <= point <= self.prior.hi:
            raise ValueError(
                f"{argument('at', at)} is outside the range "
                f"{brief(self.prior.lo)} to {brief(self.prior.hi)}"
            )
        return Circumstances(point, None if noise is None else self._read_own_noise(noise))

    def _read_own_noise(self, noise: GivenNoise) -> Noise | None:
        """Read one answer's noise. Return None if it is the declared one."""
        # A whole search cannot have a coin's noise, but one answer can. It changes no density.
        if _is_a_coins(noise):
            return HALF
        rates = read_rates(noise, self.backend)
        return None if rule.as_pair(rates) == rule.as_pair(self.noise) else rates

    def _is_median(self, at: Number) -> bool:
        """Return whether `at` is the query that `ask` gives, which stands for the exact median."""
        tracker = self.tracker
        state = tracker.locate(len(tracker.answers))
        if state.exhausted and not self._unbounded:
            return False
        query = self.ask()
        if at is query:
            return True
        point = read_number(at, "at")
        if point == to_fraction(query):
            return True
        # A float may also mean its shortest decimal.
        return isinstance(query, float) and point == read_number(query, "at")

    def _tell_tree(self, bit: int, given: Circumstances) -> None:
        """Take an answer as the tracker holds it, with its circumstances as the oracle has them."""
        tracker = self.tracker
        count = len(tracker.answers)
        if isinstance(tracker, MedianTracker):
            tracker = TreeTracker(tracker.truncated(count))
        if count >= tracker.limit:
            raise self._too_many(count + 1, tracker)
        if given.at is None and not self._unbounded:
            self.ask()  # This raises if the precision has run out.
        self._query = None
        tracker.append(bit, self._mirror(given))
        self.tracker = tracker

    def extend(self, bits: bytes) -> None:
        """Take many answers at the median, a byte each."""
        tracker = self.tracker
        count = len(tracker.answers) + len(bits)
        if count > tracker.limit:
            raise self._too_many(count, tracker)
        self._query = None
        tracker.answers += opposite(bits) if self.inverted else bits
        # A fixed precision must report now if it runs out. Otherwise the work can wait.
        if isinstance(tracker, MedianTracker) and not self._unbounded:
            tracker.locate(count)

    def restore(self, bits: bytes, circumstances: Mapping[int, Circumstances]) -> None:
        """Take the `answers` and `circumstances` of an engine with the same arguments."""
        held = opposite(bits) if self.inverted else bits
        done = 0
        for index in sorted(circumstances):
            self.extend(bits[done:index])
            self._tell_tree(held[index], circumstances[index])
            done = index + 1
        self.extend(bits[done:])

    def undo(self) -> int:
        if not self.tracker.answers:
            raise ValueError("there is no answer to undo")
        last = self.answers[-1]
        self._query = None
        self.tracker = self.truncated(len(self.tracker.answers) - 1).tracker
        return last

    def _too_many(self, count: int, tracker: AnyTracker) -> ValueError:
        if isinstance(tracker, TreeTracker):
            kind = "a search with an answer at another point or with a noise of its own"
        else:
            kind = argument("backend", str(self.backend))
        return ValueError(
            f"{count:,} answers are past the limit of {tracker.limit:,} "
            f"for {kind} at {setting('noise', brief_noise(self.noise))}"
        )

    def view(self) -> Self:
        """Return an engine that shares this one's tracker, and so must be told nothing."""
        return type(self)(self.tracker, self.inverted)

    def truncated(self, count: int) -> Self:
        """Return a copy with the first `count` answers."""
        tracker = self.tracker
        if isinstance(tracker, TreeTracker) and count <= len(tracker.before.answers):
            tracker = tracker.before
        return type(self)(tracker.truncated(count), self.inverted)

    def blank(self) -> Self:
        """Return a copy with no answers, at a fraction of the cost of reading the arguments."""
        return self.truncated(0)

    def depth(self) -> float:
        """Return the bits resolved: log2 of twice the density at the median, over the prior's."""
        return self.tracker.locate(len(self.tracker.answers)).depth()

    def digits(self) -> int:
        """Return the significant digits that the run has resolved, roughly."""
        return math.ceil((self.tracker.headroom + max(0.0, self.depth())) * math.log10(2))

    def interval(self, confidence: Number) -> tuple[BackendNumber, BackendNumber]:
        return self.posterior.likelihood_interval(1 - read_confidence(confidence))

    def mass_outside(self, left: Rational, median: Rational, right: Rational) -> float:
        """Return roughly the posterior's mass outside [left, right], which holds the median."""
        return self.tracker.mass_outside(left, median, right)

    def problem(self) -> dict[str, object]:
        """Return the arguments as JSON. `read_engine(**problem)` reads them back."""
        return {
            "lo": exact_text(self.prior.lo),
            "hi": exact_text(self.prior.hi),
            "noise": saved_noise(self.noise),
            "backend": str(self.backend),
            "prior": self.prior.saved(),
            "increasing": not self.inverted,
        }

    def arguments(self) -> Arguments:
        """Return the arguments with which `read_engine` makes a blank copy."""
        return Arguments(
            lo=self.prior.lo,
            hi=self.prior.hi,
            noise=self.noise,
            backend=str(self.backend),
            prior=self.prior,
            increasing=not self.inverted,
        )

    def __reduce__(self) -> tuple[object, ...]:
        return _restored, (self.arguments(), bytes(self.answers), self.circumstances)


def _restored(
    arguments: Arguments, bits: bytes, circumstances: Mapping[int, Circumstances]
) -> Engine:
    engine = read_engine(**arguments)
    engine.restore(bits, circumstances)
    return engine


class HasEngine(Protocol):
    """A `Search`, or a `Bisection`, which has no engine if its queries are not the paper's."""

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


def _blank_tracker(
    lo: Number,
    hi: Number,
    noise: GivenNoise,
    backend: str | Backend,
    prior: PriorLike,
    inverted: bool,
) -> MedianTracker:
    scale = Scale(read_prior(prior, *read_range(lo, hi)), read_backend(backend))
    if reason := scale.prior.refusal(scale.backend):
        raise ValueError(reason)
    return MedianTracker(scale, _mirrored(read_rates(noise, scale.backend), inverted))


# Reading the arguments costs as much as twenty answers, and many searches often share them.
_cached_blank_tracker = lru_cache(maxsize=16, typed=True)(_blank_tracker)
_SAFE_TO_CACHE = frozenset({int, float, str, bool, Fraction, Rational, type(None)})


def read_engine(
    lo: Number,
    hi: Number,
    noise: GivenNoise,
    backend: str | Backend = "exact",
    prior: PriorLike = None,
    increasing: bool = True,
) -> Engine:
    """Return an engine with no answers, from the arguments of `Search`."""
    inverted = not read_flag(increasing, "increasing")
    arguments = lo, hi, noise, backend, prior, inverted
    if _SAFE_TO_CACHE.issuperset(map(type, arguments)):
        tracker = _cached_blank_tracker(*arguments)  # type: ignore[arg-type]
    else:
        tracker = _blank_tracker(*arguments)
    return Engine(tracker.truncated(0), inverted)
