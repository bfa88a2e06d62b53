"""A posterior that takes answers at any binary fraction, to any depth, in constant time.

It only steers, so its masses are floats. Its pieces lie in two stacks, on either side of a cursor.
An answer at the cursor scales one whole stack, which `_tilt` notes. Each piece keeps its width,
which is short, and only the cursor's place is a long number.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import exp, log, log1p

import numpy as np

from pbaexact._bisect.dyadic import Dyadic
from pbaexact._numbers.arrays import Floats

# A quantile is rounded to this many bits of its piece. Missing the median by 2⁻⁹ of the mass costs
# under 1e-5 of an answer's worth.
_GRID_BITS = 9
_RESCALE_BITS = 64  # the cursor is lengthened seldom, by this much
_LN2 = math.log(2)
LEFT, RIGHT = 0, 1


class Piece:
    """Its width is `width`·2^`exponent`, and `zeros` and `ones` were answered at its right end.

    `log_total` is of its own mass and all that lies beyond it.
    """

    __slots__ = ("exponent", "log_mass", "log_prior", "log_total", "ones", "width", "zeros")

    def __init__(self, width: int, exponent: int, log_prior: float, log_mass: float) -> None:
        zeros = ((width & -width) >> 1).bit_length()
        self.width, self.exponent = width >> zeros, exponent + zeros
        self.log_prior, self.log_mass, self.log_total = log_prior, log_mass, log_mass
        self.zeros = self.ones = 0


def _log_sum(a: float, b: float) -> float:
    return a + log1p(exp(b - a)) if a > b else b + log1p(exp(a - b))


def _log_shares(a: int, b: int) -> tuple[float, float]:
    whole = log(a + b)
    return log(a) - whole, log(b) - whole


def _nothing() -> Piece:
    """The bottom of a stack. The left one holds the answers at the range's lower end."""
    return Piece(0, 0, -math.inf, -math.inf)


