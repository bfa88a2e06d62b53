"""The prior over the candidates. The mean weight is 1, and every range includes both its ends."""

import math
from collections.abc import Mapping, Set
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pbaexact._numbers.reading import read_number, shown

Floats: TypeAlias = NDArray[np.float64]

_LEAST_SHARE = 1e-300


class Uniform:
    """Equal weights, at a cost that does not depend on how many."""

    log_lightest = log_heaviest = 0.0

    def log_weight(self, first: int, last: int) -> float:
        return math.log(last - first + 1) if first <= last else -math.inf

    def support(self, first: int, last: int) -> tuple[int, int]:
        """The range without the weightless candidates at its ends."""
        return first, last

    def quantile(self, first: int, last: int, share: float) -> int:
        """The first candidate at which the range's running weight passes `share` of its total."""
        top, bottom = share.as_integer_ratio()
        return min(last, first + (last - first + 1) * top // bottom)

    def heaviest(self, first: int, last: int, count: int) -> list[int]:
        return list(range(first, min(last + 1, first + count)))

    def saved(self) -> list[float] | None:
        return None


class Weighted:
    """One weight for each candidate from `lo` on, with the methods of `Uniform`.

    Ranges are summed afresh, since differences of running sums would lose small weights.
    """

    def __init__(self, lo: int, weights: Floats) -> None:
        self._lo, self._given = lo, weights
        self._weights: Floats = weights / weights.max()
        self._weights /= self._weights.mean()
        self.log_lightest = math.log(self._weights[weights > 0].min())
        self.log_heaviest = math.log(self._weights.max())

    def _between(self, first: int, last: int) -> Floats:
        return self._weights[first - self._lo : last + 1 - self._lo]

    def log_weight(self, first: int, last: int) -> float:
        total = self._between(first, last).sum()
        return math.log(total) if total else -math.inf

    def support(self, first: int, last: int) -> tuple[int, int]:
        held = self._between(first, last) > 0
        return first + int(held.argmax()), last - int(held[::-1].argmax())

    def quantile(self, first: int, last: int, share: float) -> int:
        running = self._between(first, last).cumsum()
        return min(last, first + int(running.searchsorted(share * running[-1], "right")))

    def heaviest(self, first: int, last: int, count: int) -> list[int]:
        weights = self._between(first, last)
        order = [weights.argmax()] if count == 1 else np.argsort(-weights, kind="stable")[:count]
        return [first + int(offset) for offset in order]

    def saved(self) -> list[float] | None:
        return list(self._given.tolist())


Prior: TypeAlias = Uniform | Weighted


def _read_weight(value: Any, index: int) -> float:
    if type(value) in (float, int) and abs(value) < 1e300:
        return float(value)
    number = read_number(value, f"prior[{index}]")
    if number and not 10**-300 < abs(number) < 10**300:
        raise ValueError(f"prior[{index}]={shown(value)} is outside 1e-300 to 1e300; rescale them")
    return float(number)


def _is_sequence(value: Any) -> bool:
    return hasattr(value, "__len__") and np.iterable(value)


def read_prior(prior: Any, lo: int, hi: int) -> Prior:
    if prior is None:
        return Uniform()
    if isinstance(prior, str | bytes | Mapping | Set) or not _is_sequence(prior):
        raise TypeError(f"prior={shown(prior)} must be a list or array of one weight per candidate")
    if len(prior) != hi - lo + 1:
        raise ValueError(
            f"prior has {len(prior):,} weights, and needs one for each of the "
            f"{shown(hi - lo + 1)} candidates from lo to hi, both included"
        )
    values = prior.tolist() if isinstance(prior, np.ndarray) else prior
    weights = np.array([_read_weight(value, index) for index, value in enumerate(values)])
    if weights.min() < 0:
        raise ValueError(f"prior[{weights.argmin()}]={shown(weights.min())} is below 0")
    if not weights.any():
        raise ValueError("prior has only weights of 0; at least one must be above 0")
    if weights[weights > 0].min() < weights.max() * _LEAST_SHARE:
        raise ValueError("prior has weights more than 1e300 times apart; raise the small ones")
    return Weighted(lo, weights)
