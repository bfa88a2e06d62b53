"""Two ways to find a bracket. A locator decides what a run costs, and never if it is a success.

A true answer here always means that the root is at or below the query.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from pbaexact._bisect.bins import Bins
from pbaexact._bisect.density import LEFT, RIGHT, Density
from pbaexact._bisect.dyadic import Dyadic, magnitude, rounded_down, rounded_up
from pbaexact._bisect.learning import Channel, learned, log_masses_at
from pbaexact._exact.answers import Answers
from pbaexact._exact.engine import Engine
from pbaexact._numbers.backends import BackendNumber, PrecisionExhausted
from pbaexact._numbers.parsing import to_fraction
from pbaexact._numbers.rational import Rational
from pbaexact._stats.information import GOLDEN

_REFIT_GROWTH = 1.08  # learned rates are fitted anew each time that the answers grow by this much
_FINE_BITS = 40  # below a bracket's width, to which a point that is no binary fraction is rounded
# A root very near one end looks like no root at all, until the ends themselves are asked. Their
# answers alone then take the odds from the first figure to the second, by luck once in a thousand.
_LOG_ODDS_TO_LOOK_AT_THE_ENDS, _LOG_ODDS_OF_NO_CHANGE = math.log(3), math.log(3000)
# An oracle may overflow far out, so an infinite end is approached by a growing number of bins. It
# is then asked dozens of times before the reach is full, which is more bins than any range has.
_REACH_GROWTH, _FULL_REACH = 1.15, 1e6
# Until then it asks just inside them, since an oracle is often undefined at an end, as ln is at 0.
_LOG_ODDS_TO_TOUCH_THE_ENDS = math.log(300)


class Bracket(NamedTuple):
    left: Rational
    right: Rational


class PaperLocator:
    """The paper's algorithm: one query at a time, at the median."""

    sees_no_change = False

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.channel = Channel(float(engine.noise), 1 - float(engine.noise))
        prior = engine.prior
        self._log2_span = -prior.log_peak / math.log(2)
        if not math.isfinite(self._log2_span):
            self._log2_span = magnitude(prior.hi - prior.lo) - 64.0

    def query(self) -> "BackendNumber | None":
        """None once a fixed precision is spent."""
        try:
            return self.engine.ask()
        except PrecisionExhausted:
            return None

    def median(self) -> Rational:
        return to_fraction(self.engine.posterior.median())

    def log2_width(self) -> float:
        """Roughly, of the bulk of the posterior."""
        return self._log2_span - self.engine.depth()

    def mass_outside(self, bracket: Bracket) -> float:
        return self.engine.mass_outside(bracket.left, self.median(), bracket.right)

    def hear(self, x: Rational, answer: int, log2_width: float) -> None:
        """The paper's posterior has no use for it."""

    def forget(self, kept: Bracket, steps: int) -> None:
        """Go back to what was known when this bracket passed a check, after so many steps."""
        answers, self.engine = bytes(self.engine.answers[:steps]), self.engine.blank()
        self.engine.extend(answers)


@cache
def _spread_levels(width: int) -> list[float]:
    """Evenly spaced about 0, in an order in which any run of them is spread out too."""
    order = sorted(range(width), key=lambda index: index * GOLDEN % 1)
    return [(order.index(index) + 1) / (width + 1) - 0.5 for index in range(width)]


class ShortLocator:
    """Asks at short binary fractions, any number at once. Without a `channel` it learns one."""

    def __init__(self, bins: Bins, channel: Channel | None, ends: Bracket) -> None:
        self.belief, self.ends = Density(bins.edges, bins.log_masses), ends
        self.learning, self._answers, self._next_fit = channel is None, 0, 0.0
        self._bits, self._log_odds_of_no_change = bytearray(), 0.0
        self._touches_the_ends = False
        self._edges, self._origin = bins.edges, bins.origin or 0
        self._reach = _FULL_REACH if bins.origin is None else 1.0
        if channel:
            self.channel = channel
        else:
            self._reweigh()

    def keep_inside(self, margins: Sequence[Rational]) -> None:
        """How far from each end of the range is as good as at it."""
        (left, right), grids = self.ends, [magnitude(margin) - 2 for margin in margins]
        self._just_inside = (
            rounded_up(left + margins[0], grids[0]),
            rounded_down(right - margins[1], grids[1]),
        )

    def steps(self, inverted: bool) -> Answers:
        return Answers(self._bits, len(self._bits), inverted)

    def query(self, number: int, width: int) -> Dyadic:
        """The point for question `number`, where `width` of them are out at once."""
        if self._log_odds_of_no_change > _LOG_ODDS_TO_LOOK_AT_THE_ENDS:
            side = number % 2
            index = self._origin + int(self._reach) * (1 if side else -1)
            if 0 < index < len(self._edges) - 1:
                return self._edges[index]
            return self._edges[-side] if self._touches_the_ends else self._just_inside[side]
        level = self.channel.level
        if width > 1:
            # Answers at one point repeat one another only once they add up to about a nat.
            spread = min(1.0, math.sqrt(width * self.channel.capacity / 2))
            offset = _spread_levels(width)[number % width] * spread
            level += 2 * offset * (1 - level if offset > 0 else level)
        return self.belief.quantile(level)

    @property
    def sees_no_change(self) -> bool:
        return self._log_odds_of_no_change > _LOG_ODDS_OF_NO_CHANGE and self._reach == _FULL_REACH

    def step(self, x: Dyadic, answer: int) -> None:
        self._bits.append(answer)
        if self._log_odds_of_no_change > _LOG_ODDS_TO_LOOK_AT_THE_ENDS:
            self._reach = min(self._reach * _REACH_GROWTH, _FULL_REACH)
        self._add(x, answer)

    def hear(self, x: Rational, answer: int, log2_width: float) -> None:
        """An answer away from its own queries, where lengths of 2^`log2_width` matter."""
        self._add(rounded_up(x, int(log2_width) - _FINE_BITS), answer)

    def _add(self, x: Dyadic, answer: int) -> None:
        self.belief.add(x, answer, self.channel.log_odds[answer])
        self._answers += 1
        if self.learning and self._answers >= self._next_fit:
            self._reweigh()

    def start_learning(self) -> None:
        self.learning = True
        self._reweigh()

    def _reweigh(self) -> None:
        pieces = self.belief.pieces()
        if self.learning:
            log_masses, self.channel, self._log_odds_of_no_change = learned(pieces)
            self._next_fit = self._answers * _REFIT_GROWTH
            self._touches_the_ends |= self._log_odds_of_no_change > _LOG_ODDS_TO_TOUCH_THE_ENDS
        else:
            log_masses = log_masses_at(self.channel, pieces)
        self.belief.reweigh(log_masses)

    def median(self) -> Rational:
        return min(max(self.belief.quantile(0.5).exact(), self.ends.left), self.ends.right)

    def log2_width(self) -> float:
        self.belief.quantile(0.5)
        return self.belief.log2_width

    def _outward(self, bracket: Bracket) -> tuple[Dyadic, Dyadic]:
        grid = magnitude(bracket.right - bracket.left) - _FINE_BITS
        return rounded_down(bracket.left, grid), rounded_up(bracket.right, grid)

    def mass_outside(self, bracket: Bracket) -> float:
        edges = self._outward(bracket)
        return sum(
            math.exp(self.belief.log_mass_beyond(edges[side], side))
            for side in (LEFT, RIGHT)
            if bracket[side] != self.ends[side]
        )

    def forget(self, kept: Bracket, steps: int) -> None:
        self.belief.forget(*self._outward(kept))
        self._reweigh()
