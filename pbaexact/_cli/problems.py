"""The options that describe a search, which `run` and `start` share."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pbaexact._cli.candidates import Candidates, read_items
from pbaexact._cli.output import estimate_fields
from pbaexact._core.result import Result
from pbaexact._solvers.integers import IntegerSearch


def add_problem_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--lo", help="the lower end of the range")
    add("--hi", help="the upper end of the range")
    add("--integers", action="store_true", help="search whole numbers")
    add("--items", metavar="FILE", help="search the lines of a file, oldest first")
    add(
        "--noise",
        nargs="+",
        metavar="P",
        help="the chance of a wrong answer. For integers and items it may be two chances, of a "
        "false 'after' and a false 'before', and it is learned if left out",
    )
    add("--decreasing", action="store_true", help="the answer is 'after' (1) below the change")
    add("--prior", choices=["log"], help="for reals: every decade is equally likely")


def refuse(options: Namespace, names: str, reason: str) -> None:
    for name in names.split():
        if getattr(options, name, None) not in (None, False):
            raise ValueError(f"--{name.replace('_', '-')} does not apply {reason}")


def require_range(options: Namespace) -> None:
    if options.lo is None or options.hi is None:
        raise ValueError("give the range with --lo and --hi, or a list with --items")


def is_discrete(options: Namespace) -> bool:
    return bool(options.integers or options.items is not None)


def new_candidates(options: Namespace) -> Candidates:
    refuse(options, "prior xtol rtol backend", "to integers and items")
    items = None
    if options.items is None:
        require_range(options)
    else:
        refuse(options, "lo hi", "to --items, whose lines are the range")
        items = read_items(options.items)
    lo, hi = (0, len(items) - 1) if items else (options.lo, options.hi)
    noise = options.noise and (
        options.noise[0] if len(options.noise) == 1 else tuple(options.noise)
    )
    return Candidates(IntegerSearch(lo, hi, noise=noise, increasing=not options.decreasing), items)


def real_arguments(options: Namespace) -> dict[str, Any]:
    """Those that `Search` and `bisect` share."""
    require_range(options)
    if len(options.noise or ()) != 1:
        raise ValueError(
            "a search of the reals needs one --noise, the chance of a wrong answer; "
            "with --integers or --items it can be learned"
        )
    return {
        "lo": options.lo,
        "hi": options.hi,
        "noise": options.noise[0],
        "prior": options.prior,
        "increasing": not options.decreasing,
    }


def result_fields(result: Result[Any, Any], candidates: Candidates | None = None) -> dict[str, Any]:
    fields = estimate_fields(result.x, result.interval)
    if candidates:
        if candidates.items:
            fields = {"item": candidates.name(result.x), **fields}
            fields["item_interval"] = list(map(candidates.name, result.interval))
        fields["leaders"] = candidates.leaders(5)
    names = ("success", "status", "message", "nfev")
    return fields | {name: getattr(result, name) for name in names}


@contextmanager
def locked(path: str, patience: float) -> Iterator[None]:
    """Keeps other commands from changing the state file meanwhile."""
    from filelock import FileLock, Timeout

    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"the folder of {path} does not exist")
    try:
        lock = FileLock(target.with_name(f".{target.name}.lock")).acquire(timeout=patience)
    except Timeout:
        raise OSError(
            f"{path} is in use by another pbaexact command; nothing was changed"
        ) from None
    with lock:
        yield
