"""Tests of a bracket by fresh answers, which alone grant a success. Nothing here is tuned.

Each question is asked at a new point, from a stretch just inside one end of the bracket. Near an
ill-conditioned root, the sign that floats compute is a fixed but erratic function of x, and asking
one point again and again would confirm any such accident. New points also get a fresh answer from
an oracle that caches, or that seeds itself from x.

Side 0 is the left one, where a false answer is expected, and side 1 is the right one.
"""

import math
from abc import ABC, abstractmethod

from pbaexact._bisect.dyadic import Dyadic, magnitude, rounded_down, rounded_up
from pbaexact._bisect.goal import Tolerance
from pbaexact._bisect.plans import POSITION_BITS, AttemptKind, Terms
from pbaexact._bisect.rounding import (
    CHANCE_BITS,
    Reading,
    Rounding,
    absorption,
    leaves_float_range,
    suspected_rounding,
)
from pbaexact._numbers.rational import Rational
from pbaexact._stats import betting
from pbaexact._stats.axes import Interval
from pbaexact._stats.rates import GOLDEN


def between_stretches(bracket: Interval, stretch: Rational, ends: Interval) -> Interval:
    """Return the bracket less its stretches.

    A side at an end of the range has no stretch, so that a root at that very end can pass.
    """
    lo = bracket.lo if bracket.lo == ends.lo else bracket.lo + stretch
    hi = bracket.hi if bracket.hi == ends.hi else bracket.hi - stretch
    return Interval(lo, hi)


class Attempt(ABC):
    """One test of a bracket, begun after `steps` steps of the search were asked.

    For each side, `asked` counts the questions, `counts` the false and true answers, and `readings`
    holds what the oracle was seen to round at the bracket's end. A claim that has passed may be
    followed by a screen, whose state is kept here, and by a `probe`.
    """

    def __init__(self, terms: Terms, ends: Interval, steps: int) -> None:
        self.terms = terms
        self.kind = terms.kind
        self.bracket = terms.bracket
        self.log2_width = magnitude(terms.bracket.width)
        self.steps = steps
        self.asked = [0, 0]
        self.counts = [[0, 0], [0, 0]]
        self.readings: list[list[Reading] | None] = [None, None]
        self.screen_points: list[float] = []
        self.screen_answers: list[tuple[float, int]] = []
        self.has_passed_screen: bool | None = None if terms.needs_screen else True
        self.probe: Attempt | None = None
        self.failed_side: int | None = None
        self.in_floats = False
        self._ends = ends
        # Points are binary fractions with this exponent, which every long backend holds exactly.
        self._exponent = magnitude(terms.stretch or terms.bracket.width) - POSITION_BITS - 1
        self._outermost = (
            rounded_up(terms.bracket.lo, self._exponent).mantissa,
            rounded_down(terms.bracket.hi, self._exponent).mantissa,
        )
        self._stretch = rounded_down(terms.stretch, self._exponent).mantissa

    def next_position(self, side: int) -> int:
        """Return 0 at first, and then positions that are as far as can be from all earlier ones."""
        return int(self.asked[side] * GOLDEN % 1 * 2**POSITION_BITS)

    def point(self, side: int, position: int) -> Rational:
        if not self._stretch or self.bracket[side] == self._ends[side]:
            return self.bracket[side]
        inward = self._stretch * position >> POSITION_BITS
        mantissa = self._outermost[1] - inward if side else self._outermost[0] + inward
        return Dyadic(mantissa, self._exponent).exact()

    def verdict(self, risk: Rational) -> bool | None:
        """Return True if the test has passed, False if it has failed, and else None."""
        if self._has_passed(self._own_risk(risk)):
            return True
        return None if self.failed_side is None else False

    def count(self, side: int, answer: int, risk: Rational) -> None:
        self.counts[side][answer] += 1
        self._bet(side, answer)
        if self.failed_side is None and self._is_ruined(side, self._own_risk(risk)):
            self.failed_side = side

    def count_screen(self, x: float, answer: int, verdict: bool | None) -> None:
        """Hear an answer of the screen, with the verdict that its plan gave for that answer."""
        self.screen_answers.append((x, answer))
        if self.has_passed_screen is None:
            self.has_passed_screen = verdict

    def locates_the_root(self) -> bool:
        """Return whether the verdict says where the root is."""
        return self.kind in (AttemptKind.CLAIM, AttemptKind.CHECK)

    def _own_risk(self, risk: Rational) -> Rational | float:
        return risk if self.kind is AttemptKind.CLAIM else self.terms.share

    @abstractmethod
    def next_side(self, risk: Rational) -> int: ...

    @abstractmethod
    def failed_at_bound(self) -> int | None:
        """Return the side on which the test failed at an end of the range, if it did."""

    @abstractmethod
    def _bet(self, side: int, answer: int) -> None: ...

    @abstractmethod
    def _has_passed(self, risk: Rational | float) -> bool: ...

    @abstractmethod
    def _is_ruined(self, side: int, risk: Rational | float) -> bool: ...


