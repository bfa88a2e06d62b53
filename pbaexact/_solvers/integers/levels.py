"""Measurements, whose level steps up at the change."""

import math

import numpy as np

from pbaexact._solvers.integers.drift import drift
from pbaexact._solvers.integers.level_priors import (
    EDGES,
    FAINTEST_STEP,
    LEAST_STEP,
    LEVEL,
    NOISE,
    SCATTER,
    prior_for,
    site_logs,
)
from pbaexact._solvers.integers.model import Forecast, Purpose
from pbaexact._solvers.integers.posterior import RISING, Fit, Posterior
from pbaexact._solvers.integers.space import Flags, Floats
from pbaexact._solvers.integers.tally import Tally

_TAIL = 0.2  # this share of the values at each end has no say in the scale
_MOST_LOG_ODDS = 3  # that a trial reads from one value, which is an outlier about once in e³


class Levels:
    """The `Model` of measurements."""

    extremes = -math.inf, math.inf

    def read(self, tally: Tally) -> "_Measurements":
        return _Measurements(tally)

    def could_forecast(self, forecast: Forecast) -> bool:
        return all(map(math.isfinite, forecast)) and forecast[1] > 0

    def likelihoods(self, forecast: Forecast, value: float) -> tuple[float, float]:
        midway, per_nat = forecast
        return math.exp(min(max((value - midway) / per_nat, -_MOST_LOG_ODDS), _MOST_LOG_ODDS)), 1.0


class _Measurements:
    """The `Evidence` of measurements: less their drift, on their own scale, and counted in bins."""

    def __init__(self, tally: Tally) -> None:
        self._space = tally.space
        self._sites = np.array(list(map(self._space.position, tally.asked)), np.intp)
        values = np.array(tally.values or [0.0])
        self._unit = float(abs(values).max()) or 1.0  # so that no square leaves the floats' range
        course = drift(self._sites, values / self._unit)
        self._values, self._drift_now = values / self._unit - course, float(course[-1])
        tail = int(_TAIL * len(values))
        low, high = np.sort(self._values)[[tail, -1 - tail]].tolist()
        self._centre, self._width = (low + high) / 2, (high - low) or math.ulp(high or 1e-280)
        scaled = (self._values[: len(self._sites)] - self._centre) / self._width
        self.bins = np.zeros((len(self._space.sites), len(EDGES) + 1))
        np.add.at(self.bins, (self._sites, EDGES.searchsorted(scaled)), 1)
        self._logs = site_logs(self.bins)

    def fit(self, purpose: Purpose, sites: Flags | None = None) -> Fit:
        logs = self._logs if sites is None else self._logs * sites[:, None, None]
        _, blocks, levels = logs.shape
        late = self._space.after(logs.reshape(-1, blocks * levels)).reshape(-1, blocks, levels)
        return prior_for(purpose).fit((logs.sum(axis=0) - late).swapaxes(0, 1), late.swapaxes(0, 1))

    def posterior(self) -> Posterior:
        return Posterior(self._space, self.fit(Purpose.LOCATE))

    def forecast(self, posterior: Posterior) -> Forecast:
        """The value midway between the levels, and the rise from it that is worth one nat."""
        place = RISING, self._space.cell_of(posterior.leader)
        before, after = posterior.fit.before[place].tolist(), posterior.fit.after[place].tolist()
        midway = self._centre + self._drift_now + self._width * (before[LEVEL] + after[LEVEL]) / 2
        per_nat = (
            self._width * before[NOISE] ** 2 / max(after[LEVEL] - before[LEVEL], FAINTEST_STEP)
        )
        return midway * self._unit, max(per_nat * self._unit, math.ulp(0))

    def freshness(self, posterior: Posterior) -> Floats:
        """A build's own offset does not average out, however often it is measured."""
        ratio, counts = posterior.traits[0][SCATTER], self.bins.sum(axis=1)
        worths: Floats = (1 + ratio) / ((1 + counts * ratio) * (1 + (counts + 1) * ratio))
        return worths

    def typical(self, sites: Flags) -> float:
        values = self._values[: len(self._sites)][sites[self._sites]]
        return float(np.median(values)) * self._unit if len(values) else math.nan

    def faintest(self) -> tuple[float, float]:
        level = self.typical(np.ones(len(self.bins), bool))
        step = float(self.fit(Purpose.RULE_OUT).flat[LEAST_STEP])
        return level, level + step * self._width * self._unit
