"""`pbaexact run`: bisects over a command."""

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
from pbaexact._cli.terms import Point, terms_of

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
    refuse_items_as_code(command.words, solver.labels.get("items", ()))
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
    status = show_result(solver, terms, options.json)
    if at_fractions and all(at_fractions):
        note(_WHOLE_NUMBERS)
    return status
