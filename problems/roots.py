"""Noisy functions with a known root, for `find_root`.

A kind of problem is a function that takes a seed and returns a `Case`.
"""

import heapq
import math
from collections import deque
from collections.abc import Callable
from functools import partial
from itertools import count
from random import Random
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

import pbaexact as pba

NORMAL = NormalDist()


class Case(NamedTuple):
    f: Callable[[float], float]
    lo: float
    hi: float
    root: float
    options: dict
    label: str = ""

    def solve(self, **options):
        return pba.find_root(self.f, self.lo, self.hi, **self.options, **options)

    def is_covered_by(self, result):
        return result.interval[0] <= self.root <= result.interval[1]


def errors(kind, seeds, **options):
    return np.array([abs(case.solve(**options).x - case.root) for case in map(kind, seeds)])


def score(case, calls):
    """Return the error of one run, in units of its standard error."""
    result = case.solve(maxfev=calls)
    return abs(result.x - case.root) / result.stderr


def expit(t):
    return 0.5 + math.tanh(t / 2) / 2


def student(rng, freedom):
    return rng.gauss() / math.sqrt(rng.gammavariate(freedom / 2, 2 / freedom))


def log_uniform(rng, least, most):
    return math.exp(rng.uniform(math.log(least), math.log(most)))


# Functions on [0, 1]. Each takes d = x − root and a `random.Random`.


def _on_unit_range(value, seed, roots=(0.1, 0.9)):
    rng = Random(seed)
    root = rng.uniform(*roots)
    return Case(lambda x: value(x - root, rng), 0, 1, root, {})


def _kinds(values):
    return {name: partial(_on_unit_range, value) for name, value in values.items()}


def _power(d, rng):
    # This is a one-sided z-test at the 2.5% level, whose power is 80% at the root.
    return (rng.gauss(2.8015852181129683 * math.sqrt(max(1 + d, 0))) > 1.959963984540054) - 0.8


SMOOTH = _kinds(
    {
        "linear": lambda d, r: d + 0.3 * r.gauss(),
        "cubic": lambda d, r: 8 * d**3 + 0.05 * r.gauss(),
        "logistic outcomes": lambda d, r: (r.random() < expit(6 * d + math.log(4))) - 0.8,
        "skew": lambda d, r: d + 0.3 * (r.expovariate(1) - 1),
        "convex": lambda d, r: math.expm1(4 * d) + 0.5 * r.gauss(),
    }
)
# This is the Cramér–Rao error times √calls, for the kinds that have a slope at their root.
CRAMER_RAO = {"linear": 0.3, "logistic outcomes": 1 / 2.4, "skew": 0.3, "convex": 0.125}

ROUGH = _kinds(
    {
        "jump": lambda d, r: math.copysign(0.5, d) + r.gauss(),
        "kink": lambda d, r: d * (5 if d > 0 else 0.5) + 0.3 * r.gauss(),
        "uneven jump": lambda d, r: (2 if d > 0 else -0.2) + r.gauss(),
        "cauchy": lambda d, r: d + 0.1 * student(r, 1),
        "spikes": lambda d, r: d + 0.05 * r.gauss() + 0.05 - 5 * (r.random() < 0.01),
    }
)

AWKWARD = _kinds(
    {
        "reverse kink": lambda d, r: d * (0.3 if d > 0 else 6) + 0.2 * r.gauss(),
        "steep": lambda d, r: math.tanh(200 * d) + r.gauss(),
        "cube root": lambda d, r: math.cbrt(d) + 0.5 * r.gauss(),
        "cliff": lambda d, r: (1 + d if d > 0 else d) + 0.3 * r.gauss(),
        "student 2": lambda d, r: d + 0.2 * student(r, 2),
        "lognormal": lambda d, r: d + 0.2 * (r.lognormvariate(0, 1) - math.exp(0.5)),
        "growing noise": lambda d, r: d + 0.2 * math.exp(4 * d) * r.gauss(),
        "vanishing noise": lambda d, r: d + (0.01 + 2 * abs(d)) * r.gauss(),
        "rare event": lambda d, r: (r.random() < 0.02 * math.exp(4 * d)) - 0.02,
        "test power": _power,
    }
)


