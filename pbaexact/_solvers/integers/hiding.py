"""Where skipped candidates hide the change, and which of them to try again."""

from typing import NamedTuple

from pbaexact._solvers.integers.posterior import Posterior

# With this much mass hidden, other candidates have little left to tell.
_HIDDEN_MASS = 0.9
# Every blocked candidate gets two tries. These are shared among them on top, so that a lone
# fault gets time to pass and a long broken stretch is not walked again and again.
_SHARED_TRIES, _SHARED_TRIES_AFTER_A_FAULT_PASSED = 4, 16


class Hiding(NamedTuple):
    """The candidates `first` to `last` hold `mass`, with "no change" if `or_no_change`.

    `retry` is the least tried candidate that could narrow them, and `hopeless` says that even
    that one has had all its tries.
    """

    first: int
    last: int
    mass: float
    or_no_change: bool
    retry: int
    hopeless: bool


def find_hiding(posterior: Posterior) -> Hiding | None:
    """The places that hold nearly all the mass and that only blocked candidates can separate."""
    tally = posterior.tally
    if not tally.blocked:
        return None
    spans = [tally.hidden_with(posterior.quantile(posterior.masses, 0.5))]
    if posterior.rates.learned and (spans[0][0] == tally.lo or spans[0][1] > tally.hi):
        # With unknown rates, a change before every testable candidate looks like one after them.
        spans = sorted({tally.hidden_with(tally.lo), tally.hidden_with(tally.hi + 1)})
    or_no_change = spans[-1][1] > tally.hi
    mass = sum(posterior.mass(*span) for span in spans) + or_no_change * posterior.no_change
    blocked = [k for first, last in spans for k in tally.blocked_between(first, last - 1)]
    if mass < _HIDDEN_MASS or not blocked:
        return None
    hidden = blocked[0], min(blocked[-1] + 1, tally.hi), mass, or_no_change
    # The stretch may go on past its known ends.
    for edge in (k for first, last in spans if first < last for k in (first - 1, last)):
        if tally.lo <= edge <= tally.hi and not tally.has_answered(edge):
            return Hiding(*hidden, retry=edge, hopeless=False)
    fewest = min(map(tally.skips_in_a_row.__getitem__, blocked))
    untried = [k for k in blocked if tally.skips_in_a_row[k] == fewest]
    shared = _SHARED_TRIES_AFTER_A_FAULT_PASSED if tally.saw_passing_fault else _SHARED_TRIES
    hopeless = fewest >= 2 + shared // len(blocked)
    return Hiding(*hidden, retry=untried[len(untried) // 2], hopeless=hopeless)
