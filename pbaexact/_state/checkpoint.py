"""Keeps a running search on disk, and keeps other runs and commands from writing its file."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

from pbaexact._state.document import Document, FilePath, resolved_for_saving, write_document

# At least this many seconds pass between saves.
_PERIOD = 0.25
# The run goes on for this many times the length of a save, so a large file costs a tenth at most.
_RUN_PER_SAVE = 10


def lock_path(state: Path) -> Path:
    return state.with_name(f".{state.name}.lock")


@contextmanager
def locked(
    path: FilePath, patience: float = 0, waiting: Callable[[], object] = lambda: None
) -> Iterator[None]:
    """Hold a state file's lock. If another has it, call `waiting` and wait `patience` seconds."""
    from filelock import FileLock, Timeout

    # Any account that may write the state must be able to open its lock.
    lock = FileLock(lock_path(resolved_for_saving(path)), mode=0o666)

    def acquired(seconds: float) -> bool:
        try:
            lock.acquire(timeout=seconds)
        except Timeout:
            return False
        return True

    if not acquired(0):
        waiting()
        if not acquired(patience):
            raise OSError(
                f"{path} is in use by another pbaexact run or command; nothing was changed"
            )
    try:
        yield
    finally:
        lock.release()


class Checkpoint:
    """Holds a state file's lock while it is entered, and saves the search that it `follow`s."""

    def __init__(self, path: FilePath) -> None:
        # The path is fixed now, since an oracle may change the working directory.
        self.path = Path(path).resolve()
        self._saving = threading.Lock()
        self._closing = threading.Event()
        self._unsaved = False
        self._due = 0.0  # The next save may start at this time.
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        self._stack.enter_context(locked(self.path))
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._stack.close()

    def follow(self, snapshot: Callable[[], Document]) -> None:
        """Save what `snapshot` returns, now and soon after each `changed()`."""
        self._snapshot = snapshot
        # A path that cannot be written fails here, before the first call.
        self._save()
        watcher = threading.Thread(target=self._watch, daemon=True)
        watcher.start()
        self._stack.callback(watcher.join)

    def changed(self) -> None:
        self._unsaved = True
        if time.monotonic() >= self._due:
            self._save()

    def finish(self) -> None:
        self._closing.set()
        self._save()

    def finish_after(self, error: BaseException) -> Path | None:
        """Save, and return the path. If that fails, a note on the error says so."""
        try:
            self.finish()
        except OSError as failure:
            error.add_note(
                f"{self.path} lacks the latest answers, since it could not be written "
                f"({failure.strerror or failure})."
            )
            return None
        return self.path

    def _save(self) -> None:
        with self._saving:
            self._unsaved = False
            # If the write fails, the next one is due at once.
            self._due = 0.0
            began = time.monotonic()
            write_document(self.path, self._snapshot())
            ended = time.monotonic()
            self._due = ended + max(_PERIOD, _RUN_PER_SAVE * (ended - began))

    def _watch(self) -> None:
        # Quick answers may be followed by a call that hangs, with no `changed()` to save them.
        while not self._closing.wait(_PERIOD):
            if self._unsaved and time.monotonic() >= self._due:
                # A save that fails is still due, so the run's own thread will raise the error.
                with suppress(OSError):
                    self._save()
