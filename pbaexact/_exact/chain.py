"""The chain: all answers at once, exactly, in quasi-linear time.

An answer acts on u = F(x) as a map with two linear pieces: u·a up to a threshold, and
1 − (1 − u)·b beyond it. Which piece applies depends only on u's leading bits. So, as in
half-gcd, the first half of the steps is settled on a truncated enclosure of u, their product is
applied, and the second half follows. A step that an enclosure cannot decide is passed up to a
longer one, and at last to the exact value.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from gmpy2 import mpz

from pbaexact._exact.weights import Weights, most_exact_answers
from pbaexact._numbers.logarithms import log_quotient
from pbaexact._numbers.rational import Rational, ratio

# (slope, shift, unit) is u ↦ (slope·u + shift)/unit.
Map: TypeAlias = tuple[mpz, mpz, mpz]
Quotient: TypeAlias = tuple[mpz, mpz]
Symbols: TypeAlias = bytes | bytearray

IDENTITY: Map = (mpz(1), mpz(0), mpz(1))
_GUARD_BITS = 72
_FLOAT_ERROR = 2.0**-48  # more than one step's rounding can add to a number in [0, 1]


class TwoPieces(NamedTuple):
    threshold: Quotient
    left_slope: Quotient
    right_slope: Quotient


class Passage(NamedTuple):
    """Where a value went. TwoPieces k's byte in `path` is 2·symbol, plus 1 for the right piece."""

    value: Rational
    path: bytearray
    product: Map
    ties: list[int]  # the steps at which it was exactly on the threshold


def composed(first: Map, second: Map) -> Map:
    """The map that applies `first` and then `second`."""
    (slope, shift, unit), (next_slope, next_shift, next_unit) = first, second
    return slope * next_slope, shift * next_slope + unit * next_shift, unit * next_unit


def _approximately(quotient: Quotient) -> float:
    top, bottom = quotient
    return int(top) / int(bottom) if top < bottom << 900 else math.inf


class Chain:
    """Applies `steps[symbol]` for each symbol in turn."""

    def __init__(self, weights: Weights, steps: Sequence[TwoPieces], usual_growth: float) -> None:
        self.limit = most_exact_answers(weights)
        self.radix = 2 * weights.favoured * (weights.disfavoured or 1) * weights.unit
        self.steps = steps
        self.float_steps = [tuple(map(_approximately, step)) for step in steps]
        # Bits of u that a step uses up: as a rule, and at worst.
        self.usual_growth = usual_growth
        slopes = [slope for step in steps for slope in (step.left_slope, step.right_slope)]
        growths = (log_quotient(*slope) / math.log(2) for slope in slopes if all(slope))
        self.worst_growth = max(0.0, *growths)
        self.float_run = 32 if usual_growth > 0.4 else 64
        self._short_product = lru_cache(maxsize=1 << 15)(self._multiplied)

    def product(self, path: bytes) -> Map:
        """The linear map that these steps amount to."""
        if len(path) > 64:
            half = len(path) // 2
            return composed(self.product(path[:half]), self.product(path[half:]))
        product = self._short_product(path[:8])
        for start in range(8, len(path), 8):
            product = composed(product, self._short_product(path[start : start + 8]))
        return product

    def _multiplied(self, path: bytes) -> Map:
        if len(path) > 1:
            half = len(path) // 2
            return composed(self._short_product(path[:half]), self._short_product(path[half:]))
        if not path:
            return IDENTITY
        symbol, right = divmod(path[0], 2)
        step = self.steps[symbol]
        top, bottom = step.right_slope if right else step.left_slope
        return top, (bottom - top) * right, bottom

    def follow(
        self,
        value: Rational,
        symbols: Symbols,
        advance: Callable[[int], object] | None = None,
        within: int | None = None,
    ) -> Passage:
        """Take `value`, in [0, 1], through all the steps. `advance` hears of the steps settled.

        With `within`, stop at the first step that parts two points within 2^−within of `value`.
        """
        if len(symbols) > self.limit:
            raise ValueError(
                f"{len(symbols):,} answers are past the limit of {self.limit:,} for exact work at "
                "this noise; a noise with fewer digits allows more"
            )
        top, bottom, radix = value.terms
        run = _Settler(self, symbols, advance)
        if within is None:
            enclosure = top, 0, bottom
        else:
            enclosure = (top << within) - bottom, 2 * bottom, bottom << within
        slope, shift, unit = product = run.settle(len(symbols), *enclosure)
        image = ratio(slope * top + shift * bottom, unit * bottom, radix * self.radix)
        return Passage(image, run.path, product, run.ties)


