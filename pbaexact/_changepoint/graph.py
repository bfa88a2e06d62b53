"""Candidates that descend from one another. Every step takes time linear in the graph's size."""

import math

import numpy as np
from numpy.typing import NDArray

from pbaexact._changepoint.space import Utility
from pbaexact._numbers.arrays import Flags, Floats, Indices

# Exact sums over every node's ancestors take quadratic time. So queries are chosen by sums over a
# sample of the posterior, with one node for each bit of a word. Probabilities stay exact.
_SAMPLE_SIZE = 64
# The search goes into a branch, and down it, only when the change is this likely to be there.
# Otherwise a breakage that was repaired before its merge is taken for the change too often.
_CHANCE_TO_GO_DOWN = 0.9
# Its stride grows by one node for so many, so that a long branch takes logarithmic time.
_DEPTH_PER_STRIDE = 5
_NO_NODE = -1


class _Branches:
    """Which merge brought each node in.

    The main line follows first parents from a tip. A merge brings in the ancestors that its first
    parent lacks. A depth-first walk that takes first parents first meets those all in a row.
    """

    def __init__(self, parents: list[tuple[int, ...]]) -> None:
        count = len(parents)
        merged_by = [_NO_NODE] * count
        depths = [0] * count  # These count the steps down from the tip of a node's branch.
        reached_from: dict[int, int] = {}
        stack = [(node, _NO_NODE) for node in range(count)]
        while stack:
            node, child = stack.pop()
            if node in reached_from:
                continue
            reached_from[node] = child
            if child != _NO_NODE and parents[child][0] == node:
                merged_by[node] = merged_by[child]
                depths[node] = depths[child] + 1
            else:
                merged_by[node] = child
            stack += [(parent, node) for parent in reversed(parents[node])]
        sizes = [1] * count  # These count the nodes that the walk reaches through each node.
        brought_in = [0] * count
        for node, child in reversed(reached_from.items()):
            if child != _NO_NODE:
                sizes[child] += sizes[node]
                if merged_by[node] == child:
                    brought_in[child] += sizes[node]
        self.merged_by = np.array(merged_by)
        self.tips = list(reached_from.values()).count(_NO_NODE)
        self._walk = np.array(list(reached_from))
        self._positions = np.argsort(self._walk)
        self._stops = self._positions + sizes
        self._branch_starts = self._stops - brought_in
        self._is_branch_tip = np.array(depths) == 0
        strides = 1 + np.array(depths) // _DEPTH_PER_STRIDE
        self._one_stride_up = self._walk[self._positions - strides]

    def are_open(self, chances: Floats) -> Flags:
        """Return which nodes may be asked: those of a main line, and some of a blamed branch."""
        # A node's part of the walk ends with what it brings in, if it is a merge.
        running = np.r_[0, chances[self._walk].cumsum()]
        in_merge = chances + running[self._stops] - running[self._branch_starts]
        at_or_below = running[self._stops] - running[self._positions]
        blame = np.where(
            self._is_branch_tip, in_merge[self.merged_by], at_or_below[self._one_stride_up]
        )
        is_on_main_line = self.merged_by == _NO_NODE
        is_open: Flags = is_on_main_line | (blame >= _CHANCE_TO_GO_DOWN * running[-1])
        return is_open


def _number_old_branches(parents: list[tuple[int, ...]], merged_by: Indices) -> Indices:
    """Return, for each node, one node of its old branch, or `_NO_NODE` if it lies on none.

    The old branches are the connected parts of the nodes that descend from no main line.
    """
    is_old = (merged_by != _NO_NODE).tolist()
    neighbours: dict[int, list[int]] = {}
    for node, own in enumerate(parents):
        is_old[node] = is_old[node] and all(is_old[parent] for parent in own)
        if is_old[node]:
            neighbours[node] = list(own)
            for parent in own:
                neighbours[parent].append(node)
    branch_of = np.full(len(parents), _NO_NODE)
    stack = [(node, node) for node in neighbours]
    while stack:
        node, branch = stack.pop()
        if branch_of[node] == _NO_NODE:
            branch_of[node] = branch
            stack += [(neighbour, branch) for neighbour in neighbours[node]]
    return branch_of


