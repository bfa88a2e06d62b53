"""Checks that a SciPy distribution leaves every point of a range possible."""

from typing import Any, TypeAlias

import numpy as np

from pbaexact._numbers.formatting import brief

# A frozen distribution, or one of SciPy's newer random variables. They share no base class.
RandomVariable: TypeAlias = Any

_END_ULPS = 4  # SciPy finds an end as loc + scale, from numbers that were rounded themselves
_CELLS = 64  # looked into at once
_HALVINGS = 40  # which takes a cell down to a few floats
_NO_MASS = 1e-12  # a difference of two cdfs is not known much better than this


def _gap(distribution: RandomVariable, lo: float, hi: float) -> float | None:
    """A point inside a stretch of no density that has mass on both sides, if one is found.

    A cell whose mass is not what Simpson's rule gives hides something, so it is halved.
    """
    edges = np.linspace(lo, hi, _CELLS + 1)
    left, right = edges[:-1], edges[1:]
    first, last = distribution.cdf(np.array([lo, hi]))
    for _ in range(_HALVINGS):
        points = np.array([left, (left + right) / 2, right])
        density, (start, stop) = distribution.pdf(points), distribution.cdf(points[::2])
        inside = np.minimum(start - first, last - stop) > _NO_MASS
        if len(empty := points[1][inside & (density == 0).all(axis=0)]):
            return float(empty[0])
        misfit = np.abs((stop - start) - (right - left) * (np.array([1, 4, 1]) / 6 @ density))
        misfit[(density == 0).any(axis=0) & inside] = np.inf
        worst = np.argsort(-np.nan_to_num(misfit))[:_CELLS]
        suspects = points[:, worst[misfit[worst] > _NO_MASS]]
        if not suspects.size:
            break
        left, right = suspects[:2].ravel(), suspects[1:].ravel()
    return None


def require_continuous_on(distribution: RandomVariable, lo: float, hi: float) -> None:
    if hasattr(distribution, "pmf") and distribution.pmf(distribution.median()) > 0:
        raise ValueError(
            "prior is a discrete distribution, and must be continuous; to search whole numbers, "
            "use bisect_integers"
        )
    start, stop = distribution.support()
    slack = _END_ULPS * np.spacing(max(abs(lo), abs(hi)))
    if start > lo + slack or stop < hi - slack:
        raise ValueError(
            f"prior rules out part of the range {brief(lo)} to {brief(hi)}, where a root could "
            "never be found; narrow the range to the prior's support"
        )
    with np.errstate(all="ignore"):  # a density may be infinite at an end
        gap = _gap(distribution, lo, hi)
    if gap is not None:
        raise ValueError(
            f"prior rules out part of the range, around {gap:.12g}, where a root could never be "
            "found; mix in a little of a distribution that covers the whole range"
        )
