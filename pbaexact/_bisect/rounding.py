"""Notices an oracle whose answer changes where a rounding does.

Such an oracle has a sharp threshold, and a search would confirm it to any number of digits. But it
lies on the grid of the rounded numbers, or halfway between two of them, and not at the root. The
sign is a number, x or one that the oracle made from x, that crosses such a point within a bracket
far narrower than the grid.
"""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from gmpy2 import mpz

from pbaexact._bisect.dyadic import Dyadic, magnitude, rounded_down
from pbaexact._bisect.locators import Bracket
from pbaexact._engine.strategy import Oracle
from pbaexact._numbers.backends import BackendNumber
from pbaexact._numbers.decimals import leading_exponent
from pbaexact._numbers.formatting import floored
from pbaexact._numbers.logarithms import log_abs, log_quotient
from pbaexact._numbers.parsing import read_answer
from pbaexact._numbers.rational import Rational, conversions
from pbaexact._state.encoding import Noted

TELLING_BITS = 20  # a root falls this near a point of a grid by chance once in a million
FLOAT_BITS, SINGLE_BITS = 53, 24

_MOST_READINGS = 256
_CELLS = 1 << 52  # cells are numbered modulo this, which JSON holds anywhere
_FLOAT_DIGITS = 16
_GUARD_BITS = 20  # that a multiprecision function may carry beyond the digits it gets right
_WIDTHS_TO_MATTER = 2  # a grid of this many brackets moves the root by about the tolerance


class Reading(NamedTuple):
    """Where a number lay when it was rounded to `bits`; 0 bits is a conversion that we cannot see.

    The grid's half-steps are numbered. The number was in `cell`, and these are the logarithms of
    its distances, in cells, to the cell's two ends.
    """

    bits: int
    cell: int = 0
    log_below: float = 0.0
    log_above: float = 0.0


class Rounding(NamedTuple):
    """The grid has `bits` and the step `spacing` in x. Its point lies at about `where`."""

    bits: int
    spacing: Rational
    where: Rational

    @property
    def reach(self) -> Rational:
        """How far from there the root should lie, at most, if the oracle errs by a few steps."""
        reach: Rational = 4 * self.spacing
        return reach


def reading(value: Rational, bits: int) -> Reading:
    if not (bits and value):
        return Reading(bits)
    top, bottom, _ = value.terms
    size = magnitude(value) - (abs(value) < Dyadic(mpz(1), magnitude(value)).exact())
    shift = bits - size
    whole = bottom << max(0, -shift)
    cell, rest = divmod(top << max(0, shift), whole)
    distances = (log_quotient(part, whole) if part else -1e9 for part in (rest, whole - rest))
    return Reading(bits, int((cell + (size << bits) * (1 if top > 0 else -1)) % _CELLS), *distances)


class Watch:
    """Notes what is rounded below `working_bits` in this thread, from now until `noted`."""

    def __init__(self, working_bits: int) -> None:
        self._working_bits = working_bits
        self._seen: deque[tuple[Rational, int]] = deque(maxlen=_MOST_READINGS)
        self._outer = conversions.get()
        conversions.set(self._seen)

    def stop(self) -> None:
        if conversions.get() is self._seen:
            conversions.set(self._outer)

    def noted(self, answer: object, x: BackendNumber) -> Noted:
        self.stop()
        if not isinstance(x, Rational):
            return unwatched(answer)
        lossy = (reading(value, bits) for value, bits in self._seen if bits < self._working_bits)
        return Noted(read_answer(answer), list(lossy))


def unwatched(answer: object) -> Noted:
    return Noted(read_answer(answer), [Reading(0)])


def watched_call(working_bits: int, oracle: Oracle[BackendNumber], x: BackendNumber) -> Noted:
    watch = Watch(working_bits)
    try:
        return watch.noted(oracle(x), x)
    finally:
        watch.stop()


