"""Boundary fits: accuracy, its rate against the budget, and scikit-learn on random labels."""

import math
import warnings
from fractions import Fraction

import numpy as np

import pbaexact as pba
from benchmarks.harness import Row, at_least, at_most

NOISE = 0.1


def wave(t):
    return 0.5 + 0.25 * np.sin(2 * np.pi * t) + 0.1 * t


def saddle(s, t):
    return 0.5 + 0.2 * np.sin(np.pi * s) * np.cos(np.pi * t) + 0.1 * s * t


def weierstrass(smoothness):
    """Its Hölder exponent is `smoothness` everywhere, for any that is not a whole number."""
    octaves = np.arange(math.ceil(30 / smoothness))
    sizes, phases = 2.0 ** (-smoothness * octaves), np.random.default_rng(1).uniform(0, 7, (2, 99))
    sizes *= 0.2 / sizes.sum()

    def surface(*base):
        waves = (
            np.multiply.outer(t, 3 * 2.0**octaves) + phases[i, octaves] for i, t in enumerate(base)
        )
        return 0.5 + sum(np.cos(angles) @ sizes for angles in waves)

    return surface


def above(surface, seed):
    heights = {}

    def truth(x):
        if (base := tuple(x[:-1])) not in heights:
            heights[base] = surface(*base)
        return bool(x[-1] >= heights[base])

    return pba.noisy(truth, NOISE, rng=seed)


def median_error(surface, dim, smoothness, budget, seeds=9):
    bases = np.random.default_rng(0).random((20_000, dim - 1))
    options = {"noise": NOISE, "budget": budget, "smoothness": smoothness}
    fits = (pba.fit_boundary(above(surface, seed), dim, **options) for seed in range(seeds))
    truth = surface(*bases.T)
    return float(np.median([np.abs(fit(bases) - truth).mean() for fit in fits]))


def best_classifier(surface, dim, budget):
    """The least volume that is labelled wrongly, which is the L1 error, and who reached it."""
    from sklearn import ensemble, neighbors, neural_network, svm

    rng = np.random.default_rng(0)
    train, test = rng.random((budget, dim)), rng.random((40_000, dim))
    labels = (train[:, -1] >= surface(*train[:, :-1].T)) != (rng.random(budget) < NOISE)
    truth = test[:, -1] >= surface(*test[:, :-1].T)
    models = [
        ensemble.HistGradientBoostingClassifier(random_state=0),
        neighbors.KNeighborsClassifier(round(math.sqrt(budget) / 2) | 1),
        neural_network.MLPClassifier((64, 64), max_iter=3_000_000 // budget, random_state=0),
    ]
    if budget <= 10_000:  # its time is worse than quadratic
        models += [svm.SVC(C=C) for C in (1, 30)]
    with warnings.catch_warnings(action="ignore"):
        errors = [
            np.mean(m.fit(4 * train - 2, labels).predict(4 * test - 2) != truth) for m in models
        ]
    return min(errors), type(models[np.argmin(errors)]).__name__.removesuffix("Classifier")


def hyperplane_digits(seed):
    terms = Fraction(1, 7), Fraction(-1, 5), Fraction(2, 9), Fraction(1, 3)
    oracle = above(lambda *base: sum(a * x for a, x in zip(terms, (*base, 1), strict=True)), seed)
    fit = pba.fit_hyperplane(oracle, 4, noise=NOISE, budget=30_000)
    worst = max(abs(a - b) for a, b in zip((*fit.coefficients, fit.intercept), terms, strict=True))
    return math.log10(worst.denominator) - math.log10(worst.numerator)


def rows():
    yield at_most(
        "sine wave, α = 3, 10,000 calls: L1 error", median_error(wave, 2, 3, 10_000, 21), 1e-7
    )
    yield at_most(
        "saddle in three dimensions, α = 3, 30,000 calls", median_error(saddle, 3, 3, 30_000), 5e-6
    )
    digits = np.median([hyperplane_digits(seed) for seed in range(5)])
    yield at_least(
        "hyperplane in four dimensions, 30,000 calls: correct digits", round(digits), 1000
    )

    budgets = [1000, 10_000, 100_000]
    for dim, smoothness in [(2, 0.6), (2, 1.5), (2, 2.5), (3, 1.5), (3, 2.5)]:
        surface = weierstrass(smoothness)
        errors = [median_error(surface, dim, smoothness, budget, 5) for budget in budgets]
        slope = np.polyfit(np.log(budgets), np.log(errors), 1)[0]
        yield Row(
            f"Weierstrass, α = {smoothness}, {dim} dimensions: 1,000, 10,000 and 100,000 calls",
            ", ".join(f"{error:.1e}" for error in errors) + f"; slope {slope:.2f}",
            f"slope {-smoothness / (dim - 1):.2f}, less a logarithm",
        )
        peers = [best_classifier(surface, dim, budget) for budget in budgets]
        yield Row(
            "… scikit-learn's best", ", ".join(f"{error:.1e} ({name})" for error, name in peers)
        )
