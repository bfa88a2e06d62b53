"""`study`: how the error falls, over replicated runs."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

import numpy as np

from pbaexact._engine.pool import Workers
from pbaexact._exact.engine import Engine, GivenNoise, read_engine
from pbaexact._exact.priors import PriorLike
from pbaexact._exact.rule import Noise, as_pair
from pbaexact._experiments import rates
from pbaexact._experiments.oracles import NoiseFunction, Seed, TrueNoise, read_true_noise
from pbaexact._experiments.replicates import (
    even_steps,
    read_root_or_uniform,
    run_replicates,
    seed_words,
)
from pbaexact._experiments.runs import Experiment, OracleMaker, enough_votes
from pbaexact._experiments.simulation import Policy, most_bits_resolved
from pbaexact._numbers.arrays import Floats, Indices
from pbaexact._numbers.backends import Backend
from pbaexact._numbers.parsing import Number, read_count, require_callable
from pbaexact._numbers.records import Record
from pbaexact._numbers.wording import argument
from pbaexact._plots.canvas import Axes
from pbaexact._plots.convergence import draw_errors

METHODS = ("pba", "majority", "grid")
MAX_ERRORS = 100_000_000  # This limits the replicates times the recorded steps.
MAX_CELLS = 1_000_000
_MOST_STEPS = 1000
_BATCH_ANSWERS = 20_000  # A worker's task has about so many answers, which outweighs sending it.


def _fitted_rate(steps: Indices, log10_error: Floats) -> float:
    """Return minus the least-squares slope of ln(error). An error of exactly 0 is left out."""
    finite = np.isfinite(log10_error)
    x, y = steps[finite], log10_error[finite]
    if len(x) < 2:
        return math.nan
    centred = x - x.mean()
    return float(-math.log(10) * (centred @ y) / (centred @ centred))


def _noise_label(noise: Noise) -> str:
    return f"({noise[0]:g}, {noise[1]:g})" if isinstance(noise, tuple) else f"{noise:g}"


def _function_label(function: object, default: str) -> str:
    name = getattr(function, "__name__", "")
    return name if name.isidentifier() else default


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
    noise, true_noise, backend, method, oracle, policy, label
        What was studied. With an `oracle`, `true_noise` is None.

    Examples
    --------
    >>> result = study("1/3", 0.1, 100, rng=0)
    >>> result.log10_error.shape, result.label
    ((20, 100), 'noise 0.1, exact')
    """

    noise: Noise
    true_noise: TrueNoise | None
    backend: str
    method: str
    steps: Indices = field(repr=False)
    log10_error: Floats = field(repr=False)
    oracle: OracleMaker | None = field(default=None, repr=False)
    policy: Policy | None = field(default=None, repr=False)
    rate: float = field(init=False)
    capacity: float = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "rate", _fitted_rate(self.steps, self.median))
        object.__setattr__(self, "capacity", rates.capacity(self.noise))

    @cached_property
    def mean(self) -> Floats:
        """The mean of these runs. Rare runs dominate the true mean: see `estimate_error`."""
        # The errors may be too small for floats, so they are added as logarithms.
        log_total = np.logaddexp.reduce(self.log10_error * math.log(10), axis=0)
        return np.asarray((log_total - math.log(len(self.log10_error))) / math.log(10))

    @cached_property
    def median(self) -> Floats:
        return np.asarray(np.median(self.log10_error, axis=0))

    def band(self, low: float = 0.1, high: float = 0.9) -> tuple[Floats, Floats]:
        """Return two quantiles of `log10_error` at each step.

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
        return _fitted_rate(self.steps, self.mean)

    @property
    def predicted_rate(self) -> float:
        """The rate of the median error for queries at the median, or NaN where none is known."""
        if self.true_noise is None or callable(self.true_noise) or self.policy is not None:
            return math.nan
        return rates.typical_rate(self.noise, self.true_noise)

    @property
    def breakdown_noise(self) -> float:
        """The true noise above which a search that declares one `noise` loses the root."""
        return rates.breakdown_noise(self.noise)

    @property
    def label(self) -> str:
        parts = [f"noise {_noise_label(self.noise)}"]
        if self.true_noise is None:
            parts.append(f"oracle {_function_label(self.oracle, 'given')}")
        elif callable(self.true_noise):
            parts.append(f"truly {_function_label(self.true_noise, 'varying')}")
        elif as_pair(self.true_noise) != as_pair(self.noise):
            parts.append(f"truly {_noise_label(self.true_noise)}")
        if self.policy is not None:
            parts.append(f"policy {_function_label(self.policy, 'given')}")
        parts.append(self.backend if self.method == "pba" else self.method)
        return ", ".join(parts)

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


def _require_arguments(function: object, name: str, arguments: list[str], task: str) -> None:
    require_callable(function, name)
    try:
        signature = inspect.signature(cast(Callable[..., object], function))
    except ValueError:  # Some built-in functions have none.
        return
    try:
        signature.bind(*arguments)
    except TypeError:
        raise TypeError(f"{name} must take ({', '.join(arguments)}) and {task}") from None


def _check_variant(
    method: str, blank: Engine, true_noise: object, oracle: object, policy: object
) -> None:
    if method not in METHODS:
        raise ValueError(f"{argument('method', method)} is not one of {METHODS}")
    if oracle is not None:
        _require_arguments(oracle, "oracle", ["root", "rng"], "make one run's oracle")
        if true_noise is not None:
            raise ValueError("give oracle or true_noise, not both: an oracle makes its own errors")
    if policy is not None:
        _require_arguments(policy, "policy", ["search"], "give the next query")
        if method != "pba":
            raise ValueError(f"{argument('method', method)} chooses its own queries; drop policy")
    if method == "grid" and not blank.prior.uniform:
        raise ValueError(f"{argument('method', method)} takes no prior")


def _read_votes(votes: int | None, method: str, noise: Noise, count: int) -> int | None:
    if votes is None:
        return enough_votes(noise, count) if method == "majority" else None
    number = read_count(votes, "votes", 1, count)
    if method != "majority" or number % 2 == 0:
        raise ValueError(
            f"{argument('votes', votes)} must be odd, and needs {argument('method', 'majority')}"
        )
    return number


def study(
    root: Number,
    noise: GivenNoise,
    n: Number,
    *,
    replicates: Number = 20,
    true_noise: GivenNoise | NoiseFunction | None = None,
    oracle: OracleMaker | None = None,
    policy: Policy | None = None,
    lo: Number = 0,
    hi: Number = 1,
    prior: PriorLike = None,
    backend: str | Backend = "exact",
    method: str = "pba",
    votes: int | None = None,
    cells: int = 1000,
    rng: Seed = None,
    workers: Workers = 1,
    progress: bool = False,
) -> Study:
    """Make replicated runs, and record the error at up to 1,000 evenly spaced steps.

    A seed gives the same result for any `workers`, and the same lies to every backend and method.

    Parameters
    ----------
    root : number or "uniform"
        A point of the range, as for `simulate`. ``"uniform"`` draws a root for each replicate,
        uniformly on the range whatever the prior.
    noise : number or pair
        The noise that the search is given.
    n : int
        The number of answers in each run.
    replicates : int, default 20
        The number of runs. Runs times recorded steps may be at most 10^8.
    true_noise : number, pair or function, optional
        The real noise, by default `noise`. ``true_noise(query, root)`` lets it vary: it gets two
        fractions, and gives a chance from 0 to 1.
    oracle : function, optional
        ``oracle(root, rng)`` makes each run's own oracle, which may remember its past. That takes
        a query, and gives an answer, or ``(answer, noise)`` to tell the search that noise.
    policy : function, optional
        ``policy(search)`` gives the next query, in place of the median. The estimate whose error
        is recorded is still the median.
    lo, hi, prior
        As for `Search`.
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
    if callable(noise):
        raise TypeError(
            "noise must be a number or a pair. To vary the real noise, give true_noise a function; "
            "to tell the search too, give an oracle that returns (answer, noise)"
        )
    blank = read_engine(lo, hi, noise, backend, prior)
    count = read_count(n, "n", 1, blank.limit)
    steps = even_steps(count, _MOST_STEPS)
    runs = read_count(replicates, "replicates", 1, MAX_ERRORS // len(steps))
    _check_variant(method, blank, true_noise, oracle, policy)
    real_noise = read_true_noise(true_noise, blank.noise)
    bits = most_bits_resolved(blank, count)
    if oracle is not None or policy is not None or method != "pba":
        bits += count  # Other noises and other queries may gain up to a bit with each answer.
    experiment = Experiment(
        blank=blank,
        root=read_root_or_uniform(root, blank, bits),
        true_noise=real_noise,
        steps=steps,
        seed=seed_words(rng),
        oracle=oracle,
        policy=policy,
        votes=_read_votes(votes, method, blank.noise, count),
        cells=read_count(cells, "cells", 2, MAX_CELLS) if method == "grid" else None,
    )
    log_errors = run_replicates(experiment.errors, runs, _BATCH_ANSWERS // count, workers, progress)
    return Study(
        noise=blank.noise,
        true_noise=real_noise if oracle is None else None,
        backend=str(blank.backend),
        method=method,
        steps=steps,
        log10_error=log_errors / math.log(10),
        oracle=oracle,
        policy=policy,
    )
