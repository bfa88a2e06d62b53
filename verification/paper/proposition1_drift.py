"""Proposition 1, Step 1: how one answer changes M = a3/a2, in each of three cases."""

from itertools import pairwise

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
    CAPACITY,
    CASE_1,
    CASE_2,
    CASE_3,
    D0,
    D1,
    ENTROPY,
    H_DOMAIN,
    HALF,
    NOISE,
    a1,
    a2,
    a3,
    d,
    epsilon,
    h,
    p,
    q,
    x,
)


@claim("C1", "Prop. 1, Case 1", "a query below θ leaves M unchanged", "holds")
def case_1() -> Steps:
    for name in ("a2", "a3"):
        growth = CASE_1.growth(name)
        yield identity(f"a correct answer multiplies {name} by 2q", growth.correct, 2 * q)
        yield identity(f"a wrong answer multiplies {name} by 2p", growth.wrong, 2 * p)
    for answer, ratio in CASE_1.growth("ratio")._asdict().items():
        yield identity(f"so a {answer} answer has M'/M = 1", ratio, 1)
    yield twin(identity("a3 keeps its mean", CASE_1.growth("a3").mean(), 1))


@claim(
    "C2a",
    "Prop. 1, Case 2",
    "M'/M is as printed: in (p/q, 1) after a correct answer, in (1, q/p) after a wrong one",
    "holds",
)
def case_2_ratios() -> Steps:
    yield identity("a correct answer: a1' = 2q·a1", CASE_2.next("a1").correct, 2 * q * a1)
    yield identity("a correct answer: a3' = 2p·a3", CASE_2.next("a3").correct, 2 * p * a3)
    correct, wrong = CASE_2.growth("ratio")
    yield identity(
        "after a correct answer, M'/M is as printed",
        correct,
        2 * p * a2 / (1 - 2 * q * a1 - 2 * p * a3),
    )
    yield identity(
        "after a wrong answer, M'/M is as printed",
        wrong,
        2 * q * a2 / (1 - 2 * p * a1 - 2 * q * a3),
    )
    yield inequality(
        "the first lies in its printed range", sp.And(p / q < correct, correct < 1), CASE_2.interior
    )
    yield inequality("so does the second", sp.And(wrong > 1, wrong < q / p), CASE_2.interior)
    yield twin(
        identity("with p and q swapped", correct, 2 * p * a2 / (1 - 2 * p * a1 - 2 * q * a3))
    )
    yield twin(inequality("the first ratio is at least 2p", correct >= 2 * p, CASE_2.interior))


@claim(
    "C2b",
    "Prop. 1, Case 2",
    "E M'/M < 1; if a1, a3 ≤ (1 − ε)/2, then E M'/M ≤ 1 − d²ε² and E ln(M'/M) ≤ −d²ε²",
    "holds",
)
def case_2_mean() -> Steps:
    mean, gap = CASE_2.growth("ratio").mean(), a1 - a3
    bottom = a2**2 - d**2 * gap**2
    lines = (
        q * 2 * p * a2 / (1 - 2 * q * a1 - 2 * p * a3)
        + p * 2 * q * a2 / (1 - 2 * p * a1 - 2 * q * a3),
        2 * p * q * a2 / (a2 - d * gap) + 2 * p * q * a2 / (a2 + d * gap),
        4 * p * q * a2**2 / bottom,
        1 - d**2 * (a2**2 - gap**2) / bottom,
    )
    for number, (before, line) in enumerate(pairwise((mean, *lines)), 1):
        yield identity(f"line {number} of the printed chain for E M'/M follows", before, line)
    yield inequality("the denominator is positive", bottom > 0, CASE_2.interior)
    yield inequality("so E M'/M < 1, which is line 5", mean < 1, CASE_2.interior)

    margin, largest = Range(epsilon, 0, HALF), (1 - epsilon) / 2
    balanced = (NOISE, margin, Range(a1, 0, largest, "(]"), Range(a3, 0, largest, "(]"))
    bound = 1 - d**2 * epsilon**2
    yield inequality("if a1, a3 ≤ (1 − ε)/2, then E M'/M ≤ 1 − d²ε²", mean <= bound, balanced)
    yield inequality("the bound falls as ε grows", bound.diff(epsilon) < 0, (NOISE, margin))
    by_imbalance = 1 - d**2 * (1 - x) / (1 - d**2 * x)
    yield identity(
        "the mean depends on x = (a1 − a3)²/a2² alone", mean, by_imbalance.subs(x, gap**2 / a2**2)
    )
    unit = Range(x, 0, 1, "[)")
    yield inequality("it rises with x", by_imbalance.diff(x) > 0, (NOISE, unit))

    yield prose("Jensen's inequality: E ln(M'/M) ≤ ln E M'/M.")
    yield inequality("at x = d²ε², this gives the last bound", sp.log(1 - x) <= -x, (unit,))
    yield twin(identity("line 3 with 2pq", mean, 2 * p * q * a2**2 / bottom))
    yield twin(inequality("the ε bound with d for d²", mean <= 1 - d * epsilon**2, balanced))


