"""Keeps a running search on disk."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from pbaexact._storage.document import Document, FilePath, write_document

_PERIOD = 0.25


class Checkpoint:
    """Saves `snapshot()` on entry, on any exit, and within a second of each `changed()`.

    With no path it does nothing. `snapshot` is also called from another thread, at any moment,
    so it must read the run's state without changing it.
    """

    def __init__(self, path: FilePath | None, snapshot: Callable[[], Document]) -> None:
        self._path, self._snapshot = path, snapshot
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._unsaved, self._due = False, 0.0
        self._watcher = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> Self:
        if self._path is not None:
            self._save()  # a path that cannot be written fails before the first call
            self._watcher.start()
        return self

    def changed(self) -> None:
        if self._path is not None:
            self._unsaved = True
            if time.monotonic() >= self._due:
                self._save()

    def __exit__(self, *_: object) -> None:
        if self._path is not None:
            self._closing.set()
            self._save()
            self._watcher.join()

    def _save(self) -> None:
        assert self._path is not None
        with self._lock:
            self._unsaved, self._due = False, 0.0
            write_document(self._path, self._snapshot())
            self._due = time.monotonic() + _PERIOD

    def _watch(self) -> None:
        # Quick answers may be followed by a call that hangs, with no `changed()` to save them.
        while not self._closing.wait(_PERIOD):
            if self._unsaved:
                with suppress(OSError):  # the save is still due, so the run's thread will raise
                    self._save()
