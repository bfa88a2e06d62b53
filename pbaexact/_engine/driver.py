"""The one place that calls an oracle: in turn, in arrays or on workers."""

import math
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from pbaexact._engine.log import NO_PLAN, EventLog, OpenBatch, Replies
from pbaexact._engine.pool import IN_A_WORKER, Pool, Workers, read_workers
from pbaexact._engine.progress import progress_bar
from pbaexact._engine.solver import Solver
from pbaexact._engine.strategy import AnswerT, Array, Oracle, PointT, Questions
from pbaexact._numbers.parsing import read_flag, require_callable
from pbaexact._numbers.precision import WorkingPrecision, raised_mpmath_bits
from pbaexact._state.checkpoint import Checkpoint
from pbaexact._state.document import FilePath

# Quick calls go in slices of about this many seconds: too short to mind losing, and long enough
# to hide the cost of recording them or of sending them to a worker.
_SLICE = 0.02
# Points in a vectorized call, where a strategy would rather have one answer at a time. At 8, a
# search takes a third to a fifth of the calls for about twice the points.
_ARRAY_WIDTH = 8
_LONGEST_ARRAY = 1 << 20
_SHORT_BATCH = 64  # calls: beyond this, a batch's bookkeeping is too small a part to notice
# The share of a call's time to wait for others that end with it, so that all steer the next ones.
_LINGER = 0.05


def run(
    solver: Solver[PointT, AnswerT, Any],
    oracle: Oracle[Any],
    *,
    workers: Workers = 1,
    vectorized: bool = False,
    checkpoint: FilePath | None = None,
    progress: bool = False,
    heard: Callable[[PointT, AnswerT], object] | None = None,
) -> None:
    """Answer the solver's questions until it is done. `heard` sees each answer once it is recorded.

    Any exception, Ctrl-C included, leaves with the solver as its attribute `search`, and with
    `checkpoint`: the path if that file has every answer, else None. It does not wait for calls
    that are running on the user's executor.
    """
    require_callable(oracle, "oracle")
    in_arrays, chosen = read_flag(vectorized, "vectorized"), read_workers(workers)
    if checkpoint is not None:
        solver.problem.saved()  # what cannot be saved is refused before any file is made
    with ExitStack() as stack:
        # Processes are forked first, so that they inherit no thread and no lock.
        pool = None if chosen == 1 else stack.enter_context(Pool(chosen, oracle))
        keeper = None
        if checkpoint is not None:
            keeper = stack.enter_context(Checkpoint(checkpoint))
            solver.resume(keeper.path)
            keeper.follow(solver.encoded_fields())
        log = solver.log
        expected = log.strategy.expected_calls
        advance = stack.enter_context(progress_bar(progress, expected, "calls"))
        advance(log.calls)

        def tick(count: int) -> None:
            if keeper:
                keeper.changed()
            advance(count)

        driver = _Driver(log, in_arrays, tick if keeper or progress else None, heard)
        try:
            driver.on_workers(pool) if pool else driver.in_turn(oracle)
            if keeper:
                keeper.finish()
        except BaseException as error:
            vars(error).update(search=solver, checkpoint=keeper and keeper.finish_after(error))
            raise


class _Part(NamedTuple):
    batch: OpenBatch
    offsets: range


