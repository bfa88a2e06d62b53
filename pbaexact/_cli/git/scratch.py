"""The temporary folder of one run, which holds its clones and trees."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from pbaexact._cli.git.repository import GitError, Repository, with_ordinary_pathspecs
from pbaexact._cli.git.settings import append_settings, settings_to_copy
from pbaexact._cli.git.snapshot import remove
from pbaexact._cli.output import Relay
from pbaexact._cli.processes import Place, Processes, Stopped

_SCRATCH_PREFIX = "pbaexact-git-"
_LOCK = "in-use.lock"


class Scratch:
    """Runs git in a run's temporary folder, with copies of the user's settings."""

    def __init__(self, folder: Path, repository: Repository, processes: Processes) -> None:
        self.folder = folder
        self.processes = processes
        self._settings = repository.settings

        environment = dict(repository.neutral_environment)
        environment.pop("OLDPWD", None)  # `cd -` would lead to a folder of the user's.
        ceilings = [str(folder), str(folder.parent), environment.get("GIT_CEILING_DIRECTORIES")]
        environment["GIT_CEILING_DIRECTORIES"] = os.pathsep.join(filter(None, ceilings))
        # These are the settings that were given with `git -c`, or in the environment.
        given = settings_to_copy(self._settings, "command")
        environment["GIT_CONFIG_COUNT"] = str(len(given))
        for number, (key, value) in enumerate(given):
            environment[f"GIT_CONFIG_KEY_{number}"] = key
            environment[f"GIT_CONFIG_VALUE_{number}"] = "true" if value is None else value
        self._environment = environment
        self.copy_shared_settings(folder)

    def copy_shared_settings(self, folder: Path) -> None:
        """Write the user's global and system settings into a folder, for `environment`."""
        # Apple's git has a further file of defaults, whose scope it calls unknown.
        append_settings(
            folder / ".gitconfig-system", settings_to_copy(self._settings, "unknown", "system")
        )
        append_settings(folder / ".gitconfig", settings_to_copy(self._settings, "global"))

    def environment(self, folder: Path) -> dict[str, str]:
        """Return an environment in which git reads and writes the settings in this folder."""
        return self._environment | {
            "GIT_CONFIG_SYSTEM": str(folder / ".gitconfig-system"),
            "GIT_CONFIG_GLOBAL": str(folder / ".gitconfig"),
        }

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(prefix="", dir=self.folder))

    def git(
        self,
        git_folder: Path,
        work_tree: Path,
        *words: str,
        stdin: bytes = b"",
        within: Path = Path(),
        show_errors: bool = False,
    ) -> str:
        """Run git in the subfolder `within` of a work tree, and return what it prints."""
        environment = with_ordinary_pathspecs(self.environment(self.folder))
        if words[0] == "fetch":
            # The URL is from a commit's .gitmodules, so it gets the trust of `git submodule`.
            environment["GIT_PROTOCOL_FROM_USER"] = "0"
        output = bytearray()
        errors = bytearray()
        with tempfile.TemporaryFile(dir=self.folder) as source, Relay(whole_lines=False) as relay:
            source.write(stdin)
            source.seek(0)
            code = self.processes.run(
                ["git", f"--git-dir={git_folder}", f"--work-tree={work_tree}", *words],
                Place(work_tree / within, environment),
                output.extend,
                relay.add if show_errors else errors.extend,
                stdin=source,
                keep_terminal=True,
            )
        if code is None or code < 0:
            # Ctrl-C reaches git too, and must not pass for a commit that cannot be had.
            raise Stopped(f"git {words[0]} was interrupted")
        if code != 0:
            cause = errors.decode(errors="replace").strip() or "see above"
            raise GitError(f"git {words[0]} failed: {cause}")
        return os.fsdecode(bytes(output)).removesuffix("\n")


@contextmanager
def scratch_folder(repository: Repository, processes: Processes) -> Iterator[Scratch]:
    """Make a run's temporary folder, and remove it however the block ends."""
    _remove_abandoned()
    folder = Path(tempfile.mkdtemp(prefix=_SCRATCH_PREFIX)).resolve()
    with FileLock(folder / _LOCK):
        try:
            # If a test deletes its .git, git searches upwards for another, and the temporary
            # folder may lie within the user's. It gives up at a .git file that it cannot read,
            # even if the test has cleared GIT_CEILING_DIRECTORIES.
            (folder / ".git").write_text("This file ends git's search for a repository.\n")
            yield Scratch(folder, repository, processes)
        finally:
            _remove_scratch(folder)


def _remove_abandoned() -> None:
    """Remove the folders of runs that were killed outright, whose locks nobody holds."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_SCRATCH_PREFIX}*"):
        with suppress(OSError):  # The error for a lock that is held is of this kind too.
            ours = not folder.is_symlink() and folder.stat().st_uid == os.getuid()
            # A run writes its .git file only once it holds the lock.
            if ours and (folder / ".git").is_file() and (folder / _LOCK).is_file():
                with FileLock(folder / _LOCK, timeout=0):
                    _remove_scratch(folder)


def _remove_scratch(folder: Path) -> None:
    # The files that mark it as ours go last, so that the next run can finish the job.
    for path in [*filter(Path.is_dir, folder.glob("*")), folder]:
        with suppress(OSError):  # A container may have left files of another account.
            remove(path)
