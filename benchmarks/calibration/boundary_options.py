"""Boundary fits: lost lines, the choice of smoothness, and what workers gain."""

import math

import numpy as np

import pbaexact as pba
from benchmarks.harness import Row, at_least, at_most
from problems.boundaries import Task, above, fitted, generated, kink, misses, wave
from problems.clock import run_on_clock


def lost_lines():
    for dim in (2, 4):
        fits = (fitted(Task(kink, dim, 3000), 1000 + seed, smoothness=1) for seed in range(300))
        lost = [np.abs(fit.estimates - kink(*fit.nodes.T)).max() > 0.05 for fit in fits]
        work = f"a kink in {dim} dimensions, 3,000 calls: of 300 runs, with a line off by 0.05"
        yield at_most(work, 100 * np.mean(lost), 0.5, "%")


def median_error(task, smoothness):
    fits = (fitted(task, seed, smoothness=smoothness) for seed in range(5))
    return np.median([misses(fit, task.surface).mean() for fit in fits])


def regrets():
    ratios = []
    for task in map(generated, range(20)):
        best = min(median_error(task, smoothness) for smoothness in (1, 2, 3, 7, 14))
        ratios.append(median_error(task, None) / best)
    work = "20 generated boundaries: mean error without `smoothness`, over the best of five"
    yield Row(f"{work}: the median", f"{np.median(ratios):.2f}×")
    yield at_most("… the worst", max(ratios), 3, "×")


def gain_from_eight_workers(search, oracle, slowest):
    rng = np.random.default_rng(0)
    times = []

    def duration(answer):
        times.append(slowest ** rng.random())
        return times[-1]

    elapsed = run_on_clock(search, oracle, 8, duration)
    return sum(times) / elapsed


def tilted(*base):
    return (3 + sum(base)) / 7


def workers():
    for slowest, times, target in (1, "equal times", 7), (10, "times from 1 to 10", 3.5):
        search = pba.BoundarySearch(2, noise=0.1, budget=3000)
        gain = gain_from_eight_workers(search, above(wave), slowest)
        yield at_least(f"`fit_boundary`, 3,000 calls of {times}: 8 workers gain", gain, target, "×")
    for dim in (2, 4):
        alone = pba.fit_hyperplane(above(tilted), dim, noise=0.1, budget=3000)
        search = pba.HyperplaneSearch(dim, noise=0.1, budget=3000)
        gain = gain_from_eight_workers(search, above(tilted), 1)
        yield at_least(f"`fit_hyperplane` in {dim} dimensions, equal times", gain, 7, "×")
        digits = math.log(search.result().error) / math.log(alone.error)
        yield Row("… its digits, over one worker's", f"{digits:.2f}")


def rows():
    yield from lost_lines()
    yield from regrets()
    yield from workers()
