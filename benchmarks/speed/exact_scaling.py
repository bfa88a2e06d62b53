"""How the time of `Search` and of the studies grows, at a size and at ten times that size.

The noises, ranges and priors are those of no other benchmark. Linear time gives a ratio of 10, and
quadratic time one of 100.
"""

from collections import deque
from fractions import Fraction
from functools import cache, partial

import pbaexact as pba
from benchmarks.harness import Row, seconds
from benchmarks.speed.search import drive, third

ROOT = pba.to_fraction("5/7")
HISTOGRAM = ([-3, 0, 0.5, 8], [1, 7, 2])


@cache
def answers(n):
    return pba.simulate(ROOT, 0.15, n, rng=4).answers


def stepping(noise, root=ROOT, **options):
    return lambda n: drive(pba.Search(noise=noise, **options), third(noise, root, 4), n)


def after_replay(use, **options):
    def work(n):
        use(pba.Search.replay(answers(n), -3, 8, noise=0.15, **options))

    return work


def undo_many(search):
    for _ in range(1000):
        search.undo()
        search.ask()


def best_quantile(search):
    return search.posterior.quantile(0.45)


def studying(**options):
    return lambda n: pba.study("uniform", 0.15, n, replicates=4, rng=4, **options)


CASES = {
    "exact `ask`/`tell` at noise 1e-6": (3000, stepping(1e-6)),
    "… at the float 1/3": (500, stepping(1 / 3)),
    "… at noise 0.45": (1000, stepping(0.45)),
    "… with the root on a query": (3000, stepping(0.15, Fraction(1, 2))),
    "… with a histogram prior": (3000, stepping(0.15, lo=-3, hi=8, prior=HISTOGRAM)),
    "mpmath `ask`/`tell`": (3000, stepping(0.15, backend="mpmath")),
    "float `ask`/`tell` at noise 0.49": (5000, stepping(0.49, backend="float")),
    "`simulate` under a pair": (50_000, partial(pba.simulate, ROOT, (0.05, 0.3), rng=4)),
    "`simulate` with the root on a query": (50_000, partial(pba.simulate, "1/2", 0.15, rng=4)),
    "`replay` and 1,000 `undo`s": (10_000, after_replay(undo_many)),
    "`replay` and `interval`": (30_000, after_replay(lambda search: search.interval())),
    "`replay` and `cdf`": (50_000, after_replay(lambda search: search.posterior.cdf(4))),
    "`replay` and `pieces`": (1000, after_replay(lambda s: deque(s.posterior.pieces(), 0))),
    "`replay` and `mean`": (10_000, after_replay(lambda search: search.posterior.mean())),
    "`replay` and `mean` with a histogram prior": (
        500,
        after_replay(lambda s: s.posterior.mean(), prior=HISTOGRAM),
    ),
    "`study`": (10_000, studying()),
    "`study` with a policy": (200, studying(policy=best_quantile)),
    "`estimate_error`": (100, partial(pba.estimate_error, 0, 0.15, rng=4)),
}


def rows():
    for name, (size, work) in CASES.items():
        small = seconds(partial(work, size), 2)
        large = seconds(partial(work, 10 * size), 1)
        measured = f"{small:.3f} s, and {large / small:.0f}× that"
        yield Row(f"{name}: {size:,} answers, and ten times as many", measured)
