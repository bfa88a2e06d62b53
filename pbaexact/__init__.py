"""Bisection when answers can be wrong.

`bisect` searches the reals, `bisect_integers` whole numbers, and `find_root` a noisy real-valued
function. `Search` is the algorithm itself, a step at a time.
"""

from pbaexact._experiments.bound import ErrorBound, error_bound
from pbaexact._experiments.enumeration import expected_error
from pbaexact._experiments.mean_error import ErrorEstimate, estimate_error
from pbaexact._experiments.oracles import noisy
from pbaexact._experiments.query_dynamics import Dynamics, dynamics
from pbaexact._experiments.simulation import Simulation, simulate
from pbaexact._experiments.studies import Study, study
from pbaexact._numbers.backends import Mpmath, PrecisionExhausted
from pbaexact._numbers.printing import digits
from pbaexact._search.posterior import Posterior
from pbaexact._search.search import Search
from pbaexact._solvers.bisection import bisect
from pbaexact._solvers.boundaries import Boundary, Hyperplane, fit_boundary, fit_hyperplane
from pbaexact._solvers.integers import SKIP, IntegerSearch, bisect_integers
from pbaexact._solvers.result import Result, Status
from pbaexact._solvers.roots import RootSearch, find_root

__version__ = "0.1.0"

__all__ = [
    "SKIP",
    "Boundary",
    "Dynamics",
    "ErrorBound",
    "ErrorEstimate",
    "Hyperplane",
    "IntegerSearch",
    "Mpmath",
    "Posterior",
    "PrecisionExhausted",
    "Result",
    "RootSearch",
    "Search",
    "Simulation",
    "Status",
    "Study",
    "bisect",
    "bisect_integers",
    "digits",
    "dynamics",
    "error_bound",
    "estimate_error",
    "expected_error",
    "find_root",
    "fit_boundary",
    "fit_hyperplane",
    "noisy",
    "simulate",
    "study",
]
