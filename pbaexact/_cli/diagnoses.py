"""Notices a test that does not test what the user meant, in its first calls, and says why."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol, cast

from pbaexact._changepoint import SKIP
from pbaexact._cli.command import FAIL, PASS, VERBS, Answer, Call
from pbaexact._cli.notation import Notation, Point
from pbaexact._cli.options import AnySolver, CandidateSearch, as_candidate_search

if TYPE_CHECKING:
    from pbaexact import GraphSearch, IntegerSearch

# The user is warned after this many suspicious calls. A sound test with 10% false failures then
# draws a warning once in 1,000 runs.
_CALLS_BEFORE_WARNING = 3
# If each answer halves the range, a sound test begins with so many equal ones once in 500 runs.
_ALIKE_BEFORE_WARNING = 10

_IF_RARE = "The failure may only be rare"
_IF_TIMED_OUT = "It ran past --timeout, which may be too short"


class Advice(NamedTuple):
    """What a command calls the ends of its range, and the usual causes of each symptom."""

    start: str
    end: str
    if_start_fails: Sequence[str]
    if_all_alike: str
    if_all_skip: str


class Diagnosis(NamedTuple):
    """A symptom, its likely causes, and a call that shows it. Each text is a sentence."""

    symptom: str
    causes: Sequence[str] = ()
    call: Call | None = None

    def in_one_line(self) -> str:
        return ". ".join([self.symptom, *self._causes()])

    def with_output(self) -> str:
        return self.symptom + (self.call.output.quoted_end() if self.call else "")

    def in_full(self) -> str:
        return "\n- ".join([self.with_output(), *self._causes()])

    def _causes(self) -> Sequence[str]:
        return [_IF_TIMED_OUT] if self.call and self.call.timed_out else self.causes


class Check(Protocol):
    """Watches the calls of one run."""

    def keep_call(self, x: Point, call: Call) -> None:
        """Keep a call if a diagnosis may quote its output. Any thread may call this."""

    def warning_after(self, x: Point, answer: Answer) -> Diagnosis | None:
        """Count the search's latest answer. Return a diagnosis the first time that it applies."""

    def final_diagnosis(self, *, at_bound: bool) -> Diagnosis | None:
        """Return what looks broken, once the search has ended with no success."""


def new_check(solver: AnySolver, notation: Notation, advice: Advice) -> Check | None:
    if search := as_candidate_search(solver):
        return _CandidateCheck(search, notation, advice)
    return None if notation.takes_numbers else _OneAnswerCheck(solver, advice)


class _OneAnswerCheck:
    """Watches a search of the reals, for a chance or in a box, for a test that never varies."""

    def __init__(self, solver: AnySolver, advice: Advice) -> None:
        self._solver = solver
        self._advice = advice
        self._totals: Counter[Answer] = Counter()
        self._failing_call: Call | None = None

    def keep_call(self, x: Point, call: Call) -> None:
        if call.answer == FAIL:
            self._failing_call = call

    def warning_after(self, x: Point, answer: Answer) -> Diagnosis | None:
        self._totals[answer] += 1
        if self._solver.KIND == "fit_boundary":
            return None  # It begins at one height over many points, so equal answers are usual.
        return self._one_answer() if self._totals.total() == _ALIKE_BEFORE_WARNING else None

    def final_diagnosis(self, *, at_bound: bool) -> Diagnosis | None:
        return self._one_answer()

    def _one_answer(self) -> Diagnosis | None:
        # A search that was resumed has more answers than were counted here, and gets no diagnosis.
        calls = self._solver.nfev
        if calls < _ALIKE_BEFORE_WARNING:
            return None
        if self._totals[PASS] == calls:
            causes = [_IF_RARE, self._advice.if_all_alike]
            return Diagnosis(f"The test has passed all {calls} calls", causes)
        if self._totals[FAIL] == calls:
            causes = [self._advice.if_all_alike]
            return Diagnosis(f"The test has failed all {calls} calls", causes, self._failing_call)
        return None


