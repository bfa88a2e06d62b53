"""The guarantee of every solver: a success is a bet that was won on fresh answers.

A claim starts with some wealth. Each answer multiplies that wealth by a factor whose mean is at
most 1 if the claim is false, so the wealth is an e-process. All claims of a run are paid for from
one purse of 1. By Ville's inequality, the chance that any false claim ever reaches a wealth of
1/risk is therefore at most `risk`.

There are three bets: a side test, a paired trial and a bet on a mean. Each is followed here by what
adds up many of them. Their factors use plain arithmetic, so that proofs can run them on symbols.
"""

import hashlib
import math
from collections.abc import Iterable
from fractions import Fraction
from typing import TypeVar

import numpy as np

from pbaexact._exact import rule
from pbaexact._numbers.arrays import Flags, Floats, Indices
from pbaexact._numbers.logarithms import log_abs

Chance = TypeVar("Chance", float, Fraction)

# This is more than floats can add to a sum of logarithms by rounding.
_ROUNDING = 1e-9
# Floats overflow soon after e to this power.
_LOG_MOST_WEALTH = 700
# Early bets on a mean are made before the noise is known, and may lose nearly all of the first
# stake. So this share of the purse is held back to restart with. It is small enough that five bets
# which each win the most, a factor of 1.9, still take the first stake to 20 and confirm at 95%.
_RESERVE = 0.05
FIRST_STAKE = 1 - _RESERVE
# An equal part of the reserve is staked each time that the calls double, from 1 up to 2^23.
RESTARTS = 24
RESTART_STAKE = _RESERVE / RESTARTS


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


def spot_pass_chance(wrong_share: Chance, spot_risk: Chance) -> Chance:
    """Bound the chance that one spot passes, if the claim is false on this share of the base.

    A spot is a side test at a uniform base point, above or below a fit as a fair coin decides. Its
    own claim is false with half that chance or more, and then passes with at most `spot_risk`.
    """
    return 1 - (1 - spot_risk) * wrong_share / 2


def unproved_share(spots: int, spot_risk: float, risk: float) -> float:
    """Return the wrong share at which so many spots all pass with a chance of at most `risk`."""
    return min(1.0, -2 * math.expm1(math.log(risk) / spots) / (1 - spot_risk))


def proved_percent(spots: int, spot_risk: float, risk: float) -> int:
    """Return the share of the base that a success names, in percent and rounded down."""
    return math.floor(100 * (1 - unproved_share(spots, spot_risk, risk)))


def trial_factor(
    leader_share: Chance, asked_leader: bool, if_leader: Chance, if_parent: Chance
) -> Chance:
    """Return the factor for the claim that the oracle differs at a leader and at its parent.

    The leader is the candidate for the change, and the parent is a point just before it. A toss
    chose which to ask, the leader with chance `leader_share`. `if_leader` and `if_parent` are the
    likelihoods that a forecast, made before the toss, gave the answer at each. If the two behave
    alike, the answer is independent of the toss, and the mean is exactly 1 for any forecast.
    """
    mixture = leader_share * if_leader + (1 - leader_share) * if_parent
    return (if_leader if asked_leader else if_parent) / mixture


def settled_factor(leader_share: float, asked_leader: bool, odds: Iterable[float]) -> float:
    """Return the least `trial_factor` over the answers that a toss could have met.

    An answer's odds are its likelihood at the leader over that at the parent. A toss that was
    answered has one entry, and one that met only skips has an entry for every answer.
    """
    return min(trial_factor(leader_share, asked_leader, ratio, 1.0) for ratio in odds)


def toss(seed: str, number: int, chance: float) -> bool:
    """Return True with this chance. The coin is a hash, which the guarantee takes as random."""
    digest = hashlib.blake2b(f"{number} {seed}".encode(), digest_size=8).digest()
    return int.from_bytes(digest) < chance * 2**64


class PairedTrial:
    """The claim that the oracle behaves differently at one point than at each of its rivals.

    It has a wealth against each rival, such as each parent of a merge, and all of them must reach
    the threshold. Stakes are added and taken back, so the wealths are not held as logarithms.
    """

    def __init__(self, rivals: Iterable[int], stake: float = 0.0) -> None:
        self.stake = stake
        self.wealths = dict.fromkeys(rivals, stake)
        # A wealth too large for a float is its entry above, times e to the power of its entry here.
        self._log_overflows = dict.fromkeys(self.wealths, 0.0)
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
        log_wealth = log_abs(self.wealths[rival]) + self._log_overflows[rival] + log_factor
        self.wealths[rival] = math.exp(min(log_wealth, _LOG_MOST_WEALTH))
        self._log_overflows[rival] = max(0.0, log_wealth - _LOG_MOST_WEALTH)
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


def unfavourable_gains(
    bets: Floats, gains: Floats, looks: Indices, sites: Indices, site_count: int
) -> Floats:
    """Return the log wealth that each candidate for the root gained, by direction, look and cell.

    A site is a point at which bets were made, and the sites are numbered from the left. They part
    the line into cells: cell j lies between sites j − 1 and j, and the two outer cells mean that
    there is no root. A look is a series of bets after which the wealths are examined. Bet i was
    made at `sites[i]` during `looks[i]`, and `gains[i]` is its log factor.

    A candidate is a cell and a direction, 0 for rising and 1 for falling. It says which sign the
    mean has at each site. The bets on the other sign are unfavourable if it is true, so their
    product is an e-process against it.
    """
    look_count = looks.item(-1) + 1
    cell_count = site_count + 1
    # A rising root in cell 0 counts every negative bet. Each site that it then moves past adds its
    # positive bets and drops its negative ones.
    steps = np.bincount(
        looks * cell_count + sites + 1, np.sign(bets) * gains, look_count * cell_count
    )
    steps[::cell_count] = np.bincount(looks, np.where(bets < 0, gains, 0))
    rising = steps.reshape(look_count, cell_count).cumsum(axis=1)
    # Each bet counts for exactly one of the two outer cells, and one of the two directions.
    all_bets = rising[:, :1] + rising[:, -1:]
    return np.array([rising, all_bets - rising])


def log_wealth_before_looks(gains: Floats, restarts: Flags) -> Floats:
    """Return each candidate's log wealth before each look, from the gains of `unfavourable_gains`.

    The first stake starts before the first look, and another before each look that `restarts`. The
    result is the largest of their wealths, which is at most their sum.
    """
    totals = gains.cumsum(axis=1) - gains
    # A restart misses the gains before it, so the best one came when the total was lowest.
    at_restarts = np.where(restarts[:, None], totals, math.inf)
    best_restart = math.log(RESTART_STAKE) - np.minimum.accumulate(at_restarts, axis=1)
    wealth: Floats = totals + np.maximum(math.log(FIRST_STAKE), best_restart)
    return wealth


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
