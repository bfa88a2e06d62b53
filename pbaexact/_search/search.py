"""The paper's algorithm, a step at a time."""

from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import lru_cache
from typing import Any, Self

from pbaexact._numbers.backends import Backend, read_backend
from pbaexact._numbers.printing import brief, exact_text
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.reading import (
    MAX_ANSWERS,
    Number,
    read_answer,
    read_confidence,
    read_flag,
    read_range,
    shown,
)
from pbaexact._posterior.tracker import Tracker
from pbaexact._posterior.weights import most_exact_answers
from pbaexact._search.answers import Answers, opposite, packed, read_answers, unpacked
from pbaexact._search.posterior import Posterior
from pbaexact._search.priors import read_prior
from pbaexact._search.scale import Scale
from pbaexact._storage.document import Document, FilePath, blamed_on, read_document, write_document

MAX_NOISE_BITS = 3400  # a thousand digits


def _prepared(
    lo: Number, hi: Number, noise: Number, backend: str | Backend, prior: Any
) -> tuple[Scale, Tracker]:
    chosen = read_backend(backend)
    belief = read_prior(prior, *read_range(lo, hi))
    if reason := belief.refusal(chosen):
        raise ValueError(reason)
    chance = chosen.read_noise(noise)
    if chosen.unbounded and chance.reduced()[1].bit_length() > MAX_NOISE_BITS:
        raise ValueError(
            f"noise={shown(noise)} is past the limit of 1,000 digits; round it, "
            "or use backend=Mpmath(digits=...)"
        )
    return Scale(belief, chosen), Tracker(chance, chosen, belief.headroom)


# Reading the arguments costs as much as twenty answers, and many searches often share them.
_prepared_once = lru_cache(maxsize=16, typed=True)(_prepared)
_PLAIN = frozenset({int, float, str, Fraction, Rational, type(None)})


