"""Priors. Each is a change of variable: the search runs on levels u in [0, 1], the prior's cdf.

To add a kind of prior, subclass `Prior` and give it a line in `read_prior`.
"""

import bisect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, Protocol, TypeAlias, cast, overload

import numpy as np

from pbaexact._numbers.arrays import Floats
from pbaexact._numbers.backends import EXACT, FLOAT, Arithmetic, Backend, Scalar
from pbaexact._numbers.formatting import brief, exact_text
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.parsing import Number, read_number, read_positive
from pbaexact._numbers.rational import ONE, ZERO, Rational
from pbaexact._numbers.wording import argument, setting

MAX_BINS = 100_000

SavedPrior: TypeAlias = str | list[list[str]] | None


def unchanged(level: Scalar) -> Scalar:
    """This is the quantile function of the uniform prior on [0, 1]."""
    return level


def uniform_moments(left: Rational, right: Rational) -> tuple[Rational, Rational]:
    return (left + right) / 2, (right - left) ** 2 / 12


class Prior(ABC):
    """A distribution on [lo, hi]. It computes in the arithmetic that it is given, if it must."""

    lo: Rational
    hi: Rational
    headroom: float  # Points are harder to tell apart than their levels, by so many bits.
    log_peak: float  # This is ln of a bound on the density.
    corners: Sequence[Rational] = ()  # The density jumps at these levels.
    thin_points: Sequence[Rational] = ()  # The density is least at these points inside the range.
    flat = False  # The density is constant between corners.
    uniform = False  # The density is constant on the whole range.

    @abstractmethod
    def quantile_function(self, arithmetic: Arithmetic) -> Callable[[Scalar], Scalar]:
        """Return the function that takes a level to its point, both in this arithmetic."""

    @abstractmethod
    def level(self, x: Rational, arithmetic: Arithmetic) -> Rational:
        """Return the mass at or below x."""

    @abstractmethod
    def density(self, x: Rational, arithmetic: Arithmetic) -> Rational: ...

    @abstractmethod
    def log_mass(self, left: Rational, right: Rational) -> float: ...

    @abstractmethod
    def moments_between(
        self, left: Rational, right: Rational, arithmetic: Arithmetic
    ) -> tuple[Rational, Rational]:
        """Return the mean and variance of the prior cut to a stretch that has no corner."""

    @abstractmethod
    def entropy_between(self, left: Rational, right: Rational) -> float:
        """Return the entropy of the prior cut to a stretch that has no corner."""

    @abstractmethod
    def saved(self) -> SavedPrior:
        """Return JSON that `read_prior` reads back."""

    def refusal(self, backend: Backend) -> str | None:
        """Say why the backend cannot carry this prior, if it cannot."""
        if backend.holds(self.hi - self.lo) and backend.holds(max(-self.lo, self.hi)):
            return None
        return f"the range {brief(self.lo)} to {brief(self.hi)} does not fit in floats"


class FlatStretch(NamedTuple):
    """A part of one bin of a histogram."""

    log_mass: float
    log_density: float


class Histogram(Prior):
    """It is uniform within each bin. The uniform prior is a single bin."""

    flat = True

    def __init__(self, edges: list[Rational], weights: list[Rational]) -> None:
        self.lo, self.hi = edges[0], edges[-1]
        self._edges = edges
        self._weights = weights
        sums = list(accumulate(weights, initial=ZERO))
        self._levels = [partial / sums[-1] for partial in sums]
        self.corners = self._levels[1:-1]
        self.uniform = not self.corners
        bins = list(pairwise(edges))
        # The slope of the quantile function is a bin's length over its mass.
        self._slopes = [
            (right - left) * (sums[-1] / weight)
            for (left, right), weight in zip(bins, weights, strict=True)
        ]
        log_slopes = [log_abs(slope) for slope in self._slopes]
        self.log_peak = -min(log_slopes)
        thinnest = log_slopes.index(max(log_slopes))
        self.thin_points = [(edges[thinnest] + edges[thinnest + 1]) / 2]
        # A point's rounding error is relative to its size, and the slope turns it into a level's.
        losses = (
            log_abs(max(-left, right)) - log_slope
            for (left, right), log_slope in zip(bins, log_slopes, strict=True)
        )
        self.headroom = max(0.0, *losses) / math.log(2)

    def quantile_function(self, arithmetic: Arithmetic) -> Callable[[Scalar], Scalar]:
        edges = list(map(arithmetic.number, self._edges))
        levels = list(map(arithmetic.number, self._levels[:-1]))
        slopes = list(map(arithmetic.number, self._slopes))
        if self.uniform:
            lo, width = edges[0], slopes[0]
            return unchanged if (lo, width) == (0, 1) else (lambda u: lo + width * u)

        def quantile(u: Scalar) -> Scalar:
            index = bisect.bisect_left(levels, u, 1) - 1
            return edges[index] + slopes[index] * (u - levels[index])

        return quantile

    def _bin(self, x: Rational) -> int:
        return bisect.bisect_left(self._edges, x, 1, len(self._weights)) - 1

    def level(self, x: Rational, arithmetic: Arithmetic | None = None) -> Rational:
        index = self._bin(x)
        level: Rational = self._levels[index] + (x - self._edges[index]) / self._slopes[index]
        return level

    def density(self, x: Rational, arithmetic: Arithmetic) -> Rational:
        density: Rational = 1 / self._slopes[self._bin(x)]
        return density

    def flat_stretches_beside(self, x: Rational) -> tuple[FlatStretch, FlatStretch]:
        """Return the stretches from x to the nearest edge below it, and to the nearest above it."""
        left = self._bin(x)
        right = bisect.bisect_right(self._edges, x, 1, len(self._weights)) - 1
        return (
            FlatStretch(self.log_mass(self._edges[left], x), -log_abs(self._slopes[left])),
            FlatStretch(self.log_mass(x, self._edges[right + 1]), -log_abs(self._slopes[right])),
        )

    def log_mass(self, left: Rational, right: Rational) -> float:
        if self.uniform:
            return log_abs(right - left) + self.log_peak
        return log_abs(self.level(right) - self.level(left))

    def moments_between(
        self, left: Rational, right: Rational, arithmetic: Arithmetic
    ) -> tuple[Rational, Rational]:
        return uniform_moments(left, right)

    def entropy_between(self, left: Rational, right: Rational) -> float:
        return log_abs(right - left)

    def saved(self) -> SavedPrior:
        if self.uniform:
            return None
        return [list(map(exact_text, self._edges)), list(map(exact_text, self._weights))]


