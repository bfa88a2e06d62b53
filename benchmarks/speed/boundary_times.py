"""Boundary fits: the time of a million calls, and of evaluating a fit."""

from functools import partial

import numpy as np

import pbaexact as pba
from benchmarks.calibration.boundaries import NOISE, above, saddle, wave
from benchmarks.harness import at_least, at_most, seconds, textbook_seconds, time_ratio


def cheap_oracle():
    return pba.noisy(lambda x: x[1] >= 0.25 + 0.5 * x[0] * x[0], NOISE, rng=0)


def bare_calls(count):
    oracle = cheap_oracle()
    while count > 0:
        search, base = pba.Search(noise=NOISE, backend="float"), count % 997 / 997
        try:
            while True:
                search.tell(oracle((base, search.ask())))
        except pba.PrecisionExhausted:
            count -= len(search.answers)


def million():
    return pba.fit_boundary(cheap_oracle(), 2, noise=NOISE, budget=10**6, smoothness=3)


def million_in_arrays():
    oracle = pba.noisy(lambda x: x[:, 1] >= 0.25 + 0.5 * x[:, 0] ** 2, NOISE, rng=0)
    return pba.fit_boundary(oracle, 2, noise=NOISE, budget=10**6, smoothness=3, vectorized=True)


def rows():
    T = textbook_seconds()
    calls = million().nfev
    yield at_most(
        "a million calls, over bare float `ask`/`tell`",
        time_ratio(million, lambda: bare_calls(calls), 3),
        2,
        "×",
    )
    yield at_least(
        "… vectorized: faster than one at a time by", time_ratio(million, million_in_arrays), 5, "×"
    )
    for dim in (2, 3):
        fit = pba.fit_boundary(
            above(saddle if dim == 3 else wave, 0), dim, noise=NOISE, budget=30_000, smoothness=3
        )
        points = np.random.default_rng(0).random((10**6, dim - 1))
        yield at_most(
            f"a million points, {dim} dimensions", seconds(partial(fit, points)) / T, 0.2, " T"
        )
