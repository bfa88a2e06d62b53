"""Decision boundaries in two or more dimensions: the paper's Appendix C."""

from pbaexact._boundaries.flat.result import Hyperplane
from pbaexact._boundaries.flat.solve import HyperplaneSearch, fit_hyperplane
from pbaexact._boundaries.smooth.result import Boundary
from pbaexact._boundaries.smooth.solve import BoundarySearch, fit_boundary

__all__ = [
    "Boundary",
    "BoundarySearch",
    "Hyperplane",
    "HyperplaneSearch",
    "fit_boundary",
    "fit_hyperplane",
]
