"""Tests commits, setting each up once and keeping the trees that were used last."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean

from pbaexact._changepoint import SKIP
from pbaexact._cli.command import Command, Reply
from pbaexact._cli.git.checkout import Worktrees
from pbaexact._cli.git.repository import Repository
from pbaexact._cli.git.untracked import Untracked
from pbaexact._cli.output import note
from pbaexact._cli.processes import Place, Processes


@dataclass
class _Build:
    """One commit's tree. With several jobs each test has a copy, so that none disturbs another."""

    folder: Path | None = None
    idle_copies: list[Path] = field(default_factory=list)
    users: int = 0
    making: threading.Lock = field(default_factory=threading.Lock)


@dataclass
class Builds:
    """`test` may be called from any thread. Of the commits not in use, the last `keep` stay."""

    repository: Repository
    processes: Processes
    trees: Worktrees
    command: Command
    setup: str | None
    keep: int

    def __post_init__(self) -> None:
        self._for_setup = Untracked(self.repository, [self.setup] if self.setup else [])
        self._for_test = Untracked(self.repository, self.command.words)
        self._builds: dict[str, _Build] = {}  # the one used last is last
        self._broken: set[str] = set()
        self._lock = threading.Lock()
        self._setup_seconds: list[float] = []
        self._test_seconds: list[float] = []

    def test(self, commit: str) -> Reply:
        with self._tree(commit) as folder:
            if folder is None:
                return SKIP
            place, (program, *arguments) = self._place(folder), self.command.words
            program = self._for_test.program(program, self._start(folder))
            start = time.monotonic()
            command = replace(self.command, words=[program, *arguments])
            reply = command.reply(self.processes, commit, place)
            self._test_seconds.append(time.monotonic() - start)
            return reply

    def cost(self) -> float:
        """The mean time to make a commit's tree, in tests. One digit of it seldom changes."""
        if not (self._setup_seconds and self._test_seconds):
            return 0.0
        setup, test = fmean(self._setup_seconds[:]), fmean(self._test_seconds[:])
        return float(f"{setup / test:.1g}")

    @contextmanager
    def _tree(self, commit: str) -> Iterator[Path | None]:
        """A tree for this call alone, or None if the commit cannot be set up."""
        with self._lock:
            build = self._builds[commit] = self._builds.pop(commit, _Build())
            build.users += 1
        with build.making:
            if build.folder is None and commit not in self._broken:
                build.folder = self._made(commit)
        if build.folder is None or self.processes.jobs == 1:
            yield build.folder
        else:
            with self._lock:
                idle = build.idle_copies and build.idle_copies.pop()
            copy = idle or self.trees.copy(commit, build.folder)
            yield copy
            self._put_back(build, copy)
        with self._lock:
            build.users -= 1

    def _put_back(self, build: _Build, copy: Path) -> None:
        with self._lock:
            build.idle_copies.append(copy)
            owners = [one for one in self._builds.values() for _ in one.idle_copies]
            surplus = len(owners) > self.processes.jobs and owners[0].idle_copies.pop()
        if surplus:
            self.trees.remove(surplus)

    def _evicted(self) -> Path | None:
        """The tree that has been idle longest, if a new one would be too many."""
        with self._lock:
            kept = [one for one in self._builds.values() if one.folder or one.users]
            oldest = next((one for one in kept if not one.users), None)
            if len(kept) <= self.keep or oldest is None:
                return None
            folder, copies = oldest.folder, oldest.idle_copies
            oldest.folder, oldest.idle_copies = None, []
        for copy in copies:
            self.trees.remove(copy)
        return folder

    def _made(self, commit: str) -> Path | None:
        start = time.monotonic()
        folder = self.trees.check_out(commit, self._evicted())
        if fault := self._set_up(commit, folder):
            note(f"{commit[:10]} cannot be tested: {fault}")
            self._broken.add(commit)
            self.trees.remove(folder)
            return None
        self._setup_seconds.append(time.monotonic() - start)
        return folder

    def _set_up(self, commit: str, folder: Path) -> str | None:
        """What went wrong, if anything."""
        if not self.trees.add_submodules(folder):
            return "git could not get one of its submodules"
        self._start(folder).mkdir(parents=True, exist_ok=True)
        self._for_test.make_room(folder)
        if self.setup:
            self._for_setup.make_room(folder)
            self._for_setup.bring(folder)
            if code := self.processes.run(["sh", "-c", self.setup], self._place(folder)):
                return f"--setup exited with {code}"
        self._for_test.bring(folder)
        return None

    def _start(self, folder: Path) -> Path:
        """The user's current folder, in this tree."""
        return self.trees.top(folder) / self.repository.prefix

    def _place(self, folder: Path) -> Place:
        start = self._start(folder)
        return Place(start, self.repository.environment | {"PWD": str(start)})
