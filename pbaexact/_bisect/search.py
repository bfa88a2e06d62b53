"""The ask/tell form of `bisect`."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Self, overload

from pbaexact._bisect import report
from pbaexact._bisect.attendant import Attendant
from pbaexact._bisect.locators import PaperLocator, ShortLocator
from pbaexact._bisect.posterior import SteeringPosterior
from pbaexact._bisect.problem import RealProblem, read_goal, read_real_problem
from pbaexact._bisect.strategy import Narrowing, RealQuestion
from pbaexact._engine.arguments import NoiseLike, NoisePair
from pbaexact._engine.log import EventLog
from pbaexact._engine.result import Result
from pbaexact._engine.solver import Solver
from pbaexact._engine.strategy import Array
from pbaexact._exact.answers import Answers
from pbaexact._exact.engine import Engine
from pbaexact._exact.posterior import Posterior
from pbaexact._exact.priors import PriorLike
from pbaexact._numbers.backends import Backend, BackendNumber
from pbaexact._numbers.parsing import Number, read_confidence
from pbaexact._numbers.rational import Rational
from pbaexact._state.document import Document

_FLOAT_DIGITS = 17
_SPARE_DIGITS = 14  # a probe for rounding is this much finer than the tolerance, at most


class _Retracing(Narrowing):
    """Keeps its queries, which a run does not: their memory grows with the square of its length."""

    def __init__(self, problem: RealProblem) -> None:
        super().__init__(problem)
        self.queries: list[BackendNumber] = []

    def update_posterior(
        self, questions: RealQuestion, offset: int, answers: Sequence[int] | Array
    ) -> None:
        super().update_posterior(questions, offset, answers)
        if questions.attempt is None:
            self.queries.append(questions.points[0])


class _RealSpecification(NamedTuple):
    problem: RealProblem

    def new_strategy(self) -> Narrowing:
        return Narrowing(self.problem)

    def saved(self) -> Document:
        return self.problem.saved()


class Bisection(Solver[BackendNumber, int, Narrowing]):
    """`bisect` one answer at a time, confirmation included, with the same guarantee.

    Parameters
    ----------
    lo, hi, noise, xtol, rtol, maxfev, confidence, backend, prior, increasing
        As in `bisect`.

    Raises
    ------
    ValueError, TypeError
        If an argument is out of range or of the wrong kind.

    Examples
    --------
    >>> search = Bisection(0, 10, noise=0.1, xtol=0.01)
    >>> while not search.done:
    ...     search.tell(search.ask() >= 7.3)
    >>> search.result().success, round(search.result().x, 1)
    (True, 7.3)
    """

    KIND = "bisect"
    read_goal = staticmethod(read_goal)

    def __init__(
        self,
        lo: Number = 0,
        hi: Number = 1,
        *,
        noise: NoiseLike = None,
        xtol: Number | None = None,
        rtol: Number | None = None,
        maxfev: Number | None = None,
        confidence: Number = 0.95,
        backend: str | Backend = "auto",
        prior: PriorLike = None,
        increasing: bool = True,
    ) -> None:
        self._attendant = Attendant()
        self._problem = read_real_problem(lo, hi, noise, backend, prior, increasing)
        super().__init__(
            _RealSpecification(self._problem), read_goal(xtol, rtol, maxfev, confidence)
        )
        _ = self.log.strategy  # refuses a goal that is out of reach

    @overload
    def ask(self) -> BackendNumber: ...
    @overload
    def ask(self, n: int) -> list[BackendNumber]: ...
    def ask(self, n: int | None = None) -> "BackendNumber | list[BackendNumber]":
        """The point to try next, or a list of up to `n` points to try at once.

        If they are longer than floats, the working precision of mpmath and the like is raised from
        now until they are answered, as `bisect` would raise it.
        """
        asked = super().ask() if n is None else super().ask(n)
        if not self.done:
            self._attendant.begin(self.log, alone=n is None)
        return asked

    def tell(self, answer: object, at: object = None) -> None:
        """Record the answer at the point `at`, by default the one that `ask()` gives.

        An answer at a point that was not asked helps to steer, but cannot confirm a result.
        """
        super().tell(self._attendant.noted(answer, self.log, at), at)
        self._attendant.end_if_answered(self.log)

    def __getstate__(self) -> dict[str, object]:
        return {**super().__getstate__(), "_attendant": Attendant()}

    def accepts_questions(self) -> bool:
        """Always: once it is done, `ask()` goes on at the median, while the backend can."""
        if self.done and (engine := self.engine):
            engine.ask()
        return True

    def undo(self) -> int:
        """Take back the last answer, and return it. Its question is open again."""
        return int(super().undo())

    def result(self) -> Result[BackendNumber, Self]:
        """The outcome so far. Until the search is done, its status is `budget_exhausted`."""
        run, rates = self.log.strategy, None
        if isinstance(run.locator, ShortLocator) and run.locator.learning:
            below, above = run.locator.channel.below, run.locator.channel.above
            rates = (1 - below, 1 - above) if self._problem.inverted else (below, above)
        verdict = report.verdict(run, self.nfev)
        return Result(*verdict, nit=run.steps, nfev=self.nfev, search=self, rates=rates)

    def interval(self, confidence: Number = 0.95) -> tuple[BackendNumber, BackendNumber]:
        """As `Search.interval`, which trusts the noise. That of `result()` does not."""
        return report.trusting_interval(self.log.strategy, 1 - read_confidence(confidence))

    @property
    def posterior(self) -> Posterior | SteeringPosterior:
        """The belief that steers the search, with the methods of a `Posterior`."""
        run = self.log.strategy
        if isinstance(run.locator, PaperLocator):
            return run.locator.engine.posterior
        return SteeringPosterior(run.locator, run.exporter.number, run.steps)

    @property
    def answers(self) -> Answers:
        """The answers to the search's steps, oldest first, without those that confirm."""
        locator = self.log.strategy.locator
        if isinstance(locator, PaperLocator):
            return locator.engine.answers
        return locator.steps(self._problem.inverted)

    @property
    def queries(self) -> Sequence[BackendNumber]:
        """The query at which each of the `answers` was given. They are worked out at each use."""
        if engine := self.engine:
            return engine.queries
        return EventLog(partial(_Retracing, self._problem), self.log.events).strategy.queries

    @property
    def engine(self) -> Engine | None:
        """The paper's algorithm, if that is what chooses the queries."""
        locator = self.log.strategy.locator
        return locator.engine if isinstance(locator, PaperLocator) else None

    @property
    def digits(self) -> int:
        """How many significant digits of a point a person or a command needs."""
        needed = self.log.strategy.target.tolerance.significant_digits(self._problem.size)
        return max(_FLOAT_DIGITS, needed + _SPARE_DIGITS)

    @property
    def lo(self) -> Rational | float:
        return float("-inf") if self._problem.lo is None else self._problem.lo

    @property
    def hi(self) -> Rational | float:
        return float("inf") if self._problem.hi is None else self._problem.hi

    @property
    def noise(self) -> Rational | NoisePair | None:
        return self._problem.noise

    @property
    def backend(self) -> str:
        return str(self._problem.backend or "auto")

    def __repr__(self) -> str:
        return f"<Bisection of [{self.lo:.17g}, {self.hi:.17g}], {self.nfev:,} answers>"
