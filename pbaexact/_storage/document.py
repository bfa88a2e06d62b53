"""The JSON envelope of every state file: kind, version, checksum and atomic writing."""

import json
import os
import shutil
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from pbaexact._numbers.reading import shown

FilePath: TypeAlias = str | os.PathLike[str]
Document: TypeAlias = dict[str, Any]

VERSION = 1
MAX_BYTES = 500_000_000


def _checksum(document: Document) -> str:
    # Of the content, not the bytes, so that an editor may change the layout or line endings.
    content = json.dumps(document, sort_keys=True, separators=(",", ":"))
    return f"{zlib.crc32(content.encode()):08x}"


def write_document(path: FilePath, body: Document) -> None:
    """Replace `path` with `body`, which names its "kind". A crash leaves the old file whole."""
    document = {"format": "pbaexact", "version": VERSION, **body}
    document["checksum"] = _checksum(document)
    lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in document.items())
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot save {path}: the folder {target.parent} does not exist")
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        with draft.open("x", encoding="ascii") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write("{\n" + ",\n".join(lines) + "\n}\n")
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def blamed_on(path: FilePath) -> Iterator[None]:
    """Report whatever goes wrong while a file's content is interpreted as damage to that file."""
    try:
        yield
    except KeyError as error:
        raise ValueError(f"{path} is damaged: it lacks the field {error}") from error
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        raise ValueError(f"{path} is damaged: {error}") from error


def read_document(path: FilePath, *kinds: str) -> Document:
    """The body of a state file of one of these kinds. Interpret it inside `blamed_on`."""
    if Path(path).stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is past the limit of {MAX_BYTES:,} bytes for a state file")
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged, or is not a pbaexact state file: {error}") from error
    if not isinstance(document, dict) or document.get("format") != "pbaexact":
        raise ValueError(f"{path} is not a pbaexact state file")
    if isinstance(version := document.get("version"), int) and version > VERSION:
        raise ValueError(
            f"{path} has format version {shown(version)}, and this release reads "
            f"version {VERSION}; upgrade pbaexact"
        )
    if document.pop("checksum", None) != _checksum(document) or version != VERSION:
        raise ValueError(f"{path} is damaged or was edited: its checksum does not match")
    if document.get("kind") not in kinds:
        raise ValueError(
            f"{path} is from another search: its kind is {shown(document.get('kind'))}, "
            f"not {' or '.join(map(repr, kinds))}"
        )
    return document


def read_resumable(path: FilePath | None, kind: str, problem: Document) -> Document | None:
    """The saved state of this very problem, or None if there is no file yet."""
    if path is None or not Path(path).exists():
        return None
    document = read_document(path, kind)
    with blamed_on(path):
        saved = dict(document["problem"])
    for name in {**problem, **saved}:
        if saved.get(name) != problem.get(name):
            raise ValueError(
                f"{path} is from another search: it has {name}={shown(saved.get(name))}, not "
                f"{shown(problem.get(name))}. Give the same arguments, or another file"
            )
    return document
