"""Notices a test that does not test what the user meant, in its first calls, and says why."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, cast

from pbaexact._changepoint import SKIP
from pbaexact._cli.command import FAIL, PASS, Answer, Call, Tail
from pbaexact._cli.notation import Notation, Point
from pbaexact._cli.options import AnySolver, CandidateSearch
from pbaexact._cli.processes import Stopped

if TYPE_CHECKING:
    from pbaexact import Bisection, GraphSearch, IntegerSearch

# The user is warned after this many suspicious calls. A sound test with 10% false failures then
# draws a warning once in 1,000 runs.
_CALLS_BEFORE_WARNING = 3
# The command is checked once this many fractions got one answer. For a command that does read
# reals, that happens in about one run of eight, and costs a call or two.
_FRACTIONS_ALIKE = 4
# The run stops once the command has told N from N.0 this many times. A command that reads reals
# seems to do so with a chance of 1/4 at most, so it is stopped less than once in 3^6 = 729 checks.
_SPELLINGS_APART = 6

_VERBS = {PASS: "passed", FAIL: "failed"}


class Advice(NamedTuple):
    """What a command calls the ends of its range, and the usual cause of each symptom."""

    start: str
    end: str
    if_start_fails: str
    if_all_alike: str
    if_all_skip: str


class Diagnosis(NamedTuple):
    """A symptom with its likely causes, and the output of a call that shows it."""

    message: str
    output: Tail | None = None

    def with_output(self) -> str:
        return self.message + (self.output.quoted_end() if self.output else "")


class BrokenTestCheck:
    """Watches a search of candidates for a test that only skips, or is always wrong at an end."""

    def __init__(self, search: CandidateSearch, notation: Notation, advice: Advice) -> None:
        self._search = search
        self._notation = notation
        self._advice = advice
        self._before, self._after = (PASS, FAIL) if search.increasing else (FAIL, PASS)
        self._starts, self._ends = _ends(search)
        self._totals: Counter[object] = Counter()
        self._calls = 0
        self._at_ends: defaultdict[Point, Counter[object]] = defaultdict(Counter)
        self._failing_outputs: dict[Point, Tail] = {}
        self._skipping_output: Tail | None = None
        self._warned_of_skips = False
        self._warned_of_an_end = False

    def keep_output(self, x: Point, call: Call) -> None:
        """Keep a call's output if a diagnosis may quote it. Any thread may call this."""
        if call.answer is SKIP and call.output.data:
            self._skipping_output = call.output
        elif call.answer == FAIL and self._is_an_end(x):
            self._failing_outputs.setdefault(x, call.output)

    def warning_after(self, x: Point, answer: Answer) -> Diagnosis | None:
        """Count the search's latest answer. Return a diagnosis the first time that it applies."""
        if self._calls + 1 == self._search.nfev:
            self._count(x, answer)
        else:
            self._count_all()  # The search was resumed, and has earlier answers too.
        if not self._warned_of_skips and (found := self._only_skips(_CALLS_BEFORE_WARNING)):
            self._warned_of_skips = True
            return found
        if not self._warned_of_an_end and (found := self._wrong_end(_CALLS_BEFORE_WARNING)):
            self._warned_of_an_end = True
            return found
        return None

    def final_diagnosis(self, *, at_bound: bool) -> Diagnosis | None:
        """Return what looks broken, once the search has ended with no success."""
        self._count_all()
        # With that status the search has settled that an end is wrong, however few calls it took.
        least_calls = 1 if at_bound else _CALLS_BEFORE_WARNING
        if at_bound and (levels := self._search.result().levels):
            before, after = levels
            return Diagnosis(self._advice.if_all_alike) if before == after else None
        return self._only_skips(least_calls) or self._wrong_end(least_calls)

    def _is_an_end(self, x: Point) -> bool:
        return x in self._starts or x in self._ends

    def _count(self, x: Point, answer: object) -> None:
        self._calls += 1
        self._totals[answer] += 1
        if self._is_an_end(x):
            self._at_ends[x][answer] += 1

    def _count_all(self) -> None:
        self._calls = 0
        self._totals.clear()
        self._at_ends.clear()
        for x, answer in self._search.answers:
            self._count(x, answer)

    def _only_skips(self, least_calls: int) -> Diagnosis | None:
        if self._calls < least_calls or self._totals[SKIP] < self._calls:
            return None
        message = f"All {self._calls} calls were skipped. {self._advice.if_all_skip}"
        return Diagnosis(message, self._skipping_output)

    def _wrong_end(self, least_calls: int) -> Diagnosis | None:
        """Return a diagnosis if an end of the range has given only the other end's answer."""
        if self._search.measure:
            return None
        advice, before, after = self._advice, self._before, self._after
        for x, counts in self._at_ends.items():
            if x in self._starts and counts[after] >= least_calls and counts[before] == 0:
                causes = [advice.if_start_fails] if after == FAIL else []
                if self._totals[before] == 0:
                    causes.append(advice.if_all_alike)
                return self._describe(x, advice.start, after, causes)
            if x in self._ends and counts[before] >= least_calls and self._totals[after] == 0:
                causes = ["The change may only be rare", advice.if_all_alike]
                return self._describe(x, advice.end, before, causes)
        return None

    def _describe(self, x: Point, place: str, answer: int, causes: list[str]) -> Diagnosis:
        calls = self._at_ends[x][answer]
        times = "its one call" if calls == 1 else f"all {calls} calls"
        symptom = f"The test has {_VERBS[answer]} {times} at {place}, {self._notation.name(x)}"
        return Diagnosis(". ".join([symptom, *causes]), self._failing_outputs.get(x))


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


def _spans_whole_numbers(search: "Bisection") -> bool:
    """Return whether the range is wide enough that the user may have meant whole numbers."""
    return search.hi - search.lo > 1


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

    def add_answer(self, x: Point, answer: Answer) -> None:
        if not _is_fraction(self._notation.text(x)):
            return
        self._at_fractions.append(answer)
        if len(self._at_fractions) == _FRACTIONS_ALIKE and len(set(self._at_fractions)) == 1:
            self._compare_spellings(cast(int, answer))

    def _compare_spellings(self, answer: int) -> None:
        """Stop the run if the command keeps giving `answer` at N.0, and the other answer at N."""
        search = self._search
        if not _spans_whole_numbers(search):
            return
        # The end that should give the other answer shows the difference.
        answer_at_hi = FAIL if self._increasing else PASS
        at_lo = answer == answer_at_hi
        end = search.lo if at_lo else search.hi
        if abs(end) == math.inf:
            return
        whole = str(math.ceil(end) if at_lo else math.floor(end))
        apart = 0
        alike = 0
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
    if not result.success or not _spans_whole_numbers(search):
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
