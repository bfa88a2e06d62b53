"""What `find_root` asks next, and which ending holds.

A success depends only on the logged plans and their values, through `interval.py`. The fit decides
where to ask, when to give up, and the estimate within the interval.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pbaexact._engine.result import Status, Verdict
from pbaexact._engine.strategy import Array, Questions, Saved, Strategy
from pbaexact._numbers.arrays import Floats
from pbaexact._numbers.parsing import Number, read_count, read_number
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.wording import argument, setting, shown
from pbaexact._roots import messages
from pbaexact._roots.design import Design, Round, contrary_sites, has_scanned
from pbaexact._roots.domain import LARGEST, Domain, Goal, Pair
from pbaexact._roots.fit import Fit
from pbaexact._roots.interval import BET_LIMIT, ConfidenceSequence, RootPlan
from pbaexact._roots.messages import Ending
from pbaexact._roots.noise import Noise
from pbaexact._roots.outliers import OUTLIER
from pbaexact._roots.published import SAMPLERS
from pbaexact._roots.samples import Samples
from pbaexact._state.document import Document

# A plan has at most this many calls, which bounds the memory that it takes.
MAX_PLAN_CALLS = 1 << 19


@dataclass(slots=True)
class RootQuestions(Questions[float]):
    """The points of a plan, as the oracle gets them."""

    plan: RootPlan


class _Told(NamedTuple):
    """The values of a plan's calls from number `offset` on."""

    plan: RootPlan
    offset: int
    values: Sequence[float] | Array


def _points_in_turn(plan: RootPlan, start: int, stop: int) -> Floats:
    """Return the points of a plan's calls from number `start` up to `stop`."""
    first = start % len(plan.points)
    turns = (stop - start) // len(plan.points) + 2
    return np.array([plan.points]).repeat(turns, axis=0).ravel()[first : first + stop - start]


