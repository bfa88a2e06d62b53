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

from pbaexact._numbers.wording import shown
from pbaexact._state.encoding import Encoded, decoded, encoded, for_file

FilePath: TypeAlias = str | os.PathLike[str]
Document: TypeAlias = dict[str, Any]

VERSION = 3
MAX_BYTES = 500_000_000


def _checksum(fields: dict[str, Encoded]) -> str:
    """Return the CRC-32 of the fields as one JSON object, with sorted keys and no spaces.

    It is not that of the file's bytes, so an editor may change the layout.
    """
    crc = 0
    separator = "{"
    for name in sorted(fields):
        crc = zlib.crc32(f"{separator}{json.dumps(name)}:".encode(), crc)
        for chunk in fields[name].chunks:
            crc = zlib.crc32(chunk, crc)
        separator = ","
    crc = zlib.crc32(b"}", crc)
    return f"{crc:08x}"


def resolved_for_saving(path: FilePath) -> Path:
    """Return the file that a save would replace, past any link. Its folder must exist."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot save {path}: the folder {target.parent} does not exist")
    return target


def write_document(path: FilePath, body: Document) -> None:
    """Replace `path` with `body`, which names its "kind". A crash leaves the old file whole."""
    document = {"format": "pbaexact", "version": VERSION, **body}
    fields = {name: for_file(value) for name, value in document.items()}
    chunks = [b"{\n"]
    for name, value in fields.items():
        chunks += [f" {json.dumps(name)}: ".encode(), *value.chunks, b",\n"]
    chunks.append(f' "checksum": "{_checksum(fields)}"\n}}\n'.encode())
    if sum(map(len, chunks)) > MAX_BYTES:
        raise OSError(f"cannot save {path}: a state file holds at most {MAX_BYTES:,} bytes")
    target = resolved_for_saving(path)
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.writelines(chunks)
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
    """Read a state file of one of these kinds. Interpret what it returns inside `blamed_on`."""
    if Path(path).stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is past the limit of {MAX_BYTES:,} bytes for a state file")
    content = Path(path).read_bytes()
    # A tool may have spelled 3 as 3.0, or 1e+18 in digits, and the second reading undoes that.
    # The checksum says whether a reading has given back the very numbers that were saved.
    for as_doubles in (False, True):
        document = _parsed(path, content, as_doubles=as_doubles)
        checksum = document.pop("checksum", None)
        # The checksum is taken of the content as it is, and version 2 may hold `Infinity`.
        fields = {name: encoded(value, strict=False) for name, value in document.items()}
        if checksum == _checksum(fields) and document.get("version") in range(1, VERSION + 1):
            break
    else:
        harm = "rounded a number, such as an integer above 2**53"
        if document.get("version") in (1, 2):
            harm = f"written 0.0 as 0, which a file of this old version cannot survive, or {harm}"
        raise ValueError(
            f"{path} is damaged or was edited: its checksum does not match. If a tool such as jq "
            f"saved it again, that may have {harm}. Use the file as pbaexact wrote it"
        )
    if document.get("kind") not in kinds:
        raise ValueError(
            f"{path} is from another search: its kind is {shown(document.get('kind'))}, "
            f"not {' or '.join(map(repr, kinds))}"
        )
    return document


def _parsed(path: FilePath, content: bytes, *, as_doubles: bool) -> Document:
    try:
        document = decoded(content, as_doubles=as_doubles)
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError(f"{path} is damaged, or is not a pbaexact state file: {error}") from error
    if not isinstance(document, dict) or document.get("format") != "pbaexact":
        raise ValueError(f"{path} is not a pbaexact state file")
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise ValueError(
            f"{path} has format version {shown(version)}, and this release reads "
            f"up to version {VERSION}; upgrade pbaexact"
        )
    return document
