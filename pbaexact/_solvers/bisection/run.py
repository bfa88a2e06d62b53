"""A run of `bisect`: narrow the posterior, confirm a bracket, and go round again if that fails."""

import math
from collections.abc import Callable
from enum import Enum, auto
from typing import Any

from pbaexact._numbers.backends import GROWING, Backend, PrecisionExhausted
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.reading import read_answer, read_number
from pbaexact._posterior import rule
from pbaexact._search.search import Search
from pbaexact._solvers.bisection.attempt import Attempt, End
from pbaexact._solvers.bisection.rounding import TELLING_GAP, watched_call
from pbaexact._solvers.bisection.tolerance import Tolerance
from pbaexact._solvers.confirmation import SideTest

_MOST_ATTEMPTS = 8
_FAILURES_AT_BOUND = 2
_MASS_OUTSIDE = 0.1  # of the bracket, at the first attempt; it halves with each later one
# Nats to search on after an attempt. They grow, since a misleading prior takes long to outweigh.
_FIRST_PAUSE, _PAUSE_GROWTH = 2, 1.6


class Ending(Enum):
    CONFIRMED = auto()
    ROUNDING_ORACLE = auto()
    AT_BOUND = auto()
    UNCONFIRMED = auto()
    NO_BUDGET = auto()
    NO_PRECISION = auto()


