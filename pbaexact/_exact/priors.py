"""Priors. Each is a change of variable: the search runs on levels u in [0, 1], the prior's cdf."""

import bisect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Protocol, TypeAlias

import numpy as np

from pbaexact._exact.distributions import RandomVariable, require_continuous_on
from pbaexact._numbers.arithmetic import Arithmetic, Scalar
from pbaexact._numbers.backends import EXACT, FLOAT, Backend
from pbaexact._numbers.formatting import brief, exact_text
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.parsing import Number, read_number, read_positive
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.wording import argument

MAX_BINS = 100_000

SavedPrior: TypeAlias = str | list[list[str]] | None


def unchanged(level: Scalar) -> Scalar:
    """The quantile function of the uniform prior on [0, 1]."""
    return level


class Prior(ABC):
    """Points come in as Rationals; results are Rationals or numbers of the given arithmetic."""

    lo: Rational
    hi: Rational
    headroom: float  # bits by which points are harder to tell apart than their levels
    log_peak: float  # ln of a bound on the density
    corners: Sequence[Rational] = ()  # levels where the density jumps
    thin_points: Sequence[Rational] = ()  # inside the range, where the density is least
    flat = False  # whether the density is constant between corners

    @abstractmethod
    def quantile_function(self, arithmetic: Arithmetic) -> Callable[[Scalar], Scalar]: ...

    @abstractmethod
    def level(self, x: Rational, arithmetic: Arithmetic) -> Rational: ...

    @abstractmethod
    def density(self, x: Rational, arithmetic: Arithmetic) -> Rational: ...

    @abstractmethod
    def log_mass(self, left: Rational, right: Rational) -> float: ...

    @abstractmethod
    def centre(
        self, start: Scalar, stop: Scalar, left: Scalar, right: Scalar, arithmetic: Arithmetic
    ) -> Scalar:
        """The mean between two levels with no corner between them, at points left and right."""

    @abstractmethod
    def saved(self) -> SavedPrior:
        """JSON that `read_prior` reads back."""

    def refusal(self, backend: Backend) -> str | None:
        """Why the backend cannot carry this prior, if so."""
        if backend.holds(self.hi - self.lo) and backend.holds(max(-self.lo, self.hi)):
            return None
        return f"the range {brief(self.lo)} to {brief(self.hi)} does not fit in floats"


class Histogram(Prior):
    """Uniform within each bin. The uniform prior is a single bin."""

    flat = True

    def __init__(self, edges: list[Rational], weights: list[Rational]) -> None:
        self.lo, self.hi = edges[0], edges[-1]
        self._edges, self._weights = edges, weights
        sums = list(accumulate(weights, initial=Rational(0)))
        self._levels = [partial / sums[-1] for partial in sums]
        self.corners = self._levels[1:-1]
        bins = list(zip(pairwise(edges), weights, strict=True))
        self._stretches = [(b - a) * (sums[-1] / weight) for (a, b), weight in bins]
        logs = [log_abs(stretch) for stretch in self._stretches]
        self.log_peak = -min(logs)
        thinnest = logs.index(max(logs))
        self.thin_points = [(edges[thinnest] + edges[thinnest + 1]) / 2]
        sizes = (log_abs(max(-a, b)) for (a, b), _ in bins)
        self.headroom = max(0.0, *(s - t for s, t in zip(sizes, logs, strict=True))) / math.log(2)

    def quantile_function(self, arithmetic: Arithmetic) -> Callable[[Scalar], Scalar]:
        edges, levels, stretches = (
            list(map(arithmetic.number, values))
            for values in (self._edges, self._levels[:-1], self._stretches)
        )
        if len(levels) == 1:
            lo, width = edges[0], stretches[0]
            return unchanged if (lo, width) == (0, 1) else (lambda u: lo + width * u)

        def quantile(u: Scalar) -> Scalar:
            index = bisect.bisect_left(levels, u, 1) - 1
            return edges[index] + stretches[index] * (u - levels[index])

        return quantile

    def _bin(self, x: Rational) -> int:
        return bisect.bisect_left(self._edges, x, 1, len(self._weights)) - 1

    def level(self, x: Rational, arithmetic: Arithmetic | None = None) -> Rational:
        index = self._bin(x)
        level: Rational = self._levels[index] + (x - self._edges[index]) / self._stretches[index]
        return level

    def density(self, x: Rational, arithmetic: Arithmetic) -> Rational:
        density: Rational = 1 / self._stretches[self._bin(x)]
        return density

    def log_mass(self, left: Rational, right: Rational) -> float:
        if self.corners:
            return log_abs(self.level(right) - self.level(left))
        return log_abs(right - left) + self.log_peak

    def centre(
        self, start: Scalar, stop: Scalar, left: Scalar, right: Scalar, arithmetic: Arithmetic
    ) -> Scalar:
        return (left + right) / 2

    def saved(self) -> SavedPrior:
        if not self.corners:
            return None
        return [list(map(exact_text, values)) for values in (self._edges, self._weights)]


