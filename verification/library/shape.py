"""M'/M as a function of one number in each case. Both repairs of Theorem 1 rest on its shape."""

import sympy as sp

from pbaexact.verification import Range, Steps, identity, inequality, twin
from pbaexact.verification.model import (
    BY_T,
    BY_Y,
    CASE_2,
    CASE_3,
    EXPONENT,
    NOISE,
    Y_DOMAIN,
    Pair,
    a1,
    a2,
    a3,
    claim_with_notation,
    s,
    t,
    y,
)


@claim_with_notation(
    "A0",
    "Theorem A",
    "for 0 < s < 1, (M'/M)^s is convex in t = (a1 − a3)/a2 in Case 2, "
    "and concave in y = (1 − a3)/a3 in Case 3",
)
def shape() -> Steps:
    odds, t_value, y_value = a1 / (1 - a1), (a1 - a3) / a2, (1 - a3) / a3
    t_domain = (NOISE, Range(t, -1, 1, "[]"), EXPONENT)
    for answer, actual, ratio in zip(Pair._fields, CASE_2.growth("ratio"), BY_T, strict=True):
        yield identity(
            f"in Case 2, a {answer} answer makes M'/M a function of t",
            actual,
            ratio.subs(t, t_value),
        )
        yield inequality("it is positive", ratio > 0, t_domain)
        yield inequality(
            "its power has a positive second derivative", (ratio**s).diff(t, 2) > 0, t_domain
        )
    yield inequality(
        "t lies in [−1, a1/(1 − a1)]", sp.And(t_value >= -1, t_value <= odds), CASE_2.states
    )
    for answer, actual, ratio in zip(Pair._fields, CASE_3.growth("ratio"), BY_Y, strict=True):
        yield identity(
            f"in Case 3, a {answer} answer makes M'/M a function of y",
            actual,
            ratio.subs(y, y_value),
        )
        yield inequality("it is positive", ratio > 0, Y_DOMAIN)
        yield inequality(
            "its power has a negative second derivative",
            (ratio**s).diff(y, 2) < 0,
            (*Y_DOMAIN, EXPONENT),
        )
    yield inequality(
        "y lies in [a1/(1 − a1), 1]", sp.And(y_value >= odds, y_value <= 1), CASE_3.states
    )
    yield twin(inequality("t ≤ a1", t_value <= a1, CASE_2.states))
    yield twin(
        inequality(
            "the power is concave up to s = 2",
            (BY_Y.wrong**s).diff(y, 2) < 0,
            (*Y_DOMAIN, Range(s, 0, 2)),
        )
    )
