"""The exact mean of the posterior on [0, 1], with one long multiplication for each answer.

By parts, it is half of: the last piece's density, plus Σ x_k²·(the fall in density at query k).
Every term is an integer times powers of the two weights, and terms that are near in time have
nearly the same powers. So they are added pairwise, as a tree, padding by the difference only.
"""

from collections.abc import Iterator, Sequence

from gmpy2 import mpz

from pbaexact._exact import shape, walk
from pbaexact._exact.chain import IDENTITY, Symbols
from pbaexact._exact.medians import ExactMedian
from pbaexact._exact.weights import Weights
from pbaexact._numbers.arithmetic import ExactArithmetic
from pbaexact._numbers.rational import Rational, ratio

Term = tuple[mpz, int, int]  # value·favoured^u·disfavoured^v


def _terms(answers: Symbols, lower_ranks: dict[int, int], weights: Weights) -> Iterator[Term]:
    median = ExactMedian(ExactArithmetic(), weights)
    stacks, position = walk.NO_QUERIES, median.start(IDENTITY)
    favoured = 0  # the power of that weight in the query's denominator
    for index, answer in enumerate(answers):
        top, _, _ = position
        square, rank = top**2, lower_ranks[index]
        powers = rank - 2 * favoured, len(answers) - 1 - rank - 2 * (index - favoured)
        yield (square if answer else -square), *powers
        stacks, crossings = walk.advance(stacks, index, answer, weights)
        position = median.move(position, index, answer, crossings)
        favoured += 1 + sum(1 if agrees else -1 for *_, agrees in crossings)


def _sum(terms: Sequence[Term], weights: Weights) -> Term:
    u, v = (min(term[axis] for term in terms) for axis in (1, 2))
    padded = (
        x * (weights.favoured ** (i - u) * weights.disfavoured ** (j - v)) for x, i, j in terms
    )
    return sum(padded), u, v


def exact_mean(answers: Symbols, order: Sequence[int], weights: Weights) -> Rational:
    """For a noise above 0. `order` has the queries' indices from left to right."""
    ranks = shape.ranks(order, answers)
    lower_ranks = {index: min(ranks[place : place + 2]) for place, index in enumerate(order)}
    partial_sums: list[Term] = [(0, 0, 0)]
    for count, term in enumerate(_terms(answers, lower_ranks, weights), 1):
        partial_sums.append(term)
        for _ in range((count & -count).bit_length() - 1):
            partial_sums[-2:] = [_sum(partial_sums[-2:], weights)]
    total, u, v = _sum(partial_sums, weights)
    favoured, disfavoured, unit = weights
    bottom = 4 * unit ** len(answers) * favoured**-u * disfavoured**-v
    falls = ratio(total * (favoured - disfavoured), bottom, 2 * unit * favoured * disfavoured)
    mean: Rational = (shape.density(ranks[-1], len(answers), weights) + falls) / 2
    return mean
