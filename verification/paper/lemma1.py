"""Lemma 1: the three masses when the query lies between θ and δ."""

import sympy as sp

from pbaexact._exact import rule
from pbaexact.verification import Range, Steps, identity, inequality, prose, twin
from pbaexact.verification.model import (
    CASE_1,
    CASE_2,
    CASE_3,
    HALF,
    a1,
    a2,
    a3,
    claim_with_notation,
    epsilon,
    p,
)


@claim_with_notation("L1a", "Lemma 1 (1), (2)", "a1 + a2 + a3 = 1, and a1, a3 ∈ (0, 1/2)")
def masses() -> Steps:
    for answer in (0, 1):
        total = sum(HALF * factor for factor in rule.factors(answer, p))
        yield identity(f"answer {answer} keeps the total mass at 1", total, 1)
    for number, case in enumerate((CASE_1, CASE_2, CASE_3), 1):
        positive = sp.And(*(mass > 0 for answer in (0, 1) for mass in case.after(answer)))
        yield inequality(f"Case {number} keeps each mass positive", positive, case.interior)
    yield prose("Induction from the uniform prior, where the masses are positive if 0 < θ < δ < 1.")
    inner = sp.Symbol("inner", real=True)
    domain = (Range(a1, 0), Range(inner, 0))
    median = sp.Eq(a1 + inner, HALF)
    yield inequality(
        "an outer mass and the part of a2 on its side of the query make 1/2",
        sp.Implies(median, a1 < HALF),
        domain,
    )
    yield twin(inequality("a1 < 0.49", sp.Implies(median, 100 * a1 < 49), domain))


@claim_with_notation(
    "L1b",
    "Lemma 1 (3), (4)",
    "|a1 − a3| < a2, and a2 − |a1 − a3| ≥ ε exactly when a1, a3 ≤ (1 − ε)/2",
)
def imbalance() -> Steps:
    slack, domain = a2 - abs(a1 - a3), (*CASE_2.interior, Range(epsilon, 0, HALF))
    yield inequality("fact 3 holds in Case 2", slack > 0, domain)
    small = sp.And(a1 <= (1 - epsilon) / 2, a3 <= (1 - epsilon) / 2)
    yield inequality("so does fact 4", sp.Equivalent(slack >= epsilon, small), domain)
    yield twin(inequality("fact 4 with > for ≥", sp.Equivalent(slack > epsilon, small), domain))
