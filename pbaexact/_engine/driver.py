"""The one place that calls an oracle: in turn, in arrays or on workers.

A *part* is a run of one batch's questions. A *task* is the parts that go into one vectorized call,
or to one worker at a time.
"""

import math
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, suppress
from functools import partial
from itertools import chain
from time import perf_counter
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pbaexact._engine.log import EventLog, OpenBatch, Replies
from pbaexact._engine.pool import IN_A_WORKER, RECOUNT_SECONDS, Pool, Workers, read_workers
from pbaexact._engine.progress import progress_bar
from pbaexact._engine.solver import Solver
from pbaexact._engine.strategy import AnswerT, Array, Oracle, PointT
from pbaexact._numbers.parsing import read_flag, require_callable
from pbaexact._numbers.precision import WorkingPrecision, raised_mpmath_bits
from pbaexact._state.checkpoint import Checkpoint
from pbaexact._state.document import FilePath

# Quick calls go in slices of about this many seconds. That is too short to mind losing, and long
# enough to hide the cost of recording them or of sending them to a worker.
_SLICE_SECONDS = 0.02
# A slice has at most this many calls, so that listing its points takes far less than that time.
_LONGEST_SLICE = 2048
# A vectorized call gets this many points where a strategy would rather have one answer at a time.
# A search then takes a third to a fifth of the calls, for about twice the points.
_ARRAY_WIDTH = 8
# A longer array would only take more memory.
_LONGEST_ARRAY = 1 << 20
# When a call returns, the driver waits for the others for this share of the time that it took.
# Calls that began together then end together, and all of them steer the next ones.
_WAIT_SHARE = 0.05
# A worker's slice grows by at most this factor, since a few quick calls say little about the next.
_SLICE_GROWTH = 16
# Tests count answers in the order of asking, so one slow call holds back all the later ones. Each
# worker gets at most this many tasks ahead of it, which call times that vary tenfold seldom reach.
# With no limit, the other workers would spend the whole budget while one call hangs.
_MOST_TASKS_AHEAD = 4

_NO_PLAN = "a strategy that has not finished must have a plan"


def run(
    solver: Solver[PointT, AnswerT, Any],
    oracle: Oracle[Any],
    *,
    workers: Workers = 1,
    vectorized: bool = False,
    checkpoint: FilePath | None = None,
    progress: bool = False,
    on_answer: Callable[[PointT, Any], object] | None = None,
) -> None:
    """Answer the solver's questions until it is done. `on_answer` sees each recorded answer.

    Any exception, Ctrl-C included, leaves with the solver as its attribute `search`, and with
    `checkpoint`: the path if that file has every answer, and else None. It does not wait for calls
    that are running on the user's executor.
    """
    require_callable(oracle, "oracle")
    vectorized = read_flag(vectorized, "vectorized")
    workers = read_workers(workers)
    # What cannot be saved is refused before any file is made.
    snapshot = None if checkpoint is None else solver.snapshots()
    with ExitStack() as stack:
        # Processes are forked first, so that they inherit no thread and no lock.
        pool = None if workers == 1 else stack.enter_context(Pool(workers, oracle))
        file = None
        if checkpoint is not None and snapshot is not None:
            file = stack.enter_context(Checkpoint(checkpoint))
            solver.resume(file.path)
            file.follow(snapshot)
        log = solver.log
        advance = stack.enter_context(progress_bar(progress, log.strategy.expected_calls, "calls"))
        advance(log.calls)

        def record_and_report(batch: OpenBatch, offset: int, answers: Replies) -> None:
            log.record(batch, offset, answers)
            if file:
                file.changed()
            advance(len(answers))
            if on_answer:
                points = batch.questions.listed(offset, offset + len(answers))
                for x, answer in zip(points, answers, strict=True):
                    on_answer(x, answer)

        record = record_and_report if file or progress or on_answer else log.record
        # Whoever watches the answers must not wait for the rest of a slice.
        driver = _Driver(log, record, 0 if on_answer else _SLICE_SECONDS, vectorized)
        try:
            if pool:
                driver.call_on_workers(pool)
            elif vectorized:
                driver.call_in_arrays(oracle)
            else:
                driver.call_in_turn(oracle)
            if file:
                file.finish()
        except BaseException as error:
            saved_to = file.finish_after(error) if file else None
            vars(error).update(search=solver, checkpoint=saved_to)
            raise


