"""Does between `ask` and `tell` what the driver does around a call."""

import weakref

from pbaexact._bisect.rounding import Watch, unwatched
from pbaexact._bisect.strategy import Narrowing
from pbaexact._engine.log import EventLog
from pbaexact._numbers.precision import WorkingPrecision


class Attendant:
    """Raises the working precision while long points are open, and watches for rounding."""

    def __init__(self) -> None:
        self._precision = WorkingPrecision()
        self._watch: Watch | None = None
        self._restore: weakref.finalize[[int], Attendant] | None = None

    def __reduce__(self) -> tuple[object, ...]:
        return Attendant, ()

    def begin(self, log: EventLog[Narrowing], *, alone: bool) -> None:
        asked = [batch.questions for batch in log.open if batch.missing]
        bits = [one.precision for one in asked if type(one.points[0]) is not float]
        if bits:
            # A search may be dropped with a question open.
            self._restore = self._restore or weakref.finalize(self, self._precision.set, 0)
            self._precision.set(max(bits))
        if alone and len(asked) == 1 and asked[0].watcher and not self._watch:
            self._watch = Watch(asked[0].precision)

    def noted(self, answer: object, log: EventLog[Narrowing], at: object) -> object:
        """The answer, with what was seen of its making if a test wants to know."""
        if watch := self._watch:
            watch.stop()
        self._watch, x = None, None if at is None else log.strategy.read_point(at)
        if x is None and not log.open:
            log.issue(1)
        slot = next((slot for slot in log.unanswered() if x in (None, slot.point)), None)
        if not (slot and slot.batch.questions.watcher):
            return answer
        return watch.noted(answer, slot.point) if watch else unwatched(answer)

    def end_if_answered(self, log: EventLog[Narrowing]) -> None:
        if not log.open or not log.room():
            self._precision.set(0)
