"""Theorem 1 and its proof in Appendix A."""

import sympy as sp

from pbaexact.verification import (
    Range,
    Steps,
    cites,
    counterexample,
    identity,
    inequality,
    prose,
    replay,
    twin,
)
from pbaexact.verification.model import claim_with_notation

theta, K, i, j = sp.symbols("θ K i j", real=True)


@claim_with_notation(
    "T1a",
    "Thm. 1, proof",
    "the grid of step 1/K or that of step 1/(K + 1) stays 1/(2K(K + 1)) away from θ",
    "false",
    "it holds if θ is that far from 0 and 1",
)
def grids() -> Steps:
    radius, root = 1 / (2 * K * (K + 1)), sp.Rational(1, 1000)
    farther = max(min(abs(root - sp.Rational(n, size)) for n in range(size + 1)) for size in (5, 6))
    yield counterexample(
        "at θ = 1/1000 and K = 5, both grids come within {left} of θ, nearer than {right}",
        farther,
        ">=",
        radius.subs(K, 5),
    )
    domain = (Range(K, 2, sp.oo, "[)"), Range(i, 1, K - 1, "[]"), Range(theta, 0, 1))
    integers = sp.Or(j <= i, j >= i + 1)

    def apart(distance: sp.Expr) -> sp.Expr:
        far = sp.Or(abs(theta - i / K) >= distance, abs(theta - j / (K + 1)) >= distance)
        return sp.Implies(integers, far)

    yield inequality("θ is not near both an inner i/K and any j/(K + 1)", apart(radius), domain)
    yield twin(inequality("with the distance 1/(2K²)", apart(1 / (2 * K**2)), domain))


@claim_with_notation(
    "T1b",
    "Thm. 1, proof",
    "1/K + 2K²(K + 1)·exp(−Cn) ≤ 3/K at K = exp(Cn/4)",
    "misprint",
    "the sum is 3/K + 2/K², and K must be an integer above 4",
)
def final_sum() -> Steps:
    total = 1 / K + 2 * K**2 * (K + 1) / K**4
    yield counterexample(
        "at K = 5 the sum is {left}, which is above 3/K = {right}",
        total.subs(K, 5),
        "<=",
        sp.Rational(3, 5),
    )
    yield identity("since exp(−Cn) = K⁻⁴, the sum is 3/K + 2/K²", total, 3 / K + 2 / K**2)
    allowed = (Range(K, 5, sp.oo, "[)"),)
    yield inequality("it is at most 3.4/K", total <= 17 / (5 * K), allowed)
    yield twin(inequality("it is at most 3.3/K", total <= 33 / (10 * K), allowed))


@claim_with_notation(
    "T1c",
    "Thm. 1, proof",
    "P(min(a3, 1 − a3) ≥ ε) = 0 when θ = 0",
    "false",
    "it is at most √((1 − δ)/δ)·(1 − d²/8)ⁿ/ε",
)
def root_at_zero() -> Steps:
    def undecided(answers: tuple[int, ...]) -> bool:
        above = replay.masses(answers, "0", "1/2").a3
        return bool(4 * min(above, 1 - above) >= 1)

    yield counterexample(
        "at δ = 1/2, ε = 1/4 and n = 0, the chance is {left}",
        replay.mean(undecided, "0", 0),
        "==",
        0,
    )
    yield cites("E a3 ≤ √((1 − δ)/δ)·(1 − d²/8)ⁿ", "L2c")
    yield prose("Markov's inequality gives the correction.")


@claim_with_notation(
    "T1",
    "Thm. 1",
    "E|X_{n+1} − θ| ≤ 3·exp(−Cn), with C of p alone",
    "gap",
    "the printed proof rests on Eq. 8, but Theorem A proves the statement",
)
def main_theorem() -> Steps:
    yield cites("the printed proof applies Markov's inequality to a false bound", "E8")
    yield cites("Theorem A, with p0 = p, proves it with prefactor 1.2", "A4")
