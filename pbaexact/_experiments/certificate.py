"""Finds and checks a potential whose mean shrinks at every answer.

For a root θ < δ, let u be the posterior mass of [0, θ], and M the mass of [δ, 1] over that of
(θ, δ). The potential is V = M^s·W(u)/(1 − u)^b, where the weight W is constant on each of many
equal cells. A certificate is an s, a b and a W with E V' ≤ contraction·V in every state.
`pbaexact verify CERT` proves the formulas below by running them on symbols.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pbaexact._exact import rule
from pbaexact._experiments.enclosures import Enclosure, enclose
from pbaexact._experiments.rates import chernoff_exponent
from pbaexact._numbers.arrays import Floats, Indices
from pbaexact._numbers.rational import Rational


class Grid(NamedTuple):
    """A number of cells, which is a power of 2, and the rounds of iteration to spend on them."""

    cells: int
    rounds: int


# Each grid starts from the weights of the one before. The coarse ones also choose the exponents.
_COARSE_GRIDS = Grid(2**10, 6), Grid(2**13, 12)
_FINE_GRIDS = Grid(2**15, 10), Grid(2**17, 6)
_STEPS_PER_ROUND = 16
_ROUNDS_MIXED = 6  # An extrapolation looks back so far.
_DAMPING = 1 / 7  # Each step keeps so much of the old weights, so that cycles settle.
_WIDEST_IMAGE = 4  # An answer at most doubles a cell, which then meets at most so many.
_SMALLEST_WEIGHT = 1e-3  # The prefactor grows with the spread of the weights.


@dataclass(frozen=True)
class Flips:
    """The search assumes the noise `declared`. Flips have the chance `true`, or at most that."""

    declared: Rational
    true: Rational
    at_most: bool = False


class Exponents(NamedTuple):
    """s, the power of the ratio M, and b, that of the tail 1 − u."""

    ratio: Fraction
    tail: Fraction


@dataclass(frozen=True)
class Certificate:
    """The exponents, W on each cell, and a proved bound on E V'/V, of use only if below 1."""

    exponents: Exponents
    weights: Floats
    contraction: float


def tail_growth(mass: Enclosure, answer: int, noise: Enclosure) -> Enclosure:
    """Return what an answer multiplies 1 − u by, when u = `mass` is at most 1/2."""
    after: Enclosure = rule.updated_cdf(mass, answer, noise, left_of_query=True)
    return (1 - after) / (1 - mass)


def extreme_ratios(
    low: Enclosure, high: Enclosure, answer: int, noise: Enclosure
) -> tuple[Enclosure, Enclosure, Enclosure]:
    """Return M'/M at the extremes of a cell low ≤ u ≤ high ≤ 1/2.

    They are: no mass above δ, no mass between θ and δ, and the query at δ.
    """
    left, right = rule.factors(answer, noise)
    return (
        right / tail_growth(high, answer, noise),
        tail_growth(low, answer, noise) / left,
        right / left,
    )


def gains_below_half(
    low: Enclosure, high: Enclosure, answer: int, noise: Enclosure, exponents: Exponents
) -> list[Enclosure]:
    """Return three values of V'/V, weights aside. No state of the cell has a mean above all.

    The mean is convex in the state while the query is below δ, so the ends bound it. Beyond δ
    it is concave, so both ends of a tangent do.
    """
    s, b = exponents
    nothing_above, nothing_between, at_delta = extreme_ratios(low, high, answer, noise)
    touching = nothing_between**s
    tangent = touching * (1 - s + s * at_delta / nothing_between)
    least_tail = tail_growth(high if answer else low, answer, noise) ** b
    return [gain / least_tail for gain in (nothing_above**s, touching, tangent)]


def gain_above_half(answer: int, noise: Enclosure, exponents: Exponents) -> Enclosure:
    """Return V'/V, weights aside, when the query is below the root: M stays as it is."""
    tail: Enclosure = rule.factors(answer, noise)[1]
    return 1 / tail**exponents.tail


def _window_maxima(weights: Floats) -> Floats:
    """Return a table whose entry [k, i] is the largest weight of the cells i to i + k."""
    table = np.zeros((_WIDEST_IMAGE, len(weights)))
    table[0] = weights
    for k in range(1, _WIDEST_IMAGE):
        np.maximum(table[k - 1, :-k], weights[k:], out=table[k, :-k])
    return table


def _windows_met(start: Enclosure, end: Enclosure, cells: int) -> Indices:
    """Return the flat index in that table of the closed cells that meet each interval.

    `cells` is a power of 2, so multiplying by it is exact.
    """
    first = np.maximum(np.ceil(start.low * cells) - 1, 0).astype(np.intp)
    last = np.minimum(np.floor(end.high * cells), cells - 1).astype(np.intp)
    return np.asarray((last - first) * cells + first)


class _Move(NamedTuple):
    """What one answer does to half of the cells: upper bounds on its gains, and where it leads."""

    gains: Floats
    windows: Indices


