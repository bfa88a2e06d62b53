"""Asks the private clone about commits: which ones to search, and what to call them."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pbaexact._cli.git.clone import Clone
from pbaexact._cli.git.repository import GitError, Repository
from pbaexact._cli.notation import short_hash
from pbaexact._numbers.wording import shown

_SHALLOW = "this clone is shallow and lacks that history; get it with: git fetch --unshallow"


class Description(NamedTuple):
    subject: str
    author: str
    date: str


class History:
    """The commits of the user's repository, as its private clone has them."""

    def __init__(self, repository: Repository, clone: Clone) -> None:
        self._repository = repository
        self._clone = clone
        shallow = clone.path / "shallow"
        self._first_commits: set[str] = set()
        self._without_parents = set(shallow.read_text().split()) if shallow.exists() else set()

    def commit(self, revision: str, option: str) -> str:
        """Return the full hash of the commit that the user gave for an option."""
        # This takes two steps, since ^{commit} would become part of a text search such as :/fix.
        if found := self._repository.resolve(revision):
            try:
                return self._clone.git("rev-parse", "--verify", f"{found}^{{commit}}")
            except GitError:
                pass
        advice = f". Perhaps {_SHALLOW}" if self._without_parents else ""
        raise ValueError(f"{option} {shown(revision)} names no single commit here{advice}")

    def parents(self, good: Sequence[str], bad: str, first_parent: bool) -> dict[str, list[str]]:
        """Return the parents of each suspect, oldest first. A commit known to be good has none."""
        listed = self._list(good, bad, first_parent, ["--parents", "--topo-order", "--reverse"])
        suspects = {}
        for commit, *parents in map(str.split, listed):
            if not parents:
                # The first commit of a history that was merged in is compared with a good one.
                self._first_commits.add(commit)
                parents = [good[0]]
            suspects[commit] = parents[:1] if first_parent else parents
        if not suspects:
            raise ValueError(
                f"no commit lies between: --bad {self.title(bad)} is a --good commit or comes "
                "before one. To find a fix, give the older commit as --good, and --decreasing"
            )
        if cut := self._without_parents & suspects.keys():
            raise ValueError(f"the search goes back past {self.title(min(cut))}, but {_SHALLOW}")
        known_good: dict[str, list[str]] = {
            parent: [] for own in suspects.values() for parent in own if parent not in suspects
        }
        return known_good | suspects

    def is_first_commit(self, suspect: str) -> bool:
        """Return whether a suspect has no parent in git, though `parents` gave it one."""
        return suspect in self._first_commits

    def changing(
        self, paths: Sequence[str], good: Sequence[str], bad: str, first_parent: bool
    ) -> set[str]:
        """Return the suspects that change one of the paths, as `git bisect` picks them."""
        pathspecs = [self._pathspec(path) for path in paths]
        for path, pathspec in zip(paths, pathspecs, strict=True):
            if not self._list(good, bad, first_parent, ["-1"], [pathspec]):
                raise ValueError(f"no commit between --good and --bad changes --path {shown(path)}")
        return set(self._list(good, bad, first_parent, [], pathspecs))

    def _pathspec(self, path: str) -> str:
        """Return a pathspec that means in our clone what `path` does in the user's checkout."""
        place = Path(os.path.realpath(path) if os.path.isabs(path) else os.path.abspath(path))
        if not place.is_relative_to(self._repository.top):
            raise ValueError(f"--path {shown(path)} is outside the repository")
        return os.path.relpath(place) if os.path.isabs(path) else path

    def _list(
        self,
        good: Sequence[str],
        bad: str,
        first_parent: bool,
        options: Sequence[str],
        paths: Sequence[str] = (),
    ) -> list[str]:
        if first_parent:
            options = [*options, "--first-parent"]
        words = ["rev-list", *options, bad, "--not", *good, "--", *paths]
        return self._clone.git(*words, within=self._repository.prefix).splitlines()

    def changed_files(self, parent: str, commit: str, files: Sequence[Path]) -> list[str]:
        """Return the names of those of the user's files that differ between two commits."""
        if not files:
            return []
        pathspecs = [f":(literal){file.relative_to(self._repository.top)}" for file in files]
        words = ["diff-tree", "-r", "-z", "--name-only", parent, commit, "--", *pathspecs]
        return self._clone.git(*words).split("\0")[:-1]

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self._clone.succeeds("merge-base", "--is-ancestor", older, newer)

    def describe(self, commit: str) -> Description:
        form = "--format=%s%x00%an <%ae>%x00%aI"
        listed = self._clone.git("rev-list", "-1", "--encoding=UTF-8", form, commit, "--")
        # The first line is a header. Git wrote the rest in UTF-8, whatever the locale.
        text = os.fsencode(listed).decode(errors="replace").partition("\n")[2]
        return Description(*text.split("\0"))

    def title(self, commit: str) -> str:
        return f"{short_hash(commit)} ({self.describe(commit).subject})"
