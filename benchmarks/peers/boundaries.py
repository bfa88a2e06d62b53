"""`fit_boundary` against scikit-learn's classifiers, which get as many uniformly random labels."""

import math
import warnings

import numpy as np

from benchmarks.harness import Row
from problems.boundaries import Task, fitted, misses, weierstrass

BUDGETS = 1000, 10_000, 100_000


def our_error(task, smoothness):
    fits = (fitted(task, seed, smoothness=smoothness) for seed in range(5))
    return np.median([misses(fit, task.surface).mean() for fit in fits])


def best_classifier(task):
    """Return the least mislabelled volume, which is the mean error, and its classifier."""
    from sklearn import ensemble, neighbors, neural_network, svm

    surface, dim, budget, noise = task
    rng = np.random.default_rng(0)
    train, test = rng.random((budget, dim)), rng.random((40_000, dim))
    labels = (train[:, -1] >= surface(*train[:, :-1].T)) != (rng.random(budget) < noise)
    truth = test[:, -1] >= surface(*test[:, :-1].T)
    models = [
        ensemble.HistGradientBoostingClassifier(random_state=0),
        neighbors.KNeighborsClassifier(round(math.sqrt(budget) / 2) | 1),
        neural_network.MLPClassifier((64, 64), max_iter=3_000_000 // budget, random_state=0),
    ]
    if budget <= 10_000:  # The time of a support vector machine is worse than quadratic.
        models += [svm.SVC(C=C) for C in (1, 30)]
    with warnings.catch_warnings(action="ignore"):
        errors = [
            np.mean(model.fit(4 * train - 2, labels).predict(4 * test - 2) != truth)
            for model in models
        ]
    return min(errors), type(models[np.argmin(errors)]).__name__.removesuffix("Classifier")


def rows():
    for dim, smoothness in [(2, 0.6), (2, 1.5), (2, 2.5), (3, 1.5), (3, 2.5)]:
        tasks = [Task(weierstrass(smoothness), dim, budget) for budget in BUDGETS]
        errors = [our_error(task, smoothness) for task in tasks]
        slope = np.polyfit(np.log(BUDGETS), np.log(errors), 1)[0]
        yield Row(
            f"Weierstrass, α = {smoothness}, {dim} dimensions: 1,000, 10,000 and 100,000 calls",
            ", ".join(f"{error:.1e}" for error in errors) + f"; slope {slope:.2f}",
            f"slope {-smoothness / (dim - 1):.2f}, less a logarithm",
        )
        peers = map(best_classifier, tasks)
        yield Row(
            "… scikit-learn's best", ", ".join(f"{error:.1e} ({name})" for error, name in peers)
        )
