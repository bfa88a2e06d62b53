"""Many seeded runs with a known root, in batches that any worker can take."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import SupportsFloat, TypeAlias

import numpy as np
from gmpy2 import mpz

from pbaexact._engine.pool import Workers, run_tasks
from pbaexact._engine.progress import progress_bar
from pbaexact._exact import rule
from pbaexact._exact.engine import Engine, read_engine
from pbaexact._exact.rule import Noise
from pbaexact._exact.search import Search
from pbaexact._experiments import baselines
from pbaexact._experiments.error_curves import log_errors
from pbaexact._experiments.oracles import (
    Oracle,
    Portable,
    Seed,
    draw_lies,
    oracle_with_lies,
    oracle_with_varying_noise,
)
from pbaexact._experiments.simulation import answer_in_turn, read_root
from pbaexact._numbers.arrays import Floats, Indices
from pbaexact._numbers.backends import EXACT, FLOAT, BackendNumber, PrecisionExhausted
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.parsing import Number, to_fraction
from pbaexact._numbers.rational import Rational, ratio
from pbaexact._numbers.wording import shown

# This makes one run's oracle from its root and its generator.
OracleMaker: TypeAlias = Callable[[Rational, np.random.Generator], Oracle]

_BATCH_ANSWERS = 20_000  # A task has about so many answers, which outweighs sending it.
_SPARE_BYTES = 17  # A drawn root has so many more bytes than its run has answers to use up.


def read_root_or_uniform(root: Number, engine: Engine, bits: float) -> Rational | None:
    if isinstance(root, str) and root == "uniform":
        return None
    return read_root(root, engine, bits)


def even_steps(n: int, most: int) -> Indices:
    return np.arange(n, 0, -math.ceil(n / most))[::-1].copy()


def seed_words(rng: Seed) -> list[int]:
    return list(map(int, np.random.default_rng(rng).integers(1 << 32, size=4)))


def batches(count: int, size: int) -> list[range]:
    size = max(1, size)
    return [range(first, min(count, first + size)) for first in range(0, count, size)]


def uniform_root(n: int, generator: np.random.Generator) -> Rational:
    """Draw a point of [0, 1] with more bits than n answers can use up."""
    size = n // 8 + _SPARE_BYTES
    top = mpz(int.from_bytes(generator.bytes(size)))
    return ratio(2 * top + 1, mpz(2) << (8 * size), mpz(2))


def _log_distance_from(root: Rational, engine: Engine) -> Callable[[BackendNumber], float]:
    if engine.backend != FLOAT:
        return lambda x: log_abs(to_fraction(x) - root)
    # Two floats hold the root to twice a float's digits, and floats are far faster than fractions.
    nearest = float(root)
    rest = float(root - to_fraction(nearest))

    def log_distance(x: BackendNumber) -> float:
        return log_abs(root - to_fraction(x) if x == nearest else float(x) - nearest - rest)

    return log_distance


@dataclass(frozen=True)
class Experiment:
    """What `study` runs. Replicate i depends on `seed` and i alone."""

    model: Engine  # Each run starts from a blank twin of this.
    root: Rational | None  # None is drawn anew for each run.
    true_noise: Noise | Portable[[Rational, Rational], SupportsFloat]
    steps: Indices
    seed: list[int]
    oracle: Portable[[Rational, np.random.Generator], Oracle] | None
    policy: Portable[[Search], Number] | None
    votes: int | None  # This is set for the method "majority".
    cells: int | None  # This is set for the method "grid".

    def run(self, replicates: int, workers: Workers, progress: bool) -> Floats:
        """Return ln |error| by replicate and step."""
        tasks = batches(replicates, _BATCH_ANSWERS // self._length)
        with progress_bar(progress, replicates, "runs") as advance:
            errors = run_tasks(self._batch, tasks, workers, lambda done: advance(len(done)))
        return np.concatenate(errors)

    @property
    def _length(self) -> int:
        return int(self.steps[-1])

    def _error_curves_apply(self) -> bool:
        """Return whether the runs are exact, at the median, and with no density of 0 anywhere."""
        if self.oracle or self.policy or self.votes or self.cells:
            return False
        model = self.model
        return model.backend == EXACT and model.prior.uniform and all(rule.as_pair(model.noise))

    def _batch(self, replicates: range) -> Floats:
        generators = [np.random.default_rng([*self.seed, index]) for index in replicates]
        if isinstance(self.true_noise, Portable) or not self._error_curves_apply():
            return np.array([self._one_run(generator) for generator in generators])
        lo, hi = self.model.prior.lo, self.model.prior.hi
        runs = []
        for generator in generators:
            lies = draw_lies(generator, self.true_noise, self._length)
            runs.append(((self._root(generator) - lo) / (hi - lo), lies))
        errors, _ = log_errors(runs, self.model.tracker.weights, self.steps)
        return errors + log_abs(hi - lo)

    def _root(self, generator: np.random.Generator) -> Rational:
        if self.root is not None:
            return self.root
        lo, hi = self.model.prior.lo, self.model.prior.hi
        root: Rational = lo + (hi - lo) * uniform_root(self._length, generator)
        return root

    def _root_and_oracle(self, generator: np.random.Generator) -> tuple[Rational, Oracle]:
        # Every kind of oracle takes the same draws first, so that a seed gives all the same roots.
        if isinstance(self.true_noise, Portable):
            draws = generator.random(self._length)
            root = self._root(generator)
            return root, oracle_with_varying_noise(root, self.true_noise.function, draws)
        lies = draw_lies(generator, self.true_noise, self._length)
        root = self._root(generator)
        if self.oracle is None:
            return root, oracle_with_lies(root, lies)
        oracle = self.oracle.function(root, generator)
        if not callable(oracle):
            raise TypeError(
                f"oracle(root, rng) gave {shown(oracle)}; it must make one run's oracle, "
                "which is a function of the query"
            )
        return root, oracle

    def _one_run(self, generator: np.random.Generator) -> Floats:
        root, oracle = self._root_and_oracle(generator)
        model, prior = self.model, self.model.prior
        if self.cells:
            return baselines.grid_log_errors(
                root, (prior.lo, prior.hi), model.noise, oracle, self.steps, self.cells, generator
            )
        if self.votes:
            # Classical bisection is the search at noise 0.
            classical = read_engine(prior.lo, prior.hi, 0, model.backend, prior)
            voting = baselines.majority(oracle, self.votes)
            return self._stepped(classical, root, voting, self.steps // self.votes)
        return self._stepped(model.blank(), root, oracle, self.steps)

    def _stepped(self, engine: Engine, root: Rational, oracle: Oracle, steps: Indices) -> Floats:
        """Return ln of the errors. Where a fixed precision runs out, the last estimate stands."""
        policy = self.policy.function if self.policy else None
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
