"""The log of what a search has asked and been told, and the strategy that follows from it.

A strategy proposes a *plan*, which is the short form that is saved. Issuing a plan gives a *batch*
of questions. A batch is *open* until all its answers are in and its test has counted them.
"""

import random
from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from operator import attrgetter
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np

from pbaexact._engine.events import (
    ASK,
    CALLS,
    GOAL,
    TELL,
    TELL_ANY,
    UNREQUESTED,
    WITHDRAW,
    Event,
    folded,
    unfolded,
)
from pbaexact._engine.strategy import Array, Questions, Saved, Strategy
from pbaexact._numbers.parsing import read_count
from pbaexact._numbers.wording import shown
from pbaexact._state.document import Document

StrategyT = TypeVar("StrategyT", bound=Strategy[Any, Any, Any, Any])
Replies: TypeAlias = Sequence[object] | Array

# The latest events are folded when there are this many. Their long form then takes under 1 MB.
_EVENTS_TO_FOLD = 4096
# A search for one open question lists this many at a time, since a batch may have millions.
_LISTED_AT_ONCE = 64
# These turn the text "0110" of a series of calls into the answers that a strategy hears.
_BITS = bytes.maketrans(b"01", b"\0\1")
_FLIPPED_BITS = bytes.maketrans(b"01", b"\1\0")


class OpenBatch:
    """Questions that have been issued, and whose answers no test has counted yet."""

    __slots__ = ("gaps", "number", "parts", "questions")

    def __init__(self, number: int, questions: Questions[Any]) -> None:
        self.number = number
        self.questions = questions
        # The offsets that have no answer, in order.
        self.gaps = [range(len(questions.points))]
        # The answers, by the offset of the first of each part.
        self.parts: dict[int, Replies] = {}

    @property
    def missing(self) -> int:
        return sum(map(len, self.gaps))

    def add(self, offset: int, answers: Replies) -> None:
        stop = offset + len(answers)
        # Most batches are answered all at once.
        if not self.parts and offset == 0 and stop == self.gaps[0].stop:
            self.gaps = []
        else:
            self._close_gap(offset, stop)
        self.parts[offset] = answers

    def _close_gap(self, start: int, stop: int) -> None:
        index = bisect_right(self.gaps, start, key=attrgetter("start")) - 1
        if index < 0 or not start < stop <= self.gaps[index].stop:
            raise ValueError("its log answers a question that is not open")
        gap = self.gaps[index]
        rests = range(gap.start, start), range(stop, gap.stop)
        self.gaps[index : index + 1] = [rest for rest in rests if rest]

    def answers(self) -> Replies:
        """Return the answers of a complete batch, in the order of asking."""
        if len(self.parts) == 1:
            return self.parts[0]
        parts = [self.parts[offset] for offset in sorted(self.parts)]
        if any(isinstance(part, np.ndarray) for part in parts):
            return np.concatenate(parts)  # type: ignore[arg-type]
        return list(chain.from_iterable(parts))


class Slot(NamedTuple):
    """One question of a batch."""

    batch: OpenBatch
    offset: int
    point: Any


