"""Looks beside a claim in floats for a band in which rounding errors blur the answers.

A determinant's rounding errors flip its sign at random in a band around the root. They change only
from step to step of a grid, which may be wider than a claim's stretches, and so a claim can pass at
one of those flips. Two things tell them from an oracle's own lies: they are absent far from the
root, and they come again when the same point is asked again.

The screen is a sequential Bayes test. Its null hypothesis is one unknown rate on each side. Each
alternative flips some points in one band of octaves of the distance from the claim. The screen can
only take a success away, and each of its plans says which answer would end it.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pbaexact._bisect.attempts import Attempt, between_stretches
from pbaexact._bisect.domain import Domain
from pbaexact._bisect.plans import SCREEN, Plan
from pbaexact._bisect.rounding import FLOAT_BITS, coarsest_step
from pbaexact._numbers.arrays import Floats
from pbaexact._stats.axes import Interval
from pbaexact._stats.rates import GOLDEN

# A claim that resolves fewer bits is not screened. At such a width a simulation's rate may well
# change smoothly, and it is then noisier beside the claim with no rounding at all.
_LEAST_BITS = 30
# A band takes two octaves or more, and the far answers as many.
_LEAST_OCTAVES = 4
# A band begins within this many steps of the claim. A determinant's errors are alike over a few.
_STEPS_TO_A_BAND = 8
# Rounding flips half of the signs in the middle of a band, and fewer towards its edges.
_ADDED_ERRORS = 0.28
# A band of few steps may flip most points on one side. Without this chance, that passes as noise.
_CHANCE_OF_MIRRORED = 0.05
# New points are spread over this many octaves, so that they fall in different steps.
_OCTAVES_ASKED = 3

# A claim stands once the screen has cut the odds of a band by this factor, and to below it.
_LOG_FALL_TO_PASS = math.log(1 / 3)
# By Ville's inequality, new points raise the odds by this much for one sound oracle in 1,000.
_LOG_RISE_TO_FAIL = math.log(1000)
# An oracle that caches repeats its lies too. So repeated errors only delay a pass, by these odds.
_MOST_LOG_ODDS_FROM_REPEATS = math.log(1000)
# To ask a wrong answer's point again tells about this many times as much as a new point does. If
# they count alike, over 5% of NumPy's determinants with lies are confirmed wrongly.
_WORTH_OF_A_REPEAT = 4

_RIGHT_ANSWERS = np.array([0, 1])  # By side.


class FloatAnswer(NamedTuple):
    x: float
    answer: int
    is_step: bool = False


class _Fit(NamedTuple):
    """What the first answers at all points say. A rate is the chance of a true answer, by side.

    `log_weights` add up to the odds of a band. Each band has rates `inside` and `outside` it.
    """

    log_weights: Floats
    inside: Floats
    outside: Floats
    null: Floats
    surplus_of_near_answers: Floats


def is_needed(claimed: Interval, domain: Domain) -> bool:
    size = abs(claimed.hi) if domain.logarithmic else max(domain.size, abs(claimed.hi))
    has_room = claimed.width * 2 ** (_LEAST_OCTAVES + 1) <= domain.ends.width
    return bool(has_room and claimed.width * 2**_LEAST_BITS <= size)


class Screen:
    """The screen of a claim that has passed, after the `earlier` answers of the search.

    Octave j holds the distances from 2^(j − 1) to 2^j radii. The last one holds all that are far.
    """

    def __init__(self, claim: Attempt, earlier: Sequence[FloatAnswer], domain: Domain) -> None:
        self.claim = claim
        self.earlier_count = len(earlier)
        bracket = between_stretches(claim.bracket, claim.terms.stretch, domain.ends)
        self._centre = float(bracket.at(0.5))
        self._radius = float(bracket.width) / 2
        # An oracle may be undefined at an end of the range, so only half of the room is used.
        self._rooms = [abs(float(end) / 2 - self._centre / 2) for end in domain.ends]
        size = max(float(domain.size), abs(self._centre))
        self._reach = min(max(self._rooms), size, self._radius * 2**FLOAT_BITS)
        # The outer third of the octaves is far, and shows the oracle's own rates.
        self._far_octave = max(2, round(2 / 3 * math.log2(self._reach / self._radius)))

        last_start = math.log2(_STEPS_TO_A_BAND * float(coarsest_step(bracket)) / self._radius)
        first, last = np.triu_indices(self._far_octave, 1)
        first, last = first[first <= last_start], last[first <= last_start]
        octaves = np.arange(self._far_octave + 1)
        self._covers = ((first[:, None] <= octaves) & (octaves <= last[:, None])).astype(float)
        self._band_octaves = last - first + 1
        # A narrow band is the harder to meet by chance, so it gets more of the prior.
        prior = 1 / np.sqrt(self._band_octaves)
        self._log_prior = np.log(prior / prior.sum())

        # Within the radius, the side of the root is in doubt.
        earlier = [one for one in earlier if abs(one.x - self._centre) >= self._radius]
        self._earlier_errors = {one.x for one in earlier if one.answer != self._side(one.x)}
        self._earlier_counts = self._counts(earlier)
        steps = self._counts(one for one in earlier if one.is_step)
        self._steps_inside = self._covers @ steps.sum(axis=(1, 2))
        self._first_log_weights = self._fit(self._earlier_counts).log_weights

    def next_plan(self) -> Plan:
        errors = self._earlier_errors.copy()
        firsts: list[FloatAnswer] = []
        repeats: list[FloatAnswer] = []
        for x, answer in self.claim.screen_answers:
            (repeats if x in errors else firsts).append(FloatAnswer(x, answer))
            if answer != self._side(x):
                errors.add(x)
        fit = self._fit(self._earlier_counts + self._counts(firsts))
        x = self._next_query(fit, repeats, errors.difference(self.claim.screen_points))
        verdicts = []
        for answer in 0, 1:
            if x in errors:
                verdict = self._verdict(fit, fit.log_weights, [*repeats, FloatAnswer(x, answer)])
            else:
                log_weights = fit.log_weights + self._log_first_ratios(fit, x, answer)
                verdict = self._verdict(fit, log_weights, repeats)
            verdicts.append(verdict)
        return SCREEN, x, *verdicts

    def _verdict(self, fit: _Fit, log_weights: Floats, repeats: list[FloatAnswer]) -> bool | None:
        log_odds = _log_sum(log_weights)
        if log_odds >= max(0.0, _log_sum(self._first_log_weights)) + _LOG_RISE_TO_FAIL:
            return False
        # To clear an earlier error only corrects the starting odds. New points must lower them.
        of_earlier = [one for one in repeats if one.x in self._earlier_errors]
        start = _log_sum(self._first_log_weights + self._log_repeat_ratios(fit, of_earlier))
        with_repeats = _log_sum(log_weights + self._log_repeat_ratios(fit, repeats))
        now = min(with_repeats, log_odds + _MOST_LOG_ODDS_FROM_REPEATS)
        return True if now <= min(0.0, start) + _LOG_FALL_TO_PASS else None

    def _next_query(self, fit: _Fit, repeats: list[FloatAnswer], unrepeated: set[float]) -> float:
        """Return the point of an error that the likely bands cover, or else a new point."""
        log_weights = fit.log_weights + self._log_repeat_ratios(fit, repeats)
        if _log_sum(log_weights) - _log_sum(fit.log_weights) >= _MOST_LOG_ODDS_FROM_REPEATS:
            log_weights, unrepeated = fit.log_weights, set()
        shares = np.exp(log_weights - log_weights.max())
        covered = shares @ self._covers
        octave = 1 + int(covered[1:].argmax())
        worth = {x: _WORTH_OF_A_REPEAT * covered[self._octave(x)] for x in sorted(unrepeated)}
        if worth and max(worth.values()) > covered[octave]:
            return max(worth, key=worth.__getitem__)

        number = len(self.claim.screen_points)
        position = (number + 1) * GOLDEN % 1
        if shares @ fit.surplus_of_near_answers > 0:
            distance = self._reach * (1 + position) / 2
        else:
            log2_radii = octave + _OCTAVES_ASKED * (0.5 - position)
            distance = min(self._reach, self._radius * 2**log2_radii)
        side = number % 2
        if distance > self._rooms[side]:
            side = 1 - side
        return self._centre + distance if side else self._centre - distance

    def _side(self, x: float) -> int:
        return int(x > self._centre)

    def _octave(self, x: float) -> int:
        radii = min(abs(x - self._centre) / self._radius, 2.0**self._far_octave)
        return math.ceil(math.log2(max(1.0, radii)))

    def _counts(self, answers: Iterable[FloatAnswer]) -> Floats:
        """Count by octave, side and answer."""
        counts = np.zeros((self._far_octave + 1, 2, 2))
        for x, answer, _ in answers:
            counts[self._octave(x), self._side(x), answer] += 1
        return counts

    def _counts_inside(self, counts: Floats) -> Floats:
        """Add up counts by band, side and answer."""
        inside: Floats = self._covers @ counts.reshape(-1, 4)
        return inside.reshape(-1, 2, 2)

    def _fit(self, counts: Floats) -> _Fit:
        total = counts.sum(axis=0)
        inside = self._counts_inside(counts)
        outside = total - inside
        own = _predicted_rates(outside)
        middle = own.mean(axis=1, keepdims=True)
        blurred = own + np.clip(middle - own, -_ADDED_ERRORS, _ADDED_ERRORS)
        mirrored = blurred[:, ::-1]
        if_blurred = math.log1p(-_CHANCE_OF_MIRRORED) + _log_likelihood(inside, blurred)
        if_mirrored = math.log(_CHANCE_OF_MIRRORED) + _log_likelihood(inside, mirrored)
        log_inside = np.logaddexp(if_blurred, if_mirrored)
        predicted = blurred + (mirrored - blurred) * np.exp(if_mirrored - log_inside)
        log_ratios = (_log_marginal(outside) + log_inside - _log_marginal(total)).sum(axis=1)
        # The claim lies wherever the steps led, so the steps that halve a band down to it would
        # agree with it anyway. What they say against that band is given back.
        capacity = _divergence(own, middle) + np.finfo(float).eps
        halving_steps = np.minimum(self._band_octaves * math.log(2) / capacity, self._steps_inside)
        log_weights = self._log_prior + log_ratios + halving_steps * _divergence(own, blurred)
        surplus = (inside - outside).sum(axis=(1, 2))
        return _Fit(log_weights, predicted, own, _predicted_rates(total), surplus)

    def _log_first_ratios(self, fit: _Fit, x: float, answer: int) -> Floats:
        """Return each band's log-likelihood ratio for an answer at a new point."""
        side, is_covered = self._side(x), self._covers[:, self._octave(x)]
        rates = np.where(is_covered, fit.inside[:, side], fit.outside[:, side])
        ratios = rates / fit.null[side] if answer else (1 - rates) / (1 - fit.null[side])
        log_ratios: Floats = np.log(ratios)
        return log_ratios

    def _log_repeat_ratios(self, fit: _Fit, repeats: list[FloatAnswer]) -> Floats:
        """Return each band's log-likelihood ratio for second answers, each after a wrong one."""
        if not repeats:
            return np.zeros(len(self._covers))
        # These are chances of a wrong answer: at a sound point, a flipped one, and either.
        sound = np.abs(_RIGHT_ANSWERS - fit.outside)
        flipped = np.abs(_RIGHT_ANSWERS - fit.outside[:, ::-1])
        either = np.abs(_RIGHT_ANSWERS - fit.inside)
        # With a share f of flipped points, again = ((1 − f)·sound² + f·flipped²) / either.
        again = sound + flipped - sound * flipped / either
        inside = self._counts_inside(self._counts(repeats))
        wrong, right = inside[:, (0, 1), (1, 0)], inside[:, (0, 1), (0, 1)]
        by_side = wrong * np.log(again / sound) + right * np.log((1 - again) / (1 - sound))
        log_ratios: Floats = by_side.sum(axis=1)
        return log_ratios


