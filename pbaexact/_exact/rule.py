"""The update rule of the paper's section 2.1: on any number type, and as integer weights."""

import math
from typing import Any, NamedTuple, TypeAlias

from gmpy2 import lcm, mpq, mpz

from pbaexact._numbers.parsing import MAX_ANSWERS, NoisePair
from pbaexact._numbers.rational import Rational

# The proofs run the rule on SymPy's symbols and on enclosures, which share no base class.
Algebraic: TypeAlias = Any
# A noise is one chance of a wrong answer, or the chances of a false 1 and of a false 0.
Noise: TypeAlias = Rational | NoisePair

MAX_EXACT_BITS = 1_000_000_000


def factors(answer: int, noise: Algebraic) -> tuple[Algebraic, Algebraic]:
    """Return what an answer multiplies the density by: at or left of the query, and right of it."""
    favoured, disfavoured = 2 * (1 - noise), 2 * noise
    return (favoured, disfavoured) if answer else (disfavoured, favoured)


def updated_cdf(cdf: Algebraic, answer: int, noise: Algebraic, *, left_of_query: bool) -> Algebraic:
    """Return the posterior mass at or left of a point after an answer, given that mass before it.

    The caller says which side the point is on, since a symbol cannot be compared with 1/2.
    """
    left, right = factors(answer, noise)
    return left * cdf if left_of_query else 1 - right * (1 - cdf)


def capacity(noise: Algebraic) -> float:
    """Return ln 2 − H(noise): the nats that one answer gains on average."""
    p, d = float(noise), float(1 - 2 * noise)
    if d < 0.5:
        # The direct form cancels to nothing as the noise nears 1/2.
        return d * math.atanh(d) + math.log1p(-d * d) / 2
    return math.log(2) + (1 - p) * math.log1p(-p) + (p * math.log(p) if p else 0.0)


def as_pair(noise: Noise) -> NoisePair:
    return noise if isinstance(noise, tuple) else (noise, noise)


def equivalent_noise(answer: int, noise: Noise) -> Rational:
    """Return the one noise at which this answer has the same likelihood ratio as under a pair."""
    false_one, false_zero = as_pair(noise)
    if_wrong, if_right = (false_one, 1 - false_zero) if answer else (false_zero, 1 - false_one)
    equivalent: Rational = if_wrong / (if_wrong + if_right)
    return equivalent


def information_at_median(noise: Noise) -> float:
    """Return the nats that an answer at the median gains on average."""
    false_one, false_zero = as_pair(noise)
    chance_of_one = float(1 + false_one - false_zero) / 2
    if_zero, if_one = (capacity(equivalent_noise(answer, noise)) for answer in (0, 1))
    return if_zero + chance_of_one * (if_one - if_zero)


class Weights(NamedTuple):
    """An answer's two factors as integers: 2q = favoured/unit, and 2p = disfavoured/unit."""

    favoured: mpz
    disfavoured: mpz
    unit: mpz

    @property
    def lead(self) -> mpz:
        """The numerator of q − p. It is favoured − unit, and also unit − disfavoured."""
        return self.favoured - self.unit


# The weights of the answer 0, and those of the answer 1.
AnswerWeights: TypeAlias = tuple[Weights, Weights]


def integer_weights(noise: Rational) -> Weights:
    favoured, disfavoured = factors(1, mpq(*noise.reduced()))
    # The factors sum to 2, so their denominators are the same.
    return Weights(favoured.numerator, disfavoured.numerator, favoured.denominator)


def answer_weights(noise: Noise) -> AnswerWeights:
    """Return the weights of both answers, scaled to one lead, which the walk can factor out."""
    both = [integer_weights(equivalent_noise(answer, noise)) for answer in (0, 1)]
    lead = lcm(both[0].lead, both[1].lead)
    if_zero, if_one = (
        Weights(*(weight * (lead // weights.lead) for weight in weights)) for weights in both
    )
    return if_zero, if_one


def radix(weights: AnswerWeights) -> mpz:
    """Return a number that has every prime factor of any denominator in a run."""
    return 2 * math.prod(weight for weight in {*weights[0], *weights[1]} if weight)


def most_exact_answers(weights: Weights) -> int:
    """Each answer lengthens the exact numbers by a weight, so a long noise allows fewer."""
    return min(MAX_ANSWERS, int(MAX_EXACT_BITS // weights.favoured.bit_length()))
