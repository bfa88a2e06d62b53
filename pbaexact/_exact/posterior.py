"""The belief about the root, as users see it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from pbaexact._exact import moments
from pbaexact._exact.priors import uniform_moments
from pbaexact._exact.tracker import MedianTracker
from pbaexact._numbers.backends import Arithmetic, BackendNumber
from pbaexact._numbers.logarithms import log_abs, signed_log10
from pbaexact._numbers.parsing import Number, read_number, read_rational, to_fraction
from pbaexact._numbers.rational import HALF, ONE, ZERO, Rational
from pbaexact._numbers.wording import argument
from pbaexact._plots.canvas import Axes
from pbaexact._plots.convergence import draw_posterior

if TYPE_CHECKING:
    from pbaexact._exact.engine import AnyTracker, Engine


class Piece(NamedTuple):
    """A stretch between two neighbouring queries, with left < right."""

    left: Rational
    right: Rational
    mass: Rational
    log_gain: float  # This is ln of the posterior's density over the prior's.


class Posterior(ABC):
    """The belief about the root after a fixed number of answers, from a search's `posterior`.

    Later answers do not change this object. Under the exact backend every number but the entropy
    is exact.

    Examples
    --------
    >>> import pbaexact as pba
    >>> posterior = pba.Search.replay([1], noise=0.2).posterior
    >>> posterior.median(), posterior.cdf(0.5), posterior.mean(), posterior.var()
    (Fraction(5, 16), Fraction(4, 5), Fraction(7, 20), Fraction(73, 1200))
    """

    def __init__(self, lo: Rational, hi: Rational, count: int) -> None:
        self._lo = lo
        self._hi = hi
        self._count = count

    # A subclass gives these five. Their arguments have been read, and are inside their range.

    @abstractmethod
    def _quantile(self, u: Rational) -> Rational: ...

    @abstractmethod
    def _cdf(self, x: Rational) -> Rational: ...

    @abstractmethod
    def _pdf(self, x: Rational) -> Rational: ...

    @abstractmethod
    def _pieces(self) -> Iterator[Piece]: ...

    @abstractmethod
    def _export(self, value: Rational) -> BackendNumber: ...

    # A subclass whose density is not constant on a piece also replaces these two.

    def _moments_of(self, piece: Piece) -> tuple[Rational, Rational]:
        return uniform_moments(piece.left, piece.right)

    def _entropy_of(self, piece: Piece) -> float:
        return log_abs(piece.right - piece.left)

    def median(self) -> BackendNumber:
        """Return the estimate of the root."""
        return self._export(self._quantile(HALF))

    def quantile(self, u: Number) -> BackendNumber:
        """Return the least x with cdf(x) = u.

        Parameters
        ----------
        u : number
            From 0 to 1.

        Returns
        -------
        the backend's number

        Raises
        ------
        ValueError
            If `u` is outside [0, 1].
        """
        mass = read_rational(u, "u")
        if not 0 <= mass <= 1:
            raise ValueError(f"{argument('u', u)} must lie between 0 and 1")
        return self._export(self._quantile(mass))

    def cdf(self, x: Number) -> BackendNumber:
        """Return the probability that the root is at or below x.

        Parameters
        ----------
        x : number
            Any point, in the range or not.

        Returns
        -------
        the backend's number
        """
        point = read_rational(x, "x")
        if point <= self._lo:
            return self._export(ZERO)
        return self._export(self._cdf(point) if point < self._hi else ONE)

    def pdf(self, x: Number) -> BackendNumber:
        """Return the density at x. At a past query, it is the density just left of it.

        Parameters
        ----------
        x : number
            Any point, in the range or not.

        Returns
        -------
        the backend's number
        """
        point = read_rational(x, "x")
        return self._export(self._pdf(point) if self._lo <= point <= self._hi else ZERO)

    def pieces(self) -> Iterator[tuple[BackendNumber, BackendNumber, BackendNumber]]:
        """Yield (left, right, density) from left to right. Under a curved prior it is the mean."""
        for left, right, density in self._densities():
            yield self._export(left), self._export(right), self._export(density)

    def _densities(self) -> Iterator[tuple[Rational, Rational, Rational]]:
        for left, right, mass, _ in self._pieces():
            yield left, right, mass / (right - left)

    def mean(self) -> BackendNumber:
        """Return the mean of the posterior."""
        return self._export(self._mean())

    def var(self) -> BackendNumber:
        """Return the variance of the posterior."""
        return self._export(self._variance())

    def _mean(self) -> Rational:
        # Dividing by the total keeps the rounding of a mass from shifting the whole mean.
        total = moment = ZERO
        for piece in self._pieces():
            centre, _ = self._moments_of(piece)
            total += piece.mass
            moment += piece.mass * centre
        mean: Rational = moment / total
        return mean

    def _variance(self) -> Rational:
        total = first_moment = second_moment = ZERO
        for piece in self._pieces():
            centre, variance = self._moments_of(piece)
            total += piece.mass
            first_moment += piece.mass * centre
            second_moment += piece.mass * (centre**2 + variance)
        result: Rational = second_moment / total - (first_moment / total) ** 2
        return result

    def entropy(self) -> float:
        """Return the differential entropy of the posterior, in nats."""
        masses, terms = [], []
        for piece in self._pieces():
            if mass := float(piece.mass):
                masses.append(mass)
                terms.append(mass * (self._entropy_of(piece) - math.log(mass)))
        total = math.fsum(masses)
        return math.fsum(terms) / total + math.log(total)

    def likelihood_interval(self, risk: Number) -> tuple[BackendNumber, BackendNumber]:
        """Return the hull of the points whose density is above `risk` times the prior's.

        A search's `interval(confidence)` is this, at a risk of 1 − confidence.

        Parameters
        ----------
        risk : number
            Between 0 and 1.

        Returns
        -------
        (left, right)
        """
        share = read_number(risk, "risk")
        if not 0 < share < 1:
            raise ValueError(f"{argument('risk', risk)} must lie between 0 and 1, like 0.05")
        return self._dense_hull(share)

    def _dense_hull(self, risk: Rational) -> tuple[BackendNumber, BackendNumber]:
        least = log_abs(risk)
        dense = [piece for piece in self._pieces() if piece.log_gain > least]
        return self._export(dense[0].left), self._export(dense[-1].right)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the density against the distance from the median, both on logarithmic scales.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default those of a new figure.

        Returns
        -------
        matplotlib Axes
        """
        middle = self._quantile(HALF)
        pieces = [
            (signed_log10(right - middle), log_abs(density) / math.log(10))
            for _, right, density in self._densities()
        ]
        return draw_posterior(signed_log10(self._quantile(ZERO) - middle), pieces, self._count, ax)

    def __repr__(self) -> str:
        return f"Posterior(after {self._count:,} answers)"


