"""Theorem B: the mean error falls exponentially when flips have a chance r from p to below p*.

The plan is Theorem A's, with the small exponent s = Δ/(2L), where Δ = p* − r and L = ln(q/p).
Each power that it needs is the exponential of a polynomial in r and p*. So p* is a symbol here, and
each inequality is checked for all p and r at once.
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
    named,
    prose,
    twin,
)
from pbaexact.verification.model import (
    BY_T,
    BY_Y,
    CASE_1,
    CASE_2,
    EDGE,
    HALF,
    LOG_ODDS,
    NOISE,
    THRESHOLD,
    Pair,
    a1,
    claim_with_notation,
    d,
    p,
    phi,
    q,
    r,
    relative_slope,
    s,
    t,
    theta,
    y,
)

star, margin, gamma, x = sp.symbols("p* Δ γ x", real=True)
_EXPONENT = margin / (2 * LOG_ODDS)
# The noise p has dropped out of the inequalities on this domain.
_BELOW = (Range(margin, 0, HALF), Range(r, 0, HALF - margin))
_GAIN = margin**2 / 4

g = gamma * d / 4
kappa = r * g / 8
c = kappa * gamma / 2
_CONSTANTS = (NOISE, Range(r, 0, HALF), Range(gamma, 0, sp.Rational(1, 16)))


@claim_with_notation(
    "Q1",
    "Theorem B",
    "for p ≤ r < p* = ln 2q/ln(q/p), let Δ = p* − r, γ = Δ²/4 and s = Δ/(2·ln(q/p)); "
    "then s ≤ 1/8, and (1 − r)(2q)^−s + r(2p)^−s ≤ 1 − γ",
)
def exponent() -> Steps:
    yield inequality("p* < 1/2, so r + Δ < 1/2", THRESHOLD < HALF, (NOISE,))
    yield inequality(
        "Δ ≤ p* − p, so s ≤ 1/8", (THRESHOLD - p) / (2 * LOG_ODDS) <= sp.Rational(1, 8), NOISE
    )
    powers = Pair(sp.exp(-margin * star / 2), sp.exp(margin * (1 - star) / 2))
    for answer, factor, power in zip(Pair._fields, CASE_1.tail_growth(), powers, strict=True):
        yield identity(
            f"a {answer} answer's factor, to the power −s, depends on Δ and p* alone",
            factor**-_EXPONENT,
            power.subs(star, named("p*", THRESHOLD)),
            NOISE,
        )
    mean, domain = powers.mean(star - margin), (Range(star, 0, HALF), Range(margin, 0, star))
    yield inequality("with r = p* − Δ, their mean is at most 1 − γ", mean <= 1 - _GAIN, domain)
    yield twin(inequality("with 2γ for γ", mean <= 1 - 2 * _GAIN, domain))


@claim_with_notation(
    "Q2",
    "Theorem B",
    "with Q1's s and γ, E (M'/M)^s ≤ 1, and it is at most 1 − g on G = {a1 ≤ 1/(4q)}, "
    "where g = γd/4",
)
def ratio_shrinks() -> Steps:
    yield cites("Case 1 leaves M as it is, and lies off G", "C1", "A1")
    yield cites("as s < 1, the mean is convex in t in Case 2, and concave in y in Case 3", "A0")

    for answer, ratio in zip(Pair._fields, BY_T.at({t: 1}), strict=True):
        yield identity(f"Case 2, at the end t = 1: a {answer} answer leaves M as it is", ratio, 1)
    powers = Pair(sp.exp(-margin / 2), sp.exp(margin / 2))
    for answer, ratio, power in zip(Pair._fields, BY_T.at({t: -1}), powers, strict=True):
        text = f"at the end t = −1, (M'/M)^s after a {answer} answer has a short form"
        yield identity(text, ratio**_EXPONENT, power, NOISE)
    yield inequality("its mean is at most 1 − γ", powers.mean(r) <= 1 - _GAIN, _BELOW)
    yield prose("A convex function lies below its chord, which here is 1 − γ(1 − t)/2.")
    chord = (1 - gamma * (1 - t) / 2).subs(t, a1 / (1 - a1))
    inside = (*_CONSTANTS, Range(a1, 0, EDGE, "[]"))
    yield inequality("on G, t ≤ a1/(1 − a1) puts the chord below 1 − g", chord <= 1 - g, inside)

    for answer, ratio, growth, sign in zip(
        Pair._fields, BY_Y, CASE_1.tail_growth(), (-1, 1), strict=True
    ):
        yield identity(
            f"Case 3, at the end y = 0: after a {answer} answer, M'/M is as in Q1",
            ratio.subs(y, 0),
            1 / growth,
        )
        slope = relative_slope(ratio, y).subs(y, 0)
        yield identity("there ln (M'/M)^s has the slope ±ds", slope, sign * s * d)
    yield inequality(
        "the mean falls there if r·(q/p)^s ≤ 1 − r, and (q/p)^s = exp(Δ/2)",
        r * sp.exp(margin / 2) <= 1 - r,
        _BELOW,
    )
    yield cites("being concave, it is largest at y = 0, where it is at most 1 − γ ≤ 1 − g", "Q1")
    yield twin(inequality("with 2g for g", chord <= 1 - 2 * g, inside))


@claim_with_notation(
    "Q3",
    "Theorem B",
    "let w be 1 − g/2 on G and 1 + κφ off it, with φ = (2(1 − a1))^−s, κ = rg/8 and c = κγ/2; "
    "then E w' ≤ (1 − c)w off G, and (1 − g)·E w' ≤ (1 − c)w on G",
)
def weight_shrinks() -> Steps:
    yield inequality("γ is below 1/16", 16 * _GAIN < 1, _BELOW)
    yield inequality("w ≤ 1 + κφ everywhere, since κ > 0", kappa > 0, _CONSTANTS)

    yield cites("a query below θ has φ ≥ 1, and E φ' ≤ (1 − γ)φ", "Q1")
    far = (*_CONSTANTS, Range(phi, 1, sp.oo, "[)"))
    mean = 1 + kappa * phi * (1 - gamma)
    yield inequality("so w shrinks there", mean <= (1 - c) * (1 + kappa * phi), far)

    after, near = CASE_2.next("a1"), (NOISE, Range(a1, EDGE, HALF, "(]"))
    yield inequality(
        "elsewhere off G, a correct answer has φ' ≤ (q/p)^s", 2 * (1 - after.correct) >= p / q, near
    )
    yield inequality("that is exp(Δ/2), which is below 2", sp.exp(margin / 2) < 2, _BELOW)
    yield inequality("a wrong answer lands in G", after.wrong <= EDGE, near)
    mixed = Pair(1 + 2 * kappa, 1 - g / 2)
    yield inequality("so E w' ≤ 1 − c, while w ≥ 1", mixed.mean(r) <= 1 - c, _CONSTANTS)

    yield cites("on G, either answer leaves a1 ≤ 1/2, so φ' ≤ 1", "A2")
    paid = (1 - g) * (1 + kappa) <= (1 - c) * (1 - g / 2)
    yield inequality("so the gain of M pays for the rise of w", paid, _CONSTANTS)
    yield twin(inequality("with a quarter of the flips", mixed.mean(r / 4) <= 1 - c, _CONSTANTS))
    yield twin(inequality("with 2c for c", mean <= (1 - 2 * c) * (1 + kappa * phi), far))


@claim_with_notation(
    "Q4",
    "Theorem B",
    "if answers flip independently with a chance r in [p, p*), then for every root "
    "E|X_{n+1} − θ| ≤ 1.2·exp(−Cn), with C = r·d·(p* − r)⁴/2048",
)
def closed_form() -> Steps:
    yield prose("Let V = M^(s/2)·√w. By Cauchy–Schwarz, (E V'/V)² ≤ E (M'/M)^s · E w'/w.")
    yield cites("that product is at most 1 − c in every state", "Q2", "Q3")
    yield inequality(
        "its root is at most exp(−c/2), so C = c/2",
        sp.sqrt(1 - x) <= sp.exp(-x / 2),
        (Range(x, 0, 1),),
    )
    rate = (c / 2).subs(gamma, _GAIN)
    yield identity("that is error_bound's closed form", rate, bound.closed_rate_above(p, r, margin))
    yield cites("X_{n+1} > δ implies M > 1, and M_0 = (1 − z)/z at δ = θ + (1 − θ)z", "A4")
    small = sp.And(g <= sp.Rational(1, 64), kappa <= sp.Rational(1, 1024))
    yield inequality("w ≥ 127/128 and κ ≤ 1/1024", small, _CONSTANTS)
    yield prose(
        "Induction on n and Markov's inequality give P(X_{n+1} > δ) ≤ (128/127)·z^(−1/16)·"
        "(1 + κφ_0)·exp(−Cn). Its integral over δ bounds the mean of max(0, X_{n+1} − θ)."
    )
    integral = sp.integrate(x ** sp.Rational(-1, 16), (x, 0, 1))
    yield exact("the integral over z is {left}", integral, "==", sp.Rational(16, 15))
    yield inequality(
        "(1 − θ)φ_0 ≤ 1, so one tail has the factor 1 − θ + κ at most",
        (1 - theta) * (2 * (1 - theta)) ** -s <= 1,
        (Range(theta, 0, 1, "[)"), Range(s, 0, 1)),
    )
    prefactor = sp.Rational(128, 127) * integral * (1 + sp.Rational(2, 1024))
    yield exact(
        "with the mirror image the prefactor is {left}, and error_bound returns {right}",
        prefactor,
        "<",
        bound.CLOSED_PREFACTOR,
    )
    yield twin(identity("the rate with 1024 for 2048", rate, r * d * margin**4 / 1024))
