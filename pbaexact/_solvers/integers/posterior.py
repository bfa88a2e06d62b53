"""The posterior over the place of the change: a candidate, or hi + 1 for "no change"."""

import math

import numpy as np

from pbaexact._solvers.integers.priors import Floats
from pbaexact._solvers.integers.rates import Rates
from pbaexact._solvers.integers.tally import Tally


def _normalised(logs: Floats) -> Floats:
    with np.errstate(under="ignore"):
        masses: Floats = np.exp(logs - logs.max())
        masses /= masses.sum()
    return masses


class Posterior:
    """`masses` has an entry for each piece of the tally and a last one for "no change".

    `before` and `after` are the mean chances of a 1 on the two sides, given each entry. It is
    valid until the tally changes.
    """

    def __init__(self, tally: Tally, rates: Rates) -> None:
        self.tally, self.rates = tally, rates
        earlier = np.zeros((len(tally.ends) + 1, 2))
        earlier[1:, 0], earlier[1:, 1] = tally.zeros, tally.ones
        earlier = earlier.cumsum(axis=0)
        log_likelihood, self.before, self.after = rates.fit(earlier, earlier[-1] - earlier)
        no_change = rates.log_weight_of_no_change(tally.hi - tally.lo + 1)
        self._log_weights = np.array([*tally.log_weights, no_change])
        self._log_masses = log_likelihood + self._log_weights
        self.masses = _normalised(self._log_masses)

    @property
    def no_change(self) -> float:
        return float(self.masses[-1])

    def in_range(self) -> Floats:
        """The pieces' masses given that a candidate is the change; zeros if none can be."""
        logs = self._log_masses[:-1]
        return _normalised(logs) if logs.max() > -np.inf else np.zeros(len(logs))

    def share(self, index: int, first: int, last: int) -> float:
        """The part of a piece's mass that lies in [first, last]."""
        start, end = self.tally.piece(index)
        part = self.tally.prior.log_weight(max(first, start), min(last, end))
        return math.exp(part - self.tally.log_weights[index]) if part > -math.inf else 0.0

    def mass(self, first: int, last: int) -> float:
        """The probability that the change is at one of the candidates in [first, last]."""
        left, right = self.tally.index_of(first), self.tally.index_of(min(last, self.tally.hi))
        if left > right:
            return 0.0
        ends = sum(self.masses[i] * self.share(i, first, last) for i in {left, right})
        return float(ends + self.masses[left + 1 : right].sum())

    def quantile(self, masses: Floats, level: float) -> int:
        """The place where the running sum of `masses` reaches `level`, which is in (0, 1)."""
        running = masses.cumsum()
        index = int(running.searchsorted(level))
        if index >= len(self.tally.ends):
            return self.tally.hi + 1
        share = 1 - (running[index] - level) / masses[index]
        return self.tally.prior.quantile(*self.tally.piece(index), max(0.0, float(share)))

    def leader(self, masses: Floats) -> tuple[int, float]:
        """The first of `leaders`, or `hi` if every candidate is ruled out."""
        return next(iter(self.leaders(masses, 1)), (self.tally.hi, 0.0))

    def leaders(self, masses: Floats, count: int) -> list[tuple[int, float]]:
        """The `count` likeliest candidates under these masses of the pieces, likeliest first."""
        found: list[tuple[int, float]] = []
        # No candidate has more than its piece's mass, nor more than its prior allows.
        with np.errstate(under="ignore"):
            shares = np.exp(np.minimum(self.tally.prior.log_heaviest - self._log_weights[:-1], 0))
            ceilings = masses * shares
        for index in np.argsort(-ceilings, kind="stable").tolist():
            if ceilings[index] <= (found[-1][1] if len(found) == count else 0):
                break
            for candidate in self.tally.prior.heaviest(*self.tally.piece(index), count):
                if chance := float(masses[index]) * self.share(index, candidate, candidate):
                    found.append((candidate, chance))
            found = sorted(found, key=lambda leader: (-leader[1], leader[0]))[:count]
        return found
