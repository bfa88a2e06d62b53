"""Which answers of a simulated run are wrong."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from typing import SupportsFloat, TypeAlias

import numpy as np

from pbaexact._experiments.oracles import draw_lies
from pbaexact._numbers.arrays import Floats
from pbaexact._numbers.backends import BackendNumber
from pbaexact._numbers.formatting import brief
from pbaexact._numbers.parsing import Number, read_noise, to_fraction
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.wording import shown

# Takes a query and the root to the chance of a wrong answer there.
NoiseFunction: TypeAlias = Callable[[Rational, Rational], SupportsFloat]
# Takes an answer's index and its query to whether the answer is wrong.
Liar: TypeAlias = Callable[[int, BackendNumber], bool]

_BATCH = 1 << 20  # draws held as floats at once


def read_true_noise(true_noise: Number | None, declared: Rational) -> Rational:
    return declared if true_noise is None else read_noise(true_noise, "true_noise", coin=True)


def lie_bytes(generator: np.random.Generator, noise: Rational, count: int) -> bytes:
    sizes = (min(_BATCH, count - start) for start in range(0, count, _BATCH))
    return b"".join(draw_lies(generator, noise, size).tobytes() for size in sizes)


def fixed_liar(lies: bytes) -> Liar:
    return lambda index, _: lies[index] == 1


@dataclass(frozen=True)
class VaryingNoise:
    function: NoiseFunction

    def liar(self, draws: Floats, root: Rational) -> Liar:
        """Given uniform draws, it lies just as `lie_bytes` would at the same chance."""
        return lambda index, query: bool(draws[index] < self._chance(query, root))

    def _chance(self, query: BackendNumber, root: Rational) -> float:
        value = self.function(to_fraction(query), root)  # so that one function serves any backend
        if not (isinstance(value, SupportsFloat) and 0 <= (chance := float(value)) <= 1):
            raise ValueError(
                f"true_noise gave {shown(value)} at query {brief(query)} and root {brief(root)}; "
                "it must give the chance of a wrong answer, from 0 to 1"
            )
        return chance

    def __reduce__(self) -> tuple[object, ...]:
        import cloudpickle  # so that a lambda reaches a worker

        return _unpickled, (cloudpickle.dumps(self.function),)


def _unpickled(function: bytes) -> VaryingNoise:
    return VaryingNoise(pickle.loads(function))


def read_any_true_noise(
    true_noise: Number | NoiseFunction | None, declared: Rational
) -> Rational | VaryingNoise:
    if callable(true_noise):
        return VaryingNoise(true_noise)
    return read_true_noise(true_noise, declared)
