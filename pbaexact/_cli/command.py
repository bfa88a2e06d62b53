"""The user's command as an oracle: its exit code is an answer, or its last line a number."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

from pbaexact._changepoint.outcomes import SKIP, Skip
from pbaexact._cli.processes import HERE, Place, Processes
from pbaexact._cli.signals import Stopped
from pbaexact._numbers.parsing import read_number
from pbaexact._numbers.wording import shown

Reply: TypeAlias = int | float | Skip

ON_TIMEOUT: dict[str, Reply | None] = {
    "stop": None,
    "skip": SKIP,
    **dict.fromkeys(["pass", "good", "before"], 0),
    **dict.fromkeys(["fail", "bad", "after"], 1),
}
_SKIP_CODE, _CANNOT_RUN = 125, {126: "not executable", 127: "not found"}
_SCRIPT_OPTION = re.compile(r"-[A-Za-z]*[ce]|--(eval|command)|-Command|/[cC]")
_INERT_IN_SCRIPTS = re.compile(r"[\w.+/:=,@%-]+")
# ECMA-48: control sequences such as colours, titles and links, and short escapes.
_ESCAPE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b]*(\a|\x1b\\)|[ -/]*[0-~])")
_TAIL_BYTES = 1 << 16  # far longer than a number


class _Tail:
    """The end of a program's output."""

    def __init__(self) -> None:
        self._end, self._cut = b"", False

    def add(self, data: bytes) -> None:
        self._cut |= len(self._end) + len(data) > _TAIL_BYTES
        self._end = (self._end + data[-_TAIL_BYTES:])[-_TAIL_BYTES:]

    def last_line(self) -> str:
        """As a terminal shows it: with no colours, and from the last carriage return on."""
        text = "…" * self._cut + self._end.decode("utf-8-sig", errors="replace")
        return re.split(r"[\r\n]", _ESCAPE.sub("", text).strip())[-1]


def refuse_items_as_code(words: Sequence[str], items: Iterable[str]) -> None:
    """In `sh -c "test {}"` the user's own shell would run an item as a program."""
    if any(_SCRIPT_OPTION.fullmatch(a) and "{}" in b and b != "{}" for a, b in pairwise(words)):
        for item in items:
            if not _INERT_IN_SCRIPTS.fullmatch(item):
                raise ValueError(
                    f"{{}} is inside a script, where the item {shown(item)} would be read as "
                    "code. Pass it as an argument: sh -c './test \"$1\"' sh {}"
                )


@dataclass(frozen=True)
class Command:
    """`words` are a program and its arguments. No shell is involved."""

    words: Sequence[str]
    timeout: float | None
    on_timeout: Reply | None
    prints_number: bool
    may_skip: bool

    def reply(self, processes: Processes, text: str, place: Place = HERE) -> Reply:
        """Runs the command with `text` for each {}."""
        words, tail = [word.replace("{}", text) for word in self.words], _Tail()
        try:
            code = processes.run(
                words, place, self.timeout, tail.add if self.prints_number else None
            )
            return self._timed_out() if code is None else self._read(code, tail)
        except Stopped as error:
            raise Stopped(f"at {text}, {error}") from None

    def _timed_out(self) -> Reply:
        if self.on_timeout is None:
            raise Stopped(
                f"the command ran past --timeout {self.timeout:g}; --on-timeout can give that a "
                "meaning"
            )
        return self.on_timeout

    def _read(self, code: int, tail: _Tail) -> Reply:
        if code == _SKIP_CODE:
            if self.may_skip:
                return SKIP
            raise Stopped("the command exited with 125, but this search's points cannot be skipped")
        if code in _CANNOT_RUN:
            raise Stopped(f"the command exited with {code} ({_CANNOT_RUN[code]})")
        if not 0 <= code < 128:
            how = (
                f"was killed by signal {-code}" if code < 0 else f"exited with {code}, as if killed"
            )
            raise Stopped(
                f"the command {how}. If that is a failure, run: sh -c 'COMMAND || exit 1'"
            )
        if not self.prints_number:
            return int(code != 0)
        if code:
            raise Stopped(f"the command exited with {code}; it must print a number and exit with 0")
        try:
            return float(read_number(tail.last_line(), "its last line"))
        except (ValueError, OverflowError) as error:
            raise Stopped(f"the command printed no usable number: {error}") from None