def _log_sum(logs: Floats) -> float:
    return float(np.logaddexp.reduce(logs))


def _predicted_rates(counts: Floats) -> Floats:
    """Return the chance of a true answer after these false and true ones, by Jeffreys's prior."""
    rates: Floats = (counts[..., 1] + 0.5) / (counts.sum(axis=-1) + 1)
    return rates


def _log_likelihood(counts: Floats, rates: Floats) -> Floats:
    logs: Floats = counts[..., 1] * np.log(rates) + counts[..., 0] * np.log1p(-rates)
    return logs


def _divergence(rates: Floats, others: Floats) -> Floats:
    """Return the Kullback-Leibler divergence of an answer, as a mean over the two sides."""
    by_side = rates * np.log(rates / others) + (1 - rates) * np.log((1 - rates) / (1 - others))
    mean: Floats = by_side.mean(axis=1)
    return mean


def _log_marginal(counts: Floats) -> Floats:
    """Return the log chance of these false and true answers, under Jeffreys's prior on the rate."""
    whole = counts.astype(int)
    totals = whole.sum(axis=-1)
    factors = np.arange(totals.max())
    log_halves = np.concatenate(([0.0], np.log(factors + 0.5).cumsum()))
    log_factorials = np.concatenate(([0.0], np.log(factors + 1.0).cumsum()))
    log_chances: Floats = log_halves[whole].sum(axis=-1) - log_factorials[totals]
    return log_chances
