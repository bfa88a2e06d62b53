"""A posterior that takes an answer at any binary fraction, to any depth, in constant time.

It only steers, so its masses are floats. Its pieces lie in two stacks, one on each side of a
cursor, with the nearest on top. An answer at the cursor scales the whole left stack, which is one
addition to that stack's offset. Each piece keeps only its width, which is a short number. The
cursor's place is the one long number.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import exp, log, log1p

import numpy as np

from pbaexact._bisect.dyadic import Dyadic
from pbaexact._numbers.arrays import Floats

# A quantile is rounded to this many bits of its piece. To miss the median by 2⁻⁹ of the mass costs
# under 1e-5 of an answer's information.
_QUANTILE_BITS = 9
# The cursor is lengthened by this many spare bits, so that it seldom has to be.
_SPARE_BITS = 64


class _Piece:
    """A stretch of constant density, which is `width`·2^`exponent` wide.

    `log_total` adds to its own mass that of the pieces beneath it in its stack. `falses` and
    `trues` count the answers at its right end.
    """

    __slots__ = ("exponent", "falses", "log_mass", "log_prior", "log_total", "trues", "width")

    def __init__(self, width: int, exponent: int, log_prior: float, log_mass: float) -> None:
        trailing_zeros = ((width & -width) >> 1).bit_length()
        self.width = width >> trailing_zeros
        self.exponent = exponent + trailing_zeros
        self.log_prior = log_prior
        self.log_mass = self.log_total = log_mass
        self.falses = self.trues = 0


def _log_sum(a: float, b: float) -> float:
    return a + log1p(exp(b - a)) if a > b else b + log1p(exp(a - b))


class Density:
    """A piecewise constant density, which starts as a histogram.

    `log2_width` is log2 of the reciprocal of the density at the last `quantile`. At the median,
    that is about the width of the bulk of the mass.
    """

    def __init__(self, edges: Sequence[Dyadic], log_masses: Sequence[float]) -> None:
        # The cursor counts units of 2^_exponent, which is at least as fine as any edge.
        self._exponent = min(edge.exponent for edge in edges)
        self._cursor = edges[0].mantissa_at(self._exponent)
        pieces = []
        for (left, right), log_mass in zip(pairwise(edges), log_masses, strict=True):
            exponent = min(left.exponent, right.exponent)
            width = int(right.mantissa_at(exponent) - left.mantissa_at(exponent))
            pieces.append(_Piece(width, exponent, log_mass, log_mass))
        # Each stack rests on a piece of no width. The left one counts answers at the first edge.
        self._left = [_Piece(0, 0, -math.inf, -math.inf)]
        self._right = [_Piece(0, 0, -math.inf, -math.inf), *reversed(pieces)]
        self._left_offset = 0.0
        self.log2_width = 0.0
        self.set_log_masses(np.array(log_masses))

    def quantile(self, level: float) -> Dyadic:
        """Return a short point near where the mass reaches `level`, which is in (0, 1)."""
        left, right, offset = self._left, self._right, self._left_offset
        log_total = _log_sum(left[-1].log_total + offset, right[-1].log_total)
        passed = exp(left[-1].log_total + offset - log_total)
        while passed > level or len(right) == 1:
            self._move_left()
            passed = exp(left[-1].log_total + offset - log_total)
        mass = exp(right[-1].log_mass - log_total)
        while passed + mass <= level and len(right) > 2:
            self._move_right()
            passed += mass
            mass = exp(right[-1].log_mass - log_total)
        piece = right[-1]
        length = piece.width.bit_length()
        exponent = piece.exponent + length - _QUANTILE_BITS
        cells = (piece.width << _QUANTILE_BITS) >> length
        self.log2_width = exponent + math.log2(cells / mass) if mass else math.inf
        cell = round((level - passed) / mass * cells) if mass else 1
        if not 0 < cell < cells:
            cell = 1 if cell <= 0 else cells - 1
        shift = exponent - self._exponent
        start = self._cursor >> shift if shift > 0 else self._cursor << -shift
        return Dyadic(start + cell, exponent)

    def add_answer(self, x: Dyadic, answer: int, log_odds: float) -> None:
        """Count an answer at x, and multiply the mass at or left of x by exp(`log_odds`)."""
        gap = self._seek(x)
        if gap > 0 and len(self._right) > 1:
            self._split(gap)
        if answer:
            self._left[-1].trues += 1
        else:
            self._left[-1].falses += 1
        self._left_offset += log_odds

    def masses_beside(self, x: Dyadic) -> tuple[float, float]:
        """Return the shares of the mass that lie left of x and right of it."""
        gap = self._seek(x)
        piece = self._right[-1]
        log_left = self._left[-1].log_total + self._left_offset
        log_total = _log_sum(log_left, piece.log_total)
        moved = 0.0
        if gap > 0 and piece.width:
            moved = exp(piece.log_mass - log_total) * (gap / self._units(piece))
        return exp(log_left - log_total) + moved, exp(piece.log_total - log_total) - moved

    def counts(self) -> tuple[Floats, Floats]:
        """Return, for each piece, the numbers of (false, true) answers below it and above it."""
        at_edges = [(piece.falses, piece.trues) for piece in [self._left[0], *self._pieces()]]
        running = np.array(at_edges, float).cumsum(axis=0)
        return running[:-1], running[-1] - running[:-1]

    def log_priors(self) -> Floats:
        """Return each piece's mass before any answer."""
        logs = np.array([piece.log_prior for piece in self._pieces()])
        normalised: Floats = logs - np.logaddexp.reduce(logs)
        return normalised

    def median_index(self) -> int:
        """Return the number of pieces left of the one that holds the median."""
        self.quantile(0.5)
        return len(self._left) - 1

    def set_log_masses(self, log_masses: Floats) -> None:
        self._left_offset = 0.0
        cut = len(self._left) - 1
        for stack, logs in (self._left, log_masses[:cut]), (self._right, log_masses[cut:][::-1]):
            totals = np.logaddexp.accumulate(logs).tolist()
            for piece, log_mass, log_total in zip(stack[1:], logs.tolist(), totals, strict=True):
                piece.log_mass = log_mass
                piece.log_total = log_total

    def spans(self) -> Iterator[tuple[Dyadic, Dyadic, float]]:
        """Yield each piece's ends and the log of its share of the mass, from left to right."""
        left, right = self._left, self._right
        log_total = _log_sum(left[-1].log_total + self._left_offset, right[-1].log_total)
        start = self._cursor - sum(map(self._units, left[1:]))
        for pieces, offset in (left[1:], self._left_offset), (right[:0:-1], 0.0):
            for piece in pieces:
                stop = start + self._units(piece)
                log_share = piece.log_mass + offset - log_total
                yield Dyadic(start, self._exponent), Dyadic(stop, self._exponent), log_share
                start = stop

    def _pieces(self) -> list[_Piece]:
        return self._left[1:] + self._right[:0:-1]

    def _units(self, piece: _Piece) -> int:
        """Return a piece's width in the cursor's units."""
        return piece.width << (piece.exponent - self._exponent)

    def _move_left(self) -> int:
        """Move the cursor over one piece, and return the distance."""
        piece = self._left.pop()
        piece.log_mass += self._left_offset
        piece.log_total = _log_sum(piece.log_mass, self._right[-1].log_total)
        self._right.append(piece)
        distance = self._units(piece)
        self._cursor -= distance
        return distance

    def _move_right(self) -> int:
        """Move the cursor over one piece, and return the distance."""
        piece = self._right.pop()
        piece.log_mass -= self._left_offset
        piece.log_total = _log_sum(piece.log_mass, self._left[-1].log_total)
        self._left.append(piece)
        distance = self._units(piece)
        self._cursor += distance
        return distance

    def _seek(self, x: Dyadic) -> int:
        """Move the cursor to the last edge at or left of x, and return the distance on to x."""
        if x.exponent < self._exponent:
            self._cursor <<= self._exponent - x.exponent + _SPARE_BITS
            self._exponent = x.exponent - _SPARE_BITS
        gap = int((x.mantissa << (x.exponent - self._exponent)) - self._cursor)
        while gap < 0 and len(self._left) > 1:
            gap += self._move_left()
        while len(self._right) > 1 and gap >= self._units(self._right[-1]):
            gap -= self._move_right()
        return gap

    def _split(self, gap: int) -> None:
        """Cut the piece right of the cursor at this distance, and move the cursor to the cut."""
        old = self._right[-1]
        whole = self._units(old)
        log_whole = log(whole)
        log_share = log(gap) - log_whole
        log_mass = old.log_mass + log_share - self._left_offset
        new = _Piece(gap, self._exponent, old.log_prior + log_share, log_mass)
        new.log_total = _log_sum(log_mass, self._left[-1].log_total)
        self._left.append(new)
        self._cursor += gap

        rest = whole - gap
        log_share = log(rest) - log_whole
        trailing_zeros = ((rest & -rest) >> 1).bit_length()
        old.width = rest >> trailing_zeros
        old.exponent = self._exponent + trailing_zeros
        old.log_prior += log_share
        old.log_mass += log_share
        old.log_total = _log_sum(old.log_mass, self._right[-2].log_total)
