"""`fit_hyperplane`: the estimator of the paper's Theorem 3."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pbaexact._core.result import Status
from pbaexact._numbers.backends import Backend
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.reading import (
    Number,
    read_confidence,
    read_count,
    read_number,
    require_callable,
)
from pbaexact._parallel import Workers, read_workers, run_tasks
from pbaexact._posterior import rule
from pbaexact._progress import progress_bar
from pbaexact._search.search import Search
from pbaexact._solvers.boundaries.anchors import (
    SCOUTING_RISK,
    Scout,
    papers_anchors,
    pseudoinverse,
    read_anchors,
)
from pbaexact._solvers.boundaries.box import Box, Point, described, read_box
from pbaexact._solvers.boundaries.lines import Asker, Setting
from pbaexact._solvers.boundaries.surface import Surface

_LEAST_NATS = 16
_MARGIN_BITS = 16  # by which a line's interval is wider than its posterior, at most
_FLOAT_SLACK = Rational(1, 10**13)
_OUTSIDE = (
    "too few anchors were found over which the boundary is inside the box. Widen the last pair of "
    "bounds, give other anchors or a larger budget, and check that the oracle is true above the "
    "boundary and no noisier than declared"
)


@dataclass(frozen=True, repr=False, eq=False)
class Hyperplane(Surface):
    """height = coefficients · base + intercept, in the backend's numbers.

    Over `anchors[i]` the height was found to be `estimates[i]`, within `intervals[i]`. Called on
    floats it gives floats, and on fractions, fractions.
    """

    coefficients: tuple[Any, ...]
    intercept: Any
    anchors: tuple[Point, ...] = field(repr=False)
    estimates: tuple[Any, ...] = field(repr=False)
    intervals: tuple[tuple[Any, Any], ...] = field(repr=False)

    def _heights(self, bases: Any) -> Any:
        terms = (*self.coefficients, self.intercept)
        if bases.dtype == object:
            bases = np.vectorize(read_number, "O")(bases, "point")
            plane = np.array([read_number(term, "coefficient") for term in terms])
        else:
            plane = np.array(terms, dtype=float)
        return bases @ plane[:-1] + plane[-1]

    def _measured(self) -> tuple[Any, Any]:
        return np.array(self.anchors, dtype=float), np.array(self.estimates, dtype=float)


class _Line(NamedTuple):
    x: Rational
    margin: Rational
    confirmed: bool | None
    calls: int


def _brackets(
    asker: Asker, base: Point, x: Rational, margin: Rational, risk: Rational
) -> bool | None:
    """Whether the boundary over `base` is confirmed to lie within `margin` of x."""
    setting = asker.setting
    for side, end in enumerate(_within(setting.blank, x, margin)):
        verdict = asker.confirms(
            tuple(map(setting.exported, base)), setting.exported(end), side, risk
        )
        if not verdict:
            return verdict
    return True


def _within(blank: Search, x: Rational, margin: Rational) -> list[Rational]:
    return [min(max(end, blank.lo), blank.hi) for end in (x - margin, x + margin)]


def _measure(setting: Setting, risk: Rational, budget: int, reserve: int, anchor: Point) -> _Line:
    asker, search = Asker(setting, budget), Search.of(setting.blank.engine.blank())
    with setting.precision():
        asker.narrow([tuple(map(setting.exported, anchor))], [search], keep=reserve)
        x, depth = read_number(search.posterior.median(), "x"), max(0, int(search.engine.depth()))
        margin = (search.hi - search.lo) / 2 ** (depth - min(_MARGIN_BITS, depth // 2))
        return _Line(x, margin, _brackets(asker, anchor, x, margin, risk), budget - asker.left)


def _dot(row: Sequence[Any], column: Sequence[Any]) -> Any:
    return sum(a * b for a, b in zip(row, column, strict=True))


def _flatness(
    asker: Asker,
    anchors: list[Point],
    inverse: list[list[Rational]],
    lines: list[_Line],
    risk: Rational,
) -> tuple[Status, str]:
    """Holds the fit against every anchor, and against the oracle over one more point."""
    heights, margins = [line.x for line in lines], [line.margin for line in lines]
    terms = [_dot(row, heights) for row in inverse]
    residual = max(
        abs(_dot((*base, 1), terms) - x) for base, x in zip(anchors, heights, strict=True)
    )
    # Least squares is a projection, so no residual exceeds the length of the errors' vector.
    misfit = residual - (math.isqrt(len(lines)) + 1) * max(margins)

    # Uneven weights, since a curved boundary often meets its chord at the middle.
    weights = [Rational(3 * len(anchors) + 5 * k) for k in range(len(anchors))]
    between = tuple(_dot(weights, axis) / sum(weights) for axis in zip(*anchors, strict=True))
    shares = [abs(_dot((*between, 1), column)) for column in zip(*inverse, strict=True)]
    x, margin = _dot((*between, 1), terms), _dot(shares, margins)
    blank = asker.setting.blank
    slack = _FLOAT_SLACK * max(-blank.lo, blank.hi)
    verdict = misfit <= 0 and _brackets(asker, between, x, margin, risk)
    if verdict:
        return (
            Status.CONVERGED,
            f"confirmed to within {margin:.0e}, at the anchors and between them",
        )
    if verdict is None:
        return Status.BUDGET_EXHAUSTED, "the budget ended before the fit was checked; raise it"
    if margin < slack and misfit < slack and _brackets(asker, between, x, slack, risk):
        return Status.PRECISION_EXHAUSTED, (
            "the boundary is flat to about 13 digits but no further, as when the oracle computes "
            "in floats; compute with Fraction in it, or use backend='float'"
        )
    return Status.UNCONFIRMED, (
        f"the boundary is not flat: it misses the fit by more than {margin:.0e}; use fit_boundary"
    )


def _scouted(asker: Asker, box: Box, given: list[Point] | None) -> tuple[list[Point], bool]:
    """Anchors to use, and whether the boundary seems to be out of the box there."""
    scout, usual = Scout(asker, box), given or papers_anchors(box)
    found = scout.among(usual) or (None if given else scout.anywhere())
    return found or usual, not found and not scout.contradicted


def fit_hyperplane(
    oracle: Callable[[Point], Any],
    dim: int,
    *,
    noise: Number,
    budget: int,
    anchors: Any = None,
    bounds: Any = None,
    confidence: Number = 0.95,
    backend: str | Backend = "exact",
    workers: Workers = 1,
    progress: bool = False,
) -> Hyperplane:
    """The hyperplane above which `oracle`, a noisy function of `dim` coordinates, is true.

    It searches the vertical line over each anchor and solves by least squares, in at most `budget`
    calls. The default anchors are a corner of the base and its neighbours, or others if the
    hyperplane leaves the box there. On success, all the lines' intervals hold at `confidence`.

    >>> import pbaexact as pba
    >>> oracle = pba.noisy(lambda x: 7 * x[1] >= 2 * x[0] + 1, noise=0.1, rng=0)
    >>> plane = pba.fit_hyperplane(oracle, 2, noise=0.1, budget=2000)
    >>> pba.digits(plane.coefficients[0], 30)
    '0.285714285714285714285714285714'
    """
    require_callable(oracle, "oracle")
    box, pool = read_box(dim, bounds), read_workers(workers)
    blank = Search(*box.sides[-1], noise=noise, backend=backend)
    calls = read_count(budget, "budget", 0, blank.engine.limit)
    given = None if anchors is None else read_anchors(anchors, box)
    count, capacity = len(given or box.sides), rule.capacity(blank.noise)
    risk = (1 - read_confidence(confidence)) / count
    # Two tests take 2·ln(2/risk)/C calls on average; the rest is for bad luck.
    reserve = math.ceil((4 * (math.log(2) - log_abs(risk)) + 16) / capacity)
    measuring = (count + 1) * reserve + math.ceil(count * _LEAST_NATS / capacity)
    scouting = math.ceil((3 * count * (math.log(2) - log_abs(SCOUTING_RISK)) + 16) / capacity)
    if calls < measuring + scouting:
        raise ValueError(
            f"budget={calls:,} is too small for {count} anchors at this noise; "
            f"give at least {measuring + scouting:,}"
        )

    setting = Setting(oracle, blank, int(calls * capacity * 2 / count) + 256)
    with progress_bar(progress, calls, "calls") as advance, setting.precision():
        asker = Asker(setting, allowed := min(calls - measuring, max(scouting, calls // 2)))
        points, outside = _scouted(asker, box, given)
        advance(spent := allowed - asker.left)
        job = partial(_measure, setting, risk, (calls - spent - reserve) // len(points), reserve)
        lines = run_tasks(job, points, pool, lambda line: advance(line.calls), calls_user_code=True)
        asker.left = calls - spent - sum(line.calls for line in lines)
        inverse = pseudoinverse(points, box.dim)
        assert inverse is not None
        doubted = [point for point, line in zip(points, lines, strict=True) if not line.confirmed]
        if doubted and outside:
            status, message = Status.AT_BOUND, _OUTSIDE
        elif doubted:
            status = Status.UNCONFIRMED
            message = (
                f"the height over {described(doubted[0])} was not confirmed; try a higher noise"
            )
        else:
            status, message = _flatness(asker, points, inverse, lines, risk)

    exported = setting.exported
    *slopes, intercept = (exported(_dot(row, [line.x for line in lines])) for row in inverse)
    ends = [_within(blank, line.x, line.margin) for line in lines]
    return Hyperplane(
        status,
        message,
        calls - asker.left,
        box,
        tuple(slopes),
        intercept,
        tuple(tuple(map(exported, point)) for point in points),
        tuple(exported(line.x) for line in lines),
        tuple((exported(low), exported(high)) for low, high in ends),
    )
