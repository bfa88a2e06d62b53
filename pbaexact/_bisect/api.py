"""`bisect`, its ask/tell form `Bisection`, and the problem that both solve."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self, overload

from pbaexact._bisect.domain import Domain, read_domain
from pbaexact._bisect.endings import Ending
from pbaexact._bisect.goal import read_goal
from pbaexact._bisect.locators import DyadicLocator, PaperLocator
from pbaexact._bisect.messages import status_and_message
from pbaexact._bisect.posterior import SteeringPosterior
from pbaexact._bisect.precision import AskTellPrecision, Auto
from pbaexact._bisect.strategy import BisectStrategy, Role
from pbaexact._engine import driver
from pbaexact._engine.pool import Workers
from pbaexact._engine.result import Result
from pbaexact._engine.solver import Solver
from pbaexact._engine.strategy import Questions
from pbaexact._exact.answers import Answers
from pbaexact._exact.engine import Engine, read_engine, saved_noise
from pbaexact._exact.posterior import Posterior
from pbaexact._exact.priors import PriorLike
from pbaexact._numbers.backends import Backend, BackendNumber, read_backend
from pbaexact._numbers.formatting import exact_text
from pbaexact._numbers.interop import explain_conversion
from pbaexact._numbers.parsing import (
    NoiseLike,
    NoisePair,
    Number,
    read_confidence,
    read_flag,
    read_noise_or_pair,
    to_fraction,
)
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.wording import argument, option
from pbaexact._state.document import Document, FilePath
from pbaexact._stats.axes import Interval

# This many digits tell any two floats apart.
_DISTINCT_FLOAT_DIGITS = 17
# A test's points, and a probe for rounding, are at most this many digits finer than the tolerance.
_SPARE_DIGITS = 14
# Ends that are fewer spacings of floats apart than this were not tested as floats.
_LEAST_FLOAT_SPACINGS = 16


@dataclass(frozen=True)
class BisectProblem:
    """The arguments that never change.

    `noise` is one chance, a pair (false True, false False), or None. `paper` is an engine with no
    answers, if the steps are the paper's queries.
    """

    domain: Domain
    noise: Rational | NoisePair | None
    backend: Backend
    increasing: bool
    paper: Engine | None

    def new_strategy(self) -> BisectStrategy:
        return BisectStrategy(self.domain, self.noise, self.backend, self.increasing, self.paper)

    def saved(self) -> Document:
        domain = self.domain
        return {
            "lo": "-inf" if domain.lo is None else exact_text(domain.lo),
            "hi": "inf" if domain.hi is None else exact_text(domain.hi),
            "noise": None if self.noise is None else saved_noise(self.noise),
            "backend": str(self.backend),
            "prior": "log" if domain.logarithmic else domain.prior and domain.prior.saved(),
            "increasing": self.increasing,
        }


def read_problem(
    lo: Number,
    hi: Number,
    noise: NoiseLike,
    backend: str | Backend,
    prior: PriorLike,
    increasing: bool,
) -> BisectProblem:
    domain = read_domain(lo, hi, prior)
    is_auto = isinstance(backend, str) and backend == Auto.name
    numbers = Auto() if is_auto else read_backend(backend)
    chances = read_noise_or_pair(noise, numbers.read_noise)
    increasing = read_flag(increasing, "increasing")
    paper = None
    if domain.prior and not is_auto:
        if isinstance(chances, Rational):
            paper = read_engine(*domain.ends, chances, numbers, domain.prior, increasing)
        elif not numbers.holds(domain.size) or not numbers.holds(domain.ends.width):
            raise ValueError(domain.prior.refusal(numbers))
    return BisectProblem(domain, chances, numbers, increasing, paper)


class Bisection(Solver[BackendNumber, int, BisectStrategy]):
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
    problem: BisectProblem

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
        problem = read_problem(lo, hi, noise, backend, prior, increasing)
        super().__init__(problem, read_goal(xtol, rtol, maxfev, confidence))
        self._precision = AskTellPrecision()
        # Making the strategy refuses a goal that is out of reach.
        _ = self.log.strategy

    def __getstate__(self) -> dict[str, object]:
        return {**super().__getstate__(), "_precision": AskTellPrecision()}

    def __repr__(self) -> str:
        return f"<Bisection of [{self.lo:.17g}, {self.hi:.17g}], {self.nfev:,} answers>"

    @overload
    def ask(self) -> BackendNumber: ...
    @overload
    def ask(self, n: int) -> list[BackendNumber]: ...
    def ask(self, n: int | None = None) -> "BackendNumber | list[BackendNumber]":
        """Return the point to try next, or a list of up to `n` points to try at once.

        If they are longer than floats, the working precision of mpmath and the like is raised from
        now until they are answered, as `bisect` would raise it.

        Raises
        ------
        RuntimeError
            If the search is `done`. `ask(n)` then gives an empty list.
        """
        asked = super().ask() if n is None else super().ask(n)
        questions = self._open_questions()
        self._precision.raise_for(questions)
        if n is None and len(questions) == 1:
            return self._precision.watched(questions[0])
        return asked

    def tell(self, answer: object, at: object = None) -> None:
        """Record the answer at the point `at`, by default the one that `ask()` gives.

        An answer at a point that was not asked helps to steer, but cannot confirm a result.
        """
        if at is None:
            # This issues the question, if it was never asked for.
            super().ask()
        x = None if at is None else self.log.strategy.read_point(at)
        slots = (slot for slot in self.log.unanswered() if x is None or slot.point == x)
        question = next((slot.batch.questions for slot in slots), None)
        super().tell(self._precision.noted(answer, question), at)
        if not self._open_questions():
            self._precision.raise_for([])

    def _open_questions(self) -> list[Questions[BackendNumber]]:
        return [] if self.done else [batch.questions for batch in self.log.open if batch.missing]

    def undo(self) -> int:
        """Take back the last answer, and return it. Its question is open again."""
        return int(super().undo())

    def result(self) -> Result[BackendNumber, Self]:
        """Return the outcome so far. Until the search is done, its status is `budget_exhausted`."""
        run = self.log.strategy
        ending = run.ending()
        x, interval = self._estimate(ending)
        return Result(
            run.guard.export(x),
            interval,
            *status_and_message(run, ending),
            nit=len(run.step_answers),
            nfev=self.nfev,
            search=self,
            rates=self._learned_rates(),
        )

    def _estimate(self, ending: Ending) -> tuple[Rational, tuple[BackendNumber, BackendNumber]]:
        run = self.log.strategy
        attempts, domain = run.attempts, run.domain
        if attempts.claim:
            bracket = attempts.claim.bracket
            x = bracket.at(0.5)
            if ending in (Ending.ERRATIC, Ending.OUT_OF_FLOAT_RANGE):
                bracket = domain.ends
            elif attempts.rounding:
                bracket = domain.bracket(x, attempts.rounding.error)
            return x, self._exported(bracket)
        x = run.locator.median()
        if self.noise is not None and not attempts.failures:
            return x, self._likelihood_interval(self._locators_posterior(), run.risk)
        # A failure discredits the posterior, and one with learned rates has earned no credit yet.
        bracket = attempts.last_passed(run.risk)
        return x if bracket.clipped(x) == x else bracket.at(0.5), self._exported(bracket)

    def _exported(self, bracket: Interval) -> tuple[BackendNumber, BackendNumber]:
        run = self.log.strategy
        lo, hi = map(run.guard.export, bracket)
        in_floats = isinstance(lo, float) and isinstance(hi, float) and self.backend == Auto.name
        if in_floats and hi - lo < _LEAST_FLOAT_SPACINGS * math.ulp(hi):
            # The goal was loosened after the test, so the ends must be rounded outward.
            lo, hi = math.nextafter(lo, -math.inf), math.nextafter(hi, math.inf)
        return self._with_infinite_ends(lo, hi)

    def _with_infinite_ends(
        self, lo: BackendNumber, hi: BackendNumber
    ) -> tuple[BackendNumber, BackendNumber]:
        """Extend an interval that reaches as far as an infinite range is searched."""
        domain = self.problem.domain
        if domain.lo is None and 2 * lo < domain.ends.lo:
            lo = -math.inf
        if domain.hi is None and 2 * hi > domain.ends.hi:
            hi = math.inf
        return lo, hi

    def _learned_rates(self) -> tuple[float, float] | None:
        locator = self.log.strategy.locator
        if not isinstance(locator, DyadicLocator):
            return None
        if self.noise is not None and not locator.has_dropped_rates:
            return None
        channel = locator.forecast()
        if self.problem.increasing:
            return channel.before, channel.after
        return 1 - channel.before, 1 - channel.after

    def interval(self, confidence: Number = 0.95) -> tuple[BackendNumber, BackendNumber]:
        """Return an interval as `Search.interval` does, which trusts the noise.

        The interval of `result()` does not.
        """
        risk = 1 - read_confidence(confidence)
        try:
            posterior = self.posterior
        except ValueError:
            # The exact engine refuses too many answers off its medians, and impossible ones.
            posterior = self._locators_posterior()
        return self._likelihood_interval(posterior, risk)

    def _likelihood_interval(
        self, posterior: Posterior, risk: Rational
    ) -> tuple[BackendNumber, BackendNumber]:
        return self._with_infinite_ends(*posterior.likelihood_interval(risk))

    @property
    def posterior(self) -> Posterior:
        """The belief about the root.

        With a named backend, given rates and a finite range, it is that backend's posterior after
        all answers but those that confirm. Otherwise it is the one that steers, in floats.
        """
        noise, prior, backend = self.noise, self.problem.domain.prior, self.problem.backend
        has_backend = not isinstance(backend, Auto) and prior and not prior.refusal(backend)
        if has_backend and isinstance(noise, tuple):
            return self._replayed_engine(noise).posterior
        return self._locators_posterior()

    def _replayed_engine(self, noise: NoisePair) -> Engine:
        problem = self.problem
        ends, prior = problem.domain.ends, problem.domain.prior
        engine = read_engine(*ends, noise, problem.backend, prior, problem.increasing)
        for (x, answer), role in zip(self.log.history(), self.log.strategy.roles, strict=True):
            if role != Role.TEST:
                engine.tell(answer, ends.clipped(to_fraction(x)))
        return engine

    def _locators_posterior(self) -> Posterior:
        run = self.log.strategy
        locator = run.locator
        if isinstance(locator, PaperLocator):
            return locator.engine.posterior
        return SteeringPosterior(locator, run.domain.ends, run.guard, len(run.step_answers))

    @property
    def answers(self) -> Answers:
        """The answers to the search's steps, oldest first, without those that confirm."""
        if engine := self.engine:
            return engine.answers
        bits = self.log.strategy.step_answers
        return Answers(bits, len(bits), not self.problem.increasing)

    @property
    def queries(self) -> Sequence[BackendNumber]:
        """The query at which each of the `answers` was given. They are worked out at each use."""
        if engine := self.engine:
            return engine.queries
        calls = zip(self.log.history(), self.log.strategy.roles, strict=True)
        return [x for (x, _), role in calls if role == Role.STEP]

    @property
    def engine(self) -> Engine | None:
        """The paper's algorithm, if that is what chooses the queries."""
        locator = self.log.strategy.locator
        return locator.engine if isinstance(locator, PaperLocator) else None

    @property
    def digits(self) -> int:
        """The number of significant digits of a point that a person or a command needs."""
        needed = self.log.strategy.goal.tolerance.significant_digits(self.problem.domain.size)
        return max(_DISTINCT_FLOAT_DIGITS, needed + _SPARE_DIGITS)

    @property
    def lo(self) -> Rational | float:
        return -math.inf if self.problem.domain.lo is None else self.problem.domain.lo

    @property
    def hi(self) -> Rational | float:
        return math.inf if self.problem.domain.hi is None else self.problem.domain.hi

    @property
    def noise(self) -> Rational | NoisePair | None:
        return self.problem.noise

    @property
    def backend(self) -> str:
        return str(self.problem.backend)


