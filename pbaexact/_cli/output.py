"""What the commands print. Results go to standard output, and all else to standard error."""

import argparse
import json
import math
import re
import sys
import threading
from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import Self, TypeAlias

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
Fields: TypeAlias = dict[str, object]

_LONGEST_LINE = 1 << 20  # A longer line is passed on in parts, so that memory stays flat.
# These are the control characters but for the tab, the marks that reorder or break a line, and
# the stand-ins for bytes that are not UTF-8.
_UNPRINTABLE = re.compile(r"[\0-\x08\n-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_writing = threading.Lock()


class Exit(IntEnum):
    SUCCESS = 0
    NO_SUCCESS = 1
    BAD_INPUT = 2
    STOPPED = 3
    INTERRUPTED = 130
    BROKEN_PIPE = 141  # This is how a shell reports SIGPIPE.


def printable(text: str) -> str:
    """Spell out each character that a terminal would obey, as Python does in a string."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def note(text: str) -> None:
    """Tell the user something that is not a result."""
    lines = map(printable, text.split("\n"))
    with _writing:
        print(*lines, sep="\n", file=sys.stderr, flush=True)


def show(fields: Mapping[str, object] | Sequence[object], as_json: bool) -> None:
    """Print a line for each field, with a list shown as a range. A list of rows is always JSON."""
    if as_json or not isinstance(fields, Mapping):
        print(json.dumps(_for_json(fields)), flush=True)
        return
    width = max(map(len, fields)) + 2
    for name, value in fields.items():
        text = " to ".join(map(str, value)) if isinstance(value, list) else str(value)
        label = name.replace("_", " ")
        print(f"{label:<{width}}{printable(text)}", flush=True)


def _for_json(value: object) -> object:
    if isinstance(value, Mapping):
        return {name: _for_json(part) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [_for_json(part) for part in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


class Relay:
    """Passes a program's output on to standard error, and ends its last line.

    With `whole_lines` a line waits for its end, so that programs running at once do not mix.
    """

    def __init__(self, whole_lines: bool) -> None:
        self._whole_lines = whole_lines
        self._waiting = bytearray()
        self._within_line = False

    def add(self, data: bytes) -> None:
        self._within_line = not data.endswith(b"\n")
        if not self._whole_lines:
            _write(data)
            return
        lines, line_end, rest = data.rpartition(b"\n")
        if line_end or len(self._waiting) > _LONGEST_LINE:
            _write(bytes(self._waiting + lines + b"\n"))
            self._waiting.clear()
        self._waiting += rest

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._within_line:
            self.add(b"\n")


def _write(data: bytes) -> None:
    with _writing:
        sys.stderr.buffer.write(data)
        sys.stderr.buffer.flush()
