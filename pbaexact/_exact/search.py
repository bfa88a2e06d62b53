"""The paper's algorithm, a step at a time."""

from collections.abc import Iterable, Sequence
from typing import Self

import pbaexact
from pbaexact._exact.answers import Answers, packed, read_answers, unpacked
from pbaexact._exact.engine import Arguments, Engine, read_engine, replayed
from pbaexact._exact.posterior import Posterior
from pbaexact._exact.priors import PriorLike
from pbaexact._numbers.backends import Backend, BackendNumber
from pbaexact._numbers.formatting import brief
from pbaexact._numbers.parsing import Number
from pbaexact._numbers.rational import Rational
from pbaexact._state.document import Document, FilePath, blamed_on, read_document, write_document


class Search:
    """Probabilistic bisection, a step at a time: `ask` at the median, then `tell` the answer.

    Under the exact backend every query is the exact median of the posterior. There is no stopping
    rule and no confirmation; `bisect` has those.

    Parameters
    ----------
    lo, hi : number, default 0 and 1
        The range that holds the root.
    noise : number
        The chance of a wrong answer, from 0 to below 1/2.
    backend : {"exact", "mpmath", "float"} or Mpmath, default "exact"
        The kind of number that it computes with and hands out.
    prior : "log", (edges, weights) or a SciPy distribution, optional
        Where to look first. By default every point is equally likely.
    increasing : bool, default True
        Whether an answer of 1 means that the root is at or below the query, not above it.

    Raises
    ------
    ValueError, TypeError
        If an argument cannot be read, or the backend cannot carry the range or the prior.

    References
    ----------
    .. [1] M. Horstein, "Sequential transmission using noiseless feedback", IEEE Transactions on
       Information Theory 9(3), 1963.
    .. [2] R. Waeber, P. I. Frazier and S. G. Henderson, "Bisection search with noisy responses",
       SIAM Journal on Control and Optimization 51(3), 2013.

    Examples
    --------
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
        """The lower end of the range."""
        return self.engine.prior.lo

    @property
    def hi(self) -> Rational:
        """The upper end of the range."""
        return self.engine.prior.hi

    @property
    def noise(self) -> Rational:
        """The declared chance of a wrong answer."""
        return self.engine.noise

    @property
    def backend(self) -> str:
        """The backend's name, such as "exact" or "mpmath:50"."""
        return str(self.engine.backend)

    @property
    def answers(self) -> Answers:
        """The answers so far, oldest first."""
        return self.engine.answers

    @property
    def queries(self) -> Sequence[BackendNumber]:
        """The query at which each answer was given, computed on demand and fastest in order.

        Examples
        --------
        >>> list(Search.replay([1, 1], noise=0.2).queries)
        [Fraction(1, 2), Fraction(5, 16)]
        """
        return self.engine.queries

    @property
    def posterior(self) -> Posterior:
        """The belief about the root now. Later answers do not change the object."""
        return self.engine.posterior

    def ask(self) -> BackendNumber:
        """The posterior's median: the next query, and the estimate of the root.

        Returns
        -------
        the backend's number

        Raises
        ------
        PrecisionExhausted
            If a backend of fixed precision has run out.
        """
        return self.engine.ask()

    def tell(self, answer: bool | int) -> None:
        """Take the answer at the query that `ask` gives. After an error, nothing has changed.

        Parameters
        ----------
        answer : bool, 0 or 1

        Raises
        ------
        ValueError, TypeError
            For any other answer.
        PrecisionExhausted
            If a backend of fixed precision has run out.
        """
        self.engine.tell(answer)

    def undo(self) -> int:
        """Take back the last answer.

        Returns
        -------
        int
            That answer.

        Raises
        ------
        ValueError
            If there is none.
        """
        return self.engine.undo()

    def interval(self, confidence: Number = 0.95) -> tuple[BackendNumber, BackendNumber]:
        """Holds the root at every step at once, with probability `confidence` or more.

        That is so for any fixed root, if no answer is wrong more often than `noise` says. It is
        the hull of the points whose density is above 1 − confidence times the prior's.

        Parameters
        ----------
        confidence : number, default 0.95
            Between 0 and 1.

        Returns
        -------
        (left, right)
            In the backend's numbers.

        Examples
        --------
        >>> Search.replay([1, 1], noise=0.1).interval()
        (Fraction(0, 1), Fraction(1, 2))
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
        """The search that was told these answers, in time close to linear in their number.

        Parameters
        ----------
        answers : iterable of bool
            Oldest first.
        lo, hi, noise, backend, prior, increasing
            As for `Search`.

        Returns
        -------
        Search

        Raises
        ------
        PrecisionExhausted
            If a backend of fixed precision has run out.

        Examples
        --------
        >>> Search.replay([1, 1], noise=0.2).ask()
        Fraction(25, 128)
        """
        search = cls(lo, hi, noise=noise, backend=backend, prior=prior, increasing=increasing)
        search.engine.extend(read_answers(answers))
        return search

    def save(self, path: FilePath) -> None:
        """Write the search to a small JSON file. A crash leaves the old file whole.

        Parameters
        ----------
        path : str or path

        Raises
        ------
        ValueError
            If the prior is a SciPy distribution, which a file cannot hold.
        """
        write_document(path, self.to_document())

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Read a saved search, or the search within a checkpoint of `bisect`.

        Parameters
        ----------
        path : str or path

        Returns
        -------
        Search
            For a checkpoint in the current format it is a `Bisection`, which has the same members.

        Raises
        ------
        ValueError
            If the file is damaged or of another kind.
        """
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
        """The search that `to_document` gave this object for."""
        if "log" in document:
            return pbaexact.Bisection.from_document(document)  # type: ignore[return-value]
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
