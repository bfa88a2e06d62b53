"""What to ask next, and whether the search is over.

Success depends on the logged bets and answers alone. The locator decides when to bet.
"""

import math
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import chain, cycle, islice
from typing import Generic, NamedTuple

from pbaexact._changepoint.binary import BinaryEvidence
from pbaexact._changepoint.candidates import Candidates
from pbaexact._changepoint.endings import (
    Conclusion,
    Ending,
    Goal,
    inherited,
    share_of_allowance,
    without_success,
)
from pbaexact._changepoint.locator import Locator
from pbaexact._changepoint.measured import MeasuredEvidence
from pbaexact._changepoint.posterior import RISE, Posterior
from pbaexact._changepoint.tally import SKIP, Outcome, Tally, read_measurement, read_yes_or_no
from pbaexact._changepoint.trials import Bet, Claim, Forecast, Trials
from pbaexact._engine.strategy import Array, PointT, Questions, Saved, Strategy
from pbaexact._numbers.parsing import NoisePair
from pbaexact._state.document import Document
from pbaexact._stats.betting import toss
from pbaexact._stats.rates import GOLDEN

# A trial starts once the leader is likelier than not. Its stake is the leader's chance, but always
# leaves something in the purse for another leader.
_LEAD_TO_BET = 0.5
_MOST_STAKE = 0.999
# Where an answer tells little, a query is repeated until it is worth this many nats. So the time
# of a call does not grow in a long run. One plan adds at most this share to the answers.
_NATS_PER_PLAN = 0.1
_MOST_GROWTH_PER_PLAN = 1 / 16
# This share of the calls may look for other changes. Without looks after a success, a second change
# is mostly overlooked. Without them in a long run, a gradual rise takes 2.7 times the calls.
_SHARE_OF_LOOKS = 1 / 3
# This share of the retries is followed by a question that is no toss. If every other call skips,
# tosses and retries would else take turns for ever, and no first try would get an answer.
_SHARE_OF_PAUSES = 1 / 3


class PlanKind(StrEnum):
    LOCATE = "locate"
    LOOK = "look"  # It looks for another change, on either side of the leader.
    TRIAL = "trial"
    RETRY = "retry"  # It asks again where a toss met a skip.


class Plan(NamedTuple):
    kind: PlanKind
    candidates: tuple[int, ...]
    bet: Bet | None = None


@dataclass(slots=True)
class PlannedQuestions(Questions[PointT]):
    plan: Plan
    answered: int = 0


