"""Section 2.1: the library's rule is the paper's."""

from pbaexact._exact import rule
from pbaexact.verification import Steps, identity, twin
from pbaexact.verification.model import HALF, a1, claim_with_notation, p, q


@claim_with_notation("R", "Section 2.1", "the library updates the posterior as the paper does")
def update_rule() -> Steps:
    for answer, (below, above) in ((1, (2 * q, 2 * p)), (0, (2 * p, 2 * q))):
        left, right = rule.factors(answer, p)
        yield identity(
            f"answer {answer}: the factor at or below the query is the paper's", left, below
        )
        yield identity(f"answer {answer}: so is the factor above the query", right, above)
        yield identity(
            "the mass up to a point below the query is the integral of the new density",
            rule.updated_cdf(a1, answer, p, left_of_query=True),
            below * a1,
        )
        yield identity(
            "and so is the mass up to a point above it",
            rule.updated_cdf(a1, answer, p, left_of_query=False),
            below * HALF + above * (a1 - HALF),
        )
    yield twin(identity("answer 1 favours the right", rule.factors(1, p)[1], 2 * q))
