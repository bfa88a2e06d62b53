"""What is assumed about measurements, on a scale where most of them lie from −1/2 to 1/2.

A state is a level, with a noise and a scatter. The noise is that of one build's measurements, and
the scatter that of the builds' own offsets. This affects calls, and never the trial's guarantee.
"""

import math
from functools import cache

import numpy as np

from pbaexact._changepoint.model import Purpose
from pbaexact._changepoint.posterior import States
from pbaexact._numbers.arrays import Floats

_SPACING = 1 / 8
EDGES: Floats = (np.arange(-7, 7) + 0.5) * _SPACING  # of the bins; the outer two have no end
_LEVELS = np.r_[-2.5, np.arange(-8, 9) * _SPACING, 2.5]
# A state's traits after its rate: the scatter's variance over the noise's, the faintest step that
# is looked for, and the chance of each bin.
SCATTER, LEAST_STEP, BINS = 1, 2, slice(3, 4 + len(EDGES))

# Each kind of noise: its standard deviation, its share of outliers, the faintest step in spacings,
# and the weight of levels that do not lie around the scale's centre. The last two have two modes.
_NOISES, _OUTLIERS, _LEAST_SPACINGS, _OFF_CENTRE = np.array(
    [
        (0.04, 0.06, 3, 0),
        (0.12, 0.06, 3, 0),
        (0.25, 0.06, 3, 0),
        (0.40, 0.06, 3, 0),
        (0.60, 0.06, 3, 0),
        (0.04, 0.40, 1, 1),
        (0.12, 0.40, 2, 1),
    ]
).T
_SCATTERS, _SCATTER_SHARES = np.array([(0, 0.7), (0.15, 0.1), (0.3, 0.1), (0.45, 0.1)]).T
# Odds beside a rise: of no change, of a fall, and of a second step on one side.
_FLAT, _FALLING, _FURTHER = 0.3, 0.03, 0.1


def _binned(edges: Floats, deviations: Floats) -> Floats:
    """Normal chances, by deviation, level and bin."""
    scores = (edges - _LEVELS[:, None]) / deviations[:, None, None]
    below: Floats = np.vectorize(math.erfc)(-scores / math.sqrt(2)) / 2
    return np.diff(below, prepend=0, append=1)


_wild = np.r_[4, np.ones(len(EDGES) - 1), 9]  # an outlier is most often far out, and slow
_share = _OUTLIERS[:, None, None]
_BIN_CHANCES = (1 - _share) * _binned(EDGES, _NOISES) + _share * _wild / _wild.sum()
_BIN_LOGS = np.log(_BIN_CHANCES).swapaxes(1, 2)
_OFFSETS = _binned((_LEVELS[1:] + _LEVELS[:-1]) / 2, _SCATTERS + 1e-9)[:, None]
_BLOCKS = len(_SCATTERS) * len(_NOISES)


def site_logs(bins: Floats) -> Floats:
    """The log-likelihood of each site's measurements, by site, block and level.

    A block is a scatter and a noise. The site's own offset is averaged out.
    """
    logs = bins @ _BIN_LOGS
    top = logs.max(axis=2, keepdims=True)
    mixed: Floats = np.log(np.exp(logs - top) @ _OFFSETS.swapaxes(2, 3) + 1e-300) + top
    return mixed.reshape(_BLOCKS, len(bins), len(_LEVELS)).swapaxes(0, 1)


def _shares(weights: Floats) -> Floats:
    """Of each block's total."""
    shares: Floats = weights / weights.sum(axis=tuple(range(1, weights.ndim)), keepdims=True)
    return shares


@cache
def prior_for(purpose: Purpose) -> States:
    scatter = np.repeat(_SCATTERS, len(_NOISES))[:, None]
    noise, spacings, off_centre = (
        np.tile(column, len(_SCATTERS))[:, None]
        for column in (_NOISES, _LEAST_SPACINGS, _OFF_CENTRE)
    )
    # A step must stand out from the scatter between builds.
    least = np.maximum(spacings, 2 * scatter // _SPACING) * _SPACING
    chances = (_OFFSETS @ _BIN_CHANCES).reshape(_BLOCKS, len(_LEVELS), -1)
    rates = chances @ np.heaviside(np.arange(len(EDGES) + 1) - len(EDGES) / 2, 0.5)
    traits = np.dstack([*np.broadcast_arrays(rates, (scatter / noise) ** 2, least), chances])
    steps, inside = _LEVELS - _LEVELS[:, None], abs(_LEVELS) <= 1 / 2
    excess = steps - least[..., None]
    around = np.outer(_LEVELS <= 0, _LEVELS >= 0)
    pairs = np.where(off_centre[..., None], np.outer(inside, inside), around) * (excess >= 0) * 1.0
    levels = _shares(np.where(off_centre, inside, abs(_LEVELS) <= _SPACING) * 1.0)
    match purpose:
        case Purpose.LOCATE:
            rising = _shares(pairs * steps.clip(0, 1))
            falling, flat = _FALLING * rising, _FLAT * levels
        case Purpose.RULE_OUT:
            falling, flat = _shares(pairs), levels
            rising = _shares(pairs * (excess == 0)) + falling
        case Purpose.LOOK_FURTHER:
            rising = _FURTHER * _shares(1.0 * (excess >= 0) * (steps >= 1 / 2))
            falling, flat = 0 * rising, _shares(np.ones_like(rates))
    blocks = np.repeat(_SCATTER_SHARES, len(_NOISES))[:, None] / len(_NOISES)
    return States(traits, blocks[..., None] * rising, blocks[..., None] * falling, blocks * flat)
