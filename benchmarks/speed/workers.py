"""Wall time with workers on an oracle that sleeps, against one worker; and checkpoints' cost."""

import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import numpy as np

import pbaexact as pba
from benchmarks.harness import at_least, at_most, seconds, time_ratio

NAP = 0.02  # seconds a call, on average
rng = random.Random(0)


def flipped(truth, noise=0.1):
    return truth != (rng.random() < noise)


def reals(call, **options):
    root = rng.random()
    return pba.bisect(call(lambda x: flipped(x >= root)), noise=0.1, **options)


def integers(call, **options):
    root = rng.randrange(1, 1024)
    return pba.bisect_integers(call(lambda k: k >= root and rng.random() < 0.3), 0, 1023, **options)


def roots(call, **options):
    return pba.find_root(call(lambda x: x - 0.3 + rng.gauss(0, 0.3)), 0, 1, maxfev=1000, **options)


def boundaries(call, **options):
    oracle = call(lambda x: flipped(x[1] >= 0.25 + x[0] ** 2 / 2))
    return pba.fit_boundary(oracle, 2, noise=0.1, budget=3000, **options)


# (name, solver, workers, runs, target)
JOBS = [
    ("`bisect`, noise 0.1", reals, 8, 12, 3),
    ("`bisect_integers`, rates 0/0.3", integers, 8, 40, 4.5),
    ("`bisect_integers`, rates 0/0.3", integers, 32, 40, 10),
    ("`find_root`, 1,000 calls", roots, 8, 2, 6),
    ("`fit_boundary`, 3,000 calls", boundaries, 8, 1, 7),
]


def sleeping(varied):
    def wrapped(oracle):
        def call(x):
            # Log-uniform over a factor of ten, which has the mean 9/ln 10.
            time.sleep(NAP * (10 ** rng.random() * np.log(10) / 9 if varied else 1))
            return oracle(x)

        return call

    return wrapped


def speed_up(solve, workers, runs, varied):
    """One worker's time is its mean calls times the nap, so that it need not be slept through."""
    alone = np.mean([solve(lambda oracle: oracle).nfev for _ in range(5 * runs)]) * NAP
    with ThreadPoolExecutor(workers) as pool:
        shared = seconds(lambda: [solve(sleeping(varied), workers=pool) for _ in range(runs)], 1)
    return alone * runs / shared


def worker_rows():
    for name, solve, workers, runs, target in JOBS:
        yield at_least(
            f"{name}, {workers} workers", speed_up(solve, workers, runs, False), target, "×"
        )
        varied = speed_up(solve, workers, runs, True)
        yield at_least("… when call times vary tenfold", varied, target / 2, "×")


def checkpoint_rows():
    weights = np.random.default_rng(0).random(10**6) + 0.1

    def heavy_prior(**options):
        oracle = pba.noisy(lambda k: k >= 700_000, 0.1, rng=0)
        pba.bisect_integers(oracle, 0, 10**6 - 1, noise=0.1, prior=weights, **options)

    def many_digits(**options):
        pba.bisect(
            pba.noisy(lambda x: x * x >= 2, 0.1, 0), 1, 2, noise=0.1, xtol="1e-10000", **options
        )

    with tempfile.TemporaryDirectory() as folder:
        paths = (Path(folder, f"{number}.json") for number in count())
        for name, work in [
            ("a prior of 1,000,000 weights", heavy_prior),
            ("`bisect`, 10,000 digits", many_digits),
        ]:
            ratio = time_ratio(lambda work=work: work(checkpoint=next(paths)), work, 3)
            yield at_most(f"with a checkpoint, over without: {name}", ratio, 1.5, "×")


def rows():
    yield from worker_rows()
    yield from checkpoint_rows()
