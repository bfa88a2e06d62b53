"""What every solver returns."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Generic, NamedTuple, TypeVar

from pbaexact._numbers.records import Record

SearchT = TypeVar("SearchT")


class Status(StrEnum):
    """How a run ended. Only `converged` is a success."""

    CONVERGED = "converged"
    UNCONFIRMED = "unconfirmed"
    AT_BOUND = "at_bound"
    BUDGET_EXHAUSTED = "budget_exhausted"
    PRECISION_EXHAUSTED = "precision_exhausted"


class Verdict(NamedTuple):
    """The first fields of a `Result`."""

    x: Any
    interval: tuple[Any, Any]
    status: Status
    message: str


@dataclass(frozen=True, repr=False)
class Result(Record, Generic[SearchT]):
    """The estimate `x`, an `interval` around it, and how the run ended.

    `nit` counts the steps of the search and `nfev` all oracle calls. `search` is the state that
    the run reached.
    """

    x: Any
    interval: tuple[Any, Any]
    success: bool = field(init=False)
    status: Status
    message: str
    nit: int
    nfev: int
    search: SearchT = field(repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "success", self.status is Status.CONVERGED)
