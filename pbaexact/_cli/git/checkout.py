"""Checks commits out, with their submodules, in worktrees that the user never sees."""

import os
import re
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from pbaexact._cli.git.repository import GitError, Repository, git, succeeds
from pbaexact._cli.git.untracked import mirrored
from pbaexact._cli.output import note
from pbaexact._cli.processes import Place, Processes
from pbaexact._cli.signals import Stopped

_PREFIX, _LOCK = "pbaexact-git-", "in-use.lock"
# The user's hooks and file watcher are for their own checkout.
_QUIET = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=")


class Worktrees:
    """Get one from `worktrees`. A tree is known by its folder, which holds it at `top(folder)`."""

    def __init__(self, repository: Repository, processes: Processes, scratch: Path) -> None:
        self._repository, self._processes, self._scratch = repository, processes, scratch
        self._folders: dict[Path, tempfile.TemporaryDirectory[str]] = {}
        self._registry = threading.Lock()  # git trips over a worktree that is half added
        self._left_empty: set[Path] = set()

    def top(self, folder: Path) -> Path:
        return mirrored(self._repository.top, folder)

    def check_out(self, commit: str, used: Path | None) -> Path:
        """A clean tree of `commit`. Recycling a `used` one writes only the files that differ."""
        if used and (self.top(used) / ".gitmodules").exists():
            self.remove(used)
            used = None
        folder = used or self._empty_tree(commit)
        top = self.top(folder)
        steps = [("clean", "-qffdx")] * bool(used) + [("checkout", "-qf", "--detach", commit)]
        if not all(self._run(top, "-c", "submodule.recurse=false", *step) for step in steps):
            raise Stopped(f"git could not check out {commit}")
        return folder

    def add_submodules(self, folder: Path) -> bool:
        """Whether all could be had."""
        repository = self._repository
        stores = [repository.git_folder, repository.common_folder]
        return self._add_submodules(self.top(folder), repository.top, stores)

    def copy(self, commit: str, folder: Path) -> Path:
        """A worktree of its own, so that tests which use git do not share an index."""
        twin = self._empty_tree(commit)
        link = self.top(twin) / ".git"
        own = link.read_bytes()
        shutil.copytree(folder, twin, symlinks=True, dirs_exist_ok=True)
        link.write_bytes(own)
        git(
            "-C",
            link.parent,
            *_QUIET,
            "read-tree",
            "HEAD",
            environment=self._repository.environment,
        )
        return twin

    def remove(self, folder: Path) -> None:
        self._folders.pop(folder).cleanup()
        self._forget(self.top(folder))

    def remove_all(self) -> None:
        for folder in list(self._folders):
            self.remove(folder)

    def remove_abandoned(self) -> None:
        """Those of a run that was killed outright, whose lock nobody holds."""
        listed = self._git("worktree", "list", "--porcelain")
        for top in map(Path, re.findall(r"^worktree (.*)", listed, re.MULTILINE)):
            for scratch in (one for one in top.parents if one.name.startswith(_PREFIX)):
                with suppress(Timeout, PermissionError):
                    if (scratch / _LOCK).exists():
                        with FileLock(scratch / _LOCK, timeout=0):
                            shutil.rmtree(scratch, ignore_errors=True)
                    if not scratch.exists():
                        self._forget(top)

    def _empty_tree(self, commit: str) -> Path:
        made = tempfile.TemporaryDirectory(prefix="", dir=self._scratch, ignore_cleanup_errors=True)
        self._folders[folder := Path(made.name)] = made
        with self._registry:
            self._git("worktree", "add", "--detach", "--no-checkout", self.top(folder), commit)
        return folder

    def _forget(self, top: Path) -> None:
        with self._registry, suppress(GitError):  # git may have forgotten it already
            self._git("worktree", "remove", "--force", "--force", top)

    def _git(self, *words: str | Path) -> str:
        repository = self._repository
        where = f"--git-dir={repository.git_folder}"
        return git(where, *_QUIET, *words, environment=repository.environment)

    def _run(self, top: Path, *words: str) -> bool:
        place = Place(top, self._repository.environment)
        return self._processes.run(["git", *_QUIET, *words], place) == 0

    def _add_submodules(self, top: Path, users: Path, stores: list[Path]) -> bool:
        """`users` is the same folder in the user's checkout, and `stores` its git folders."""
        environment = self._repository.environment
        for name, path, commit in self._submodules(top):
            own = [users / path / ".git", *(store / "modules" / name for store in stores)]
            if (users / path).is_dir() and not any(store.exists() for store in own):
                if users / path not in self._left_empty:
                    self._left_empty.add(users / path)
                    note(f"The submodule {path} is left empty, as it is in your checkout")
                continue
            # Settings on the command line, since `git submodule init` would write to the user's.
            settings = [f"submodule.{name}.active=true"]
            for store in own:
                if succeeds(
                    f"--git-dir={store}", "cat-file", "-e", commit, environment=environment
                ):
                    settings += [f"submodule.{name}.url={store}", "protocol.file.allow=always"]
                    break
            options = [word for setting in settings for word in ("-c", setting)]
            update = ("submodule", "--quiet", "update", "--checkout", "--no-recommend-shallow")
            if not (
                self._run(top, *options, *update, "--", path)
                and self._add_submodules(top / path, users / path, own)
            ):
                return False
        return True

    def _submodules(self, top: Path) -> Iterator[tuple[str, str, str]]:
        """The name, path and commit of each."""
        if not (top / ".gitmodules").is_file():
            return
        environment = self._repository.environment
        settings = git("config", "-z", "--list", "-f", top / ".gitmodules", environment=environment)
        for setting in settings.split("\0"):
            key, _, path = setting.partition("\n")
            if key.startswith("submodule.") and key.endswith(".path"):
                entry = git("-C", top, "ls-tree", "HEAD", "--", path, environment=environment)
                if entry.split()[1:2] == ["commit"]:
                    yield (
                        key.removeprefix("submodule.").removesuffix(".path"),
                        path,
                        entry.split()[2],
                    )


@contextmanager
def worktrees(repository: Repository, processes: Processes) -> Iterator[Worktrees]:
    """Every tree is gone after this block, however it ends."""
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as scratch,
        FileLock(Path(scratch, _LOCK)),
    ):
        trees = Worktrees(repository, processes, Path(scratch).resolve())
        trees.remove_abandoned()
        try:
            yield trees
        finally:
            trees.remove_all()
