"""The randomised trials of candidates against their parents. Only they can make a success.

A toss that meets a skip is asked again at the same candidate. To drop it would favour a candidate
that merely skips less often than its parent. But a retry shows its toss to an oracle that remembers
the last query. So a claim has two wealths against each parent, and both must reach the threshold:
one counts the answers to retries, and the other counts first tries alone.

A merge cannot beat a parent whose old branch acts as if after the change from its roots on. Such a
parent is *excused*. Each of its roots must then beat another parent of the merge.
"""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from pbaexact._changepoint.space import Space
from pbaexact._changepoint.tally import SKIP, Outcome
from pbaexact._stats import betting
from pbaexact._stats.betting import PairedTrial, Purse

# After this many skips, a toss is settled as if it had met the worst answer. Saved searches are
# replayed by this number, so it belongs to the state format.
MOST_TRIES = 6


class Forecast(NamedTuple):
    """How many times likelier an answer is at the leader than at its parent.

    The `edges` cut the answers into bins, each of which includes its upper edge and has its `odds`.
    """

    edges: tuple[float, ...]
    odds: tuple[float, ...]

    def odds_of(self, value: float) -> float:
        return self.odds[bisect_left(self.edges, value)]

    def is_valid(self) -> bool:
        return (
            len(self.odds) == len(self.edges) + 1
            and all(0 < odds < math.inf for odds in self.odds)
            and all(map(math.isfinite, self.edges))
            and all(low <= high for low, high in pairwise(self.edges))
        )


class Claim(NamedTuple):
    """The change is at `leader`, and its `excused` parents say nothing about it."""

    leader: int
    excused: tuple[int, ...] = ()

    def pairs(self, space: Space) -> dict[int, tuple[int, int]]:
        """Return the pairs whose first must beat the second, by the parent or root that each tests.

        There are none if the claim cannot be tested.
        """
        parents = [parent for parent in space.parents(self.leader) if parent not in self.excused]
        roots = {root for parent in self.excused for root in space.roots(parent)}
        if not parents or not roots.isdisjoint(parents):
            return {}
        pairs = {parent: (self.leader, parent) for parent in parents}
        return pairs | {root: (root, min(parents)) for root in sorted(roots)}


class Bet(NamedTuple):
    """Each toss asks `leader` with chance `leader_share`, and else `parent`.

    If `root` is given, it is asked in the leader's place.
    """

    leader: int
    parent: int
    leader_share: float
    forecast: Forecast
    stake: float  # This share of the purse backs the claim.
    # Any two neighbours may differ a little, on a slope or by a build's own speed, and then win a
    # trial. So a success also needs a bet at which the leader's probability was the confidence.
    lead: float = 1.0
    retry_is_first_try: bool = False  # Only bets from files of version 2 set this.
    excused: tuple[int, ...] = ()
    root: int | None = None

    @property
    def claim(self) -> Claim:
        return Claim(self.leader, self.excused)

    @property
    def rival(self) -> int:
        """The key of this bet's pair in `Claim.pairs`."""
        return self.parent if self.root is None else self.root

    @property
    def pair(self) -> tuple[int, int]:
        return self.leader if self.root is None else self.root, self.parent


@dataclass
class _Round:
    """The tosses of one bet, until all of them are settled."""

    bet: Bet
    rivals: list[int]
    skipped: list[int] = field(default_factory=list)
    tries: int = 0
    log_factor: float = 0.0
    log_factor_of_first_tries: float = 0.0

    def add(self, candidates: Sequence[int], answers: Sequence[Outcome]) -> None:
        bet = self.bet
        self.tries += 1
        self.skipped = []
        for candidate, answer in zip(candidates, answers, strict=True):
            if answer is SKIP and self.tries < MOST_TRIES:
                self.skipped.append(candidate)
                continue
            odds = bet.forecast.odds if answer is SKIP else [bet.forecast.odds_of(answer)]
            factor = betting.settled_factor(bet.leader_share, candidate != bet.parent, odds)
            self.log_factor += math.log(factor)
        if self.tries == 1 or bet.retry_is_first_try:
            self.log_factor_of_first_tries = self.log_factor


class Trials:
    """Settles the bets in the order of asking. Later bets wait for a toss that met a skip."""

    def __init__(self) -> None:
        self._purse = Purse()
        # A claim's wealths against its i-th rival have the numbers 2i and 2i + 1.
        self._trials: dict[Claim, PairedTrial] = {}
        self._highest_leads: dict[Claim, float] = {}
        self._rounds: deque[_Round] = deque()

    @property
    def to_retry(self) -> list[int]:
        """The candidates to ask again before any more can be settled."""
        return self._rounds[0].skipped if self._rounds else []

    def add(
        self, bet: Bet, rivals: list[int], candidates: Sequence[int], answers: Sequence[Outcome]
    ) -> None:
        """Take the first answers to a bet's tosses. `rivals` are the keys of its claim's pairs."""
        self._rounds.append(_Round(bet, rivals))
        self._rounds[-1].add(candidates, answers)
        self._settle()

    def add_retries(self, answers: Sequence[Outcome]) -> None:
        """Take the answers at `to_retry`."""
        self._rounds[0].add(self.to_retry, answers)
        self._settle()

    def _settle(self) -> None:
        while self._rounds and not self.to_retry:
            done = self._rounds.popleft()
            bet = done.bet
            if bet.claim not in self._trials:
                self._trials[bet.claim] = PairedTrial(range(2 * len(done.rivals)))
            trial = self._trials[bet.claim]
            self._highest_leads[bet.claim] = max(bet.lead, self._highest_leads.get(bet.claim, 0))
            self._purse.back(trial, bet.stake)
            index = done.rivals.index(bet.rival)
            trial.update(2 * index, done.log_factor)
            trial.update(2 * index + 1, done.log_factor_of_first_tries)

    def wealth(self, claim: Claim, rival_index: int) -> float:
        """Return the most that a claim can stake on its next bet against this rival."""
        trial = self._trials.get(claim)
        if trial is None:
            return self._purse.left
        both = trial.wealths[2 * rival_index], trial.wealths[2 * rival_index + 1]
        return self._purse.left + min(both)

    def has_won(self, claim: Claim, risk: float) -> bool:
        """Return whether all of the claim's wealths have reached the threshold."""
        return claim in self._trials and self._trials[claim].confirms(risk)

    def passed(self, risk: float) -> list[Claim]:
        """Return the claims that have won and were likely enough, in the order of first bets."""
        return [
            claim
            for claim, lead in self._highest_leads.items()
            if lead >= 1 - risk and self.has_won(claim, risk)
        ]