@claim(
    "C3a",
    "Prop. 1, Case 3",
    "M'/M is as printed: in (p/q, 1/(2q)) after a correct answer, in (1/(2p), q/p) otherwise",
    "holds",
)
def case_3_ratios() -> Steps:
    yield identity("a correct answer: a2' = 2q·a2", CASE_3.next("a2").correct, 2 * q * a2)
    ratios = CASE_3.growth("ratio")
    correct, wrong = ratios
    yield identity(
        "after a correct answer, M'/M is as printed", correct, (1 - 2 * q * (1 - a3)) / (2 * q * a3)
    )
    yield identity(
        "after a wrong answer, M'/M is as printed", wrong, (1 - 2 * p * (1 - a3)) / (2 * p * a3)
    )
    inside = CASE_3.interior
    yield inequality(
        "the first lies in its printed range",
        sp.And(p / q < correct, correct < 1 / (2 * q)),
        inside,
    )
    yield inequality("so does the second", sp.And(1 / (2 * p) < wrong, wrong < q / p), inside)
    yield identity("a query at δ itself reaches the open end", correct.subs(a3, HALF), p / q)
    yield identity("the mean of M'/M is exactly 1", ratios.mean(), 1)
    yield twin(inequality("the first ratio is below 1/2", correct < HALF, inside))


@claim("C3b", "Prop. 1, Case 3", "h' is as printed, and is positive", "holds")
def case_3_slope() -> Steps:
    yield inequality(
        "h(x) = q·ln((1 − 2q(1 − x))/x) + p·ln((1 − 2p(1 − x))/x) is defined",
        sp.And(D1 > 0, D0 > 0),
        H_DOMAIN,
    )
    yield identity(
        "its derivative h' is as printed", h.diff(x), 2 * q**2 / D1 + 2 * p**2 / D0 - 1 / x
    )
    yield identity("that is a single fraction", h.diff(x), d**2 / (x * D1 * D0))
    yield inequality("h' > 0", sp.factor(h.diff(x)) > 0, H_DOMAIN)
    yield twin(identity("h' without its squares", h.diff(x), 2 * q / D1 + 2 * p / D0 - 1 / x))


@claim(
    "C3c",
    "Prop. 1, Case 3",
    "h' > 0 ⟺ 2q²x + 2p²x > D1·D0, where D1 = 1 − 2q(1 − x) and D0 = 1 − 2p(1 − x)",
    "misprint",
    "the left side is 2q²x·D0 + 2p²x·D1; the later lines are right",
)
def case_3_chain() -> Steps:
    """Each line is an inequality. Lines that follow by algebra have the same left − right."""
    cleared = sp.cancel(h.diff(x) * x * D1 * D0)
    point = {**replay.AT_TENTH, x: sp.Rational(3, 4)}
    after_1, after_0 = (replay.masses([answer], "0", "1/4").a3 for answer in (1, 0))
    yield counterexample(
        "at x = 3/4, the sides of the printed line differ by {left}, but clearing the "
        "denominators of h' gives {right}",
        (2 * q**2 * x + 2 * p**2 * x).subs(point) - after_1 * after_0,
        "==",
        cleared.subs(point),
    )
    printed = 2 * q**2 * x + 2 * p**2 * x - D1 * D0
    yield inequality("the printed line is true, though it does not follow", printed > 0, H_DOMAIN)
    yield identity(
        "corrected, the sides of line 1 differ by x·D1·D0·h' = d²",
        2 * q**2 * x * D0 + 2 * p**2 * x * D1 - D1 * D0,
        cleared,
    )
    second = (2 - 4 * p + 4 * p**2) * x - (1 - 2 * (1 - x) + 4 * p * q * (1 - x))
    yield identity("so do those of line 2", second, cleared)
    yield identity("so do those of line 3", 2 * x - (2 * x - 1 + 4 * p * q), cleared)
    yield identity("so do those of line 4", 1 - 4 * p * q, cleared)
    yield inequality("line 4 is true", 4 * p * q < 1, (NOISE,))
    yield twin(identity("line 2 is the printed line 1, expanded", second, printed))


@claim("C3d", "Prop. 1, Case 3", "E ln(M'/M) ≤ −ln 2 + H(p) < 0", "holds")
def case_3_drift() -> Steps:
    drift, at_a3 = CASE_3.growth("ratio").mean_log(), h.subs(x, a3)
    yield identity(
        "the drift is h(a3) − ln 2 + H(p), as printed",
        drift,
        at_a3 - sp.log(2) + ENTROPY,
        CASE_3.states,
    )
    yield identity("h(1) = 0", h.subs(x, 1), 0)
    yield cites("h rises, so h(a3) ≤ h(1)", "C3b")
    yield inequality("ln 2 − H(p) is positive", CAPACITY > 0, (NOISE,))
    yield twin(identity("the drift with −H(p)", drift, at_a3 - sp.log(2) - ENTROPY, CASE_3.states))
