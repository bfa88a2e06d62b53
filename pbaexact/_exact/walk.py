"""The walk: one answer at the median at a time, touching only the past queries that it crosses.

Past queries sit in two stacks, left and right of the median, with the nearest on top. An answer
multiplies the mass beyond every query of a stack by one factor, so a stack only notes that
factor, and hands it down when its top is taken. No division or gcd is needed:

    stack = (top entry or None, scale, whole)      Its masses await the factor scale/whole.
    entry = (mass, whole, index, answer, *stack below)

Here mass/whole is twice the posterior mass beyond the query, and the median crosses the query when
that passes 1. The tuples are never changed, so keeping an old state costs nothing.
"""

import math
from collections.abc import Callable, Iterator
from typing import Protocol, TypeAlias, TypeVar

from gmpy2 import divexact, gcd

from pbaexact._exact import rule
from pbaexact._exact.chain import Map, Symbols
from pbaexact._exact.rule import AnswerWeights
from pbaexact._numbers.backends import Arithmetic, Scalar
from pbaexact._numbers.logarithms import log_quotient
from pbaexact._numbers.rational import Rational, ratio

# These are made for every answer, so they are plain tuples, which only this module opens.
Entry: TypeAlias = "tuple[Scalar, Scalar, int, int, Entry | None, Scalar, Scalar]"
Stack: TypeAlias = "tuple[Entry | None, Scalar, Scalar]"
Stacks: TypeAlias = tuple[Stack, Stack]
# A crossing is (how far the mass passed 1, its denominator, the query's index, its answer).
Crossing: TypeAlias = tuple[Scalar, Scalar, int, int]
# A link is (mass, whole, index, answer, scale, whole of the scale). The scale applies to this
# query's mass and to all those beyond it.
Link: TypeAlias = tuple[Scalar, Scalar, int, int, Scalar, Scalar]
# These are `Weights` in some arithmetic. A plain tuple unpacks faster.
PlainWeights: TypeAlias = tuple[Scalar, Scalar, Scalar]
# Each kind of median has its own kind of position, and alone reads it.
Position: TypeAlias = tuple[Scalar, ...]
Summary = TypeVar("Summary")

_LN_2 = math.log(2)
_EMPTY: Stack = (None, 1, 1)
NO_QUERIES: Stacks = (_EMPTY, _EMPTY)
# An entry with this index marks the place where a stack stops being complete.
FENCE = -1


class FenceCrossed(Exception):
    """The median has left the part of the posterior that the stacks describe."""


def advance(
    stacks: Stacks, index: int, answer: int, weights: PlainWeights
) -> tuple[Stacks, list[Crossing]]:
    """Return the stacks after answer number `index`, and the queries that the median crossed."""
    favoured, disfavoured, unit = weights
    # The median moves to the favoured side, and leaves the new query on the stack behind it.
    behind, scale, whole = stacks[answer]
    if behind is not None:
        scale, whole = scale * disfavoured, whole * unit
    behind = disfavoured, unit, index, answer, behind, scale, whole

    top, scale, whole = stacks[1 - answer]
    scale, whole = scale * favoured, whole * unit
    ahead, crossings = _EMPTY, []
    while top is not None:
        mass, mass_whole, its_index, its_answer, below, its_scale, its_whole = top
        mass, mass_whole = mass * scale, mass_whole * whole
        if mass <= mass_whole:
            ahead = top, scale, whole
            break
        if its_index == FENCE:
            raise FenceCrossed
        excess = mass - mass_whole
        crossings.append((excess, mass_whole, its_index, its_answer))
        behind = mass_whole - excess, mass_whole, its_index, its_answer, behind, 1, 1
        top, scale, whole = below, scale * its_scale, whole * its_whole
    if answer:
        return (ahead, (behind, 1, 1)), crossings
    return ((behind, 1, 1), ahead), crossings


def links(stack: Stack) -> Iterator[Link]:
    """Yield the queries from the median outward, with their factors not yet applied."""
    top, scale, scale_whole = stack
    while top is not None:
        mass, whole, its_index, its_answer, top, next_scale, next_whole = top
        yield mass, whole, its_index, its_answer, scale, scale_whole
        scale, scale_whole = next_scale, next_whole


def indices(stack: Stack) -> list[int]:
    """Return the queries' indices from the median outward."""
    return [link[2] for link in links(stack)]


