"""Notices an oracle whose answer changes where a rounding does.

Such an oracle has a sharp threshold, which any test would confirm to any number of digits. But the
threshold lies on the grid of the rounded numbers, or halfway between two of them, and not at the
root. No answer can show that. So the first call at each end of a claim is watched: our exact
numbers note each time that they, or numbers made from them, are rounded. The sign of a rounding is
such a number that crosses a point of its grid within a bracket far narrower than the grid.

Floats that overflow or underflow also make a sharp threshold. So a float whose powers could do
that is handed to those two calls as a subclass that notes it.
"""

import math
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from gmpy2 import mpz

from pbaexact._bisect.dyadic import Dyadic, magnitude, power_of_two, rounded_down
from pbaexact._engine.strategy import Oracle, Saved
from pbaexact._numbers.backends import BackendNumber
from pbaexact._numbers.decimals import leading_exponent
from pbaexact._numbers.formatting import floored
from pbaexact._numbers.logarithms import log_abs, log_quotient
from pbaexact._numbers.parsing import read_answer, read_count
from pbaexact._numbers.rational import ZERO, Rational, conversions
from pbaexact._state.encoding import Noted
from pbaexact._stats.axes import Interval

FLOAT_BITS = 53
FLOAT32_BITS = 24
# A root falls within 2⁻²⁰ of a grid's step from one of its points by chance once in a million.
CHANCE_BITS = 20

# A reading's `bits` have these values where they are no precision.
_UNSEEN = 0  # The oracle took the number apart, or could not be watched.
_OUT_OF_RANGE = -1  # A float overflowed or underflowed. Its cell counts the least floats.

_MOST_READINGS = 256
# Cells are numbered modulo this, which any reader of JSON holds.
_CELLS = 1 << 52
# JSON has no logarithm of 0, so this stands for it.
_LOG_OF_ZERO = -1e9
# People type fewer decimal digits than this.
_FLOAT_DIGITS = 16
# A multiprecision function may carry this many bits beyond those that it gets right.
_INNER_GUARD_BITS = 20
# A probe in floats must resolve this many bits beyond a suspect number, or roots would pass it
# by chance more often than once in 2,000 runs.
_PROBED_BITS = 13
# The tenth power of a float leaves the range of floats only beyond this size or its reciprocal.
_ORDINARY_SIZE = 1e30


class Reading(NamedTuple):
    """Where a number lay when it was rounded to `bits`.

    The half-steps of the grid are numbered, and the number was in `cell`. The last two fields are
    the logarithms of its distances to the two ends of that cell, in cells.
    """

    bits: int
    cell: int = 0
    log_below: float = 0.0
    log_above: float = 0.0


class Rounding(NamedTuple):
    """A grid of `bits`, with the step `spacing` in x, and a point of it at about `where`."""

    bits: int
    spacing: Rational
    where: Rational
    # The oracle's numbers tell no shorter length apart.
    resolution: Rational = ZERO

    @property
    def error(self) -> Rational:
        """The most that the root lies from there, if the oracle errs by a few steps."""
        error: Rational = 4 * self.spacing
        return error

    @property
    def probe_radius(self) -> Rational:
        """The radius of a bracket about `where` that is too narrow to hold a root by chance."""
        radius: Rational = max(self.spacing / 2 ** (CHANCE_BITS + 2), self.resolution)
        return radius

    def is_beyond_chance(self, bracket: Interval) -> bool:
        return log_abs(self.spacing) - log_abs(bracket.width) >= CHANCE_BITS * math.log(2)


def _reading(value: Rational, bits: int) -> Reading:
    if bits == _UNSEEN or not value:
        return Reading(bits)
    exponent = magnitude(value)
    if abs(value) < power_of_two(exponent):
        exponent -= 1
    top, bottom, _ = value.terms
    shift = bits - exponent
    whole = bottom << max(0, -shift)
    cell, rest = divmod(top << max(0, shift), whole)
    # Each power of two has 2^bits cells, so this numbers them on from one power to the next.
    cell += (exponent << bits) if top > 0 else -(exponent << bits)
    log_below = log_quotient(rest, whole) if rest else _LOG_OF_ZERO
    return Reading(bits, int(cell % _CELLS), log_below, log_quotient(whole - rest, whole))


class _WatchedFloat(float):
    """A float whose arithmetic notes each result that has overflowed or underflowed."""

    readings: deque[Reading]

    def __new__(cls, value: float, readings: deque[Reading]) -> Self:
        watched = super().__new__(cls, value)
        watched.readings = readings
        return watched

    def __reduce__(self) -> tuple[object, ...]:
        return float, (float(self),)


