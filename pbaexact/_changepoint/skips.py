"""Where skipped candidates hide the change, and which of them to try next."""

from typing import NamedTuple

import numpy as np

from pbaexact._changepoint.posterior import FALL, RISE, Posterior
from pbaexact._changepoint.tally import Tally
from pbaexact._numbers.arrays import Flags, Floats

# Once skips hide this much of the posterior, other candidates have little left to tell.
_HIDDEN_MASS = 0.9
# Every blocked site gets two tries. These further ones are shared among them, so that a lone fault
# has time to pass. There are more once some fault has been seen to pass. Without the first, a fifth
# of the runs with random skips give up. Without the second, a third of those with outages do.
_SHARED_TRIES = 4
_SHARED_TRIES_IF_SKIPS_PASS = 16
# This is enough to bisect for the edges of a long stretch, and to sample its inside.
_MOST_SKIPS_IN_A_REGION = 80


class SkippedRegion(NamedTuple):
    """Cells that hold most of the posterior, and that only blocked sites could tell apart."""

    cells: Flags
    mass: float
    may_be_flat: bool  # If so, the mass includes that of no change.
    next_query: int
    is_hopeless: bool  # If so, enough has been tried.


def _signatures(tally: Tally) -> tuple[Floats, float]:
    """Return a number for each cell, which is equal where no testable site tells cells apart.

    It is 0 if no testable site is after the cell, and the second number if they all are.
    """
    is_testable = (tally.answers_by_site() > 0) & ~tally.sites_in(tally.blocked)
    # Sums of these random whole numbers are exact in floats, and differ for different sets.
    codes = np.random.default_rng(0).integers(1, 2**36, len(is_testable)).astype(float)
    codes[~is_testable] = 0
    return tally.space.sum_after(codes), float(codes.sum())


def widened_past_skips(tally: Tally, first: int, last: int) -> tuple[int, int]:
    """Move an end of an interval that lies among skips outwards, to the nearest answer."""
    space = tally.space
    signatures, _ = _signatures(tally)
    among_skips = {signatures[space.cell_of(site)] for site in tally.blocked}
    ends = [first, last]
    for signature in among_skips & {signatures[space.cell_of(end)] for end in ends}:
        ends += space.span(signatures == signature)
    return min(ends), max(ends)


def find_skipped_region(
    tally: Tally, posterior: Posterior, least_mass: float = _HIDDEN_MASS
) -> SkippedRegion | None:
    """Return the region that only blocked sites could narrow, if it has this much mass."""
    if not tally.blocked:
        return None
    space = tally.space
    signatures, before_all = _signatures(tally)
    leaders_signature = signatures[space.cell_of(posterior.leader)]
    groups = [signatures == leaders_signature]
    mass = float(posterior.masses[RISE, groups[0]].sum())
    # A change before every testable site, or after them all, looks like no change.
    may_be_flat = mass < least_mass or leaders_signature in (0, before_all)
    if may_be_flat:
        masses = posterior.masses[RISE] + posterior.masses[FALL]
        groups = [signatures == signature for signature in {0, before_all}]
        mass = posterior.flat + sum(float(masses[group].sum()) for group in groups)
        groups = [group for group in groups if masses[group].any() and _sites_inside(tally, group)]
        needed = set()
    else:
        # The leader's trial needs its parents, even where they hide nothing.
        needed = tally.blocked.intersection(space.parents(posterior.leader))
    blocked = sorted(needed.union(*(_sites_inside(tally, group) for group in groups)))
    if mass < least_mass or not blocked:
        return None
    cells = np.logical_or.reduce(groups)
    most_skips = _MOST_SKIPS_IN_A_REGION
    query = _untried_candidate(tally, groups)
    if query is None:
        query = min(blocked, key=lambda site: tally.skips_in_a_row[site])
        shared = _SHARED_TRIES_IF_SKIPS_PASS if tally.skips_can_pass else _SHARED_TRIES
        most_skips = min(most_skips, 2 * len(blocked) + shared)
    skips = sum(tally.skips_in_a_row[site] for site in blocked)
    return SkippedRegion(cells, mass, bool(may_be_flat), query, skips >= most_skips)


def _sites_inside(tally: Tally, cells: Flags) -> list[int]:
    """Return the blocked sites that lie in these cells."""
    return [site for site in tally.blocked if cells[tally.space.cell_of(site)]]


def _untried_candidate(tally: Tally, groups: list[Flags]) -> int | None:
    """Return a site that may yet answer, or a new one at an edge or in the widest gap."""
    space = tally.space
    is_hidden = np.logical_or.reduce(groups)
    for site in sorted(set(space.sites) - tally.blocked):
        is_unknown = not tally.values_at[site] and space.within_reach(site) == site
        if is_unknown and is_hidden[space.cell_of(site)]:
            return site
    # The cells at a stretch's two edges have the most and the fewest blocked sites after them.
    blocked_after = space.sum_after(tally.sites_in(tally.blocked).astype(float))
    at_edge = np.zeros(len(is_hidden), bool)
    for group in groups:
        extremes = blocked_after[group].min(), blocked_after[group].max()
        at_edge |= group & np.isin(blocked_after, extremes)
    edges_then_heaviest = np.lexsort((-space.log_weights, ~at_edge))
    for cell in edges_then_heaviest.tolist():
        if is_hidden[cell] and (candidate := space.middle(cell)) is not None:
            return candidate
    return None
