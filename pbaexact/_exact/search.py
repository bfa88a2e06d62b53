"""The paper's algorithm, a step at a time."""

from collections.abc import Iterable, Sequence, Sized
from typing import Self, TypeVar

from pbaexact._exact.answers import Answers, packed, read_answers, unpacked
from pbaexact._exact.engine import Engine, GivenNoise, brief_noise, read_engine, saved_noise
from pbaexact._exact.posterior import Posterior
from pbaexact._exact.priors import PriorLike
from pbaexact._exact.rule import Noise
from pbaexact._numbers.backends import Backend, BackendNumber
from pbaexact._numbers.formatting import brief, exact_text
from pbaexact._numbers.parsing import Number, read_count
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.wording import shown
from pbaexact._state.document import Document, FilePath, blamed_on, read_document, write_document

Value = TypeVar("Value")


def _one_for_each(values: Sequence[Value] | None, name: str, count: int) -> Sequence[Value | None]:
    if values is None:
        return [None] * count
    if isinstance(values, str) or not isinstance(values, Sized) or len(values) != count:
        raise ValueError(
            f"{name}={shown(values)} must have one entry for each of {count:,} answers"
        )
    return values


def _require_own_kind(document: Document, source: str) -> None:
    if document["kind"] != "search":
        raise ValueError(
            f"{source} holds a search of the kind {shown(document['kind'])}, and not a Search; "
            "open its file with pbaexact.load(path)"
        )


class Search:
    """Probabilistic bisection, a step at a time: `ask` at the median, then `tell` the answer.

    Under the exact backend every query is the exact median of the posterior. There is no stopping
    rule and no confirmation; `bisect` has those.

    Parameters
    ----------
    lo, hi : number, default 0 and 1
        The range that holds the root.
    noise : number or pair
        The chance of a wrong answer, from 0 to below 1/2. A pair is the chance of a false True
        and that of a false False, with a sum below 1.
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
        noise: GivenNoise,
        backend: str | Backend = "exact",
        prior: PriorLike = None,
        increasing: bool = True,
    ) -> None:
        self.engine = read_engine(lo, hi, noise, backend, prior, increasing)

    @classmethod
    def of(cls, engine: Engine) -> Self:
        """Return a search on an engine that exists already. The two share their answers."""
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
    def noise(self) -> Noise:
        """The declared chance of a wrong answer, or the declared pair."""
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
        """The point at which each answer was given, computed on demand and fastest in order.

        Examples
        --------
        >>> list(Search.replay([1, 1], noise=0.2).queries)
        [Fraction(1, 2), Fraction(5, 16)]
        """
        return self.engine.queries

    @property
    def noises(self) -> Sequence[Noise]:
        """The noise of each answer: its own, or else the declared one."""
        noises = [self.noise] * len(self.answers)
        for index, given in self.engine.circumstances.items():
            if given.noise is not None:
                noises[index] = given.noise
        return noises

    @property
    def digits(self) -> int:
        """Roughly, the number of significant digits that the answers have resolved."""
        return self.engine.digits()

    @property
    def posterior(self) -> Posterior:
        """The belief about the root now. Later answers do not change the object."""
        return self.engine.posterior

    def ask(self) -> BackendNumber:
        """Return the posterior's median: the next query, and the estimate of the root.

        Returns
        -------
        the backend's number

        Raises
        ------
        PrecisionExhausted
            If a backend of fixed precision has run out.
        """
        return self.engine.ask()

    def tell(
        self, answer: bool | int, at: Number | None = None, noise: GivenNoise | None = None
    ) -> None:
        """Take an answer. After an error, nothing has changed.

        Parameters
        ----------
        answer : bool, 0 or 1
        at : number, optional
            Any point of the range. By default it is the query that `ask` gives.
        noise : number or pair, optional
            This answer's own noise. By default it is the search's.

        Raises
        ------
        ValueError, TypeError
            For any other answer, a point outside the range, or an answer that is impossible
            because the noise is 0.
        PrecisionExhausted
            If the answer is at the median, and a backend of fixed precision has run out.

        Examples
        --------
        >>> search = Search(noise=("1/10", "1/5"))
        >>> search.tell(True, at="1/4")
        >>> search.posterior.pdf("1/10")
        Fraction(32, 11)
        """
        self.engine.tell(answer, at, noise)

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
        """Return an interval that holds the root at every step, with probability `confidence`.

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
        noise: GivenNoise,
        backend: str | Backend = "exact",
        prior: PriorLike = None,
        increasing: bool = True,
        at: Sequence[Number | None] | None = None,
        noises: Sequence[GivenNoise | None] | None = None,
    ) -> Self:
        """Return the search that was told these answers, in time close to linear in their number.

        Parameters
        ----------
        answers : iterable of bool
            Oldest first.
        lo, hi, noise, backend, prior, increasing
            As for `Search`.
        at, noises : sequences, optional
            For each answer, the `at` and the `noise` that `tell` would get, such as another
            search's `queries` and `noises`. The answers are then told one at a time.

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
        bits = read_answers(answers)
        if at is None and noises is None:
            search.engine.extend(bits)
            return search
        points = _one_for_each(at, "at", len(bits))
        own_noises = _one_for_each(noises, "noises", len(bits))
        for bit, point, own_noise in zip(bits, points, own_noises, strict=True):
            search.tell(bit, point, own_noise)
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
        """Read a search that `save` wrote. `pbaexact.load` opens a state file of any kind.

        Parameters
        ----------
        path : str or path

        Returns
        -------
        Search

        Raises
        ------
        ValueError
            If the file is damaged or of another kind.
        """
        document = read_document(path, "search", "bisect")
        _require_own_kind(document, str(path))
        with blamed_on(path):
            return cls.from_document(document)

    def to_document(self) -> Document:
        """Return the JSON object that `save` writes, less its envelope."""
        document: Document = {
            "kind": "search",
            "problem": self.engine.problem(),
            "answers": packed(bytes(self.answers)),
        }
        for index, (at, noise) in self.engine.circumstances.items():
            if at is not None:
                document.setdefault("points", []).append([index, exact_text(at)])
            if noise is not None:
                document.setdefault("noises", []).append([index, saved_noise(noise)])
        return document

    @classmethod
    def from_document(cls, document: Document) -> Self:
        """Return the search that `to_document` gave this object for."""
        _require_own_kind(document, "this document")
        names = "lo", "hi", "noise", "backend", "prior", "increasing"
        search = cls(**{name: document["problem"][name] for name in names})
        bits = unpacked(document["answers"])
        points = dict(document.get("points", []))
        noises = dict(document.get("noises", []))
        circumstances = {}
        for index in points.keys() | noises.keys():
            given = search.engine.read_circumstances(points.get(index), noises.get(index))
            circumstances[read_count(index, "index", 0, len(bits) - 1)] = given
        search.engine.restore(bits, circumstances)
        return search

    def __copy__(self) -> Self:
        return self.of(self.engine.truncated(len(self.answers)))

    def __repr__(self) -> str:
        return (
            f"Search({brief(self.lo)}, {brief(self.hi)}, noise={brief_noise(self.noise)}, "
            f"backend={self.backend!r}) after {len(self.answers):,} answers"
        )
