"""The paper's algorithm, a step at a time."""

from collections.abc import Iterable
from typing import Any, Self

from pbaexact._numbers.backends import Backend
from pbaexact._numbers.printing import brief
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.reading import Number
from pbaexact._search.answers import Answers, packed, read_answers, unpacked
from pbaexact._search.engine import Arguments, Engine, read_engine, replayed
from pbaexact._search.posterior import Posterior
from pbaexact._search.priors import PriorLike
from pbaexact._storage.document import Document, FilePath, blamed_on, read_document, write_document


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
        prior: PriorLike = None,
        increasing: bool = True,
    ) -> None:
        self.engine = read_engine(lo, hi, noise, backend, prior, increasing)

    @classmethod
    def of(cls, engine: Engine) -> Self:
        """The face of an engine that exists already. The two share their answers."""
        search = object.__new__(cls)
        search.engine = engine
        return search

    @property
    def lo(self) -> Rational:
        return self.engine.prior.lo

    @property
    def hi(self) -> Rational:
        return self.engine.prior.hi

    @property
    def noise(self) -> Rational:
        return self.engine.noise

    @property
    def backend(self) -> str:
        return str(self.engine.backend)

    @property
    def answers(self) -> Answers:
        """The answers so far, oldest first."""
        return self.engine.answers

    @property
    def posterior(self) -> Posterior:
        return self.engine.posterior

    def ask(self) -> Any:
        """The posterior's median. Raises `PrecisionExhausted` once a fixed precision is spent."""
        return self.engine.ask()

    def tell(self, answer: bool | int) -> None:
        """Take the answer at the query that `ask` gives."""
        self.engine.tell(answer)

    def undo(self) -> int:
        """Take back the last answer, and return it."""
        return self.engine.undo()

    def interval(self, confidence: Number = 0.95) -> tuple[Any, Any]:
        """Holds the root at every step at once, with probability `confidence` or more.

        That is so for any fixed root, if no answer is wrong more often than `noise` says. It is
        the hull of the points whose density is above 1 − confidence times the prior's.
        """
        return self.engine.interval(confidence)

    @classmethod
    def replay(
        cls,
        answers: Iterable[bool | int],
        lo: Number = 0,
        hi: Number = 1,
        *,
        noise: Number,
        backend: str | Backend = "exact",
        prior: PriorLike = None,
        increasing: bool = True,
    ) -> Self:
        """The search that was told these answers, in time close to linear in their number."""
        search = cls(lo, hi, noise=noise, backend=backend, prior=prior, increasing=increasing)
        search.engine.extend(read_answers(answers))
        return search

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
            "problem": self.engine.problem(),
            "answers": packed(bytes(self.answers)),
        }

    @classmethod
    def from_document(cls, document: Document) -> Self:
        problem = document["problem"]
        search = cls(
            **{name: problem[name] for name in ("lo", "hi", "noise", "prior", "increasing")},
            backend=document.get("backend", problem["backend"]),
        )
        search.engine.extend(unpacked(document["answers"]))
        return search

    def __getstate__(self) -> tuple[Arguments, bytes]:
        return self.engine.arguments(), bytes(self.answers)

    def __setstate__(self, state: tuple[Arguments, bytes]) -> None:
        self.engine = replayed(*state)

    def __repr__(self) -> str:
        return (
            f"Search({brief(self.lo)}, {brief(self.hi)}, noise={brief(self.noise)}, "
            f"backend={self.backend!r}) after {len(self.answers):,} answers"
        )
