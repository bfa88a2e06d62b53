"""Writes a commit's files into a folder, with those of its submodules."""

import re
import shutil
import threading
from collections.abc import Iterator, Sequence
from os import fsencode
from pathlib import Path
from typing import NamedTuple

from pbaexact._cli.git.clone import Clone
from pbaexact._cli.git.repository import GitError, Repository
from pbaexact._cli.git.snapshot import remove
from pbaexact._cli.output import note

# LFS makes a file from its blob alone. Any other filter may look at the rest of the commit.
_OTHER_FILTER = re.compile(r"filter\.(?!lfs\.).*\.(smudge|process)")
# This matches a submodule in `git ls-files -z --stage`, with its commit and its path.
_SUBMODULE_ENTRY = re.compile(r"\x00160000 (\w+) 0\t([^\x00]*)")


class MissingSubmodule(Exception):
    """Neither the user's repository nor a submodule's URL has the commit that is wanted."""


class _Submodule(NamedTuple):
    name: str
    path: str
    commit: str
    url: str


class Clones:
    """The clone of the user's repository, and the clones of its submodules as they are needed."""

    def __init__(self, repository: Repository, main: Clone) -> None:
        self.main = main
        # Only one git command at a time may ask for a password, or fetch into a clone.
        self.lock = threading.RLock()
        self._repository = repository
        self._by_source: dict[Path, Clone | None] = {}
        self._by_url: dict[str, Clone] = {}
        self._left_empty: set[Path] = set()

    def for_submodule(self, parent: Clone, submodule: _Submodule) -> Clone | None:
        """Return a clone that has the submodule's commit, or None if it is to stay empty."""
        checkout = parent.checkout / submodule.path
        sources = [checkout / ".git"]
        if parent.source:
            folders = parent.source.path, parent.source.common
            sources += [folder / "modules" / submodule.name for folder in folders]
        clones = []
        for source in sources:
            if clone := self._from_source(source, checkout):
                if _has(clone, submodule.commit):
                    return clone
                clones.append(clone)
        if not clones and checkout.is_dir():
            if checkout not in self._left_empty:
                self._left_empty.add(checkout)
                note(f"The submodule {submodule.path} is left empty, as it is in your checkout")
            return None
        urls = [parent.settings.get(f"submodule.{submodule.name}.url"), _url(parent, submodule)]
        for url in dict.fromkeys(filter(None, urls)):
            clone = clones[0] if clones else self._from_url(url, checkout)
            if _fetch(clone, url, submodule.commit):
                return clone
        raise MissingSubmodule(f"git could not get its submodule {submodule.path}")

    def _from_source(self, path: Path, checkout: Path) -> Clone | None:
        if path not in self._by_source:
            clone = None
            if source := self._repository.submodule(path):
                clone = Clone(self.main.scratch, source, checkout, source.object_format)
            self._by_source[path] = clone
        return self._by_source[path]

    def _from_url(self, url: str, checkout: Path) -> Clone:
        if url not in self._by_url:
            clone = Clone(self.main.scratch, None, checkout, self.main.object_format)
            clone.configure([("remote.origin.url", url)])
            self._by_url[url] = clone
        return self._by_url[url]


def _has(clone: Clone, commit: str) -> bool:
    return clone.succeeds("cat-file", "-e", commit)


def _fetch(clone: Clone, url: str, commit: str) -> bool:
    """Return whether the clone has the commit, after fetching it if need be."""
    # Not every server hands out a commit by its hash, so its branches are tried first.
    for wanted in "+refs/heads/*:refs/remotes/origin/*", commit:
        if _has(clone, commit):
            return True
        options = "--quiet", "--no-recurse-submodules", "--end-of-options"
        clone.succeeds("fetch", *options, url, wanted, show_errors=True)
    return _has(clone, commit)


def _url(parent: Clone, submodule: _Submodule) -> str:
    """Return a submodule's URL. A relative one starts at its parent's, as gitmodules(5) says."""
    if not submodule.url.startswith(("./", "../")):
        return submodule.url
    url = parent.settings.get("remote.origin.url", str(parent.checkout)).rstrip("/")
    for part in submodule.url.split("/"):
        if part == "..":
            url = re.sub(r"/?[^/:]*$", "", url, count=1)
        elif part not in (".", ""):
            url += part if url.endswith(":") else f"/{part}"
    return url