class Graph:
    """A `Space` of nodes that are numbered parents first."""

    first_cell_is_flat = False

    def __init__(self, parents: list[tuple[int, ...]], weights: Floats) -> None:
        self.size = len(parents)
        self._parents = parents
        self._has_parent = np.array(list(map(bool, parents)))
        self._branches = _Branches(parents)
        self._old_branch_of = _number_old_branches(parents, self._branches.merged_by)
        self.tips = self._branches.tips
        root = tip = len(parents) - 1
        while parents[root]:
            root = parents[root][0]
        self.ends = root, tip
        self._weights = weights / weights.max()
        self._weights /= self._weights[weights > 0].mean()
        self.log_total = math.log(self._weights.sum())
        self.most_surprise = self.log_total - math.log(self._weights[weights > 0].min())
        self.sites: list[int] = []
        self._positions: dict[int, int] = {}
        self._is_after = np.zeros((1, 0))  # It has a row for each cell and a column for each site.
        self._set_cells(np.zeros(len(weights), np.intp))

    def _set_cells(self, cells: Indices) -> None:
        totals = np.bincount(cells, self._weights)
        self._cells = cells
        self._shares = self._weights / np.where(totals > 0, totals, 1)[cells]
        self.log_weights = np.log(totals, out=np.full(len(totals), -np.inf), where=totals > 0)

    def _ancestors(self, candidate: int) -> Flags:
        """Return which nodes the candidate is after."""
        is_ancestor = bytearray(len(self._cells))
        is_ancestor[candidate] = True
        for node in range(candidate, 0, -1):
            if is_ancestor[node]:
                for parent in self._parents[node]:
                    is_ancestor[parent] = True
        return np.frombuffer(is_ancestor, bool)

    def add_site(self, candidate: int) -> int:
        # Each cell splits into its ancestors of the new site and the rest. Empty halves go.
        halves = 2 * self._cells + self._ancestors(candidate).astype(np.intp)
        is_used = np.bincount(halves) > 0
        old_cells, new_column = np.divmod(np.flatnonzero(is_used), 2)
        self._is_after = np.column_stack([self._is_after[old_cells], new_column])
        self._set_cells((is_used.cumsum() - 1)[halves])
        self._positions[candidate] = len(self.sites)
        self.sites.append(candidate)
        return self._positions[candidate]

    def position(self, site: int) -> int:
        return self._positions[site]

    def cell_of(self, candidate: int) -> int:
        return int(self._cells[candidate])

    def parents(self, candidate: int) -> list[int]:
        return list(self._parents[candidate])

    def merges(self, candidate: int) -> list[int]:
        found = []
        while (candidate := int(self._branches.merged_by[candidate])) != _NO_NODE:
            found.append(candidate)
        return found

    def is_on_old_branch(self, candidate: int) -> bool:
        return bool(self._old_branch_of[candidate] != _NO_NODE)

    def roots(self, candidate: int) -> list[int]:
        roots: list[int] = np.flatnonzero(self._ancestors(candidate) & ~self._has_parent).tolist()
        return roots

    def old_branches(self) -> list[Flags]:
        branches = self._old_branch_of[self.sites]
        return [branches == branch for branch in sorted(set(branches.tolist()) - {_NO_NODE})]

    def sum_after(self, by_site: Floats) -> Floats:
        return by_site @ self._is_after.T

    def sum_not_after(self, by_site: Floats) -> Floats:
        return by_site @ (1 - self._is_after.T)

    def sum_before(self, by_cell: Floats) -> Floats:
        return by_cell @ self._is_after

    def share(self, candidate: int) -> float:
        return float(self._shares[candidate])

    def _chances(self, masses: Floats) -> Floats:
        chances: Floats = masses[self._cells] * self._shares
        return chances

    def leaders(self, masses: Floats, count: int) -> list[tuple[int, float]]:
        chances = self._chances(masses)
        order = [chances.argmax()] if count == 1 else np.argsort(-chances, kind="stable")[:count]
        return [(int(node), float(chances[node])) for node in order if chances[node]]

    def quantile(self, masses: Floats, level: float) -> int:
        running = self._chances(masses).cumsum()
        return int(running.searchsorted(level * running[-1]))

    def members(self, cells: Flags) -> list[int]:
        """Return those nodes of the cells that can be the change, by the prior if any can."""
        is_member = cells[self._cells] & self._has_parent
        if self._weights[is_member].any():
            is_member &= self._weights > 0
        nodes: list[int] = np.flatnonzero(is_member).tolist()
        return nodes

    def span(self, cells: Flags) -> tuple[int, int]:
        nodes = self.members(cells)
        return nodes[0], nodes[-1]

    def ruled_out(self) -> Flags:
        cells: Flags = np.bincount(self._cells, self._has_parent) > 0
        return cells & np.isneginf(self.log_weights)

    def middle(self, cell: int) -> int | None:
        is_free = self._cells == cell
        is_free[self.sites] = False
        nodes = np.flatnonzero(is_free)
        return int(nodes[len(nodes) // 2]) if len(nodes) else None

    def best_new_site(self, utility: Utility, blocked: Flags) -> tuple[int, float]:
        chances = self._chances(utility.masses)
        running = chances.cumsum()
        if not running[-1]:
            return self.ends[1], 0.0
        # The sample is systematic. Nodes that are after the same members of it have one worth.
        mass_each = running[-1] / _SAMPLE_SIZE
        sample = running.searchsorted((np.arange(_SAMPLE_SIZE) + 0.5) * mass_each)
        cells = self._cells[sample]
        terms = utility.terms[:, cells] / utility.masses[cells] * mass_each
        words, word_of = np.unique(self._sampled_ancestors(sample.tolist()), return_inverse=True)
        bits = words >> np.arange(_SAMPLE_SIZE, dtype=np.uint64)[:, None] & np.uint64(1)
        worths = utility(terms @ bits)[word_of]
        if blocked.any():
            # Nodes are numbered a branch at a time, so a broken stretch has close numbers.
            # Without this, a history with such a stretch takes twice the calls.
            order = np.argsort(self.sites)
            testable = np.where(blocked[order], 0.0, 1.0)
            worths *= np.interp(np.arange(len(worths)), np.sort(self.sites), testable, 1, 1)
        worths[~self._branches.are_open(chances)] = 0
        worths[self.sites] = 0
        # Among equals, the last has the most ancestors that the sample missed.
        best = len(worths) - 1 - int(worths[::-1].argmax())
        return best, float(worths[best])

    def _sampled_ancestors(self, sample: list[int]) -> NDArray[np.uint64]:
        """Return a word for each node, with a bit set for each sampled node that it is after."""
        words = [0] * len(self._cells)
        for bit, node in enumerate(sample):
            words[node] |= 1 << bit
        for node in range(sample[0], len(words)):
            for parent in self._parents[node]:
                words[node] |= words[parent]
        return np.array(words, np.uint64)

    def on_open_branches(self, masses: Floats, candidates: list[int]) -> Flags:
        is_open: Flags = self._branches.are_open(self._chances(masses)) | ~self._has_parent
        return is_open[candidates]

    def within_reach(self, candidate: int) -> int:
        return candidate
