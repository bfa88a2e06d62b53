"""Keeps a running search on disk."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from pbaexact._state.document import Document, FilePath, write_document
from pbaexact._state.locking import locked

# At least this many seconds pass between saves.
_PERIOD = 0.25
# The run goes on for this many times the length of a save, so a large file costs a tenth at most.
_RUN_PER_SAVE = 10


class Checkpoint:
    """Holds a state file's lock. The path is fixed at the start, wherever an oracle may go."""

    def __init__(self, path: FilePath) -> None:
        self.path = Path(path).resolve()
        self._saving, self._closing = threading.Lock(), threading.Event()
        self._unsaved, self._due = False, 0.0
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
            self._unsaved, self._due, began = False, 0.0, time.monotonic()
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
