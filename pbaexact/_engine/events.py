"""The kinds of event in a search's log, and the short form of a series of single calls.

An event is a tuple that starts with its kind. A state file holds the same events as JSON.
"""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

from pbaexact._engine.strategy import Saved

Event: TypeAlias = tuple[Saved, ...]

# (GOAL, goal) sets the goal from here on.
GOAL = "goal"
# (ASK, plan) issues a batch of questions. Batches are numbered from 0.
ASK = "ask"
# (TELL, batch, offset, answers) answers a batch from its question number `offset` on.
TELL = "tell"
# This is like TELL, but the answer may belong to another open question at the same point.
TELL_ANY = "tell-any"
# (WITHDRAW,) drops the only open question, which did not belong to a test.
WITHDRAW = "withdraw"
# (UNREQUESTED, point, answer) is an answer at a point of the user's choosing.
UNREQUESTED = "unrequested"
# (CALLS, plans, "0110") stands for an ASK of each plan, and at once a TELL of its one answer.
CALLS = "calls"

# A replay copies the rest of a series at each of its calls, so a series must stay short.
_LONGEST_SERIES = 1024


def folded(events: Iterable[Event], batches: int = 0) -> list[Event]:
    """Shorten each series of single yes/no calls to one event, in a third of the memory.

    `batches` is the number of batches that were issued before these events.
    """
    result: list[Event] = []
    # These are the series so far, and an ASK that is held back until the next event is known.
    plans: list[Saved] = []
    answers: list[str] = []
    last_ask: Event | None = None

    def end_series() -> None:
        if plans:
            result.append((CALLS, plans.copy(), "".join(answers)))
            plans.clear()
            answers.clear()

    for event in events:
        if last_ask and _is_one_bit(event, batches - 1):
            plans.append(last_ask[1])
            answers.append(str(event[3][0]))
            last_ask = None
            if len(plans) == _LONGEST_SERIES:
                end_series()
            continue
        if last_ask:
            end_series()
            result.append(last_ask)
            last_ask = None
        if event[0] == ASK:
            last_ask = event
            batches += 1
            continue
        end_series()
        result.append(event)
        if event[0] == CALLS:
            batches += len(event[1])
    end_series()
    return [*result, last_ask] if last_ask else result


def _is_one_bit(event: Event, batch: int) -> bool:
    """Return whether the event gives this batch's first question a plain 0 or 1, and no more."""
    if event[0] != TELL:
        return False
    _, number, offset, answers = event
    if number != batch or offset != 0 or len(answers) != 1:
        return False
    return type(answers[0]) is int and 0 <= answers[0] <= 1


def unfolded(events: Iterable[Event]) -> Iterator[Event]:
    """Yield a whole log's events, with each series of calls written out."""
    batches = 0
    for event in events:
        if event[0] == CALLS:
            for plan, answer in zip(event[1], event[2], strict=True):
                yield ASK, plan
                yield TELL, batches, 0, [int(answer)]
                batches += 1
        else:
            yield event
            if event[0] == ASK:
                batches += 1
