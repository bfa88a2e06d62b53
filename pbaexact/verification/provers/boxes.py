"""Open boxes with rational or infinite ends, their sample points, and branch and bound on them."""

import random
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import TypeAlias

from flint import arb, fmpq

from pbaexact.verification.provers.polynomials import Ratio
from pbaexact.verification.provers.tower import Tower

# A sample lies at one of these shares of an interval. They avoid the simple fractions, at which the
# two sides of an inequality often touch.
_NEAR_LOW = [fmpq(1, n) for n in (10**9 + 7, 10007, 211, 29)] + [fmpq(2, 13), fmpq(5, 17)]
_SHARES = [*_NEAR_LOW, fmpq(10, 23), fmpq(17, 31), *(1 - share * fmpq(8, 7) for share in _NEAR_LOW)]
# Branch and bound gives up after this many boxes for each variable.
_MOST_BOXES = 600
# Branch and bound reports its work once for this many boxes, which cost about as much as a goal.
_BOXES_FOR_A_GOAL = 20
# A descent starts from this many samples, and makes at most this many moves from each.
_STARTS = 2
_MOST_MOVES = 80
# Its positions are log odds. It starts no nearer to an end than 2**−6, and may come to 2**−1000.
_FARTHEST_START = 6
_FARTHEST_POSITION = 1000


@dataclass(frozen=True)
class Interval:
    """An open interval. An end of None is infinite."""

    low: fmpq | None
    high: fmpq | None

    def at(self, share: fmpq) -> fmpq:
        """Return a point that sweeps the interval as `share` sweeps (0, 1)."""
        if self.low is not None and self.high is not None:
            return self.low + share * (self.high - self.low)
        if self.low is not None:
            return self.low + max(fmpq(1), abs(self.low)) * share / (1 - share)
        if self.high is not None:
            return self.high - max(fmpq(1), abs(self.high)) * (1 - share) / share
        return share / (1 - share) - (1 - share) / share

    @property
    def middle(self) -> fmpq:
        return self.at(fmpq(1, 2))


Box: TypeAlias = dict[int, Interval]
_ClosedBox: TypeAlias = dict[int, tuple[fmpq, fmpq]]


def without(box: Box, x: int) -> Box:
    return {other: interval for other, interval in box.items() if other != x}


@cache
def _sample_shares(dimension: int) -> list[list[fmpq]]:
    """Return a Latin hypercube of shares. A box with no variables has one point."""
    if dimension == 0:
        return [[]]
    rng = random.Random(dimension)
    count = len(_SHARES) * dimension
    columns = [rng.sample(_SHARES * dimension, count) for _ in range(dimension)]
    return [list(row) for row in zip(*columns, strict=True)]


def sample_points(box: Box) -> list[dict[int, arb]]:
    """Return the same points inside the box at every call."""
    return [
        {x: arb(box[x].at(share)) for x, share in zip(box, shares, strict=True)}
        for shares in _sample_shares(len(box))
    ]


def _share(position: fmpq) -> fmpq:
    """Return a share that rises continuously from 0 to 1, with the odds 2**position at integers."""
    whole = int(position.floor())
    odds = (1 + position - whole) * fmpq(2) ** whole
    return odds / (1 + odds)


def descend(tower: Tower, f: Ratio, box: Box) -> dict[int, fmpq] | None:
    """Look for a point at which f is negative, by a compass search from the lowest samples."""

    def point_at(positions: list[fmpq]) -> dict[int, fmpq]:
        return {x: box[x].at(_share(at)) for x, at in zip(box, positions, strict=True)}

    def value_at(positions: list[fmpq]) -> arb:
        value = tower.enclose(f, {x: arb(at) for x, at in point_at(positions).items()})
        return value if value.is_finite() else arb.pos_inf()

    starts = [
        [(2 * share - 1) * _FARTHEST_START for share in row] for row in _sample_shares(len(box))
    ]
    for positions in sorted(starts, key=lambda start: value_at(start).mid())[:_STARTS]:
        lowest, step = value_at(positions), fmpq(1)
        for _ in range(_MOST_MOVES):
            if lowest < 0:
                return point_at(positions)
            for index, direction in product(range(len(box)), (-1, 1)):
                moved = positions.copy()
                moved[index] += step * direction
                if abs(moved[index]) < _FARTHEST_POSITION and value_at(moved) < lowest:
                    positions, lowest, step = moved, value_at(moved), step * 2
                    break
            else:
                step /= 8
    return None


def _is_positive_at_corners(tower: Tower, f: Ratio, box: _ClosedBox) -> bool:
    corners = product(*([arb(end) for end in ends] for ends in box.values()))
    return all(tower.enclose(f, dict(zip(box, corner, strict=True))) > 0 for corner in corners)


def branch_and_bound(tower: Tower, f: Ratio, box: Box, count_goal: Callable[[], None]) -> bool:
    """Try to show that f is positive on the closure of a bounded box."""
    whole: _ClosedBox = {}
    for x, interval in box.items():
        if interval.low is None or interval.high is None:
            return False
        whole[x] = (interval.low, interval.high)
    if not _is_positive_at_corners(tower, f, whole):
        return False

    gradient = {x: tower.derivative(f, x) for x in box}
    pending = deque([whole])
    for count in range(1, _MOST_BOXES * len(box) ** 2):
        if count % _BOXES_FOR_A_GOAL == 0:
            count_goal()
        part = pending.popleft()
        balls = {x: arb(low).union(arb(high)) for x, (low, high) in part.items()}
        direct = tower.enclose(f, balls)
        if not direct > 0:
            slopes = {x: tower.enclose(gradient[x], balls) for x in box}
            if not direct.is_finite():
                slopes = dict.fromkeys(box, arb.nan())
            # By the mean value theorem, f is at least its value at `base` less the losses.
            base, losses = {}, {}
            for x, (low, high) in part.items():
                if slopes[x] >= 0 or slopes[x] <= 0:
                    base[x], losses[x] = arb(low if slopes[x] >= 0 else high), arb(0)
                else:
                    base[x], losses[x] = arb((low + high) / 2), abs(slopes[x]) * (high - low) / 2
            value = tower.enclose(f, base)
            if not value > 0:
                return False
            if not value > sum(losses.values(), arb(0)):
                pending.extend(_halves(part, _costliest(part, whole, losses)))
        if not pending:
            return True
    return False


def _costliest(part: _ClosedBox, whole: _ClosedBox, losses: dict[int, arb]) -> int:
    """Return the variable with the largest loss, or the widest one if a loss is not finite."""
    if all(loss.is_finite() for loss in losses.values()):
        return max(part, key=lambda x: losses[x].upper())
    return max(part, key=lambda x: (part[x][1] - part[x][0]) / (whole[x][1] - whole[x][0]))


def _halves(box: _ClosedBox, x: int) -> list[_ClosedBox]:
    low, high = box[x]
    middle = (low + high) / 2
    return [{**box, x: (low, middle)}, {**box, x: (middle, high)}]
