"""Finds and checks a potential whose mean shrinks at every answer.

For a root θ < δ, let u be the posterior mass of [0, θ], and M the mass of [δ, 1] over that of
(θ, δ). The potential is V = M^s·W(u)/√(1 − u), where the weight W is constant on each of many
equal cells. A certificate is an s and a W with E V' ≤ contraction·V in every state.
`python -m verification CERT` proves the formulas below by running them on symbols.
"""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pbaexact._experiments.enclosures import Enclosure, enclose
from pbaexact._posterior import rule

Floats: TypeAlias = NDArray[np.float64]

_HALF = Fraction(1, 2)
_EXPONENTS = tuple(Fraction(k, 32) for k in range(20, 30))
# (cells, rounds). The first grid picks the exponent, and each grid starts the next one.
_SCHEDULE = ((2**13, 600), (2**13, 4000), (2**15, 1000), (2**17, 200))
_SMALLEST_WEIGHT = 1e-3  # the prefactor grows with the spread of the weights


@dataclass(frozen=True)
class Certificate:
    """s, W on each cell, and a proved bound on E V'/V, which is of use only if below 1."""

    exponent: Fraction
    weights: Floats
    contraction: float


def tail_growth(mass: Any, answer: int, noise: Any) -> Any:
    """What an answer multiplies 1 − u by, when u = `mass` is at most 1/2."""
    return (1 - rule.updated_cdf(mass, answer, noise, left_of_query=True)) / (1 - mass)


def extreme_ratios(low: Any, high: Any, answer: int, noise: Any) -> tuple[Any, Any, Any]:
    """M'/M at the extremes of a cell low ≤ u ≤ high ≤ 1/2.

    They are: no mass above δ, no mass between θ and δ, and the query at δ.
    """
    left, right = rule.factors(answer, noise)
    return (
        right / tail_growth(high, answer, noise),
        tail_growth(low, answer, noise) / left,
        right / left,
    )


def gains_below_half(low: Any, high: Any, answer: int, noise: Any, exponent: Any) -> list[Any]:
    """Three values of V'/V, weights aside. On the cell, no state has a mean above all three.

    The mean is convex in the state while the query is below δ, so the ends bound it. Beyond δ
    it is concave, so both ends of a tangent do.
    """
    nothing_above, nothing_between, at_delta = extreme_ratios(low, high, answer, noise)
    touching = nothing_between**exponent
    tangent = touching * (1 - exponent + exponent * at_delta / nothing_between)
    least_tail = tail_growth(high if answer else low, answer, noise)
    return [gain / least_tail**_HALF for gain in (nothing_above**exponent, touching, tangent)]


def gain_above_half(answer: int, noise: Any) -> Any:
    """V'/V, weights aside, when the query is below the root: M stays as it is."""
    return 1 / rule.factors(answer, noise)[1] ** _HALF


class _Move(NamedTuple):
    """What one answer does to a run of cells: upper bounds on its gains, and where it leads."""

    gains: Floats
    targets: NDArray[np.intp]

    def reach(self, weights: Floats) -> Floats:
        return self.gains * weights.take(self.targets).max(axis=0)  # type: ignore[no-any-return]


def _cells_met(start: Enclosure, end: Enclosure, cells: int) -> NDArray[np.intp]:
    """A column for each interval, of the closed cells that meet it. `cells` is a power of 2."""
    first = np.maximum(np.ceil(start.low * cells) - 1, 0).astype(np.intp)
    last = np.minimum(np.floor(end.high * cells), cells - 1).astype(np.intp)
    offsets = np.arange((last - first).max() + 1)[:, None]
    return np.minimum(first + offsets, last)  # type: ignore[no-any-return]


def _move(answer: int, noise: Enclosure, exponent: Fraction, cells: int, *, below: bool) -> _Move:
    edges = np.arange(cells // 2 + 1) / cells + (0 if below else 0.5)
    low, high = Enclosure(edges[:-1], edges[:-1]), Enclosure(edges[1:], edges[1:])
    if below:
        gains = [gain.high for gain in gains_below_half(low, high, answer, noise, exponent)]
    else:
        gains = [[gain_above_half(answer, noise).high]]
    start, end = (rule.updated_cdf(u, answer, noise, left_of_query=below) for u in (low, high))
    return _Move(np.array(gains), _cells_met(start, end, cells))


class _Step:
    """Maps weights W to a bound, on each cell, on the mean of W(u)·V'/V."""

    def __init__(self, noise: Fraction, exponent: Fraction, cells: int, at_most: bool) -> None:
        flip = enclose(noise)
        self._flip, self._keep, self._at_most = flip.high, (1 - flip).high, at_most
        # The correct answer is 1 on the cells below 1/2, and 0 on those above.
        self._halves = [
            [_move(answer, flip, exponent, cells, below=below) for answer in answers]
            for below, answers in ((True, (1, 0)), (False, (0, 1)))
        ]

    def __call__(self, weights: Floats) -> Floats:
        bounds = []
        for correct, wrong in self._halves:
            truthful = correct.reach(weights)
            mean = self._keep * truthful + self._flip * wrong.reach(weights)
            # The mean is linear in the chance of a flip, so 0 and the noise cover all between.
            bounds.append((np.maximum(mean, truthful) if self._at_most else mean).max(axis=0))
        return np.concatenate(bounds)

    def contraction(self, weights: Floats) -> float:
        # Each quotient passes through four roundings of positive numbers, 2⁻⁵³ at most apiece.
        return float((self(weights) / weights).max() * (1 + 2.0**-50))


def _improved(
    start: Floats, noise: Fraction, exponent: Fraction, at_most: bool, cells: int, rounds: int
) -> Certificate:
    """Power iteration, damped so that cycles of cells settle. Any positive W would be sound."""
    step = _Step(noise, exponent, cells, at_most)
    weights = np.repeat(start, cells // len(start))
    for _ in range(rounds):
        weights += 3 * step(weights)
        weights = np.maximum(weights / weights.max(), _SMALLEST_WEIGHT)
    return Certificate(exponent, weights, step.contraction(weights))


def find_certificate(noise: Fraction, at_most: bool) -> Certificate:
    """The best certificate of the search, for flips of chance `noise`, or at most `noise`."""
    trials = (_improved(np.ones(1), noise, s, at_most, *_SCHEDULE[0]) for s in _EXPONENTS)
    best = min(trials, key=lambda trial: trial.contraction)
    for grid in _SCHEDULE[1:]:
        best = _improved(best.weights, noise, best.exponent, at_most, *grid)
    return best
