"""The mean error of a short run, exactly."""

from collections import defaultdict

from gmpy2 import lcm, mpz

from pbaexact._exact import rule, walk
from pbaexact._exact.chain import IDENTITY
from pbaexact._exact.engine import GivenNoise, read_engine
from pbaexact._experiments.oracles import read_constant_true_noise
from pbaexact._experiments.simulation import read_root
from pbaexact._numbers.backends import ExactArithmetic
from pbaexact._numbers.parsing import Number, read_count, read_rational
from pbaexact._numbers.rational import Rational, ratio

MAX_ENUMERATED = 24


def expected_error(
    root: Number, noise: GivenNoise, n: int, *, true_noise: GivenNoise | None = None
) -> Rational:
    """Return E|X_{n+1} − root| on [0, 1] as an exact fraction, from all 2^n strings of answers.

    Parameters
    ----------
    root : number
        A rational number in [0, 1].
    noise : number or pair
        The noise that the search is given.
    n : int
        The number of answers, at most 24. The time doubles with each; `estimate_error` goes on
        from there.
    true_noise : number or pair, optional
        The real noise, by default `noise`.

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
    model = read_engine(0, 1, noise)
    read_rational(root, "root")
    root_top, root_bottom = read_root(root, model, 0).reduced()
    count = read_count(n, "n", 0, MAX_ENUMERATED)
    rates = rule.as_pair(read_constant_true_noise(true_noise, model.noise))
    # The chances of a wrong answer are these integers over `whole`, by the true answer.
    whole = lcm(*(rate.denominator for rate in rates))
    wrong = [mpz((rate * whole).numerator) for rate in rates]
    median = walk.ExactMedian(ExactArithmetic(), model.tracker.weights)
    # The estimates have few different denominators, so the long sums stay in integers.
    sums: defaultdict[mpz, mpz] = defaultdict(int)

    def visit(index: int, stacks: walk.Stacks, position: walk.Position, chance: mpz) -> None:
        x, _, bottom = position
        error = x * root_bottom - root_top * bottom
        if index == count:
            sums[bottom] += chance * abs(error)
            return
        truth = 1 if error >= 0 else 0
        for answer, its_chance in (truth, whole - wrong[truth]), (1 - truth, wrong[truth]):
            if its_chance:
                after, crossings = walk.advance(stacks, index, answer, median.weights[answer])
                moved = median.move(position, index, answer, crossings)
                visit(index + 1, after, moved, chance * its_chance)

    visit(0, walk.NO_QUERIES, median.start(IDENTITY), 1)
    total = sum(ratio(part, bottom, bottom) for bottom, part in sums.items())
    return Rational(total, int(root_bottom * whole**count))
