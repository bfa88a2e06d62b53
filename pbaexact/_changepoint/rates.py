"""Yes/no answers, whose chances before the change and from it on are given or learned.

Here a 1 always means "at or after the change", whichever way the oracle runs.
"""

import math

import numpy as np

from pbaexact._changepoint import rate_priors
from pbaexact._changepoint.model import Forecast, Purpose
from pbaexact._changepoint.posterior import RATE, RISING, HypothesisFit, PlacePosterior
from pbaexact._changepoint.rate_priors import FAINTEST_STEPS, RATES, STEP_ANGLE
from pbaexact._changepoint.space import Space
from pbaexact._changepoint.tally import SiteTally
from pbaexact._engine.arguments import NoisePair
from pbaexact._numbers.arrays import Flags, Floats
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.rational import Rational

# Stands for ln 0 in products with counts, where 0 × −inf would be NaN.
_LOG_ZERO = -1e200
_GRID_LOGS = np.log(
    [1 - RATES, RATES], out=np.full((2, len(RATES)), _LOG_ZERO), where=[RATES < 1, RATES > 0]
)
# Given rates are dropped while learned ones explain the answers this many times better.
_LOG_REFUTED = math.log(100)
# "No change" rules out this part of the change that given rates promise.
_PART_OF_GIVEN = 1 / 3
# A forecast is never certain, so that one surprise does not ruin a true claim.
_LEAST_FORECAST = 2e-4


def _angle(rate: float) -> float:
    return math.asin(math.sqrt(rate))


def _log_chances(*chances: Rational) -> Floats:
    return np.array([max(log_abs(chance), _LOG_ZERO) for chance in chances])


class _GivenRates:
    def __init__(self, false_one: Rational, false_zero: Rational) -> None:
        self.before, self.after = float(false_one), float(1 - false_zero)
        self._log_before = _log_chances(1 - false_one, false_one)
        self._log_after = _log_chances(false_zero, 1 - false_zero)

    def fit(self, early: Floats, late: Floats, log_candidates: float) -> HypothesisFit:
        """From each cell's (zeros, ones) on its two sides. "No change" weighs as one candidate."""
        logs = np.full((2, len(early)), -np.inf)
        rising = early @ self._log_before + late @ self._log_after
        np.copyto(logs[RISING], rising, where=rising > _LOG_ZERO)
        log_flat = float((early[0] + late[0]) @ self._log_before) - log_candidates
        before, after = (np.full((*logs.shape, 1), rate) for rate in (self.before, self.after))
        return HypothesisFit(logs, before, after, log_flat, before[0, 0])


class Rates:
    """The `Model` of yes/no answers. `noise` is a first guess, kept until the answers refute it."""

    first_looks = 0

    def __init__(self, noise: NoisePair | None, faintest_steps: int = FAINTEST_STEPS) -> None:
        self.given = noise and _GivenRates(*noise)
        promised = _angle(self.given.after) - _angle(self.given.before) if self.given else 0
        self.faintest_steps = max(faintest_steps, int(_PART_OF_GIVEN * promised / STEP_ANGLE))

    def read(self, tally: SiteTally) -> "Counts":
        return Counts(self, tally.space, tally.zeros_and_ones())

    def could_forecast(self, forecast: Forecast) -> bool:
        return len(forecast) == 2 and all(0 < rate < 1 for rate in forecast)

    def likelihoods(self, forecast: Forecast, value: float) -> tuple[float, float]:
        before, after = forecast
        return (after, before) if value else (1 - after, 1 - before)

    def every_likelihood(self, forecast: Forecast) -> list[tuple[float, float]]:
        return [self.likelihoods(forecast, value) for value in (0, 1)]


class Counts:
    """The `Evidence` of yes/no answers."""

    def __init__(self, rates: Rates, space: Space, bins: Floats) -> None:
        self._rates, self._space, self.bins = rates, space, bins
        self._sides = self._split(self.bins)

    def _split(self, bins: Floats) -> tuple[Floats, Floats]:
        late = self._space.after(bins)
        return bins.sum(axis=0) - late, late

    def fit(self, purpose: Purpose, sites: Flags | None = None) -> HypothesisFit:
        early, late = self._sides if sites is None else self._split(self.bins * sites[:, None])
        match purpose:
            case Purpose.LOCATE:
                prior = rate_priors.prior_to_locate()
            case Purpose.RULE_OUT:
                prior = rate_priors.prior_to_rule_out(self._rates.faintest_steps)
            case Purpose.LOOK_FURTHER:
                prior = rate_priors.prior_to_look_further()
        return prior.fit((early @ _GRID_LOGS)[None], (late @ _GRID_LOGS)[None])

    def posterior(self) -> PlacePosterior:
        space, given = self._space, self._rates.given
        if not given:
            return PlacePosterior(space, self.fit(Purpose.LOCATE))
        guessed = PlacePosterior(space, given.fit(*self._sides, space.log_total))
        to_beat = guessed.log_evidence + _LOG_REFUTED
        if self._log_best_evidence() > to_beat:
            learned = PlacePosterior(space, self.fit(Purpose.LOCATE))
            return learned if learned.log_evidence > to_beat else guessed
        return guessed

    def _log_best_evidence(self) -> float:
        """If each cell had the rates that suit it best: a quick ceiling on learned rates'."""
        counts = np.array(self._sides)
        rates = (counts + 1e-300) / (counts.sum(axis=2, keepdims=True) + 1e-300)
        logs = (counts * np.log(rates)).sum(axis=(0, 2)) + self._space.log_weights
        total = float(np.logaddexp.reduce(logs)) - self._space.log_total
        return total + rate_priors.LOG_WEIGHT_TO_LOCATE

    def forecast(self, posterior: PlacePosterior) -> Forecast:
        place = RISING, self._space.cell_of(posterior.leader), RATE
        before, after = float(posterior.fit.before[place]), float(posterior.fit.after[place])
        return tuple(
            min(max(rate, _LEAST_FORECAST), 1 - _LEAST_FORECAST) for rate in (before, after)
        )

    def freshness(self, posterior: PlacePosterior) -> float:
        return 1.0

    def typical(self, sites: Flags) -> float:
        zeros, ones = self.bins[sites].sum(axis=0).tolist()
        return float(ones / (zeros + ones)) if zeros + ones else math.nan

    def faintest(self) -> tuple[float, float]:
        rise = self._rates.faintest_steps * STEP_ANGLE
        seen = _angle(self.typical(np.ones(len(self.bins), bool)))
        low = min(seen, math.pi / 2 - rise, rate_priors.HIGHEST_START * STEP_ANGLE)
        return math.sin(low) ** 2, math.sin(max(seen, low + rise)) ** 2
