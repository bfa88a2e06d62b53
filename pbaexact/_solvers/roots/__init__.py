"""Root finding on a function whose values are noisy."""

from pbaexact._solvers.roots.search import RootSearch
from pbaexact._solvers.roots.solve import find_root

__all__ = ["RootSearch", "find_root"]
