"""Proposition 1, Step 1: how one answer changes M = a3/a2, in each of three cases.

These claims use the paper's own symbols. Each named quantity is computed by the library's rule, and
each other formula is as the paper prints it.
"""

from itertools import pairwise

import sympy as sp

from pbaexact.verification import (
    Range,
    Steps,
    cites,
    counterexample,
    identity,
    inequality,
    named,
    twin,
)
from pbaexact.verification.model import (
    CASE_1,
    CASE_2,
    CASE_3,
    ENTROPY,
    HALF,
    NOISE,
    Pair,
    a1,
    a3,
    claim_with_notation,
    epsilon,
    h,
    p,
    x,
)
from pbaexact.verification.statements import Expr

q1, q3 = sp.symbols("q1 q3", real=True)
q2 = named("q2", 1 - q1 - q3)
# By Lemma 1, these are the states of Case 2.
BETWEEN = (NOISE, Range(q1, 0, HALF), Range(q3, 0, HALF))
ABOVE = (NOISE, Range(a3, HALF, 1))
H_DOMAIN = (NOISE, Range(x, HALF, 1, "[]"))
ENTROPY_OF_P = named("H(p)", ENTROPY)
SLOPE = named("h'(x)", sp.factor(h.diff(x)))
# These are the two arguments of h's logarithms, times x.
U = named("U", 1 - 2 * ((1 - p) * (1 - x)))
W = named("W", 1 - 2 * p * (1 - x))


def named_ratios(ratios: Pair) -> Pair:
    return Pair(named("R_c", ratios.correct), named("R_w", ratios.wrong))


def in_case_2(pair: Pair) -> Pair:
    return pair.at({a1: q1, a3: q3})


def printed_ratios_of_case_2() -> Pair:
    correct = 2 * p * q2 / (1 - 2 * q1 * (1 - p) - 2 * p * q3)
    wrong = 2 * q2 * (1 - p) / (1 - 2 * p * q1 - 2 * q3 * (1 - p))
    return Pair(correct, wrong)


@claim_with_notation("C1", "Prop. 1, Case 1", "a query below θ leaves M unchanged")
def case_1() -> Steps:
    for name in ("a2", "a3"):
        growth = CASE_1.growth(name)
        yield identity(
            f"a correct answer multiplies {name} by 2q", growth.correct, 2 * (1 - p), NOISE
        )
        yield identity(f"a wrong answer multiplies {name} by 2p", growth.wrong, 2 * p)
    for answer, ratio in CASE_1.growth("ratio")._asdict().items():
        yield identity(f"so a {answer} answer has M'/M = 1", ratio, 1)
    yield twin(identity("a3 keeps its mean", CASE_1.growth("a3").mean(), 1))


@claim_with_notation(
    "C2a",
    "Prop. 1, Case 2",
    "M'/M is as printed: in (p/(1 − p), 1) after a correct answer, and in (1, (1 − p)/p) after a "
    "wrong one",
)
def case_2_ratios() -> Steps:
    below, above = in_case_2(CASE_2.next("a1")), in_case_2(CASE_2.next("a3"))
    yield identity(
        "the query is in I_2, so the correct answer is 1. By the update rule of Section 2.1, it "
        "turns q1 into 2(1 − p)q1",
        below.correct,
        2 * q1 * (1 - p),
        BETWEEN,
    )
    yield identity("it turns q3 into 2p·q3", above.correct, 2 * p * q3)
    correct, wrong = named_ratios(in_case_2(CASE_2.growth("ratio")))
    printed = printed_ratios_of_case_2()
    yield identity(
        "the middle mass is what remains of 1. So R_c, which is M'/M after a correct answer, is "
        "as in the first display of Case 2",
        correct,
        printed.correct,
        BETWEEN,
    )
    yield identity(
        "a wrong answer swaps p and 1 − p. So R_w, which is M'/M then, is as in the second display",
        wrong,
        printed.wrong,
        BETWEEN,
    )
    for name, ratio, low, high in (
        ("R_c", correct, p / (1 - p), 1),
        ("R_w", wrong, 1, (1 - p) / p),
    ):
        yield inequality(f"{name} is above the low end of its printed range", ratio > low, BETWEEN)
        yield inequality("it is below the high end", ratio < high, BETWEEN)
    swapped = 2 * p * q2 / (1 - 2 * p * q1 - 2 * q3 * (1 - p))
    yield twin(
        identity("R_c with p and 1 − p swapped in the denominator", correct, swapped, BETWEEN)
    )
    yield twin(inequality("R_c is at least 2p", correct >= 2 * p, BETWEEN))