def _log_of_log_ratio(left: Rational, right: Rational) -> float:
    """Return ln ln(right/left), however near or far apart the two are."""
    log_excess = log_abs(right - left) - log_abs(left)
    # Below e^−40, ln(1 + t) is t to a float's precision.
    return log_excess if log_excess < -40 else math.log(np.logaddexp(0, log_excess))


class LogUniform(Prior):
    """Every decade is equally likely."""

    def __init__(self, lo: Rational, hi: Rational) -> None:
        if lo <= 0:
            raise ValueError(
                f"{argument('prior', 'log')} needs a range above 0, but {setting('lo', brief(lo))}"
            )
        self.lo, self.hi = lo, hi
        self._log_span = _log_of_log_ratio(lo, hi)
        self.log_peak = -log_abs(lo) - self._log_span
        size = max(1.0, -log_abs(lo), log_abs(hi))
        self.headroom = max(0.0, math.log(size) - self._log_span) / math.log(2)

    def _start_and_span(self, arithmetic: Arithmetic) -> tuple[Scalar, Scalar]:
        start = arithmetic.functions.log(arithmetic.number(self.lo))
        stop = arithmetic.functions.log(arithmetic.number(self.hi))
        return start, stop - start

    def quantile_function(self, arithmetic: Arithmetic) -> Callable[[Scalar], Scalar]:
        start, span = self._start_and_span(arithmetic)
        exp = arithmetic.functions.exp
        return lambda u: exp(start + span * u)

    def level(self, x: Rational, arithmetic: Arithmetic) -> Rational:
        start, span = self._start_and_span(arithmetic)
        return read_number((arithmetic.functions.log(arithmetic.number(x)) - start) / span, "x")

    def density(self, x: Rational, arithmetic: Arithmetic) -> Rational:
        _, span = self._start_and_span(arithmetic)
        return read_number(1 / (arithmetic.number(x) * span), "x")

    def log_mass(self, left: Rational, right: Rational) -> float:
        return _log_of_log_ratio(left, right) - self._log_span if left < right else -math.inf

    def moments_between(
        self, left: Rational, right: Rational, arithmetic: Arithmetic
    ) -> tuple[Rational, Rational]:
        import mpmath

        # The closed forms cancel to the square of the stretch's relative width.
        lost_bits = max(0.0, -2 * _log_of_log_ratio(left, right) / math.log(2))
        bits = int(arithmetic.bits + 2 * lost_bits)
        log_ratio = mpmath.libmp.mpf_log((right / left).to_mpf(bits)._mpf_, bits)
        reciprocal = mpmath.libmp.mpf_rdiv_int(1, log_ratio, bits)
        mean = (right - left) * read_number(mpmath.mp.make_mpf(reciprocal), "x")
        return mean, mean * ((left + right) / 2 - mean)

    def entropy_between(self, left: Rational, right: Rational) -> float:
        return (log_abs(left) + log_abs(right)) / 2 + _log_of_log_ratio(left, right)

    def saved(self) -> SavedPrior:
        return "log"

    def refusal(self, backend: Backend) -> str | None:
        if backend == EXACT:
            return (
                f"{argument('prior', 'log')} has irrational queries; "
                f"use {argument('backend', 'float')} or 'mpmath'"
            )
        if not backend.holds(self.lo):
            return (
                f"{setting('lo', brief(self.lo))} does not fit in floats; "
                f"use {argument('backend', 'mpmath')}"
            )
        return super().refusal(backend)


