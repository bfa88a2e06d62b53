"""The estimate: the posterior mean of the root, over several shapes that f may have near it.

With d = x − θ, each shape is a·u(d), or a·u(d) + b·v(d) at a price for the second term. A root θ
and a shape have the weight prior · exp(explained sum of squares / 2σ²), from least squares on the
samples around the root. A line is efficient where f is smooth; the other shapes take over where
the samples show a bend, a kink, a jump or a plateau.
"""

import numpy as np

from pbaexact._solvers.roots.belief import HIGH, LOW, ROOT, Belief
from pbaexact._solvers.roots.problem import Floats, Span
from pbaexact._solvers.roots.tails import clip
from pbaexact._solvers.roots.tally import Tally

_CANDIDATES = np.linspace(0, 1, 33)
_TAIL = 0.02
_BANDWIDTH = 5.0
# Log priors, in the order of `_shapes`, with one term and with two.
_ALONE = np.array([[0.0], [-9.0], [-3.0], [-2.0], [-9.0]])
_PAIRED = np.array([[-2.0], [-3.0], [-4.0], [-4.0], [-3.0]])


def _shapes(d: Floats) -> tuple[Floats, Floats]:
    """u and v for a bend, a kink, a jump, a plateau and an S."""
    sign, size, square = np.sign(d), np.abs(d), d * d
    cube = square * d
    return np.array([d, d, sign, cube, d]), np.array(
        [square, size, sign * sign, square * size, cube]
    )


def estimate(tally: Tally, belief: Belief, interval: Span) -> float:
    (centre,) = belief.quantiles(ROOT, (0.5,))
    left = max(interval[0], *belief.quantiles(LOW, (_TAIL,)))
    right = min(interval[1], *belief.quantiles(HIGH, (1 - _TAIL,)))
    if left >= right:
        left, right = interval
    bandwidth = _BANDWIDTH * (right - left) / 2
    offsets = tally.sites - left
    near = (np.abs(offsets - (right - left) / 2) < bandwidth) & (tally.counts > 0)
    counts = tally.counts[near]
    if len(counts) < 2 or counts.sum() <= len(counts):
        return min(max(centre, left), right)

    chosen = near[tally.slots]
    limit = tally.reach(tally.values[chosen])
    values = clip(tally.values, limit) * belief.direction / limit
    means = tally.means(values)
    residuals = (values - means[tally.slots])[chosen]
    variance = max(residuals @ residuals / (counts.sum() - len(counts)), 1e-12)

    z, roots = offsets[near] / bandwidth, _CANDIDATES * (2 / _BANDWIDTH)
    weights = counts * (1 - (z - 1 / _BANDWIDTH) ** 2) ** 2
    weighted_means = weights * means[near]
    u, v = _shapes(z - roots[:, None])
    uu, uy = (u * u) @ weights + 1e-300, u @ weighted_means
    v -= u * ((u * v) @ weights / uu)[..., None]
    first = np.maximum(uy, 0) ** 2 / uu
    second = (v @ weighted_means) ** 2 / ((v * v) @ weights + 1e-9 * uu)
    logs = np.concatenate(
        (first / (2 * variance) + _ALONE, (first + second) / (2 * variance) + _PAIRED)
    )
    posterior = np.exp(logs - logs.max()).sum(axis=0)
    return left + (right - left) * float(posterior @ _CANDIDATES / posterior.sum())
