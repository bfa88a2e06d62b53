"""Noisy functions on [0, 1] with a known root. Each takes d = x − root and a `random.Random`."""

import math
from collections.abc import Callable
from random import Random
from typing import NamedTuple


class Problem(NamedTuple):
    value: Callable[[float, Random], float]
    # The Cramér–Rao error times √calls, where the function is smooth with a slope at its root.
    cramer_rao: float | None = None


def expit(t):
    return 0.5 + math.tanh(t / 2) / 2


def student(rng, freedom):
    return rng.gauss() / math.sqrt(rng.gammavariate(freedom / 2, 2 / freedom))


def draw(problem, seed):
    """A root in [0.1, 0.9], and the noisy function that has it."""
    rng = Random(seed)
    root, value = rng.uniform(0.1, 0.9), problem.value
    return root, lambda x: value(x - root, rng)


SMOOTH = {
    "linear": Problem(lambda d, r: d + 0.3 * r.gauss(), 0.3),
    "x1000": Problem(lambda d, r: 1000 * (d + 0.3 * r.gauss()), 0.3),
    "cubic": Problem(lambda d, r: 8 * d**3 + 0.05 * r.gauss()),
    "bern": Problem(lambda d, r: (r.random() < expit(6 * d + math.log(4))) - 0.8, 1 / 2.4),
    "skew": Problem(lambda d, r: d + 0.3 * (r.expovariate(1) - 1), 0.3),
    "convex": Problem(lambda d, r: math.expm1(4 * d) + 0.5 * r.gauss(), 0.125),
}

ROUGH = {
    "jump": Problem(lambda d, r: math.copysign(0.5, d) + r.gauss()),
    "kink": Problem(lambda d, r: d * (5 if d > 0 else 0.5) + 0.3 * r.gauss()),
    "uneven jump": Problem(lambda d, r: (2 if d > 0 else -0.2) + r.gauss()),
    "cauchy": Problem(lambda d, r: d + 0.1 * student(r, 1)),
    "spikes": Problem(lambda d, r: d + 0.05 * r.gauss() + 0.05 - 5 * (r.random() < 0.01)),
}


def _power(d, rng):
    # A one-sided z-test at the 2.5% level, whose power is 80% at the root.
    return (rng.gauss(2.8015852181129683 * math.sqrt(max(1 + d, 0))) > 1.959963984540054) - 0.8


AWKWARD = {
    "reverse kink": Problem(lambda d, r: d * (0.3 if d > 0 else 6) + 0.2 * r.gauss()),
    "steep": Problem(lambda d, r: math.tanh(200 * d) + r.gauss()),
    "cube root": Problem(lambda d, r: math.cbrt(d) + 0.5 * r.gauss()),
    "cliff": Problem(lambda d, r: (1 + d if d > 0 else d) + 0.3 * r.gauss()),
    "student 2": Problem(lambda d, r: d + 0.2 * student(r, 2)),
    "lognormal": Problem(lambda d, r: d + 0.2 * (r.lognormvariate(0, 1) - math.exp(0.5))),
    "growing noise": Problem(lambda d, r: d + 0.2 * math.exp(4 * d) * r.gauss()),
    "vanishing noise": Problem(lambda d, r: d + (0.01 + 2 * abs(d)) * r.gauss()),
    "rare event": Problem(lambda d, r: (r.random() < 0.02 * math.exp(4 * d)) - 0.02),
    "test power": Problem(_power),
}
