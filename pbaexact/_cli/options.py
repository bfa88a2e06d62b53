"""The options that describe a search, and the solver that they amount to."""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, cast

import pbaexact
from pbaexact._cli.candidates import read_graph, read_items
from pbaexact._engine.solver import Solver
from pbaexact._numbers.parsing import read_count, read_number
from pbaexact._numbers.wording import shown

if TYPE_CHECKING:
    from pbaexact import GraphSearch, IntegerSearch

# The commands treat every kind of point, answer and strategy alike.
AnySolver: TypeAlias = Solver[Any, Any, Any]
CandidateSearch: TypeAlias = "IntegerSearch | GraphSearch[str]"
# The values are the user's texts, which the solvers check.
Keywords: TypeAlias = dict[str, Any]

# These priors have a name that can be typed.
PRIORS = ["log"]
# By default, a search for a chance P makes 50 / (P (1 - P)) calls. It then sees the rarer answer
# 50 to 100 times.
_RARER_ANSWERS = 50
# A chance that would take more calls needs --maxfev, so that nobody starts such a run unawares.
_MOST_CALLS_BY_DEFAULT = 10_000
# A search for a chance of failing has this label, since its solver sees only numbers.
_PASS_OR_FAIL = {"answers": "pass or fail"}


def add_problem_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("what to search").add_argument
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
    add("--prior", choices=PRIORS, help="for reals and --target: every decade is equally likely")
    add("--backend", help="for reals and --box: auto, exact, mpmath or float")
    add("--setup-cost", metavar="N", help="a candidate's first call costs N further calls")

    add = parser.add_argument_group("a gradual change").add_argument
    add(
        "--target",
        help="find where the chance of failing reaches this; with --value, the mean (default 0)",
    )
    add("--value", action="store_true", help="an answer is a number; find where it meets --target")
    add("--method", help="with --value or --target: auto, power-one, batched or spatial")

    add_answer_options(parser)
    add_goal_options(parser)


def add_answer_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("a sudden change").add_argument
    add("--measure", action="store_true", help="an answer is a number; find where it jumps")
    add("--decreasing", action="store_true", help="failures stop, or the number falls")
    add(
        "--noise",
        nargs="+",
        metavar="P",
        help="the chance of a wrong answer, or two chances: of a false failure and of a false "
        "pass. They are learned if left out",
    )


def add_goal_options(parser: ArgumentParser, *, reals: bool = True) -> None:
    """Add the options that may change when a search goes on."""
    add = parser.add_argument_group("when to stop").add_argument
    add("--confidence", metavar="P", help="how sure a success must be (default 0.95)")
    add("--maxfev", metavar="N", help="the most calls to make")
    add(
        "--min-step",
        metavar="SHARE",
        help="with --measure: the least jump, as a share of the level, that 'no change' rules out "
        "(default 0.05)",
    )
    if reals:
        add("--xtol", help="for reals, --value and --target: the distance to get within")
        add("--rtol", help="for reals: the same, relative to the root")


def given(options: Namespace, *names: str) -> Keywords:
    """Return those of the options that the user gave, so that solvers keep their own defaults."""
    values = {name: getattr(options, name, None) for name in names}
    return {name: value for name, value in values.items() if value not in (None, False)}


def refuse(options: Namespace, names: Iterable[str], reason: str) -> None:
    """Raise an error if the user gave one of these options."""
    if unwanted := given(options, *names):
        raise ValueError(f"--{min(unwanted).replace('_', '-')} does not apply {reason}")


def as_candidate_search(solver: AnySolver) -> "CandidateSearch | None":
    """Return the solver if it seeks a sudden change among integers, items or nodes."""
    # A test with isinstance would import these solvers for every search.
    return cast("CandidateSearch", solver) if solver.KIND in ("integers", "graph") else None


def answers_are_numbers(solver: AnySolver) -> bool:
    if search := as_candidate_search(solver):
        return search.measure
    return solver.KIND == "find_root" and not _PASS_OR_FAIL.items() <= solver.labels.items()


def split_pair(text: str) -> str | tuple[str, ...]:
    """Split a noise such as 0.1,0.2. Text such as 0,1 stays, to be refused as a decimal comma."""
    if "," not in text or re.fullmatch(r"0,\d*[1-9]\d*", text):
        return text
    return tuple(text.split(","))


def _one_noise_or_two(words: Sequence[str]) -> str | tuple[str, ...]:
    if len(words) > 2:
        raise ValueError(f"--noise takes one chance or two, not {len(words)}")
    return split_pair(words[0]) if len(words) == 1 else tuple(words)


def _common_keywords(options: Namespace) -> Keywords:
    keywords = given(options, "confidence", "maxfev")
    if options.noise:
        keywords["noise"] = _one_noise_or_two(options.noise)
    if options.decreasing:
        keywords["increasing"] = False
    return keywords


def candidate_keywords(options: Namespace) -> Keywords:
    """Return the arguments for an `IntegerSearch` or a `GraphSearch`."""
    if options.measure:
        refuse(options, ["noise"], "to --measure, which learns the noise of its numbers")
    else:
        refuse(options, ["min_step"], "without --measure")
    return _common_keywords(options) | given(options, "measure", "min_step", "setup_cost")


