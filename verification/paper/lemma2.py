"""Lemma 2: the root is 0, so a1 = 0 and every correct answer is 1."""

import sympy as sp

from pbaexact.verification import (
    Range,
    Steps,
    cites,
    claim,
    counterexample,
    identity,
    inequality,
    prose,
    replay,
    twin,
)
from pbaexact.verification.model import (
    BY_T,
    BY_Y,
    CAPACITY,
    CASE_2,
    CASE_3,
    HALF,
    NOISE,
    Y_DOMAIN,
    Pair,
    a1,
    a3,
    d,
    p,
    q,
    t,
)

# The lemma's Cases 1 and 2 are the Cases 2 and 3 of Proposition 1.
_BELOW_DELTA = (NOISE, Range(a3, 0, HALF))
_ABOVE_DELTA = (NOISE, Range(a3, HALF, 1, "[)"))


@claim("L2a", "Lemma 2, Case 1", "E ln(a3'/a3) = q·ln 2p + p·ln 2q < 0", "holds")
def query_below_delta() -> Steps:
    growth = CASE_2.growth("a3").at({a1: 0})
    yield identity("a correct answer gives 2p·a3", growth.correct, 2 * p)
    yield identity("a wrong answer gives 2q·a3", growth.wrong, 2 * q)
    drift = growth.mean_log()
    yield identity(
        "so the drift is as printed", drift, q * sp.log(2 * p) + p * sp.log(2 * q), _BELOW_DELTA
    )
    yield identity(
        "it is the sum of ln 4pq and −(ln 2 − H(p))",
        drift,
        sp.log(4 * p * q) - CAPACITY,
        _BELOW_DELTA,
    )
    yield inequality("the first term is negative", 4 * p * q < 1, (NOISE,))
    yield cites("so is the second", "C3d")
    yield twin(identity("the drift is −ln 2 + H(p)", drift, -CAPACITY, _BELOW_DELTA))


@claim(
    "L2b",
    "Lemma 2, Case 2",
    "the correct answer is 0, and gives a3' = 1 − 2q·a3",
    "misprint",
    "the correct answer is 1, and gives 1 − 2q(1 − a3); E a3'/a3 = 1 − d²(1 − a3)/a3",
)
def query_above_delta() -> Steps:
    point = {**replay.AT_TENTH, a3: sp.Rational(3, 4)}
    printed = Pair(1 - 2 * q * a3, 1 - 2 * p * a3)
    for answer in (0, 1):
        after = replay.masses([answer], "0", "1/4").a3
        yield counterexample(
            f"at δ = 1/4, the answer {answer} gives a3' = {{left}}, not {{right}}",
            after,
            "==",
            printed.correct.subs(point),
        )
    printed_mean = 1 - a3 / (1 - a3) * d**2
    yield identity("the printed algebra is consistent", printed.over(1 - a3).mean(), printed_mean)
    yield counterexample(
        "the printed mean is {left} there, so its logarithm is undefined",
        printed_mean.subs(point),
        ">",
        0,
    )

    true = CASE_3.next("a3").at({a1: 0})
    yield identity(
        "in truth, a correct answer gives 1 − 2q(1 − a3)", true.correct, 1 - 2 * q * (1 - a3)
    )
    yield identity("a wrong answer gives 1 − 2p(1 − a3)", true.wrong, 1 - 2 * p * (1 - a3))
    mean = true.over(a3).mean()
    yield identity(
        "the mean is the printed one with 1 − a3 for a3", mean, printed_mean.subs(a3, 1 - a3)
    )
    yield inequality("it lies in (0, 1)", sp.And(mean > 0, mean < 1), _ABOVE_DELTA)
    yield prose("Jensen's inequality: E ln(a3'/a3) ≤ ln E a3'/a3 < 0.")
    drift = CASE_3.growth("a2").at({a1: 0}).mean_log()
    yield identity("the drift of ln a2 is as printed", drift, CAPACITY, _ABOVE_DELTA)
    yield twin(identity("the mean as printed", mean, printed_mean))


@claim(
    "L2c",
    "Lemma 2",
    "E a3 ≤ exp(−Cn) after n answers, with C of p alone",
    "false",
    "E a3 ≤ √((1 − δ)/δ)·(1 − d²/8)ⁿ",
)
def decay() -> Steps:
    least = min(replay.masses(ys, "0", "1/1000").a3 for ys in replay.strings(10))
    yield counterexample(
        "at δ = 1/1000, any 10 answers leave a3 at {left} or more, which is above 1/2",
        least,
        "<=",
        HALF,
    )
    growth = CASE_3.growth("a2").at({a1: 0})
    yield inequality(
        "for any n: a2 grows by 2q at most, so a3 stays above 1/2 if δ < (2q)⁻ⁿ/2",
        sp.And(growth.correct <= 2 * q, growth.wrong <= 2 * q),
        _ABOVE_DELTA,
    )
    bound = 1 - d**2 / 8
    yield inequality("above δ, E √(M'/M) ≤ 1 − d²/8", BY_Y.mean_root() <= bound, Y_DOMAIN)
    yield cites("below δ, that mean is convex in t, and −1 ≤ t ≤ 0 since a1 = 0", "A0")
    for end in (-1, 0):
        yield inequality(
            f"the same bound holds at the end t = {end}",
            BY_T.at({t: end}).mean_root() <= bound,
            (NOISE,),
        )
    yield inequality("a3 ≤ √M", a3**2 <= a3 / (1 - a3), (Range(a3, 0, 1),))
    yield prose(
        "Induction from M_0 = (1 − δ)/δ. The chances of a query above δ then have a finite sum, "
        "so the mean number of crossings is bounded, where the printed proof needs ηn."
    )
    yield twin(inequality("with d²/7 for d²/8", BY_Y.mean_root() <= 1 - d**2 / 7, Y_DOMAIN))
