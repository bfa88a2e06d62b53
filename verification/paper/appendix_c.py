"""Appendix C: boundaries in `dim` dimensions. Here r is ⌊α⌋, and M + 1 nodes line each axis."""

import math
from itertools import pairwise, product

import sympy as sp

from pbaexact.verification import (
    Range,
    Steps,
    cites,
    counterexample,
    identity,
    inequality,
    prose,
    twin,
)
from pbaexact.verification.model import claim_with_notation

x, z, r, j, m = sp.symbols("x z r j m", real=True)
_DEGREE = Range(r, 1, sp.oo, "[)")


@claim_with_notation(
    "D1",
    "Def. 1",
    "g is Hölder smooth if g(z) − TP_x(z) ≤ L‖z − x‖^α",
    "misprint",
    "the left side needs an absolute value, as Lemma 3 assumes",
)
def smoothness() -> Steps:
    g = -100 * x**2
    remainder = sp.factor(g.subs(x, z) - g - g.diff(x) * (z - x))
    unit = (Range(x, 0, 1, "[]"), Range(z, 0, 1, "[]"))
    passes = sp.Le(remainder, 0, evaluate=False)
    yield inequality("g = −100x² passes as printed, for α = 3/2 and L = 1", passes, unit)
    yield counterexample(
        "yet its remainder from 0 to 1 has the size {left}, and L = {right}",
        abs(remainder.subs({x: 0, z: 1})),
        "<=",
        1,
    )
    power = abs(z - x) ** sp.Rational(3, 2)
    size = sp.Abs(remainder, evaluate=False)
    yield inequality("corrected, it passes with L = 100", size <= 100 * power, unit)
    yield twin(inequality("with L = 99", size <= 99 * power, unit))


@claim_with_notation(
    "T2a",
    "Thm. 2, proof",
    "the chosen N and M use N(M + 1)^(dim − 1) ≤ n answers",
    "misprint",
    "take M = r⌊(⌊x⌋ − 1)/r⌋, where x = (n/N)^(1/(dim − 1))",
)
def budget() -> Steps:
    count, per_line, steps, lines = sp.symbols("n N M k", real=True)
    yield inequality(
        "write x for K·ln n, and k for dim − 1. The printed N is at least x, and the printed M + 1 "
        "is above (n/x)^(1/k). So the budget is exceeded whatever K, α and n are",
        per_line * (steps + 1) ** lines > count,
        (
            Range(lines, 1, sp.oo, "[)"),
            Range(x, 0),
            Range(count, 0),
            Range(per_line, x, sp.oo, "[)"),
            Range(steps, (count / x) ** (1 / lines) - 1),
        ),
    )
    n, constant = 10**7, 10**4
    yield counterexample(
        "take dim = 2, α = 3/2, n = 10^7 and K = 10^4, which meets the paper's condition on K "
        "for every C above 0.0003. The printed N and M then use {left} answers",
        math.ceil(constant * math.log(n)) * (math.floor(n / (constant * math.log(n))) + 1),
        "<=",
        n,
    )
    yield prose(
        "For the correction, let x be (n/N)^(1/k). Write z for ⌊x⌋, r for ⌊α⌋ and m for M/r."
    )
    floors = (_DEGREE, Range(x, 1), Range(z, x - 1, x, "(]"))
    floors_m = (*floors, Range(m, (z - 1) / r - 1, (z - 1) / r, "(]"))
    yield inequality("corrected, M + 1 ≤ x, which keeps the budget", r * m + 1 <= x, floors_m)
    yield inequality("and M keeps its order", r * m > x - r - 2, floors_m)
    yield twin(inequality("M = ⌊x⌋ keeps the budget", z + 1 <= x, floors))


@claim_with_notation(
    "T2b",
    "Thm. 2, Eq. 12–14",
    "the basis Q is a product over j = 0, …, r; Eq. 12 is an equality; Eq. 13 integrates Q",
    "misprint",
    "omit the node's own j, write ≤, and integrate |Q|; the bound r^r on each axis holds",
)
def basis() -> Steps:
    def lagrange(degree: int, node: int) -> sp.Expr:
        return sp.prod((x - other) / (node - other) for other in range(degree + 1) if other != node)

    def absolute_integral(polynomial: sp.Expr, end: int) -> sp.Expr:
        cuts = sorted({0, end, *(zero for zero in sp.solve(polynomial, x) if 0 < zero < end)})
        return sum(abs(sp.integrate(polynomial, (x, a, b))) for a, b in pairwise(cuts))

    printed = sp.prod(0 - other for other in range(2))
    yield counterexample(
        "for the degree r = 1, the printed denominator of node 0 is {left}", printed, "!=", 0
    )
    yield counterexample(
        "for r = 1, with errors 1 and −1, the sides of Eq. 12 are {left} and {right}",
        absolute_integral(lagrange(1, 0) - lagrange(1, 1), 1),
        "==",
        absolute_integral(lagrange(1, 0), 1) + absolute_integral(lagrange(1, 1), 1),
    )
    first = lagrange(2, 0)
    yield counterexample(
        "for r = 2, the integral of |Q| is {left}, above that of Q, which is {right}",
        absolute_integral(first, 2),
        "<=",
        sp.integrate(first, (x, 0, 2)),
    )
    cell = (_DEGREE, *(Range(symbol, 0, r, "[]") for symbol in (x, j, m)))
    distinct = abs(m - j) >= 1
    yield inequality(
        "for every r, each of the r factors (x − j)/(m − j) is at most r in size",
        sp.Implies(distinct, abs(x - j) <= r * abs(m - j)),
        cell,
    )
    yield prose("The triangle inequality gives Eq. 12 with ≤.")
    yield twin(
        inequality(
            "each factor is below r in size",
            sp.Implies(distinct, abs(x - j) < r * abs(m - j)),
            cell,
        )
    )


