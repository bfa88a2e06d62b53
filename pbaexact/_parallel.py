"""Runs independent tasks here, in new processes, or on the user's executor."""

import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, as_completed
from contextlib import contextmanager
from typing import Any, TypeAlias

from pbaexact._numbers.reading import read_count, shown

Workers: TypeAlias = int | Executor
# Takes tasks and a function to call as each one ends; gives their results in the tasks' order.
Mapper: TypeAlias = Callable[[Sequence[Any], Callable[[Any], object]], list[Any]]

MAX_WORKERS = 1024
_job: Callable[[Any], Any]  # set in a worker process only


def read_workers(workers: Any) -> Workers:
    if isinstance(workers, Executor):
        return workers
    if not hasattr(workers, "__index__"):
        raise TypeError(f"workers={shown(workers)} is not a count or a concurrent.futures.Executor")
    return (
        (os.cpu_count() or 1) if workers == -1 else read_count(workers, "workers", 1, MAX_WORKERS)
    )


def _start_worker(job: Callable[[Any], Any], stop: Any) -> None:
    from multiprocessing import connection, parent_process

    def exit_when_told() -> None:
        parent = parent_process()
        assert parent is not None
        connection.wait([stop, parent.sentinel])
        os._exit(1)

    global _job
    _job = job
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_when_told, daemon=True).start()


def _run_job(task: Any) -> Any:
    # The job came with the worker, so a forked one needs no oracle to be pickled.
    return _job(task)


def _on_executor(executor: Executor, job: Callable[[Any], Any]) -> Mapper:
    def mapper(tasks: Sequence[Any], finished: Callable[[Any], object]) -> list[Any]:
        futures = []
        try:
            for task in tasks:
                futures.append(executor.submit(job, task))
            for future in as_completed(futures):
                finished(future.result())
            return [future.result() for future in futures]
        except BrokenExecutor as error:
            raise RuntimeError(
                "a worker died before it finished: it crashed, was killed, or ran out of memory. "
                "Run with workers=1 to see more"
            ) from error
        except Exception as error:
            error.add_note("This happened in a worker, or on the way to one.")
            raise
        finally:
            # Our own pool is stopped whole, and would trip over futures cancelled meanwhile.
            if job is not _run_job:
                for future in futures:
                    future.cancel()

    return mapper


@contextmanager
def task_mapper(job: Callable[[Any], Any], workers: Workers) -> Iterator[Mapper]:
    """An error or Ctrl-C stops our own processes at once, and cancels an executor's tasks."""
    if isinstance(workers, Executor):
        yield _on_executor(workers, job)
    elif workers == 1:

        def in_turn(tasks: Sequence[Any], finished: Callable[[Any], object]) -> list[Any]:
            results = []
            for task in tasks:
                results.append(job(task))
                finished(results[-1])
            return results

        yield in_turn
    else:
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import Pipe

        stop, tell = Pipe(duplex=False)
        pool = ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(job, stop))
        with stop, tell, pool:
            try:
                yield _on_executor(pool, _run_job)
            except BaseException:
                tell.send_bytes(b"")
                raise
