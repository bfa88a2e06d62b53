"""What every solver returns."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Generic, NamedTuple, TypeVar

from pbaexact._numbers.records import Record

EstimateT = TypeVar("EstimateT")
SearchT = TypeVar("SearchT")


class Status(StrEnum):
    """How a run ended. Each is equal to its name in lower case.

    Attributes
    ----------
    CONVERGED
        The result passed its check. This is the only success.
    UNCONFIRMED
        The answers do not support any result.
    AT_BOUND
        What is sought is at an end of the range, beyond it, or nowhere.
    BUDGET_EXHAUSTED
        The calls ran out, or the search is not done yet.
    PRECISION_EXHAUSTED
        The backend or the oracle has too few digits for the tolerance.

    Examples
    --------
    >>> Status.AT_BOUND == "at_bound"
    True
    """

    CONVERGED = "converged"
    UNCONFIRMED = "unconfirmed"
    AT_BOUND = "at_bound"
    BUDGET_EXHAUSTED = "budget_exhausted"
    PRECISION_EXHAUSTED = "precision_exhausted"


class Verdict(NamedTuple, Generic[EstimateT]):
    """The first fields of a `Result`."""

    x: EstimateT
    interval: tuple[EstimateT, EstimateT]
    status: Status
    message: str


@dataclass(frozen=True, repr=False)
class Result(Record, Generic[EstimateT, SearchT]):
    """What a solver found, and how its run ended.

    Attributes
    ----------
    x
        The estimate.
    interval
        A range around it, with both ends included.
    success
        Whether the result passed its check.
    status, message
        How the run ended, as a `Status` and in words.
    nit, nfev
        The steps of the search, and all calls of the oracle.
    search
        The ask/tell form of the solver, with every answer.
    rates
        The share of true answers before the change and after it, if the solver estimates them.
    levels
        With `measure=True`, the typical value before the change and after it.
    stderr
        From `find_root`, the approximate standard error of `x`. It is None from the other solvers.

    Examples
    --------
    >>> import pbaexact as pba
    >>> result = pba.bisect_integers(lambda k: k >= 37, 0, 99)
    >>> result.x, result.success
    (37, True)
    """

    x: EstimateT
    interval: tuple[EstimateT, EstimateT]
    success: bool = field(init=False)
    status: Status
    message: str
    nit: int
    nfev: int
    search: SearchT = field(repr=False, compare=False)
    rates: tuple[float, float] | None = field(default=None, repr=False)
    levels: tuple[float, float] | None = field(default=None, repr=False)
    stderr: float | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "success", self.status is Status.CONVERGED)
