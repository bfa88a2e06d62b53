"""`start`, `ask`, `tell`, `undo` and `status`: a search answered by a person or instrument."""

import math
from argparse import Namespace
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pbaexact._cli import problems
from pbaexact._cli.candidates import Candidates
from pbaexact._cli.output import Exit, decimal, estimate_fields, show
from pbaexact._numbers.backends import PrecisionExhausted
from pbaexact._numbers.reading import read_number, shown
from pbaexact._search.search import Search
from pbaexact._solvers.integers import SKIP
from pbaexact._solvers.roots import RootSearch
from pbaexact._storage.document import blamed_on, read_document, write_document

_ANSWERS: dict[str, Any] = {
    **dict.fromkeys(["1", "yes", "true", "after"], 1),
    **dict.fromkeys(["0", "no", "false", "before"], 0),
    "skip": SKIP,
}
_READERS: dict[str, Any] = {
    "search": Search,
    "integers": Candidates,
    "bisect": Search,
    "find_root": RootSearch,
}
_PATIENCE = 30  # seconds, for another command to finish with the file


def add_commands(commands: Any) -> None:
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
    problems.add_problem_options(parsers[_start])
    parsers[_start].add_argument("--backend", help="for reals: exact, mpmath or float")
    parsers[_tell].add_argument(
        "answer",
        type=str.lower,
        choices=list(_ANSWERS),
        metavar="ANSWER",
        help="1, yes or after: at or after the change; 0, no or before; skip",
    )
    parsers[_tell].add_argument(
        "--at", help="what was tested, if not what `ask` prints now. A real must be that"
    )
    parsers[_status].add_argument("--confidence", default="0.95")


def _opened(path: str, kinds: Iterable[str] = ("search", "integers")) -> Any:
    document = read_document(path, *kinds)
    with blamed_on(path):
        return _READERS[document["kind"]].from_document(document)


def _question(opened: Search | Candidates) -> int | str:
    if isinstance(opened, Candidates):
        return opened.name(opened.search.ask())
    bits = opened.engine.tracker.headroom + max(0, opened.engine.depth())
    return decimal(opened.ask(), max(17, math.ceil(bits * math.log10(2)) + 6))


def _changed(opened: Search | Candidates, options: Namespace) -> Exit:
    write_document(options.state, opened.to_document())
    count = len((opened.search if isinstance(opened, Candidates) else opened).answers)
    fields: dict[str, Any] = {"answers": count}
    with suppress(PrecisionExhausted):  # the answer is saved; `ask` will say why there is no next
        fields["next"] = _question(opened)
    show(fields, options.json)
    return Exit.SUCCESS


def _start(options: Namespace) -> Exit:
    opened: Search | Candidates
    if problems.is_discrete(options):
        opened = problems.new_candidates(options)
    else:
        backend = options.backend or ("mpmath" if options.prior else "exact")
        opened = Search(**problems.real_arguments(options), backend=backend)
    with problems.locked(options.state, _PATIENCE):
        if Path(options.state).exists():
            raise FileExistsError(f"{options.state} exists; delete it, or give another name")
        return _changed(opened, options)


def _ask(options: Namespace) -> Exit:
    question = _question(_opened(options.state))
    if options.json:
        show({"next": question}, as_json=True)
    else:
        print(question)
    return Exit.SUCCESS


def _tell(options: Namespace) -> Exit:
    answer = _ANSWERS[options.answer]
    with problems.locked(options.state, _PATIENCE):
        opened = _opened(options.state)
        if isinstance(opened, Candidates):
            opened.search.tell(answer, None if options.at is None else opened.index(options.at))
        elif answer is SKIP:
            raise ValueError("a real cannot be skipped; only integers and items can")
        elif options.at and read_number(options.at, "--at") != read_number(_question(opened), "x"):
            raise ValueError(
                f"--at {shown(options.at)} is not the next query, {_question(opened)}; "
                "a search of the reals takes answers only there"
            )
        else:
            opened.tell(answer)
        return _changed(opened, options)


def _undo(options: Namespace) -> Exit:
    with problems.locked(options.state, _PATIENCE):
        opened = _opened(options.state)
        (opened.search if isinstance(opened, Candidates) else opened).undo()
        return _changed(opened, options)


def _status(options: Namespace) -> Exit:
    opened = _opened(options.state, _READERS)
    if isinstance(opened, RootSearch):
        fields = problems.result_fields(opened.result())
    elif isinstance(opened, Candidates):
        fields = problems.result_fields(opened.search.result(options.confidence), opened)
        if fields["status"] == "budget_exhausted":
            fields |= {"status": "searching", "message": "the answers do not decide yet"}
    else:
        fields = estimate_fields(opened.posterior.median(), opened.interval(options.confidence))
        fields["nfev"] = len(opened.answers)
    show(fields, options.json)
    return Exit.SUCCESS
