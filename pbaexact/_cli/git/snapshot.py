"""Records the files under a folder, finds what has changed, and puts it back.

A change is seen in a file's inode number or its ctime, which no program can set. So finding that
nothing has changed costs one lstat for each file. Nothing here writes through a symbolic link.
"""

import copy
import os
import shutil
import stat
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

_CLOCK_POLL_SECONDS = 0.001  # No common file system's clock ticks faster.
_MOST_CLOCK_POLLS = 5000  # The slowest, FAT's, ticks every two seconds.


class _Entry(NamedTuple):
    ctime: int
    inode: int
    mode: int
    mtime: int

    @classmethod
    def read(cls, path: str) -> Self:
        found = os.lstat(path)
        return cls(found.st_ctime_ns, found.st_ino, found.st_mode, found.st_mtime_ns)


def _is_folder(path: str | Path) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _make_accessible(folder: str | Path) -> None:
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        os.chmod(folder, stat.S_IRWXU)


def remove(path: str | Path) -> None:
    """Remove a file, a link or a folder, if it exists, even with read-only folders inside."""
    if not _is_folder(path):
        with suppress(FileNotFoundError, NotADirectoryError):
            os.unlink(path)
        return
    _make_accessible(path)
    for parent, names, _ in os.walk(path):
        for name in names:
            if _is_folder(folder := os.path.join(parent, name)):
                _make_accessible(folder)
    shutil.rmtree(path)


class Snapshot:
    """The files under `root`. A name is a path from there, such as "/a/b", or "" for the root."""

    def __init__(self, root: Path) -> None:
        self._root = str(root)
        # A folder always comes before what it holds.
        self._entries: dict[str, _Entry] = {}
        # This has the names that each folder holds.
        self._children: dict[str, frozenset[str]] = {}
        self._record("", set())
        self._wait_for_the_clock()

    def copy(self, root: Path) -> Self:
        """Return the same record for another folder, which `restore` then makes like this one."""
        twin = copy.copy(self)
        twin._root = str(root)
        twin._entries = self._entries.copy()
        twin._children = self._children.copy()
        return twin

    def is_folder(self, name: str) -> bool:
        return name in self._children

    def update(self, *, edits_in_place: bool) -> set[str]:
        """Record the files as they are now, and return the names of the new and changed ones.

        A folder counts only if it is new or has other permissions. If files were only created and
        deleted, with no `edits_in_place`, it is enough to look in the folders that changed.
        """
        changed: set[str] = set()
        suspects = self._entries if edits_in_place else self._children
        for name in self._changed(suspects):
            if name in self._entries:  # It may have been forgotten with its folder.
                self._record(name, changed)
        self._wait_for_the_clock()
        return changed

    def restore(self, write_files: Callable[[list[str]], None]) -> list[str]:
        """Put everything back as recorded, and return the names of what had been added.

        `write_files` must make the files with the given names again.
        """
        stale = set(self._changed(self._entries))
        if not stale:
            return []
        # Putting a file back changes its folder, whose time must then be reset too.
        stale |= {name.rpartition("/")[0] for name in stale}
        added: list[str] = []
        files: list[str] = []
        folders: list[str] = []
        # In this order, each folder on the way to a name is known to be a real one.
        for name in self._entries:
            if name not in stale:
                continue
            if self.is_folder(name):
                present = self._reopen_folder(name)
                for extra in present - self._children[name]:
                    remove(self._root + extra)
                    added.append(extra)
                stale |= self._children[name] - present
                folders.append(name)
            else:
                remove(self._root + name)
                files.append(name)
        write_files(files)
        for name in [*files, *reversed(folders)]:
            self._reset_mode_and_time(name)
        self._wait_for_the_clock()
        return added

    def _changed(self, names: Iterable[str]) -> list[str]:
        root, entries = self._root, self._entries
        changed = []
        for name in names:
            entry = entries[name]
            try:
                found = os.lstat(root + name)
            except OSError:
                changed.append(name)
                continue
            if found.st_ctime_ns != entry.ctime or found.st_ino != entry.inode:
                changed.append(name)
        return changed

    def _list(self, folder: str) -> frozenset[str]:
        # The snapshots of a run's trees share their names, which are most of their memory.
        return frozenset(sys.intern(f"{folder}/{one}") for one in os.listdir(self._root + folder))

    def _record(self, name: str, changed: set[str]) -> None:
        """Record a file, or a folder with all that it holds. Add what differs to `changed`."""
        path = self._root + name
        try:
            entry = _Entry.read(path)
        except (FileNotFoundError, NotADirectoryError):
            self._forget(name)
            return
        earlier = self._entries.get(name)
        if entry == earlier:
            return
        self._entries[name] = entry
        earlier_children = self._children.get(name, frozenset())
        # A folder that we may not look into is recorded like a file.
        if not (stat.S_ISDIR(entry.mode) and os.access(path, os.R_OK | os.X_OK)):
            self._children.pop(name, None)
            children: frozenset[str] = frozenset()
            changed.add(name)
        else:
            children = self._children[name] = self._list(name)
            if earlier is None or (earlier.inode, earlier.mode) != (entry.inode, entry.mode):
                changed.add(name)
        for child in earlier_children - children:
            self._forget(child)
        for child in children:
            self._record(child, changed)

    def _forget(self, name: str) -> None:
        self._entries.pop(name, None)
        for child in self._children.pop(name, ()):
            self._forget(child)

    def _reopen_folder(self, name: str) -> frozenset[str]:
        """Make this a real folder that we may write in, and return the names that it holds."""
        path = self._root + name
        if not _is_folder(path):
            remove(path)
            os.mkdir(path)
        _make_accessible(path)
        return self._list(name)

    def _reset_mode_and_time(self, name: str) -> None:
        path, entry = self._root + name, self._entries[name]
        if not os.path.islink(path):
            os.chmod(path, stat.S_IMODE(entry.mode))
        os.utime(path, ns=(entry.mtime, entry.mtime), follow_symlinks=False)
        self._entries[name] = _Entry.read(path)

    def _wait_for_the_clock(self) -> None:
        """Wait until the file system's clock ticks, so that any later change has a new ctime."""
        beside = os.path.dirname(self._root)
        os.utime(beside)
        start = os.stat(beside).st_ctime_ns
        for _ in range(_MOST_CLOCK_POLLS):
            os.utime(beside)
            if os.stat(beside).st_ctime_ns != start:
                return
            time.sleep(_CLOCK_POLL_SECONDS)
        raise OSError(f"{beside} does not record when files change; set TMPDIR to another disk")
