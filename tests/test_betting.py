"""The bets that decide on success, and the purse that pays for them."""

import copy
import math

from pbaexact._stats.betting import PairedTrial, Purse, trial_factor

RISK = 0.05


def test_a_true_claims_winnings_never_fund_another():
    purse, first, second = Purse(), PairedTrial([0]), PairedTrial([1])
    purse.back(first, 0.5)
    first.update(0, math.log(1000))
    purse.back(second, 0.75)
    assert second.wealths == {1: 0.75}


def test_false_claims_backed_in_turn_share_one_risk():
    def chance(purse, trial, tosses):
        if trial.confirms(RISK):
            return 1.0
        total = 0.0
        for heads in (True, False) if tosses else ():
            twin_purse, twin = copy.deepcopy((purse, trial))
            twin_purse.back(twin, 0.9)
            twin.update(0, math.log(trial_factor(0.5, heads, 0.95, 0.05)))
            total += chance(twin_purse, twin if heads else PairedTrial([0]), tosses - 1) / 2
        return total

    assert RISK / 2 < chance(Purse(), PairedTrial([0]), 10) <= RISK
