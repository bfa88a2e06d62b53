"""The drift of a machine's speed, which is subtracted from measurements.

Without this, a step that is smaller than the drift takes four times the calls, or is never found.
"""

import math

import numpy as np

from pbaexact._changepoint.posterior import ODDS_OF_SURPRISE
from pbaexact._numbers.arrays import Floats, Indices

# The drift is a random walk, of which this many cosine waves are fitted.
_WAVES = 16
# Its variance over that of the noise is the likeliest of these.
_VARIANCE_RATIOS = 4.0 ** np.arange(-2, 9)
# A residual of this many median residuals, or about three standard deviations, is an outlier. Were
# outliers not weighted down, a few of them would hide the drift.
_OUTLIER = 5
_REWEIGHTINGS = 3


def site_medians(sites: Indices, values: Floats) -> Floats:
    """Return the lower median at each site that has values, in the order of the sites."""
    _, sizes = np.unique(sites, return_counts=True)
    by_site = values[np.lexsort((values, sites))]
    starts = sizes.cumsum() - sizes
    medians: Floats = by_site[starts + (sizes - 1) // 2]
    return medians


def drift(sites: Indices, values: Floats) -> Floats:
    """Return the part of each value that is due to its time. The values are in the order told.

    Only sites with several values can show a drift, since each site has a level of its own. This
    is a ridge regression, iteratively reweighted against outliers.
    """
    is_finite = np.isfinite(values)
    finite_at_site = np.bincount(sites, is_finite)
    is_used = is_finite & (finite_at_site[sites] > 1)
    used_sites, groups = np.unique(sites[is_used], return_inverse=True)
    freedom = len(groups) - len(used_sites)
    no_drift = np.zeros(len(values))
    # One wave fits one degree of freedom exactly, and leaves nothing to judge it by.
    if freedom <= 1 or not values[is_used].any():
        return no_drift
    times = np.linspace(0, 1, len(values))
    frequencies = np.arange(1, _WAVES + 1)
    waves = np.cos(np.pi * np.outer(times, frequencies)) / frequencies
    unit = abs(values[is_used]).max()  # In this unit no square overflows.
    table = np.column_stack([waves[is_used], values[is_used] / unit])
    members = groups == np.arange(len(used_sites))[:, None]
    residuals = table[:, -1] - site_medians(groups, table[:, -1])[groups]
    for _ in range(_REWEIGHTINGS):
        if not residuals.any():
            return no_drift
        limit = _OUTLIER * np.median(abs(residuals[residuals != 0]))
        weights = (limit / np.maximum(abs(residuals), limit)) ** 4 + 1e-200
        member_weights = members * weights
        site_means = member_weights @ table / member_weights.sum(axis=1, keepdims=True)
        centred = table - site_means[groups]
        coefficients = _ridge(centred * np.sqrt(weights)[:, None], freedom)
        if not coefficients.any():
            return no_drift
        residuals = centred[:, -1] - centred[:, :-1] @ coefficients
    course: Floats = (waves - waves.mean(axis=0)) @ coefficients * unit
    return course


def _ridge(table: Floats, freedom: int) -> Floats:
    """Regress the last column on the others, with the penalty of highest marginal likelihood.

    The coefficients are 0 unless a drift, which counts as a surprise, is likelier than none.
    """
    products = table.T @ table
    eigenvalues, axes = np.linalg.eigh(products[:-1, :-1])
    projections = axes.T @ products[:-1, -1]
    coefficients = projections / (eigenvalues + 1 / _VARIANCE_RATIOS[:, None])
    explained = coefficients @ projections / (products[-1, -1] + 1e-300)
    unexplained = np.maximum(1 - explained, 1e-12)
    complexity = np.log1p(np.outer(_VARIANCE_RATIOS, eigenvalues)).sum(axis=1)
    log_odds = math.log(ODDS_OF_SURPRISE) - (freedom * np.log(unexplained) + complexity) / 2
    if log_odds.max() < 0:
        return np.zeros(len(axes))
    best: Floats = axes @ coefficients[log_odds.argmax()]
    return best
