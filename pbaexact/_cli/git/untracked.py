"""Makes the relative paths in the user's commands work in a tree of ours.

A tree stands in a folder of its own at the checkout's whole path, /tmp/x/home/me/project, so every
relative path has a place in that folder, even ../test.sh.
"""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from pbaexact._cli.git.repository import Repository
from pbaexact._cli.output import note

_SHELL_WORD = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s;&|<>()='":]+)""")


def mirrored(path: Path, folder: Path) -> Path:
    return folder / path.relative_to(path.anchor)


def _is_ours(target: Path, folder: Path) -> bool:
    """A tracked link to a folder may lead out of the tree, to the user's own files."""
    return target.parent.resolve().is_relative_to(folder)


class Untracked:
    """What `words` name by a relative path, and a commit may lack."""

    def __init__(self, repository: Repository, words: Sequence[str]) -> None:
        names = {*words, *("".join(parts) for word in words for parts in _SHELL_WORD.findall(word))}
        self._inside: list[Path] = []
        self._outside: list[Path] = []
        self._tracked: dict[Path, str] = {}
        self._missed: list[Path] = []
        self._program = Path(os.path.abspath(words[0])) if words else None
        for name in sorted(names):
            if os.path.isabs(name) or not os.path.exists(name):
                continue
            path = Path(os.path.abspath(name))
            if not path.is_relative_to(repository.top):
                self._outside.append(path)
            elif not path.is_file():
                continue
            elif not repository.tracks(path):
                self._inside.append(path)
            else:
                self._tracked[path] = name
                if repository.has_changes(path):
                    note(f"{name} is tracked, so each commit's version is used, not your changes")

    def make_room(self, folder: Path) -> None:
        """Removes an old commit's files of the same names: the user means their own."""
        for path in self._inside:
            if (target := mirrored(path, folder)).is_file() and _is_ours(target, folder):
                target.unlink()

    def bring(self, folder: Path) -> None:
        """Adds those that are missing, so never in place of one that the set-up has built."""
        # A commit that lacks a tracked file may be what the test seeks, unless that is the test.
        for path, name in self._tracked.items():
            if path not in (self._program, *self._missed) and not mirrored(path, folder).exists():
                self._missed.append(path)
                note(f"Some commits lack {name}. To test all with yours, copy it to a new name")
        program = self._tracked.keys() & {self._program}
        for path in [*sorted(self._outside), *self._inside, *program]:
            target = mirrored(path, folder)
            if os.path.lexists(target) or not _is_ours(target, folder):
                continue
            target.parent.mkdir(parents=True, exist_ok=True)
            if path in self._outside:
                target.symlink_to(path)
            elif not path.is_symlink():
                # A copy, or a script that looks beside itself would test the user's checkout.
                shutil.copy2(path, target)

    def program(self, name: str, here: Path) -> str:
        """A link such as .venv/bin/python works only from where it is."""
        path = Path(os.path.abspath(name))
        return (
            str(path)
            if "/" in name and path in self._inside and not (here / name).exists()
            else name
        )
