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
from typing import Any, NamedTuple, TypeAlias

from gmpy2 import mpz

from pbaexact._numbers.logarithms import log_quotient
from pbaexact._numbers.rational import Rational, ratio
from pbaexact._posterior.weights import Weights, most_exact_answers

# (slope, shift, unit) is u ↦ (slope·u + shift)/unit.
Map: TypeAlias = tuple[Any, Any, Any]
Quotient: TypeAlias = tuple[Any, Any]
Symbols: TypeAlias = bytes | bytearray

IDENTITY: Map = (mpz(1), mpz(0), mpz(1))
_GUARD_BITS = 72
_FLOAT_ERROR = 2.0**-48  # more than one step's rounding can add to a number in [0, 1]


class Step(NamedTuple):
    threshold: Quotient
    left_slope: Quotient
    right_slope: Quotient


class Trace(NamedTuple):
    """Where a value went. Step k's byte in `path` is 2·symbol, plus 1 for the right piece."""

    value: Rational
    path: bytearray
    product: Map
    ties: list[int]  # the steps at which it was exactly on the threshold


def _then(first: Map, second: Map) -> Map:
    return first[0] * second[0], first[1] * second[0] + first[2] * second[1], first[2] * second[2]


def _approximately(quotient: Quotient) -> float:
    top, bottom = quotient
    return int(top) / int(bottom) if top < bottom << 900 else math.inf


class Chain:
    """Applies `steps[symbol]` for each symbol in turn."""

    def __init__(self, weights: Weights, steps: Sequence[Step], usual_growth: float) -> None:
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
        return self._short_product(path) if len(path) <= 8 else self._multiplied(path)

    def _multiplied(self, path: bytes) -> Map:
        if len(path) > 1:
            half = 1 << (len(path) - 1).bit_length() - 1 if len(path) <= 64 else len(path) // 2
            return _then(self.product(path[:half]), self.product(path[half:]))
        if not path:
            return IDENTITY
        symbol, right = divmod(path[0], 2)
        top, bottom = self.steps[symbol][1 + right]
        return top, (bottom - top) * right, bottom

    def follow(
        self, value: Rational, symbols: Symbols, advance: Callable[[int], object] | None = None
    ) -> Trace:
        """Take `value`, in [0, 1], through all the steps. `advance` hears of the steps settled."""
        if len(symbols) > self.limit:
            raise ValueError(
                f"{len(symbols):,} answers are past the limit of {self.limit:,} for exact work at "
                "this noise; a noise with fewer digits allows more"
            )
        top, bottom, radix = value.terms
        run = _Run(self, symbols, advance)
        slope, shift, unit = product = run.settle(len(symbols), top, 0, bottom)
        image = ratio(slope * top + shift * bottom, unit * bottom, radix * self.radix)
        return Trace(image, run.path, product, run.ties)


class _Run:
    def __init__(
        self, chain: Chain, symbols: Symbols, advance: Callable[[int], object] | None
    ) -> None:
        self.chain, self.symbols, self.advance = chain, symbols, advance
        self.path = bytearray()
        self.ties: list[int] = []

    def settle(self, stop: int, low: Any, width: Any, unit: Any) -> Map:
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
            product = part if product is None else _then(product, part)
            if len(path) < stop:
                slope, shift, scale = part
                low, width, unit = slope * low + shift * unit, slope * width, scale * unit
        return product or IDENTITY

    def _truncated(self, steps: int, low: Any, width: Any, unit: Any) -> tuple[Any, Any, Any]:
        # A value close to 0 or 1 may be about to leave it, and then needs its small part.
        closeness = unit.bit_length() - min(low, unit - low).bit_length()
        chain = self.chain
        bits = min(steps * chain.usual_growth + closeness, steps * chain.worst_growth)
        cut = unit.bit_length() - int(bits) - _GUARD_BITS
        if cut <= 0:
            return low, width, unit
        return (low >> cut) - 2, (width >> cut) + 6, unit >> cut

    def _settle_in_floats(self, stop: int, low: Any, width: Any, unit: Any) -> Map:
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

    def _settle_one(self, low: Any, width: Any, unit: Any) -> bool:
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
    steps = [Step((1, mpz(2)), down, up), Step((1, mpz(2)), up, down)]
    return Chain(weights, steps, _usual_forward_growth(weights))


@lru_cache(maxsize=4)
def root_chain(weights: Weights) -> Chain:
    """Takes F_0(root) to F_n(root). Its symbols are 1 for a wrong answer and 0 for a right one."""
    up, down = (weights.favoured, weights.unit), (weights.disfavoured, weights.unit)
    steps = [Step((1, mpz(2)), up, up), Step((1, mpz(2)), down, down)]
    return Chain(weights, steps, _usual_forward_growth(weights))


@lru_cache(maxsize=4)
def quantile_chain(weights: Weights) -> Chain:
    """Takes a level to its quantile. Its symbols are the answers, last first. It contracts."""
    favoured, disfavoured, unit = weights
    up, down = (unit, disfavoured), (unit, favoured)
    steps = [Step((disfavoured, 2 * unit), up, down), Step((favoured, 2 * unit), down, up)]
    return Chain(weights, steps, 0.0)
