"""Which extreme values cancel out, and which carry the mean."""

import math

import numpy as np

from pbaexact._solvers.roots.problem import Floats

_OUTLIER = 5.0  # times the median size; 3.4 standard deviations of normal noise
_HEAVY = 2.0  # times an outlier's least size, which both tails must pass


def clip(values: Floats, size: float | Floats) -> Floats:
    """`np.clip` to ±size, at a third of its fixed cost."""
    return np.minimum(np.maximum(values, -size), size)


def largest(values: Floats) -> float:
    """`np.max`, at a third of its fixed cost."""
    return values.item(values.argmax())


def reach(values: Floats) -> float:
    """The size at which `values` can be clipped without moving their mean noticeably.

    That is their largest size, unless both tails are heavy. Then outliers are given up, largest
    first, for as long as their signs look like tosses of a coin.
    """
    sizes = np.abs(values)
    middle = len(sizes) // 2
    sizes.partition(middle)
    top, usual = largest(sizes), _OUTLIER * float(sizes[middle])
    if top <= usual or not usual:
        return top
    outliers = values[np.abs(values) > usual]
    if min(outliers.max(), -outliers.min()) < _HEAVY * usual:
        return top
    outliers = outliers[np.argsort(-np.abs(outliers))]
    fair = 2 * math.log(len(outliers)) * np.arange(1, len(outliers) + 1)
    lopsided = np.sign(outliers).cumsum() ** 2 > fair
    return abs(float(outliers[lopsided.argmax()])) if lopsided.any() else usual / 2
