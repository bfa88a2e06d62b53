"""One test of a bracket, by fresh answers at its two ends."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from enum import StrEnum

from pbaexact._bisect.locators import Bracket
from pbaexact._bisect.rounding import TELLING_BITS, Reading
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.rational import Rational
from pbaexact._stats import betting


class AttemptKind(StrEnum):
    CLAIM = "claim"  # that the bracket holds the root; only this can be a success
    CHECK = "check"  # that a long run is still on track, at a higher working precision
    PROBE = "probe"  # whether the answer changes exactly where a number's rounding does


# By Ville's inequality, a right bracket's wealth falls this far with at most this chance. A claim
# gives up early, since the next one is cheap. The others have more to lose.
GIVE_UP = {AttemptKind.CLAIM: 1e-2, AttemptKind.CHECK: 1e-4, AttemptKind.PROBE: 1e-4}
# A check or a probe passes at this risk. It only ever takes a success away.
_SCREENING_RISK = 0.01
_SUREST_FORECAST = 0.005  # one surprise costs a trial less than it takes to give up


@dataclass
class End:
    asked: int = 0
    answers: list[int] = field(default_factory=lambda: [0, 0])  # the counts of 0s and of 1s
    readings: list[Reading] | None = None


class Attempt(ABC):
    """Side 0 is the left end, where 0 is expected, and side 1 the right end.

    It was made when the estimate was `centre`, after `steps` steps that were worth `nats`.
    """

    def __init__(
        self, kind: AttemptKind, bracket: Bracket, centre: Rational, steps: int, nats: float
    ) -> None:
        self.kind, self.bracket, self.centre = kind, bracket, centre
        self.steps, self.nats = steps, nats
        self.ends = End(), End()
        self.failed_side: int | None = None  # for a trial, which has no sides, 0

    def verdict(self, risk: Rational) -> bool | None:
        """True for passed, False for given up, None to go on."""
        if all(self.passed_sides(risk)):
            return True
        return None if self.failed_side is None else False

    def _passed(self, wealth: betting.Wealth, risk: Rational) -> bool:
        return wealth.confirms(risk if self.kind is AttemptKind.CLAIM else _SCREENING_RISK)

    def _ruined(self, wealth: betting.Wealth) -> bool:
        return wealth.log - wealth.log_start <= math.log(GIVE_UP[self.kind])

    @abstractmethod
    def passed_sides(self, risk: Rational) -> tuple[bool, bool]: ...

    @abstractmethod
    def failed_at(self, ends: Bracket) -> int | None:
        """The side on which it failed at an end of the range, if it did."""

    @abstractmethod
    def next_side(self, risk: Rational) -> int: ...

    @abstractmethod
    def count(self, side: int, answer: int, risk: Rational) -> None: ...


class Stall(Attempt):
    """A check of a run that has stopped narrowing. Any answer fails it."""

    def passed_sides(self, risk: Rational) -> tuple[bool, bool]:
        return False, False

    def failed_at(self, ends: Bracket) -> None:
        return None

    def next_side(self, risk: Rational) -> int:
        return 0

    def count(self, side: int, answer: int, risk: Rational) -> None:
        self.failed_side = side


class SideTests(Attempt):
    """Each end must show its own side. Only one can be wrong, so both start at the whole stake."""

    def begin(self, stake: betting.Wealth, noise: Rational) -> "SideTests":
        self._wealths = stake, betting.Wealth(stake.log_start)
        self._log_factors = [log_abs(betting.side_factor(noise, b)) for b in (False, True)]
        return self

    def passed_sides(self, risk: Rational) -> tuple[bool, bool]:
        left, right = self._wealths
        return self._passed(left, risk), self._passed(right, risk)

    def failed_at(self, ends: Bracket) -> int | None:
        side = self.failed_side
        return side if side is not None and self.bracket[side] == ends[side] else None

    def next_side(self, risk: Rational) -> int:
        passed = self.passed_sides(risk)
        return min((0, 1), key=lambda side: (passed[side], self.ends[side].asked))

    def count(self, side: int, answer: int, risk: Rational) -> None:
        self.ends[side].answers[answer] += 1
        if self.failed_side is None:
            wealth = self._wealths[side]
            wealth.grow(self._log_factors[answer == side])
            if self._ruined(wealth) and not self._passed(wealth, risk):
                self.failed_side = side


class EndsTrial(Attempt):
    """A fair toss picks the end to ask, and a true answer must be likelier at the right one."""

    def begin(self, stake: betting.Wealth, below: float, above: float, seed: str) -> "EndsTrial":
        if not 0 <= below <= above <= 1:
            raise ValueError("a trial's forecast must be two rising chances")
        self._wealth, self._seed = stake, seed
        self._forecast = [
            min(max(c, _SUREST_FORECAST), 1 - _SUREST_FORECAST) for c in (below, above)
        ]
        return self

    def passed_sides(self, risk: Rational) -> tuple[bool, bool]:
        return (self._passed(self._wealth, risk),) * 2

    def failed_at(self, ends: Bracket) -> int | None:
        # A wide check reaches an end because little is known, which says nothing of that end.
        narrow = (self.bracket.right - self.bracket.left) * 2**TELLING_BITS < ends.right - ends.left
        if self.kind is AttemptKind.CHECK and not narrow:
            return None
        return next((side for side in (0, 1) if self.bracket[side] == ends[side]), None)

    def next_side(self, risk: Rational) -> int:
        # The answers are part of the seed, so that runs on one problem do not share their tosses.
        left, right = self.ends
        seed = f"{self._seed} {left.answers} {right.answers}"
        return betting.toss(seed, left.asked + right.asked, 0.5)

    def count(self, side: int, answer: int, risk: Rational) -> None:
        self.ends[side].answers[answer] += 1
        if self.failed_side is None:
            at_left, at_right = (c if answer else 1 - c for c in self._forecast)
            self._wealth.grow(math.log(betting.trial_factor(0.5, bool(side), at_right, at_left)))
            if self._ruined(self._wealth) and not self._passed(self._wealth, risk):
                self.failed_side = 0
