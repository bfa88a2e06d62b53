"""`find_root`'s interval where outliers and skew meet. Each noise has a mean of 0."""

import math
from random import Random
from typing import NamedTuple

import numpy as np

import pbaexact as pba
from benchmarks.calibration.roots_generated import SEED
from benchmarks.calibration.roots_problems import student
from benchmarks.harness import Row

RUNS = {1000: 400, 10_000: 100}


def _spikes(rng, rate, size):
    return size * ((rng.random() < rate) - rate)


def _lognormal(rng, sigma):
    return rng.lognormvariate(0, sigma) - math.exp(sigma**2 / 2)


def _lopsided_student(rng):
    t = student(rng, 2)
    return t + max(t, 0) / 2 - math.sqrt(2) / 4  # the mean of |t| is √2


NOISES = {
    "Student's t(3), and spikes in 0.3%": lambda r: 0.03 * student(r, 3) + _spikes(r, 0.003, -20),
    "Student's t(1.5), and spikes in 0.5%": lambda r: (
        0.01 * student(r, 1.5) + _spikes(r, 0.005, 20)
    ),
    "spikes on both sides, at unequal rates": lambda r: (
        r.gauss(0, 0.01) + _spikes(r, 0.004, 10) + _spikes(r, 0.012, -10)
    ),
    "5% of wild values, off centre": lambda r: (
        r.gauss(-0.015, 0.005) + (r.random() < 0.05) * r.gauss(0.3, 1)
    ),
    "skewed, with outliers on both sides": lambda r: (
        0.1 * (r.expovariate(1) - 1) + (r.random() < 0.02) * r.choice([-2, 2])
    ),
    "Student's t(2), half as wide again above": lambda r: 0.05 * _lopsided_student(r),
    "a difference of lognormals, σ = 1.5 and 1": lambda r: (
        0.02 * (_lognormal(r, 1.5) - _lognormal(r, 1))
    ),
    "the same, σ = 2 and 1.7": lambda r: 0.02 * (_lognormal(r, 2) - _lognormal(r, 1.7)),
    "the same, σ = 2 and 1.85": lambda r: 0.02 * (_lognormal(r, 2) - _lognormal(r, 1.85)),
}


class Outcome(NamedTuple):
    covered: bool
    success: bool


def solve(noise, calls, seed):
    rng = Random(seed)
    root = rng.uniform(0.3, 0.7)
    result = pba.find_root(lambda x: x - root + noise(rng), 0, 1, maxfev=calls)
    covered = result.interval[0] <= root <= result.interval[1]
    return Outcome(covered, result.success)


def rows():
    """No target here depends on the machine's speed `T`."""
    yield Row("Noise on a line, calls", "coverage / success")
    for name, noise in NOISES.items():
        for calls, runs in RUNS.items():
            shares = np.mean([solve(noise, calls, SEED + run) for run in range(runs)], axis=0)
            shown = "{:.1%} / {:.0%}".format(*shares)
            yield Row(f"{name}, {calls:,}", shown, "≥ 95% / –", shares[0] >= 0.95)
