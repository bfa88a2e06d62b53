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
    plans: list[Saved] = []
    answers: list[str] = []
    asked: Event | None = None

    def end_series() -> None:
        if plans:
            result.append((CALLS, plans.copy(), "".join(answers)))
            plans.clear()
            answers.clear()

    for event in events:
        if asked and _is_one_bit(event, batches - 1):
            plans.append(asked[1])
            answers.append("01"[event[3][0]])
            asked = None
            if len(plans) == _LONGEST_SERIES:
                end_series()
            continue
        if asked:
            end_series()
            result.append(asked)
            asked = None
        if event[0] == ASK:
            asked = event
            batches += 1
            continue
        end_series()
        result.append(event)
        if event[0] == CALLS:
            batches += len(event[1])
    end_series()
    return [*result, asked] if asked else result


def _is_one_bit(event: Event, batch: int) -> bool:
    if event[0] != TELL or event[1] != batch or event[2] != 0 or len(event[3]) != 1:
        return False
    answer = event[3][0]
    return type(answer) is int and 0 <= answer <= 1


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
