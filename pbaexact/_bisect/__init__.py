"""Bisection on the reals to a tolerance, with a confirmed interval."""

from pbaexact._bisect.search import Bisection
from pbaexact._bisect.solve import bisect

__all__ = ["Bisection", "bisect"]
