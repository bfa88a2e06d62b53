"""Root finding on a function whose values are noisy."""

from pbaexact._roots.api import RootSearch, find_root

__all__ = ["RootSearch", "find_root"]
