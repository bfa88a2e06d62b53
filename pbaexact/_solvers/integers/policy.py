"""Which candidate to ask: the one whose answer tells most about the place of the change."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from pbaexact._solvers.integers.hiding import find_hiding
from pbaexact._solvers.integers.posterior import Posterior
from pbaexact._solvers.integers.priors import Floats
from pbaexact._solvers.integers.rates import entropy
from pbaexact._solvers.integers.tally import Tally

# Information below this many nats is rounding error.
_NOTHING = 1e-15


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


def _stand_in(tally: Tally, first: int, last: int) -> Iterator[tuple[int, float]]:
    """The first of these equally telling candidates that is not blocked."""
    if (candidate := tally.hidden_with(first)[1]) <= last:
        yield candidate, 1.0


def choose_query(posterior: Posterior) -> int:
    hiding = find_hiding(posterior)
    if hiding and not hiding.hopeless:
        return hiding.retry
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
    if best is not None:
        return best
    return hiding.retry if hiding else min(posterior.quantile(posterior.masses, 0.5), tally.hi)
