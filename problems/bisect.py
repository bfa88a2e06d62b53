"""Oracles for `bisect` whose roots are known exactly."""

import math
import random
from collections.abc import Callable
from fractions import Fraction
from itertools import permutations
from typing import NamedTuple

import numpy as np


class Case(NamedTuple):
    """A predicate that, in exact arithmetic, turns true at `root` between `lo` and `hi`."""

    predicate: Callable
    lo: float
    hi: float
    root: Fraction


def lying(predicate, false_true, false_false, seed):
    """Return an oracle with these chances of a false True and of a false False."""
    rng = random.Random(f"lies {seed}")

    def oracle(x):
        truth = bool(predicate(x))
        return truth != (rng.random() < (false_false if truth else false_true))

    return oracle


def seeded_from_x(predicate, noise, seed):
    """Return an oracle that lies at random, but always gives the same answer at the same point."""
    return lambda x: predicate(x) != (random.Random(f"{seed} {x!r}").random() < noise)


def sharp(seed, bits=200):
    root = Fraction(random.Random(f"root {seed}").getrandbits(bits) | 1, 2**bits)
    return Case(lambda x: x >= root, 0, 1, root)


def _expanded(roots):
    """Return the integer coefficients of a polynomial with these roots, the highest first."""
    coefficients = [1]
    for root in roots:
        raised = [root.denominator * c for c in coefficients] + [0]
        lowered = [0] + [root.numerator * c for c in coefficients]
        coefficients = [a - b for a, b in zip(raised, lowered, strict=True)]
    return coefficients


def _horner(coefficients, x):
    value = 0
    for coefficient in coefficients:
        value = value * x + coefficient
    return value


_WILKINSON = _expanded([Fraction(k) for k in range(1, 21)])


def wilkinson(x):
    """Return (x − 1)…(x − 20), expanded, by Horner's rule on its integer coefficients."""
    return _horner(_WILKINSON, x)


def _around(function, root, gap, rng):
    """Return the case of a function that changes sign at `root`, and nowhere else within `gap`."""
    lo = float(root - gap * rng.uniform(0.2, 0.6))
    hi = float(root + gap * rng.uniform(0.2, 0.6))
    sign = 1 if function(Fraction(hi)) > 0 else -1
    return Case(lambda x: sign * function(x) >= 0, lo, hi, root)


def expanded_polynomial(seed):
    """Return one of many evenly spaced roots, as in Wilkinson's polynomial."""
    rng = random.Random(f"polynomial {seed}")
    gap = Fraction(1, rng.choice([1, 2, 3, 7]))
    roots = [gap * k for k in range(1, rng.randint(6, 24))]
    coefficients = _expanded(roots)
    return _around(lambda x: _horner(coefficients, x), rng.choice(roots), gap, rng)


def multiple_root(seed):
    rng = random.Random(f"multiple {seed}")
    root = Fraction(rng.randint(1, 40), rng.choice([1, 3, 7, 10]))
    coefficients = _expanded([root] * rng.choice([3, 5, 7]) + [root + 2] * rng.randint(0, 2))
    return _around(lambda x: _horner(coefficients, x), root, 1, rng)


def _determinant(matrix):
    total = 0
    for order in permutations(range(len(matrix))):
        inversions = sum(a > b for i, a in enumerate(order) for b in order[i + 1 :])
        entries = (row[column] for row, column in zip(matrix, order, strict=True))
        total += (-1) ** inversions * math.prod(entries)
    return total


def determinant(seed):
    """Return an eigenvalue of a matrix of integers that is far from normal."""
    rng = random.Random(f"determinant {seed}")
    size = rng.randint(3, 4)
    matrix = [[(i + 1) * (i == j) for j in range(size)] for i in range(size)]
    for _ in range(rng.randint(4, 10)):
        # Adding a multiple of a row, and undoing that on the columns, keeps the eigenvalues.
        i, j = rng.sample(range(size), 2)
        multiple = rng.randint(-9, 9)
        matrix[i] = [a + multiple * b for a, b in zip(matrix[i], matrix[j], strict=True)]
        for row in matrix:
            row[j] -= multiple * row[i]

    def characteristic(x):
        shifted = [list(row) for row in matrix]
        for i in range(size):
            shifted[i][i] -= x
        return _determinant(shifted)

    return _around(characteristic, Fraction(rng.randint(1, size)), 1, rng)


def numpy_determinant(seed):
    """Return such an eigenvalue where LAPACK computes the determinant, in floats alone."""
    rng = random.Random(f"n{seed}")
    size = rng.randint(4, 8)
    matrix = np.diag(np.arange(1.0, size + 1))
    for _ in range(rng.randint(8, 25)):
        i, j = rng.sample(range(size), 2)
        multiple = rng.randint(-3, 3)
        matrix[i] += multiple * matrix[j]
        matrix[:, j] -= multiple * matrix[:, i]
    root = rng.randint(1, size)

    def predicate(x):
        return (-1) ** root * np.linalg.det(matrix - x * np.eye(size)) >= 0

    return Case(
        predicate, root - rng.uniform(0.2, 0.6), root + rng.uniform(0.2, 0.6), Fraction(root)
    )


ILL_CONDITIONED = {
    "expanded polynomials": expanded_polynomial,
    "multiple roots": multiple_root,
    "determinants": determinant,
}
