"""Seeded replicates: their seeds, their roots, and the batches in which workers take them."""

import math
import operator
from collections.abc import Callable
from concurrent.futures import Future, as_completed

import numpy as np
from gmpy2 import mpz

from pbaexact._engine.pool import IN_A_WORKER, Pool, Workers, read_workers
from pbaexact._engine.progress import progress_bar
from pbaexact._exact.chain import Progress
from pbaexact._exact.engine import Engine
from pbaexact._experiments.oracles import Seed
from pbaexact._experiments.simulation import read_root
from pbaexact._numbers.arrays import Floats, Indices
from pbaexact._numbers.parsing import Number
from pbaexact._numbers.rational import Rational, ratio

# An answer resolves at most one bit. A drawn root has this many bytes more than that needs.
_SPARE_BYTES = 17


def seed_words(rng: Seed) -> list[int]:
    """Return a seed to which a replicate's number can be appended."""
    return list(map(int, np.random.default_rng(rng).integers(1 << 32, size=4)))


def read_root_or_uniform(root: Number, engine: Engine, bits: float) -> Rational | None:
    """Read a root as `read_root` does. Return None if each replicate is to draw its own."""
    if isinstance(root, str) and root == "uniform":
        return None
    return read_root(root, engine, bits)


def uniform_root(n: int, generator: np.random.Generator) -> Rational:
    """Draw a point of [0, 1] with more bits than n answers can resolve."""
    size = n // 8 + _SPARE_BYTES
    top = mpz(int.from_bytes(generator.bytes(size)))
    return ratio(2 * top + 1, mpz(2) << (8 * size), mpz(2))


def even_steps(n: int, most: int) -> Indices:
    """Return at most so many evenly spaced steps, of which n is the last."""
    return np.arange(n, 0, -math.ceil(n / most))[::-1].copy()


def run_replicates(
    job: Callable[[range], Floats], count: int, batch_size: int, workers: Workers, progress: bool
) -> Floats:
    """Call `job` on batches of the numbers below `count`, and join its rows in their order."""
    size = max(1, batch_size)
    batches = [range(first, min(count, first + size)) for first in range(0, count, size)]
    workers = read_workers(workers)
    with progress_bar(progress, count, "runs") as advance:
        if workers != 1:
            return np.concatenate(_on_workers(job, batches, workers, advance))
        results = []
        for batch in batches:
            results.append(job(batch))
            advance(len(batch))
        return np.concatenate(results)


def _on_workers(
    job: Callable[[range], Floats], batches: list[range], workers: Workers, advance: Progress
) -> list[Floats]:
    """An error or Ctrl-C stops our own processes at once, and cancels an executor's tasks."""
    futures: list[Future[Floats]] = []
    # The job travels as an oracle does, so a generator that a user's function holds is reseeded.
    # Otherwise every batch would repeat that generator's draws.
    with Pool(workers, job) as pool:
        try:
            for batch in batches:
                futures.append(pool.submit(operator.call, batch))
            for future in as_completed(futures):
                advance(len(future.result()))
        except Exception as error:
            error.add_note(IN_A_WORKER)
            raise
        finally:
            for future in futures:
                future.cancel()
    return [future.result() for future in futures]
