"""Appendix B: oracles that flip with a chance of at most p."""

import sympy as sp

from pbaexact._exact import rule
from pbaexact.verification import (
    Range,
    Steps,
    cites,
    counterexample,
    exact,
    identity,
    inequality,
    prose,
    twin,
)
from pbaexact.verification.model import CASE_2, CASE_3, HALF, RESONANT, claim_with_notation, r


@claim_with_notation("B1", "App. B", "fewer flips do not raise E M'/M")
def monotone_in_noise() -> Steps:
    for number, case in ((2, CASE_2), (3, CASE_3)):
        ratios = case.growth("ratio")
        slope = ratios.mean(r).diff(r)
        yield inequality(f"Case {number}: the mean rises with r", slope >= 0, case.states)
        yield twin(inequality("a correct answer halves M", ratios.correct <= HALF, case.states))
    yield cites("in Case 1 the answer does not matter", "C1")


@claim_with_notation(
    "B2",
    "App. B",
    "the results hold for every oracle that flips with a chance of at most p",
    "false",
    "they hold if the chance is also at least some p0 > 0, or where a certificate is found",
    consequence="Theorem 1 does not extend to all quieter oracles, even with independent flips",
)
def resonance() -> Steps:
    """At this noise, truthful answers bring the query back to θ = 1/2 every third step."""
    noise = RESONANT
    after_tie = mass = rule.updated_cdf(HALF, 1, noise, left_of_query=True)
    density = rule.factors(1, noise)[1]
    yield prose("Take p = (3 − √5)/4 and θ = 1/2, and answer truthfully.")
    for query in (2, 3):
        yield exact(f"query {query} is below θ, since a1 = {{left}}", mass, ">", HALF)
        mass = sp.expand(rule.updated_cdf(mass, 0, noise, left_of_query=False))
        density *= rule.factors(0, noise)[1]
    yield identity("after the truthful 1, 0, 0 the query is θ again", mass, HALF)
    yield identity("the density above θ is 1 again", density, 1)
    shortfall = HALF - rule.updated_cdf(HALF, 0, noise, left_of_query=True)
    distance = sp.expand(sp.radsimp(shortfall / rule.factors(0, noise)[1]))
    yield exact("one flip there moves the estimate away from θ by {left}", distance, ">", 0)
    yield prose(
        "By induction the cycle repeats, so that flip may be the last of any n = 3k + 1 answers. "
        "Now let each of n answers flip independently with chance 1/n, which is below p for n ≥ 6."
    )
    n = sp.Symbol("n", real=True)
    yield inequality(
        "then only the last answer flips with a chance of at least 1/(en)",
        (1 - 1 / n) ** (n - 1) / n >= 1 / (sp.E * n),
        Range(n, 6, sp.oo, "[)"),
    )
    yield counterexample(
        "so n times the mean error is at least {left} at every such n. Under a bound "
        "3·exp(−Cn), with C of p alone, it would tend to 0",
        distance / sp.E,
        "==",
        0,
    )
    yield cites("the correction is Theorem A, and the certificate", "A4", "CERT")
    early = rule.updated_cdf(after_tie, 0, noise, left_of_query=False)
    yield twin(identity("the query is back after two steps", early, HALF))
