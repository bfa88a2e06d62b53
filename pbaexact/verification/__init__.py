"""Checks claims by machine: the paper's, the library's guarantees, and your own.

`catalogue` finds the claims, and `claims` runs them. A claim yields `steps`, each of which has the
`provers` decide one of the `statements`. `notes` writes out the findings. `model` and `replay`
serve only pbaexact's own claims.
"""

from pbaexact.verification.catalogue import verify
from pbaexact.verification.claims import Steps, claim
from pbaexact.verification.notes.report import Report
from pbaexact.verification.statements import Range, named
from pbaexact.verification.steps import (
    cites,
    counterexample,
    exact,
    identity,
    inequality,
    prose,
    twin,
)

__all__ = [
    "Range",
    "Report",
    "Steps",
    "cites",
    "claim",
    "counterexample",
    "exact",
    "identity",
    "inequality",
    "named",
    "prose",
    "twin",
    "verify",
]
