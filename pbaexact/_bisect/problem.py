"""What the user asks of `bisect`, read and checked."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from pbaexact._bisect.bins import FARTHEST, Bins, endless_bins, finite_bins
from pbaexact._bisect.learning import Channel
from pbaexact._bisect.locators import Bracket, PaperLocator, ShortLocator
from pbaexact._bisect.tolerance import DEFAULT, SMALLEST_ROOT, Tolerance
from pbaexact._engine.arguments import NoiseLike, NoisePair, read_noise_or_pair
from pbaexact._exact.engine import Engine, read_engine
from pbaexact._exact.priors import LogUniform, Prior, PriorLike, read_prior
from pbaexact._numbers.backends import EXACT, FLOAT, Backend, read_backend
from pbaexact._numbers.formatting import brief, exact_text
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.parsing import (
    MAX_ANSWERS,
    Number,
    read_confidence,
    read_count,
    read_flag,
    read_positive,
    read_range,
)
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.wording import argument
from pbaexact._state.document import Document
from pbaexact._stats.axes import read_end

_ZERO = Rational(0)
_LEAST_MARGIN = Rational(1, 2**200)  # of the range; a narrower one would only make long queries
_BUDGET_MULTIPLE = 4
_NATS_FOR_BAD_LUCK = 10
_NATS_TO_FIND_THE_SCALE = 21  # of a root at the far end of an infinite range
_UNKNOWN_CAPACITY = 0.05  # nats an answer, budgeted for where rates are learned: a noise of 0.34


class Target(NamedTuple):
    """What a resumed run may change. `usual` calls meet it, and `maxfev` is the user's limit."""

    tolerance: Tolerance
    confidence: Rational
    maxfev: int | None
    usual: int
    budget: int
    float_sizes: tuple[float, float]  # between which "auto" hands out floats


@dataclass(frozen=True)
class RealProblem:
    """An infinite end is None. `noise` is one chance, a pair (false 1, false 0), or None.

    `backend` is None for "auto". `blank` is there if the queries are to be the paper's.
    """

    lo: Rational | None
    hi: Rational | None
    noise: Rational | NoisePair | None
    backend: Backend | None
    prior: Prior | None  # on a finite range
    logarithmic: bool
    inverted: bool
    blank: Engine | None

    @cached_property
    def ends(self) -> Bracket:
        return Bracket(
            -FARTHEST if self.lo is None else self.lo, FARTHEST if self.hi is None else self.hi
        )

    @cached_property
    def size(self) -> Rational:
        """Of the finite ends."""
        return max(abs(Rational(1) if end is None else end) for end in (self.lo, self.hi))

    @cached_property
    def channel(self) -> Channel | None:
        if self.noise is None:
            return None
        pair = self.noise if isinstance(self.noise, tuple) else (self.noise, self.noise)
        false_one, false_zero = pair[::-1] if self.inverted else pair
        return Channel(float(false_one), float(1 - false_zero))

    @cached_property
    def _bins(self) -> Bins:
        return finite_bins(self.prior) if self.prior else endless_bins(self.lo, self.hi)

    def locator(self) -> PaperLocator | ShortLocator:
        if self.blank:
            return PaperLocator(self.blank.blank())
        return ShortLocator(self._bins, self.channel, self.ends)

    def margins(self, tolerance: Tolerance) -> list[Rational]:
        """At each end of the range: half the tolerance, within reason."""
        span = min(self.ends.right - self.ends.left, self.size)
        return [
            min(max(tolerance.at(end) / 2, span * _LEAST_MARGIN), span / 4) for end in self.ends
        ]

    def saved(self) -> Document:
        noise: str | list[str] | None = None
        if (given := self.noise) is not None:
            noise = list(map(exact_text, given)) if isinstance(given, tuple) else exact_text(given)
        return {
            "lo": "-inf" if self.lo is None else exact_text(self.lo),
            "hi": "inf" if self.hi is None else exact_text(self.hi),
            "noise": noise,
            "backend": str(self.backend or "auto"),
            "prior": "log" if self.logarithmic else self.prior and self.prior.saved(),
            "increasing": not self.inverted,
        }

    def target(self, goal: Document) -> Target:
        tolerance = self._tolerance(goal["xtol"], goal["rtol"])
        confidence = read_confidence(goal["confidence"])
        nats = self._nats(tolerance)
        if self.backend and not self.backend.unbounded:
            nats = min(nats, self.backend.exported_bits(0) * math.log(2))
        nats += 2 * (math.log(2) - log_abs(1 - confidence)) + _NATS_FOR_BAD_LUCK
        usual = nats / (self.channel.capacity if self.channel else _UNKNOWN_CAPACITY)
        limit = self.blank.limit if self.blank else MAX_ANSWERS
        maxfev = None if goal["maxfev"] is None else read_count(goal["maxfev"], "maxfev", 0, limit)
        if maxfev is None and usual > limit:
            raise ValueError(
                f"this tolerance takes about {usual:.2g} calls at this noise, past the limit of "
                f"{limit:,}; give a wider xtol or rtol, or set maxfev"
            )
        budget = min(limit, math.ceil(_BUDGET_MULTIPLE * usual)) if maxfev is None else maxfev
        least, most = tolerance.float_sizes()
        if self.size > most or not FLOAT.holds(self.size):
            least = math.inf
        return Target(tolerance, confidence, maxfev, int(min(usual, budget)), budget, (least, most))

    def _tolerance(self, xtol: Number | None, rtol: Number | None) -> Tolerance:
        if xtol is not None or rtol is not None:
            return Tolerance(
                _ZERO if xtol is None else read_positive(xtol, "xtol"),
                _ZERO if rtol is None else read_positive(rtol, "rtol"),
            )
        if self.logarithmic:
            return Tolerance(_ZERO, DEFAULT)
        return Tolerance(DEFAULT, DEFAULT, DEFAULT * (self.ends.right - self.ends.left))

    def _nats(self, tolerance: Tolerance) -> float:
        """What a search must learn, for the root that is hardest to find."""
        (lo, hi), prior = self.ends, self.prior
        smallest = min(max(SMALLEST_ROOT * self.size, lo), hi)
        if prior is None:
            hardest = max(
                log_abs(max(abs(x), self.size)) - log_abs(tolerance.at(x))
                for x in (smallest, FARTHEST)
            )
            return hardest + _NATS_TO_FIND_THE_SCALE
        points = {lo, hi, smallest, *prior.thin_points}
        reaches = ((x, reach) for x in points if (reach := tolerance.at(x)))
        nats = -min(prior.log_mass(max(lo, x - r), min(hi, x + r)) for x, r in reaches)
        # Floats may fail to measure a distribution's mass on so short a stretch.
        widest = log_abs(hi - lo) - log_abs(tolerance.at(smallest) or tolerance.at(self.size))
        return nats if math.isfinite(nats) else widest + 53 * math.log(2)


