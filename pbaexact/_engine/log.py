"""The log of what was asked and told, and the strategy that it has brought about."""

import random
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np

from pbaexact._engine.strategy import Array, Questions, Saved, Strategy
from pbaexact._numbers.parsing import read_count
from pbaexact._numbers.wording import shown
from pbaexact._state.document import Document

StrategyT = TypeVar("StrategyT", bound=Strategy[Any, Any, Any, Any])
Replies: TypeAlias = Sequence[object] | Array

# An event is a tuple that starts with its kind, as the file has it:
GOAL = "goal"  # goal
ASK = "ask"  # plan
TELL = "tell"  # the batch's number, the offset in it, answers
TELL_ANY = "tell-any"  # the same, where the answer may belong to another question at that point
UNREQUESTED = "unrequested"  # point, answer
Event: TypeAlias = tuple[Saved, ...]

NO_PLAN = "a strategy that has not finished must have a plan"
_LISTED_AT_ONCE = 64  # a search for one open question should not list a batch of millions


def _rising(strategy: Strategy[Any, Any, Any, Any], answers: Any) -> Any:
    if strategy.increasing:
        return answers
    if isinstance(answers, np.ndarray):
        return strategy.flip(answers)
    return list(map(strategy.flip, answers))


class OpenBatch:
    """Questions that have been issued and not yet counted."""

    __slots__ = ("answered", "missing", "number", "parts", "questions")

    def __init__(self, number: int, questions: Questions[Any]) -> None:
        self.number, self.questions, self.missing = number, questions, len(questions.points)
        self.answered = bytearray(self.missing)
        self.parts: dict[int, Replies] = {}  # by offset

    def gaps(self) -> Iterator[range]:
        """The offsets that have no answer."""
        stop, answered = 0, self.answered
        while (start := answered.find(0, stop)) >= 0:
            stop = answered.find(1, start) % (len(answered) + 1)
            yield range(start, stop)

    def answers(self) -> Replies:
        if len(self.parts) == 1:
            return self.parts[0]
        parts = [self.parts[offset] for offset in sorted(self.parts)]
        if any(isinstance(part, np.ndarray) for part in parts):
            return np.concatenate(parts)  # type: ignore[arg-type]
        return list(chain.from_iterable(parts))


class Slot(NamedTuple):
    batch: OpenBatch
    offset: int
    point: Any


