"""What the answers suggest, and which candidate would tell most.

The locator decides what a run costs and when it gives up. It cannot make a success.
"""

import math
from typing import NamedTuple

import numpy as np

from pbaexact._changepoint.posterior import Evidence, Posterior
from pbaexact._changepoint.skips import find_skipped_region
from pbaexact._changepoint.space import Space, Utility
from pbaexact._changepoint.tally import Tally
from pbaexact._changepoint.trials import Claim
from pbaexact._numbers.arrays import Flags, Floats
from pbaexact._stats.rates import entropy

# Another change counts as absent below the first chance, and as found above the second.
_ANOTHER_IS_ABSENT = 0.05
_ANOTHER_IS_FOUND = 0.9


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


def _visible_cells(space: Space) -> Flags:
    """Return the cells in which a change would show in the answers."""
    cells = np.ones(len(space.log_weights), bool)
    cells[0] = not space.first_cell_is_flat
    return cells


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
            cells = _visible_cells(tally.space)
            self.guide = Posterior(tally.space, evidence.fit_faintest(), cells)
        self.no_change = self.guide.flat if is_ruling_out else 0.0
        if self.guide.lead > 1 / 2:
            self.guide = evidence.sceptical(self.guide)
        self.skipped_region = find_skipped_region(tally, self.guide)
        self._sides: dict[int, Sides] = {}

    def most_telling(self, posterior: Posterior, setup_cost: float) -> int:
        """Return the candidate whose answer has the most information for its cost."""
        at_sites = posterior.information_at_sites(self.tally.answers_by_site())
        return self._best_query(Information(posterior), at_sites, setup_cost)

    def near_quantile(self, level: float, setup_cost: float) -> int:
        """Return the candidate that is nearest to this quantile of the change, for its cost."""
        utility = NearQuantile(self.guide.given_rise, level)
        at_sites = utility(self.tally.space.sum_before(utility.terms))
        return self._best_query(utility, at_sites, setup_cost)

    def _best_query(self, utility: Utility, worths: Floats, setup_cost: float) -> int:
        """Choose between the best new site and the present ones, which have these `worths`."""
        tally, space = self.tally, self.tally.space
        is_blocked = tally.sites_in(tally.blocked)
        discount = 1 / (1 + setup_cost)  # It applies to a candidate that has not been tried.
        candidate, worth = space.best_new_site(utility, is_blocked)
        if setup_cost:
            worths[~tally.sites_in(tally.tried)] *= discount
        is_closed = ~space.on_open_branches(utility.masses, space.sites)
        worths[is_blocked | is_closed] = -np.inf
        if len(worths) and (worths.max() >= worth * discount or worth <= 0):
            candidate = space.sites[worths.argmax()]
        return space.within_reach(candidate)

    def _log_odds_of_after(self, candidate: int) -> float:
        """Return how strongly the candidate's own answers say that it acts as after the change."""
        odds = map(self.guide.forecast.odds_of, self.tally.values_at[candidate])
        return sum(map(math.log, odds))

    def claim(self) -> Claim:
        """Return the claim for the leader, with the parents excused that seem to need it."""
        space, leader = self.tally.space, self.guide.leader
        excused = []
        for parent in filter(space.is_on_old_branch, sorted(space.parents(leader))):
            # A root without answers may yet act as after the change. The trial will tell.
            at_roots = min(map(self._log_odds_of_after, space.roots(parent)))
            if at_roots >= 0 and self._log_odds_of_after(parent) > 0:
                excused.append(parent)
        return Claim(leader, tuple(excused))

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
        cells = _visible_cells(space)
        while True:
            # Each round keeps the sites and the cells that lie beyond the last rise found.
            if later:
                is_up_to_change = np.array([site <= change for site in space.sites])
                sites &= tally.sites_after(change)
                cells &= ~tally.cells_before(is_up_to_change)
            else:
                sites &= ~tally.sites_after(change)
                cells &= tally.cells_before(sites)
            cells[space.cell_of(change)] = False
            beyond = Posterior(space, self.evidence.fit_another_change(sites), cells)
            chance = 1 - beyond.no_rise
            if chance < _ANOTHER_IS_FOUND:
                break
            outermost = beyond
            change = beyond.leader
        is_open = outermost is None and chance > _ANOTHER_IS_ABSENT
        # A side whose answers all agree is not worth a look.
        return Side(outermost, beyond, is_in_doubt=is_open and tally.answers_differ(sites))
