"""The posterior over the place of the change. It steers the search, and confirms nothing.

Every answer is read as yes or no: whether it is above a threshold. A *component* of the model is
one threshold with one correlation between the answers of a site. Yes/no answers have one component,
and measurements have many. Under each, the rate of high answers rises at one candidate, falls at
one, or is flat.
"""

import math
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from pbaexact._changepoint.space import Space
from pbaexact._changepoint.trials import Forecast
from pbaexact._numbers.arrays import Flags, Floats
from pbaexact._stats.rates import Channel, RatePrior, angles_to_rates, entropy, fit_rates

RISE, FALL = 0, 1

# People search when they have seen a change, and mostly know its direction. So these are the prior
# odds of each surprise: a fall, a rise where the user's prior rules it out, an old branch with a
# rate of its own, a drift, and no change in yes/no answers. At even odds, a test that fails three
# times in ten takes 16% more calls.
ODDS_OF_SURPRISE = 0.05
# These are the prior odds of a second change on one side. At the odds of a surprise, the second of
# two equal changes is overlooked more often than not.
_ODDS_OF_ANOTHER = 0.5
# A forecast is never certain, so that one surprise does not ruin a true claim.
_LEAST_FORECAST = 1e-3


class ChangePrior(NamedTuple):
    """The weights of pairs of rates, by direction, and of each rate if nothing changes."""

    change: RatePrior
    flat: Floats


def _change_prior(rates: Floats, rise: Floats, flat: Floats) -> ChangePrior:
    return ChangePrior(RatePrior(rates, np.array([rise, ODDS_OF_SURPRISE * rise.T])), flat)


def _flat_rates(pairs: Floats) -> Floats:
    """Return the chances of the rates on a random side of the change."""
    chances: Floats = (pairs.sum(axis=0) + pairs.sum(axis=1)) / 2
    return chances


def prior_to_locate(rise: RatePrior, odds_of_no_change: float) -> ChangePrior:
    return _change_prior(rise.rates, rise.pairs, odds_of_no_change * _flat_rates(rise.pairs))


def prior_for_another_change(rise: RatePrior) -> ChangePrior:
    """Return a prior that favours large rises, since a small second one is costly to rule out."""
    gaps = rise.rates - rise.rates[:, None]
    large = rise.pairs * gaps
    flat = _flat_rates(rise.pairs) / _ODDS_OF_ANOTHER
    return _change_prior(rise.rates, large / large.sum(), flat)


def prior_to_rule_out(angle: float, gap: float) -> ChangePrior:
    """Return a prior under which a rise by `gap` is as likely as none, at rates near `angle`.

    Both are on the scale of `rate_to_angle`. The gap spans four steps of a grid of nine rates.
    """
    lowest = min(max(angle - gap, 0), math.pi / 2 - 2 * gap)
    rates = angles_to_rates(np.linspace(lowest, lowest + 2 * gap, 9))
    return _change_prior(rates, np.eye(9, k=4), np.ones(9))


class Components(NamedTuple):
    """Each component's threshold and correlation, and its number of high answers at each site."""

    thresholds: Floats
    correlations: Floats
    highs: Floats


class Fit(NamedTuple):
    """How well each hypothesis explains the answers, with its prior odds, and its mean rates.

    Every array's first axis is the component. Those for a change go on by direction and cell.
    """

    thresholds: Floats
    correlations: Floats
    highs: Floats
    log_change: Floats
    before: Floats
    after: Floats
    log_flat: Floats
    flat_rate: Floats


class SideLogs(NamedTuple):
    """The log-likelihoods of the answers before each cell, after it, and of them all."""

    before: Floats
    after: Floats
    flat: Floats


def logs_by_side(space: Space, logs: Floats) -> SideLogs:
    """Add up the sites' log-likelihoods, whose last two axes are the rate and the site.

    An old branch that does not hold the change may have a rate of its own. Its answers then say
    nothing about the change, nor about the other rates.
    """
    branches = space.old_branches()
    is_old = np.any(branches, axis=0)
    main_logs = np.where(is_old, 0, logs) if branches else logs
    before = space.sum_not_after(main_logs)
    flat = main_logs.sum(axis=-1)
    for sites in branches:
        at_shared_rate = logs[..., sites].sum(axis=-1)
        at_own_rate = np.logaddexp.reduce(at_shared_rate, axis=-1, keepdims=True)
        at_own_rate -= math.log(logs.shape[-2])
        at_either = np.logaddexp(at_shared_rate, at_own_rate + math.log(ODDS_OF_SURPRISE))
        at_either -= math.log1p(ODDS_OF_SURPRISE)
        is_inside = space.sum_after(sites.astype(float)) > 0
        if_inside = space.sum_not_after(np.where(sites, logs, 0))
        before += np.where(is_inside, if_inside, at_either[..., None])
        flat += at_either
    return SideLogs(before, space.sum_after(logs), flat)


