from ._bisect import Bisection as Bisection, bisect as bisect
from ._boundaries import (
    Boundary as Boundary,
    BoundarySearch as BoundarySearch,
    Hyperplane as Hyperplane,
    HyperplaneSearch as HyperplaneSearch,
    fit_boundary as fit_boundary,
    fit_hyperplane as fit_hyperplane,
)
from ._changepoint import (
    SKIP as SKIP,
    GraphSearch as GraphSearch,
    IntegerSearch as IntegerSearch,
    bisect_graph as bisect_graph,
    bisect_integers as bisect_integers,
)
from ._engine.result import Result as Result, Status as Status
from ._exact.posterior import Posterior as Posterior
from ._exact.search import Search as Search
from ._experiments.bound import ErrorBound as ErrorBound, error_bound as error_bound
from ._experiments.comparison import Comparison as Comparison, compare as compare
from ._experiments.mean_error import (
    ErrorEstimate as ErrorEstimate,
    estimate_error as estimate_error,
    expected_error as expected_error,
)
from ._experiments.oracles import noisy as noisy
from ._experiments.query_dynamics import Dynamics as Dynamics, dynamics as dynamics
from ._experiments.simulation import Simulation as Simulation, simulate as simulate
from ._experiments.studies import Study as Study, study as study
from ._loading import load as load
from ._numbers.backends import Mpmath as Mpmath, PrecisionExhausted as PrecisionExhausted
from ._numbers.formatting import digits as digits
from ._numbers.parsing import to_fraction as to_fraction
from ._roots import RootSearch as RootSearch, find_root as find_root

__version__: str
