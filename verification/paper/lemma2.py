"""Lemma 2: the root is 0, so a1 = 0 and every correct answer is 1.

The lemma's Cases 1 and 2 are the Cases 2 and 3 of Proposition 1.
"""

import sympy as sp

from pbaexact.verification import (
    Range,
    Steps,
    cites,
    counterexample,
    identity,
    inequality,
    named,
    prose,
    replay,
    twin,
)
from pbaexact.verification.model import (
    BY_T,
    BY_Y,
    CASE_2,
    CASE_3,
    ENTROPY,
    HALF,
    NOISE,
    Y_DOMAIN,
    Pair,
    a1,
    a3,
    claim_with_notation,
    d,
    p,
    q,
    t,
)

ABOVE_DELTA = (NOISE, Range(a3, HALF, 1, "[)"))
CAPACITY = sp.log(2) - named("H(p)", ENTROPY)
SETTING = "in Lemma 2 the root is θ = 0. So a1 = 0, and the correct answer to every query is 1."


@claim_with_notation(
    "L2a", "Lemma 2, Case 1", "at θ = 0, E ln(a3'/a3) = (1 − p)·ln(2p) + p·ln(2(1 − p)) < 0"
)
def query_below_delta() -> Steps:
    growth = CASE_2.growth("a3").at({a1: 0})
    yield identity(
        f"{SETTING} The query is in I_2, so all of a3 lies above it. By the update rule of "
        "Section 2.1, a correct answer multiplies a3 by 2p",
        growth.correct,
        2 * p,
    )
    yield identity("a wrong answer multiplies it by 2(1 − p)", growth.wrong, 2 * (1 - p), NOISE)
    drift = named("E ln(a3'/a3)", growth.mean_log())
    printed = (1 - p) * sp.log(2 * p) + p * sp.log(2 * (1 - p))
    yield identity("so the drift is as printed", drift, printed, NOISE)
    yield identity("it is a sum of two terms", drift, sp.log(4 * p * (1 - p)) - CAPACITY, NOISE)
    yield inequality("the logarithm is negative", 4 * p * (1 - p) < 1, NOISE)
    yield cites("so is H(p) − ln 2", "C3d")
    yield twin(identity("the drift is H(p) − ln 2", drift, -CAPACITY, NOISE))


@claim_with_notation(
    "L2b",
    "Lemma 2, Case 2",
    "at θ = 0, the correct answer is 0, and gives a3' = 1 − 2(1 − p)a3",
    "misprint",
    "the correct answer is 1, and gives 1 − 2(1 − p)(1 − a3); E a3'/a3 = 1 − (1 − 2p)²(1 − a3)/a3",
)
def query_above_delta() -> Steps:
    point = {**replay.AT_TENTH, a3: sp.Rational(3, 4)}
    printed = Pair(1 - 2 * a3 * (1 - p), 1 - 2 * p * a3)
    yield counterexample(
        f"{SETTING} Take δ = 1/4, so that a3 = 3/4 and the first query is in I_3. The correct "
        "answer gives a3' = {left}, but the printed formula gives {right}",
        replay.masses([1], "0", "1/4").a3,
        "==",
        printed.correct.subs(point),
    )
    yield counterexample(
        "the answer 0, which the paper calls correct, does not fit either: it gives {left}",
        replay.masses([0], "0", "1/4").a3,
        "==",
        printed.correct.subs(point),
    )

    after = CASE_3.next("a3").at({a1: 0})
    yield identity(
        "in truth, the mass 1 − a3 lies below the query, and a correct answer multiplies that by "
        "2(1 − p), as in Case 3 of Proposition 1",
        named("a3' if correct", after.correct),
        1 - 2 * ((1 - p) * (1 - a3)),
    )
    yield identity(
        "a wrong answer multiplies it by 2p",
        named("a3' if wrong", after.wrong),
        1 - 2 * p * (1 - a3),
    )
    growth = after.over(a3)
    mean = named("E(a3'/a3)", growth.mean())
    printed_mean = 1 - (1 - 2 * p) ** 2 * a3 / (1 - a3)
    yield identity(
        "so the mean is the one in the paper's display, with a3 and 1 − a3 exchanged",
        mean,
        printed_mean.subs(a3, 1 - a3),
        ABOVE_DELTA,
    )
    yield inequality("it is below 1", mean < 1, ABOVE_DELTA)
    drift = named("E ln(a3'/a3)", growth.mean_log())
    yield inequality("so the paper's conclusion stands", drift < 0, ABOVE_DELTA)
    between = named("E ln(a2'/a2)", CASE_3.growth("a2").at({a1: 0}).mean_log())
    yield identity("so does the last display of its proof", between, CAPACITY, NOISE)
    yield twin(identity("the mean as printed", mean, printed_mean, ABOVE_DELTA))


@claim_with_notation(
    "L2c",
    "Lemma 2",
    "at θ = 0, E a3 ≤ exp(−Cn) after n answers, with C of p alone",
    "false",
    "E a3 ≤ √((1 − δ)/δ)·(1 − (1 − 2p)²/8)ⁿ",
    consequence="Theorem 1 uses it at δ = 1/K, which falls with n, so the dependence on δ matters",
)
def decay() -> Steps:
    least = min(replay.masses(answers, "0", "1/1000").a3 for answers in replay.strings(10))
    yield counterexample(
        "at δ = 1/1000, any 10 answers leave a3 at {left} or more, which is above 1/2",
        least,
        "<=",
        HALF,
    )
    growth = CASE_3.growth("a2").at({a1: 0})
    yield inequality(
        "the same happens at every n. A correct answer multiplies a2 = 1 − a3 by 2(1 − p), and a "
        "wrong one by less. So a3 stays above 1/2 for n answers if δ < (2(1 − p))⁻ⁿ/2",
        growth.wrong < 2 * q,
        NOISE,
    )
    bound = 1 - d**2 / 8
    yield inequality(
        "for the correction, follow √M, where M = a3/a2. With the query in I_3, and "
        "y = (1 − a3)/a3, the mean of √(M'/M) is at most 1 − (1 − 2p)²/8",
        BY_Y.mean_root() <= bound,
        Y_DOMAIN,
    )
    yield cites("with the query in I_2, that mean is convex in t = −a3/a2, and −1 ≤ t ≤ 0", "A0")
    for end in (-1, 0):
        yield inequality(
            f"the same bound holds at the end t = {end}".replace("-", "−"),
            BY_T.at({t: end}).mean_root() <= bound,
            NOISE,
        )
    yield inequality("a3 is at most √M", a3 <= sp.sqrt(a3 / (1 - a3)), Range(a3, 0, 1))
    yield prose("Induction on n, from M_0 = (1 − δ)/δ, gives the correction.")
    yield twin(inequality("with 7 for 8", BY_Y.mean_root() <= 1 - d**2 / 7, Y_DOMAIN))
