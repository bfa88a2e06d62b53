"""Decision boundaries in two or more dimensions: the paper's Appendix C."""

from pbaexact._solvers.boundaries.hyperplane import Hyperplane, fit_hyperplane
from pbaexact._solvers.boundaries.smooth import Boundary, fit_boundary

__all__ = ["Boundary", "Hyperplane", "fit_boundary", "fit_hyperplane"]
