"""The estimate: the posterior mean of the root, over several shapes that f may have near it.

A root θ and a shape in d = x − θ have the weight prior · exp(S/2σ²), where S is the sum of squares
that the shape explains among the samples around the root. A bent line is efficient where f is
smooth; the other shapes take over where the samples show a kink, a jump or a plateau.
"""

import numpy as np

from pbaexact._solvers.roots.belief import HIGH, LOW, Belief
from pbaexact._solvers.roots.problem import Floats, Span
from pbaexact._solvers.roots.tails import clip
from pbaexact._solvers.roots.tally import Tally

_GRID = np.linspace(-1, 1, 25)
_TAIL = 0.03  # of the belief, left out of the candidates
_BANDWIDTH = 10.0  # in half-widths of the candidates' range
_STEEPNESS = np.geomspace(1, 40, 24)
# Log priors, for: line, jump, plateau; bend, kink, uneven jump, uneven plateau; logistic.
_PRIORS = np.array([0.0, -5.0, -3.0, 1.0, -4.0, -6.0, -7.0, 4.0])


def _powers(d: Floats, weights: Floats, sums: Floats) -> list[Floats]:
    """S for each root, of the shapes a·u(d) and a·u(d) + b·v(d), by least squares."""
    sign, size, square = np.sign(d), np.abs(d), d * d
    u = np.array([d, d, sign, square * d])
    v = np.array([square, size, np.ones_like(d), square * size])
    norms = (u * u) @ weights + 1e-300
    v -= u * ((u * v) @ weights / norms)[..., None]
    alone = np.maximum(u @ sums, 0) ** 2 / norms
    paired = alone + (v @ sums) ** 2 / ((v * v) @ weights + 1e-9 * norms)
    return [*alone[1:], *paired]


def _logistic(d: Floats, weights: Floats, sums: Floats, least: float, most: float) -> Floats:
    """S for each root, of a logistic curve between two outcomes. Its slope fixes its bend."""
    growth = np.exp(_STEEPNESS[:, None, None] * d)
    u = least * most * (1 - growth) / (most - least * growth)
    explained: Floats = (2 * u @ sums - (u * u) @ weights).max(axis=0)
    return explained


def estimate(tally: Tally, belief: Belief, interval: Span) -> float:
    left = max(interval[0], belief.quantile(LOW, _TAIL))
    right = min(interval[1], belief.quantile(HIGH, 1 - _TAIL))
    if left >= right:
        left, right = interval
    bandwidth = _BANDWIDTH * (right - left) / 2
    offsets = tally.sites - (left + right) / 2
    near = (np.abs(offsets) < bandwidth) & (tally.counts > 0)
    counts = tally.counts[near]
    freedom = counts.sum() - len(counts)
    if len(counts) < 2 or not freedom:
        return min(max(belief.centre, left), right)

    chosen = near[tally.slots]
    limit = tally.reach(tally.values[chosen])
    values = clip(tally.values, limit) * belief.direction / limit
    means = tally.means(values)
    residuals = (values - means[tally.slots])[chosen]
    variance = max(residuals @ residuals / freedom, 1e-12)

    z = offsets[near] / bandwidth
    kernel = counts * (1 - z * z) ** 2
    # The sites cut the grid's cells, since on a jump they crowd into one.
    edges = np.union1d(_GRID / _BANDWIDTH, z[np.abs(z) < 1 / _BANDWIDTH])
    roots = (edges[1:] + edges[:-1]) / 2
    fit = z - roots[:, None], kernel, kernel * means[near]
    explained = _powers(*fit)
    least, most = values.min(), values.max()
    if least < 0 < most and np.all((values == least) | (values == most)):
        explained.append(_logistic(*fit, least, most))
    logs = np.array(explained) / (2 * variance) + _PRIORS[: len(explained), None]
    posterior = np.exp(logs - logs.max()).sum(axis=0) * np.diff(edges)
    return (left + right) / 2 + bandwidth * float(posterior @ roots / posterior.sum())
