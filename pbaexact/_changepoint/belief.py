"""What the answers so far suggest, worked out once for both the verdict and the next question."""

from functools import cached_property

import numpy as np

from pbaexact._changepoint.hiding import find_hiding
from pbaexact._changepoint.model import Model, Purpose
from pbaexact._changepoint.posterior import PlacePosterior
from pbaexact._changepoint.survey import Sides
from pbaexact._changepoint.tally import SiteTally

_QUIET = 0.7  # the chance of no change from which it is time to rule out faint ones


class Belief:
    """Valid until the tally changes.

    `guide` is the `posterior`, until that sees no change. Then it is a warier one, which must rule
    out faint changes too.
    """

    def __init__(self, tally: SiteTally, model: Model) -> None:
        self.tally, self.evidence = tally, model.read(tally)
        self.posterior = self.guide = self.evidence.posterior()
        if self.posterior.quiet >= _QUIET:
            # A change at the very start looks like none, so its prior weight must not count.
            visible = np.arange(len(tally.space.log_weights)) >= tally.space.opens_with_a_place
            self.guide = PlacePosterior(tally.space, self.evidence.fit(Purpose.RULE_OUT), visible)
        self.hiding = find_hiding(tally, self.guide)

    @cached_property
    def sides(self) -> Sides:
        return Sides.of(self.posterior.leader, self.tally, self.evidence)

    @cached_property
    def outranks_parents(self) -> bool:
        """Whether the leader's own answers are higher than each parent's, on average."""
        space, bins, leader = self.tally.space, self.evidence.bins, self.posterior.leader
        compared = [leader, *space.parents(leader)]
        if not self.tally.tried.issuperset(compared):
            return False
        rows = bins[list(map(space.position, compared))]
        counts, sums = rows.sum(axis=1), rows @ np.arange(rows.shape[1])
        return bool((sums[0] * counts[1:] > sums[1:] * counts[0]).all())
