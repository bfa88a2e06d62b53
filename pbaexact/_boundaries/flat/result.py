"""`Hyperplane`, and the verdict on it."""

import math
from dataclasses import dataclass, field

import numpy as np

from pbaexact._boundaries import check
from pbaexact._boundaries.box import BoxPoint, Coordinates, described, exactly
from pbaexact._boundaries.flat.lines import AnchorLines
from pbaexact._boundaries.flat.strategy import FlatStrategy
from pbaexact._boundaries.surface import Surface
from pbaexact._engine.result import Status
from pbaexact._numbers.arrays import Floats
from pbaexact._numbers.backends import BackendNumber


@dataclass(frozen=True, repr=False, eq=False)
class Hyperplane(Surface):
    """height = coefficients · base + intercept. Call it, `predict` labels, or `plot` it.

    Called on floats it gives floats, and on fractions, fractions.

    Attributes
    ----------
    success, status, message
        Whether the fit passed its check, how the run ended, and why.
    nfev
        The number of oracle calls.
    error
        A bound on the distance from the true boundary anywhere in the box, if that is flat. It is
        infinite unless the fit is a success.
    coefficients, intercept
        In the backend's numbers.
    anchors, estimates, intervals
        Over `anchors[i]` the height was found to be `estimates[i]`, within `intervals[i]`.

    Examples
    --------
    >>> import pbaexact as pba
    >>> plane = pba.fit_hyperplane(lambda x: 4 * x[1] >= 1 + x[0], 2, noise=0.1, budget=1000)
    >>> plane([0.0, 1.0]).tolist(), plane.error < 1e-50
    ([0.25, 0.5], True)
    """

    coefficients: tuple[BackendNumber, ...]
    intercept: BackendNumber
    anchors: tuple[BoxPoint, ...] = field(repr=False)
    estimates: tuple[BackendNumber, ...] = field(repr=False)
    intervals: tuple[tuple[BackendNumber, ...], ...] = field(repr=False)

    def _heights(self, bases: Coordinates) -> Coordinates:
        plane: Coordinates = np.array([*self.coefficients, self.intercept], dtype=object)
        if bases.dtype == object:
            bases, plane = exactly(bases), exactly(plane)
        else:
            plane = plane.astype(float)
        heights: Coordinates = np.dot(bases, plane[:-1]) + plane[-1]
        return heights

    def _measured(self) -> tuple[Floats, Floats]:
        return np.array(self.anchors, dtype=float), np.array(self.estimates, dtype=float)


def _verdict(strategy: FlatStrategy) -> tuple[Status, str]:
    claim = strategy.claim
    if claim is not None and claim.probes.passed:
        return Status.CONVERGED, (
            f"confirmed to within {claim.fit.error:.1e}, at the anchors and "
            + check.coverage(claim.spots, claim.unproved_share)
        )
    if claim is not None and not strategy.inside:
        return Status.AT_BOUND, (
            "too few anchors were found over which the boundary is inside the box. Widen the last "
            "pair of bounds, give other anchors or a larger budget, and check that the oracle is "
            "true above the boundary and no noisier than declared"
        )
    if claim is None or not claim.probes.settled:
        return check.unfinished(started=claim is not None and strategy.room() <= 0)
    refuted = claim.probes.refuted[0]
    base = described(refuted.point[:-1])
    if refuted not in claim.flanks:
        return Status.UNCONFIRMED, (
            f"the height over {base} was not confirmed; try a higher noise, and check that the "
            "oracle is true above the boundary"
        )
    if strategy.rounding and strategy.rounding.passed:
        return Status.PRECISION_EXHAUSTED, (
            "the boundary is flat to about 13 digits but no further, as when the oracle computes "
            "in floats; compute with Fraction in it, or use backend='float'"
        )
    return Status.UNCONFIRMED, (
        f"the boundary misses the fit by more than {claim.fit.error:.1e} over {base}, so it is "
        "not flat, or the oracle is noisier than declared; use fit_boundary, or raise the noise"
    )


def hyperplane_of(strategy: FlatStrategy, nfev: int) -> Hyperplane:
    setting, bits = strategy.setting, strategy.bits
    lines = strategy.lines or AnchorLines(setting, strategy.scout.usual, bits)
    fit = strategy.claim.fit if strategy.claim else lines.fit(lines.depths())
    status, message = _verdict(strategy)
    *slopes, intercept, error = setting.exported([*fit.terms, fit.error], bits)
    return Hyperplane(
        status,
        message,
        nfev,
        error if status is Status.CONVERGED else math.inf,
        setting.box,
        tuple(slopes),
        intercept,
        tuple(setting.exported(anchor, bits) for anchor in fit.anchors),
        setting.exported(fit.heights, bits),
        tuple(setting.exported(ends, bits) for ends in fit.intervals()),
    )
