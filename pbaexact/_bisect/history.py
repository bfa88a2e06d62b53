"""A run's attempts, and what they call for: an ending, more tests, or more searching."""

import math
from enum import Enum, auto

from pbaexact._bisect.attempt import Attempt, AttemptKind
from pbaexact._bisect.locators import Bracket
from pbaexact._bisect.rounding import Rounding, is_telling, suspected
from pbaexact._bisect.tolerance import Tolerance
from pbaexact._numbers.rational import Rational
from pbaexact._stats.betting import Purse, Wealth

# A claim's share of the risk that is left. A real oracle's answers oppose a wrong end, so side
# tests use far less than they may. A trial of a wrong bracket uses nearly all, and is the cheaper.
_SIDES_SHARE, _TRIAL_SHARE = 0.5, 0.1
_MOST_FAILURES = 8
_MOST_RESTARTS = 4  # by then the oracle has had 16 times the digits of its argument
_NOISIER_ODDS = 20


class Stop(Enum):
    CONFIRMED = auto()
    ROUNDING_ORACLE = auto()
    AT_BOUND = auto()
    NO_CHANGE = auto()
    UNCONFIRMED = auto()
    NO_BUDGET = auto()
    NO_PRECISION = auto()


class History:
    """After `review`, at most one of `ending` and `open` is set.

    `open` is the index of an attempt that needs more answers. `rounding` is what the last claim
    suggests; with no ending and nothing open, it needs a probe.
    """

    def __init__(self, ends: Bracket) -> None:
        self.attempts: list[Attempt] = []
        self._ends, self._purse = ends, Purse()
        self.ending: Stop | None = None
        self.open: int | None = None
        self.claim: Attempt | None = None
        self.rounding: Rounding | None = None
        self.failures: list[Attempt] = []

    def stake(self, kind: AttemptKind, *, trial: bool) -> Wealth:
        if kind is not AttemptKind.CLAIM:
            return Wealth(0.0)
        return Wealth(math.log(self._purse.withdraw(_TRIAL_SHARE if trial else _SIDES_SHARE)))

    @property
    def restarts(self) -> int:
        return sum(attempt.kind is AttemptKind.CHECK for attempt in self.failures)

    def review(self, tolerance: Tolerance, risk: Rational) -> None:
        self.ending = self.open = self.claim = self.rounding = None
        attempts = self.attempts
        tested = [attempt for attempt in attempts if attempt.kind is not AttemptKind.PROBE]
        self.failures = []
        for attempt in tested:
            if (verdict := attempt.verdict(risk)) is False:
                self.failures.append(attempt)
            elif verdict and attempt.kind is AttemptKind.CLAIM:
                self.failures = []  # a tighter goal starts afresh
        if not tested:
            return
        last, verdict = tested[-1], tested[-1].verdict(risk)
        if verdict is False:
            self.ending = self._ending_after_failure(last, tested)
        elif last.kind is AttemptKind.CHECK:
            self.open = attempts.index(last) if verdict is None else None
        elif last.bracket.right - last.bracket.left > 2 * tolerance.at(last.centre):
            return  # a resumed run wants more digits
        elif verdict is None:
            self.open = attempts.index(last)
        else:
            self.claim = last
            self._review_rounding(last, tolerance.at(last.centre), risk)

    def _review_rounding(self, claim: Attempt, reach: Rational, risk: Rational) -> None:
        rounding = suspected(claim.bracket, *(end.readings or [] for end in claim.ends))
        probe = self.attempts[-1]
        if rounding is None:
            self.ending = Stop.CONFIRMED
        elif is_telling(rounding, claim.bracket) if probe is claim else probe.verdict(risk):
            harmless = rounding.reach <= reach  # as when a run is resumed with a wider tolerance
            self.ending = Stop.CONFIRMED if harmless else Stop.ROUNDING_ORACLE
            self.rounding = rounding
        elif probe is claim:
            self.rounding = rounding
        elif probe.verdict(risk) is None:
            self.open = len(self.attempts) - 1
        else:
            self.ending = Stop.CONFIRMED

    def _ending_after_failure(self, last: Attempt, tested: list[Attempt]) -> Stop | None:
        side = last.failed_at(self._ends)
        # A check gives up as seldom as two claims in a row do.
        twice = (
            self.failures[-2:] == tested[-2:] != [last] and tested[-2].failed_at(self._ends) == side
        )
        if side is not None and (twice or last.kind is AttemptKind.CHECK):
            return Stop.AT_BOUND
        if len(self.failures) >= _MOST_FAILURES or self.restarts > _MOST_RESTARTS:
            return Stop.UNCONFIRMED
        return None

    def confirmed_ends(self, risk: Rational) -> Bracket:
        """The tightest that have passed a test, or else the range's own."""
        left, right = self._ends
        for attempt in self.attempts:
            if attempt.kind is not AttemptKind.PROBE and attempt.verdict(risk):
                left, right = attempt.bracket
        return Bracket(left, right)

    def noisier_than(self, noise: float) -> bool:
        """Whether repeated answers at one point disagree more often than that explains."""
        counts = [end.answers for attempt in self.attempts for end in attempt.ends]
        odd, total = sum(map(min, counts)), sum(map(sum, counts))
        if odd <= noise * total:
            return False
        share = odd / total
        return not noise or odd * math.log(share / noise) + (total - odd) * math.log(
            (1 - share) / (1 - noise)
        ) > math.log(_NOISIER_ODDS)