class SideTests(Attempt):
    """Each side must give its own answer. Only one can be wrong, so each has the whole stake."""

    def __init__(
        self, terms: Terms, ends: Interval, steps: int, stake: float, noise: Rational
    ) -> None:
        super().__init__(terms, ends, steps)
        self.tests = [betting.SideTest(stake, noise, expected) for expected in (0, 1)]

    def next_side(self, risk: Rational) -> int:
        passed = [test.confirms(self._own_risk(risk)) for test in self.tests]
        return min((0, 1), key=lambda side: (passed[side], self.asked[side]))

    def failed_at_bound(self) -> int | None:
        side = self.failed_side
        return side if side is not None and self.bracket[side] == self._ends[side] else None

    def _bet(self, side: int, answer: int) -> None:
        self.tests[side].update(answer)

    def _has_passed(self, risk: Rational | float) -> bool:
        return all(test.confirms(risk) for test in self.tests)

    def _is_ruined(self, side: int, risk: Rational | float) -> bool:
        wealth = self.tests[side].wealth
        has_fallen = wealth.log - wealth.log_start <= math.log(self.terms.floor)
        return has_fallen and not wealth.confirms(risk)


class Trial(Attempt):
    """A fair toss picks the side to ask, and a true answer must be likelier on the right."""

    def __init__(self, terms: Terms, ends: Interval, steps: int, stake: float, seed: str) -> None:
        super().__init__(terms, ends, steps)
        if not 0 < terms.before <= terms.after < 1:
            raise ValueError("a trial's forecast must not be certain")
        self.trial = betting.PairedTrial(rivals=[0], stake=stake)
        self._seed = seed

    def next_side(self, risk: Rational) -> int:
        # The answers are part of the seed, so that runs on one problem do not share their tosses.
        return int(betting.toss(f"{self._seed} {self.counts}", sum(self.asked), 0.5))

    def locates_the_root(self) -> bool:
        # A wide check passes wherever the rate slopes, and reaches an end because little is known.
        is_wide = self.bracket.width * 2**CHANCE_BITS > self._ends.width
        return self.kind is AttemptKind.CLAIM or (self.kind is AttemptKind.CHECK and not is_wide)

    def failed_at_bound(self) -> int | None:
        if self.kind is AttemptKind.CHECK and not self.locates_the_root():
            return None
        return next((side for side in (0, 1) if self.bracket[side] == self._ends[side]), None)

    def _bet(self, side: int, answer: int) -> None:
        if_left = self.terms.before if answer else 1 - self.terms.before
        if_right = self.terms.after if answer else 1 - self.terms.after
        self.trial.update(0, math.log(betting.trial_factor(0.5, bool(side), if_right, if_left)))

    def _has_passed(self, risk: Rational | float) -> bool:
        return self.trial.confirms(risk)

    def _is_ruined(self, side: int, risk: Rational | float) -> bool:
        return self.trial.wealths[0] <= self.terms.floor * self.trial.stake


