"""Runs programs, passes on their output, and stops them with all that they started."""

import errno
import os
import selectors
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple, TypeAlias

from pbaexact._cli.output import Relay
from pbaexact._cli.signals import Stopped, handling_signals

Listener: TypeAlias = Callable[[bytes], None]

_TICK = 0.05  # seconds between looks at a silent program
_PIPE_BYTES = 1 << 20  # the most that a pipe holds, so one read empties it
_ADVICE: dict[int | None, str] = {
    errno.ENOENT: ". Write ./NAME for a script in this folder, and each argument as its own word",
    errno.EACCES: ". A script needs chmod +x",
    errno.ENOEXEC: ". A script must begin with a line such as #!/bin/sh",
}


class Place(NamedTuple):
    """Where a program runs. By default, where we do."""

    folder: Path | None = None
    environment: Mapping[str, str] | None = None


HERE = Place()


class _Pipes:
    """A program writes only to pipes of ours, so a reader that leaves cannot make it fail."""

    def __init__(self, listeners: Mapping[IO[bytes] | None, Listener]) -> None:
        self._selector = selectors.PollSelector()
        for pipe, listener in listeners.items():
            if pipe:
                self._selector.register(pipe, selectors.EVENT_READ, listener)

    def __bool__(self) -> bool:
        return bool(self._selector.get_map())

    def read(self) -> None:
        """Hands on what has been written, or what comes within a tick."""
        for key, _ in self._selector.select(_TICK):
            if data := os.read(key.fd, _PIPE_BYTES):
                key.data(data)
            else:
                self._selector.unregister(key.fd)

    def drain(self) -> None:
        """The last words, then the pipes' end, which a background child may put off for ever."""
        for _ in range(2):
            if self:
                self.read()

    def abandon(self) -> None:
        """A child left in the background would die of a closed pipe, so `cat` takes over."""
        for pipe in self._selector.get_map().values():
            nowhere = subprocess.DEVNULL
            sink = subprocess.Popen(["cat"], stdin=pipe.fd, stdout=nowhere, stderr=nowhere, cwd="/")
            threading.Thread(target=sink.wait, daemon=True).start()


class Processes:
    """Runs programs from up to `jobs` threads. Get one from `supervised`."""

    def __init__(self, jobs: int) -> None:
        self.jobs = jobs
        self._ending = self._hurry = False
        self._running = 0
        self._change = threading.Condition()

    def run(
        self,
        words: Sequence[str],
        place: Place = HERE,
        timeout: float | None = None,
        listener: Listener | None = None,
    ) -> int | None:
        """The exit code, or None after `timeout`. `listener` takes the standard output."""
        with self._counted(), Relay(whole_lines=self.jobs > 1) as relay:
            try:
                # In a session of its own it gets one signal, from us, and its orphans can be found.
                process = subprocess.Popen(
                    words,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE if listener else subprocess.STDOUT,
                    cwd=place.folder,
                    env=place.environment,
                    start_new_session=True,
                )
            except OSError as error:
                advice = _ADVICE.get(error.errno, "")
                raise Stopped(f"cannot run {words[0]!r}: {error.strerror}{advice}") from None
            with process:
                pipes = _Pipes({process.stdout: listener or relay.add, process.stderr: relay.add})
                code = None
                try:
                    code = self._wait(process, pipes, time.monotonic() + (timeout or float("inf")))
                finally:
                    if code is None:
                        self._stop(process.pid, pipes)
                    pipes.abandon()
        self._require_going()
        return code

    def interrupt(self) -> None:
        """Makes every call stop its program and raise. A second time, they kill it at once."""
        self._hurry, self._ending = self._ending, True

    def close(self) -> None:
        """Stops the programs that other threads are running, and waits for that."""
        with self._change:
            self._ending = True
            self._change.wait_for(lambda: not self._running)

    def _require_going(self) -> None:
        if self._ending:
            raise KeyboardInterrupt

    @contextmanager
    def _counted(self) -> Iterator[None]:
        with self._change:
            self._require_going()
            self._running += 1
        try:
            yield
        finally:
            with self._change:
                self._running -= 1
                self._change.notify_all()

    def _wait(self, process: subprocess.Popen[bytes], pipes: _Pipes, deadline: float) -> int | None:
        while process.poll() is None:
            self._require_going()
            if time.monotonic() > deadline:
                return None
            if pipes:
                pipes.read()
            else:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_TICK)
        pipes.drain()
        return process.returncode

    def _stop(self, session: int, pipes: _Pipes) -> None:
        from pbaexact._engine.families import stop_family  # most runs never need psutil

        def wait() -> bool:
            with suppress(OSError):  # our own reader may have left
                pipes.read()
            return not self._hurry

        stop_family(session, wait)
        with suppress(OSError):
            pipes.drain()


@contextmanager
def supervised(jobs: int) -> Iterator[Processes]:
    """No program outlives this block. Within it a signal only raises from `Processes.run`, so it
    cannot cut a save or a clean-up short."""
    if os.name != "posix":
        raise OSError("running commands needs Linux or macOS; on Windows, use WSL")
    processes = Processes(jobs)
    with handling_signals(processes.interrupt):
        try:
            yield processes
        finally:
            processes.close()
