"""`pbaexact git`: from the options to the report on the culprit."""

import hashlib
import json
import os
import shlex
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

import pbaexact
from pbaexact._cli.command import EXIT_CODES, Call, read_command
from pbaexact._cli.diagnoses import Advice
from pbaexact._cli.git.checkout import Clones
from pbaexact._cli.git.clone import Clone
from pbaexact._cli.git.culprit import CulpritReport
from pbaexact._cli.git.history import History
from pbaexact._cli.git.named_files import NamedFiles
from pbaexact._cli.git.repository import Repository
from pbaexact._cli.git.scratch import Scratch, scratch_folder
from pbaexact._cli.git.trees import Trees
from pbaexact._cli.notation import Point, notation_of
from pbaexact._cli.options import add_answer_options, add_goal_options, candidate_keywords, given
from pbaexact._cli.output import Commands, Exit, note
from pbaexact._cli.processes import supervised
from pbaexact._cli.report import show_result
from pbaexact._cli.runner import Runner, add_runner_options, read_jobs
from pbaexact._engine.result import Status
from pbaexact._numbers.parsing import read_count
from pbaexact._state.checkpoint import lock_path

_KEPT_BUILDS = 16  # A search seldom goes back to a commit that it left longer ago.
_KEPT_CHECKOUTS = 4  # With nothing built, a lost tree costs only a checkout.
_DIGEST_LENGTH = 16  # Two searches in one repository will not share 64 bits by chance.

_ADVICE = Advice(
    start="the good commit",
    end="the bad commit",
    if_start_fails=[
        "That commit may lack the test; to run a newer test on every commit, copy it to a new name",
        "The test may need a build with --setup, or an untracked file, which is copied in only if "
        "the command line names it",
    ],
    if_all_alike="The test may be running your own checkout in place of each commit's files, as "
    "an editable install does",
    if_all_skip="Check that the test and any --setup work in a fresh clone, which lacks your "
    "untracked files",
)


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser(
        "git",
        help="find the commit that made a test flaky or slow",
        usage="%(prog)s --good REV [options] -- COMMAND ...",
        description="Runs COMMAND on commits, in temporary clones, and finds where it begins to "
        f"fail. {EXIT_CODES} With --measure it prints a number, such as a time, on its last line.",
    )
    parser.set_defaults(act=_git)
    add = parser.add_argument_group("what to search").add_argument
    add(
        "--good",
        metavar="REV",
        nargs="+",
        action="extend",
        required=True,
        help="commits from before the change",
    )
    add("--bad", metavar="REV", default="HEAD", help="a commit with the change (default HEAD)")
    add("--first-parent", action="store_true", help="blame a merge, not a commit on its branch")
    add("--path", nargs="+", action="extend", help="suspect the commits that change these")
    add("--setup", metavar="COMMAND", help="a shell command for each commit; its failure skips")
    add("--keep", metavar="N", help=f"the trees to keep (default {_KEPT_BUILDS} with --setup)")
    add_answer_options(parser)
    add_goal_options(parser, reals=False)
    add_runner_options(parser)


def _git(options: Namespace) -> Exit:
    repository = Repository()
    with (
        supervised(read_jobs(options)) as processes,
        scratch_folder(repository, processes) as scratch,
    ):
        return _search(options, repository, scratch)


def _trees_to_keep(options: Namespace, jobs: int) -> int:
    if options.keep is not None:
        return read_count(options.keep, "--keep", 1)
    for_one_job = _KEPT_BUILDS if options.setup else _KEPT_CHECKOUTS
    return for_one_job + jobs - 1


