"""The one-step inequalities behind `error_bound`'s certificate, for every cell and exponent.

The library's own formulas run here on symbols. The cell is low ≤ a1 ≤ high, and the potential is
V = M^s·W(a1)/(1 − a1)^b.
"""

from fractions import Fraction

import numpy as np
import sympy as sp

from pbaexact import error_bound
from pbaexact._experiments import certificate
from pbaexact._numbers.arrays import Floats
from pbaexact._numbers.rational import Rational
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
    HALF,
    NOISE,
    START,
    a1,
    claim_with_notation,
    markov_integral,
    p,
    relative_slope,
    s,
    t,
    theta,
    y,
)

low, high, b = sp.symbols("low high b", real=True)
_CELL = (
    NOISE,
    Range(low, 0, HALF, "[)"),
    Range(high, low, HALF, "(]"),
    Range(a1, low, high, "[]"),
)
# This is far more than the checker's floats can be off, and far less than any rate.
ROUNDING = sp.Rational(1, 10**12)
_LAST_T, _FIRST_Y = high / (1 - high), low / (1 - low)


def _cell_below_half(answer: int, by_t: sp.Expr, by_y: sp.Expr, tail: sp.Expr) -> Steps:
    at_last_t, at_first_y, at_delta = certificate.extreme_ratios(low, high, answer, p)
    yield identity(
        f"answer {answer}: the library has M'/M at the largest t", at_last_t, by_t.subs(t, _LAST_T)
    )
    yield identity("it has M'/M at the smallest y", at_first_y, by_y.subs(y, _FIRST_Y))
    yield identity("it has M'/M at y = 1", at_delta, by_y.subs(y, 1))
    yield identity("that is also M'/M at t = −1", at_delta, by_t.subs(t, -1))

    gains = certificate.gains_below_half(low, high, answer, p, certificate.Exponents(s, b))
    least = 1 / sp.sympify(gains[0]).subs({s: 0, b: 1})
    yield inequality("it bounds the growth of 1 − a1 from below", tail >= least, _CELL)
    yield identity("its first gain is at the largest t", gains[0] * least**b, at_last_t**s)
    yield identity("its second gain is at the smallest y", gains[1] * least**b, at_first_y**s)
    tangent = (1 + relative_slope(by_y, y) * (1 - y)).subs(y, _FIRST_Y)
    yield identity(
        "its third is the tangent from the second, at y = 1", gains[2] / gains[1], tangent
    )
    yield twin(
        inequality("the growth of 1 − a1 with 1% to spare", 100 * tail >= 101 * least, _CELL)
    )


@claim_with_notation(
    "CERT",
    "error_bound",
    "if V = M^s·W(a1)/(1 − a1)^b passes the check on every cell with contraction ρ, then "
    "E|X_{n+1} − θ| ≤ K·ρⁿ, with K = 2^b·(πs/sin πs)·max W/(min W below 1/2)",
)
def cell_check() -> Steps:
    for side, case in (("above", CASE_1), ("below", CASE_2)):
        rising = sp.And(*(mass.diff(a1) > 0 for mass in case.next("a1")))
        yield inequality(
            f"{side} 1/2, a1' rises with a1, so a cell's ends bound its image", rising, (NOISE,)
        )

    yield cites("above 1/2, M is unchanged", "C1")
    for answer, tail in zip(CASE_1.answers, CASE_1.tail_growth(), strict=True):
        gain = certificate.gain_above_half(answer, p, certificate.Exponents(s, b))
        yield identity(
            f"answer {answer}: so the gain is that of (1 − a1)^−b", gain, sp.expand(tail) ** -b
        )

    yield cites("below 1/2, t ≤ a1/(1 − a1) ≤ y; the powers are convex in t, concave in y", "A0")
    odds = a1 / (1 - a1)
    yield inequality("the cell bounds t and y", sp.And(odds >= _FIRST_Y, odds <= _LAST_T), _CELL)
    for by_answer in zip(CASE_2.answers, BY_T, BY_Y, CASE_2.tail_growth(), strict=True):
        yield from _cell_below_half(*by_answer)
    yield prose(
        "A sum with weights of at least 0 keeps convexity and concavity. A convex function is "
        "largest at an end, and a concave one lies below its tangent, which is largest at an end. "
        "The mean is linear in r, so a check at r = 0 too covers any smaller r. So E V' ≤ ρV."
    )

    yield inequality(
        "X_{n+1} > δ has M ≥ 1 and a1 < 1/2", sp.And(START.ratio >= 1, a1 < HALF), CASE_3.states
    )
    yield prose("Markov's inequality: P(X_{n+1} > δ) ≤ V_0·ρⁿ/(min W below 1/2). Integrate over δ.")
    yield from markov_integral()
    tail = theta ** (1 - b)
    bends = tail.diff(theta, 2) < 0
    roots = Range(theta, 0, 1)
    yield inequality(
        "the lower tail has the factor θ^(1 − b), which is concave", bends, (roots, Range(b, 0, 1))
    )
    yield identity(
        "so its sum with (1 − θ)^(1 − b) is largest at 1/2", 2 * tail.subs(theta, HALF), 2**b
    )
    yield twin(inequality("it is concave for b up to 2", bends, (roots, Range(b, 0, 2))))


