"""The model of measurements, for a change of any shape.

It is the model of yes/no answers, averaged over thresholds. So it needs no law for the noise, and
treats ties, outliers, a second mode and infinite values alike. Each build may have a speed of its
own, which makes its answers correlated: its count of high answers is beta-binomial.
"""

import math
from itertools import pairwise
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from pbaexact._changepoint.posterior import (
    ODDS_OF_SURPRISE,
    ChangePrior,
    Components,
    Fit,
    Posterior,
    fit_change,
    logs_by_side,
    prior_for_another_change,
    prior_to_locate,
    prior_to_rule_out,
)
from pbaexact._changepoint.tally import Tally
from pbaexact._numbers.arrays import Flags, Floats, Indices
from pbaexact._stats.rates import default_prior, rate_to_angle

_MOST_THRESHOLDS = 6
# A band is dropped if it is narrower than this share of the widest. On a steady trend every
# threshold marks a change, and the search would else miss a large step for the small ones.
_LEAST_BAND_WIDTH = 0.1
# There are many components to fit, so their grid of rates is half as fine as the default.
_RATES = default_prior(grid_steps=16)
_PRIOR = prior_to_locate(_RATES)
_PRIOR_FOR_ANOTHER = prior_for_another_change(_RATES, ODDS_OF_SURPRISE)
# These correlations stand for no scatter between builds, a scatter of about the noise, and one
# that is several times the noise. Most benchmarks have little.
_CORRELATIONS = np.array([0, 0.25, 0.85])
_CORRELATION_CHANCES = np.array([0.7, 0.2, 0.1])
# A step is clear if it is this many times the upper quartile of the builds' deviations from their
# side's level. Normal scatter, cut in two, gives about 2.5. The search first looks for builds that
# contradict the step, for this many answers.
_CLEAR_STEP = 6
_ANSWERS_TO_FIND_SCATTER = 20
# Whatever `min_step` is, "no change" rules out that this share of the runs turns slow. It is a
# stated limit.
SLOW_SHARE = 1 / 5

# The drift is a trend plus a random walk, of which this many cosine waves are fitted.
_DRIFT_WAVES = 16
# Its variance over that of the noise is the likeliest of these.
_DRIFT_VARIANCES = 4.0 ** np.arange(-2, 9)
# A residual of this many median residuals, or about three standard deviations, is an outlier.
_OUTLIER = 5

_LARGEST = float(np.finfo(float).max)


