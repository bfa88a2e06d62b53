"""Two older answers to noisy bisection, to measure against."""

import math

import numpy as np
from numpy.typing import NDArray

from pbaexact._experiments.lies import Liar
from pbaexact._numbers.arrays import Floats
from pbaexact._numbers.backends import BackendNumber
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.rational import Rational


def enough_votes(noise: float, n: int) -> int:
    """The fewest votes per halving with which, nine times in ten, no majority of a run is wrong."""
    if not noise:
        return 1
    # The chance of a wrong majority falls from m to m + 2 votes by (q − p)·C(m, h)·(pq)^h.
    votes, wrong, fall = 1, noise, noise * (1 - noise)
    while votes + 2 <= n and (n // votes) * wrong > 0.1:
        wrong -= (1 - 2 * noise) * fall
        votes += 2
        fall *= 4 * noise * (1 - noise) * votes / (votes + 1)
    return votes


def wrong_majorities(lies: bytes, votes: int) -> bytes:
    ballots = np.frombuffer(lies, np.uint8, len(lies) // votes * votes).reshape(-1, votes)
    return bytes((2 * ballots.sum(axis=1, dtype=np.int64) > votes).tobytes())


def majority(liar: Liar, votes: int) -> Liar:
    """`wrong_majorities`, for lies that depend on the query."""

    def wrong(index: int, query: BackendNumber) -> bool:
        return 2 * sum(liar(index * votes + vote, query) for vote in range(votes)) > votes

    return wrong


def grid_log_errors(
    root: Rational,
    noise: float,
    liar: Liar,
    steps: NDArray[np.int64],
    cells: int,
    generator: np.random.Generator,
) -> Floats:
    """Burnashev and Zigangirov's algorithm: queries stay on a grid, and the estimate is the median.

    It asks at one of the two ends of the median's cell, with the chances that make the mass left
    of the query 1/2 on average, and updates by Bayes' rule.
    """
    masses, first_at_or_above = np.full(cells, 1 / cells), math.ceil(root * cells)
    wanted, last, errors = set(steps.tolist()), int(steps[-1]), []
    for count, chance in enumerate(generator.random(last + 1)):
        sums = masses.cumsum()
        cell = int(sums.searchsorted(sums[-1] / 2))
        share = 1 - (sums[cell] - sums[-1] / 2) / masses[cell]  # of the cell, left of the median
        if count in wanted:
            errors.append(log_abs(Rational((cell + share) / cells) - root))
        if count == last:
            break
        query = cell + (chance < share)
        answer = (query >= first_at_or_above) != liar(count, query / cells)
        left, right = (1 - noise, noise) if answer else (noise, 1 - noise)
        below = sums[query - 1] if query else 0.0
        if total := left * below + right * (sums[-1] - below):
            masses[:query] *= left / total
            masses[query:] *= right / total
    return np.array(errors)
