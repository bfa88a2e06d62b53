"""The update rule's two factors as integers over one denominator."""

from typing import NamedTuple

from gmpy2 import mpq, mpz

from pbaexact._exact import rule
from pbaexact._numbers.parsing import MAX_ANSWERS
from pbaexact._numbers.rational import Rational

MAX_EXACT_BITS = 1_000_000_000


class Weights(NamedTuple):
    """2q = favoured/unit and 2p = disfavoured/unit."""

    favoured: mpz
    disfavoured: mpz
    unit: mpz


def integer_weights(noise: Rational) -> Weights:
    favoured, disfavoured = rule.factors(1, mpq(*noise.reduced()))
    # The factors sum to 2, so their denominators are the same.
    return Weights(favoured.numerator, disfavoured.numerator, favoured.denominator)


def most_exact_answers(weights: Weights) -> int:
    """Each answer lengthens the exact numbers by a weight, so a long noise allows fewer."""
    return min(MAX_ANSWERS, int(MAX_EXACT_BITS // weights.favoured.bit_length()))
