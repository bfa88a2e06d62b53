"""Proposition 2: how often the queries cross the root.

The corrections count a query at θ as above it, since its correct answer is 1.
"""

import sympy as sp

from pbaexact.verification import (
    Range,
    Steps,
    cites,
    counterexample,
    exact,
    identity,
    inequality,
    prose,
    replay,
    twin,
)
from pbaexact.verification.model import (
    CAPACITY,
    CASE_1,
    CASE_2,
    CASE_3,
    HALF,
    NOISE,
    ROOT_BELOW,
    a1,
    claim_with_notation,
    h,
    p,
    q,
    x,
)


@claim_with_notation(
    "P2a",
    "Prop. 2, Cases 1–3",
    "the log mass on the root's side of the query drifts by ln 2 − H(p), the other by less than 0",
)
def drifts() -> Steps:
    sides = (
        ("Case 1", CASE_1.tail_growth(), CASE_1.growth("a1"), a1, CASE_1.interior),
        ("Case 2", CASE_3.growth("a1"), CASE_3.tail_growth(), 1 - a1, ROOT_BELOW),
        ("Case 3", CASE_2.growth("a1"), CASE_2.tail_growth(), 1 - a1, ROOT_BELOW),
    )
    for name, smaller, larger, mass, domain in sides:
        for label, factor, small, large in zip(
            smaller._fields, (2 * q, 2 * p), smaller, larger, strict=True
        ):
            yield identity(
                f"{name}, {label} answer: the smaller of a1 and 1 − a1 grows as printed",
                small,
                factor,
            )
            yield identity("so does the larger", large, (1 - factor * (1 - mass)) / mass)
        yield identity("the smaller drifts by ln 2 − H(p)", smaller.mean_log(), CAPACITY, domain)
        yield identity(
            "the larger drifts by h of itself", larger.mean_log(), h.subs(x, mass), domain
        )
    yield cites("h < 0 below 1, and ln 2 − H(p) > 0", "C3b", "C3d")
    yield prose("A query at θ itself has the correct answer 1, so it belongs to Case 3, not 1.")
    yield twin(identity("the drift negated", CASE_2.growth("a1").mean_log(), -CAPACITY, ROOT_BELOW))


@claim_with_notation(
    "P2b",
    "Prop. 2, Eq. 6",
    "between crossings, a1 ≥ exp(ΣV)/(2p) and 1 − a1 ≤ 2q·exp(−ΣV)",
    "misprint",
    "each is its start times exp(ΣV), and starts at p or more after a crossing",
)
def random_walk() -> Steps:
    yield counterexample(
        "at θ = 1/3, a1 crosses to {left} after one correct answer, but the printed lower bound "
        "is {right}",
        replay.masses([1], "1/3").a1,
        ">=",
        (2 * q / (2 * p)).subs(replay.AT_TENTH),
    )
    answers = [1, 0, 0, 0]
    up, down = replay.crossings(answers, "49/100")
    yield counterexample(
        "at θ = 49/100, a1 crosses back after three correct answers, to 1 − a1 = {left}, but the "
        "printed upper bound is {right}",
        1 - replay.masses(answers, "49/100").a1,
        "<=",
        (2 * q * (2 * q) ** (up - down)).subs(replay.AT_TENTH),
    )
    for rising, falling in zip(CASE_2.growth("a1"), CASE_1.tail_growth(), strict=True):
        yield identity(
            "a1 below 1/2 and 1 − a1 above it take the same step exp(V)", rising, falling
        )
    yield cites("V is ln 2q or ln 2p, and the start is p or more", "P2a", "S2a")
    yield twin(
        identity(
            "they take opposite steps",
            CASE_1.tail_growth().correct,
            1 / CASE_2.growth("a1").correct,
        )
    )


@claim_with_notation(
    "P2c",
    "Prop. 2",
    "the times Z_i between crossings are IID",
    "false",
    "after the first, each has a mean of at most ln(q/p)/(ln 2 − H(p)), given the past",
)
def waiting_times() -> Steps:
    def crosses_at_every_step(n: int) -> sp.Expr:
        return replay.mean(lambda ys: len(replay.crossings(ys, "1/3")) == n, "1/3", n)

    first, four = crosses_at_every_step(1), crosses_at_every_step(4)
    yield exact("at θ = 1/3, Z1 = … = Z4 = 1 has chance {left}", four, ">", 0)
    yield counterexample(
        "given that, Z5 = 1 has chance {left}, while Z1 = 1 has chance {right}",
        crosses_at_every_step(5) / four,
        "==",
        first,
    )
    landed = (NOISE, Range(a1, p, HALF, "[]"))
    grown = CASE_2.next("a1").correct
    yield inequality("the smaller mass, from p or more, stops at q or less", grown <= q, landed)
    yield cites("its logarithm is a random walk with drift ln 2 − H(p)", "P2a", "P2b")
    yield prose("Wald's identity bounds the mean time that the walk takes.")
    yield twin(inequality("it stops below q", grown < q, landed))


@claim_with_notation(
    "P2d",
    "Prop. 2",
    "E T ≥ ηn crossings, with η of p alone",
    "false",
    "E T ≥ (n(ln 2 − H(p)) + ln(2·min(θ, 1 − θ)))/ln(q/p)",
)
def crossing_count() -> Steps:
    largest = max(replay.masses(ys, "1/1000").a1 for n in range(11) for ys in replay.strings(n))
    yield counterexample(
        "at θ = 1/1000, no 10 answers take a1 above {left}, so T = 0 at n = 10", largest, ">=", HALF
    )
    yield cites("m = min(a1, 1 − a1) is multiplied by exp(V), with E V = ln 2 − H(p)", "P2a")
    grown = CASE_2.next("a1").correct
    yield inequality(
        "but a crossing turns m into 1 − m, which costs a factor p/q at worst",
        1 - grown >= p / q * grown,
        ROOT_BELOW,
    )
    yield prose("Sum: ln(1/2) ≥ ln m_n ≥ ln m_0 + ΣV − T·ln(q/p). Then take expectations.")
    yield twin(inequality("a factor 2p at worst", 1 - grown >= 2 * p * grown, ROOT_BELOW))