class _State(Generic[StrategyT]):
    """A strategy that has heard some events, and the batches that are open after them."""

    def __init__(self, strategy: StrategyT) -> None:
        self.strategy = strategy
        self.goal: Document = {}
        self.open: deque[OpenBatch] = deque()
        self.batches = 0
        self.calls = 0
        # These came by TELL_ANY, so each may belong to another open question at the same point.
        self.ambiguous: list[Slot] = []

    def apply(self, event: Event) -> None:
        kind = event[0]
        if kind == ASK:
            _, plan = event
            self._issue(plan)
        elif kind in (TELL, TELL_ANY):
            _, number, offset, answers = event
            self._tell(number, offset, answers, kind == TELL_ANY)
        elif kind == CALLS:
            _, plans, answers = event
            self._replay_calls(plans, answers)
        elif kind == GOAL:
            _, self.goal = event
            self.strategy.set_goal(self.goal)
        elif kind == WITHDRAW:
            if not self.may_withdraw():
                raise ValueError("its log withdraws a question that must be answered")
            self.strategy.withdraw(self.open.pop().questions)
        elif kind == UNREQUESTED:
            _, point, answer = event
            if not self.strategy.increasing:
                answer = self.strategy.flip(answer)
            self.strategy.add_unrequested(self.strategy.read_point(point), answer)
            self.calls += 1

    def batch(self, number: int) -> OpenBatch:
        if number < self.open[0].number:
            raise ValueError("its log answers a question that is not open")
        return self.open[number - self.open[0].number]

    def may_withdraw(self) -> bool:
        if len(self.open) != 1:
            return False
        questions = self.open[0].questions
        return len(questions) == 1 and not questions.binding

    def _issue(self, plan: Saved) -> None:
        # A series of calls from a file keeps its plans as JSON's lists, until they are needed.
        if type(plan) is list:
            plan = self.strategy.read_plan(plan)
        self.open.append(OpenBatch(self.batches, self.strategy.issue(plan)))
        self.batches += 1

    def _tell(self, number: int, offset: int, answers: Replies, ambiguous: bool) -> None:
        strategy, batches = self.strategy, self.open
        batch = batches[number - batches[0].number]
        if not strategy.increasing:
            answers = self._flipped(answers)
        batch.add(offset, answers)
        strategy.update_posterior(batch.questions, offset, answers)
        self.calls += len(answers)
        if ambiguous:
            self.ambiguous.append(Slot(batch, offset, *batch.questions.listed(offset, offset + 1)))
        if self.ambiguous:
            if any(other.gaps for other in batches):
                return
            self._shuffle_ambiguous()
        while batches and not batches[0].gaps:
            batch = batches.popleft()
            strategy.update_test(batch.questions, batch.answers())

    def _flipped(self, answers: Replies) -> Replies:
        if isinstance(answers, np.ndarray):
            flipped: Array = self.strategy.flip(answers)
            return flipped
        return list(map(self.strategy.flip, answers))

    def _replay_calls(self, plans: Sequence[Saved], answers: str) -> None:
        bits = answers.encode().translate(_BITS if self.strategy.increasing else _FLIPPED_BITS)
        index = 0
        while index < len(plans):
            taken = 0 if self.open else self.strategy.replay_run(plans[index:], bits[index:])
            self.batches += taken
            self.calls += taken
            index += taken
            if index < len(plans):
                self._issue(plans[index])
                self._tell(self.batches - 1, 0, [int(answers[index])], ambiguous=False)
                index += 1

    def _shuffle_ambiguous(self) -> None:
        """Shuffle answers among the equal points at which they were told.

        They came in the order of their return, which is biased if one answer is the quicker. So
        nothing was counted or issued until all of them were in.
        """
        groups: defaultdict[object, list[Slot]] = defaultdict(list)
        for slot in self.ambiguous:
            groups[slot.point].append(slot)
        generator = random.Random(self.batches)
        for slots in groups.values():
            parts = [slot.batch.parts[slot.offset] for slot in slots]
            generator.shuffle(parts)
            for slot, part in zip(slots, parts, strict=True):
                slot.batch.parts[slot.offset] = part
        self.ambiguous = []


