"""Tests commits in temporary trees, where every call meets the same files.

Those are the commit as a fresh checkout gives it, and what the set-up built. Before each call,
whatever an earlier one changed is put back: a tracked file from git, and a built one from a copy.
"""

import mmap
import os
import shutil
import stat
import threading
import time
import weakref
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from statistics import fmean

import pbaexact
from pbaexact._cli.command import Call, Command, Tail
from pbaexact._cli.git.checkout import Checkout, Clones, MissingSubmodule
from pbaexact._cli.git.named_files import NamedFiles, mirrored
from pbaexact._cli.git.repository import Repository
from pbaexact._cli.git.snapshot import Snapshot, remove
from pbaexact._cli.notation import short_hash
from pbaexact._cli.output import note
from pbaexact._cli.processes import Place


class _SetupFailed(Exception):
    """The user's set-up failed, so the commit cannot be tested."""


class _Build:
    """Copies of the files that were added to a checkout or changed in it, kept in `folder`.

    Attributes
    ----------
    names
        The names of those files, and of the new folders.
    snapshot
        The whole tree as it was built.
    """

    def __init__(self, root: Path, snapshot: Snapshot, names: set[str], folder: Path) -> None:
        self.names = names
        self.snapshot = snapshot.copy(root)
        self._root = root
        # Paths are plain strings here, since a Path would cost as much as copying a small file.
        self._copies: dict[str, str] = {}
        weakref.finalize(self, remove, folder)
        for name in names:
            if snapshot.is_folder(name):
                continue
            copy = self._copies[name] = f"{folder}/{len(self._copies)}"
            try:
                _copy_file(f"{root}{name}", copy)
            except OSError:
                # The file is a socket or is unreadable, or the disk is full. With no copy of it,
                # the tree is made anew if it changes.
                remove(copy)

    @cached_property
    def movable(self) -> bool:
        """Whether the copies serve in another tree.

        They do not if one is missing, or if one holds this tree's path, as the files of CMake and
        of a virtual environment do.
        """
        own_path = os.fsencode(f"{self._root}/")
        try:
            return not any(_holds(copy, own_path) for copy in self._copies.values())
        except OSError:
            return False

    def write(self, name: str, target: str) -> None:
        _copy_file(self._copies[name], target)


def _copy_file(source: str, target: str) -> None:
    """Copy a file, a link or a named pipe, without its permissions and times."""
    mode = os.lstat(source).st_mode
    if stat.S_ISREG(mode):
        shutil.copyfile(source, target)
    elif stat.S_ISLNK(mode):
        os.symlink(os.readlink(source), target)
    elif stat.S_ISFIFO(mode):
        os.mkfifo(target)
    else:
        raise OSError(f"{source} cannot be copied")


def _holds(path: str, text: bytes) -> bool:
    """Return whether the text is in a file's content or in a link's target."""
    status = os.lstat(path)
    if stat.S_ISLNK(status.st_mode):
        return text in os.fsencode(os.readlink(path))
    if status.st_size == 0:
        return False
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(text) >= 0


class _Tree:
    """A folder in which one call at a time runs.

    The checkout stands in it at the whole path of the user's, so that a relative path such as
    ../data has a place in the folder too.
    """

    def __init__(self, repository: Repository, clones: Clones) -> None:
        self._scratch = clones.main.scratch
        self.root = self._scratch.new_folder()
        self._private = self._scratch.new_folder()
        self.top = mirrored(repository.top, self.root)
        self.commit: str | None = None
        self._checkout = Checkout(clones, clones.main, self.top, self._private / "git")
        self._snapshot = Snapshot(self.root)
        self._build: _Build | None = None

        self.start = self.top / repository.prefix
        environment = self._scratch.environment(self.root) | {"PWD": str(self.start)}
        self.place = Place(self.start, environment)

    def check_out(self, commit: str) -> None:
        """Turn a new or restored tree into a fresh checkout, writing only the files that differ."""
        if self._build:
            for name in sorted(self._build.names):
                remove(f"{self.root}{name}")
        self._build = None
        self._checkout.switch(commit)
        self._snapshot.update(edits_in_place=False)

    def build(self, set_up: Callable[[], None], *, edits_in_place: bool) -> _Build:
        """Add the git folders and whatever `set_up` makes, and keep a copy of all that."""
        self._checkout.add_git_folders()
        self._scratch.copy_shared_settings(self.root)
        self.start.mkdir(parents=True, exist_ok=True)
        set_up()
        names = self._snapshot.update(edits_in_place=edits_in_place)
        self._build = _Build(self.root, self._snapshot, names, self._scratch.new_folder())
        return self._build

    def copy_build(self, build: _Build) -> None:
        """Make this checkout like the tree of the same commit in which `build` was made."""
        self._build = build
        self._snapshot = build.snapshot.copy(self.root)
        self.restore()

    def restore(self) -> list[Path]:
        """Put the files back as they were built, and return the paths of those that were added."""
        added = self._snapshot.restore(self._write_files)
        return sorted(Path(f"{self.root}{name}") for name in added)

    def _write_files(self, names: list[str]) -> None:
        tracked = []
        for name in names:
            path = f"{self.root}{name}"
            if self._build and name in self._build.names:
                self._build.write(name, path)
            else:
                tracked.append(Path(path))
        self._checkout.write_again(tracked)

    def discard(self) -> None:
        self._build = None
        for folder in self.root, self._private:
            with suppress(OSError):  # A container may have left files of another account.
                remove(folder)