class _Settler:
    def __init__(
        self, chain: Chain, symbols: Symbols, advance: Callable[[int], object] | None
    ) -> None:
        self.chain, self.symbols, self.advance = chain, symbols, advance
        self.path = bytearray()
        self.ties: list[int] = []

    def settle(self, stop: int, low: mpz, width: mpz, unit: mpz) -> Map:
        """Extend the path toward `stop`, as far as u in [low, low + width]/unit decides it."""
        path, chain = self.path, self.chain
        run = chain.float_run
        # Whole runs, so that the same short products recur.
        stride = -(-(stop - len(path)) // (2 * run)) * run
        product = None
        while (start := len(path)) < stop:
            until = min(stop, start + stride)
            if stride == run:
                part = self._settle_in_floats(until, low, width, unit)
            else:
                part = self.settle(until, *self._truncated(until - start, low, width, unit))
            if len(path) == start:
                if not self._settle_one(low, width, unit):
                    break
                part = chain.product(bytes(path[-1:]))
            product = part if product is None else composed(product, part)
            if len(path) < stop:
                slope, shift, scale = part
                low, width, unit = slope * low + shift * unit, slope * width, scale * unit
        return product or IDENTITY

    def _truncated(self, steps: int, low: mpz, width: mpz, unit: mpz) -> tuple[mpz, mpz, mpz]:
        # A value close to 0 or 1 may be about to leave it, and then needs its small part.
        closeness = unit.bit_length() - min(low, unit - low).bit_length()
        chain = self.chain
        bits = min(steps * chain.usual_growth + closeness, steps * chain.worst_growth)
        cut = unit.bit_length() - int(bits) - _GUARD_BITS
        if cut <= 0:
            return low, width, unit
        return (low >> cut) - 2, (width >> cut) + 6, unit >> cut

    def _settle_in_floats(self, stop: int, low: mpz, width: mpz, unit: mpz) -> Map:
        if width >= unit:
            return IDENTITY
        u = int((low << 60) // unit) * 2.0**-60
        error = int((width << 60) // unit) * 1.001 * 2.0**-60 + _FLOAT_ERROR
        path, steps = self.path, self.chain.float_steps
        start = len(path)
        for symbol in self.symbols[start:stop]:
            threshold, left, right = steps[symbol]
            if u + error <= threshold:
                u, error = u * left, error * left + _FLOAT_ERROR
                path.append(symbol + symbol)
            elif u - error > threshold:
                u, error = 1.0 - (1.0 - u) * right, error * right + _FLOAT_ERROR
                path.append(symbol + symbol + 1)
            else:
                break
        if self.advance:
            self.advance(len(path) - start)
        return self.chain.product(bytes(path[start:]))

    def _settle_one(self, low: mpz, width: mpz, unit: mpz) -> bool:
        symbol = self.symbols[len(self.path)]
        top, bottom = self.chain.steps[symbol].threshold
        beyond = low * bottom - top * unit
        if beyond <= 0 < beyond + width * bottom:
            return False
        if beyond == 0:
            self.ties.append(len(self.path))
        self.path.append(2 * symbol + (beyond > 0))
        return True


def _usual_forward_growth(weights: Weights) -> float:
    return log_quotient(weights.favoured, weights.unit) / math.log(2)


@lru_cache(maxsize=4)
def cdf_chain(weights: Weights) -> Chain:
    """Takes F_0(x) to F_n(x). Its symbols are the answers; its product's slope is the density."""
    up, down = (weights.favoured, weights.unit), (weights.disfavoured, weights.unit)
    steps = [TwoPieces((1, mpz(2)), down, up), TwoPieces((1, mpz(2)), up, down)]
    return Chain(weights, steps, _usual_forward_growth(weights))


@lru_cache(maxsize=4)
def root_chain(weights: Weights) -> Chain:
    """Takes F_0(root) to F_n(root). Its symbols are 1 for a wrong answer and 0 for a right one."""
    up, down = (weights.favoured, weights.unit), (weights.disfavoured, weights.unit)
    steps = [TwoPieces((1, mpz(2)), up, up), TwoPieces((1, mpz(2)), down, down)]
    return Chain(weights, steps, _usual_forward_growth(weights))


@lru_cache(maxsize=4)
def quantile_chain(weights: Weights) -> Chain:
    """Takes a level to its quantile. Its symbols are the answers, last first. It contracts."""
    favoured, disfavoured, unit = weights
    up, down = (unit, disfavoured), (unit, favoured)
    steps = [
        TwoPieces((disfavoured, 2 * unit), up, down),
        TwoPieces((favoured, 2 * unit), down, up),
    ]
    return Chain(weights, steps, 0.0)
