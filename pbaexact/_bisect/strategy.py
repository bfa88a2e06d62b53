"""A run of `bisect`: narrow the posterior, confirm a bracket, and go round again if that fails."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from gmpy2 import mpz

from pbaexact._bisect import brackets
from pbaexact._bisect.attempt import Attempt, AttemptKind, EndsTrial, SideTests, Stall
from pbaexact._bisect.dyadic import Dyadic, magnitude
from pbaexact._bisect.export import Exporter
from pbaexact._bisect.history import History, Stop
from pbaexact._bisect.learning import Channel
from pbaexact._bisect.locators import Bracket, PaperLocator, ShortLocator
from pbaexact._bisect.plans import OPEN, STEP, TEST, RealPlan, read_plan, restored_answer
from pbaexact._bisect.problem import RealProblem
from pbaexact._bisect.rounding import Reading, watched_call
from pbaexact._bisect.tolerance import bracket_about
from pbaexact._engine.strategy import Array, Questions, Saved, Strategy
from pbaexact._numbers.backends import BackendNumber
from pbaexact._numbers.formatting import brief, exact_text
from pbaexact._numbers.parsing import read_answer, read_number, to_fraction
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.wording import argument
from pbaexact._state.document import Document
from pbaexact._state.encoding import Noted
from pbaexact._stats import betting

# The posterior's mass outside a bracket that is worth a claim. It halves with each failure.
_MASS_OUTSIDE = 0.1
_MASS_OUTSIDE_AT_LAST = 0.5  # when a fixed precision allows no more steps
# Nats to search on after a failure. They grow, since a misleading prior takes long to outweigh.
_FIRST_PAUSE, _PAUSE_GROWTH = 2, 1.6
# The guard bits see a run this far, about 60 digits. Checks come each time that it has doubled.
_FIRST_CHECK_NATS = 140
_STEADY_BITS = 40  # that the guard bits resolve at a triple root
_LEAST_PACE = 1 / 3  # of that at the steady rates; early rates seldom flatter an oracle so much
_NATS_BETWEEN_LOOKS = 0.05  # at whether a claim is due: a faint oracle's steps change little


@dataclass(slots=True)
class RealQuestion(Questions[BackendNumber]):
    """A step, at `dyadic` unless it is the paper's, or a test of an attempt's side."""

    dyadic: Dyadic | None = None
    worth: float = 1.0  # as a share of a step taken alone
    attempt: Attempt | None = None
    side: int = 0


class Narrowing(Strategy[BackendNumber, int, RealPlan, RealQuestion]):
    def __init__(self, problem: RealProblem) -> None:
        self.problem, self.locator = problem, problem.locator()
        self.history, self.exporter = History(problem.ends), Exporter(problem)
        self.steps = self._calls = self._issued = self._outstanding = 0
        self._steady: Channel | None = None  # the oracle as it was before precision could matter
        self._last = Dyadic(mpz(0), 0)  # the last step's point; a plan holds the way from it
        self._proposed: tuple[RealPlan, Dyadic] = (), self._last
        self._nats = self._next_look = self._allowance = 0.0
        self._next_check: float = _FIRST_CHECK_NATS
        self._checked: Attempt | None = None
        self._failed_claims = 0  # since the last check
        self._bounded = problem.backend is not None and not problem.backend.unbounded

    def set_goal(self, goal: Document) -> None:
        self.target = target = self.problem.target(goal)
        self.risk = 1 - target.confidence
        self.budget, self.expected_calls = target.budget, target.usual
        self._allowance = self._calls  # a new goal has a budget of its own
        self._allow(0)
        if isinstance(self.locator, ShortLocator) and not isinstance(self.problem.noise, Rational):
            self.locator.keep_inside(self.problem.margins(target.tolerance))
        if self.problem.backend is None:
            self.exporter.float_sizes = target.float_sizes
        self.history.review(target.tolerance, self.risk)

    def _allow(self, calls: float) -> None:
        """The default budget is for steps taken one at a time, and none taken back."""
        self._allowance += calls
        if self.target.maxfev is None:
            self.budget = self.target.budget + math.ceil(self._allowance)

    def finished(self) -> bool:
        return bool(self.history.ending or self.locator.sees_no_change) or (
            self._bounded and self.ending() is not None
        )

    def ending(self) -> Stop | None:
        history = self.history
        if self.locator.sees_no_change and not history.ending:
            return Stop.NO_CHANGE
        busy = history.open is not None or history.rounding or self._outstanding
        if history.ending or busy or not self._is_spent() or self._last_claim():
            return history.ending
        if not (history.failures and history.failures[-1].steps == self.steps):
            return Stop.NO_PRECISION
        at_bound = history.failures[-1].failed_at(self.problem.ends) is not None
        return Stop.AT_BOUND if at_bound else Stop.UNCONFIRMED

    def _is_spent(self) -> bool:
        if not self._bounded:
            return False
        if isinstance(self.locator, PaperLocator):
            return self.locator.query() is None
        size = max(self.exporter.log2_size, magnitude(median := self.locator.median()))
        return self.locator.log2_width() < size - self.exporter.significant_bits(median)

    def propose(self, count: int) -> RealPlan | None:
        history, locator = self.history, self.locator
        if history.open is not None:
            return TEST, history.open, int(history.attempts[history.open].next_side(self.risk))
        if history.rounding and not history.ending:
            return self._opening(
                AttemptKind.PROBE, brackets.to_probe(history.rounding, self.problem.ends)
            )
        if isinstance(locator, PaperLocator):
            if self._outstanding:
                return None
            plan: RealPlan = (STEP,)
            log2_size, log2_width = self.exporter.log2_size, locator.log2_width()
        else:
            width = count + self._outstanding
            point, last = locator.query(self._issued, width), self._last
            plan = STEP, int(point.mantissa - last.at(point.exponent)), point.exponent
            self._proposed = plan, point  # so that `issue` need not add the long numbers again
            log2_size = point.mantissa.bit_length() + point.exponent
            log2_width = locator.belief.log2_width if width == 1 else locator.log2_width()
        if self._bounded and self._is_spent():
            return self._last_claim()
        if history.ending:
            return plan
        if self._nats >= self._next_check:
            return self._opening(AttemptKind.CHECK, brackets.to_check(locator, self.problem.ends))
        # Even a flat posterior of four times the tolerance has most of its mass outside.
        near = log2_width <= self.target.tolerance.log2_at(log2_size) + 2
        if near and self._nats >= self._next_look:
            return self._claim(_MASS_OUTSIDE / 2 ** len(history.failures)) or plan
        return plan

    def _last_claim(self) -> RealPlan | None:
        attempts = self.history.attempts
        if attempts and attempts[-1].steps == self.steps:
            return None
        return self._claim(_MASS_OUTSIDE_AT_LAST)

    def _claim(self, allowed: float) -> RealPlan | None:
        bracket = brackets.to_claim(
            self.problem, self.locator, self.exporter, self.target.tolerance
        )
        if bracket is None or self.locator.mass_outside(bracket) > allowed:
            return None
        return self._opening(AttemptKind.CLAIM, bracket)

    def _opening(self, kind: AttemptKind, bracket: Bracket) -> RealPlan:
        channel, (left, right) = self.locator.channel, map(exact_text, bracket)
        side = betting.toss(left, len(self.history.attempts), 0.5)
        return OPEN, kind.value, left, right, channel.below, channel.above, int(side)

    def issue(self, plan: RealPlan) -> RealQuestion:
        self._outstanding += 1
        if plan[0] == STEP:
            return self._step(plan)
        if plan[0] == TEST:
            return self._test(self.history.attempts[plan[1]], plan[2])
        _, kind, left, right, below, above, side = plan
        bracket = Bracket(read_number(left, "left"), read_number(right, "right"))
        if not self.problem.ends.left <= bracket.left < bracket.right <= self.problem.ends.right:
            raise ValueError("a bracket is empty, or is outside the range")
        self.exporter.resolve(magnitude(bracket.right - bracket.left), magnitude(bracket.right))
        start = AttemptKind(kind), bracket, self.locator.median(), self.steps, self._nats
        noise = self.problem.noise
        stake = self.history.stake(AttemptKind(kind), trial=not isinstance(noise, Rational))
        attempt: Attempt
        if isinstance(noise, Rational):
            attempt = SideTests(*start).begin(stake, noise)
        elif kind == AttemptKind.CHECK and self._has_stalled():
            attempt = Stall(*start)
        else:
            attempt = EndsTrial(*start).begin(stake, below, above, left)
        self.history.attempts.append(attempt)
        self.history.review(self.target.tolerance, self.risk)
        return self._test(attempt, side)

    def _has_stalled(self) -> bool:
        """Learned rates take an oracle's rounding errors for noise, and stop narrowing."""
        size = max(self.exporter.log2_size, magnitude(self.locator.median()))
        resolved = (size - self.locator.log2_width()) * math.log(2)
        return self._steady is not None and resolved < _LEAST_PACE * self._nats

    def _step(self, plan: RealPlan) -> RealQuestion:
        exporter, locator = self.exporter, self.locator
        if isinstance(locator, PaperLocator):
            x, point = locator.engine.ask(), None
            if type(x) is not float:
                exporter.resolve(locator.log2_width())
        else:
            (_, way, exponent), (proposed, point) = plan, self._proposed
            if plan is not proposed:
                point = Dyadic(self._last.at(exponent) + way, exponent)
            self._last = point
            length = point.mantissa.bit_length()
            if length > exporter.depth or exporter.log2_size - exponent > exporter.depth:
                exporter.resolve(exponent, length + exponent)
            x = exporter.query(point)
            if not self._steady and exponent < exporter.log2_size - _STEADY_BITS:
                self._steady = locator.channel
        self._issued += 1
        if self._nats >= self._next_look:
            self._next_look = self._nats + _NATS_BETWEEN_LOOKS
        question = RealQuestion((x,), point, precision=exporter.precision(), binding=False)
        if self._outstanding > 1:
            # Steps taken at once tell about as much as the square root of their number.
            question.worth = self._outstanding**-0.5
            self._allow(1 - question.worth)
        return question

    def _test(self, attempt: Attempt, side: int) -> RealQuestion:
        end, x = attempt.ends[side], self.exporter.number(attempt.bracket[side])
        bits = self.exporter.precision(testing=True)
        end.asked += 1
        self._allow(1 - self._outstanding**-0.5)
        unread = type(x) is not float and end.readings is None and attempt.kind is AttemptKind.CLAIM
        watcher = partial(watched_call, bits) if unread else None
        return RealQuestion((x,), attempt=attempt, side=side, precision=bits, watcher=watcher)

    def update_posterior(
        self, questions: RealQuestion, offset: int, answers: Sequence[int] | Array
    ) -> None:
        self._outstanding -= 1
        self._calls += 1
        answer, locator = answers[0] ^ self.problem.inverted, self.locator
        if attempt := questions.attempt:
            log2_width = magnitude(attempt.bracket.right - attempt.bracket.left)
            locator.hear(attempt.bracket[questions.side], answer, log2_width)
            return
        if isinstance(locator, ShortLocator):
            locator.step(questions.dyadic, answer)  # type: ignore[arg-type]
        else:
            locator.engine.tell(bool(answers[0]))
        self.steps += 1
        self._nats += questions.worth * (self._steady or locator.channel).capacity

    def update_test(self, questions: RealQuestion, answers: Sequence[int] | Array) -> None:
        if (attempt := questions.attempt) is None:
            return
        end, told = attempt.ends[questions.side], answers[0]
        if isinstance(told, Noted) and end.readings is None:
            end.readings = [Reading(*one) for one in told.note]  # type: ignore[misc]
        undecided = attempt.verdict(self.risk) is None
        attempt.count(questions.side, told ^ self.problem.inverted, self.risk)
        if undecided and (passed := attempt.verdict(self.risk)) is not None:
            self.history.review(self.target.tolerance, self.risk)
            if attempt.kind is AttemptKind.CHECK:
                self._after_check(attempt, passed)
            elif attempt.kind is AttemptKind.CLAIM and not passed:
                self._after_failed_claim(precision_matters=type(questions.points[0]) is not float)

    def _after_check(self, check: Attempt, passed: bool) -> None:
        self._failed_claims = 0
        if passed:
            self._checked = check
        elif not self.history.ending:
            self._restart(check)
        self._next_check = max(_FIRST_CHECK_NATS, 2 * self._nats)

    def _restart(self, check: Attempt) -> None:
        """Drop the answers that may be artefacts of the precision, and raise it."""
        kept, steps, nats = self.problem.ends, 0, 0.0
        if isinstance(check, Stall):
            size = max(self.exporter.log2_size, magnitude(check.centre))
            kept = bracket_about(check.centre, Rational(2) ** (size - _STEADY_BITS), kept)
        elif self._checked:
            kept, steps, nats = self._checked.bracket, self._checked.steps, self._checked.nats
        self.locator.forget(kept, steps)
        self._allow(self.steps - steps)
        self._nats = self._next_look = nats
        self.exporter.multiple *= 2
        self.exporter.doubt, self._steady = 0, None

    def _after_failed_claim(self, *, precision_matters: bool) -> None:
        pause = _FIRST_PAUSE * _PAUSE_GROWTH ** (len(self.history.failures) - 1)
        self._next_look, self.exporter.doubt = self._nats + pause, 1
        self._failed_claims += 1
        if self._failed_claims == 2:  # one in ten fails by design, but seldom two in a row
            if precision_matters and not self._bounded:
                self._next_check = 0
            if isinstance(self.problem.noise, tuple) and isinstance(self.locator, ShortLocator):
                self.locator.start_learning()

    def add_unrequested(self, x: BackendNumber, answer: int) -> None:
        if isinstance(self.locator, PaperLocator):
            raise ValueError(
                f"at={brief(x)} is not an open question, and backend={str(self.problem.backend)!r} "
                "asks only at the paper's queries; backend='auto' takes answers anywhere"
            )
        self.locator.hear(to_fraction(x), answer ^ self.problem.inverted, self.locator.log2_width())

    def read_plan(self, saved: Saved) -> RealPlan:
        return read_plan(saved, paper=isinstance(self.locator, PaperLocator))

    def read_point(self, value: object) -> BackendNumber:
        x, (lo, hi) = read_number(value, "at"), self.problem.ends  # type: ignore[arg-type]
        point = self.exporter.number(x)
        if not (lo <= x <= hi or point in map(self.exporter.number, (lo, hi))):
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
