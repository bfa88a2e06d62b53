"""Probabilistic bisection on many lines at once, in floats on [0, 1].

It is the walk of `_posterior.walk`, in arrays. Each line has a stack of past queries on either
side of its median, and all stacks are linked lists in one pool. An answer scales all the mass on a
side alike, so an entry holds only what scaling leaves alone:

    ratio   the mass beyond the next entry outward, over the mass beyond this one
    reach   the mean distance from this entry of the mass beyond it

The median's two reaches give the line's `spread`, the posterior's mean distance from the median.
Unlike the density at the median, that sees mass that is left far away, as on a lost line.
"""

import numpy as np
from numpy.typing import NDArray

from pbaexact._exact import rule
from pbaexact._numbers.arrays import Floats, Indices

_TINY = 1e-300  # keeps 0/0 out of a piece that has no mass


def _grown(array: NDArray[np.generic], size: int) -> NDArray[np.generic]:
    larger = np.empty(size, array.dtype)
    larger[: len(array)] = array
    return larger


class FloatLines:
    """Stack 2·i is below the median of line i, and stack 2·i + 1 above it."""

    def __init__(self, noise: float) -> None:
        self._favoured, self._disfavoured = rule.factors(1, noise)
        self.medians, self.spreads = np.empty(0), np.empty(0)
        self._tops, self._masses = np.empty(0, np.intp), np.empty(0)
        # The floor and the ceiling are the bottom of every stack.
        self._places, self._ratios, self._reaches = np.array([0.0, 1.0]), np.zeros(2), np.zeros(2)
        self._next, self._entries = np.zeros(2, np.intp), 2

    def __len__(self) -> int:
        return len(self.medians)

    def add(self, edges: Floats, tails: Floats) -> Indices:
        """New lines, each with a histogram for a prior.

        Both arrays have the shape (edges on a side, lines, 2), outermost first: where the edge is,
        and the mass beyond it, which is below 1/2.
        """
        first, count = len(self), edges.shape[1]
        lines, stacks = np.arange(first, first + count), np.arange(2 * first, 2 * (first + count))
        self._tops = np.concatenate([self._tops, stacks & 1])
        self._masses = np.concatenate([self._masses, np.zeros(2 * count)])
        self.medians, self.spreads = (
            np.concatenate([old, np.empty(count)]) for old in (self.medians, self.spreads)
        )
        for places, masses in zip(edges, tails, strict=True):
            self._push(stacks, self._new_entries(places.ravel()), places.ravel(), masses.ravel())
        self._locate(lines, 2 * lines, 2 * lines + 1)
        return lines

    def tell(self, lines: Indices, answers: NDArray[np.uint8]) -> None:
        """One answer for each of these distinct lines, at its median."""
        behind = 2 * lines + answers
        ahead, places = behind ^ 1, self.medians[lines]
        self._push(behind, self._new_entries(places), places, 0.5)
        self._masses[behind] = self._disfavoured / 2
        self._masses[ahead] = masses = self._masses[ahead] * self._favoured
        crossing = ahead
        # The median crosses each query that now has more than half of the mass beyond it.
        while len(kept := (masses > 0.5).nonzero()[0]):
            crossing, masses = crossing[kept], masses[kept]
            entries, inner = self._tops[crossing], 1 - masses
            self._tops[crossing] = self._next[entries]
            self._masses[crossing] = masses = masses * self._ratios[entries]
            self._push(crossing ^ 1, entries, self._places[entries], np.maximum(inner, _TINY))
        self._locate(lines, behind, ahead)

    def _new_entries(self, places: Floats) -> Indices:
        start, stop = self._entries, self._entries + len(places)
        if stop > len(self._places):
            self._places, self._ratios, self._reaches, self._next = (  # type: ignore[assignment]
                _grown(array, 4 * stop)
                for array in (self._places, self._ratios, self._reaches, self._next)
            )
        self._places[start:stop], self._entries = places, stop
        return np.arange(start, stop)

    def _push(
        self, stacks: Indices, entries: Indices, places: Floats, masses: Floats | float
    ) -> None:
        tops, ratios = self._tops[stacks], self._masses[stacks] / masses
        half_gaps = np.abs(self._places[tops] - places) / 2
        self._reaches[entries] = half_gaps + ratios * (half_gaps + self._reaches[tops])
        self._ratios[entries], self._next[entries] = ratios, tops
        self._tops[stacks], self._masses[stacks] = entries, masses

    def _locate(self, lines: Indices, one: Indices, other: Indices) -> None:
        """The median lies in the flat piece between the tops of a line's two stacks."""
        near, far = self._tops[one], self._tops[other]
        near_mass, far_mass = self._masses[one], self._masses[other]
        start = self._places[near]
        width, short = self._places[far] - start, 0.5 - near_mass
        share = short / (short + (0.5 - far_mass) + _TINY)
        self.medians[lines] = start + share * width
        self.spreads[lines] = (
            np.abs(width) / 2 * (0.5 + far_mass + share * (near_mass - far_mass))
            + near_mass * self._reaches[near]
            + far_mass * self._reaches[far]
        )
