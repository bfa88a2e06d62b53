"""Probabilistic bisection on many vertical lines at once, in floats on [0, 1].

Each line has a stack of past queries on either side of its median, as the exact engine's walk has.
All stacks are linked lists in one pool of entries. An answer scales all the mass on one side alike,
so an entry holds only what such scaling leaves alone:

    ratio     the mass beyond the next entry outward, over the mass beyond this one
    distance  the mean distance from this entry of the mass beyond it

Those give each line's spread: the posterior's mean distance from its median. Unlike the density at
the median, the spread sees mass that is left far away.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pbaexact._boundaries.box import Box
from pbaexact._exact import rule
from pbaexact._exact.search import Search
from pbaexact._numbers.arrays import Floats, Indices
from pbaexact._numbers.backends import Backend, PrecisionExhausted
from pbaexact._numbers.rational import Rational

Answers: TypeAlias = NDArray[np.uint8]

# This keeps 0/0 out of a piece that has no mass.
_TINY = 1e-300


class Priors(NamedTuple):
    """A histogram for each of some lines.

    `edges[k, i, side]` is edge k of line i, counted from the outside, below the median (side 0) or
    above it. `tails` has the mass beyond each edge, and is broadcast to that shape.
    """

    edges: Floats
    tails: Floats


def uniform_priors(count: int) -> Priors:
    return Priors(np.empty((0, count, 2)), np.empty((0, count, 2)))


class LineAnswers(NamedTuple):
    """Some answers, each with its line and its unit height."""

    lines: Indices
    heights: Floats
    answers: Answers


def _joined(parts: Sequence[LineAnswers]) -> LineAnswers:
    return LineAnswers(*map(np.concatenate, zip(*parts, strict=True)))


class Lines:
    """Stack 2·i is below the median of line i, and stack 2·i + 1 is above it."""

    def __init__(self, noise: float) -> None:
        self._favoured, self._disfavoured = rule.factors(1, noise)
        self.medians = np.empty(0)
        self.spreads = np.empty(0)
        # Each stack has its top entry, and the mass beyond that entry.
        self._tops = np.empty(0, np.intp)
        self._masses = np.empty(0)
        # Entries 0 and 1 are the floor and the ceiling, at the bottom of every stack.
        self._entry_count = 2
        self._heights = np.array([0.0, 1.0])
        self._ratios = np.zeros(2)
        self._distances = np.zeros(2)
        self._next_entries = np.zeros(2, np.intp)

    def add(self, priors: Priors) -> Indices:
        """Start a line for each prior, and return their numbers."""
        first = len(self.medians)
        count = priors.edges.shape[1]
        lines = np.arange(first, first + count)
        stacks = np.arange(2 * first, 2 * (first + count))
        self._tops = np.concatenate([self._tops, stacks % 2])
        self._masses = np.concatenate([self._masses, np.zeros(2 * count)])
        self.medians = np.concatenate([self.medians, np.empty(count)])
        self.spreads = np.concatenate([self.spreads, np.empty(count)])
        for edges, tails in zip(*np.broadcast_arrays(*priors), strict=True):
            self._push(stacks, self._new_entries(edges.ravel()), tails.ravel())
        self._locate(lines, 2 * lines, 2 * lines + 1)
        return lines

    def tell(self, lines: Indices, answers: Answers) -> None:
        """Take one answer for each of these distinct lines, at its median."""
        disfavoured = 2 * lines + answers
        favoured = disfavoured ^ 1
        self._push(disfavoured, self._new_entries(self.medians[lines]), 0.5)
        self._masses[disfavoured] = self._disfavoured / 2
        masses = self._masses[favoured] * self._favoured
        self._masses[favoured] = masses
        # The median crosses each query that now has more than half of the mass beyond it.
        stacks = favoured
        while len(crossing := (masses > 0.5).nonzero()[0]):
            stacks = stacks[crossing]
            crossed = self._tops[stacks]
            mass_beyond = masses[crossing]
            masses = mass_beyond * self._ratios[crossed]
            self._tops[stacks] = self._next_entries[crossed]
            self._masses[stacks] = masses
            self._push(stacks ^ 1, crossed, np.maximum(1 - mass_beyond, _TINY))
        self._locate(lines, disfavoured, favoured)

    def _new_entries(self, heights: Floats) -> Indices:
        start = self._entry_count
        stop = self._entry_count = start + len(heights)
        if stop > len(self._heights):
            self._heights = np.resize(self._heights, 2 * stop)
            self._ratios = np.resize(self._ratios, 2 * stop)
            self._distances = np.resize(self._distances, 2 * stop)
            self._next_entries = np.resize(self._next_entries, 2 * stop)
        self._heights[start:stop] = heights
        return np.arange(start, stop)

    def _push(self, stacks: Indices, entries: Indices, masses: Floats | float) -> None:
        tops = self._tops[stacks]
        ratios = self._masses[stacks] / masses
        half_gaps = np.abs(self._heights[tops] - self._heights[entries]) / 2
        self._distances[entries] = half_gaps + ratios * (half_gaps + self._distances[tops])
        self._ratios[entries] = ratios
        self._next_entries[entries] = tops
        self._tops[stacks] = entries
        self._masses[stacks] = masses

    def _locate(self, lines: Indices, near_stacks: Indices, far_stacks: Indices) -> None:
        """Find each median, which lies in the flat piece between the tops of its two stacks."""
        near, far = self._tops[near_stacks], self._tops[far_stacks]
        near_mass, far_mass = self._masses[near_stacks], self._masses[far_stacks]
        start = self._heights[near]
        width = self._heights[far] - start
        up_to_median = 0.5 - near_mass
        fraction = up_to_median / (up_to_median + (0.5 - far_mass) + _TINY)
        self.medians[lines] = start + fraction * width
        self.spreads[lines] = (
            np.abs(width) / 2 * (0.5 + far_mass + fraction * (near_mass - far_mass))
            + near_mass * self._distances[near]
            + far_mass * self._distances[far]
        )


@dataclass(frozen=True, repr=False, eq=False)
class LineHistory:
    """The lines' priors, and each answer with its line and its unit height, oldest first."""

    box: Box
    noise: Rational
    priors: Sequence[Priors]
    lines: Indices
    heights: Floats
    answers: Answers

    def search(self, line: int, increasing: bool) -> Search:
        """Return the `Search` that has one line's prior and answers."""
        answers = self.answers[self.lines == line]
        if not increasing:
            answers = 1 - answers

        def replay(backend: str | Backend) -> Search:
            search = Search.replay(
                answers.tolist(),
                *self.box.height,
                noise=self.noise,
                backend=backend,
                prior=self._histogram(line),
                increasing=increasing,
            )
            search.ask()
            return search

        try:
            return replay(self.box.backend)
        except PrecisionExhausted:
            # A `Search` works on its prior's quantiles, so a narrow prior needs more digits.
            return replay("exact")

    def _histogram(self, line: int) -> tuple[list[Rational], list[Rational]] | None:
        for priors in self.priors:
            if line < priors.edges.shape[1]:
                break
            line -= priors.edges.shape[1]
        edges, tails = (array[:, line].tolist() for array in np.broadcast_arrays(*priors))
        if not edges:
            return None
        # Edges next to the floor or the ceiling may have rounded to one number.
        cdf = {below: Rational(tail) for (below, _), (tail, _) in zip(edges, tails, strict=True)}
        for (_, above), (_, tail) in zip(edges[::-1], tails[::-1], strict=True):
            cdf[above] = 1 - Rational(tail)
        cdf |= {0.0: Rational(0), 1.0: Rational(1)}
        heights = sorted(cdf)
        masses = [cdf[upper] - cdf[lower] for lower, upper in pairwise(heights)]
        return list(map(self.box.height.at, heights)), masses

    def intervals(self, risk: float) -> Floats:
        """Return each line's `Search.interval` in unit heights, with the shape (lines, 2).

        That is the hull of the heights whose likelihood ratio (2q)^(n − lies)·(2p)^lies is above
        the risk. The number of lies is constant on each piece between a line's queries.
        """
        count = sum(priors.edges.shape[1] for priors in self.priors)
        noise = float(self.noise)
        sizes = np.bincount(self.lines, minlength=count)
        zeros = np.bincount(self.lines[self.answers == 0], minlength=count)
        # At the floor each 0 is a lie. Above its query, a 1 becomes a lie and a 0 ceases to be one.
        lines = np.concatenate([np.arange(count), self.lines])
        starts = np.concatenate([np.zeros(count), self.heights])
        changes = np.concatenate([zeros, np.where(self.answers == 1, 1, -1)])
        order = np.lexsort((starts, lines))
        lines, starts, changes = lines[order], starts[order], changes[order]
        floors = np.flatnonzero(order < count)
        stops = np.append(starts[1:], 1.0)
        stops[floors[1:] - 1] = 1.0
        totals = np.cumsum(changes)
        lies = totals - (totals - changes)[floors][lines]

        log_odds = math.log((1 - noise) / noise) if noise else math.inf
        most_lies = (sizes * math.log(2 - 2 * noise) - math.log(risk)) / log_odds
        likely = lies <= most_lies[lines]
        lows = np.minimum.reduceat(np.where(likely, starts, 1.0), floors)
        highs = np.maximum.reduceat(np.where(likely, stops, 0.0), floors)
        return np.column_stack([lows, highs])


