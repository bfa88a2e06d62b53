"""Calls of `find_root` that come from real use. Each oracle takes a NumPy generator and x."""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

import pbaexact as pba
from benchmarks.calibration.roots_generated import SEED
from benchmarks.calibration.roots_problems import expit
from benchmarks.harness import Row, at_least, at_most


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


def against_staircase(calls, runs=2000):
    ours, theirs = [], []
    for root, f in map(two_choice, range(SEED, SEED + runs)):
        ours.append(pba.find_root(f, 0, 1, target=0.75, maxfev=calls).x - root)
        theirs.append(weighted_staircase(f, calls) - root)
    return np.median(np.abs(ours)) / np.median(np.abs(theirs))


def rows():
    """No target here depends on the machine's speed `T`."""
    seeds, many = range(SEED, SEED + 100), range(SEED, SEED + 400)
    worst = PRECISE.errors(seeds, maxfev=30).max()
    yield at_most("x − 0.3 + 1e-6·Z: error after 30 calls, at worst", worst, 1e-5)
    calls = max(PRECISE.run(seed, maxfev=1000, xtol=0.01).nfev for seed in seeds)
    yield at_most("the same: calls for xtol=0.01, at worst", calls, 40)
    worst = POWER.errors(seeds, maxfev=30).max()
    yield at_most("t-test's sample size: error after 30 calls, at worst", worst, 1)
    narrow, wide = (
        np.mean([POWER._replace(hi=hi).run(s, maxfev=500, xtol=3, prior=prior).nfev for s in seeds])
        for hi, prior in ((500, None), (10**6, "log"))
    )
    yield Row(
        "the same: calls for xtol=3, in 2..500 / 2..1e6 on a log scale",
        f"{narrow:.0f} / {wide:.0f}",
    )
    for calls, limit in (30, 15), (100, 8):
        error = np.median(LATENCY.errors(many, maxfev=calls))
        yield at_most(f"latency: median error after {calls} calls", error, limit)
    for calls in 60, 200:
        ratio = against_staircase(calls)
        yield at_most(f"two choices: median error over a staircase's, {calls} trials", ratio, 1.2)
    error = np.median(MAJORITY.errors(seeds[:40], maxfev=10_000))
    yield Row("majority of five, root 0.0727: median error after 10,000 calls", f"{error:.2g}")
    results = [OPTION.run(seed, maxfev=1000) for seed in seeds]
    false = sum(
        r.status == "at_bound" or (r.success and not r.interval[0] <= 0.25 <= r.interval[1])
        for r in results
    )
    yield at_most("option's volatility: false claims in 100 runs of 1,000 calls", false, 5)
    yield Row(
        "the same: runs within 0.1 of the root", f"{sum(abs(r.x - 0.25) < 0.1 for r in results)}"
    )
    close = np.count_nonzero(FADING.errors(seeds, maxfev=1000) < 0.05 * FADING.root)
    yield at_least("failure rates that fade: within 5%, of 100 runs of 1,000 calls", close, 90)
    error = np.median(SPIKES.errors(seeds, maxfev=1000))
    yield Row("x + 10·(U < 0.01): median error after 1,000 calls", f"{error:.2g}")
