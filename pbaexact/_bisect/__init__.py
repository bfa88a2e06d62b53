"""Bisection on the reals to a tolerance, with a confirmed interval.

`api` reads the arguments, and `strategy` decides what to ask. `endings` says when to stop, and
`messages` words that. A search (`locators`, `density`) only proposes brackets. Only `attempts`
grants a success, and `screens` and `rounding` can withdraw it.
"""

from pbaexact._bisect.api import Bisection, bisect

__all__ = ["Bisection", "bisect"]
