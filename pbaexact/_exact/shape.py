"""The posterior's shape: its pieces' densities, and its mass near the median.

A piece's rank is the number of the n answers that favoured it, so that its density is
(2q)^rank·(2p)^(n − rank).
"""

import bisect
from collections.abc import Iterator, Sequence
from itertools import accumulate

from gmpy2 import divexact

from pbaexact._exact import walk
from pbaexact._exact.chain import Symbols
from pbaexact._exact.weights import Weights
from pbaexact._numbers.logarithms import log_abs, log_quotient
from pbaexact._numbers.rational import Rational, ratio


def ranks(order: Sequence[int], answers: Symbols) -> list[int]:
    """Of each piece from left to right, given the queries in that order."""
    told = [answers[index] for index in order]
    return list(accumulate((1 - 2 * answer for answer in told), initial=sum(told)))


def density(rank: int, count: int, weights: Weights) -> Rational:
    favoured, disfavoured, unit = weights
    return ratio(favoured**rank * disfavoured ** (count - rank), unit**count, unit)


def densities(piece_ranks: Sequence[int], weights: Weights) -> Iterator[Rational]:
    """Each from its neighbour's, in linear time."""
    favoured, disfavoured, unit = weights
    count, last = len(piece_ranks) - 1, piece_ranks[0]
    top, bottom, _ = density(last, count, weights).terms
    for rank in piece_ranks:
        if not disfavoured:
            top = favoured**count * (rank == count)
        elif rank != last:
            gained, lost = (favoured, disfavoured) if rank > last else (disfavoured, favoured)
            top = divexact(top * gained, lost)
        last = rank
        yield ratio(top, bottom, unit)


def least_rank_above(level: Rational, count: int, weights: Weights) -> int:
    """The least rank whose density is above `level`, for a level in (0, 1)."""
    favoured, disfavoured, unit = weights
    if not disfavoured:
        return count
    up, down, goal = log_quotient(favoured, unit), log_quotient(disfavoured, unit), log_abs(level)

    def above(rank: int) -> bool:
        margin = rank * up + (count - rank) * down - goal
        if abs(margin) > 1e-13 * (count * (1 - down) - goal):
            return margin > 0
        return bool(density(rank, count, weights) > level)

    return bisect.bisect_left(range(count), True, key=above)


def mass_within(stack: walk.Stack, inward: int, distance: float, odds: float) -> float:
    """The mass within `distance` of the median on the side of `stack`, to float precision.

    The distance is counted in half-widths h. `inward` is the answer that favours the median's
    side of this stack's queries, and `odds` is q/p.
    """
    doubled, width = 0.0, 1.0
    for mass, whole, _, told in walk.entries(stack):
        next_doubled = float((whole - mass) / whole)
        length = (next_doubled - doubled) * width
        if length >= distance:
            break
        distance, doubled = distance - length, next_doubled
        if doubled > 1 - 1e-9:  # the rest may be a million queries, and holds next to nothing
            return doubled / 2
        width = width * odds if told == inward else width / odds
    return min(1.0, doubled + distance / width) / 2