@claim_with_notation(
    "T2",
    "Thm. 2",
    "E‖ĝ − g‖₁ = O((ln n/n)^(α/(dim − 1)))",
    "gap",
    "the good event lacks a union bound; linearity of E repairs it for α ≥ 1 and g within [0, 1]",
)
def smooth_boundary() -> Steps:
    yield prose("The proof needs all nodes to be accurate, but pays for the failure of only one.")
    yield cites("instead, E‖ĝ − g‖₁ = O(M^−α + 3·exp(−CN)), term by term", "T1", "T2a", "T2b", "L3")
    rate, order, n, per_log = sp.symbols("C β n K", real=True)
    positive = (Range(rate, 0), Range(order, 0), Range(n, 1))
    negligible = sp.exp(-rate * per_log * sp.log(n)) <= n**-order
    yield inequality(
        "with β = α/(dim − 1) and N ≥ K·ln n, the second term is the smaller",
        negligible,
        (*positive, Range(per_log, order / rate, sp.oo, "[)")),
    )
    yield prose("α < 1 is not covered, and a search on [0, 1] cannot find a g outside it.")
    yield twin(
        inequality("with half that K", negligible, (*positive, Range(per_log, order / (2 * rate))))
    )


@claim_with_notation(
    "L3",
    "Lemma 3",
    "a sum of O(M^−α) over the nodes of a cell is r^(dim − 1)·O(M^−α)",
)
def nodes() -> Steps:
    yield identity(
        "a cell has the nodes j = 0, …, r on each axis", sp.summation(1, (j, 0, r)), r + 1
    )
    k = sp.Symbol("k", real=True)
    domain = (_DEGREE, Range(k, 1, sp.oo, "[)"))
    yield inequality(
        "with k = dim − 1 axes, their number is r^k times at most 2^k, which the O absorbs",
        (r + 1) ** k <= 2**k * r**k,
        domain,
    )
    yield twin(inequality("with 3/2 for 2", (r + 1) ** k <= sp.Rational(3, 2) ** k * r**k, domain))


@claim_with_notation(
    "T3a",
    "Thm. 3, proof",
    "E‖ε‖₂ ≤ √(Σ (E|ε_j|)²)",
    "false",
    "E‖ε‖₂ ≤ Σ E|ε_j|, so dim takes the place of √dim",
)
def norms() -> Steps:
    outcomes = list(product((0, 3), (0, 4)))
    mean_norm = sum(sp.sqrt(a**2 + b**2) for a, b in outcomes) / len(outcomes)
    means = (sp.Rational(sum(column), len(outcomes)) for column in zip(*outcomes, strict=True))
    yield counterexample(
        "for independent ε1 ∈ {0, 3} and ε2 ∈ {0, 4}, each value of chance 1/2, the left side is "
        "{left} and the right side {right}",
        mean_norm,
        "<=",
        sp.sqrt(sum(mean**2 for mean in means)),
    )
    sizes, norm = (Range(x, 0, sp.oo, "[)"), Range(z, 0, sp.oo, "[)")), sp.sqrt(x**2 + z**2)
    yield inequality("one more coordinate adds at most its size to a norm", norm <= x + z, sizes)
    yield prose("Induction on the coordinates gives ‖ε‖₂ ≤ ‖ε‖₁.")
    yield twin(inequality("it adds at most half its size", norm <= x + z / 2, sizes))


@claim_with_notation(
    "T3",
    "Thm. 3",
    "a linear boundary is learnt at an exponential rate",
    "gap",
    "it holds with the 1-norm, if g lies within [0, 1] at the anchors",
)
def linear_boundary() -> Steps:
    yield cites("the printed proof uses a false bound, which the 1-norm replaces", "T3a")
    yield cites("each anchor's mean error decays, if its root is in [0, 1]", "T1")
    yield prose("The fitted plane is a fixed linear function of the anchors' estimates.")
