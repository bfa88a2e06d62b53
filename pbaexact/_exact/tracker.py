"""Trackers give the posterior after any number of answers. They work on the prior's levels.

`MedianTracker` serves while every answer was given at the median with the declared noise. It takes
the walk or the chain, whichever is faster. `tree.TreeTracker` serves for any other answers.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, Protocol, Self, TypeVar

import numpy as np
from gmpy2 import divexact, mpz

from pbaexact._exact import moments, rule, walk
from pbaexact._exact.chain import (
    IDENTITY,
    Map,
    Passage,
    cdf_chain,
    quantile_chain,
    side_factors,
)
from pbaexact._exact.priors import Prior, unchanged
from pbaexact._exact.rule import Noise
from pbaexact._numbers.backends import (
    EXACT,
    GROWING,
    Arithmetic,
    Backend,
    BackendNumber,
    PrecisionExhausted,
    Scalar,
)
from pbaexact._numbers.logarithms import log_abs, log_quotient
from pbaexact._numbers.parsing import MAX_ANSWERS
from pbaexact._numbers.rational import HALF, ONE, ZERO, Rational, ratio
from pbaexact._numbers.wording import argument

_FIRST_FENCE_BITS = 16  # Rebuilt stacks cover all but 2^−16 of the mass, until that is too little.
_ENTROPY_BITS = 53  # Less mass than 2^−53 cannot change a float.
_LARGEST_LOG = 700  # A float can raise e to this power.
_BATCH_BITS = 500_000_000  # Past queries of this total length are held at once.
# A pass of the chain costs as much as so many steps of the walk, and one more for so many answers.
_NEAR_STEPS = 16
_ANSWERS_PER_STEP = 500
_PASSES_PER_WALK = 20  # Walking through some answers costs about so many passes over them.
_UNDO_SHARE = 200  # Rebuilt stacks start one answer in so many back, so that many undos share them.


class Scale:
    """Takes levels, which are values of the prior's cdf, to points of the range, and back."""

    def __init__(self, prior: Prior, backend: Backend) -> None:
        self.prior = prior
        self.backend = backend
        # This is the latest precision, with the quantile function at that precision.
        self._latest: tuple[float, Callable[[Scalar], Scalar]] = 0.0, float

    def __reduce__(self) -> tuple[object, ...]:
        return Scale, (self.prior, self.backend)

    def point(self, level: Scalar, arithmetic: Arithmetic) -> Scalar:
        """Return the point at a level. Both are numbers of this arithmetic."""
        bits, quantile = self._latest
        if bits != arithmetic.bits:
            quantile = self._quantile_function(arithmetic)
            self._latest = arithmetic.bits, quantile
        return level if quantile is unchanged else quantile(level)

    def _quantile_function(self, arithmetic: Arithmetic) -> Callable[[Scalar], Scalar]:
        quantile = self.prior.quantile_function(arithmetic)
        if math.isinf(arithmetic.bits):
            return quantile
        lo, hi = arithmetic.number(self.prior.lo), arithmetic.number(self.prior.hi)

        def within_range(level: Scalar) -> Scalar:
            x = level if quantile is unchanged else quantile(level)
            if x < lo:
                return lo
            return hi if x > hi else x

        return within_range

    def level(self, x: Rational, arithmetic: Arithmetic) -> Rational:
        return min(max(self.prior.level(x, arithmetic), ZERO), ONE)


class State(Protocol):
    """The posterior after `count` answers. It is never changed."""

    count: int
    arithmetic: Arithmetic
    exhausted: bool  # The precision is too low for another step.

    def level(self) -> Scalar:
        """Return the median's level, in the state's arithmetic."""

    def depth(self) -> float:
        """Return the bits resolved: log2 of twice the density at the median, over the prior's."""


StateT = TypeVar("StateT", bound=State)