# A line under noise in which outliers and skew meet. Each noise has a mean of 0.


def _spikes(rng, rate, size):
    return size * ((rng.random() < rate) - rate)


def _lognormal(rng, sigma):
    return rng.lognormvariate(0, sigma) - math.exp(sigma**2 / 2)


def _lopsided_student(rng):
    t = student(rng, 2)
    return t + max(t, 0) / 2 - math.sqrt(2) / 4  # The mean of |t| is √2.


def _noisy_line(noise):
    return partial(_on_unit_range, lambda d, rng: d + noise(rng), roots=(0.3, 0.7))


LOPSIDED = {
    name: _noisy_line(noise)
    for name, noise in {
        "t(3), spikes in 0.3%": lambda r: 0.03 * student(r, 3) + _spikes(r, 0.003, -20),
        "t(1.5), spikes in 0.5%": lambda r: 0.01 * student(r, 1.5) + _spikes(r, 0.005, 20),
        "unequal spikes on both sides": lambda r: (
            r.gauss(0, 0.01) + _spikes(r, 0.004, 10) + _spikes(r, 0.012, -10)
        ),
        "5% wild, off centre": lambda r: (
            r.gauss(-0.015, 0.005) + (r.random() < 0.05) * r.gauss(0.3, 1)
        ),
        "skewed, outliers on both sides": lambda r: (
            0.1 * (r.expovariate(1) - 1) + (r.random() < 0.02) * r.choice([-2, 2])
        ),
        "t(2), wider above": lambda r: 0.05 * _lopsided_student(r),
        "lognormals 1.5 less 1": lambda r: 0.02 * (_lognormal(r, 1.5) - _lognormal(r, 1)),
        "lognormals 2 less 1.7": lambda r: 0.02 * (_lognormal(r, 2) - _lognormal(r, 1.7)),
        "lognormals 2 less 1.85": lambda r: 0.02 * (_lognormal(r, 2) - _lognormal(r, 1.85)),
    }.items()
}


# Generated problems have any shape, scale, range, place of the root and noise.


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
    "arctangent": lambda t, k: math.atan(10 ** (3 * k) * t + 2) - math.atan(2),
    "Gompertz": lambda t, k: math.exp(-math.exp(-40 * k * t)) - math.exp(-1),
    "ripples": lambda t, k: t + 0.9 * math.sin(50 * k * t) / (50 * k),
    "softplus": lambda t, k: math.log1p(math.exp(100 * k * t)) - math.log(2),
    "power": lambda t, k: _signed_power(t, 0.5 + 1.5 * k),
    "two steps": lambda t, k: expit(60 * k * t) + expit(60 * (t - 0.3)) - 0.5 - expit(-18),
}
JUMPS = {"jump": lambda t, k: t + (k if t > 0 else k - 1)}

# Each has mean 0 and a size near 1. It is given the mean of f, in units of the signal.
_NOISES = {
    "normal": lambda rng, mean: rng.gauss(),
    "uniform": lambda rng, mean: rng.uniform(-1.7, 1.7),
    "skewed": lambda rng, mean: rng.expovariate(1) - 1,
    "heavy": lambda rng, mean: student(rng, 3) / 1.7,
    "relative": lambda rng, mean: (1 + abs(mean)) * rng.gauss(),
}


def generated(seed, shapes=SHAPES, noise=(1e-9, 0.1)):
    """Return a problem whose noise lies between two shares of the signal; None is no noise.

    The signal is the distance from the target at the end where that is smaller.
    """
    rng = Random(seed)
    shape, kind, k = rng.choice(list(shapes)), rng.choice(list(_NOISES)), rng.uniform(0.02, 1)
    place = rng.uniform(0.05, 0.95) if rng.random() < 0.5 else 10 ** rng.uniform(-3, -1)
    place = rng.choice([place, 1 - place])
    width, height = 10 ** rng.uniform(-4, 6), rng.choice([-1, 1]) * 10 ** rng.uniform(-6, 6)
    lo = rng.choice([0, width * rng.uniform(-3, 3)])
    root, mirror = lo + place * width, rng.choice([-1, 1])

    def mean(x):
        return shapes[shape](mirror * (x - root) / width, k)

    signal = min(abs(mean(lo)), abs(mean(lo + width)))
    size = log_uniform(rng, *noise) if noise else 0
    target = rng.choice([0, height * rng.uniform(-3, 3)])

    def f(x):
        level = mean(x) / signal
        return target + height * (level + size * _NOISES[kind](rng, level))

    label = f"{shape}, k={k:.2f}, root at {place:.3g}, {kind} noise {size:.1g}"
    return Case(f, lo, lo + width, root, {"target": target}, label)


