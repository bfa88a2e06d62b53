"""The quantities of the paper's section 2.3."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from gmpy2 import mpz

from pbaexact._exact import rule
from pbaexact._exact.answers import Computed
from pbaexact._exact.chain import cdf_chain, right_pieces
from pbaexact._exact.engine import HasEngine, engine_of
from pbaexact._exact.rule import AnswerWeights
from pbaexact._experiments.error_curves import log_errors
from pbaexact._experiments.simulation import most_bits_resolved
from pbaexact._numbers.arrays import Flags, Floats, Indices
from pbaexact._numbers.formatting import brief
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.parsing import Number, read_real
from pbaexact._numbers.rational import HALF, Rational, ratio
from pbaexact._numbers.records import Record
from pbaexact._numbers.wording import argument
from pbaexact._plots.canvas import Axes
from pbaexact._plots.convergence import draw_queries

Masses = tuple[Rational, Rational, Rational]

# A step of the cdf's chain is 2·answer, plus 1 if the point is right of the query. So on the
# root's path, the steps 0 and 3 are lies.
_LIE_OF_STEP = bytes.maketrans(b"\0\1\2\3", b"\1\0\0\1")
_MOST_DRAWN = 2000


class _Cdfs(NamedTuple):
    """The posterior's cdf at the root and at delta after `answers`, over one denominator."""

    answers: int
    at_root: mpz
    at_delta: mpz
    whole: mpz