class LogUniform(Prior):
    """Every decade is equally likely."""

    def __init__(self, lo: Rational, hi: Rational) -> None:
        if lo <= 0:
            raise ValueError(f"prior='log' needs a range above 0, but lo={brief(lo)}")
        self.lo, self.hi = lo, hi
        self._log_span = self._log_of_log_ratio(lo, hi)
        self.log_peak = -log_abs(lo) - self._log_span
        size = max(1.0, -log_abs(lo), log_abs(hi))
        self.headroom = max(0.0, math.log(size) - self._log_span) / math.log(2)

    @staticmethod
    def _log_of_log_ratio(left: Rational, right: Rational) -> float:
        excess = log_abs(right - left) - log_abs(left)
        return excess if excess < -40 else math.log(np.logaddexp(0, excess))

    def _logs(self, arithmetic: Arithmetic) -> tuple[Scalar, Scalar]:
        start, stop = (arithmetic.functions.log(arithmetic.number(x)) for x in (self.lo, self.hi))
        return start, stop - start

    def quantile_function(self, arithmetic: Arithmetic) -> Callable[[Scalar], Scalar]:
        (start, span), exp = self._logs(arithmetic), arithmetic.functions.exp
        return lambda u: exp(start + span * u)

    def level(self, x: Rational, arithmetic: Arithmetic) -> Rational:
        start, span = self._logs(arithmetic)
        return read_number((arithmetic.functions.log(arithmetic.number(x)) - start) / span, "x")

    def density(self, x: Rational, arithmetic: Arithmetic) -> Rational:
        return read_number(1 / (arithmetic.number(x) * self._logs(arithmetic)[1]), "x")

    def log_mass(self, left: Rational, right: Rational) -> float:
        return self._log_of_log_ratio(left, right) - self._log_span if left < right else -math.inf

    def centre(
        self, start: Scalar, stop: Scalar, left: Scalar, right: Scalar, arithmetic: Arithmetic
    ) -> Scalar:
        # (right − left)/ln(right/left), in a form that survives a narrow piece.
        log_ratio = arithmetic.functions.log(right) - arithmetic.functions.log(left)
        return -right * arithmetic.functions.expm1(-log_ratio) / log_ratio if log_ratio else right

    def saved(self) -> SavedPrior:
        return "log"

    def refusal(self, backend: Backend) -> str | None:
        if backend == EXACT:
            return "prior='log' has irrational queries; use backend='float' or 'mpmath'"
        if not backend.holds(self.lo):
            return f"lo={brief(self.lo)} does not fit in floats; use backend='mpmath'"
        return super().refusal(backend)


