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
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from pbaexact._cli.git.repository import (
    GitError,
    GitFolder,
    Repository,
    Setting,
    with_ordinary_pathspecs,
)
from pbaexact._cli.git.snapshot import remove
from pbaexact._cli.output import Relay
from pbaexact._cli.processes import Place, Processes, Stopped

_SCRATCH_PREFIX = "pbaexact-git-"
_LOCK = "in-use.lock"

_SETTINGS_LEFT_OUT = re.compile(
    r"""
    # These say where git writes, or run programs that are meant for the user's own checkout.
    core\.(worktree|hookspath|fsmonitor) | lfs\.storage | remote\..*\.pushurl
    | hook\..* | maintenance\..*
    # The settings of included files are in the list already.
    | include\..* | includeif\..*
    # These describe the user's git folder and index, and not ours.
    | core\.(bare|repositoryformatversion|sparsecheckout.*|splitindex|ignorestat) | index\.sparse
    | extensions\.(?!partialclone).*
    """,
    re.VERBOSE,
)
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


class Scratch:
    """The temporary folder of one run, and the means to run git in it. `scratch` makes one."""

    def __init__(self, folder: Path, repository: Repository, processes: Processes) -> None:
        self.folder = folder
        self.processes = processes
        self._settings = repository.settings

        environment = dict(repository.neutral_environment)
        environment.pop("OLDPWD", None)  # `cd -` would lead to a folder of the user's.
        ceilings = [str(folder), str(folder.parent), environment.get("GIT_CEILING_DIRECTORIES")]
        environment["GIT_CEILING_DIRECTORIES"] = os.pathsep.join(filter(None, ceilings))
        # These are the settings that were given with `git -c`, or in the environment.
        given = _kept(self._settings, "command")
        environment["GIT_CONFIG_COUNT"] = str(len(given))
        for number, (key, value) in enumerate(given):
            environment[f"GIT_CONFIG_KEY_{number}"] = key
            environment[f"GIT_CONFIG_VALUE_{number}"] = "true" if value is None else value
        self._environment = environment
        self.copy_shared_settings(folder)

    def copy_shared_settings(self, folder: Path) -> None:
        """Write the user's global and system settings into a folder, for `environment`."""
        # Apple's git has a further file of defaults, whose scope it calls unknown.
        _append_settings(folder / ".gitconfig-system", _kept(self._settings, "unknown", "system"))
        _append_settings(folder / ".gitconfig", _kept(self._settings, "global"))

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
def scratch(repository: Repository, processes: Processes) -> Iterator[Scratch]:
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
        kept = [(key, value) for key, value in _kept(theirs, "local", "worktree") if key not in own]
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

    def configure(self, settings: Iterable[tuple[str, str | None]]) -> None:
        """Add settings. Each remote, also a global one, can then be fetched from and no more."""
        lines: list[tuple[str, str | None]] = []
        for key, value in settings:
            if value and _REMOTE_URL.fullmatch(key) and os.path.exists(self.checkout / value):
                # A relative path starts at the user's checkout.
                value = os.path.abspath(self.checkout / value)
            lines.append((key, value))
            self.settings[key] = value or ""
        for remote in filter(None, map(_REMOTE_URL.fullmatch, self.settings)):
            lines.append((f"remote.{remote[1]}.pushurl", os.devnull))
        _append_settings(self.path / "config", lines)

    def copy_to(self, git_folder: Path, settings: Mapping[str, str]) -> None:
        """Make a separate repository with the same refs and settings, and these further ones."""
        shared = {"objects", "lfs", "hooks", "FETCH_HEAD"}

        def left_out(folder: str, names: list[str]) -> set[str]:
            return shared if folder == str(self.path) else set()

        shutil.copytree(self.path, git_folder, ignore=left_out)
        (git_folder / "hooks").mkdir()
        _write_alternates(git_folder, [self.path / "objects", *self._borrowed])
        new = [(key, value) for key, value in settings.items() if self.settings.get(key) != value]
        _append_settings(git_folder / "config", new)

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


def _kept(settings: Iterable[Setting], *scopes: str) -> list[tuple[str, str | None]]:
    return [
        (one.key, one.value)
        for one in settings
        if one.scope in scopes and not _SETTINGS_LEFT_OUT.fullmatch(one.key)
    ]


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'


def _append_settings(file: Path, settings: Iterable[tuple[str, str | None]]) -> None:
    lines = []
    for key, value in settings:
        section, _, rest = key.partition(".")
        subsection, has_subsection, name = rest.rpartition(".")
        lines.append(f"[{section} {_quoted(subsection)}]" if has_subsection else f"[{section}]")
        lines.append(f"\t{name}" if value is None else f"\t{name} = {_quoted(value)}")
    with file.open("ab") as stream:
        stream.writelines(os.fsencode(line + "\n") for line in lines)


def _write_alternates(git_folder: Path, folders: Iterable[Path]) -> None:
    for name in "info", "pack":
        (git_folder / "objects" / name).mkdir(parents=True, exist_ok=True)
    lines = "".join(f"{folder}\n" for folder in folders)
    (git_folder / "objects/info/alternates").write_bytes(os.fsencode(lines))