class _Part(NamedTuple):
    batch: OpenBatch
    offsets: range


class _RunningTask(NamedTuple):
    number: int
    parts: list[_Part]


# The oldest task comes first.
_Running: TypeAlias = dict[Future[Any], _RunningTask]


class _Driver:
    def __init__(
        self,
        log: EventLog[Any],
        record: Callable[[OpenBatch, int, Replies], None],
        slice_seconds: float,
        vectorized: bool,
    ) -> None:
        self._log = log
        self._record = record
        self._slice_seconds = slice_seconds
        self._vectorized = vectorized
        self._least_task_size = _ARRAY_WIDTH if vectorized else 1
        self._most_part_size = _LONGEST_ARRAY if vectorized else 1
        self._unsent = deque(_Part(batch, gap) for batch in log.open for gap in batch.gaps)
        self._tasks_sent = 0

    def call_in_turn(self, oracle: Oracle[Any]) -> None:
        log, record, waiting = self._log, self._record, self._log.open
        read_answer = log.strategy.read_answer
        with WorkingPrecision() as precision:
            while room := log.room():
                batch = next(one for one in waiting if one.gaps) if waiting else log.issue(1)
                assert batch, _NO_PLAN
                questions, gap = batch.questions, batch.gaps[0]
                if questions.precision != precision.bits:
                    precision.set(questions.precision)
                call = partial(questions.watcher, oracle) if questions.watcher else oracle
                if len(gap) > 1:
                    gap = gap[: int(min(room, _LONGEST_SLICE))]
                answers: list[object] = []
                deadline = perf_counter() + self._slice_seconds
                try:
                    for x in questions.listed(gap.start, gap.stop):
                        answers.append(read_answer(call(x), x))
                        if perf_counter() >= deadline:
                            break
                finally:
                    if answers:
                        record(batch, gap.start, answers)

    def call_in_arrays(self, oracle: Oracle[Any]) -> None:
        while room := self._log.room():
            task = self._next_task(1, room)
            assert task, _NO_PLAN
            self._record_values(task, oracle(self._points(task)))

    def call_on_workers(self, pool: Pool) -> None:
        running: _Running = {}
        # A new process would not know of the precision that the user has set here.
        users_bits = raised_mpmath_bits()
        try:
            self._fill(pool, running, users_bits)
            while running:
                _wait_for_some(running)
                for future in _ended(running):
                    self._collect(future, running.pop(future).parts)
                self._fill(pool, running, users_bits)
        except BaseException:
            for future in running:
                future.cancel()
            # The first error is the one to report, and the other workers' answers are kept.
            for future in _ended(running):
                with suppress(BaseException):
                    self._collect(future, running[future].parts)
            raise

    def _fill(self, pool: Pool, running: _Running, users_bits: int) -> None:
        """Send a task to each idle worker, while there are questions to ask."""
        while (idle := pool.size() - len(running)) > 0:
            oldest = next((task.number for task in running.values()), self._tasks_sent)
            if not self._unsent and self._tasks_sent - oldest > _MOST_TASKS_AHEAD * pool.size():
                return
            sent = sum(len(part.offsets) for task in running.values() for part in task.parts)
            task = self._next_task(idle, self._log.room() - sent)
            if not task:
                return
            bits = max(users_bits, *(part.batch.questions.precision for part in task))
            watcher = task[0].batch.questions.watcher
            future = pool.submit(_work, self._points(task), bits, watcher)
            running[future] = _RunningTask(self._tasks_sent, task)
            self._tasks_sent += 1

    def _collect(self, future: Future["_Output"], task: list[_Part]) -> None:
        if error := future.exception():
            # `_work` has put on the exception the values of the calls that came before it.
            if values := vars(error).pop("values_before", None):
                self._record_values([_Part(task[0].batch, task[0].offsets[: len(values)])], values)
            error.add_note(IN_A_WORKER)
            raise error
        values, seconds = future.result()
        self._record_values(task, values)
        if not self._vectorized:
            fitting = len(values) * self._slice_seconds / seconds if seconds else math.inf
            allowed = max(self._most_part_size, _SLICE_GROWTH * len(values))
            self._most_part_size = max(1, int(min(fitting, allowed)))

    def _next_task(self, idle: int, room: float) -> list[_Part]:
        """Return one worker's next questions, and leave the other idle workers their share."""
        task: list[_Part] = []
        size = 0
        while size < min(self._least_task_size, room):
            if not self._unsent:
                batch = self._log.issue(int(min(idle * self._least_task_size, room)) - size)
                if not batch:
                    break
                self._unsent.append(_Part(batch, batch.gaps[0]))
            batch, offsets = self._unsent.popleft()
            count = int(min(self._most_part_size, math.ceil(len(offsets) / idle), room - size))
            if count < len(offsets):
                self._unsent.appendleft(_Part(batch, offsets[count:]))
            task.append(_Part(batch, offsets[:count]))
            size += count
        return task

    def _points(self, task: list[_Part]) -> Replies:
        if self._vectorized:
            return _stacked([batch.questions.points[at.start : at.stop] for batch, at in task])
        ((batch, offsets),) = task
        return batch.questions.listed(offsets.start, offsets.stop)

    def _record_values(self, task: list[_Part], values: Any) -> None:
        """Read and record what the oracle gave for a task."""
        if self._vectorized:
            values = _one_for_each(values, sum(len(part.offsets) for part in task))
        strategy = self._log.strategy
        for batch, offsets in task:
            own, values = values[: len(offsets)], values[len(offsets) :]
            try:
                answers = strategy.read_answers(own, batch.questions, offsets.start)
            except (TypeError, ValueError):
                # The good answers before the first bad one are kept.
                points = batch.questions.listed(offsets.start, offsets.stop)
                for offset, value, x in zip(offsets, own, points, strict=True):
                    self._record(batch, offset, [strategy.read_answer(value, x)])
                raise
            self._record(batch, offsets.start, answers)


