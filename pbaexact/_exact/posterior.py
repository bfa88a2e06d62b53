"""The belief about the root, as users see it."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from pbaexact._exact import shape
from pbaexact._exact.chain import Passage, cdf_chain
from pbaexact._exact.mean import exact_mean
from pbaexact._exact.scale import Scale
from pbaexact._exact.tracker import Snapshot, Tracker
from pbaexact._numbers.arithmetic import Arithmetic, Scalar
from pbaexact._numbers.backends import BackendNumber
from pbaexact._numbers.logarithms import signed_log10
from pbaexact._numbers.parsing import Number, read_number
from pbaexact._numbers.rational import Rational, ratio
from pbaexact._numbers.wording import shown
from pbaexact._plots.canvas import Axes
from pbaexact._plots.convergence import draw_posterior

_BATCH_BITS = 500_000_000  # of past queries held at once


class _Stretch(NamedTuple):
    start: Scalar  # the levels of its ends
    stop: Scalar
    left: Scalar  # and their points
    right: Scalar
    gained: Rational  # its density over the prior's


class Posterior:
    """The belief about the root after a fixed number of answers, from `Search.posterior`.

    Later answers do not change this object. `cdf`, `pdf` and `quantile` are computed exactly from
    the answers, and rounded once to the backend's numbers.

    Examples
    --------
    >>> import pbaexact as pba
    >>> posterior = pba.Search.replay([1], noise=0.2).posterior
    >>> posterior.median(), posterior.cdf(0.5)
    (Fraction(5, 16), Fraction(4, 5))
    """

    def __init__(self, tracker: Tracker, scale: Scale) -> None:
        self._tracker, self._count = tracker, len(tracker.answers)
        self._scale, self._prior = scale, scale.prior

    @cached_property
    def _state(self) -> Snapshot:
        moved_on = len(self._tracker.answers) > self._count
        return (self._tracker.fork() if moved_on else self._tracker).locate(self._count)

    @cached_property
    def _arithmetic(self) -> Arithmetic:
        backend = self._scale.backend
        # The exact and float backends have one arithmetic, so the median need not be found.
        return backend.arithmetic(0) if backend.exports_unchanged else self._state.median.arithmetic

    def _exported(self, value: Scalar) -> BackendNumber:
        backend = self._scale.backend
        needed = 0 if backend.exports_unchanged else self._tracker.needed_bits(self._state)
        return backend.export(value, needed)

    def median(self) -> BackendNumber:
        """The estimate of the root, and the next query."""
        return self._scale.query(self._tracker, self._state)

    def quantile(self, u: Number) -> BackendNumber:
        """The least x with cdf(x) = u.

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
        level = read_number(u, "u")
        if not 0 <= level <= 1:
            raise ValueError(f"u={shown(u)} must lie between 0 and 1")
        if level:
            level = self._tracker.quantile(level, self._count).value
        return self._exported(self._scale.placer(self._arithmetic)(self._arithmetic.number(level)))

    def cdf(self, x: Number) -> BackendNumber:
        """The probability that the root is at or below x.

        Parameters
        ----------
        x : number
            Any point, in the range or not.

        Returns
        -------
        the backend's number
        """
        point = read_number(x, "x")
        if self._prior.lo < point < self._prior.hi:
            return self._exported(self._trace(point).value)
        return self._exported(Rational(point >= self._prior.hi))

    def pdf(self, x: Number) -> BackendNumber:
        """The density at x. At a past query, it is the density just left of it.

        Parameters
        ----------
        x : number
            Any point, in the range or not.

        Returns
        -------
        the backend's number
        """
        point = read_number(x, "x")
        if not self._prior.lo <= point <= self._prior.hi:
            return self._exported(Rational(0))
        slope, _, unit = self._trace(point).product
        gained = ratio(slope, unit, self._tracker.weights.unit)
        return self._exported(gained * self._prior.density(point, self._arithmetic))

    def _trace(self, point: Rational) -> Passage:
        answers = self._tracker.answers[: self._count]
        return cdf_chain(self._tracker.weights).follow(
            self._scale.level(point, self._arithmetic), answers
        )

    def pieces(self) -> Iterator[tuple[BackendNumber, BackendNumber, BackendNumber]]:
        """(left, right, density) from left to right. Under a curved prior, the mean density."""
        arithmetic = self._arithmetic
        for start, stop, left, right, gained in self._pieces():
            if self._prior.flat:
                middle = read_number((left + right) / 2, "x")
                density = gained * self._prior.density(middle, arithmetic)
            else:
                density = arithmetic.number(gained) * (stop - start) / (right - left)
            yield self._exported(left), self._exported(right), self._exported(density)

    def mean(self) -> BackendNumber:
        """The mean of the posterior. It takes time quadratic in the number of answers."""
        arithmetic, tracker = self._arithmetic, self._tracker
        if math.isinf(arithmetic.bits) and tracker.noise and not self._prior.corners:
            order = tracker.fork().order(self._count)
            level = exact_mean(tracker.answers[: self._count], order, tracker.weights)
            return self._exported(self._scale.placer(arithmetic)(level))
        origin = self._scale.placer(arithmetic)(self._state.median.value(self._state.position))
        # Measured from the median, so that rounding in the narrow, dense pieces does no harm.
        offset = sum(
            arithmetic.number(gained)
            * (stop - start)
            * (self._prior.centre(start, stop, left, right, arithmetic) - origin)
            for start, stop, left, right, gained in self._pieces()
        )
        return self._exported(origin + offset)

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
        middle = read_number(self.median(), "x")
        pieces = [
            (signed_log10(read_number(right, "x") - middle), signed_log10(density)[1])
            for _, right, density in self.pieces()
        ]
        return draw_posterior(signed_log10(self._prior.lo - middle), pieces, self._count, ax)

    def _pieces(self) -> Iterator[_Stretch]:
        number, place = self._arithmetic.number, self._scale.placer(self._arithmetic)
        order = self._tracker.fork().order(self._count)
        gains = shape.densities(shape.ranks(order, self._tracker.answers), self._tracker.weights)
        corners = [number(corner) for corner in reversed(self._prior.corners)]
        start, left = number(Rational(0)), number(self._prior.lo)
        for end, gained in zip(self._levels(order), gains, strict=True):
            stops = []
            while corners and corners[-1] < end:
                stops.append(corners.pop())
            for stop in [*stops, end]:
                right = number(self._prior.hi) if stop == 1 else place(stop)
                if right - left > 0:  # for neighbouring fractions, cheaper than comparing
                    yield _Stretch(start, stop, left, right, gained)
                    start, left = stop, right

    def _levels(self, order: list[int]) -> Iterator[Scalar]:
        """Of these queries, then 1. Each batch is recomputed in the order it was asked."""
        tracker, number = self._tracker.fork(), self._arithmetic.number
        length = self._count * tracker.weights.favoured.bit_length()
        size = max(1, int(_BATCH_BITS // (1 + min(length, self._arithmetic.bits))))
        for first in range(0, len(order), size):
            batch = order[first : first + size]
            states = map(tracker.locate, sorted(batch))
            levels = {state.count: state.median.value(state.position) for state in states}
            # Adding to this arithmetic's zero brings an older, shorter number to its precision.
            yield from (number(Rational(0)) + levels.pop(index) for index in batch)
        yield number(Rational(1))

    def __getstate__(self) -> tuple[Scale, Rational, bytearray]:
        return self._scale, self._tracker.noise, self._tracker.answers[: self._count]

    def __setstate__(self, state: tuple[Scale, Rational, bytearray]) -> None:
        scale, noise, answers = state
        tracker = Tracker(noise, scale.backend, scale.prior.headroom)
        tracker.answers += answers
        Posterior.__init__(self, tracker, scale)

    def __repr__(self) -> str:
        return f"Posterior(after {self._count:,} answers)"
