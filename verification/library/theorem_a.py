"""Theorem A: Theorem 1 with a closed form, for flips of any chance r in [p0, p].

The potential is V = M^(1/4)·√w. The weight w is 1 − g/2 on the set G = {a1 ≤ 1/(4q)}, and 1 + κφ
off it, where φ = 1/√(2(1 − a1)). On G the ratio M shrinks. Off G the weight does. A query at θ
may have either correct answer, so the mirror image of the argument covers the lower tail.
"""

import sympy as sp

from pbaexact._experiments import bound
from pbaexact.verification import (
    Range,
    Steps,
    cites,
    exact,
    identity,
    inequality,
    prose,
    twin,
)
from pbaexact.verification.model import (
    BY_T,
    BY_Y,
    CASE_1,
    CASE_2,
    CASE_3,
    EDGE,
    HALF,
    NOISE,
    ROOT_ABOVE,
    START,
    Y_DOMAIN,
    Pair,
    a1,
    claim_with_notation,
    d,
    markov_integral,
    p,
    phi,
    q,
    r,
    t,
    theta,
    x,
)

p0 = sp.Symbol("p0", real=True)
g = d**3 / 8
kappa = p0 * sp.sqrt(p) * g / 4
c = kappa * d**2 / 9
_CONSTANTS = (NOISE, Range(p0, 0, p, "(]"))


@claim_with_notation(
    "A1",
    "Theorem A",
    "for r ≤ p, E √(M'/M) ≤ 1, and it is at most 1 − g on G = {a1 ≤ 1/(4q)}, where g = d³/8",
)
def ratio_shrinks() -> Steps:
    yield cites("r = p is the worst case, and Case 1 leaves M as it is", "B1")
    yield inequality("Case 1 is off G", EDGE < HALF, (NOISE,))
    yield inequality(
        "in Case 3 the mean root is at most 1 − d²/8", BY_Y.mean_root() <= 1 - d**2 / 8, Y_DOMAIN
    )
    yield inequality("that is at most 1 − g", 1 - d**2 / 8 <= 1 - g, (NOISE,))
    yield prose("Jensen's inequality: (E √(M'/M))² ≤ E M'/M.")
    yield inequality(
        "in Case 2 the mean ratio is at most 1", CASE_2.growth("ratio").mean() <= 1, CASE_2.states
    )
    yield cites("on G, −1 ≤ t ≤ a1/(1 − a1) ≤ 1/(4q − 1), and the mean root is convex", "A0")
    last = 1 / (4 * q - 1)
    yield inequality(
        "that bound on t holds on G", a1 / (1 - a1) <= last, (NOISE, Range(a1, 0, EDGE, "[]"))
    )
    yield inequality(
        "at the end t = −1 the mean root is at most 1 − g",
        BY_T.at({t: -1}).mean_root() <= 1 - g,
        (NOISE,),
    )
    at_last = BY_T.at({t: last}).mean()
    yield identity(
        "at the other end the mean ratio has a closed form", at_last, 1 - 4 * d**3 / (1 + 3 * d)
    )
    yield inequality("that is at most (1 − g)²", at_last <= (1 - g) ** 2, (NOISE,))
    yield twin(inequality("with d² for d³", at_last <= (1 - d**2 / 8) ** 2, (NOISE,)))


@claim_with_notation(
    "A2",
    "Theorem A",
    "for r in [p0, p], let w be 1 − g/2 on G and 1 + κφ off it, with φ = 1/√(2(1 − a1)), "
    "κ = p0·√p·g/4 and c = κd²/9; then E w' ≤ (1 − c)w off G, and (1 − g)·E w' ≤ (1 − c)w on G",
)
def weight_shrinks() -> Steps:
    yield inequality("w ≤ 1 + κφ everywhere, since κ > 0", kappa > 0, _CONSTANTS)

    yield inequality("a query below θ has φ ≥ 1", 2 * (1 - a1) <= 1, ROOT_ABOVE)
    squared = Pair(*(1 / growth for growth in CASE_1.tail_growth()))
    yield inequality("r = p is the worst case for φ", squared.correct <= squared.wrong, (NOISE,))
    yield inequality("there E φ'/φ ≤ 1 − d²/8", squared.mean_root() <= 1 - d**2 / 8, (NOISE,))
    far = (*_CONSTANTS, Range(phi, 1, sp.oo, "[)"))
    mean = 1 + kappa * phi * (1 - d**2 / 8)
    yield inequality("so w shrinks", mean <= (1 - c) * (1 + kappa * phi), far)

    after = CASE_2.next("a1")
    near = (NOISE, Range(a1, EDGE, HALF, "(]"))
    yield inequality(
        "otherwise, off G: a correct answer has φ' ≤ 1/√p", 2 * (1 - after.correct) >= p, near
    )
    yield inequality("and a wrong one lands in G", after.wrong <= EDGE, near)
    mixed = Pair(1 + kappa / sp.sqrt(p), 1 - g / 2).mean(r)
    yield inequality(
        "so E w' ≤ 1 − c, and w ≥ 1", mixed <= 1 - c, (*_CONSTANTS, Range(r, p0, p, "[]"))
    )

    inside = (NOISE, Range(a1, 0, EDGE, "[]"))
    yield inequality("on G: φ' ≤ 1", sp.And(after.correct <= HALF, after.wrong <= HALF), inside)
    yield inequality(
        "so M's gain pays for w", (1 - g) * (1 + kappa) <= (1 - c) * (1 - g / 2), _CONSTANTS
    )
    yield twin(inequality("with r down to 0", mixed <= 1 - c, (*_CONSTANTS, Range(r, 0, p))))
    yield twin(inequality("with 9c/8 for c", mean <= (1 - 9 * c / 8) * (1 + kappa * phi), far))


