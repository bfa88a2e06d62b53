"""`pbaexact git`: from the options to the commit."""

import hashlib
import json
from argparse import Namespace
from pathlib import Path

import pbaexact
from pbaexact._cli.git.builds import Builds
from pbaexact._cli.git.checkout import worktrees
from pbaexact._cli.git.repository import Repository, succeeds
from pbaexact._cli.options import add_answer_options, add_goal_options, candidate_keywords
from pbaexact._cli.output import Commands, Exit, note
from pbaexact._cli.processes import supervised
from pbaexact._cli.report import show_result
from pbaexact._cli.running import EXIT_CODES, Run, add_running_options, read_command, read_jobs
from pbaexact._cli.terms import Commits
from pbaexact._numbers.parsing import read_count
from pbaexact._state.locking import lock_path

_KEPT_BUILDS = 16  # a search seldom goes back to a commit that it left longer ago
_KEPT_CHECKOUTS = 4  # with nothing built, a lost tree costs only a checkout


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser(
        "git",
        help="find the commit that made a test flaky or slow",
        usage="%(prog)s --good REV [options] -- COMMAND ...",
        description="Runs COMMAND on commits, in temporary worktrees, and finds where it begins to "
        f"fail. {EXIT_CODES} With --measure it prints a number, such as a time, on its last line.",
    )
    parser.set_defaults(act=_search)
    add = parser.add_argument
    add("--good", metavar="REV", nargs="+", action="extend", required=True, help="from before it")
    add("--bad", metavar="REV", default="HEAD", help="a commit with the change (default HEAD)")
    add("--setup", metavar="COMMAND", help="a shell command for each commit; its failure skips")
    add("--keep", metavar="N", help=f"the trees to keep (default {_KEPT_BUILDS} with --setup)")
    add_answer_options(parser)
    add_goal_options(parser, reals=False)
    add_running_options(parser)


def _own_state(repository: Repository, options: Namespace, ends: list[str]) -> Path:
    """Named after all that decides the answers, so that the same line finds it again."""
    deciding = ("command", "setup", "measure", "decreasing", "noise", "on_timeout")
    line = [ends, str(repository.prefix), *(getattr(options, name) for name in deciding)]
    name = hashlib.sha256(json.dumps(line).encode()).hexdigest()[:16]
    return repository.git_folder / f"pbaexact-{name}.json"


def _search(options: Namespace) -> Exit:
    repository, jobs = Repository(), read_jobs(options)
    usual = jobs - 1 + (_KEPT_BUILDS if options.setup else _KEPT_CHECKOUTS)
    keep = read_count(options.keep or usual, "--keep", 1)
    good = sorted({repository.commit(revision, "--good") for revision in options.good})
    bad = repository.commit(options.bad, "--bad")
    parents = repository.history(good, bad)
    search = pbaexact.GraphSearch(parents, **candidate_keywords(options))
    terms = Commits(search, repository.subject)
    command = read_command(options, terms)

    state = Path(options.state or _own_state(repository, options, [*good, bad]))
    note(f"Commits to search: {sum(map(bool, parents.values())):,}, up to {terms.title(bad)}")
    for commit in good:
        if not succeeds("merge-base", "--is-ancestor", commit, bad):
            note(f"{terms.title(commit)} is on another branch; its ancestors are taken as good")
    if state.exists():
        note(f"Resuming from {state}. To start afresh, delete that file")

    run = Run(search, terms, state, None if options.state else "the same command line resumes")
    try:
        with supervised(jobs) as processes, worktrees(repository, processes) as trees:
            builds = Builds(repository, processes, trees, command, options.setup, keep)
            run.drive(builds.test, processes, lambda: search.set_goal(setup_cost=builds.cost()))
    except BaseException as error:
        if hasattr(error, "search") and not (options.state or search.nfev):
            _delete(state)
        raise
    status = show_result(search, terms, options.json)
    if not options.state and search.result().status != "budget_exhausted":
        _delete(state)
    return status


def _delete(state: Path) -> None:
    for path in state, lock_path(state):
        path.unlink(missing_ok=True)
