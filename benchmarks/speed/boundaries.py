"""Boundary fits: the time of a call at each size of budget, and of evaluating a fit."""

from functools import partial

import numpy as np

import pbaexact as pba
from benchmarks.harness import Row, at_least, at_most, seconds, textbook_seconds, time_ratio
from problems.boundaries import Task, above, above_in_arrays, fitted, saddle, wave


def parabola(t):
    return 0.25 + 0.5 * t * t


def bare_calls(count):
    """Make this many calls through the `ask` and `tell` of float searches."""
    oracle = above(parabola)
    while count > 0:
        search = pba.Search(noise=0.1, backend="float")
        base = count % 997 / 997
        try:
            while True:
                search.tell(oracle((base, search.ask())))
        except pba.PrecisionExhausted:
            count -= len(search.answers)


def one_at_a_time(budget):
    return pba.fit_boundary(above(parabola), 2, noise=0.1, budget=budget, smoothness=3)


def in_arrays(budget):
    oracle = above_in_arrays(parabola, 0.1, 0)
    return pba.fit_boundary(oracle, 2, noise=0.1, budget=budget, smoothness=3, vectorized=True)


def hyperplane(budget):
    oracle = pba.noisy(lambda x: 21 * x[2] >= 3 * x[0] - 2 * x[1] + 7, 0.1, rng=0)
    return pba.fit_hyperplane(oracle, 3, noise=0.1, budget=budget)


def over_bare_calls(fit, budget):
    return time_ratio(partial(fit, budget), partial(bare_calls, fit(budget).nfev), 3)


def rows():
    for fit, name in (one_at_a_time, "fit_boundary"), (hyperplane, "fit_hyperplane"):
        for budget in (1000, 10_000):
            work = f"`{name}`, {budget:,} calls, over bare float `ask`/`tell`"
            yield Row(work, f"{over_bare_calls(fit, budget):.2g}×")
    ratio = over_bare_calls(one_at_a_time, 10**6)
    yield at_most("`fit_boundary`, a million calls, over the same", ratio, 2, "×")
    gain = time_ratio(partial(one_at_a_time, 10**6), partial(in_arrays, 10**6), 3)
    yield at_least("… vectorized: faster than one at a time by", gain, 5, "×")
    for surface, dim in (wave, 2), (saddle, 3):
        fit = fitted(Task(surface, dim, 30_000), smoothness=3)
        points = np.random.default_rng(0).random((10**6, dim - 1))
        share = seconds(partial(fit, points)) / textbook_seconds()
        yield at_most(f"a million points, {dim} dimensions", share, 0.2, " T")
