"""Studies, enumeration, dynamics and comparisons."""

from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from unittest.mock import patch

import numpy as np

import pbaexact as pba
from benchmarks.harness import Row, at_least, at_most, seconds, textbook_seconds, time_ratio
from benchmarks.speed.search import stepping


def four_curves(workers):
    return lambda: [
        pba.study("1/3", p, 10_000, rng=0, workers=workers) for p in (0.1, 0.2, 0.3, 0.4)
    ]


def spin(count):
    return sum(number * number for number in range(count))


def two_core_ceiling():
    work = [4_000_000] * 2
    with ProcessPoolExecutor(2) as pool:
        return time_ratio(lambda: list(map(spin, work)), lambda: list(pool.map(spin, work)), 15)


def all_dynamics(search):
    found = pba.dynamics(search, "1/3", "2/3")
    return list(found.masses), list(found.ratio)


def waebers_queries(answers, noise):
    """Those of pba-waeber2013, until it raises."""
    from pba_waeber2013 import PosteriorDist

    queries = []
    with (
        patch.object(np, "asfarray", lambda a: np.asarray(a, float), create=True),
        np.errstate(all="ignore"),
        suppress(AssertionError, ValueError),
    ):
        posterior = PosteriorDist.empty((0, 1), len(answers))
        for answer in answers:
            x, index = posterior.median()
            queries.append(x)
            posterior.update(x, index, 2 * answer - 1, 1 - noise, 1)
    return queries


def divergence_rows():
    for noise, n in (0.1, 200), (0.3, 800):
        runs = [list(pba.simulate("1/3", noise, n, rng=seed).answers) for seed in range(100)]
        for name, source in [
            ("pba-waeber2013", partial(waebers_queries, noise=noise)),
            ('`"float"`', lambda _: "float"),
        ]:
            found = []
            for answers in runs:
                queries = source(answers)
                told = answers if queries == "float" else answers[: len(queries)]
                found.append(pba.compare(queries, told, noise=noise).diverged_at)
            low, middle, high = np.quantile(found, [0, 0.5, 1], method="nearest")
            work = f"{name} leaves exact at noise {noise}: median query of 100 runs (range)"
            yield Row(work, f"{middle} ({low} to {high})")


def comparing_rows(count=10_000):
    answers = pba.simulate("1/3", 0.1, count, rng=0).answers
    for backend in ("exact", "mpmath"):
        queries = list(pba.Search.replay(answers, noise=0.1, backend=backend).queries)
        ratio = time_ratio(partial(pba.compare, queries, answers, noise=0.1), stepping(0.1, count))
        yield at_most(f"`compare`, {count:,} {backend} queries, over exact steps", ratio, 3, "×")
    ratio = time_ratio(partial(pba.compare, "float", answers, noise=0.1), stepping(0.1, count))
    yield at_most('… `"float"` by name', ratio, 3, "×")


def rows():
    T = textbook_seconds()
    alone = seconds(four_curves(1), 5)
    yield at_most("four curves, n = 10,000, 20 exact replicates", alone / T, 4, " T")
    yield at_least(
        "… faster on two cores by", time_ratio(four_curves(1), four_curves(2), 15), 1.6, "×"
    )
    yield Row("… as a plain Python loop is by", f"{two_core_ceiling():.2f}×")
    many = seconds(lambda: pba.study("1/3", 0.1, 100, replicates=10_000, rng=0))
    yield at_most("10,000 replicates of n = 100", many / T, 1.5, " T")
    yield at_most(
        "`expected_error`, n = 18", seconds(lambda: pba.expected_error("1/3", 0.1, 18)) / T, 2, " T"
    )
    search = pba.simulate("1/3", 0.1, 10_000, rng=0).search
    yield at_most(
        "`dynamics`, n = 10,000, every mass and ratio",
        seconds(lambda: all_dynamics(search)) / T,
        1,
        " T",
    )
    yield from comparing_rows()
    yield from divergence_rows()
    for n in (1000, 5000):
        estimate = pba.estimate_error("1/3", 0.1, n, rng=0)
        share = estimate.standard_error / estimate.mean
        yield Row(f"`estimate_error`, n = {n:,}", f"{estimate.mean:.2e} ± {share:.0%}")