def mass_within(stack: Stack, distance: float, stretches: tuple[float, float]) -> float:
    """Return the mass within `distance` of the median on the side of `stack`, as a float.

    The distance is counted in units of h, half the reciprocal of the density at the median.
    Beyond a query with the answer a, that unit is `stretches[a]` times as long.
    """
    doubled_mass, unit = 0.0, 1.0
    top, scale, scale_whole = stack
    while top is not None:
        mass, whole, _, its_answer, top, its_scale, its_whole = top
        mass, whole = mass * scale, whole * scale_whole
        next_doubled_mass = float((whole - mass) / whole)
        length = (next_doubled_mass - doubled_mass) * unit
        if length >= distance:
            break
        distance -= length
        doubled_mass = next_doubled_mass
        if doubled_mass > 1 - 1e-9:  # The rest may be a million queries, and holds next to nothing.
            return doubled_mass / 2
        unit *= stretches[its_answer]
        scale, scale_whole = scale * its_scale, scale_whole * its_whole
    return min(1.0, doubled_mass + distance / unit) / 2


def split(stack: Stack, bits: int) -> tuple[Stack, Stack, int]:
    """Cut a stack where the mass beyond falls to 2^−bits.

    Return the near part, which ends in a fence, the far part, and the near part's length.
    """
    near = []
    top, scale, scale_whole = stack
    while top is not None:
        mass, whole, its_index, its_answer, below, its_scale, its_whole = top
        mass, whole = mass * scale, whole * scale_whole
        if mass * 2 ** (bits - 1) <= whole:
            break
        near.append((mass, whole, its_index, its_answer))
        top, scale, scale_whole = below, scale * its_scale, scale_whole * its_whole
    is_fenced = bool(near) and near[-1][2] == FENCE
    if not is_fenced:
        near.append((1, 2 ** (bits - 1), FENCE, 0))
    fenced = _EMPTY
    for mass, whole, its_index, its_answer in reversed(near):
        fenced = (mass, whole, its_index, its_answer, fenced[0], 1, 1), 1, 1
    return fenced, (top, scale, scale_whole), len(near)


def summarised(
    answers: Symbols,
    weights: AnswerWeights,
    summarise: Callable[[int, list[Link]], Summary],
    bits: int = 24,
) -> tuple[list[Summary], list[Summary]]:
    """Walk through all the answers in little memory, and summarise the queries in batches.

    `summarise(side, links)` gets each batch as it moves far out into a tail. The result has each
    side's summaries from the median outward. A batch may end in a link of no mass with the index
    `FENCE`, whose scale applies to the next batch. The tails have the mass 2^−bits, and the walk
    starts again with thinner ones if the median enters them.
    """
    summaries: tuple[list[Summary], list[Summary]] = [], []

    def hand_over(side: int, stack: Stack) -> None:
        batch = list(links(stack))
        if batch and batch[-1][2] == FENCE:
            # The fence's mass has been scaled just as all the masses beyond it.
            mass, whole, _, _, scale, scale_whole = batch[-1]
            batch[-1] = 0, 1, FENCE, 0, scale * mass * 2 ** (bits - 1), scale_whole * whole
        if batch:
            summaries[side].append(summarise(side, batch))

    plain = [(*one,) for one in weights]
    stacks = NO_QUERIES
    next_cut = 64 * bits
    try:
        for index, answer in enumerate(answers):
            if index == next_cut:
                left, far_left, kept_left = split(stacks[0], bits)
                right, far_right, kept_right = split(stacks[1], bits)
                hand_over(0, far_left)
                hand_over(1, far_right)
                stacks = left, right
                # A cut costs long products for each query that it keeps, so cuts must be rare.
                next_cut += 32 * (2 * bits + kept_left + kept_right)
            stacks, _ = advance(stacks, index, answer, plain[answer])
    except FenceCrossed:
        return summarised(answers, weights, summarise, 16 * bits)
    for side in (0, 1):
        hand_over(side, stacks[side])
        summaries[side].reverse()
    return summaries


def order(answers: Symbols, weights: AnswerWeights) -> list[int]:
    """Return the queries' indices from left to right."""
    sides = summarised(answers, weights, lambda _, batch: [link[2] for link in batch])
    left, right = (
        [index for batch in batches for index in batch if index != FENCE] for batches in sides
    )
    return left[::-1] + right


class Median(Protocol):
    """Where the median is, and how an answer moves it.

    Let h be half the reciprocal of the density at the median, and e_0 = 2q − 1. After an answer
    the median travels to the favoured side by

        e_0·h_0 + Σ e_k·(h_k − h_(k−1)),

    where h_0 = h/2q, and crossing k has the excess e_k. Its h_k is h_(k−1) times that query's p/q
    if it had the same answer, and times its q/p if not.
    """

    arithmetic: Arithmetic
    weights: list[PlainWeights]  # These are indexed by the answer.

    def start(self, quantile_map: Map) -> Position:
        """Return the image of 1/2 under a product of the quantile chain."""

    def move(
        self, at: Position, index: int, answer: int, crossings: list[Crossing]
    ) -> Position: ...

    def value(self, at: Position) -> Scalar: ...

    def depth(self, at: Position) -> float:
        """Return −log2 h, which is the number of bits resolved."""

    def exhausted(self, at: Position) -> bool:
        """Return whether the precision is too low for another step."""