@claim_with_notation(
    "A3",
    "Theorem A",
    "V = M^(1/4)·√w has E V' ≤ exp(−C)·V with C = c/2, so "
    "E (M_n/M_0)^(1/4) ≤ 1.1(1 − θ)^(−1/4)·exp(−Cn)",
)
def potential_shrinks() -> Steps:
    yield prose("Cauchy–Schwarz: (E V'/V)² ≤ E √(M'/M) · E w'/w.")
    yield cites("that product is at most 1 − c in every state", "A1", "A2")
    yield inequality(
        "its root is at most exp(−c/2)", sp.sqrt(1 - x) <= sp.exp(-x / 2), Range(x, 0, 1)
    )
    yield identity("written out, C is as in Theorem A", c / 2, p0 * sp.sqrt(p) * d**5 / 576, NOISE)
    yield inequality("w ≥ 15/16", 1 - g / 2 >= sp.Rational(15, 16), (NOISE,))
    yield inequality("κ ≤ 1/64", 64 * kappa <= 1, _CONSTANTS)
    start, roots = (1 + 1 / sp.sqrt(2 * (1 - theta)) / 64) * 16 / 15, (Range(theta, 0, 1, "[)"),)
    yield inequality("so w_0/w_n ≤ 1.21/√(1 − θ)", 100 * start * sp.sqrt(1 - theta) <= 121, roots)
    yield prose("Induction on n, by the tower rule.")
    yield twin(identity("the rate with 288 for 576", c / 2, p0 * sp.sqrt(p) * d**5 / 288, NOISE))


@claim_with_notation(
    "A4",
    "Theorem A",
    "if each flip has a chance in [p0, p], then E|X_{n+1} − θ| ≤ 1.2·exp(−Cn), "
    "with C = p0·√p·d⁵/576",
)
def closed_form() -> Steps:
    yield cites("E V_n ≤ V_0·exp(−Cn), with w ≥ 15/16 and κ ≤ 1/64", "A3")
    yield inequality("X_{n+1} > δ means a3 > 1/2, so M > 1", START.ratio >= 1, CASE_3.states)
    yield prose(
        "Markov's inequality: P(X_{n+1} > δ) ≤ √(16/15)·M_0^(1/4)·√w_0·exp(−Cn). "
        "Its integral over δ bounds the mean of max(0, X_{n+1} − θ)."
    )
    yield from markov_integral()
    excess = sp.Symbol("x", real=True)
    yield inequality("√w ≤ 1 + κφ/2", sp.sqrt(1 + excess) <= 1 + excess / 2, (Range(excess, 0),))
    both_tails, roots = sp.sqrt((1 - theta) / 2) + sp.sqrt(theta / 2), (Range(theta, 0, 1, "[]"),)
    yield inequality("(1 − θ)φ and its mirror image sum to 1 at most", both_tails <= 1, roots)
    prefactor = sp.sqrt(sp.Rational(16, 15)) * sp.pi / sp.sqrt(8) * (1 + sp.Rational(1, 128))
    returned = bound.error_bound("1e-20").prefactor
    yield exact(
        "the prefactor is {left}, and error_bound returns {right}", prefactor, "<", returned
    )
    rate = c / 2
    yield identity(
        "error_bound's closed form is this rate", bound.squared_closed_rate(p, p0), rate**2, NOISE
    )
    yield twin(exact("the prefactor, {left}, is below 1.15", prefactor, "<", sp.Rational(115, 100)))