class Checkout:
    """The files of one repository in the folder `top`.

    Its HEAD and index are kept in `private`, outside the tree. That folder is a linked worktree of
    the clone, so whatever git downloads serves every tree of the run.
    """

    def __init__(self, clones: Clones, clone: Clone, top: Path, private: Path) -> None:
        self._clones = clones
        self._clone = clone
        self._top = top
        self._private = private
        self._commit: str | None = None
        self._submodules: dict[str, Checkout] = {}
        private.mkdir(parents=True)
        (private / "commondir").write_bytes(fsencode(clone.path))

    def switch(self, commit: str) -> None:
        """Make the files those of a fresh checkout. Some may be missing, but none may be edited."""
        for checkout in self._submodules.values():
            remove(checkout._top)
            remove(checkout._private)
        self._submodules = {}
        with self._clones.lock:
            if self._commit and self._converts_differently(self._commit, commit):
                remove(self._top)
                remove(self._private / "index")
            self._commit = commit
            self._top.mkdir(parents=True, exist_ok=True)
            (self._private / "HEAD").write_text(f"{commit}\n")
            self._git("read-tree", "--reset", "-u", "--no-recurse-submodules", commit)
            for submodule in self._listed_submodules():
                self._add_submodule(submodule)

    def add_git_folders(self) -> None:
        """Give the tree and each submodule a repository of its own, for the user's commands."""
        self._add_git_folder()
        if self._submodules:
            # This moves them into .git/modules, where `git submodule update` would have put them.
            self._clone.scratch.git(self._top / ".git", self._top, "submodule", "absorbgitdirs")

    def write_again(self, paths: Sequence[Path]) -> None:
        """Write these missing files as the commit has them."""
        for submodule in self._submodules.values():
            submodule.write_again([path for path in paths if path.is_relative_to(submodule._top)])
            paths = [path for path in paths if not path.is_relative_to(submodule._top)]
        if paths:
            listed = b"".join(fsencode(path.relative_to(self._top)) + b"\0" for path in paths)
            with self._clones.lock:
                self._git("checkout-index", "-z", "--stdin", stdin=listed)

    def _git(self, *words: str, stdin: bytes = b"") -> str:
        scratch = self._clone.scratch
        return scratch.git(self._private, self._top, *words, stdin=stdin, show_errors=True)

    def _converts_differently(self, old: str, new: str) -> bool:
        """Return whether a blob that both commits have could give two different files."""
        if any(map(_OTHER_FILTER.fullmatch, self._clone.settings)):
            return True
        attributes = ":(glob)**/.gitattributes"
        return bool(self._clone.git("diff-tree", "-r", "--name-only", old, new, "--", attributes))

    def _listed_submodules(self) -> Iterator[_Submodule]:
        if not (self._top / ".gitmodules").is_file():
            return
        try:
            listed = self._git("config", "-z", "--list", "--file", ".gitmodules")
        except GitError:
            raise MissingSubmodule("git cannot read its .gitmodules") from None
        settings = {}
        for line in listed.split("\0"):
            key, _, value = line.partition("\n")
            settings[key] = value
        entries = _SUBMODULE_ENTRY.findall("\0" + self._git("ls-files", "-z", "--stage"))
        commits = {path: commit for commit, path in entries}
        for key, path in settings.items():
            named = re.fullmatch(r"submodule\.(.*)\.path", key)
            if named and path in commits:
                url = settings.get(f"submodule.{named[1]}.url", "")
                yield _Submodule(named[1], path, commits.pop(path), url)

    def _add_submodule(self, submodule: _Submodule) -> None:
        if clone := self._clones.for_submodule(self._clone, submodule):
            private = self._private / "submodules" / str(len(self._submodules))
            checkout = Checkout(self._clones, clone, self._top / submodule.path, private)
            self._submodules[submodule.name] = checkout
            checkout.switch(submodule.commit)

    def _add_git_folder(self) -> None:
        git_folder = self._top / ".git"
        active = {f"submodule.{name}.active": "true" for name in self._submodules}
        with self._clones.lock:
            self._clone.copy_to(git_folder, active)
        for name in "HEAD", "index":
            # Git compares the index's own mtime with its files', so the copy must keep it.
            shutil.copy2(self._private / name, git_folder / name)
        for submodule in self._submodules.values():
            submodule._add_git_folder()
