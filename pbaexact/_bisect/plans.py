"""The plans of `bisect`, as its state files hold them."""

from typing import TypeAlias

from pbaexact._bisect.rounding import Reading
from pbaexact._engine.strategy import Saved
from pbaexact._numbers.parsing import MAX_DIGITS, read_answer, read_count
from pbaexact._state.encoding import Noted

# A plan is a tuple that starts with its kind:
STEP = "step"  # nothing for the paper's query; else the way from the last step, and its exponent
OPEN = "open"  # an attempt's kind, its two ends, the two chances forecast there, and a side
TEST = "test"  # an attempt's index, and a side
RealPlan: TypeAlias = tuple[Saved, ...]

_MOST_BITS = 4 * MAX_DIGITS


def read_plan(saved: Saved, *, paper: bool) -> RealPlan:
    kind, *fields = saved
    if kind == STEP and paper and not fields:
        return (STEP,)
    if kind == STEP and not paper:
        way, exponent = fields
        if type(way) is int and type(exponent) is int and abs(exponent) <= _MOST_BITS:
            return STEP, way, exponent
    if kind == TEST:
        index, side = fields
        return TEST, read_count(index, "attempt"), read_count(side, "side", 0, 1)
    if kind == OPEN:
        tested, left, right, below, above, side = fields
        chances = float(below), float(above)
        return OPEN, tested, left, right, *chances, read_count(side, "side", 0, 1)
    raise ValueError("its log has a plan that cannot be read")


def restored_answer(saved: Saved) -> object:
    if not isinstance(saved, list):
        return saved
    answer, note = saved
    readings = [
        Reading(read_count(bits, "bits"), int(cell), min(0, float(below)), min(0, float(above)))
        for bits, cell, below, above in note
    ]
    return Noted(read_answer(answer), readings)
