"""Proposition 1, Steps 2 and 3, and its conclusions about the decay of M."""

import sympy as sp

from pbaexact.verification import (
    Range,
    Steps,
    cites,
    counterexample,
    exact,
    identity,
    inequality,
    prose,
    replay,
    twin,
)
from pbaexact.verification.model import (
    CASE_1,
    CASE_2,
    CASE_3,
    HALF,
    NOISE,
    ROOT_ABOVE,
    START,
    Masses,
    Pair,
    a1,
    a3,
    claim_with_notation,
    d,
    epsilon,
    p,
    q,
)

_LARGE = (1 - epsilon) / 2
_SMALL_EPSILON = Range(epsilon, 0, 1 - 1 / (2 * q))


@claim_with_notation(
    "S2a",
    "Prop. 1, Step 2",
    "a1 ≥ 2p after it falls through 1/2",
    "misprint",
    "a1 > p then, and a1 < q after it rises through 1/2",
)
def landing() -> Steps:
    yield counterexample(
        "at θ = 11/20, the answer 0 takes a1 down to {left}, which is below 2p = {right}",
        replay.masses([0], "11/20").a1,
        ">=",
        (2 * p).subs(replay.AT_TENTH),
    )
    above, below = (NOISE, Range(a1, HALF, 1)), (NOISE, Range(a1, 0, HALF))
    falling, rising = CASE_1.next("a1"), CASE_2.next("a1")
    yield inequality(
        "from above 1/2, a1 lands above p", sp.And(falling.correct > p, falling.wrong > a1), above
    )
    yield inequality(
        "from below 1/2, a1 lands below q", sp.And(rising.correct < q, rising.wrong < a1), below
    )
    yield twin(inequality("a1 > 1.01p", 100 * falling.correct > 101 * p, above))


@claim_with_notation(
    "S2b",
    "Prop. 1, Step 2.2",
    "if a1 is just below 1/2, a wrong answer gives 2q·a1",
    "misprint",
    "the two answers are swapped; the ranges of ε are right",
)
def large_a1() -> Steps:
    printed = (2 * q * sp.Rational(49, 100)).subs(replay.AT_TENTH)
    yield counterexample(
        "at θ = 49/100, the wrong answer gives a1 = {left}, but 2q·a1 is {right}",
        replay.masses([0], "49/100").a1,
        "==",
        printed,
    )
    after = CASE_2.next("a1").correct
    yield identity("the correct answer gives 2q·a1", after, 2 * q * a1)
    large = Range(a1, _LARGE, HALF)
    yield inequality("that passes 1/2", after > HALF, (NOISE, _SMALL_EPSILON, large))
    both = CASE_2.after(1, CASE_2.after(0))
    yield identity(
        "a wrong answer, then a correct one, multiply a1 by 4pq", both.a1, 4 * p * q * a1
    )
    yield identity("they multiply a3 by 4pq too", both.a3, 4 * p * q * a3)
    balanced = sp.And(both.a1 < _LARGE, both.a3 < _LARGE)
    yield inequality(
        "both are then below (1 − ε)/2", balanced, (*CASE_2.interior, Range(epsilon, 0, d**2))
    )
    yield prose("That path has chance pq, which takes the place of the printed p.")
    yield twin(inequality("for every ε < d", balanced, (*CASE_2.interior, Range(epsilon, 0, d))))


@claim_with_notation(
    "S2c",
    "Prop. 1, Step 2.2",
    "if a3 is just below 1/2, a wrong answer gives 1 − 2p(1 − a3)",
    "misprint",
    "it gives 2q·a3, which passes 1/2 if ε < 1 − 1/(2q)",
)
def large_a3() -> Steps:
    yield counterexample(
        "at θ = 1/10 and δ = 51/100, the wrong answer gives a3 = {left}, not {right}",
        replay.masses([0], "1/10", "51/100").a3,
        "==",
        (1 - 2 * p * (1 - sp.Rational(49, 100))).subs(replay.AT_TENTH),
    )
    after, large = CASE_2.next("a3").wrong, Range(a3, _LARGE, HALF)
    yield identity("a wrong answer gives 2q·a3", after, 2 * q * a3)
    yield inequality("that passes 1/2", after > HALF, (NOISE, _SMALL_EPSILON, large))
    yield twin(inequality("for every ε < d", after > HALF, (NOISE, Range(epsilon, 0, d), large)))


@claim_with_notation(
    "S2d",
    "Prop. 1, Step 2.3",
    "the R_k are IID, and optional stopping applies at T/2",
    "gap",
    "only a conditional bound on R_k is shown, and T is not a stopping time",
)
def stopping() -> Steps:
    one, other = (replay.crossings(answers, "1/3") for answers in ([1, 1], [1, 0]))
    yield exact(
        "at θ = 1/3, the answers 1, 1 and 1, 0 both have τ1 = {left}", one[0], "==", other[0]
    )
    yield exact(
        "yet at n = 2 the first have T = {left} and the second T = {right}",
        len(one),
        "!=",
        len(other),
    )
    yield prose("So the past at τ1 does not decide whether T = 1. Theorem A needs no crossings.")


