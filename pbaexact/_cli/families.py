"""Finds all the processes that a program has started, and signals them."""

import os
import signal
from contextlib import suppress

import psutil


def family_of(session: int, known: set[psutil.Process]) -> set[psutil.Process]:
    """What still runs of `known`, of the session, and of their descendants in other sessions."""
    found, children = set(), dict[int, list[psutil.Process]]()
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.status() != psutil.STATUS_ZOMBIE:
                children.setdefault(process.ppid(), []).append(process)
                if process in known or os.getsid(pid) == session:
                    found.add(process)
    family = list(found)
    for process in family:
        family += children.pop(process.pid, [])
    return set(family)


def send(family: set[psutil.Process], number: signal.Signals) -> None:
    # Oldest first: a shell that outlived its child would go on to its next line.
    for process in sorted(family, key=lambda one: (one.create_time(), one.pid)):
        with suppress(psutil.Error):
            process.send_signal(number)


def kill(session: int, family: set[psutil.Process]) -> None:
    """Also those that were started meanwhile."""
    killed: set[psutil.Process] = set()
    while family := family_of(session, family) - killed:
        send(family, signal.SIGKILL)
        killed |= family
