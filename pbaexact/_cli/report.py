"""What a search has found, as it goes and at its end."""

import math

from pbaexact._cli.options import AnySolver
from pbaexact._cli.output import Exit, as_options, show
from pbaexact._cli.terms import Fields, Point, Terms
from pbaexact._engine.result import Result, Status
from pbaexact._numbers.formatting import digits


def _leading(terms: Terms, count: int) -> str:
    entries = [f"{terms.name(x)} ({chance:.1%})" for x, chance in terms.leaders(count)]
    return ", ".join(entries[:1] + [one for one in entries[1:] if not one.endswith("(0.0%)")])


def progress_line(solver: AnySolver, terms: Terms, x: Point, reply: object) -> str:
    words: dict[object, str] = {} if terms.takes_numbers else {0: "pass", 1: "fail"}
    leading = _leading(terms, 3)
    said = words.get(reply) or str(reply).lower()
    return f"[{solver.nfev}] {terms.name(x)}: {said}" + f". Leading: {leading}" * bool(leading)


def _sides(result: Result[Point, object]) -> Fields:
    if result.levels:
        before, after = result.levels
        change = f" ({after / before - 1:+.1%})" if min(before, after) > 0 else ""
        return {"levels": f"{before:.6g} before, {after:.6g} after{change}"}
    if result.rates:
        return {"rates": "fails {:.0%} of the time before, {:.0%} after".format(*result.rates)}
    return {}


def _within(error: Point, x: Point, terms: Terms) -> object:
    """With no more digits than the error leaves meaningful, if it is known."""
    reach = error if error < math.inf else 0
    return terms.estimate(x, (x - reach, x + reach))["x"]


def _surface(fit: Point, terms: Terms, as_json: bool) -> Fields:
    """A hyperplane's equation, or the heights of a boundary's lines."""
    error = fit.error if isinstance(fit.error, float) else digits(fit.error, 3)
    fields: Fields = {"error": error}
    if hasattr(fit, "coefficients"):
        numbers = [*fit.coefficients, fit.intercept]
        *slopes, intercept = (_within(fit.error, x, terms) for x in numbers)
        listed = slopes if as_json else ", ".join(map(str, slopes))
        return {"coefficients": listed, "intercept": intercept} | fields
    nodes, heights = fit.nodes.tolist(), fit.estimates.tolist()
    if as_json:
        return {"nodes": nodes, "estimates": heights} | fields
    labels = (f"height at {terms.text(tuple(node))}" for node in nodes)
    return dict(zip(labels, heights, strict=True)) | fields


def show_result(solver: AnySolver, terms: Terms, as_json: bool) -> Exit:
    result: Point = solver.result()  # a boundary fit has a class of its own
    searching = not (solver.done or result.success)
    fields: Fields = {}
    if not isinstance(result, Result):
        fields = _surface(result, terms, as_json) if as_json or not searching else {}
    elif as_json:
        fields = terms.estimate(result.x, result.interval)
        fields |= {"rates": result.rates, "levels": result.levels}
        if leaders := terms.leaders(5):
            rows = [{"candidate": terms.for_json(x), "probability": p} for x, p in leaders]
            fields["leaders"] = rows
    elif result.success:
        fields = terms.headline(result.x, result.interval) | _sides(result)
    elif searching or result.status is not Status.AT_BOUND:
        leading = _leading(terms, 5)
        fields = {"leaders": leading} if leading else terms.estimate(result.x, result.interval)
    fields |= {
        "success": result.success,
        "status": "searching" if searching else result.status,
        "message": "the answers do not decide yet" if searching else as_options(result.message),
        "nfev": result.nfev,
    }
    show(fields, as_json)
    return Exit.SUCCESS if result.success else Exit.NO_SUCCESS
