"""Candidates in a row. Time and memory depend on the number of sites, not on the range."""

import math
from bisect import bisect_left

import numpy as np

from pbaexact._changepoint.priors import LinePrior, Unbounded
from pbaexact._changepoint.space import Curve
from pbaexact._numbers.arrays import Flags, Floats

_FIRST_REACH = 8
_CELLS_TRIED = 2  # rounding to a whole candidate can spoil the best cell, but seldom two


class Line:
    """A `Space` whose cells are the runs that end at each site. `lo` and `hi` are always sites."""

    opens_with_a_place = True

    def __init__(self, lo: int, hi: int, prior: LinePrior) -> None:
        self._prior, self.ends, self.sites = prior, (lo, hi), [lo, hi]
        self._weights = [prior.log_weight(lo, lo), prior.log_weight(lo + 1, hi)]
        self._roomy = [False, hi - lo > 1]
        self.log_weights = np.array(self._weights)
        self.log_total = prior.log_weight(lo, hi)
        self.nats = self.log_total - prior.log_lightest

    def _ends(self, cell: int) -> tuple[int, int]:
        return self.sites[cell - 1] + 1 if cell else self.sites[0], self.sites[cell]

    def cut(self, candidate: int) -> int:
        cell, weigh = self.cell_of(candidate), self._prior.log_weight
        first, last = self._ends(cell)
        self.sites.insert(cell, candidate)
        self._weights[cell : cell + 1] = weigh(first, candidate), weigh(candidate + 1, last)
        self._roomy[cell : cell + 1] = first < candidate, candidate + 1 < last
        self.log_weights = np.array(self._weights)
        return cell

    def cell_of(self, candidate: int) -> int:
        return bisect_left(self.sites, candidate)

    position = cell_of

    def parents(self, candidate: int) -> list[int]:
        return [candidate - 1] if candidate > self.sites[0] else []

    def after(self, by_site: Floats) -> Floats:
        return by_site[::-1].cumsum(axis=0)[::-1]

    def upto(self, by_cell: Floats) -> Floats:
        return by_cell.cumsum(axis=-1)

    def _share(self, cell: int, first: int, last: int) -> float:
        part = self._prior.log_weight(first, last)
        return math.exp(part - self._weights[cell]) if part > -math.inf else 0.0

    def share(self, candidate: int) -> float:
        return self._share(self.cell_of(candidate), candidate, candidate)

    def leaders(self, masses: Floats, count: int) -> list[tuple[int, float]]:
        found: list[tuple[int, float]] = []
        # No candidate has more than its cell's mass, nor more than its prior allows.
        ceilings = masses * np.exp(np.minimum(self._prior.log_heaviest - self.log_weights, 0))
        for cell in (-ceilings).argsort(kind="stable").tolist():
            if ceilings[cell] <= (found[-1][1] if len(found) == count else 0):
                break
            for candidate in self._prior.heaviest(*self._ends(cell), count):
                if chance := float(masses[cell]) * self._share(cell, candidate, candidate):
                    found.append((candidate, chance))
            found = sorted(found, key=lambda leader: (-leader[1], leader[0]))[:count]
        return found

    def quantile(self, masses: Floats, level: float) -> int:
        running = masses.cumsum()
        if not running[-1]:
            return self.sites[-1]
        cell = int(running.searchsorted(level * running[-1]))
        share = 1 - (running[cell] - level * running[-1]) / masses[cell]
        return self._prior.quantile(*self._ends(cell), max(0.0, float(share)))

    def span(self, cells: Flags) -> tuple[int, int]:
        held = np.flatnonzero(cells)
        return self._ends(held[0])[0], self.sites[held[-1]]

    def middle(self, cell: int) -> int | None:
        first, last = self._ends(cell)
        return (first + last - 1) // 2 if first < last else None

    def opening(self, curve: Curve, blocked: Flags) -> tuple[int, float]:
        steps = curve.steps
        starts = steps.cumsum(axis=1) - steps
        shares, testable = curve.peaks(starts), np.array(self._roomy, float)
        if blocked.any():
            # Bisect for a stretch's edge, and leave its inside alone.
            below = np.roll(blocked, 1)
            shares = shares.clip(below / 2, 1 - blocked / 2)
            testable *= ~(below & blocked)
        ceilings = curve.worth(starts + shares * steps) * testable
        options = []
        for cell in (-ceilings).argsort(kind="stable")[:_CELLS_TRIED].tolist():
            if testable[cell]:
                first, last = self._ends(cell)
                ideal = self._prior.quantile(first, last, float(shares[cell]))
                for k in {max(first, ideal - 1), min(ideal, last - 1)}:
                    options.append((k, cell, self._share(cell, first, k)))
        if not options:
            return self.sites[-1], 0.0
        candidates, cells, parts = map(list, zip(*options, strict=True))
        worths = curve.worth(starts[:, cells] + steps[:, cells] * parts)
        best = int(worths.argmax())
        return candidates[best], float(worths[best])

    def within_reach(self, candidate: int) -> int:
        """An open range is explored by doubling, since a far candidate may be costly to try."""
        if not isinstance(self._prior, Unbounded):
            return candidate
        origin, inner = self._prior.origin, self.sites[1:-1] or [self._prior.origin]
        below, above = (
            max(_FIRST_REACH, 2 * far) for far in (origin - inner[0], inner[-1] - origin)
        )
        return min(max(candidate, origin - below), origin + above)
