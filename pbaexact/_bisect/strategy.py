"""What `bisect` asks next, and which ending holds.

A locator narrows in on the root until a bracket within the tolerance is likely to hold it. That
bracket is then claimed, and tested on fresh answers. If it fails, the search goes on. A long search
is also checked now and then, at a higher working precision.

The constants below decide only what is proposed next, and what is proposed is then in the
plans, so no change to them can alter the points or the success of a saved search.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import partial

from pbaexact._bisect import screens
from pbaexact._bisect.attempts import Attempt, Attempts, between_stretches
from pbaexact._bisect.domain import Domain
from pbaexact._bisect.dyadic import Dyadic, magnitude, power_of_two
from pbaexact._bisect.endings import Ending, ending_without_precision, tested_ending
from pbaexact._bisect.goal import UNKNOWN_CAPACITY, goal_for
from pbaexact._bisect.locators import DyadicLocator, PaperLocator
from pbaexact._bisect.plans import (
    OPEN,
    SCREEN,
    STEP,
    TEST,
    AttemptKind,
    Plan,
    StepCoder,
    Terms,
    read_plan,
)
from pbaexact._bisect.precision import Auto, PrecisionGuard
from pbaexact._bisect.rounding import (
    Reading,
    Rounding,
    is_worth_watching,
    restored_answer,
    watched_call,
)
from pbaexact._bisect.screens import FloatAnswer, Screen
from pbaexact._engine.strategy import Array, Questions, Saved, Strategy
from pbaexact._exact.engine import Engine
from pbaexact._numbers.backends import Backend, BackendNumber
from pbaexact._numbers.formatting import brief, exact_text
from pbaexact._numbers.parsing import MAX_ANSWERS, NoisePair, read_answer, read_number, to_fraction
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.wording import argument
from pbaexact._state.document import Document
from pbaexact._state.encoding import Noted
from pbaexact._stats import betting
from pbaexact._stats.axes import Interval
from pbaexact._stats.rates import Channel

# A test's questions come from this share of the bracket at each end.
_STRETCH_SHARE = 1 / 16
# Rounding errors may blur a root by about the tolerance, and questions from this share show that.
# Without them, over 5% of NumPy's determinants are confirmed wrongly.
_SCREENED_STRETCH_SHARE = 1 / 4

# A bracket is claimed once no more of the posterior than this lies outside its stretches. That
# halves with each failure, without which an oracle that cancels fails a fifth of its short runs.
_CLAIM_MASS_OUTSIDE = 0.1
# A faint oracle's answers change little, so that mass is looked at only once in this many nats. On
# the exact backend at a noise of 0.48, those looks still take two thirds of the time.
_NATS_BETWEEN_LOOKS = 0.05
# A claim is staked with this share of the purse, and the rest is left for those that may follow.
_CLAIM_SHARE = 0.5
# By Ville's inequality, a right bracket's wealth falls to a floor with at most that chance. A claim
# gives up early, since the next one is cheap.
_CLAIM_FLOOR = 1e-2
# After a failed claim the search takes in this many nats before the next, times the growth for each
# earlier failure. Without both, no run outweighs a prior that is sharply peaked at a wrong place.
_PAUSE_NATS = 2.0
_PAUSE_GROWTH = 1.6

# A check or a probe can only take a success away, and passes at this risk. It has much to lose by
# failing, so its floor, and the posterior's mass outside a check, are small.
_CHECK_RISK = 1e-3
_CHECK_FLOOR = 1e-4
# The first check comes at about 60 digits, as far as the guard bits may see a run, and the next
# ones each time that the digits have doubled. In a long run they are at most this many nats apart,
# plus this share of those resolved. They then take 1% of the calls, and a saved search need hear
# only its last tenth again.
_FIRST_CHECK_NATS = 140
_CHECK_INTERVAL_NATS = 1000
_CHECK_INTERVAL_SHARE = 0.1


class Role(IntEnum):
    """What an answer was given for."""

    STEP = 0
    TEST = 1
    UNREQUESTED = 2


@dataclass(slots=True)
class Question(Questions[BackendNumber]):
    """A step, which is at `dyadic` unless it is the paper's, or a question of an attempt.

    A question of a claim's screen has the `verdicts` that a false and a true answer would bring.
    """

    dyadic: Dyadic | None = None
    attempt: Attempt | None = None
    side: int = 0
    verdicts: tuple[bool | None, ...] = ()


class BisectStrategy(Strategy[BackendNumber, int, Plan, Question]):
    """`paper` is an engine with no answers, if the steps are to be the paper's queries.

    `roles` has the `Role` of each answer, and `step_answers` the answers to the steps.
    """

    def __init__(
        self,
        domain: Domain,
        noise: Rational | NoisePair | None,
        backend: Backend,
        increasing: bool,
        paper: Engine | None,
    ) -> None:
        self.domain = domain
        self.noise = noise
        self.increasing = increasing
        self.guard = PrecisionGuard(domain, backend)
        self.has_one_noise = isinstance(noise, Rational)
        self.attempts = Attempts(domain.ends, noise if isinstance(noise, Rational) else None)
        self.roles = bytearray()
        self.step_answers = bytearray()
        self._given = _given_channel(noise, increasing)
        self._most_calls = paper.limit if paper else MAX_ANSWERS
        self._locator: PaperLocator | DyadicLocator
        if paper and self._given:
            self._locator = PaperLocator(paper, self._given)
        else:
            self._locator = DyadicLocator(domain, self._given, may_learn=not self.has_one_noise)
        self._coder = StepCoder()
        # These steps of a saved search wait until the locator is needed.
        self._unheard: list[tuple[StepCoder, Sequence[Saved], bytes]] = []
        # These answers wait until their test is decided.
        self._test_answers: list[tuple[Rational, int]] = []
        self._steps_asked = 0
        self._outstanding = 0
        self._tested_ending: Ending | None = None
        self._last_screen: Screen | None = None
        # These count from the last check.
        self._steps_at_check = 0
        self._float_answers: list[FloatAnswer] = []
        self._failed_claims = 0
        self._nats = 0.0
        self._next_claim = 0.0
        self._must_check = False
        self._check_interval: float = _FIRST_CHECK_NATS

    @property
    def locator(self) -> PaperLocator | DyadicLocator:
        if self._unheard:
            self._hear_saved_steps()
        return self._locator

    def set_goal(self, goal: Document) -> None:
        guard = self.guard
        self.goal = goal_for(goal, self.domain, self._given, guard.backend, self._most_calls)
        self.risk = 1 - self.goal.confidence
        self.expected_calls = self.goal.expected_calls
        self.budget = self.goal.budget
        # Each goal has a default budget of its own.
        self._extra_calls = 0.0
        self._extend_default_budget(len(self.roles))
        if isinstance(guard.backend, Auto):
            guard.backend = Auto.resolving(self.goal.tolerance, self.domain.size)
        if isinstance(self._locator, DyadicLocator):
            self._locator.set_tolerance(self.goal.tolerance)
        self._review()

    def _extend_default_budget(self, calls: float) -> None:
        """Allow for calls that brought nothing: the default is for single steps, all kept."""
        self._extra_calls += calls
        if self.goal.maxfev is None:
            self.budget = self.goal.budget + math.ceil(self._extra_calls)

    # What to ask next

    def propose(self, count: int) -> Plan | None:
        attempts, locator = self.attempts, self.locator
        if attempts.open is not None:
            attempt = attempts.all[attempts.open]
            side = attempt.next_side(self.risk)
            return TEST, attempts.open, side, attempt.next_position(side)
        if attempts.to_screen:
            return self._screen(attempts.to_screen)
        if attempts.to_probe:
            return self._probe(attempts.to_probe)
        if self._outstanding and isinstance(locator, PaperLocator):
            return None
        if not self.guard.backend.unbounded and self._is_out_of_precision():
            return self._claim()
        # A check fixes the rates, so a routine one waits until they are known.
        if self._must_check or (self._nats >= self._check_interval and not locator.is_learning):
            return self._check()
        if isinstance(locator, PaperLocator):
            step: Plan = (STEP,)
            log2_size, log2_width = magnitude(self.domain.size) + 1, locator.log2_width()
        else:
            at_once = count + self._outstanding
            point = locator.next_query(self._steps_asked, at_once)
            step = self._coder.encode(point)
            log2_size = point.mantissa.bit_length() + point.exponent
            log2_width = locator.density.log2_width if at_once == 1 else locator.log2_width()
        # A posterior over four times the tolerance has most of its mass outside any claim.
        is_narrow = log2_width <= self.goal.tolerance.log2_at(log2_size) + 2
        if is_narrow and self._nats >= self._next_claim:
            steps_apart = math.ceil(_NATS_BETWEEN_LOOKS / locator.channel.capacity)
            if self._steps_asked % steps_apart == 0:
                return self._claim() or step
        return step

    def _claim(self) -> Plan | None:
        """Return a claim of the tolerance around the median, if that is likely enough to pass."""
        attempts, locator = self.attempts, self.locator
        if attempts.has_failed_after(self._steps_asked):
            return None
        x = locator.median()
        radius = self.goal.tolerance.at(x)
        bits = self.guard.significant_bits(x)
        if math.isfinite(bits):
            # This leaves room for rounding the estimate and the ends.
            radius -= (abs(x) + radius) / 2 ** int(bits - 2)
        if radius <= 0 or not self.guard.backend.holds(radius):
            return None
        bracket = self.domain.bracket(x, radius)
        in_floats = isinstance(self.guard.export(x), float)
        needs_screen = in_floats and screens.is_needed(bracket, self.domain)
        stretch = _stretch(bracket, _SCREENED_STRETCH_SHARE if needs_screen else _STRETCH_SHARE)
        if self._mass_outside(bracket, stretch) > _CLAIM_MASS_OUTSIDE / 2 ** len(attempts.failures):
            return None
        terms = self._terms(AttemptKind.CLAIM, bracket, _CLAIM_SHARE, _CLAIM_FLOOR)
        return self._opening(terms._replace(stretch=stretch, needs_screen=needs_screen))

    def _screen(self, claim: Attempt) -> Plan:
        screen, earlier = self._last_screen, self._float_answers
        if not (screen and screen.claim is claim and screen.earlier_count == len(earlier)):
            screen = self._last_screen = Screen(claim, earlier, self.domain)
        return screen.next_plan()

    def _probe(self, suspect: Rounding) -> Plan:
        bracket = self.domain.bracket(suspect.where, suspect.probe_radius)
        # Half of all claims in floats are probed, nearly all in vain, so those give up early.
        floor = _CLAIM_FLOOR if suspect.resolution else _CHECK_FLOOR
        return self._opening(self._terms(AttemptKind.PROBE, bracket, _CHECK_RISK, floor))

    def _check(self) -> Plan:
        x = self.locator.median()
        # The oracle's numbers need not resolve anything finer than the tolerance.
        radius = max(power_of_two(int(self.locator.log2_width())), self.goal.tolerance.at(x))
        bracket = self.domain.bracket(x, radius)
        while self._mass_outside(bracket, _stretch(bracket)) > _CHECK_FLOOR:
            radius *= 16
            bracket = self.domain.bracket(x, radius)
        return self._opening(self._terms(AttemptKind.CHECK, bracket, _CHECK_RISK, _CHECK_FLOOR))

    def _mass_outside(self, bracket: Interval, stretch: Rational) -> float:
        return self.locator.mass_outside(between_stretches(bracket, stretch, self.domain.ends))

    def _terms(self, kind: AttemptKind, bracket: Interval, share: float, floor: float) -> Terms:
        rates = self.locator.forecast()
        return Terms(kind, bracket, _stretch(bracket), share, floor, rates.before, rates.after)

    def _opening(self, terms: Terms) -> Plan:
        side = betting.toss(exact_text(terms.bracket.lo), len(self.attempts.all), 0.5)
        return terms.plan(int(side))

    def _is_out_of_precision(self) -> bool:
        """Return whether a backend of fixed precision can take no more steps."""
        locator, guard = self.locator, self.guard
        if isinstance(locator, PaperLocator):
            return locator.is_out_of_precision()
        x = locator.median()
        return guard.bits_to_resolve(locator.log2_width(), magnitude(x)) > guard.significant_bits(x)

    # Asking

    def issue(self, plan: Plan) -> Question:
        locator = self._locator
        if self._outstanding:
            self._extend_default_budget(1 - _worth(self._outstanding + 1))
        self._outstanding += 1
        if plan[0] == TEST:
            return self._question(self.attempts.all[plan[1]], plan[2], plan[3])
        if plan[0] == SCREEN:
            return self._screen_question(plan[1], plan[2:])
        if plan[0] == OPEN:
            return self._question(self._begin(Terms.of_plan(plan), seed=plan[2]), plan[-1], 0)
        self._count_steps_asked(1)
        if isinstance(locator, PaperLocator):
            self.guard.resolve(self.guard.bits_to_resolve(locator.log2_width()))
            point, x = None, locator.engine.ask()
        else:
            if self._unheard:
                self._hear_saved_steps()
            point = self._coder.decode(plan)
            x = self.guard.export_step(point)
        return Question((x,), point, precision=self.guard.search_bits, binding=False)

    def _count_steps_asked(self, count: int) -> None:
        self._steps_asked += count
        if self.attempts.open is not None:
            # By the rules of the log, a step ends an undecided test, and a check then fails.
            if self.attempts.all[self.attempts.open].kind is AttemptKind.CHECK:
                self._after_failed_check()
            self._review()

    def _begin(self, terms: Terms, seed: str) -> Attempt:
        attempt = self.attempts.begin(terms, self._steps_asked, seed)
        self.guard.resolve(self._bits_resolved_by(terms.bracket))
        if terms.kind is AttemptKind.CHECK:
            self._coder = StepCoder(terms.bracket)
        self._review()
        return attempt

    def _bits_resolved_by(self, bracket: Interval) -> float:
        return self.guard.bits_to_resolve(magnitude(bracket.width), magnitude(bracket.hi))

    def _question(self, attempt: Attempt, side: int, position: int) -> Question:
        attempt.asked[side] += 1
        x = self.guard.export(attempt.point(side, position))
        bits = self.guard.test_bits
        question = Question((x,), attempt=attempt, side=side, precision=bits)
        needs_readings = attempt.kind is AttemptKind.CLAIM and attempt.readings[side] is None
        if needs_readings and position == 0 and is_worth_watching(x):
            question.watcher = partial(watched_call, bits)
        return question

    def _screen_question(self, x: float, verdicts: tuple[bool | None, ...]) -> Question:
        claim, ends = self.attempts.to_screen, self.domain.ends
        if claim is None or not ends.lo <= x <= ends.hi:
            raise ValueError("its log screens no claim, or asks outside the range")
        claim.screen_points.append(x)
        return Question((x,), attempt=claim, verdicts=verdicts, precision=self.guard.test_bits)

    def withdraw(self, questions: Question) -> None:
        self._outstanding -= 1

    # Hearing

    def update_posterior(
        self, questions: Question, offset: int, answers: Sequence[int] | Array
    ) -> None:
        answer, attempt, locator = answers[0], questions.attempt, self._locator
        at_once = self._outstanding
        self._outstanding -= 1
        if attempt is None:
            self.roles.append(Role.STEP)
            self.step_answers.append(answer)
            if isinstance(locator, PaperLocator):
                locator.add_step(answer)
            elif questions.dyadic:
                locator.add_step(questions.dyadic, answer)
            self._nats += locator.channel.capacity * _worth(at_once)
            return
        self.roles.append(Role.TEST)
        # The locator starts afresh after a check, and so has no use for its answers.
        if attempt.kind is not AttemptKind.CHECK and not questions.verdicts:
            self._test_answers.append((to_fraction(questions.points[0]), answer))

    def _hear_test_answers(self, attempt: Attempt) -> None:
        """Pass them on from left to right. As they come, each would cross the whole bracket."""
        locator = self.locator if self._test_answers else None
        if isinstance(locator, DyadicLocator):
            for x, answer in sorted(self._test_answers):
                locator.add_answer(x, answer, attempt.log2_width)
        self._test_answers = []

    def add_unrequested(self, x: BackendNumber, answer: int) -> None:
        self.locator.add_answer(to_fraction(x), answer)
        self.roles.append(Role.UNREQUESTED)

    def replay_run(self, plans: Sequence[Saved], answers: bytes) -> int:
        """Put steps by, unread. If a check follows them, the locator will never need them."""
        count = next((i for i, plan in enumerate(plans) if not plan or plan[0] != STEP), len(plans))
        if not count or isinstance(self._locator, PaperLocator):
            return 0
        self._count_steps_asked(count)
        self._unheard.append((self._coder, plans[:count], answers[:count]))
        self.roles += bytes([Role.STEP]) * count
        self.step_answers += answers[:count]
        return count

    def _hear_saved_steps(self) -> None:
        locator, unheard = self._locator, self._unheard
        assert isinstance(locator, DyadicLocator)
        self._unheard = []
        for coder, saved_plans, answers in unheard:
            for saved, answer in zip(saved_plans, answers, strict=True):
                point = coder.decode(self.read_plan(saved))
                if isinstance(x := self.guard.export_step(point), float):
                    self._float_answers.append(FloatAnswer(x, answer, is_step=True))
                locator.add_step(point, answer)
                self._nats += locator.channel.capacity

    def update_test(self, questions: Question, answers: Sequence[int] | Array) -> None:
        attempt, x, answer = questions.attempt, questions.points[0], answers[0]
        if attempt and questions.verdicts:
            attempt.count_screen(float(x), int(answer), questions.verdicts[answer])
            if attempt.has_passed_screen is not None:
                self._review()
            return
        if isinstance(x, float):
            self._float_answers.append(FloatAnswer(x, int(answer), is_step=attempt is None))
        if attempt:
            attempt.in_floats = isinstance(x, float)
            self._count_test_answer(attempt, questions.side, answer)

    def _count_test_answer(self, attempt: Attempt, side: int, answer: int) -> None:
        if isinstance(answer, Noted) and attempt.readings[side] is None:
            attempt.readings[side] = [one for one in answer.note if isinstance(one, Reading)]
        before = attempt.verdict(self.risk)
        attempt.count(side, int(answer), self.risk)
        passed = attempt.verdict(self.risk)
        if passed is None:
            return
        self._hear_test_answers(attempt)
        self._review()
        if before is not None:
            return
        if attempt.kind is AttemptKind.CHECK and passed:
            self._after_passed_check(attempt)
        elif attempt.kind is AttemptKind.CHECK:
            self._after_failed_check()
        elif attempt.kind is AttemptKind.CLAIM and not passed:
            self._after_failed_claim(in_floats=attempt.in_floats)

    def _after_passed_check(self, check: Attempt) -> None:
        self._locator.pass_check(check.bracket, Channel(check.terms.before, check.terms.after))
        resolved_nats = self._bits_resolved_by(check.bracket) * math.log(2)
        longest = _CHECK_INTERVAL_NATS + _CHECK_INTERVAL_SHARE * resolved_nats
        self._check_interval = max(_FIRST_CHECK_NATS, min(resolved_nats, longest))
        self._count_from_this_check()

    def _after_failed_check(self) -> None:
        """Drop the answers that may be artefacts of the working precision, and double it."""
        self._locator.return_to_last_check()
        self.guard.double()
        self._extend_default_budget(self._steps_asked - self._steps_at_check)
        self._count_from_this_check()

    def _count_from_this_check(self) -> None:
        self._unheard = []
        self._steps_at_check = self._steps_asked
        self._float_answers = []
        self._failed_claims = 0
        self._nats = self._next_claim = 0.0
        self._must_check = False

    def _after_failed_claim(self, *, in_floats: bool) -> None:
        locator = self.locator
        pause = _PAUSE_NATS * _PAUSE_GROWTH ** (len(self.attempts.failures) - 1)
        self._next_claim = self._nats + pause
        self._failed_claims += 1
        # One claim in ten fails by design, but seldom two in a row. Without this check, a quarter
        # of the short runs fail on an oracle that cancels.
        if self._failed_claims == 2 and not in_floats and self.guard.backend.unbounded:
            self._must_check = True
        elif isinstance(locator, DyadicLocator):
            uses_given_rates = not locator.has_dropped_rates
            if locator.doubt_rates() and self._given and uses_given_rates:
                # The default budget rested on the rates that have now been dropped.
                ratio = self._given.capacity / UNKNOWN_CAPACITY
                self._extend_default_budget(self.goal.budget * max(0.0, ratio - 1))

    # Which ending holds

    def finished(self) -> bool:
        if self._tested_ending or self.locator.sees_no_change:
            return True
        return not self.guard.backend.unbounded and self.ending() is not Ending.NO_BUDGET

    def ending(self) -> Ending:
        """Return why the run has stopped. While it could go on, that is for want of calls."""
        attempts = self.attempts
        if self._tested_ending:
            return self._tested_ending
        if self.locator.sees_no_change:
            return Ending.NO_CHANGE
        is_busy = attempts.open is not None or attempts.to_screen or attempts.to_probe
        if is_busy or self._outstanding or self.guard.backend.unbounded:
            return Ending.NO_BUDGET
        if not self._is_out_of_precision() or self._claim():
            return Ending.NO_BUDGET
        return ending_without_precision(attempts, self._steps_asked)

    def _review(self) -> None:
        self.attempts.review(self.goal.tolerance, self.risk, self._steps_asked)
        self._tested_ending = tested_ending(self.attempts, self.goal.tolerance)

    # Reading

    def read_plan(self, saved: Saved) -> Plan:
        return read_plan(saved, paper=isinstance(self._locator, PaperLocator))

    def read_point(self, value: object) -> BackendNumber:
        x = read_number(value, "at")  # type: ignore[arg-type]
        lo, hi = self.domain.ends
        point = self.guard.export(x)
        # An end that is no float is asked at the nearest float, which may lie outside.
        if not (lo <= x <= hi or point in (self.guard.export(lo), self.guard.export(hi))):
            raise ValueError(
                f"{argument('at', value)} is outside the range {brief(lo)} to {brief(hi)}"
            )
        return point

    def saved_point(self, x: BackendNumber) -> Saved:
        return exact_text(read_number(x, "at"))

    def read_answer(self, value: object, x: BackendNumber) -> int:
        return value if type(value) is Noted else read_answer(value)

    def restored_answer(self, saved: Saved) -> object:
        return restored_answer(saved)

    def flip(self, answer: Saved) -> Saved:
        return Noted(1 - answer, answer.note) if type(answer) is Noted else 1 - answer


def _given_channel(noise: Rational | NoisePair | None, increasing: bool) -> Channel | None:
    if noise is None:
        return None
    false_true, false_false = noise if isinstance(noise, tuple) else (noise, noise)
    if increasing:
        return Channel(float(false_true), float(1 - false_false))
    return Channel(float(false_false), float(1 - false_true))


def _worth(at_once: int) -> float:
    """Return the share of an answer's information that is left when so many are asked at once."""
    return 1 / math.sqrt(at_once)


def _stretch(bracket: Interval, share: float = _STRETCH_SHARE) -> Rational:
    stretch: Rational = bracket.width * Rational(share)
    return stretch
