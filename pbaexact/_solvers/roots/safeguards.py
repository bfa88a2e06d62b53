"""Two corrections to the wealth, for when the bets were placed on a false picture of f."""

import math

import numpy as np

from pbaexact._solvers.roots.evidence import STAKE, log_wealth
from pbaexact._solvers.roots.problem import MAX_CALLS, Floats
from pbaexact._solvers.roots.tails import clip, largest
from pbaexact._solvers.roots.tally import Tally

# Up to this many stakes, a clipped loss still costs its full size in log wealth.
_RECKLESS = 2.0
# The share of the risk that is kept for fresh starts, one at each power of two of the calls.
_RESERVE = 0.02


def guarded_wealth(bets: Floats, values: Floats, tally: Tally, shock: float, looks: int) -> Floats:
    """`log_wealth`, with hindsight on noise of size `shock`, and a fresh start after ruin."""
    wealth = _with_hindsight(bets, values, tally, shock, looks) + math.log1p(-_RESERVE)
    if np.count_nonzero(bets * values < -1) > 1:
        start = 2 ** (len(bets).bit_length() - 2)
        fresh = _with_hindsight(bets * (np.arange(len(bets)) >= start), values, tally, shock, looks)
        wealth = np.maximum(wealth, fresh + math.log(_RESERVE / MAX_CALLS.bit_length()))
    return wealth


def _with_hindsight(bets: Floats, values: Floats, tally: Tally, shock: float, looks: int) -> Floats:
    """Bets made before a spike showed itself won more than they should have, so they are cut.

    Taking the lesser of the two wealths can only widen the interval.
    """
    wealth = log_wealth(bets, values, tally.slots, len(tally.sites), looks)
    damping = tally.damping[tally.slots]
    if shock and shock * largest(np.abs(bets) / damping) > _RECKLESS * STAKE:
        wiser = clip(bets, STAKE / shock * damping)
        wealth = np.minimum(wealth, log_wealth(wiser, values, tally.slots, len(tally.sites), looks))
    return wealth
