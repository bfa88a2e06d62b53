"""Two ways to narrow in on the root. A locator decides what a run costs, and never its success.

A true answer here always means that the root is at or below the query.
"""

import math
from functools import cache

import numpy as np

from pbaexact._bisect.density import Density
from pbaexact._bisect.domain import Bins, Domain
from pbaexact._bisect.dyadic import Dyadic, magnitude, rounded_down, rounded_up
from pbaexact._bisect.goal import Tolerance
from pbaexact._exact.engine import Engine
from pbaexact._numbers.backends import PrecisionExhausted
from pbaexact._numbers.parsing import to_fraction
from pbaexact._numbers.rational import Rational
from pbaexact._stats import rates
from pbaexact._stats.axes import Interval
from pbaexact._stats.rates import Channel

# A point that is no binary fraction is rounded this many bits below the lengths that matter.
_ROUNDING_BITS = 40

# Unknown rates are fitted anew each time that the answers have grown by this factor.
_REFIT_GROWTH = 1.08
# They are held fixed once this many bits are resolved. From there on an oracle may lose its digits
# to cancellation, and the fit would take its rounding errors for noise.
_LEARNING_BITS = 44

# A root very near an end looks like no root at all. So at the first of these odds against a root,
# the search asks just inside the ends, which halves the calls on an infinite range and on one with
# no root. A root at an end needs the ends themselves. They are asked only at the second, since
# many oracles are undefined there, as ln is at 0. It gives up at the third, which the answers
# reach from the first by luck once in a thousand runs.
_LOG_ODDS_TO_ASK_NEAR_THE_ENDS = math.log(3)
_LOG_ODDS_TO_ASK_AT_THE_ENDS = math.log(300)
_LOG_ODDS_OF_NO_CHANGE = math.log(3000)
# The ends are also asked while one side of the root has less than this share of the answers. Else
# that side's rate stays unknown, and a root that is very near an end costs 60% more.
_LEAST_SHARE_ON_A_SIDE = 1 / 8
# "Just inside" is at least this share of the range, since less would only make long queries.
_LEAST_MARGIN = Rational(1, 2**200)
# A margin has this many bits, which is enough for the points of any run to differ.
_MARGIN_BITS = 10
# An oracle may overflow far out, so an infinite end is approached by a number of bins that grows by
# this factor with each answer. By the limit, each end has itself been asked dozens of times.
_APPROACH_GROWTH = 1.15
_APPROACH_LIMIT = 1e6

# After a check, the distance from the bracket's centre is taken to be log-uniform over this many
# halvings. A uniform one costs a run to 300 digits 4% more calls.
_RESTART_HALVINGS = 16
# The range on each side of the bracket keeps this much of the mass.
_RESTART_MASS_OUTSIDE = 1e-6


class PaperLocator:
    """The paper's algorithm: one query at a time, at the median. It ignores a test's answers."""

    sees_no_change = False
    is_learning = False

    def __init__(self, blank: Engine, channel: Channel) -> None:
        self.engine = blank.blank()
        self.channel = channel
        self._checked_answers = 0
        prior = blank.prior
        self._log2_prior_width = -prior.log_peak / math.log(2)
        if not math.isfinite(self._log2_prior_width):
            # The prior's density has no bound, so it is taken to be very narrow.
            self._log2_prior_width = magnitude(prior.hi - prior.lo) - 64.0

    def is_out_of_precision(self) -> bool:
        try:
            self.engine.ask()
        except PrecisionExhausted:
            return True
        return False

    def add_step(self, answer: int) -> None:
        # The engine takes answers as the oracle gave them.
        self.engine.tell(bool(answer) != self.engine.inverted)

    def add_answer(self, x: Rational, answer: int) -> None:
        self.engine.tell(bool(answer) != self.engine.inverted, x)

    def median(self) -> Rational:
        return to_fraction(self.engine.posterior.median())

    def log2_width(self) -> float:
        """Return log2 of the width of the bulk of the posterior, roughly."""
        return self._log2_prior_width - self.engine.depth()

    def mass_outside(self, bracket: Interval) -> float:
        return self.engine.mass_outside(bracket.lo, self.median(), bracket.hi)

    def forecast(self) -> Channel:
        return self.channel

    def pass_check(self, bracket: Interval, forecast: Channel) -> None:
        self._checked_answers = len(self.engine.answers)

    def return_to_last_check(self) -> None:
        self.engine = self.engine.truncated(self._checked_answers)


