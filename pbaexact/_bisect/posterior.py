"""The belief that steers `bisect` under "auto", as users see it."""

import bisect
import math
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pbaexact._bisect.locators import Bracket, ShortLocator
from pbaexact._numbers.backends import BackendNumber
from pbaexact._numbers.logarithms import log_abs, signed_log10
from pbaexact._numbers.parsing import Number, read_number
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.wording import shown
from pbaexact._plots.convergence import draw_posterior

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class _Stretch(NamedTuple):
    left: Rational
    right: Rational
    log_mass: float
    log_gain: float  # over its prior mass


def _exp(log: float) -> Rational:
    """To a float's digits, at any size."""
    twos, rest = divmod(log, math.log(2))
    power: Rational = Rational(math.exp(rest)) * Rational(2) ** int(twos)
    return power


class SteeringPosterior:
    """A `Posterior` of answers at any points. Its masses are floats, good to about 12 digits."""

    def __init__(
        self, locator: ShortLocator, export: Callable[[Rational], BackendNumber], count: int
    ) -> None:
        (lo, hi), belief = locator.ends, locator.belief
        priors = np.array([piece.log_prior for piece in belief.pieces()[1:]])
        priors -= np.logaddexp.reduce(priors)
        self._stretches = [
            _Stretch(min(max(a.exact(), lo), hi), min(max(b.exact(), lo), hi), mass, mass - prior)
            for (a, b, mass), prior in zip(belief.spans(), priors.tolist(), strict=True)
        ]
        masses = (math.exp(stretch.log_mass) for stretch in self._stretches)
        self._levels = list(accumulate(masses, initial=0.0))
        self._export, self._count = export, count

    def median(self) -> BackendNumber:
        return self.quantile(0.5)

    def quantile(self, u: Number) -> BackendNumber:
        return self._export(self._quantile(u))

    def _quantile(self, u: Number) -> Rational:
        if not 0 <= (level := float(read_number(u, "u"))) <= 1:
            raise ValueError(f"u={shown(u)} must lie between 0 and 1")
        if level in (0, 1):
            return self._stretches[-1].right if level else self._stretches[0].left
        index = bisect.bisect_left(self._levels, level, 1, len(self._stretches)) - 1
        left, right, log_mass, _ = self._stretches[index]
        share = min(1.0, (level - self._levels[index]) / (math.exp(log_mass) or 1))
        x: Rational = left + (right - left) * Rational(share)
        return x

    def _index(self, x: Rational) -> int:
        index = bisect.bisect_left(self._stretches, x, key=lambda stretch: stretch.right)
        return min(index, len(self._stretches) - 1)

    def cdf(self, x: Number) -> float:
        point = read_number(x, "x")
        left, right, log_mass, _ = self._stretches[index := self._index(point)]
        share = 1 if point >= right else 0 if point <= left else (point - left) / (right - left)
        return min(1.0, self._levels[index] + math.exp(log_mass) * float(share))

    def pdf(self, x: Number) -> BackendNumber:
        point = read_number(x, "x")
        stretch = self._stretches[self._index(point)]
        inside = stretch.left <= point <= stretch.right and stretch.left < stretch.right
        return self._density(stretch) if inside else self._export(Rational(0))

    def _density(self, stretch: _Stretch) -> BackendNumber:
        density = _exp(stretch.log_mass - log_abs(stretch.right - stretch.left))
        in_floats = isinstance(self._export(stretch.right), float) and density < 2**1000
        return float(density) if in_floats else density

    def pieces(self) -> Iterator[tuple[BackendNumber, BackendNumber, BackendNumber]]:
        for stretch in self._stretches:
            if stretch.left < stretch.right:
                yield (
                    self._export(stretch.left),
                    self._export(stretch.right),
                    self._density(stretch),
                )

    def mean(self) -> BackendNumber:
        # From the median, so that the masses' rounding costs a share of the width, not of x.
        middle, offset = self._quantile(0.5), Rational(0)
        for left, right, log_mass, _ in self._stretches:
            offset += _exp(log_mass) * ((left + right) / 2 - middle)
        return self._export(middle + offset)

    def hull(self, risk: Rational) -> Bracket:
        """Of the points whose density is above `risk` times the prior's."""
        floor = log_abs(risk)
        dense = [stretch for stretch in self._stretches if stretch.log_gain > floor]
        return Bracket(dense[0].left, dense[-1].right)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        middle = self._quantile(0.5)
        pieces = [
            (signed_log10(right - middle), (log_mass - log_abs(right - left)) / math.log(10))
            for left, right, log_mass, _ in self._stretches
            if left < right
        ]
        start = signed_log10(self._stretches[0].left - middle)
        drawn: Axes = draw_posterior(start, pieces, self._count, ax)
        return drawn

    def __repr__(self) -> str:
        return f"Posterior(after {self._count:,} answers)"
