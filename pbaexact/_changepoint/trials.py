"""The randomised trials of leaders against their parents. Only they can make a success."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pbaexact._changepoint.model import Forecast, Model
from pbaexact._changepoint.outcomes import SKIP, Outcome
from pbaexact._stats.betting import PairedTrial, Purse, trial_factor

# After this many skips, a toss is settled as if it had met the worst answer.
_MOST_TRIES = 6


class Bet(NamedTuple):
    """Each toss asks `leader` with chance `leader_share`, and else `parent`.

    `stake` is the share of the purse that backs the leader.
    """

    leader: int
    parent: int
    leader_share: float
    forecast: Forecast
    stake: float


@dataclass
class _OpenBet:
    bet: Bet
    rivals: list[int]
    log_factor: float = 0.0
    owed: list[int] = field(default_factory=list)  # tosses that met a skip, by candidate
    tries: int = 1


class Trials:
    """Hears the tosses' answers in the order of asking.

    A toss that meets a skip is asked again at the same candidate, and later rounds wait for it.
    To drop it would bias the coin, since one of the two may skip more often.
    """

    def __init__(self, model: Model) -> None:
        self._model, self.purse = model, Purse()
        self.claims: dict[int, PairedTrial] = {}
        self._rounds: deque[_OpenBet] = deque()

    @property
    def owed(self) -> list[int]:
        """The candidates to ask again before any more can be settled."""
        return self._rounds[0].owed if self._rounds else []

    def wealth(self, leader: int, parent: int) -> float:
        return self.claims[leader].wealths[parent] if leader in self.claims else 0.0

    def confirms(self, leader: int, risk: float) -> bool:
        return leader in self.claims and self.claims[leader].confirms(risk)

    def hear(
        self, bet: Bet, rivals: list[int], points: Sequence[int], answers: Sequence[Outcome]
    ) -> None:
        """`rivals` are all the leader's parents, each of which it must beat."""
        self._rounds.append(_OpenBet(bet, rivals))
        self._settle(self._rounds[-1], points, answers)

    def hear_again(self, answers: Sequence[Outcome]) -> None:
        """The answers at `owed`."""
        oldest = self._rounds[0]
        oldest.tries += 1
        self._settle(oldest, oldest.owed, answers)

    def _settle(self, round_: _OpenBet, points: Sequence[int], answers: Sequence[Outcome]) -> None:
        bet, round_.owed = round_.bet, []
        for point, answer in zip(points, answers, strict=True):
            if answer is not SKIP:
                possible = [self._model.likelihoods(bet.forecast, answer)]
            elif round_.tries >= _MOST_TRIES:
                possible = self._model.every_likelihood(bet.forecast)
            else:
                round_.owed.append(point)
                continue
            factor = min(trial_factor(bet.leader_share, point == bet.leader, *p) for p in possible)
            round_.log_factor += math.log(factor)
        while self._rounds and not self._rounds[0].owed:
            done = self._rounds.popleft()
            trial = self.claims.setdefault(done.bet.leader, PairedTrial(done.rivals))
            self.purse.back(trial, done.bet.stake)
            trial.update(done.bet.parent, done.log_factor)