def fit_change(components: Components, logs: SideLogs, prior: ChangePrior) -> Fit:
    """Average over the rates. The first axis of the logs is the component."""
    log_change, before, after = fit_rates(logs.before[:, None], logs.after[:, None], prior.change)
    logs_flat = logs.flat + np.log(prior.flat)
    log_flat = np.logaddexp.reduce(logs_flat, axis=1)
    flat_rate = np.exp(logs_flat - log_flat[:, None]) @ prior.change.rates
    return Fit(*components, log_change, before, after, log_flat, flat_rate)


def _normalised(logs: Floats, axis: int | None = None) -> Floats:
    """Return chances in proportion to exp(logs), or zeros where all are impossible."""
    weights = np.exp(logs - np.maximum(logs.max(axis, keepdims=True), -1e300))
    chances: Floats = weights / np.maximum(weights.sum(axis, keepdims=True), 1)
    return chances


class Posterior:
    """The chances of a change, by direction and cell, and of none. It is valid until a new site.

    Only the `cells` given may hold the change.
    """

    def __init__(self, space: Space, fit: Fit, cells: Flags | None = None) -> None:
        self.space = space
        self.fit = fit
        self._cells = cells
        log_priors = space.log_weights - space.log_total
        if cells is not None:
            log_priors = np.where(cells, log_priors, -np.inf)
            log_priors -= max(np.logaddexp.reduce(log_priors), -1e300)
        self._logs = np.logaddexp.reduce(fit.log_change, axis=0) + log_priors
        log_flat = np.logaddexp.reduce(fit.log_flat)
        self.log_evidence = float(np.logaddexp(np.logaddexp.reduce(self._logs, None), log_flat))
        self.masses: Floats = np.exp(self._logs - self.log_evidence)
        self.flat = math.exp(log_flat - self.log_evidence)

    @cached_property
    def given_rise(self) -> Floats:
        """The cells' chances, given that one of them holds a rise."""
        return _normalised(self._logs[RISE])

    def probability(self, candidate: int) -> float:
        """Return the chance that the change is at the candidate, given a rise."""
        return float(self.given_rise[self.space.cell_of(candidate)]) * self.space.share(candidate)

    @cached_property
    def leader(self) -> int:
        """The likeliest candidate."""
        found = self.space.leaders(self.given_rise, 1)
        return found[0][0] if found else self.space.ends[1]

    @cached_property
    def lead(self) -> float:
        """The chance that there is a rise, and that it is at the leader."""
        return float(self.masses[RISE].sum()) * self.probability(self.leader)

    @property
    def no_rise(self) -> float:
        """The chance of a fall or of no change."""
        return self.flat + float(self.masses[FALL].sum())

    @cached_property
    def against_the_prior(self) -> Floats:
        """The chances of a rise in the cells that the user's prior rules out."""
        cells = self.space.ruled_out()
        if not cells.any():
            return np.zeros(len(cells))
        logs = np.logaddexp.reduce(self.fit.log_change[:, RISE], axis=0)
        logs = np.where(cells, logs + math.log(ODDS_OF_SURPRISE / cells.sum()), -np.inf)
        return _normalised(np.r_[logs, self.log_evidence])[:-1]

    def visible(self, direction: int) -> Floats:
        """Return the cells' chances of a change in this direction that answers can show."""
        masses: Floats = self.masses[direction].copy()
        if self.space.first_cell_is_flat:
            masses[0] = 0
        return masses

    @property
    def no_visible_change(self) -> float:
        """The chance that all candidates behave alike."""
        return 1 - float(self.visible(RISE).sum() + self.visible(FALL).sum())

    @cached_property
    def _components(self) -> Floats:
        """The components' chances, given each direction and cell."""
        return _normalised(self.fit.log_change, axis=0)

    @cached_property
    def rates(self) -> Floats:
        """The mean rates before the change and after it, given each direction and cell."""
        rates: Floats = (self._components * [self.fit.before, self.fit.after]).sum(axis=1)
        return rates

    @cached_property
    def _components_given_rise(self) -> Floats:
        chances: Floats = self._components[:, RISE] @ self.given_rise + 1e-300
        return chances / float(chances.sum())

    @property
    def flat_rate(self) -> float:
        """The rate if nothing changes, at the thresholds that show a rise best."""
        return float(self._components_given_rise @ self.fit.flat_rate)

    @property
    def scatter(self) -> float:
        """The chance that each site has a rate of its own, given a rise."""
        return float(self._components_given_rise[self.fit.correlations > 0].sum())

    def _cases_at_sites(self, counts: Floats) -> tuple[Floats, Floats]:
        """Return the chances and the mean rates of the cases, by component, case and site.

        A site is before a rise or a fall, or after one, or apart from any change. It is apart if
        nothing changes, or if it lies on an old branch that does not hold the change.
        """
        fit, space = self.fit, self.space
        # The first axis of these arrays holds a chance, and that chance times a rate.
        masses = self._components * self.masses
        if_before = np.array([masses, masses * fit.before])
        flat = self.flat * _normalised(fit.log_flat)
        after = space.sum_before(np.array([masses, masses * fit.after]))
        before = if_before.sum(axis=-1, keepdims=True) - space.sum_before(if_before)
        apart = np.array([flat, flat * fit.flat_rate])[..., None, None].repeat(len(counts), -1)
        for sites in space.old_branches():
            is_outside = space.sum_after(sites.astype(float)) == 0
            outside = if_before[..., is_outside].sum(axis=-1, keepdims=True)
            before[..., sites] -= outside
            apart[..., sites] += outside.sum(axis=-2, keepdims=True)
            # The branch then keeps to its own answers. The other rates count as one more answer.
            highs = fit.highs[:, sites].sum(axis=1)[:, None, None]
            apart[1][..., sites] += apart[0][..., sites] * highs
            apart[1][..., sites] /= 1 + counts[sites].sum()
        chances, weighted_rates = np.concatenate([before, after, apart], axis=-2).clip(1e-300)
        return chances, np.minimum(weighted_rates / chances, 1)

    def information_at_sites(self, counts: Floats) -> Floats:
        """Return the nats that one more answer would tell at each site, given their `counts`.

        They are about the site's side of the change, the direction and the component. With
        correlation c, a site with h high answers of n gives another with chance
        (r(1 − c) + hc)/(1 − c + nc), where r is the rate of its side.
        """
        fit = self.fit
        chances, rates = self._cases_at_sites(counts)
        c = fit.correlations[:, None, None]
        highs = (rates * (1 - c) + fit.highs[:, None] * c) / (1 - c + counts * c)
        mean_entropy = (chances * entropy(highs)).sum(axis=(0, 1))
        nats: Floats = entropy((chances * highs).sum(axis=(0, 1))) - mean_entropy
        return nats

    @cached_property
    def channel(self) -> Channel:
        """The mean rates, given a rise that answers can show."""
        masses = self.visible(RISE) + 1e-300
        before, after = self.rates[:, RISE] @ masses / masses.sum()
        return Channel(float(before), float(after))

    def at_a_threshold(self, level: float) -> "Posterior":
        """Return the posterior under the threshold at this quantile of their chances."""
        thresholds = self.fit.thresholds
        drawn = thresholds[self._components_given_rise.cumsum().searchsorted(level)]
        components = thresholds == drawn
        if components.all():
            return self
        fit = Fit(*(field[components] for field in self.fit))
        return Posterior(self.space, fit, self._cells)

    def with_more_flat(self, log_factors: Floats) -> "Posterior":
        """Return the posterior under a prior with so much more of no change, by component."""
        fit = self.fit._replace(log_flat=self.fit.log_flat + log_factors)
        return Posterior(self.space, fit, self._cells)

    def best_threshold(self, candidate: int) -> float:
        """Return the threshold that shows a rise at the candidate best."""
        component = self._components[:, RISE, self.space.cell_of(candidate)].argmax()
        return float(self.fit.thresholds[component])

    @cached_property
    def forecast(self) -> Forecast:
        """The forecast for the leader's trial.

        Under a fair toss, its factor is the mean of the factors that the components would have.
        """
        cell = self.space.cell_of(self.leader)
        rates = np.array([self.fit.before[:, RISE, cell], self.fit.after[:, RISE, cell]])
        rates = rates.clip(_LEAST_FORECAST, 1 - _LEAST_FORECAST)
        edges = np.unique(self.fit.thresholds)
        is_high = np.r_[edges, np.inf][:, None] > self.fit.thresholds
        # These are an answer's chances by side of the change, bin and component.
        chances = np.where(is_high, rates[:, None], 1 - rates[:, None])
        if_parent, if_leader = chances / chances.sum(axis=0) @ self._components[:, RISE, cell]
        # Short numbers keep the state file small.
        odds = tuple(float(f"{odds:.4g}") for odds in if_leader / if_parent)
        return Forecast(tuple(edges.tolist()), odds)


class Evidence(Protocol):
    """The answers so far, as a model reads them. It is valid until the tally changes."""

    def posterior(self) -> Posterior:
        """Return the posterior by which to locate the change."""

    def fit_another_change(self, sites: Flags) -> Fit:
        """Fit the answers at these sites alone, which lie on one side of a change."""

    def fit_faintest(self) -> Fit:
        """Weigh no change against the faintest changes that "no change" must rule out."""

    def sceptical(self, posterior: Posterior) -> Posterior:
        """Return the posterior by which to judge whether a likely leader stands out."""

    def end_needs_answer(self, end: int) -> bool:
        """Return whether to ask this end of the range before anything else."""
