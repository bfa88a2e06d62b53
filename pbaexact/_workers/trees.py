"""Stops the processes that an oracle started."""

from contextlib import suppress

import psutil

GRACE = 2.0  # seconds for clean-up traps to run


def stop_descendants(pid: int) -> None:
    """Ask all of a process's descendants to stop, give them a moment, and kill those left."""
    processes = psutil.Process(pid).children(recursive=True)
    for stop in (psutil.Process.terminate, psutil.Process.kill):
        for process in processes:
            with suppress(psutil.Error):
                stop(process)
        _, processes = psutil.wait_procs(processes, GRACE)
