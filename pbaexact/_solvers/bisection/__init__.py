"""Bisection on the reals to a tolerance, with a confirmed interval."""

from pbaexact._solvers.bisection.solver import bisect

__all__ = ["bisect"]
