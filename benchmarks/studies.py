"""Studies, enumeration and dynamics."""

from concurrent.futures import ProcessPoolExecutor

import pbaexact as pba
from benchmarks.harness import Row, at_least, at_most, seconds, time_ratio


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


def rows(T):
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
    for n in (1000, 5000):
        estimate = pba.estimate_error("1/3", 0.1, n, rng=0)
        share = estimate.standard_error / estimate.mean
        yield Row(f"`estimate_error`, n = {n:,}", f"{estimate.mean:.2e} ± {share:.0%}")
