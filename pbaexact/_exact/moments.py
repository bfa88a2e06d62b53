"""The mean, variance and entropy of a posterior on [0, 1] whose answers were all at the median.

They come from the walk's masses alone, with no positions. Take one side of the median. Number its
queries outward, and count the median itself as the first. Let u_k be the mass beyond query k, and
g_k the reciprocal of the density just inside it, which rises by d_k across it. The point with the
mass u beyond it is then Σ d_k·(u_k − u)₊ from the median. Integrating over u gives

    2·E(distance)  = Σ d_k·u_k²,
    E(distance²)   = Σ d_k·(d_k − g_k)·u_k³/3  +  Σ_(j<k) d_j·u_j · d_k·u_k².

Each u_k and g_k is a short number times a product that all the queries further out share. So the
sums are made by binary splitting, in time close to linear.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

from gmpy2 import mpq

from pbaexact._exact import walk
from pbaexact._exact.chain import Symbols, side_factors
from pbaexact._exact.rule import AnswerWeights
from pbaexact._numbers.logarithms import log_quotient
from pbaexact._numbers.rational import Rational, ratio

# A block sums up a run of queries, in units in which the mass scale and g are 1 at its inner end.
# It has the factor that it puts on d·u² of all later queries, and its own Σ d·u².
MeanBlock: TypeAlias = tuple[mpq, mpq]
# This has also the factor on d·u, its own Σ d·u, and three times its own part of E(distance²).
VarianceBlock: TypeAlias = tuple[mpq, mpq, mpq, mpq, mpq]
Block = TypeVar("Block")


def _mean_block(mass: mpq, scale: mpq, stretch: mpq) -> MeanBlock:
    """Sum up one query, across which g is multiplied by `stretch`."""
    squared_scale = scale * scale
    return squared_scale * stretch, (stretch - 1) * squared_scale * (mass * mass)


def _joined_means(inner: MeanBlock, outer: MeanBlock) -> MeanBlock:
    factor, squares = inner
    outer_factor, outer_squares = outer
    return factor * outer_factor, squares + factor * outer_squares


def _variance_block(mass: mpq, scale: mpq, stretch: mpq) -> VarianceBlock:
    mass *= scale
    linear_factor = scale * stretch
    linear = (stretch - 1) * mass
    squares = linear * mass
    return linear_factor * scale, squares, linear_factor, linear, squares * mass * (stretch - 2)


def _joined_variances(inner: VarianceBlock, outer: VarianceBlock) -> VarianceBlock:
    square_factor, squares, linear_factor, linear, cubes = inner
    outer_square_factor, outer_squares, outer_linear_factor, outer_linear, outer_cubes = outer
    outer_squares *= square_factor
    return (
        square_factor * outer_square_factor,
        squares + outer_squares,
        linear_factor * outer_linear_factor,
        linear + linear_factor * outer_linear,
        cubes + (square_factor * linear_factor) * outer_cubes + 3 * linear * outer_squares,
    )


def _binary_split(blocks: list[Block], join: Callable[[Block, Block], Block]) -> Block:
    while len(blocks) > 1:
        unpaired = [blocks[-1]] if len(blocks) % 2 == 1 else []
        blocks = [*map(join, blocks[::2], blocks[1::2]), *unpaired]
    return blocks[0]


class _Factors(NamedTuple):
    """What a query's answer multiplied the density by, on the median's side and on the other."""

    inner: mpq
    outer: mpq


def _factors(weights: AnswerWeights, side: int, answer: int) -> _Factors:
    left, right = (mpq(*factor) for factor in side_factors(weights, answer))
    return _Factors(left, right) if side else _Factors(right, left)


def _both_sides(
    answers: Symbols,
    weights: AnswerWeights,
    block_of: Callable[[mpq, mpq, mpq], Block],
    join: Callable[[Block, Block], Block],
) -> tuple[Block, Block, mpq]:
    """Return the blocks of all queries left and right of the median, and the density there.

    The masses in the blocks are doubled, as the walk's are.
    """

    def summarise(side: int, batch: list[walk.Link]) -> tuple[Block, Counter[int]]:
        factors = [_factors(weights, side, answer) for answer in (0, 1)]
        # Beyond a density of 0 there is no mass, so any finite stretch will do.
        stretches = [inner / outer if outer else mpq(0) for inner, outer in factors]
        blocks = [
            block_of(
                mpq(mass, whole),
                mpq(scale, scale_whole),
                mpq(1) if index == walk.FENCE else stretches[answer],
            )
            for mass, whole, index, answer, scale, scale_whole in batch
        ]
        answer_counts = Counter(link[3] for link in batch if link[2] != walk.FENCE)
        return _binary_split(blocks, join), answer_counts

    totals, density = [], mpq(1)
    for side, summaries in enumerate(walk.summarised(answers, weights, summarise)):
        nothing = block_of(mpq(0), mpq(1), mpq(1))
        totals.append(_binary_split([block for block, _ in summaries] or [nothing], join))
        for answer in (0, 1):
            count = sum(answer_counts[answer] for _, answer_counts in summaries)
            density *= _factors(weights, side, answer).inner ** count
    return totals[0], totals[1], density


def _rational(value: mpq) -> Rational:
    return ratio(value.numerator, value.denominator, value.denominator)


def mean_minus_median(answers: Symbols, weights: AnswerWeights) -> Rational:
    (_, left), (_, right), density = _both_sides(answers, weights, _mean_block, _joined_means)
    return _rational((right - left) / (8 * density))


def variance(answers: Symbols, weights: AnswerWeights) -> Rational:
    left, right, density = _both_sides(answers, weights, _variance_block, _joined_variances)
    _, left_squares, _, _, left_cubes = left
    _, right_squares, _, _, right_cubes = right
    # On each side, the median's own term has d = 1, g = 0 and a doubled mass of 1.
    second_moment = (2 + 3 * (left_squares + right_squares) + (left_cubes + right_cubes)) / 24
    offset = (right_squares - left_squares) / 8
    return _rational((second_moment - offset**2) / density**2)


def entropy_change(answers: Symbols, weights: AnswerWeights) -> float:
    """Return minus the posterior mean of ln(what these answers multiplied the density by)."""

    def log_links(side: int, batch: list[walk.Link]) -> Sequence[tuple[float, float, int]]:
        return [
            (log_quotient(mass, whole), log_quotient(scale, scale_whole), index)
            for mass, whole, index, _, scale, scale_whole in batch
        ]

    terms = []
    for side, batches in enumerate(walk.summarised(answers, weights, log_links)):
        logs = [
            [log_quotient(*factor.as_integer_ratio()) for factor in _factors(weights, side, answer)]
            for answer in (0, 1)
        ]
        log_scale = -math.log(2)  # The walk's masses are doubled.
        for log_mass, its_log_scale, index in (link for batch in batches for link in batch):
            log_scale += its_log_scale
            if index != walk.FENCE:
                log_inner, log_outer = logs[answers[index]]
                terms.append(log_inner)
                if mass_beyond := math.exp(log_mass + log_scale):
                    terms.append(mass_beyond * (log_outer - log_inner))
    return -math.fsum(terms)
