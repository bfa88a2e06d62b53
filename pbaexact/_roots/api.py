"""`find_root`, its ask/tell form, and their arguments."""

import math
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from pbaexact._engine import driver
from pbaexact._engine.pool import Workers
from pbaexact._engine.result import Result
from pbaexact._engine.solver import Solver
from pbaexact._engine.strategy import Oracle, Saved
from pbaexact._numbers.arrays import Floats
from pbaexact._numbers.parsing import (
    Number,
    read_confidence,
    read_count,
    read_flag,
    read_integer,
    read_number,
    read_positive,
    read_range,
    require_callable,
)
from pbaexact._numbers.wording import argument, option, setting, shown
from pbaexact._plots.canvas import Axes
from pbaexact._roots.domain import LARGEST, LARGEST_WHOLE, MAX_CALLS, SMALLEST, Domain, Pair
from pbaexact._roots.published import SAMPLERS
from pbaexact._roots.strategy import RootStrategy
from pbaexact._state.document import Document, FilePath
from pbaexact._stats.axes import read_end


@dataclass(frozen=True)
class RootProblem:
    """The arguments that a resumed run must repeat."""

    lo: float
    hi: float
    target: float
    increasing: bool | None
    integer: bool
    y_range: Pair | None
    prior: str | None
    method: str

    def new_strategy(self) -> RootStrategy:
        domain = Domain(self.lo, self.hi, self.integer, self.prior)
        return RootStrategy(domain, self.target, self.increasing, self.y_range, self.method)

    def saved(self) -> Document:
        # JSON has no infinity.
        ends = {"lo": self.lo, "hi": self.hi}
        return asdict(self) | {name: str(end) for name, end in ends.items() if math.isinf(end)}


def _read_float(value: Number, name: str) -> float:
    number = read_number(value, name)
    if abs(number) > LARGEST:
        raise ValueError(f"{argument(name, value)} is past the limit of ±{LARGEST}; rescale it")
    return float(number)


def _read_float_end(value: Number, name: str, outward: int, integer: bool) -> float:
    if read_end(value, name, outward) is None:
        return outward * math.inf
    if integer and abs(read_integer(value, name)) > LARGEST_WHOLE:
        raise ValueError(f"{argument(name, value)} is past the limit of ±2**52 for whole numbers")
    return _read_float(value, name)


def _read_ends(lo: Number, hi: Number, integer: bool, prior: str | None) -> Pair:
    left = _read_float_end(lo, "lo", -1, integer)
    right = _read_float_end(hi, "hi", 1, integer)
    if math.isfinite(right - left):
        read_range(lo, hi)
    if right - left < SMALLEST:
        raise ValueError(
            f"{argument('lo', lo)} and {argument('hi', hi)} are too close for floats; "
            "shift or rescale x"
        )
    if prior is not None and not (isinstance(prior, str) and prior == "log"):
        raise ValueError(f"{argument('prior', prior)} must be None or 'log'")
    if prior == "log" and left < SMALLEST:
        raise ValueError(
            f"{argument('prior', prior)} needs {option('lo')} above 0, not {argument('lo', lo)}"
        )
    return left, right


def _read_y_range(y_range: object, target: float) -> Pair | None:
    if y_range is None:
        return None
    if not isinstance(y_range, tuple | list | np.ndarray) or len(y_range) != 2:
        raise TypeError(f"y_range={shown(y_range)} must be a pair, like (0, 1)")
    least = _read_float(y_range[0], "y_range[0]")
    most = _read_float(y_range[1], "y_range[1]")
    if not least < target < most:
        raise ValueError(
            f"{setting('target', str(target))} must lie strictly inside y_range={least, most}"
        )
    return least, most


