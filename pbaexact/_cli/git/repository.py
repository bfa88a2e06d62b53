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
# These variables only say how to read history, so they hold in a clone too.
_HARMLESS_VARIABLES = {"GIT_NO_REPLACE_OBJECTS", "GIT_REPLACE_REF_BASE"}
# `git rev-parse --local-env-vars` leaves these out, though they concern one repository.
_OTHER_LOCAL_VARIABLES = {"GIT_NAMESPACE", "GIT_QUARANTINE_PATH", "GIT_REFERENCE_BACKEND"}
# `git rev-parse` echoes an option that it does not know. So this one can part its answers, which
# may have any number of lines.
_SEPARATOR = "--pbaexact-next-answer"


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


def _for_reading(environment: Mapping[str, str]) -> dict[str, str]:
    """Return an environment in which git only reads, and reads all the settings."""
    changed = with_ordinary_pathspecs(environment)
    # With no protocol allowed, a partial clone cannot fetch a missing object into itself.
    changed.update(GIT_ALLOW_PROTOCOL="", GIT_NO_LAZY_FETCH="1")
    # This variable would make `git config` list one file only.
    changed.pop("GIT_CONFIG", None)
    return changed


def _git(words: Sequence[str], environment: Mapping[str, str]) -> str:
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
    """The git folder of the user's repository, or of one of its submodules.

    Attributes
    ----------
    path
        The git folder itself.
    common
        The folder with the files that linked worktrees share. Without those, it is `path`.
    object_format
        The name of the hash function, such as "sha1".
    """

    def __init__(self, options: Sequence[str], environment: Mapping[str, str]) -> None:
        self._options = options
        self._environment = _for_reading(environment)
        path, common, objects, self.object_format = self._rev_parse(
            "--absolute-git-dir",
            "--path-format=absolute --git-common-dir",
            "--path-format=absolute --git-path objects",
            "--show-object-format",
        )
        self.path = Path(path)
        self.common = Path(common)
        self._objects = Path(objects)

    def _read(self, *words: str) -> str:
        return _git([*self._options, *words], self._environment)

    def _rev_parse(self, *questions: str) -> list[str]:
        """Ask `git rev-parse` several questions in one call, and return the answer to each."""
        words = f" {_SEPARATOR} ".join(questions).split()
        answers = f"{self._read('rev-parse', *words)}\n".split(f"{_SEPARATOR}\n")
        return [answer.removesuffix("\n") for answer in answers]

    @cached_property
    def object_folders(self) -> list[Path]:
        """The folder of objects, and those that it borrows from."""
        own = self._objects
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
        up, prefix, variables = self._rev_parse("--show-cdup", "--show-prefix", "--local-env-vars")
        self.top = Path(up).resolve()
        self.prefix = Path(prefix)
        local = {*variables.split(), *_OTHER_LOCAL_VARIABLES} - _HARMLESS_VARIABLES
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
                or _git(["-C", str(path.parent), *listing], _for_reading(self.neutral_environment))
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