class Distribution(Prior):
    """A continuous SciPy distribution, cut to the range."""

    log_peak = math.inf

    def __init__(self, distribution: RandomVariable, lo: Rational, hi: Rational) -> None:
        self.lo, self.hi, self._distribution = lo, hi, distribution
        if reason := super().refusal(FLOAT):
            raise ValueError(reason)
        require_continuous_on(distribution, float(lo), float(hi))
        # The upper tail is accurate only when it is measured from above.
        upper = distribution.cdf(float(lo)) > 0.5
        frozen = hasattr(distribution, "ppf")
        names = [["cdf", "icdf"], ["ccdf", "iccdf"]], [["cdf", "ppf"], ["sf", "isf"]]
        self._tail, self._inverse = (getattr(distribution, n) for n in names[frozen][int(upper)])
        self._start = float(self._tail(float(lo)))
        self._span = float(self._tail(float(hi))) - self._start
        if not abs(self._span) > 1e-300:
            raise ValueError(f"prior gives no probability to the range {brief(lo)} to {brief(hi)}")
        points = self._inverse(self._start + self._span * np.linspace(0.05, 0.95, 19))
        stiffness = max(np.max(np.abs(points) * distribution.pdf(points)), self._start)
        self.headroom = math.log2(max(1.0, stiffness / abs(self._span)))

    def _quantile(self, u: float) -> float:
        return float(self._inverse(min(max(self._start + self._span * u, 0.0), 1.0)))

    def quantile_function(self, arithmetic: Arithmetic) -> Callable[[Scalar], Scalar]:
        return self._quantile

    def _level(self, x: Rational) -> float:
        return (float(self._tail(float(x))) - self._start) / self._span

    def level(self, x: Rational, arithmetic: Arithmetic) -> Rational:
        return read_number(self._level(x), "x")

    def density(self, x: Rational, arithmetic: Arithmetic) -> Rational:
        return read_number(float(self._distribution.pdf(float(x))) / abs(self._span), "density")

    def log_mass(self, left: Rational, right: Rational) -> float:
        return log_abs(self._level(right) - self._level(left))

    def centre(
        self, start: Scalar, stop: Scalar, left: Scalar, right: Scalar, arithmetic: Arithmetic
    ) -> Scalar:
        if stop - start < 1e-7:
            return (left + right) / 2
        from scipy.integrate import quad

        return quad(lambda t: self._quantile(start + (stop - start) * t), 0, 1)[0]

    def saved(self) -> SavedPrior:
        raise ValueError(
            "a search with a SciPy prior cannot be saved or checkpointed; "
            "give the prior as a histogram, (edges, weights)"
        )

    def refusal(self, backend: Backend) -> str | None:
        return None if backend == FLOAT else "a SciPy prior needs backend='float'"


class SciPyDistribution(Protocol):
    def cdf(self, x: float, /) -> object: ...
    def pdf(self, x: float, /) -> object: ...
    def support(self) -> object: ...


Numbers: TypeAlias = Sequence[Number] | np.ndarray
# None for uniform, "log", a histogram (edges, weights), or a SciPy distribution.
PriorLike: TypeAlias = str | tuple[Numbers, Numbers] | SciPyDistribution | Prior | None


def _read_histogram(edges: Numbers, weights: Numbers, lo: Rational, hi: Rational) -> Histogram:
    if len(edges) != len(weights) + 1 or not 0 < len(weights) <= MAX_BINS:
        raise ValueError(
            f"prior=(edges, weights) needs one edge more than weights, and 1 to {MAX_BINS:,} "
            f"weights, but has {len(edges)} edges and {len(weights)} weights"
        )
    points = [read_number(edge, "prior edge") for edge in edges]
    if any(a >= b for a, b in pairwise(points)):
        raise ValueError("the prior's edges must increase")
    if (points[0], points[-1]) != (lo, hi):
        raise ValueError(
            f"the prior's edges run from {brief(points[0])} to {brief(points[-1])}, "
            f"but the range is lo={brief(lo)}, hi={brief(hi)}"
        )
    return Histogram(points, [read_positive(weight, "prior weight") for weight in weights])


def read_prior(prior: PriorLike, lo: Rational, hi: Rational) -> Prior:
    if prior is None:
        return Histogram([lo, hi], [Rational(1)])
    if isinstance(prior, Prior):
        return prior
    if isinstance(prior, str) and prior == "log":
        return LogUniform(lo, hi)
    if all(hasattr(prior, name) for name in ("cdf", "pdf", "support")):
        return Distribution(prior, lo, hi)
    if isinstance(prior, tuple | list) and len(prior) == 2:
        edges, weights = prior
        if all(isinstance(part, tuple | list | range | np.ndarray) for part in (edges, weights)):
            return _read_histogram(edges, weights, lo, hi)
    raise (ValueError if isinstance(prior, str) else TypeError)(
        f"{argument('prior', prior)} is not 'log', a pair (edges, weights) "
        "or a continuous SciPy distribution"
    )