def _read_method(method: str) -> str:
    methods = ("auto", *SAMPLERS)
    if method not in methods:
        choices = ", ".join(map(repr, methods))
        raise ValueError(f"{argument('method', method)} must be one of {choices}")
    return method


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
    problem: RootProblem

    @staticmethod
    def read_goal(maxfev: Number, xtol: Number | None, confidence: Number) -> Document:
        budget = read_count(maxfev, "maxfev", 1, MAX_CALLS)
        chance = float(read_confidence(confidence))
        if chance == 1:
            raise ValueError(f"{argument('confidence', confidence)} is too close to 1 for floats")
        tolerance = None
        if xtol is not None:
            tolerance = max(_read_float(read_positive(xtol, "xtol"), "xtol"), math.ulp(0))
        return {"maxfev": budget, "xtol": tolerance, "confidence": chance}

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
        integer = read_flag(integer, "integer")
        target = _read_float(target, "target")
        problem = RootProblem(
            *_read_ends(lo, hi, integer, prior),
            target=target,
            increasing=None if increasing is None else read_flag(increasing, "increasing"),
            integer=integer,
            y_range=_read_y_range(y_range, target),
            prior=prior,
            method=_read_method(method),
        )
        super().__init__(problem, self.read_goal(maxfev, xtol, confidence))

    def __repr__(self) -> str:
        return f"<RootSearch: {self.nfev:,} values, root in {self.interval()}>"

    @property
    def samples(self) -> tuple[Floats, Floats]:
        """Copies of the points and of their values, in the order in which they were told."""
        return self.log.strategy.samples()

    def pending(self, most: int | None = None) -> list[float]:
        """Return the next points, in order, as far as they do not depend on each other's values.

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
        unanswered = sum(batch.missing for batch in self.log.open)
        return self.ask(unanswered if most is None else min(unanswered, most))

    def interval(self) -> Pair:
        """Return a range that holds the root at all times, with probability `confidence`."""
        return self.result().interval

    def result(self) -> Result[float, Self]:
        """Return the outcome so far, as `find_root` does. It is no success until `done`."""
        strategy = self.log.strategy
        verdict = strategy.verdict(self.done)
        stderr = strategy.standard_error(verdict)
        return Result(*verdict, nit=strategy.rounds, nfev=self.nfev, search=self, stderr=stderr)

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

        result = self.result()
        target = self.problem.target
        confidence = self.log.goal["confidence"]
        ax = plot_samples(*self.samples, target, result.x, result.interval, confidence, ax)
        if self.problem.prior == "log":
            ax.set_xscale("log")
        return ax


def find_root(
    f: Oracle[Saved],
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
    workers: Workers = 1,
    vectorized: bool = False,
    checkpoint: FilePath | None = None,
    progress: bool = False,
) -> Result[float, RootSearch]:
    """Find where the mean of the noisy function `f` crosses `target`, between `lo` and `hi`.

    If the mean crosses once and each call has fresh noise, the result's interval holds the root
    with probability `confidence` or more. That is proved for symmetric noise, for an `f` with two
    outcomes, and for any `f` within a declared `y_range`; otherwise it is approximate.

    Parameters
    ----------
    f
        Takes a float, or an int with `integer`, and returns a number or a boolean.
    lo, hi
        The range. Either end may be infinite.
    maxfev
        The most calls to make. Without `xtol`, spending them is a success if the interval is then
        at most half of the range.
    xtol
        Stop once the whole interval is within this distance of the estimate.
    target
        The level that the mean crosses.
    confidence
        The chance that the interval holds the root.
    increasing
        Whether the mean rises through the target. None finds out.
    integer
        Find the first whole number at which the mean has reached the target.
    y_range
        The least and the greatest value that `f` can return.
    prior
        "log" searches on a logarithmic scale, for a range of many orders of magnitude.
    method
        "auto", or a published sampler: "power-one" [1]_, "batched" [2]_ or "spatial" [3]_. All
        report the same kind of interval.
    workers
        How many calls to make at once, or an `Executor` to make them on.
    vectorized
        Whether `f` takes an array of points and returns an array. `maxfev` counts points.
    checkpoint
        A file that keeps every value. A rerun resumes from it, and may change `maxfev`, `xtol` and
        `confidence`.
    progress
        Show a progress bar.

    Returns
    -------
    Result
        The estimate `x` with its approximate `stderr`, the `interval`, how the run ended, and the
        `RootSearch` as `search`.

    Raises
    ------
    ValueError, TypeError
        If an argument is bad, or `f` returns NaN or no number. Any exception that interrupts the
        run carries the samples so far as its attribute `search`.

    References
    ----------
    .. [1] Frazier, Henderson and Waeber (2019), "Probabilistic bisection converges almost as
       quickly as stochastic approximation".
    .. [2] Rodriguez and Ludkovski (2020), "Generalized probabilistic bisection for stochastic root
       finding".
    .. [3] Rodriguez and Ludkovski (2020), "Probabilistic bisection with spatial metamodels".

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> result = find_root(lambda x: rng.random() < x**2, 0, 1, target=0.25, maxfev=10_000)
    >>> result.success, result.interval[0] < 0.5 < result.interval[1]
    (True, True)
    """
    require_callable(f, "f")
    search = RootSearch(
        lo,
        hi,
        maxfev=maxfev,
        xtol=xtol,
        target=target,
        confidence=confidence,
        increasing=increasing,
        integer=integer,
        y_range=y_range,
        prior=prior,
        method=method,
    )
    driver.run(
        search, f, workers=workers, vectorized=vectorized, checkpoint=checkpoint, progress=progress
    )
    return search.result()