class EventLog(Generic[StrategyT]):
    """`events` is the whole state. The rest is rebuilt from it after an undo or an interruption.

    While a driver runs, `events` only grows, so another thread may read it.
    """

    _batches: int  # how many have been issued

    def __init__(self, new_strategy: Callable[[], StrategyT], events: list[Event]) -> None:
        self._new_strategy, self.events = new_strategy, events
        self._sound = False  # whether the rest reflects the events; not while it changes

    def __reduce__(self) -> tuple[object, ...]:
        return EventLog, (self._new_strategy, self.events[:])

    @property
    def strategy(self) -> StrategyT:
        if not self._sound:
            self._begin()
            for event in self.events:
                self._apply(event)
            self._sound = True
        return self._strategy

    @property
    def calls(self) -> int:
        _ = self.strategy
        return self._calls

    @property
    def open(self) -> deque[OpenBatch]:
        _ = self.strategy
        return self._open

    def room(self) -> float:
        """The calls that may still be made: none, once the strategy has finished."""
        strategy = self._strategy if self._sound else self.strategy
        left = strategy.budget - self._calls
        return 0 if left <= 0 or strategy.finished() else left

    def set_goal(self, goal: Document) -> None:
        if goal != self.goal:
            self._append((GOAL, goal))

    @property
    def goal(self) -> Document:
        _ = self.strategy
        return self._goal

    def issue(self, count: int) -> OpenBatch | None:
        """New questions for `count` idle workers, or None if those must wait."""
        strategy = self._strategy if self._sound else self.strategy
        if self._unplaced or (plan := strategy.propose(count)) is None:
            return None
        self._append((ASK, plan))
        return self._open[-1]

    def issue_after_short_batches(
        self, longest: int, answer: Callable[[Questions[Any], list[object]], None]
    ) -> OpenBatch | None:
        """`issue(1)`, except that `answer` takes each batch of up to `longest` questions.

        It appends to the list, and must not use this log. None means that there is no more room.
        Nothing may be open. Most of a bisection is short batches, and this spares them bookkeeping.
        """
        strategy, log = self.strategy, self.events.append
        self._sound = False
        while (room := strategy.budget - self._calls) > 0 and not strategy.finished():
            plan = strategy.propose(1)
            assert plan is not None, NO_PLAN
            questions = strategy.issue(plan)
            log((ASK, plan))
            number, self._batches = self._batches, self._batches + 1
            if (size := len(questions.points)) > longest or size > room:
                self._open.append(OpenBatch(number, questions))
                break
            answers: list[object] = []
            try:
                answer(questions, answers)
            finally:
                if answers:
                    log((TELL, number, 0, answers))
            answers = _rising(strategy, answers)
            strategy.update_posterior(questions, 0, answers)
            strategy.update_test(questions, answers)
            self._calls += size
        self._sound = True
        return self._open[0] if self._open else None

    def unanswered(self) -> Iterator[Slot]:
        """Oldest first."""
        for batch in self.open:
            for gap in batch.gaps():
                for start in gap[::_LISTED_AT_ONCE]:
                    points = batch.questions.listed(start, min(start + _LISTED_AT_ONCE, gap.stop))
                    yield from (Slot(batch, *pair) for pair in enumerate(points, start))

    def history(self) -> Iterator[tuple[object, object]]:
        """Yield each point with its answer, in the order told. This replays the log."""
        replay: EventLog[StrategyT] = EventLog(self._new_strategy, [])
        for event in self.events:
            if event[0] == UNREQUESTED:
                yield replay.strategy.read_point(event[1]), event[2]
            elif event[0] in (TELL, TELL_ANY):
                _, number, offset, answers = event
                batch = replay.open[number - replay.open[0].number]
                points = batch.questions.listed(offset, offset + len(answers))
                yield from zip(points, answers, strict=True)
            replay._append(event)

    def record(self, batch: OpenBatch, offset: int, answers: Replies) -> None:
        self._append((TELL, batch.number, offset, answers))

    def record_at(self, x: object, answer: object) -> None:
        """Answer an open question at x if there is one, and else steer."""
        matches = (slot for slot in self.unanswered() if slot.point == x)
        if first := next(matches, None):
            kind = TELL_ANY if self._unplaced or any(True for _ in matches) else TELL
            self._append((kind, first.batch.number, first.offset, [answer]))
            return
        events, alone = self.events, len(list(islice(self.unanswered(), 2))) == 1
        if alone and events[-1][0] == ASK and not self._open[-1].questions.binding:
            self.events, self._sound = events[:-1], False
        try:
            self._append((UNREQUESTED, self.strategy.saved_point(x), answer))
        except Exception:
            self.events = events
            raise

    def undo(self) -> object:
        """Take back the last answer and the questions asked since, and return it."""
        told = (
            i for i in reversed(range(len(self.events))) if self.events[i][0] not in (GOAL, ASK)
        )
        if (index := next(told, None)) is None:
            raise ValueError("there is no answer to undo")
        *head, last = event = self.events[index]
        kept, aims = self.events[:index], [e for e in self.events[index:] if e[0] == GOAL]
        if event[0] != UNREQUESTED:
            if len(last) > 1:
                kept.append((*head, last[:-1]))
            last = last[-1]
        self.events, self._sound = kept + aims[-1:], False
        return last.item() if isinstance(last, np.generic) else last

    def restore(self, log: Iterable[Saved]) -> None:
        """Take up a file's log in place of this one, checking each event."""
        self.events = []
        self._begin()
        for kind, *fields in log:
            if not self.events and kind != GOAL:
                raise ValueError("its log does not start with a goal")
            self._apply(event := self._read_event(kind, fields))
            self.events.append(event)
        self._sound = True

    def _read_event(self, kind: str, fields: list[Saved]) -> Event:
        strategy = self._strategy
        if kind == GOAL:
            return GOAL, dict(*fields)
        if kind == ASK:
            return ASK, strategy.read_plan(*fields)
        if kind == UNREQUESTED:
            point, saved = fields
            x = strategy.read_point(point)
            return UNREQUESTED, point, strategy.read_answer(strategy.restored_answer(saved), x)
        if kind not in (TELL, TELL_ANY):
            raise ValueError(f"its log has an event of the unknown kind {shown(kind)}")
        number, offset, saved = fields
        place = number - self._open[0].number
        batch = self._open[place]
        if type(offset) is not int:
            offset = read_count(offset, "offset")
        if min(place, offset) < 0 or batch.answered.count(0, offset, offset + len(saved)) != (
            len(saved) or -1
        ):
            raise ValueError("its log answers a question that is not open")
        if not isinstance(saved, np.ndarray):
            saved = list(map(strategy.restored_answer, saved))
        return kind, batch.number, offset, strategy.read_answers(saved, batch.questions, offset)

    def _begin(self) -> None:
        self._sound, self._strategy = False, self._new_strategy()
        self._goal: Document = {}
        self._open: deque[OpenBatch] = deque()
        self._unplaced: list[Slot] = []
        self._batches = self._calls = 0

    def _append(self, event: Event) -> None:
        if not self._sound:
            _ = self.strategy
        self._sound = False
        self.events.append(event)
        try:
            self._apply(event)
        except Exception:  # a refusal changes nothing, while Ctrl-C keeps the answer
            self.events.pop()
            raise
        self._sound = True

    def _apply(self, event: Event) -> None:
        kind, strategy, waiting = event[0], self._strategy, self._open
        if kind == ASK:
            waiting.append(OpenBatch(self._batches, strategy.issue(event[1])))
            self._batches += 1
        elif kind == GOAL:
            self._goal = event[1]
            strategy.set_goal(self._goal)
        elif kind == UNREQUESTED:
            strategy.add_unrequested(strategy.read_point(event[1]), *_rising(strategy, event[2:]))
            self._calls += 1
        else:
            _, number, offset, answers = event
            answers = _rising(strategy, answers)
            batch, size = waiting[number - waiting[0].number], len(answers)
            strategy.update_posterior(batch.questions, offset, answers)
            self._calls += size
            batch.missing -= size
            batch.parts[offset] = answers
            batch.answered[offset : offset + size] = b"\1" * size
            if kind == TELL_ANY:
                self._unplaced.append(
                    Slot(batch, offset, *batch.questions.listed(offset, offset + 1))
                )
            if self._unplaced:
                if any(batch.missing for batch in waiting):
                    return
                self._deal_out()
            while waiting and not waiting[0].missing:
                batch = waiting.popleft()
                strategy.update_test(batch.questions, batch.answers())

    def _deal_out(self) -> None:
        """Shuffle answers among the equal points that they were told at.

        They came in the order of their return, which is biased if one answer is the quicker. So
        nothing was counted or issued until all were in.
        """
        groups: defaultdict[object, list[Slot]] = defaultdict(list)
        for slot in self._unplaced:
            groups[slot.point].append(slot)
        shuffle = random.Random(self._batches).shuffle
        for slots in groups.values():
            shuffle(parts := [slot.batch.parts[slot.offset] for slot in slots])
            for slot, part in zip(slots, parts, strict=True):
                slot.batch.parts[slot.offset] = part
        self._unplaced = []
