"""The user's command as an oracle: its exit code is an answer, or its last line a number."""

import math
import os
import re
import textwrap
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from pbaexact._changepoint import SKIP, Skip
from pbaexact._cli.notation import Notation
from pbaexact._cli.options import refuse
from pbaexact._cli.output import Relay
from pbaexact._cli.processes import HERE, Listener, Place, Processes, Stopped
from pbaexact._numbers.parsing import read_number, read_positive
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.wording import shown

Answer: TypeAlias = int | float | Skip
PASS, FAIL = 0, 1
VERBS = {PASS: "passed", FAIL: "failed"}

EXIT_CODES = (
    "Exit code 0 is a pass; 125 skips; 126, 127, 128 and above, and a signal stop the run; any "
    "other is a failure."
)
_SKIP_CODE = 125
_CANNOT_RUN = {126: "not executable", 127: "not found"}
_FIRST_SIGNAL_CODE = 128
_LONGEST_TIMEOUT = 1_000_000  # This is over 11 days. A longer timeout is cut to it.

# No shell gives a meaning to these characters within a word.
_PLAIN_WORD = re.compile(r"[\w.+/:=,@%-]+")
# These are ECMA-48's control sequences, such as colours, titles and links, and its short escapes.
_ESCAPE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b]*(\a|\x1b\\)|[ -/]*[0-~])")
_TAIL_BYTES = 1 << 20  # This is enough for a bug report, and keeps memory flat.
_READ_BYTES = 1 << 16  # This is far longer than a number, or than the lines that are quoted.
_QUOTED_LINES = 10
_QUOTED_WIDTH = 200


class Tail:
    """The end of a program's output."""

    def __init__(self) -> None:
        self.data = bytearray()

    def add(self, data: bytes) -> None:
        self.data += data
        del self.data[:-_TAIL_BYTES]

    def lines(self) -> list[str]:
        """Return the last lines as a terminal shows them: with no colours or progress bars."""
        text = self.data[-_READ_BYTES:].decode("utf-8-sig", errors="replace")
        if len(self.data) > _READ_BYTES:
            text = f"…{text}"
        lines = _ESCAPE.sub("", text).strip().split("\n")
        return [line.rstrip("\r").rpartition("\r")[2] for line in lines]

    def quoted_end(self) -> str:
        """Return a sentence that quotes the last lines, to follow a message."""
        lines = [line[:_QUOTED_WIDTH] for line in self.lines()[-_QUOTED_LINES:]]
        if not any(lines):
            return ". It printed nothing"
        return ". Its output ended:\n" + textwrap.indent("\n".join(lines), "  | ")


class Call(NamedTuple):
    """One run of the command."""

    answer: Answer
    output: Tail
    timed_out: bool = False


@dataclass(frozen=True)
class Command:
    """A program and its arguments, and how to read its answer. No shell is involved."""

    words: Sequence[str]
    timeout: float = math.inf
    on_timeout: Answer | None = None  # With None, a timeout stops the run.
    prints_number: bool = False
    may_skip: bool = False
    quiet: bool = False

    def call(self, processes: Processes, text: str, place: Place = HERE) -> Call:
        """Run the command with `text` in place of each {}."""
        # An item reaches the command with the bytes that its file has, whatever the locale.
        argument = os.fsdecode(text.encode(errors="surrogateescape"))
        words = [word.replace("{}", argument) for word in self.words]
        output = Tail()
        printed = Tail()
        try:
            with self.showing(processes, output) as show:
                listeners = (printed.add, show) if self.prints_number else (show, None)
                code = processes.run(words, place, *listeners, timeout=self.timeout)
            answer = self._answer(code, printed)
        except Stopped as error:
            unseen = output.quoted_end() if self.quiet and output.data else ""
            raise Stopped(f"at {text}, {error}{unseen}") from None
        if code is None:
            # Without this line, the output of a hang would not show what went wrong.
            output.add(f"\n[stopped by pbaexact at --timeout {self.timeout:g}]\n".encode())
        return Call(answer, output, timed_out=code is None)

    @contextmanager
    def showing(self, processes: Processes, output: Tail) -> Iterator[Listener]:
        """Give a listener that keeps a program's output, and shows it unless told to be quiet."""
        with Relay(whole_lines=processes.jobs > 1) as relay:

            def show(data: bytes) -> None:
                output.add(data)
                if not self.quiet:
                    relay.add(data)

            yield show

    def _answer(self, code: int | None, printed: Tail) -> Answer:
        if code is None:
            if self.on_timeout is None:
                raise Stopped(
                    f"the command ran past --timeout {self.timeout:g}; --on-timeout can give that "
                    "a meaning"
                )
            return self.on_timeout
        if code == _SKIP_CODE:
            if not self.may_skip:
                raise Stopped(
                    f"the command exited with {code}, but this search's points cannot be skipped"
                )
            return SKIP
        _require_an_ordinary_exit(code)
        if not self.prints_number:
            return PASS if code == 0 else FAIL
        if code != 0:
            or_skip = f", or exit with {_SKIP_CODE} to skip" if self.may_skip else ""
            raise Stopped(
                f"the command exited with {code}; it must print a number and exit with 0{or_skip}"
            )
        return _last_number(printed)