def _search(options: Namespace, repository: Repository, scratch: Scratch) -> Exit:
    keep = _trees_to_keep(options, scratch.processes.jobs)
    clone = Clone(scratch, repository, repository.top, repository.object_format)
    history = History(repository, clone)
    good = sorted({history.commit(revision, "--good") for revision in options.good})
    bad = history.commit(options.bad, "--bad")
    search = _new_search(options, history, good, bad)
    notation = notation_of(search)
    command = read_command(options, notation)
    files = NamedFiles(repository, command.words, options.setup, scratch.new_folder())
    trees = Trees(repository, Clones(repository, clone), files, command, options.setup, keep)
    _announce(search, history, good, bad)

    automatic = None
    if not options.state:
        automatic = _AutomaticState(options, repository, [*good, bad], files)
    state = automatic.path if automatic else Path(options.state)
    if state.exists():
        note(f"Resuming from {state}. To start afresh, delete that file")
    how_to_resume = "the same command line resumes" if automatic else None
    runner = Runner(search, notation, _ADVICE, state, how_to_resume)
    report = CulpritReport(search, history, files.tracked_paths())

    def test(commit: Point) -> Call:
        call = trees.test(str(commit))
        report.keep_output(str(commit), call)
        return call

    def update_setup_cost(*_: object) -> None:
        search.set_goal(setup_cost=trees.setup_cost())

    try:
        runner.run(test, scratch.processes, update_setup_cost)
    except BaseException as error:
        # The driver adds `search` to an error only after it has opened the file. Before that, the
        # file may be another run's, or hold answers that were not read.
        if automatic and hasattr(error, "search") and search.nfev == 0:
            _delete(state)
        raise

    fields = report.added_to(runner.result_fields(options.json), options.json)
    status = show_result(fields, options.json)
    if automatic and search.result().status is not Status.BUDGET_EXHAUSTED:
        automatic.delete_all()
    return status


def _new_search(
    options: Namespace, history: History, good: Sequence[str], bad: str
) -> "pbaexact.GraphSearch[str]":
    keywords = candidate_keywords(options)
    parents = history.parents(good, bad, options.first_parent)
    if options.path:
        # The other commits stay in the graph, so that a culprit is compared with its own parents.
        suspects = history.changing(options.path, good, bad, options.first_parent)
        candidates = [commit for commit in parents if parents[commit]]
        keywords["prior"] = {commit: 1 if commit in suspects else 0 for commit in candidates}
        note(f"Commits that change {', '.join(options.path)}: {len(suspects):,}")
    return pbaexact.GraphSearch(parents, **keywords)


def _announce(
    search: "pbaexact.GraphSearch[str]", history: History, good: Sequence[str], bad: str
) -> None:
    suspects = [commit for commit, parents in search.parents.items() if parents]
    note(f"Commits to search: {len(suspects):,}, up to {history.title(bad)}")
    for commit in good:
        if commit not in search.parents and not history.is_ancestor(commit, bad):
            note(f"{history.title(commit)} is on another branch; its ancestors are taken as good")


class _AutomaticState:
    """The state file of a run without --state, in the user's git folder.

    Its name has two hashes: of the command line, and of the user's files that the line names. So
    the same line finds it again, unless the test has been edited.
    """

    def __init__(
        self, options: Namespace, repository: Repository, ends: list[str], files: NamedFiles
    ) -> None:
        # These options decide what an answer means. The others may change when a run resumes.
        deciding = "command", "setup", "measure", "decreasing", "noise", "on_timeout"
        line = [ends, str(repository.prefix), *(getattr(options, name) for name in deciding)]
        line += given(options, "first_parent", "path").items()
        digest = hashlib.sha256(json.dumps(line).encode()).hexdigest()
        stem = f"pbaexact-{digest[:_DIGEST_LENGTH]}"
        self.path = repository.path / f"{stem}-{files.digest()[:_DIGEST_LENGTH]}.json"
        self._earlier = sorted(repository.path.glob(f"{stem}*.json"), key=os.path.getmtime)
        if self._earlier and not self.path.exists():
            changed = " or ".join(files.input_names()) or "The test"
            note(
                f"{changed} has changed since this search was stopped, so it starts again. To go "
                f"on with the old answers, add --state {shlex.quote(str(self._earlier[-1]))}"
            )

    def delete_all(self) -> None:
        for path in self.path, *self._earlier:
            _delete(path)


def _delete(state: Path) -> None:
    for path in state, lock_path(state):
        path.unlink(missing_ok=True)