class Run:
    """Its whole state is `search` and `attempts`, so a run restored from them goes on unchanged.

    The oracle receives the numbers of `numbers`. If `may_outgrow`, a search that runs out of
    precision moves to the mpmath backend.
    """

    def __init__(
        self,
        search: Search,
        attempts: list[Attempt],
        tolerance: Tolerance,
        risk: Rational,
        numbers: Backend,
        may_outgrow: bool,
    ) -> None:
        self.search, self.attempts = search, attempts
        self.tolerance, self._risk = tolerance, risk
        self.numbers, self._may_outgrow = numbers, may_outgrow
        self.bits = tolerance.significant_bits() + 128
        self._capacity = rule.capacity(search.noise)

    @property
    def calls(self) -> int:
        return len(self.search.answers) + sum(attempt.calls for attempt in self.attempts)

    def exported(self, x: Any) -> Any:
        return self.numbers.export(x, self.bits)

    def finish(
        self, oracle: Callable[[Any], Any], maxfev: int, answered: Callable[[], object]
    ) -> Ending:
        while True:
            if self.attempts:
                if not self._confirm(oracle, maxfev - self.calls, answered):
                    return Ending.NO_BUDGET
                if ending := self._ending(last_chance=False):
                    return ending
            stop = self._narrow(oracle, maxfev - self.calls, answered)
            if stop is Ending.NO_BUDGET:
                return stop
            if stop is Ending.NO_PRECISION:
                if self._may_outgrow:
                    self.search = Search.of(self.search.engine.on_backend(GROWING))
                elif not self._last_attempt():
                    return self._ending(last_chance=True) or stop

    def failed_end(self, number: int) -> End | None:
        test = self._test(number)
        return next((e for e in self.attempts[number].ends if test.verdict(e.tally) is False), None)

    def _test(self, number: int) -> SideTest:
        # Only one end can be on the wrong side, and the risks of all attempts sum to `risk`.
        return SideTest(self.search.noise, self._risk / 2 ** (number + 1))

    def _ending(self, *, last_chance: bool) -> Ending | None:
        failed = [self.failed_end(number) for number in range(len(self.attempts))]
        if not failed:
            return None
        if failed[-1] is None:
            gap = self.attempts[-1].log_gap
            if gap is None:
                return Ending.CONFIRMED
            return Ending.ROUNDING_ORACLE if gap < TELLING_GAP or last_chance else None
        recent = failed[-1:] if last_chance else [None, *failed][-_FAILURES_AT_BOUND:]
        if all(end and end.x == failed[-1].x and self._is_bound(end) for end in recent):
            return Ending.AT_BOUND
        return Ending.UNCONFIRMED if last_chance or len(failed) >= _MOST_ATTEMPTS else None

    def _is_bound(self, end: End) -> bool:
        return end.x in (self.search.lo, self.search.hi)

    def _confirm(
        self, oracle: Callable[[Any], Any], budget: int, answered: Callable[[], object]
    ) -> bool:
        """Carry the last attempt to its verdict. False if the budget ends first."""
        test, inverted = self._test(len(self.attempts) - 1), self.search.engine.inverted
        sides = list(enumerate(self.attempts[-1].ends))
        # An end of the range is the likelier to fail.
        for side, end in sorted(sides, key=lambda pair: not self._is_bound(pair[1])):
            x = self.exported(end.x)
            while (verdict := test.verdict(end.tally)) is None:
                if budget <= 0:
                    return False
                if end.readings or isinstance(x, float):
                    answer = read_answer(oracle(x))
                else:
                    told, readings = watched_call(oracle, x, end.x)
                    answer, end.readings = read_answer(told), readings
                end.tally.add(answer ^ inverted == side)
                budget -= 1
                answered()
            if not verdict:
                break
        return True

    def _narrow(
        self, oracle: Callable[[Any], Any], budget: int, answered: Callable[[], object]
    ) -> Ending | None:
        """Bisect until a bracket is worth an attempt, or say what ran out first."""
        search = self.search
        converts = str(self.numbers) != search.backend
        first = len(search.answers)
        stride = max(1, int(0.05 / self._capacity))
        earliest = 0
        if self.attempts:
            pause = _FIRST_PAUSE * _PAUSE_GROWTH ** (len(self.attempts) - 1)
            earliest = self.attempts[-1].after + math.ceil(pause / self._capacity)
        widest = log_abs(self._reach(self.tolerance.size)) + self.tolerance.prior.log_peak
        least_depth = -widest / math.log(2) - 2
        for count in range(first, first + max(0, budget) + 1):
            try:
                x = search.ask()
            except PrecisionExhausted:
                return Ending.NO_PRECISION
            if count % stride == 0 and count >= earliest:
                allowed = _MASS_OUTSIDE / 2 ** len(self.attempts)
                if search.engine.depth() >= least_depth and self._attempt(x, allowed):
                    return None
            if count - first >= budget:
                break
            search.tell(oracle(float(x) if converts else x))
            answered()
        return Ending.NO_BUDGET

    def _last_attempt(self) -> bool:
        if self.attempts and self.attempts[-1].after == len(self.search.answers):
            return False
        return self._attempt(self.search.posterior.median(), 0.5)

    def _reach(self, x: Rational) -> Rational:
        """How far from x a bracket's ends may lie."""
        reach = self.tolerance.at(x)
        for attempt in self.attempts:
            # Too wide to tell a rounding oracle from chance: a far narrower one can.
            if (gap := attempt.log_gap) is not None and gap >= TELLING_GAP:
                width = attempt.ends[1].x - attempt.ends[0].x
                reach = min(reach, width / 2 ** math.ceil((gap - TELLING_GAP) / math.log(2) + 3))
        return reach

    def _attempt(self, median: Any, allowed: float) -> bool:
        """Start an attempt if at most `allowed` of the posterior lies outside the bracket."""
        x = read_number(median, "x")
        reach = self._reach(x)
        if math.isfinite(bits := self.numbers.exported_bits(self.bits)):
            reach -= (abs(x) + reach) / 2 ** int(bits - 2)  # what rounding x and the ends may add
        if reach <= 0 or not self.numbers.holds(reach):
            return False
        left, right = self.tolerance.bracket(x, reach)
        if self.search.engine.mass_outside(left, x, right) > allowed:
            return False
        self.attempts.append(Attempt(len(self.search.answers), (End(left), End(right))))
        return True
