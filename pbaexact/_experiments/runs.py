"""The runs of a study, by each of its three methods. Every error here is a natural logarithm."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from pbaexact._exact.engine import Engine, read_engine
from pbaexact._exact.priors import Histogram
from pbaexact._exact.rule import Noise, as_pair
from pbaexact._experiments.error_curves import log_errors
from pbaexact._experiments.oracles import (
    Oracle,
    TrueNoise,
    draw_lies,
    oracle_with_lies,
    oracle_with_varying_noise,
)
from pbaexact._experiments.replicates import uniform_root
from pbaexact._experiments.simulation import Policy, answer_and_noise, answer_in_turn
from pbaexact._numbers.arrays import Floats, Indices
from pbaexact._numbers.backends import EXACT, FLOAT, BackendNumber, PrecisionExhausted
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.parsing import read_answer, to_fraction
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.wording import shown

# This makes one run's oracle from its root and its generator.
OracleMaker: TypeAlias = Callable[[Rational, np.random.Generator], Oracle]

_FAILING_SHARE = 0.1  # By default, this share of the runs by majority may have a wrong one.


@dataclass(frozen=True)
class Experiment:
    """What `study` runs. Replicate i depends on `seed` and i alone."""

    blank: Engine  # Each run starts from a copy of this engine, which has no answers.
    root: Rational | None  # None is drawn anew for each run.
    true_noise: TrueNoise
    steps: Indices
    seed: list[int]
    oracle: OracleMaker | None
    policy: Policy | None
    votes: int | None  # This is set for the method "majority".
    cells: int | None  # This is set for the method "grid".

    @property
    def length(self) -> int:
        return int(self.steps[-1])

    def errors(self, replicates: range) -> Floats:
        """Return ln |error| by replicate and step."""
        generators = [np.random.default_rng([*self.seed, index]) for index in replicates]
        prior, noise = self.blank.prior, self.true_noise
        if isinstance(prior, Histogram) and not callable(noise) and self._is_the_exact_algorithm():
            runs = [self._root_and_lies(noise, generator) for generator in generators]
            return self._errors_at_once(runs, prior)
        return np.array([self._errors_in_turn(generator) for generator in generators])

    def _is_the_exact_algorithm(self) -> bool:
        """Return whether the runs are exact, at the median, and with no density of 0 anywhere."""
        variants = self.oracle, self.policy, self.votes, self.cells
        if any(variant is not None for variant in variants):
            return False
        return self.blank.backend == EXACT and all(as_pair(self.blank.noise))

    # Every kind of oracle takes one draw for each answer before the root is drawn. So a seed gives
    # them all the same roots.

    def _root(self, generator: np.random.Generator) -> Rational:
        if self.root is not None:
            return self.root
        lo, hi = self.blank.prior.lo, self.blank.prior.hi
        root: Rational = lo + (hi - lo) * uniform_root(self.length, generator)
        return root

    def _root_and_lies(
        self, noise: Noise, generator: np.random.Generator
    ) -> tuple[Rational, bytes]:
        lies = draw_lies(generator, noise, self.length)
        return self._root(generator), lies

    def _root_and_oracle(self, generator: np.random.Generator) -> tuple[Rational, Oracle]:
        if callable(self.true_noise):
            draws = generator.random(self.length)
            root = self._root(generator)
            return root, oracle_with_varying_noise(root, self.true_noise, draws)
        root, lies = self._root_and_lies(self.true_noise, generator)
        if self.oracle is None:
            return root, oracle_with_lies(root, lies)
        oracle = self.oracle(root, generator)
        if not callable(oracle):
            raise TypeError(
                f"oracle(root, rng) gave {shown(oracle)}; it must make one run's oracle, "
                "which is a function of the query"
            )
        return root, oracle

    def _errors_at_once(self, runs: list[tuple[Rational, bytes]], prior: Histogram) -> Floats:
        """Find the errors in levels, without the queries, and scale them to the range."""
        on_levels = [(prior.level(root), lies) for root, lies in runs]
        errors, below = log_errors(on_levels, self.blank.tracker.weights, self.steps)
        if prior.uniform:
            return errors - prior.log_peak
        for row, is_below, (root, lies) in zip(errors, below, runs, strict=True):
            left, right = prior.flat_stretches_beside(root)
            log_mass = np.where(is_below, left.log_mass, right.log_mass)
            # Scaling is right while the query is in the root's bin. Half of it allows for rounding.
            outside = np.flatnonzero(row > log_mass - math.log(2))
            row -= np.where(is_below, left.log_density, right.log_density)
            if len(outside):
                early = self.steps[: outside[-1] + 1]
                oracle = oracle_with_lies(root, lies)
                row[: len(early)] = _search_errors(self.blank.blank(), root, oracle, early)
        return errors

    def _errors_in_turn(self, generator: np.random.Generator) -> Floats:
        root, oracle = self._root_and_oracle(generator)
        blank, prior = self.blank, self.blank.prior
        if self.cells:
            return _grid_errors(blank, root, oracle, self.steps, self.cells, generator)
        if self.votes:
            # Classical bisection is the search at noise 0.
            classical = read_engine(prior.lo, prior.hi, 0, blank.backend, prior)
            voting = _majority(oracle, self.votes)
            return _search_errors(classical, root, voting, self.steps // self.votes)
        return _search_errors(blank.blank(), root, oracle, self.steps, self.policy)


# Probabilistic bisection.


def _search_errors(
    engine: Engine, root: Rational, oracle: Oracle, steps: Indices, policy: Policy | None = None
) -> Floats:
    """Step through a run. Where a fixed precision runs out, the last estimate stands."""
    log_distance = _log_distance_from(root, engine)
    errors = np.empty(len(steps))
    done = 0
    for index, step in enumerate(steps.tolist()):
        try:
            answer_in_turn(engine, oracle, step - done, policy)
            errors[index] = log_distance(engine.ask())
        except PrecisionExhausted:
            errors[index:] = log_distance(engine.posterior.median())
            break
        done = step
    return errors


def _log_distance_from(root: Rational, engine: Engine) -> Callable[[BackendNumber], float]:
    if engine.backend != FLOAT:
        return lambda x: log_abs(to_fraction(x) - root)
    # Two floats hold the root to twice a float's digits, and floats are far faster than fractions.
    nearest = float(root)
    rest = float(root - to_fraction(nearest))

    def log_distance(x: BackendNumber) -> float:
        if x == nearest:
            return log_abs(root - to_fraction(x))
        return log_abs(float(x) - nearest - rest)

    return log_distance


# Classical bisection, with a vote at each halving.


def enough_votes(noise: Noise, n: int) -> int:
    """Return the fewest votes per halving with which nine runs in ten have no wrong majority."""
    p = float(max(as_pair(noise)))
    if p >= 0.5:
        raise ValueError("method='majority' needs both rates of the noise to be below 1/2")
    # Two votes more than m = 2h − 1 lower the chance of a wrong majority by (q − p)·C(m, h)·(pq)^h.
    votes, wrong_majority, binomial_term = 1, p, p * (1 - p)
    while votes + 2 <= n and (n // votes) * wrong_majority > _FAILING_SHARE:
        wrong_majority -= (1 - 2 * p) * binomial_term
        votes += 2
        binomial_term *= 4 * p * (1 - p) * votes / (votes + 1)
    return votes


def _majority(oracle: Oracle, votes: int) -> Oracle:
    def majority_answer(query: BackendNumber) -> bool:
        # Each answer is one vote, whatever noise comes with it.
        replies = [answer_and_noise(oracle, query) for _ in range(votes)]
        ones = sum([read_answer(answer) for answer, _ in replies])
        return 2 * ones > votes

    return majority_answer


# The algorithm of Burnashev and Zigangirov.


def _grid_errors(
    blank: Engine,
    root: Rational,
    oracle: Oracle,
    steps: Indices,
    cells: int,
    generator: np.random.Generator,
) -> Floats:
    """Run the algorithm on the range and with the noise of `blank`, and return its median's errors.

    Its queries stay on a grid. It asks at one of the two ends of the median's cell, with the
    chances that make the mass left of the query 1/2 on average, and updates by Bayes' rule.
    """
    lo, hi = blank.prior.lo, blank.prior.hi
    cell_width = (hi - lo) / cells
    declared_rates = tuple(map(float, as_pair(blank.noise)))
    masses = np.full(cells, 1 / cells)
    recorded, last = set(steps.tolist()), int(steps[-1])
    errors = []
    for count, draw in enumerate(generator.random(last + 1)):
        sums = masses.cumsum()
        cell = int(sums.searchsorted(sums[-1] / 2))
        left_share = 1 - (sums[cell] - sums[-1] / 2) / masses[cell]
        if count in recorded:
            median = lo + cell_width * Rational(cell + left_share)
            errors.append(log_abs(median - root))
        if count == last:
            break
        edge = cell + 1 if draw < left_share else cell
        answer, noise = answer_and_noise(oracle, lo + cell_width * edge)
        own = blank.read_circumstances(None, noise).noise
        false_one, false_zero = declared_rates if own is None else map(float, as_pair(own))
        if read_answer(answer):
            left, right = 1 - false_zero, false_one
        else:
            left, right = false_zero, 1 - false_one
        below = sums[edge - 1] if edge else 0.0
        # An answer that a noise of 0 rules out has no chance, and is ignored.
        if chance := left * below + right * (sums[-1] - below):
            masses[:edge] *= left / chance
            masses[edge:] *= right / chance
    return np.array(errors)