def _watched_operator(name: str) -> Callable[..., object]:
    plain = getattr(float, f"__{name}__")
    # A sum that is tiny or zero is exact, so only these can underflow.
    can_underflow = name.endswith(("mul", "truediv", "pow"))

    def operator(self: _WatchedFloat, *others: float) -> object:
        result = plain(self, *others)
        if type(result) is not float:
            return result
        if all(operand and math.isfinite(operand) for operand in (self, *others)):
            if math.isinf(result):
                self.readings.append(Reading(_OUT_OF_RANGE, _CELLS))
            elif can_underflow and abs(result) < sys.float_info.min:
                self.readings.append(Reading(_OUT_OF_RANGE, int(abs(result) / math.ulp(0))))
        return _WatchedFloat(result, self.readings)

    return operator


for _name in "add radd sub rsub mul rmul truediv rtruediv pow rpow neg abs".split():  # noqa: SIM905
    setattr(_WatchedFloat, f"__{_name}__", _watched_operator(_name))


def is_worth_watching(x: BackendNumber) -> bool:
    if type(x) is float:
        return x != 0 and not 1 / _ORDINARY_SIZE < abs(x) < _ORDINARY_SIZE
    return True


class Watch:
    """Notes what this thread rounds below `working_bits`, from now on. `x` is for the oracle."""

    def __init__(self, x: BackendNumber, working_bits: int) -> None:
        self._working_bits = working_bits
        self._out_of_range: deque[Reading] = deque(maxlen=_MOST_READINGS)
        self._converted: deque[tuple[Rational, int]] = deque(maxlen=_MOST_READINGS)
        self._has_seen_all = False
        self.x = _WatchedFloat(x, self._out_of_range) if type(x) is float else x
        conversions.set(self._converted)

    def stop(self) -> None:
        # Another search may have begun a watch meanwhile, which then saw what this one did not.
        if conversions.get() is self._converted:
            conversions.set(None)
            self._has_seen_all = True

    def noted(self, answer: object) -> Noted:
        """Stop, and return the answer with the readings."""
        self.stop()
        if isinstance(self.x, float):
            return Noted(read_answer(answer), list(self._out_of_range))
        if not (self._has_seen_all and isinstance(self.x, Rational)):
            return unwatched(answer, self.x)
        lossy = [(value, bits) for value, bits in self._converted if bits < self._working_bits]
        return Noted(read_answer(answer), [_reading(value, bits) for value, bits in lossy])


def unwatched(answer: object, x: BackendNumber) -> Noted:
    """Return the answer, with a note that a long x may have been rounded unseen."""
    return Noted(read_answer(answer), [] if isinstance(x, float) else [Reading(_UNSEEN)])


def watched_call(working_bits: int, oracle: Oracle[BackendNumber], x: BackendNumber) -> Noted:
    watch = Watch(x, working_bits)
    try:
        return watch.noted(oracle(watch.x))
    finally:
        watch.stop()


def restored_answer(saved: Saved) -> object:
    """Return an answer from a file, where one with readings is [answer, readings]."""
    if not isinstance(saved, list):
        return saved
    answer, note = saved
    readings = []
    for bits, cell, log_below, log_above in note:
        distances = min(0.0, float(log_below)), min(0.0, float(log_above))
        readings.append(Reading(read_count(bits, "bits", _OUT_OF_RANGE), int(cell), *distances))
    return Noted(read_answer(answer), readings)


def leaves_float_range(left: Sequence[Reading], right: Sequence[Reading]) -> bool:
    """Return whether an overflow or an underflow begins between the two ends of a bracket."""
    at_left = [reading.cell for reading in left if reading.bits == _OUT_OF_RANGE]
    at_right = [reading.cell for reading in right if reading.bits == _OUT_OF_RANGE]
    if len(at_left) != len(at_right):
        return True
    return any(abs(a - b) == 1 for a, b in zip(at_left, at_right, strict=True))


def suspected_rounding(
    bracket: Interval, left: Sequence[Reading], right: Sequence[Reading]
) -> Rounding | None:
    """Return the coarsest rounding that changes within a bracket, given its ends' readings."""
    seen = [one for pair in zip(left, right, strict=False) for one in _crossings(*pair, bracket)]
    # Halfway points have odd numbers, and go first. A short number such as 3/8 is on every grid.
    seen.sort(key=lambda crossing: crossing[0] % 2, reverse=True)
    suspects = [rounding for number, rounding in seen if number % 2**CHANCE_BITS]
    holds_a_whole_number = math.floor(bracket.hi) > bracket.lo
    if not holds_a_whole_number:
        suspects += _halfway_points_of_x(bracket)
        if any(reading.bits == _UNSEEN for reading in left):
            suspects += filter(None, (_short_binary(bracket), _short_decimal(bracket)))
    return max(suspects, key=lambda rounding: rounding.spacing, default=None)


