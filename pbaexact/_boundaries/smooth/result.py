"""`Boundary`, and the verdict on it."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pbaexact._boundaries import check
from pbaexact._boundaries.box import Coordinates, described
from pbaexact._boundaries.smooth.grid import LineGrid
from pbaexact._boundaries.smooth.interpolation import Interpolant
from pbaexact._boundaries.smooth.record import LineRecord
from pbaexact._boundaries.smooth.strategy import SmoothStrategy
from pbaexact._boundaries.surface import Surface
from pbaexact._engine.result import Status
from pbaexact._exact.search import Search
from pbaexact._numbers.arrays import Flags, Floats, Indices
from pbaexact._numbers.rational import Rational

_TOLERATED = 1 / 100  # of the way from the declared noise to a coin's; the spreads then still hold
_FALSE_ALARM = 1e-2


@dataclass(frozen=True, repr=False, eq=False)
class Boundary(Surface):
    """A fitted boundary: call it on base points for heights, `predict` labels, or `plot` it.

    Attributes
    ----------
    success, status, message
        Whether the fit passed its check, how the run ended, and why.
    nfev
        The number of oracle calls.
    error
        A bound on the distance from the true boundary, in units of the height. It is infinite
        unless it passed the check. The message says over how much of the base it is proved.
    degree
        Of the polynomials: the highest, if the axes differ.
    observed_noise
        The share of the lines' answers that go against their estimates.
    nodes, estimates
        Each line's base point and height, as float arrays.
    outside
        For each line, whether the boundary leaves the box there or touches its floor.

    Examples
    --------
    >>> import pbaexact as pba
    >>> fit = pba.fit_boundary(lambda x: x[1] >= 0.25 + x[0] / 2, 2, noise=0.1, budget=1000)
    >>> fit([0.0, 0.5]).round(4).tolist(), fit.predict([[0.5, 0.4], [0.5, 0.6]]).tolist()
    ([0.25, 0.5], [False, True])
    """

    error: float
    degree: int
    observed_noise: float
    nodes: Floats = field(repr=False)
    estimates: Floats = field(repr=False)
    outside: Flags = field(repr=False)
    _interpolant: Interpolant = field(repr=False)
    _record: LineRecord = field(repr=False)
    _order: Indices = field(repr=False)

    def line(self, index: int) -> Search:
        """The search along one line, with its answers. Its prior is its neighbours' forecast.

        Parameters
        ----------
        index
            The line's place in `nodes`.

        Returns
        -------
        A `Search` on the fit's backend, or an exact one where that precision cannot hold it. Its
        queries are those that were asked, to about 15 digits.
        """
        return self._record.search(int(self._order[index]))

    @cached_property
    def intervals(self) -> Floats:
        """Each line's `Search.interval` at the fit's confidence, as floats of shape (lines, 2)."""
        ends = self._box.in_floats(self._record.intervals()[self._order], -1)
        widened: Floats = np.nextafter(ends, [-math.inf, math.inf])
        lo, hi = self._box.height
        return widened.clip(float(lo), float(hi))

    def _heights(self, bases: Coordinates) -> Floats:
        shares = self._box.shares(bases)
        if len(shares) and not (shares.min() > -1e-9 and shares.max() < 1 + 1e-9):
            stray = bases[np.argmax(np.abs(shares - 0.5).max(axis=1))]
            raise ValueError(f"the base point {stray.tolist()} is outside the box that was fitted")
        return self._box.in_floats(self._interpolant(shares), -1)

    def _measured(self) -> tuple[Floats, Floats]:
        return self.nodes, self.estimates


def _noisier(seen: float, answers: int, noise: float) -> bool:
    """Whether so many lies refute the declared noise, by Chernoff's bound."""
    allowed = noise + (0.5 - noise) * _TOLERATED
    if seen <= allowed:
        return False
    pairs = (seen, allowed), (1 - seen, 1 - allowed)
    divergence = sum(share * math.log(share / chance) for share, chance in pairs if share)
    return answers * divergence > -math.log(_FALSE_ALARM)


def _checked(strategy: SmoothStrategy, lines: int) -> tuple[Status, str]:
    probes, claim = strategy.check, strategy.claim
    if probes is None or claim is None or not probes.settled:
        return check.unfinished(started=claim is not None and strategy.room() <= 0)
    error = f"{Rational(claim.error) * strategy.setting.box.height.width:.1e}"
    if probes.refuted:
        return Status.UNCONFIRMED, (
            f"the fit misses the boundary by more than {error} at "
            f"{described(probes.refuted[0].point)}: the boundary has detail between the lines, or "
            "the oracle is noisier than declared. Raise the budget, or the noise"
        )
    if claim.error >= 1:
        return Status.UNCONFIRMED, (
            "the lines differ too much to bound the error by less than the box's height; "
            "raise the budget, and check that the boundary has no jumps"
        )
    return Status.CONVERGED, (
        f"searched {lines:,} lines; confirmed to within {error} "
        + check.coverage(claim.spots, claim.unproved_share)
    )


def boundary_of(strategy: SmoothStrategy, nfev: int) -> Boundary:
    setting, claim = strategy.setting, strategy.claim
    box, noise = setting.box, float(setting.noise)
    grid = strategy.grid or LineGrid(setting, [2] * len(box.base))
    interpolant = claim.interpolant if claim else strategy.schedule.fit(grid)[0]
    record, order = grid.record(), grid.order.ravel()
    points, outside = box.in_floats(grid.points(order)), np.zeros(len(order), bool)
    outside[strategy.suspects(grid)] = strategy.leaves_box
    outside = outside[order]
    lies, answers = record.lies(grid.lines.medians, grid.lines.spreads)
    if strategy.check and not strategy.check.refuted:
        lies, answers = lies + strategy.check.surprises, answers + strategy.check.calls
    seen = lies / max(1, answers)

    status, message = _checked(strategy, len(order))
    error = math.inf
    if claim and status is Status.CONVERGED:
        # The heights are given as floats, which may be coarser than the backend's numbers.
        error = claim.error * float(box.height.width) + math.ulp(box.height.size)
    if _noisier(seen, answers, noise):
        status, message = Status.UNCONFIRMED, (
            f"{seen:.0%} of the answers go against the fit, more than noise={noise:g} explains; "
            "try a higher noise"
        )  # fmt: skip
        error = math.inf
    elif outside.any():
        status, message = Status.AT_BOUND, (
            f"the boundary reaches or leaves the box on {outside.sum():,} of {len(order):,} lines, "
            f"first over {described(points[outside.argmax(), :-1].tolist())}, and the fit may be "
            "wrong there. Widen the last pair of bounds, and check that the oracle is true above it"
        )  # fmt: skip
    nodes, estimates, degree = points[:, :-1], points[:, -1], max(interpolant.degrees)
    fields = degree, seen, nodes, estimates, outside, interpolant, record, order
    return Boundary(status, message, nfev, error, box, *fields)
