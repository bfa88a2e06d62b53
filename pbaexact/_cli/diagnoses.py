"""Notices a test that does not test what the user meant, in its first calls, and says why."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, cast

from pbaexact._cli.command import FAIL, PASS, Answer, Call, Tail
from pbaexact._cli.notation import Notation, Point
from pbaexact._cli.options import AnySolver, CandidateSearch
from pbaexact._cli.processes import Stopped

if TYPE_CHECKING:
    from pbaexact import Bisection, GraphSearch, IntegerSearch

# A test that works and fails one time in ten at the start does so this often once in 1,000 runs.
_WRONG_AT_AN_END = 3
# A command that reads reals starts so in about one run of eight, which costs it a call or two.
_FRACTIONS_ALIKE = 4
# A command that reads reals answers N and N.0 in one given way with a chance of 1/4 at most. So
# it is mistaken for a command of whole numbers less than once in (3/4 over 1/4)^6 = 729 times.
_SPELLINGS_APART = 6

_VERBS = {PASS: "passed", FAIL: "failed"}


class Advice(NamedTuple):
    """What to call the ends of a range, and what may be wrong if one of them misbehaves."""

    start: str
    end: str
    if_start_fails: str
    if_all_alike: str


class Diagnosis(NamedTuple):
    message: str
    output: Tail | None  # It is from a failing call that shows the fault, if one is at hand.

    def with_output(self) -> str:
        return self.message + (self.output.quoted_end() if self.output else "")


def diagnose_ends(
    search: CandidateSearch,
    notation: Notation,
    advice: Advice,
    failures: dict[Point, Tail],
    one_is_enough: bool = False,
) -> Diagnosis | None:
    """Say what is wrong if an end of the range has given only the other end's answer.

    `failures` has the output of a failing call at each point.
    """
    if search.measure:
        return None
    before, after = (PASS, FAIL) if search.increasing else (FAIL, PASS)
    counts: defaultdict[Point, Counter[object]] = defaultdict(Counter)
    for candidate, outcome in search.answers:
        counts[candidate][outcome] += 1
    any_before = any(count[before] for count in counts.values())
    any_after = any(count[after] for count in counts.values())

    least = 1 if one_is_enough else _WRONG_AT_AN_END
    starts, ends = _ends(search)
    for x in counts:
        if x in starts and counts[x][after] >= least and counts[x][before] == 0:
            place, answer = advice.start, after
            causes = [advice.if_start_fails] if after == FAIL else []
            if not any_before:
                causes.append(advice.if_all_alike)
        elif x in ends and counts[x][before] >= least and not any_after:
            place, answer = advice.end, before
            causes = ["The change may only be rare", advice.if_all_alike]
        else:
            continue
        calls = counts[x][answer]
        times = "its one call" if calls == 1 else f"all {calls} calls"
        fact = f"The test has {_VERBS[answer]} {times} at {place}, {notation.name(x)}"
        return Diagnosis(". ".join([fact, *causes]), failures.get(x))
    return None


def _ends(search: CandidateSearch) -> tuple[set[Point], set[Point]]:
    """Return the candidates that must be before the change, and those that should be after it."""
    if search.KIND == "integers":
        line = cast("IntegerSearch", search)
        return {line.lo}, {line.hi}
    parents = cast("GraphSearch[str]", search).parents
    with_children = {parent for own in parents.values() for parent in own}
    return {node for node in parents if not parents[node]}, set(parents.keys() - with_children)


def _is_fraction(text: str) -> bool:
    return "." in text


class FractionCheck:
    """Stops a search of the reals early if the command takes only whole numbers.

    Such a command gives one answer at every fraction, usually by failing to read it. After a few
    of those, it is tried on an end of the range spelled both as N and as N.0. The calls are not
    answers of the search.
    """

    def __init__(
        self, search: "Bisection", notation: Notation, call: Callable[[str], Call], increasing: bool
    ) -> None:
        self._search = search
        self._increasing = increasing
        self._notation = notation
        self._call = call
        self._at_fractions: list[Answer] = []

    def hear(self, x: Point, answer: Answer) -> None:
        if not _is_fraction(self._notation.text(x)):
            return
        self._at_fractions.append(answer)
        if len(self._at_fractions) == _FRACTIONS_ALIKE and len(set(self._at_fractions)) == 1:
            self._compare_spellings(cast(int, answer))

    def _compare_spellings(self, answer: int) -> None:
        search = self._search
        if search.hi - search.lo <= 1:
            return
        # The end that should give the other answer shows the difference.
        at_lo = (answer == FAIL) == self._increasing
        end, inward = (search.lo, math.ceil) if at_lo else (search.hi, math.floor)
        if abs(end) == math.inf:
            return
        whole = str(inward(end))
        apart = alike = 0
        while apart < _SPELLINGS_APART:
            as_fraction = self._call(f"{whole}.0")
            if as_fraction.answer != answer:
                return
            if self._call(whole).answer == answer:
                alike += 1
            else:
                apart += 1
            if alike > apart + 1:
                return
        raise Stopped(
            f"the command {_VERBS[answer]} at every fraction, and even at {whole}.0, but not at "
            f"{whole}. If it takes whole numbers, add --integers{as_fraction.output.quoted_end()}"
        )


def change_is_only_at_a_whole_number(solver: AnySolver, notation: Notation) -> str | None:
    """Say why a success over the reals is in doubt, if all fractions gave one answer.

    A command for whole numbers changes at each of them, so the one that was found means nothing.
    """
    if solver.KIND != "bisect":
        return None
    search = cast("Bisection", solver)
    result = search.result()
    if not result.success or search.hi - search.lo <= 1:
        return None
    low, high = result.interval
    if math.inf in (-low, high) or math.ceil(low) > high:
        return None
    steps = zip(search.queries, search.answers, strict=True)
    at_fractions = set()
    for x, answer in steps:
        if _is_fraction(notation.text(x)):
            at_fractions.add(answer)
        if len(at_fractions) > 1:
            return None
    if not at_fractions:
        return None
    return (
        f"the command gave one answer at every fraction, and another at {math.ceil(low)}. If it "
        "takes whole numbers, add --integers. If it truly changes at that very number, widen the "
        "range"
    )
