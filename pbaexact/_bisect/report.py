"""Turns the state of a run into an estimate, an interval, a status and a message."""

import math

from pbaexact._bisect.history import Stop
from pbaexact._bisect.locators import Bracket, PaperLocator
from pbaexact._bisect.posterior import SteeringPosterior
from pbaexact._bisect.rounding import FLOAT_BITS, SINGLE_BITS, short_number
from pbaexact._bisect.strategy import Narrowing
from pbaexact._bisect.tolerance import bracket_about
from pbaexact._engine.result import Status, Verdict
from pbaexact._numbers.backends import BackendNumber
from pbaexact._numbers.formatting import brief
from pbaexact._numbers.rational import Rational

_FLOAT_SPACINGS = 16


def trusting_interval(run: Narrowing, risk: Rational) -> tuple[BackendNumber, BackendNumber]:
    """Holds the root if the oracle is as the locator takes it to be."""
    if isinstance(run.locator, PaperLocator):
        return run.locator.engine.interval(1 - risk)
    return _exported(run, SteeringPosterior(run.locator, run.exporter.number, 0).hull(risk))


def _exported(run: Narrowing, bracket: Bracket) -> tuple[BackendNumber, BackendNumber]:
    left, right = map(run.exporter.number, bracket)
    in_floats = isinstance(left, float) and isinstance(right, float) and not run.problem.backend
    # Under "auto", ends this close were not tested as floats, but before the goal was loosened.
    if in_floats and right - left < _FLOAT_SPACINGS * math.ulp(right):
        return math.nextafter(left, -math.inf), math.nextafter(right, math.inf)
    return left, right


def verdict(run: Narrowing, calls: int) -> Verdict[BackendNumber]:
    history, ending = run.history, run.ending() or Stop.NO_BUDGET
    x = run.locator.median()
    if history.claim and history.ending:
        (left, right), x = history.claim.bracket, history.claim.centre
        reach = run.target.tolerance.at(x)
        x = min(max(x, right - reach, left), left + reach, right)
        bracket = Bracket(left, right)
        if history.rounding:
            bracket = bracket_about(x, history.rounding.reach, run.problem.ends)
        if history.rounding and ending is Stop.ROUNDING_ORACLE:
            status, message = Status.PRECISION_EXHAUSTED, _rounding_message(history.rounding.bits)
        else:
            status, message = Status.CONVERGED, _success_message(run, bracket)
        return Verdict(run.exporter.number(x), _exported(run, bracket), status, message)

    # A failure discredits the posterior, and one with learned rates has earned no credit yet.
    interval = _exported(run, confirmed := history.confirmed_ends(run.risk))
    if run.problem.noise is not None and not history.failures:
        interval = trusting_interval(run, run.risk)
    elif not confirmed.left <= x <= confirmed.right:
        x = (confirmed.left + confirmed.right) / 2
    for side, end in enumerate((run.problem.lo, run.problem.hi)):
        if end is None and interval[side] == run.exporter.number(run.problem.ends[side]):
            interval = (interval[0], math.inf) if side else (-math.inf, interval[1])
    return Verdict(run.exporter.number(x), interval, *_failure(run, ending, calls))


def _success_message(run: Narrowing, bracket: Bracket) -> str:
    confidence = f"at confidence {run.target.confidence:.12g}"
    message = (
        f"both ends of the interval are confirmed, {confidence}"
        if isinstance(run.problem.noise, Rational)
        else f"the oracle is confirmed to change between the ends of the interval, {confidence}"
    )
    if (short := short_number(bracket)) and short.where.denominator != 1:
        kind = "a float" if short.bits <= FLOAT_BITS else f"a binary number of {short.bits} bits"
        message += (
            f". The root is exactly {kind}: if it is a constant that was computed beforehand, "
            f"only about {_digits(max(short.bits, FLOAT_BITS))} digits of it are the true value's"
        )
    return message


def _digits(bits: int) -> int:
    return round(bits * math.log10(2))


def _rounding_message(bits: int) -> str:
    kind = {FLOAT_BITS: "a float", SINGLE_BITS: "a float32"}.get(bits, f"about {bits} bits")
    return (
        f"the oracle rounds x, or a number made from it, to {kind}: its answer changes where that "
        f"rounding does, so only about {_digits(bits)} digits mean anything. Compute with Fraction "
        "or mpmath in the oracle, and leave the precision to bisect, or ask for a wider tolerance"
    )


def _failure(run: Narrowing, ending: Stop, calls: int) -> tuple[Status, str]:
    history, problem = run.history, run.problem
    if ending is Stop.AT_BOUND:
        side = history.failures[-1].failed_at(problem.ends)
        where = ("at or below lo=", "above hi=")[side or 0] + brief(problem.ends[side or 0])
        advice = "There may be no root in the range: widen it"
        if (problem.hi if side else problem.lo) is None:
            where, advice = ("below -1e300", "above 1e300")[side or 0], "There may be no root"
        return Status.AT_BOUND, (
            f"the answers put the root {where}. {advice}. Or the oracle is reversed: "
            f"try increasing={problem.inverted}"
        )
    if ending is Stop.NO_CHANGE:
        return Status.AT_BOUND, (
            f"the oracle does not turn {not problem.inverted} between the ends of the range. There "
            "may be no root in it: widen it. Or the oracle is reversed: "
            f"try increasing={problem.inverted}"
        )
    if ending is Stop.NO_PRECISION:
        return Status.PRECISION_EXHAUSTED, (
            f"backend={str(problem.backend)!r} ran out of precision before the tolerance was met; "
            "use a wider tolerance, or backend='auto'"
        )
    unsteady, cause = _cause(run)
    if ending is Stop.UNCONFIRMED:
        status = Status.PRECISION_EXHAUSTED if unsteady else Status.UNCONFIRMED
        return status, f"no interval was confirmed in {len(history.failures)} attempts. {cause}"
    advice = "raise maxfev or the tolerance"
    if not run.target.tolerance.xtol and problem.ends.left <= 0 <= problem.ends.right:
        advice += ", and give xtol if the root may be 0"
    if history.failures or (problem.noise is None and run.target.maxfev is None):
        advice += f". {cause}"
    return Status.BUDGET_EXHAUSTED, f"no interval was confirmed within {calls:,} calls; {advice}"


def _cause(run: Narrowing) -> tuple[bool, str]:
    """Whether precision is the likely cause of the failures, and the advice."""
    noise, smooth = (
        run.problem.noise,
        "If its answers near the root are close to a coin's, use find_root",
    )
    if not isinstance(noise, Rational):
        lossy = ", or it may lose its digits to cancellation" * bool(run.history.restarts)
        return False, f"The oracle may have no sharp change, or too faint a one{lossy}. {smooth}"
    if run.history.restarts and not run.history.noisier_than(float(noise)):
        return True, (
            "The oracle's threshold moves with the working precision, which was raised to "
            f"{_digits(run.exporter.bits()):,} digits, or it has several. Rewrite it to lose fewer "
            "digits to cancellation, or ask for a wider tolerance"
        )
    return False, (
        f"The oracle may be wrong more often than noise={noise:.6g}: try a higher noise, or leave "
        f"it out. {smooth}"
    )
