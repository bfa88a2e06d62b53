"""The two supermartingales behind the library's confidence statements."""

from fractions import Fraction

import sympy as sp

from pbaexact._posterior import rule
from verification import replay
from verification.logic.claims import Steps, claim
from verification.logic.domains import Range
from verification.logic.evidence import exact, identity, inequality, prose, twin
from verification.model import HALF, NOISE, Pair, p, q, r


@claim(
    "G1",
    "Search.interval",
    "if each flip has a chance of at most p, then f_0(θ)/f_n(θ) is a supermartingale, "
    "so {f_n/f_0 > α} ever misses θ with a chance of at most α",
    "holds",
)
def interval() -> Steps:
    for side, (place, answers) in enumerate((("at or below", (1, 0)), ("above", (0, 1)))):
        growth = Pair(*(1 / rule.factors(answer, p)[side] for answer in answers))
        shrinks = growth.mean(r) <= 1
        yield inequality(f"θ {place} the query", shrinks, (NOISE, Range(r, 0, p, "[]")))
        yield identity("with equality at r = p", growth.mean(), 1)
        yield twin(inequality("for r up to 1.01p", shrinks, (NOISE, Range(r, 0, 101 * p / 100))))
    at_query = replay.search([1]).posterior.pdf(Fraction(1, 2))
    favoured = (2 * q).subs(replay.AT_TENTH)
    yield exact(
        "a root at the query itself is favoured by its true answer", at_query, "==", favoured
    )
    yield prose(
        "Ville's inequality: a non-negative supermartingale from 1 ever reaches 1/α with a chance "
        "of at most α. The interval contains the set. At p = 0, f(θ) doubles at every answer."
    )

    def ever_missed(answers: tuple[int, ...]) -> bool:
        intervals = (replay.search(answers[:n]).interval("4/5") for n in range(len(answers) + 1))
        return any(not low <= Fraction(1, 3) <= high for low, high in intervals)

    missed = replay.mean(ever_missed, "1/3", 6)
    yield exact(
        "θ = 1/3, α = 1/5: the chance of a miss within 6 answers", missed, "<=", Fraction(1, 5)
    )


@claim(
    "G2",
    "bisect",
    "if each flip has a chance of at most 1/2, then confirmation accepts a bracket that misses "
    "the root with a chance of at most α, over all attempts",
    "holds",
)
def confirmation() -> Steps:
    # At an end on the wrong side of the root, the expected answer is a flip.
    favoured, disfavoured = rule.factors(1, p)
    growth, noise = Pair(correct=disfavoured, wrong=favoured), Range(p, 0, HALF, "[)")
    yield inequality("the ratio stays non-negative", sp.And(*(f >= 0 for f in growth)), (noise,))
    shrinks = growth.mean(r) <= 1
    yield inequality(
        "at a wrong end it is a supermartingale", shrinks, (noise, Range(r, 0, HALF, "[]"))
    )
    yield prose("Ville's inequality: at attempt k it reaches 2^k/α with a chance of at most α/2^k.")
    left, right, root, alpha = sp.symbols("left right θ α", real=True)
    yield inequality(
        "a bracket has one wrong end at most, and both ends must pass",
        sp.Or(root > left, root <= right),
        (Range(left, 0, 1, "[]"), Range(right, left, 1, "[]")),
    )
    k = sp.Symbol("k", integer=True)
    yield identity(
        "the attempts' chances sum to α", sp.summation(alpha / 2**k, (k, 1, sp.oo)), alpha
    )
    yield prose("A union bound over the attempts. Each bracket is fixed before its test begins.")
    yield twin(inequality("for r up to 0.51", shrinks, (noise, Range(r, 0, sp.Rational(51, 100)))))


CLAIMS = (interval, confirmation)
