"""What a resumed run may change: the tolerance, the confidence and the budget of calls."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from pbaexact._bisect.domain import FARTHEST, Domain
from pbaexact._numbers.backends import Backend
from pbaexact._numbers.formatting import exact_text
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.parsing import Number, read_confidence, read_count, read_positive
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.wording import option
from pbaexact._state.document import Document
from pbaexact._stats.rates import Channel

_ZERO = Rational(0)
_DEFAULT_TOLERANCE = Rational(1, 10**12)

# The default budget is this many times the calls that the goal should take.
_BUDGET_MULTIPLE = 4
# It allows this much more information, for bad luck and for the scale of a far root.
_SPARE_NATS = 10
_NATS_FOR_THE_SCALE = 21
# Where the rates are learned, it assumes this many nats an answer, which is a noise of 0.34.
UNKNOWN_CAPACITY = 0.05
# With `rtol` alone, it allows for a root as small as this share of the range's size.
_SMALLEST_ROOT = Rational(1, 10**300)


@dataclass(frozen=True)
class Tolerance:
    """An estimate must be within `xtol` of the root or `rtol` times it, and within `cap`."""

    xtol: Rational
    rtol: Rational
    cap: Rational | None = None

    def at(self, x: Rational) -> Rational:
        """Return the distance from the root that is allowed to an estimate x."""
        allowed = self.xtol
        if self.rtol:
            # The root may be smaller than the estimate.
            allowed = max(allowed, abs(x) * self.rtol / (1 + self.rtol))
        return allowed if self.cap is None else min(allowed, self.cap)

    def log2_at(self, log2_size: float) -> float:
        """Return log2 of `at`, roughly and quickly, where |x| is 2^`log2_size`."""
        absolute, relative, cap = self._log2s
        return min(cap, max(absolute, relative + log2_size))

    @cached_property
    def _log2s(self) -> list[float]:
        cap = math.inf if self.cap is None else log_abs(self.cap)
        return [log / math.log(2) for log in (log_abs(self.xtol), log_abs(self.rtol), cap)]

    def significant_digits(self, size: Rational) -> int:
        """Return the digits that a number up to this size needs, to meet the tolerance."""
        return max(0, math.ceil((log_abs(size) - log_abs(self.at(size))) / math.log(10)))


class Goal(NamedTuple):
    """`budget` is `maxfev` if the user gave one. `expected_calls` should meet the goal."""

    tolerance: Tolerance
    confidence: Rational
    maxfev: int | None
    expected_calls: int
    budget: int


def read_goal(
    xtol: Number | None, rtol: Number | None, maxfev: Number | None, confidence: Number
) -> Document:
    """Check the arguments, and return them as a state file holds them."""
    return {
        "xtol": None if xtol is None else exact_text(read_positive(xtol, "xtol")),
        "rtol": None if rtol is None else exact_text(read_positive(rtol, "rtol")),
        "maxfev": None if maxfev is None else read_count(maxfev, "maxfev"),
        "confidence": exact_text(read_confidence(confidence)),
    }


def goal_for(
    saved: Document, domain: Domain, channel: Channel | None, backend: Backend, most_calls: int
) -> Goal:
    """Fill in the defaults of what `read_goal` returned. `channel` has the rates, if given."""
    tolerance = _tolerance(saved["xtol"], saved["rtol"], domain)
    confidence = read_confidence(saved["confidence"])
    search_nats = _nats_to_locate(domain, tolerance)
    if not backend.unbounded:
        search_nats = min(search_nats, backend.exported_bits(0) * math.log(2))
    test_nats = 2 * (math.log(2) - log_abs(1 - confidence))
    capacity = channel.capacity if channel else UNKNOWN_CAPACITY
    expected = (search_nats + test_nats + _SPARE_NATS) / capacity
    if saved["maxfev"] is not None:
        maxfev = read_count(saved["maxfev"], "maxfev", 0, most_calls)
        return Goal(tolerance, confidence, maxfev, int(min(expected, maxfev)), maxfev)
    if expected > most_calls:
        raise ValueError(
            f"this tolerance takes about {expected:.2g} calls at this noise, past the limit of "
            f"{most_calls:,}; give a wider {option('xtol')} or {option('rtol')}, "
            f"or set {option('maxfev')}"
        )
    budget = min(most_calls, math.ceil(_BUDGET_MULTIPLE * expected))
    return Goal(tolerance, confidence, None, int(expected), budget)


def _tolerance(xtol: Number | None, rtol: Number | None, domain: Domain) -> Tolerance:
    if xtol is not None or rtol is not None:
        return Tolerance(
            _ZERO if xtol is None else read_positive(xtol, "xtol"),
            _ZERO if rtol is None else read_positive(rtol, "rtol"),
        )
    if domain.logarithmic:
        return Tolerance(_ZERO, _DEFAULT_TOLERANCE)
    return Tolerance(_DEFAULT_TOLERANCE, _DEFAULT_TOLERANCE, _DEFAULT_TOLERANCE * domain.ends.width)


def _nats_to_locate(domain: Domain, tolerance: Tolerance) -> float:
    """Return the information that a search needs, for the root that is hardest to find."""
    ends = domain.ends
    smallest = ends.clipped(_SMALLEST_ROOT * domain.size)
    if domain.prior is None:
        return _NATS_FOR_THE_SCALE + max(
            log_abs(max(abs(x), domain.size)) - log_abs(tolerance.at(x))
            for x in (smallest, FARTHEST)
        )
    log_masses = []
    for x in {*ends, smallest, *domain.prior.thin_points}:
        if radius := tolerance.at(x):
            near = ends.clipped(x - radius), ends.clipped(x + radius)
            log_masses.append(domain.prior.log_mass(*near))
    if math.isfinite(min(log_masses)):
        return -min(log_masses)
    # Floats measured a distribution's mass there as 0, so it is taken to be 2⁻⁵³ of a flat one's.
    radius = tolerance.at(smallest) or tolerance.at(domain.size)
    return log_abs(ends.width) - log_abs(radius) + 53 * math.log(2)
