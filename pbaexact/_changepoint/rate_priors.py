"""What is assumed about error rates that are not given. It affects calls, not the guarantee."""

import math
from functools import cache

import numpy as np

from pbaexact._changepoint.posterior import States
from pbaexact._numbers.arrays import Floats

# Equal steps of arcsin √rate are equally hard to tell apart. Two of these rise from 0 to 1%.
_STEPS = 32
STEP_ANGLE = np.pi / (2 * _STEPS)
FAINTEST_STEPS = 2
HIGHEST_START = 22  # 78%. An oracle that fires more often than this at lo is already broken there.
RATES: Floats = np.sin(np.arange(_STEPS + 1) * STEP_ANGLE) ** 2

# Odds beside a rise: of no change, of a reversed oracle, and of a second change on one side.
_FLAT, _FALLING, _FURTHER = 0.03, 0.05, 0.6
LOG_WEIGHT_TO_LOCATE = math.log(1 + _FLAT + _FALLING)

_before, _after = np.meshgrid(range(_STEPS + 1), range(_STEPS + 1), indexing="ij")
_apart = _after - _before


def _shares(weights: Floats) -> Floats:
    shares: Floats = weights / weights.sum()
    return shares


def _states(rising: Floats, falling: Floats, flat: Floats) -> States:
    return States(RATES[None, :, None], rising[None], falling[None], flat[None])


@cache
def prior_to_locate() -> States:
    """A mixture of the oracles that people have, tuned by simulation for the fewest calls."""
    gaps = np.where(_apart >= FAINTEST_STEPS, RATES - RATES[:, None], 0)
    families = [  # (share, members, power of the gap)
        (0.67, (1 - RATES[:, None]) ** 2, 1.3),  # any two rates, but false alarms tend to be few
        (0.2, _before == 0, 1.8),  # a flaky bug, which never fires before its cause
        (0.03, _after == _STEPS, 1.1),  # a flaky test that begins to fail always
        (0.1, _before + _after == _STEPS, 1.3),  # one error rate on both sides
    ]
    # A noisy oracle's lucky start looks noiseless, and a noiseless one soon proves itself anyway.
    base = np.where(gaps > 0.85, 0.2, 1) * (gaps > 0)
    parts = [share * _shares(base * members * gaps**power) for share, members, power in families]
    pairs = np.sum(parts, axis=0)
    # A test that always passes, or always fails, is the commonest way to have no change.
    flat = _shares(np.where(np.arange(_STEPS + 1) % _STEPS, 1.0, _STEPS / 2))
    return _states(pairs, _FALLING * pairs, _FLAT * flat)


@cache
def prior_to_rule_out(steps: int) -> States:
    """At each rate, a rise by `steps` weighs as much as no change. Larger ones add to that."""
    start = np.minimum(_after - steps, HIGHEST_START)
    larger = (_before < start) / _STEPS
    return _states((_before == start) + larger, larger, np.ones(_STEPS + 1))


@cache
def prior_to_look_further() -> States:
    """A second change is unusual, and worth a look only if it is large."""
    at_an_end = (_before == 0) | (_after == _STEPS)
    pairs = _shares(np.maximum(RATES - RATES[:, None], 0) ** 3 * np.where(at_an_end, 8, 1))
    return _states(_FURTHER * pairs, 0 * pairs, _shares(np.ones(_STEPS + 1)))
