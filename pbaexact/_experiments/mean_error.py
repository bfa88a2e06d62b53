"""The mean error: exactly for a short run, and by importance sampling for a long one.

Let S be ln(density at the root), a random walk that the lies alone decide. The error is about
exp(−max S), so its mean is dominated by runs in which S stays just below 0 to the end. Lies are
drawn to make such runs: at the breakdown noise, where S has no drift, plus the pull of a Brownian
excursion. Each run is then weighted by its exact likelihood ratio, so the estimate is unbiased.

Those are the best lies between two limits of the true noise. Above the breakdown noise no rare run
is needed. Far below the declared noise such runs are too rare to matter, and the mean is that of
exp(−S) at the end, for which the best lies come with a constant chance.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial

import numpy as np
from gmpy2 import lcm, mpz

from pbaexact._engine.pool import Workers
from pbaexact._exact import rule, walk
from pbaexact._exact.chain import IDENTITY
from pbaexact._exact.engine import GivenNoise, read_engine
from pbaexact._exact.rule import AnswerWeights, Noise
from pbaexact._experiments import rates
from pbaexact._experiments.bound import error_bound
from pbaexact._experiments.error_curves import log_errors
from pbaexact._experiments.oracles import Seed, read_constant_true_noise, read_single_noises
from pbaexact._experiments.replicates import (
    even_steps,
    read_root_or_uniform,
    run_replicates,
    seed_words,
    uniform_root,
)
from pbaexact._experiments.simulation import most_bits_resolved, read_root
from pbaexact._experiments.studies import study
from pbaexact._numbers.arrays import Flags, Floats
from pbaexact._numbers.backends import ExactArithmetic
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.parsing import Number, read_count, read_number, read_rational
from pbaexact._numbers.rational import Rational, ratio
from pbaexact._numbers.records import Record
from pbaexact._plots.canvas import Axes
from pbaexact._plots.convergence import draw_mean_error

MAX_ENUMERATED = 24
MAX_STEPS = 1_000_000
_BATCH_ANSWERS = 1_000_000  # A batch holds a float for each of so many answers.
# A plot shows the mean at so many lengths of run, each from so many replicates.
_PLOTTED_LENGTHS = 8
_PLOTTED_REPLICATES = 200


def expected_error(
    root: Number, noise: GivenNoise, n: int, *, true_noise: GivenNoise | None = None
) -> Rational:
    """Return E|X_{n+1} − root| on [0, 1] as an exact fraction, from all 2^n strings of answers.

    Parameters
    ----------
    root : number
        A rational number in [0, 1].
    noise : number or pair
        The noise that the search is given.
    n : int
        The number of answers, at most 24. The time doubles with each; `estimate_error` goes on
        from there.
    true_noise : number or pair, optional
        The real noise, by default `noise`.

    Returns
    -------
    Fraction

    Raises
    ------
    ValueError
        If an argument is out of range.

    Examples
    --------
    >>> expected_error("1/3", 0.1, 2)
    Fraction(811, 8100)
    """
    blank = read_engine(0, 1, noise)
    read_rational(root, "root")  # This refuses an irrational root, which `read_root` would round.
    point = read_root(root, blank, 0)
    count = read_count(n, "n", 0, MAX_ENUMERATED)
    real_noise = read_constant_true_noise(true_noise, blank.noise)
    return _enumerated(point, blank.tracker.weights, real_noise, count)


def _enumerated(root: Rational, weights: AnswerWeights, true_noise: Noise, count: int) -> Rational:
    """Walk through every string of answers, depth first, and add up chance times error."""
    root_top, root_bottom = root.reduced()
    # The chances of a lie are these integers over `whole`, indexed by the true answer.
    chances = rule.as_pair(true_noise)
    whole = lcm(*(chance.denominator for chance in chances))
    wrong = [mpz((chance * whole).numerator) for chance in chances]
    median = walk.ExactMedian(ExactArithmetic(), weights)
    # The estimates have few different denominators, so the long sums stay in integers.
    sums: defaultdict[mpz, mpz] = defaultdict(int)

    def visit(index: int, stacks: walk.Stacks, position: walk.Position, chance: mpz) -> None:
        x, _, bottom = position
        error = x * root_bottom - root_top * bottom
        if index == count:
            sums[bottom] += chance * abs(error)
            return
        truth = 1 if error >= 0 else 0
        for answer, its_chance in (truth, whole - wrong[truth]), (1 - truth, wrong[truth]):
            if its_chance:
                after, crossings = walk.advance(stacks, index, answer, median.weights[answer])
                moved = median.move(position, index, answer, crossings)
                visit(index + 1, after, moved, chance * its_chance)

    visit(0, walk.NO_QUERIES, median.start(IDENTITY), 1)
    total = sum(ratio(part, bottom, bottom) for bottom, part in sums.items())
    return Rational(total, int(root_bottom * whole**count))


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
        problem = self.root, self.noise
        steps = even_steps(self.n, _PLOTTED_LENGTHS)
        estimate_for = partial(estimate_error, *problem, true_noise=self.true_noise, rng=0)
        earlier = [estimate_for(n, replicates=_PLOTTED_REPLICATES) for n in steps[:-1]]
        means = np.array([log_abs(estimate.mean) for estimate in [*earlier, self]]) / math.log(10)
        typical = study(*problem, self.n, true_noise=self.true_noise, rng=0)
        proved = None
        if self.true_noise < rates.breakdown_noise(self.noise):
            bound = error_bound(self.noise, true_noise=self.true_noise)
            proved = (math.log(bound.prefactor) - bound.rate * typical.steps) / math.log(10)
        return draw_mean_error(
            typical.steps, typical.median, proved, (steps, means), float(self.noise), ax
        )


def _sampled_lies(noise: Rational, true_noise: Rational, draws: Floats) -> tuple[Flags, Floats]:
    """Turn uniform draws into lies by step and run. Return them, and ln of each run's weight."""
    gain, loss = rates.log_factors(noise)
    # A lie lowers S by this much more than a true answer. The variance is that with no drift.
    swing, variance = gain - loss, -gain * loss
    log_wrong, log_right = log_abs(true_noise), log_abs(1 - true_noise)
    true_log_odds = log_wrong - log_right
    breakdown_log_odds = math.log(gain / -loss)
    tilt = rates.chernoff_exponent(noise, true_noise)
    step_count, run_count = draws.shape
    lies = np.empty(draws.shape, bool)
    below_peak, log_weights = np.zeros(run_count), np.zeros(run_count)
    for step, draw in enumerate(draws):
        if 0 < tilt < 1:
            # An excursion is pushed away from the peak of S, and pulled back to it by the end.
            push = 1 / (below_peak + 1 / (1 - tilt) + math.sqrt(variance))
            pull = np.minimum(below_peak / (variance * (step_count - step)), tilt)
            log_odds = breakdown_log_odds + swing * (push - pull)
        elif tilt >= 1:
            log_odds = np.full(run_count, true_log_odds + swing)
        else:
            log_odds = np.full(run_count, true_log_odds)
        chance = 1 / (1 + np.exp(-log_odds))
        is_lie = draw < chance
        lies[step] = is_lie
        log_weights += np.where(is_lie, log_wrong, log_right)
        log_weights -= np.log(np.where(is_lie, chance, 1 - chance))
        below_peak = np.maximum(0, below_peak - np.where(is_lie, loss, gain))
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
    lies, log_weights = _sampled_lies(noise, true_noise, generator.random((n, len(batch))))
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

    Plain replicates miss the rare runs that dominate this mean. So lies are drawn more often than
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
    declared, real = read_single_noises(noise, true_noise, "estimate_error")
    if not declared:
        raise ValueError("estimate_error needs a noise above 0; at noise=0, use simulate")
    count = read_count(n, "n", 1, MAX_STEPS)
    runs = read_count(replicates, "replicates", 2)
    blank = read_engine(0, 1, declared)
    point = read_root_or_uniform(root, blank, most_bits_resolved(blank, count))
    job = partial(_log_terms, point, declared, real, count, seed_words(rng))
    logs = run_replicates(job, runs, _BATCH_ANSWERS // count, workers, progress)
    # The terms may be too small for floats, so a power of ten is taken out of them.
    exponent = math.floor(logs.max() / math.log(10)) if np.isfinite(logs).any() else 0
    terms = np.exp(logs - exponent * math.log(10))
    mean, standard_error = (
        read_number(Decimal(f"{value:.12f}e{exponent}"), "mean")
        for value in (terms.mean(), terms.std(ddof=1) / math.sqrt(runs))
    )
    given_root = "uniform" if point is None else point
    return ErrorEstimate(given_root, declared, count, mean, standard_error, real)
