"""What a line and a graph of candidates have in common. A candidate is an integer in both.

A *site* is a candidate at which answers are counted: one that has been asked, an end of a line, or
a root of an old branch. A site is *after* a candidate if it is that candidate or descends from it.
A *cell* holds all the candidates that have the same sites after them. They explain the answers
equally well, so a posterior needs only one mass for each cell.

An *old branch* of a graph left the main line before the range begins, so it has roots of its own.
It may act as if after the change from its roots on. A branch that never had a bug looks fixed.
"""

from typing import Protocol

from pbaexact._numbers.arrays import Flags, Floats


class Utility(Protocol):
    """What a query is worth, as a concave function of sums over the candidates that it is after.

    `terms` has a row for each sum and a column for each cell. `masses` are the cells' chances.
    """

    masses: Floats
    terms: Floats

    def __call__(self, sums: Floats) -> Floats:
        """Return the utility of each column of sums."""

    def best_shares(self, sums: Floats) -> Floats:
        """Return the share of each cell that is worth most when added to its column of sums."""


class Space(Protocol):
    """The candidates, cut into cells by the sites."""

    ends: tuple[int, int]  # These are the first and the last candidate.
    sites: list[int]
    log_weights: Floats  # These are the cells' prior weights. An average candidate weighs 1.
    log_total: float
    most_surprise: float  # This is minus the log of the least prior chance of any candidate.
    tips: int  # This many candidates have no child.
    # On a line, cell 0 holds the first candidate alone. A change there looks like no change.
    first_cell_is_flat: bool

    def add_site(self, candidate: int) -> int:
        """Make the candidate a site, and return its position in `sites`."""

    def position(self, site: int) -> int: ...

    def cell_of(self, candidate: int) -> int: ...

    def parents(self, candidate: int) -> list[int]: ...

    def merges(self, candidate: int) -> list[int]:
        """Return the merges that brought the candidate into the main line, innermost first."""

    def roots(self, candidate: int) -> list[int]:
        """Return the candidates without parents that this one is after."""

    def is_on_old_branch(self, candidate: int) -> bool: ...

    def old_branches(self) -> list[Flags]:
        """Return the sites of each old branch that has any."""

    def sum_after(self, by_site: Floats) -> Floats:
        """Return, for each cell, the sum of the columns of the sites that are after it."""

    def sum_not_after(self, by_site: Floats) -> Floats:
        """Return, for each cell, the sum of the columns of the other sites."""

    def sum_before(self, by_cell: Floats) -> Floats:
        """Return, for each site, the sum of the columns of the cells that it is after."""

    def share(self, candidate: int) -> float:
        """Return the candidate's share of its cell's weight."""

    def leaders(self, masses: Floats, count: int) -> list[tuple[int, float]]:
        """Return the likeliest candidates with their chances, given the cells' masses."""

    def quantile(self, masses: Floats, level: float) -> int:
        """Return the candidate at which the running sum of chances reaches `level` of the total."""

    def span(self, cells: Flags) -> tuple[int, int]:
        """Return the first and the last candidate of these cells."""

    def ruled_out(self) -> Flags:
        """Return the cells that could show a change, but to which the user gave no weight."""

    def middle(self, cell: int) -> int | None:
        """Return a central candidate of the cell that is not a site, if there is one."""

    def best_new_site(self, utility: Utility, blocked: Flags) -> tuple[int, float]:
        """Return a candidate of high utility that is not a site, with its utility.

        Untestable candidates come in stretches, so those near `blocked` sites count for less.
        """

    def on_open_branches(self, masses: Floats, candidates: list[int]) -> Flags:
        """Return which candidates lie on the main line, or on a branch that is to be searched."""

    def within_reach(self, candidate: int) -> int:
        """Return the nearest candidate that is not too far out on an endless range."""