class SciPyDistribution(Protocol):
    """A frozen distribution, or one of SciPy's newer random variables."""

    @overload
    def cdf(self, x: float, /) -> float: ...
    @overload
    def cdf(self, x: Floats, /) -> Floats: ...
    @overload
    def pdf(self, x: float, /) -> float: ...
    @overload
    def pdf(self, x: Floats, /) -> Floats: ...
    def median(self) -> float: ...
    def support(self) -> tuple[float, float]: ...


_END_ULPS = 4  # SciPy finds an end as loc + scale, from numbers that were rounded themselves.
_CELLS = 64  # The search for a gap looks into so many cells at once.
_HALVINGS = 40  # So many halvings take a cell down to a few floats.
_NO_MASS = 1e-12  # A difference of two cdfs is not known much better than this.
_FLAT_MASS = 1e-7  # Floats cannot see the curve of the density across less mass than this.


def _find_gap(distribution: SciPyDistribution, lo: float, hi: float) -> float | None:
    """Return a point inside a stretch of no density that has mass on both sides, if one is found.

    A cell whose mass is not what Simpson's rule gives hides something, so it is halved.
    """
    edges = np.linspace(lo, hi, _CELLS + 1)
    left, right = edges[:-1], edges[1:]
    first, last = distribution.cdf(np.array([lo, hi]))
    for _ in range(_HALVINGS):
        points = np.array([left, (left + right) / 2, right])
        density = distribution.pdf(points)
        start, stop = distribution.cdf(points[::2])
        inside = np.minimum(start - first, last - stop) > _NO_MASS
        empty = points[1][inside & (density == 0).all(axis=0)]
        if len(empty):
            return float(empty[0])
        simpson = (right - left) * (np.array([1, 4, 1]) / 6 @ density)
        misfit = np.abs((stop - start) - simpson)
        misfit[(density == 0).any(axis=0) & inside] = np.inf
        worst = np.argsort(-np.nan_to_num(misfit))[:_CELLS]
        suspects = points[:, worst[misfit[worst] > _NO_MASS]]
        if not suspects.size:
            break
        left, right = suspects[:2].ravel(), suspects[1:].ravel()
    return None


def _require_density_everywhere(distribution: SciPyDistribution, lo: float, hi: float) -> None:
    if hasattr(distribution, "pmf") and distribution.pmf(distribution.median()) > 0:
        raise ValueError(
            "prior is a discrete distribution, and must be continuous; to search whole numbers, "
            "use bisect_integers"
        )
    start, stop = distribution.support()
    slack = _END_ULPS * np.spacing(max(abs(lo), abs(hi)))
    if start > lo + slack or stop < hi - slack:
        raise ValueError(
            f"prior rules out part of the range {brief(lo)} to {brief(hi)}, where a root could "
            "never be found; narrow the range to the prior's support"
        )
    with np.errstate(all="ignore"):  # A density may be infinite at an end.
        gap = _find_gap(distribution, lo, hi)
    if gap is not None:
        raise ValueError(
            f"prior rules out part of the range, around {gap:.12g}, where a root could never be "
            "found; mix in a little of a distribution that covers the whole range"
        )


