"""Runs the user's command on one value. No shell is involved."""

import os
import re
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from pbaexact._numbers.reading import read_number, shown
from pbaexact._solvers.integers import SKIP

ON_TIMEOUT = {"stop": None, "skip": SKIP, "before": 0, "after": 1}
_SKIP_CODE, _CANNOT_RUN = 125, {126: "not executable", 127: "not found"}
_SCRIPT_OPTION = re.compile(r"-[A-Za-z]*[ce]|--(eval|command)|-Command|/[cC]")
_INERT_IN_SCRIPTS = re.compile(r"[\w.+/:=,@%-]+")


class Stopped(Exception):
    """The command gave no answer, and the run cannot go on."""


@dataclass(frozen=True)
class Command:
    words: Sequence[str]
    timeout: float | None
    on_timeout: str

    def __post_init__(self) -> None:
        if not self.words:
            raise ValueError("give the command after --, as in: pbaexact run ... -- ./test.sh {}")
        if not any("{}" in word for word in self.words):
            raise ValueError("the command has no {} to show where the value goes")

    def refuse_items_as_code(self, items: Sequence[str]) -> None:
        """In `sh -c "test {}"` the user's own shell would run an item as a program."""
        if any(
            _SCRIPT_OPTION.fullmatch(a) and "{}" in b and b != "{}" for a, b in pairwise(self.words)
        ):
            for item in items:
                if not _INERT_IN_SCRIPTS.fullmatch(item):
                    raise ValueError(
                        f"{{}} is inside a script, where the item {shown(item)} would be read as "
                        "code. Pass it as an argument: sh -c './test \"$1\"' sh {}"
                    )

    def answer(self, text: str, *, may_skip: bool) -> Any:
        """By the exit code, as `git bisect run` reads it."""
        code, _ = self._run(text, sys.stderr)
        if code is None:
            return ON_TIMEOUT[self.on_timeout]
        if code != _SKIP_CODE:
            return int(code != 0)
        if not may_skip:
            raise Stopped(
                f"the command exited with 125 (skip) at {text}, but a real cannot be skipped"
            )
        return SKIP

    def value(self, text: str) -> float:
        """The number on the last line that the command prints."""
        code, printed = self._run(text, subprocess.PIPE)
        if code:
            raise Stopped(
                f"the command exited with {code} at {text}; with --value it must exit with 0"
            )
        last = printed.decode(errors="replace").strip().rpartition("\n")[2]
        try:
            return float(read_number(last, "its last line"))
        except (ValueError, OverflowError) as error:
            raise Stopped(f"the command printed no usable number at {text}: {error}") from None

    def _run(self, text: str, output: Any) -> tuple[int | None, bytes]:
        """The exit code, or None for a timeout that has a meaning, and what was captured."""
        words = [word.replace("{}", text) for word in self.words]
        # A session of its own lets a timeout stop its children too, but costs it the terminal.
        detached = self.timeout is not None and os.name == "posix"
        try:
            process = subprocess.Popen(
                words, stdin=subprocess.DEVNULL, stdout=output, start_new_session=detached
            )
        except OSError as error:
            raise Stopped(f"cannot run {shown(words[0])}: {error.strerror}") from None
        with process:
            try:
                printed, _ = process.communicate(timeout=self.timeout)
            except BaseException as error:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL) if detached else process.kill()
                if not isinstance(error, subprocess.TimeoutExpired):
                    raise
                if self.on_timeout != "stop":
                    return None, b""
                raise Stopped(
                    f"the command ran past --timeout {self.timeout:g} at {text}; "
                    "--on-timeout can give that a meaning"
                ) from None
        code = process.returncode
        if code in _CANNOT_RUN:
            raise Stopped(f"the command exited with {code} ({_CANNOT_RUN[code]}) at {text}")
        if code < 0 or code >= 128:
            how = (
                f"was killed by signal {-code}"
                if code < 0
                else f"exited with {code}, as for a signal,"
            )
            raise Stopped(f"the command {how} at {text}")
        return code, printed
