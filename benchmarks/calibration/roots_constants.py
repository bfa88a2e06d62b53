"""What each constant of `find_root`'s sampler and locator is worth. This is how they are chosen.

Every run scales each constant up or down at random, or leaves it. A regression over all runs then
gives each constant's effect, so one set of runs serves them all.
"""

import math
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from random import Random
from unittest.mock import patch

import numpy as np

import pbaexact as pba
from benchmarks.calibration import roots_everyday as everyday
from benchmarks.calibration.roots_generated import SHAPES, averaged_bisection, generate
from benchmarks.calibration.roots_problems import AWKWARD, ROUGH, SMOOTH, draw
from benchmarks.harness import Row
from pbaexact._roots import closing, curves, halving, locator, rounds, sites, straddling

RUNS = 48_000
FACTOR = 1.35
CONSTANTS = [
    (module, name)
    for module, names in {
        halving: "_OVERSHOOT",
        straddling: "_LEVEL _HORIZON _SUREST _STRAIGHT_NOISE _STRAIGHT_SIGNAL _PLATEAU "
        "_SHARE _LAG _OVERDUE _LEAST_GROWTH",
        rounds: "LEAST_ROUND",
        locator: "_CLEAR _BANDWIDTH _WORST _SCATTER _FEW _MISFIT",
        curves: "_ROUGH _ENOUGH",
        sites: "_LOUD _QUIET",
        closing: "_SHARE",
    }.items()
    for name in names.split()
]
PROBLEMS = list((SMOOTH | ROUGH | AWKWARD).items())


def _fixed(seed):
    name, problem = PROBLEMS[seed // len(JOBS) % len(PROBLEMS)]
    root, f = draw(problem, seed)
    return name, pba.find_root(f, 0, 1, maxfev=1000), root, 1


def _generated(seed):
    case, calls = generate(seed, SHAPES), (30, 30, 100, 1000)[seed // len(JOBS) % 4]
    rival = np.mean([abs(averaged_bisection(case, calls) - case.root) for _ in range(3)])
    return calls, case.solve(maxfev=calls), case.root, rival + math.ulp(case.root)


def _latency(seed):
    calls = (30, 30, 100)[seed // len(JOBS) % 3]
    return calls, everyday.LATENCY.run(seed, maxfev=calls), everyday.LATENCY.root, 1


def _two_choices(seed):
    calls, (root, f) = (60, 60, 200)[seed // len(JOBS) % 3], everyday.two_choice(seed)
    return calls, pba.find_root(f, 0, 1, target=0.75, maxfev=calls), root, 1


JOBS = [_fixed, _generated, _latency, _two_choices]


def _run(seed):
    rng = Random(f"constants {seed}")
    moves = [rng.choice([-1, 0, 0, 0, 1]) for _ in CONSTANTS]
    with ExitStack() as stack:
        for (module, name), move in zip(CONSTANTS, moves, strict=True):
            stack.enter_context(patch.object(module, name, getattr(module, name) * FACTOR**move))
        kind, result, root, scale = JOBS[seed % len(JOBS)](seed)
    return kind, moves, abs(result.x - root) / scale, np.ptp(result.interval) / scale


def _effects(records):
    """On the logarithms of the error and the width: a row for each move down, then each move up."""
    by_kind = defaultdict(list)
    for kind, *record in records:
        by_kind[kind].append(record)
    moves, outcomes = [], []
    for group in by_kind.values():
        figures = np.array([record[1:] for record in group])
        # Luck makes some errors tiny, and a jump spreads them over many orders; neither may rule.
        outcomes += [np.log1p(np.minimum(figures / np.median(figures, axis=0), 30))]
        outcomes[-1] -= outcomes[-1].mean(axis=0)
        moves += [record[0] for record in group]
    down, up = np.array(moves) < 0, np.array(moves) > 0
    terms = np.column_stack([down, up, np.ones(len(moves))])
    # At the median, log1p moves by half as much as the logarithm.
    return 2 * np.linalg.lstsq(terms, np.concatenate(outcomes), rcond=None)[0][:-1]


def rows(T, runs=RUNS):
    """No row here depends on the machine's speed `T`."""
    with ProcessPoolExecutor() as pool:
        records = list(pool.map(_run, range(runs), chunksize=50))
    effects = [_effects(records[job :: len(JOBS)]) for job in range(len(JOBS))]
    names = ", ".join(job.__name__[1:].replace("_", " ") for job in JOBS)
    yield Row(f"A constant, ÷ or × {FACTOR}", f"% more error / width on: {names}")
    for index, (module, name) in enumerate(CONSTANTS):
        for way, row in ("÷", index), ("×", index + len(CONSTANTS)):
            shown = ", ".join("{:+.0f} / {:+.0f}".format(*100 * job[row]) for job in effects)
            yield Row(f"{module.__name__.rpartition('.')[2]}.{name} {way}", shown)