def averaged_bisection(case, calls):
    """Return the estimate of 30 halvings, each on the mean of as many calls as can be afforded."""
    repeats = max(calls // 30, 1)
    rising = case.f(case.hi) > case.f(case.lo)  # It is told the direction for nothing.
    left, right = case.lo, case.hi
    for _ in range(calls // repeats):
        middle = (left + right) / 2
        above = sum(case.f(middle) - case.options["target"] for _ in range(repeats)) > 0
        left, right = (left, middle) if above == rising else (middle, right)
    return (left + right) / 2


def against_bisection(case, calls):
    """Return the result, and its error over averaged bisection's. None counts as below rounding."""
    result, least = case.solve(maxfev=calls), math.ulp(case.root)
    ours, theirs = (abs(x - case.root) for x in (result.x, averaged_bisection(case, calls)))
    return result, max(ours, least) / max(theirs, least)


def extra_calls(case, halvings):
    """Count the calls beyond plain bisection's. A failure costs infinitely many."""
    xtol = (case.hi - case.lo) / 2 ** (halvings + 1)
    result = case.solve(maxfev=1000, xtol=xtol)
    solved = result.success and abs(result.x - case.root) <= xtol
    return result.nfev - 2 - halvings if solved else math.inf


# Calls from everyday use. Each function takes a NumPy generator and x.


def _fixed(value, lo, hi, root, **options):
    return lambda seed: Case(partial(value, np.random.default_rng(seed)), lo, hi, root, options)


def _t_test_power(rng, n):
    # There are two groups of n and an effect of 0.5. The critical value is to order 1/freedom.
    freedom, z = 2 * n - 2, NORMAL.inv_cdf(0.975)
    critical = z + (z**3 + z) / (4 * freedom)
    t = NormalDist(0.5 * math.sqrt(n / 2), math.sqrt(1 + critical**2 / (2 * freedom)))
    return rng.binomial(10_000, 1 - t.cdf(critical)) / 10_000


def _latency(rng, load):
    return 10_000 / (1000 - load) * rng.lognormal(-(0.3**2) / 2, 0.3)


def _payoff(rng, volatility):
    return max(100 * math.exp(volatility * rng.normal() - volatility**2 / 2) - 100, 0)


def _failure_rates(rng, stress):
    # Both designs hold at no stress and fail at a great one. They are equally good at 20.
    first, second = expit((stress - 20) / 2), expit((stress - 20) / 6)
    return rng.binomial(100, first) / 100 - rng.binomial(100, second) / 100


def _load_test(rng, load):
    # It never fails at 650, fails half the time at 800, and always fails at 900.
    return rng.random() < np.interp(load, [650, 800, 900], [0, 0.5, 1])


SAMPLE_SIZE = _fixed(_t_test_power, 2, 500, 64, target=0.8, integer=True)
LATENCY = _fixed(_latency, 100, 995, 800, target=50)
PRECISE = _fixed(lambda rng, x: x - 0.3 + 1e-6 * rng.normal(), 0, 1, 0.3)
MAJORITY = _fixed(lambda rng, p: float(rng.binomial(5, 3 * p) > 2) - p, 0, 0.3, 0.0727)
OPTION = _fixed(_payoff, 0.01, 5, 0.25, target=9.9476)
FADING = _fixed(_failure_rates, -100, 400, 20)
EXACT_WITH_SPIKES = _fixed(lambda rng, x: x + 10 * (rng.random() < 0.01), 0, 1, 0.3, target=0.4)
LOAD_TEST = _fixed(_load_test, 1, 5000, 800, target=0.5, integer=True)


def endless_load_test(seed):
    """Return a pass or fail whose chance rises from 0 to 1 around a load from 30 to 100,000."""
    rng = Random(seed)
    root, share, target = log_uniform(rng, 30, 1e5), rng.uniform(0.05, 0.4), rng.uniform(0.3, 0.7)
    loads = [root * (1 - share), root, root * (1 + share)]

    def fails(load):
        return rng.random() < np.interp(load, loads, [0, target, 1])

    return Case(fails, 1, math.inf, root, {"target": target, "y_range": (0, 1)})


def two_choices(seed):
    """Return a threshold at 75% right, with a guess rate of 1/2 and 2% lapses."""
    rng = np.random.default_rng(seed)
    root, width = rng.uniform(0.2, 0.8), 10 ** rng.uniform(-1.7, -1)
    shift = math.log(0.25 / 0.23)

    def is_right(x):
        return rng.random() < 0.5 + 0.48 * expit((x - root) / width + shift)

    return Case(is_right, 0, 1, root, {"target": 0.75})


def weighted_staircase(f, calls):
    """Go one step down when right, and three up when wrong. Early reversals halve the step."""
    x, step, previous, reversals, levels = 1.0, 0.1, True, 0, []
    for _ in range(calls):
        right = f(x)
        if right != previous:
            reversals += 1
            if reversals in (2, 4):
                step /= 2
        if reversals >= 4:
            levels.append(x)
        x, previous = min(max(x + (-step if right else 3 * step), 0), 1), right
    return np.mean(levels or [x])


def against_staircase(calls, seeds):
    """Return the median error on `two_choices`, over that of a weighted staircase."""
    theirs = [weighted_staircase(case.f, calls) - case.root for case in map(two_choices, seeds)]
    return np.median(errors(two_choices, seeds, maxfev=calls)) / np.median(np.abs(theirs))


# Generated simulations. Each model takes a NumPy generator, draws its parameters and its root, and
# returns a sampler of f, the mean of f and the root.


def _counts(rng):
    rate, power = 10 ** rng.uniform(-0.3, 2), rng.uniform(0.5, 3)

    def mean(x):
        return rate * x**power

    return lambda x: rng.poisson(mean(x)), mean, 1.0


def _proportions(rng):
    trials, slope = rng.choice([1, 1, 10, 100]), rng.uniform(2, 15)
    share = rng.choice([0.02, 0.1, 0.3, 0.5, 0.8, 0.95, 0.99])

    def mean(x):
        return expit(slope * (x - 1) + math.log(share / (1 - share)))

    return lambda x: rng.binomial(trials, mean(x)) / trials, mean, 1.0


def _lognormal_latency(rng):
    sigma, growth = rng.uniform(0.2, 1.2), rng.uniform(0.7, 3)

    def mean(x):
        return 20 * math.exp(growth * x)

    return lambda x: mean(x) * rng.lognormal(-(sigma**2) / 2, sigma), mean, 1.0


def _capped_latency(rng):
    timeout, power = rng.uniform(1.2, 6), rng.uniform(1, 3)

    def mean(x):
        return x**power * -math.expm1(-timeout / x**power)

    return lambda x: min(rng.exponential(x**power), timeout), mean, 1.0


def _overflow(rng):
    spread = rng.uniform(0.1, 0.5)
    capacity = 1 + spread * rng.uniform(-0.5, 1.3)

    def mean(x):
        z = (x - capacity) / spread
        return spread * (z * NORMAL.cdf(z) + NORMAL.pdf(z))

    return lambda x: max(rng.normal(x, spread) - capacity, 0), mean, 1.0


def _option_price(rng):
    strike, paths = rng.uniform(0.9, 1.15), rng.choice([1, 10, 100])

    def sample(v):
        return np.maximum(np.exp(v * rng.normal(size=paths) - v * v / 2) - strike, 0).mean()

    def black_scholes(v):
        d = -math.log(strike) / v + v / 2
        return NORMAL.cdf(d) - strike * NORMAL.cdf(d - v)

    return sample, black_scholes, rng.uniform(0.15, 0.4)


def _simulation(model, seed):
    rng = np.random.default_rng(seed)
    f, mean, root = model(rng)
    lo, hi = root * rng.uniform(0.05, 0.6), root * rng.uniform(1.4, 4)
    return Case(f, lo, hi, root, {"target": mean(root)})


SIMULATIONS = {
    "counts": partial(_simulation, _counts),
    "proportions": partial(_simulation, _proportions),
    "lognormal latency": partial(_simulation, _lognormal_latency),
    "capped latency": partial(_simulation, _capped_latency),
    "overflow loss": partial(_simulation, _overflow),
    "option price": partial(_simulation, _option_price),
}


# Kinds on which a search can lose its way.

LOUD_END = _fixed(lambda rng, x: x - 0.1 + 0.2 * math.exp(5 * (x - 0.1)) * rng.normal(), 0, 1, 0.1)


def loud_end(seed):
    """Return a line whose noise is 0.2 at the root, and grows 30 to 300 times across the range."""
    rng = Random(seed)
    near, growth = rng.uniform(0.08, 0.3), math.log(log_uniform(rng, 30, 300))
    mirror, sign = rng.choice([-1, 1]), rng.choice([-1, 1])
    root = near if mirror > 0 else 1 - near

    def f(x):
        d = mirror * (x - root)
        return sign * (d + 0.2 * math.exp(growth * d) * rng.gauss())

    return Case(f, 0, 1, root, {})


def crossing_rates(seed):
    """Return the difference of two failure rates, which fades to 0 at both ends of some decades."""
    rng = np.random.default_rng(seed)
    lo, hi = 10 ** rng.uniform(-7, -4), 10 ** rng.uniform(-1, 0)
    root = 10 ** rng.uniform(math.log10(lo) + 1.5, math.log10(hi) - 1)
    gentle = rng.uniform(2, 3)

    def difference(p):
        small, large = (-math.expm1(-0.3 * (p / root) ** power) for power in (gentle, gentle + 2))
        return (rng.binomial(100, large) - rng.binomial(100, small)) / 100

    return Case(difference, lo, hi, root, {})


def faint_crossing_rates(seed):
    """Return the same from few trials, where both rates may level off at 1/2 and stay noisy."""
    rng = np.random.default_rng(seed)
    lo, hi = 10 ** rng.uniform(-6, -4), 10 ** rng.uniform(-1, 0)
    root = hi * 10 ** rng.uniform(-2.5, -1)
    gentle, trials, ceiling = rng.uniform(2, 4), (1, 5, 25)[seed % 3], (0.5, 1)[seed % 2]

    def difference(p):
        rates = [ceiling * expit(slope * math.log(p / root)) for slope in (gentle, 3 * gentle)]
        small, large = rng.binomial(trials, rates)
        return (large - small) / trials

    return Case(difference, lo, hi, root, {})


def wait(search, f, workers, duration=lambda value: 1):
    """Return the simulated time until the search is done, where a call takes `duration(value)`."""
    log, now, running, queue, order = search.log, 0, [], deque(), count()
    while not search.done:
        while len(running) < min(workers, log.room()):
            if not queue:
                if not (batch := log.issue(workers - len(running))):
                    break
                points = batch.questions.listed(0, batch.missing)
                queue.extend((batch, *pair) for pair in enumerate(points))
            batch, offset, x = queue.popleft()
            value = float(f(x))
            heapq.heappush(running, (now + duration(value), next(order), batch, offset, value))
        now = running[0][0]
        while running and running[0][0] == now:
            *_, batch, offset, value = heapq.heappop(running)
            log.record(batch, offset, [value])
    return now


def gain_of_eight_workers(spread, runs, **goal):
    """Return their gain over one worker on x − 0.3 + 0.3·Z, when a call takes 1 to `spread`."""
    rng = Random(0)

    def f(x):
        return rng.gauss(x - 0.3, 0.3)

    def duration(value=None):
        return spread ** rng.random()

    serial_calls = sum(pba.find_root(f, 0, 1, **goal).nfev for _ in range(runs))
    serial_wait = sum(duration() for _ in range(serial_calls))
    return serial_wait / sum(
        wait(pba.RootSearch(0, 1, **goal), f, 8, duration) for _ in range(runs)
    )
