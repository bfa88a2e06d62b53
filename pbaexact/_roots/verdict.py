"""Turns what the samples show into an estimate, an interval, a status and a message."""

import math

from pbaexact._engine.result import Status, Verdict
from pbaexact._roots.standing import Standing

# At a pole, |f| is at least this many times what it is ten brackets away. For 1/x it is 10 times.
_POLE = 3.0


def judge(standing: Standing, estimate: float | None, done: bool) -> Verdict[float]:
    """`estimate` replaces the locator's, if a sampler has its own."""
    problem, goal, rows = standing.problem, standing.goal, standing.sites.rows
    finding = standing.finding.given(problem.increasing)
    left, right = standing.interval
    if problem.integer and not (left == problem.ends[0] and not finding.bracketed):
        left += 1  # the mean at `left` itself falls short of the target
    if estimate is None:
        estimate = (
            standing.guess.estimate
            if len(rows) > 1
            else problem.axis.between(*problem.axis.start, 0.5)
        )
    x = min(max(estimate, left), right)
    if not done:
        status, message = Status.BUDGET_EXHAUSTED, "the search has not finished"
    elif not (finding.rising or finding.falling) and (
        standing.finding.bracketed or standing.finding == finding
    ):
        status, message = _no_crossing(standing)
        if status is Status.AT_BOUND:
            x = min(rows[0], rows[-1], key=lambda site: abs(site.mean)).x
    elif not finding.bracketed and (touching := _touching(standing)) is not None:
        x, status = touching, Status.AT_BOUND
        message = "f equals the target at an end of the range, and does not cross it"
    elif not finding.bracketed:
        status, message = _unbracketed(standing)
    else:
        status, message = _bracketed(standing, right - left)
        if goal.xtol and status is Status.CONVERGED:
            slack = math.floor(goal.xtol) if problem.integer else goal.xtol
            x = min(max(x, right - slack), left + slack)
    if done and (status is Status.CONVERGED or standing.settled):
        message += _caveat(standing)
    left = problem.lo if left == problem.ends[0] else left
    right = problem.hi if right == problem.ends[1] else right
    return Verdict(
        problem.outward(x), (problem.outward(left), problem.outward(right)), status, message
    )


def _touching(standing: Standing) -> float | None:
    """An end at which an f without noise equals the target, if it crosses nowhere."""
    sites = standing.sites
    if sites.noisy or len(sites.rows) < 2 or sites.flat or not standing.guess.lost:
        return None
    return next((site.x for site in (sites.rows[0], sites.rows[-1]) if site.mean == 0), None)


def _caveat(standing: Standing) -> str:
    sites, goal = standing.sites, standing.goal
    if standing.problem.y_range:
        return ""
    remark = "" if sites.noisy else ". f gave the same value whenever an x was repeated"
    if sites.calls < goal.maxfev:
        rarest = 1 - (1 - goal.confidence) ** (1 / sites.calls)
        remark += (
            f". It stopped after {sites.calls:,} calls, so it could have missed an event rarer "
            f"than 1 call in {1 / rarest:,.0f}"
        )
    return remark


def _no_crossing(standing: Standing) -> tuple[Status, str]:
    problem, finding, rows = standing.problem, standing.finding, standing.sites.rows
    if finding.bracketed:
        return Status.UNCONFIRMED, (
            f"wrong direction: increasing={problem.increasing} was declared, but the mean of f "
            f"{'falls' if problem.increasing else 'rises'} through the target. Leave it out, or "
            f"pass increasing={not problem.increasing}"
        )
    if (finding.above or finding.below) and standing.guess.lost:
        if standing.contrary:
            return Status.BUDGET_EXHAUSTED, (
                f"f is on one side of the target at both ends, but may cross it near "
                f"x={standing.contrary[0].x:g}. Raise maxfev, or make that an end of the range"
            )
        return Status.AT_BOUND, (
            f"no root in range: the mean of f seems {'above' if finding.above else 'below'} the "
            f"target {problem.target:g} at both ends and at {len(rows) - 2:,} points between them. "
            "x is the end that comes nearer; widen the range"
        )
    return Status.UNCONFIRMED, (
        "the values fit no single crossing: the mean of f may cross the target several times, or "
        "drift from call to call"
    )


def _unbracketed(standing: Standing) -> tuple[Status, str]:
    problem, goal, finding, sites = (
        standing.problem,
        standing.goal,
        standing.finding,
        standing.sites,
    )
    if sites.flat and sites.calls > 1:
        return Status.UNCONFIRMED, (
            f"f looks flat: all {sites.calls:,} calls returned "
            f"{sites.rows[0].mean + problem.target:g}. Widen the range, or raise maxfev if other "
            "values are rare"
        )
    if len(sites.rows) > 1 and standing.guess.lost and standing.interval == problem.ends:
        return Status.BUDGET_EXHAUSTED, (
            f"no crossing showed in {sites.calls:,} calls from x={sites.rows[0].x:g} to "
            f"{sites.rows[-1].x:g}: f may be flat or too noisy, or have no root there. Raise "
            "maxfev or widen the range"
        )
    if finding.above and finding.below:
        return Status.BUDGET_EXHAUSTED, (
            f"maxfev={goal.maxfev:,} is too few calls to confirm a crossing, or f is flat. x is a "
            "guess; raise maxfev or widen the range"
        )
    end = "lo" if finding.above == (standing.guess.direction > 0) else "hi"
    if standing.settled:
        return Status.AT_BOUND, f"the root is at {end} or beyond it; widen the range"
    return Status.BUDGET_EXHAUSTED, (
        f"after {sites.calls:,} calls the root may still lie beyond {end}. x is a guess; raise "
        "maxfev or widen the range"
    )


def _bracketed(standing: Standing, width: float) -> tuple[Status, str]:
    problem, goal = standing.problem, standing.goal
    sure = f"an interval of width {width:.3g}, with {100 * goal.confidence:.12g}% confidence"
    narrow = problem.is_narrow(goal, standing.interval)
    if _is_pole(standing):
        return Status.UNCONFIRMED, (
            f"f changes sign in {sure}, but it grows on the way there: that is a pole, not a root"
        )
    if goal.xtol and not narrow:
        return Status.BUDGET_EXHAUSTED, (
            f"maxfev={goal.maxfev:,} was spent before xtol={goal.xtol:g} was reached. The root is "
            f"in {sure}"
        )
    if not (narrow or problem.is_within_half(*standing.interval)):
        return Status.BUDGET_EXHAUSTED, (
            f"the root is in {sure}, but that is over half of the range; raise maxfev"
        )
    if goal.xtol is None:
        return Status.CONVERGED, f"the root is in {sure}"
    if not problem.integer and width > 2 * goal.xtol:
        return Status.PRECISION_EXHAUSTED, (
            f"floats cannot resolve xtol={goal.xtol:g} here. The root is in {sure}"
        )
    return Status.CONVERGED, f"the root is within xtol={goal.xtol:g} of x, in {sure}"


def _is_pole(standing: Standing) -> bool:
    """Whether f grows towards the crossing, from each side that has a site far enough away."""
    guess, rows = standing.guess, standing.sites.rows
    distance, growing = 10 * (guess.right - guess.left), []
    for near, *others in rows[guess.first :: -1], rows[guess.last :]:
        if far := next((site for site in others if abs(site.x - near.x) > distance), None):
            between = [abs(site.mean) for site in others[: others.index(far)]]
            growing.append(abs(near.mean) > max([_POLE * abs(far.mean), *between]))
    return guess.sharp and bool(growing) and all(growing)
