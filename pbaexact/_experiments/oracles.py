"""Oracles that give wrong answers at random: `noisy`, and those of a simulated run.

A wrong answer is called a lie. A run's lies are drawn beforehand, as one byte for each step.
"""

import os
import sys
import weakref
from collections.abc import Callable, Sequence
from typing import Generic, Never, SupportsFloat, TypeAlias, TypeVar, cast, overload

import numpy as np

from pbaexact._exact import chain
from pbaexact._exact.answers import read_answers
from pbaexact._exact.engine import GivenNoise
from pbaexact._exact.rule import Noise, as_pair
from pbaexact._numbers.arrays import Flags, Floats
from pbaexact._numbers.backends import BackendNumber
from pbaexact._numbers.formatting import brief
from pbaexact._numbers.parsing import (
    Number,
    is_pair,
    read_answer,
    read_noise,
    read_pair,
    require_callable,
    to_fraction,
)
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.wording import shown

Seed: TypeAlias = (
    "int | Sequence[int] | np.random.SeedSequence | np.random.BitGenerator | np.random.Generator"
    " | None"
)
# This takes a query and the root to the chance of a wrong answer there.
NoiseFunction: TypeAlias = Callable[[Rational, Rational], SupportsFloat]
TrueNoise: TypeAlias = Noise | NoiseFunction
# One run's oracle gives an answer, or a pair of an answer and the noise to tell the search.
Oracle: TypeAlias = Callable[[BackendNumber], object]

Point = TypeVar("Point", contravariant=True)

_NOISY_BATCH = 256  # `noisy` draws so many numbers at once, which changes none of them.
_RUN_BATCH = 1 << 20  # A run's draws are held as floats so many at a time.


def _read_oracle_noise(noise: GivenNoise, name: str) -> Noise:
    """Read an oracle's real noise, which may be that of a coin."""
    if is_pair(noise):
        return read_pair(cast(Sequence[Number], noise), name, coin=True)
    return read_noise(cast(Number, noise), name, coin=True)


def read_constant_true_noise(true_noise: GivenNoise | None, declared: Noise) -> Noise:
    return declared if true_noise is None else _read_oracle_noise(true_noise, "true_noise")


def read_single_noises(
    noise: Number, true_noise: Number | None, function: str
) -> tuple[Rational, Rational]:
    """Read the declared and the true noise for a function that takes no pair."""
    if is_pair(noise) or is_pair(true_noise):
        raise TypeError(f"{function} takes one noise and no pair; expected_error and study do")
    declared = read_noise(noise)
    if true_noise is None:
        return declared, declared
    return declared, read_noise(true_noise, "true_noise", coin=True)


def read_true_noise(true_noise: GivenNoise | NoiseFunction | None, declared: Noise) -> TrueNoise:
    return true_noise if callable(true_noise) else read_constant_true_noise(true_noise, declared)


class Noisy(Generic[Point]):
    """An answer is wrong if a uniform draw falls below the chance for that true answer."""

    def __init__(self, predicate: Callable[[Point], object], noise: Noise, rng: Seed) -> None:
        self._predicate = predicate
        self._noise = noise
        # These are the chances of a lie, indexed by the true answer.
        self._chances = [float(rate) for rate in as_pair(noise)]
        self.reseed(rng)
        _alive.add(self)

    def reseed(self, rng: Seed = None) -> None:
        self._generator = np.random.default_rng(rng)
        self._draws: list[float] = []

    def __reduce__(self) -> tuple[object, ...]:
        return Noisy, (self._predicate, self._noise, None)

    @overload
    def __call__(self, x: Point) -> bool: ...
    @overload
    def __call__(self, x: Floats) -> Flags: ...
    def __call__(self, x: Point | Floats) -> bool | Flags:
        truth = self._predicate(cast(Point, x))
        if truth is not True and truth is not False:
            is_many = isinstance(truth, list | np.ndarray) and np.ndim(truth) > 0
            if is_many and isinstance(x, np.ndarray):
                return self._many_answers(np.ravel(cast(np.ndarray, truth)))
            truth = read_answer(truth) == 1
        try:
            draw = self._draws.pop()
        except IndexError:
            draw, *later = self._generator.random(_NOISY_BATCH).tolist()
            self._draws = later[::-1]
        return truth != (draw < self._chances[truth])

    def _many_answers(self, values: np.ndarray) -> Flags:
        truths = np.frombuffer(read_answers(values), bool)
        chances = np.where(truths, self._chances[1], self._chances[0])
        answers: Flags = truths ^ (self._generator.random(len(truths)) < chances)
        return answers


