"""The chances of a true answer below the root and above it: given, or learned from the answers."""

import math
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

from pbaexact._bisect.density import Piece
from pbaexact._numbers.arrays import Floats
from pbaexact._stats.information import best_share, information

# A locator never takes an answer for certain, so that it can recover from any.
_SUREST = 1e-9
_STEPS = 30  # of the grid of rates: the nearest is then within 0.0014 nats an answer of any other
_LEAST_GAP = 3  # steps; fainter oracles are served by the faintest pair that is left


@dataclass
class Channel:
    """An oracle as a locator sees it.

    `log_odds[answer]` favours the mass at or left of the query. An answer tells most, `capacity`
    nats, when that mass is `level`.
    """

    below: float
    above: float
    log_odds: tuple[float, float] = field(init=False)
    level: float = field(init=False)
    capacity: float = field(init=False)

    def __post_init__(self) -> None:
        below, above = max(self.below, _SUREST), min(self.above, 1 - _SUREST)
        self.log_odds = math.log((1 - above) / (1 - below)), math.log(above / below)
        self.level = best_share(below, above)
        self.capacity = max(information(below, above, self.level), (above - below) ** 2 / 2)


class _Grid(NamedTuple):
    rates: Floats
    log_chances: Floats  # of a 0 and of a 1, at each rate
    pairs: Floats  # the prior of (below, above)


@cache
def _grid() -> _Grid:
    # Equal steps of arcsin √rate are equally hard to tell apart.
    steps = np.arange(_STEPS + 1)
    rates = np.clip(np.sin(steps * np.pi / (2 * _STEPS)) ** 2, _SUREST, 1 - _SUREST)
    below, above = np.meshgrid(steps, steps, indexing="ij")
    gaps = np.where(above - below >= _LEAST_GAP, rates[above] - rates[below], 0)
    # A third each for the oracles that people have: one noise, errors of one kind, and any rates.
    families = below + above == _STEPS, (below == 0) | (above == _STEPS), gaps > 0
    pairs = np.mean([gaps * members / (gaps * members).sum() for members in families], axis=0)
    return _Grid(rates, np.log([1 - rates, rates]), pairs)


def _counts(pieces: list[Piece]) -> tuple[Floats, Floats]:
    """For each piece with a width: the (zeros, ones) that were answered below it, and above."""
    running = np.array([(piece.zeros, piece.ones) for piece in pieces], float).cumsum(axis=0)
    return running[:-1], running[-1] - running[:-1]


def _log_priors(pieces: list[Piece]) -> Floats:
    return np.array([piece.log_prior for piece in pieces[1:]])


def log_masses_at(channel: Channel, pieces: list[Piece]) -> Floats:
    return _log_priors(pieces) + _counts(pieces)[1] @ channel.log_odds


class Learned(NamedTuple):
    log_masses: Floats  # of the pieces, averaged over all rates
    channel: Channel  # the rates' posterior means
    log_odds_of_no_change: float  # one rate everywhere, against a root in the range


def learned(pieces: list[Piece]) -> Learned:
    rates, log_chances, pairs = _grid()
    below, above = (counts @ log_chances for counts in _counts(pieces))
    logs = _log_priors(pieces)
    logs -= np.logaddexp.reduce(logs)
    no_change = np.logaddexp.reduce(below[0] + above[0]) - math.log(len(rates))
    with np.errstate(under="ignore"):
        for side in (below, above):
            top = side.max(axis=1)
            logs += top
            np.exp(side - top[:, None], out=side)
        # Not by `@`, whose threads take many times as long on a busy machine.
        by_below = below * np.einsum("nj,ij->ni", above, pairs)
        by_above = above * np.einsum("ni,ij->nj", below, pairs)
        # Many answers that fall across a piece fit no rising pair, and its row underflows.
        totals = by_below.sum(axis=1) + 1e-300
        logs += np.log(totals)
        masses = np.exp(logs - logs.max())
        weights = masses / masses.sum() / totals
        means = float(weights @ by_below @ rates), float(weights @ by_above @ rates)
    log_odds = float(no_change - logs.max()) - math.log(masses.sum())
    return Learned(logs, Channel(means[0], max(means[1], means[0] + _SUREST)), log_odds)
