"""Oracles that lie at random."""

import os
import weakref
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from pbaexact._exact.answers import read_answers
from pbaexact._numbers.arrays import Flags
from pbaexact._numbers.parsing import Number, read_answer, read_noise, require_callable
from pbaexact._numbers.rational import Rational

Seed: TypeAlias = (
    "int | Sequence[int] | np.random.SeedSequence | np.random.BitGenerator | np.random.Generator"
    " | None"
)

_DRAWN_AT_ONCE = 256


def draw_lies(generator: np.random.Generator, noise: Rational, count: int) -> Flags:
    """Whether each of the next answers is wrong. Drawing them in batches changes nothing."""
    return generator.random(count) < float(noise)


class _Noisy:
    def __init__(self, predicate: Callable[[Any], object], noise: Rational, rng: Seed) -> None:
        self._predicate, self._noise = predicate, noise
        self.reseed(rng)
        _alive.add(self)

    def reseed(self, rng: Seed = None) -> None:
        self._generator = np.random.default_rng(rng)
        self._lies: list[bool] = []

    def __reduce__(self) -> tuple[object, ...]:
        return _Noisy, (self._predicate, self._noise, None)

    def __call__(self, x: object) -> bool | Flags:
        truth = self._predicate(x)
        if truth is not True and truth is not False:
            if (
                isinstance(x, np.ndarray)
                and isinstance(truth, list | np.ndarray)
                and np.ndim(truth)
            ):
                truths = np.frombuffer(read_answers(np.ravel(truth)), bool)
                told: Flags = truths ^ draw_lies(self._generator, self._noise, len(truths))
                return told
            truth = read_answer(truth)
        try:
            return truth != self._lies.pop()
        except IndexError:
            first, *rest = draw_lies(self._generator, self._noise, _DRAWN_AT_ONCE).tolist()
            self._lies = rest[::-1]
            return bool(truth != first)


_alive: weakref.WeakSet[_Noisy] = weakref.WeakSet()


def _reseed_all() -> None:
    for oracle in _alive:
        oracle.reseed()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reseed_all)


def noisy(
    predicate: Callable[[Any], object], noise: Number, rng: Seed = None
) -> Callable[[Any], Any]:
    """An oracle that gives `predicate(x)`, and the opposite with chance `noise`.

    A copy of it, pickled or forked, tells lies of its own, so it is safe to send to workers.

    Parameters
    ----------
    predicate
        Returns True or False. With `vectorized=True` it returns an array of them.
    noise
        From 0 to 1/2, which is a coin.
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
    return _Noisy(predicate, read_noise(noise, coin=True), rng)
