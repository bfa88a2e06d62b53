"""Runs tasks here, in processes of our own, or on the user's executor."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, as_completed
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Self, TypeAlias, TypeVar

from pbaexact._numbers.parsing import read_count
from pbaexact._numbers.wording import shown

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Workers: TypeAlias = int | Executor
TaskT = TypeVar("TaskT")
OutputT = TypeVar("OutputT")

MAX_WORKERS = 1024
IN_A_WORKER = "This happened in a worker, or on the way to one."
_LINGER = 1.0  # seconds for which idle processes wait for another study
_TICK = 0.02  # seconds between looks at the programs that an oracle started, as they stop

_idle: dict[int, "_OwnPool"] = {}  # by size; whoever pops one owns it
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def read_workers(workers: Workers) -> Workers:
    if isinstance(workers, Executor):
        return workers
    if not hasattr(workers, "__index__"):
        raise TypeError(f"workers={shown(workers)} is not a count or a concurrent.futures.Executor")
    if workers == -1:
        return os.cpu_count() or 1
    return read_count(workers, "workers", 1, MAX_WORKERS)


def _size(executor: Executor) -> int:
    """`Executor` has no public size. The standard library, loky and Dask keep it as below."""
    if client := getattr(executor, "_client", None):
        return max(1, sum(client.nthreads().values()))
    return getattr(executor, "_max_workers", None) or os.cpu_count() or 1


def _worker_died() -> RuntimeError:
    return RuntimeError(
        "a worker died before it finished: it crashed, was killed, or ran out of memory. "
        "Run with workers=1 to see more"
    )


class Pool:
    """Workers that hold an oracle. An error or Ctrl-C stops our own processes at once."""

    def __init__(self, workers: Workers, oracle: Callable[..., object]) -> None:
        from multiprocessing import get_start_method

        from pbaexact._engine.courier import Courier

        own = not isinstance(workers, Executor)
        # A forked process inherits the oracle, so that even one that cannot be pickled works.
        self._courier = Courier(oracle, inherited=own and get_start_method() == "fork")
        if isinstance(workers, Executor):
            self._own, self._executor, self.size = None, workers, _size(workers)
        else:
            self._own = _OwnPool(workers)
            self._executor, self.size = self._own.executor, workers
            self._executor.submit(int)  # starts them

    def submit(self, job: Callable[..., OutputT], *arguments: object) -> Future[OutputT]:
        """Runs `job(oracle, *arguments)`."""
        return self._executor.submit(self._courier.carrying(job, arguments))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._courier.close()
        if self._own:
            self._own.close(at_once=error is not None)
        if isinstance(error, BrokenExecutor):
            vars(clearer := _worker_died()).update(vars(error))
            raise clearer from error


def run_tasks(
    job: Callable[[TaskT], OutputT],
    tasks: Sequence[TaskT],
    workers: Workers,
    finished: Callable[[OutputT], object],
) -> list[OutputT]:
    """`job` of each task, in order. `finished` sees each result as it comes.

    An error or Ctrl-C stops our own processes at once, and cancels an executor's tasks.
    """
    if workers == 1:
        results = []
        for task in tasks:
            results.append(job(task))
            finished(results[-1])
        return results
    futures: list[Future[OutputT]] = []
    try:
        with _executor(workers) as executor:
            futures.extend(executor.submit(job, task) for task in tasks)
            for future in as_completed(futures):
                finished(future.result())
    except BrokenExecutor as error:
        raise _worker_died() from error
    except Exception as error:
        error.add_note(IN_A_WORKER)
        raise
    finally:
        for future in futures:
            future.cancel()
    return [future.result() for future in futures]


@contextmanager
def _executor(workers: Workers) -> Iterator[Executor]:
    if isinstance(workers, Executor):
        yield workers
        return
    processes = _idle.pop(workers, None) or _OwnPool(workers)
    try:
        yield processes.executor
    except BaseException:
        processes.close(at_once=True)
        raise
    processes.linger()


class _OwnPool:
    """The standard pool, which can also be stopped at once. It forks where loky would not."""

    def __init__(self, size: int) -> None:
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import Pipe

        self._size, self._uses = size, 0
        self._stop, self._tell = Pipe(duplex=False)
        self.executor = ProcessPoolExecutor(size, initializer=_begin, initargs=(self._stop,))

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
        if uses == self._uses and (processes := _idle.pop(self._size, None)):
            processes.close()


def _begin(stop: "Connection[Any, Any]") -> None:
    from multiprocessing import connection, parent_process

    leaving = threading.Lock()

    def wait() -> bool:
        time.sleep(_TICK)
        return True

    def leave(*_: object) -> None:
        from pbaexact._engine.families import stop_family

        if leaving.acquire(blocking=False):
            stop_family(None, wait)
            os._exit(1)

    def leave_when_told() -> None:
        parent = parent_process()
        assert parent is not None
        connection.wait([stop, parent.sentinel])
        leave()

    # A handler, since SIG_IGN would pass to the oracle's own children.
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, leave)
    threading.Thread(target=leave_when_told, daemon=True).start()
