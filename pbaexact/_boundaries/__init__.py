"""Decision boundaries in two or more dimensions: the paper's Appendix C."""

from pbaexact._boundaries.api import (
    BoundarySearch,
    HyperplaneSearch,
    fit_boundary,
    fit_hyperplane,
)
from pbaexact._boundaries.results import Boundary, Hyperplane

__all__ = [
    "Boundary",
    "BoundarySearch",
    "Hyperplane",
    "HyperplaneSearch",
    "fit_boundary",
    "fit_hyperplane",
]
