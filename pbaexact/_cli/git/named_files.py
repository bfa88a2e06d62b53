"""Makes the relative paths in the test and the set-up work in a temporary tree.

A tracked file is the commit's own. An untracked one is copied in, and one outside the repository
is linked.
"""

import filecmp
import hashlib
import os
import re
import shutil
import stat
from collections.abc import Iterable, Sequence
from pathlib import Path

from pbaexact._cli.git.repository import Repository
from pbaexact._cli.output import note

# This matches a quoted or a bare word of a script, and the > before it if there is one.
_SHELL_WORD = re.compile(r"""(>\s*)?(?:'([^']*)'|"([^"]*)"|([^\s;&|<>()='":]+))""")
_LARGEST_READ = 1 << 24  # A larger file is known by its size and time, so that we start quickly.


def mirrored(path: Path, root: Path) -> Path:
    """Return the place under `root` that stands for an absolute path of the user's."""
    return root / path.relative_to(path.anchor)


def _absolute(name: str) -> Path:
    return Path(os.path.abspath(name))


def _stays_within(target: Path, root: Path) -> bool:
    """Return False if a link to a folder leads out of the tree, perhaps to the user's files."""
    return target.parent.resolve().is_relative_to(root)


class NamedFiles:
    """The user's files that the test's words and the set-up name. `folder` takes copies of them."""

    def __init__(
        self, repository: Repository, words: Sequence[str], setup: str | None, folder: Path
    ) -> None:
        self._program = _absolute(words[0])
        self._outside: set[Path] = set()
        self._untracked: set[Path] = set()
        self._tracked: dict[Path, str] = {}
        self._noted: set[Path] = set()
        # The copies are made once, so that an edit during the run changes nothing.
        self._copies: dict[Path, Path] = {}
        # These are the files from outside the commits that the commands may read.
        self._inputs: dict[str, Path] = {}

        for_test, written_by_test = _existing_names(words)
        for_setup, written_by_setup = _existing_names([setup] if setup else [])
        self._for_test = {_absolute(name) for name in for_test if not os.path.isabs(name)}
        self._for_setup = {_absolute(name) for name in for_setup if not os.path.isabs(name)}
        for name in sorted(for_test | for_setup):
            self._classify(name, repository, folder)
        for name in written_by_test | written_by_setup:
            self._inputs.pop(name, None)

    def _classify(self, name: str, repository: Repository, folder: Path) -> None:
        path = _absolute(name)
        inside = path.is_relative_to(repository.top)
        if not inside:
            self._outside.add(path)
        if os.path.isabs(name) or not inside:
            if path.is_file():
                self._inputs[name] = path
            return
        if not path.is_file():
            return
        if repository.tracks(path):
            self._tracked[path] = name
            if path != self._program:
                return
        else:
            self._untracked.add(path)
        self._inputs[name] = path
        if not path.is_symlink():
            self._copies[path] = Path(shutil.copy2(path, folder / str(len(self._copies))))

    def tracked_paths(self) -> list[Path]:
        return list(self._tracked)

    def input_names(self) -> list[str]:
        return list(self._inputs)

    def digest(self) -> str:
        """Return a hash that changes when one of the user's files that the commands read does."""
        total = hashlib.sha256()
        for path in self._inputs.values():
            status = path.stat()
            if status.st_size <= _LARGEST_READ and os.access(path, os.R_OK):
                content = self._copies.get(path, path).read_bytes()
            else:
                content = f"{status.st_size} {status.st_mtime_ns}".encode()
            total.update(hashlib.sha256(content).digest())
        return total.hexdigest()

    def before_setup(self, root: Path) -> None:
        """Add the set-up's files to a fresh checkout."""
        for path in self._untracked:
            target = mirrored(path, root)
            # An old commit may have a file of the same name, but the user means their own.
            if target.is_file() and _stays_within(target, root):
                target.unlink()
        self._add_missing(self._for_setup, root)

    def after_setup(self, root: Path) -> None:
        """Add the test's files, though never in place of one that the set-up has built."""
        self._note_other_versions(root)
        self._add_missing(self._for_test, root)

    def program(self, name: str, start: Path) -> str:
        """Return the program to run in the folder `start`."""
        # An untracked link, such as .venv/bin/python, works only from the place where it is.
        is_users_link = "/" in name and self._program in self._untracked
        if is_users_link and not (start / name).exists():
            return str(self._program)
        return name

    def _add_missing(self, paths: Iterable[Path], root: Path) -> None:
        for path in sorted(paths):
            target = mirrored(path, root)
            wanted = path in self._outside or path in self._copies
            if not wanted or os.path.lexists(target) or not _stays_within(target, root):
                continue
            target.parent.mkdir(parents=True, exist_ok=True)
            mode = target.parent.stat().st_mode
            target.parent.chmod(mode | stat.S_IWUSR)  # The set-up may have made it read-only.
            if path in self._copies:
                # With a link, a script that looks beside itself would test the user's checkout.
                shutil.copy2(self._copies[path], target)
            else:
                target.symlink_to(path)
            target.parent.chmod(mode)

    def _note_other_versions(self, root: Path) -> None:
        for path, name in self._tracked.items():
            if path in self._noted:
                continue
            target = mirrored(path, root)
            if target.is_file():
                if not path.is_file() or filecmp.cmp(path, target, shallow=False):
                    continue
                fact = f"{name} is tracked, so each commit's own version is used"
            elif path == self._program:
                continue
            else:
                fact = f"Some commits lack {name}"
            self._noted.add(path)
            note(f"{fact}. To test all with yours, copy it to a new name")


def _existing_names(words: Sequence[str]) -> tuple[set[str], set[str]]:
    """Return the paths that the words name, whole or as scripts, and those that follow a >."""
    names = set(words)
    written = set()
    for word in words:
        for redirection, *spellings in _SHELL_WORD.findall(word):
            name = "".join(spellings)
            names.add(name)
            if redirection:
                written.add(name)
    existing = {name for name in names if os.path.exists(name)}
    # A tree has a git folder of its own, and nothing from the user's may take its place.
    return {name for name in existing if ".git" not in Path(name).parts}, written
