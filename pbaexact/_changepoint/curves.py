"""Measures of what a question is worth. Each is a `Curve`."""

import numpy as np

from pbaexact._changepoint.posterior import RATE, PlacePosterior, entropy
from pbaexact._numbers.arrays import Floats
from pbaexact._stats.information import coin_entropy


class Information:
    """The mutual information between an answer and the place of the change.

    With a share s of a cell's mass at or before the question, the chance of a 1 is p + s·dp and
    the answer's mean entropy given the place is h + s·dh. The information H(p + s·dp) − h − s·dh
    is concave in s, and peaks where the chance of a 1 is 1/(1 + exp(dh/dp)).
    """

    def __init__(self, posterior: PlacePosterior) -> None:
        masses, fit = posterior.masses, posterior.fit
        rates = np.array([fit.before[..., RATE], fit.after[..., RATE]])
        weighted = (np.array([rates, entropy(rates)]) * masses).sum(axis=2)
        self.masses = masses.sum(axis=0)
        self.steps = weighted[:, 1] - weighted[:, 0]
        chance, doubt = weighted[:, 0].sum(axis=1).tolist()
        flat_rate = fit.flat.item(RATE)
        self._chance = chance + posterior.flat * flat_rate
        self._doubt = doubt + posterior.flat * coin_entropy(flat_rate)

    def worth(self, sums: Floats) -> Floats:
        nats: Floats = entropy(self._chance + sums[0]) - sums[1] - self._doubt
        return nats

    def peaks(self, starts: Floats) -> Floats:
        dp, dh = self.steps
        with np.errstate(all="ignore"):
            shares = (1 / (1 + np.exp(dh / dp)) - self._chance - starts[0]) / dp
        clipped: Floats = np.fmax(np.fmin(shares, 1), 0)  # which drops the NaN of an empty cell
        return clipped


class Nearness:
    """Worth 1 where the change is at or before the question with chance `level`, and less afar."""

    def __init__(self, masses: Floats, level: float) -> None:
        self.masses, self.steps, self._level = masses, masses[None], level

    def worth(self, sums: Floats) -> Floats:
        nearness: Floats = np.minimum(sums[0] / self._level, (1 - sums[0]) / (1 - self._level))
        return nearness

    def peaks(self, starts: Floats) -> Floats:
        shares: Floats = (self._level - starts[0]).clip(0, self.masses) / (self.masses + 1e-300)
        return shares


class Outermost(Nearness):
    """The same for a `level` that may be 0 or 1."""

    def worth(self, sums: Floats) -> Floats:
        nearness: Floats = 1 - abs(sums[0] - self._level)
        return nearness
