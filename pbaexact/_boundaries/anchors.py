"""The locator of `fit_hyperplane`: which base points to measure over, and the searches there."""

import math
import random
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from pbaexact._boundaries.box import Box, BoxPoint, ExactPoint, described
from pbaexact._boundaries.hyperplane import pseudoinverse
from pbaexact._boundaries.plans import Estimate
from pbaexact._exact.engine import read_engine
from pbaexact._numbers.backends import BackendNumber, PrecisionExhausted
from pbaexact._numbers.parsing import Number, read_number
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.wording import argument

MAX_ANCHORS = 1000
# A line's interval is wider than its posterior by up to this many bits, so that it is seldom wrong.
# With 4, about one run in ten fails its check.
_MARGIN_BITS = 16
# An estimate keeps this many bits past its posterior's width. More would only slow the algebra.
_SPARE_BITS = 24

Anchors: TypeAlias = Sequence[Sequence[Number] | Number] | NDArray[np.number]


def read_base_point(given: Sequence[Number] | Number, box: Box) -> ExactPoint:
    point = tuple(read_number(x, "anchor") for x in np.atleast_1d(np.array(given, object)))
    within = all(lo <= x <= hi for x, (lo, hi) in zip(point, box.base, strict=False))
    if len(point) != box.dim - 1 or not within:
        raise ValueError(
            f"the anchor {described(point)} must be {box.dim - 1} coordinates within the bounds"
        )
    return point


def read_anchors(anchors: Anchors, box: Box) -> tuple[ExactPoint, ...]:
    if not hasattr(anchors, "__len__") or not box.dim <= len(anchors) <= MAX_ANCHORS:
        raise ValueError(
            f"{argument('anchors', anchors)} must be from {box.dim} to {MAX_ANCHORS:,} base "
            f"points, for dim={box.dim}"
        )
    points = tuple(read_base_point(anchor, box) for anchor in anchors)
    if pseudoinverse(points, box.dim) is None:
        raise ValueError(
            f"the anchors are affinely dependent, so many hyperplanes fit them; give {box.dim} "
            "that span the base, such as a corner and its neighbours, or leave anchors out"
        )
    return points


def papers_anchors(box: Box) -> tuple[ExactPoint, ...]:
    """Return the first corner of the base, and its neighbour along each axis."""
    axes = box.dim - 1
    return tuple(map(box.at, np.vstack([np.zeros(axes), np.eye(axes)]).tolist()))


def corners(box: Box, start: int = 0) -> Iterator[str]:
    """Yield the corners of the base, each as a 0 or a 1 for each axis.

    The one opposite the paper's first anchor comes first. An odd stride then visits all in a
    scattered order. In their plain order, the first few would miss a bend along the last axes.
    """
    axes = box.dim - 1
    stride = random.Random(0).getrandbits(axes) | 1
    for index in range(start, 2**axes):
        yield format((index * stride - 1) % 2**axes, f"0{axes}b")[::-1]


class Position(Enum):
    """Where the boundary is over a base point. On an edge counts as outside the box."""

    BELOW = auto()
    INSIDE = auto()
    ABOVE = auto()


class AnchorFinder:
    """Looks for anchors over which the boundary is inside the box.

    It tries the user's anchors, or else the paper's. If the paper's fail, it finds one point that
    is inside, and takes a neighbour of it along each axis.
    """

    def __init__(self, box: Box, given: tuple[ExactPoint, ...] | None) -> None:
        self._box = box
        self._may_choose = given is None
        self.first_choice = given or papers_anchors(box)
        # This is set if the boundary seemed to be both below the floor and above the ceiling.
        self.contradicted = False
        self._positions: dict[ExactPoint, Position] = {}
        # This has the first base point that was inside, and the latest on each side of the box.
        self._examples: dict[Position, ExactPoint] = {}

    def update(self, base: ExactPoint, above_floor: bool, below_ceiling: bool) -> None:
        if not above_floor and not below_ceiling:
            self.contradicted = True
        if above_floor == below_ceiling:
            position = Position.INSIDE
            self._examples.setdefault(position, base)
        else:
            position = Position.ABOVE if above_floor else Position.BELOW
            self._examples[position] = base
        self._positions[base] = position

    def unknown(self, bases: Sequence[ExactPoint]) -> list[ExactPoint]:
        return [base for base in dict.fromkeys(bases) if base not in self._positions]

    def candidates(self) -> Sequence[ExactPoint]:
        """Return base points to look at. If none is `unknown`, they are the anchors, if any."""
        if self.unknown(self.first_choice):
            return self.first_choice
        if self.contradicted:
            return []
        inside = tuple(x for x in self.first_choice if self._positions[x] is Position.INSIDE)
        if len(inside) >= self._box.dim and pseudoinverse(inside, self._box.dim) is not None:
            return inside
        if not self._may_choose:
            return []
        if start := self._examples.get(Position.INSIDE):
            return [start, *(self._neighbour(start, axis) for axis in range(len(start)))]
        return self._toward_inside()

    def _toward_inside(self) -> list[ExactPoint]:
        """Try corners until there is one on each side of the box, and then bisect between them."""
        if len(self._examples) == 2:
            ends = zip(self._examples[Position.BELOW], self._examples[Position.ABOVE], strict=True)
            return [tuple((a + b) / 2 for a, b in ends)]
        tried = max(0, len(self._positions) - len(self.first_choice))
        for corner in corners(self._box, tried):
            if unknown := self.unknown([self._box.at(map(int, corner))]):
                return unknown
        return []

    def _neighbour(self, start: ExactPoint, axis: int) -> ExactPoint:
        """Return the farthest point along this axis that is not known to be outside."""
        lo, hi = self._box.sides[axis]
        far_end = hi if 2 * start[axis] < lo + hi else lo
        step = far_end - start[axis]
        while True:
            point = (*start[:axis], start[axis] + step, *start[axis + 1 :])
            if self._positions.get(point, Position.INSIDE) is Position.INSIDE:
                return point
            step /= 2


