"""The values of f, less the target, summed up by the site at which they were taken."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from pbaexact._numbers.arrays import Floats
from pbaexact._roots.domain import Pair
from pbaexact._roots.outliers import OUTLIER, Outliers, outlier_rows

# A site's first values are kept until there are this many, which is enough for a rough median.
_FIRST_VALUES = 15


class Site(NamedTuple):
    """The values at one x. A spread is the square root of the sum of their squared deviations."""

    x: float
    calls: int
    mean: float
    spread: float
    clipped_mean: float  # This and the next have the outliers clipped to their threshold.
    clipped_spread: float
    size: float  # The median absolute value.

    def merged(self, new: "Site") -> "Site":
        """Return the summary of both, by the pairwise update of Chan, Golub and LeVeque."""
        calls = self.calls + new.calls
        share = new.calls / calls
        weight = math.sqrt(self.calls * share)
        shift = new.mean - self.mean
        clipped_shift = new.clipped_mean - self.clipped_mean
        return Site(
            self.x,
            calls,
            self.mean + share * shift,
            math.hypot(self.spread, new.spread, weight * shift),
            self.clipped_mean + share * clipped_shift,
            math.hypot(self.clipped_spread, new.clipped_spread, weight * clipped_shift),
            self.size,
        )


def columns(rows: Sequence[tuple[float, ...]]) -> Floats:
    """Return an array for each field of some named tuples. `np.array` is ten times slower."""
    return np.fromiter(chain.from_iterable(rows), float).reshape(len(rows), -1).T


def _moments(values: Floats, largest: float) -> Pair:
    """Return the mean and the spread of values up to `largest` in size, without overflow."""
    mean = float(values.sum()) / len(values)
    deviations = values - mean
    deviations /= largest
    # A long `dot` would start BLAS's threads, which take many times as long on a busy machine.
    return mean, math.sqrt(np.einsum("i,i", deviations, deviations)) * largest


class Samples:
    """The `sites` in the order of x. It is `noisy` once any site has given two different values."""

    def __init__(self, declared_bounds: Pair | None) -> None:
        self.sites: list[Site] = []
        self.calls = 0
        self.noisy = False
        self.declared_bounds = declared_bounds
        self._distinct: set[float] = set()  # It stops growing once it has more than two.
        self._first_values: dict[float, Floats] = {}
        self._outliers: dict[float, list[Floats]] = {}

    @property
    def constant(self) -> bool:
        """Whether every call has returned the same value."""
        return len(self._distinct) == 1

    @property
    def outcomes(self) -> Pair | None:
        """The two values that f has returned, if there are just two."""
        if len(self._distinct) != 2:
            return None
        return min(self._distinct), max(self._distinct)

    @property
    def bounds(self) -> Pair | None:
        """The least and the greatest value that f can return, if they are known."""
        return self.declared_bounds or self.outcomes

    def outliers(self, scale: float) -> Outliers:
        """Return the outliers of all sites. `scale` is the usual size of a value near the root."""
        found = [np.empty((3, 0)), *chain.from_iterable(self._outliers.values())]
        if self.noisy:
            found += self._lone_outliers(scale)
        return Outliers(np.concatenate(found, axis=1), self.calls, scale)

    def _lone_outliers(self, scale: float) -> list[Floats]:
        """Return the outliers at sites with too few values for a median, by their neighbours."""
        found = []
        for place, site in enumerate(self.sites):
            if site.calls > 2 or site.size <= OUTLIER * scale:
                continue
            values = self._first_values[site.x].tolist()
            value = max(values, key=abs)
            values.remove(value)
            neighbours = self.sites[max(place - 1, 0) : place] + self.sites[place + 1 : place + 2]
            # One other size is no evidence, since f may simply grow towards an end.
            others = [*map(abs, values), *(neighbour.size for neighbour in neighbours)]
            threshold = OUTLIER * max(scale, *others)
            if len(others) > 1 and abs(value) > threshold:
                found.append(outlier_rows(np.array([value]), threshold, max(others)))
        return found

    def add(self, x: float, values: Floats, scale: float) -> None:
        """Take in values from x. `scale` is the size of value that was usual when it was asked."""
        self.calls += len(values)
        if len(self._distinct) <= 2:
            self._distinct.update(np.unique(values)[:3].tolist())
        place = bisect_left(self.sites, (x,))
        if place == len(self.sites) or self.sites[place].x != x:
            self.sites.insert(place, self._new_site(x, values, scale))
        elif x in self._first_values:
            values = np.concatenate((self._first_values.pop(x), values))
            self.sites[place] = self._new_site(x, values, scale)
        else:
            site = self.sites[place]
            self.sites[place] = site.merged(self._summary(x, values, site.size, scale))
        self.noisy = self.noisy or self.sites[place].spread > 0

    def _new_site(self, x: float, values: Floats, scale: float) -> Site:
        """Sum up all of a site's values afresh."""
        self._outliers.pop(x, None)
        if len(values) < _FIRST_VALUES:
            self._first_values[x] = values
        sizes = sorted(map(abs, values[: 2 * _FIRST_VALUES].tolist()))
        return self._summary(x, values, sizes[len(sizes) // 2], scale)

    def _summary(self, x: float, values: Floats, size: float, scale: float) -> Site:
        """Sum up some values from a site whose median size is given, and record their outliers."""
        least = values.item(values.argmin())
        most = values.item(values.argmax())
        largest = max(-least, most)
        # Equal values must have a spread of exactly 0.
        moments = (most, 0.0) if least == most else _moments(values, largest)
        clipped = moments
        threshold = OUTLIER * max(size, scale)
        if 0 < threshold < largest:
            clipped = _moments(values.clip(-threshold, threshold), threshold)
            outliers = values[np.abs(values) > threshold]
            self._outliers.setdefault(x, []).append(outlier_rows(outliers, threshold, size))
        return Site(x, len(values), *moments, *clipped, size)
