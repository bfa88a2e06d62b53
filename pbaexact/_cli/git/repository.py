"""Asks git about the user's repository. Nothing here changes it."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from pbaexact._numbers.wording import shown

_SHALLOW = "this clone is shallow and lacks that history; get it with: git fetch --unshallow"


class GitError(OSError):
    """A git command failed."""


def git(*words: str | Path, environment: Mapping[str, str] | None = None, given: str = "") -> str:
    """What git prints. In a session of its own, Ctrl-C cannot cut it off in mid-change."""
    try:
        done = subprocess.run(
            ["git", *words],
            input=given.encode(),
            capture_output=True,
            env=environment,
            start_new_session=True,
        )
    except FileNotFoundError:
        raise FileNotFoundError("git is not installed, or is not on the PATH") from None
    if done.returncode:
        raise GitError(f"git: {done.stderr.decode(errors='replace').strip()}")
    return os.fsdecode(done.stdout).removesuffix("\n")


def succeeds(*words: str | Path, environment: Mapping[str, str] | None = None) -> bool:
    try:
        git(*words, environment=environment)
    except GitError:
        return False
    return True


class Repository:
    """The repository of the current folder."""

    def __init__(self) -> None:
        self.git_folder = Path(git("rev-parse", "--absolute-git-dir"))
        self.common_folder = Path(git("rev-parse", "--git-common-dir")).resolve()
        # The current folder, from the top. A bare repository stands in for its own checkout.
        self.prefix = Path(git("rev-parse", "--show-prefix"))
        self.top = Path(git("rev-parse", "--show-cdup")).resolve()
        # In a hook or an alias, GIT_DIR and the like would lead git back to the user's checkout.
        local = git("rev-parse", "--local-env-vars").split()
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if name not in local or name.startswith("GIT_CONFIG")
        }
        shallow = self.common_folder / "shallow"
        self._cut_off = set(shallow.read_text("ascii").split() if shallow.exists() else ())

    def commit(self, revision: str, option: str) -> str:
        """The full hash."""
        try:
            # In two steps, since a suffix would become part of a search such as :/fix.
            found = git("rev-parse", "--verify", "--end-of-options", revision)
            if not found.startswith("^"):
                return git("rev-parse", "--verify", f"{found}^{{commit}}")
        except GitError:
            pass
        advice = f". Perhaps {_SHALLOW}" if self._cut_off else ""
        raise ValueError(f"{option} {shown(revision)} names no single commit here{advice}")

    def history(self, good: Sequence[str], bad: str) -> dict[str, list[str]]:
        """The parents of each suspect, oldest first. Commits known to be good have none."""
        listed = git(
            "rev-list", "--parents", "--topo-order", "--reverse", bad, "--not", *good, "--"
        )
        suspects = {commit: parents for commit, *parents in map(str.split, listed.splitlines())}
        if not suspects:
            raise ValueError(
                f"no commit lies between: --bad {self.title(bad)} is a --good commit or comes "
                "before one. To find a fix, give the older commit as --good, and --decreasing"
            )
        if cut := self._cut_off & suspects.keys():
            raise ValueError(f"the search goes back past {self.title(min(cut))}, but {_SHALLOW}")
        # The first commit of a history that was merged in is a suspect too: hold it to a good one.
        suspects = {commit: parents or [good[0]] for commit, parents in suspects.items()}
        known = (one for parents in suspects.values() for one in parents if one not in suspects)
        return {commit: [] for commit in known} | suspects

    def tracks(self, path: Path) -> bool:
        """Whether the checkout's commit has this file, or that of the submodule that it is in."""
        return succeeds("cat-file", "-e", f"HEAD:./{os.path.relpath(path)}") or succeeds(
            "-C", path.parent, "cat-file", "-e", f"HEAD:./{path.name}", environment=self.environment
        )

    def has_changes(self, path: Path) -> bool:
        return bool(git("--no-optional-locks", "status", "--porcelain", "--", path))

    def title(self, commit: str) -> str:
        return self._show(commit, "%h (%s)")

    def subject(self, commit: str) -> str:
        return self._show(commit, "%s")

    def _show(self, commit: str, form: str) -> str:
        return git("rev-list", "-1", f"--format={form}", commit, "--").partition("\n")[2]