class Distribution(Prior):
    """A continuous SciPy distribution, cut to the range."""

    log_peak = math.inf

    def __init__(self, distribution: SciPyDistribution, lo: Rational, hi: Rational) -> None:
        self.lo, self.hi = lo, hi
        self._distribution = distribution
        if reason := super().refusal(FLOAT):
            raise ValueError(reason)
        _require_density_everywhere(distribution, float(lo), float(hi))
        frozen = hasattr(distribution, "ppf")
        if distribution.cdf(float(lo)) > 0.5:
            # The upper tail is accurate only when it is measured from above.
            tail, inverse = ("sf", "isf") if frozen else ("ccdf", "iccdf")
        else:
            tail, inverse = ("cdf", "ppf") if frozen else ("cdf", "icdf")
        self._tail = getattr(distribution, tail)
        self._inverse = getattr(distribution, inverse)
        self._start = float(self._tail(float(lo)))
        self._span = float(self._tail(float(hi))) - self._start
        if not abs(self._span) > 1e-300:
            raise ValueError(f"prior gives no probability to the range {brief(lo)} to {brief(hi)}")
        points = self._inverse(self._start + self._span * np.linspace(0.05, 0.95, 19))
        # Rounding a point moves its level by |x|·density, and rounding the tail by the tail itself.
        rounding = max(np.max(np.abs(points) * distribution.pdf(points)), self._start)
        self.headroom = math.log2(max(1.0, rounding / abs(self._span)))

    def _quantile(self, u: float) -> float:
        return float(self._inverse(min(max(self._start + self._span * u, 0.0), 1.0)))

    def quantile_function(self, arithmetic: Arithmetic) -> Callable[[Scalar], Scalar]:
        return self._quantile

    def _level(self, x: Rational) -> float:
        return (float(self._tail(float(x))) - self._start) / self._span

    def level(self, x: Rational, arithmetic: Arithmetic) -> Rational:
        return read_number(self._level(x), "x")

    def _density(self, x: float) -> float:
        return float(self._distribution.pdf(x)) / abs(self._span)

    def density(self, x: Rational, arithmetic: Arithmetic) -> Rational:
        return read_number(self._density(float(x)), "density")

    def log_mass(self, left: Rational, right: Rational) -> float:
        return log_abs(self._level(right) - self._level(left))

    def _average(
        self, function: Callable[[float], float], left: Rational, right: Rational
    ) -> float:
        from scipy.integrate import quad

        start, stop = self._level(left), self._level(right)
        # With `full_output`, a tolerance that floats cannot meet gives no warning.
        result = quad(
            lambda t: function(self._quantile(start + (stop - start) * t)), 0, 1, full_output=True
        )
        return float(result[0])

    def moments_between(
        self, left: Rational, right: Rational, arithmetic: Arithmetic
    ) -> tuple[Rational, Rational]:
        if self._level(right) - self._level(left) < _FLAT_MASS:
            return uniform_moments(left, right)
        mean = self._average(float, left, right)
        # The quadrature has an absolute tolerance, so the square is taken at a size near 1.
        start, stop = self._level(left), self._level(right)
        spread = self._quantile((start + 3 * stop) / 4) - self._quantile((3 * start + stop) / 4)
        variance = spread**2 * self._average(lambda x: ((x - mean) / spread) ** 2, left, right)
        return read_number(mean, "mean"), read_number(variance, "variance")

    def entropy_between(self, left: Rational, right: Rational) -> float:
        mass = self._level(right) - self._level(left)
        if mass < _FLAT_MASS:
            return log_abs(right - left)
        return -self._average(lambda x: math.log(self._density(x) / mass), left, right)

    def saved(self) -> SavedPrior:
        raise ValueError(
            "a search with a SciPy prior cannot be saved or checkpointed; "
            "give the prior as a histogram, (edges, weights)"
        )

    def refusal(self, backend: Backend) -> str | None:
        return None if backend == FLOAT else "a SciPy prior needs backend='float'"


Numbers: TypeAlias = Sequence[Number] | np.ndarray
# A user gives None for uniform, "log", a histogram (edges, weights), or a SciPy distribution.
PriorLike: TypeAlias = str | tuple[Numbers, Numbers] | SciPyDistribution | Prior | None


def _read_histogram(edges: Numbers, weights: Numbers, lo: Rational, hi: Rational) -> Histogram:
    if len(edges) != len(weights) + 1 or not 0 < len(weights) <= MAX_BINS:
        raise ValueError(
            f"prior=(edges, weights) needs one edge more than weights, and 1 to {MAX_BINS:,} "
            f"weights, but has {len(edges)} edges and {len(weights)} weights"
        )
    points = [read_number(edge, "prior edge") for edge in edges]
    if any(left >= right for left, right in pairwise(points)):
        raise ValueError("the prior's edges must increase")
    if (points[0], points[-1]) != (lo, hi):
        raise ValueError(
            f"the prior's edges run from {brief(points[0])} to {brief(points[-1])}, "
            f"but the range is {setting('lo', brief(lo))}, {setting('hi', brief(hi))}"
        )
    return Histogram(points, [read_positive(weight, "prior weight") for weight in weights])


def read_prior(prior: PriorLike, lo: Rational, hi: Rational) -> Prior:
    if prior is None:
        return Histogram([lo, hi], [ONE])
    if isinstance(prior, Prior):
        return prior
    if isinstance(prior, str) and prior == "log":
        return LogUniform(lo, hi)
    if all(hasattr(prior, name) for name in ("cdf", "pdf", "support")):
        return Distribution(cast(SciPyDistribution, prior), lo, hi)
    if isinstance(prior, tuple | list) and len(prior) == 2:
        edges, weights = prior
        if all(isinstance(part, tuple | list | range | np.ndarray) for part in (edges, weights)):
            return _read_histogram(edges, weights, lo, hi)
    error = ValueError if isinstance(prior, str) else TypeError
    raise error(
        f"{argument('prior', prior)} is not 'log', a pair (edges, weights) "
        "or a continuous SciPy distribution"
    )