class Density:
    """`log2_width` is of the mass's reciprocal density at the last quantile."""

    def __init__(self, edges: Sequence[Dyadic], log_masses: Sequence[float]) -> None:
        pieces = []
        for (left, right), log_mass in zip(pairwise(edges), log_masses, strict=True):
            finer = min(left.exponent, right.exponent)
            pieces.append(Piece(int(right.at(finer) - left.at(finer)), finer, log_mass, log_mass))
        self._scale = min(edge.exponent for edge in edges)
        self._cursor = edges[0].at(self._scale)
        self._stacks = [_nothing()], [_nothing(), *reversed(pieces)]
        self._tilt = self.log2_width = 0.0
        self.reweigh(np.array(log_masses))

    def pieces(self) -> list[Piece]:
        """From left to right, after one of no width."""
        left, right = self._stacks
        return left + right[:0:-1]

    def reweigh(self, log_masses: Floats) -> None:
        """Replace the masses of all pieces that have a width."""
        (left, right), self._tilt = self._stacks, 0.0
        cut = len(left) - 1
        for stack, logs in (left, log_masses[:cut]), (right, log_masses[cut:][::-1]):
            totals = np.logaddexp.accumulate(logs).tolist()
            for piece, log_mass, total in zip(stack[1:], logs.tolist(), totals, strict=True):
                piece.log_mass, piece.log_total = log_mass, total

    def quantile(self, level: float) -> Dyadic:
        """A short point near where the mass reaches `level`, which is in (0, 1)."""
        (left, right), tilt = self._stacks, self._tilt
        total = _log_sum(left[-1].log_total + tilt, right[-1].log_total)
        while (before := exp(left[-1].log_total + tilt - total)) > level or not right[-1].width:
            self._cross(LEFT)
        while before + (mass := exp(right[-1].log_mass - total)) <= level and len(right) > 2:
            self._cross(RIGHT)
            before += mass
        piece = right[-1]
        length = piece.width.bit_length()
        grid = piece.exponent + length - _GRID_BITS
        cells = (piece.width << _GRID_BITS) >> length
        self.log2_width = grid + (log(cells) + total - piece.log_mass) / _LN2
        steps = round((level - before) / (mass or 1) * cells)
        if not 0 < steps < cells:
            steps = 1 if steps <= 0 else cells - 1
        shift = grid - self._scale
        return Dyadic(
            (self._cursor >> shift if shift > 0 else self._cursor << -shift) + steps, grid
        )

    def add(self, x: Dyadic, answer: int, log_odds: float) -> None:
        """An answer at x, which multiplies the mass at or left of x by exp(`log_odds`)."""
        piece = self._cut(x)
        if answer:
            piece.ones += 1
        else:
            piece.zeros += 1
        self._tilt += log_odds

    def log_mass_beyond(self, x: Dyadic, side: int) -> float:
        """ln of the share of the mass that lies on one side of x."""
        gap, (left, right) = self._seek(x), self._stacks
        logs = [left[-1].log_total + self._tilt, right[-1].log_total]
        total = _log_sum(*logs)
        if gap > 0 and len(right) > 1:
            near, far = _log_shares(
                gap, (right[-1].width << right[-1].exponent - self._scale) - gap
            )
            logs = [
                _log_sum(logs[LEFT], right[-1].log_mass + near),
                _log_sum(right[-2].log_total, right[-1].log_mass + far),
            ]
        return logs[side] - total

    def forget(self, start: Dyadic, stop: Dyadic) -> None:
        """Drop the answers strictly between two points. The masses then need `reweigh`."""
        self._cut(stop)
        (left, right), stop_at = self._stacks, self._cursor
        last, scale = left[-1], self._scale
        self._cut(start)
        width = int((stop_at << scale - self._scale) - self._cursor)
        merged = Piece(width, self._scale, -math.inf, 0.0)
        merged.zeros, merged.ones, piece = last.zeros, last.ones, None
        while piece is not last:
            piece = right.pop()
            merged.log_prior = _log_sum(merged.log_prior, piece.log_prior)
        right.append(merged)

    def spans(self) -> Iterator[tuple[Dyadic, Dyadic, float]]:
        """Each piece's two ends and ln of its share of the mass, from left to right."""
        (left, right), scale = self._stacks, self._scale
        total = _log_sum(left[-1].log_total + self._tilt, right[-1].log_total)
        edge = self._cursor - sum(piece.width << piece.exponent - scale for piece in left[1:])
        for pieces, offset in (left[1:], self._tilt - total), (right[:0:-1], -total):
            for piece in pieces:
                start, edge = edge, edge + (piece.width << piece.exponent - scale)
                yield Dyadic(start, scale), Dyadic(edge, scale), piece.log_mass + offset

    def _cross(self, side: int) -> None:
        """Move the cursor over the nearest piece on one side."""
        piece, behind = self._stacks[side].pop(), self._stacks[1 - side]
        step = piece.width << piece.exponent - self._scale
        if side == LEFT:
            piece.log_mass += self._tilt
            self._cursor -= step
        else:
            piece.log_mass -= self._tilt
            self._cursor += step
        piece.log_total = _log_sum(piece.log_mass, behind[-1].log_total)
        behind.append(piece)

    def _seek(self, x: Dyadic) -> int:
        """Move the cursor to the last edge at or left of x, and give the distance that is left."""
        exponent = x.exponent
        if exponent < self._scale:
            self._cursor <<= self._scale - exponent + _RESCALE_BITS
            self._scale = exponent - _RESCALE_BITS
        (left, right), scale = self._stacks, self._scale
        gap = int((x.mantissa << exponent - scale) - self._cursor)
        while gap < 0 and (near := left[-1]).width:
            gap += near.width << near.exponent - scale
            self._cross(LEFT)
        while (near := right[-1]).width and gap >= (width := near.width << near.exponent - scale):
            self._cross(RIGHT)
            gap -= width
        return gap

    def _cut(self, x: Dyadic) -> Piece:
        """Put an edge at x, and the cursor on it. Gives the piece that ends there."""
        gap, (left, right) = self._seek(x), self._stacks
        old, scale = right[-1], self._scale
        if gap <= 0 or not old.width:
            return left[-1]
        rest = (old.width << old.exponent - scale) - gap
        near, far = _log_shares(gap, rest)
        new = Piece(gap, scale, old.log_prior + near, old.log_mass + near - self._tilt)
        new.log_total = _log_sum(new.log_mass, left[-1].log_total)
        left.append(new)
        zeros = ((rest & -rest) >> 1).bit_length()
        old.width, old.exponent = rest >> zeros, scale + zeros
        old.log_prior += far
        old.log_mass += far
        old.log_total = _log_sum(old.log_mass, right[-2].log_total)
        self._cursor += gap
        return new
