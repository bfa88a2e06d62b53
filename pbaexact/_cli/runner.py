"""What `run` and `git` share: driving a solver with a command, and saving it whatever happens."""

import shlex
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pbaexact._cli.command import FAIL, Answer, Call, Tail, add_command_options
from pbaexact._cli.diagnoses import Advice, diagnose_ends
from pbaexact._cli.notation import Notation, Point
from pbaexact._cli.options import AnySolver, searches_candidates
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


@dataclass
class Runner:
    """One run of a solver.

    Attributes
    ----------
    state
        The file that keeps the answers, if any.
    how_to_resume
        How to go on from that file, if not with --state.
    failures
        The output of a failing call at each candidate that has had one in this run.
    """

    solver: AnySolver
    notation: Notation
    advice: Advice
    state: str | Path | None
    how_to_resume: str | None = None
    failures: dict[Point, Tail] = field(default_factory=dict, init=False)
    _diagnosed: bool = field(default=False, init=False)

    def run(
        self,
        call: Callable[[Point], Call],
        processes: Processes,
        on_answer: Callable[[Point, Answer], object],
    ) -> None:
        """Search to the end. Whatever cuts that short gets a note on where the answers are."""
        keeps_failures = searches_candidates(self.solver) and not self.notation.takes_numbers

        def oracle(x: Point) -> Answer:
            answer, output = call(x)
            if keeps_failures and answer == FAIL:
                self.failures.setdefault(x, output)
            return answer

        def report_answer(x: Point, answer: Answer) -> None:
            note(progress_line(self.solver, self.notation, x, answer))
            self._diagnose_once()
            on_answer(x, answer)

        # A root or a boundary takes thousands of calls, which get a bar in place of a line each.
        many_calls = self.solver.KIND.startswith(("find_root", "fit_"))
        with ThreadPoolExecutor(processes.jobs) as threads:
            try:
                driver.run(
                    self.solver,
                    oracle,
                    workers=threads if processes.jobs > 1 else 1,
                    checkpoint=self.state,
                    progress=many_calls and sys.stderr.isatty(),
                    on_answer=None if many_calls else report_answer,
                )
            except BaseException as error:
                processes.close()
                if hasattr(error, "search"):
                    # These replace the driver's notes, which speak to a Python program.
                    error.__notes__ = self._where_the_answers_are(vars(error)["checkpoint"])
                raise

    def result_fields(self, as_json: bool) -> Fields:
        """Return the result's fields. A verdict of no success also says what looks broken."""
        fields = result_fields(self.solver, self.notation, as_json)
        search = searches_candidates(self.solver)
        if search is None or fields["success"]:
            return fields
        # At that status the search has settled that an end is wrong, however few calls it took.
        settled = fields["status"] == Status.AT_BOUND
        if found := diagnose_ends(search, self.notation, self.advice, self.failures, settled):
            note(found.with_output())
            fields["message"] = f"{fields['message']}. {found.message}"
        elif settled and search.measure:
            fields["message"] = f"{fields['message']}. {self.advice.if_all_alike}"
        return fields

    def _diagnose_once(self) -> None:
        search = searches_candidates(self.solver)
        if search is None or self._diagnosed:
            return
        if found := diagnose_ends(search, self.notation, self.advice, self.failures):
            self._diagnosed = True
            note(f"{found.with_output()}\nThe search goes on; press Ctrl-C to stop it")

    def _where_the_answers_are(self, checkpoint: Path | None) -> list[str]:
        if self.solver.nfev == 0:
            return []
        if checkpoint:
            return [f"The answers so far are saved; {self.how_to_resume or _resume(self.state)}"]
        notes = [f"{self.state} could not be written"] if self.state else []
        try:
            rescued = _save_in_a_temporary_file(self.solver)
        except OSError as error:
            cause = error.strerror or error
            return [*notes, f"The latest answers are lost: no temporary file took them ({cause})"]
        where = "in a new file" if self.state else "saved"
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