class _History:
    """Gives the masses after any number of answers, from the paths of the root and of delta."""

    def __init__(
        self, weights: AnswerWeights, levels: Sequence[Rational], paths: Sequence[bytes]
    ) -> None:
        self._weights = weights
        self._root, delta = levels
        self._root_path, self._delta_path = paths
        root_top, root_bottom = self._root.reduced()
        delta_top, delta_bottom = delta.reduced()
        whole = root_bottom * delta_bottom
        self._radix = whole * rule.radix(weights)
        self._start = _Cdfs(0, root_top * delta_bottom, delta_top * root_bottom, whole)
        self._latest = self._start

    def _after(self, count: int) -> _Cdfs:
        known = self._latest if self._latest.answers <= count else self._start
        product = cdf_chain(self._weights).product
        root_slope, root_shift, unit = product(self._root_path[known.answers : count])
        delta_slope, delta_shift, _ = product(self._delta_path[known.answers : count])
        at_root = root_slope * known.at_root + root_shift * known.whole
        at_delta = delta_slope * known.at_delta + delta_shift * known.whole
        self._latest = _Cdfs(count, at_root, at_delta, unit * known.whole)
        return self._latest

    def masses(self, count: int) -> Masses:
        _, at_root, at_delta, whole = self._after(count)
        tops = at_root, at_delta - at_root, whole - at_delta
        a1, a2, a3 = (ratio(top, whole, self._radix) for top in tops)
        return a1, a2, a3

    def ratio(self, count: int) -> Rational:
        _, at_root, at_delta, whole = self._after(count)
        between = at_delta - at_root
        return ratio(whole - at_delta, between, between)

    def log_errors(self, most: int) -> tuple[Indices, Floats, Flags]:
        """Return about `most` steps, ln |error| in levels there, and which queries are below."""
        lies = self._root_path.translate(_LIE_OF_STEP)
        steps = np.arange(0, len(lies) + 1, len(lies) // most + 1)
        errors, below = log_errors([(self._root, lies)], self._weights, steps)
        return steps, errors[0], below[0]


@dataclass(frozen=True, repr=False, eq=False)
class Dynamics(Record):
    """The result of `dynamics`, with I1 = [lo, root], I2 = (root, delta) and I3 = [delta, hi].

    Attributes
    ----------
    masses : sequence of (Fraction, Fraction, Fraction)
        Their posterior masses (a1, a2, a3) after each number of answers, computed on demand.
    ratio : sequence of Fraction
        M_i = a3/a2, likewise.
    counts : (int, int, int)
        The queries that fell in each interval, (N1, N2, N3).
    crossings : tuple of int
        The times τ_1, τ_2, … at which a1 passed 1/2.
    T : int
        The number of crossings.

    Examples
    --------
    >>> import pbaexact as pba
    >>> pba.dynamics(pba.Search.replay([1, 0], noise=0.1), "1/3", "2/3")
    Dynamics(counts=(1, 1, 0), crossings=(1, 2))
    """

    masses: Sequence[Masses] = field(repr=False)
    ratio: Sequence[Rational] = field(repr=False)
    counts: tuple[int, int, int]
    crossings: tuple[int, ...]
    _history: _History = field(repr=False)
    _log_width: float | None = field(repr=False)  # Only a uniform prior has one.

    @property
    def T(self) -> int:
        return len(self.crossings)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the queries swinging round the root as they close in.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default those of a new figure.

        Returns
        -------
        matplotlib Axes
        """
        steps, errors, below = self._history.log_errors(_MOST_DRAWN)
        name = "query − root"
        if self._log_width is None:
            name += ", in prior probability"
        else:
            errors += self._log_width
        return draw_queries(steps, np.where(below, -1, 1), errors / math.log(10), name, ax)


def dynamics(search: HasEngine, root: Number, delta: Number) -> Dynamics:
    """Show how the posterior and the queries moved about `root` and a point `delta` above it.

    The values are those of the exact algorithm on the search's answers, whatever its backend.

    Parameters
    ----------
    search : Search or Bisection
        With a noise above 0. A `Bisection`, such as the `search` of a result, must have been given
        a backend other than ``"auto"``.
    root, delta : number
        With lo ≤ root < delta ≤ hi.

    Returns
    -------
    Dynamics
        The quantities of the paper's section 2.3.

    Raises
    ------
    ValueError
        If the points are out of order, or the search is not of that kind.

    Examples
    --------
    >>> import pbaexact as pba
    >>> pba.dynamics(pba.Search.replay([1, 0], noise=0.1), "1/3", "2/3").masses[1]
    (Fraction(3, 5), Fraction(1, 3), Fraction(1, 15))
    """
    engine = engine_of(search)
    tracker, prior = engine.tracker, engine.prior
    count = len(tracker.answers)
    bits = most_bits_resolved(engine, count)
    points = read_real(root, "root", bits), read_real(delta, "delta", bits)
    if not prior.lo <= points[0] < points[1] <= prior.hi:
        raise ValueError(
            f"{argument('root', root)} and {argument('delta', delta)} must be points with "
            f"{brief(prior.lo)} <= root < delta <= {brief(prior.hi)}"
        )
    if not all(rule.as_pair(engine.noise)):
        raise ValueError("dynamics needs a noise above 0: at noise=0 the ratio a3/a2 can be 0/0")
    if engine.circumstances:
        raise ValueError(
            "dynamics needs answers that were all at the median, at the declared noise"
        )
    levels = [tracker.scale.level(point, tracker.arithmetic(count)) for point in points]
    at_root, at_delta = (cdf_chain(tracker.weights).follow(u, tracker.answers) for u in levels)

    # a1 ≥ 1/2 exactly when the next query is in I1. The chain counts a tie as left of the query.
    is_in_first = np.append(right_pieces(at_root.path), at_root.value >= HALF)
    is_in_first[at_root.ties] = True
    in_first = int(np.count_nonzero(is_in_first[:-1]))
    in_third = int(np.count_nonzero(~right_pieces(at_delta.path)))
    crossings = np.flatnonzero(is_in_first[1:] != is_in_first[:-1]) + 1
    history = _History(tracker.weights, levels, [bytes(at_root.path), bytes(at_delta.path)])
    return Dynamics(
        masses=Computed(history.masses, count + 1),
        ratio=Computed(history.ratio, count + 1),
        counts=(in_first, count - in_first - in_third, in_third),
        crossings=tuple(crossings.tolist()),
        _history=history,
        _log_width=log_abs(prior.hi - prior.lo) if prior.uniform else None,
    )
