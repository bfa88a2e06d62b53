"""Notices a command for whole numbers in a search of the reals, which could only mislead.

Such a command gives one answer at every fraction, usually by failing to read it.
"""

import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, TypeAlias, cast

from pbaexact._cli.command import FAIL, PASS, VERBS, Answer, Call
from pbaexact._cli.notation import Notation, Point
from pbaexact._cli.options import AnySolver
from pbaexact._cli.processes import Stopped
from pbaexact._numbers.rational import Rational

if TYPE_CHECKING:
    from pbaexact import Bisection, RootSearch

# The command is checked once this many fractions got one answer. For a command that does read
# reals, that happens in about one run of eight, and costs a call or two.
_FRACTIONS_ALIKE = 4
# The run stops once the command has told N from N.0 this many times. A command that reads reals
# seems to do so with a chance of 1/4 at most, so it is stopped less than once in 3^6 = 729 checks.
_SPELLINGS_APART = 6

Ends: TypeAlias = tuple[Rational | float, Rational | float]


def _is_fraction(text: str) -> bool:
    return "." in text


def range_in_doubt(solver: AnySolver, notation: Notation) -> Ends | None:
    """Return the ends of a range of reals with which the user may have meant whole numbers."""
    if solver.KIND == "bisect":
        search = cast("Bisection", solver)
        lo, hi = search.lo, search.hi
    elif solver.KIND == "find_root" and not notation.takes_numbers:
        problem = cast("RootSearch", solver).problem
        if problem.integer:
            return None
        lo, hi = problem.lo, problem.hi
    else:
        return None
    return (lo, hi) if hi - lo > 1 else None


class FractionCheck:
    """Stops a run early if the command takes only whole numbers.

    After a few fractions with one answer, it is tried on an end of the range spelled both as N and
    as N.0. The calls are not answers of the search.
    """

    def __init__(
        self, ends: Ends, notation: Notation, call: Callable[[str], Call], increasing: bool
    ) -> None:
        self._lo, self._hi = ends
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
        # The end that should give the other answer shows the difference.
        answer_at_hi = FAIL if self._increasing else PASS
        at_lo = answer == answer_at_hi
        end = self._lo if at_lo else self._hi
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
            f"the command {VERBS[answer]} at every fraction, and even at {whole}.0, but not at "
            f"{whole}. If it takes whole numbers, add --integers{as_fraction.output.quoted_end()}"
        )


def change_is_only_at_a_whole_number(solver: AnySolver, notation: Notation) -> str | None:
    """Say why a success over the reals is in doubt, if all fractions gave one answer.

    A command for whole numbers changes at each of them, so the one that was found means nothing.
    """
    if not range_in_doubt(solver, notation):
        return None
    result = cast("Bisection | RootSearch", solver).result()
    low, high = result.interval
    if not result.success or math.inf in (-low, high) or math.ceil(low) > high:
        return None
    at_fractions = set()
    for x, answer in _answers(solver):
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


def _answers(solver: AnySolver) -> Iterable[tuple[Point, object]]:
    if solver.KIND == "bisect":
        search = cast("Bisection", solver)
        return zip(search.queries, search.answers, strict=True)
    points, values = cast("RootSearch", solver).samples
    return zip(points.tolist(), values.tolist(), strict=True)
