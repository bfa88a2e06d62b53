"""One step of the algorithm, computed by the library's update rule on symbols.

θ is the root and δ > θ a point. a1, a2 and a3 are the posterior masses of [0, θ], (θ, δ) and
[δ, 1], which the paper also calls q1, q2 and q3. M is a3/a2. The noise is p, and r is the
true chance of a flip.
"""

from dataclasses import dataclass
from typing import NamedTuple

import sympy as sp

from pbaexact._exact import rule
from pbaexact.verification.claims import Steps
from pbaexact.verification.statements import Domain, Expr, Range
from pbaexact.verification.steps import identity, prose

p, r, a1, a3, epsilon = sp.symbols("p r a1 a3 ε", real=True)
q, d, a2 = 1 - p, 1 - 2 * p, 1 - a1 - a3
HALF = sp.Rational(1, 2)
NOISE = Range(p, 0, HALF)
ENTROPY = -p * sp.log(p) - q * sp.log(q)
CAPACITY = sp.log(2) - ENTROPY
THRESHOLD = sp.log(2 * q) / sp.log(q / p)  # p*
RESONANT = (3 - sp.sqrt(5)) / 4  # the noise at which 2p·(2q)² = 1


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
        """The correct answer, then the wrong one."""
        return (1, 0) if self.above_root else (0, 1)

    def after(self, answer: int, before: Masses = START) -> Masses:
        to_root = rule.updated_cdf(before.a1, answer, p, left_of_query=self.above_root)
        to_delta = rule.updated_cdf(1 - before.a3, answer, p, left_of_query=self.above_delta)
        return Masses(to_root, to_delta - to_root, 1 - to_delta)

    def next(self, name: str) -> Pair:
        """The next a1, a2, a3 or ratio."""
        return Pair(*(getattr(self.after(answer), name) for answer in self.answers))

    def growth(self, name: str) -> Pair:
        """What a1, a2, a3 or the ratio M is multiplied by."""
        return self.next(name).over(getattr(START, name))

    def tail_growth(self) -> Pair:
        """What 1 − a1, the mass above the root, is multiplied by."""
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

theta, delta, phi = sp.symbols("θ δ φ", real=True)
LOG_ODDS = sp.log(q / p)
EDGE = 1 / (4 * q)

# The paper's formulas, as printed.
x = sp.Symbol("x", real=True)
D1, D0 = 1 - 2 * q * (1 - x), 1 - 2 * p * (1 - x)
h = q * sp.log(D1 / x) + p * sp.log(D0 / x)
H_DOMAIN = (NOISE, Range(x, HALF, 1, "[]"))


t, y, s = sp.symbols("t y s", real=True)
BY_T = Pair(2 * p / (1 - d * t), 2 * q / (1 + d * t))
BY_Y = Pair((1 - d * y) / (2 * q), (1 + d * y) / (2 * p))
EXPONENT = Range(s, 0, 1)
Y_DOMAIN = (NOISE, Range(y, 0, 1, "[]"))


def relative_slope(ratio: sp.Expr, variable: sp.Expr) -> sp.Expr:
    """(ratio^s)'/ratio^s, which is a rational function."""
    return sp.factor((s * sp.log(ratio)).diff(variable))


def markov_integral() -> Steps:
    """∫ M_0^s dδ over (θ, 1) is (1 − θ)·πs/sin πs."""
    fraction = sp.Symbol("z", real=True)
    at = theta + (1 - theta) * fraction
    start = ((1 - delta) / (delta - theta)).subs(delta, at)
    yield identity("put δ = θ + (1 − θ)z in M_0", start, (1 - fraction) / fraction)
    yield prose("Euler's beta integral: ∫ ((1 − z)/z)^s dz over (0, 1) is Γ(1 + s)Γ(1 − s).")
    beta = sp.gamma(1 + s) * sp.gamma(1 - s)
    yield identity("that is πs/sin πs", beta, sp.pi * s / sp.sin(sp.pi * s), (EXPONENT,))
