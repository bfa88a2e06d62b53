"""One step of the algorithm, computed by the library's update rule on symbols.

The files of claims in `verification/` share these symbols, which NOTATION explains.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import sympy as sp

from pbaexact._exact import rule
from pbaexact.verification.claims import Steps, claim
from pbaexact.verification.statements import Domain, Expr, Range
from pbaexact.verification.steps import identity, prose

NOTATION = (
    "The search assumes the noise p, with q = 1 − p and d = 1 − 2p. Answers really flip with the "
    "chance r. The root θ is the paper's θ*, and δ > θ. Before an answer, a1, a2 and a3 are the "
    "posterior masses of I_1 = [0, θ], I_2 = (θ, δ) and I_3 = [δ, 1]. They are the three masses "
    "of the paper's Section 2.3 at round i − 1, which it calls q1, q2 and q3 in Case 2 and Lemma "
    "1. M is a3/a2, as in its Eq. 7. A prime marks the value after the answer, so M'/M is its "
    "M_i/M_{i−1}. In Case 1, 2 or 3 of Proposition 1 the query lies in I_1, I_2 or I_3. Exact "
    "examples have p = 1/10 unless they say otherwise."
)
claim_with_notation = partial(claim, notation=NOTATION)
claim_about_success = partial(
    claim,
    notation="α is 1 − confidence. A solver's success is a bet that was won on fresh answers: a "
    "claim starts with some wealth, each answer multiplies that by a factor, and a wealth of 1/α "
    "confirms the claim.",
)

p, r, a1, a3 = sp.symbols("p r a1 a3", real=True)
theta, delta, epsilon, phi = sp.symbols("θ δ ε φ", real=True)
q = 1 - p
d = 1 - 2 * p
a2 = 1 - a1 - a3
HALF = sp.Rational(1, 2)
NOISE = Range(p, 0, HALF)
ENTROPY = -p * sp.log(p) - q * sp.log(q)
CAPACITY = sp.log(2) - ENTROPY
LOG_ODDS = sp.log(q / p)
# This is p*, the true noise above which the search does not converge.
THRESHOLD = sp.log(2 * q) / LOG_ODDS
# At this noise, 2p·(2q)² = 1.
RESONANT = (3 - sp.sqrt(5)) / 4
# In Theorems A and B, the set G is a1 ≤ EDGE.
EDGE = 1 / (4 * q)


class Masses(NamedTuple):
    a1: Expr
    a2: Expr
    a3: Expr

    @property
    def ratio(self) -> Expr:
        return self.a3 / self.a2


START = Masses(a1, a2, a3)


class Pair(NamedTuple):
    """A quantity after a correct answer, and after a wrong one."""

    correct: Expr
    wrong: Expr

    def mean(self, flip: Expr = p) -> Expr:
        return (1 - flip) * self.correct + flip * self.wrong

    def mean_log(self, flip: Expr = p) -> Expr:
        return Pair(*map(sp.log, self)).mean(flip)

    def mean_root(self) -> Expr:
        return Pair(*map(sp.sqrt, self)).mean()

    def over(self, before: Expr) -> "Pair":
        return Pair(*(sp.factor(value / before) for value in self))

    def at(self, point: dict[Expr, Expr]) -> "Pair":
        return Pair(*(sp.factor(sp.sympify(value).subs(point)) for value in self))


@dataclass(frozen=True)
class Case:
    """Where the query is. `interior` is the paper's domain; `states` adds its boundary."""

    above_root: bool
    above_delta: bool
    interior: Domain
    states: Domain

    @property
    def answers(self) -> tuple[int, int]:
        """Return the correct answer, then the wrong one."""
        return (1, 0) if self.above_root else (0, 1)

    def after(self, answer: int, before: Masses = START) -> Masses:
        to_root = rule.updated_cdf(before.a1, answer, p, left_of_query=self.above_root)
        to_delta = rule.updated_cdf(1 - before.a3, answer, p, left_of_query=self.above_delta)
        return Masses(to_root, to_delta - to_root, 1 - to_delta)

    def next(self, name: str) -> Pair:
        """Return the next a1, a2, a3 or ratio."""
        return Pair(*(getattr(self.after(answer), name) for answer in self.answers))

    def growth(self, name: str) -> Pair:
        """Return what a1, a2, a3 or the ratio M is multiplied by."""
        return self.next(name).over(getattr(START, name))

    def tail_growth(self) -> Pair:
        """Return what 1 − a1, the mass above the root, is multiplied by."""
        return Pair(*(1 - mass for mass in self.next("a1"))).over(1 - a1)


CASE_1 = Case(
    above_root=False,
    above_delta=False,
    interior=(NOISE, Range(a1, HALF, 1), Range(a3, 0, 1 - a1)),
    states=(NOISE, Range(a1, HALF, 1, "[)"), Range(a3, 0, 1 - a1)),
)
CASE_2 = Case(
    above_root=True,
    above_delta=False,
    interior=(NOISE, Range(a1, 0, HALF), Range(a3, 0, HALF)),
    states=(NOISE, Range(a1, 0, HALF, "[]"), Range(a3, 0, HALF)),
)
CASE_3 = Case(
    above_root=True,
    above_delta=True,
    interior=(NOISE, Range(a3, HALF, 1), Range(a1, 0, 1 - a3)),
    states=(NOISE, Range(a3, HALF, 1, "[)"), Range(a1, 0, 1 - a3, "[)")),
)
# For a statement about a1 alone: the query is at or above the root, or at or below it.
ROOT_BELOW = (NOISE, Range(a1, 0, HALF, "(]"))
ROOT_ABOVE = (NOISE, Range(a1, HALF, 1, "[)"))

# This is the function h of Proposition 1's Case 3.
x = sp.Symbol("x", real=True)
h = q * sp.log((1 - 2 * (q * (1 - x))) / x) + p * sp.log((1 - 2 * p * (1 - x)) / x)

# M'/M depends on t = (a1 − a3)/a2 alone in Case 2, and on y = (1 − a3)/a3 alone in Case 3.
t, y, s = sp.symbols("t y s", real=True)
BY_T = Pair(2 * p / (1 - d * t), 2 * q / (1 + d * t))
BY_Y = Pair((1 - d * y) / (2 * q), (1 + d * y) / (2 * p))
EXPONENT = Range(s, 0, 1)
Y_DOMAIN = (NOISE, Range(y, 0, 1, "[]"))


def relative_slope(ratio: sp.Expr, variable: sp.Expr) -> sp.Expr:
    """Return (ratio^s)'/ratio^s, which is a rational function."""
    return sp.factor((s * sp.log(ratio)).diff(variable))


def markov_integral() -> Steps:
    """Show that ∫ M_0^s dδ over (θ, 1) is (1 − θ)·πs/sin πs."""
    fraction = sp.Symbol("z", real=True)
    at = theta + (1 - theta) * fraction
    start = ((1 - delta) / (delta - theta)).subs(delta, at)
    yield identity("put δ = θ + (1 − θ)z in M_0", start, (1 - fraction) / fraction)
    yield prose("Euler's beta integral: ∫ ((1 − z)/z)^s dz over (0, 1) is Γ(1 + s)Γ(1 − s).")
    beta = sp.gamma(1 + s) * sp.gamma(1 - s)
    yield identity("that is πs/sin πs", beta, sp.pi * s / sp.sin(sp.pi * s), (EXPONENT,))