def read_goal(
    xtol: Number | None, rtol: Number | None, maxfev: Number | None, confidence: Number
) -> Document:
    return {
        "xtol": None if xtol is None else exact_text(read_positive(xtol, "xtol")),
        "rtol": None if rtol is None else exact_text(read_positive(rtol, "rtol")),
        "maxfev": None if maxfev is None else read_count(maxfev, "maxfev"),
        "confidence": exact_text(read_confidence(confidence)),
    }


def read_real_problem(
    lo: Number,
    hi: Number,
    noise: NoiseLike,
    backend: str | Backend,
    prior: PriorLike,
    increasing: bool,
) -> RealProblem:
    low, high = read_end(lo, "lo", -1), read_end(hi, "hi", 1)
    numbers = None if isinstance(backend, str) and backend == "auto" else read_backend(backend)
    inverted = not read_flag(increasing, "increasing")
    chances = read_noise_or_pair(noise, (numbers or EXACT).read_noise)
    belief, blank = None, None
    if low is None or high is None:
        _check_endless(low, high, prior)
    else:
        belief = read_prior(prior, *read_range(lo, hi))
        if numbers and isinstance(chances, Rational):
            blank = read_engine(low, high, chances, numbers, belief, not inverted)
        elif numbers == FLOAT and (reason := belief.refusal(FLOAT)):
            raise ValueError(reason)
    logarithmic = isinstance(belief, LogUniform) or (belief is None and prior is not None)
    return RealProblem(low, high, chances, numbers, belief, logarithmic, inverted, blank)


def _check_endless(lo: Rational | None, hi: Rational | None, prior: PriorLike) -> None:
    for name, end in ("lo", lo), ("hi", hi):
        if end is not None and 10 * abs(end) > FARTHEST:
            raise ValueError(
                f"{name}={brief(end)} is past the limit of ±1e299 for a range with an infinite "
                "end; give two finite ends"
            )
    if prior is not None and not (isinstance(prior, str) and prior == "log" and lo and lo > 0):
        raise ValueError(
            f"{argument('prior', prior)} does not fit an infinite range, where only 'log' "
            "with lo above "
            "0 does; leave it out, or give two finite ends"
        )
