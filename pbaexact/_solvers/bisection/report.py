"""Turns the end of a run into a `Result`."""

import math
from typing import Any

from pbaexact._core.result import Result, Status
from pbaexact._numbers.backends import GROWING
from pbaexact._numbers.printing import brief
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.reading import read_number
from pbaexact._search.search import Search
from pbaexact._solvers.bisection.run import Ending, Run

_STATUS = {
    Ending.CONFIRMED: Status.CONVERGED,
    Ending.ROUNDING_ORACLE: Status.PRECISION_EXHAUSTED,
    Ending.AT_BOUND: Status.AT_BOUND,
    Ending.UNCONFIRMED: Status.UNCONFIRMED,
    Ending.NO_BUDGET: Status.BUDGET_EXHAUSTED,
    Ending.NO_PRECISION: Status.PRECISION_EXHAUSTED,
}


def _message(run: Run, ending: Ending, confidence: Rational) -> str:
    search = run.search
    noisier = (
        f"the oracle may be wrong more often than noise={search.noise:.6g}: try a higher noise"
    )
    match ending:
        case Ending.CONFIRMED:
            return f"both ends of the interval are confirmed, at confidence {confidence:.12g}"
        case Ending.ROUNDING_ORACLE:
            return (
                "the oracle rounds x, or a number made from it, to a float: its answer changes at "
                "a midpoint of two floats, so only about 16 digits mean anything. Compute with "
                "Fraction or mpmath in the oracle, or ask for a wider tolerance"
            )
        case Ending.AT_BOUND:
            end = run.failed_end(len(run.attempts) - 1)
            assert end is not None
            where = "at or below lo" if end.x == search.lo else "above hi"
            return (
                f"the answers put the root {where}={brief(end.x)}. There may be no root in the "
                "range: widen it. Or the oracle is reversed: "
                f"try increasing={search.engine.inverted}"
            )
        case Ending.UNCONFIRMED:
            return (
                f"no interval was confirmed in {len(run.attempts)} attempts; {noisier}. "
                "If its answers near the root are close to a coin's, use find_root"
            )
        case Ending.NO_BUDGET:
            advice = "raise maxfev or the tolerance"
            if not run.tolerance.xtol and search.lo <= 0 <= search.hi:
                advice += ", and give xtol if the root may be 0"
            if any(map(run.failed_end, range(len(run.attempts)))):
                advice += f". A confirmation failed, so {noisier}"
            return f"no interval was confirmed within {run.calls:,} calls; {advice}"
        case Ending.NO_PRECISION:
            advice = "backend='exact' or 'mpmath'"
            if run.tolerance.prior.refusal(GROWING):
                advice = "a wider prior, whose tail the root is not in"
            return (
                f"backend={search.backend!r} ran out of precision before the tolerance was met; "
                f"use a wider tolerance, or {advice}"
            )


def result_of(run: Run, ending: Ending, confidence: Rational) -> Result[Any, Search]:
    search = run.search
    x: Any = search.posterior.median()
    if ending is Ending.CONFIRMED:
        interval = [run.exported(end.x) for end in run.attempts[-1].ends]
    elif ending is Ending.ROUNDING_ORACLE:
        interval = [run.exported(end) for end in _float_neighbourhood(run, read_number(x, "x"))]
    else:
        interval = list(search.interval(confidence))
    if str(run.numbers) != search.backend:
        x, *interval = map(float, (x, *interval))
    return Result(
        x=x,
        interval=(interval[0], interval[1]),
        status=_STATUS[ending],
        message=_message(run, ending, confidence),
        nit=len(search.answers),
        nfev=run.calls,
        search=search,
    )


def _float_neighbourhood(run: Run, x: Rational) -> tuple[Rational, Rational]:
    """Four spacings of the rounded number to either side of x."""
    attempt = run.attempts[-1]
    assert attempt.log_gap is not None
    width = attempt.ends[1].x - attempt.ends[0].x
    return run.tolerance.bracket(x, width * 2 ** (3 + int(-attempt.log_gap / math.log(2))))
