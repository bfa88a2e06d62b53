"""The chain: all answers at the median at once, exactly, in quasi-linear time.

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

import numpy as np
from gmpy2 import mpz

from pbaexact._exact import rule
from pbaexact._exact.rule import AnswerWeights
from pbaexact._numbers.arrays import Flags
from pbaexact._numbers.logarithms import log_abs, log_quotient
from pbaexact._numbers.rational import HALF, Rational, ratio

# (slope, shift, unit) is the map u ↦ (slope·u + shift)/unit.
Map: TypeAlias = tuple[mpz, mpz, mpz]
Quotient: TypeAlias = tuple[mpz, mpz]
Symbols: TypeAlias = bytes | bytearray
# This is told how many more answers have been worked through.
Progress: TypeAlias = Callable[[int], object]

IDENTITY: Map = (mpz(1), mpz(0), mpz(1))

# The symbols of `root_chain` say which answers would be wrong at a step.
NEVER_WRONG, ALWAYS_WRONG, WRONG_IF_ONE_IS_TRUE, WRONG_IF_ZERO_IS_TRUE = range(4)
# For each symbol, this has the answer if the root is at or left of the query, and if it is right.
ANSWERS_BY_SIDE = ((1, 0), (0, 1), (0, 0), (1, 1))

_GUARD_BITS = 72  # An enclosure keeps so many bits more than its steps should use up.
_FLOAT_ERROR = 2.0**-48  # One step's rounding adds less than this to a number in [0, 1].
_CACHED_STEPS = 8  # Products of so few steps recur often enough to be kept.
_SPARE_BITS = 64  # The last median is almost never this much farther from the root than usual.


class Step(NamedTuple):
    threshold: Quotient
    left_slope: Quotient
    right_slope: Quotient


class Passage(NamedTuple):
    """Where a value went. A step's byte in `path` is 2·symbol, plus 1 for the right piece."""

    value: Rational
    path: bytearray
    product: Map
    ties: list[int]  # At these steps the value was exactly on the threshold.


def composed(first: Map, second: Map) -> Map:
    """Return the map that applies `first` and then `second`."""
    slope, shift, unit = first
    next_slope, next_shift, next_unit = second
    return slope * next_slope, shift * next_slope + unit * next_shift, unit * next_unit


def _approximately(quotient: Quotient) -> float:
    top, bottom = quotient
    fits_in_a_float = top < bottom << 900
    return int(top) / int(bottom) if fits_in_a_float else math.inf


class Chain:
    """Applies `steps[symbol]` for each symbol in turn."""

    def __init__(self, weights: AnswerWeights, steps: Sequence[Step], usual_growth: float) -> None:
        """`usual_growth` is the number of u's bits that a step uses up as a rule."""
        self.limit = min(map(rule.most_exact_answers, weights))
        self.radix = rule.radix(weights)
        self.steps = steps
        self.float_steps = [tuple(map(_approximately, step)) for step in steps]
        self.usual_growth = usual_growth
        slopes = [slope for step in steps for slope in (step.left_slope, step.right_slope)]
        growths = (log_quotient(*slope) / math.log(2) for slope in slopes if all(slope))
        self.worst_growth = max(0.0, *growths)
        # A run in floats should use up only about half of a float's bits.
        self.float_run = 32 if usual_growth > 0.4 else 64
        self._short_product = lru_cache(maxsize=1 << 15)(self._multiplied)

    def product(self, path: bytes) -> Map:
        """Return the linear map that these steps amount to."""
        if len(path) > _CACHED_STEPS**2:
            half = len(path) // 2
            return composed(self.product(path[:half]), self.product(path[half:]))
        product = self._short_product(path[:_CACHED_STEPS])
        for start in range(_CACHED_STEPS, len(path), _CACHED_STEPS):
            product = composed(product, self._short_product(path[start : start + _CACHED_STEPS]))
        return product

    def _multiplied(self, path: bytes) -> Map:
        if len(path) > 1:
            half = len(path) // 2
            return composed(self._short_product(path[:half]), self._short_product(path[half:]))
        if not path:
            return IDENTITY
        symbol, is_right = divmod(path[0], 2)
        if is_right:
            top, bottom = self.steps[symbol].right_slope
            return top, bottom - top, bottom
        top, bottom = self.steps[symbol].left_slope
        return top, mpz(0), bottom

    def follow(
        self,
        value: Rational,
        symbols: Symbols,
        progress: Progress | None = None,
        within: int | None = None,
    ) -> Passage:
        """Take `value`, in [0, 1], through all the steps.

        With `within`, stop at the first step that parts two points within 2^−within of `value`.
        """
        if len(symbols) > self.limit:
            raise ValueError(
                f"{len(symbols):,} answers are past the limit of {self.limit:,} for exact work at "
                "this noise; a noise with fewer digits allows more"
            )
        top, bottom, radix = value.terms
        if within is None:
            enclosure = top, 0, bottom
        else:
            enclosure = (top << within) - bottom, 2 * bottom, bottom << within
        finder = _PathFinder(self, symbols, progress)
        product = finder.settle(len(symbols), *enclosure)
        slope, shift, unit = product
        image = ratio(slope * top + shift * bottom, unit * bottom, radix * self.radix)
        return Passage(image, finder.path, product, finder.ties)


