"""Candidates in a row, and the priors over them. Every range includes both its ends."""

import math
from bisect import bisect_left
from typing import Protocol

import numpy as np

from pbaexact._changepoint.space import Utility
from pbaexact._numbers.arrays import Flags, Floats

# An infinite end is searched this far. It is a stated limit.
HORIZON = 2**256
# The first queries on an endless range go at most this far. It is a stated limit.
_FIRST_REACH = 8


class LinePrior(Protocol):
    """The weight of each candidate as the place of the change."""

    log_lightest: float  # Weights of 0 do not count as the lightest.
    log_heaviest: float

    def log_weight(self, first: int, last: int) -> float:
        """Return the log of the range's total weight, which is −inf for an empty range."""

    def quantile(self, first: int, last: int, share: float) -> int:
        """Return the first candidate at which the range's running weight passes this share."""

    def heaviest(self, first: int, last: int, count: int) -> list[int]:
        """Return up to `count` of the range's heaviest candidates."""


class Uniform:
    """Equal weights of 1, at a cost that does not depend on their number."""

    log_lightest = log_heaviest = 0.0

    def log_weight(self, first: int, last: int) -> float:
        return math.log(last - first + 1) if first <= last else -math.inf

    def quantile(self, first: int, last: int, share: float) -> int:
        numerator, denominator = share.as_integer_ratio()
        return min(last, first + (last - first + 1) * numerator // denominator)

    def heaviest(self, first: int, last: int, count: int) -> list[int]:
        return list(range(first, min(last + 1, first + count)))


class Weighted:
    """One weight for each candidate from `lo` on, scaled to a mean of 1.

    Ranges are summed afresh, since differences of running sums would lose small weights.
    """

    def __init__(self, lo: int, weights: Floats) -> None:
        self._lo = lo
        self._weights: Floats = weights / weights.max()
        self._weights /= self._weights.mean()
        self.log_lightest = math.log(self._weights[weights > 0].min())
        self.log_heaviest = math.log(self._weights.max())

    def _between(self, first: int, last: int) -> Floats:
        return self._weights[first - self._lo : last + 1 - self._lo]

    def log_weight(self, first: int, last: int) -> float:
        total = self._between(first, last).sum()
        return math.log(total) if total else -math.inf

    def quantile(self, first: int, last: int, share: float) -> int:
        running = self._between(first, last).cumsum()
        return min(last, first + int(running.searchsorted(share * running[-1], "right")))

    def heaviest(self, first: int, last: int, count: int) -> list[int]:
        weights = self._between(first, last)
        order = [weights.argmax()] if count == 1 else np.argsort(-weights, kind="stable")[:count]
        return [first + int(offset) for offset in order]


class Endless:
    """Weights for a range with an infinite end.

    The weight within a distance d of the origin, on one side, is proportional to u/(u + c), where
    u = ln(1 + d). So a change with many digits costs hardly more calls than its digits need.
    """

    # This is c. Half of the weight lies within a few thousand of the origin.
    _MEDIAN_LOG = 8
    # Under given rates, "no change" weighs 1 beside this total of one side.
    _TOTAL = 64

    def __init__(self, origin: int) -> None:
        self.origin = origin
        self.log_heaviest = self.log_weight(origin, origin)
        self.log_lightest = self.log_weight(origin + HORIZON, origin + HORIZON)

    def _weight(self, near: int, far: int) -> float:
        """Return the weight of the distances from `near` to `far`, without cancellation."""
        if near > far:
            return 0.0
        low = self._MEDIAN_LOG + math.log1p(near)
        rise = math.log1p((far + 1 - near) / (1 + near))
        return self._TOTAL * self._MEDIAN_LOG * rise / (low * (low + rise))

    def log_weight(self, first: int, last: int) -> float:
        first, last = first - self.origin, last - self.origin
        weight = self._weight(max(first, 0), last) + self._weight(max(-last, 1), -first)
        return math.log(weight) if weight else -math.inf

    def quantile(self, first: int, last: int, share: float) -> int:
        goal = self.log_weight(first, last) + math.log(share or 1e-300)
        low, high = first, last
        while low < high:
            middle = (low + high) // 2
            if self.log_weight(first, middle) > goal:
                high = middle
            else:
                low = middle + 1
        return low

    def heaviest(self, first: int, last: int, count: int) -> list[int]:
        start = max(first, min(self.origin - count // 2, last + 1 - count))
        return list(range(start, min(last + 1, start + count)))


class Line:
    """A `Space` whose cells are the runs of candidates that end at each site.

    Both ends are always sites. Time and memory depend on the sites, and not on the range.
    """

    tips = 1
    first_cell_is_flat = True

    def __init__(self, lo: int, hi: int, prior: LinePrior) -> None:
        self._prior = prior
        self.ends = lo, hi
        self.sites = [lo, hi]
        self.log_weights = np.array([prior.log_weight(lo, lo), prior.log_weight(lo + 1, hi)])
        self.log_total = prior.log_weight(lo, hi)
        self.most_surprise = self.log_total - prior.log_lightest
        self._has_room = [False, hi - lo > 1]  # It says which cells hold more than their site.

    def _bounds(self, cell: int) -> tuple[int, int]:
        first = self.sites[cell - 1] + 1 if cell else self.sites[0]
        return first, self.sites[cell]

    def add_site(self, candidate: int) -> int:
        cell = self.cell_of(candidate)
        first, last = self._bounds(cell)
        self.sites.insert(cell, candidate)
        self._has_room[cell : cell + 1] = first < candidate, candidate + 1 < last
        parts = (
            self._prior.log_weight(first, candidate),
            self._prior.log_weight(candidate + 1, last),
        )
        weights = self.log_weights
        self.log_weights = np.concatenate([weights[:cell], parts, weights[cell + 1 :]])
        return cell

    def cell_of(self, candidate: int) -> int:
        return bisect_left(self.sites, candidate)

    def position(self, site: int) -> int:
        return bisect_left(self.sites, site)

    def parents(self, candidate: int) -> list[int]:
        return [candidate - 1] if candidate > self.sites[0] else []

    def merges(self, candidate: int) -> list[int]:
        return []

    def roots(self, candidate: int) -> list[int]:
        return [self.sites[0]]

    def is_on_old_branch(self, candidate: int) -> bool:
        return False

    def old_branches(self) -> list[Flags]:
        return []

    def sum_after(self, by_site: Floats) -> Floats:
        return by_site[..., ::-1].cumsum(axis=-1)[..., ::-1]

    def sum_not_after(self, by_site: Floats) -> Floats:
        sums = np.zeros(by_site.shape)
        by_site[..., :-1].cumsum(axis=-1, out=sums[..., 1:])
        return sums

    def sum_before(self, by_cell: Floats) -> Floats:
        return by_cell.cumsum(axis=-1)

    def _share_of_range(self, cell: int, first: int, last: int) -> float:
        log_weight = self._prior.log_weight(first, last)
        return math.exp(log_weight - self.log_weights[cell]) if log_weight > -math.inf else 0.0

    def share(self, candidate: int) -> float:
        return self._share_of_range(self.cell_of(candidate), candidate, candidate)

    def leaders(self, masses: Floats, count: int) -> list[tuple[int, float]]:
        found: list[tuple[int, float]] = []
        # No candidate has more than its cell's mass, nor more than its prior allows.
        ceilings = masses * np.exp(np.minimum(self._prior.log_heaviest - self.log_weights, 0))
        for cell in np.argsort(-ceilings, kind="stable").tolist():
            to_beat = found[-1][1] if len(found) == count else 0
            if ceilings[cell] <= to_beat:
                break
            for candidate in self._prior.heaviest(*self._bounds(cell), count):
                if chance := float(masses[cell]) * self.share(candidate):
                    found.append((candidate, chance))
            found = sorted(found, key=lambda leader: (-leader[1], leader[0]))[:count]
        return found

    def quantile(self, masses: Floats, level: float) -> int:
        running = masses.cumsum()
        if not running[-1]:
            return self.sites[-1]
        wanted = level * running[-1]
        cell = int(running.searchsorted(wanted))
        share = 1 - (running[cell] - wanted) / masses[cell]
        return self._prior.quantile(*self._bounds(cell), max(0.0, float(share)))

    def span(self, cells: Flags) -> tuple[int, int]:
        held = np.flatnonzero(cells)
        return self._bounds(held[0])[0], self.sites[held[-1]]

    def ruled_out(self) -> Flags:
        cells: Flags = self.log_weights == -np.inf
        cells[0] = False
        return cells

    def middle(self, cell: int) -> int | None:
        first, last = self._bounds(cell)
        return (first + last - 1) // 2 if first < last else None

    def best_new_site(self, utility: Utility, blocked: Flags) -> tuple[int, float]:
        terms = utility.terms
        sums_below = terms.cumsum(axis=1) - terms
        # Beside a blocked site, the search bisects for the edge of its stretch. Between two, the
        # rest is taken to be untestable too. Without either rule, a change beside a broken stretch
        # takes over 1.5 times the calls.
        blocked_below = np.concatenate([[False], blocked[:-1]])
        least, most = np.where(blocked_below, 0.5, 0), np.where(blocked, 0.5, 1)
        shares = np.clip(utility.best_shares(sums_below), least, most)
        cells = np.flatnonzero(self._has_room & ~(blocked_below & blocked))
        ceilings = utility(sums_below + shares * terms)[cells]
        best, best_worth = self.sites[-1], 0.0
        for index in np.argsort(-ceilings, kind="stable"):
            if ceilings[index] <= best_worth:
                break
            cell = cells[index]
            first, last = self._bounds(cell)
            ideal = self._prior.quantile(first, last, float(shares[cell]))
            # The ideal share lies between those of two neighbours. `last` is a site already.
            for candidate in max(first, ideal - 1), min(ideal, last - 1):
                share = self._share_of_range(cell, first, candidate)
                worth = float(utility(sums_below[:, cell] + share * terms[:, cell]))
                if worth > best_worth:
                    best, best_worth = candidate, worth
        return best, best_worth

    def on_open_branches(self, masses: Floats, candidates: list[int]) -> Flags:
        return np.ones(len(candidates), bool)

    def within_reach(self, candidate: int) -> int:
        # An endless range is explored by doubling, since a far candidate may be costly to try.
        if not isinstance(self._prior, Endless):
            return candidate
        origin = self._prior.origin
        asked = self.sites[1:-1] or [origin]
        lowest = origin - max(_FIRST_REACH, 2 * (origin - asked[0]))
        highest = origin + max(_FIRST_REACH, 2 * (asked[-1] - origin))
        return min(max(candidate, lowest), highest)