class EnginePosterior(Posterior):
    """The posterior of an `Engine`."""

    def __init__(self, engine: "Engine") -> None:
        self._engine = engine.view()
        self._prior = engine.prior
        super().__init__(self._prior.lo, self._prior.hi, len(engine.tracker.answers))

    def __reduce__(self) -> tuple[object, ...]:
        return EnginePosterior, (self._engine.truncated(self._count),)

    @property
    def _tracker(self) -> "AnyTracker":
        # Once the search has moved on, looking back must not move its tracker.
        if len(self._engine.tracker.answers) > self._count:
            self._engine = self._engine.truncated(self._count)
        return self._engine.tracker

    @cached_property
    def _arithmetic(self) -> Arithmetic:
        return self._tracker.arithmetic(self._count)

    def _export(self, value: Rational) -> BackendNumber:
        return self._tracker.exported(value, self._count)

    def _point(self, level: Rational) -> Rational:
        arithmetic = self._arithmetic
        return to_fraction(self._tracker.scale.point(arithmetic.number(level), arithmetic))

    def median(self) -> BackendNumber:
        tracker = self._tracker
        return tracker.query(tracker.locate(self._count))

    def _quantile(self, u: Rational) -> Rational:
        return self._point(self._tracker.quantile(u, self._count) if u else ZERO)

    def _cdf(self, x: Rational) -> Rational:
        tracker = self._tracker
        return tracker.cdf(tracker.scale.level(x, self._arithmetic), self._count)

    def _pdf(self, x: Rational) -> Rational:
        tracker = self._tracker
        gain = tracker.gain(tracker.scale.level(x, self._arithmetic), self._count)
        density: Rational = gain * self._prior.density(x, self._arithmetic)
        return density

    def _stretches(self) -> Iterator[tuple[Rational, Rational, Rational, Rational]]:
        """Yield (left, right, density, gain), cut at the queries and at the prior's corners."""
        prior, arithmetic, scale = self._prior, self._arithmetic, self._tracker.scale
        corners = [arithmetic.number(corner) for corner in reversed(prior.corners)]
        start = arithmetic.number(ZERO)
        left = to_fraction(arithmetic.number(prior.lo))
        for end, gain in self._tracker.pieces(self._count, arithmetic):
            stops = []
            while corners and corners[-1] < end:
                stops.append(corners.pop())
            for stop in [*stops, end]:
                point = arithmetic.number(prior.hi) if stop == 1 else scale.point(stop, arithmetic)
                right = to_fraction(point)
                width = right - left  # For neighbouring fractions this is cheaper than comparing.
                if width <= 0:
                    continue
                if prior.flat:
                    prior_density = prior.density(left + width / 2, arithmetic)
                else:
                    prior_density = to_fraction((stop - start) / arithmetic.number(width))
                yield left, right, gain * prior_density, gain
                start, left = stop, right

    def _densities(self) -> Iterator[tuple[Rational, Rational, Rational]]:
        for left, right, density, _ in self._stretches():
            yield left, right, density

    def _pieces(self) -> Iterator[Piece]:
        for left, right, density, gain in self._stretches():
            yield Piece(left, right, density * (right - left), log_abs(gain))

    def _moments_of(self, piece: Piece) -> tuple[Rational, Rational]:
        return self._prior.moments_between(piece.left, piece.right, self._arithmetic)

    def _entropy_of(self, piece: Piece) -> float:
        return self._prior.entropy_between(piece.left, piece.right)

    # Answers at the median under a uniform prior can be summed up without their pieces. At a
    # fixed precision the pieces are short numbers, and summing them is faster than exact moments.

    def _median_tracker(self) -> MedianTracker | None:
        """Return the tracker, if all answers were at the median and the prior is uniform."""
        tracker = self._tracker
        return tracker if isinstance(tracker, MedianTracker) and self._prior.uniform else None

    def _mean(self) -> Rational:
        tracker = self._median_tracker()
        if tracker is None or not tracker.backend.unbounded:
            return super()._mean()
        median = to_fraction(tracker.locate(self._count).level())
        level = median + moments.mean_minus_median(tracker.answers, tracker.weights)
        mean: Rational = self._lo + (self._hi - self._lo) * level
        return mean

    def _variance(self) -> Rational:
        tracker = self._median_tracker()
        if tracker is None or not tracker.backend.unbounded:
            return super()._variance()
        of_levels = moments.variance(tracker.answers, tracker.weights)
        variance: Rational = (self._hi - self._lo) ** 2 * of_levels
        return variance

    def entropy(self) -> float:
        tracker = self._median_tracker()
        if tracker is None:
            return super().entropy()
        return log_abs(self._hi - self._lo) + tracker.entropy(self._count)

    def _dense_hull(self, risk: Rational) -> tuple[BackendNumber, BackendNumber]:
        return self._tracker.hull(risk, self._count)
