"""Appendix C: boundaries in `dim` dimensions. Here r is ⌊α⌋, and M + 1 nodes line each axis."""

from itertools import pairwise, product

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
    twin,
)

x, z, r, j, m = sp.symbols("x z r j m", real=True)
_DEGREE = Range(r, 1, sp.oo, "[)")


@claim(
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
    yield inequality("g = −100x² passes as printed, for α = 3/2 and L = 1", remainder <= 0, unit)
    yield counterexample(
        "yet its remainder from 0 to 1 has the size {left}, and L = {right}",
        abs(remainder.subs({x: 0, z: 1})),
        "<=",
        1,
    )
    cubed = abs(z - x) ** 3
    yield inequality("corrected, it passes with L = 100", remainder**2 <= 100**2 * cubed, unit)
    yield twin(inequality("with L = 99", remainder**2 <= 99**2 * cubed, unit))


@claim(
    "T2a",
    "Thm. 2, proof",
    "the chosen N and M use N(M + 1)^(dim − 1) ≤ n answers",
    "misprint",
    "take M = r⌊(⌊x⌋ − 1)/r⌋, where x = (n/N)^(1/(dim − 1))",
)
def budget() -> Steps:
    n = 1000
    per_line, steps = sp.ceiling(sp.log(n)), sp.floor(n / sp.log(n))
    yield counterexample(
        "at dim = 2, K = 1 and n = 1000, the printed N and M use {left} answers",
        per_line * (steps + 1),
        "<=",
        n,
    )
    yield prose("Here r is ⌊α⌋, and the grid has M steps. Write z for ⌊x⌋, and m for M/r.")
    floors = (_DEGREE, Range(x, 1), Range(z, x - 1, x, "(]"))
    floors_m = (*floors, Range(m, (z - 1) / r - 1, (z - 1) / r, "(]"))
    yield inequality("corrected, M + 1 ≤ x, which keeps the budget", r * m + 1 <= x, floors_m)
    yield inequality("and M keeps its order", r * m > x - r - 2, floors_m)
    yield twin(inequality("M = ⌊x⌋ keeps the budget", z + 1 <= x, floors))


@claim(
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


@claim(
    "T2",
    "Thm. 2",
    "E‖ĝ − g‖₁ = O((ln n/n)^(α/(dim − 1)))",
    "gap",
    "the good event lacks a union bound; linearity of E repairs it for α ≥ 1 and g within [0, 1]",
)
def smooth_boundary() -> Steps:
    yield prose("The proof needs all nodes to be accurate, but pays for the failure of only one.")
    yield cites("instead, E‖ĝ − g‖₁ = O(M^−α + 3·exp(−CN)), term by term", "T1", "T2a", "T2b", "L3")
    rate, order, log_n, per_log = sp.symbols("C order ln_n K", real=True)
    positive = (Range(rate, 0), Range(order, 0), Range(log_n, 0))
    negligible = rate * per_log * log_n >= order * log_n
    yield inequality(
        "with order = α/(dim − 1) and N ≥ K·ln n, exp(−CN) is at most n^−order",
        negligible,
        (*positive, Range(per_log, order / rate, sp.oo, "[)")),
    )
    yield prose("α < 1 is not covered, and a search on [0, 1] cannot find a g outside it.")
    yield twin(
        inequality("with half that K", negligible, (*positive, Range(per_log, order / (2 * rate))))
    )


@claim(
    "L3",
    "Lemma 3",
    "a cell has r^(dim − 1) nodes",
    "misprint",
    "it has (r + 1)^(dim − 1); the order M^−α stands",
)
def nodes() -> Steps:
    degree, dim, steps = 1, 2, 4
    grid = product((sp.Rational(n, steps) for n in range(steps + 1)), repeat=dim - 1)
    in_cell = sum(bool(max(node) <= sp.Rational(degree, steps)) for node in grid)
    yield counterexample(
        "for the degree r = 1, dim = 2 and M = 4, the first cell has {left} nodes, not {right}",
        in_cell,
        "==",
        degree ** (dim - 1),
    )
    nodes_on_axis = sp.summation(1, (j, 0, r))
    yield identity("a cell has the nodes j = 0, …, r on each axis", nodes_on_axis, r + 1)
    yield inequality("that costs a factor 2 an axis at most", nodes_on_axis <= 2 * r, (_DEGREE,))
    yield twin(inequality("a factor 3/2", 2 * nodes_on_axis <= 3 * r, (_DEGREE,)))


@claim(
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


@claim(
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
