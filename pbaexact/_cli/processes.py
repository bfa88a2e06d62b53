"""Runs programs, reads their output, and stops them with all that they started."""

import errno
import math
import os
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple, TypeAlias

Listener: TypeAlias = Callable[[bytes], None]

_ENDING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")
_POLL_SECONDS = 0.05  # A signal is noticed this soon, which seems at once.
_PIPE_BYTES = 1 << 20  # No pipe holds more, so one read empties it.


class Stopped(Exception):
    """The command gave no answer, and the run cannot go on."""


class Place(NamedTuple):
    """The folder and the environment of a program. By default they are ours."""

    folder: Path | None = None
    environment: Mapping[str, str] | None = None


HERE = Place()


class Processes:
    """Runs programs from up to `jobs` threads. `supervised` makes one."""

    def __init__(self, jobs: int) -> None:
        self.jobs = jobs
        self._interrupted = False
        self._kill_at_once = False
        self._running = 0
        self._changed = threading.Condition()

    def run(
        self,
        words: Sequence[str],
        place: Place,
        on_stdout: Listener,
        on_stderr: Listener | None = None,
        *,
        timeout: float = math.inf,
        stdin: IO[bytes] | int = subprocess.DEVNULL,
        keep_terminal: bool = False,
    ) -> int | None:
        """Return the program's exit code, or None if it ran past `timeout`.

        Without `on_stderr`, both streams go to `on_stdout` in the order written. A program runs in
        a session of its own, so that only we signal it and its orphans can be found. With
        `keep_terminal` it stays in ours, where it can ask for a password.
        """
        with self._counted():
            try:
                process = subprocess.Popen(
                    words,
                    stdin=stdin,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE if on_stderr else subprocess.STDOUT,
                    cwd=place.folder,
                    env=place.environment,
                    start_new_session=not keep_terminal,
                )
            except OSError as error:
                advice = _advice(error, words[0], place)
                raise Stopped(f"cannot run {words[0]!r}: {error.strerror}{advice}") from None
            with process:
                pipes = _Pipes({process.stdout: on_stdout, process.stderr: on_stderr})
                code = None
                try:
                    code = self._wait(process, pipes, time.monotonic() + timeout)
                finally:
                    if code is None:
                        self._stop(None if keep_terminal else process.pid, pipes)
                    pipes.discard_the_rest()
        self._raise_if_interrupted()
        return code

    def interrupt(self) -> None:
        """Make every call stop its program and raise. The second time, they kill it at once."""
        self._kill_at_once = self._interrupted
        self._interrupted = True

    def close(self) -> None:
        """Stop the programs that other threads are running, and wait until they have ended."""
        with self._changed:
            self._interrupted = True
            self._changed.wait_for(lambda: self._running == 0)

    def _raise_if_interrupted(self) -> None:
        if self._interrupted:
            raise KeyboardInterrupt

    @contextmanager
    def _counted(self) -> Iterator[None]:
        with self._changed:
            self._raise_if_interrupted()
            self._running += 1
        try:
            yield
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()

    def _wait(
        self, process: subprocess.Popen[bytes], pipes: "_Pipes", deadline: float
    ) -> int | None:
        # Popen.wait with a timeout sleeps between its checks, for as long as a quick call takes.
        waiter = threading.Thread(target=process.wait, daemon=True)
        waiter.start()
        while waiter.is_alive():
            self._raise_if_interrupted()
            seconds = min(_POLL_SECONDS, deadline - time.monotonic())
            if seconds < 0:
                return None
            if pipes.any_open():
                pipes.read(seconds)
            else:
                waiter.join(seconds)
        pipes.drain()
        return process.returncode

    def _stop(self, session: int | None, pipes: "_Pipes") -> None:
        # The import is here because most runs never need psutil, which is slow to load.
        from pbaexact._engine.process_tree import stop_process_tree

        def keep_waiting() -> bool:
            with suppress(OSError):  # Whoever reads our own output may have left.
                pipes.read()
            return not self._kill_at_once

        stop_process_tree(session, keep_waiting)
        with suppress(OSError):
            pipes.drain()


def _advice(error: OSError, program: str, place: Place) -> str:
    """Return a sentence on why a program may not have started, to follow the system's reason."""
    if error.errno == errno.EACCES:
        return ". A script needs chmod +x"
    if error.errno == errno.ENOEXEC:
        return ". A script must begin with a line such as #!/bin/sh"
    if error.errno != errno.ENOENT:
        return ""
    if Path(place.folder or "", program).is_file():
        if "/" not in program:
            return f". Write ./{program} for a script in this folder"
        return (
            ". The file is there, but not the interpreter that its #! line names. Windows line "
            "endings have that effect too"
        )
    if " " in program or "=" in program:
        return ". No shell reads the command. For shell syntax, write: sh -c 'COMMAND'"
    return "" if "/" in program else ". It is not on the PATH"


class _Pipes:
    """A program's output. It passes through us, so a reader that leaves cannot make it fail."""

    def __init__(self, listeners: Mapping[IO[bytes] | None, Listener | None]) -> None:
        self._selector = selectors.PollSelector()
        for pipe, listener in listeners.items():
            if pipe:
                self._selector.register(pipe, selectors.EVENT_READ, listener)

    def any_open(self) -> bool:
        return bool(self._selector.get_map())

    def read(self, seconds: float = _POLL_SECONDS) -> None:
        """Give the listeners what has been written, after a short wait if there is nothing."""
        for key, _ in self._selector.select(seconds):
            if data := os.read(key.fd, _PIPE_BYTES):
                key.data(data)
            else:
                self._selector.unregister(key.fd)

    def drain(self) -> None:
        """Read an ended program's last output, and then the end of each pipe if it has come.

        A child in the background may keep a pipe open for ever, so this does not wait for it.
        """
        for _ in range(2):
            if self.any_open():
                self.read()

    def discard_the_rest(self) -> None:
        """Hand each open pipe to `cat`, since closing it would kill a child in the background."""
        nowhere = subprocess.DEVNULL
        for pipe in self._selector.get_map().values():
            sink = subprocess.Popen(["cat"], stdin=pipe.fd, stdout=nowhere, stderr=nowhere, cwd="/")
            threading.Thread(target=sink.wait, daemon=True).start()


@contextmanager
def handling_signals(handler: Callable[[], None]) -> Iterator[None]:
    """Call `handler` at each signal that asks us to end, unless it is ignored, as by `nohup`."""
    earlier = {}
    for number in signal.Signals:
        if number.name in _ENDING_SIGNALS and signal.getsignal(number) is not signal.SIG_IGN:
            earlier[number] = signal.signal(number, lambda *_: handler())
    try:
        yield
    finally:
        for number, action in earlier.items():
            signal.signal(number, action)


@contextmanager
def supervised(jobs: int) -> Iterator[Processes]:
    """Run programs, none of which outlives this block.

    Within it a signal raises only from `Processes.run`, so it cannot cut a save or a clean-up
    short.
    """
    if os.name != "posix":
        raise OSError("running commands needs Linux or macOS; on Windows, use WSL")
    processes = Processes(jobs)
    with handling_signals(processes.interrupt):
        try:
            yield processes
        finally:
            processes.close()
