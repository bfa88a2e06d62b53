"""The search of a range of integers."""

from collections.abc import Callable

from pbaexact._changepoint.priors import WeightsLike
from pbaexact._changepoint.problem import read_behaviour, read_goal
from pbaexact._changepoint.ranges import IntegerRange
from pbaexact._changepoint.search import ChangeProblem, ChangeSearch
from pbaexact._engine import driver
from pbaexact._engine.arguments import NoiseLike
from pbaexact._engine.pool import Workers
from pbaexact._engine.result import Result
from pbaexact._numbers.formatting import brief
from pbaexact._numbers.parsing import Number, read_integer
from pbaexact._state.document import FilePath


class IntegerSearch(ChangeSearch[int]):
    """`bisect_integers`, one answer at a time, with the same guarantee.

    Answers at candidates of your own choosing steer the search. Only those that it asked for can
    confirm a result.

    Parameters
    ----------
    lo, hi, noise, confidence, maxfev, prior, increasing, measure, setup_cost
        As in `bisect_integers`.

    Examples
    --------
    >>> search = IntegerSearch(0, 99, noise=0.1)
    >>> search.tell(False, at=49)
    >>> round(search.probability(49), 9), round(search.probability(50), 9)
    (0.002, 0.018)
    >>> while not search.done:
    ...     search.tell(search.ask() >= 73)
    >>> search.result().x
    73
    """

    KIND = "integers"

    def __init__(
        self,
        lo: Number,
        hi: Number,
        *,
        noise: NoiseLike = None,
        confidence: Number = 0.95,
        maxfev: Number | None = None,
        prior: WeightsLike | None = None,
        increasing: bool = True,
        measure: bool = False,
        setup_cost: Number = 0,
    ) -> None:
        self._range = IntegerRange(lo, hi, prior)
        problem = ChangeProblem(self._range, read_behaviour(noise, increasing, measure))
        super().__init__(problem, read_goal(confidence, maxfev, setup_cost))

    @property
    def lo(self) -> int | float:
        """The first candidate, or −inf."""
        return self._range.lo

    @property
    def hi(self) -> int | float:
        """The last candidate, or inf."""
        return self._range.hi

    def probability(self, k: Number) -> float:
        """The posterior probability that the change is at `k`, given that it is in [lo, hi].

        It guides the search, and confirms nothing.

        Examples
        --------
        >>> IntegerSearch(0, 3, noise=0.1).probability(2)
        0.25
        """
        candidate, posterior = int(read_integer(k, "k")), self.log.strategy.belief.posterior
        return posterior.probability(candidate) if self._range.holds(candidate) else 0.0

    def __repr__(self) -> str:
        pair = self.log.strategy.behaviour.noise
        noise = pair and f"({', '.join(map(brief, pair))})"
        return (
            f"<IntegerSearch of [{brief(self.lo)}, {brief(self.hi)}], "
            f"{'measure=True' if self.measure else f'noise={noise}'}, {self.nfev:,} answers>"
        )


def bisect_integers(
    oracle: Callable[[int], object],
    lo: Number,
    hi: Number,
    *,
    noise: NoiseLike = None,
    confidence: Number = 0.95,
    maxfev: Number | None = None,
    prior: WeightsLike | None = None,
    increasing: bool = True,
    measure: bool = False,
    setup_cost: Number = 0,
    workers: Workers = 1,
    vectorized: bool = False,
    checkpoint: FilePath | None = None,
    progress: bool = False,
) -> Result[int, IntegerSearch]:
    """Find the integer at which an oracle changes, from answers that can be wrong.

    A success means that a randomised trial showed the oracle to behave differently at `x` and at
    `x - 1`. The chance of a success where it does not is at most `1 - confidence`, whatever `noise`
    and `prior` say, and even if the oracle drifts or fails in runs.

    Parameters
    ----------
    oracle
        Takes an int. Returns True at or after the change, False before it, or `SKIP` if the
        candidate cannot be tested.
    lo, hi
        The first and last candidates. Either may be infinite. Choose `lo` before the change.
    noise
        A first guess at the chance of a wrong answer, or at the pair (chance of a false True,
        chance of a false False). A good guess saves calls. By default both are learned.
    confidence
        Of a success; at most 1 - 1e-12.
    maxfev
        The most calls, with skips and those in `checkpoint` included. Every run ends without it.
    prior
        One weight for each candidate. A weight of 0 rules it out as the change.
    increasing
        False if the answers are True, or higher, before the change.
    measure
        The oracle returns a number, such as a time, whose level steps at the change.
    setup_cost
        A first call at a candidate costs as much as this many further calls.
    workers
        The number of calls to make at once, or an `Executor` to make them.
    vectorized
        The oracle takes an array of candidates and returns an array of answers.
    checkpoint
        A file that keeps every answer. The same call resumes from it.
    progress
        Count the calls on standard error.

    Returns
    -------
    Result
        `x` is the first candidate after the change. `rates`, or `levels` with `measure`, is what
        was seen before it and from it on. `search` is the `IntegerSearch`.

    Raises
    ------
    ValueError, TypeError
        For a bad argument or answer, or a checkpoint from another search.

    Examples
    --------
    >>> import random
    >>> rng = random.Random(0)
    >>> result = bisect_integers(lambda k: k >= 700 and rng.random() < 0.3, 0, 1000)
    >>> result.x, result.success
    (700, True)
    """
    search = IntegerSearch(
        lo,
        hi,
        noise=noise,
        confidence=confidence,
        maxfev=maxfev,
        prior=prior,
        increasing=increasing,
        measure=measure,
        setup_cost=setup_cost,
    )
    driver.run(
        search,
        oracle,
        workers=workers,
        vectorized=vectorized,
        checkpoint=checkpoint,
        progress=progress,
    )
    return search.result()