def _crossings(left: Reading, right: Reading, bracket: Interval) -> Iterator[tuple[int, Rounding]]:
    """Yield each half-step between two readings with its number, unless the grid is the finer."""
    is_rising = (right.cell - left.cell) % _CELLS <= 2
    low, high = (left, right) if is_rising else (right, left)
    count = (high.cell - low.cell) % _CELLS
    if not (left.bits == right.bits > 0 and 0 < count <= 2):
        return
    # These are the distances, in cells, from the lower reading to each half-step and to the higher.
    log_steps = [low.log_above, *[0.0] * (count - 1), high.log_below]
    *log_distances, log_whole = np.logaddexp.accumulate(log_steps).tolist()
    spacing = bracket.width * power_of_two(round(1 - log_whole / math.log(2)))
    for number, log_distance in enumerate(log_distances, low.cell + 1):
        share = Rational(math.exp(log_distance - log_whole))
        yield number, Rounding(left.bits, spacing, bracket.at(share if is_rising else 1 - share))


def _halfway_points_of_x(bracket: Interval) -> Iterator[Rounding]:
    """Yield those of floats and of float32, to which an oracle may round x unseen.

    A point on the grid itself is left out, since it may as well be a constant of the oracle's.
    """
    for bits in FLOAT32_BITS, FLOAT_BITS:
        left, right = (_reading(end, bits) for end in bracket)
        for number, rounding in _crossings(left, right, bracket):
            # Common tolerances are near a float32's step. Most such runs should need no probe.
            matters = bits == FLOAT_BITS or rounding.spacing > 2 * bracket.width
            if number % 2 and matters:
                yield rounding


def _shortest_binary(bracket: Interval) -> Dyadic:
    exponent = magnitude(bracket.width) - 2
    low, high = (rounded_down(end, exponent).mantissa for end in bracket)
    if low < 0 <= high:
        return Dyadic(mpz(0), 0)
    cut = int((low ^ high).bit_length() - 1)
    return Dyadic(high >> cut, exponent + cut)


def coarsest_step(bracket: Interval) -> Rational:
    """Return the step of the coarsest binary grid whose rounding could change within a bracket.

    A grid that is too coarse for chance is cut short, since that is a number such as 3/8.
    """
    step = power_of_two(_shortest_binary(bracket).exponent + 1)
    return min(step, bracket.width * 2**CHANCE_BITS)


def short_number(bracket: Interval) -> Rounding | None:
    """Return a binary number in the bracket that is too short for chance, and too long to type."""
    shortest = _shortest_binary(bracket)
    bits = shortest.mantissa.bit_length()
    last_place = power_of_two(shortest.exponent)
    if bits <= CHANCE_BITS or last_place < bracket.width * 2**CHANCE_BITS:
        return None
    # It may be a halfway point, of a grid twice as coarse.
    return Rounding(bits, 2 * last_place, shortest.exact())


def absorption(bracket: Interval) -> Rounding | None:
    """Return the grid to which a sum may round a float x, by the shortest number in a bracket.

    In `x + 10**6`, the sum changes only where x passes certain binary fractions of 34 places. Such
    a number is left out if it may be the oracle's own constant: a float32, or one that was typed.
    """
    shortest = _shortest_binary(bracket)
    bits = shortest.mantissa.bit_length()
    where = shortest.exact()
    last_place = power_of_two(shortest.exponent)
    # Each binary place takes one decimal place to write out.
    digits = leading_exponent(*where.terms[:2]) + 1 - min(0, shortest.exponent) if bits else 0
    if bits <= FLOAT32_BITS or digits <= _FLOAT_DIGITS or bits > FLOAT_BITS - _PROBED_BITS:
        return None
    # Nearly every bracket holds a number this fine, and such a grid errs by about the tolerance.
    if last_place < 2 * bracket.width:
        return None
    return Rounding(bits, 2 * last_place, where, Rational(2 * math.ulp(float(where))))


def _short_binary(bracket: Interval) -> Rounding | None:
    short = short_number(bracket)
    if short is None or short.bits <= FLOAT_BITS + 1:
        return short
    spacing = short.spacing * 2**_INNER_GUARD_BITS
    return Rounding(short.bits - _INNER_GUARD_BITS, spacing, short.where)


def _short_decimal(bracket: Interval) -> Rounding | None:
    """Return a decimal number in the bracket that is too short for chance, and too long to type."""
    places = -leading_exponent(*(bracket.width * 2**CHANCE_BITS).terms[:2]) - 1
    number = floored(bracket.hi, places)
    if number <= bracket.lo or not number:
        return None
    figures = str(abs((number * Rational(10) ** places).reduced()[0]))
    digits = len(figures.rstrip("0"))
    if digits < _FLOAT_DIGITS:
        return None
    spacing = Rational(10) ** (len(figures) - digits - places + 1)
    return Rounding(math.floor(digits * math.log2(10)), spacing, number)
