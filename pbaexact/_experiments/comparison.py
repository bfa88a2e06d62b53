"""`compare`: where an implementation leaves the exact algorithm, and by how much."""

import math
from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from pbaexact._exact.answers import read_answers
from pbaexact._exact.engine import Engine, GivenNoise, read_engine
from pbaexact._exact.priors import Prior, PriorLike, read_prior
from pbaexact._exact.tracker import MedianTracker, Scale, WalkState
from pbaexact._numbers import interop
from pbaexact._numbers.arrays import Floats
from pbaexact._numbers.backends import (
    EXACT,
    FLOAT,
    GROWING,
    Backend,
    BackendNumber,
    PrecisionExhausted,
)
from pbaexact._numbers.logarithms import log_abs, log_difference
from pbaexact._numbers.parsing import (
    Number,
    is_irrational,
    read_exactly,
    read_number,
    read_range,
    read_real,
    to_fraction,
)
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.records import Record
from pbaexact._numbers.wording import argument, shown
from pbaexact._plots.canvas import Axes
from pbaexact._plots.convergence import draw_comparison

_LN_2 = math.log(2)
_LEAST_TOL = Rational(1, 10**300)  # The masses are floats.
_ROUNDING = 1e-9  # A mass may be off by this share, so a miss of exactly `tol` is no divergence.


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Record):
    """The result of `compare`.

    Attributes
    ----------
    diverged_at : int or None
        The index of the first query that misses the exact median by more than `tol` of the
        posterior's mass, or None if there is none.
    tol : float
    log10_error : ndarray
        For each query, log10 of its distance from the exact one: −inf if they are equal, and inf
        if the query is not a finite number.
    log10_width : ndarray
        For each query, log10 of the posterior's width: 1 over the density at the median.

    Examples
    --------
    >>> compare([0.5, 0.25], [1, 0], noise=0.1)
    Comparison(diverged_at=1, tol=1e-06)
    """

    diverged_at: int | None
    tol: float
    log10_error: Floats = field(repr=False)
    log10_width: Floats = field(repr=False)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each query's error against the posterior's width, and mark the divergence.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default those of a new figure.

        Returns
        -------
        matplotlib Axes
        """
        return draw_comparison(self.log10_error, self.log10_width, self.tol, self.diverged_at, ax)


def _backends_queries(engine: Engine, answers: bytes) -> Iterator[BackendNumber]:
    """Yield the engine's queries. Where a fixed precision runs out, its last estimate stands."""
    try:
        for answer in answers:
            yield engine.ask()
            engine.tell(answer == 1)
    except PrecisionExhausted:
        yield from [engine.posterior.median()] * (len(answers) - len(engine.answers))


def _miscount(queries: str, answers: int) -> ValueError:
    return ValueError(
        f"there are {queries} queries for {answers:,} answers; give the query at which each "
        "answer was given, and at most one more"
    )


def _read_tol(tol: Number) -> float:
    allowed = read_number(tol, "tol")
    if allowed and not _LEAST_TOL <= allowed < 0.5:
        raise ValueError(
            f"{argument('tol', tol)} must be below 1/2, and 0 or at least 1e-300; it is a share of "
            "the posterior's mass, such as 1e-6"
        )
    return float(allowed)


