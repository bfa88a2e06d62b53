"""The posterior over the place of the change. It steers the search, and confirms nothing."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pbaexact._changepoint.space import Space
from pbaexact._numbers.arrays import Flags, Floats
from pbaexact._stats.information import information

RISING, FALLING = 0, 1
RATE = 0  # the first trait of every state: the chance of a high answer

# Every pair of states has this weight at least, so that no run of answers is impossible.
_LEAST_WEIGHT = 1e-200


def entropy(chance: Floats) -> Floats:
    """Of a coin, in nats; elementwise."""
    heads, tails = np.maximum(chance, 1e-300), np.maximum(1 - chance, 1e-300)
    nats: Floats = -heads * np.log(heads) - tails * np.log(tails)
    return nats


def capacity(before: float, after: float) -> float:
    """About the most nats that one answer can tell, at these rates."""
    return max(information(before, after), 1e-12)


class HypothesisFit(NamedTuple):
    """How well each hypothesis explains the answers, and the oracle's mean traits given it.

    `logs` is indexed by direction and cell, and `before` and `after` also by trait. "Flat" is the
    hypothesis of no change.
    """

    logs: Floats
    before: Floats
    after: Floats
    log_flat: float
    flat: Floats


class States:
    """A prior over how the oracle behaves on each side of the change.

    States are indexed by block and level, and both sides share a block. `rising[b, i, j]` is the
    weight of level i before the change and j from it on, and `falling` that of the reverse.
    """

    def __init__(self, traits: Floats, rising: Floats, falling: Floats, flat: Floats) -> None:
        self.pairs = np.array([rising, falling.swapaxes(1, 2)]) + _LEAST_WEIGHT
        self._turned = np.ascontiguousarray(self.pairs.swapaxes(2, 3))
        self._traits = np.concatenate([traits, np.ones_like(traits[..., :1])], axis=-1)
        self.log_flat = np.log(flat + _LEAST_WEIGHT)

    def fit(self, early: Floats, late: Floats) -> HypothesisFit:
        """From the log-likelihoods of the answers on each side, by block, cell and level."""
        early_top, late_top = early.max(axis=(0, 2)), late.max(axis=(0, 2))
        lefts, rights = np.exp(early - early_top[:, None]), np.exp(late - late_top[:, None])
        before = (lefts * (rights @ self._turned) @ self._traits).sum(axis=1)
        after = (rights * (lefts @ self.pairs) @ self._traits).sum(axis=1)
        totals = before[..., -1:] + 1e-300
        logs = early[:, 0] + late[:, 0] + self.log_flat
        top = logs.max()
        flat = np.exp(logs - top).ravel() @ self._traits.reshape(logs.size, -1)
        return HypothesisFit(
            np.log(totals[..., 0]) + (early_top + late_top),
            before / totals,
            after / totals,
            top + math.log(flat[-1]),
            flat / flat[-1],
        )


class PlacePosterior:
    """`masses` has the chance of each direction and cell, and `flat` the rest.

    Only the `cells` given may hold the change. It is valid until the space is cut again.
    """

    def __init__(self, space: Space, fit: HypothesisFit, cells: Flags | None = None) -> None:
        self.space, self.fit = space, fit
        weights = space.log_weights - space.log_total
        if cells is not None:
            weights = np.where(cells, weights, -np.inf)
            if weights.max() > -np.inf:
                weights -= np.logaddexp.reduce(weights)
        self._logs = fit.logs + weights
        top = max(float(self._logs.max()), fit.log_flat)
        masses, flat = np.exp(self._logs - top), math.exp(fit.log_flat - top)
        total = float(masses.sum()) + flat
        self.masses: Floats = masses / total
        self.flat = flat / total
        self.log_evidence = top + math.log(total)

    @cached_property
    def in_range(self) -> Floats:
        """The cells' chances, given that one of them holds a rise."""
        logs = self._logs[RISING]
        masses: Floats = np.exp(logs - max(logs.max(), -1e300))
        return masses / (masses.sum() or 1)

    def probability(self, candidate: int) -> float:
        """Given a rise."""
        return float(self.in_range[self.space.cell_of(candidate)]) * self.space.share(candidate)

    @cached_property
    def leader(self) -> int:
        found = self.space.leaders(self.in_range, 1)
        return found[0][0] if found else self.space.quantile(self.in_range, 0.5)

    @cached_property
    def lead(self) -> float:
        """The chance that there is a rise, and that it is at the leader."""
        cell = self.space.cell_of(self.leader)
        return float(self.masses[RISING, cell]) * self.space.share(self.leader)

    @property
    def falling(self) -> float:
        return float(self.masses[FALLING].sum())

    @property
    def quiet(self) -> float:
        """The chance that all candidates behave alike."""
        return self.flat + self.space.opens_with_a_place * float(self.masses[:, 0].sum())

    @cached_property
    def traits(self) -> tuple[Floats, Floats]:
        """Their means before and after the change, given a rise that answers can show."""
        seen = slice(int(self.space.opens_with_a_place), None)
        masses = self.in_range[seen] + 1e-300
        masses /= masses.sum()
        return masses @ self.fit.before[RISING, seen], masses @ self.fit.after[RISING, seen]

    @cached_property
    def nats_per_answer(self) -> float:
        before, after = self.traits
        return capacity(before[RATE], after[RATE])