def independent_contraction(
    noise: Fraction, flips: list[Fraction], found: certificate.Certificate
) -> float:
    """Return the largest E V'/V over all cells, by the steps above and none of the library's code.

    Cells are found in integers. The floats that follow are right to about 10^−15.
    """
    weights, cells = found.weights, len(found.weights)
    ratio_power, tail_power = map(float, found.exponents)
    first = np.arange(cells // 2)
    d = float(1 - 2 * noise)

    def heaviest(factor: Fraction, mirrored: bool) -> Floats:
        """Return the largest weight that each cell can reach if its smaller mass grows so."""
        start = np.maximum(-(-first * factor.numerator // factor.denominator) - 1, 0)
        end = (first + 1) * factor.numerator // factor.denominator
        table = weights[::-1] if mirrored else weights
        reached = [table[np.minimum(start + k, end)] for k in range(int((end - start).max()) + 1)]
        return np.asarray(np.max(reached, axis=0) / table[first])

    below, above = [], []
    for sign, factor in ((1, 2 * (1 - noise)), (-1, 2 * noise)):
        ends, grows = (first / cells, (first + 1) / cells), float(factor)
        first_y, last_t = (mass / (1 - mass) for mass in ends)
        at_last_t = ((2 - grows) / (1 - sign * d * last_t)) ** ratio_power
        at_first_y = ((1 - sign * d * first_y) / grows) ** ratio_power
        slope = -ratio_power * sign * d / (1 - sign * d * first_y)
        gains = np.array([at_last_t, at_first_y, at_first_y * (1 + slope * (1 - first_y))])
        least_tail = np.minimum(*((1 - grows * mass) / (1 - mass) for mass in ends))
        below.append(gains * heaviest(factor, mirrored=False) / least_tail**tail_power)
        above.append(heaviest(factor, mirrored=True) / grows**tail_power)
    return max(
        float(np.max(float(1 - flip) * correct + float(flip) * wrong))
        for correct, wrong in (below, above)
        for flip in flips
    )


@claim_with_notation(
    "CERT2",
    "error_bound",
    "at p = 1/10, the constants that error_bound returns follow from a certificate that passes the "
    "check on every cell",
)
def returned_bounds() -> Steps:
    yield cites("a certificate that passes gives these constants", "CERT")
    noise, tenth = Fraction(1, 10), Rational(1, 10)
    returned = error_bound(noise)
    found = certificate.find_certificate(certificate.Flips(tenth, tenth))
    weights = found.weights
    spread = sp.Rational(weights.max()) / sp.Rational(weights[: len(weights) // 2].min())
    s_value, b_value = map(sp.Rational, found.exponents)
    prefactor = 2**b_value * sp.pi * s_value / sp.sin(sp.pi * s_value) * spread
    # An error is at most 1, so a bound on it may be raised to any power in (0, 1].
    power = sp.Min(1, sp.log(returned.prefactor) / sp.log(prefactor), evaluate=False)
    rate = (ROUNDING - sp.log(sp.Rational(independent_contraction(noise, [noise], found)))) * power
    yield exact(
        f"a checker that shares no code with the library goes through all {len(weights):,} cells. "
        "With the prefactor that error_bound returns, it confirms the rate {right}, and "
        "error_bound returns {left}",
        returned.rate,
        "<=",
        rate,
    )

    # The library's check is the same on any grid, so a coarse one saves a second full search.
    quieter = certificate.Flips(tenth, tenth, at_most=True)
    coarse = certificate.improved(np.ones(1), quieter, found.exponents, certificate.Grid(2**10, 6))
    yield exact(
        "for every r ≤ p, on 1,024 cells, the checker finds the contraction {left}, and the "
        "library reports {right}",
        independent_contraction(noise, [Fraction(0), noise], coarse),
        "<=",
        sp.Rational(coarse.contraction) + ROUNDING,
    )
    yield twin(exact("a rate 1% higher, {left}", 1.01 * returned.rate, "<=", rate))