class _PathFinder:
    """Decides which piece of each step applies. An enclosure of u is [low, low + width]/unit."""

    def __init__(self, chain: Chain, symbols: Symbols, progress: Progress | None) -> None:
        self.chain = chain
        self.symbols = symbols
        self.progress = progress
        self.path = bytearray()
        self.ties: list[int] = []

    def settle(self, stop: int, low: mpz, width: mpz, unit: mpz) -> Map:
        """Extend the path toward `stop` as far as the enclosure decides it. Return the product."""
        path, chain = self.path, self.chain
        run = chain.float_run
        # The first half is made of whole runs, so that the same short products recur.
        stride = math.ceil((stop - len(path)) / (2 * run)) * run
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
        return IDENTITY if product is None else product

    def _truncated(self, steps: int, low: mpz, width: mpz, unit: mpz) -> tuple[mpz, mpz, mpz]:
        """Return a wider enclosure with only the bits that so many steps should need."""
        # A value close to 0 or 1 may be about to leave it, and then needs its small part.
        closeness = unit.bit_length() - min(low, unit - low).bit_length()
        chain = self.chain
        bits = min(steps * chain.usual_growth + closeness, steps * chain.worst_growth)
        cut = unit.bit_length() - int(bits) - _GUARD_BITS
        if cut <= 0:
            return low, width, unit
        # Each of the three numbers loses less than 1, which these margins cover.
        return (low >> cut) - 2, (width >> cut) + 6, unit >> cut

    def _settle_in_floats(self, stop: int, low: mpz, width: mpz, unit: mpz) -> Map:
        if width >= unit:
            return IDENTITY
        # The enclosure becomes a float u with a bound on its error, by way of 60-bit integers.
        u = int((low << 60) // unit) * 2.0**-60
        error = int((width << 60) // unit) * 1.001 * 2.0**-60 + _FLOAT_ERROR
        path, steps = self.path, self.chain.float_steps
        start = len(path)
        for symbol in self.symbols[start:stop]:
            threshold, left, right = steps[symbol]
            if u + error <= threshold:
                u *= left
                error = error * left + _FLOAT_ERROR
                path.append(2 * symbol)
            elif u - error > threshold:
                u = 1.0 - (1.0 - u) * right
                error = error * right + _FLOAT_ERROR
                path.append(2 * symbol + 1)
            else:
                break
        if self.progress:
            self.progress(len(path) - start)
        return self.chain.product(bytes(path[start:]))

    def _settle_one(self, low: mpz, width: mpz, unit: mpz) -> bool:
        symbol = self.symbols[len(self.path)]
        top, bottom = self.chain.steps[symbol].threshold
        beyond = low * bottom - top * unit
        if beyond <= 0 < beyond + width * bottom:
            return False
        if beyond == 0:
            self.ties.append(len(self.path))
        self.path.append(2 * symbol + 1 if beyond > 0 else 2 * symbol)
        return True


def side_factors(weights: AnswerWeights, answer: int) -> tuple[Quotient, Quotient]:
    """Return what this answer multiplies the density by, left and right of its query."""
    favoured, disfavoured, unit = weights[answer]
    up, down = (favoured, unit), (disfavoured, unit)
    return (up, down) if answer else (down, up)


def _forward_chain(weights: AnswerWeights, answers_by_side: Sequence[tuple[int, int]]) -> Chain:
    steps = [
        Step((1, mpz(2)), side_factors(weights, if_left)[0], side_factors(weights, if_right)[1])
        for if_left, if_right in answers_by_side
    ]
    growth = max(log_quotient(favoured, unit) for favoured, _, unit in weights) / math.log(2)
    return Chain(weights, steps, growth)


@lru_cache(maxsize=4)
def cdf_chain(weights: AnswerWeights) -> Chain:
    """Return the chain from F_0(x) to F_n(x). Its symbols are the answers."""
    return _forward_chain(weights, [(0, 0), (1, 1)])


@lru_cache(maxsize=4)
def root_chain(weights: AnswerWeights) -> Chain:
    """Return the chain from F_0(root) to F_n(root). Its symbols say which answers are wrong."""
    return _forward_chain(weights, ANSWERS_BY_SIDE)


@lru_cache(maxsize=4)
def quantile_chain(weights: AnswerWeights) -> Chain:
    """Return the chain from F_n(x) back to F_0(x). Its symbols are the answers, last first."""
    steps = []
    for answer in (0, 1):
        (left, unit), (right, _) = side_factors(weights, answer)
        steps.append(Step((left, 2 * unit), (unit, left), (unit, right)))
    return Chain(weights, steps, 0.0)


def right_pieces(path: Symbols) -> Flags:
    """Return for each step of a path whether it took the right piece."""
    is_right: Flags = np.frombuffer(path, np.uint8) % 2 == 1
    return is_right


def _translated(path: Symbols, table: list[int]) -> bytes:
    """Replace each step of a path by its entry in the table."""
    return bytes(path).translate(bytes(table).ljust(256))


def as_cdf_path(root_path: Symbols) -> bytes:
    """Turn a path of `root_chain` into the path of `cdf_chain` for the same point."""
    table = [2 * answers[side] + side for answers in ANSWERS_BY_SIDE for side in (0, 1)]
    return _translated(root_path, table)


class KnownRun(NamedTuple):
    answers: bytes
    hit_root: bool  # Some query was exactly the root.
    quantile_map: Map  # This takes 1/2 to the last median.


def _bits_surely_resolved(weights: AnswerWeights, lies: bytes) -> int:
    """Return a number of bits to which the last median all but surely agrees with the root."""
    if not all(disfavoured for _, disfavoured, _ in weights):
        return 0  # A lie then maps many points to one, which cannot be undone.
    log_density = 0.0
    for symbol, step in enumerate(root_chain(weights).steps):
        least = min(log_quotient(*step.left_slope), log_quotient(*step.right_slope))
        log_density += lies.count(symbol) * least
    return max(0, int(log_density / math.log(2)) - _SPARE_BITS)


def known_run(
    weights: AnswerWeights, root: Rational, lies: bytes, progress: Progress | None = None
) -> KnownRun:
    """Make a whole run against a known root, for little more than one pass of the chain.

    The forward chain gives the answers. Until late in the run no query comes between the root and
    the last median, so for both those answers are one linear map, which the forward pass has
    already multiplied out. Only the late answers need the backward chain.
    """
    forward, backward = root_chain(weights), quantile_chain(weights)
    bits = _bits_surely_resolved(weights, lies)
    early = forward.follow(root, lies, progress, within=bits)
    split = len(early.path)
    late = forward.follow(early.value, lies[split:], progress)
    answer_of_step = [answer for answers in ANSWERS_BY_SIDE for answer in answers]
    answers = _translated(early.path + late.path, answer_of_step)
    back = backward.follow(HALF, answers[split:][::-1])
    slope, shift, unit = early.product
    log_distance = log_abs(back.value - early.value) - log_quotient(slope, unit)
    if log_distance < -(bits + 1) * math.log(2):  # The extra bit allows for rounding.
        rest = unit, -shift, slope  # This is the inverse of the early steps' map.
    else:
        rest = backward.follow(back.value, answers[:split][::-1]).product
    return KnownRun(answers, bool(late.ties), composed(back.product, rest))
