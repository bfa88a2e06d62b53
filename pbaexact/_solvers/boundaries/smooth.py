"""`fit_boundary`: the estimator of the paper's Theorem 2."""

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import product
from typing import Any

import numpy as np

from pbaexact._core.result import Status
from pbaexact._numbers.backends import Backend
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.reading import (
    Number,
    read_confidence,
    read_count,
    read_positive,
    require_callable,
    shown,
)
from pbaexact._parallel import Workers, read_workers, run_tasks
from pbaexact._posterior import rule
from pbaexact._progress import progress_bar
from pbaexact._search.search import Search
from pbaexact._solvers.boundaries import survey
from pbaexact._solvers.boundaries.box import Point, described, read_box
from pbaexact._solvers.boundaries.interpolation import Grid
from pbaexact._solvers.boundaries.lines import Setting
from pbaexact._solvers.boundaries.surface import Surface

MAX_SMOOTHNESS = 30
_LEAST_NATS = 8


@dataclass(frozen=True, repr=False, eq=False)
class Boundary(Surface):
    """A fitted boundary: call it on base points, `predict` labels, or `plot` it.

    Line i stands on `nodes[i]`, and has `estimates[i]`, `intervals[i]` and `line(i)`. `outside[i]`
    says that the boundary left the box there. `observed_noise` is what the spot checks saw.
    """

    degree: int
    observed_noise: float
    nodes: Any = field(repr=False)
    estimates: Any = field(repr=False)
    outside: Any = field(repr=False)
    _grid: Grid = field(repr=False)
    _blank: Search = field(repr=False)
    _answers: list[bytes] = field(repr=False)
    _confidence: Rational = field(repr=False)

    def line(self, index: int) -> Search:
        """The search along one line, in the backend's own numbers."""
        search = Search.of(self._blank.engine.blank())
        search.engine.extend(self._answers[index])
        return search

    @cached_property
    def intervals(self) -> Any:
        """Each line's `Search.interval`, as floats of shape (lines, 2)."""
        ends = [self.line(index).interval(self._confidence) for index in range(len(self.nodes))]
        rounded = np.array(ends, dtype=float)
        if isinstance(ends[0][0], float):
            return rounded
        return np.nextafter(rounded, [-math.inf, math.inf])

    def _heights(self, bases: Any) -> Any:
        lo, hi = self._box.float_sides()[:-1].T
        shares = (bases.astype(float, copy=False) - lo) / (hi - lo)
        if len(shares) and not (shares.min() > -1e-9 and shares.max() < 1 + 1e-9):
            stray = bases[np.argmax(np.abs(shares - 0.5).max(axis=1))]
            raise ValueError(f"the base point {stray.tolist()} is outside the box that was fitted")
        return self._grid.interpolate(self.estimates, shares)

    def _measured(self) -> tuple[Any, Any]:
        return self.nodes, self.estimates


def _chosen_grid(dim: int, smoothness: float, budget: int, blank: Search) -> Grid:
    """The finest grid whose lines can still be found somewhat better than it interpolates."""
    degree, capacity = int(smoothness), rule.capacity(blank.noise)
    backend = blank.engine.backend
    most_nats = math.inf if backend.unbounded else backend.exported_bits(0) * math.log(2)

    def cost(cells: int) -> int:
        grid = Grid(dim - 1, cells, degree)
        # Interpolation errs by side^−α, or less if α undersells the boundary. Past degree 3 it
        # also about doubles the lines' errors with each degree.
        nats = (smoothness + min(1, smoothness / 3)) * math.log(grid.side) + 3
        nats += max(0, degree - 3) * (dim - 1) * math.log(2)
        searching = min(grid.size, 10**30) * min(max(nats, _LEAST_NATS), most_nats) / capacity
        return math.ceil(survey.budget_with_checks(searching, capacity))

    cells = bisect.bisect_right(range(1, budget + 1), budget, key=cost)
    if not cells:
        raise ValueError(
            f"budget={budget:,} is too small for dim={dim}, smoothness={smoothness:g} and this "
            f"noise; give at least {cost(1):,}, or a lower smoothness"
        )
    return Grid(dim - 1, cells, degree)