class Trees:
    """Runs the test on commits, from any thread. It keeps up to `keep` trees, or one a job."""

    def __init__(
        self,
        repository: Repository,
        clones: Clones,
        files: NamedFiles,
        command: Command,
        setup: str | None,
        keep: int,
    ) -> None:
        self._repository = repository
        self._clones = clones
        self._processes = clones.main.scratch.processes
        self._files = files
        self._command = command
        self._setup = setup
        self._keep = keep

        self._lock = threading.Lock()
        self._idle: list[_Tree] = []  # They are in the order of their last use.
        self._busy: set[_Tree] = set()
        self._first_build: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        # A build and its copies go with the last tree that has it.
        self._builds = weakref.WeakValueDictionary[str, _Build]()
        self._untestable: set[str] = set()
        self._setup_seconds: list[float] = []
        self._test_seconds: list[float] = []
        self._noted_leftovers = False

    def test(self, commit: str) -> Call:
        if commit in self._untestable:
            return Call(pbaexact.SKIP, Tail())
        tree = self._take(commit)
        if tree.commit != commit and not self._prepare(tree, commit):
            self._discard(tree)
            return Call(pbaexact.SKIP, Tail())

        program, *arguments = self._command.words
        command = replace(
            self._command, words=[self._files.program(program, tree.start), *arguments]
        )
        start = time.monotonic()
        call = command.call(self._processes, commit, tree.place)
        self._test_seconds.append(time.monotonic() - start)

        # A tree is restored when it is next taken. The first one is restored at once, so that the
        # user hears of a test that builds the project before a second slow call.
        is_first_call = len(self._test_seconds) == 1
        if is_first_call and not self._restore(tree):
            return call
        with self._lock:
            self._busy.remove(tree)
            self._idle.append(tree)
        return call

    def setup_cost(self) -> float:
        """Return the mean time to prepare a tree, counted in tests.

        Each new value is logged, so it is rounded to one digit, which seldom changes.
        """
        if not (self._setup_seconds and self._test_seconds):
            return 0.0
        ratio = fmean(self._setup_seconds.copy()) / fmean(self._test_seconds.copy())
        return float(f"{ratio:.1g}")

    def _take(self, commit: str) -> _Tree:
        """Return a new or restored tree for one call, which is at this commit if one is idle."""
        with self._lock:
            tree = self._choose_idle(commit)
            if tree:
                self._idle.remove(tree)
                self._busy.add(tree)
        if tree and self._restore(tree):
            return tree
        tree = _Tree(self._repository, self._clones)
        with self._lock:
            self._busy.add(tree)
        return tree

    def _choose_idle(self, commit: str) -> _Tree | None:
        """Return the idle tree to use for a commit, or None if a new one is to be made."""
        for tree in self._idle:
            if tree.commit == commit:
                return tree
        if not self._idle or len(self._idle) + len(self._busy) < self._keep:
            return None
        # Reusing one of several trees of a commit loses no build. Otherwise the oldest goes.
        trees_at = Counter(tree.commit for tree in [*self._idle, *self._busy])
        spare = [tree for tree in self._idle if trees_at[tree.commit] > 1]
        return spare[0] if spare else self._idle[0]

    def _restore(self, tree: _Tree) -> bool:
        """Restore a tree. If that cannot be done, discard it and return False."""
        try:
            added = tree.restore()
        except OSError:
            self._discard(tree)
            return False
        names = [path.relative_to(tree.top) for path in added if path.is_relative_to(tree.top)]
        names = [name for name in names if ".git" not in name.parts]
        if names and not self._noted_leftovers:
            self._noted_leftovers = True
            note(
                f"The test left {names[0]} in its tree. What it leaves is removed before the next "
                "call, so if it builds the project, do that once for each commit with --setup"
            )
        return True

    def _discard(self, tree: _Tree) -> None:
        tree.discard()
        with self._lock:
            self._busy.remove(tree)

    def _prepare(self, tree: _Tree, commit: str) -> bool:
        """Check the commit out and set it up. Return whether it can be tested."""
        tree.commit = None
        with self._lock:
            first_build = self._first_build[commit]
        # Other calls at this commit wait for its first build, which they may be able to copy.
        with first_build:
            if commit in self._untestable:
                return False
            build = self._builds.get(commit)
            if build is None:
                return self._build(tree, commit)
        if not (self._setup and build.movable):
            return self._build(tree, commit)
        tree.check_out(commit)
        tree.copy_build(build)
        tree.commit = commit
        return True

    def _build(self, tree: _Tree, commit: str) -> bool:
        start = time.monotonic()
        try:
            tree.check_out(commit)
            build = tree.build(lambda: self._set_up(tree), edits_in_place=bool(self._setup))
        except (MissingSubmodule, _SetupFailed) as error:
            note(f"{short_hash(commit)} cannot be tested: {error}")
            self._untestable.add(commit)
            return False
        self._builds[commit] = build
        self._setup_seconds.append(time.monotonic() - start)
        tree.commit = commit
        return True

    def _set_up(self, tree: _Tree) -> None:
        self._files.before_setup(tree.root)
        if self._setup:
            output = Tail()
            with self._command.showing(self._processes, output) as show:
                code = self._processes.run(["sh", "-c", self._setup], tree.place, show)
            if code != 0:
                unseen = output.quoted_end() if self._command.quiet else ""
                raise _SetupFailed(f"--setup exited with {code}{unseen}")
        self._files.after_setup(tree.root)
