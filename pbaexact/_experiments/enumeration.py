"""The mean error of a short run, exactly."""

from collections import defaultdict

from gmpy2 import mpz

from pbaexact._exact import walk
from pbaexact._exact.chain import IDENTITY
from pbaexact._exact.medians import ExactMedian, Position
from pbaexact._exact.search import Search
from pbaexact._experiments.lies import read_true_noise
from pbaexact._experiments.simulation import read_root
from pbaexact._numbers.arithmetic import ExactArithmetic
from pbaexact._numbers.parsing import Number, read_count
from pbaexact._numbers.rational import Rational, ratio

MAX_ENUMERATED = 24


def expected_error(
    root: Number, noise: Number, n: int, *, true_noise: Number | None = None
) -> Rational:
    """E|X_{n+1} − root| on [0, 1] as an exact fraction, from all 2^n strings of answers.

    Parameters
    ----------
    root : number
        In [0, 1].
    noise : number
        The chance of a wrong answer that the search is given.
    n : int
        The number of answers, at most 24. The time doubles with each; `estimate_error` goes on
        from there.
    true_noise : number, optional
        The real chance, by default `noise`.

    Returns
    -------
    Fraction

    Raises
    ------
    ValueError
        If an argument is out of range.

    Examples
    --------
    >>> expected_error("1/3", 0.1, 2)
    Fraction(811, 8100)
    """
    model = Search(noise=noise)
    top, bottom = read_root(root).reduced()
    count = read_count(n, "n", 0, MAX_ENUMERATED)
    wrong, whole = read_true_noise(true_noise, model.noise).reduced()
    weights = model.engine.tracker.weights
    median = ExactMedian(ExactArithmetic(), weights)
    # Estimates have only n + 1 different denominators, so the long sums stay in integers.
    sums: defaultdict[mpz, mpz] = defaultdict(int)

    def visit(index: int, stacks: walk.Stacks, position: Position, chance: mpz) -> None:
        x, _, below = position
        error = x * bottom - top * below
        if index == count:
            sums[below] += chance * abs(error)
            return
        truth = int(error >= 0)
        for answer, odds in (truth, whole - wrong), (1 - truth, wrong):
            if odds:
                after, crossings = walk.advance(stacks, index, answer, weights)
                moved = median.move(position, index, answer, crossings)
                visit(index + 1, after, moved, chance * odds)

    visit(0, walk.NO_QUERIES, median.start(IDENTITY), 1)
    total = sum(ratio(part, below, below) for below, part in sums.items())
    return Rational(total, int(bottom * whole**count))