def _crossings(left: Reading, right: Reading, bracket: Bracket) -> Iterator[tuple[int, Rounding]]:
    """The half-steps between two readings, unless the grid is finer than the bracket."""
    rising = (right.cell - left.cell) % _CELLS <= 2
    low, high = (left, right) if rising else (right, left)
    count = (high.cell - low.cell) % _CELLS
    if not (left.bits == right.bits > 0 and 0 < count <= 2):
        return
    # In cells, from the lower reading to each half-step and to the higher reading.
    logs = np.logaddexp.accumulate([low.log_above, *[0.0] * (count - 1), high.log_below]).tolist()
    width = bracket.right - bracket.left
    spacing = width * Rational(2) ** round(1 - logs[-1] / math.log(2))
    for index in range(count):
        way = width * Rational(math.exp(logs[index] - logs[-1]))
        where = bracket.left + way if rising else bracket.right - way
        yield low.cell + 1 + index, Rounding(left.bits, spacing, where)


def _shortest_binary(bracket: Bracket) -> Dyadic:
    grid = magnitude(bracket.right - bracket.left) - 2
    low, high = (rounded_down(end, grid).mantissa for end in bracket)
    if low < 0 <= high:
        return Dyadic(mpz(0), 0)
    cut = int((low ^ high).bit_length() - 1)
    return Dyadic(high >> cut, grid + cut)


def short_number(bracket: Bracket) -> Rounding | None:
    """A number in the bracket that is tellingly short, yet longer than people type, such as 3/8."""
    shortest = _shortest_binary(bracket)
    bits, spacing = shortest.mantissa.bit_length(), Dyadic(mpz(1), shortest.exponent).exact()
    if bits <= TELLING_BITS or spacing < (bracket.right - bracket.left) * 2**TELLING_BITS:
        return None
    return Rounding(bits, 2 * spacing, shortest.exact())  # it may be a halfway point


def _short_binary(bracket: Bracket) -> Rounding | None:
    short = short_number(bracket)
    if short is None or short.bits <= FLOAT_BITS + 1:
        return short
    return Rounding(short.bits - _GUARD_BITS, short.spacing * 2**_GUARD_BITS, short.where)


def _short_decimal(bracket: Bracket) -> Rounding | None:
    """As `short_number`, for an oracle that rounds in decimal."""
    width = bracket.right - bracket.left
    places = -leading_exponent(*(width * 2**TELLING_BITS).terms[:2]) - 1
    number = floored(bracket.right, places)
    if number <= bracket.left or not number:
        return None
    text = str(abs((number * Rational(10) ** places).reduced()[0]))
    digits = len(text.rstrip("0"))
    if digits < _FLOAT_DIGITS:
        return None
    spacing = Rational(10) ** (len(text) - digits - places + 1)
    return Rounding(math.floor(digits * math.log2(10)), spacing, number)


def suspected(
    bracket: Bracket, left: Sequence[Reading], right: Sequence[Reading]
) -> Rounding | None:
    """The coarsest rounding that changes within a bracket, given the readings at its ends."""
    seen = (one for pair in zip(left, right, strict=False) for one in _crossings(*pair, bracket))
    # Halfway points first. A number such as 3/8 is on any grid, so it says nothing.
    ordered = sorted(seen, key=lambda crossing: crossing[0] % 2, reverse=True)
    found = [rounding for cell, rounding in ordered if cell % 2**TELLING_BITS]
    # The oracle may round x unseen. Then a point on a grid may as well be its own constant, and so
    # may a whole number, but no other halfway point is.
    unseen = []
    for bits in (SINGLE_BITS, FLOAT_BITS):
        crossings = _crossings(reading(bracket.left, bits), reading(bracket.right, bits), bracket)
        unseen += [rounding for cell, rounding in crossings if cell % 2]
    # Common tolerances are near a float32's spacing, and should not pay for a probe in most runs.
    coarse = _WIDTHS_TO_MATTER * (bracket.right - bracket.left)
    unseen = [one for one in unseen if one.bits == FLOAT_BITS or one.spacing > coarse]
    if any(not one.bits for one in left):
        unseen += [one for one in (_short_binary(bracket), _short_decimal(bracket)) if one]
    if math.floor(bracket.right) <= bracket.left:
        found += unseen
    return max(found, key=lambda one: one.spacing, default=None)


def is_telling(rounding: Rounding, bracket: Bracket) -> bool:
    log_odds = log_abs(rounding.spacing) - log_abs(bracket.right - bracket.left)
    return log_odds >= TELLING_BITS * math.log(2)
