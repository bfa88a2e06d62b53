"""Measurements, whose level steps up at the change."""

import math
from collections import Counter
from statistics import median_high, median_low

import numpy as np

from pbaexact._changepoint.drift import drift
from pbaexact._changepoint.level_priors import (
    BINS,
    EDGES,
    LEAST_STEP,
    SCATTER,
    prior_for,
    site_logs,
)
from pbaexact._changepoint.model import Evidence, Forecast, Purpose
from pbaexact._changepoint.posterior import RISING, HypothesisFit, PlacePosterior
from pbaexact._changepoint.tally import SiteTally
from pbaexact._changepoint.ties import read_ties
from pbaexact._numbers.arrays import Flags, Floats

_REACH = 1.25  # median deviations: this far on both sides holds 60% of normal values
_LOOKS_TO_TRUST = 2  # since one value may be an outlier
_MOST_LOG_ODDS = 20  # outliers keep a forecast far below this


class Levels:
    """The `Model` of measurements."""

    first_looks = _LOOKS_TO_TRUST

    def read(self, tally: SiteTally) -> Evidence:
        return read_ties(tally) or _Measurements(tally)

    def could_forecast(self, forecast: Forecast) -> bool:
        edges, odds = forecast[:2], forecast[2:]
        return (
            len(odds) == len(EDGES) + 1
            and all(map(math.isfinite, edges))
            and edges[1] > 0
            and all(abs(nats) < _MOST_LOG_ODDS for nats in odds)
        )

    def likelihoods(self, forecast: Forecast, value: float) -> tuple[float, float]:
        centre, width, *log_odds = forecast
        return math.exp(log_odds[EDGES.searchsorted((value - centre) / width)]), 1.0

    def every_likelihood(self, forecast: Forecast) -> list[tuple[float, float]]:
        return [(math.exp(nats), 1.0) for nats in forecast[2:]]


class _Measurements:
    """The `Evidence` of measurements: less their drift, on their own scale, and counted in bins."""

    def __init__(self, tally: SiteTally) -> None:
        self._space = tally.space
        self._sites = np.array(list(map(self._space.position, tally.asked)), np.intp)
        values = np.array(tally.values or [0.0])
        self._unit = float(abs(values).max()) or 1.0  # so that no square leaves the floats' range
        course = drift(self._sites, values / self._unit)
        self._values, self._drift_now = values / self._unit - course, float(course[-1])
        low, high = self._scale(tally)
        self._centre, self._width = (low + high) / 2, (high - low) or math.ulp(high or 1e-280)
        scaled = (self._values[: len(self._sites)] - self._centre) / self._width
        self.bins = np.zeros((len(self._space.sites), len(EDGES) + 1))
        np.add.at(self.bins, (self._sites, EDGES.searchsorted(scaled)), 1)
        self._logs = site_logs(self.bins)

    def _scale(self, tally: SiteTally) -> tuple[float, float]:
        """The bulk of the values, widened to the levels at the two ends of the range.

        Without those, the search could zoom in on a small rise and lose sight of the large one.
        """
        middle = float(np.median(self._values))
        reach = _REACH * float(np.median(abs(self._values - middle)))
        low, high = middle - reach, middle + reach
        if trusted := [k for k, count in Counter(tally.asked).items() if count >= _LOOKS_TO_TRUST]:
            ends = map(self._space.position, (min(trusted), max(trusted)))
            first, last = (self._values[self._sites == end].tolist() for end in ends)
            return min(low, median_high(first)), max(high, median_low(last))
        return low, high

    def fit(self, purpose: Purpose, sites: Flags | None = None) -> HypothesisFit:
        logs = self._logs if sites is None else self._logs * sites[:, None, None]
        _, blocks, levels = logs.shape
        late = self._space.after(logs.reshape(-1, blocks * levels)).reshape(-1, blocks, levels)
        return prior_for(purpose).fit((logs.sum(axis=0) - late).swapaxes(0, 1), late.swapaxes(0, 1))

    def posterior(self) -> PlacePosterior:
        return PlacePosterior(self._space, self.fit(Purpose.LOCATE))

    def forecast(self, posterior: PlacePosterior) -> Forecast:
        """The scale's centre and width, and what each bin says for the leader, in nats."""
        place = RISING, self._space.cell_of(posterior.leader), BINS
        log_odds = np.log(posterior.fit.after[place] / posterior.fit.before[place]).round(2)
        centre, width = (self._centre + self._drift_now) * self._unit, self._width * self._unit
        return centre, max(width, math.ulp(0)), *log_odds.tolist()

    def freshness(self, posterior: PlacePosterior) -> Floats:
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
