"""What is assumed about measurements, on a scale where their middle 60% span −1/2 to 1/2."""

import math
from functools import cache

import numpy as np

from pbaexact._solvers.integers.model import Purpose
from pbaexact._solvers.integers.posterior import States
from pbaexact._solvers.integers.space import Floats

_SPACING = 1 / 8
EDGES: Floats = (np.arange(-7, 7) + 0.5) * _SPACING  # of the bins; the outer two have no end
_LEVELS = np.r_[-2.5, np.arange(-8, 9) * _SPACING, 2.5]
FAINTEST_STEP = 3 * _SPACING  # about 0.6 standard deviations
LEVEL, NOISE, SCATTER, LEAST_STEP = 1, 2, 3, 4  # a state's traits after its rate

# Standard deviations: of one build's measurements, and of the offsets between builds.
_NOISES = np.array([0.04, 0.12, 0.25, 0.4, 0.6])
_SCATTERS = np.array([0, 0.15, 0.3, 0.45])
_SCATTER_SHARES = np.array([0.7, 0.1, 0.1, 0.1])
_OUTLIERS = 0.06
_FURTHER = 0.1  # the odds on a second step
_FLAT, _FALLING = 0.3, 0.03  # the odds, beside a rise


def _below(edges: Floats, deviations: Floats) -> Floats:
    """Normal chances, by deviation, level and edge."""
    scores = (edges - _LEVELS[:, None]) / deviations[:, None, None]
    chances: Floats = np.vectorize(math.erfc)(-scores / math.sqrt(2)) / 2
    return chances


def _binned(edges: Floats, deviations: Floats) -> Floats:
    return np.diff(_below(edges, deviations), prepend=0, append=1)


_wild = np.r_[4, np.ones(len(EDGES) - 1), 9]  # an outlier is most often slow
_BIN_LOGS = np.log((1 - _OUTLIERS) * _binned(EDGES, _NOISES) + _OUTLIERS * _wild / _wild.sum())
_OFFSETS = _binned((_LEVELS[1:] + _LEVELS[:-1]) / 2, _SCATTERS + 1e-9).swapaxes(1, 2)


def site_logs(bins: Floats) -> Floats:
    """The log-likelihood of each site's measurements, by site, block and level.

    A block is a scatter and a noise. The site's own offset is averaged out.
    """
    logs = bins @ _BIN_LOGS.swapaxes(1, 2)
    top = logs.max(axis=2, keepdims=True)
    mixed: Floats = np.log(np.exp(logs - top) @ _OFFSETS[:, None] + 1e-300) + top
    return mixed.reshape(len(_SCATTERS) * len(_NOISES), len(bins), len(_LEVELS)).swapaxes(0, 1)


def _shares(weights: Floats) -> Floats:
    """Of each block's total."""
    shares: Floats = weights / weights.sum(axis=tuple(range(1, weights.ndim)), keepdims=True)
    return shares


@cache
def prior_for(purpose: Purpose) -> States:
    scatter, noise = (g.reshape(-1, 1) for g in np.meshgrid(_SCATTERS, _NOISES, indexing="ij"))
    # A step must stand out from the scatter between builds.
    least = np.maximum(FAINTEST_STEP, 2 * scatter // _SPACING * _SPACING)
    rates = 1 - _below(np.zeros(1), np.hypot(noise, scatter).ravel())[..., 0]
    columns = rates, _LEVELS, noise, (scatter / noise) ** 2, least
    traits = np.stack(np.broadcast_arrays(*columns), axis=-1)
    steps = _LEVELS - _LEVELS[:, None]
    excess = steps - least[..., None]
    # The scale is centred on the measurements, so the levels lie on the two sides of its centre.
    across = 1.0 * (_LEVELS[:, None] <= 0) * (_LEVELS >= 0) * (excess >= 0)
    central = _shares(np.ones_like(rates) * (abs(_LEVELS) <= _SPACING))
    match purpose:
        case Purpose.LOCATE:
            rising = _shares(across * steps.clip(0, 1))
            falling, flat = _FALLING * rising, _FLAT * central
        case Purpose.RULE_OUT:
            falling, flat = _shares(across), central
            rising = _shares(across * (excess == 0)) + falling
        case Purpose.LOOK_FURTHER:
            rising = _FURTHER * _shares(1.0 * (excess >= FAINTEST_STEP))
            falling, flat = 0 * rising, _shares(np.ones_like(rates))
    blocks = np.repeat(_SCATTER_SHARES, len(_NOISES))[:, None] / len(_NOISES)
    return States(traits, blocks[..., None] * rising, blocks[..., None] * falling, blocks * flat)