def _verdict(found: survey.Survey, nodes: list[Point], noise: float) -> tuple[Status, str]:
    # With most lines outside, the checks fall on the few that were taken for inside.
    if found.noisier_than(noise) and 2 * sum(found.outside) < len(nodes):
        return Status.UNCONFIRMED, (
            f"{found.surprises / found.checks:.0%} of {found.checks:,} spot checks beside the "
            f"boundary went against it, more than noise={noise:g} explains; try a higher noise"
        )
    if any(found.outside):
        return Status.AT_BOUND, (
            f"the boundary reaches or leaves the box on {sum(found.outside):,} of {len(nodes):,} "
            f"lines, first over {described(nodes[found.outside.index(True)])}, and the fit is "
            "wrong there. Widen the last pair of bounds, and check that the oracle is true above it"
        )
    return Status.CONVERGED, (
        f"searched {len(nodes):,} lines; {found.checks:,} spot checks agree with the declared noise"
    )


def fit_boundary(
    oracle: Callable[[Point], Any],
    dim: int,
    *,
    noise: Number,
    budget: int,
    smoothness: Number,
    bounds: Any = None,
    confidence: Number = 0.95,
    backend: str | Backend = "float",
    workers: Workers = 1,
    progress: bool = False,
) -> Boundary:
    """The surface above which `oracle`, a noisy function of `dim` coordinates, is true.

    It searches vertical lines on a grid, and interpolates with degree ⌊smoothness⌋, in at most
    `budget` calls. `smoothness` is the boundary's Hölder exponent: about its number of derivatives.
    `bounds` is a pair for each axis, the height last; the default is the unit cube.

    >>> import pbaexact as pba
    >>> oracle = pba.noisy(lambda x: x[1] >= 0.25 + x[0] ** 2 / 2, noise=0.1, rng=0)
    >>> boundary = pba.fit_boundary(oracle, 2, noise=0.1, budget=5000, smoothness=2)
    >>> boundary([0.0, 0.5, 1.0]).round(3).tolist()
    [0.25, 0.375, 0.75]
    """
    require_callable(oracle, "oracle")
    box, calls, certainty = (
        read_box(dim, bounds),
        read_count(budget, "budget"),
        read_confidence(confidence),
    )
    if smoothness == math.inf or read_positive(smoothness, "smoothness") > MAX_SMOOTHNESS:
        raise ValueError(
            f"smoothness={shown(smoothness)} is past the limit of {MAX_SMOOTHNESS}, where "
            "interpolation turns unstable; for a flat boundary use fit_hyperplane"
        )
    blank = Search(*box.sides[-1], noise=noise, backend=backend)
    grid = _chosen_grid(box.dim, float(read_positive(smoothness, "smoothness")), calls, blank)
    setting = Setting(oracle, blank, 2 * calls // grid.size + 128)
    ticks = (survey.ticks(side, grid, setting) for side in box.sides[:-1])
    nodes = list(product(*ticks))
    tasks = survey.shared_out(nodes, calls, rule.capacity(blank.noise))
    job, pool = partial(survey.survey, setting), read_workers(workers)
    with progress_bar(progress, calls, "calls") as advance:
        parts = run_tasks(job, tasks, pool, lambda part: advance(part.calls), calls_user_code=True)
    found = survey.merged(parts)
    return Boundary(
        *_verdict(found, nodes, float(blank.noise)),
        found.calls,
        box,
        grid.degree,
        found.surprises / max(1, found.checks),
        np.array(nodes, dtype=float),
        np.array(found.estimates),
        np.array(found.outside),
        grid,
        blank,
        found.answers,
        certainty,
    )
