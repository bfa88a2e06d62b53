"""The state files of `bisect`.

Version 1 kept the answers to the paper's queries, and only the counts of each confirmation. Version
2 kept a log, but its tests asked at the very ends of a bracket, and their bets were not saved.
"""

import math
from collections.abc import Iterator
from typing import Any, TypeAlias

from pbaexact._exact.answers import unpacked
from pbaexact._exact.engine import read_engine
from pbaexact._numbers.formatting import exact_text
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.parsing import read_count, read_number, to_fraction
from pbaexact._numbers.rational import Rational
from pbaexact._state.document import Document

# A plan's fields are as a file has them.
Plan: TypeAlias = list[Any]
# An answer of None means that the question is still open.
Call: TypeAlias = tuple[Plan, object]

_PROBLEM = "lo", "hi", "noise", "backend", "prior", "increasing"
_MOST_TESTS = 10**7
_FLOAT_BITS = 53
_LARGEST_EXPONENT = 4 * 10**7

# These are the bets of versions 1 and 2.
_SIDE_TESTS_SHARE = 0.5
_TRIAL_SHARE = 0.1
_CLAIM_FLOOR = 1e-2
_CHECK_RISK = 1e-2
_CHECK_FLOOR = 1e-4
_SUREST_FORECAST = 0.005


def from_version_1(document: Document) -> Document:
    saved = document["problem"]
    problem = {name: saved[name] for name in _PROBLEM}
    goal = {name: None if saved[name] == "0" else saved[name] for name in ("xtol", "rtol")}
    log: list[object] = [["goal", {**goal, "maxfev": None, "confidence": saved["confidence"]}]]
    for number, (plan, answer) in enumerate(_calls(document, problem)):
        log.append(["ask", plan])
        if answer is not None:
            log.append(["tell", number, 0, [answer]])
    return {"version": 2, "problem": problem, "log": log}


def _calls(document: Document, problem: Document) -> Iterator[Call]:
    answers = unpacked(document["answers"])
    steps = _steps(document, problem, answers)
    done = 0
    for index, attempt in enumerate(document["confirmations"]):
        after = read_count(attempt["after"], "after", done, len(answers))
        for _ in range(done, after):
            yield next(steps)
        done = after
        left, right = attempt["ends"]
        yield from _tests(index, left, right, problem)
    yield from steps


def _steps(document: Document, problem: Document, answers: bytes) -> Iterator[Call]:
    """Yield the paper's queries. Under "auto" they become binary fractions, harmlessly rounded."""
    if problem["backend"] != "auto":
        yield from ((["step"], answer) for answer in answers)
        return
    backend = "float" if document["backend"] == "float" else "mpmath"
    engine = read_engine(**{**problem, "backend": backend})
    previous = 0, 0
    for answer in answers:
        top, bottom = to_fraction(engine.ask()).reduced()
        mantissa, exponent = int(top), 1 - bottom.bit_length()
        yield ["step", mantissa - _mantissa_at(*previous, exponent), exponent], answer
        engine.tell(answer)
        previous = mantissa, exponent


def _mantissa_at(mantissa: int, exponent: int, new_exponent: int) -> int:
    shift = exponent - new_exponent
    return mantissa << shift if shift >= 0 else mantissa >> -shift


def _tests(index: int, left: Document, right: Document, problem: Document) -> Iterator[Call]:
    noise = read_number(problem["noise"], "noise")
    opening = ["open", "claim", left["x"], right["x"], 0.0, 1.0]
    is_open = False
    for side, end in enumerate((left, right)):
        expected = side if problem["increasing"] else 1 - side
        for number, as_expected in enumerate(_order(end, noise)):
            answer = expected if as_expected else 1 - expected
            plan = ["test", index, side] if is_open else [*opening, side]
            is_open = True
            yield plan, answer if number else [answer, _readings(side, left, right)]
    if not is_open:
        yield [*opening, 0], None


def _order(end: Document, noise: Rational) -> Iterator[bool]:
    """Yield an order that ends as the test did: each surprise comes as soon as it is survived."""
    log_loss = log_abs(2 * noise)
    log_gain = log_abs(2 - 2 * noise)
    expected = read_count(end["expected"], "expected", 0, _MOST_TESTS)
    unexpected = read_count(end["unexpected"], "unexpected", 0, _MOST_TESTS)
    log_wealth = 0.0
    while expected or unexpected:
        would_survive = log_wealth + log_loss > math.log(_CLAIM_FLOOR)
        if unexpected and (would_survive or not expected):
            unexpected -= 1
            log_wealth += log_loss
            yield False
        else:
            expected -= 1
            log_wealth += log_gain
            yield True


def _readings(side: int, left: Document, right: Document) -> list[list[float]]:
    """Convert the nearest float and the distance to a midpoint, kept for each rounding after x."""
    readings = []
    for pair in zip(left["readings"][1:], right["readings"][1:], strict=False):
        (at_left, _), (at_right, _) = pair
        log_cells = pair[side][1] + math.log(2)
        has_crossed = at_left != at_right and math.nextafter(at_left, at_right) == at_right
        readings.append([_FLOAT_BITS, side if has_crossed else 0, log_cells, log_cells])
    return readings


def from_version_2(document: Document) -> Document:
    has_one_noise = isinstance(document["problem"]["noise"], str)
    log = []
    # A step is an offset from the step before. In version 3, a check's bracket takes that place.
    previous = origin = 0, 0
    for event in document["log"]:
        if event[0] != "ask":
            log.append(event)
            continue
        kind, *fields = plan = event[1]
        if kind == "step" and fields:
            offset, exponent = fields
            read_count(abs(exponent), "exponent", 0, _LARGEST_EXPONENT)
            mantissa = _mantissa_at(*previous, exponent) + offset
            offset = mantissa - _mantissa_at(*origin, exponent)
            plan = [kind, offset if offset.bit_length() <= _FLOAT_BITS else hex(offset), exponent]
            previous = origin = mantissa, exponent
        elif kind == "test":
            plan = [*plan, 0]
        elif kind == "open":
            lo, hi = (read_number(text, "bracket") for text in fields[1:3])
            plan = _opening(fields[0], lo, hi, fields[3:5], fields[5], has_one_noise)
            if fields[0] == "check":
                origin = _origin(lo, hi - lo)
        log.append(["ask", plan])
    return {"version": 3, "log": log}


def _opening(
    kind: str, lo: Rational, hi: Rational, forecast: list[float], side: int, has_one_noise: bool
) -> Plan:
    share, floor = _CHECK_RISK, _CHECK_FLOOR
    if kind == "claim":
        share, floor = _SIDE_TESTS_SHARE if has_one_noise else _TRIAL_SHARE, _CLAIM_FLOOR
    chances = [min(max(chance, _SUREST_FORECAST), 1 - _SUREST_FORECAST) for chance in forecast]
    lengths = exact_text(lo), exact_text(hi - lo), "0"
    return ["open", kind, *lengths, share, floor, *chances, False, side]


def _origin(lo: Rational, width: Rational) -> tuple[int, int]:
    """Return the mantissa and the exponent from which version 3 counts a step after a check."""
    top, bottom = width.reduced()
    exponent = top.bit_length() - bottom.bit_length()
    return math.floor(lo / Rational(2) ** exponent), exponent
