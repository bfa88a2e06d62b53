"""The paper's claims and the library's guarantees, checked with SymPy and z3.

This folder is installed as `pbaexact.verification`, so its imports of itself are relative.
"""

from .catalogue import verify
from .logic.claims import claim
from .logic.domains import Range
from .logic.evidence import cites, counterexample, exact, identity, inequality, prose, twin
from .notes.report import Report

__all__ = [
    "Range",
    "Report",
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