def _move(answer: int, noise: Enclosure, exponents: Exponents, cells: int, *, below: bool) -> _Move:
    edges = np.arange(cells // 2 + 1) / cells + (0 if below else 0.5)
    low, high = Enclosure(edges[:-1], edges[:-1]), Enclosure(edges[1:], edges[1:])
    if below:
        gains = gains_below_half(low, high, answer, noise, exponents)
    else:
        gains = [gain_above_half(answer, noise, exponents)]
    start, end = (rule.updated_cdf(u, answer, noise, left_of_query=below) for u in (low, high))
    return _Move(np.vstack([gain.high for gain in gains]), _windows_met(start, end, cells))


class _MeanWeight:
    """Maps weights W to a bound, on each cell, on the mean of W(u)·V'/V."""

    def __init__(self, flips: Flips, exponents: Exponents, cells: int) -> None:
        noise, flip = enclose(flips.declared), enclose(flips.true)
        self._flip, self._keep, self._at_most = flip.high, (1 - flip).high, flips.at_most
        # The correct answer is 1 on the cells below 1/2, and 0 on those above.
        self._halves = [
            [_move(answer, noise, exponents, cells, below=below) for answer in answers]
            for below, answers in ((True, (1, 0)), (False, (0, 1)))
        ]

    def __call__(self, weights: Floats) -> Floats:
        heaviest = _window_maxima(weights)
        bounds = []
        for correct, wrong in self._halves:
            after_correct = heaviest.take(correct.windows)
            mean = correct.gains * (self._keep * after_correct)
            mean += wrong.gains * (self._flip * heaviest.take(wrong.windows))
            bound = mean.max(axis=0)
            if self._at_most:
                # The mean is linear in the chance of a flip, so 0 and the noise cover all between.
                bound = np.maximum(bound, correct.gains.max(axis=0) * after_correct)
            bounds.append(bound)
        return np.concatenate(bounds)

    def contraction(self, weights: Floats) -> float:
        # Each quotient passes through four roundings of positive numbers, 2⁻⁵³ at most apiece.
        return float((self(weights) / weights).max() * (1 + 2.0**-50))


def _normalised(weights: Floats) -> Floats:
    return np.asarray(np.maximum(weights / weights.max(), _SMALLEST_WEIGHT))


def _extrapolated(starts: list[Floats], ends: list[Floats]) -> Floats:
    """Return the mix of an iteration's `ends` whose change would be least: Anderson's method."""
    changes = np.subtract(ends, starts)
    gram = changes @ changes.T
    # The changes become parallel as they settle, which a ridge keeps from being singular.
    ridge = 1e-10 * np.trace(gram) * np.eye(len(gram))
    shares = np.linalg.solve(gram + ridge, np.ones(len(gram)))
    return np.asarray(shares / shares.sum() @ ends)


def improved(start: Floats, flips: Flips, exponents: Exponents, grid: Grid) -> Certificate:
    """Improve W by power iteration, and extrapolate ln W after each round.

    Any positive W is sound, so nothing here needs outward rounding.
    """
    mean_weight = _MeanWeight(flips, exponents, grid.cells)
    weights = np.repeat(start, grid.cells // len(start))
    best = Certificate(exponents, weights, mean_weight.contraction(weights))
    starts, ends = [], []
    for _ in range(grid.rounds):
        starts.append(np.log(weights))
        for _ in range(_STEPS_PER_ROUND):
            weights = _normalised(_DAMPING * weights + mean_weight(weights))
        ends.append(np.log(weights))
        if (contraction := mean_weight.contraction(weights)) < best.contraction:
            best = Certificate(exponents, weights, contraction)
        if np.array_equal(starts[-1], ends[-1]):
            break
        logs = _extrapolated(starts[-_ROUNDS_MIXED:], ends[-_ROUNDS_MIXED:])
        weights = _normalised(np.exp(logs - logs.max()))
    return best


def _short(exponent: float) -> Fraction:
    """Round to eight binary digits, since an enclosure takes a square root for each place."""
    digits, place = math.frexp(exponent)
    return round(digits * 2**8) * Fraction(2) ** (place - 8)


def _candidates(flips: Flips) -> list[Exponents]:
    """Return the exponents to choose from, in order of s.

    b = 1/2 and a somewhat larger s suit the declared noise. Under a larger true noise they shrink
    as Chernoff's exponent does. b shrinks further, to 0.65 of that, since W can make up for too
    large a b only while b is sizeable.
    """
    noise, flip = flips.declared, max(flips.true, flips.declared)
    scale = chernoff_exponent(noise, flip) / chernoff_exponent(noise, noise)
    if not 1 / _FINE_GRIDS[-1].cells < scale <= 1:
        raise ArithmeticError("the finest grid cannot tell the true noise from the threshold")
    tail = _short(scale * (0.65 + 0.35 * scale) / 2)
    return [Exponents(_short(scale * k / 32), tail) for k in range(20, 30)]


@lru_cache(maxsize=32)
def find_certificate(flips: Flips) -> Certificate:
    """Return the best certificate found. Raise `ArithmeticError` where floats are too coarse.

    The least contraction is log-convex in s, and a finer grid favours a smaller s. So s starts at
    its largest, and each coarse grid lowers it for as long as that proves a better rate.
    """
    candidates = _candidates(flips)
    weights, exponents = np.ones(1), candidates.pop()
    for grid in _COARSE_GRIDS:
        best = improved(weights, flips, exponents, grid)
        while candidates:
            trial = improved(best.weights, flips, candidates[-1], grid)
            if trial.contraction >= min(best.contraction, 1):
                break
            best = trial
            candidates.pop()
        weights, exponents = best.weights, best.exponents
    for grid in _FINE_GRIDS:
        best = improved(best.weights, flips, best.exponents, grid)
    return best
