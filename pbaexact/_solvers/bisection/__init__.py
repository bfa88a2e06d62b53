"""Bisection on the reals to a tolerance, with a confirmed interval."""

from pbaexact._solvers.bisection.search import Bisection
from pbaexact._solvers.bisection.solve import bisect

__all__ = ["Bisection", "bisect"]
