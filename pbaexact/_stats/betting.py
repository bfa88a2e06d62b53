"""The guarantee of every solver: a success is a bet that was won on fresh answers.

A claim starts with some wealth. Each answer multiplies that wealth by a factor whose mean is at
most 1 if the claim is false, so the wealth is an e-process. All claims of a run are paid for from
one purse of 1. By Ville's inequality, the chance that any false claim ever reaches a wealth of
1/risk is therefore at most `risk`.

There are three bets: a side test, a paired trial and a bet on a mean. Their factors use plain
arithmetic, so that the proofs can run them on symbols.
"""

import hashlib
import math
from collections.abc import Iterable
from fractions import Fraction
from typing import TypeVar

import numpy as np

from pbaexact._exact import rule
from pbaexact._numbers.arrays import Floats
from pbaexact._numbers.logarithms import log_abs

Chance = TypeVar("Chance", float, Fraction)

# This is more than floats can add to a sum of logarithms by rounding.
_ROUNDING = 1e-9
# Floats overflow soon after e to this power, so a trial keeps any further factor as a logarithm.
_LOG_MOST_WEALTH = 700


def log_threshold(risk: float | Fraction) -> float:
    """Return the logarithm of the wealth that confirms a claim."""
    return _ROUNDING - log_abs(risk)


class Wealth:
    """The wealth of one claim. Once it has reached the threshold, later losses change nothing."""

    __slots__ = ("log", "log_peak", "log_start")

    def __init__(self, log_start: float) -> None:
        self.log = self.log_peak = self.log_start = log_start

    def grow(self, log_factor: float) -> None:
        self.log += log_factor
        self.log_peak = max(self.log_peak, self.log)

    def confirms(self, risk: float | Fraction) -> bool:
        return self.log_peak >= log_threshold(risk)


def side_factor(noise: Chance, as_expected: bool) -> Chance:
    """Return the factor for the claim that a point's true answer is the expected one.

    If it is not, and the oracle is no worse than a coin, the mean is at most 1 for any `noise`.
    """
    factor: Chance = rule.factors(int(as_expected), noise)[0]
    return factor


class SideTest:
    """The claim that the true answer at one point is `expected`.

    A claim with several parts, all of which must pass, may start each part at its whole stake.
    """

    __slots__ = ("_log_gain", "_log_loss", "expected", "wealth")

    def __init__(self, stake: float, noise: Chance, expected: int) -> None:
        self.expected = expected
        self.wealth = Wealth(log_abs(stake))
        self._log_gain = log_abs(side_factor(noise, True))
        self._log_loss = log_abs(side_factor(noise, False))

    def update(self, answer: int) -> None:
        self.wealth.grow(self._log_gain if answer == self.expected else self._log_loss)

    def confirms(self, risk: float | Fraction) -> bool:
        return self.wealth.confirms(risk)


def trial_factor(
    leader_share: Chance, asked_leader: bool, if_leader: Chance, if_parent: Chance
) -> Chance:
    """Return the factor for the claim that the oracle differs at a leader and at its parent.

    A toss chose the leader with chance `leader_share`. `if_leader` and `if_parent` are the
    likelihoods that a forecast, made before the toss, gave the answer at each. If the two behave
    alike, the answer is independent of the toss, and the mean is exactly 1 for any forecast.
    """
    mixture = leader_share * if_leader + (1 - leader_share) * if_parent
    return (if_leader if asked_leader else if_parent) / mixture


def toss(seed: str, number: int, chance: float) -> bool:
    """Return True with this chance. The coin is a hash, which the guarantee takes as random."""
    digest = hashlib.blake2b(f"{number} {seed}".encode(), digest_size=8).digest()
    return int.from_bytes(digest) < chance * 2**64


class PairedTrial:
    """The claim that the oracle behaves differently at one point than at each of its rivals.

    It has a wealth against each rival, and all of them must reach the threshold.
    """

    def __init__(self, rivals: Iterable[int], stake: float = 0.0) -> None:
        self.stake = stake
        self.wealths = dict.fromkeys(rivals, stake)
        self._log_surpluses = dict.fromkeys(self.wealths, 0.0)
        self._log_peaks = dict.fromkeys(self.wealths, -math.inf)

    def add_stake(self, amount: float) -> None:
        self.stake += amount
        for rival in self.wealths:
            self.wealths[rival] += amount

    def take_back_stake(self) -> float:
        """Remove and return what is left of the stake. Winnings stay, and fund no other claim."""
        amount = min(self.stake, *self.wealths.values())
        self.add_stake(-amount)
        return amount

    def update(self, rival: int, log_factor: float) -> None:
        """Settle bets against one rival, given the logarithm of their `trial_factor`s' product."""
        log_wealth = log_abs(self.wealths[rival]) + self._log_surpluses[rival] + log_factor
        self.wealths[rival] = math.exp(min(log_wealth, _LOG_MOST_WEALTH))
        self._log_surpluses[rival] = max(0.0, log_wealth - _LOG_MOST_WEALTH)
        self._log_peaks[rival] = max(self._log_peaks[rival], log_wealth)

    def confirms(self, risk: float | Fraction) -> bool:
        return min(self._log_peaks.values()) >= log_threshold(risk)


def mean_log_factors(bet: float, values: Floats, limit: float) -> Floats:
    """Return the log factors for the claim that the values' mean has the sign of `bet`.

    One value wins or loses at most the share `limit` of the wealth, which must be below 1. If the
    claim is false of the values so clipped, each factor's mean is at most 1.
    """
    with np.errstate(over="ignore"):  # An infinite gain or loss is clipped like any other.
        log_factors: Floats = np.log1p(np.clip(bet * values, -limit, limit))
    return log_factors


class Purse:
    """The starting wealth of all the claims of a run, which is 1.

    No more comes back from a claim than was put in. So the purse, the false claims' wealths and
    the true claims' stakes add up to a supermartingale that starts at 1.
    """

    def __init__(self) -> None:
        self.left = 1.0
        self._backed: PairedTrial | None = None
        self._share = 0.0

    def withdraw(self, share: float) -> float:
        """Return a claim's stake: this share of what is left, chosen before its next bet."""
        if not 0 < share < 1:
            raise ValueError(f"a claim's share of the risk must lie between 0 and 1, not {share}")
        stake = share * self.left
        self.left -= stake
        return stake

    def back(self, trial: PairedTrial, share: float) -> None:
        """Stake this share on the trial, after taking back the stake of the one backed before."""
        if trial is self._backed and share == self._share:
            return
        if self._backed is not None:
            self.left += self._backed.take_back_stake()
        trial.add_stake(self.withdraw(share))
        self._backed = trial
        self._share = share