@cache
def _quantile_offsets(count: int) -> list[float]:
    """Return evenly spaced numbers in (−1, 1), in an order in which any run is spread out too."""
    order = sorted(range(count), key=lambda index: index * rates.GOLDEN % 1)
    return [2 * (order.index(index) + 1) / (count + 1) - 1 for index in range(count)]


class DyadicLocator:
    """Horstein's scheme with queries rounded to short binary fractions, any number at once.

    It starts afresh from each bracket that passes a check. So its time for each answer and its
    memory stay small, and a saved search need not hear the answers from before that check.
    """

    def __init__(self, domain: Domain, given: Channel | None, *, may_learn: bool) -> None:
        self._domain = domain
        self._may_learn = may_learn
        self.has_dropped_rates = False
        self.checked_bracket = domain.ends
        self._checked: tuple[Bins, Channel | None] = domain.bins, given
        self._margins = [_LEAST_MARGIN, _LEAST_MARGIN]
        self._log2_size = magnitude(domain.size)
        self.return_to_last_check()

    def pass_check(self, bracket: Interval, forecast: Channel) -> None:
        self.checked_bracket = bracket
        channel = forecast if self._may_learn else self.channel
        self._checked = self._bins_around(bracket), channel
        self.return_to_last_check()

    def return_to_last_check(self) -> None:
        bins, channel = self._checked
        self.density = Density(bins.edges, bins.log_masses)
        self.is_learning = channel is None
        self.sees_no_change = False
        self._answers = 0
        self._next_fit = 0.0
        self._asks_near_the_ends = False
        self._asks_at_the_ends = False
        self._approach = _APPROACH_LIMIT if bins.origin is None else 1.0
        if channel is None:
            self._fit_rates()
        else:
            self.channel = channel

    def _bins_around(self, bracket: Interval) -> Bins:
        exponent = magnitude(bracket.width) - _RESTART_HALVINGS - _ROUNDING_BITS
        lo = rounded_down(bracket.lo, exponent).mantissa
        hi = rounded_up(bracket.hi, exponent).mantissa
        distances = [(hi - lo) >> halvings for halvings in range(2, _RESTART_HALVINGS + 2)]
        centre = (lo + hi) // 2
        places = sorted([lo, hi, *(centre + sign * d for sign in (-1, 1) for d in distances)])
        edges = [Dyadic(place, exponent) for place in places]
        log_masses = [-math.log(len(edges) - 1)] * (len(edges) - 1)
        first, *_, last = self._domain.bins.edges
        if first.exact() < edges[0].exact():
            edges.insert(0, first)
            log_masses.insert(0, math.log(_RESTART_MASS_OUTSIDE))
        if last.exact() > edges[-1].exact():
            edges.append(last)
            log_masses.append(math.log(_RESTART_MASS_OUTSIDE))
        return Bins(edges, log_masses)

    def set_tolerance(self, tolerance: Tolerance) -> None:
        """Find the margins within which a point is as good as an end: half a tolerance."""
        ends = self._domain.ends
        span = min(ends.width, self._domain.size)
        allowed = Interval(span * _LEAST_MARGIN, span / 4)
        self._margins = [allowed.clipped(tolerance.at(end) / 2) for end in ends]

    def next_query(self, number: int, at_once: int) -> Dyadic:
        """Return the point for step `number`, when so many questions are out at once."""
        if self._asks_near_the_ends:
            return self._near_an_end(number)
        level = self.channel.best_share
        if at_once > 1:
            # Answers at one point begin to repeat each other only once they add up to about a nat.
            # To spread them regardless costs eight workers a fifth more calls at a noise of 0.4.
            spread = min(1.0, math.sqrt(at_once * self.channel.capacity / 2))
            offset = _quantile_offsets(at_once)[number % at_once] * spread
            level += offset * (1 - level if offset > 0 else level)
        return self.density.quantile(level)

    def _near_an_end(self, number: int) -> Dyadic:
        side = number % 2
        edges, _, origin = self._domain.bins
        if origin is not None:
            index = origin + int(self._approach if side else -self._approach)
            if 0 < index < len(edges) - 1:
                return edges[index]
        if self._asks_at_the_ends:
            return edges[-1] if side else edges[0]
        # Each of these points is new, since an oracle that caches would repeat a lie at an old one.
        margin = self._margins[side] * Rational(1 - number * rates.GOLDEN % 1 / 2)
        exponent = magnitude(margin) - _MARGIN_BITS
        lo, hi = self._domain.ends
        return rounded_down(hi - margin, exponent) if side else rounded_up(lo + margin, exponent)

    def add_step(self, x: Dyadic, answer: int) -> None:
        self.density.add_answer(x, answer, self.channel.log_odds[answer])
        if not self.is_learning:
            return
        self._answers += 1
        if self._asks_near_the_ends:
            self._approach = min(self._approach * _APPROACH_GROWTH, _APPROACH_LIMIT)
        if self._answers >= self._next_fit:
            self._fit_rates()

    def add_answer(self, x: Rational, answer: int, log2_length: float | None = None) -> None:
        """Hear an answer at another point, where lengths of 2^`log2_length` or more matter."""
        if log2_length is None:
            log2_length = self.log2_width()
        self.add_step(rounded_up(x, int(log2_length) - _ROUNDING_BITS), answer)

    def _fit_rates(self) -> None:
        below, above = self.density.counts()
        learned = rates.learn(below, above, self.density.log_priors())
        self.density.set_log_masses(learned.log_masses)
        self.channel = learned.channel
        self._next_fit = self._answers * _REFIT_GROWTH
        log_odds = learned.log_odds_of_no_change
        index = self.density.median_index()
        on_rarer_side = min(below[index].sum(), above[index].sum())
        is_one_sided = on_rarer_side + 1 < _LEAST_SHARE_ON_A_SIDE * self._answers
        self._asks_near_the_ends = is_one_sided or log_odds > _LOG_ODDS_TO_ASK_NEAR_THE_ENDS
        self._asks_at_the_ends |= log_odds > _LOG_ODDS_TO_ASK_AT_THE_ENDS
        has_seen_the_ends = self._approach == _APPROACH_LIMIT
        self.sees_no_change = has_seen_the_ends and log_odds > _LOG_ODDS_OF_NO_CHANGE
        median = self.density.quantile(0.5)
        log2_size = max(self._log2_size, median.mantissa.bit_length() + median.exponent)
        resolved_bits = log2_size - self.density.log2_width
        self.is_learning = self._asks_near_the_ends or resolved_bits < _LEARNING_BITS

    def doubt_rates(self) -> bool:
        """Learn the rates anew if the answers speak against those in use, and say if so."""
        if self.is_learning or not self._may_learn:
            return False
        below, above = self.density.counts()
        log_priors = self.density.log_priors()
        channel = self.channel
        log_masses = log_priors + below @ np.log([1 - channel.before, channel.before])
        log_masses += above @ np.log([1 - channel.after, channel.after])
        learned = rates.learn(below, above, log_priors)
        if not rates.drops_given_rates(np.logaddexp.reduce(log_masses), learned.log_evidence):
            return False
        self.has_dropped_rates = True
        self._answers = int(below[0].sum() + above[0].sum())
        self._fit_rates()
        return True

    def forecast(self) -> Channel:
        """Return the best estimate of the rates from here on."""
        if self.is_learning or not self._may_learn:
            return self.channel
        index = self.density.median_index()
        below, above = (counts[index] for counts in self.density.counts())
        # The rates in use count as one more answer, so that no side is taken to be free of errors.
        before = (below[1] + self.channel.before) / (below.sum() + 1)
        after = (above[1] + self.channel.after) / (above.sum() + 1)
        return Channel(float(before), float(after))

    def median(self) -> Rational:
        return self._domain.ends.clipped(self.density.quantile(0.5).exact())

    def log2_width(self) -> float:
        """Return log2 of the width of the bulk of the posterior, roughly."""
        self.density.quantile(0.5)
        return self.density.log2_width

    def mass_outside(self, bracket: Interval) -> float:
        exponent = magnitude(bracket.width) - _ROUNDING_BITS
        mass = 0.0
        if bracket.lo > self._domain.ends.lo:
            mass += self.density.masses_beside(rounded_down(bracket.lo, exponent))[0]
        if bracket.hi < self._domain.ends.hi:
            mass += self.density.masses_beside(rounded_up(bracket.hi, exponent))[1]
        return mass
