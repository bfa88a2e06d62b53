"""Many seeded runs with a known root, in batches that any worker can take."""

import math
from dataclasses import dataclass

import numpy as np
from gmpy2 import mpz

from pbaexact._engine.pool import Workers, run_tasks
from pbaexact._engine.progress import progress_bar
from pbaexact._exact.engine import read_engine
from pbaexact._exact.weights import integer_weights
from pbaexact._experiments import baselines
from pbaexact._experiments.error_curves import log_errors
from pbaexact._experiments.lies import Liar, VaryingNoise, fixed_liar, lie_bytes
from pbaexact._experiments.oracles import Seed
from pbaexact._experiments.simulation import answer_in_turn, read_root
from pbaexact._numbers.arrays import Floats, Indices
from pbaexact._numbers.backends import PrecisionExhausted
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.parsing import Number, to_fraction
from pbaexact._numbers.rational import Rational, ratio

MAX_ERRORS = 100_000_000  # replicates × recorded steps
_BATCH_ANSWERS = 20_000


def read_root_or_uniform(root: Number) -> Rational | None:
    return None if isinstance(root, str) and root == "uniform" else read_root(root)


def even_steps(n: int, most: int) -> Indices:
    return np.arange(n, 0, -math.ceil(n / most))[::-1].copy()


def seed_words(rng: Seed) -> list[int]:
    return list(map(int, np.random.default_rng(rng).integers(1 << 32, size=4)))


def batches(count: int, size: int) -> list[range]:
    return [range(count)[first : first + max(1, size)] for first in range(0, count, max(1, size))]


def drawn_root(root: Rational | None, n: int, generator: np.random.Generator) -> Rational:
    """`root`, or if it is None a uniform one with more bits than n answers can use up."""
    if root is not None:
        return root
    size = n // 8 + 17
    top = mpz(int.from_bytes(generator.bytes(size)))
    return ratio(2 * top + 1, mpz(2) << 8 * size, mpz(2))


@dataclass(frozen=True)
class Experiment:
    """Replicate i depends on `seed` and i alone. A root of None is drawn anew for each."""

    root: Rational | None
    noise: Rational
    true_noise: Rational | VaryingNoise
    steps: Indices
    seed: list[int]
    backend: str = "exact"
    votes: int | None = None
    cells: int | None = None

    def run(self, replicates: int, workers: Workers, progress: bool) -> Floats:
        """ln |error| by replicate and step."""
        tasks = batches(replicates, _BATCH_ANSWERS // int(self.steps[-1]))
        with progress_bar(progress, replicates, "runs") as advance:
            errors = run_tasks(self._batch, tasks, workers, lambda done: advance(len(done)))
        return np.concatenate(errors)

    def _batch(self, replicates: range) -> Floats:
        generators = [np.random.default_rng([*self.seed, index]) for index in replicates]
        exact = self.backend == "exact" and self.noise and not (self.cells or self.votes)
        if exact and isinstance(self.true_noise, Rational):
            runs = [self._fixed_run(self.true_noise, generator) for generator in generators]
            return log_errors(runs, integer_weights(self.noise), self.steps)[0]
        return np.array([self._replicate(generator) for generator in generators])

    def _fixed_run(
        self, chance: Rational, generator: np.random.Generator
    ) -> tuple[Rational, bytes]:
        n = int(self.steps[-1])
        lies = lie_bytes(generator, chance, n)
        return drawn_root(self.root, n, generator), lies

    def _replicate(self, generator: np.random.Generator) -> Floats:
        if isinstance(self.true_noise, VaryingNoise):
            draws = generator.random(self.steps[-1])
            root = drawn_root(self.root, len(draws), generator)
            liar = self.true_noise.liar(draws, root)
            liar = baselines.majority(liar, self.votes) if self.votes else liar
        else:
            root, lies = self._fixed_run(self.true_noise, generator)
            liar = fixed_liar(baselines.wrong_majorities(lies, self.votes) if self.votes else lies)
        if self.cells:
            noise = float(self.noise)
            return baselines.grid_log_errors(root, noise, liar, self.steps, self.cells, generator)
        if self.votes:  # classical bisection is the search at noise 0
            return self._stepped(0, root, liar, self.steps // self.votes)
        return self._stepped(self.noise, root, liar, self.steps)

    def _stepped(self, noise: Number, root: Rational, liar: Liar, steps: Indices) -> Floats:
        """Where a fixed precision runs out, the last estimate stands."""
        engine = read_engine(0, 1, noise, self.backend)
        errors, done, nearest = np.empty(len(steps)), 0, float(root)
        for index, step in enumerate(steps.tolist()):
            try:
                answer_in_turn(engine, root, liar, range(done, step))
                x, done = engine.ask(), step
            except PrecisionExhausted:
                errors[index:] = log_abs(to_fraction(engine.posterior.median()) - root)
                break
            far = type(x) is float and abs(x - nearest) > 1e-6
            errors[index] = log_abs(x - nearest if far else to_fraction(x) - root)
        return errors
