"""`study`: how the error falls, over replicated runs."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pbaexact._engine.pool import Workers, read_workers
from pbaexact._exact import rule
from pbaexact._exact.search import Search
from pbaexact._experiments import baselines, rates
from pbaexact._experiments.lies import NoiseFunction, VaryingNoise, read_any_true_noise
from pbaexact._experiments.oracles import Seed
from pbaexact._experiments.replicates import (
    MAX_ERRORS,
    Experiment,
    even_steps,
    read_root_or_uniform,
    seed_words,
)
from pbaexact._numbers.arrays import Floats, Indices
from pbaexact._numbers.backends import Backend
from pbaexact._numbers.parsing import Number, read_count
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.records import Record
from pbaexact._numbers.wording import argument, shown
from pbaexact._plots.canvas import Axes
from pbaexact._plots.convergence import draw_errors

METHODS = ("pba", "majority", "grid")
_MOST_STEPS = 1000
_MAX_CELLS = 1_000_000


@dataclass(frozen=True, repr=False, eq=False)
class Study(Record):
    """The result of `study`. Curves are base-10 logarithms, and rates are in nats per answer.

    Attributes
    ----------
    steps : ndarray
        The numbers of answers after which the error was recorded.
    log10_error : ndarray
        ``log10_error[i, j]`` is replicate i's error after ``steps[j]`` answers.
    mean, median : ndarray
        Of the errors at each step.
    rate, mean_rate : float
        Fitted to `median` and to `mean`.
    capacity, predicted_rate, breakdown_noise : float
        What theory gives; see each.
    noise, true_noise, backend, method, label
        What was studied.

    Examples
    --------
    >>> result = study("1/3", 0.1, 100, rng=0)
    >>> result.log10_error.shape, result.label
    ((20, 100), 'noise 0.1, exact')
    """

    noise: Rational
    true_noise: Rational | NoiseFunction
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
        """Two quantiles of `log10_error` at each step.

        Parameters
        ----------
        low, high : float, default 0.1 and 0.9
            Their levels.

        Returns
        -------
        (ndarray, ndarray)
        """
        lower, upper = np.quantile(self.log10_error, [low, high], axis=0, method="nearest")
        return lower, upper

    @property
    def mean_rate(self) -> float:
        return rates.fitted_rate(self.steps, self.mean)

    @property
    def predicted_rate(self) -> float:
        """Of the median error of probabilistic bisection, at a constant true noise; else nan."""
        if not isinstance(self.true_noise, Rational):
            return math.nan
        return rates.typical_rate(self.noise, self.true_noise)

    @property
    def breakdown_noise(self) -> float:
        """The true noise above which a search that declares `noise` loses the root."""
        return rates.breakdown_noise(self.noise)

    @property
    def label(self) -> str:
        parts = [f"noise {self.noise:g}"]
        if not isinstance(self.true_noise, Rational):
            name = getattr(self.true_noise, "__name__", "")
            parts.append(f"truly {name if name.isidentifier() else 'varying'}")
        elif self.true_noise != self.noise:
            parts.append(f"truly {self.true_noise:g}")
        return ", ".join([*parts, self.backend if self.method == "pba" else self.method])

    def plot(self, ax: Axes | None = None, **style: object) -> Axes:
        """Draw the mean, the median and the 10–90% band.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default those of a new figure. Pass the same axes to overlay studies.
        **style
            For the line of the mean, as in `Axes.plot`.

        Returns
        -------
        matplotlib Axes
        """
        style.setdefault("label", self.label)
        return draw_errors(self.steps, self.mean, self.median, self.band(), ax, **style)


def study(
    root: Number,
    noise: Number,
    n: Number,
    *,
    replicates: Number = 20,
    true_noise: Number | NoiseFunction | None = None,
    backend: str | Backend = "exact",
    method: str = "pba",
    votes: int | None = None,
    cells: int = 1000,
    rng: Seed = None,
    workers: Workers = 1,
    progress: bool = False,
) -> Study:
    """Replicated runs on [0, 1], with the error at up to 1,000 evenly spaced steps.

    A seed gives the same result for any `workers`, and the same lies to every backend and method.

    Parameters
    ----------
    root : number or "uniform"
        In [0, 1]. ``"uniform"`` draws a root for each replicate.
    noise : number
        The chance of a wrong answer that the search is given.
    n : int
        The number of answers in each run.
    replicates : int, default 20
        The number of runs. Runs times recorded steps may be at most 10^8.
    true_noise : number or function, optional
        The real chance, by default `noise`. ``true_noise(query, root)`` lets it vary: it gets two
        fractions, and gives a chance from 0 to 1.
    backend : str or Mpmath, default "exact"
        Where a fixed precision runs out, its last estimate stands.
    method : {"pba", "majority", "grid"}, default "pba"
        Probabilistic bisection, classical bisection by majority vote, or the algorithm of [1]_.
    votes : int, optional
        The answers for each halving under ``"majority"``, an odd number. By default the fewest
        with which nine runs in ten have no wrong majority.
    cells : int, default 1000
        The size of the grid under ``"grid"``.
    rng : optional
        Anything that `numpy.random.default_rng` takes.
    workers : int or Executor, default 1
        A count of processes, −1 for one on each core, or a `concurrent.futures.Executor`.
    progress : bool, default False
        Show a progress bar on standard error.

    Returns
    -------
    Study

    Raises
    ------
    ValueError
        If an argument is out of range, or `true_noise` gives something that is not a chance.

    References
    ----------
    .. [1] M. V. Burnashev and K. Sh. Zigangirov, "An interval estimation problem for controlled
       observations", Problemy Peredachi Informatsii 10(3), 1974.

    Examples
    --------
    >>> result = study("1/3", 0.1, 5000, rng=0)
    >>> round(result.rate, 2), round(result.capacity, 2)
    (0.37, 0.37)
    """
    point, model = read_root_or_uniform(root), Search(noise=noise, backend=backend)
    count = read_count(n, "n", 1, model.engine.limit)
    steps = even_steps(count, _MOST_STEPS)
    runs = read_count(replicates, "replicates", 1, MAX_ERRORS // len(steps))
    if method not in METHODS:
        raise ValueError(f"{argument('method', method)} is not one of {METHODS}")
    if votes is None:
        votes = baselines.enough_votes(float(model.noise), count) if method == "majority" else None
    elif method != "majority" or read_count(votes, "votes", 1, count) % 2 == 0:
        raise ValueError(f"votes={shown(votes)} must be odd, and needs method='majority'")
    chance = read_any_true_noise(true_noise, model.noise)
    experiment = Experiment(
        point,
        model.noise,
        chance,
        steps,
        seed_words(rng),
        model.backend,
        votes and read_count(votes, "votes"),
        read_count(cells, "cells", 2, _MAX_CELLS) if method == "grid" else None,
    )
    errors = experiment.run(runs, read_workers(workers), progress)
    given = chance.function if isinstance(chance, VaryingNoise) else chance
    return Study(model.noise, given, model.backend, method, steps, errors / math.log(10))
