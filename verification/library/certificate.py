"""The one-step inequalities behind `error_bound`'s certificate, for every cell and exponent.

The library's own formulas run here on symbols. The cell is low ≤ a1 ≤ high, and the potential is
V = M^s·W(a1)/√(1 − a1).
"""

from fractions import Fraction

import sympy as sp

from pbaexact._experiments import certificate
from verification.library.shape import BY_T, BY_Y, relative_slope, s, t, y
from verification.library.theorem_a import markov_integral, theta
from verification.logic.claims import Steps, claim
from verification.logic.domains import Range
from verification.logic.evidence import cites, exact, identity, inequality, prose, twin
from verification.model import CASE_1, CASE_2, CASE_3, HALF, NOISE, START, a1, p

low, high = sp.symbols("low high", real=True)
_CELL = (
    NOISE,
    Range(low, 0, HALF, "[)"),
    Range(high, low, HALF, "(]"),
    Range(a1, low, high, "[]"),
)
_LAST_T, _FIRST_Y = high / (1 - high), low / (1 - low)


def _cell_below_half(answer: int, by_t: sp.Expr, by_y: sp.Expr, tail: sp.Expr) -> Steps:
    at_last_t, at_first_y, at_delta = certificate.extreme_ratios(low, high, answer, p)
    yield identity(f"answer {answer}: M'/M at the largest t", at_last_t, by_t.subs(t, _LAST_T))
    yield identity("at the smallest y", at_first_y, by_y.subs(y, _FIRST_Y))
    yield identity("at y = 1", at_delta, by_y.subs(y, 1))
    yield identity("which is also t = −1", at_delta, by_t.subs(t, -1))

    gains = certificate.gains_below_half(low, high, answer, p, s)
    scale = gains[1] / at_first_y**s
    yield inequality("the gains allow for the change in 1 − a1", scale**2 * tail >= 1, _CELL)
    yield identity("the first gain is at the largest t", gains[0] / scale, at_last_t**s)
    tangent = (1 + relative_slope(by_y, y) * (1 - y)).subs(y, _FIRST_Y)
    yield identity(
        "the third is the tangent from the second, at y = 1", gains[2] / gains[1], tangent
    )
    yield twin(inequality("with 1% to spare", 100 * scale**2 * tail >= 101, _CELL))


@claim(
    "CERT",
    "error_bound",
    "if W passes the check on every cell with contraction ρ, then E|X_{n+1} − θ| ≤ K·ρⁿ, "
    "with K = √2·(πs/sin πs)·max W/(min W below 1/2)",
    "holds",
)
def cell_check() -> Steps:
    for case in (CASE_1, CASE_2):
        rising = sp.And(*(mass.diff(a1) > 0 for mass in case.next("a1")))
        yield inequality("a cell's image lies between the images of its ends", rising, (NOISE,))

    yield cites("above 1/2, M is unchanged", "C1")
    for answer, tail in zip(CASE_1.answers, CASE_1.tail_growth(), strict=True):
        gain = certificate.gain_above_half(answer, p)
        yield identity(f"answer {answer}: so the gain is that of 1/√(1 − a1)", gain**2, 1 / tail)

    yield cites("below 1/2, t ≤ a1/(1 − a1) ≤ y; the powers are convex in t, concave in y", "A0")
    odds = a1 / (1 - a1)
    yield inequality("the cell bounds t and y", sp.And(odds >= _FIRST_Y, odds <= _LAST_T), _CELL)
    for by_answer in zip(CASE_2.answers, BY_T, BY_Y, CASE_2.tail_growth(), strict=True):
        yield from _cell_below_half(*by_answer)
    yield prose(
        "A sum with weights of at least 0 keeps convexity and concavity. A convex function is "
        "largest at an end, and a concave one lies below its tangent, which is largest at an end. "
        "The mean is linear in r, so checking r = 0 as well covers every r ≤ p. Hence E V' ≤ ρV."
    )

    yield inequality(
        "X_{n+1} > δ has M ≥ 1 and a1 < 1/2", sp.And(START.ratio >= 1, a1 < HALF), CASE_3.states
    )
    yield prose("Markov's inequality: P(X_{n+1} > δ) ≤ V_0·ρⁿ/(min W below 1/2). Integrate over δ.")
    yield from markov_integral()
    tails, roots = sp.sqrt(1 - theta) + sp.sqrt(theta), (Range(theta, 0, 1, "[]"),)
    yield inequality("add the mirror image", tails <= sp.sqrt(2), roots)
    yield twin(inequality("with 1.4 for √2", 10 * tails <= 14, roots))
    found = certificate.find_certificate(Fraction(1, 10), at_most=True)
    yield exact(
        "the check passes at p = 1/10, for every r ≤ p", Fraction(found.contraction), "<", 1
    )


CLAIMS = (cell_check,)
