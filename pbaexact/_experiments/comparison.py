"""`compare`: where an implementation leaves the exact algorithm, and by how much."""

import math
from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass, field
from typing import cast

import numpy as np

from pbaexact._exact.answers import read_answers
from pbaexact._exact.engine import Engine, read_engine
from pbaexact._numbers.arrays import Floats
from pbaexact._numbers.backends import Backend, BackendNumber, PrecisionExhausted
from pbaexact._numbers.logarithms import log_abs, log_difference
from pbaexact._numbers.parsing import Number, read_exactly, read_number
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.records import Record
from pbaexact._numbers.wording import shown
from pbaexact._plots.canvas import Axes
from pbaexact._plots.convergence import draw_comparison

_LEAST_TOL = Rational(1, 10**300)  # masses are floats
_ROUNDING = 1e-9  # of a mass, so that a miss of exactly `tol` is no divergence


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
    """Where a fixed precision runs out, its last estimate stands."""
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
            f"tol={shown(tol)} must be below 1/2, and 0 or at least 1e-300; it is a share of the "
            "posterior's mass, such as 1e-6"
        )
    return float(allowed)


def compare(
    queries: Iterable[Number] | str | Backend,
    answers: Iterable[bool | int],
    lo: Number = 0,
    hi: Number = 1,
    *,
    noise: Number,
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
        The range, on which the prior is uniform.
    noise : number
        The chance of a wrong answer that the implementation was given.
    tol : number, default 1e-6
        The most mass that may lie between a query and the exact median. 0 asks for equality.

    Returns
    -------
    Comparison
        With `diverged_at`, `log10_error` and `plot()`.

    Raises
    ------
    ValueError, TypeError
        If the queries and answers differ in number, or an argument cannot be read.

    Examples
    --------
    >>> import pbaexact as pba
    >>> answers = pba.simulate("1/3", 0.1, 300, rng=0).answers
    >>> pba.compare("float", answers, noise=0.1).diverged_at
    60
    >>> print(pba.compare("mpmath", answers, noise=0.1).diverged_at)
    None
    """
    exact, bits, allowed = read_engine(lo, hi, noise), read_answers(answers), _read_tol(tol)
    if isinstance(queries, str | Backend):
        queries = _backends_queries(read_engine(lo, hi, noise, queries), bits)
    elif not isinstance(queries, Iterable):
        raise TypeError(
            f"queries={shown(queries)} must be a sequence of numbers, such as search.queries, "
            "or a backend, such as 'float'"
        )
    elif isinstance(queries, Sized) and len(queries) - len(bits) not in (0, 1):
        raise _miscount(f"{len(queries):,}", len(bits))
    exact.extend(bits)
    tracker, log_range = exact.tracker, log_abs(exact.prior.hi - exact.prior.lo)
    errors, depths, diverged_at = [], [], None
    for index, query in enumerate(queries):
        if index > len(bits):
            raise _miscount(f"more than {index:,}", len(bits))
        state, point = tracker.walked(index), read_exactly(query, "query")
        above, error = True, math.inf
        if point is not None:
            above, error = log_difference(point, cast(Rational, exact.query_of(state)))
        errors.append(error)
        depths.append(depth := state.depth())
        if diverged_at is None and error > -math.inf:
            missed = tracker.mass_within(state, above, error - log_range + depth * math.log(2))
            if not allowed or missed > allowed * (1 + _ROUNDING):
                diverged_at = index
    if len(errors) < len(bits):
        raise _miscount(f"{len(errors):,}", len(bits))
    widths = log_range + (1 - np.array(depths)) * math.log(2)
    return Comparison(diverged_at, allowed, np.array(errors) / math.log(10), widths / math.log(10))