@dataclass(slots=True, eq=False)
class Query:
    """A node in the tree of one line's queries. `children` are those asked ahead, by answer."""

    line: int
    asked: bool = False
    answer: int | None = None
    children: dict[int, "Query"] = field(default_factory=dict)

    def after(self, answer: int) -> "Query":
        return self.children.get(answer) or Query(self.line)


class AnchorLines:
    """The paper's search over each anchor.

    A line's next query depends on its last answer, so the lines alone keep one worker busy for each
    anchor. Further workers ask ahead. A query is named by its line and its path: the answers, as
    digits, that would lead to it from the line's median.
    """

    def __init__(self, box: Box, noise: Rational, anchors: tuple[ExactPoint, ...]) -> None:
        self._box = box
        self.anchors = anchors
        blank = read_engine(*box.height, noise, box.backend)
        self._engines = [blank.blank() for _ in anchors]
        # This has each line's next query, until the line's precision is spent.
        self._medians = {line: Query(line) for line in range(len(anchors))}
        self._bases: list[BoxPoint] = []
        self._bits = 0
        self.oracle_precision = 0

    def choose(self, count: int, *, least_resolved: bool) -> tuple[list[int], list[str]]:
        """Return the lines and paths of every open median, and of up to `count` queries in all.

        With `least_resolved`, only the half of the lines that have resolved least take part.
        """
        among = list(self._medians)
        if least_resolved:
            among.sort(key=lambda line: self._engines[line].depth())
            del among[math.ceil(len(among) / 2) :]
        lines = [line for line in among if not self._medians[line].asked]
        if len(lines) >= count:
            return lines, [""] * len(lines)
        # Each unknown answer on the way halves a query's chance of being needed: go breadth first.
        lines, paths = [], []
        queue = deque((self._medians[line], "") for line in among)
        while queue and len(lines) < count:
            query, path = queue.popleft()
            while query.answer is not None:
                path += str(query.answer)
                query = query.after(query.answer)
            if not query.asked:
                try:
                    self._height(query.line, path)
                except PrecisionExhausted:
                    continue
                lines.append(query.line)
                paths.append(path)
            queue += [(query.after(0), path + "0"), (query.after(1), path + "1")]
        return lines, paths

    def _height(self, line: int, path: str) -> BackendNumber:
        engine = self._engines[line]
        told = 0
        try:
            for digit in path:
                engine.tell(int(digit))
                told += 1
            return engine.ask()
        finally:
            for _ in range(told):
                engine.undo()

    def ask(
        self, lines: Sequence[int], paths: Sequence[str], bits: int
    ) -> tuple[list[BoxPoint], list[Query]]:
        if bits != self._bits:
            self._bases = [self._box.exported(anchor, bits) for anchor in self.anchors]
            self._bits = bits
            self.oracle_precision = self._box.oracle_precision(bits)
        points, queries = [], []
        for line, path in zip(lines, paths, strict=True):
            query = self._medians[line]
            for digit in path:
                query = query.children.setdefault(int(digit), Query(line))
            if query.asked:
                raise ValueError("its log asks a line's query twice")
            query.asked = True
            queries.append(query)
            points.append((*self._bases[line], self._height(line, path)))
        return points, queries

    def tell(self, query: Query, answer: int) -> None:
        """Keep an answer until its line gets there. If that goes another way, it is not used."""
        query.answer = answer
        line = query.line
        engine = self._engines[line]
        while query.answer is not None and query is self._medians.get(line):
            engine.tell(query.answer == 1)
            query = query.after(query.answer)
            self._medians[line] = query
            try:
                engine.ask()
            except PrecisionExhausted:
                del self._medians[line]

    def estimates(self) -> list[Estimate]:
        side = self._box.height
        estimates = []
        for engine in self._engines:
            resolved_bits = max(0, math.floor(engine.depth()))
            height_bits = resolved_bits + _SPARE_BITS
            # A short line keeps half of its bits. Otherwise the least budget may confirm nothing.
            margin_bits = resolved_bits - min(_MARGIN_BITS, resolved_bits // 2)
            median = read_number(engine.posterior.median(), "median")
            numerator = round((median - side.lo) / (side.width / 2**height_bits))
            estimates.append(Estimate(f"{numerator:x}", height_bits, margin_bits))
        return estimates
