"""How a machine's speed has wandered, from the candidates that were measured more than once."""

import numpy as np

from pbaexact._numbers.arrays import Floats, Indices

_FEWEST_REPEATS = 4
_MOST_WAVES = 16
_VARIANCES = 4.0 ** np.arange(-2, 9)  # of the drift, over that of the noise
_NATS_TO_BELIEVE = 3
_PASSES = 3  # each marks down the outliers that the last one showed
_OUTLIER = 5  # median residuals, or about 3 standard deviations


def drift(sites: Indices, values: Floats) -> Floats:
    """The part of each value that is due to its time, with a mean of 0. Values are in order.

    Each site has a level of its own. The drift is a trend plus a random walk, whose size is that
    of the highest marginal likelihood, and it is 0 unless the values show it.
    """
    repeated = np.bincount(sites)[sites] > 1
    _, first, groups = np.unique(sites[repeated], return_index=True, return_inverse=True)
    repeats, none = len(groups) - len(first), np.zeros(len(values))
    if repeats < _FEWEST_REPEATS:
        return none
    times, waves = np.linspace(-0.5, 0.5, len(values)), np.arange(1, _MOST_WAVES + 1)
    shapes = np.column_stack([4 * times, np.cos(np.pi * np.outer(times + 0.5, waves)) / waves])
    table = np.column_stack([shapes, values])[repeated]
    members = groups == np.arange(len(first))[:, None]
    medians = np.array([np.median(table[member, -1]) for member in members])
    residuals = table[:, -1] - medians[groups]
    for _ in range(_PASSES):
        if not residuals.any():
            return none
        limit = _OUTLIER * np.median(abs(residuals[residuals != 0]))
        weights = (limit / np.maximum(abs(residuals), limit)) ** 4 + 1e-200
        shares = members * weights
        centred = table - (shares @ table / shares.sum(axis=1, keepdims=True))[groups]
        amounts = _ridge(centred * np.sqrt(weights)[:, None], repeats)
        residuals = centred[:, -1] - centred[:, :-1] @ amounts
    course: Floats = (shapes - shapes.mean(axis=0)) @ amounts
    return course


def _ridge(table: Floats, freedom: int) -> Floats:
    """The regression of the last column on the others."""
    products = table.T @ table
    sizes, axes = np.linalg.eigh(products[:-1, :-1])
    along, total = axes.T @ products[:-1, -1], products[-1, -1] + 1e-300
    amounts = along / (sizes + 1 / _VARIANCES[:, None])
    unexplained = np.maximum(1 - amounts @ along / total, 1e-12)
    gains = -(freedom * np.log(unexplained) + np.log1p(np.outer(_VARIANCES, sizes)).sum(axis=1)) / 2
    best: Floats = axes @ amounts[gains.argmax()] * (gains.max() > _NATS_TO_BELIEVE)
    return best
