"""The prior over a line of candidates. Every range includes both its ends."""

import math
from collections.abc import Mapping, Sequence, Set, Sized
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from pbaexact._numbers.arrays import Floats
from pbaexact._numbers.parsing import Number, read_number
from pbaexact._numbers.wording import argument, shown

WeightsLike: TypeAlias = Sequence[Number] | NDArray[np.number]

_LEAST_SHARE = 1e-300
HORIZON = 2**256  # how far an infinite end is searched


class Uniform:
    """Equal weights of 1, at a cost that does not depend on how many."""

    log_lightest = log_heaviest = 0.0

    def log_weight(self, first: int, last: int) -> float:
        return math.log(last - first + 1) if first <= last else -math.inf

    def quantile(self, first: int, last: int, share: float) -> int:
        """The first candidate at which the range's running weight passes `share` of its total."""
        top, bottom = share.as_integer_ratio()
        return min(last, first + (last - first + 1) * top // bottom)

    def heaviest(self, first: int, last: int, count: int) -> list[int]:
        return list(range(first, min(last + 1, first + count)))


class Weighted:
    """One weight for each candidate from `lo` on, with a mean of 1 and the methods of `Uniform`.

    Ranges are summed afresh, since differences of running sums would lose small weights.
    """

    def __init__(self, lo: int, weights: Floats) -> None:
        self._lo = lo
        self._weights: Floats = weights / weights.max()
        self._weights /= self._weights.mean()
        self.log_lightest = math.log(self._weights[weights > 0].min())
        self.log_heaviest = math.log(self._weights.max())

    def _between(self, first: int, last: int) -> Floats:
        return self._weights[first - self._lo : last + 1 - self._lo]

    def log_weight(self, first: int, last: int) -> float:
        total = self._between(first, last).sum()
        return math.log(total) if total else -math.inf

    def quantile(self, first: int, last: int, share: float) -> int:
        running = self._between(first, last).cumsum()
        return min(last, first + int(running.searchsorted(share * running[-1], "right")))

    def heaviest(self, first: int, last: int, count: int) -> list[int]:
        weights = self._between(first, last)
        order = [weights.argmax()] if count == 1 else np.argsort(-weights, kind="stable")[:count]
        return [first + int(offset) for offset in order]


class Unbounded:
    """Weights for a range with an infinite end, with the methods of `Uniform`.

    The weight within a distance d of the origin, on one side, is proportional to u/(u + c), where
    u = ln(1 + d). So a change with many digits costs hardly more calls than its digits need.
    """

    _MEDIAN_LOG = 8  # c: half of the weight is within a few thousand
    _TOTAL = 64  # "no change" weighs 1 if the rates are given

    def __init__(self, origin: int) -> None:
        self.origin = origin
        self.log_heaviest = self.log_weight(origin, origin)
        self.log_lightest = self.log_weight(origin + HORIZON, origin + HORIZON)

    def _weight(self, near: int, far: int) -> float:
        """Of the distances from `near` to `far`, in a form that does not cancel."""
        if near > far:
            return 0.0
        low, rise = self._MEDIAN_LOG + math.log1p(near), math.log1p((far + 1 - near) / (1 + near))
        return self._TOTAL * self._MEDIAN_LOG * rise / (low * (low + rise))

    def log_weight(self, first: int, last: int) -> float:
        first, last = first - self.origin, last - self.origin
        weight = self._weight(max(first, 0), last) + self._weight(max(-last, 1), -first)
        return math.log(weight) if weight else -math.inf

    def quantile(self, first: int, last: int, share: float) -> int:
        goal, low, high = self.log_weight(first, last) + math.log(share or 1e-300), first, last
        while low < high:
            middle = (low + high) // 2
            low, high = (
                (low, middle) if self.log_weight(first, middle) > goal else (middle + 1, high)
            )
        return low

    def heaviest(self, first: int, last: int, count: int) -> list[int]:
        start = max(first, min(self.origin - count // 2, last + 1 - count))
        return list(range(start, min(last + 1, start + count)))


LinePrior: TypeAlias = Uniform | Weighted | Unbounded


def _read_weight(value: Number, index: object) -> float:
    number = read_number(value, f"prior[{shown(index)}]")
    if number and not 10**-300 < abs(number) < 10**300:
        raise ValueError(
            f"prior[{shown(index)}]={shown(value)} is outside 1e-300 to 1e300; rescale them"
        )
    return float(number)


def read_weights(values: WeightsLike, names: Sequence[object]) -> Floats:
    """`names` are what a message calls them."""
    given = np.asarray(values)
    if given.ndim == 1 and given.dtype.kind in "iuf" and (abs(given) < 1e300).all():
        weights = given.astype(float)
    else:
        weights = np.array(list(map(_read_weight, values, names)))
    if weights.min() < 0:
        raise ValueError(
            f"prior[{shown(names[int(weights.argmin())])}]={shown(weights.min())} is below 0"
        )
    if not weights.any():
        raise ValueError("prior has only weights of 0; at least one must be above 0")
    if weights[weights > 0].min() < weights.max() * _LEAST_SHARE:
        raise ValueError("prior has weights more than 1e300 times apart; raise the small ones")
    return weights


def read_line_weights(prior: WeightsLike, lo: int, hi: int) -> Floats:
    if isinstance(prior, str | bytes | Mapping | Set) or not (
        isinstance(prior, Sized) and np.iterable(prior)
    ):
        raise TypeError(
            f"{argument('prior', prior)} must be a list or array of one weight per candidate"
        )
    if len(prior) != hi - lo + 1:
        raise ValueError(
            f"prior has {len(prior):,} weights, and needs one for each of the "
            f"{shown(hi - lo + 1)} candidates from lo to hi, both included"
        )
    return read_weights(prior, range(len(prior)))
