"""Bisection when answers can be wrong."""

from importlib import import_module

_HOMES = {
    "digits": "_numbers.printing", "Mpmath": "_numbers.backends",
    "PrecisionExhausted": "_numbers.backends", "Search": "_search.search",
    "Posterior": "_search.posterior", "bisect": "_solvers.bisection",
    "Result": "_solvers.result", "Status": "_solvers.result", "noisy": "_experiments.oracles",
    "simulate": "_experiments.simulation", "Simulation": "_experiments.simulation",
    "error_bound": "_experiments.bound", "ErrorBound": "_experiments.bound",
    "study": "_experiments.studies", "Study": "_experiments.studies",
    "expected_error": "_experiments.enumeration", "estimate_error": "_experiments.mean_error",
    "dynamics": "_experiments.query_dynamics", "Dynamics": "_experiments.query_dynamics",
    "bisect_integers": "_solvers.integers", "IntegerSearch": "_solvers.integers",
    "SKIP": "_solvers.integers", "find_root": "_solvers.roots", "RootSearch": "_solvers.roots",
    "fit_boundary": "_solvers.boundaries", "fit_hyperplane": "_solvers.boundaries",
    "Boundary": "_solvers.boundaries", "Hyperplane": "_solvers.boundaries",
}  # fmt: skip


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"pbaexact.{_HOMES[name]}"), name)
