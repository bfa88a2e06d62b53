"""No message of a command speaks of Python's arguments or functions."""

import inspect
import random
import re
from pathlib import Path

import pytest

import pbaexact as pba
from pbaexact._cli.main import main

SOLVERS = [pba.bisect, pba.bisect_integers, pba.bisect_graph, pba.find_root, pba.fit_boundary]
ARGUMENTS = {name for solver in SOLVERS for name in inspect.signature(solver).parameters}
# An argument whose name is an English word may stand as that word.
PYTHON = re.compile(
    rf"(?<![-\w])(({'|'.join(ARGUMENTS)})=|`({'|'.join(ARGUMENTS)})`|[xr]tol|maxfev|\w+_\w+\b"
    r"|oracle|True|False|None|SKIP|Fraction|\w+\(\))"
)
BOX = "--box 0 1 --box 0 1 --noise 0.05 --maxfev"
VALUE = "--lo 0 --hi 1 --value --maxfev"


def python_in(text):
    return [found[0] for found in PYTHON.finditer(text)]


@pytest.mark.parametrize(
    "options",
    [
        "--lo 1 --hi 0",
        "--lo x --hi 1",
        "--lo 0 --hi 1 --xtol -1",
        "--lo 0 --hi 1 --rtol x",
        "--lo 0 --hi 1 --xtol 0 --rtol 0",
        "--lo 0 --hi 1 --noise 0.9",
        "--lo 0 --hi 1 --noise 0.6 0.6",
        "--lo 0 --hi 1 --confidence 95",
        "--lo 0 --hi 1 --maxfev -1",
        "--lo 0 --hi 1 --backend x",
        "--lo 0 --hi 1 --prior log",
        "--lo 0.5 --hi 9 --integers",
        "--lo 3 --hi 3 --integers",
        "--lo 0 --hi 9 --integers --maxfev 1.5",
        "--lo 0 --hi 9 --integers --setup-cost -1",
        "--lo 0 --hi 9 --measure --min-step -1",
        "--lo 0 --hi 1 --target 0.5 --maxfev 0",
        f"{VALUE} 99 --method x",
        f"{VALUE} 99 --target x",
        f"{VALUE} 99 --prior log",
        f"{VALUE} 99 --xtol -1",
        f"{VALUE} 99 --integers --hi 1.5",
        f"{BOX} 3",
        f"{BOX} 3 --flat",
        f"{BOX} 500 --smoothness -1",
        f"{BOX} 500 --backend x",
    ],
)
def test_an_error_names_options(options, cli):
    status, _, log = cli(f"start s {options}")
    assert (status, python_in(log)) == (2, [])


def answered(search, oracle):
    while not search.done:
        x = search.ask()
        search.tell(oracle(x))
    return search


def flipped(oracle, noise):
    return pba.noisy(oracle, noise, rng=0)


RNG = random.Random(0)
ENDINGS = {
    "reals": lambda: answered(pba.Bisection(0, 1, xtol=0.01), lambda x: x > 0.3),
    "reals, reversed": lambda: answered(pba.Bisection(0, 1, xtol=0.01), lambda x: x < 0.3),
    "reals, none": lambda: answered(pba.Bisection(0, 1, noise=0, xtol=0.01), lambda x: False),
    "reals, all": lambda: answered(pba.Bisection(0, 1, noise=0, xtol=0.01), lambda x: True),
    "reals, spent": lambda: answered(pba.Bisection(0, 1, maxfev=9), lambda x: x > 0.3),
    "reals, too noisy": lambda: answered(
        pba.Bisection(0, 1, noise=0.01, xtol=0.01), flipped(lambda x: x > 0.3, 0.4)
    ),
    "reals, floats": lambda: answered(
        pba.Bisection(0, 1, noise=0, xtol="1e-30", backend="float"), lambda x: x > 0.3
    ),
    "integers": lambda: answered(pba.IntegerSearch(0, 9), lambda k: k > 3),
    "integers, reversed": lambda: answered(pba.IntegerSearch(0, 9), lambda k: k < 3),
    "integers, none": lambda: answered(pba.IntegerSearch(0, 9), lambda k: True),
    "integers, spent": lambda: answered(pba.IntegerSearch(0, 9, maxfev=2), lambda k: k > 3),
    "integers, skips": lambda: answered(
        pba.IntegerSearch(0, 9), lambda k: pba.SKIP if 2 < k < 6 else k > 3
    ),
    "integers, gradual": lambda: answered(
        pba.IntegerSearch(0, 400), lambda k: RNG.random() < k / 400
    ),
    "measure, none": lambda: answered(pba.IntegerSearch(0, 3, measure=True), lambda k: 1.0),
    "value": lambda: answered(pba.RootSearch(0, 1, maxfev=60), lambda x: x - 0.3),
    "value, none": lambda: answered(pba.RootSearch(0, 1, maxfev=60), lambda x: x + 1),
    "value, spent": lambda: answered(
        pba.RootSearch(0, 1, maxfev=4, xtol=1e-9), lambda x: x**3 - 0.3
    ),
    "value, reversed": lambda: answered(
        pba.RootSearch(0, 1, maxfev=60, increasing=True), lambda x: 0.3 - x
    ),
    "box": lambda: answered(pba.BoundarySearch(2, noise=0.01, budget=120), lambda x: x[1] > 0.3),
    "box, reversed": lambda: answered(
        pba.BoundarySearch(2, noise=0.01, budget=120), lambda x: x[1] < 0.3
    ),
    "flat, curved": lambda: answered(
        pba.HyperplaneSearch(2, noise=0.01, budget=200), lambda x: x[1] > 0.2 + x[0] ** 4 / 2
    ),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_verdict_names_options(ending, cli):
    ENDINGS[ending]().save("s")
    assert python_in(cli("status s").found["message"]) == []


def test_the_errors_of_a_saved_search_name_options(cli, capfd):
    Path("graph").write_text("a b\nb a\n")
    cli("start s --lo 0 --hi 9 --integers")
    for line in [
        "undo s",
        "tell s fail --at 10",
        "ask s --maxfev -1",
        "run --lo 0 --hi 8 --integers --state s -- true {}",
        "run --lo 0 --hi 9 --integers --decreasing --state s -- true {}",
        "run --lo 0 --hi 9 --integers --noise 0.1 --state s -- true {}",
        "run --lo 0 --hi 9 --measure --state s -- true {}",
        "run --lo 0 --hi 9 --state s -- true {}",
        "start t --graph graph",
    ]:
        assert main(line.split()) == 2
        assert python_in(capfd.readouterr().err.replace(str(Path.cwd()), "")) == [], line
