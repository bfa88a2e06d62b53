"""Checks claims by machine: the paper's, the library's guarantees, and your own."""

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
