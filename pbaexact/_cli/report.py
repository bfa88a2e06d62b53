"""Shows what a search has found, as it goes and at its end."""

import math
from typing import TYPE_CHECKING, TypeAlias, cast

from pbaexact._cli.command import FAIL, PASS, Answer
from pbaexact._cli.notation import Notation, Point
from pbaexact._cli.options import AnySolver, as_candidate_search
from pbaexact._cli.output import Exit, Fields, show
from pbaexact._cli.whole_numbers import change_is_only_at_a_whole_number
from pbaexact._engine.result import Result, Status
from pbaexact._numbers.formatting import digits

if TYPE_CHECKING:
    from pbaexact import Boundary, GraphSearch, Hyperplane

_Fit: TypeAlias = "Boundary | Hyperplane"

# So many candidates fit on a line.
_LEADERS_IN_PROGRESS = 3
_LEADERS_IN_RESULT = 5
# Finding the leaders refits the model to every answer, which a long search itself seldom does. So
# they are shown only as often as the calls grow by one part in this many.
_GROWTH_PARTS = 100
_LEAST_CHANCE_SHOWN = 0.0005  # A smaller one would be printed as 0.0%.
_LEAST_WITH_EXPONENT = 1e16  # From here on a float has no units, and Python writes an exponent too.


def progress_line(solver: AnySolver, notation: Notation, x: Point, answer: Answer) -> str:
    words: dict[Answer, str] = {} if notation.takes_numbers else {PASS: "pass", FAIL: "fail"}
    words[math.inf] = "timeout"
    line = f"[{solver.nfev}] {notation.name(x)}: {words.get(answer, str(answer).lower())}"
    calls_between_leaders = max(1, solver.nfev // _GROWTH_PARTS)
    if solver.nfev % calls_between_leaders != 0:
        return line
    if leading := _leaders_text(solver, notation, _LEADERS_IN_PROGRESS):
        line += f". Leading: {leading}"
    return line


def result_fields(solver: AnySolver, notation: Notation, as_json: bool) -> Fields:
    """Return the estimate and the verdict, which has "success" and "message" among its fields."""
    result = cast("Result[Point, object] | _Fit", solver.result())
    searching = not (solver.done or result.success)
    verdict: Fields = {
        "success": result.success,
        "status": result.status,
        "message": result.message,
        "nfev": result.nfev,
    }
    if searching:
        verdict.update(status="searching", message="the answers do not decide yet")
    elif reason := change_is_only_at_a_whole_number(solver, notation):
        verdict.update(success=False, status=Status.UNCONFIRMED, message=reason)

    if not isinstance(result, Result):
        estimate = _fit_fields(result, notation, as_json) if as_json or not searching else {}
    elif as_json:
        estimate = _json_estimate(solver, notation, result)
    else:
        estimate = _text_estimate(solver, notation, result, verdict["status"])
    return estimate | verdict


def _text_estimate(
    solver: AnySolver, notation: Notation, result: Result[Point, object], status: object
) -> Fields:
    """Return only what a person can rely on at this status, so that no guess reads as a result."""
    if status is Status.CONVERGED:
        headline = notation.headline(result.x, result.interval)
        return _with_stderr(headline, result) | _before_and_after(result)
    if status is Status.AT_BOUND:
        return {}
    if status is Status.UNCONFIRMED and solver.KIND == "integers":
        # The change is gradual or hidden by skips, so the leading candidates mean little.
        return {"interval": [notation.name(end) for end in result.interval]}
    if status is Status.UNCONFIRMED and _was_left_out(solver, result.x):
        return {}  # The leaders are only the best of the innocent commits.
    if leaders := _leaders_text(solver, notation, _LEADERS_IN_RESULT):
        return {"leaders": leaders}
    return _with_stderr(notation.estimate(result.x, result.interval), result)


def _was_left_out(solver: AnySolver, x: Point) -> bool:
    """Return whether x is a node that could not be the culprit, as under --path."""
    return solver.KIND == "graph" and cast("GraphSearch[object]", solver).probability(x) == 0


def show_result(fields: Fields, as_json: bool) -> Exit:
    show(fields, as_json)
    return Exit.SUCCESS if fields["success"] else Exit.NO_SUCCESS


def level_text(level: float) -> str:
    """Write a measured number. Only a call that timed out gives an infinite one."""
    return "a timeout" if level == math.inf else _rounded(level, 6)


def _rounded(x: float, significant: int) -> str:
    """Write x to so many digits, or a large one to the unit, since a count may step by 1."""
    if 10**significant <= abs(x) < _LEAST_WITH_EXPONENT:
        return f"{x:.0f}"
    return f"{x:.{significant}g}"


def _leaders(solver: AnySolver, count: int) -> list[tuple[Point, float]]:
    search = as_candidate_search(solver)
    return list(search.leaders(count)) if search else []


def _leaders_text(solver: AnySolver, notation: Notation, count: int) -> str:
    entries: list[str] = []
    for x, chance in _leaders(solver, count):
        if not entries or chance >= _LEAST_CHANCE_SHOWN:
            entries.append(f"{notation.name(x)} ({chance:.1%})")
    return ", ".join(entries)


def _json_estimate(solver: AnySolver, notation: Notation, result: Result[Point, object]) -> Fields:
    fields = notation.estimate(result.x, result.interval)
    fields.update(stderr=result.stderr, rates=result.rates, levels=result.levels)
    if leaders := _leaders(solver, _LEADERS_IN_RESULT):
        fields["leaders"] = [
            {"candidate": notation.for_json(x), "probability": chance} for x, chance in leaders
        ]
    return fields


def _with_stderr(estimate: Fields, result: Result[Point, object]) -> Fields:
    if result.stderr is None or not math.isfinite(result.stderr):
        return estimate
    size = _rounded(result.stderr, 2) + (" items" if "item" in estimate else "")
    return estimate | {"stderr": f"{size} (an approximate standard error)"}


def _before_and_after(result: Result[Point, object]) -> Fields:
    if result.levels:
        before, after = result.levels
        text = f"{level_text(before)} before, {level_text(after)} after"
        if 0 < before < math.inf and 0 < after < math.inf:
            text += f" ({after / before - 1:+.1%})"
        return {"levels": text}
    if result.rates:
        before, after = result.rates
        return {"rates": f"fails {before:.0%} of the time before, {after:.0%} after"}
    return {}


def _fit_fields(fit: _Fit, notation: Notation, as_json: bool) -> Fields:
    """Return a hyperplane's equation, or the heights of a boundary over the points searched."""
    error = fit.error if isinstance(fit.error, float) else digits(fit.error, 3)
    if hasattr(fit, "coefficients"):
        return _hyperplane_fields(cast("Hyperplane", fit), notation, as_json) | {"error": error}
    nodes = fit.nodes.tolist()
    heights = fit.estimates.tolist()
    if as_json:
        return {"nodes": nodes, "estimates": heights, "error": error}
    labels = [f"height at {notation.text(tuple(node))}" for node in nodes]
    return dict(zip(labels, heights, strict=True)) | {"error": error}


def _hyperplane_fields(fit: "Hyperplane", notation: Notation, as_json: bool) -> Fields:
    # A number gets no more digits than the error leaves meaningful, if the error is known.
    error = fit.error if fit.error < math.inf else 0
    numbers = [*fit.coefficients, fit.intercept]
    *slopes, intercept = (notation.estimate(x, (x - error, x + error))["x"] for x in numbers)
    return {
        "coefficients": slopes if as_json else ", ".join(map(str, slopes)),
        "intercept": intercept,
    }
