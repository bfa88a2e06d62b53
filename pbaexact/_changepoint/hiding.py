"""Where skipped candidates hide the change, and which of them to try next."""

from typing import NamedTuple

import numpy as np

from pbaexact._changepoint.posterior import FALLING, RISING, PlacePosterior
from pbaexact._changepoint.tally import SiteTally
from pbaexact._numbers.arrays import Flags, Floats

# With this much mass hidden, other candidates have little left to tell.
_HIDDEN_MASS = 0.9
# Every blocked candidate gets two tries. These are shared among them on top, so that a lone
# fault gets time to pass.
_SHARED_TRIES, _SHARED_TRIES_AFTER_A_FAULT_PASSED = 4, 16
# Enough to bisect for both edges of a stretch of 2^64, and to sample its inside.
_MOST_SKIPS = 80


class Hiding(NamedTuple):
    """These `cells` hold `mass`, with "no change" if `or_no_change`.

    `retry` is the candidate likeliest to narrow them, and `hopeless` says that enough were tried.
    """

    cells: Flags
    mass: float
    or_no_change: bool
    retry: int
    hopeless: bool


def signatures(tally: SiteTally) -> tuple[Floats, float]:
    """A number for each cell that is equal where only blocked sites could tell cells apart.

    It is 0 if no testable site is after the cell, and the second number if they all are.
    """
    testable = (tally.counts() > 0) & ~tally.among(tally.blocked)
    # Random whole numbers, whose sums are exact in floats and differ for different sets.
    marks = testable * np.random.default_rng(0).integers(1, 2**36, len(testable)).astype(float)
    return tally.space.after(marks), float(marks.sum())


def find_hiding(tally: SiteTally, posterior: PlacePosterior) -> Hiding | None:
    """The places that hold nearly all the mass and that only blocked candidates can separate."""
    if not tally.blocked:
        return None
    space, (marks, every) = tally.space, signatures(tally)
    masses, own = posterior.masses[RISING], marks[space.cell_of(posterior.leader)]
    groups, mass = [marks == own], float(masses[marks == own].sum())
    if or_no_change := mass < _HIDDEN_MASS or own in (0, every):
        # A change before every testable candidate, or after them all, looks like none.
        masses = masses + posterior.masses[FALLING]
        groups = [marks == mark for mark in {0, every}]
        mass = posterior.flat + sum(float(masses[group].sum()) for group in groups)
        groups = [group for group in groups if masses[group].sum() > (1 - _HIDDEN_MASS) ** 3]
    needed = [] if or_no_change else space.parents(posterior.leader)
    blocked = [
        site
        for site in sorted(tally.blocked)
        if site in needed or any(group[space.cell_of(site)] for group in groups)
    ]
    if mass < _HIDDEN_MASS or not blocked:
        return None
    groups = [g for g in groups if needed or any(g[space.cell_of(site)] for site in blocked)]
    cells = np.logical_or.reduce(groups)
    skips = sum(map(tally.skips_in_a_row.__getitem__, blocked))
    if (probe := _probe(tally, groups)) is not None:
        return Hiding(cells, mass, or_no_change, probe, skips >= _MOST_SKIPS)
    shared = _SHARED_TRIES_AFTER_A_FAULT_PASSED if tally.saw_passing_fault else _SHARED_TRIES
    hopeless = skips >= min(_MOST_SKIPS, 2 * len(blocked) + shared)
    retry = min(blocked, key=tally.skips_in_a_row.__getitem__)
    return Hiding(cells, mass, or_no_change, retry, hopeless)


def _probe(tally: SiteTally, groups: list[Flags]) -> int | None:
    """An untried candidate: first at a stretch's edges, and then in its widest gap."""
    space = tally.space
    depths = space.after(tally.among(tally.blocked).astype(float))
    at_edge = np.logical_or.reduce(
        [g & ((depths == depths[g].min()) | (depths == depths[g].max())) for g in groups]
    )
    hidden = np.logical_or.reduce(groups)
    for end in sorted(set(space.sites) - tally.tried):
        if hidden[space.cell_of(end)] and space.within_reach(end) == end:
            return end
    for cell in np.lexsort((-space.log_weights, ~at_edge)).tolist():
        if hidden[cell] and (candidate := space.middle(cell)) is not None:
            return candidate
    return None