class Tracker(ABC, Generic[StateT]):
    """`answers` only grows, and `truncated` makes a tracker with fewer.

    An answer of 1 always means here that the root is at or below the query. Everything but the
    answers is a cache of states that never change, so an interruption leaves a tracker sound.
    """

    limit: int  # It takes at most so many answers.
    _origin: StateT
    _latest: StateT

    def __init__(self, scale: Scale, noise: Noise) -> None:
        self.scale = scale
        self.backend = scale.backend
        self.noise = noise
        self.weights = rule.answer_weights(noise)
        self.answers = bytearray()
        # The headroom is the precision that a query needs beyond the bits resolved.
        # A step is about 1 − 2p times the posterior's width, and must still be resolved.
        log_step = min(log_quotient(one.lead, one.unit) for one in self.weights)
        self.headroom = scale.prior.headroom - log_step / math.log(2)
        # A state is kept under the lowest set bit of its count, which is `count & -count`. So there
        # are about log n of them, and undoing k answers costs about k·log k steps.
        self._kept: dict[int, StateT] = {}

    @abstractmethod
    def locate(self, count: int) -> State:
        """Return the state after `count` answers."""

    @abstractmethod
    def quantile(self, mass: Rational, count: int) -> Rational:
        """Return the least level with this posterior mass, above 0, at or below it."""

    @abstractmethod
    def cdf(self, level: Rational, count: int) -> Rational: ...

    @abstractmethod
    def gain(self, level: Rational, count: int) -> Rational:
        """Return the posterior's density over the prior's. At a query, it is that just left."""

    @abstractmethod
    def pieces(self, count: int, arithmetic: Arithmetic) -> Iterator[tuple[Scalar, Rational]]:
        """Yield the level of each piece's right end, and its gain, from left to right."""

    @abstractmethod
    def hull(self, risk: Rational, count: int) -> tuple[BackendNumber, BackendNumber]:
        """Return the hull of the points whose gain is above `risk`."""

    @abstractmethod
    def mass_outside(self, left: Rational, median: Rational, right: Rational) -> float:
        """Return roughly the present mass outside [left, right], which holds the median."""

    def fork(self) -> Self:
        """Return a tracker of the same answers, to look into the past without moving this one."""
        other = object.__new__(type(self))
        # Setting the attributes one by one keeps Python's fast access to them.
        for name, value in vars(self).items():
            setattr(other, name, value)
        other._kept = self._kept.copy()
        return other

    def truncated(self, count: int) -> Self:
        """Return a tracker of the first `count` answers."""
        other = self.fork()
        other.answers = self.answers[:count]
        other._kept = {key: state for key, state in self._kept.items() if state.count <= count}
        other._latest = self._nearest(count)
        return other

    def _nearest(self, count: int) -> StateT:
        """Return the latest known state that is not past `count`."""
        if 0 <= count - self._latest.count <= 1:
            return self._latest
        known = (self._origin, self._latest, *self._kept.values())
        earlier = (state for state in known if state.count <= count)
        return max(earlier, key=lambda state: state.count)

    def query(self, state: State) -> BackendNumber:
        """Return the median of a state as the user receives it."""
        x: BackendNumber = self.scale.point(state.level(), state.arithmetic)
        if self.backend.exports_unchanged:
            return x
        return self.backend.export(x, state.depth() + self.headroom)

    def query_number(self, index: int) -> BackendNumber:
        """Return the point at which an answer was given."""
        return self.query(self.locate(index))

    def arithmetic(self, count: int) -> Arithmetic:
        """Return the arithmetic that is in use after `count` answers."""
        if self.backend.exports_unchanged:  # There is only one, so the median need not be found.
            return self.backend.arithmetic(0)
        return self.locate(count).arithmetic

    def exported(self, value: Scalar, count: int) -> BackendNumber:
        """Return `value` as the user receives it after `count` answers."""
        if self.backend.exports_unchanged:
            return self.backend.export(value, 0)
        return self.backend.export(value, self.locate(count).depth() + self.headroom)

    def usable_bits(self, arithmetic: Arithmetic) -> float:
        """Return the greatest depth that this arithmetic can resolve."""
        return arithmetic.bits - self.backend.spare_bits - self.headroom

    def out_of_precision(self, count: int) -> PrecisionExhausted:
        prior = self.scale.prior
        others = [
            argument("backend", str(one)) for one in (EXACT, GROWING) if not prior.refusal(one)
        ]
        if others:
            advice = f"{' or '.join(others)} would go on"
        else:
            advice = "to go on with another backend, give the prior as a histogram"
        return PrecisionExhausted(
            f"{argument('backend', str(self.backend))} has run out of precision after {count:,} "
            f"answers; {advice}"
        )


@dataclass(slots=True)
class WalkState:
    count: int
    arithmetic: Arithmetic
    exhausted: bool
    median: walk.Median
    position: walk.Position
    stacks: walk.Stacks  # These are empty if the chain found the position.

    def level(self) -> Scalar:
        return self.median.value(self.position)

    def depth(self) -> float:
        return self.median.depth(self.position)


