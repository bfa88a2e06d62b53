"""The check that a fit must pass: is the boundary within `error` of it, at random base points?

A spot is a random base point and a random side, and is probed at `error` from the fit on that
side. If the fit misses by more on a share s of the base, a spot is wrong with chance s/2 or more,
and a wrong spot passes with chance at most β, for any oracle that is no worse than a coin. So m
spots all pass with chance at most (1 − (1 − β)·s/2)^m.
"""

import math
import zlib
from typing import NamedTuple

import numpy as np

from pbaexact._boundaries.problem import FitSetting
from pbaexact._engine.result import Status
from pbaexact._numbers.arrays import Floats
from pbaexact._numbers.logarithms import log_abs
from pbaexact._stats.betting import log_threshold, side_factor

# β. Many weak tests prove more than a few strong ones; up to a noise of 1/6, one answer can pass.
SPOT_RISK = 0.6
FALSE_ALARM = 1e-3  # the chance that a check refutes a right fit, at the declared noise
_WEAKEST_SHARE, _STRONGEST_SHARE = 0.55, 0.01  # the range of s that is worth proving
_DEVIATIONS = 4  # of a check's cost, kept in hand for bad luck


class Spots(NamedTuple):
    shares: Floats  # of the way along each side of the base, a row for each spot
    above: list[int]


def seed_from(fit: bytes, calls: int) -> int:
    """The spots are drawn once the fit is fixed, and a run stays a function of its answers."""
    return zlib.crc32(fit, calls)


def random_spots(count: int, axes: int, seed: int) -> Spots:
    generator = np.random.default_rng(seed)
    return Spots(generator.random((count, axes)), generator.integers(2, size=count).tolist())


def read_spots(shares: Floats, above: list[int], axes: int) -> Spots:
    if shares.shape != (len(above), axes) or not ((shares >= 0) & (shares <= 1)).all():
        raise ValueError("its log has spots outside the base")
    if not above or not set(above) <= {0, 1}:
        raise ValueError("its log has spots on no side")
    return Spots(shares, above)


def unproved_share(spots: int, risk: float) -> float:
    """The s that this many spots rule out, with this risk."""
    return min(1.0, -2 * math.expm1(math.log(risk) / spots) / (1 - SPOT_RISK))


def _spots_for(share: float, risk: float) -> int:
    return math.ceil(math.log(risk) / math.log1p(-(1 - SPOT_RISK) * share / 2))


def probe_nats(setting: FitSetting, risk: float) -> float:
    """What a right probe costs on average. After a lie, it passes its goal by half an answer."""
    goal, gain = log_threshold(risk), log_abs(side_factor(setting.noise, True))
    straight = math.ceil(goal / gain)
    lucky = float(1 - setting.noise) ** straight
    return float(lucky * straight * gain + (1 - lucky) * (goal + gain / 2))


def affordable_spots(setting: FitSetting, calls: float, risk: float) -> int:
    least, most = (_spots_for(s, risk) for s in (_WEAKEST_SHARE, _STRONGEST_SHARE))
    return max(least, min(most, int(calls * setting.capacity / probe_nats(setting, SPOT_RISK))))


def calls_in_hand(setting: FitSetting, nats: float) -> int:
    """Enough for probes that cost this much on average, in nearly every run."""
    noise = float(setting.noise)
    variance = noise and noise * (1 - noise) * math.log(1 / noise - 1) ** 2
    deviation = math.sqrt(nats * variance / setting.capacity)
    return math.ceil((nats + _DEVIATIONS * deviation) / setting.capacity)


def coverage(spots: int, unproved: float) -> str:
    proved = math.floor(100 * (1 - unproved))
    return f"at {spots:,} random spots, which prove it for {proved}% of the base or more"


def unfinished(*, started: bool) -> tuple[Status, str]:
    if started:
        return Status.UNCONFIRMED, (
            "the budget ended before the fit had passed its check; raise it, or try a higher noise"
        )
    return Status.BUDGET_EXHAUSTED, "the fit has not been checked yet; go on with the search"
