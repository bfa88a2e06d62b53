"""ln |query − root| at many steps of exact runs on [0, 1], without computing the queries.

The exact chain gives the root's side of every query. The rest needs only floats. Let X_j be the
distance from the root to query j if the density at the root held all the way there. The true
distance D to query k starts as X_k. Going back in time, each query j that lies between the root
and query k stretches the part beyond it:

    D ← X_j + (D − X_j)·r,

where r is answer j's factor on the root's side over its factor on the other side. All of it is
done on logarithms, for many runs at once.
"""

import math
from collections.abc import Sequence

import numpy as np

from pbaexact._exact.chain import as_cdf_path, root_chain, side_factors
from pbaexact._exact.rule import AnswerWeights
from pbaexact._numbers.arrays import Flags, Floats, Indices
from pbaexact._numbers.logarithms import log_abs, log_quotient
from pbaexact._numbers.rational import HALF, Rational

_NONE = -1
_NEAR_TIE = 1e-7  # Floats know too few digits of a mass between root and query that is below this.


def _log_tails(path: bytes, last_tail: float, log_factors: Sequence[float]) -> list[float]:
    """Return ln of the lesser of the masses left and right of the root, last step first.

    The recursion runs backward, since rounding errors then shrink.
    """
    tails, tail, later = [last_tail], last_tail, path[-1]
    for step in path[-2::-1]:
        if step % 2 != later % 2:  # The root changed sides, and so did the lesser mass.
            tail = math.log1p(-math.exp(tail))
        tail -= log_factors[step]
        tails.append(tail)
        later = step
    return tails


def _earlier_on_same_side(sides: Flags) -> Indices:
    """Return for each query the flat index of its run's previous one on that side of the root."""
    index = np.arange(sides.size).reshape(sides.shape)
    earlier = np.full(sides.shape, _NONE)
    for side in (False, True):
        latest = np.maximum.accumulate(np.where(sides == side, index, _NONE), axis=1)
        np.copyto(earlier[:, 1:], latest[:, :-1], where=sides[:, 1:] == side)
    return earlier.ravel()


def _earlier_and_nearer(earlier: Indices, log_x: Floats) -> Indices:
    """Return for each query the latest earlier one on its side that has a smaller X."""
    nearer = earlier.copy()
    active = np.flatnonzero(nearer != _NONE)
    # This is pointer jumping: a query whose candidate is not nearer takes that one's candidate.
    while len(active):
        active = active[log_x[nearer[active]] >= log_x[active]]
        nearer[active] = nearer[nearer[active]]
        active = active[nearer[active] != _NONE]
    return nearer


def _paths_and_log_masses(
    runs: Sequence[tuple[Rational, bytes]], weights: AnswerWeights, log_factors: Sequence[float]
) -> tuple[np.ndarray, Floats]:
    """Return by run and step the cdf chain's path, and ln of the mass between root and query."""
    chain = root_chain(weights)
    paths, tails = [], []
    for root, lies in runs:
        passage = chain.follow(root, lies)
        last_side = 1 if passage.value > HALF else 0
        path = as_cdf_path(passage.path) + bytes([last_side])
        paths.append(path)
        tails.append(_log_tails(path, log_abs(passage.value - last_side), log_factors))
    masses = 0.5 - np.exp(np.array(tails)[:, ::-1])
    log_masses = np.log(np.maximum(masses, _NEAR_TIE))
    for row, count in np.argwhere(masses < _NEAR_TIE):
        root, lies = runs[row]
        log_masses[row, count] = log_abs(chain.follow(root, lies[:count]).value - HALF)
    return np.frombuffer(b"".join(paths), np.uint8).reshape(len(runs), -1), log_masses


def log_errors(
    runs: Sequence[tuple[Rational, bytes]], weights: AnswerWeights, steps: Indices
) -> tuple[Floats, Flags]:
    """Return for each (root, lies) and step ln |error|, and whether the query is below the root.

    Both rates of the noise are above 0, and all runs have the same length.
    """
    # A step of a path is 2·answer, plus 1 if the root is right of the query.
    log_factors = [log_quotient(*f) for answer in (0, 1) for f in side_factors(weights, answer)]
    path, log_x = _paths_and_log_masses(runs, weights, log_factors)
    at_root = np.take(log_factors, path)
    # X is the mass over the density at the root. Counting how often each factor was applied keeps
    # rounding errors from adding up along the run.
    for log_factor in sorted(set(log_factors)):
        log_x[:, 1:] -= log_factor * np.cumsum(at_root[:, :-1] == log_factor, axis=1)
    log_x = log_x.ravel()
    on_other_side = np.take(log_factors, path ^ 1)
    log_stretch = (at_root - on_other_side).ravel()
    below = path % 2 == 1

    wanted = (np.arange(len(runs))[:, None] * path.shape[1] + steps).ravel()
    distances = _log_distances(wanted, log_x, log_stretch, below)
    return distances.reshape(len(runs), -1), below[:, steps]


def _log_distances(wanted: Indices, log_x: Floats, log_stretch: Floats, below: Flags) -> Floats:
    """Return ln D for the wanted queries, given ln X and ln r. Indices run through all the runs."""
    earlier = _earlier_on_same_side(below)
    nearer = _earlier_and_nearer(earlier, log_x)
    result = log_x[wanted]
    # Each active distance goes back through the queries that may lie within it. `at` is the next.
    active, at, distance = np.arange(len(wanted)), nearer[wanted], result.copy()
    while len(active):
        going = at != _NONE
        if not going.all():
            result[active] = distance
            active, at, distance = active[going], at[going], distance[going]
        between = np.flatnonzero(log_x[at] < distance)
        crossed = at[between]
        inner, outer = log_x[crossed], distance[between]
        beyond = outer + np.log(-np.expm1(inner - outer)) + log_stretch[crossed]
        distance[between] = np.logaddexp(inner, beyond)
        # Past a query that is too far out, only nearer ones can matter.
        at = nearer[at]
        at[between] = earlier[crossed]
    return result