class ChangeStrategy(Strategy[PointT, Outcome, Plan, PlannedQuestions[PointT]], Generic[PointT]):
    """The search. Inside, a candidate is an integer, and answers rise at the change."""

    def __init__(
        self,
        candidates: Candidates[PointT],
        noise: NoisePair | None,
        increasing: bool,
        measure: bool,
    ) -> None:
        self.candidates = candidates
        self.noise = noise if increasing or noise is None else (noise[1], noise[0])
        self.increasing = increasing
        self.measure = measure
        self.tally = Tally(candidates.new_space())
        self.history: list[tuple[int, Outcome]] = []
        self._trials = Trials()
        self._asked: Counter[PlanKind] = Counter()
        self._outstanding: Counter[int] = Counter()
        self._partly_answered_plans = 0
        self._is_retrying = False
        self._has_just_asked = False
        self._last_kind = PlanKind.LOCATE
        # Tosses depend on the answers too, or all runs of one problem would share them.
        self._digest = 0
        # A migrated file may end with an ending and its goal. It stands until the next answer.
        self._inherited: tuple[Ending, Goal] | None = None

    def set_goal(self, goal: Document) -> None:
        arguments = dict(goal)
        ending = arguments.pop("ending", None)
        self.goal = Goal(**arguments)
        if ending is not None:
            self._inherited = Ending(ending), self.goal
        self.budget = math.inf if self.goal.maxfev is None else self.goal.maxfev
        self.expected_calls = self.goal.maxfev
        self._has_just_asked = False
        self._forget_beliefs()

    @cached_property
    def locator(self) -> Locator:
        if self.measure:
            return Locator(self.tally, MeasuredEvidence(self.tally, self.goal.min_step))
        return Locator(self.tally, BinaryEvidence(self.tally, self.noise))

    def _forget_beliefs(self) -> None:
        vars(self).pop("locator", None)

    # Whether the search is over.

    def confirmed(self, risk: float) -> Claim | None:
        """Return the claim that has won its trial, if any.

        The answers must also be higher where it says. So an oracle that never errs is never
        misread, even after a run of unlucky tosses.
        """
        for claim in self._trials.passed(risk):
            if all(self.tally.is_higher(*pair) for pair in claim.pairs(self.tally.space).values()):
                return claim
        return None

    def conclusion(self, goal: Goal) -> Conclusion | None:
        """Return what the answers settle, if anything."""
        if claim := self.confirmed(goal.risk):
            x = claim.leader
            is_inherited = self._inherited is not None
            return Conclusion(Ending.CONFIRMED, x, x, x, claim.excused, is_inherited=is_inherited)
        return self._inherited_conclusion(goal) or without_success(self.locator, goal)

    def _inherited_conclusion(self, goal: Goal) -> Conclusion | None:
        if self._inherited is None:
            return None
        ending, old_goal = self._inherited
        if goal.confidence > old_goal.confidence or goal.min_step != old_goal.min_step:
            return None
        return inherited(ending, self.locator, goal)

    def _last_look(self, conclusion: Conclusion) -> int | None:
        """Return a query that is worth a call before the run ends.

        It looks for another change beside a confirmed one, or for an end of a gradual rise.
        """
        cost = self._asked[PlanKind.LOOK] + self.goal.setup_cost
        if conclusion.is_inherited or cost >= _SHARE_OF_LOOKS * self._asked.total():
            return None
        if conclusion.ending is Ending.GRADUAL:
            side = self.locator.sides(conclusion.x)[self._asked.total() % 2]
            return self._most_telling(side.outermost or side.beyond)
        if conclusion.ending is Ending.CONFIRMED:
            sides = self.locator.sides(conclusion.x)
            for side, end in zip(sides, self.tally.space.ends, strict=True):
                # Any further rise shows at the far end.
                if side.is_in_doubt and self._can_ask(end):
                    return end
        return None

    def _can_ask(self, candidate: int) -> bool:
        is_in_reach = self.tally.space.within_reach(candidate) == candidate
        return is_in_reach and candidate not in self.tally.blocked

    def is_over(self, goal: Goal) -> bool:
        conclusion = self.conclusion(goal)
        return conclusion is not None and self._last_look(conclusion) is None

    def finished(self) -> bool:
        # Where a batch is cut depends on the clock, so a verdict waits for the batch's end. And
        # to ask a question never ends a search, although a new site can shift the posterior.
        if self._partly_answered_plans or self._has_just_asked:
            return False
        return self.is_over(self.goal)

    # What to ask next.

    def propose(self, count: int) -> Plan | None:
        outstanding = self._outstanding.total()
        conclusion = self.conclusion(self.goal)
        last_look = self._last_look(conclusion) if conclusion else None
        if outstanding and conclusion and last_look is None:
            return None
        if self._trials.to_retry and not self._is_retrying:
            return Plan(PlanKind.RETRY, tuple(self._trials.to_retry))
        if last_look is not None:
            return Plan(PlanKind.LOOK, (last_look,))
        if (end := self._end_to_check()) is not None:
            return Plan(PlanKind.LOCATE, (end,))
        size = self._repeats()
        if (query := self._look_in_a_long_run()) is not None:
            return Plan(PlanKind.LOOK, (query,) * size)
        is_pause = self._last_kind is PlanKind.RETRY and self._uniform() < _SHARE_OF_PAUSES
        if not is_pause and (bet := self._bet()):
            return Plan(PlanKind.TRIAL, self._tossed_queries(bet, size), bet)
        query = self._locating_query(outstanding + count)
        return Plan(PlanKind.LOCATE, self._in_turns(query, size))

    def _in_turns(self, query: int, count: int) -> tuple[int, ...]:
        """Return so many repeats of the query, in turns with the last other candidate asked.

        An outage then falls on both alike. Otherwise an oracle with outages and no change is called
        reversed twice as often.
        """
        other = next((site for site in reversed(self.tally.candidates) if site != query), query)
        turns = (query, other) if self._can_ask(other) else (query,)
        return tuple(islice(cycle(turns), count))

    def _tossed_queries(self, bet: Bet, count: int) -> tuple[int, ...]:
        later, earlier = bet.pair
        first = self._asked.total()
        numbers = range(first, first + count)
        tosses = (toss(str(self._digest), number, bet.leader_share) for number in numbers)
        return tuple(later if heads else earlier for heads in tosses)

    def _uniform(self, step: float = GOLDEN) -> float:
        """Return a quasi-random number in (0, 1). Those of successive questions spread evenly.

        Another irrational `step` gives numbers that are unrelated to these.
        """
        return (self._asked.total() + 0.5) * step % 1

    def _end_to_check(self) -> int | None:
        """Return an end of the range to ask first, so that a broken set-up shows at once."""
        tally = self.tally
        ends = [
            end
            for end in reversed(tally.space.ends)
            if self.locator.evidence.end_needs_answer(end)
            and self._can_ask(end)
            and not self._outstanding[end]
        ]
        return min(ends, key=lambda end: len(tally.values_at[end]), default=None)

    def _repeats(self) -> int:
        """Return how many calls the next plan has."""
        wanted = _NATS_PER_PLAN / self.locator.guide.channel.capacity
        most = _MOST_GROWTH_PER_PLAN * len(self.tally.values)
        return max(1, int(min(wanted, most)))

    def _look_in_a_long_run(self) -> int | None:
        """Now and then, return a query that shows whether the oracle is on a slope, and where."""
        locator = self.locator
        is_long = share_of_allowance(self.tally, self.goal) > 1 / 2
        if not is_long or locator.no_change > 0 or self._uniform() > _SHARE_OF_LOOKS:
            return None
        sides = locator.sides(locator.posterior.leader)
        posteriors = [side.beyond for side in sides if side.is_in_doubt or side.outermost]
        posteriors += [side.outermost for side in sides if side.outermost]
        if not posteriors:
            return None
        # Given that it led to a look, the quasi-random number is uniform below that share.
        index = int(self._uniform() / _SHARE_OF_LOOKS * len(posteriors))
        return self._most_telling(posteriors[index])

    def _bet(self) -> Bet | None:
        """Return a bet on the pair in which the leader's claim has won least, if it is time."""
        guide, space = self.locator.guide, self.tally.space
        leader, lead = guide.leader, guide.lead
        if lead <= _LEAD_TO_BET or not space.on_open_branches(guide.given_rise, [leader]).all():
            return None
        claim = self.locator.claim()
        pairs = claim.pairs(space)
        if not pairs or not all(map(self._can_ask, chain(*pairs.values()))):
            return None
        # A claim that has won lacks only a bet at which it was likely enough.
        if lead < self.goal.confidence and self._trials.has_won(claim, self.goal.risk):
            return None
        wealths = [self._trials.wealth(claim, i) for i in range(len(pairs))]
        _, (later, parent) = min(zip(wealths, pairs.values(), strict=True))
        return Bet(
            leader,
            parent,
            leader_share=0.5,
            forecast=guide.forecast,
            stake=min(lead, _MOST_STAKE),
            lead=lead,
            excused=claim.excused,
            root=None if later == leader else later,
        )

    def _locating_query(self, workers: int) -> int:
        """Return the most telling candidate. Several workers spread over the quantiles instead.

        If they all asked the most telling one, they would need up to twice the rounds.
        """
        locator, guide = self.locator, self.locator.guide
        region = locator.skipped_region
        if region and not region.is_hopeless:
            return self.tally.space.within_reach(region.next_query)
        if workers > 1 and self._uniform() < guide.masses[RISE].sum():
            return locator.near_quantile(self._uniform(), self.goal.setup_cost)
        return self._most_telling(guide)

    def _most_telling(self, posterior: Posterior) -> int:
        # An answer is high or low only beside a threshold, so one is drawn: Thompson sampling.
        # With the rates averaged over thresholds, a small step takes six times the calls.
        drawn = posterior.at_a_threshold(self._uniform(math.sqrt(2)))
        return self.locator.most_telling(drawn, self.goal.setup_cost)

    # What the log replays. None of it consults the locator.

    def issue(self, plan: Plan) -> PlannedQuestions[PointT]:
        if plan.kind is PlanKind.RETRY:
            if self._is_retrying or list(plan.candidates) != self._trials.to_retry:
                raise ValueError("it asks again where no toss has met a skip")
            self._is_retrying = True
        for candidate in plan.candidates:
            if candidate not in self.tally.tried:
                self.tally.expect(candidate)
                self._forget_beliefs()
        self._asked[plan.kind] += len(plan.candidates)
        self._outstanding.update(plan.candidates)
        self._has_just_asked = True
        self._last_kind = plan.kind
        points = list(map(self.candidates.point, plan.candidates))
        return PlannedQuestions(points, plan, binding=plan.kind in (PlanKind.TRIAL, PlanKind.RETRY))

    def withdraw(self, questions: PlannedQuestions[PointT]) -> None:
        for candidate in questions.plan.candidates:
            self._outstanding[candidate] -= 1
            self.tally.withdraw(candidate)
        self._asked[questions.plan.kind] -= len(questions)
        self._forget_beliefs()

    def _add(self, candidate: int, answer: Outcome) -> None:
        self.history.append((candidate, answer))
        self.tally.add(candidate, answer)
        self._has_just_asked = False
        self._inherited = None
        self._digest = zlib.crc32(f"{candidate} {answer}".encode(), self._digest)
        self._forget_beliefs()

    def update_posterior(
        self, questions: PlannedQuestions[PointT], offset: int, answers: Sequence[Outcome] | Array
    ) -> None:
        for candidate, answer in zip(questions.plan.candidates[offset:], answers, strict=False):
            self._add(candidate, answer)
            self._outstanding[candidate] -= 1
        if not questions.answered:
            self._partly_answered_plans += 1
        questions.answered += len(answers)
        if questions.answered == len(questions):
            self._partly_answered_plans -= 1

    def update_test(
        self, questions: PlannedQuestions[PointT], answers: Sequence[Outcome] | Array
    ) -> None:
        kind, candidates, bet = questions.plan
        if kind is PlanKind.RETRY:
            self._is_retrying = False
            self._trials.add_retries(list(answers))
        elif bet:
            rivals = list(bet.claim.pairs(self.tally.space))
            self._trials.add(bet, rivals, candidates, list(answers))

    def add_unrequested(self, x: PointT, answer: Outcome) -> None:
        if answer is not SKIP:
            self.tally.unrequested += 1
        self._add(self.candidates.number(x), answer)

    def flip(self, answer: Saved) -> Saved:
        if answer is SKIP:
            return SKIP
        return -answer if self.measure else 1 - answer

    def read_plan(self, saved: Saved) -> Plan:
        kind, numbers = PlanKind(saved[0]), tuple(saved[1])
        if not numbers or not all(map(self.candidates.has_number, numbers)):
            raise ValueError("its log asks at a point that is no candidate")
        if kind is not PlanKind.TRIAL:
            return Plan(kind, numbers)
        bet = Bet(*saved[2])
        edges, odds = bet.forecast
        bet = bet._replace(forecast=Forecast(tuple(edges), tuple(odds)), excused=tuple(bet.excused))
        if not (self._is_valid(bet) and set(bet.pair).issuperset(numbers)):
            raise ValueError("its log has a trial that is not of a candidate against its parent")
        return Plan(kind, numbers, bet)

    def _is_valid(self, bet: Bet) -> bool:
        space = self.tally.space
        return (
            self.candidates.has_number(bet.leader)
            and set(bet.excused).issubset(space.parents(bet.leader))
            and bet.claim.pairs(space).get(bet.rival) == bet.pair
            and 0 < bet.leader_share < 1
            and 0 < bet.stake < 1
            and bet.lead >= 0
            and bet.forecast.is_valid()
        )

    def read_point(self, value: object) -> PointT:
        return self.candidates.read(value)

    def saved_point(self, x: PointT) -> Saved:
        return self.candidates.saved_point(x)

    def read_answer(self, value: object, x: PointT) -> Outcome:
        return read_measurement(value) if self.measure else read_yes_or_no(value)

    def restored_answer(self, saved: Saved) -> object:
        return SKIP if saved == SKIP.value else super().restored_answer(saved)