# A forked process reseeds these, so that it does not repeat its parent's lies.
_alive: "weakref.WeakSet[Noisy[Never]]" = weakref.WeakSet()


def _reseed_all() -> None:
    for oracle in _alive:
        oracle.reseed()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reseed_all)


def noisy(
    predicate: Callable[[Point], object], noise: GivenNoise, rng: Seed = None
) -> Noisy[Point]:
    """Return an oracle that gives `predicate(x)`, and the opposite with chance `noise`.

    A copy of it, pickled or forked, draws anew, so it is safe to send to workers.

    Parameters
    ----------
    predicate
        Returns True or False. With `vectorized=True` it returns an array of them.
    noise
        From 0 to 1/2, which is a coin. Or a pair: the chance of a false True, and of a false False.
    rng
        Anything that `numpy.random.default_rng` takes.

    Returns
    -------
    callable

    Raises
    ------
    ValueError, TypeError
        If `noise` is out of range, or `predicate` is not a function.

    Examples
    --------
    >>> oracle = noisy(lambda x: x >= 0.5, 0.1, rng=0)
    >>> sum(oracle(0.7) for _ in range(1000))
    911
    """
    require_callable(predicate, "predicate")
    return Noisy(predicate, _read_oracle_noise(noise, "noise"), rng)


def draw_lies(generator: np.random.Generator, noise: Noise, count: int) -> bytes:
    """Draw as `noisy` does, and return for each step the symbol that `root_chain` takes."""
    false_one, false_zero = map(float, as_pair(noise))
    one_sided = (
        chain.WRONG_IF_ZERO_IS_TRUE if false_one > false_zero else chain.WRONG_IF_ONE_IS_TRUE
    )
    batches = []
    for start in range(0, count, _RUN_BATCH):
        draws = generator.random(min(_RUN_BATCH, count - start))
        symbols = np.full(len(draws), chain.NEVER_WRONG, np.uint8)
        symbols[draws < max(false_one, false_zero)] = one_sided
        symbols[draws < min(false_one, false_zero)] = chain.ALWAYS_WRONG
        batches.append(symbols.tobytes())
    return b"".join(batches)


def _true_answers(root: Rational) -> Callable[[BackendNumber], bool]:
    """Return the function `root <= query`, made fast for floats and for a repeated query."""
    nearest = float(root) if abs(root) < sys.float_info.max else None
    last_query: BackendNumber | None = None
    last_answer = False

    def true_answer(query: BackendNumber) -> bool:
        nonlocal last_query, last_answer
        # Any other float is on the same side of the root as of the float nearest to it.
        if type(query) is float and nearest is not None and query != nearest:
            return query > nearest
        if query is not last_query:
            last_query, last_answer = query, root <= query
        return last_answer

    return true_answer


def oracle_with_lies(root: Rational, lies: bytes) -> Oracle:
    true_answer, symbols = _true_answers(root), iter(lies)

    def oracle(query: BackendNumber) -> bool:
        if_at_or_left, if_right = chain.ANSWERS_BY_SIDE[next(symbols)]
        answer = if_at_or_left if true_answer(query) else if_right
        return answer == 1

    return oracle


def oracle_with_varying_noise(root: Rational, function: NoiseFunction, draws: Floats) -> Oracle:
    true_answer, remaining = _true_answers(root), iter(draws)

    def oracle(query: BackendNumber) -> bool:
        # The function gets fractions, so that it serves any backend.
        chance = function(to_fraction(query), root)
        if not (hasattr(chance, "__float__") and 0 <= float(chance) <= 1):
            raise ValueError(
                f"true_noise gave {shown(chance)} at query {brief(query)} and root {brief(root)}; "
                "it must give the chance of a wrong answer, from 0 to 1"
            )
        is_lie = bool(next(remaining) < float(chance))
        return true_answer(query) != is_lie

    return oracle