class EventLog(Generic[StrategyT]):
    """A search's events, which are its whole state.

    The strategy is rebuilt from them after an undo, a copy or an interruption. Each change to
    `events` is one list operation, so another thread may copy them at any time.
    """

    def __init__(self, new_strategy: Callable[[], StrategyT], events: list[Event]) -> None:
        self._new_strategy = new_strategy
        self._replace(events)

    def __reduce__(self) -> tuple[object, ...]:
        return EventLog, (self._new_strategy, self.events.copy())

    def _replace(self, events: list[Event]) -> None:
        self.events = events
        # This is None until it is needed, and while an event is being applied.
        self._state: _State[StrategyT] | None = None
        self._folded_events = 0
        self._folded_batches = 0

    def _current(self) -> _State[StrategyT]:
        """Return the state after all the events, and replay them if it is not at hand."""
        if self._state is None:
            state = _State(self._new_strategy())
            for event in self.events:
                state.apply(event)
            self._state = state
        return self._state

    def _append(self, event: Event) -> None:
        state = self._current()
        self._state = None
        self.events.append(event)
        try:
            state.apply(event)
        except Exception:
            # A refusal changes nothing, whereas Ctrl-C keeps the answer.
            self.events.pop()
            raise
        self._state = state

    @property
    def strategy(self) -> StrategyT:
        return self._current().strategy

    @property
    def goal(self) -> Document:
        return self._current().goal

    @property
    def calls(self) -> int:
        return self._current().calls

    @property
    def open(self) -> deque[OpenBatch]:
        return self._current().open

    def room(self) -> float:
        """Return the number of calls that may still be made: 0 once the strategy has finished."""
        state = self._current()
        left = state.strategy.budget - state.calls
        return 0 if left <= 0 or state.strategy.finished() else left

    def unanswered(self) -> Iterator[Slot]:
        """Yield the open questions, oldest first."""
        for batch in self.open:
            for gap in batch.gaps:
                for start in gap[::_LISTED_AT_ONCE]:
                    points = batch.questions.listed(start, min(start + _LISTED_AT_ONCE, gap.stop))
                    for offset, point in enumerate(points, start):
                        yield Slot(batch, offset, point)

    def history(self) -> Iterator[tuple[Any, Any]]:
        """Yield each point with its answer, in the order told. This replays the log."""
        state = _State(self._new_strategy())
        for event in unfolded(self.events):
            if event[0] == UNREQUESTED:
                yield state.strategy.read_point(event[1]), event[2]
            elif event[0] in (TELL, TELL_ANY):
                _, number, offset, answers = event
                points = state.batch(number).questions.listed(offset, offset + len(answers))
                yield from zip(points, answers, strict=True)
            state.apply(event)

    def set_goal(self, goal: Document) -> None:
        if goal != self.goal:
            self._append((GOAL, goal))

    def issue(self, count: int) -> OpenBatch | None:
        """Return new questions for `count` idle workers, or None if those must wait."""
        state = self._current()
        if state.ambiguous or (plan := state.strategy.propose(count)) is None:
            return None
        self._append((ASK, plan))
        return state.open[-1]

    def record(self, batch: OpenBatch, offset: int, answers: Replies) -> None:
        """Add answers to a batch, from its question number `offset` on."""
        self._append((TELL, batch.number, offset, answers))
        if len(self.events) - self._folded_events >= _EVENTS_TO_FOLD:
            self._fold()

    def _fold(self) -> None:
        batches = self._current().batches
        start, before = self._folded_events, self._folded_batches
        # If this is interrupted, the next fold starts from the beginning, which is harmless.
        self._folded_events, self._folded_batches = 0, 0
        self.events[start:] = folded(self.events[start:], before)
        self._folded_events, self._folded_batches = len(self.events), batches

    def record_at(self, x: object, answer: object) -> None:
        """Answer an open question at x if there is one, and else add an unrequested answer."""
        state = self._current()
        matches = list(islice((slot for slot in self.unanswered() if slot.point == x), 2))
        if matches:
            batch, offset, _ = matches[0]
            if state.ambiguous or len(matches) > 1:
                self._append((TELL_ANY, batch.number, offset, [answer]))
            else:
                self.record(batch, offset, [answer])
            return
        event = UNREQUESTED, state.strategy.saved_point(x), answer
        if not state.may_withdraw():
            self._append(event)
            return
        self._append((WITHDRAW,))
        try:
            self._append(event)
        except Exception:
            self._replace(self.events[:-1])
            raise

    def undo(self) -> object:
        """Take back the last answer and the questions asked since, and return that answer."""
        events = list(unfolded(self.events))
        later_goals: list[Event] = []
        while events and events[-1][0] not in (TELL, TELL_ANY, UNREQUESTED):
            if (event := events.pop())[0] == GOAL:
                later_goals.append(event)
        if not events:
            raise ValueError("there is no answer to undo")
        *head, told = events.pop()
        if head[0] == UNREQUESTED:
            answer = told
            if events[-1][0] == WITHDRAW:
                events.pop()
        else:
            answer = told[-1]
            if len(told) > 1:
                events.append((*head, told[:-1]))
        # The newest goal stays in force. It was the first to be taken off.
        self._replace(folded(events + later_goals[:1]))
        return answer.item() if isinstance(answer, np.generic) else answer

    def saved(self) -> list[Event]:
        """Return the events as a file holds them. Any thread may call this."""
        return folded(self.events.copy())

    def restore(self, saved: Iterable[Saved]) -> None:
        """Take up a file's events in place of these, and check each."""
        state = _State(self._new_strategy())
        events: list[Event] = []
        for kind, *fields in saved:
            if not events and kind != GOAL:
                raise ValueError("its log does not start with a goal")
            events.append(_read_event(state, kind, fields))
            state.apply(events[-1])
        self._replace(events)
        self._state = state


def _read_event(state: _State[StrategyT], kind: str, fields: list[Saved]) -> Event:
    strategy = state.strategy
    if kind == GOAL:
        return GOAL, dict(*fields)
    if kind == ASK:
        return ASK, strategy.read_plan(*fields)
    if kind == WITHDRAW:
        return (WITHDRAW,)
    if kind == CALLS:
        plans, answers = fields
        if len(plans) != len(answers) or answers.strip("01") or set(map(type, plans)) != {list}:
            raise ValueError("its log has a series of calls that cannot be read")
        return CALLS, plans, answers
    if kind == UNREQUESTED:
        point, answer = fields
        x = strategy.read_point(point)
        return UNREQUESTED, point, strategy.read_answer(strategy.restored_answer(answer), x)
    if kind in (TELL, TELL_ANY):
        number, offset, answers = fields
        batch, offset = state.batch(number), read_count(offset, "offset")
        if not isinstance(answers, np.ndarray):
            answers = list(map(strategy.restored_answer, answers))
        return kind, batch.number, offset, strategy.read_answers(answers, batch.questions, offset)
    raise ValueError(f"its log has an event of the unknown kind {shown(kind)}")
