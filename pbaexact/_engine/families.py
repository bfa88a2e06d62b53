"""Stops a program with all the processes that it has started."""

import os
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

GRACE = 5.0  # seconds between asking a program to stop and killing it, for its clean-up


def stop_family(session: int | None, wait: Callable[[], bool]) -> None:
    """Ask a session's processes to stop, or else our own descendants, and kill those that stay.

    `wait` passes a moment, and says whether to go on waiting.
    """
    family = _family(session, set())
    _send(family, psutil.Process.terminate)
    deadline = time.monotonic() + GRACE
    while family and time.monotonic() < deadline and wait():
        family = _family(session, family)
    killed: set[psutil.Process] = set()
    while family := _family(session, family) - killed:  # also those that were started meanwhile
        _send(family, psutil.Process.kill)
        killed |= family


def _family(session: int | None, known: set[psutil.Process]) -> set[psutil.Process]:
    """What still runs of `known`, of the session, and of their descendants in other sessions."""
    found, children = set(), dict[int, list[psutil.Process]]()
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.status() != psutil.STATUS_ZOMBIE:
                children.setdefault(parent := process.ppid(), []).append(process)
                if process in known or (
                    os.getsid(pid) == session if session else parent == os.getpid()
                ):
                    found.add(process)
    family = list(found)
    for process in family:
        family += children.pop(process.pid, [])
    return set(family)


def _send(family: set[psutil.Process], stop: Callable[[psutil.Process], None]) -> None:
    # Oldest first: a shell that outlived its child would go on to its next line.
    for process in sorted(family, key=lambda one: (one.create_time(), one.pid)):
        with suppress(psutil.Error):
            stop(process)
