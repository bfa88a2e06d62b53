"""The randomised trials of candidates against their parents. Only they can make a success.

A toss that meets a skip is asked again at the same candidate. To drop it would favour a candidate
that merely skips less often than its parent. But a retry shows its toss to an oracle that remembers
the last query. So a claim has two wealths against each parent, and both must reach the threshold:
one counts the answers to retries, and the other counts first tries alone.
"""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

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


class Bet(NamedTuple):
    """Each toss asks `leader` with chance `leader_share`, and else `parent`."""

    leader: int
    parent: int
    leader_share: float
    forecast: Forecast
    stake: float  # This share of the purse backs the leader.
    # Only bets from files of version 2 set these two. A trial of measurements could then pass
    # before its step stood out, and a retry counted as a first try.
    may_confirm: bool = True
    retry_is_first_try: bool = False

    def largest_factor(self) -> float:
        odds = self.forecast.odds
        at_leader = betting.trial_factor(self.leader_share, True, max(odds), 1.0)
        at_parent = betting.trial_factor(self.leader_share, False, min(odds), 1.0)
        return max(at_leader, at_parent)


@dataclass
class _Round:
    """The tosses of one bet, until all of them are settled."""

    bet: Bet
    parents: list[int]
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
            factor = betting.settled_factor(bet.leader_share, candidate == bet.leader, odds)
            self.log_factor += math.log(factor)
        if self.tries == 1 or bet.retry_is_first_try:
            self.log_factor_of_first_tries = self.log_factor


class Trials:
    """Settles the bets in the order of asking. Later bets wait for a toss that met a skip."""

    def __init__(self) -> None:
        self._purse = Purse()
        # A claim's wealths against its i-th parent have the numbers 2i and 2i + 1.
        self._claims: dict[int, PairedTrial] = {}
        self._may_confirm: set[int] = set()
        self._rounds: deque[_Round] = deque()

    @property
    def to_retry(self) -> list[int]:
        """The candidates to ask again before any more can be settled."""
        return self._rounds[0].skipped if self._rounds else []

    def add(
        self, bet: Bet, parents: list[int], candidates: Sequence[int], answers: Sequence[Outcome]
    ) -> None:
        """Take the first answers to a bet's tosses. The leader must beat all of `parents`."""
        self._rounds.append(_Round(bet, parents))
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
            if bet.leader not in self._claims:
                self._claims[bet.leader] = PairedTrial(range(2 * len(done.parents)))
            claim = self._claims[bet.leader]
            if bet.may_confirm:
                self._may_confirm.add(bet.leader)
            self._purse.back(claim, bet.stake)
            index = done.parents.index(bet.parent)
            claim.update(2 * index, done.log_factor)
            claim.update(2 * index + 1, done.log_factor_of_first_tries)

    def wealth(self, leader: int, parent_index: int) -> float:
        """Return the most that the leader can stake on its next bet against this parent."""
        if leader not in self._claims:
            return self._purse.left
        wealths = self._claims[leader].wealths
        return self._purse.left + min(wealths[2 * parent_index], wealths[2 * parent_index + 1])

    def passed(self, risk: float) -> list[int]:
        """Return the candidates that have won their trials, in the order of their first bets."""
        return [
            leader
            for leader, claim in self._claims.items()
            if leader in self._may_confirm and claim.confirms(risk)
        ]
