"""The ways in which a run ends, and which of them its attempts call for."""

from enum import Enum, auto

from pbaexact._bisect.attempts import Attempt, Attempts
from pbaexact._bisect.goal import Tolerance
from pbaexact._bisect.plans import AttemptKind
from pbaexact._numbers.rational import Rational
from pbaexact._stats.rates import noisier_than_declared

# A run gives up after this many failures, which a sound oracle all but never has.
_MOST_FAILURES = 8
# It also does after more failed checks than this, when the oracle has had 16 times the digits of x.
_MOST_DOUBLINGS = 4


class Ending(Enum):
    """Why a run has stopped. `messages` has the status and the words of each."""

    CONFIRMED = auto()
    ORACLE_ROUNDS = auto()
    ERRATIC = auto()
    OUT_OF_FLOAT_RANGE = auto()
    BELOW_RANGE = auto()
    ABOVE_RANGE = auto()
    NO_CHANGE = auto()
    THRESHOLD_MOVES = auto()
    UNCONFIRMED = auto()
    NO_PRECISION = auto()
    NO_BUDGET = auto()


def tested_ending(attempts: Attempts, tolerance: Tolerance) -> Ending | None:
    """Return the ending that the attempts call for, or None if the run should go on."""
    if attempts.claim:
        return _after_passing(attempts, tolerance.at(attempts.claim.bracket.at(0.5)))
    if attempts.failures and attempts.failures[-1] is attempts.all[-1]:
        return _after_failing(attempts)
    return None


def ending_without_precision(attempts: Attempts, steps: int) -> Ending:
    """Return the ending of a run whose backend allows no more than these steps."""
    if attempts.has_failed_after(steps):
        return _beyond_range(attempts.failures[-1]) or Ending.UNCONFIRMED
    return Ending.NO_PRECISION


def _after_passing(attempts: Attempts, allowed_error: Rational) -> Ending:
    if attempts.is_erratic:
        return Ending.ERRATIC
    if attempts.is_out_of_float_range:
        return Ending.OUT_OF_FLOAT_RANGE
    # A rounding may be harmless, as when a run is resumed with a wider tolerance.
    if attempts.rounding and attempts.rounding.error > allowed_error:
        return Ending.ORACLE_ROUNDS
    return Ending.CONFIRMED


def _after_failing(attempts: Attempts) -> Ending | None:
    *earlier, last = attempts.failures
    beyond = _beyond_range(last)
    # A right check fails as seldom as two right claims in a row do.
    is_repeated = bool(earlier) and _beyond_range(earlier[-1]) is beyond
    if beyond and (is_repeated or last.kind is AttemptKind.CHECK):
        return beyond
    failed_checks = attempts.failed_checks()
    if len(attempts.failures) < _MOST_FAILURES and failed_checks <= _MOST_DOUBLINGS:
        return None
    if failed_checks and attempts.noise is not None:
        counts = [side for attempt in attempts.all for side in attempt.counts]
        rarer = sum(map(min, counts))
        if not noisier_than_declared(rarer, sum(map(sum, counts)), float(attempts.noise)):
            return Ending.THRESHOLD_MOVES
    return Ending.UNCONFIRMED


def _beyond_range(failure: Attempt) -> Ending | None:
    """Return the ending that an attempt suggests, if it failed at an end of the range."""
    side = failure.failed_at_bound()
    if side is None:
        return None
    return Ending.ABOVE_RANGE if side else Ending.BELOW_RANGE
