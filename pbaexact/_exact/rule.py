"""The update rule of the paper's section 2.1, on any number type, SymPy's symbols included."""

import math
from typing import Any, TypeAlias

# Anything with the usual operators, as a SymPy symbol has.
Algebraic: TypeAlias = Any


def factors(answer: int, noise: Algebraic) -> tuple[Algebraic, Algebraic]:
    """What an answer multiplies the density by: (at or left of the query, right of it)."""
    favoured, disfavoured = 2 * (1 - noise), 2 * noise
    return (favoured, disfavoured) if answer else (disfavoured, favoured)


def updated_cdf(cdf: Algebraic, answer: int, noise: Algebraic, *, left_of_query: bool) -> Algebraic:
    """The posterior mass at or left of a point after an answer, given that mass before it.

    The caller says which side the point is on, since a symbol cannot be compared with 1/2.
    """
    left, right = factors(answer, noise)
    return left * cdf if left_of_query else 1 - right * (1 - cdf)


def capacity(noise: Algebraic) -> float:
    """ln 2 − H(noise): the nats that one answer gains on average."""
    p, d = float(noise), float(1 - 2 * noise)
    if d < 0.5:
        # The direct form cancels to nothing as the noise nears 1/2.
        return d * math.atanh(d) + math.log1p(-d * d) / 2
    return math.log(2) + (1 - p) * math.log1p(-p) + (p * math.log(p) if p else 0.0)
