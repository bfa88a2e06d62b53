"""`start`, `ask`, `tell`, `undo` and `status`: a search answered by a person or an instrument."""

import math
import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import TypeAlias, cast

import pbaexact
from pbaexact._cli.command import FAIL, PASS, Answer
from pbaexact._cli.notation import FLOAT_DIGITS, Notation, Point, notation_of
from pbaexact._cli.options import (
    AnySolver,
    add_goal_options,
    add_problem_options,
    as_candidate_search,
    given,
    new_solver,
    refuse,
)
from pbaexact._cli.output import Commands, Exit, Fields, note, printable, show
from pbaexact._cli.report import result_fields, show_result
from pbaexact._engine.solver import Solver
from pbaexact._numbers.parsing import Number, read_count, read_number
from pbaexact._numbers.wording import shown
from pbaexact._state.checkpoint import locked

# A plain `Search` has one query at a time, and never confirms or ends.
_Saved: TypeAlias = "AnySolver | pbaexact.Search"

_ANSWERS = {
    **dict.fromkeys(["fail", "bad", "yes", "true", "after", "1"], FAIL),
    **dict.fromkeys(["pass", "good", "no", "false", "before", "0"], PASS),
}
_ANSWER_WORDS = "fail, bad, yes or 1; or pass, good, no or 0"
_PATIENCE = 30  # A command waits this many seconds for another to finish with the file.
_MOST_AT_ONCE = 100_000  # This is the stated limit of `ask -n`.
_GUARD_DIGITS = 6  # A printed query is then off by a millionth of the posterior's width.


def add_commands(commands: Commands) -> None:
    def add_command(name: str, act: Callable[[Namespace], Exit], summary: str) -> ArgumentParser:
        parser = commands.add_parser(name, help=summary, description=summary)
        parser.set_defaults(act=act)
        parser.add_argument("state", metavar="STATE", help="the search's file")
        return parser

    start = add_command("start", _start, "begin a search that you answer by hand")
    add_problem_options(start)

    ask = add_command("ask", _ask, "print what to test next")
    ask.add_argument("-n", help="print up to N points to test at once")
    add_goal_options(ask)

    tell = add_command("tell", _tell, "record an answer")
    tell.add_argument(
        "answer",
        metavar="ANSWER",
        help=f"{_ANSWER_WORDS}; skip; with --value or --measure, a number; with --measure, timeout",
    )
    tell.add_argument(
        "--at", help="what was tested, if not what `ask` prints now; an item's start is enough"
    )

    add_command("undo", _undo, "take back the last answer")

    status = add_command("status", _status, "print what the answers show")
    status.add_argument("--confidence", metavar="P", help="in place of the search's own")


def _start(options: Namespace) -> Exit:
    solver = new_solver(options)
    with _locked(options.state):
        if Path(options.state).exists():
            raise FileExistsError(f"{options.state} exists; delete it, or give another name")
        return _save_and_show(solver, options)


def _ask(options: Namespace) -> Exit:
    count = read_count(options.n or 1, "-n", 1, _MOST_AT_ONCE)
    with _opened(options.state) as search:
        # A new question or goal is logged and must be saved. Asking an open one again is not.
        events = _logged_events(search)
        _set_goal(search, options)
        points = _questions(search, count)
        if _logged_events(search) != events:
            _save(search, options.state)
    notation = _notation(search)
    if options.json:
        listed = [notation.for_json(x) for x in points]
        first = listed[0] if listed else None
        show({"next": listed if options.n else first}, as_json=True)
    else:
        for x in points:
            print(printable(notation.text(x)))
    if not points:
        note(f"pbaexact: {_done_message(options.state)}")
        return Exit.NO_SUCCESS
    return Exit.SUCCESS


def _tell(options: Namespace) -> Exit:
    with _opened(options.state) as search:
        notation = _notation(search)
        answer = _read_answer(options.answer, search, notation)
        if isinstance(search, Solver):
            _tell_solver(search, notation, answer, options)
        else:
            at = None if options.at is None else notation.point(options.at, [search.ask()])
            search.tell(answer == FAIL, at=cast("Number | None", at))
        return _save_and_show(search, options)


