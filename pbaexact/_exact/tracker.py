"""Finds the median after any number of answers, by the walk or the chain, whichever is faster."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from pbaexact._exact import rule, shape, walk
from pbaexact._exact.chain import IDENTITY, Map, Passage, quantile_chain
from pbaexact._exact.medians import ExactMedian, Median, Position, RoundedMedian
from pbaexact._exact.weights import integer_weights
from pbaexact._numbers.backends import Backend, PrecisionExhausted
from pbaexact._numbers.logarithms import log_abs, log_quotient
from pbaexact._numbers.rational import Rational

HALF = Rational(1, 2)
_FIRST_FENCE_BITS = 16
_LARGEST_LOG = 700  # that a float can raise e to


@dataclass(slots=True)
class Snapshot:
    """The posterior after `count` answers. It is never changed."""

    count: int
    median: Median
    position: Position
    stacks: walk.Stacks  # empty if the chain found the position; `walked` always gives them
    spent: bool  # whether the median's precision is too low for another step

    def depth(self) -> float:
        return self.median.depth(self.position)


def _depth(quantile_map: Map) -> float:
    slope, _, unit = quantile_map
    return log_quotient(unit, slope) / math.log(2)


class Tracker:
    """The posterior on [0, 1]. `answers` only grows; `truncated` makes a tracker with fewer.

    Everything else here is a cache of states that never change, so an interruption at any point
    leaves it sound.
    """

    __slots__ = (
        "_chains_in_a_row", "_fence_bits", "_kept", "_last_chained", "_latest", "_odds", "_origin",
        "_seen", "answers", "backend", "headroom", "noise", "weights",
    )  # fmt: skip

    def __init__(self, noise: Rational, backend: Backend, headroom: float = 0.0) -> None:
        """`headroom` is the number of bits lost on the way from [0, 1] to the user's range."""
        self.answers = bytearray()
        self.noise, self.backend = noise, backend
        self.weights = integer_weights(noise)
        # A step is 1 − 2p times the posterior's width, and must still be resolved.
        self.headroom = headroom - log_abs(1 - 2 * noise) / math.log(2)
        self._odds = math.exp(min(_LARGEST_LOG, log_abs(1 - noise) - log_abs(noise)))
        self._origin = self._latest = self._seen = self._started(0, IDENTITY)
        # By the lowest set bit of their count: undoing k answers then costs about k·log k steps.
        self._kept: dict[int, Snapshot] = {}
        self._fence_bits = _FIRST_FENCE_BITS
        self._chains_in_a_row = self._last_chained = 0

    def fork(self) -> Self:
        """A tracker of the same answers, to look into the past without moving this one."""
        other = self._copied()
        other._kept = self._kept.copy()
        return other

    def truncated(self, count: int) -> Self:
        """A tracker of the first `count` answers."""
        other = self._copied()
        other.answers = self.answers[:count]
        other._kept = {key: state for key, state in self._kept.items() if state.count <= count}
        other._latest = other._seen = self._nearest(count)
        return other

    def _copied(self) -> Self:
        other = object.__new__(type(self))
        for name in self.__slots__:
            setattr(other, name, getattr(self, name))
        return other

    def locate(self, count: int, advance: Callable[[int], object] | None = None) -> Snapshot:
        """The state after `count` answers, which may lack stacks."""
        if 0 <= count - self._latest.count <= 1:
            return self._step(self._latest, count)
        if self._seen.count == count:
            return self._seen
        near = abs(count - self._last_chained) <= 16
        self._chains_in_a_row = self._chains_in_a_row + 1 if near else 0
        if self._worth_stepping(self._nearest(count), count) or self._chains_cost_more(count):
            return self.walked(count)
        self._last_chained = count
        self.adopt(count, self.quantile(HALF, count, advance).product)
        return self._seen

    def adopt(self, count: int, quantile_map: Map) -> None:
        """Remember the median after `count` answers, from the map that takes 1/2 to it."""
        self._seen = self._started(count, quantile_map)

    def walked(self, count: int) -> Snapshot:
        """The state after `count` answers, with stacks."""
        self._chains_in_a_row = 0
        if 0 <= count - self._latest.count <= 1:
            return self._step(self._latest, count)
        state = self._nearest(count)
        return self._step(
            state if self._worth_stepping(state, count) else self._rebuilt(count), count
        )

    def quantile(
        self, level: Rational, count: int, advance: Callable[[int], object] | None = None
    ) -> Passage:
        return quantile_chain(self.weights).follow(level, self.answers[:count][::-1], advance)

    def needed_bits(self, state: Snapshot) -> float:
        return state.depth() + self.headroom

    def mass_within(self, state: Snapshot, side: int, log_widths: float) -> float:
        """Of the posterior, left (0) or right (1) of a walked state's median, up to a distance.

        `log_widths` is ln of that distance in levels, times 2^depth.
        """
        widths = math.exp(min(_LARGEST_LOG, log_widths))
        return shape.mass_within(state.stacks[side], side, widths, self._odds)

    def order(self, count: int) -> list[int]:
        """The indices of the first `count` queries, from left to right."""
        state = self._nearest(count)
        if self._worth_stepping(state, count):
            left, right = map(walk.indices, self._step(state, count).stacks)
            if walk.FENCE not in left[-1:]:
                return left[::-1] + right
        return walk.order(self.answers[:count], self.weights)

    def _nearest(self, count: int) -> Snapshot:
        if 0 <= count - self._latest.count <= 1:
            return self._latest
        states = (self._origin, self._latest, *self._kept.values())
        return max(
            (state for state in states if state.count <= count), key=lambda state: state.count
        )

    def _worth_stepping(self, state: Snapshot, count: int) -> bool:
        # A fixed precision has no other way: it must notice where it runs out.
        return not self.backend.unbounded or count - state.count <= 16 + count // 500

    def _chains_cost_more(self, count: int) -> bool:
        """Whether single queries from the chain have by now cost as much as stacks would."""
        window = min(count, self._fence_bits / max(rule.capacity(self.noise), 1 / count))
        return self._chains_in_a_row > 1 + 20 * window / count

    def _started(self, count: int, quantile_map: Map, depth: float = 0.0) -> Snapshot:
        arithmetic = self.backend.arithmetic(max(depth, _depth(quantile_map)) + self.headroom)
        usable = arithmetic.bits - self.backend.spare_bits - self.headroom
        median: Median = (
            ExactMedian(arithmetic, self.weights)
            if math.isinf(usable)
            else RoundedMedian(arithmetic, self.weights, usable)
        )
        position = median.start(quantile_map)
        return Snapshot(count, median, position, walk.NO_QUERIES, median.spent(position))

    def _step(self, state: Snapshot, count: int) -> Snapshot:
        while (index := state.count) < count:
            if state.spent:
                if not self.backend.unbounded:
                    raise self.exhausted(index)
                return self._step(self._rebuilt(count, state.depth()), count)
            answer, median = self.answers[index], state.median
            try:
                stacks, crossings = walk.advance(state.stacks, index, answer, median.weights)
            except walk.FenceCrossed:
                self._fence_bits *= 2
                return self._step(self._rebuilt(count), count)
            position = median.move(state.position, index, answer, crossings)
            index += 1
            state = Snapshot(index, median, position, stacks, median.spent(position))
            self._latest = self._kept[index & -index] = state
        return state

    def exhausted(self, count: int) -> PrecisionExhausted:
        return PrecisionExhausted(
            f"backend={str(self.backend)!r} has run out of precision after {count:,} answers; "
            "backend='exact' and backend='mpmath' go on"
        )

    def _rebuilt(self, count: int, depth: float = 0.0) -> Snapshot:
        """A state with stacks shortly before `count`, without walking through all the answers.

        Queries that are older than some `start` all lie outside the bulk of the posterior, so on
        the bulk those answers are one linear map. Walk from there, and fence the bulk in.
        """
        bits = self._fence_bits
        # Far enough back that a run of undos shares one rebuild.
        anchor, tail = max(0, count - bits - count // 200), HALF**bits
        low, high = (self.quantile(level, anchor) for level in (tail, 1 - tail))
        differing = np.flatnonzero(np.frombuffer(low.path, "u1") != np.frombuffer(high.path, "u1"))
        recent = int(differing[-1]) + 1 if len(differing) else 0
        start = anchor - recent
        old = quantile_chain(self.weights).product(bytes(low.path[recent:]))
        depth = max(depth, _depth(low.product))
        first = self._started(start, old, depth)
        median, position, stacks = first.median, first.position, first.stacks
        for index in range(start, anchor):
            stacks, crossings = walk.advance(stacks, index, self.answers[index], median.weights)
            position = median.move(position, index, self.answers[index], crossings)
        if start:
            stacks = walk.fenced(stacks[0], bits), walk.fenced(stacks[1], bits)
        return Snapshot(anchor, median, position, stacks, median.spent(position))
