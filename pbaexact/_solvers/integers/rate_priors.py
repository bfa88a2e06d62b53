"""What is assumed about error rates that are not given.

The shares and powers were chosen by simulation over two-sided, one-sided and nearly one-sided
oracles, for the fewest calls at which about 95% of the runs or more are right on each.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from pbaexact._solvers.integers.priors import Floats

_GRID_SIZE = 16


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
    """A mixture of the oracles that people have. The rates are equally far apart statistically."""
    rates = np.sin(np.linspace(0, np.pi / 2, _GRID_SIZE)) ** 2
    gaps = _gaps(rates)
    before, after = np.indices(gaps.shape)
    families = [  # (share, members, power of the gap)
        (0.55, True, 0.75),
        (0.24, before == 0, -0.5),  # a flaky bug, which never fires before its cause
        (0.09, after == _GRID_SIZE - 1, -0.5),  # a flaky test that begins to fail always
        (0.12, before + after == _GRID_SIZE - 1, -0.5),  # one error rate on both sides
    ]
    # A noisy oracle's lucky start looks noiseless, and a noiseless one soon proves itself anyway.
    doubt = np.where(gaps > 0.85, 0.07, 1)
    pairs = np.zeros_like(gaps)
    for share, members, power in families:
        weights = doubt * np.power(gaps, power, out=np.zeros_like(gaps), where=members & (gaps > 0))
        pairs += share * weights / weights.sum()
    flat = np.full(_GRID_SIZE, 0.1 / (_GRID_SIZE - 2))
    flat[[0, -1]] = 0.15  # a test that always passes, or always fails
    return RatePrior(rates, pairs, flat)


@cache
def prior_for_queries() -> RatePrior:
    """Leans to wide gaps, so that the search follows a lead sooner. It affects no probability."""
    rates, pairs, flat = prior_for_beliefs()
    powers = np.full(pairs.shape, 3.0)
    powers[0] = powers[:, -1] = 0.75  # a narrow gap is no long shot where one side never errs
    pairs = pairs * (_gaps(rates) / 0.6) ** powers
    return RatePrior(rates, pairs / pairs.sum(), flat / 10)
