"""Candidates that descend from one another. Every step takes time linear in the graph's size."""

import math
from bisect import bisect_left

import numpy as np
from numpy.typing import NDArray

from pbaexact._changepoint.space import Curve
from pbaexact._numbers.arrays import Flags, Floats, Indices

# Exact sums over every node's ancestors take quadratic time. So questions are chosen by sums over
# a sample of places, one for each bit of a word. Probabilities do not depend on the sample.
_SAMPLE = 64


class Graph:
    """A `Space` of nodes numbered parents first. `edges` are (child, parent) pairs, in order."""

    opens_with_a_place = False

    def __init__(self, edges: list[tuple[int, int]], weights: Floats) -> None:
        self._edges, self.ends = edges, (0, len(weights) - 1)
        self._weights = weights / weights.max()
        self._weights /= self._weights[weights > 0].mean()
        self.log_total = math.log(self._weights.sum())
        self.nats = self.log_total - math.log(self._weights[weights > 0].min())
        self.sites: list[int] = []
        self._positions: dict[int, int] = {}
        self._is_after = np.zeros((1, 0))  # by cell and site
        self._regroup(np.zeros(len(weights), np.intp))

    def _regroup(self, cells: Indices) -> None:
        totals = np.bincount(cells, self._weights)
        self._cells, self._shares = cells, self._weights / np.where(totals, totals, 1)[cells]
        self.log_weights = np.log(totals, out=np.full(len(totals), -np.inf), where=totals > 0)

    def _edges_before(self, node: int) -> int:
        return bisect_left(self._edges, (node,))

    def cut(self, candidate: int) -> int:
        is_ancestor = bytearray(len(self._cells))
        is_ancestor[candidate] = 1
        for child, parent in reversed(self._edges[: self._edges_before(candidate + 1)]):
            if is_ancestor[child]:
                is_ancestor[parent] = 1
        halves = 2 * self._cells + np.frombuffer(is_ancestor, np.uint8)
        used = np.bincount(halves) > 0
        kept = np.flatnonzero(used)
        self._is_after = np.column_stack([self._is_after[kept // 2], kept % 2])
        self._regroup((used.cumsum() - 1)[halves])
        self._positions[candidate] = len(self.sites)
        self.sites.append(candidate)
        return len(self.sites) - 1

    def position(self, site: int) -> int:
        return self._positions[site]

    def cell_of(self, candidate: int) -> int:
        return int(self._cells[candidate])

    def parents(self, candidate: int) -> list[int]:
        own = self._edges[self._edges_before(candidate) : self._edges_before(candidate + 1)]
        return [parent for _, parent in own]

    def after(self, by_site: Floats) -> Floats:
        return self._is_after @ by_site

    def upto(self, by_cell: Floats) -> Floats:
        return by_cell @ self._is_after

    def share(self, candidate: int) -> float:
        return float(self._shares[candidate])

    def _chances(self, masses: Floats) -> Floats:
        chances: Floats = masses[self._cells] * self._shares
        return chances

    def leaders(self, masses: Floats, count: int) -> list[tuple[int, float]]:
        chances = self._chances(masses)
        order = [chances.argmax()] if count == 1 else (-chances).argsort(kind="stable")[:count]
        return [(int(node), float(chances[node])) for node in order if chances[node]]

    def quantile(self, masses: Floats, level: float) -> int:
        running = self._chances(masses).cumsum()
        return int(running.searchsorted(level * running[-1]))

    def members(self, cells: Flags) -> list[int]:
        """Those of their nodes that can be the change."""
        nodes: list[int] = np.flatnonzero(cells[self._cells] & (self._weights > 0)).tolist()
        return nodes

    def span(self, cells: Flags) -> tuple[int, int]:
        nodes = self.members(cells)
        return nodes[0], nodes[-1]

    def middle(self, cell: int) -> int | None:
        free = self._cells == cell
        free[self.sites] = False
        nodes = np.flatnonzero(free)
        return int(nodes[len(nodes) // 2]) if len(nodes) else None

    def opening(self, curve: Curve, blocked: Flags) -> tuple[int, float]:
        running = self._chances(curve.masses).cumsum()
        if not running[-1]:
            return 0, 0.0
        places = running.searchsorted((np.arange(_SAMPLE) + 0.5) / _SAMPLE * running[-1])
        cells = self._cells[places]
        steps = curve.steps[:, cells] / curve.masses[cells] * (running[-1] / _SAMPLE)
        words, kinds = np.unique(self._sampled_ancestors(places.tolist()), return_inverse=True)
        bits = words >> np.arange(_SAMPLE, dtype=np.uint64)[:, None] & np.uint64(1)
        worths = curve.worth(steps @ bits)[kinds]
        if blocked.any():
            order = np.argsort(self.sites)
            sites = np.array(self.sites)[order]
            worths *= np.interp(np.arange(len(worths)), sites, 1.0 - blocked[order], 1, 1)
        worths[self.sites] = 0
        # Of equals, the last has the most places before it that the sample missed.
        best = len(worths) - 1 - int(worths[::-1].argmax())
        return best, float(worths[best])

    def _sampled_ancestors(self, places: list[int]) -> NDArray[np.uint64]:
        """For each node, a bit for each of these places that it is after."""
        words = [0] * len(self._cells)
        for bit, place in enumerate(places):
            words[place] |= 1 << bit
        for child, parent in self._edges[self._edges_before(places[0]) :]:
            words[child] |= words[parent]
        return np.array(words, np.uint64)

    def within_reach(self, candidate: int) -> int:
        return candidate
