"""Where the median is, and how an answer moves it: exactly, or in rounded numbers.

Let h be half the reciprocal of the density at the median, and e_0 = 2q − 1. After an answer the
median travels to the favoured side by

    e_0·h_0 + Σ e_k·(h_k − h_(k−1)),

where h_0 = h/2q, crossing k has the excess e_k, and h_k is h_(k−1) times p/q if that query had
the same answer and q/p if not.
"""

import math
from typing import Any, Protocol

from gmpy2 import divexact

from pbaexact._numbers.arithmetic import Arithmetic
from pbaexact._numbers.logarithms import log_quotient
from pbaexact._numbers.rational import Rational, ratio
from pbaexact._posterior.chain import Map
from pbaexact._posterior.walk import Crossing
from pbaexact._posterior.weights import Weights

Position = tuple[Any, ...]  # starts with x and h


class Median(Protocol):
    arithmetic: Arithmetic
    weights: Weights
    floor: Any  # while a position's h is at least this, the precision is enough for another step

    def start(self, quantile_map: Map) -> Position:
        """The image of 1/2 under a product of the quantile chain."""

    def move(
        self, at: Position, index: int, answer: int, crossings: list[Crossing]
    ) -> Position: ...

    def value(self, at: Position) -> Any: ...

    def depth(self, at: Position) -> float:
        """−log2 h: the bits resolved."""


class ExactMedian:
    """(x, h, bottom): two numerators and their denominator.

    After n answers h = unit^n and bottom = 2·favoured^i·disfavoured^(n−i). A step multiplies and
    divides them by short numbers only.
    """

    floor: Any = 0

    def __init__(self, arithmetic: Arithmetic, weights: Weights) -> None:
        self.arithmetic, self.weights = arithmetic, weights
        self._lead = weights.favoured - weights.unit
        self._radix = 2 * weights.favoured * (weights.disfavoured or 1)

    def start(self, quantile_map: Map) -> Position:
        slope, shift, unit = quantile_map
        return slope + 2 * shift, slope, 2 * unit

    def move(self, at: Position, index: int, answer: int, crossings: list[Crossing]) -> Position:
        x, h, bottom = at
        favoured, disfavoured, unit = self.weights
        if not crossings:
            travel = h * self._lead
            x *= favoured
            return x - travel if answer else x + travel, h * unit, bottom * favoured

        # Scaled by `under`, every h_k/h_0 is a whole number: `over`.
        under = 1
        for crossing in crossings:
            under *= favoured if crossing[3] else disfavoured
        over, terms = under, [(index, self._lead * under, unit)]
        for excess, whole, asked, agrees in crossings:
            beyond = over // favoured * disfavoured if agrees else over // disfavoured * favoured
            terms.append((asked, excess * (beyond - over), whole))
            over = beyond
        # An excess is over unit^(its age): sum from young to old, padding as little as possible.
        terms.sort(reverse=True)
        travel, later = 0, index
        for asked, term, _ in terms:
            travel, later = travel * unit ** (later - asked) + term, asked
        h *= unit
        travel *= divexact(h, terms[-1][2])
        under *= favoured
        x *= under
        return (
            divexact(x - travel if answer else x + travel, over),
            h,
            divexact(bottom * under, over),
        )

    def value(self, at: Position) -> Any:
        return ratio(at[0], at[2], self._radix)

    def depth(self, at: Position) -> float:
        return log_quotient(at[2], at[1]) / math.log(2)


class RoundedMedian:
    """(x, h). Rounding errors stay absolute, so it is good while h is above a floor."""

    def __init__(self, arithmetic: Arithmetic, weights: Weights, usable_bits: float) -> None:
        self.arithmetic = arithmetic
        favoured, disfavoured, lead, unit = arithmetic.proportion(
            weights.favoured, weights.disfavoured, weights.favoured - weights.unit, weights.unit
        )
        self.weights, self._lead = Weights(favoured, disfavoured, unit), lead
        self.floor = arithmetic.number(Rational(2) ** -max(0, math.floor(usable_bits)))

    def start(self, quantile_map: Map) -> Position:
        slope, shift, unit = quantile_map
        number, bottom = self.arithmetic.number, 2 * unit
        return number(ratio(slope + 2 * shift, bottom, bottom)), number(
            ratio(slope, bottom, bottom)
        )

    def move(self, at: Position, index: int, answer: int, crossings: list[Crossing]) -> Position:
        x, h = at
        favoured, disfavoured, unit = self.weights
        h /= favoured
        travel = h * self._lead
        h *= unit
        for excess, whole, _, agrees in crossings:
            beyond = h * disfavoured / favoured if agrees else h * favoured / disfavoured
            travel += (beyond - h) * excess / whole
            h = beyond
        return x - travel if answer else x + travel, h

    def value(self, at: Position) -> Any:
        return at[0]

    def depth(self, at: Position) -> float:
        return -self.arithmetic.log2(at[1])
