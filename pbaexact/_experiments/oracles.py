"""Oracles that lie at random."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pbaexact._numbers.rational import Rational
from pbaexact._numbers.reading import Number, read_answer, read_noise, require_callable


def draw_lies(generator: np.random.Generator, noise: Rational, count: int) -> NDArray[np.bool_]:
    """Whether each of the next answers is wrong. Drawing them in batches changes nothing."""
    return generator.random(count) < float(noise)


class _Noisy:
    def __init__(self, predicate: Callable[[Any], Any], noise: Rational, rng: Any) -> None:
        self._predicate, self._noise = predicate, noise
        self._generator = np.random.default_rng(rng)
        self._lies: list[bool] = []

    def __call__(self, x: Any) -> bool:
        truth = self._predicate(x)
        if truth is not True and truth is not False:
            truth = read_answer(truth)
        try:
            return truth != self._lies.pop()  # type: ignore[no-any-return]
        except IndexError:
            first, *rest = draw_lies(self._generator, self._noise, 256).tolist()
            self._lies = rest[::-1]
            return bool(truth != first)


def noisy(
    predicate: Callable[[Any], Any], noise: Number, *, rng: Any = None
) -> Callable[[Any], bool]:
    """An oracle that flips `predicate(x)` with probability `noise`, from 0 to 1/2 (a coin).

    `rng` is anything that `numpy.random.default_rng` takes.
    """
    require_callable(predicate, "predicate")
    return _Noisy(predicate, read_noise(noise, coin=True), rng)