class Attempts:
    """A run's attempts, and where they stand after the last `review`.

    `open` is the index of one that needs more answers. `claim` is the last claim, if it has passed,
    meets the tolerance and needs no more follow-ups. `to_screen` is one that still needs its
    screen. `rounding` is a rounding in the oracle that explains the claim, and `to_probe` one that
    may. `failures` are the claims and checks that failed since the last claim that passed.
    """

    def __init__(self, ends: Interval, noise: Rational | None) -> None:
        self.all: list[Attempt] = []
        self.noise = noise
        self._ends = ends
        self._purse = betting.Purse()
        self._tested: list[Attempt] = []
        self._forget_review()

    def _forget_review(self) -> None:
        self.open: int | None = None
        self.claim: Attempt | None = None
        self.to_screen: Attempt | None = None
        self.rounding: Rounding | None = None
        self.to_probe: Rounding | None = None
        self.is_erratic = False
        self.is_out_of_float_range = False
        self.failures: list[Attempt] = []

    def begin(self, terms: Terms, steps: int, seed: str) -> Attempt:
        if terms.bracket.lo < self._ends.lo or terms.bracket.hi > self._ends.hi:
            raise ValueError("a bracket is outside the range")
        stake = self._purse.withdraw(terms.share) if terms.kind is AttemptKind.CLAIM else 1.0
        attempt: Attempt
        if self.noise is None:
            attempt = Trial(terms, self._ends, steps, stake, seed)
        else:
            attempt = SideTests(terms, self._ends, steps, stake, self.noise)
        if terms.kind is AttemptKind.PROBE:
            self._tested[-1].probe = attempt
        else:
            self._tested.append(attempt)
        self.all.append(attempt)
        return attempt

    def review(self, tolerance: Tolerance, risk: Rational, steps: int) -> None:
        """Bring the attributes up to date. A test is left for good once more `steps` are asked."""
        self._forget_review()
        if not self._tested:
            return
        for attempt in self._tested:
            verdict = attempt.verdict(risk)
            if verdict is False:
                self.failures.append(attempt)
            elif verdict and attempt.kind is AttemptKind.CLAIM:
                self.failures = []
        last = self._tested[-1]
        is_claim = last.kind is AttemptKind.CLAIM
        allowed_error = tolerance.at(last.bracket.at(0.5))
        if is_claim and last.bracket.width > 2 * allowed_error:
            # The run was resumed with a tighter tolerance.
            return
        if verdict is None and last.steps == steps:
            self.open = self.all.index(last)
        elif verdict and is_claim:
            self._review_passed_claim(last, allowed_error, risk)

    def _review_passed_claim(self, claim: Attempt, allowed_error: Rational, risk: Rational) -> None:
        if claim.terms.stretch and not all(map(any, claim.counts)):
            # A trial can pass on one side alone, but rounding shows only between two.
            self.open = self.all.index(claim)
        elif claim.has_passed_screen is None:
            self.to_screen = claim
        elif claim.has_passed_screen:
            self._review_rounding(claim, risk)
        elif allowed_error <= claim.bracket.width:
            # A run that is resumed with a wider tolerance than this goes on to a wider claim.
            self.claim = claim
            self.is_erratic = True

    def _review_rounding(self, claim: Attempt, risk: Rational) -> None:
        left, right = (readings or [] for readings in claim.readings)
        suspect = suspected_rounding(claim.bracket, left, right)
        if suspect is None and claim.in_floats and claim.terms.stretch:
            suspect = absorption(claim.bracket)
        probe = claim.probe
        self.is_out_of_float_range = leaves_float_range(left, right)
        if suspect is None or self.is_out_of_float_range:
            self.claim = claim
        elif probe is None and not suspect.is_beyond_chance(claim.bracket):
            self.to_probe = suspect
        elif probe is None or probe.verdict(risk):
            self.claim = claim
            self.rounding = suspect
        elif probe.verdict(risk) is None:
            self.open = self.all.index(probe)
        else:
            self.claim = claim

    def failed_checks(self) -> int:
        return sum(attempt.kind is AttemptKind.CHECK for attempt in self.failures)

    def has_failed_after(self, steps: int) -> bool:
        """Return whether an attempt has failed since the last of so many steps was asked."""
        return bool(self.failures) and self.failures[-1].steps == steps

    def last_passed(self, risk: Rational) -> Interval:
        """Return the last bracket that passed a claim or a check, or else the whole range."""
        for attempt in reversed(self._tested):
            if attempt.locates_the_root() and attempt.verdict(risk) and attempt.has_passed_screen:
                return attempt.bracket
        return self._ends
