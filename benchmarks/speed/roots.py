"""What `find_root` itself costs, against the cost of its cheapest likely function."""

import tempfile
import tracemalloc
from pathlib import Path

import numpy as np

import pbaexact as pba
from benchmarks.harness import at_most, time_ratio

_RNG = np.random.default_rng(0)


def _line(x):
    return x + _RNG.normal()


def _lines(xs):
    return xs + _RNG.normal(size=len(xs))


_SCALING = {
    "a sigmoid in Laplace noise": lambda x: np.tanh(x - 2) + _RNG.laplace(),
    "a jump in Cauchy noise": lambda x: np.sign(x - 2) + _RNG.standard_cauchy(),
    "no noise": lambda x: x**3 - 2,
}


def _solving(value, calls):
    return lambda: pba.find_root(value, -3, 8, maxfev=calls)


def _overhead(calls):
    searches = 30_000 // calls

    def bare():
        for _ in range(searches * calls):
            _line(0.5)

    def solved():
        for _ in range(searches):
            pba.find_root(_line, -1, 1, maxfev=calls)

    ratio = time_ratio(solved, bare) - 1
    return at_most(f"overhead per call / cost of x + rng.normal(), {calls:,} calls", ratio, 10)


def rows(scale=1):
    """A `scale` below 1 makes a quick trial."""
    yield from map(_overhead, (1000, 10_000))
    for name, value in _SCALING.items():
        ratio = time_ratio(_solving(value, 100_000), _solving(value, 10_000), 3)
        yield at_most(f"{name}: 100,000 calls / 10,000", ratio, 12)
    values, calls = int(scale * 10**7), int(scale * 10**6)

    def in_arrays():
        pba.find_root(_lines, -1, 1, maxfev=values, vectorized=True)

    ratio = time_ratio(in_arrays, lambda: _RNG.normal(size=values), 3)
    yield at_most(f"vectorized, {values:,} values / cost of drawing them", ratio, 10)
    tracemalloc.start()
    in_arrays()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    yield at_most("the same, peak memory", peak / 1e6, 400, " MB")

    def saved():
        with tempfile.TemporaryDirectory() as folder:
            pba.find_root(_line, -1, 1, maxfev=calls, checkpoint=Path(folder, "run.json"))

    ratio = time_ratio(saved, lambda: pba.find_root(_line, -1, 1, maxfev=calls), 2)
    yield at_most(f"{calls:,} calls with a checkpoint / without", ratio, 1.5)
