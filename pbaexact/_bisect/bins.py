"""A prior as bins with binary fractions for edges, which is how a `Density` starts."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from gmpy2 import mpz

from pbaexact._bisect.dyadic import Dyadic, magnitude, rounded_down, rounded_up
from pbaexact._exact.priors import LogUniform, Prior
from pbaexact._numbers.arithmetic import ExactArithmetic, FloatArithmetic
from pbaexact._numbers.parsing import to_fraction
from pbaexact._numbers.rational import Rational

# An infinite end is searched this far out. It leaves floats room for a little arithmetic.
FARTHEST = Rational(10**300)

_EDGE_BITS = 40  # of a bin's width, to which its edges are rounded
_MOST_LOG_BINS = 2048  # one for each power of two that a float has
_TAILS = 2.0 ** -np.arange(50, 5, -1)
_LEVELS = np.concatenate([_TAILS, np.arange(1, 32) / 32, 1 - _TAILS[::-1]]).tolist()
_LEAST_LOG_MASS = math.log(_TAILS[0]) - 1  # where floats cannot tell a distribution's levels apart
# Toward infinity, each doubling halves the mass at first, so that an oracle is seldom asked where
# it overflows. This share falls only as a power of the doublings, so that far roots stay cheap.
_FAR_SHARE = 1e-3


class Bins(NamedTuple):
    edges: list[Dyadic]
    log_masses: list[float]
    origin: int | None = None  # in an infinite range, the edge from which the bins grow


def finite_bins(prior: Prior) -> Bins:
    if prior.flat:
        inner = list(map(prior.quantile_function(ExactArithmetic()), prior.corners))
    elif isinstance(prior, LogUniform):
        powers = range(magnitude(prior.lo) - 1, magnitude(prior.hi) + 2)
        inner = [Dyadic(mpz(1), k).exact() for k in powers[:: 1 + len(powers) // _MOST_LOG_BINS]]
    else:
        points = set(map(prior.quantile_function(FloatArithmetic()), _LEVELS))
        inner = [to_fraction(x) for x in sorted(filter(math.isfinite, points))]
    edges = [prior.lo, *(x for x in inner if prior.lo < x < prior.hi), prior.hi]
    least = -math.inf if prior.flat else _LEAST_LOG_MASS
    return _rounded(edges, [max(least, prior.log_mass(*span)) for span in pairwise(edges)])


def endless_bins(lo: Rational | None, hi: Rational | None) -> Bins:
    """None is an infinite end. The bins double in width, away from the other end or from 0."""
    origin = next((end for end in (lo, hi) if end is not None), Rational(0))
    first = magnitude(max(Rational(1), abs(origin)))
    offsets = [Dyadic(mpz(1), k) for k in range(first, magnitude(FARTHEST) + 3)]
    logs = [math.log(2.0**-k + _FAR_SHARE / (k + 1) ** 2) for k in range(len(offsets))]
    grid = first - _EDGE_BITS
    centre = (rounded_up if lo is None else rounded_down)(origin, grid).mantissa
    edges, log_masses = [Dyadic(centre, grid)], []
    if hi is None:
        edges += [Dyadic(centre + offset.at(grid), grid) for offset in offsets]
        log_masses += logs
    if lo is None:
        edges[:0] = [Dyadic(centre - offset.at(grid), grid) for offset in reversed(offsets)]
        log_masses[:0] = reversed(logs)
    return Bins(edges, log_masses, len(offsets) * (lo is None))


def _rounded(edges: list[Rational], log_masses: list[float]) -> Bins:
    """The first edge goes down and the others up, so that the bins cover the range."""
    sizes = [magnitude(right - left) - _EDGE_BITS for left, right in pairwise(edges)]
    grids = map(min, sizes, [*sizes[1:], sizes[-1]])
    return Bins([rounded_down(edges[0], sizes[0]), *map(rounded_up, edges[1:], grids)], log_masses)
