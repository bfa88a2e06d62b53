"""What `run` and `git` share: driving a solver with a command, and saving it whatever happens."""

import shlex
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from pbaexact._cli.command import Answer, Call, add_command_options
from pbaexact._cli.diagnoses import Advice, new_check
from pbaexact._cli.notation import Notation, Point
from pbaexact._cli.options import AnySolver
from pbaexact._cli.output import Fields, note
from pbaexact._cli.processes import Processes
from pbaexact._cli.report import progress_line, result_fields
from pbaexact._engine import driver
from pbaexact._engine.pool import MAX_WORKERS
from pbaexact._engine.result import Status
from pbaexact._numbers.parsing import read_count


def add_runner_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("-j", "--jobs", metavar="N", default="1", help="run up to N calls at once")
    add("--state", metavar="FILE", help="keep every answer here, and resume from it")
    add_command_options(parser)


def read_jobs(options: Namespace) -> int:
    return read_count(options.jobs, "--jobs", 1, MAX_WORKERS)


class Runner:
    """One run of a solver.

    `state` is the file that keeps the answers, if any. `how_to_resume` says how to go on from that
    file, if not with --state.
    """

    def __init__(
        self,
        solver: AnySolver,
        notation: Notation,
        advice: Advice,
        state: str | Path | None,
        how_to_resume: str | None = None,
    ) -> None:
        self._solver = solver
        self._notation = notation
        self._state = state
        self._how_to_resume = how_to_resume or _resume(state)
        self._check = new_check(solver, notation, advice)

    def run(
        self,
        call: Callable[[Point], Call],
        processes: Processes,
        on_answer: Callable[[Point, Answer], object] | None = None,
    ) -> None:
        """Search to the end. Whatever cuts that short gets a note on where the answers are."""
        # A root or a boundary takes thousands of calls, which get a bar in place of a line each.
        many_calls = self._solver.KIND.startswith(("find_root", "fit_"))

        def oracle(x: Point) -> Answer:
            made = call(x)
            if self._check:
                self._check.keep_call(x, made)
            return made.answer

        def report_answer(x: Point, answer: Answer) -> None:
            if not many_calls:
                note(progress_line(self._solver, self._notation, x, answer))
            if self._check and (found := self._check.warning_after(x, answer)):
                note(f"{found.in_full()}\nThe search goes on; press Ctrl-C to stop it")
            if on_answer:
                on_answer(x, answer)

        with ThreadPoolExecutor(processes.jobs) as threads:
            try:
                driver.run(
                    self._solver,
                    oracle,
                    workers=threads if processes.jobs > 1 else 1,
                    checkpoint=self._state,
                    progress=many_calls and sys.stderr.isatty(),
                    on_answer=report_answer,
                )
            except BaseException as error:
                processes.close()
                if hasattr(error, "search"):
                    # These replace the driver's notes, which speak to a Python program.
                    error.__notes__ = self._where_the_answers_are(vars(error)["checkpoint"])
                raise

    def result_fields(self, as_json: bool) -> Fields:
        """Return the result's fields. A verdict of no success also says what looks broken."""
        fields = result_fields(self._solver, self._notation, as_json)
        if self._check is None or fields["success"]:
            return fields
        if found := self._check.final_diagnosis(at_bound=fields["status"] == Status.AT_BOUND):
            fields["message"] = f"{fields['message']}. {found.in_one_line()}"
            if found.call:
                note(found.with_output())
        return fields

    def _where_the_answers_are(self, checkpoint: Path | None) -> list[str]:
        if self._solver.nfev == 0:
            return []
        if checkpoint:
            return [f"The answers so far are saved; {self._how_to_resume}"]
        notes = [f"{self._state} could not be written"] if self._state else []
        try:
            rescued = _save_in_a_temporary_file(self._solver)
        except OSError as error:
            cause = error.strerror or error
            return [*notes, f"The latest answers are lost: no temporary file took them ({cause})"]
        where = "in a new file" if self._state else "saved"
        return [*notes, f"The answers so far are {where}; {_resume(rescued)}"]


def _resume(state: str | Path | None) -> str:
    return f"resume with --state {shlex.quote(str(state))}"


def _save_in_a_temporary_file(solver: AnySolver) -> Path:
    path = Path(tempfile.mkdtemp(prefix="pbaexact-"), "state.json")
    try:
        solver.save(path)
    finally:
        with suppress(OSError):  # The folder goes only if it is empty.
            path.parent.rmdir()
    return path