@claim_with_notation(
    "S3",
    "Prop. 1, Step 3",
    "Azuma's inequality concentrates ln M_n about its expectation",
    "gap",
    "it centres on the sum of conditional means, which is random, and needs the step size",
)
def azuma() -> Steps:
    def drift(first: int) -> sp.Expr:
        before = replay.masses([first], "1/3", "2/3").ratio
        correct = int(3 * replay.search([first]).ask() >= 1)
        after = (replay.masses([first, y], "1/3", "2/3").ratio for y in (correct, 1 - correct))
        return Pair(*(sp.sympify(m / before) for m in after)).mean_log().subs(replay.AT_TENTH)

    yield exact(
        "at θ = 1/3 and δ = 2/3, the second step's drift is {left} after the answer 1",
        drift(1),
        "==",
        0,
    )
    yield exact("after the answer 0 it is {left}, so the drift is random", drift(0), "<", 0)
    yield cites("a step is as large as ln(q/p), which the printed exponent omits", "C2a", "C3a")
    yield cites("the conclusion holds with a prefactor that depends on θ", "P1")


@claim_with_notation(
    "P1",
    "Prop. 1",
    "P(M_n/M_0 ≤ exp(−C1·n)) ≥ 1 − exp(−C2·n), with constants of p alone",
    "false",
    "P(M_n/M_0 > exp(−2Cn)) ≤ 1.1(1 − θ)^(−1/4)·exp(−Cn/2), with Theorem A's C",
)
def high_probability() -> Steps:
    def ratio(answers: tuple[int, ...]) -> sp.Expr:
        return replay.masses(answers, "999/1000", "9999/10000").ratio

    least = min(map(ratio, replay.strings(10)))
    yield counterexample(
        "at θ = 999/1000 and δ = 9999/10000, M_0 = {right}, and no 10 answers take M below {left}",
        least,
        "<",
        ratio(()),
    )
    tail = CASE_1.tail_growth()
    yield inequality(
        "for any n: 1 − a1 grows by 2q at most, so M_n = M_0 if 1 − θ < (2q)⁻ⁿ/2",
        sp.And(tail.correct <= 2 * q, tail.wrong <= 2 * q),
        ROOT_ABOVE,
    )
    yield cites("E (M_n/M_0)^(1/4) ≤ 1.1(1 − θ)^(−1/4)·exp(−Cn)", "A3")
    yield prose("Markov's inequality, applied to that fourth root, gives the correction.")
    yield twin(inequality("1 − a1 never grows", tail.correct <= 1, ROOT_ABOVE))


@claim_with_notation(
    "E8",
    "Prop. 1, Eq. 8",
    "E M_n ≤ exp(−Cn)/|θ − δ|",
    "false",
    "E M_n ≥ 3/50 for all n ≥ 1 at p = 1/10, θ = 1/3 and δ = 2/3, "
    "but E M_n^(1/4) falls exponentially",
    consequence="the proof of Theorem 1 applies Markov's inequality to this bound, so it fails; "
    "Theorem A repairs it",
)
def mean_ratio() -> Steps:
    def floor(masses: Masses) -> sp.Expr:
        return (2 * masses.a3 - 1) / masses.a2

    yield inequality("S = (2·a3 − 1)/a2 is below M", floor(START) < START.ratio, CASE_3.states)
    after = Pair(*(floor(CASE_3.after(answer)) for answer in CASE_3.answers))
    yield identity("S > 0 happens only in Case 3, and there E S' = S", after.mean(), floor(START))
    yield prose("So max(0, S) is a submartingale, and E M_n ≥ E max(0, S_m) for all n ≥ m.")
    least = replay.mean(lambda ys: max(0, floor(replay.masses(ys, "1/3", "2/3"))), "1/3", 1)
    yield counterexample(
        "at θ = 1/3 and δ = 2/3, E max(0, S_1) = {left}. So E M_n ≥ {left} for every n ≥ 1, "
        "and E M_n cannot tend to 0",
        least,
        "==",
        0,
    )
    later = replay.mean(lambda ys: replay.masses(ys, "1/3", "2/3").ratio, "1/3", 4)
    yield exact(
        "as a check, E M_4 over all 16 strings of answers is {left}, above {right}",
        later,
        ">=",
        least,
    )
    yield cites("the mean of the fourth root does fall exponentially", "A3")
    yield twin(identity("S keeps its mean at half the noise", after.mean(p / 2), floor(START)))
