"""`pbaexact run`: bisects over a command."""

import math
import shlex
import shutil
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pbaexact._cli import problems
from pbaexact._cli.candidates import Candidates
from pbaexact._cli.command import ON_TIMEOUT, Command, Stopped
from pbaexact._cli.output import Exit, decimal, for_people, note, show
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.reading import read_positive, read_range
from pbaexact._search.priors import read_prior
from pbaexact._solvers.bisection import bisect
from pbaexact._solvers.bisection.tolerance import read_tolerance
from pbaexact._solvers.integers import SKIP
from pbaexact._solvers.roots import find_root
from pbaexact._solvers.saving import Checkpoint
from pbaexact._storage.document import blamed_on, read_resumable

_WORDS = {0: "before", 1: "after", SKIP: "skip"}
_SPARE_DIGITS = 14  # `bisect` may narrow its bracket this far, to expose a command that rounds
_MAX_TIMEOUT = 1_000_000


def add_commands(commands: Any) -> None:
    parser = commands.add_parser(
        "run",
        help="bisect over a command",
        usage="%(prog)s [options] -- COMMAND ... {} ...",
        description="Runs COMMAND with {} replaced by a value. Exit code 0 means before the "
        "change, 125 skips, 126, 127 and a signal stop the run, and others mean at or after it.",
    )
    parser.set_defaults(act=_run)
    problems.add_problem_options(parser)
    add = parser.add_argument
    add("--value", action="store_true", help="the command prints a noisy number; find its root")
    add("--target", help="with --value: the mean to reach (default 0)")
    add("--method", help="with --value: auto, power-one or batched")
    add("--xtol", help="for reals and --value: the distance to get within")
    add("--rtol", help="for reals: the same, relative to the root")
    add("--maxfev", metavar="N", help="the most calls to make")
    add("--confidence", default="0.95")
    add("--state", metavar="FILE", help="keep every answer here, and resume from it")
    add("--timeout", metavar="SECONDS", help="stop a call that takes longer")
    add("--on-timeout", choices=list(ON_TIMEOUT), help="what a timeout means (default: stop)")


@contextmanager
def _state_file(path: str | None) -> Iterator[str]:
    """`path`, or else a temporary file, which is kept if the run is cut short."""
    folder = None if path else tempfile.mkdtemp(prefix="pbaexact-")
    state = path or str(Path(folder or "", "state.json"))
    try:
        with problems.locked(state, patience=2):
            yield state
    except BaseException as error:
        # A solver's error carries its search once calls have begun.
        refused = isinstance(error, ValueError | TypeError) and not hasattr(error, "search")
        if Path(state).exists() and not refused:
            error.add_note(
                f"The answers so far are saved; resume with --state {shlex.quote(state)}"
            )
            folder = None
        raise
    finally:
        if folder:
            shutil.rmtree(folder)


def _run(options: Namespace) -> Exit:
    timeout = None
    if options.timeout is None:
        problems.refuse(options, "on_timeout", "without --timeout")
    else:
        timeout = float(min(read_positive(options.timeout, "--timeout"), Rational(_MAX_TIMEOUT)))
    command = Command(options.command, timeout, options.on_timeout or "stop")
    if not options.value:
        problems.refuse(options, "target method", "without --value")
    solve = _values if options.value else _candidates if problems.is_discrete(options) else _reals
    with _state_file(options.state) as state:
        fields = solve(options, command, state)
    show(fields, options.json)
    return Exit.SUCCESS if fields["success"] else Exit.NO_SUCCESS


def _candidates(options: Namespace, command: Command, state: str) -> dict[str, Any]:
    candidates = problems.new_candidates(options)
    command.refuse_items_as_code(candidates.items or [])
    if saved := read_resumable(state, "integers", candidates.to_document()["problem"]):
        with blamed_on(state):
            candidates = Candidates.from_document(saved)
    search = candidates.search
    done = search.finished(options.confidence, options.maxfev)
    with Checkpoint(state, candidates.to_document) as keeper:
        while not done:
            k = search.ask()
            answer = command.answer(str(candidates.name(k)), may_skip=True)
            try:
                search.tell(answer, k)
            except ValueError as error:
                raise Stopped(error) from None
            keeper.changed()
            said, leading = _WORDS[answer], for_people(candidates.leaders(3))
            note(f"[{len(search.answers)}] {candidates.name(k)}: {said}. Leading: {leading}")
            done = search.finished(options.confidence, options.maxfev)
    return problems.result_fields(search.result(options.confidence), candidates)


def _reals(options: Namespace, command: Command, state: str) -> dict[str, Any]:
    arguments = problems.real_arguments(options)
    if command.on_timeout == "skip":
        raise ValueError("--on-timeout skip does not apply to reals, which cannot be skipped")
    prior = read_prior(options.prior, *read_range(options.lo, options.hi))
    bits = read_tolerance(options.xtol, options.rtol, prior).significant_bits()
    significant = max(17, math.ceil(bits * math.log10(2)) + _SPARE_DIGITS)

    def oracle(x: Any) -> Any:
        text = decimal(x, significant)
        answer = command.answer(text, may_skip=False)
        note(f"{text}: {_WORDS[answer]}")
        return answer

    goal = {name: getattr(options, name) for name in ("xtol", "rtol", "maxfev", "confidence")}
    return problems.result_fields(bisect(oracle, **arguments, **goal, checkpoint=state))


def _values(options: Namespace, command: Command, state: str) -> dict[str, Any]:
    problems.refuse(options, "items noise prior rtol", "to --value")
    problems.require_range(options)
    if command.on_timeout != "stop":
        raise ValueError("with --value a timeout gives no number, so --on-timeout must be stop")
    if options.maxfev is None:
        raise ValueError("--value needs --maxfev, the number of calls to spend")
    result = find_root(
        lambda x: command.value(decimal(x)),
        options.lo,
        options.hi,
        maxfev=options.maxfev,
        xtol=options.xtol,
        target=options.target or 0,
        confidence=options.confidence,
        increasing=False if options.decreasing else None,
        integer=options.integers,
        method=options.method or "auto",
        checkpoint=state,
        progress=sys.stderr.isatty(),
    )
    return problems.result_fields(result)