def _wait_for_some(running: _Running) -> None:
    """Wait until a task ends, or until it is time to count the pool's workers again."""
    ended, others = wait(running, RECOUNT_SECONDS, FIRST_COMPLETED)
    if not (ended and others):
        return
    first = ended.pop()
    if not first.exception():
        wait(others, _WAIT_SHARE * first.result().seconds)


def _ended(running: _Running) -> list[Future[Any]]:
    return [future for future in running if future.done()]


def _stacked(parts: list[Replies]) -> Array:
    """Return the points as a new array, which a vectorized oracle may change."""
    array: Array
    if all(isinstance(part, np.ndarray) for part in parts):
        array = np.concatenate(parts)  # type: ignore[arg-type]
    else:
        points: list[Any] = list(chain.from_iterable(parts))
        array = np.array(points)
        # NumPy rounds to floats where only some of the integers need the 64th bit.
        if array.dtype == float and all(type(x) is int for x in points):
            array = np.array(points, np.uint64 if min(points) >= 0 else object)
    if array.dtype == object:
        raise ValueError(
            "vectorized=True needs points that are floats or 64-bit integers; "
            "give a tolerance that floats resolve, use backend='float', or leave it out"
        )
    return array


def _one_for_each(values: object, count: int) -> Array:
    # This is a copy, since the oracle may reuse its array. A mask survives, to be refused later.
    array: Array = np.array(values, subok=np.ma.isMaskedArray(values))
    if array.shape not in ((count,), (count, 1)):
        raise ValueError(
            f"with vectorized=True the oracle must return one answer for each point, but for "
            f"{count:,} points it gave the shape {array.shape}"
        )
    return array.reshape(count)


class _Output(NamedTuple):
    values: Any
    seconds: float


def _work(
    oracle: Oracle[Any], points: Replies, bits: int, watcher: Callable[..., object] | None
) -> _Output:
    """Do one task in a worker. An exception carries the values that came before it."""
    with WorkingPrecision() as precision:
        precision.set(bits)
        began = perf_counter()
        if isinstance(points, np.ndarray):
            return _Output(oracle(points), perf_counter() - began)
        call = partial(watcher, oracle) if watcher else oracle
        values: list[object] = []
        try:
            for x in points:
                values.append(call(x))
        except BaseException as error:
            vars(error)["values_before"] = values
            raise
        return _Output(values, perf_counter() - began)
