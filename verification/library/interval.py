"""The supermartingale behind `Search.interval`."""

from fractions import Fraction

from pbaexact._exact import rule
from pbaexact.verification import (
    Range,
    Steps,
    exact,
    identity,
    inequality,
    prose,
    replay,
    twin,
)
from pbaexact.verification.model import NOISE, Pair, claim_with_notation, p, q, r


@claim_with_notation(
    "G1",
    "Search.interval",
    "if each flip has a chance of at most p, then f_0(θ)/f_n(θ) is a supermartingale, "
    "so {f_n/f_0 > α} ever misses θ with a chance of at most α",
)
def interval() -> Steps:
    for side, (place, answers) in enumerate((("at or below", (1, 0)), ("above", (0, 1)))):
        growth = Pair(*(1 / rule.factors(answer, p)[side] for answer in answers))
        shrinks = growth.mean(r) <= 1
        yield inequality(
            f"for θ {place} the query, the mean factor is at most 1",
            shrinks,
            (NOISE, Range(r, 0, p, "[]")),
        )
        yield identity("it is exactly 1 at r = p", growth.mean(), 1)
        yield twin(inequality("for r up to 1.01p", shrinks, (NOISE, Range(r, 0, 101 * p / 100))))
    at_query = replay.search([1]).posterior.pdf(Fraction(1, 2))
    favoured = (2 * q).subs(replay.AT_TENTH)
    yield exact(
        "the true answer gives a root at the query itself the density 2q = {left}",
        at_query,
        "==",
        favoured,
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
        "for θ = 1/3 and α = 1/5, the library misses within 6 answers with chance {left}",
        missed,
        "<=",
        Fraction(1, 5),
    )
