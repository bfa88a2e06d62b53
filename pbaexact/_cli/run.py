"""`pbaexact run`: searches numbers, items, a graph or a box, with a command as the test."""

from argparse import Namespace

from pbaexact._cli.command import EXIT_CODES, Call, read_command
from pbaexact._cli.diagnoses import Advice
from pbaexact._cli.notation import notation_of
from pbaexact._cli.options import add_problem_options, new_solver
from pbaexact._cli.output import Commands, Exit
from pbaexact._cli.processes import Stopped, supervised
from pbaexact._cli.report import show_result
from pbaexact._cli.runner import Runner, add_runner_options, read_jobs
from pbaexact._cli.whole_numbers import (
    FractionCheck,
    change_is_only_at_a_whole_number,
    range_in_doubt,
)

_ADVICE = Advice(
    start="the start of the range",
    end="the end of the range",
    if_start_fails=["Check that it can work there at all"],
    if_all_alike="Check that the command uses its value, and that the range holds the change",
    if_all_skip="Check why the command exits with 125",
)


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
    add_runner_options(parser)


def _run(options: Namespace) -> Exit:
    solver = new_solver(options)
    notation = notation_of(solver)
    command = read_command(options, notation)
    if not any("{}" in word for word in command.words):
        raise ValueError("the command has no {} to show where the value goes")

    runner = Runner(solver, notation, _ADVICE, options.state)
    with supervised(read_jobs(options)) as processes:

        def call(text: str) -> Call:
            return command.call(processes, text)

        on_answer = None
        if ends := range_in_doubt(solver, notation):
            check = FractionCheck(ends, notation, call, increasing=not options.decreasing)
            on_answer = check.add_answer
        runner.run(lambda x: call(notation.text(x)), processes, on_answer)
    if reason := change_is_only_at_a_whole_number(solver, notation):
        raise Stopped(reason)
    return show_result(runner.result_fields(options.json), options.json)
