"""What counts as a success.

A locator makes a claim, and then bets on fresh answers. Each bet multiplies the claim's wealth by
a factor whose mean is at most 1 if the claim is false. All claims start from one purse of 1, so by
Ville's inequality any false one ever reaches a wealth of 1/risk with chance at most `risk`.

The factors use plain arithmetic, so that the proofs can run them on symbols.
"""

import hashlib
import math
from fractions import Fraction
from typing import TypeVar

from pbaexact._exact import rule
from pbaexact._numbers.logarithms import log_abs

Chance = TypeVar("Chance", float, Fraction)

_ROUNDING = 1e-9  # more than floats can add to a sum of logarithms


def log_threshold(risk: float | Fraction) -> float:
    """ln of the wealth that confirms a claim."""
    return _ROUNDING - log_abs(risk)


class Wealth:
    """One claim's. Once it has reached the goal, later losses change nothing."""

    __slots__ = ("log", "log_peak", "log_start")

    def __init__(self, log_start: float) -> None:
        self.log = self.log_peak = self.log_start = log_start

    def grow(self, log_factor: float) -> None:
        self.log += log_factor
        self.log_peak = max(self.log_peak, self.log)

    def confirms(self, risk: float | Fraction) -> bool:
        return self.log_peak >= log_threshold(risk)


class Purse:
    """The starting wealth of all of a run's claims, which is 1."""

    def __init__(self) -> None:
        self._log_left = 0.0

    def stake(self, share: float) -> Wealth:
        """A new claim's wealth: this share of what is left, chosen before its first bet.

        A claim with several parts, all of which must pass, may start each at this wealth.
        """
        if not 0 < share < 1:
            raise ValueError(f"a claim's share of the risk must lie between 0 and 1, not {share}")
        wealth = Wealth(self._log_left + math.log(share))
        self._log_left += math.log1p(-share)
        return wealth


class RefundingPurse:
    """A purse of 1 that backs one claim at a time, and takes back what a dropped one has left.

    A claim has a wealth against each of its rivals, and must beat them all. No more comes back
    than was put in, so a true claim's winnings never fund a false one. The purse, the false claims'
    wealths and the true claims' stakes therefore add up to a supermartingale that starts at 1.
    """

    _LOG_MOST = 200  # far past any goal. To throw money away is safe, and to overflow is not.

    def __init__(self) -> None:
        self.left = 1.0
        self.stakes: dict[int, float] = {}
        self.wealths: dict[int, dict[int, float]] = {}  # by claim and rival
        self._peaks: dict[int, dict[int, float]] = {}
        self._backed, self._share = 0, 0.0

    def back(self, claim: int, rivals: list[int], share: float) -> None:
        """Put this share of the purse on the claim, chosen before its next bet."""
        if not 0 < share < 1:
            raise ValueError(f"a claim's share of the risk must lie between 0 and 1, not {share}")
        if (claim, share) == (self._backed, self._share):
            return
        if self._share:
            self._move(-min(self.stakes[self._backed], *self.wealths[self._backed].values()))
        if claim not in self.stakes:
            self.stakes[claim] = 0.0
            self.wealths[claim] = dict.fromkeys(rivals, 0.0)
            self._peaks[claim] = dict.fromkeys(rivals, 0.0)
        self._backed, self._share = claim, share
        self._move(share * self.left)

    def _move(self, amount: float) -> None:
        self.left -= amount
        self.stakes[self._backed] += amount
        wealths = self.wealths[self._backed]
        for rival in wealths:
            wealths[rival] += amount

    def grow(self, rival: int, log_factor: float) -> None:
        """Settle a bet of the backed claim against one rival."""
        wealths, peaks = self.wealths[self._backed], self._peaks[self._backed]
        if wealths[rival]:
            wealths[rival] = math.exp(min(math.log(wealths[rival]) + log_factor, self._LOG_MOST))
            peaks[rival] = max(peaks[rival], wealths[rival])

    def wealth(self, claim: int, rival: int) -> float:
        return self.wealths.get(claim, {}).get(rival, 0.0)

    def confirms(self, claim: int, risk: float) -> bool:
        peak = min(self._peaks[claim].values()) if claim in self._peaks else 0.0
        return peak > 0 and math.log(peak) >= log_threshold(risk)


def side_factor(noise: Chance, as_expected: bool) -> Chance:
    """For the claim that a point's true answer is the expected one.

    If it is not, and the oracle is no worse than a coin, the mean is at most 1 for any `noise`.
    """
    factor: Chance = rule.factors(int(as_expected), noise)[0]
    return factor


def trial_factor(
    leader_share: Chance, asked_leader: bool, if_leader: Chance, if_parent: Chance
) -> Chance:
    """For the claim that the oracle behaves differently at a leader and at its parent.

    A toss chose the leader with chance `leader_share`. `if_leader` and `if_parent` are the
    likelihoods that a forecast, made before the toss, gave the answer at each. If the two behave
    alike, the answer is independent of the toss, and the mean is exactly 1 for any forecast.
    """
    mixture = leader_share * if_leader + (1 - leader_share) * if_parent
    return (if_leader if asked_leader else if_parent) / mixture


def toss(seed: str, number: int, chance: float) -> bool:
    """Our own coin, True with this chance: a function of the problem and the toss's number."""
    digest = hashlib.blake2b(f"{number} {seed}".encode(), digest_size=8).digest()
    return int.from_bytes(digest) < chance * 2**64
