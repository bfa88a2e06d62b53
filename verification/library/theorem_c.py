"""The limits of Theorem B: no convergence above p*, and a noise at which the rate is lower."""

from collections import Counter

import sympy as sp

from pbaexact._exact import rule
from pbaexact.verification import Range, Steps, exact, identity, inequality, prose, twin
from pbaexact.verification.model import (
    CASE_1,
    CASE_2,
    CASE_3,
    HALF,
    LOG_ODDS,
    NOISE,
    RESONANT,
    THRESHOLD,
    a1,
    claim_with_notation,
    p,
    q,
    r,
)

_QUARTER = sp.Rational(1, 4)
_LONGEST_EXCURSION = 90  # answers; longer ones would lower the bound by little


@claim_with_notation(
    "Q5",
    "Theorem C",
    "if answers flip independently with a chance r > p*, then for every root, with probability 1, "
    "the queries stay a positive distance from θ from some step on",
)
def divergence() -> Steps:
    growth = CASE_2.growth("a1")
    for answer, below, above, factor in zip(
        growth._fields, growth, CASE_1.tail_growth(), (2 * q, 2 * p), strict=True
    ):
        yield identity(f"a {answer} answer multiplies a1 ≤ 1/2 by a fixed factor", below, factor)
        yield identity("it multiplies 1 − a1 ≤ 1/2 by the same factor", above, factor)
    drift = growth.mean_log(r)
    yield identity("the mean logarithm of the factor", drift, (THRESHOLD - r) * LOG_ODDS, (NOISE,))
    yield inequality("so that mean is negative above p*", LOG_ODDS > 0, (NOISE,))
    yield inequality(
        "a crossing of 1/2 only lowers m = min(a1, 1 − a1)",
        sp.Implies(growth.correct * a1 >= HALF, 1 - growth.correct * a1 <= growth.correct * a1),
        (NOISE, Range(a1, 0, HALF, "[]")),
    )
    yield prose(
        "So m_n ≤ m_0·F_n, where F_n is the product of n independent factors. By the strong law "
        "of large numbers F_n tends to 0. Hence m_n < 1/4 from some step N on, and F_n/F_N has a "
        "finite upper bound S."
    )
    stays = sp.And(*(factor * a1 < HALF for factor in growth))
    yield inequality("from m < 1/4 no answer crosses", stays, (NOISE, Range(a1, 0, _QUARTER, "[)")))
    for answer, between, below in zip(growth._fields, CASE_3.growth("a2"), growth, strict=True):
        yield identity(f"above δ, a {answer} answer multiplies a2 as it does a1", between, below)
    yield prose(
        "Say that a1 < 1/4 from N on; the other side is the mirror image. Choose δ > θ with "
        "a2 < 1/(4S) at step N. By induction a1 + a2 < 1/2 ever after, so every later query is "
        "above δ. By Fatou's lemma the mean error does not tend to 0 either."
    )
    yield twin(identity("the drift with 1/2 for p*", drift, (HALF - r) * LOG_ODDS, (NOISE,)))
    yield twin(inequality("no crossing from m < 0.26", stays, (NOISE, Range(a1, 0, 0.26))))


def _excursions() -> dict[int, int]:
    """By length, how many walks of steps +1 and −2 start at −2 and first reach 0 at the end."""
    walks, finished = Counter({-2: 1}), {}
    for length in range(1, _LONGEST_EXCURSION):
        following: Counter[int] = Counter()
        for level, count in walks.items():
            following.update({level + 1: count, level - 2: count})
        if count := following.pop(0, 0):
            finished[length] = count
        walks = following
    return finished


@claim_with_notation(
    "Q6",
    "error_bound",
    "at r = p = (3 − √5)/4, no bound on the mean error for every root has a rate above 62% of "
    "the Chernoff rate",
)
def resonance() -> Steps:
    up, down = CASE_1.tail_growth().at({p: RESONANT})
    yield identity("one wrong answer undoes two correct ones", up**2 * down, 1)
    after_tie = 1 - rule.updated_cdf(HALF, 1, RESONANT, left_of_query=True)
    yield identity(
        "take θ = 1/2; a correct answer at θ costs 1 − a1 as much as a wrong one below θ",
        after_tie,
        HALF * down,
    )
    yield prose(
        "So 1 − a1 = (2q)^k/2, where k walks from −2 by steps of +1 and −2. When it first reaches "
        "0, the query is θ again, and the density above θ is 1 again. Call that a round."
    )
    shortfall = HALF - rule.updated_cdf(HALF, 0, RESONANT, left_of_query=True)
    yield exact(
        "after any number of rounds, one flip moves the estimate by {left}",
        sp.radsimp(shortfall / rule.factors(0, RESONANT)[1]),
        ">",
        0,
    )

    def discounted(growth: sp.Expr) -> sp.Expr:
        # A round of 3(j + 1) answers has j wrong ones, and chance q³·(pq²)^j = q³/8^j.
        rounds = {(length + 1) // 3: count for length, count in _excursions().items()}
        total = sum(count * 8 * (growth / 8) ** thirds for thirds, count in rounds.items())
        return sp.expand(total * (1 - RESONANT) ** 3)

    growth = sp.Rational(111, 100)
    yield exact(
        f"over rounds of at most {_LONGEST_EXCURSION} answers, the sum of chance·1.11^(length/3) "
        "is {left}, which is above 1",
        discounted(growth),
        ">",
        1,
    )
    yield prose(
        "By the renewal equation, a round then ends at step 3k with a chance of at least "
        "1.11^−k times a constant, for every k."
    )
    third = sp.Rational(1, 3)
    chernoff = third * sp.log(third / RESONANT) + 2 * third * sp.log(2 * third / (1 - RESONANT))
    yield exact(
        "p* = 1/3 here, and the rate (ln 1.11)/3, as a share of the Chernoff rate, is {left}",
        sp.log(growth) / 3 / chernoff,
        "<",
        0.62,
    )
    yield twin(
        exact("with 1.1 for 1.11 the sum is {left}", discounted(sp.Rational(11, 10)), ">", 1)
    )
