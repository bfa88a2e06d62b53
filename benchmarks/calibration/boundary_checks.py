"""Boundary fits: lost lines, the claimed error, the choice of smoothness, and workers."""

import math
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np

import pbaexact as pba
from benchmarks.calibration.boundaries import NOISE, above, wave, weierstrass
from benchmarks.harness import Row, at_least, at_most
from problems.clock import run_on_clock


def kink(*base):
    return 0.3 + abs(base[0] - 0.37) / 2


class Task(NamedTuple):
    surface: object
    dim: int
    budget: int
    noise: float = NOISE


def generated(seed):
    """One of ten kinds of boundary, with a random shape, dimension, noise and budget."""
    rng = np.random.default_rng([8, seed])
    axes = int(rng.choice([1, 1, 1, 2, 2, 3]))
    slant, centre = rng.dirichlet(np.ones(axes)), rng.uniform(0.15, 0.85, axes)
    speeds, phases = rng.normal(0, 4, (axes, 3)), rng.uniform(0, 7, 3)
    width, rough = rng.uniform(0.05, 0.3), weierstrass(rng.uniform(0.7, 3.5))
    shape = [
        lambda x, t: np.cos(x @ speeds + phases).mean(axis=1),
        lambda x, t: 2 * abs(t - centre[0]) - 0.8,
        lambda x, t: 1.5 * np.exp(-((x - centre) ** 2).mean(axis=1) / width**2) - 0.7,
        lambda x, t: 2 * np.sqrt(t) - 1,
        lambda x, t: 2.5 * (rough(*x.T[:2]) - 0.5),
        lambda x, t: np.minimum(2 * t - 1, centre[0] - 0.5),
        lambda x, t: 0.6 * (2 * t - 1) ** 3 + 0.3 * x[:, 0] * x[:, -1],
        lambda x, t: 2 / (1 + t / width) - 1,
        lambda x, t: np.tanh(3 * (t - centre[0]) / width),
        lambda x, t: 0.5 * (x[:, 0] > centre[0]) + 0.4 * t - 0.5,
    ][seed % 10]

    def surface(*base):
        x = np.column_stack(base)
        return 0.5 + 0.3 * shape(x, x @ slant)

    noise = float(rng.choice([0.02, 0.1, 0.1, 0.2]))
    capacity = math.log(2) + noise * math.log(noise) + (1 - noise) * math.log(1 - noise)
    nats = 10 ** rng.uniform(2.4, 3.6) * (2 if axes == 3 else 1)
    return Task(surface, axes + 1, round(nats / capacity), noise)


class Outcome(NamedTuple):
    fit: pba.Boundary
    mean: float
    worst: float


def outcome(task, seed, smoothness=None, true_noise=None):
    surface, dim, budget, noise = task
    oracle = pba.noisy(lambda x: x[:, -1] >= surface(*x[:, :-1].T), true_noise or noise, rng=seed)
    options = {"noise": noise, "budget": budget, "smoothness": smoothness}
    fit = pba.fit_boundary(oracle, dim, vectorized=True, **options)
    even = np.random.default_rng(0).random((3000, dim - 1))
    bases = np.vstack(
        [even, np.sin(np.pi / 2 * even) ** 4, np.cos(np.pi / 2 * even) ** 0.5, fit.nodes]
    )
    errors = np.abs(fit(bases) - surface(*bases.T))
    return Outcome(fit, errors[: len(even)].mean(), errors.max())


def percent(flags):
    return 100 * float(np.mean(list(flags)))


def lost_lines(dim, runs):
    fits = (outcome(Task(kink, dim, 3000), 1000 + seed, 1).fit for seed in range(runs))
    return percent(np.abs(fit.estimates - kink(*fit.nodes.T)).max() > 0.05 for fit in fits)


def regret(task):
    """The L1 error without `smoothness`, over that with the best of five."""
    ours, *fixed = (
        np.median([outcome(task, seed, smoothness).mean for seed in range(5)])
        for smoothness in (None, 1, 2, 3, 7, 14)
    )
    return ours / min(fixed)


def gain_from_workers(search, oracle, slowest):
    rng, times = np.random.default_rng(0), []

    def duration(answer):
        times.append(slowest ** rng.random())
        return times[-1]

    elapsed = run_on_clock(search, oracle, 8, duration)
    return sum(times) / elapsed


def bent(s, t):
    return min(Fraction(1, 5) + (s + t) / 3, Fraction(3, 5))


def mistakes():
    for dim in (2, 4):
        work = f"a kink in {dim} dimensions, 3,000 calls: of 600 runs, with a line off by 0.05"
        yield at_most(work, lost_lines(dim, 600), 0.5, "%")
    runs = [outcome(Task(wave, 2, 2000), seed, 3, true_noise=0.2) for seed in range(200)]
    wrong = percent(run.fit.success and run.worst > 0.05 for run in runs)
    yield at_most("a true noise of 0.2, 2,000 calls: of 200, successes off by 0.05", wrong, 5, "%")
    worst = max(outcome(Task(kink, 2, 3000), seed, 20).worst for seed in range(50))
    yield at_most("a kink at α = 20, 3,000 calls: the largest error in 50 runs", worst, 0.05)
    planes = (pba.fit_hyperplane(above(bent, s), 3, noise=NOISE, budget=1000) for s in range(100))
    wrong = percent(plane.success for plane in planes)
    yield at_most("a hyperplane fitted to a bent boundary: of 100, successes", wrong, 5, "%")


def claimed_errors():
    runs = [outcome(generated(seed), seed) for seed in range(400)]
    ratios = np.array([run.fit.error / run.worst for run in runs if run.fit.success])
    yield Row("400 generated boundaries: successes", f"{100 * len(ratios) / len(runs):.1f}%")
    yield at_least("… in which `error` bounds the largest error", percent(ratios >= 1), 95, "%")
    yield at_most("… `error` over the largest error: the median", np.median(ratios), 30, "×")
    yield Row("… nine in ten are below", f"{np.quantile(ratios, 0.9):.0f}×")


def regrets():
    ratios = [regret(generated(seed)) for seed in range(20)]
    work = "20 generated boundaries: L1 error without `smoothness`, over the best of five"
    yield Row(f"{work}: the median", f"{np.median(ratios):.2f}×")
    yield at_most("… the worst", max(ratios), 3, "×")


def workers():
    for slowest, times, target in (1, "equal times", 7), (10, "times from 1 to 10", 3.5):
        gain = gain_from_workers(
            pba.BoundarySearch(2, noise=NOISE, budget=3000), above(wave, 0), slowest
        )
        yield at_least(f"`fit_boundary`, 3,000 calls of {times}: 8 workers gain", gain, target, "×")
    for dim in (2, 4):
        oracle = partial(above, lambda *base: (3 + sum(base)) / 7, 0)
        alone = pba.fit_hyperplane(oracle(), dim, noise=NOISE, budget=3000)
        search = pba.HyperplaneSearch(dim, noise=NOISE, budget=3000)
        gain = gain_from_workers(search, oracle(), 1)
        yield at_least(f"`fit_hyperplane` in {dim} dimensions, equal times", gain, 7, "×")
        digits = math.log(search.result().error) / math.log(alone.error)
        yield Row("… its digits, over one worker's", f"{digits:.2f}")


def rows():
    for part in (mistakes, claimed_errors, regrets, workers):
        yield from part()
