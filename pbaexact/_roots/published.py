"""The published samplers. Each settles a sign at the median of a posterior, and then updates it."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict

import numpy as np

from pbaexact._numbers.arrays import Floats
from pbaexact._roots.domain import Domain, Goal
from pbaexact._roots.interval import BET_LIMIT
from pbaexact._roots.samples import Samples, columns
from pbaexact._stats import betting

# A sign is wrong with at least this chance, so that no place is ruled out for good.
_LEAST_ERROR_RATE = 1e-6


class PublishedSampler(ABC):
    def __init__(self, domain: Domain, samples: Samples) -> None:
        self._domain = domain
        self._samples = samples

    def add(self, x: float, values: Floats) -> None:  # noqa: B027
        """Take in values from x, less the target. Most samplers need only the sites' sums."""

    @abstractmethod
    def calls_at(self, x: float, goal: Goal) -> int:
        """Return how many values to take at x next."""

    @abstractmethod
    def _log_odds(self) -> Floats:
        """Return what the values at each site add to the log odds that its mean is above 0."""

    def median(self, direction: int, goal: Goal) -> float | None:
        """Return the posterior median, or None once its cell is narrower than the tolerance."""
        axis = self._domain.axis
        xs = np.array([site.x for site in self._samples.sites])
        logs = -direction * self._log_odds().cumsum()[:-1]
        masses = np.exp(logs - logs.max()) * np.diff(axis.forward(xs)) + 1e-300
        cumulative = masses.cumsum()
        half = cumulative.item(-1) / 2
        cell = int(cumulative.searchsorted(half))
        left, right = xs.item(cell), xs.item(cell + 1)
        if self._domain.is_narrow(goal, left, right):
            return None
        return axis.between(left, right, 1 - (cumulative.item(cell) - half) / masses.item(cell))


class SignTest:
    """A test of power one for the sign of a mean, which errs with chance `RISK` at most.

    It bets on each sign as the interval does, and stops when one wealth reaches 1/`RISK`.
    """

    RISK = 0.25

    def __init__(self) -> None:
        self.calls = 0
        self._norm = 0.0
        self._wealths = {1: betting.Wealth(0.0), -1: betting.Wealth(0.0)}

    def add(self, value: float, largest: float) -> int:
        """Return the sign once it is settled, or else 0. No known outcome exceeds `largest`."""
        # Bets of 1/√Σy² shrink slowly enough to find any mean that is not 0.
        scale = max(self._norm, largest / BET_LIMIT)
        self.calls += 1
        self._norm = math.hypot(self._norm, value)
        if not scale:
            return 0
        both_ways = np.array([value / scale, -value / scale])
        factors = betting.mean_log_factors(1, both_ways, BET_LIMIT).tolist()
        for (sign, wealth), factor in zip(self._wealths.items(), factors, strict=True):
            wealth.grow(factor)
            if wealth.confirms(self.RISK):
                return sign
        return 0


class PowerOne(PublishedSampler):
    """Frazier, Henderson and Waeber: a test of power one settles each sign."""

    def __init__(self, domain: Domain, samples: Samples) -> None:
        super().__init__(domain, samples)
        self._tests: defaultdict[float, SignTest] = defaultdict(SignTest)
        self._votes: defaultdict[float, int] = defaultdict(int)

    def add(self, x: float, values: Floats) -> None:
        largest = max(map(abs, self._samples.bounds or [0]))
        for value in values.tolist():
            if sign := self._tests[x].add(value, largest):
                self._votes[x] += sign
                del self._tests[x]

    def calls_at(self, x: float, goal: Goal) -> int:
        # Asking a quarter more at a time wastes few calls, and saves most of the rounds.
        return 4 + self._tests.get(x, SignTest()).calls // 4

    def _log_odds(self) -> Floats:
        votes = np.array([self._votes.get(site.x, 0) for site in self._samples.sites], float)
        odds: Floats = votes * math.log(1 / SignTest.RISK - 1)
        return odds


class Batched(PublishedSampler):
    """Rodriguez and Ludkovski: a batch's mean answers, and is wrong with chance Φ(−|t|)."""

    def calls_at(self, x: float, goal: Goal) -> int:
        # That is 40 of 1,000 calls, and 200 of 10,000.
        return max(round(goal.maxfev**0.7 / 3.15), 4)

    def _log_odds(self) -> Floats:
        odds = []
        for site in self._samples.sites:
            if site.spread:
                t = site.mean / site.spread * math.sqrt(site.calls * (site.calls - 1))
                error_rate = math.erfc(abs(t) / math.sqrt(2)) / 2
            else:
                # Equal values have no t, so they count as a run of signs.
                error_rate = 0.5**site.calls
            error_rate = max(error_rate, _LEAST_ERROR_RATE)
            odds.append(np.sign(site.mean) * math.log((1 - error_rate) / error_rate))
        return np.array(odds)


class Spatial(Batched):
    """Their spatial variant: a curve through all the sites gives the chance that a sign is right.

    The curve is a cubic in x for the mean over the noise, whose Φ is the chance of a positive value
    under normal noise. Counting signs alone would find the zero of the median, not of the mean.
    """

    def _log_odds(self) -> Floats:
        xs, calls, means, spreads = columns(self._samples.sites)[:4]
        sigma = math.hypot(*spreads) / math.sqrt(max(calls.sum() - len(calls), 1))
        if not sigma:
            return np.zeros(len(xs))
        offsets = self._domain.axis.forward(xs) - self._domain.axis.forward(xs.item(0))
        powers = np.vander(offsets / offsets[-1], 4)
        scores = means / sigma
        # A site whose sign is plain must not bend the curve where the sign is in doubt.
        weights = np.sqrt(calls) / np.hypot(1, scores * np.sqrt(calls) / 4)
        coefficients, *_ = np.linalg.lstsq(powers * weights[:, None], scores * weights, rcond=None)
        # This is the log likelihood ratio of a mean of +|curve| against one of −|curve|.
        odds: Floats = 2 * np.abs(powers @ coefficients) * scores * calls
        return odds.clip(math.log(_LEAST_ERROR_RATE), -math.log(_LEAST_ERROR_RATE))


SAMPLERS: dict[str, type[PublishedSampler]] = {
    "power-one": PowerOne,
    "batched": Batched,
    "spatial": Spatial,
}
