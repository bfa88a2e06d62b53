"""Runs calls of an oracle in processes of our own, or on the user's executor."""

import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future
from typing import TYPE_CHECKING, Any, Self, TypeAlias, TypeVar

from pbaexact._numbers.parsing import read_count
from pbaexact._numbers.wording import argument

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Workers: TypeAlias = int | Executor
OutputT = TypeVar("OutputT")

MAX_WORKERS = 1024
IN_A_WORKER = "This happened in a worker, or on the way to one."
# A cluster may grow or shrink, and counting its workers is a request to its scheduler.
RECOUNT_SECONDS = 0.5
# This long passes between looks at the programs that an oracle started, while they stop.
_POLL_SECONDS = 0.02


def read_workers(workers: Workers) -> Workers:
    if isinstance(workers, Executor):
        return workers
    if not hasattr(workers, "__index__"):
        raise TypeError(
            f"{argument('workers', workers)} is not a count or a concurrent.futures.Executor"
        )
    if workers == -1:
        return _usable_cores()
    return read_count(workers, "workers", 1, MAX_WORKERS)


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _count_workers(executor: Executor) -> int:
    """Return an executor's size, from where the standard ones, loky and Dask keep it."""
    if client := getattr(executor, "_client", None):
        # An empty cluster still gets a task, which may be what makes it start a worker.
        return max(1, sum(client.nthreads().values()))
    return getattr(executor, "_max_workers", None) or _usable_cores()


class Pool:
    """Workers that hold an oracle. An error or Ctrl-C stops our own processes at once."""

    def __init__(self, workers: Workers, oracle: Callable[..., object]) -> None:
        # These take long to import, and most runs have no workers.
        from multiprocessing import get_start_method

        from pbaexact._engine.sender import Sender

        forked = not isinstance(workers, Executor) and get_start_method() == "fork"
        # A forked process inherits the oracle, so that even one that cannot be pickled works.
        self._sender = Sender(oracle, inherited=forked)
        self._own: _OwnProcesses | None = None
        if not isinstance(workers, Executor):
            self._own = _OwnProcesses(workers)
            workers = self._own.executor
        self._executor = workers
        self._size = 0
        self._recount_at = 0.0

    def size(self) -> int:
        """Return the number of tasks that can run at once."""
        if time.monotonic() >= self._recount_at:
            self._size = _count_workers(self._executor)
            self._recount_at = time.monotonic() + RECOUNT_SECONDS
        return self._size

    def submit(self, job: Callable[..., OutputT], *arguments: object) -> Future[OutputT]:
        """Run `job(oracle, *arguments)` on a worker."""
        from pbaexact._engine.sender import Task

        return self._executor.submit(Task(self._sender, job, arguments))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._sender.close()
        if self._own:
            self._own.close(at_once=error is not None)
        if isinstance(error, BrokenExecutor):
            clearer = RuntimeError(
                "a worker died before it finished: it crashed, was killed, or ran out of memory. "
                "Run with workers=1 to see more"
            )
            # The driver has put the search and its checkpoint on the error.
            vars(clearer).update(vars(error))
            raise clearer from error


class _OwnProcesses:
    """The standard process pool, which can also be stopped at once. loky would not fork."""

    def __init__(self, size: int) -> None:
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import Pipe

        # Every worker watches this pipe and none reads it, so one message stops them all.
        self._stop_reader, self._stop_writer = Pipe(duplex=False)
        self.executor = ProcessPoolExecutor(
            size, initializer=_prepare_worker, initargs=(self._stop_reader,)
        )
        # The first task starts the processes.
        self.executor.submit(int)

    def close(self, *, at_once: bool) -> None:
        with self._stop_reader, self._stop_writer:
            if at_once:
                self._stop_writer.send_bytes(b"")
            self.executor.shutdown()


def _prepare_worker(stop: "Connection[Any, Any]") -> None:
    """Make a worker stop with all its children when it is told to, or when its parent dies."""
    from multiprocessing import connection, parent_process

    # Stopping must import nothing, since it could deadlock with an import that it interrupts.
    from pbaexact._engine.process_tree import stop_process_tree

    # A signal and the watching thread may both call `leave`, and only the first may go on.
    leaving = threading.Lock()

    def keep_waiting() -> bool:
        time.sleep(_POLL_SECONDS)
        return True

    def leave(*_: object) -> None:
        if leaving.acquire(blocking=False):
            stop_process_tree(None, keep_waiting)
            os._exit(1)

    def leave_when_told() -> None:
        parent = parent_process()
        assert parent is not None
        connection.wait([stop, parent.sentinel])
        leave()

    # Only the parent acts on Ctrl-C. SIG_IGN would be inherited by the oracle's own children.
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, leave)
    threading.Thread(target=leave_when_told, daemon=True).start()