def _range(options: Namespace) -> tuple[str | int, str | int, Keywords]:
    """Return the ends of the range, and the labels that a search of it needs."""
    if options.items is not None:
        refuse(options, ["lo", "hi"], "to --items")
        items = read_items(options.items)
        # They are saved with the answers, which are then never applied to another list.
        return 0, len(items) - 1, {"items": items}
    if options.lo is None or options.hi is None:
        raise ValueError("give the range with --lo and --hi, or --items, --graph or --box")
    return options.lo, options.hi, {}


def _boundary_search(options: Namespace) -> AnySolver:
    has_one_noise = options.noise and isinstance(_one_noise_or_two(options.noise), str)
    if not has_one_noise or options.maxfev is None:
        raise ValueError(
            "--box needs --noise, one chance of a wrong answer, and --maxfev, the calls to spend"
        )
    if len(options.box or ()) < 2:
        raise ValueError("give --box LO HI for each of two or more axes; for one, give --lo, --hi")
    for lo, hi in options.box:
        if read_number(lo, "--box's LO") >= read_number(hi, "--box's HI"):
            raise ValueError(f"--box {lo} {hi} is empty; give its lower end first")
    keywords = _common_keywords(options) | given(options, "smoothness")
    keywords["budget"] = read_count(keywords.pop("maxfev"), "--maxfev")
    # Few commands and no person can use more digits than a float's.
    keywords["backend"] = "float" if options.backend in (None, "auto") else options.backend
    search = pbaexact.HyperplaneSearch if options.flat else pbaexact.BoundarySearch
    return search(len(options.box), bounds=options.box, **keywords)


def _root_search(options: Namespace, defaults: Keywords) -> AnySolver:
    lo, hi, labels = _range(options)
    keywords = defaults | _common_keywords(options)
    keywords |= given(options, "xtol", "target", "method", "prior")
    search = pbaexact.RootSearch(lo, hi, integer=options.integers or bool(labels), **keywords)
    search.labels.update(labels)
    return search


def _value_search(options: Namespace) -> AnySolver:
    if options.maxfev is None:
        raise ValueError("--value needs --maxfev, the number of calls to spend")
    return _root_search(options, {})


def _chance_search(options: Namespace) -> AnySolver:
    chance = read_number(options.target, "--target")
    if not 0 < chance < 1:
        raise ValueError(
            f"--target {shown(options.target)} is not a chance of failing, between 0 and 1. For a "
            "number that the command prints, add --value"
        )
    calls = round(_RARER_ANSWERS / (chance * (1 - chance)))
    if options.maxfev is None and calls > _MOST_CALLS_BY_DEFAULT:
        raise ValueError(
            f"--target {options.target} takes about {shown(calls)} calls; give --maxfev"
        )
    search = _root_search(options, {"y_range": (0, 1), "maxfev": calls})
    search.labels.update(_PASS_OR_FAIL)
    return search


def _graph_search(options: Namespace) -> AnySolver:
    return pbaexact.GraphSearch(read_graph(options.graph), **candidate_keywords(options))


def _integer_search(options: Namespace) -> AnySolver:
    lo, hi, labels = _range(options)
    search = pbaexact.IntegerSearch(lo, hi, **candidate_keywords(options))
    search.labels.update(labels)
    return search


def _real_search(options: Namespace) -> AnySolver:
    lo, hi, _ = _range(options)
    keywords = _common_keywords(options) | given(options, "xtol", "rtol", "prior", "backend")
    return pbaexact.Bisection(lo, hi, **keywords)


class _Kind(NamedTuple):
    """A kind of search, the option that asks for it, and the further options that it takes."""

    option: str | None
    new_solver: Callable[[Namespace], AnySolver]
    takes: set[str]


_FOR_ROOTS = {"lo", "hi", "integers", "items", "target", "xtol", "method", "prior"}
_FOR_CANDIDATES = {"integers", "noise", "measure", "min_step", "setup_cost"}
# A command line means the first kind whose option it gives.
_KINDS = [
    _Kind("flat", _boundary_search, {"box", "noise", "backend"}),
    _Kind("box", _boundary_search, {"noise", "backend", "smoothness"}),
    _Kind("value", _value_search, _FOR_ROOTS),
    _Kind("target", _chance_search, _FOR_ROOTS),
    _Kind("graph", _graph_search, _FOR_CANDIDATES),
    _Kind("items", _integer_search, _FOR_CANDIDATES),
    _Kind("integers", _integer_search, {"lo", "hi", *_FOR_CANDIDATES}),
    _Kind("measure", _integer_search, {"lo", "hi", *_FOR_CANDIDATES}),
    _Kind(None, _real_search, {"lo", "hi", "noise", "xtol", "rtol", "prior", "backend"}),
]


def new_solver(options: Namespace) -> AnySolver:
    """Return the solver that the options describe, or say which of them does not fit."""
    kind = next(kind for kind in _KINDS if kind.option is None or given(options, kind.option))
    known = {name for other in _KINDS for name in (other.option, *other.takes) if name}
    reason = f"to --{kind.option}" if kind.option else "to a search of the reals"
    refuse(options, known - {kind.option, *kind.takes}, reason)
    return kind.new_solver(options)