def _last_number(printed: Tail) -> float:
    line = printed.lines()[-1]
    try:
        return float(read_number(line, "the line"))
    except (ValueError, OverflowError):
        found = f"ends with the line {shown(line)}" if line else "is empty"
        raise Stopped(
            f"the command printed no usable number: its standard output {found}. The last line "
            "must be one finite number with no unit or commas, such as 1234.5"
        ) from None


def _require_an_ordinary_exit(code: int) -> None:
    if code in _CANNOT_RUN:
        raise Stopped(f"the command exited with {code} ({_CANNOT_RUN[code]})")
    advice = "If that is a failure, run: sh -c 'COMMAND || exit 1'"
    if code < 0:
        raise Stopped(f"the command was killed by signal {-code}. {advice}")
    if code >= _FIRST_SIGNAL_CODE:
        raise Stopped(f"the command exited with {code}, as if killed. {advice}")


def add_command_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--timeout", metavar="SECONDS", help="stop a call that takes longer")
    add(
        "--on-timeout",
        choices=["stop", "skip", "pass", "fail"],
        help="what a timeout means (default: stop). With --measure, fail is above every number",
    )
    add("-q", "--quiet", action="store_true", help="do not show the command's output")


def read_command(options: Namespace, notation: Notation) -> Command:
    timeout = math.inf
    if options.timeout is None:
        refuse(options, ["on_timeout"], "without --timeout")
    else:
        seconds = read_positive(options.timeout, "--timeout")
        timeout = float(min(seconds, Rational(_LONGEST_TIMEOUT)))
    _refuse_items_as_code(options.command, notation)
    return Command(
        options.command,
        timeout,
        _read_on_timeout(options, notation),
        prints_number=notation.takes_numbers,
        may_skip=notation.may_skip,
        quiet=options.quiet,
    )


def _read_on_timeout(options: Namespace, notation: Notation) -> Answer | None:
    meaning = options.on_timeout
    if meaning in (None, "stop"):
        return None
    if meaning == "skip":
        if not notation.may_skip:
            raise ValueError(
                "--on-timeout skip does not apply: this search's points cannot be skipped"
            )
        return SKIP
    if meaning == "fail" and options.measure:
        return math.inf
    if notation.takes_numbers:
        raise ValueError(f"--on-timeout {meaning} does not apply: it gives no number")
    return FAIL if meaning == "fail" else PASS


def _refuse_items_as_code(words: Sequence[str], notation: Notation) -> None:
    """Refuse to put shell syntax within an argument, since any argument may be a script."""
    if not any("{}" in word and word != "{}" for word in words):
        return
    for item in notation.users_texts():
        if not _PLAIN_WORD.fullmatch(item):
            raise ValueError(
                f"{{}} is only part of an argument. If that is a script, the item {shown(item)} "
                "would be read as code. Give {} an argument of its own, as in: "
                "sh -c './test --item=\"$1\"' sh {}"
            )