@claim_with_notation(
    "C2b",
    "Prop. 1, Case 2",
    "E M'/M < 1; if q1, q3 ≤ (1 − ε)/2, then E M'/M ≤ 1 − (1 − 2p)²ε² and "
    "E ln(M'/M) ≤ −(1 − 2p)²ε²",
)
def case_2_mean() -> Steps:
    ratios = in_case_2(CASE_2.growth("ratio"))
    mean = named("E(M'/M)", ratios.mean())
    shift, gap = (1 - 2 * p) * (q1 - q3), q1 - q3
    bottom = q2**2 - (1 - 2 * p) ** 2 * gap**2
    lines = (
        printed_ratios_of_case_2().mean(),
        2 * p * q2 * (1 - p) / (q2 - shift) + 2 * p * q2 * (1 - p) / (q2 + shift),
        4 * p * q2**2 * (1 - p) / bottom,
        1 - (1 - 2 * p) ** 2 * (q2**2 - gap**2) / bottom,
    )
    reasons = (
        "an answer is correct with chance 1 − p. The library's update rule gives line 1 of the "
        "paper's chain for the mean",
        "line 2 follows, since q1 + q2 + q3 = 1",
        "line 3 follows, on a common denominator",
        "line 4 follows, since 4p(1 − p) = 1 − (1 − 2p)²",
    )
    for reason, (before, line) in zip(reasons, pairwise((mean, *lines)), strict=True):
        yield identity(reason, before, line, BETWEEN)
    yield inequality(
        "by Lemma 1 (2), q1 and q3 are below 1/2. So the numerator of line 4 is positive",
        q2**2 - gap**2 > 0,
        BETWEEN[1:],
    )
    yield inequality("so is its denominator", bottom > 0, BETWEEN)
    yield inequality("hence line 5", mean < 1, BETWEEN)

    margin, largest = Range(epsilon, 0, HALF), (1 - epsilon) / 2
    balanced = (margin, Range(q1, 0, largest, "(]"), Range(q3, 0, largest, "(]"))
    yield identity(
        "now let q1, q3 ≤ (1 − ε)/2. The numerator is a product of two factors, each at least ε",
        q2**2 - gap**2,
        (1 - 2 * q1) * (1 - 2 * q3),
    )
    yield inequality("the denominator is below 1, since q2 is", q2 < 1, BETWEEN[1:])
    bound = 1 - (1 - 2 * p) ** 2 * epsilon**2
    yield inequality(
        "so the fraction in line 4 is at least (1 − 2p)²ε²", mean <= bound, (NOISE, *balanced)
    )
    yield from jensen()
    yield inequality(
        "at x = (1 − 2p)²ε², this gives the bound on E ln(M'/M)",
        sp.log(1 - x) <= -x,
        Range(x, 0, 1),
    )
    yield twin(identity("line 3 with 2 for 4", mean, lines[2] / 2, BETWEEN))
    unsquared = mean <= 1 - (1 - 2 * p) * epsilon**2
    yield twin(inequality("the bound with 1 − 2p for its square", unsquared, (NOISE, *balanced)))


def jensen() -> Steps:
    ratios = Pair(*sp.symbols("u w", real=True))
    yield inequality(
        "Jensen's inequality for two values u and w of M'/M shows that E ln(M'/M) ≤ ln E M'/M",
        ratios.mean_log() <= sp.log(ratios.mean()),
        (NOISE, Range(ratios.correct, 0), Range(ratios.wrong, 0)),
    )


@claim_with_notation(
    "C3a",
    "Prop. 1, Case 3",
    "M'/M is as printed: in (p/(1 − p), 1/(2(1 − p))) after a correct answer, and in "
    "(1/(2p), (1 − p)/p) after a wrong one",
)
def case_3_ratios() -> Steps:
    yield identity(
        "the query is in I_3, so the correct answer is 1. By the update rule of Section 2.1, it "
        "multiplies a2, and all of 1 − a3, by 2(1 − p)",
        CASE_3.growth("a2").correct,
        2 * (1 - p),
        NOISE,
    )
    correct, wrong = named_ratios(CASE_3.growth("ratio"))
    yield identity(
        "so R_c, which is M'/M after a correct answer, is as in the first display of Case 3",
        correct,
        (1 - 2 * ((1 - p) * (1 - a3))) / (2 * a3 * (1 - p)),
        ABOVE,
    )
    yield identity(
        "R_w, which is M'/M after a wrong answer, is as in the second display",
        wrong,
        (1 - 2 * p * (1 - a3)) / (2 * p * a3),
        ABOVE,
    )
    yield inequality(
        "the query is the median, so a3 > 1/2 if it is above δ. Then R_c is above the low end of "
        "its printed range",
        correct > p / (1 - p),
        ABOVE,
    )
    yield inequality("it is below the high end", correct < 1 / (2 * (1 - p)), ABOVE)
    yield inequality("R_w is above the low end of its range", wrong > 1 / (2 * p), ABOVE)
    yield inequality("it is below the high end", wrong < (1 - p) / p, ABOVE)
    yield twin(inequality("R_c is below 1/2", correct < HALF, ABOVE))


