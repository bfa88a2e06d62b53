"""What yes/no answers and measurements have in common."""

from enum import Enum, auto
from typing import Protocol, TypeAlias

from pbaexact._changepoint.posterior import HypothesisFit, PlacePosterior
from pbaexact._changepoint.tally import SiteTally
from pbaexact._numbers.arrays import Flags, Floats

# What a trial expects of the leader and its parent.
Forecast: TypeAlias = tuple[float, ...]


class Purpose(Enum):
    """Each has its own prior over the oracle."""

    LOCATE = auto()  # leans to clear changes, so as to follow a lead soon
    RULE_OUT = auto()  # gives the faintest change that is looked for as much weight as none
    LOOK_FURTHER = auto()  # for a second change, on one side of the first


class Evidence(Protocol):
    """The answers so far, as a model reads them. `bins` counts them by site, from low to high."""

    bins: Floats

    def fit(self, purpose: Purpose, sites: Flags | None = None) -> HypothesisFit:
        """Of the answers at these sites, by default all."""

    def posterior(self) -> PlacePosterior:
        """The one to locate the change by."""

    def forecast(self, posterior: PlacePosterior) -> Forecast: ...

    def freshness(self, posterior: PlacePosterior) -> Floats | float:
        """What a further answer is worth at each site, beside one at a new candidate."""

    def typical(self, sites: Flags) -> float:
        """The rate or level at these sites, or NaN if they have no answers."""

    def faintest(self) -> tuple[float, float]:
        """The rates or levels of the least change that `Purpose.RULE_OUT` looks for, or NaNs."""


class Model(Protocol):
    first_looks: int  # at each end of the range, before anything else

    def read(self, tally: SiteTally) -> Evidence: ...

    def could_forecast(self, forecast: Forecast) -> bool:
        """Whether it has the right form, and gives every answer some chance."""

    def likelihoods(self, forecast: Forecast, value: float) -> tuple[float, float]:
        """In proportion, the forecast's chances of this answer at the leader and at its parent."""

    def every_likelihood(self, forecast: Forecast) -> list[tuple[float, float]]:
        """The `likelihoods` of all the answers that there could be."""
