"""What `run` and `git` share: the driver, with a command for its oracle."""

import shlex
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pbaexact._changepoint import SKIP
from pbaexact._cli.command import ON_TIMEOUT, Command, Reply
from pbaexact._cli.options import AnySolver, refuse
from pbaexact._cli.output import note
from pbaexact._cli.processes import Processes
from pbaexact._cli.report import progress_line
from pbaexact._cli.terms import Point, Terms
from pbaexact._engine import driver
from pbaexact._engine.pool import MAX_WORKERS
from pbaexact._numbers.parsing import read_count, read_positive
from pbaexact._numbers.rational import Rational

EXIT_CODES = (
    "Exit code 0 is a pass; 125 skips; 126, 127, 128 and above, and a signal stop the run; any "
    "other is a failure."
)
SUSPICIOUS = 20  # like answers in a row, by when both ends have been tried
_MAX_TIMEOUT = 1_000_000  # seconds; a longer one could not be told from none


def add_running_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("-j", "--jobs", metavar="N", default="1", help="run up to N calls at once")
    add("--state", metavar="FILE", help="keep every answer here, and resume from it")
    add("--timeout", metavar="SECONDS", help="stop a call that takes longer")
    add("--on-timeout", choices=list(ON_TIMEOUT), help="what a timeout means (default: stop)")


def read_jobs(options: Namespace) -> int:
    return read_count(options.jobs, "--jobs", 1, MAX_WORKERS)


def read_command(options: Namespace, terms: Terms) -> Command:
    if not options.command:
        raise ValueError(f"give the command after --, as in: pbaexact {options.name} ... -- ./test")
    timeout, meaning = None, ON_TIMEOUT[options.on_timeout or "stop"]
    if options.timeout is None:
        refuse(options, "on_timeout", "without --timeout")
    else:
        timeout = float(min(read_positive(options.timeout, "--timeout"), Rational(_MAX_TIMEOUT)))
    if meaning is SKIP and not terms.may_skip:
        raise ValueError("--on-timeout skip does not apply: this search's points cannot be skipped")
    if meaning in (0, 1) and terms.takes_numbers:
        raise ValueError(f"--on-timeout {options.on_timeout} does not apply: it gives no number")
    return Command(options.command, timeout, meaning, terms.takes_numbers, terms.may_skip)


@dataclass
class Run:
    """`resuming` says how to resume from `state`, if not with --state."""

    solver: AnySolver
    terms: Terms
    state: str | Path | None
    resuming: str | None = None

    def drive(
        self,
        oracle: Callable[[Point], Reply],
        processes: Processes,
        answered: Callable[[], object] = lambda: None,
    ) -> None:
        """Whatever cuts the run short leaves with a note on where its answers are."""

        replies: list[Reply] = []

        def heard(x: Point, reply: Reply) -> None:
            answered()
            note(progress_line(self.solver, self.terms, x, reply))
            replies.append(reply)
            if len(replies) == SUSPICIOUS and len(set(replies)) == 1 and self.terms.may_skip:
                note(
                    f"All {SUSPICIOUS} answers are alike. If the command or the range is wrong, "
                    "press Ctrl-C: ruling out a rare change takes hundreds of calls"
                )

        # A root or a boundary takes thousands of calls, which get a bar in place of a line each.
        listed = not self.solver.KIND.startswith(("find_root", "fit_"))
        with ThreadPoolExecutor(processes.jobs) as threads:
            try:
                driver.run(
                    self.solver,
                    oracle,
                    workers=threads if processes.jobs > 1 else 1,
                    checkpoint=self.state,
                    progress=not listed and sys.stderr.isatty(),
                    heard=heard if listed else None,
                )
            except BaseException as error:
                if hasattr(error, "search"):
                    # In place of the driver's notes, which speak to a Python program.
                    error.__notes__ = self._whereabouts(bool(vars(error)["checkpoint"]))
                raise
            finally:
                processes.close()

    def _whereabouts(self, saved: bool) -> list[str]:
        if not self.solver.nfev:
            return []
        notes = [f"{self.state} could not be written"] if self.state and not saved else []
        try:
            path = self.state if saved else _rescued(self.solver)
        except OSError as error:
            why = error.strerror or error
            return [*notes, f"The latest answers are lost: no temporary file took them ({why})"]
        advice = (saved and self.resuming) or f"resume with --state {shlex.quote(str(path))}"
        return [*notes, f"The answers so far are {'in a new file' if notes else 'saved'}; {advice}"]


def _rescued(solver: AnySolver) -> Path:
    path = Path(tempfile.mkdtemp(prefix="pbaexact-"), "state.json")
    try:
        solver.save(path)
    finally:
        with suppress(OSError):  # it goes only if it is empty
            path.parent.rmdir()
    return path
