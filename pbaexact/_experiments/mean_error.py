"""The mean error of a long run, by importance sampling.

Let S be ln(density at the root), a random walk that the lies alone decide. The error is about
exp(−max S), so its mean is ruled by runs in which S stays just below 0 to the end. Lies are drawn
to make such runs: at the breakdown noise, where S has no drift, plus the pull of a Brownian
excursion. Each run is then weighted by its exact likelihood ratio, so the estimate is unbiased.

That holds while the true noise is between two limits. Above the breakdown noise no rare run is
needed. Far below the declared noise such runs are too rare to matter, and the mean is that of
exp(−S) at the end, for which the best lies come with a constant chance.
"""

import math
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial

import numpy as np

from pbaexact._engine.pool import Workers, read_workers, run_tasks
from pbaexact._engine.progress import progress_bar
from pbaexact._exact import rule
from pbaexact._exact.engine import read_engine
from pbaexact._experiments import rates
from pbaexact._experiments.bound import error_bound
from pbaexact._experiments.error_curves import log_errors
from pbaexact._experiments.oracles import Seed
from pbaexact._experiments.replicates import (
    batches,
    even_steps,
    read_root_or_uniform,
    seed_words,
    uniform_root,
)
from pbaexact._experiments.simulation import most_bits_resolved
from pbaexact._experiments.studies import study
from pbaexact._numbers.arrays import Flags, Floats
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.parsing import Number, is_pair, read_count, read_noise, read_number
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
    root, noise, true_noise, n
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
    true_noise: Rational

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
        run = self.root, self.noise
        steps = even_steps(self.n, 8)
        earlier = [
            estimate_error(*run, n, true_noise=self.true_noise, replicates=200, rng=0)
            for n in steps[:-1]
        ]
        means = np.array([log_abs(estimate.mean) for estimate in [*earlier, self]]) / math.log(10)
        typical = study(*run, self.n, true_noise=self.true_noise, rng=0)
        proved = None
        if self.true_noise < rates.breakdown_noise(self.noise):
            bound = error_bound(self.noise, true_noise=self.true_noise)
            proved = (math.log(bound.prefactor) - bound.rate * typical.steps) / math.log(10)
        return draw_mean_error(
            typical.steps, typical.median, proved, (steps, means), float(self.noise), ax
        )


def _unlucky_lies(noise: Rational, true_noise: Rational, draws: Floats) -> tuple[Flags, Floats]:
    """Turn uniform draws into lies by step and run. Return them, and ln of each run's weight."""
    gain, loss = map(log_abs, rule.factors(1, noise))
    swing, variance = gain - loss, -gain * loss
    log_wrong, log_right = log_abs(true_noise), log_abs(1 - true_noise)
    true_log_odds = log_wrong - log_right
    driftless_log_odds = math.log(gain / -loss)
    # Weighting runs by exp(−tilt·S) takes the true noise to the breakdown noise.
    tilt = (driftless_log_odds - true_log_odds) / swing
    step_count, run_count = draws.shape
    lies = np.empty(draws.shape, bool)
    below_peak, log_weights = np.zeros(run_count), np.zeros(run_count)
    for step, draw in enumerate(draws):
        if 0 < tilt < 1:
            away_from_peak = 1 / (below_peak + 1 / (1 - tilt) + math.sqrt(variance))
            back_to_peak = np.minimum(below_peak / (variance * (step_count - step)), tilt)
            log_odds = driftless_log_odds + swing * (away_from_peak - back_to_peak)
        else:
            log_odds = np.full(run_count, true_log_odds + (swing if tilt >= 1 else 0))
        chance = 1 / (1 + np.exp(-log_odds))
        lies[step] = lie = draw < chance
        log_weights += np.where(lie, log_wrong, log_right)
        log_weights -= np.log(np.where(lie, chance, 1 - chance))
        below_peak = np.maximum(0, below_peak - np.where(lie, loss, gain))
    return lies, log_weights


def _log_terms(
    root: Rational | None,
    noise: Rational,
    true_noise: Rational,
    n: int,
    seed: list[int],
    batch: range,
) -> Floats:
    """Return ln of each run's weighted error."""
    generator = np.random.default_rng([*seed, batch.start])
    lies, log_weights = _unlucky_lies(noise, true_noise, generator.random((n, len(batch))))
    runs = [
        (uniform_root(n, generator) if root is None else root, column.tobytes())
        for column in lies.T
    ]
    errors, _ = log_errors(runs, rule.answer_weights(noise), np.array([n]))
    return log_weights + errors[:, 0]


def estimate_error(
    root: Number,
    noise: Number,
    n: int,
    *,
    true_noise: Number | None = None,
    replicates: int = 2000,
    rng: Seed = None,
    workers: Workers = 1,
    progress: bool = False,
) -> ErrorEstimate:
    """Return an unbiased estimate of E|X_{n+1} − root| on [0, 1], with its standard error.

    Plain replicates miss the rare runs that rule this mean. So lies are drawn more often than
    they really come, and each run is weighted by its likelihood ratio.

    Parameters
    ----------
    root : number or "uniform"
        In [0, 1]. ``"uniform"`` draws a root for each replicate.
    noise : number
        The chance of a wrong answer that the search is given, above 0.
    n : int
        The number of answers, at most 10^6.
    true_noise : number, optional
        The real chance, by default `noise`.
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
    if is_pair(noise) or is_pair(true_noise):
        raise TypeError("estimate_error takes one noise and no pair; expected_error and study do")
    declared = read_noise(noise)
    if not declared:
        raise ValueError("estimate_error needs a noise above 0; at noise=0, use simulate")
    real = declared if true_noise is None else read_noise(true_noise, "true_noise", coin=True)
    count = read_count(n, "n", 1, MAX_STEPS)
    runs = read_count(replicates, "replicates", 2)
    model = read_engine(0, 1, declared)
    point = read_root_or_uniform(root, model, most_bits_resolved(model, count))
    job = partial(_log_terms, point, declared, real, count, seed_words(rng))
    tasks = batches(runs, _BATCH_ANSWERS // count)
    pool = read_workers(workers)
    with progress_bar(progress, runs, "runs") as advance:
        logs = np.concatenate(run_tasks(job, tasks, pool, lambda done: advance(len(done))))
    # The terms may be too small for floats, so a power of ten is taken out of them.
    exponent = math.floor(logs.max() / math.log(10)) if np.isfinite(logs).any() else 0
    terms = np.exp(logs - exponent * math.log(10))
    mean, standard_error = (
        read_number(Decimal(f"{value:.12f}e{exponent}"), "mean")
        for value in (terms.mean(), terms.std(ddof=1) / math.sqrt(runs))
    )
    given_root = "uniform" if point is None else point
    return ErrorEstimate(given_root, declared, count, mean, standard_error, real)
