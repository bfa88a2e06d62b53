"""What a line and a graph of candidates have in common. A candidate is an integer in both."""

from typing import Protocol

from pbaexact._numbers.arrays import Flags, Floats


class Curve(Protocol):
    """The worth of a question, as a concave function of sums over the places that it is after.

    `steps` has a row for each sum and a column for each cell. `masses` are the cells' chances.
    """

    masses: Floats
    steps: Floats

    def worth(self, sums: Floats) -> Floats:
        """Of each column of sums."""

    def peaks(self, starts: Floats) -> Floats:
        """The share of each cell that is worth most when added to that column of `starts`."""


class Space(Protocol):
    """The candidates, cut into cells by the `sites` at which they have been asked.

    A site is after a place of the change if it is that candidate or descends from it. The places
    of one cell have the same sites after them, so they explain the answers equally well.
    """

    ends: tuple[int, int]  # the first and last candidates
    sites: list[int]
    log_weights: Floats  # the cells' prior weights, where an average candidate has 1
    log_total: float
    nats: float  # of surprise, if the change is at the candidate of least weight
    opens_with_a_place: bool  # whether cell 0 is a place with nothing before it

    def cut(self, candidate: int) -> int:
        """Make a new site, and give its position in `sites`."""

    def position(self, site: int) -> int: ...

    def cell_of(self, candidate: int) -> int: ...

    def parents(self, candidate: int) -> list[int]: ...

    def after(self, by_site: Floats) -> Floats:
        """For each cell, the sum of the rows of the sites that are after it."""

    def upto(self, by_cell: Floats) -> Floats:
        """For each site, the sum of the columns of the cells that it is after."""

    def share(self, candidate: int) -> float:
        """Of its cell's weight."""

    def leaders(self, masses: Floats, count: int) -> list[tuple[int, float]]:
        """The likeliest candidates and their chances, likeliest first, if the cells have these."""

    def quantile(self, masses: Floats, level: float) -> int:
        """The candidate at which the running sum of chances, parents first, reaches `level`."""

    def span(self, cells: Flags) -> tuple[int, int]:
        """Their first and last candidates."""

    def middle(self, cell: int) -> int | None:
        """A central candidate of the cell that is not a site."""

    def opening(self, curve: Curve, blocked: Flags) -> tuple[int, float]:
        """A candidate of high worth that is not a site, and its worth.

        Untestable candidates come in stretches, so worth is marked down near `blocked` sites.
        """

    def within_reach(self, candidate: int) -> int:
        """The nearest candidate that may be asked now."""