def _tell_solver(solver: AnySolver, notation: Notation, answer: Answer, options: Namespace) -> None:
    if options.at is None:
        if solver.done:
            raise ValueError(_done_message(options.state))
        solver.tell(answer)
        return
    asked = [question.point for question in solver.log.unanswered()]
    x = notation.point(options.at, asked)
    solver.tell(answer, x)
    if x not in asked:
        note(f"{options.at} was not asked, so its answer guides but cannot confirm")


def _undo(options: Namespace) -> Exit:
    with _opened(options.state) as search:
        search.undo()
        return _save_and_show(search, options)


def _status(options: Namespace) -> Exit:
    search = pbaexact.load(options.state)
    notation = _notation(search)
    if isinstance(search, Solver):
        _set_goal(search, options)
        fields = result_fields(search, notation, options.json)
    else:
        interval = search.interval(**given(options, "confidence"))
        fields = notation.estimate(search.posterior.median(), interval)
        fields["nfev"] = len(search.answers)
    show(fields, options.json)
    return Exit.SUCCESS


def _locked(path: str) -> AbstractContextManager[None]:
    return locked(
        path, _PATIENCE, lambda: note(f"Waiting for another command to finish with {path}")
    )


@contextmanager
def _opened(path: str) -> Iterator[_Saved]:
    """Load a search, and keep other commands from changing its file during the block."""
    if not Path(path).is_file():
        raise FileNotFoundError(f"there is no file {path}; `pbaexact start` makes one")
    with _locked(path):
        yield pbaexact.load(path)


def _save(search: _Saved, path: str) -> None:
    try:
        search.save(path)
    except OSError as error:
        raise OSError(f"cannot save {path} ({error.strerror or error}); nothing changed") from None


def _save_and_show(search: _Saved, options: Namespace) -> Exit:
    """Save a changed search, and print its next question, or its result if it is done."""
    notation = _notation(search)
    fields: Fields = {"answers": search.nfev if isinstance(search, Solver) else len(search.answers)}
    with suppress(pbaexact.PrecisionExhausted):  # `ask` will say why there is no next question.
        for x in _questions(search, 1):
            fields["next"] = notation.for_json(x)
    _save(search, options.state)
    if isinstance(search, Solver) and search.done and not options.json:
        show_result(result_fields(search, notation, as_json=False), as_json=False)
    else:
        show(fields, options.json)
    return Exit.SUCCESS


def _notation(search: _Saved) -> Notation:
    if isinstance(search, Solver):
        return notation_of(search)
    return Notation(max(FLOAT_DIGITS, search.digits + _GUARD_DIGITS))


def _questions(search: _Saved, count: int) -> list[Point]:
    return search.ask(count) if isinstance(search, Solver) else [search.ask()]


def _logged_events(search: _Saved) -> int:
    """Return the length of the search's log. A plain `Search` has no log."""
    return len(search.log.events) if isinstance(search, Solver) else 0


def _set_goal(search: _Saved, options: Namespace) -> None:
    goal = search.log.goal if isinstance(search, Solver) else {}
    changes = given(options, "confidence", "maxfev", "min_step", "xtol", "rtol")
    if "budget" in goal and "maxfev" in changes:  # A boundary fit has that name for it.
        changes["budget"] = changes.pop("maxfev")
    fixed = changes.keys() - goal.keys()
    refuse(options, fixed, "to this search, or cannot change after its start")
    if isinstance(search, Solver) and changes:
        search.set_goal(**changes)


def _done_message(path: str) -> str:
    return f"the search is done; see: pbaexact status {shlex.quote(path)}"


def _read_answer(text: str, search: _Saved, notation: Notation) -> Answer:
    candidates = as_candidate_search(search) if isinstance(search, Solver) else None
    word = text.strip().lower()
    if word == "skip":
        if not notation.may_skip:
            raise ValueError("this search's points cannot be skipped")
        return pbaexact.SKIP
    if word == "timeout" and candidates and candidates.measure:
        return math.inf
    if notation.takes_numbers:
        try:
            return float(read_number(text, "the answer"))
        except (ValueError, OverflowError):
            raise ValueError(
                f"{shown(text)} is not an answer; give one finite number with no unit or commas, "
                "such as 1234.5"
            ) from None
    if word not in _ANSWERS:
        raise ValueError(f"{shown(text)} is not an answer; give {_ANSWER_WORDS}")
    return _ANSWERS[word]
