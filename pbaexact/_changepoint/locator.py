"""What the answers suggest, and which candidate would tell most.

The locator decides what a run costs and when it gives up. It cannot make a success.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pbaexact._changepoint.posterior import Evidence, Posterior
from pbaexact._changepoint.skips import find_skipped_region
from pbaexact._changepoint.space import Utility
from pbaexact._changepoint.tally import Tally
from pbaexact._numbers.arrays import Floats
from pbaexact._stats.rates import entropy

# Another change counts as absent below the first chance, and as found above the second.
_ANOTHER_IS_ABSENT = 0.05
_ANOTHER_IS_FOUND = 0.9
# A new site's utility is divided by this power of its cost. It is below 1, since later calls at
# that site share the set-up.
_SETUP_POWER = 2 / 3


class Information:
    """The `Utility` that is the mutual information between an answer and the change.

    With a share s of a cell's mass before the query, the chance of a high answer is p + s·dp, and
    its mean entropy given the change is h + s·dh. The information H(p + s·dp) − h − s·dh is concave
    in s, and peaks where the chance of a high answer is 1/(1 + exp(dh/dp)).
    """

    def __init__(self, posterior: Posterior) -> None:
        self.masses = posterior.masses.sum(axis=0)
        chance_before, chance_after = (posterior.rates * posterior.masses).sum(axis=1)
        entropy_before, entropy_after = (entropy(posterior.rates) * posterior.masses).sum(axis=1)
        self.terms = np.array([chance_after - chance_before, entropy_after - entropy_before])
        flat_rate = posterior.flat_rate
        self._chance = chance_before.sum() + posterior.flat * flat_rate
        self._entropy = entropy_before.sum() + posterior.flat * entropy(flat_rate)

    def __call__(self, sums: Floats) -> Floats:
        nats: Floats = entropy(self._chance + sums[0]) - self._entropy - sums[1]
        return nats

    def best_shares(self, sums: Floats) -> Floats:
        dp, dh = self.terms
        with np.errstate(all="ignore"):
            shares = (1 / (1 + np.exp(dh / dp)) - self._chance - sums[0]) / dp
        # These two functions also drop the NaN of an empty cell.
        clipped: Floats = np.fmax(np.fmin(shares, 1), 0)
        return clipped


class NearQuantile:
    """The `Utility` that is 1 at a quantile of the posterior, and falls to 0 at its ends."""

    def __init__(self, masses: Floats, level: float) -> None:
        self.masses = masses
        self.terms = masses[None]
        self._level = level

    def __call__(self, sums: Floats) -> Floats:
        nearness: Floats = np.minimum(sums[0] / self._level, (1 - sums[0]) / (1 - self._level))
        return nearness

    def best_shares(self, sums: Floats) -> Floats:
        shares: Floats = np.clip(self._level - sums[0], 0, self.masses) / (self.masses + 1e-300)
        return shares


class Side(NamedTuple):
    """The search for further rises, before a change or after it."""

    outermost: Posterior | None  # It belongs to the furthest rise that was found.
    beyond: Posterior  # It is for one more, beyond all that were found.
    is_in_doubt: bool  # If so, no rise was found, but one is likely enough to look for.


class Sides(NamedTuple):
    earlier: Side
    later: Side


class Locator:
    """The search's beliefs, which are valid until the tally changes.

    The `guide` steers the search. It is the `posterior`, with two exceptions. Once no change is
    likelier than not, it looks for faint changes, and `no_change` is the chance that is left. Once
    one candidate is likelier than not, it is sceptical of that candidate.
    """

    def __init__(self, tally: Tally, evidence: Evidence) -> None:
        self.tally = tally
        self.evidence = evidence
        self.posterior = self.guide = evidence.posterior()
        is_ruling_out = self.posterior.no_visible_change > 1 / 2
        if is_ruling_out:
            # A change at the very start looks like none, so its prior weight must not count.
            cells = np.ones(len(tally.space.log_weights), bool)
            cells[0] = not tally.space.first_cell_is_flat
            self.guide = Posterior(tally.space, evidence.fit_faintest(), cells)
        self.no_change = self.guide.flat if is_ruling_out else 0.0
        if self.guide.lead > 1 / 2:
            self.guide = evidence.sceptical(self.guide)
        self.skipped_region = find_skipped_region(tally, self.guide)
        self._sides: dict[int, Sides] = {}

    @cached_property
    def novelty(self) -> Floats:
        """What one more answer at each site is worth, beside one at a new site."""
        return self.guide.novelty(self.tally.answers_by_site())

    def best_query(self, utility: Utility, setup_cost: float) -> int:
        tally, space = self.tally, self.tally.space
        is_blocked = tally.sites_in(tally.blocked)
        discount = (1 + setup_cost) ** -_SETUP_POWER
        candidate, worth = space.best_new_site(utility, is_blocked)
        worths = utility(space.sum_before(utility.terms)) * self.novelty
        worths[~tally.sites_in(tally.tried)] *= discount
        worths[is_blocked | ~space.on_open_branches(utility.masses, space.sites)] = -np.inf
        if len(worths) and (worths.max() >= worth * discount or worth <= 0):
            candidate = space.sites[worths.argmax()]
        return space.within_reach(candidate)

    def sides(self, change: int) -> Sides:
        """Look for further rises on each side of this change, by binary segmentation."""
        if change not in self._sides:
            self._sides[change] = Sides(
                self._side(change, later=False), self._side(change, later=True)
            )
        return self._sides[change]

    def _side(self, change: int, later: bool) -> Side:
        tally, space = self.tally, self.tally.space
        outermost = None
        sites = np.ones(len(space.sites), bool)
        cells = np.ones(len(space.log_weights), bool)
        cells[0] = not space.first_cell_is_flat
        while True:
            if later:
                sites &= tally.sites_after(change)
                cells &= ~tally.cells_before(np.array([site <= change for site in space.sites]))
            else:
                sites &= ~tally.sites_after(change)
                cells &= tally.cells_before(sites)
            cells[space.cell_of(change)] = False
            beyond = Posterior(space, self.evidence.fit_another_change(sites), cells)
            chance = 1 - beyond.no_rise
            if chance < _ANOTHER_IS_FOUND:
                # A side whose answers all agree is not worth a look.
                seen = {v for i in np.flatnonzero(sites) for v in tally.values_at[space.sites[i]]}
                is_possible = len(seen) > 1 and chance > _ANOTHER_IS_ABSENT
                return Side(outermost, beyond, is_possible and outermost is None)
            outermost = beyond
            change = beyond.leader