class _CandidateCheck:
    """Watches a search of candidates for a test that only skips, or is always wrong at an end."""

    def __init__(self, search: CandidateSearch, notation: Notation, advice: Advice) -> None:
        self._search = search
        self._notation = notation
        self._advice = advice
        self._before, self._after = (PASS, FAIL) if search.increasing else (FAIL, PASS)
        self._starts, self._ends = _ends(search)
        self._totals: Counter[object] = Counter()
        self._at_ends: defaultdict[Point, Counter[object]] = defaultdict(Counter)
        self._failing_calls: dict[Point, Call] = {}
        self._skipping_call: Call | None = None
        self._warned_of_skips = False
        self._warned_of_an_end = False

    def keep_call(self, x: Point, call: Call) -> None:
        if call.answer is SKIP and call.output.data:
            self._skipping_call = call
        elif self._outcome(call.answer) == FAIL and self._is_an_end(x):
            self._failing_calls.setdefault(x, call)

    def warning_after(self, x: Point, answer: Answer) -> Diagnosis | None:
        if self._totals.total() + 1 == self._search.nfev:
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
        self._count_all()
        # With that status the search has settled that an end is wrong, however few calls it took.
        least_calls = 1 if at_bound else _CALLS_BEFORE_WARNING
        if found := self._only_skips(least_calls) or self._wrong_end(least_calls):
            return found
        if at_bound and (levels := self._search.result().levels) and levels[0] == levels[1]:
            return Diagnosis(self._advice.if_all_alike)
        return None

    def _is_an_end(self, x: Point) -> bool:
        return x in self._starts or x in self._ends

    def _outcome(self, answer: object) -> object:
        """Return PASS, FAIL or SKIP. Of the measured numbers, only a timeout is a failure."""
        if answer is SKIP or not self._search.measure:
            return answer
        return FAIL if answer == math.inf else PASS

    def _count(self, x: Point, answer: object) -> None:
        outcome = self._outcome(answer)
        self._totals[outcome] += 1
        if self._is_an_end(x):
            self._at_ends[x][outcome] += 1

    def _count_all(self) -> None:
        self._totals.clear()
        self._at_ends.clear()
        for x, answer in self._search.answers:
            self._count(x, answer)

    def _only_skips(self, least_calls: int) -> Diagnosis | None:
        calls = self._totals.total()
        if calls < least_calls or self._totals[SKIP] < calls:
            return None
        causes = [self._advice.if_all_skip]
        return Diagnosis(f"All {calls} calls were skipped", causes, self._skipping_call)

    def _wrong_end(self, least_calls: int) -> Diagnosis | None:
        """Return a diagnosis if an end of the range has given only the other end's answer."""
        advice, before, after = self._advice, self._before, self._after
        for x, counts in self._at_ends.items():
            if x in self._starts and counts[after] >= least_calls and counts[before] == 0:
                place, wrong = advice.start, after
                causes = list(advice.if_start_fails) if wrong == FAIL else []
            elif x in self._ends and counts[before] >= least_calls and self._totals[after] == 0:
                place, wrong = advice.end, before
                causes = [_IF_RARE] if wrong == PASS else []
            else:
                continue
            if self._search.measure and wrong == PASS:
                continue  # Any number may be right at either end.
            if self._totals[PASS] == 0 or self._totals[FAIL] == 0:
                causes.append(advice.if_all_alike)
            times = "its one call" if counts[wrong] == 1 else f"all {counts[wrong]} calls"
            symptom = f"The test has {VERBS[wrong]} {times} at {place}, {self._notation.name(x)}"
            return Diagnosis(symptom, causes, self._failing_calls.get(x))
        return None


def _ends(search: CandidateSearch) -> tuple[set[Point], set[Point]]:
    """Return the candidates that must be before the change, and those that should be after it."""
    if search.KIND == "integers":
        line = cast("IntegerSearch", search)
        return {line.lo}, {line.hi}
    parents = cast("GraphSearch[str]", search).parents
    with_children = {parent for own in parents.values() for parent in own}
    return {node for node in parents if not parents[node]}, set(parents.keys() - with_children)
