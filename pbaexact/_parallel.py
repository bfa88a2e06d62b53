"""Runs independent tasks here, in other processes, or on the user's executor."""

import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, as_completed
from contextlib import contextmanager
from typing import Any, TypeAlias

from pbaexact._numbers.reading import read_count, shown

Workers: TypeAlias = int | Executor
Job: TypeAlias = Callable[[Any], Any]

MAX_WORKERS = 1024
_LINGER = 1.0  # seconds for which idle processes wait for another call

_own_job: Job | None = None  # set in a worker process only
_idle: dict[int, "_Pool"] = {}  # by size; whoever pops a pool owns it
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def read_workers(workers: Any) -> Workers:
    if isinstance(workers, Executor):
        return workers
    if not hasattr(workers, "__index__"):
        raise TypeError(f"workers={shown(workers)} is not a count or a concurrent.futures.Executor")
    if workers == -1:
        return os.cpu_count() or 1
    return read_count(workers, "workers", 1, MAX_WORKERS)


def run_tasks(
    job: Job,
    tasks: Sequence[Any],
    workers: Workers,
    finished: Callable[[Any], object],
    *,
    calls_user_code: bool = False,
) -> list[Any]:
    """`job` of each task, in order. `finished` sees each result as it comes.

    An error or Ctrl-C stops our own processes at once, and cancels an executor's tasks.
    """
    if workers == 1:
        results = []
        for task in tasks:
            results.append(job(task))
            finished(results[-1])
        return results
    futures: list[Future[Any]] = []
    try:
        with _submitter(job, workers, calls_user_code, futures) as submit:
            futures.extend(map(submit, tasks))
            for future in as_completed(futures):
                finished(future.result())
    except BrokenExecutor as error:
        raise RuntimeError(
            "a worker died before it finished: it crashed, was killed, or ran out of memory. "
            "Run with workers=1 to see more"
        ) from error
    except Exception as error:
        error.add_note("This happened in a worker, or on the way to one.")
        raise
    return [future.result() for future in futures]


@contextmanager
def _submitter(
    job: Job, workers: Workers, calls_user_code: bool, futures: list[Future[Any]]
) -> Iterator[Callable[[Any], Future[Any]]]:
    if isinstance(workers, Executor):
        try:
            yield lambda task: workers.submit(job, task)
        finally:
            for future in futures:
                future.cancel()
        return
    # A user's oracle goes to new processes as they start, so that a forked one need not pickle it.
    waiting = None if calls_user_code else _idle.pop(workers, None)
    pool = waiting or _Pool(workers, job if calls_user_code else None)
    try:
        yield lambda task: pool.executor.submit(_run_own_job if calls_user_code else job, task)
    except BaseException:
        pool.close(at_once=True)
        raise
    if calls_user_code:
        pool.close()
    else:
        pool.linger()


class _Pool:
    def __init__(self, size: int, job: Job | None) -> None:
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import Pipe

        self._size, self._uses = size, 0
        self._stop, self._tell = Pipe(duplex=False)
        self.executor = ProcessPoolExecutor(size, initializer=_begin, initargs=(job, self._stop))

    def close(self, *, at_once: bool = False) -> None:
        with self._stop, self._tell:
            if at_once:
                self._tell.send_bytes(b"")
            self.executor.shutdown()

    def linger(self) -> None:
        """Studies come in series, and are often shorter than a cold process's first steps."""
        self._uses += 1
        if _idle.setdefault(self._size, self) is not self:
            self.close()
            return
        timer = threading.Timer(_LINGER, self._expire, [self._uses])
        timer.daemon = True
        timer.start()

    def _expire(self, uses: int) -> None:
        if uses == self._uses and (pool := _idle.pop(self._size, None)):
            pool.close()


def _begin(job: Job | None, stop: Any) -> None:
    from multiprocessing import connection, parent_process

    def exit_when_told() -> None:
        parent = parent_process()
        assert parent is not None
        connection.wait([stop, parent.sentinel])
        os._exit(1)

    global _own_job
    _own_job = job
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=exit_when_told, daemon=True).start()


def _run_own_job(task: Any) -> Any:
    assert _own_job is not None
    return _own_job(task)
