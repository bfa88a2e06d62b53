"""Reads the user's repository.

No other file runs git there, and this one runs only rev-parse, for-each-ref, ls-tree and
config --list. None of them writes, or starts a hook or a filter. All other work is done in a
private clone.
"""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

_OLDEST_GIT = (2, 32)  # This release added GIT_CONFIG_GLOBAL.
# They only say how to read history, so they hold in a clone too.
_HARMLESS_VARIABLES = {"GIT_NO_REPLACE_OBJECTS", "GIT_REPLACE_REF_BASE"}
# `git rev-parse --local-env-vars` leaves these out, though they concern one repository.
_OTHER_LOCAL_VARIABLES = {"GIT_NAMESPACE", "GIT_QUARANTINE_PATH", "GIT_REFERENCE_BACKEND"}


class GitError(OSError):
    """A git command failed."""


class Setting(NamedTuple):
    """A line of `git config --list --show-scope`. A key that stands alone has the value None."""

    scope: str
    key: str
    value: str | None


def with_ordinary_pathspecs(environment: Mapping[str, str]) -> dict[str, str]:
    """Leave out GIT_LITERAL_PATHSPECS and its like, which would change what our commands mean."""
    return {name: value for name, value in environment.items() if not name.endswith("_PATHSPECS")}


def _git(words: Sequence[str], environment: Mapping[str, str]) -> str:
    environment = with_ordinary_pathspecs(environment)
    # With no protocol allowed, a partial clone cannot fetch a missing object into itself.
    environment.update(GIT_ALLOW_PROTOCOL="", GIT_NO_LAZY_FETCH="1")
    # It would make `git config` list that one file.
    environment.pop("GIT_CONFIG", None)
    try:
        done = subprocess.run(
            ["git", *words], stdin=subprocess.DEVNULL, capture_output=True, env=environment
        )
    except FileNotFoundError:
        raise FileNotFoundError("git is not installed, or is not on the PATH") from None
    if done.returncode != 0:
        raise GitError(f"git: {done.stderr.decode(errors='replace').strip()}")
    return os.fsdecode(done.stdout).removesuffix("\n")


class GitFolder:
    """The git folder of the user's repository, or of one of its submodules."""

    def __init__(self, options: Sequence[str], environment: Mapping[str, str]) -> None:
        self._options = options
        self._environment = environment
        self.path = Path(self._read("rev-parse", "--absolute-git-dir"))
        # A linked worktree has a git folder of its own, and shares most files with this one.
        self.common = self._absolute("--git-common-dir")

    def _read(self, *words: str) -> str:
        return _git([*self._options, *words], self._environment)

    def _absolute(self, *words: str) -> Path:
        return Path(self._read("rev-parse", "--path-format=absolute", *words))

    def object_format(self) -> str:
        return self._read("rev-parse", "--show-object-format")

    @cached_property
    def object_folders(self) -> list[Path]:
        """The folder of objects, and those that it borrows from."""
        own = self._absolute("--git-path", "objects")
        named = self._environment.get("GIT_ALTERNATE_OBJECT_DIRECTORIES", "").split(os.pathsep)
        borrowed = [Path(folder) for folder in named if folder]
        # Git would find these by itself, but git-lfs does not look beyond one list of alternates.
        if (alternates := own / "info/alternates").exists():
            borrowed += [own / line for line in os.fsdecode(alternates.read_bytes()).splitlines()]
        return [own, *(folder.resolve() for folder in borrowed if folder.is_dir())]

    def refs(self) -> dict[str, str]:
        """Return the hash of each ref."""
        listed = self._read("for-each-ref", "--format=%(refname) %(objectname)")
        return dict(line.split(" ") for line in listed.split("\n") if line)

    @cached_property
    def settings(self) -> list[Setting]:
        """All the settings that hold here, with those of included files, weakest first."""
        fields = self._read("config", "--list", "--show-scope", "-z").split("\0")[:-1]
        settings = []
        for scope, line in zip(fields[::2], fields[1::2], strict=True):
            key, has_value, value = line.partition("\n")
            settings.append(Setting(scope, key, value if has_value else None))
        return settings


class Repository(GitFolder):
    """The repository of the current folder.

    Attributes
    ----------
    top
        The top folder of the checkout. In a bare repository it is the current folder.
    prefix
        The path from `top` to the current folder.
    neutral_environment
        Our environment, less the variables that lead git to this repository, as in a hook.
    """

    def __init__(self) -> None:
        _require_recent_git()
        super().__init__([], os.environ)
        self.top = Path(self._read("rev-parse", "--show-cdup")).resolve()
        self.prefix = Path(self._read("rev-parse", "--show-prefix"))
        local = set(self._read("rev-parse", "--local-env-vars").split())
        local = (local | _OTHER_LOCAL_VARIABLES) - _HARMLESS_VARIABLES
        self.neutral_environment = {
            name: value for name, value in os.environ.items() if name not in local
        }

    def resolve(self, revision: str) -> str | None:
        """Return the hash of the one object that a revision names, or None."""
        try:
            found = self._read("rev-parse", "--verify", "--end-of-options", revision)
        except GitError:
            return None
        return None if found.startswith("^") else found

    def tracks(self, path: Path) -> bool:
        """Return whether HEAD has this file, or the HEAD of the submodule that it lies in."""
        listing = ["--literal-pathspecs", "ls-tree", "HEAD", "--", str(path)]
        try:
            return bool(
                self._read(*listing)
                or _git(["-C", str(path.parent), *listing], self.neutral_environment)
            )
        except GitError:
            return False

    def submodule(self, git_folder: Path) -> GitFolder | None:
        """Return the git folder at this path, or the one that a .git file there names, if any."""
        if not git_folder.exists():
            return None
        # Its own work tree may be gone, which git refuses. Nothing here looks at the one named.
        options = [f"--git-dir={git_folder}", f"--work-tree={self.top}"]
        try:
            return GitFolder(options, self.neutral_environment)
        except GitError:
            return None


def _require_recent_git() -> None:
    version = _git(["--version"], os.environ)
    numbers = tuple(map(int, re.findall(r"\d+", version)[:2]))
    if numbers < _OLDEST_GIT:
        oldest = ".".join(map(str, _OLDEST_GIT))
        raise OSError(f"this needs git {oldest} or later, and found {version}")
