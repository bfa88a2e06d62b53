"""A private clone of a repository, which reads the user's objects and can write nothing of theirs.

It borrows objects through git's alternates, which git never deletes from. It has copies of the
refs and the settings, and no remote that takes a push. `git clone --shared` would not do: it keeps
the user's repository as a remote, leaves out most refs, and refuses to share a shallow one.

Our own git commands run only in a clone. A tree gets a separate copy of it as its `.git`, so
nothing that a test does there can redirect them. The files are laid out as gitrepository-layout(5)
describes.
"""

import os
import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from pbaexact._cli.git.repository import GitError, GitFolder
from pbaexact._cli.git.scratch import Scratch
from pbaexact._cli.git.settings import KeyAndValue, append_settings, settings_to_copy

_OWN_SETTINGS = {
    "core.repositoryformatversion": "0",
    "core.bare": "false",
    # A restored file has a new inode and ctime, and git must still see that it is unchanged.
    "core.checkstat": "minimal",
    "core.trustctime": "false",
    # Otherwise git may start work in the background that outlasts a call.
    "gc.auto": "0",
    "maintenance.auto": "false",
}
# The stash and a bisection in progress are the user's work, and no part of a fresh checkout.
_REFS_LEFT_OUT = ("refs/stash", "refs/bisect/", "refs/worktree/", "refs/rewritten/")
_FILES_COPIED = ("shallow", "info/attributes", "info/exclude", "info/grafts")
_GITS_OWN_FOLDERS = {"hooks", "info", "lfs", "logs", "modules", "objects", "refs", "worktrees"}
_REMOTE_URL = re.compile(r"remote\.(.*)\.url")


class Clone:
    """A clone of `source`, or an empty one. `checkout` is where the user has it checked out."""

    def __init__(
        self, scratch: Scratch, source: GitFolder | None, checkout: Path, object_format: str
    ) -> None:
        self.scratch = scratch
        self.source = source
        self.checkout = checkout
        self.object_format = object_format
        self.path = scratch.new_folder()
        self._empty_tree = scratch.new_folder()
        for name in "hooks", "info", "objects/pack", "refs/heads", "refs/tags":
            (self.path / name).mkdir(parents=True)
        (self.path / "HEAD").write_text("ref: refs/heads/unborn\n")

        theirs = source.settings if source else []
        self.settings = {one.key: one.value or "" for one in theirs}
        own = dict(_OWN_SETTINGS)
        if object_format != "sha1":
            own["core.repositoryformatversion"] = "1"
            own["extensions.objectformat"] = object_format
        # `git config` refuses to set a key that a file has twice.
        kept = [
            (key, value)
            for key, value in settings_to_copy(theirs, "local", "worktree")
            if key not in own
        ]
        self.configure([*own.items(), *kept])

        self._borrowed: list[Path] = []
        if source:
            self._borrow_objects(source)
            self._copy_refs_and_files(source)
            self._link_lfs_objects(source)

    def git(self, *words: str, within: Path = Path(), show_errors: bool = False) -> str:
        """Run a git command that needs no files checked out, and return what it prints."""
        (self._empty_tree / within).mkdir(parents=True, exist_ok=True)
        return self.scratch.git(
            self.path, self._empty_tree, *words, within=within, show_errors=show_errors
        )

    def succeeds(self, *words: str, show_errors: bool = False) -> bool:
        try:
            self.git(*words, show_errors=show_errors)
        except GitError:
            return False
        return True

    def configure(self, settings: Iterable[KeyAndValue]) -> None:
        """Add settings, and make every remote refuse a push, even one in the global settings."""
        lines: list[KeyAndValue] = []
        for key, value in settings:
            if value and _REMOTE_URL.fullmatch(key) and os.path.exists(self.checkout / value):
                # A relative path starts at the user's checkout.
                value = os.path.abspath(self.checkout / value)
            lines.append((key, value))
            self.settings[key] = value or ""
        for remote in filter(None, map(_REMOTE_URL.fullmatch, self.settings)):
            lines.append((f"remote.{remote[1]}.pushurl", os.devnull))
        append_settings(self.path / "config", lines)

    def copy_to(self, git_folder: Path, settings: Mapping[str, str]) -> None:
        """Make a separate repository with the same refs and settings, and these further ones."""
        shared = {"objects", "lfs", "hooks", "FETCH_HEAD"}

        def left_out(folder: str, names: list[str]) -> set[str]:
            return shared if folder == str(self.path) else set()

        shutil.copytree(self.path, git_folder, ignore=left_out)
        (git_folder / "hooks").mkdir()
        _write_alternates(git_folder, [self.path / "objects", *self._borrowed])
        new = [(key, value) for key, value in settings.items() if self.settings.get(key) != value]
        append_settings(git_folder / "config", new)

    def _borrow_objects(self, source: GitFolder) -> None:
        for folder in source.object_folders:
            # git-lfs would hard-link files from the store beside an alternate. Beside this link
            # there is none.
            link = self.scratch.new_folder() / "objects"
            link.symlink_to(folder)
            self._borrowed.append(link)
        _write_alternates(self.path, self._borrowed)

    def _copy_refs_and_files(self, source: GitFolder) -> None:
        refs = source.refs()
        lines = [f"{refs[name]} {name}\n" for name in refs if not name.startswith(_REFS_LEFT_OUT)]
        (self.path / "packed-refs").write_bytes(os.fsencode("".join(lines)))
        for name in _FILES_COPIED:
            if (source.common / name).is_file():
                shutil.copyfile(source.common / name, self.path / name)
        # A filter such as transcrypt keeps its program in a folder beside the settings.
        filters = [value for key, value in self.settings.items() if key.startswith("filter.")]
        for name in set(re.findall(r"\w[\w.-]*", " ".join(filters))) - _GITS_OWN_FOLDERS:
            if (source.common / name).is_dir():
                shutil.copytree(source.common / name, self.path / name)

    def _link_lfs_objects(self, source: GitFolder) -> None:
        """Give our LFS store a symbolic link to each object. A tree's store borrows from ours."""
        own = source.common / (self.settings.get("lfs.storage") or "lfs")
        stores = [*(folder.parent / "lfs" for folder in source.object_folders), own]
        files = {}
        for store in stores:
            files.update({file.relative_to(store): file for file in store.glob("objects/*/*/*")})
        for name, file in files.items():
            link = self.path / "lfs" / name
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(file)


def _write_alternates(git_folder: Path, folders: Iterable[Path]) -> None:
    for name in "info", "pack":
        (git_folder / "objects" / name).mkdir(parents=True, exist_ok=True)
    lines = "".join(f"{folder}\n" for folder in folders)
    (git_folder / "objects/info/alternates").write_bytes(os.fsencode(lines))
