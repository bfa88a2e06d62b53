"""Which candidate to ask: the one whose answer tells most about the place of the change."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from pbaexact._solvers.integers.hiding import find_hiding
from pbaexact._solvers.integers.posterior import Posterior
from pbaexact._solvers.integers.priors import Floats
from pbaexact._solvers.integers.rates import entropy, rates_for_queries
from pbaexact._solvers.integers.tally import Tally

# Information below this many nats is rounding error.
_NOTHING = 1e-15
# From this probability on, the quickest way to the end is to put the leader to the test.
_CLEAR_LEAD = 0.35


class _Information:
    """The mutual information between an answer and the place, as the query moves along a piece.

    With a share s of the piece's mass at or below the query, the chance of a 1 is p + s·dp and
    the answer's mean entropy given the place is h + s·dh. The information H(p + s·dp) − h − s·dh
    is concave in s, and peaks where the chance of a 1 is 1/(1 + exp(dh/dp)).
    """

    def __init__(self, posterior: Posterior) -> None:
        masses, before, after = posterior.masses, posterior.before, posterior.after
        self._p, self._dp = self._along_pieces(masses, before, after)
        self._h, self._dh = self._along_pieces(masses, entropy(before), entropy(after))
        with np.errstate(all="ignore"):
            peak = (1 / (1 + np.exp(self._dh / self._dp)) - self._p) / self._dp
        self.best_share = np.where(self._dp > 0, peak, 1).clip(0, 1)

    @staticmethod
    def _along_pieces(masses: Floats, before: Floats, after: Floats) -> tuple[Floats, Floats]:
        steps = (masses * (after - before))[:-1]
        return masses @ before + steps.cumsum() - steps, steps

    def at(self, index: int | slice, share: float | Floats) -> Any:
        chance = self._p[index] + share * self._dp[index]
        return entropy(chance) - self._h[index] - share * self._dh[index]


def _options(tally: Tally, index: int, share: float) -> Iterator[tuple[int, float]]:
    """Candidates of a piece near its best `share`, each with a guess that it can be tested."""
    start, end = tally.piece(index)
    first, last = tally.prior.support(start, end)
    ideal = tally.prior.quantile(first, last, share)
    blocked = tally.blocked_between(first, last - 1)
    if not blocked:
        yield from ((k, 1.0) for k in (ideal - 1, ideal) if first <= k < last)
    else:
        # Untestable candidates come in stretches. Bisect for the stretch's two edges, and probe
        # its inside the less readily the more skips it has given.
        if first < blocked[0]:
            yield min(ideal, (first + blocked[0]) // 2), 1.0
        if blocked[-1] + 1 < last:
            yield min(max(ideal, (blocked[-1] + last) // 2), last - 1), 1.0
        left, right = max(pairwise(blocked), key=lambda gap: gap[1] - gap[0], default=(0, 0))
        if right - left > 1:
            yield (left + right) // 2, 1 / len(blocked) ** 2
    yield from _stand_in(tally, last, end)
    yield from _stand_in(tally, start, first - 1)


def _stand_in(tally: Tally, first: int, last: int) -> Iterator[tuple[int, float]]:
    """The first of these equally telling candidates that is not blocked."""
    if (candidate := tally.hidden_with(first)[1]) <= last:
        yield candidate, 1.0


def _most_informative(posterior: Posterior) -> int | None:
    tally, information = posterior.tally, _Information(posterior)
    ceilings = information.at(slice(None), information.best_share)
    best, most = None, _NOTHING
    for index in np.argsort(-ceilings, kind="stable").tolist():
        if ceilings[index] <= most:
            break
        for candidate, testable in _options(tally, index, float(information.best_share[index])):
            share = posterior.share(index, tally.lo, candidate)
            if (worth := testable * information.at(index, share)) > most:
                best, most = candidate, worth
    return best


def _test_of_leader(posterior: Posterior) -> int | None:
    """The leader or the candidate before it: whichever raises its log odds most, if it is right.

    That rise is the Kullback-Leibler divergence of the leader's forecast from its rivals', and
    the rivals forecast the same at both.
    """
    tally, before, after = posterior.tally, posterior.before, posterior.after
    leader, lead = posterior.leader(posterior.masses[:-1])
    if lead < _CLEAR_LEAD or leader == tally.lo or tally.blocked_between(leader - 1, leader):
        return None
    index, masses = tally.index_of(leader), posterior.masses
    below, above = masses.copy(), masses.copy()
    below[index + 1 :] = above[:index] = 0
    below[index] *= posterior.share(index, tally.lo, leader - 1)
    above[index] *= posterior.share(index, leader + 1, tally.hi)
    if not (rivals := below.sum() + above.sum()):
        return None
    forecast = min(max((below @ after + above @ before) / rivals, 1e-12), 1 - 1e-12)
    chances = np.array([before[index], after[index]])
    surprise = -chances * math.log(forecast) - (1 - chances) * math.log1p(-forecast)
    return leader - 1 + int((surprise - entropy(chances)).argmax())


def choose_query(posterior: Posterior) -> int:
    hiding = find_hiding(posterior)
    if hiding and not hiding.hopeless:
        return hiding.retry
    rates = rates_for_queries(posterior.rates)
    guide = posterior if rates is posterior.rates else Posterior(posterior.tally, rates)
    for choose in (_test_of_leader, _most_informative):
        if (candidate := choose(guide)) is not None:
            return candidate
    # No answer can tell anything more.
    return hiding.retry if hiding else min(guide.quantile(guide.masses, 0.5), guide.tally.hi)