class _Driver:
    def __init__(
        self,
        log: EventLog[Any],
        vectorized: bool,
        tick: Callable[[int], None] | None,
        heard: Callable[[Any, Any], object] | None,
    ) -> None:
        self._log, self._vectorized, self._tick, self._heard = log, vectorized, tick, heard
        self._record = self._record_and_report if tick or heard else log.record
        self._slice_seconds = 0 if heard else _SLICE
        self._width, self._slice = (_ARRAY_WIDTH, _LONGEST_ARRAY) if vectorized else (1, 1)
        self._queue = deque(_Part(batch, gap) for batch in log.open for gap in batch.gaps())

    def in_turn(self, oracle: Oracle[Any]) -> None:
        if not self._vectorized:
            with WorkingPrecision() as precision:
                self._one_by_one(oracle, precision)
            return
        while room := self._log.room():
            task = self._next_task(1, room)
            assert task, NO_PLAN
            self._take(task, oracle(self._points(task)))

    def _one_by_one(self, oracle: Oracle[Any], precision: WorkingPrecision) -> None:
        log, queue, record = self._log, self._queue, self._record
        read, tick, heard = log.strategy.read_answer, self._tick, self._heard
        # Whoever watches the answers must not wait for the rest of a batch.
        short = 0 if heard else 1 if tick else _SHORT_BATCH

        def prepared(questions: Questions[Any]) -> Oracle[Any]:
            if questions.precision != precision.bits:
                precision.set(questions.precision)
            return _watched(oracle, questions.watcher) if questions.watcher else oracle

        def answer(questions: Questions[Any], answers: list[object]) -> None:
            if tick:
                tick(1)  # for the answer before this one, which is in the log by now
            call = prepared(questions)
            for x in questions.listed(0, short):
                answers.append(read(call(x), x))

        while log.room():
            if queue:
                batch, offsets = queue.popleft()
                start, stop = offsets.start, offsets.stop
            elif issued := log.issue_after_short_batches(short, answer):
                batch, start, stop = issued, 0, issued.missing
                if tick:
                    tick(0)
            else:
                assert not log.room(), NO_PLAN
                return
            questions, room = batch.questions, max(1, log.strategy.budget - log.calls)
            call = prepared(questions)
            if stop - start > self._slice or stop - start > room:
                rest = range(start + int(min(self._slice, room)), stop)
                queue.appendleft(_Part(batch, rest))
                stop = rest.start
            answers: list[object] = []
            add, began = answers.append, perf_counter()
            try:
                for x in questions.listed(start, stop):
                    add(read(call(x), x))
            finally:
                if answers:
                    seconds = perf_counter() - began
                    if queue or seconds > self._slice_seconds:
                        self._pace(len(answers), seconds)
                    record(batch, start, answers)

    def on_workers(self, pool: Pool) -> None:
        running: dict[Future[Any], list[_Part]] = {}
        users_bits = raised_mpmath_bits()  # a new process would not know of them
        try:
            while True:
                while len(running) < pool.size:
                    flying = sum(len(part.offsets) for task in running.values() for part in task)
                    room = self._log.room() - flying
                    if not (task := self._next_task(pool.size - len(running), room)):
                        break
                    watcher, points = task[0].batch.questions.watcher, self._points(task)
                    bits = max(users_bits, *(part.batch.questions.precision for part in task))
                    running[pool.submit(_work, points, bits, watcher)] = task
                if not running:
                    return
                ended, others = wait(running, return_when=FIRST_COMPLETED)
                if others and not (first := ended.pop()).exception():
                    wait(others, _LINGER * first.result()[1])
                self._collect(running)
        except BaseException:
            for future in running:
                future.cancel()
            self._collect(running, quietly=True)
            raise

    def _collect(self, running: dict[Future[Any], list[_Part]], *, quietly: bool = False) -> None:
        for future in [future for future in running if future.done() and not future.cancelled()]:
            task = running.pop(future)
            try:
                if error := future.exception():
                    if values := vars(error).pop("values_before", None):
                        self._take([_Part(task[0].batch, task[0].offsets[: len(values)])], values)
                    error.add_note(IN_A_WORKER)
                    raise error
                values, seconds = future.result()
                self._take(task, values)
                self._pace(len(values), seconds)
            except BaseException:
                if not quietly:
                    raise

    def _next_task(self, idle: int, room: float) -> list[_Part]:
        """One worker's next points, leaving the other idle ones their share."""
        queue, task, size = self._queue, [], 0
        while size < min(self._width, room):
            if not queue:
                if not (batch := self._log.issue(int(min(idle * self._width, room)) - size)):
                    break
                queue.append(_Part(batch, range(batch.missing)))
            batch, offsets = queue.popleft()
            count = int(min(self._slice, math.ceil(len(offsets) / idle), room - size))
            if count < len(offsets):
                queue.appendleft(_Part(batch, offsets[count:]))
            task.append(_Part(batch, offsets[:count]))
            size += count
        return task

    def _pace(self, calls: int, seconds: float) -> None:
        if not self._vectorized:
            # It grows by steps, since a few quick calls say little about the next.
            fitting = calls * self._slice_seconds / max(seconds, 1e-9)
            self._slice = max(1, int(min(fitting, max(self._slice, 16 * calls))))

    def _points(self, task: list[_Part]) -> Replies:
        if not self._vectorized:
            ((batch, offsets),) = task
            return batch.questions.listed(offsets.start, offsets.stop)
        parts = [batch.questions.stacked(offsets.start, offsets.stop) for batch, offsets in task]
        if any(part.dtype == object for part in parts):
            raise ValueError(
                "vectorized=True needs points that are floats or 64-bit integers; "
                "give a tolerance that floats resolve, use backend='float', or leave it out"
            )
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _take(self, task: list[_Part], values: Any) -> None:
        if self._vectorized:
            values = _one_for_each(values, sum(len(part.offsets) for part in task))
        strategy = self._log.strategy
        for batch, offsets in task:
            own, values = values[: len(offsets)], values[len(offsets) :]
            try:
                answers = strategy.read_answers(own, batch.questions, offsets.start)
            except (TypeError, ValueError):
                # Keep the good ones before the first bad one.
                points = batch.questions.listed(offsets.start, offsets.stop)
                for offset, value, x in zip(offsets, own, points, strict=True):
                    self._record(batch, offset, [strategy.read_answer(value, x)])
                raise
            self._record(batch, offsets.start, answers)

    def _record_and_report(self, batch: OpenBatch, start: int, answers: Replies) -> None:
        self._log.record(batch, start, answers)
        if self._tick:
            self._tick(len(answers))
        if self._heard:
            points = batch.questions.listed(start, start + len(answers))
            for x, answer in zip(points, answers, strict=True):
                self._heard(x, answer)


def _watched(oracle: Oracle[PointT], watcher: Callable[..., object] | None) -> Oracle[PointT]:
    return oracle if watcher is None else lambda x: watcher(oracle, x)


def _one_for_each(values: object, count: int) -> Array:
    # A copy, since the oracle may reuse its array. A mask survives, to be refused.
    array: Array = np.array(values, subok=np.ma.isMaskedArray(values))
    if array.shape not in ((count,), (count, 1)):
        raise ValueError(
            f"with vectorized=True the oracle must return one answer for each point, but for "
            f"{count:,} points it gave the shape {array.shape}"
        )
    return array.reshape(count)


def _work(
    oracle: Oracle[Any], points: Replies, bits: int, watcher: Callable[..., object] | None
) -> tuple[object, float]:
    """A worker's task: the oracle's values, and the seconds that they took."""
    values: list[object] = []
    with WorkingPrecision() as precision:
        precision.set(bits)
        began, call = perf_counter(), _watched(oracle, watcher)
        if isinstance(points, np.ndarray):
            return oracle(points), perf_counter() - began
        try:
            for x in points:
                values.append(call(x))
        except BaseException as error:
            vars(error)["values_before"] = values
            raise
        return values, perf_counter() - began