def bisect(
    oracle: Callable[[Any], object],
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
    workers: Workers = 1,
    vectorized: bool = False,
    checkpoint: FilePath | None = None,
    progress: bool = False,
) -> Result[BackendNumber, Bisection]:
    """Find where an unreliable yes/no test of a real number turns true, to any number of digits.

    A success is wrong with chance at most 1 − `confidence`, whatever `noise` says. If `noise` is a
    number, that holds for any oracle that is no worse than a coin at each answer. Otherwise a
    success means that a true answer is likelier near the interval's right end than near its left.

    Parameters
    ----------
    oracle
        Takes x, and says True if x is at or above the root.
    lo, hi
        The range. Either end may be infinite.
    noise
        The chance of a wrong answer, a pair (chance of a false True, chance of a false False), or
        None to learn both.
    xtol, rtol
        The estimate comes within `xtol` of the root, or `rtol` times its size. The default is
        1e-12 × min(hi − lo, max(1, |x|)).
    maxfev
        The most calls. The default is four times what the tolerance should take.
    confidence
        The least chance that a success is right.
    backend
        "auto" gives the oracle floats if they resolve the tolerance, and short fractions if not.
        "exact", "mpmath", "float" and `Mpmath` ask at the paper's queries, in their own numbers.
    prior
        "log", a histogram (edges, weights) or a SciPy distribution: where to look first.
    increasing
        False for an oracle that says True below the root.
    workers
        A number of processes, or an `Executor`, to make several calls at once.
    vectorized
        The oracle takes an array of floats and returns an array of answers.
    checkpoint
        A file that keeps every answer. The same call resumes from it.
    progress
        Show a progress bar.

    Returns
    -------
    Result
        Its `search` is the `Bisection`.

    Raises
    ------
    ValueError, TypeError
        For a bad argument, before any call, or for an answer that is not True, False, 0 or 1.
        Any exception in mid-run carries the answers so far as its attribute `search`.

    References
    ----------
    M. Horstein, "Sequential transmission using noiseless feedback", 1963.

    Examples
    --------
    >>> import pbaexact as pba
    >>> oracle = pba.noisy(lambda x: x**2 >= 2, noise=0.1, rng=0)
    >>> result = pba.bisect(oracle, 1, 2, xtol="1e-40")
    >>> result.success, pba.digits(result.x, 30)
    (True, '1.41421356237309504880168872421')
    """
    search = Bisection(
        lo,
        hi,
        noise=noise,
        xtol=xtol,
        rtol=rtol,
        maxfev=maxfev,
        confidence=confidence,
        backend=backend,
        prior=prior,
        increasing=increasing,
    )
    try:
        driver.run(
            search,
            oracle,
            workers=workers,
            vectorized=vectorized,
            checkpoint=checkpoint,
            progress=progress,
        )
    except TypeError as error:
        if hasattr(error, "search") and not isinstance(x := search.result().x, float):
            error.add_note(
                "The oracle got a longer number than a float, as this tolerance or backend needs. "
                f"If it needs floats, give a wider {option('xtol')}, or "
                f"{argument('backend', 'float')}."
            )
            explain_conversion(error, x)
        raise
    return search.result()