def _depth(quantile_map: Map) -> float:
    slope, _, unit = quantile_map
    return log_quotient(unit, slope) / math.log(2)


class MedianTracker(Tracker[WalkState]):
    """Tracks answers that were all given at the median, with the declared noise."""

    def __init__(self, scale: Scale, noise: Noise) -> None:
        super().__init__(scale, noise)
        self.limit = MAX_ANSWERS
        if self.backend.unbounded:
            self.limit = min(map(rule.most_exact_answers, self.weights))
        self._origin = self._latest = self._started(0, IDENTITY)
        self._chained = self._origin  # This is the latest state that the chain found.
        self._fence_bits = _FIRST_FENCE_BITS
        # So many neighbouring states have been asked of the chain, as by one undo after another.
        self._chains_in_a_row = 0
        self._last_sought = 0
        # These are q/p for the answers 0 and 1.
        self._odds = [
            math.exp(min(_LARGEST_LOG, -log_quotient(disfavoured, favoured)))
            for favoured, disfavoured, _ in self.weights
        ]

    def truncated(self, count: int) -> Self:
        other = super().truncated(count)
        other._chained = other._latest
        return other

    # Finding a state.

    def locate(self, count: int) -> WalkState:
        if 0 <= count - self._latest.count <= 1:
            return self._step(self._latest, count)
        if self._chained.count == count:
            return self._chained
        if abs(count - self._last_sought) <= _NEAR_STEPS:
            self._chains_in_a_row += 1
        else:
            self._chains_in_a_row = 0
        self._last_sought = count
        if self._worth_stepping(self._nearest(count), count) or self._chains_cost_more(count):
            return self.walked(count)
        self.adopt(count, self._backward(HALF, count).product)
        return self._chained

    def adopt(self, count: int, quantile_map: Map) -> None:
        """Remember the median after `count` answers, from the map that takes 1/2 to it."""
        self._chained = self._started(count, quantile_map)

    def walked(self, count: int) -> WalkState:
        """Return the state after `count` answers, with its stacks."""
        self._chains_in_a_row = 0
        state = self._nearest(count)
        if not self._worth_stepping(state, count):
            state = self._rebuilt(count, known=state)
        return self._step(state, count)

    def states(self) -> Iterator[WalkState]:
        """Yield every state with its stacks, from that before any answer to the present one."""
        state = self._origin
        for count in range(len(self.answers) + 1):
            state = self._step(state, count)
            yield state

    def _worth_stepping(self, state: WalkState, count: int) -> bool:
        if not self.backend.unbounded:  # A fixed precision must notice where it runs out.
            return True
        return count - state.count <= _NEAR_STEPS + count // _ANSWERS_PER_STEP

    def _chains_cost_more(self, count: int) -> bool:
        """Return whether single queries from the chain have by now cost as much as stacks would."""
        information = max(rule.information_at_median(self.noise), 1 / count)
        steps_to_rebuild = min(count, self._fence_bits / information)
        return self._chains_in_a_row > 1 + _PASSES_PER_WALK * steps_to_rebuild / count

    def _started(self, count: int, quantile_map: Map, depth: float = 0.0) -> WalkState:
        """Return a state with no stacks, whose precision is enough for `depth` too."""
        arithmetic = self.backend.arithmetic(max(depth, _depth(quantile_map)) + self.headroom)
        median: walk.Median
        if math.isinf(arithmetic.bits):
            median = walk.ExactMedian(arithmetic, self.weights)
        else:
            median = walk.RoundedMedian(arithmetic, self.weights, self.usable_bits(arithmetic))
        position = median.start(quantile_map)
        exhausted = median.exhausted(position)
        return WalkState(count, arithmetic, exhausted, median, position, walk.NO_QUERIES)

    def _step(self, state: WalkState, count: int) -> WalkState:
        while (index := state.count) < count:
            if state.exhausted:
                if not self.backend.unbounded:
                    raise self.out_of_precision(index)
                return self._step(self._rebuilt(count, state.depth()), count)
            answer, median = self.answers[index], state.median
            try:
                stacks, crossed = walk.advance(state.stacks, index, answer, median.weights[answer])
            except walk.FenceCrossed:
                self._fence_bits *= 2
                return self._step(self._rebuilt(count), count)
            position = median.move(state.position, index, answer, crossed)
            index += 1
            exhausted = median.exhausted(position)
            state = WalkState(index, state.arithmetic, exhausted, median, position, stacks)
            self._latest = self._kept[index & -index] = state
        return state

    def _old_answers(self, count: int, bits: int) -> tuple[int, Map, float]:
        """Find the first answers, whose queries all lie in the tails of mass 2^−bits.

        Between those tails they are one linear map. Return their number, that map, and the bits
        resolved at the lower tail's end.
        """
        tail = HALF**bits
        low, high = self._backward(tail, count), self._backward(1 - tail, count)
        parted = np.frombuffer(low.path, np.uint8) != np.frombuffer(high.path, np.uint8)
        recent = int(np.flatnonzero(parted)[-1]) + 1 if parted.any() else 0
        old_map = quantile_chain(self.weights).product(bytes(low.path[recent:]))
        return count - recent, old_map, _depth(low.product)

    def _rebuilt(self, count: int, depth: float = 0.0, known: WalkState | None = None) -> WalkState:
        """Return a state with stacks from which to step to `count`, skipping the old answers.

        That is `known`, if it is past them already.
        """
        bits = self._fence_bits
        stop = max(0, count - bits - count // _UNDO_SHARE)
        start, old_map, tail_depth = self._old_answers(stop, bits)
        if known is not None and known.count > start:
            return known
        first = self._started(start, old_map, max(depth, tail_depth))
        if start == 0:  # Nothing is skipped, so the states on the way are worth keeping.
            return first
        median, position, stacks = first.median, first.position, first.stacks
        for index in range(start, stop):
            answer = self.answers[index]
            stacks, crossed = walk.advance(stacks, index, answer, median.weights[answer])
            position = median.move(position, index, answer, crossed)
        stacks = walk.split(stacks[0], bits)[0], walk.split(stacks[1], bits)[0]
        exhausted = median.exhausted(position)
        return WalkState(stop, first.arithmetic, exhausted, median, position, stacks)

    # Single values, by the chain.

    def _backward(self, mass: Rational, count: int) -> Passage:
        return quantile_chain(self.weights).follow(mass, self.answers[:count][::-1])

    def quantile(self, mass: Rational, count: int) -> Rational:
        return self._backward(mass, count).value

    def cdf(self, level: Rational, count: int) -> Rational:
        return cdf_chain(self.weights).follow(level, self.answers[:count]).value

    def gain(self, level: Rational, count: int) -> Rational:
        chain = cdf_chain(self.weights)
        slope, _, unit = chain.follow(level, self.answers[:count]).product
        return ratio(slope, unit, chain.radix)

    def entropy(self, count: int) -> float:
        """Return the entropy of the posterior's levels."""
        start, (slope, _, unit), _ = self._old_answers(count, _ENTROPY_BITS)
        recent = moments.entropy_change(self.answers[start:count], self.weights)
        return log_quotient(slope, unit) + recent

    # Masses near the median, from the stacks.

    def mass_within(self, state: WalkState, side: int, log_distance: float) -> float:
        """Return the mass left (0) or right (1) of a walked state's median, up to a distance.

        `log_distance` is ln of that distance in levels times 2^depth.
        """
        distance = math.exp(min(_LARGEST_LOG, log_distance))
        # An answer of 1 thins the density right of its query, and an answer of 0 that left of it.
        if_zero, if_one = self._odds
        stretches = (1 / if_zero, if_one) if side else (if_zero, 1 / if_one)
        return walk.mass_within(state.stacks[side], distance, stretches)

    def mass_outside(self, left: Rational, median: Rational, right: Rational) -> float:
        prior, state = self.scale.prior, self.walked(len(self.answers))
        log_scale = state.depth() * math.log(2)
        outside = 0.0
        if left != prior.lo:
            outside += 0.5 - self.mass_within(state, 0, prior.log_mass(left, median) + log_scale)
        if right != prior.hi:
            outside += 0.5 - self.mass_within(state, 1, prior.log_mass(median, right) + log_scale)
        return outside

    # All the pieces, from the order of the queries.

    def _order(self, count: int) -> list[int]:
        """Return the indices of the first `count` queries, from left to right."""
        state = self._nearest(count)
        if self._worth_stepping(state, count):
            left, right = map(walk.indices, self._step(state, count).stacks)
            is_complete = not left or left[-1] != walk.FENCE
            if is_complete:
                return left[::-1] + right
        return walk.order(self.answers[:count], self.weights)

    def _exponents(self, order: list[int]) -> np.ndarray:
        """Count for each piece how often each of the four factors was applied to it.

        The factors are those of the answer 0 left and right of its query, then of the answer 1.
        """
        answers = np.frombuffer(bytes(self.answers[: len(order)]), np.uint8)[order]
        columns = []
        for answer in (0, 1):
            passed = np.concatenate([[0], np.cumsum(answers == answer)])
            columns += [passed[-1] - passed, passed]
        return np.column_stack(columns)

    def _factors(self) -> list[tuple[mpz, mpz]]:
        return [*side_factors(self.weights, 0), *side_factors(self.weights, 1)]

    def _gain_of(self, exponents: np.ndarray) -> Rational:
        top = bottom = mpz(1)
        for (weight, unit), exponent in zip(self._factors(), exponents.tolist(), strict=True):
            top *= weight**exponent
            bottom *= unit**exponent
        return ratio(top, bottom, rule.radix(self.weights))

    def _gains(self, order: list[int]) -> Iterator[Rational]:
        """Yield each piece's gain, from its left neighbour's unless that would divide by 0."""
        exponents = self._exponents(order)
        top, bottom, radix = self._gain_of(exponents[0]).terms
        yield ratio(top, bottom, radix)
        for place, index in enumerate(order, 1):
            (left, _), (right, _) = side_factors(self.weights, self.answers[index])
            if left:
                top = divexact(top, left) * right
            else:
                top, _, _ = self._gain_of(exponents[place]).terms
            yield ratio(top, bottom, radix)

    def _levels(self, order: list[int], arithmetic: Arithmetic) -> Iterator[Scalar]:
        """Yield these queries' levels, and then 1. A batch is recomputed in the order of time."""
        tracker = self.fork()
        query_bits = len(order) * max(one.favoured.bit_length() for one in self.weights)
        batch_size = max(1, int(_BATCH_BITS // (1 + min(query_bits, arithmetic.bits))))
        zero = arithmetic.number(ZERO)
        for first in range(0, len(order), batch_size):
            batch = order[first : first + batch_size]
            levels = {index: tracker.locate(index).level() for index in sorted(batch)}
            # Adding to this arithmetic's zero brings an older, shorter number to its precision.
            yield from (zero + levels.pop(index) for index in batch)
        yield arithmetic.number(ONE)

    def pieces(self, count: int, arithmetic: Arithmetic) -> Iterator[tuple[Scalar, Rational]]:
        order = self.fork()._order(count)
        return zip(self._levels(order, arithmetic), self._gains(order), strict=True)

    def _same_query(self, first: int, second: int) -> bool:
        """Return whether the median came back to a query, which leaves a piece with no points."""
        # At one noise, the mass beyond a query stays prime to its denominator, so it is never 1/2.
        if self.weights[0] == self.weights[1]:
            return False
        return bool(self.quantile(HALF, first) == self.quantile(HALF, second))

    def hull(self, risk: Rational, count: int) -> tuple[BackendNumber, BackendNumber]:
        tracker = self.fork()
        order = tracker._order(count)
        exponents = self._exponents(order)
        logs = np.array([log_quotient(*factor) for factor in self._factors()])
        # A piece that has met a factor of 0 is ruled out, and the other pieces never met one.
        possible = ~exponents[:, np.isinf(logs)].any(axis=1)
        logs[np.isinf(logs)] = 0
        margins = exponents @ logs - log_abs(risk)
        # Floats decide, except where their rounding could matter.
        rounding = 1e-13 * (count * (1 + np.abs(logs).max()) - log_abs(risk))
        candidates = np.flatnonzero(possible & (margins > -rounding)).tolist()

        def is_dense(place: int) -> bool:
            if margins[place] <= rounding and self._gain_of(exponents[place]) <= risk:
                return False
            return place in (0, count) or not self._same_query(order[place - 1], order[place])

        first = next(filter(is_dense, candidates))
        last = next(filter(is_dense, reversed(candidates)))
        prior = self.scale.prior
        left, right = self.exported(prior.lo, count), self.exported(prior.hi, count)
        if first > 0:
            left = tracker.query_number(order[first - 1])
        if last < count:
            right = tracker.query_number(order[last])
        return left, right
