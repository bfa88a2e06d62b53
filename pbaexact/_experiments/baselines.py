"""Two older algorithms for noisy bisection, to measure against."""

import numpy as np

from pbaexact._exact.rule import Noise, as_pair
from pbaexact._experiments.oracles import Oracle
from pbaexact._numbers.arrays import Floats, Indices
from pbaexact._numbers.backends import BackendNumber
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.parsing import read_answer
from pbaexact._numbers.rational import Rational


def enough_votes(noise: Noise, n: int) -> int:
    """Return the fewest votes per halving with which nine runs in ten have no wrong majority."""
    p = float(max(as_pair(noise)))
    if p >= 0.5:
        raise ValueError("method='majority' needs both rates of the noise to be below 1/2")
    # The chance of a wrong majority falls from m to m + 2 votes by (q − p)·C(m, h)·(pq)^h.
    votes, wrong, fall = 1, p, p * (1 - p)
    while votes + 2 <= n and (n // votes) * wrong > 0.1:
        wrong -= (1 - 2 * p) * fall
        votes += 2
        fall *= 4 * p * (1 - p) * votes / (votes + 1)
    return votes


def majority(oracle: Oracle, votes: int) -> Oracle:
    def majority_answer(query: BackendNumber) -> bool:
        ones = sum([read_answer(oracle(query)) for _ in range(votes)])
        return 2 * ones > votes

    return majority_answer


def grid_log_errors(
    root: Rational,
    ends: tuple[Rational, Rational],
    noise: Noise,
    oracle: Oracle,
    steps: Indices,
    cells: int,
    generator: np.random.Generator,
) -> Floats:
    """Run Burnashev and Zigangirov's algorithm, and return ln of its median's error at each step.

    Its queries stay on a grid. It asks at one of the two ends of the median's cell, with the
    chances that make the mass left of the query 1/2 on average, and updates by Bayes' rule.
    """
    lo, hi = ends
    cell_width = (hi - lo) / cells
    false_one, false_zero = map(float, as_pair(noise))
    masses = np.full(cells, 1 / cells)
    recorded, last = set(steps.tolist()), int(steps[-1])
    errors = []
    for count, draw in enumerate(generator.random(last + 1)):
        sums = masses.cumsum()
        cell = int(sums.searchsorted(sums[-1] / 2))
        left_share = 1 - (sums[cell] - sums[-1] / 2) / masses[cell]
        if count in recorded:
            median = lo + cell_width * Rational(cell + left_share)
            errors.append(log_abs(median - root))
        if count == last:
            break
        edge = cell + 1 if draw < left_share else cell
        if read_answer(oracle(lo + cell_width * edge)):
            left, right = 1 - false_zero, false_one
        else:
            left, right = false_zero, 1 - false_one
        below = sums[edge - 1] if edge else 0.0
        if total := left * below + right * (sums[-1] - below):
            masses[:edge] *= left / total
            masses[edge:] *= right / total
    return np.array(errors)
