"""Generated problems for `find_root`: any shape, scale, range, place of the root and noise."""

import math
from collections.abc import Callable
from random import Random
from typing import NamedTuple

import numpy as np

import pbaexact as pba
from benchmarks.calibration.roots_problems import expit, student
from benchmarks.harness import Row, at_least, at_most

SEED = 7_000_000  # clear of the seeds on which the constants were chosen
RUNS = 300


def _signed_power(t, power):
    return math.copysign(abs(t) ** power, t)


# Each rises through 0 at t = 0. It is given t in (−1, 1), and a number k in (0, 1) that varies it.
SHAPES = {
    "line": lambda t, k: t,
    "exponential": lambda t, k: math.expm1(30 * k * t),
    "logarithm": lambda t, k: math.log1p(t * (1 - 10 ** (-4 * k))),
    "monomial": lambda t, k: (1 + t) ** (1 + 7 * k) - 1,
    "hyperbola": lambda t, k: t / (1 + 10 ** (-3 * k) - t),
    "sigmoid": lambda t, k: math.tanh(10 ** (3 * k) * t),
    "kink": lambda t, k: t * (10 ** (2 * k) if t > 0 else 1),
    "cubic": lambda t, k: t**3 + 10 ** (-3 * k) * t,
}
# The solver's constants were not chosen on these.
UNSEEN_SHAPES = {
    "arctangent": lambda t, k: math.atan(10 ** (3 * k) * t + 2) - math.atan(2),
    "Gompertz": lambda t, k: math.exp(-math.exp(-40 * k * t)) - math.exp(-1),
    "ripples": lambda t, k: t + 0.9 * math.sin(50 * k * t) / (50 * k),
    "softplus": lambda t, k: math.log1p(math.exp(100 * k * t)) - math.log(2),
    "power": lambda t, k: _signed_power(t, 0.5 + 1.5 * k),
    "two steps": lambda t, k: expit(60 * k * t) + expit(60 * (t - 0.3)) - 0.5 - expit(-18),
}
JUMPS = {"jump": lambda t, k: t + (k if t > 0 else k - 1)}

# Each has mean 0 and a size near 1. It is given the mean of f, in units of the signal.
NOISES = {
    "normal": lambda rng, mean: rng.gauss(),
    "uniform": lambda rng, mean: rng.uniform(-1.7, 1.7),
    "skewed": lambda rng, mean: rng.expovariate(1) - 1,
    "heavy": lambda rng, mean: student(rng, 3) / 1.7,
    "relative": lambda rng, mean: (1 + abs(mean)) * rng.gauss(),
}


class Case(NamedTuple):
    f: Callable[[float], float]
    lo: float
    hi: float
    target: float
    root: float
    budget: int
    label: str

    def solve(self, **options):
        return pba.find_root(self.f, self.lo, self.hi, target=self.target, **options)

    def is_covered_by(self, result):
        return result.interval[0] <= self.root <= result.interval[1]


def generate(seed, shapes=SHAPES, noise=(1e-9, 0.1)):
    """A problem whose noise lies between two shares of the signal; `None` is no noise.

    The signal is the distance from the target at the end where that is smaller.
    """
    rng = Random(seed)
    shape, kind, k = rng.choice(list(shapes)), rng.choice(list(NOISES)), rng.uniform(0.02, 1)
    place = rng.uniform(0.05, 0.95) if rng.random() < 0.5 else 10 ** rng.uniform(-3, -1)
    place = rng.choice([place, 1 - place])
    width, height = 10 ** rng.uniform(-4, 6), rng.choice([-1, 1]) * 10 ** rng.uniform(-6, 6)
    lo = rng.choice([0, width * rng.uniform(-3, 3)])
    root, mirror = lo + place * width, rng.choice([-1, 1])

    def mean(x):
        return shapes[shape](mirror * (x - root) / width, k)

    signal = min(abs(mean(lo)), abs(mean(lo + width)))
    size = math.exp(rng.uniform(*map(math.log, noise))) if noise else 0
    target = rng.choice([0, height * rng.uniform(-3, 3)])

    def f(x):
        level = mean(x) / signal
        return target + height * (level + size * NOISES[kind](rng, level))

    budget = round(20 * 500 ** rng.random())
    label = f"{shape}, k={k:.2f}, root at {place:.3g}, {kind} noise {size:.1g}"
    return Case(f, lo, lo + width, target, root, budget, label)


def averaged_bisection(case, calls):
    """The rival: 30 halvings, each on the mean of as many calls as the budget allows."""
    repeats = max(calls // 30, 1)
    rising = case.f(case.hi) > case.f(case.lo)  # it is told the direction for nothing
    left, right = case.lo, case.hi
    for _ in range(calls // repeats):
        middle = (left + right) / 2
        above = sum(case.f(middle) - case.target for _ in range(repeats)) > 0
        left, right = (left, middle) if above == rising else (middle, right)
    return (left + right) / 2


def extra_calls(case, halvings):
    """Beyond plain bisection's, which asks at both ends too. A failure costs infinitely many."""
    xtol = (case.hi - case.lo) / 2 ** (halvings + 1)
    result = case.solve(maxfev=1000, xtol=xtol)
    solved = result.success and abs(result.x - case.root) <= xtol
    return result.nfev - 2 - halvings if solved else math.inf


def against_bisection(case, calls):
    """The result, and its error over the rival's. No error counts as less than rounding."""
    result, least = case.solve(maxfev=calls), math.ulp(case.root)
    ours, theirs = (abs(x - case.root) for x in (result.x, averaged_bisection(case, calls)))
    return result, max(ours, least) / max(theirs, least)


def _noisy_rows(name, shapes, calls, noise=(1e-9, 0.1), runs=RUNS, targets=True):
    cases = [generate(seed, shapes, noise) for seed in range(SEED, SEED + runs)]
    results, ratios = zip(*(against_bisection(c, calls or c.budget) for c in cases), strict=True)
    median, worst_tenth = np.quantile(ratios, [0.5, 0.9])
    far, successes = np.mean(np.array(ratios) > 30), np.mean([r.success for r in results])
    coverage = np.mean([c.is_covered_by(r) for c, r in zip(cases, results, strict=True)])
    met = median <= 0.7 and far <= 0.03 and coverage >= 0.95
    yield Row(
        f"{name}, {f'{calls:,}' if calls else '20 to 10,000'} calls",
        f"{median:.2f} / {worst_tenth:.2g} / {far:.1%} / {coverage:.1%} / {successes:.0%}",
        *(("≤ 0.7 / – / ≤ 3% / ≥ 95% / –", met) if targets else ()),
    )


def rows():
    """No target here depends on the machine's speed `T`."""
    shapes = SHAPES | UNSEEN_SHAPES | JUMPS
    extra = [extra_calls(generate(SEED + i, shapes, None), 4 + i % 28) for i in range(RUNS)]
    yield at_least("no noise: solved", 100 * np.isfinite(extra).mean(), 100, "%")
    yield Row("no noise: calls beyond bisection's, median", f"{np.median(extra):.0f}")
    yield at_most("the same, at worst", max(extra), 20)
    yield Row(
        "With noise", "error over bisection's: median / worst tenth / over 30 / coverage / success"
    )
    for calls in 30, 100, 1000:
        yield from _noisy_rows("shapes used in tuning", SHAPES, calls)
        yield from _noisy_rows("unseen shapes", UNSEEN_SHAPES, calls)
        yield from _noisy_rows("jumps", JUMPS, calls, runs=RUNS // 5, targets=False)
    yield from _noisy_rows("noise of 0.1 to 3 signals", shapes, None, (0.1, 3), targets=False)
