"""Runs of the library's exact backend on [0, 1], at noise 1/10."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import pairwise, product

import sympy as sp

from pbaexact._exact.search import Search
from pbaexact.verification.model import Masses, p

_NOISE = Fraction(1, 10)
AT_TENTH = {p: sp.Rational(1, 10)}


def search(answers: Sequence[int]) -> Search:
    return Search.replay(list(answers), noise=_NOISE)


def masses(answers: Sequence[int], root: str, delta: str = "1") -> Masses:
    posterior = search(answers).posterior
    to_root, to_delta = Fraction(posterior.cdf(root)), Fraction(posterior.cdf(delta))
    return Masses(to_root, to_delta - to_root, 1 - to_delta)


def strings(n: int) -> Iterator[tuple[int, ...]]:
    return product((0, 1), repeat=n)


def chance(answers: Sequence[int], root: str) -> Fraction:
    """Return the probability of these answers, for this root."""
    run, probability = search([]), Fraction(1)
    for answer in answers:
        probability *= 1 - _NOISE if answer == (run.ask() >= Fraction(root)) else _NOISE
        run.tell(answer)
    return probability


def mean(quantity: Callable[[tuple[int, ...]], Fraction | int], root: str, n: int) -> Fraction:
    """Return the expectation of a function of the first n answers."""
    return sum((chance(string, root) * quantity(string) for string in strings(n)), Fraction(0))


def crossings(answers: Sequence[int], root: str) -> list[int]:
    """Return the paper's τ1, τ2, …: the times at which a1 passes 1/2."""
    prefixes = (answers[:n] for n in range(len(answers) + 1))
    sides = (2 * search(prefix).posterior.cdf(root) >= 1 for prefix in prefixes)
    return [time for time, (old, new) in enumerate(pairwise(sides), 1) if old != new]