class ExactMedian:
    """Its position is (x, stride, bottom): the median is x/bottom, and stride is lead·h·bottom.

    The stride is the weights' `lead` times every answer's unit, and the bottom is twice a product
    of one weight from each answer. A step multiplies and divides them by short numbers only.
    """

    def __init__(self, arithmetic: Arithmetic, weights: AnswerWeights) -> None:
        self.arithmetic = arithmetic
        self.weights: list[PlainWeights] = [(*one,) for one in weights]
        self._lead = weights[0].lead
        self._log2_lead = math.log2(int(self._lead))
        self._radix = rule.radix(weights)

    def start(self, quantile_map: Map) -> Position:
        slope, shift, unit = quantile_map
        return slope + 2 * shift, self._lead * slope, 2 * unit

    def move(self, at: Position, index: int, answer: int, crossings: list[Crossing]) -> Position:
        x, stride, bottom = at
        weights = self.weights
        favoured, _, unit = weights[answer]
        if not crossings:
            x *= favoured
            return x - stride if answer else x + stride, stride * unit, bottom * favoured

        # Each h_k/h_0 in turn is the fraction over/under. One `under` serves them all.
        under = 1
        for _, _, _, its_answer in crossings:
            its_favoured, its_disfavoured, _ = weights[its_answer]
            under *= its_favoured if its_answer == answer else its_disfavoured
        over, terms = under, [(index, under, unit)]
        for excess, whole, its_index, its_answer in crossings:
            its_favoured, its_disfavoured, _ = weights[its_answer]
            # The two weights differ by twice the lead, and the stride brings the lead.
            if its_answer == answer:
                part = over // its_favoured
                terms.append((its_index, -2 * part * excess, whole))
                over = part * its_disfavoured
            else:
                part = over // its_disfavoured
                terms.append((its_index, 2 * part * excess, whole))
                over = part * its_favoured
        # An excess is over the product of all units since its query. So the sum goes from the
        # youngest to the oldest, and pads as little as possible.
        terms.sort(reverse=True)
        _, travel, oldest = terms[0]
        for _, term, whole in terms[1:]:
            travel = travel * divexact(whole, oldest) + term
            oldest = whole
        # Cancelling among the short numbers means that the long ones are seldom divided.
        under *= favoured
        common = gcd(under, over)
        under, over, travel = under // common, over // common, travel // common
        stride *= unit
        travel *= divexact(stride, oldest)
        if under != 1:
            x, bottom = x * under, bottom * under
        x = x - travel if answer else x + travel
        if over != 1:
            x, bottom = divexact(x, over), divexact(bottom, over)
        return x, stride, bottom

    def value(self, at: Position) -> Rational:
        x, _, bottom = at
        return ratio(x, bottom, self._radix)

    def depth(self, at: Position) -> float:
        _, stride, bottom = at
        return log_quotient(bottom, stride) / _LN_2 + self._log2_lead

    def exhausted(self, at: Position) -> bool:
        return False


class RoundedMedian:
    """Its position is (x, h). Rounding errors stay absolute, so it is good while h is not tiny."""

    def __init__(self, arithmetic: Arithmetic, weights: AnswerWeights, usable_bits: float) -> None:
        self.arithmetic = arithmetic
        self.weights: list[PlainWeights] = []
        self._leads = []
        for one in weights:
            lead, favoured, disfavoured, unit = arithmetic.proportion(one.lead, *one)
            self.weights.append((favoured, disfavoured, unit))
            self._leads.append(lead)
        self._least_h = arithmetic.number(Rational(2) ** -max(0, math.floor(usable_bits)))

    def start(self, quantile_map: Map) -> Position:
        slope, shift, unit = quantile_map
        x = ratio(slope + 2 * shift, 2 * unit, 2 * unit)
        h = ratio(slope, 2 * unit, 2 * unit)
        return self.arithmetic.number(x), self.arithmetic.number(h)

    def move(self, at: Position, index: int, answer: int, crossings: list[Crossing]) -> Position:
        x, h = at
        favoured, _, unit = self.weights[answer]
        h /= favoured
        travel = h * self._leads[answer]
        h *= unit
        for excess, whole, _, its_answer in crossings:
            favoured, disfavoured, _ = self.weights[its_answer]
            beyond = (
                h * disfavoured / favoured if its_answer == answer else h * favoured / disfavoured
            )
            travel += (beyond - h) * excess / whole
            h = beyond
        return x - travel if answer else x + travel, h

    def value(self, at: Position) -> Scalar:
        return at[0]

    def depth(self, at: Position) -> float:
        return -self.arithmetic.log2(at[1])

    def exhausted(self, at: Position) -> bool:
        return at[1] < self._least_h  # type: ignore[no-any-return]
