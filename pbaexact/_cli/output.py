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

_LONGEST_LINE = 1 << 20  # bytes held back for a line's end, so that memory stays flat
_writing = threading.Lock()
# The solvers' messages name Python's arguments.
_AS_OPTIONS = {
    r"(give|try) increasing=True": "leave out --decreasing",
    r"`?increasing=False`?": "--decreasing",
    r"\b([Tt]he) oracle\b": r"\1 test",
    r"turn True": "begin to fail",
    r"turn False": "begin to pass",
    r"share of true answers": "failure rate",
    r"Compute with Fraction .* bisect,": "Make it compute with more digits,",
    r"`?\bfind_root\b(?![-.])`?": "--value",
    r"\bbudget=": "--maxfev ",
    r"\b(the|larger) budget\b": r"\1 --maxfev",
    r"pair of bounds": "--box",
    r"use fit_hyperplane": "give --flat",
    r"use fit_boundary": "leave out --flat",
    r"is true above": "fails above",
    r"`(noise|xtol|rtol|maxfev|confidence|backend|prior)`": r"--\1",
    r"(?<![\w/.-])(xtol|rtol|maxfev)(?![\w=/-]|\.\w)": r"--\1",
    r"(?<![\w/])(at|lo|hi|noise|[xr]tol|maxfev|confidence|backend|prior|target|method)=": r"--\1 ",
    r"\bsmoothness=": "--smoothness ",
}


class Exit(IntEnum):
    SUCCESS = 0
    NO_SUCCESS = 1
    BAD_INPUT = 2
    STOPPED = 3
    INTERRUPTED = 130
    BROKEN_PIPE = 141  # as a shell reports SIGPIPE


def _write(data: bytes) -> None:
    with _writing:
        sys.stderr.buffer.write(data)
        sys.stderr.buffer.flush()


def note(text: str) -> None:
    with _writing:
        print(text, file=sys.stderr, flush=True)


def as_options(message: str) -> str:
    for argument, option in _AS_OPTIONS.items():
        message = re.sub(argument, option, message)
    return message


class Relay:
    """Passes a program's output on to standard error, and ends its last line.

    With `whole_lines` a line waits for its end, so that programs running at once do not mix.
    """

    def __init__(self, whole_lines: bool) -> None:
        self._whole_lines, self._held, self._in_line = whole_lines, bytearray(), False

    def add(self, data: bytes) -> None:
        self._in_line = not data.endswith(b"\n")
        if not self._whole_lines:
            _write(data)
            return
        lines, end, rest = data.rpartition(b"\n")
        if end or len(self._held) > _LONGEST_LINE:
            _write(bytes(self._held + lines + b"\n"))
            self._held.clear()
        self._held += rest

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._in_line:
            self.add(b"\n")


def _for_json(value: object) -> object:
    if isinstance(value, Mapping):
        return {name: _for_json(part) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_for_json, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def show(fields: Mapping[str, object] | Sequence[object], as_json: bool) -> None:
    """A line for each field, where a list is a range; or JSON, which alone can show rows."""
    if as_json or not isinstance(fields, Mapping):
        print(json.dumps(_for_json(fields)), flush=True)
        return
    width = max(map(len, fields)) + 2
    for name, value in fields.items():
        text = " to ".join(map(str, value)) if isinstance(value, list) else value
        print(f"{name.replace('_', ' '):<{width}}{text}", flush=True)
