"""The paper's claims and the library's guarantees, checked with SymPy and z3."""

from pbaexact.verification.catalogue import verify
from pbaexact.verification.claims import Steps, claim
from pbaexact.verification.notes.report import Report
from pbaexact.verification.statements import Range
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
    "prose",
    "twin",
    "verify",
]