class Search:
    """Probabilistic bisection on [lo, hi]: `ask` at the median, then `tell` the answer.

    `noise` is the chance of a wrong answer. An answer of 1 means that the root is at or below the
    query; with `increasing=False` it means the opposite. `prior` is "log", a histogram
    (edges, weights) or a SciPy distribution.

    >>> search = Search(noise=0.2)
    >>> search.ask()
    Fraction(1, 2)
    >>> search.tell(1)
    >>> search.ask()
    Fraction(5, 16)
    """

    def __init__(
        self,
        lo: Number = 0,
        hi: Number = 1,
        *,
        noise: Number,
        backend: str | Backend = "exact",
        prior: Any = None,
        increasing: bool = True,
    ) -> None:
        arguments = lo, hi, noise, backend, prior
        plain = _PLAIN.issuperset(map(type, arguments))
        scale, blank = (_prepared_once if plain else _prepared)(*arguments)
        self._begin(scale, blank, not read_flag(increasing, "increasing"))

    def _begin(self, scale: Scale, blank: Tracker, inverted: bool) -> None:
        self._scale, self._tracker, self._inverted = scale, blank.truncated(0), inverted
        self._unbounded = scale.backend.unbounded
        self._limit = most_exact_answers(blank.weights) if self._unbounded else MAX_ANSWERS
        self._query: Any = None

    @property
    def lo(self) -> Any:
        return self._scale.prior.lo

    @property
    def hi(self) -> Any:
        return self._scale.prior.hi

    @property
    def noise(self) -> Any:
        return self._tracker.noise

    @property
    def backend(self) -> str:
        return str(self._scale.backend)

    @property
    def answers(self) -> Answers:
        """The answers so far, oldest first."""
        return Answers(self._tracker.answers, len(self._tracker.answers), self._inverted)

    @property
    def posterior(self) -> Posterior:
        return Posterior(self._tracker, self._scale)

    def ask(self) -> Any:
        """The posterior's median. Raises `PrecisionExhausted` once a fixed precision is spent."""
        query = self._query
        if query is None:
            tracker = self._tracker
            state = tracker.locate(len(tracker.answers))
            if not self._unbounded and state[2][1] < state[1].floor:
                raise tracker.exhausted(state[0])
            query = self._query = self._scale.query(tracker, state)
        return query

    def tell(self, answer: bool | int) -> None:
        """Take the answer at the query that `ask` gives."""
        bit = answer if answer is True or answer is False else read_answer(answer)
        if self._query is None and not self._unbounded:
            self.ask()
        answers = self._tracker.answers
        if len(answers) >= self._limit:
            raise self._too_many(len(answers) + 1)
        self._query = None
        answers.append(bit ^ self._inverted)

    def undo(self) -> int:
        """Take back the last answer, and return it."""
        if not self._tracker.answers:
            raise ValueError("there is no answer to undo")
        last = self.answers[-1]
        self._query = None
        self._tracker = self._tracker.truncated(len(self._tracker.answers) - 1)
        return last

    def interval(self, confidence: Number = 0.95) -> tuple[Any, Any]:
        """Holds the root at every step at once, with probability `confidence` or more.

        That is so for any fixed root, if no answer is wrong more often than `noise` says. It is
        the hull of the points whose density is above 1 − confidence times the prior's.
        """
        return self.posterior._hull(1 - read_confidence(confidence))

    @classmethod
    def replay(
        cls,
        answers: Iterable[bool | int],
        lo: Number = 0,
        hi: Number = 1,
        *,
        noise: Number,
        backend: str | Backend = "exact",
        prior: Any = None,
        increasing: bool = True,
    ) -> Self:
        """The search that was told these answers, in time close to linear in their number."""
        search = cls(lo, hi, noise=noise, backend=backend, prior=prior, increasing=increasing)
        search._extend(read_answers(answers))
        return search

    def _extend(self, bits: bytes, advance: Callable[[int], object] | None = None) -> None:
        tracker = self._tracker
        if len(tracker.answers) + len(bits) > self._limit:
            raise self._too_many(len(tracker.answers) + len(bits))
        self._query = None
        tracker.answers += opposite(bits) if self._inverted else bits
        if advance or not self._unbounded:
            tracker.locate(len(tracker.answers), advance)

    def _too_many(self, count: int) -> ValueError:
        return ValueError(
            f"{count:,} answers are past the limit of {self._limit:,} "
            f"for backend={self.backend!r} at noise={brief(self.noise)}"
        )

    def save(self, path: FilePath) -> None:
        """Write the search to a small JSON file, atomically."""
        write_document(path, self.to_document())

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Read a saved search, or the search within a checkpoint of `bisect`."""
        document = read_document(path, "search", "bisect")
        with blamed_on(path):
            return cls.from_document(document)

    def to_document(self) -> Document:
        """The JSON object that `save` writes, less its envelope."""
        return {
            "kind": "search",
            "problem": self._problem(),
            "answers": packed(bytes(self.answers)),
        }

    @classmethod
    def from_document(cls, document: Document) -> Self:
        problem = document["problem"]
        search = cls(
            **{name: problem[name] for name in ("lo", "hi", "noise", "prior", "increasing")},
            backend=document.get("backend", problem["backend"]),
        )
        search._extend(unpacked(document["answers"]))
        return search

    def _problem(self) -> Document:
        return {
            "lo": exact_text(self.lo),
            "hi": exact_text(self.hi),
            "noise": exact_text(self.noise),
            "backend": self.backend,
            "prior": self._scale.prior.saved(),
            "increasing": not self._inverted,
        }

    def _emptied(self) -> Self:
        """A new search with the same arguments, at a fraction of the cost of reading them."""
        other = object.__new__(type(self))
        other._begin(self._scale, self._tracker, self._inverted)
        return other

    def _depth(self) -> float:
        """The bits resolved: log2 of twice the density at the median, over the prior's."""
        _, median, position, _ = self._tracker.locate(len(self._tracker.answers))
        return median.depth(position)

    def _on_backend(self, backend: str | Backend) -> Self:
        return self.replay(self.answers, **{**self._arguments(), "backend": backend})

    def _arguments(self) -> dict[str, Any]:
        return {
            "lo": self.lo,
            "hi": self.hi,
            "noise": self.noise,
            "backend": self.backend,
            "prior": self._scale.prior,
            "increasing": not self._inverted,
        }

    def __getstate__(self) -> tuple[dict[str, Any], bytes]:
        return self._arguments(), bytes(self.answers)

    def __setstate__(self, state: tuple[dict[str, Any], bytes]) -> None:
        Search.__init__(self, **state[0])
        self._extend(state[1])

    def __repr__(self) -> str:
        return (
            f"Search({brief(self.lo)}, {brief(self.hi)}, noise={brief(self.noise)}, "
            f"backend={self.backend!r}) after {len(self.answers):,} answers"
        )
