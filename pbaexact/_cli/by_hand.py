"""`start`, `ask`, `tell`, `undo` and `status`: a search answered by a person or instrument."""

import math
import shlex
from argparse import Namespace
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TypeAlias

import pbaexact
from pbaexact._cli.options import (
    AnySolver,
    add_goal_options,
    add_problem_options,
    given,
    new_solver,
    refuse,
)
from pbaexact._cli.output import Commands, Exit, note, show
from pbaexact._cli.report import show_result
from pbaexact._cli.terms import FLOAT_DIGITS, Fields, Point, Terms, terms_of
from pbaexact._engine.solver import Solver
from pbaexact._numbers.parsing import read_count, read_number
from pbaexact._numbers.wording import shown
from pbaexact._state.locking import locked

# A plain `Search` has one query at a time, and never confirms or ends.
Opened: TypeAlias = "AnySolver | pbaexact.Search"

_ANSWERS = {
    **dict.fromkeys(["fail", "bad", "yes", "true", "after", "1"], 1),
    **dict.fromkeys(["pass", "good", "no", "false", "before", "0"], 0),
}
_WORDS = "fail, bad, yes or 1; or pass, good, no or 0"
_PATIENCE = 30  # seconds, for another command to finish with the file
_MOST_AT_ONCE = 100_000
_GOALS = "confidence maxfev xtol rtol"


def add_commands(commands: Commands) -> None:
    parsers = {}
    for act, summary in [
        (_start, "begin a search that you answer by hand"),
        (_ask, "print what to test next"),
        (_tell, "record an answer"),
        (_undo, "take back the last answer"),
        (_status, "print what the answers show"),
    ]:
        parsers[act] = commands.add_parser(act.__name__[1:], help=summary, description=summary)
        parsers[act].set_defaults(act=act)
        parsers[act].add_argument("state", metavar="STATE", help="the search's file")
    add_problem_options(parsers[_start])
    parsers[_ask].add_argument("-n", help="print up to N points to test at once")
    add_goal_options(parsers[_ask])
    add = parsers[_tell].add_argument
    add("answer", metavar="ANSWER", help=f"{_WORDS}; skip; with --value or --measure, a number")
    add("--at", help="what was tested, if not what `ask` prints now; an item's start is enough")
    parsers[_status].add_argument("--confidence", metavar="P", help="in place of the search's own")


def _locked(path: str) -> AbstractContextManager[None]:
    return locked(path, _PATIENCE, lambda: note(f"Waiting for another command to let go of {path}"))


def _terms(search: Opened) -> Terms:
    if isinstance(search, Solver):
        return terms_of(search)
    bits = search.engine.tracker.headroom + max(0, search.engine.depth())
    return Terms(max(FLOAT_DIGITS, math.ceil(bits * math.log10(2)) + 6), takes_numbers=False)


def _questions(search: Opened, count: int) -> list[Point]:
    return search.ask(count) if isinstance(search, Solver) else [search.ask()]


def _set_goal(search: Opened, options: Namespace) -> None:
    known = search.log.goal if isinstance(search, Solver) else {}
    changes = given(options, _GOALS)
    if "budget" in known and "maxfev" in changes:  # a boundary fit's name for it
        changes["budget"] = changes.pop("maxfev")
    fixed = " ".join(name for name in changes if name not in known)
    refuse(options, fixed, "to this search, or cannot change after its start")
    if isinstance(search, Solver) and changes:
        search.set_goal(**changes)


def _save(search: Opened, path: str) -> None:
    try:
        search.save(path)
    except OSError as error:
        raise OSError(f"cannot save {path} ({error.strerror or error}); nothing changed") from None


def _changed(search: Opened, options: Namespace) -> Exit:
    terms, count = (
        _terms(search),
        search.nfev if isinstance(search, Solver) else len(search.answers),
    )
    fields: Fields = {"answers": count}
    with suppress(pbaexact.PrecisionExhausted):  # `ask` will say why there is no next
        if points := _questions(search, 1):
            fields["next"] = terms.for_json(*points)
    _save(search, options.state)
    if isinstance(search, Solver) and search.done and not options.json:
        show_result(search, terms, as_json=False)
    else:
        show(fields, options.json)
    return Exit.SUCCESS


def _start(options: Namespace) -> Exit:
    solver = new_solver(options)
    with _locked(options.state):
        if Path(options.state).exists():
            raise FileExistsError(f"{options.state} exists; delete it, or give another name")
        return _changed(solver, options)


def _opening(path: str) -> AbstractContextManager[None]:
    if not Path(path).is_file():
        raise FileNotFoundError(f"there is no file {path}; `pbaexact start` makes one")
    return _locked(path)


def _is_done(path: str) -> str:
    return f"the search is done; see: pbaexact status {shlex.quote(path)}"


def _ask(options: Namespace) -> Exit:
    count = read_count(options.n or 1, "-n", 1, _MOST_AT_ONCE)
    with _opening(options.state):
        search = pbaexact.load(options.state)
        logged = isinstance(search, Solver) and len(search.log.events)
        _set_goal(search, options)
        terms, points = _terms(search), _questions(search, count)
        if isinstance(search, Solver) and len(search.log.events) != logged:
            _save(search, options.state)
    if options.json:
        listed = list(map(terms.for_json, points))
        show({"next": listed if options.n else next(iter(listed), None)}, as_json=True)
    elif points:
        print(*map(terms.text, points), sep="\n")
    if not points:
        note(f"pbaexact: {_is_done(options.state)}")
    return Exit.SUCCESS if points else Exit.NO_SUCCESS


def _read_reply(text: str, terms: Terms) -> object:
    word = text.strip().lower()
    if word == "skip":
        if not terms.may_skip:
            raise ValueError("this search's points cannot be skipped")
        return pbaexact.SKIP
    if terms.takes_numbers:
        with suppress(OverflowError):
            return float(read_number(text, "ANSWER"))
        raise ValueError(f"the answer {shown(text)} is too large for a float")
    if word not in _ANSWERS:
        raise ValueError(f"{shown(text)} is not an answer; give {_WORDS}")
    return _ANSWERS[word]


def _tell(options: Namespace) -> Exit:
    with _opening(options.state):
        search = pbaexact.load(options.state)
        terms = _terms(search)
        reply = _read_reply(options.answer, terms)
        if not isinstance(search, Solver):
            if options.at is not None and isinstance(terms.point(options.at, [search.ask()]), str):
                raise ValueError(
                    f"--at {shown(options.at)} is not the next query, {terms.text(search.ask())}; "
                    "this search takes answers only there"
                )
            search.tell(bool(reply))
        elif options.at is not None:
            asked = [slot.point for slot in search.log.unanswered()]
            search.tell(reply, x := terms.point(options.at, asked))
            if x not in asked:
                note(f"{options.at} was not asked, so its answer guides but cannot confirm")
        elif search.done:
            raise ValueError(_is_done(options.state))
        else:
            search.tell(reply)
        return _changed(search, options)


def _undo(options: Namespace) -> Exit:
    with _opening(options.state):
        search = pbaexact.load(options.state)
        search.undo()
        return _changed(search, options)


def _status(options: Namespace) -> Exit:
    search = pbaexact.load(options.state)
    if isinstance(search, Solver):
        _set_goal(search, options)
        show_result(search, terms_of(search), options.json)
    else:
        interval = search.interval(**given(options, "confidence"))
        fields = _terms(search).estimate(search.posterior.median(), interval)
        show(fields | {"nfev": len(search.answers)}, options.json)
    return Exit.SUCCESS
