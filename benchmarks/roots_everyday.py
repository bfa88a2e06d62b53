"""Calls of `find_root` that come from real use. Each oracle takes a NumPy generator and x."""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

import pbaexact as pba
from benchmarks.roots_problems import expit


class Job(NamedTuple):
    value: Callable[[np.random.Generator, float], float]
    lo: float
    hi: float
    root: float
    options: dict

    def run(self, seed, **options):
        rng = np.random.default_rng(seed)
        return pba.find_root(
            lambda x: self.value(rng, x), self.lo, self.hi, **self.options, **options
        )

    def errors(self, seeds, **options):
        return np.array([abs(self.run(seed, **options).x - self.root) for seed in seeds])


def _t_test_power(rng, n):
    # Two groups of n and an effect of 0.5; the critical value is to order 1/freedom.
    freedom, z = 2 * n - 2, NormalDist().inv_cdf(0.975)
    critical = z + (z**3 + z) / (4 * freedom)
    t = NormalDist(0.5 * math.sqrt(n / 2), math.sqrt(1 + critical**2 / (2 * freedom)))
    return rng.binomial(10_000, 1 - t.cdf(critical)) / 10_000


def _latency(rng, load):
    return 10_000 / (1000 - load) * rng.lognormal(-(0.3**2) / 2, 0.3)


def _payoff(rng, v):
    return max(100 * math.exp(v * rng.normal() - v * v / 2) - 100, 0)


def _failure_rates(rng, stress):
    # Both designs hold at no stress and fail at a great one. They are equally good at 20.
    first, second = expit((stress - 20) / 2), expit((stress - 20) / 6)
    return rng.binomial(100, first) / 100 - rng.binomial(100, second) / 100


POWER = Job(_t_test_power, 2, 500, 64, {"target": 0.8, "integer": True})
LATENCY = Job(_latency, 100, 995, 800, {"target": 50})
PRECISE = Job(lambda rng, x: x - 0.3 + 1e-6 * rng.normal(), 0, 1, 0.3, {})
MAJORITY = Job(lambda rng, p: float(rng.binomial(5, 3 * p) > 2) - p, 0, 0.3, 0.0727, {})
OPTION = Job(_payoff, 0.01, 5, 0.25, {"target": 9.9476})
FADING = Job(_failure_rates, -100, 400, 20, {})
SPIKES = Job(lambda rng, x: x + 10 * (rng.random() < 0.01), 0, 1, 0.3, {"target": 0.4})


def two_choice(seed):
    """A threshold at 75% right, with a guess rate of 1/2 and 2% lapses, and its observer."""
    rng = np.random.default_rng(seed)
    root, width = rng.uniform(0.2, 0.8), 10 ** rng.uniform(-1.7, -1)
    shift = math.log(0.25 / 0.23)
    return root, lambda x: rng.random() < 0.5 + 0.48 * expit((x - root) / width + shift)


def weighted_staircase(f, calls):
    """One step down when right, and three up when wrong. Early reversals halve the step."""
    x, step, previous, reversals, levels = 1.0, 0.1, True, 0, []
    for _ in range(calls):
        right = f(x)
        reversals += right != previous
        if right != previous and reversals in (2, 4):
            step /= 2
        levels += [x] * (reversals >= 4)
        x, previous = min(max(x + (-step if right else 3 * step), 0), 1), right
    return np.mean(levels or [x])
