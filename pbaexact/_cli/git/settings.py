"""Chooses which of the user's git settings a private clone gets, and writes them."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from pbaexact._cli.git.repository import Setting

# A key that stands alone, which git reads as true, has the value None.
KeyAndValue: TypeAlias = tuple[str, str | None]

_LEFT_OUT = re.compile(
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


def settings_to_copy(settings: Iterable[Setting], *scopes: str) -> list[KeyAndValue]:
    """Return those of the settings in these scopes that are safe and true in a clone."""
    return [
        (one.key, one.value)
        for one in settings
        if one.scope in scopes and not _LEFT_OUT.fullmatch(one.key)
    ]


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'


def append_settings(file: Path, settings: Iterable[KeyAndValue]) -> None:
    """Add settings to a file, in the syntax of git-config(1)."""
    lines = []
    for key, value in settings:
        section, _, rest = key.partition(".")
        subsection, has_subsection, name = rest.rpartition(".")
        lines.append(f"[{section} {_quoted(subsection)}]" if has_subsection else f"[{section}]")
        lines.append(f"\t{name}" if value is None else f"\t{name} = {_quoted(value)}")
    with file.open("ab") as stream:
        stream.writelines(os.fsencode(line + "\n") for line in lines)
