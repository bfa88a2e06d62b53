"""Where the root may lie: the range, the prior, and the bins that a search starts from."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pbaexact._bisect.dyadic import Dyadic, magnitude, power_of_two, rounded_down, rounded_up
from pbaexact._exact.priors import LogUniform, Prior, PriorLike, read_prior
from pbaexact._numbers.backends import EXACT, FLOAT
from pbaexact._numbers.decimals import leading_exponent
from pbaexact._numbers.formatting import brief, floored
from pbaexact._numbers.parsing import Number, read_range, to_fraction
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.wording import argument, option, setting
from pbaexact._stats.axes import Interval, read_end

# An infinite end is searched this far out, which leaves floats room for a little arithmetic.
FARTHEST = Rational(10**300)

# A bin's edges are rounded to this many bits of its width.
_EDGE_BITS = 40
# A logarithmic prior has at most about one bin for each power of two that floats have.
_MOST_LOG_BINS = 2048
# A distribution is cut into this many bins of equal mass. Its tails are halved until floats can no
# longer tell their levels apart.
_EQUAL_BINS = 32
_LEAST_TAIL_BITS = 50
# Toward infinity each doubling halves the mass, so that an oracle is seldom asked where it
# overflows. This share of the mass falls only as a power of the doublings, so far roots stay cheap.
_FAR_SHARE = 1e-3


class Bins(NamedTuple):
    """A histogram. In an infinite range, its bins grow away from edge number `origin`."""

    edges: list[Dyadic]
    log_masses: list[float]
    origin: int | None = None


@dataclass(frozen=True)
class Domain:
    """A range, in which an infinite end is None. Only a finite range has a `prior`."""

    lo: Rational | None
    hi: Rational | None
    prior: Prior | None
    logarithmic: bool

    @cached_property
    def ends(self) -> Interval:
        """The part of the range that is searched."""
        lo = -FARTHEST if self.lo is None else self.lo
        hi = FARTHEST if self.hi is None else self.hi
        return Interval(lo, hi)

    @cached_property
    def size(self) -> Rational:
        """The largest absolute value of an end, where an infinite one counts as 1."""
        return max(Rational(1) if end is None else abs(end) for end in (self.lo, self.hi))

    @cached_property
    def bins(self) -> Bins:
        if self.prior:
            return _finite_bins(self.prior)
        if self.logarithmic and self.ends.lo < 1:
            return _endless_log_bins(self.ends.lo)
        return _endless_bins(self.lo, self.hi)

    def bracket(self, centre: Rational, radius: Rational) -> Interval:
        """Return centre ± radius, cut to the range and drawn in a little to short decimals."""
        places = 3 - leading_exponent(*radius.terms[:2])
        lo = -floored(radius - centre, places)
        hi = floored(radius + centre, places)
        return Interval(max(self.ends.lo, lo), min(self.ends.hi, hi))


def read_domain(lo: Number, hi: Number, prior: PriorLike) -> Domain:
    low = read_end(lo, "lo", -1)
    high = read_end(hi, "hi", 1)
    if low is not None and high is not None:
        belief = read_prior(prior, *read_range(lo, hi))
        return Domain(low, high, belief, isinstance(belief, LogUniform))
    for name, end in ("lo", low), ("hi", high):
        if end is not None and 10 * abs(end) > FARTHEST:
            raise ValueError(
                f"{setting(name, brief(end))} is past the limit of ±1e299 for a range with an "
                "infinite end; give two finite ends"
            )
    logarithmic = isinstance(prior, str) and prior == "log" and low is not None and low > 0
    if prior is not None and not logarithmic:
        raise ValueError(
            f"{argument('prior', prior)} does not fit an infinite range, where only 'log' with "
            f"{option('lo')} above 0 does; leave it out, or give two finite ends"
        )
    return Domain(low, high, None, logarithmic)


def _finite_bins(prior: Prior) -> Bins:
    inner = [x for x in _inner_edges(prior) if prior.lo < x < prior.hi]
    spans = list(pairwise([prior.lo, *inner, prior.hi]))
    # Floats may measure a distribution's far tail as 0, and no answers could then outweigh it.
    least_log_mass = -math.inf if prior.flat else -_LEAST_TAIL_BITS * math.log(2)
    log_masses = [max(least_log_mass, prior.log_mass(*span)) for span in spans]
    # The first edge is rounded down and the others up, so that the bins cover the range.
    exponents = [magnitude(right - left) - _EDGE_BITS for left, right in spans]
    edges = [rounded_down(prior.lo, exponents[0])]
    for index, (_, right) in enumerate(spans):
        edges.append(rounded_up(right, min(exponents[index : index + 2])))
    return Bins(edges, log_masses)


def _inner_edges(prior: Prior) -> list[Rational]:
    """Return rising points between which the prior is roughly flat."""
    if prior.flat:
        return list(map(prior.quantile_function(EXACT.arithmetic(0)), prior.corners))
    if isinstance(prior, LogUniform):
        exponents = range(magnitude(prior.lo) - 1, magnitude(prior.hi) + 2)
        return list(map(power_of_two, exponents[:: 1 + len(exponents) // _MOST_LOG_BINS]))
    tails = 2.0 ** -np.arange(1, _LEAST_TAIL_BITS + 1)
    levels = np.concatenate([tails, np.arange(1, _EQUAL_BINS) / _EQUAL_BINS, 1 - tails])
    points = set(map(prior.quantile_function(FLOAT.arithmetic(0)), levels.tolist()))
    return [to_fraction(x) for x in sorted(filter(math.isfinite, points))]


def _endless_bins(lo: Rational | None, hi: Rational | None) -> Bins:
    """Return bins that double in width, away from the finite end or else from 0."""
    origin = next((end for end in (lo, hi) if end is not None), Rational(0))
    first = magnitude(max(Rational(1), abs(origin)))
    exponent = first - _EDGE_BITS
    doublings = range(magnitude(FARTHEST) + 3 - first)
    offsets = [1 << (_EDGE_BITS + k) for k in doublings]
    outward = [math.log(2.0**-k + _FAR_SHARE / (k + 1) ** 2) for k in doublings]
    centre = rounded_up(origin, exponent) if lo is None else rounded_down(origin, exponent)
    below = [Dyadic(centre.mantissa - offset, exponent) for offset in reversed(offsets)]
    above = [Dyadic(centre.mantissa + offset, exponent) for offset in offsets]
    if lo is not None:
        return Bins([centre, *above], outward, 0)
    if hi is not None:
        return Bins([*below, centre], outward[::-1], len(below))
    return Bins([*below, centre, *above], outward[::-1] + outward, len(below))


def _endless_log_bins(lo: Rational) -> Bins:
    """Return bins in which each doubling from `lo` to 1 weighs as much as the first beyond 1."""
    one = Rational(1)
    below = _finite_bins(LogUniform(lo, one))
    above = _endless_bins(one, None)
    log_doublings = math.log(max(1, magnitude(one) - magnitude(lo)))
    log_masses = [log_mass + log_doublings for log_mass in below.log_masses]
    return Bins(below.edges[:-1] + above.edges, log_masses + above.log_masses, len(log_masses))
