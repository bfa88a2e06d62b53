"""Root finding on a function whose values are noisy."""

from pbaexact._roots.search import RootSearch
from pbaexact._roots.solve import find_root

__all__ = ["RootSearch", "find_root"]
