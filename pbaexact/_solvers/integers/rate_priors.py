"""What is assumed about error rates that are not given.

The shares and powers were chosen by simulation over two-sided, one-sided and nearly one-sided
oracles, for the fewest calls at which about 95% of the runs are right on the hardest.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from pbaexact._solvers.integers.priors import Floats

_STEPS = 30


class RatePrior(NamedTuple):
    """`pairs[i, j]` is the chance of `rates[i]` before the change and `rates[j]` from it on.

    `flat[i]` is the odds, against a change, of `rates[i]` at every candidate.
    """

    rates: Floats
    pairs: Floats
    flat: Floats


def _gaps(rates: Floats) -> Floats:
    return np.maximum(rates - rates[:, None], 0)


@cache
def prior_for_beliefs() -> RatePrior:
    """A mixture of the oracles that people have, on a grid of rates."""
    # Equal steps of arcsin √rate are equally hard to tell apart. Rates less than two steps apart
    # would take thousands of calls to rule out, so there are none beside 0 and 1, or in a pair.
    steps = np.r_[0, 2 : _STEPS - 1, _STEPS]
    rates = np.sin(steps * np.pi / (2 * _STEPS)) ** 2
    certain = steps % _STEPS == 0
    before, after = np.meshgrid(steps, steps, indexing="ij")
    gaps, apart = _gaps(rates), after - before >= 2
    families = [  # (share, members, power of the gap)
        (0.57, True, 0.75),
        (0.25, before == 0, -0.25),  # a flaky bug, which never fires before its cause
        (0.06, after == _STEPS, -0.25),  # a flaky test that begins to fail always
        (0.12, before + after == _STEPS, -0.5),  # one error rate on both sides
    ]
    # A noisy oracle's lucky start looks noiseless, and a noiseless one soon proves itself anyway.
    base = np.outer(1 + certain, 1 + certain) * np.where(gaps > 0.85, 0.07, 1)
    pairs = np.zeros_like(gaps)
    for share, members, power in families:
        weights = base * np.power(gaps, power, out=np.zeros_like(gaps), where=members & apart)
        pairs += share * weights / weights.sum()
    # A test that always passes, or always fails, is the commonest way to have no change.
    return RatePrior(rates, pairs, np.where(certain, 0.15, 0.2 / np.sum(~certain)))


@cache
def prior_for_queries() -> RatePrior:
    """Leans to wide gaps, so that the search follows a lead sooner. It affects no probability."""
    rates, pairs, flat = prior_for_beliefs()
    powers = np.full(pairs.shape, 3.5)
    powers[0] = powers[:, -1] = 0.75  # a narrow gap is no long shot where one side never errs
    pairs = pairs * (_gaps(rates) / 0.6) ** powers
    return RatePrior(rates, pairs / pairs.sum(), flat / 50)
