"""Where the median is, and how an answer moves it: exactly, or in rounded numbers.

Let h be half the reciprocal of the density at the median, and e_0 = 2q − 1. After an answer the
median travels to the favoured side by

    e_0·h_0 + Σ e_k·(h_k − h_(k−1)),

where h_0 = h/2q, crossing k has the excess e_k, and h_k is h_(k−1) times p/q if that query had
the same answer and q/p if not.
"""

import math
from typing import Protocol, TypeAlias

from gmpy2 import divexact, gcd

from pbaexact._exact.chain import Map
from pbaexact._exact.walk import Crossing
from pbaexact._exact.weights import Weights
from pbaexact._numbers.arithmetic import Arithmetic, Scalar
from pbaexact._numbers.logarithms import log_quotient
from pbaexact._numbers.rational import Rational, ratio

Position: TypeAlias = tuple[Scalar, ...]  # each kind of median has its own, and alone reads it


class Median(Protocol):
    arithmetic: Arithmetic
    weights: tuple[Scalar, Scalar, Scalar]  # as in `Weights`; a plain tuple unpacks faster

    def start(self, quantile_map: Map) -> Position:
        """The image of 1/2 under a product of the quantile chain."""

    def move(
        self, at: Position, index: int, answer: int, crossings: list[Crossing]
    ) -> Position: ...

    def value(self, at: Position) -> Scalar: ...

    def depth(self, at: Position) -> float:
        """−log2 h: the bits resolved."""

    def spent(self, at: Position) -> bool:
        """Whether the precision is too low for another step."""


class ExactMedian:
    """(x, stride, bottom): the median is x/bottom, and stride is lead·h·bottom.

    Here lead = favoured − unit. After n answers, stride = lead·unit^n and
    bottom = 2·favoured^i·disfavoured^(n−i). A step multiplies and divides them by short numbers
    only.
    """

    def __init__(self, arithmetic: Arithmetic, weights: Weights) -> None:
        self.arithmetic, self.weights = arithmetic, (*weights,)
        self._lead = weights.favoured - weights.unit
        self._radix = 2 * weights.favoured * (weights.disfavoured or 1)

    def start(self, quantile_map: Map) -> Position:
        slope, shift, unit = quantile_map
        return slope + 2 * shift, self._lead * slope, 2 * unit

    def move(self, at: Position, index: int, answer: int, crossings: list[Crossing]) -> Position:
        x, stride, bottom = at
        favoured, disfavoured, unit = self.weights
        if not crossings:
            x *= favoured
            return x - stride if answer else x + stride, stride * unit, bottom * favoured

        # Scaled by `under`, every h_k/h_0 is a whole number: `over`.
        under = 1
        for _, _, _, agrees in crossings:
            under *= favoured if agrees else disfavoured
        over, terms = under, [(index, under, unit)]
        for excess, whole, asked, agrees in crossings:
            # The two weights differ by 2·lead, and the stride brings the lead.
            part = over // (favoured if agrees else disfavoured)
            terms.append((asked, excess * part * (-2 if agrees else 2), whole))
            over = part * (disfavoured if agrees else favoured)
        # An excess is over unit^(its age): sum from young to old, padding as little as possible.
        terms.sort(reverse=True)
        travel, later, oldest = 0, index, unit
        for asked, term, whole in terms:
            travel, later, oldest = travel * unit ** (later - asked) + term, asked, whole
        # Cancel among the short numbers, so that the long ones are seldom divided.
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
        return log_quotient(bottom, stride) / math.log(2) + math.log2(int(self._lead))

    def spent(self, at: Position) -> bool:
        return False


class RoundedMedian:
    """(x, h). Rounding errors stay absolute, so it is good while h is above a floor."""

    def __init__(self, arithmetic: Arithmetic, weights: Weights, usable_bits: float) -> None:
        self.arithmetic = arithmetic
        favoured, disfavoured, lead, unit = arithmetic.proportion(
            weights.favoured, weights.disfavoured, weights.favoured - weights.unit, weights.unit
        )
        self.weights, self._lead = (favoured, disfavoured, unit), lead
        self._floor = arithmetic.number(Rational(2) ** -max(0, math.floor(usable_bits)))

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

    def value(self, at: Position) -> Scalar:
        x, _ = at
        return x

    def depth(self, at: Position) -> float:
        _, h = at
        return -self.arithmetic.log2(h)

    def spent(self, at: Position) -> bool:
        _, h = at
        return h < self._floor  # type: ignore[no-any-return]
