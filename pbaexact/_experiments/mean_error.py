"""The mean error of a long run, by importance sampling.

Let S be ln(density at the root), a random walk that the lies alone decide. The error is about
exp(−max S), so its mean is ruled by runs in which S stays just below 0 to the end. Lies are drawn
to make such runs: at the breakdown noise, where S has no drift, plus the pull of a Brownian
excursion. Each run is then weighted by its exact likelihood ratio, so the estimate is unbiased.
"""

import math
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial

import numpy as np

from pbaexact._engine.pool import Workers, read_workers, run_tasks
from pbaexact._engine.progress import progress_bar
from pbaexact._exact import rule
from pbaexact._exact.search import Search
from pbaexact._exact.weights import integer_weights
from pbaexact._experiments import rates
from pbaexact._experiments.bound import error_bound
from pbaexact._experiments.error_curves import log_errors
from pbaexact._experiments.oracles import Seed
from pbaexact._experiments.replicates import (
    batches,
    drawn_root,
    even_steps,
    read_root_or_uniform,
    seed_words,
)
from pbaexact._experiments.studies import study
from pbaexact._numbers.arrays import Flags, Floats
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.parsing import Number, read_count, read_number
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.records import Record
from pbaexact._plots.canvas import Axes
from pbaexact._plots.convergence import draw_mean_error

MAX_STEPS = 1_000_000
_BATCH_ANSWERS = 1_000_000


@dataclass(frozen=True, repr=False)
class ErrorEstimate(Record):
    """The result of `estimate_error`.

    Attributes
    ----------
    mean, standard_error : Fraction
        The estimate of the mean error, and its own error. Either may be too small for a float.
    root, noise, n
        As given.

    Examples
    --------
    >>> estimate = estimate_error("1/3", 0.1, 10, rng=0)
    >>> estimate.standard_error < estimate.mean / 10
    True
    """

    root: Rational | str
    noise: Rational
    n: int
    mean: Rational = field(repr=False)
    standard_error: Rational = field(repr=False)

    def __repr__(self) -> str:
        return f"ErrorEstimate(mean={self.mean:.3e}, standard_error={self.standard_error:.1e})"

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the typical error, the mean error and the proved bound, up to `n` answers.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default those of a new figure.

        Returns
        -------
        matplotlib Axes
        """
        steps = even_steps(self.n, 8)
        earlier = [
            estimate_error(self.root, self.noise, n, replicates=200, rng=0) for n in steps[:-1]
        ]
        means = np.array([log_abs(estimate.mean) for estimate in [*earlier, self]]) / math.log(10)
        typical, bound = study(self.root, self.noise, self.n, rng=0), error_bound(self.noise)
        proved = (math.log(bound.prefactor) - bound.rate * typical.steps) / math.log(10)
        return draw_mean_error(
            typical.steps, typical.median, proved, (steps, means), float(self.noise), ax
        )


def _unlucky_lies(noise: Rational, draws: Floats) -> tuple[Flags, Floats]:
    """Lies by step and run, from uniform draws, and ln of each run's weight."""
    gain, loss = map(log_abs, rule.factors(1, noise))
    tilted, swing = rates.breakdown_noise(noise), gain - loss
    log_odds, variance = math.log(tilted / (1 - tilted)), -gain * loss
    tilt = 1 + log_odds / swing  # a pull of this much takes the lies back to the declared noise
    cushion = 1 / (1 - tilt) + math.sqrt(variance)
    lies = np.empty(draws.shape, bool)
    below_peak, log_chance = np.zeros(draws.shape[1]), np.zeros(draws.shape[1])
    for step, draw in enumerate(draws):
        homeward = np.minimum(below_peak / (variance * (len(draws) - step)), tilt)
        chance = 1 / (1 + np.exp(-log_odds - swing * (1 / (below_peak + cushion) - homeward)))
        lies[step] = lie = draw < chance
        log_chance += np.log(np.where(lie, chance, 1 - chance))
        below_peak = np.maximum(0, below_peak - np.where(lie, loss, gain))
    return lies, len(draws) * log_abs(1 - noise) - swing * lies.sum(axis=0) - log_chance


def _log_terms(
    root: Rational | None, noise: Rational, n: int, seed: list[int], batch: range
) -> Floats:
    generator = np.random.default_rng([*seed, batch.start])
    lies, log_weights = _unlucky_lies(noise, generator.random((n, len(batch))))
    runs = [(drawn_root(root, n, generator), column.tobytes()) for column in lies.T]
    return log_weights + log_errors(runs, integer_weights(noise), np.array([n]))[0][:, 0]


def estimate_error(
    root: Number,
    noise: Number,
    n: int,
    *,
    replicates: int = 2000,
    rng: Seed = None,
    workers: Workers = 1,
    progress: bool = False,
) -> ErrorEstimate:
    """An unbiased estimate of E|X_{n+1} − root| on [0, 1], with its standard error.

    Plain replicates miss the rare runs that rule this mean. So lies are drawn more often than
    `noise` says, and each run is weighted by its likelihood ratio.

    Parameters
    ----------
    root : number or "uniform"
        In [0, 1]. ``"uniform"`` draws a root for each replicate.
    noise : number
        The chance of a wrong answer, above 0.
    n : int
        The number of answers, at most 10^6.
    replicates : int, default 2000
        The number of runs.
    rng : optional
        Anything that `numpy.random.default_rng` takes.
    workers : int or Executor, default 1
        A count of processes, −1 for one on each core, or a `concurrent.futures.Executor`.
    progress : bool, default False
        Show a progress bar on standard error.

    Returns
    -------
    ErrorEstimate

    Raises
    ------
    ValueError
        If an argument is out of range.

    Examples
    --------
    >>> f"{estimate_error('1/3', 0.1, 100, rng=0).mean:.0e}"
    '6e-08'
    """
    point, chance = read_root_or_uniform(root), Search(noise=noise).noise
    if not chance:
        raise ValueError("at noise=0 every run is the same: simulate gives its error")
    count, runs = read_count(n, "n", 1, MAX_STEPS), read_count(replicates, "replicates", 2)
    job = partial(_log_terms, point, chance, count, seed_words(rng))
    tasks, pool = batches(runs, _BATCH_ANSWERS // count), read_workers(workers)
    with progress_bar(progress, runs, "runs") as advance:
        logs = np.concatenate(run_tasks(job, tasks, pool, lambda done: advance(len(done))))
    exponent = math.floor(logs.max() / math.log(10)) if np.isfinite(logs).any() else 0
    terms = np.exp(logs - exponent * math.log(10))
    mean, spread = (
        read_number(Decimal(f"{value:.12f}e{exponent}"), "mean")
        for value in (terms.mean(), terms.std(ddof=1) / math.sqrt(runs))
    )
    return ErrorEstimate("uniform" if point is None else point, chance, count, mean, spread)
