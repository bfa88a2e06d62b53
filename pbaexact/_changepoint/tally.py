"""The answers and skips at each site. A higher answer means "at or after the change"."""

import numpy as np

from pbaexact._changepoint.outcomes import SKIP, Outcome
from pbaexact._changepoint.space import Space
from pbaexact._numbers.arrays import Flags, Floats

# A candidate that has answered is testable, so it takes this many skips in a row to block it.
_SKIPS_TO_DOUBT = 3


class SiteTally:
    """A candidate is `blocked` while its skips say that it cannot be tested."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self.asked: list[int] = []  # with `values`, every answer but the skips
        self.values: list[float] = []
        self.skips = 0
        self.steered = 0  # answers at points of the user's choosing
        self.tried: set[int] = set()
        self.blocked: set[int] = set()
        self.skips_in_a_row: dict[int, int] = {}
        self.saw_passing_fault = False
        self._sites = set(space.sites)
        self._counts = [0.0] * len(space.sites)
        self._ones = [0.0] * len(space.sites)

    def expect(self, candidate: int) -> None:
        self.tried.add(candidate)
        if candidate not in self._sites:
            self._sites.add(candidate)
            position = self.space.cut(candidate)
            self._counts.insert(position, 0.0)
            self._ones.insert(position, 0.0)

    def add(self, candidate: int, outcome: Outcome) -> None:
        self.expect(candidate)
        position = self.space.position(candidate)
        if outcome is SKIP:
            answered = self._counts[position] > 0
            self.skips += 1
            self.saw_passing_fault |= answered
            self.skips_in_a_row[candidate] = self.skips_in_a_row.get(candidate, 0) + 1
            if self.skips_in_a_row[candidate] >= (_SKIPS_TO_DOUBT if answered else 1):
                self.blocked.add(candidate)
            return
        self.asked.append(candidate)
        self.values.append(outcome)
        self._counts[position] += 1
        self._ones[position] += outcome == 1
        if self.skips_in_a_row.pop(candidate, 0):
            self.saw_passing_fault = True
            self.blocked.discard(candidate)

    def counts(self) -> Floats:
        """The number of answers at each site."""
        return np.array(self._counts)

    def zeros_and_ones(self) -> Floats:
        counts = np.array([self._counts, self._ones])
        counts[0] -= counts[1]
        return counts.T

    def among(self, candidates: set[int]) -> Flags:
        """Which sites are in the set."""
        flags = np.zeros(len(self._counts), bool)
        if candidates:
            flags[list(map(self.space.position, candidates))] = True
        return flags

    def sites_after(self, candidate: int) -> Flags:
        cells = np.zeros(len(self.space.log_weights))
        cells[self.space.cell_of(candidate)] = 1
        return self.space.upto(cells) > 0

    def cells_before(self, sites: list[int]) -> Flags:
        """The cells that any of these sites is after."""
        return self.space.after(self.among(self._sites.intersection(sites)).astype(float)) > 0
