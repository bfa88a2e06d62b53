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

from pbaexact._changepoint.drift import drift, site_medians
from pbaexact._changepoint.posterior import (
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

# Twice as many thresholds save no calls.
_MOST_THRESHOLDS = 6
# A band is dropped if it is narrower than this share of the widest. On a steady trend every
# threshold marks a change, and the search would else miss a large step for the small ones.
_LEAST_BAND_WIDTH = 0.1
# There are many components to fit, so their grid of rates is half as fine as the default.
_RATES = default_prior(grid_steps=16)
# At the odds of a surprise, flat timings take 40% more calls, which go to chasing faint changes.
_PRIOR = prior_to_locate(_RATES, odds_of_no_change=1)
_PRIOR_FOR_ANOTHER = prior_for_another_change(_RATES)
# These correlations stand for no scatter between builds, a scatter of about the noise, and one
# that is several times the noise. Most benchmarks have little. With only two correlations, a
# scatter of half the noise gives a false culprit in a third of the runs.
_CORRELATIONS = np.array([0, 0.25, 0.85])
_CORRELATION_CHANCES = np.array([0.7, 0.2, 0.1])
_LOG_CHANCES_WITHOUT_SCATTER = np.where(_CORRELATIONS == 0, 0, -np.inf)
# A step is clear if it is this many times the differences between other successive builds, of which
# the largest are set aside as outliers. Without this rule, a large step takes six times the calls
# at a high confidence, and one of two equal steps is seldom confirmed.
_CLEAR_STEP = 4
_SHARE_OF_OUTLIERS = 1 / 5
# Mere scatter makes a step c times each of k differences about once in c^k runs. So c is raised
# until that is this many times rarer, which matters only for a small k. Otherwise three builds give
# a false culprit in 14% of runs.
_EXTRA_RARITY = 10
# The search first looks for builds that contradict the step, for this many answers. Otherwise mere
# scatter among a dozen builds gives a false culprit twice as often.
_ANSWERS_TO_FIND_SCATTER = 20
# "No change" rules out that this share of the runs turns slow. It is a stated limit.
SLOW_SHARE = 1 / 5
# Medians hide a change if they differ by less than this share of the step at its threshold.
_LEAST_SHARE_IN_MEDIANS = 1 / 3

_LARGEST = float(np.finfo(float).max)
# A normal law's median absolute deviation is this share of its standard deviation.
_MEDIAN_DEVIATION = NormalDist().inv_cdf(0.75)


def _low_quantile(values: Floats, level: float = 0.5) -> float:
    """Return the value at or just below the quantile, so that infinite ones need no arithmetic."""
    return float(np.sort(values)[int(level * (len(values) - 1))])


def _high_quantile(values: Floats, level: float = 0.5) -> float:
    """Return the value at or just above the quantile."""
    return -_low_quantile(-values, 1 - level)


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


def _weighted(fit: Fit, threshold_chances: Floats, log_correlation_odds: Floats) -> Fit:
    """Give each component of the fit its prior weight.

    Each threshold explains other yes/no answers. They become comparable as Bayes factors, when each
    is divided by its own likelihood of no change.
    """
    log_flat = fit.log_flat.reshape(len(threshold_chances), -1) + log_correlation_odds
    log_scales = np.log(threshold_chances) - np.logaddexp.reduce(log_flat, axis=1)
    log_priors = np.add.outer(log_scales, log_correlation_odds).ravel()
    return fit._replace(
        log_change=fit.log_change + log_priors[:, None, None],
        log_flat=fit.log_flat + log_priors,
    )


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
        self._centre = _low_quantile(finite) if len(finite) else 0.0
        with np.errstate(over="ignore"):  # Values may lie further apart than the largest float.
            self._deviations = np.minimum(abs(finite - self._centre), _LARGEST)
            self._thresholds, self._threshold_chances = self._choose_thresholds()
        self._fit_to_locate = self._fit(self._thresholds, _PRIOR, self._all_sites)
        self._log_correlation_odds = self._weigh_correlations()

    def _scale(self) -> float:
        """Return the spread of the values, or the difference between the ends if that is larger.

        Without the ends, the search could zoom in on a small rise and lose sight of the large one.
        """
        deviations = self._deviations[self._deviations > 0]
        spread = abs(self._centre) or 1.0
        if len(deviations):
            spread = _low_quantile(deviations)
        first, last = (self._tally.values_at[end] for end in self._tally.space.ends)
        if not first or not last:
            return spread
        rise = _low_quantile(np.array(last)) - _high_quantile(np.array(first))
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

    def _fit(self, thresholds: Floats, prior: ChangePrior, sites: Flags) -> Fit:
        """Fit each correlation at each threshold. The components have no prior weights yet."""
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
        return fit_change(components, logs_by_side(self._tally.space, logs), prior)

    def _weigh_correlations(self) -> Floats:
        """Return each correlation's log odds, by its mean log-likelihood over the thresholds.

        One threshold alone would not do. The search favours whichever parts the builds cleanly, and
        there no scatter shows, however much there is.
        """
        space, fit = self._tally.space, self._fit_to_locate
        log_by_cell = fit.log_change + (space.log_weights - space.log_total)
        log_change = np.logaddexp.reduce(log_by_cell.reshape(len(log_by_cell), -1), axis=1)
        by_threshold = np.logaddexp(log_change, fit.log_flat).reshape(-1, len(_CORRELATIONS))
        log_odds: Floats = np.log(_CORRELATION_CHANCES) + by_threshold.mean(axis=0)
        return log_odds

    def _posterior(self, log_correlation_odds: Floats) -> Posterior:
        fit = _weighted(self._fit_to_locate, self._threshold_chances, log_correlation_odds)
        return Posterior(self._tally.space, fit)

    def posterior(self) -> Posterior:
        return self._posterior(self._log_correlation_odds)

    def fit_another_change(self, sites: Flags) -> Fit:
        fit = self._fit(self._thresholds, _PRIOR_FOR_ANOTHER, sites)
        return _weighted(fit, self._threshold_chances, self._log_correlation_odds)

    @property
    def has_level(self) -> bool:
        """Whether `min_step` has a meaning: the values have one sign, and are not mostly 0."""
        return self._centre != 0 and not self._values.min() < 0 < self._values.max()

    def _share_that_a_step_lifts(self) -> float:
        """Return the share of the values below the median that `min_step` would lift over it."""
        if not self.has_level:
            return 1.0
        deviation = _low_quantile(self._deviations) / _MEDIAN_DEVIATION
        if not deviation:
            return 1.0
        return 2 * NormalDist().cdf(self._min_step * abs(self._centre) / deviation) - 1

    def fit_faintest(self) -> Fit:
        # A step of `min_step` shows best at the median. A slow run lies in the upper tail, and
        # exceeds the level by `min_step` too.
        slow = float(self._thresholds[-1])
        if self.has_level:
            slow = max(slow, self._centre + self._min_step * abs(self._centre))
        step = self._fit_to_rule_out(self._centre, self._share_that_a_step_lifts())
        slow_runs = self._fit_to_rule_out(slow, SLOW_SHARE)
        return Fit(*map(np.concatenate, zip(step, slow_runs, strict=True)))

    def _fit_to_rule_out(self, threshold: float, share: float) -> Fit:
        """Weigh no change against one that lifts this share of the low values over a threshold."""
        rate = float(np.mean(self._values > threshold)) if len(self._values) else 0.0
        start = min(rate, 1 - rate)  # The rate is above 1/2 only if many values are infinite.
        gap = rate_to_angle(start + share * (1 - start)) - rate_to_angle(start)
        prior = prior_to_rule_out(rate_to_angle(rate), min(gap, math.pi / 4))
        fit = self._fit(np.array([threshold]), prior, self._all_sites)
        # If all values are on one side, no build's own speed takes it across the threshold.
        log_odds = self._log_correlation_odds if start else _LOG_CHANCES_WITHOUT_SCATTER
        return _weighted(fit, np.ones(1), log_odds)

    def sceptical(self, posterior: Posterior) -> Posterior:
        if len(self._values) >= _ANSWERS_TO_FIND_SCATTER and self._is_clear_step(posterior.leader):
            # No build's own speed takes it across so wide a step.
            return self._posterior(_LOG_CHANCES_WITHOUT_SCATTER)
        # Were mere scatter as likely beforehand as a change, Ville's inequality would bound the
        # chance of a false culprit by the risk. Half of that is left for clear steps. The scatter's
        # size lies off the grid, so each size gets only its share of the other half.
        shares = 2 * len(_CORRELATIONS)
        log_odds = self._log_correlation_odds
        # The learned odds are undone too, or the answers would count twice against scatter.
        log_learned = log_odds - np.logaddexp.reduce(log_odds)
        log_chances = np.minimum(log_learned, np.log(_CORRELATION_CHANCES))
        by_component = log_chances[_CORRELATIONS.searchsorted(posterior.fit.correlations)]
        return posterior.with_more_flat(math.log(shares) - by_component)

    def _is_clear_step(self, candidate: int) -> bool:
        """Return whether the step at the candidate is far larger than the builds' differences.

        Ranks cannot show that of a step with few builds on one side, such as at the last build.
        """
        tally = self._tally
        counts = tally.answers_by_site()
        is_answered = counts > 0
        medians = np.zeros(len(is_answered))
        # Within these bounds, no difference overflows.
        values = self._values.clip(-_LARGEST / 2, _LARGEST / 2)
        medians[is_answered] = site_medians(self._sites, values)
        before, after = (sites & is_answered for sites in tally.sites_by_side(candidate))
        at_parents = medians[before & tally.sites_in(tally.space.parents(candidate))]
        at_candidate = medians[after & tally.sites_in([candidate])]
        if not len(at_parents) or not len(at_candidate):
            return False
        step = at_candidate[0] - at_parents.max()
        # A second step on one side enlarges only one difference between successive sites.
        order = np.argsort(tally.space.sites)
        sides = [order[sites[order]] for sites in (before, after)]
        left = np.concatenate([side[:-1] for side in sides])
        right = np.concatenate([side[1:] for side in sides])
        if not len(left):
            return bool(step > 0)
        # Two medians may agree by luck, so no difference counts as less than its standard error.
        noise = _low_quantile(abs(values - medians[self._sites])) / _MEDIAN_DEVIATION
        errors = noise * np.sqrt(math.pi / 2 * (1 / counts[left] + 1 / counts[right]))
        differences = np.maximum(abs(medians[right] - medians[left]), errors)
        factor = _CLEAR_STEP * _EXTRA_RARITY ** (1 / len(differences))
        return bool(step / factor > _high_quantile(differences, 1 - _SHARE_OF_OUTLIERS))

    def end_needs_answer(self, end: int) -> bool:
        return not self._tally.values_at[end]

    def share_above(self, threshold: float, sites: Flags) -> float:
        return float(np.mean(self._values[sites[self._sites]] + self._drift_now > threshold))

    def median(self, sites: Flags) -> float:
        """Return the median at these sites, or NaN if they have no answers."""
        values = self._values[sites[self._sites]]
        if not len(values):
            return math.nan
        low, high = _low_quantile(values), _high_quantile(values)
        return low / 2 + high / 2 if math.isfinite(low) and low != high else low

    def levels(self, before: Flags, after: Flags, threshold: float) -> Levels:
        """Return the medians at two sets of sites, or the means if medians hide the change."""
        low, high = self.median(before), self.median(after)
        if math.isnan(low) or math.isnan(high):
            return Levels(low, high, are_means=False)
        sides = [self._values[sites[self._sites]] for sites in (before, after)]
        # The two sides' quantiles of this level lie on either side of the threshold.
        level = 1 - (self.share_above(threshold, before) + self.share_above(threshold, after)) / 2
        step_at_threshold = _low_quantile(sides[1], level) - _low_quantile(sides[0], level)
        if low < high and high - low >= _LEAST_SHARE_IN_MEDIANS * step_at_threshold:
            return Levels(low, high, are_means=False)
        low, high = (sum(value / len(side) for value in side.tolist()) for side in sides)
        return Levels(low, high, are_means=True)
