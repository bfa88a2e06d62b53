"""Bisection over the integers, with error rates that are given or learned."""

from pbaexact._solvers.integers.outcomes import SKIP
from pbaexact._solvers.integers.search import IntegerSearch
from pbaexact._solvers.integers.solve import bisect_integers

__all__ = ["SKIP", "IntegerSearch", "bisect_integers"]
