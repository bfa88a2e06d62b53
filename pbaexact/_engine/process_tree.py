"""Stops a program together with all the processes that it has started."""

import os
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

import psutil

# A program gets this many seconds to clean up, between being asked to stop and being killed.
GRACE = 5.0


def stop_process_tree(session: int | None, keep_waiting: Callable[[], bool]) -> None:
    """Ask the processes of a POSIX session to stop, and kill those that stay.

    Without a session, they are the descendants of this process.
    `keep_waiting` lets a moment pass, and says whether to go on waiting.
    """
    running = _running(session, set())
    _signal_each(running, psutil.Process.terminate)
    deadline = time.monotonic() + GRACE
    while running and time.monotonic() < deadline and keep_waiting():
        running = _running(session, running)
    killed: set[psutil.Process] = set()
    # A process may start another just before it is killed.
    while running := _running(session, running) - killed:
        _signal_each(running, psutil.Process.kill)
        killed |= running


def _running(session: int | None, known: set[psutil.Process]) -> set[psutil.Process]:
    """Return what still runs of `known`, of the session, and of their descendants."""
    found: list[psutil.Process] = []
    children: defaultdict[int, list[psutil.Process]] = defaultdict(list)
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.status() == psutil.STATUS_ZOMBIE:
                continue
            parent = process.ppid()
            children[parent].append(process)
            is_ours = os.getsid(pid) == session if session else parent == os.getpid()
            if is_ours or process in known:
                found.append(process)
    # The loop also visits the children that it appends.
    for process in found:
        found += children.pop(process.pid, [])
    return set(found)


def _signal_each(processes: set[psutil.Process], stop: Callable[[psutil.Process], None]) -> None:
    # The oldest go first, since a shell that outlived its child would go on to its next line.
    for process in sorted(processes, key=lambda one: (one.create_time(), one.pid)):
        with suppress(psutil.Error):
            stop(process)
