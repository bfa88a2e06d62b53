"""The options that describe a search, and the solver that they amount to."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any, TypeAlias

import pbaexact
from pbaexact._cli.candidates import read_graph, read_items
from pbaexact._engine.solver import Solver
from pbaexact._numbers.parsing import read_count, read_number

# The commands treat every kind of point, answer and strategy alike.
AnySolver: TypeAlias = Solver[Any, Any, Any]
Keywords: TypeAlias = dict[str, Any]


def add_goal_options(parser: ArgumentParser, *, reals: bool = True) -> None:
    """Those that may change when a search goes on."""
    add = parser.add_argument
    add("--confidence", metavar="P", help="how sure a success must be (default 0.95)")
    add("--maxfev", metavar="N", help="the most calls to make")
    if reals:
        add("--xtol", help="for reals and --value: the distance to get within")
        add("--rtol", help="for reals: the same, relative to the root")


def add_answer_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--noise",
        nargs="+",
        metavar="P",
        help="the chance of a wrong answer, or two chances: of a false failure and of a false "
        "pass. They are learned if left out",
    )
    add("--measure", action="store_true", help="an answer is a noisy number; find where it steps")
    add("--decreasing", action="store_true", help="failures stop, or the number falls")


def add_problem_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--lo", help="the lower end of the range, or -inf")
    add("--hi", help="the upper end of the range, or inf")
    add("--integers", action="store_true", help="search whole numbers")
    add("--items", metavar="FILE", help="search the lines of a file (or -), oldest first")
    add("--graph", metavar="FILE", help="search a graph: each line has a node and its parents")
    add(
        "--box",
        nargs=2,
        action="append",
        metavar=("LO", "HI"),
        help="fit the boundary above which the test fails; give it for each axis, the height last",
    )
    add("--flat", action="store_true", help="with --box: the boundary is a hyperplane")
    add("--smoothness", help="with --box: about how many derivatives the boundary has")
    add_answer_options(parser)
    add("--value", action="store_true", help="an answer is a noisy number; find its mean's root")
    add("--target", help="with --value: the mean to reach (default 0)")
    add("--method", help="with --value: auto, power-one, batched or spatial")
    add("--prior", choices=["log"], help="for reals and --value: every decade is equally likely")
    add("--backend", help="for reals and --box: auto, exact, mpmath or float")
    add("--setup-cost", metavar="N", help="a candidate's first call costs N further calls")
    add_goal_options(parser)


def refuse(options: Namespace, names: str, reason: str) -> None:
    for name in names.split():
        if getattr(options, name) not in (None, False):
            raise ValueError(f"--{name.replace('_', '-')} does not apply {reason}")


def given(options: Namespace, names: str) -> Keywords:
    """Those that the user gave, so that the solvers keep their own defaults."""
    values = {name: getattr(options, name, None) for name in names.split()}
    return {name: value for name, value in values.items() if value is not None}


def _shared(options: Namespace) -> Keywords:
    keywords = given(options, "confidence maxfev")
    if noise := options.noise:
        if len(noise) > 2:
            raise ValueError(f"--noise takes one chance or two, not {len(noise)}")
        keywords["noise"] = noise[0] if len(noise) == 1 else tuple(noise)
    return keywords | ({"increasing": False} if options.decreasing else {})


def candidate_keywords(options: Namespace) -> Keywords:
    """For `IntegerSearch` and `GraphSearch`."""
    if options.measure:
        refuse(options, "noise", "to --measure, which learns the noise of its numbers")
    return _shared(options) | given(options, "measure setup_cost")


def _ends(options: Namespace) -> tuple[str, str]:
    if options.lo is None or options.hi is None:
        raise ValueError("give the range with --lo and --hi, or --items, --graph or --box")
    return options.lo, options.hi


def _for_boundary(options: Namespace) -> AnySolver:
    if options.noise is None or len(options.noise) > 1 or options.maxfev is None:
        raise ValueError(
            "--box needs --noise, one chance of a wrong answer, and --maxfev, the calls to spend"
        )
    if len(options.box or ()) < 2:
        raise ValueError("give --box LO HI for each of two or more axes; for one, give --lo, --hi")
    for lo, hi in options.box:
        if read_number(lo, "--box's LO") >= read_number(hi, "--box's HI"):
            raise ValueError(f"--box {lo} {hi} is empty; give its lower end first")
    keywords: Keywords = {
        **given(options, "confidence smoothness"),
        "noise": options.noise[0],
        "budget": read_count(options.maxfev, "maxfev"),
        "bounds": options.box,
        # Few commands and no person can use more digits than a float's.
        "backend": "float" if options.backend in (None, "auto") else options.backend,
    }
    fit = pbaexact.HyperplaneSearch if options.flat else pbaexact.BoundarySearch
    return fit(len(options.box), **keywords)


def _for_value(options: Namespace) -> AnySolver:
    if options.maxfev is None:
        raise ValueError("--value needs --maxfev, the number of calls to spend")
    keywords = _shared(options) | given(options, "xtol target method prior")
    return pbaexact.RootSearch(*_ends(options), integer=options.integers, **keywords)


def _for_graph(options: Namespace) -> AnySolver:
    return pbaexact.GraphSearch(read_graph(options.graph), **candidate_keywords(options))


def _for_items(options: Namespace) -> AnySolver:
    items = read_items(options.items)
    search = pbaexact.IntegerSearch(0, len(items) - 1, **candidate_keywords(options))
    search.labels["items"] = items  # so that answers are never applied to another list
    return search


def _for_integers(options: Namespace) -> AnySolver:
    return pbaexact.IntegerSearch(*_ends(options), **candidate_keywords(options))


def _for_reals(options: Namespace) -> AnySolver:
    keywords = _shared(options) | given(options, "xtol rtol prior backend")
    return pbaexact.Bisection(*_ends(options), **keywords)


_CHANGE = "noise decreasing measure setup_cost integers"
# The first option that is given picks the solver, which takes these further options.
_KINDS: dict[str, tuple[Callable[[Namespace], AnySolver], str]] = {
    "flat": (_for_boundary, "box noise backend"),
    "box": (_for_boundary, "noise backend smoothness"),
    "value": (_for_value, "lo hi decreasing integers xtol target method prior"),
    "graph": (_for_graph, _CHANGE),
    "items": (_for_items, _CHANGE),
    "integers": (_for_integers, f"lo hi {_CHANGE}"),
    "measure": (_for_integers, f"lo hi {_CHANGE}"),
    "": (_for_reals, "lo hi noise decreasing xtol rtol prior backend"),
}


def new_solver(options: Namespace) -> AnySolver:
    kind = next(kind for kind in _KINDS if not kind or getattr(options, kind) not in (None, False))
    build, taken = _KINDS[kind]
    known = {word for name, (_, words) in _KINDS.items() for word in f"{name} {words}".split()}
    others = sorted(known - {kind, *taken.split()})
    refuse(options, " ".join(others), f"to --{kind}" if kind else "to a search of the reals")
    return build(options)