def _site_medians(sites: Indices, values: Floats) -> Floats:
    """Return the lower median at each site that has values, in the order of the sites."""
    _, sizes = np.unique(sites, return_counts=True)
    by_site = values[np.lexsort((values, sites))]
    medians: Floats = by_site[sizes.cumsum() - sizes + (sizes - 1) // 2]
    return medians


def drift(sites: Indices, values: Floats) -> Floats:
    """Return the part of each value that is due to its time. The values are in the order told.

    Only sites with several values can show a drift, since each site has a level of its own. This
    is a ridge regression, reweighted against outliers.
    """
    is_finite = np.isfinite(values)
    is_used = is_finite & (np.bincount(sites, is_finite)[sites] > 1)
    used_sites, groups = np.unique(sites[is_used], return_inverse=True)
    freedom = len(groups) - len(used_sites)
    no_drift = np.zeros(len(values))
    # One wave fits one degree of freedom exactly, and leaves nothing to judge it by.
    if freedom <= 1 or not values[is_used].any():
        return no_drift
    times = np.linspace(0, 1, len(values))
    waves = np.arange(1, _DRIFT_WAVES + 1)
    shapes = np.cos(np.pi * np.outer(times, waves)) / waves
    unit = abs(values[is_used]).max()  # In this unit no square overflows.
    table = np.column_stack([shapes[is_used], values[is_used] / unit])
    members = groups == np.arange(len(used_sites))[:, None]
    residuals = table[:, -1] - _site_medians(groups, table[:, -1])[groups]
    for _ in range(3):
        if not residuals.any():
            return no_drift
        limit = _OUTLIER * np.median(abs(residuals[residuals != 0]))
        weights = (limit / np.maximum(abs(residuals), limit)) ** 4 + 1e-200
        member_weights = members * weights
        site_means = member_weights @ table / member_weights.sum(axis=1, keepdims=True)
        centred = table - site_means[groups]
        coefficients = _ridge(centred * np.sqrt(weights)[:, None], freedom)
        if not coefficients.any():
            return no_drift
        residuals = centred[:, -1] - centred[:, :-1] @ coefficients
    course: Floats = (shapes - shapes.mean(axis=0)) @ coefficients * unit
    return course


def _ridge(table: Floats, freedom: int) -> Floats:
    """Regress the last column on the others, with the penalty of highest marginal likelihood."""
    products = table.T @ table
    eigenvalues, axes = np.linalg.eigh(products[:-1, :-1])
    projections = axes.T @ products[:-1, -1]
    coefficients = projections / (eigenvalues + 1 / _DRIFT_VARIANCES[:, None])
    explained = coefficients @ projections / (products[-1, -1] + 1e-300)
    complexity = np.log1p(np.outer(_DRIFT_VARIANCES, eigenvalues)).sum(axis=1)
    log_odds = -(freedom * np.log(np.maximum(1 - explained, 1e-12)) + complexity) / 2
    if log_odds.max() + math.log(ODDS_OF_SURPRISE) < 0:
        return np.zeros(len(axes))
    best: Floats = axes @ coefficients[log_odds.argmax()]
    return best


def _quantile(values: Floats, level: float = 0.5) -> float:
    """Return one of the values, so that infinite ones need no arithmetic."""
    return float(np.sort(values)[int(level * (len(values) - 1))])


def _log_urn(most: int, rates: Floats) -> Floats:
    """Return the beta-binomial's log factors by correlation, rate and number of equal answers.

    With correlation c, the factor of n answers at rate r is the product of r(1 − c) + ic for i < n.
    """
    correlations = _CORRELATIONS[:, None, None]
    logs = np.zeros((len(correlations), len(rates), most + 1))
    logs[..., 1:] = np.log(rates[:, None] * (1 - correlations) + np.arange(most) * correlations)
    return logs.cumsum(axis=-1)


def _log_beta_binomial(lows: Indices, totals: Indices, rates: Floats) -> Floats:
    """Return the log-likelihoods by component, rate and site. `lows` go by threshold and site."""
    # Most sites have few answers, so there are few distinct pairs of counts.
    most = int(totals.max(initial=0))
    pairs, pair_of = np.unique(totals * (most + 1) + lows, return_inverse=True)
    total, low = np.divmod(pairs, most + 1)
    logs = _log_urn(most, rates)[..., total - low] + _log_urn(most, 1 - rates)[..., low]
    logs -= _log_urn(most, np.ones(1))[..., total]
    by_threshold = logs.take(pair_of.reshape(lows.shape), axis=-1).transpose(2, 0, 1, 3)
    return by_threshold.reshape(len(lows) * len(_CORRELATIONS), len(rates), len(totals))


class Levels(NamedTuple):
    """The typical values before a change and after it."""

    before: float
    after: float
    are_means: bool


class MeasuredEvidence:
    """The `Evidence` of measurements, less their drift."""

    def __init__(self, tally: Tally, min_step: float) -> None:
        self._tally = tally
        self._min_step = min_step
        positions = {site: position for position, site in enumerate(tally.space.sites)}
        self._sites = np.array([positions[site] for site in tally.candidates], np.intp)
        self._all_sites = np.ones(len(positions), bool)
        values = np.array(tally.values)
        course = drift(self._sites, values)
        self._values = values - course
        self._drift_now = float(course[-1]) if len(course) else 0.0
        finite = self._values[np.isfinite(self._values)]
        self._centre = _quantile(finite) if len(finite) else 0.0
        with np.errstate(over="ignore"):  # Values may lie further apart than the largest float.
            self._deviations = np.minimum(abs(finite - self._centre), _LARGEST)
            self._thresholds, self._weights = self._choose_thresholds()

    def _scale(self) -> float:
        """Return the spread of the values, or the difference between the ends if that is larger.

        Without the ends, the search could zoom in on a small rise and lose sight of the large one.
        """
        deviations = self._deviations[self._deviations > 0]
        spread = _quantile(deviations) if len(deviations) else abs(self._centre) or 1.0
        first, last = (self._tally.values_at[end] for end in self._tally.space.ends)
        rise = _quantile(np.array(last)) + _quantile(-np.array(first)) if first and last else 0
        return rise if spread < rise < math.inf else spread

    def _choose_thresholds(self) -> tuple[Floats, Floats]:
        """Return thresholds with their prior chances.

        The sorted values are cut into bands of equal count, and each band at its widest gap. A
        band's chance follows its width, on a scale that shrinks the gaps between outliers.
        """
        values = np.sort(self._values)
        scale = self._scale()
        angles = np.arctan((values - self._centre) / scale)
        gaps = np.diff(angles)
        if not gaps.any():
            return np.array([self._centre]), np.ones(1)
        count = min(len(gaps), _MOST_THRESHOLDS)
        edges = np.arange(count + 1) * len(gaps) // count
        widths = np.diff(angles[edges])
        is_kept = widths >= _LEAST_BAND_WIDTH * widths.max()
        cuts = np.array([start + gaps[start:stop].argmax() for start, stop in pairwise(edges)])
        cuts = cuts[is_kept]
        middles = self._centre + scale * np.tan(angles[cuts] + gaps[cuts] / 2)
        thresholds = np.clip(middles, values[cuts], np.nextafter(values[cuts + 1], -np.inf))
        return thresholds, widths[is_kept] / widths[is_kept].sum()

    def _fit(self, thresholds: Floats, weights: Floats, prior: ChangePrior, sites: Flags) -> Fit:
        bins = thresholds.searchsorted(self._values)
        shape = len(thresholds) + 1, len(sites)
        counts = np.bincount(bins * len(sites) + self._sites, minlength=math.prod(shape))
        at_most = np.where(sites, counts.reshape(shape), 0).cumsum(axis=0)
        lows, totals = at_most[:-1], at_most[-1]
        components = Components(
            (thresholds + self._drift_now).clip(-_LARGEST, _LARGEST).repeat(len(_CORRELATIONS)),
            np.tile(_CORRELATIONS, len(thresholds)),
            (totals - lows).repeat(len(_CORRELATIONS), axis=0),
        )
        logs = _log_beta_binomial(lows, totals, prior.change.rates)
        fit = fit_change(components, logs_by_side(self._tally.space, logs), prior)
        # Each threshold explains other yes/no answers. They become comparable as Bayes factors,
        # when each is divided by its own likelihood of no change.
        log_flat = fit.log_flat.reshape(len(thresholds), -1) + np.log(_CORRELATION_CHANCES)
        log_scales = np.log(weights) - np.logaddexp.reduce(log_flat, axis=1)
        log_priors = np.add.outer(log_scales, np.log(_CORRELATION_CHANCES)).ravel()
        return fit._replace(
            log_change=fit.log_change + log_priors[:, None, None],
            log_flat=fit.log_flat + log_priors,
        )

    def fit_another_change(self, sites: Flags) -> Fit:
        return self._fit(self._thresholds, self._weights, _PRIOR_FOR_ANOTHER, sites)

    def posterior(self) -> Posterior:
        fit = self._fit(self._thresholds, self._weights, _PRIOR, self._all_sites)
        return Posterior(self._tally.space, fit)

    @property
    def has_level(self) -> bool:
        """Whether `min_step` has a meaning: the values have one sign, and are not mostly 0."""
        return self._centre != 0 and not self._values.min() < 0 < self._values.max()

    def _share_that_a_step_lifts(self) -> float:
        """Return the share of the values below the median that `min_step` would lift over it."""
        if not self.has_level or not _quantile(self._deviations):
            return 1.0
        normal = NormalDist()
        deviation = _quantile(self._deviations) / normal.inv_cdf(0.75)
        return 2 * normal.cdf(self._min_step * abs(self._centre) / deviation) - 1

    def fit_faintest(self) -> Fit:
        # A step of `min_step` shows best at the median, and a few slow runs in the upper tail.
        fits = []
        for threshold, share in [
            (self._centre, self._share_that_a_step_lifts()),
            (self._thresholds[-1], SLOW_SHARE),
        ]:
            rate = float(np.mean(self._values > threshold)) if len(self._values) else 0.0
            start = min(rate, 1 - rate)  # The rate is above 1/2 only if many values are infinite.
            gap = rate_to_angle(start + share * (1 - start)) - rate_to_angle(start)
            prior = prior_to_rule_out(rate_to_angle(rate), min(gap, math.pi / 4))
            fits.append(self._fit(np.array([threshold]), np.ones(1), prior, self._all_sites))
        return Fit(*map(np.concatenate, zip(*fits, strict=True)))

    def sceptical(self, posterior: Posterior) -> Posterior:
        if len(self._values) >= _ANSWERS_TO_FIND_SCATTER and self._dwarfs_scatter(posterior.leader):
            # No build's own speed takes it across so wide a step.
            return posterior.given_components(posterior.fit.correlations == 0)
        # Mere scatter, of each size, becomes as likely beforehand as a change. By Ville's
        # inequality it is then seldom taken for one, however rare the other priors think it.
        chances = _CORRELATION_CHANCES[_CORRELATIONS.searchsorted(posterior.fit.correlations)]
        return posterior.with_more_flat(-np.log(ODDS_OF_SURPRISE * chances))

    def _dwarfs_scatter(self, candidate: int) -> bool:
        """Return whether the step at the candidate is far larger than the builds' differences.

        Ranks cannot show that of a step with few builds on one side, such as at the last build.
        """
        answered = self._tally.answers_by_site() > 0
        medians = _site_medians(self._sites, self._values.clip(-_LARGEST / 4, _LARGEST / 4))
        sides = [medians[sites[answered]] for sites in self._tally.sites_by_side(candidate)]
        if not all(map(len, sides)):
            return False
        low, high = (float(np.median(side)) for side in sides)
        deviations = abs(np.r_[sides[0] - low, sides[1] - high])
        return (high - low) / _CLEAR_STEP > -_quantile(-deviations, 1 / 4)

    def end_needs_answer(self, end: int) -> bool:
        return not self._tally.values_at[end]

    def share_above(self, threshold: float, sites: Flags) -> float:
        return float(np.mean(self._values[sites[self._sites]] + self._drift_now > threshold))

    def median(self, sites: Flags) -> float:
        """Return the median at these sites, or NaN if they have no answers."""
        values = self._values[sites[self._sites]]
        if not len(values):
            return math.nan
        low, high = _quantile(values), -_quantile(-values)
        return low / 2 + high / 2 if math.isfinite(low) and low != high else low

    def levels(self, before: Flags, after: Flags, threshold: float) -> Levels:
        """Return the medians at two sets of sites, or the means if medians hide the change."""
        low, high = self.median(before), self.median(after)
        if math.isnan(low) or math.isnan(high):
            return Levels(low, high, are_means=False)
        sides = [self._values[sites[self._sites]] for sites in (before, after)]
        # The two sides' quantiles of this level lie on either side of the threshold.
        level = 1 - (self.share_above(threshold, before) + self.share_above(threshold, after)) / 2
        step_at_threshold = _quantile(sides[1], level) - _quantile(sides[0], level)
        if low < high and 3 * (high - low) >= step_at_threshold:
            return Levels(low, high, are_means=False)
        low, high = (sum(value / len(side) for value in side.tolist()) for side in sides)
        return Levels(low, high, are_means=True)
