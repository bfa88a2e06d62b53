"""`pbaexact run`: bisects over a command."""

import math
from argparse import Namespace

from pbaexact._cli.command import Reply, refuse_items_as_code
from pbaexact._cli.options import add_problem_options, new_solver
from pbaexact._cli.output import Commands, Exit, note
from pbaexact._cli.processes import supervised
from pbaexact._cli.report import show_result
from pbaexact._cli.running import (
    EXIT_CODES,
    SUSPICIOUS,
    Run,
    add_running_options,
    read_command,
    read_jobs,
)
from pbaexact._cli.signals import Stopped
from pbaexact._cli.terms import Point, Terms, terms_of

_WHOLE_NUMBERS = "The command failed at every fraction. If it takes whole numbers, add --integers"


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser(
        "run",
        help="bisect over a command",
        usage="%(prog)s [options] -- COMMAND ... {} ...",
        description="Runs COMMAND with {} replaced by a value, and finds where it begins to fail. "
        f"{EXIT_CODES} With --value or --measure it prints a number on its last line.",
    )
    parser.set_defaults(act=_run)
    add_problem_options(parser)
    add_running_options(parser)


def _run(options: Namespace) -> Exit:
    solver, jobs = new_solver(options), read_jobs(options)
    terms = terms_of(solver)
    command = read_command(options, terms)
    if not any("{}" in word for word in command.words):
        raise ValueError("the command has no {} to show where the value goes")
    refuse_items_as_code(command.words, terms.users_words())
    at_fractions: list[Reply] = []

    def oracle(x: Point) -> Reply:
        reply = command.reply(processes, text := terms.text(x))
        if "." in text and solver.KIND == "bisect":
            at_fractions.append(reply)
            if len(at_fractions) == SUSPICIOUS and all(at_fractions):
                note(_WHOLE_NUMBERS)
        return reply

    with supervised(jobs) as processes:
        Run(solver, terms, options.state).drive(oracle, processes)
    if solver.KIND == "bisect":
        _require_fractions_to_differ(solver, terms)
    status = show_result(solver, terms, options.json)
    if at_fractions and all(at_fractions):
        note(_WHOLE_NUMBERS)
    return status


def _require_fractions_to_differ(search: Point, terms: Terms) -> None:
    """A command for whole numbers changes at each one, so the change found would be any of them."""
    result = search.result()
    ends = [end for end in result.interval if abs(end) < math.inf and "." not in terms.text(end)]
    if not (result.success and ends and search.hi - search.lo > 1):
        return
    steps = zip(search.queries, search.answers, strict=True)
    if len({answer for x, answer in steps if "." in terms.text(x)}) == 1:
        raise Stopped(
            f"the command gave one answer at every fraction, and another at {terms.text(ends[0])}. "
            "If it takes whole numbers, add --integers. If it truly changes at that very number, "
            "widen the range"
        )
