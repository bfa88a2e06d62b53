"""The quantities of the paper's section 2.3."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from gmpy2 import mpz

from pbaexact._exact import rule
from pbaexact._exact.answers import Computed
from pbaexact._exact.chain import cdf_chain
from pbaexact._exact.engine import HasEngine, engine_of
from pbaexact._exact.rule import AnswerWeights
from pbaexact._experiments.error_curves import log_errors
from pbaexact._experiments.simulation import most_bits_resolved
from pbaexact._numbers.formatting import brief
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.parsing import Number, read_real
from pbaexact._numbers.rational import HALF, Rational, ratio
from pbaexact._numbers.records import Record
from pbaexact._numbers.wording import argument
from pbaexact._plots.canvas import Axes
from pbaexact._plots.convergence import draw_queries

Masses = tuple[Rational, Rational, Rational]

# A step of the cdf's chain is 2·answer, plus 1 if the point is right of the query.
_LIE_OF_STEP = bytes.maketrans(b"\0\1\2\3", b"\1\0\0\1")
_MOST_DRAWN = 2000


class _Orbits:
    """Gives F_i at the root and at delta, as numerators over one denominator."""

    def __init__(
        self, weights: AnswerWeights, levels: Sequence[Rational], paths: list[bytes]
    ) -> None:
        self.weights = weights
        self.root = levels[0]
        self.paths = paths
        (a, b), (c, d) = (level.reduced() for level in levels)
        self._radix = b * d * rule.radix(weights)
        self._start = self._latest = 0, a * d, c * b, b * d

    def _at(self, count: int) -> tuple[mpz, mpz, mpz]:
        done, low, high, whole = self._latest if self._latest[0] <= count else self._start
        product = cdf_chain(self.weights).product
        low_slope, low_shift, unit = product(self.paths[0][done:count])
        high_slope, high_shift, _ = product(self.paths[1][done:count])
        low = low_slope * low + low_shift * whole
        high = high_slope * high + high_shift * whole
        whole = unit * whole
        self._latest = count, low, high, whole
        return low, high, whole

    def masses(self, count: int) -> Masses:
        low, high, whole = self._at(count)
        a1, a2, a3 = (ratio(top, whole, self._radix) for top in (low, high - low, whole - high))
        return a1, a2, a3

    def ratio(self, count: int) -> Rational:
        low, high, whole = self._at(count)
        return ratio(whole - high, high - low, high - low)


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
    _orbits: _Orbits = field(repr=False)
    _log_width: float | None = field(repr=False)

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
        orbits = self._orbits
        lies = orbits.paths[0].translate(_LIE_OF_STEP)
        steps = np.arange(0, len(lies) + 1, len(lies) // _MOST_DRAWN + 1)
        errors, below = log_errors([(orbits.root, lies)], orbits.weights, steps)
        sizes = (errors[0] + (self._log_width or 0)) / math.log(10)
        name = "query − root" + (", in prior probability" if self._log_width is None else "")
        return draw_queries(steps, np.where(below[0], -1, 1), sizes, name, ax)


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
    in_first = np.append(np.frombuffer(at_root.path, np.uint8) & 1, at_root.value >= HALF)
    in_first[at_root.ties] = 1
    first = int(in_first[:-1].sum())
    third = count - int(np.sum(np.frombuffer(at_delta.path, np.uint8) & 1))
    orbits = _Orbits(tracker.weights, levels, [bytes(at_root.path), bytes(at_delta.path)])
    return Dynamics(
        masses=Computed(orbits.masses, count + 1),
        ratio=Computed(orbits.ratio, count + 1),
        counts=(first, count - first - third, third),
        crossings=tuple((np.flatnonzero(in_first[1:] != in_first[:-1]) + 1).tolist()),
        _orbits=orbits,
        _log_width=log_abs(prior.hi - prior.lo) if prior.uniform else None,
    )
