"""Version 1 kept the answers to the paper's queries, and only the counts of each confirmation."""

import math
from collections.abc import Iterator

from gmpy2 import mpz

from pbaexact._bisect.attempt import GIVE_UP, AttemptKind
from pbaexact._bisect.dyadic import Dyadic, rounded_down
from pbaexact._bisect.plans import OPEN, STEP, TEST, RealPlan
from pbaexact._bisect.rounding import FLOAT_BITS, Reading
from pbaexact._engine.log import ASK, GOAL, TELL, Event
from pbaexact._engine.strategy import Saved
from pbaexact._exact.answers import unpacked
from pbaexact._exact.engine import read_engine
from pbaexact._numbers.backends import FLOAT, GROWING
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.parsing import read_count, read_number, to_fraction
from pbaexact._numbers.rational import Rational
from pbaexact._state.document import Document
from pbaexact._stats import betting

_PROBLEM = ("lo", "hi", "noise", "backend", "prior", "increasing")
_MOST_TESTS = 10**7


def from_version_1(document: Document) -> Document:
    saved = document["problem"]
    problem = {name: saved[name] for name in _PROBLEM}
    goal = {name: None if saved[name] == "0" else saved[name] for name in ("xtol", "rtol")}
    log: list[Event] = [(GOAL, {**goal, "maxfev": None, "confidence": saved["confidence"]})]
    for number, (plan, answer) in enumerate(_calls(document, problem)):
        log += [(ASK, plan)] if answer is None else [(ASK, plan), (TELL, number, 0, [answer])]
    return {"version": 2, "problem": problem, "log": log}


def _calls(document: Document, problem: Document) -> Iterator[tuple[RealPlan, object]]:
    answers, done = unpacked(document["answers"]), 0
    steps = _short_steps(document, problem, answers) if problem["backend"] == "auto" else None
    noise, inverted = read_number(problem["noise"], "noise"), not problem["increasing"]
    for index, attempt in enumerate([*document["confirmations"], None]):
        until = (
            read_count(attempt["after"], "after", done, len(answers)) if attempt else len(answers)
        )
        for answer in answers[done:until]:
            yield next(steps) if steps else (STEP,), answer
        done = until
        if attempt:
            yield from _tests(index, attempt["ends"], noise, inverted)


def _short_steps(document: Document, problem: Document, answers: bytes) -> Iterator[RealPlan]:
    """The paper's queries as binary fractions. The mpmath backend rounds them harmlessly."""
    backend = FLOAT if document["backend"] == "float" else GROWING
    engine, last = read_engine(**{**problem, "backend": backend}), Dyadic(mpz(0), 0)
    for answer in answers:
        x = to_fraction(engine.ask())
        point = rounded_down(x, 1 - x.reduced()[1].bit_length())
        yield STEP, int(point.mantissa - last.at(point.exponent)), point.exponent
        engine.tell(answer)
        last = point


def _tests(
    index: int, ends: Saved, noise: Rational, inverted: bool
) -> Iterator[tuple[RealPlan, object]]:
    left, right = ends
    opening: RealPlan | None = (OPEN, AttemptKind.CLAIM.value, left["x"], right["x"], 0.0, 1.0)
    for side, end in enumerate(ends):
        for number, as_expected in enumerate(_order(end, noise)):
            answer = (side if as_expected else 1 - side) ^ inverted
            plan, opening = (*opening, side) if opening else (TEST, index, side), None
            yield plan, answer if number else [answer, _readings(side, left, right)]
    if opening:
        yield (*opening, 0), None


def _order(end: Saved, noise: Rational) -> Iterator[bool]:
    """An order that ends as the test did: each surprise comes as soon as it is survived."""
    loss, gain = (log_abs(betting.side_factor(noise, b)) for b in (False, True))
    expected, unexpected = (
        read_count(end[n], n, 0, _MOST_TESTS) for n in ("expected", "unexpected")
    )
    log_wealth = 0.0
    while expected or unexpected:
        survived = log_wealth + loss > math.log(GIVE_UP[AttemptKind.CLAIM])
        if unexpected and (survived or not expected):
            unexpected, log_wealth = unexpected - 1, log_wealth + loss
            yield False
        else:
            expected, log_wealth = expected - 1, log_wealth + gain
            yield True


def _readings(side: int, left: Saved, right: Saved) -> list[Reading]:
    """It kept the nearest float and the distance to a midpoint: for x, then for each rounding."""
    readings = []
    for pair in zip(left["readings"][1:], right["readings"][1:], strict=False):
        (a, _), (b, _), log_cells = *pair, pair[side][1] + math.log(2)
        crossed = a != b and math.nextafter(a, b) == b
        readings.append(Reading(FLOAT_BITS, side * crossed, log_cells, log_cells))
    return readings


def from_version_2(document: Document) -> Document:
    return {"version": 3}