class LineGrid:
    """Lines on an even grid of the unit base. `numbers` has the line at each node."""

    def __init__(self, noise: Rational, shape: Sequence[int]) -> None:
        self._noise = noise
        self._lines = Lines(float(noise))
        self._priors = [uniform_priors(math.prod(shape))]
        self.numbers = self._lines.add(self._priors[0]).reshape(shape)
        self.busy = np.zeros(self.numbers.size, bool)
        self._place_lines()
        # Answers wait until they are needed, so that those which come singly are stepped together.
        self._waiting: list[LineAnswers] = []
        self._told = [LineAnswers(np.empty(0, np.intp), np.empty(0), np.empty(0, np.uint8))]

    def _place_lines(self) -> None:
        shape = self.numbers.shape
        nodes = np.indices(shape).reshape(len(shape), -1).T / (np.array(shape) - 1)
        self._points = np.zeros((self.numbers.size, len(shape) + 1))
        self._points[self.numbers.ravel(), :-1] = nodes

    def _step(self) -> Lines:
        if self._waiting:
            told = self._waiting[0] if len(self._waiting) == 1 else _joined(self._waiting)
            self._waiting = []
            self._told.append(told)
            self._lines.tell(told.lines, told.answers)
        return self._lines

    @property
    def medians(self) -> Floats:
        return self._step().medians

    @property
    def spreads(self) -> Floats:
        return self._step().spreads

    def along(self, axis: int, by_line: Floats) -> Floats:
        """Arrange the lines' values as their nodes are, with this axis last."""
        return by_line[np.moveaxis(self.numbers, axis, -1)]

    def fill_a_cell(self, lines: Indices) -> bool:
        """Return whether these lines include every corner of some cell."""
        cells = np.isin(self.numbers, lines)
        for _ in range(cells.ndim):
            cells = np.moveaxis(cells[1:] & cells[:-1], 0, -1)
        return bool(cells.any())

    def points(self, lines: Indices, heights: Floats) -> Floats:
        points = self._points.take(lines, axis=0)
        points[:, -1] = heights
        return points

    def ask(self, lines: Indices) -> None:
        """Mark these lines as busy until they are answered."""
        self._step()
        self.busy[lines] = True

    def tell(self, told: LineAnswers) -> None:
        self._waiting.append(told)
        self.busy[told.lines] = False

    def refine(self, axis: int, priors: Priors) -> Indices:
        """Put a new line between each two along this axis, in the order of `along`."""
        old = np.moveaxis(self.numbers, axis, -1)
        new = self._lines.add(priors)
        numbers = np.empty((*old.shape[:-1], 2 * old.shape[-1] - 1), np.intp)
        numbers[..., ::2] = old
        numbers[..., 1::2] = new.reshape(*old.shape[:-1], -1)
        self.numbers = np.moveaxis(numbers, -1, axis)
        self.busy = np.concatenate([self.busy, np.zeros(len(new), bool)])
        self._priors.append(priors)
        self._place_lines()
        return new

    def history(self, box: Box) -> LineHistory:
        self._step()
        return LineHistory(box, self._noise, tuple(self._priors), *_joined(self._told))