class _Reference:
    """The exact run on the prior's levels, placed in the range as finely as the prior allows."""

    def __init__(self, prior: Prior, noise: GivenNoise, answers: bytes) -> None:
        levels = read_engine(0, 1, noise)
        levels.extend(answers)
        assert isinstance(levels.tracker, MedianTracker)
        self._tracker = levels.tracker
        self._prior = prior
        usable = [backend for backend in (EXACT, GROWING, FLOAT) if not prior.refusal(backend)]
        self._scale = Scale(prior, usable[0])
        self._arithmetic = usable[0].arithmetic(0)

    def medians(self) -> Iterator[tuple[WalkState, Rational, float]]:
        """Yield each state in turn, with its median and ln of its density over the prior's."""
        backend, point = self._scale.backend, self._scale.point
        is_exact = backend == EXACT
        for state in self._tracker.states():
            depth = state.depth()
            if is_exact:
                median = point(state.level(), self._arithmetic)
            else:
                arithmetic = backend.arithmetic(depth + self._prior.headroom)
                median = to_fraction(point(arithmetic.number(state.level()), arithmetic))
            yield state, median, (depth - 1) * _LN_2

    def log_prior_density(self, x: Rational) -> float:
        if self._prior.uniform:
            return self._prior.log_peak
        return log_abs(self._prior.density(x, self._arithmetic))

    def log_prior_mass(self, query: Rational, median: Rational, log_distance: float) -> float:
        """Return ln of the prior's mass between a query, which may be anywhere, and the median."""
        prior = self._prior
        if prior.uniform:
            return log_distance + prior.log_peak
        inside = min(max(query, prior.lo), prior.hi)
        return prior.log_mass(min(inside, median), max(inside, median))

    def comparison(self, queries: Iterable[Number], tol: float) -> Comparison:
        """Measure as many queries as there are, up to one more than the answers."""
        log_errors: list[float] = []
        log_widths = []
        diverged_at = None
        most_mass = tol * (1 + _ROUNDING)
        for (state, median, log_gain), query in zip(self.medians(), queries, strict=False):
            point = read_exactly(interop.midpoint(query), "query")
            if point is None:
                is_above, log_error = True, math.inf
            else:
                is_above, log_error = log_difference(point, median)
            log_errors.append(log_error)
            log_widths.append(-log_gain - self.log_prior_density(median))
            if diverged_at is not None or log_error == -math.inf:
                continue
            if point is None or tol == 0:
                diverged_at = state.count
                continue
            log_distance = self.log_prior_mass(point, median, log_error) + log_gain + _LN_2
            if self._tracker.mass_within(state, 1 if is_above else 0, log_distance) > most_mass:
                diverged_at = state.count
        return Comparison(
            diverged_at=diverged_at,
            tol=tol,
            log10_error=np.array(log_errors) / math.log(10),
            log10_width=np.array(log_widths) / math.log(10),
        )


def compare(
    queries: Iterable[Number] | str | Backend,
    answers: Iterable[bool | int],
    lo: Number = 0,
    hi: Number = 1,
    *,
    noise: GivenNoise,
    prior: PriorLike = None,
    tol: Number = 1e-6,
) -> Comparison:
    """Hold any implementation's queries against the exact algorithm on the same answers.

    The reference has no rounding error, so every difference is the implementation's. A miss is
    measured in the exact posterior's mass, which makes one `tol` fit every step of a run.

    Parameters
    ----------
    queries : iterable of numbers, or a backend
        The query at which each answer was given; the final estimate may follow. A float counts
        at its binary value. Or a backend, such as ``"float"``, whose own queries are taken.
    answers : iterable of bool
        1 where the answer was that the root is at or below the query.
    lo, hi : number, default 0 and 1
        The range.
    noise : number or pair
        The noise that the implementation was given.
    prior : optional
        As for `Search`. Under a SciPy prior the reference is only as good as SciPy's floats.
    tol : number, default 1e-6
        The most mass that may lie between a query and the exact median. 0 asks for equality.

    Returns
    -------
    Comparison
        With `diverged_at`, `log10_error` and `plot()`.

    Raises
    ------
    ValueError, TypeError
        If there are no answers, if the queries differ from them in number, or if an argument
        cannot be read.

    Examples
    --------
    >>> import pbaexact as pba
    >>> answers = pba.simulate("1/3", 0.1, 300, rng=0).answers
    >>> pba.compare("float", answers, noise=0.1).diverged_at
    60
    >>> print(pba.compare("mpmath", answers, noise=0.1).diverged_at)
    None
    """
    given = read_answers(answers)
    count = len(given)
    allowed = _read_tol(tol)
    if count == 0:
        raise ValueError("there are no answers, so there is nothing to compare")
    # An answer resolves at most one bit.
    lo, hi = (read_real(end, "range", count) if is_irrational(end) else end for end in (lo, hi))
    prior = read_prior(prior, *read_range(lo, hi))
    if isinstance(queries, str | Backend):
        queries = _backends_queries(read_engine(lo, hi, noise, queries, prior), given)
    elif not isinstance(queries, Iterable):
        raise TypeError(
            f"queries={shown(queries)} must be a sequence of numbers, such as search.queries, "
            "or a backend, such as 'float'"
        )
    elif isinstance(queries, Sized) and len(queries) not in (count, count + 1):
        raise _miscount(f"{len(queries):,}", count)
    remaining = iter(queries)
    result = _Reference(prior, noise, given).comparison(remaining, allowed)
    if len(result.log10_error) < count:
        raise _miscount(f"{len(result.log10_error):,}", count)
    if list(islice(remaining, 1)):
        raise _miscount(f"more than {count + 1:,}", count)
    return result
