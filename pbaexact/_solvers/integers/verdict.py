"""Whether a search is over, and what it found."""

import math

from pbaexact._core.result import Status, Verdict
from pbaexact._numbers.printing import brief
from pbaexact._solvers.integers.hiding import Hiding, find_hiding
from pbaexact._solvers.integers.posterior import Posterior
from pbaexact._solvers.integers.tally import Tally

_BUDGET_MARGIN, _MOST_ANSWERS, _MOST_SKIPS = 20, 1_000_000, 5_000
# A posterior is calibrated on average over its prior. Some roots and rates fare worse than the
# average, so a search uses only this part of the doubt that `confidence` allows.
_DOUBT_LEFT = 2 / 3
# Learned rates that are close together are the likeliest to be flattered by luck.
_FAINT_GAP, _DOUBT_LEFT_IF_FAINT = 0.5, 1 / 2
# One rate everywhere points to lo if it is above this: so many false alarms would be unusual.
_MOST_FALSE_ALARMS = 0.25


def _chance(probability: float) -> str:
    """Rounded down, so that it never overstates."""
    return f"probability {math.floor(probability * 1e4 + 1e-9) / 1e4:g}"


def _no_change(posterior: Posterior, mass: float) -> Verdict:
    lo, hi = posterior.tally.lo, posterior.tally.hi
    if not posterior.rates.learned:
        message = f"no change found up to hi={brief(hi)} ({_chance(mass)}); widen the range"
        return Verdict(hi, (hi, hi), Status.AT_BOUND, message)
    rate = float(posterior.before[-1])
    message = (
        f"no change found ({_chance(mass)}): about {rate:.0%} of the answers say 'at or after the "
        "change' at every candidate. It may be at or below lo, above hi, too faint to see "
        "without `noise`, or in the other direction"
    )
    return Verdict(lo if rate > _MOST_FALSE_ALARMS else hi, (lo, hi), Status.AT_BOUND, message)


def _found(posterior: Posterior, x: int, mass: float) -> Verdict:
    if x == posterior.tally.lo:
        message = f"the change is at lo={brief(x)} or below it ({_chance(mass)}); widen the range"
        return Verdict(x, (x, x), Status.AT_BOUND, message)
    return Verdict(x, (x, x), Status.CONVERGED, f"the change is at {brief(x)} ({_chance(mass)})")


def _hidden(x: int, hiding: Hiding) -> Verdict:
    message = (
        f"skipped candidates hide the change: it is from {brief(hiding.first)} to "
        f"{brief(hiding.last)}{', or there is none' * hiding.or_no_change} ({_chance(hiding.mass)})"
    )
    x = min(max(x, hiding.first), hiding.last)
    return Verdict(x, (hiding.first, hiding.last), Status.UNCONFIRMED, message)


def decide(posterior: Posterior, confidence: float) -> Verdict | None:
    """What the answers settle at this confidence, if anything."""
    tally = posterior.tally
    x, mass = posterior.leader(posterior.masses[:-1])
    index = tally.index_of(x)
    faint = (
        posterior.rates.learned and posterior.after[index] - posterior.before[index] < _FAINT_GAP
    )
    if 1 - mass <= (1 - confidence) * (_DOUBT_LEFT_IF_FAINT if faint else _DOUBT_LEFT):
        return _found(posterior, x, mass)
    confidence = 1 - (1 - confidence) * _DOUBT_LEFT
    # With unknown rates, no answer can tell a change at lo from none.
    flat = posterior.no_change + posterior.rates.learned * posterior.mass(tally.lo, tally.lo)
    if flat >= confidence:
        return _no_change(posterior, flat)
    hiding = find_hiding(posterior)
    if hiding and hiding.hopeless and hiding.mass >= confidence:
        return _hidden(x, hiding)
    return None


def out_of_calls(posterior: Posterior, confidence: float, maxfev: int | None) -> bool:
    """With no `maxfev`, the budget is many times what the information to be gained needs."""
    tally = posterior.tally
    if maxfev is not None:
        return tally.calls >= maxfev
    nats = math.log(tally.hi - tally.lo + 2) - tally.prior.log_lightest - math.log1p(-confidence)
    answers = tally.calls - tally.skips
    return (
        answers * posterior.rates.nats_per_answer >= _BUDGET_MARGIN * nats
        or answers >= _MOST_ANSWERS
        or tally.skips >= _MOST_SKIPS
    )


def _past_skips(tally: Tally, first: int, last: int) -> tuple[int, int]:
    """Moves each end that lies among skips outwards, to the nearest answer."""
    left, right = tally.piece(tally.index_of(first)), tally.piece(tally.index_of(last))
    first = left[0] if tally.blocked_between(*left) else first
    last = right[1] if tally.blocked_between(*right) else last
    return tally.hidden_with(first)[0], min(tally.hidden_with(last)[1], tally.hi)


def best_so_far(posterior: Posterior, confidence: float) -> Verdict:
    """The likeliest candidate, in the central credible interval given a change in range."""
    tally, masses = posterior.tally, posterior.in_range()
    x, _ = posterior.leader(masses)
    first, last = (posterior.quantile(masses, (1 + side * confidence) / 2) for side in (-1, 1))
    first, last = _past_skips(tally, min(first, x), min(max(last, x), tally.hi))
    message = (
        f"undecided after {tally.calls:,} calls, {tally.skips:,} of them skipped: the likeliest "
        f"candidate is {brief(x)} ({_chance(posterior.mass(x, x))}), and no change at all has "
        f"{_chance(posterior.no_change)}"
    )
    return Verdict(x, (first, last), Status.BUDGET_EXHAUSTED, message)
