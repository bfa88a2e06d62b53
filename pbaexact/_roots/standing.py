"""What the values counted so far show. Each part is worked out when it is first needed."""

from dataclasses import dataclass
from functools import cached_property

from pbaexact._roots.evidence import STAKE, Evidence, Finding, Wager, discounted, weighed
from pbaexact._roots.locator import Guess
from pbaexact._roots.problem import Goal, Problem, Span
from pbaexact._roots.sites import Site, Sites
from pbaexact._stats import betting

# Before "no root", this many calls look for one all over the range, unless that is half the budget.
_SCAN = 100


@dataclass
class Standing:
    problem: Problem
    goal: Goal
    sites: Sites
    wagers: list[Wager]

    @cached_property
    def guess(self) -> Guess:
        """It needs two sites."""
        return Guess(self.problem, self.sites.profile())

    @property
    def threshold(self) -> float:
        return betting.log_threshold(1 - self.goal.confidence)

    @property
    def shocks(self) -> Span:
        """The largest recent noise downwards and upwards. A declared range leaves no surprise."""
        if len(self.sites.rows) < 2 or self.problem.y_range:
            return 0.0, 0.0
        profile = self.guess.profile
        return profile.shocks[0] * profile.unit, profile.shocks[1] * profile.unit

    @property
    def hidden(self) -> Span:
        """How far below the trimmed mean the true one may be, and how far above."""
        if len(self.sites.rows) < 2:
            return 0.0, 0.0
        profile = self.guess.profile
        return profile.hidden[0] * profile.unit, profile.hidden[1] * profile.unit

    def boldest(self, sign: int) -> float:
        """The largest bet of this sign on which no value known to occur loses over the stake."""
        worst = abs((self.sites.bounds or self.shocks)[sign < 0])
        return STAKE / max(worst, 1e-100 * self.guess.profile.unit, 1e-300)

    @cached_property
    def _evidence(self) -> Evidence:
        counted = discounted(self.wagers, self.shocks, self.hidden)
        return weighed(counted, self.problem.ends, self.threshold)

    @property
    def finding(self) -> Finding:
        return self._evidence.finding

    def deficit(self, side: int) -> float:
        """The log wealth that is lacking to show values left of the root (−1), or right (1)."""
        return self._evidence.deficits[self.guess.direction < 0][side > 0]

    @cached_property
    def interval(self) -> Span:
        """What is not refuted, widened to the sites on each side of the estimate.

        A refutation is for good, even an unlucky one, whereas the estimate heeds all later values.
        """
        finding = self.finding.given(self.problem.increasing)
        left, right = finding.hull(*self.problem.ends)
        if not finding.bracketed or self.guess.lost:
            return left, right
        guess, xs = self.guess, self.guess.profile.xs
        x = min(max(guess.estimate, guess.left), guess.right)
        below, above = xs.item(xs.searchsorted(x, "right") - 1), xs.item(xs.searchsorted(x))
        return min(left, below), max(right, above)

    @property
    def scanned(self) -> bool:
        return self.sites.calls >= min(_SCAN, self.goal.maxfev // 2)

    @cached_property
    def contrary(self) -> list[Site]:
        """Sites whose mean is across the target from both ends', the clearest first."""
        rows = self.sites.rows
        if (above := rows[0].mean > 0) != (rows[-1].mean > 0):
            return []
        across = [site for site in rows if (site.mean < 0 if above else site.mean > 0)]
        return sorted(across, key=lambda site: -abs(site.mean) * site.calls**0.5)

    @cached_property
    def settled(self) -> bool:
        """Whether more calls would change nothing."""
        problem, goal = self.problem, self.goal
        if len(self.sites.rows) < 2:
            return False
        guess = self.guess
        if not (goal.xtol or guess.lost):
            # Only the budget can show that rare noise is absent. With noise, floats may run out.
            left, right = map(guess.x, guess.fit.quantiles([0.25, 0.75]))
            if not (self.sites.noisy and problem.is_narrow(goal, (left, right))):
                return False
        finding = self.finding
        declared = finding.given(problem.increasing)
        if not (declared.rising or declared.falling):
            rootless = not (finding.rising or finding.falling) and finding.above != finding.below
            return guess.lost and (finding.bracketed or (rootless and not self.contrary))
        at_an_end = finding.above != finding.below and not (finding.rising and finding.falling)
        decided = declared.bracketed or (at_an_end and self.scanned and guess.lost)
        return decided and problem.is_narrow(goal, self.interval)