class RootStrategy(Strategy[float, float, RootPlan, RootQuestions]):
    """Joins the values (`samples.py`), the interval, the fit and the choice of points."""

    def __init__(
        self,
        domain: Domain,
        target: float,
        increasing: bool | None,
        y_range: Pair | None,
        method: str,
    ) -> None:
        self.rounds = 0
        self._domain = domain
        self._target = target
        self._least, self._most = y_range or (-math.inf, math.inf)
        self._samples = Samples(y_range and (y_range[0] - target, y_range[1] - target))
        # Both directions are searched at once, so the log does not flip the values.
        self.sequence = ConfidenceSequence(domain, self._samples, increasing)
        self._published = SAMPLERS[method](domain, self._samples) if method in SAMPLERS else None
        self._told: list[_Told] = []
        self._issued = 0
        self._latest_fit: Fit | None = None
        self._finished: bool | None = None
        # With this goal and so many calls, a file of version 1 had succeeded with any bracket.
        self._any_width_at: tuple[Goal, int] | None = None

    def set_goal(self, goal: Document) -> None:
        arguments = dict(goal)
        evidence = arguments.pop("evidence", None)
        self._goal = Goal(**arguments)
        self.budget = self.expected_calls = self._goal.maxfev
        self.sequence.set_risk(1 - self._goal.confidence)
        self._latest_fit = self._finished = None
        if evidence:
            self._inherit(**evidence)

    def _inherit(
        self, rising: Saved, falling: Saved, above: bool, below: bool, any_width: bool
    ) -> None:
        """Take up the evidence with which a migrated file ends."""
        spans = []
        for saved in rising, falling:
            span = None
            if saved is not None:
                left, right = map(self.read_point, saved)
                span = float(left), float(right)
            spans.append(span)
        self.sequence.inherit(spans[0], spans[1], bool(above), bool(below))
        if any_width:
            self._any_width_at = self._goal, self._samples.calls

    def _accepts_any_width(self) -> bool:
        return self._any_width_at == (self._goal, self._samples.calls)

    @property
    def _fit(self) -> Fit:
        """The fit to all the values that have been counted. It needs two sites."""
        if self._latest_fit is None:
            noise = Noise(self._samples, self.sequence.risk)
            self._latest_fit = Fit(self._domain, noise, self.sequence.increasing)
        return self._latest_fit

    # Asking.

    def propose(self, count: int) -> RootPlan | None:
        room = self._goal.maxfev - self._issued
        if room <= 0:
            return None
        wanted = self._next_round(count)
        points = wanted.points
        calls = wanted.calls
        if calls >= len(points):
            calls -= calls % len(points)  # Each point then gets as many calls as the others.
        if outstanding := self._issued - self._samples.calls:
            # While a round is still out, idle workers only top it up, each at another point.
            calls -= outstanding
            turn = self.rounds % len(points)
            points = points[turn:] + points[:turn]
        calls = int(min(max(calls, count), room, MAX_PLAN_CALLS))
        points = list(map(self._domain.nearest, points[:calls]))
        if len(self._samples.sites) < 2:
            return RootPlan(points, [0.0] * len(points), calls)
        return self._plan(points, wanted.bets(points) if wanted.bets else None, calls)

    def _next_round(self, idle: int) -> Round:
        domain, goal, samples = self._domain, self._goal, self._samples
        if len(samples.sites) < 2:
            # The first two points take turns until both have answered.
            left, right = domain.axis.start
            points = [left, right] if self._issued % 2 == 0 else [right, left]
            return Round(points, calls=2 - self._issued)
        if self._published and (median := self._published_median()) is not None:
            x = domain.nearest(median)
            return Round([x], self._published.calls_at(x, goal), self._fit.fitted_bets)
        design = Design(domain, goal, samples, self.sequence, self._fit, idle, self._issued)
        return design.next_round()

    def _published_median(self) -> float | None:
        """Return a published sampler's median where it applies: with noise, and once bracketed."""
        if not self._published or not self.sequence.evidence.bracketed or self._fit.sharp:
            return None
        return self._published.median(self._fit.direction, self._goal)

    def _plan(self, points: list[float], bets: list[float] | None, calls: int) -> RootPlan:
        """Return a plan with these bets, as far as the guarantee allows them."""
        fit, samples = self._fit, self._samples
        scale = fit.noise.scale
        cap = OUTLIER * scale if fit.noise.clipped else None
        tie = 0
        if bets is None:
            bets = [0.0] * len(points)
        elif samples.bounds:
            # No value within the bounds may lose more than the limit, or its loss would be clipped.
            drop, rise = (max(abs(bound), 1e-300) for bound in samples.bounds)
            bets = [min(max(bet, -BET_LIMIT / rise), BET_LIMIT / drop) for bet in bets]
        elif fit.sharp and not (samples.noisy or fit.lost):
            # Without noise the sign says all, however small the value is.
            tie = fit.direction
            bets = [(tie if x >= fit.right else -tie) / scale for x in points]
        bets = [min(max(bet, -1e300), 1e300) for bet in bets]
        return RootPlan(points, bets, calls, scale, cap, tie, None if fit.lost else fit.estimate)

    def issue(self, plan: RootPlan) -> RootQuestions:
        points = _points_in_turn(plan, 0, plan.calls)
        self._issued += plan.calls
        self.rounds += 1
        asked = points.astype(np.int64) if self._domain.integer else points
        return RootQuestions(asked, plan, binding=any(plan.bets))

    def withdraw(self, questions: RootQuestions) -> None:
        self._issued -= len(questions)
        self.rounds -= 1

    # Hearing.

    def update_posterior(
        self, questions: RootQuestions, offset: int, answers: Sequence[float] | Array
    ) -> None:
        self._told.append(_Told(questions.plan, offset, answers))

    def update_test(self, questions: RootQuestions, answers: Sequence[float] | Array) -> None:
        plan = questions.plan
        all_answers = np.asarray(answers)
        for turn, (x, bet) in enumerate(zip(plan.points, plan.bets, strict=True)):
            values = all_answers[turn :: len(plan.points)].clip(-LARGEST, LARGEST)
            values -= self._target
            self.sequence.add(plan, x, bet, values)
            if self._published:
                self._published.add(x, values)
        self._latest_fit = self._finished = None

    def add_unrequested(self, x: float, answer: float) -> None:
        questions = self.issue(RootPlan([float(x)], [0.0], 1))
        self.update_posterior(questions, 0, [answer])
        self.update_test(questions, [answer])

    def samples(self) -> tuple[Floats, Floats]:
        """Return the points and their values, in the order of their arrival."""
        told = self._told
        xs = [_points_in_turn(plan, offset, offset + len(values)) for plan, offset, values in told]
        return np.concatenate([[], *xs]), np.concatenate([[], *(part.values for part in told)])

    # Ending.

    def finished(self) -> bool:
        if self._finished is None:
            has_fit = len(self._samples.sites) > 1
            self._finished = has_fit and (self._is_pinned_down() or self._gives_up())
        return self._finished

    def _is_pinned_down(self) -> bool:
        """Return whether the root is bracketed as closely as is wanted, or as floats allow."""
        domain, goal, samples = self._domain, self._goal, self._samples
        if self._accepts_any_width():
            return self.sequence.declared.bracketed
        if not goal.xtol:
            # Only the whole budget can show that rare noise is absent.
            if not samples.noisy:
                return False
            # The interval's ends are sites, so this spares most runs the work of finding it.
            closest = min(b.x - a.x for a, b in zip(samples.sites, samples.sites[1:], strict=False))
            if closest > 2 * domain.tolerance(goal, max(-samples.sites[0].x, samples.sites[-1].x)):
                return False
        if not self.sequence.declared.bracketed:
            return False
        return domain.is_narrow(goal, *self.sequence.interval())

    def _gives_up(self) -> bool:
        """Return whether more calls would hardly find a root in the range."""
        if not self._fit.lost:
            return False
        evidence, declared = self.sequence.evidence, self.sequence.declared
        on_one_side = evidence.above != evidence.below
        if not evidence.may_cross:
            # There is no root, unless f is a hump that crosses between the ends.
            return on_one_side and not contrary_sites(self._samples.sites)
        if not declared.may_cross:
            return evidence.bracketed  # f crosses against the declared direction.
        # The root may be at one end, or beyond it, and that end is pinned down.
        return (
            on_one_side
            and not (evidence.rising and evidence.falling)
            and has_scanned(self._samples, self._goal)
            and self._domain.is_narrow(self._goal, *self.sequence.interval())
        )

    def _ending(self) -> Ending:
        """Return the ending of a search that is done."""
        evidence, declared = self.sequence.evidence, self.sequence.declared
        if declared.bracketed:
            return self._ending_with_bracket()
        if declared.may_cross or (evidence.may_cross and not evidence.bracketed):
            return self._ending_in_doubt()
        if evidence.bracketed:
            return Ending.WRONG_DIRECTION
        if not ((evidence.above or evidence.below) and self._fit.lost):
            return Ending.NO_SINGLE_CROSSING
        return Ending.MAY_CROSS_BETWEEN if contrary_sites(self._samples.sites) else Ending.NO_ROOT

    def _ending_with_bracket(self) -> Ending:
        """Return the ending when the range is known to hold a crossing."""
        domain, goal = self._domain, self._goal
        left, right = self.sequence.interval()
        narrow = domain.is_narrow(goal, left, right)
        if self.sequence.holds_a_pole():
            return Ending.POLE
        if goal.xtol is None:
            is_close = narrow or domain.is_within_half(left, right) or self._accepts_any_width()
            return Ending.WITHIN_HALF if is_close else Ending.OVER_HALF
        if not narrow:
            return Ending.XTOL_NOT_REACHED
        if not domain.integer and right - left > 2 * goal.xtol:
            return Ending.FLOATS_EXHAUSTED
        return Ending.WITHIN_XTOL

    def _ending_in_doubt(self) -> Ending:
        """Return the ending when neither a crossing nor its absence has been refuted."""
        samples, sites, evidence = self._samples, self._samples.sites, self.sequence.evidence
        if samples.constant and samples.calls > 1:
            return Ending.CONSTANT
        if len(sites) > 1 and self._fit.lost:
            if not samples.noisy and 0 in (sites[0].mean, sites[-1].mean):
                return Ending.TOUCHES_AT_END
            if self.sequence.interval() == self._domain.ends:
                return Ending.NO_CROSSING_SEEN
        if evidence.above and evidence.below:
            return Ending.TOO_FEW_CALLS
        if self.finished():
            return Ending.AT_END
        is_endless = math.isinf(getattr(self._domain, self._open_end()))
        return Ending.UNBOUNDED if is_endless else Ending.MAY_BE_BEYOND_END

    def _open_end(self) -> str:
        """Return the name of the end beyond which the root may lie."""
        is_rising = len(self._samples.sites) < 2 or self._fit.direction > 0
        return "lo" if self.sequence.evidence.above == is_rising else "hi"

    def verdict(self, done: bool) -> Verdict[float]:
        domain, goal, samples = self._domain, self._goal, self._samples
        ending = self._ending() if done else Ending.UNFINISHED
        left, right = self.sequence.interval()
        if domain.integer and (left > domain.ends[0] or self.sequence.declared.bracketed):
            left += 1  # The mean at the left end itself falls short of the target.
        x = min(max(self._estimate(ending), left), right)
        if ending is Ending.WITHIN_XTOL and goal.xtol:
            # The message promises that all of the interval is within xtol of x.
            xtol = math.floor(goal.xtol) if domain.integer else goal.xtol
            x = min(max(x, right - xtol), left + xtol)

        status, message = messages.describe(ending, self._facts(right - left))
        if (status is Status.CONVERGED or self.finished()) and not samples.declared_bounds:
            if not samples.noisy:
                message += f". {messages.note_on_no_noise()}"
            if samples.calls < goal.maxfev:
                message += f". {messages.note_on_early_stop(samples.calls, goal.confidence)}"
        # An infinite end was asked at a finite limit.
        left = domain.lo if left == domain.ends[0] else left
        right = domain.hi if right == domain.ends[1] else right
        interval = domain.reported(left), domain.reported(right)
        return Verdict(domain.reported(x), interval, status, message)

    def _estimate(self, ending: Ending) -> float:
        """Return the best guess at the root, which may lie outside the interval."""
        sites, axis = self._samples.sites, self._domain.axis
        if len(sites) < 2:
            return axis.between(*axis.start, 0.5)
        if ending in (Ending.NO_ROOT, Ending.TOUCHES_AT_END):
            return min(sites[0], sites[-1], key=lambda site: abs(site.mean)).x
        if self._fit.hits_target:
            return self._fit.right
        median = self._published_median()
        return self._fit.estimate if median is None else median

    def standard_error(self, verdict: Verdict[float]) -> float:
        """Return the root mean square of the distances from x to the ends of the fit's error bar.

        Two of them never reach beyond the interval, and they span it while no crossing shows.
        """
        x, (left, right) = verdict.x, verdict.interval
        at_most = max(x - left, right - x) / 2
        if len(self._samples.sites) < 2 or self._fit.lost:
            return at_most
        low, high = map(self._domain.reported, self._fit.error_bar())
        return min(math.hypot(x - low, high - x) / math.sqrt(2), at_most)

    def _facts(self, width: float) -> messages.Facts:
        sites, above = self._samples.sites, self.sequence.evidence.above
        contrary = contrary_sites(sites) if sites else []
        return messages.Facts(
            goal=self._goal,
            target=self._target,
            increasing=self.sequence.increasing,
            calls=self._samples.calls,
            points=[site.x for site in sites],
            first_mean=sites[0].mean + self._target if sites else math.nan,
            width=width,
            above=above,
            open_end=self._open_end(),
            contrary_point=contrary[0].x if contrary else None,
        )

    # Reading what comes from a file or from the user.

    def read_plan(self, saved: Saved) -> RootPlan:
        points, bets, calls, scale, cap, tie, estimate = saved
        numbers = np.array([*bets, scale, cap or 0, estimate or 0], float)
        if not (0 < len(points) == len(bets) and np.isfinite(numbers).all()):
            raise ValueError("a plan needs one finite bet for each of its points")
        if scale < 0 or (cap is not None and cap <= 0) or tie not in (-1, 0, 1):
            raise ValueError("a plan's scale, cap or tie is out of range")
        return RootPlan(
            [float(self.read_point(x)) for x in points],
            list(map(float, bets)),
            read_count(calls, "calls", len(points), MAX_PLAN_CALLS),
            float(scale),
            None if cap is None else float(cap),
            int(tie),
            None if estimate is None else float(estimate),
        )

    def read_point(self, value: object) -> float:
        domain = self._domain
        number: Number = value  # type: ignore[assignment]
        x = value if type(value) is float else _to_float(read_number(number, "at"))
        if not math.isfinite(x) or domain.nearest(x) != x:
            kind = "a whole number from" if domain.integer else "from"
            lo, hi = setting("lo", str(domain.lo)), setting("hi", str(domain.hi))
            raise ValueError(f"{argument('at', value)} must be {kind} {lo} to {hi}")
        return domain.reported(x)

    def read_answer(self, value: Saved, x: float) -> float:
        """Return a value of f as a float. Booleans count as 0 and 1."""
        if isinstance(value, float) and self._least <= value <= self._most:
            return value
        x = self._domain.reported(x)
        if np.ma.is_masked(value):
            raise ValueError(f"f(x) at x={x} is masked, which is not a number")
        if isinstance(value, np.ndarray | np.generic) and value.size == 1:
            value = value.item()
        if isinstance(value, float | int):
            number = _to_float(value)
        elif np.ndim(value) == 0 and value in (math.inf, -math.inf):
            number = float(value)
        else:
            number = _to_float(read_number(value, f"f({x})"))
        if math.isnan(number):
            raise ValueError(f"f(x)={shown(value)} at x={x} is not a number")
        if not self._least <= number <= self._most:
            y_range = self._least, self._most
            raise ValueError(f"f(x)={shown(value)} at x={x} is outside y_range={y_range}")
        return number

    def read_answers(
        self, values: Sequence[object] | Array, questions: RootQuestions, offset: int
    ) -> Sequence[float] | Array:
        if type(values) is np.ndarray and values.dtype.kind in "biuf":
            floats = values.astype(float, copy=False)
            if self._least <= floats.min() and floats.max() <= self._most:
                return floats
        return super().read_answers(values, questions, offset)


def _to_float(number: Rational | float) -> float:
    """Return a number as a float. Past the limit, only its sign counts."""
    if number > LARGEST:
        return math.inf
    if number < -LARGEST:
        return -math.inf
    return float(number)