def printed_slope(power: int) -> Expr:
    return 2 * (1 - p) ** power / U + 2 * p**power / W - 1 / x


@claim_with_notation("C3b", "Prop. 1, Case 3", "h'(x) is as printed, and is positive")
def case_3_slope() -> Steps:
    yield inequality(
        "the paper's h(x) is (1 − p)·ln(U/x) + p·ln(W/x), and its x is a3. It is defined",
        sp.And(U > 0, W > 0),
        H_DOMAIN,
    )
    yield identity("its derivative is as printed", SLOPE, printed_slope(2), H_DOMAIN)
    yield identity(
        "on a common denominator, the terms in x cancel",
        printed_slope(2),
        (1 - 2 * p) ** 2 / (x * U * W),
        H_DOMAIN,
    )
    yield inequality("so it is positive", SLOPE > 0, H_DOMAIN)
    yield twin(identity("h'(x) without its squares", SLOPE, printed_slope(1), H_DOMAIN))


@claim_with_notation(
    "C3c",
    "Prop. 1, Case 3",
    "h'(x) > 0 ⟺ 2(1 − p)²x + 2p²x > U·W, where U = 1 − 2(1 − p)(1 − x) and W = 1 − 2p(1 − x)",
    "misprint",
    "the left side is 2(1 − p)²x·W + 2p²x·U; the later lines are right",
)
def case_3_chain() -> Steps:
    cleared = SLOPE * x * U * W
    printed = 2 * x * (1 - p) ** 2 + 2 * p**2 * x - U * W
    point = {p: sp.Rational(1, 10), x: sp.Rational(3, 4)}
    yield counterexample(
        "line 1 of the paper's four equivalences should be h'(x) > 0, times x·U·W. At x = 3/4 its "
        "sides differ by {left}, but x·U·W·h'(x) is {right}",
        printed.subs(point),
        "==",
        cleared.subs(point),
    )
    yield identity(
        "with the missing factors W and U, its sides differ by just that",
        2 * x * W * (1 - p) ** 2 + 2 * p**2 * x * U - U * W,
        cleared,
        H_DOMAIN,
    )
    second = (2 - 4 * p + 4 * p**2) * x - (1 - 2 * (1 - x) + 4 * p * (1 - p) * (1 - x))
    third = 2 * x - (2 * x - 1 + 4 * p * (1 - p))
    yield identity("so do the sides of line 2", second, cleared, H_DOMAIN)
    yield identity("so do those of lines 3 and 4", third, cleared, H_DOMAIN)
    yield inequality("line 4 is true", 4 * p * (1 - p) < 1, NOISE)
    yield twin(identity("line 2 is the printed line 1, expanded", second, printed, H_DOMAIN))


@claim_with_notation("C3d", "Prop. 1, Case 3", "E ln(M'/M) ≤ −ln 2 + H(p) < 0")
def case_3_drift() -> Steps:
    drift = named("E ln(M'/M)", CASE_3.growth("ratio").mean_log())
    h_at_a3, states = named("h(a3)", h.subs(x, a3)), (NOISE, Range(a3, HALF, 1, "[)"))
    printed = h_at_a3 - sp.log(2) + ENTROPY_OF_P
    yield identity(
        "the mean of the logarithms of R_c and R_w is as printed", drift, printed, states
    )
    yield cites("h rises on [1/2, 1]", "C3b")
    yield identity("so h(a3) is at most h(1), which is 0", h.subs(x, 1), 0)
    capacity = sp.log(2) - ENTROPY_OF_P
    yield identity("ln 2 − H(p) is 0 at p = 1/2", capacity.subs(p, HALF), 0)
    slope = sp.log(p / (1 - p))
    yield identity("its derivative is ln(p/(1 − p))", capacity.diff(p), slope, NOISE)
    yield inequality("that is negative", p / (1 - p) < 1, NOISE)
    yield inequality("so ln 2 − H(p) is positive", capacity > 0, NOISE)
    yield twin(identity("the drift with −H(p)", drift, printed - 2 * ENTROPY_OF_P, states))
