"""ln |query − root| at many steps of exact runs, without computing the queries.

The exact chain gives the root's side of every query. The rest needs only floats. Let X_j be the
distance from the root to query j if the density at the root held all the way there. The true
distance D to query k starts as X_k. Going back in time, each query j that lies between the root
and query k stretches the part beyond it:

    D ← X_j + (D − X_j)·r,    r = q/p if answer j was right, and p/q if it was wrong.

All of it is done on logarithms, for many runs at once.
"""

import math
from collections.abc import Sequence

import numpy as np

from pbaexact._exact.chain import root_chain
from pbaexact._exact.tracker import HALF
from pbaexact._exact.weights import Weights
from pbaexact._numbers.arrays import Flags, Floats, Indices
from pbaexact._numbers.logarithms import log_abs, log_quotient
from pbaexact._numbers.rational import Rational

_NONE = -1
_NEAR_TIE = 1e-7  # below this, floats know too few digits of a gap


def _log_tails(path: bytes, last_tail: float, log_factors: Sequence[float]) -> list[float]:
    """ln of the lesser mass beside the root, last step first: backward, errors die out."""
    tails, tail, later = [last_tail], last_tail, path[-1]
    for step in path[-2::-1]:
        if (step ^ later) & 1:
            tail = math.log1p(-math.exp(tail))
        tail -= log_factors[step >> 1]
        tails.append(tail)
        later = step
    return tails


def _earlier_on_same_side(sides: Flags) -> Indices:
    """Flat indices, within each row."""
    index = np.arange(sides.size).reshape(sides.shape)
    earlier = np.full(sides.shape, _NONE)
    for side in (False, True):
        latest = np.maximum.accumulate(np.where(sides == side, index, _NONE), axis=1)
        np.copyto(earlier[:, 1:], latest[:, :-1], where=sides[:, 1:] == side)
    return earlier.ravel()


def _earlier_and_nearer(earlier: Indices, log_reach: Floats) -> Indices:
    nearer = earlier.copy()
    active = np.flatnonzero(nearer != _NONE)
    while len(active):
        active = active[log_reach[nearer[active]] >= log_reach[active]]
        nearer[active] = nearer[nearer[active]]
        active = active[nearer[active] != _NONE]
    return nearer


def log_errors(
    runs: Sequence[tuple[Rational, bytes]], weights: Weights, steps: Indices
) -> tuple[Floats, Flags]:
    """For each (root, lies) and each step: ln |error|, and whether the query is below the root.

    The noise is above 0, and all runs have the same length.
    """
    chain = root_chain(weights)
    gain, loss = (log_quotient(weight, weights.unit) for weight in weights[:2])
    paths, tails = [], []
    for root, lies in runs:
        trace = chain.follow(root, lies)
        above = trace.value > HALF
        paths.append(bytes(trace.path) + bytes([above]))
        tails.append(_log_tails(paths[-1], log_abs(trace.value - int(above)), (gain, loss)))
    path = np.frombuffer(b"".join(paths), np.uint8).reshape(len(runs), -1)
    gaps = 0.5 - np.exp(np.array(tails)[:, ::-1])
    log_reach = np.log(np.maximum(gaps, _NEAR_TIE))
    for row, count in np.argwhere(gaps < _NEAR_TIE):
        root, lies = runs[row]
        log_reach[row, count] = log_abs(chain.follow(root, lies[:count]).value - HALF)
    lied, below = path >> 1, (path & 1).astype(bool)
    lies_before = np.cumsum(lied, axis=1, dtype=np.int64) - lied
    log_reach -= (np.arange(path.shape[1]) - lies_before) * gain + lies_before * loss

    log_reach = log_reach.ravel()
    log_stretch = np.where(lied.ravel(), loss - gain, gain - loss)
    earlier = _earlier_on_same_side(below)
    nearer = _earlier_and_nearer(earlier, log_reach)
    wanted = (np.arange(len(runs))[:, None] * path.shape[1] + steps).ravel()
    result = log_reach[wanted]
    active, at, distance = np.arange(len(wanted)), nearer[wanted], result.copy()
    while len(active):
        going = at != _NONE
        if not going.all():
            result[active] = distance
            active, at, distance = active[going], at[going], distance[going]
        reach = log_reach[at]
        between = np.flatnonzero(reach < distance)
        inner, outer, crossed = reach[between], distance[between], at[between]
        beyond = outer + np.log(-np.expm1(inner - outer)) + log_stretch[crossed]
        distance[between] = np.logaddexp(inner, beyond)
        at = nearer[at]
        at[between] = earlier[crossed]
    return result.reshape(len(runs), -1), below[:, steps]
