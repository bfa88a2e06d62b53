"""Turns what the samples show into an estimate, an interval, a status and a message."""

import math

import numpy as np

from pbaexact._core.result import Status, Verdict
from pbaexact._solvers.roots.course import Standing
from pbaexact._solvers.roots.evidence import Finding
from pbaexact._solvers.roots.problem import Floats, Goal, Problem, Span


def judge(
    problem: Problem, goal: Goal, standing: Standing, xs: Floats, ys: Floats, done: bool
) -> Verdict:
    finding = standing.finding.given(problem.increasing)
    left, right = span = finding.hull(problem.lo, problem.hi)
    if problem.integer and not (left == problem.lo and not finding.bracketed):
        left += 1  # the mean at `left` itself falls short of the target
    x = min(max(standing.x, left), right)
    if not (finding.rising or finding.falling):
        status, message = _no_crossing(problem, standing.finding)
        if status is Status.AT_BOUND:
            miss, x = min((abs(ys[xs == end].mean() - problem.target), end) for end in span)
            if standing.noiseless and not miss:
                message = "f equals the target at an end of the range, and does not cross it"
    elif not done:
        status, message = Status.BUDGET_EXHAUSTED, "the search has not finished"
    elif not finding.bracketed:
        status, message = _unbracketed(problem, goal, standing.finding, span, ys)
    else:
        status, message = _bracketed(problem, goal, span)
        if goal.xtol and status is Status.CONVERGED:
            slack = math.floor(goal.xtol) if problem.integer else goal.xtol
            x = min(max(x, right - slack), left + slack)
    if standing.noiseless:
        message += "; f repeated its values exactly, so it was taken to have no noise"
    interval = problem.outward(left), problem.outward(right)
    return Verdict(problem.outward(x), interval, status, message)


def _no_crossing(problem: Problem, finding: Finding) -> tuple[Status, str]:
    if finding.bracketed:
        return Status.UNCONFIRMED, (
            f"wrong direction: increasing={problem.increasing} was declared, but the mean of f "
            f"{'falls' if problem.increasing else 'rises'} through the target. Leave it out, or "
            f"pass increasing={not problem.increasing}"
        )
    if finding.above or finding.below:
        return Status.AT_BOUND, (
            f"no root in range: the mean of f is {'above' if finding.above else 'below'} the "
            f"target {problem.target:g} at both ends. x is the end that comes nearer; widen the "
            "range"
        )
    return Status.UNCONFIRMED, (
        "the values fit no single crossing: the mean of f may cross the target several times, or "
        "drift from call to call"
    )


def _unbracketed(
    problem: Problem, goal: Goal, finding: Finding, span: Span, ys: Floats
) -> tuple[Status, str]:
    if len(ys) > 1 and np.all(ys == ys[0]):
        return Status.UNCONFIRMED, (
            f"f looks flat: all {len(ys):,} calls returned {ys[0]:g}. Widen the range, or raise "
            "maxfev if other values are rare"
        )
    if finding.rising and finding.falling:
        return Status.BUDGET_EXHAUSTED, (
            f"f is flat, or too noisy for maxfev={goal.maxfev:,}: the values do not show its mean "
            "rising or falling. Widen the range or raise maxfev"
        )
    end = "lo" if finding.above == bool(finding.rising) else "hi"
    if problem.is_narrow(goal, span):
        return Status.AT_BOUND, f"the root is at {end} or beyond it; widen the range"
    return Status.BUDGET_EXHAUSTED, (
        f"after {len(ys):,} calls the root may still lie beyond {end}. Widen the range or raise "
        "maxfev"
    )


def _bracketed(problem: Problem, goal: Goal, span: Span) -> tuple[Status, str]:
    sure = f"{100 * problem.confidence:.12g}% confidence"
    if goal.xtol is None:
        return Status.CONVERGED, f"the root is in the interval, with {sure}"
    if not problem.is_narrow(goal, span):
        return Status.BUDGET_EXHAUSTED, (
            f"maxfev={goal.maxfev:,} was spent before xtol={goal.xtol:g} was reached. The root is "
            f"in the interval, with {sure}"
        )
    if not problem.integer and span[1] - span[0] > 2 * goal.xtol:
        return Status.PRECISION_EXHAUSTED, (
            f"floats cannot resolve xtol={goal.xtol:g} here. The root is in the interval, with "
            f"{sure}"
        )
    return Status.CONVERGED, f"the root is within xtol={goal.xtol:g} of x, with {sure}"
