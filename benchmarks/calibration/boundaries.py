"""Boundary fits: the true error, the reported one, and how often a success is wrong.

Errors are geometric means over the runs. A success is wrong if the fit misses by more than `error`
on a larger share of the base than its message leaves unproved. It is covered if `error` bounds
the largest miss in the whole box, which is not promised.
"""

import math
import re
from fractions import Fraction
from itertools import product

import numpy as np
from scipy.stats import gmean

import pbaexact as pba
from problems.boundaries import (
    KINDS,
    Task,
    above,
    bent_plane,
    fitted,
    generated,
    kink,
    misses,
    plane,
    saddle,
    wave,
    weierstrass,
    worst_miss,
)

RUNS_OF_A_KIND = 40


def proved_share(fit):
    return int(re.search(r"(\d+)% of the base", fit.message)[1]) / 100


def summary(runs):
    """Return the figures of pairs of a fit and its true surface."""
    mean_errors, worst_errors, ratios, shares = [], [], [], []
    wrong = 0
    for fit, surface in runs:
        errors = misses(fit, surface)
        worst = max(errors.max(), worst_miss(fit, surface), 1e-17)
        mean_errors.append(max(errors.mean(), 1e-17))
        worst_errors.append(worst)
        if fit.success:
            ratios.append(fit.error / worst)
            shares.append(proved_share(fit))
            if np.mean(errors <= fit.error) < shares[-1]:
                wrong += 1
    figures = {
        "mean error": gmean(mean_errors),
        "largest error": gmean(worst_errors),
        "successes, %": 100 * len(ratios) / len(mean_errors),
        "wrong successes": wrong,
    }
    if ratios:
        figures["error over largest error"] = gmean(ratios)
        figures["covered, %"] = 100 * np.mean(np.array(ratios) >= 1)
        figures["proved share, %"] = 100 * np.mean(shares)
    return figures


def generated_boundaries():
    everything = []
    for first, kind in enumerate(KINDS):
        seeds = range(first, RUNS_OF_A_KIND * len(KINDS), len(KINDS))
        tasks = {seed: generated(seed) for seed in seeds}
        runs = [(fitted(task, seed), task.surface) for seed, task in tasks.items()]
        everything += runs
        yield f"generated: {kind}", summary(runs)
    yield "generated: all", summary(everything)


def fixed_boundaries():
    for name, task, seeds, options in [
        ("wave, 300 calls", Task(wave, 2, 300), 30, {}),
        ("wave, 3,000 calls at noise 0.3", Task(wave, 2, 3000, 0.3), 10, {}),
        ("wave, 10,000 calls, smoothness 3", Task(wave, 2, 10_000), 10, {"smoothness": 3}),
        ("saddle, 30,000 calls, smoothness 3", Task(saddle, 3, 30_000), 5, {"smoothness": 3}),
        ("Weierstrass 1.5, 100,000 calls", Task(weierstrass(1.5), 2, 100_000), 3, {}),
        ("kink, 3,000 calls, smoothness 20", Task(kink, 2, 3000), 20, {"smoothness": 20}),
        ("kink in 4 dimensions, 3,000 calls", Task(kink, 4, 3000), 40, {"smoothness": 1}),
        ("kink in 7 dimensions, 10,000 calls", Task(kink, 7, 10_000), 5, {}),
        ("wave, noise 0.2 declared as 0.1", Task(wave, 2, 2000), 30, {"true_noise": 0.2}),
        ("wave, noise 0.15 declared as 0.1", Task(wave, 2, 2000), 30, {"true_noise": 0.15}),
    ]:
        yield name, summary((fitted(task, seed, **options), task.surface) for seed in range(seeds))


def digits(error):
    error = max(Fraction(error), Fraction(1, 10**9999))
    return math.log10(error.denominator) - math.log10(error.numerator)


def plane_summary(dim, budget, noise, steepness, runs):
    true_digits, reported_digits = [], []
    wrong = 0
    for seed in range(runs):
        rng = np.random.default_rng([dim, seed])
        slopes = [Fraction(int(k) * steepness, 997 * dim) for k in rng.integers(-900, 900, dim - 1)]
        surface = plane(*slopes, Fraction(499, 997) - sum(slopes) / 2)
        fit = pba.fit_hyperplane(above(surface, noise, seed), dim, noise=noise, budget=budget)
        corners = list(product((Fraction(0), Fraction(1)), repeat=dim - 1))
        worst = max(abs(fit(corners) - [surface(*corner) for corner in corners]))
        true_digits.append(digits(worst))
        if fit.success:
            reported_digits.append(digits(fit.error))
            if worst > fit.error:
                wrong += 1
    return {
        "correct digits": np.mean(true_digits),
        "reported digits": np.mean(reported_digits),
        "successes, %": 100 * len(reported_digits) / runs,
        "wrong successes": wrong,
    }


def hyperplanes():
    for dim, budget, noise, steepness, runs in [
        (2, 400, 0.1, 1, 40),
        (2, 3000, 0.3, 1, 10),
        (3, 1000, 0.02, 1, 20),
        (4, 30_000, 0.1, 1, 2),
        (8, 5000, 0.1, 1, 5),
        (3, 2000, 0.1, 20, 20),
    ]:
        name = "steep hyperplane" if steepness > 1 else "hyperplane"
        figures = plane_summary(dim, budget, noise, steepness, runs)
        yield f"{name} in {dim} dimensions, {budget:,} calls at noise {noise}", figures
    oracles = (above(bent_plane, rng=seed) for seed in range(30))
    fits = [pba.fit_hyperplane(oracle, 3, noise=0.1, budget=1000) for oracle in oracles]
    yield "a hyperplane for a bent boundary", {"wrong successes": sum(fit.success for fit in fits)}


def figures():
    yield from generated_boundaries()
    yield from fixed_boundaries()
    yield from hyperplanes()
