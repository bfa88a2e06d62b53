"""`study`: how the error falls, over replicated runs."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from pbaexact._experiments import baselines, rates
from pbaexact._experiments.error_curves import Indices
from pbaexact._experiments.rates import Floats
from pbaexact._experiments.replicates import (
    MAX_ERRORS,
    Experiment,
    entropy,
    even_steps,
    read_root_or_uniform,
)
from pbaexact._experiments.simulation import read_true_noise
from pbaexact._numbers.backends import Backend
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.reading import Number, read_count, shown
from pbaexact._numbers.records import Record
from pbaexact._plots.convergence import draw_errors
from pbaexact._posterior import rule
from pbaexact._search.search import Search
from pbaexact._workers.pool import Workers, read_workers

METHODS = ("pba", "majority", "grid")
_MOST_STEPS = 1000
_MAX_CELLS = 1_000_000


@dataclass(frozen=True, repr=False, eq=False)
class Study(Record):
    """`log10_error[i, j]` is replicate i's error after `steps[j]` answers.

    Curves are base-10 logarithms, and rates are in nats per answer.
    """

    noise: Rational
    true_noise: Rational
    backend: str
    method: str
    steps: Indices = field(repr=False)
    log10_error: Floats = field(repr=False)
    rate: float = field(init=False)  # fitted to the median error
    capacity: float = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "rate", rates.fitted_rate(self.steps, self.median))
        object.__setattr__(self, "capacity", rule.capacity(self.noise))

    @cached_property
    def mean(self) -> Floats:
        """log10 of the mean error. Rare runs rule the true mean: see `estimate_error`."""
        return rates.log10_mean(self.log10_error)

    @cached_property
    def median(self) -> Floats:
        return np.asarray(np.median(self.log10_error, axis=0))

    def band(self, low: float = 0.1, high: float = 0.9) -> tuple[Floats, Floats]:
        """Two quantiles of `log10_error` at each step."""
        lower, upper = np.quantile(self.log10_error, [low, high], axis=0, method="nearest")
        return lower, upper

    @property
    def mean_rate(self) -> float:
        return rates.fitted_rate(self.steps, self.mean)

    @property
    def predicted_rate(self) -> float:
        """Of the median error of probabilistic bisection, at the true noise."""
        return rates.typical_rate(self.noise, self.true_noise)

    @property
    def breakdown_noise(self) -> float:
        """The true noise above which a search that declares `noise` loses the root."""
        return rates.breakdown_noise(self.noise)

    @property
    def label(self) -> str:
        parts = [f"noise {self.noise:g}"]
        if self.true_noise != self.noise:
            parts.append(f"truly {self.true_noise:g}")
        return ", ".join([*parts, self.backend if self.method == "pba" else self.method])

    def plot(self, ax: Any = None, **style: Any) -> Any:
        """Draw the mean, the median and the 10–90% band. Pass `ax` to add to other studies."""
        style.setdefault("label", self.label)
        return draw_errors(self.steps, self.mean, self.median, self.band(), ax, **style)


def study(
    root: Number,
    noise: Number,
    n: int,
    *,
    replicates: int = 20,
    true_noise: Number | None = None,
    backend: str | Backend = "exact",
    method: str = "pba",
    votes: int | None = None,
    cells: int = 1000,
    rng: Any = None,
    workers: Workers = 1,
    progress: bool = False,
) -> Study:
    """Replicated runs on [0, 1], with the error at up to 1,000 evenly spaced steps.

    A seed gives the same result for any `workers`, and the same lies to every backend and method.
    `root="uniform"` draws a root for each replicate. `method="majority"` is classical bisection
    with `votes` answers a halving; `method="grid"` is Burnashev and Zigangirov's, on `cells` cells.

    >>> result = study("1/3", 0.1, 5000, rng=0)
    >>> round(result.rate, 2), round(result.capacity, 2)
    (0.37, 0.37)
    """
    point, model = read_root_or_uniform(root), Search(noise=noise, backend=backend)
    count = read_count(n, "n", 1, model.engine.limit)
    steps = even_steps(count, _MOST_STEPS)
    runs = read_count(replicates, "replicates", 1, MAX_ERRORS // len(steps))
    if method not in METHODS:
        raise ValueError(f"method={shown(method)} is not one of {METHODS}")
    if votes is None:
        votes = baselines.enough_votes(float(model.noise), count) if method == "majority" else None
    elif method != "majority" or read_count(votes, "votes", 1, count) % 2 == 0:
        raise ValueError(f"votes={shown(votes)} must be odd, and needs method='majority'")
    experiment = Experiment(
        point,
        model.noise,
        read_true_noise(true_noise, model.noise),
        steps,
        entropy(rng),
        model.backend,
        votes and read_count(votes, "votes"),
        read_count(cells, "cells", 2, _MAX_CELLS) if method == "grid" else None,
    )
    errors = experiment.run(runs, read_workers(workers), progress)
    return Study(
        model.noise, experiment.true_noise, model.backend, method, steps, errors / math.log(10)
    )
