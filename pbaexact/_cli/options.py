"""The options that describe a search, and the solver that they amount to."""

from argparse import ArgumentParser, Namespace
from typing import Any, TypeAlias

import pbaexact
from pbaexact._cli.items import read_items
from pbaexact._core.solver import Solver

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
    add_answer_options(parser)
    add("--value", action="store_true", help="an answer is a noisy number; find its mean's root")
    add("--target", help="with --value: the mean to reach (default 0)")
    add("--method", help="with --value: auto, power-one or batched")
    add("--prior", choices=["log"], help="for reals and --value: every decade is equally likely")
    add("--backend", help="for reals: auto, exact, mpmath or float")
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
        raise ValueError("give the range with --lo and --hi, or a list with --items")
    return options.lo, options.hi


def new_solver(options: Namespace) -> AnySolver:
    if options.value:
        refuse(options, "items noise measure rtol backend setup_cost", "to --value")
        if options.maxfev is None:
            raise ValueError("--value needs --maxfev, the number of calls to spend")
        keywords = _shared(options) | given(options, "xtol target method prior")
        return pbaexact.RootSearch(*_ends(options), integer=options.integers, **keywords)
    refuse(options, "target method", "without --value")
    if options.items is None and not (options.integers or options.measure):
        refuse(options, "setup_cost", "to reals")
        keywords = _shared(options) | given(options, "xtol rtol prior backend")
        return pbaexact.Bisection(*_ends(options), **keywords)
    refuse(options, "prior xtol rtol backend", "to integers and items")
    if options.items is None:
        return pbaexact.IntegerSearch(*_ends(options), **candidate_keywords(options))
    refuse(options, "lo hi", "to --items, whose lines are the range")
    items = read_items(options.items)
    search = pbaexact.IntegerSearch(0, len(items) - 1, **candidate_keywords(options))
    search.labels["items"] = items  # so that answers are never applied to another list
    return search
