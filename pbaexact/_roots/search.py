"""The ask/tell form of `find_root`."""

from dataclasses import dataclass
from typing import Self

from pbaexact._engine.result import Result
from pbaexact._engine.solver import Solver
from pbaexact._numbers.arrays import Floats
from pbaexact._numbers.parsing import Number
from pbaexact._plots.canvas import Axes
from pbaexact._roots.problem import MAX_CALLS, Problem, Span, read_goal, read_problem
from pbaexact._roots.strategy import RootStrategy
from pbaexact._roots.verdict import judge
from pbaexact._state.document import Document


@dataclass(frozen=True)
class _RootSpecification:
    problem: Problem

    def new_strategy(self) -> RootStrategy:
        return RootStrategy(self.problem)

    def saved(self) -> Document:
        return self.problem.saved()


class RootSearch(Solver[float, float, RootStrategy]):
    """`find_root` one call at a time, for values that come from outside Python.

    The interval holds the root at all times at once, so it may be read at any time.

    Parameters
    ----------
    lo, hi, maxfev, xtol, target, confidence, increasing, integer, y_range, prior, method
        As for `find_root`.

    Raises
    ------
    ValueError, TypeError
        If an argument is out of range, or of the wrong kind.

    Examples
    --------
    >>> search = RootSearch(0, 1, maxfev=100, xtol=1e-6)
    >>> while not search.done:
    ...     search.tell(search.ask() ** 2 - 0.5)
    >>> round(search.result().x, 5)
    0.70711
    """

    KIND = "find_root"

    @staticmethod
    def read_goal(maxfev: Number, xtol: Number | None, confidence: Number) -> Document:
        return read_goal(maxfev, xtol, confidence)._asdict()

    def __init__(
        self,
        lo: Number,
        hi: Number,
        *,
        maxfev: Number,
        xtol: Number | None = None,
        target: Number = 0,
        confidence: Number = 0.95,
        increasing: bool | None = None,
        integer: bool = False,
        y_range: tuple[Number, Number] | None = None,
        prior: str | None = None,
        method: str = "auto",
    ) -> None:
        problem = read_problem(lo, hi, target, increasing, integer, y_range, prior, method)
        super().__init__(_RootSpecification(problem), read_goal(maxfev, xtol, confidence)._asdict())

    def __repr__(self) -> str:
        return f"<RootSearch: {self.nfev:,} values, root in {self.interval()}>"

    @property
    def samples(self) -> tuple[Floats, Floats]:
        """Copies of the points and of their values, in the order in which they were told."""
        return self.log.strategy.samples()

    def pending(self, most: int | None = None) -> list[float]:
        """The next points, in order, as far as they do not depend on each other's values.

        `ask(n)` gives `n` points even where that costs some extra calls.

        Parameters
        ----------
        most
            List no more than this many.

        Examples
        --------
        >>> RootSearch(0, 1, maxfev=100).pending()
        [0.0, 1.0]
        """
        if self.done or most == 0:
            return []
        self.ask()
        return self.ask(min(sum(batch.missing for batch in self.log.open), most or MAX_CALLS))

    def interval(self) -> Span:
        """Holds the root at all times at once, with probability `confidence` or more."""
        return self.result().interval

    def result(self) -> Result[float, Self]:
        """The outcome so far, as `find_root` returns it. It is no success until `done`."""
        strategy = self.log.strategy
        verdict = judge(strategy.standing, strategy.cited_estimate(), self.done)
        return Result(*verdict, nit=strategy.rounds, nfev=self.nfev, search=self)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the samples, the estimate and the interval. It needs matplotlib.

        Parameters
        ----------
        ax
            The axes to draw on; by default those of a new figure.

        Returns
        -------
        The axes.
        """
        from pbaexact._plots.samples import plot_samples

        problem, result = self.log.strategy.problem, self.result()
        confidence = self.log.goal["confidence"]
        ax = plot_samples(*self.samples, problem.target, result.x, result.interval, confidence, ax)
        if problem.prior:
            ax.set_xscale("log")
        return ax
