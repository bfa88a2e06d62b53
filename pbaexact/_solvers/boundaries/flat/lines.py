"""The searches over a hyperplane's anchors."""

import math
from collections.abc import Sequence

from pbaexact._numbers.backends import PrecisionExhausted
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.reading import read_number
from pbaexact._search.engine import read_engine
from pbaexact._solvers.boundaries.box import BoxPoint, ExactPoint
from pbaexact._solvers.boundaries.flat.algebra import PlaneFit
from pbaexact._solvers.boundaries.problem import FitSetting

_MARGIN_BITS = 16  # by which a line's interval is wider than its posterior, at most
_SPARE_BITS = 24  # of an estimate, past its posterior's width; the rest only slows the algebra


class AnchorLines:
    """`free` are the lines that have no open question, and can take another."""

    def __init__(self, setting: FitSetting, anchors: Sequence[ExactPoint], bits: int) -> None:
        self._setting, self.anchors = setting, tuple(anchors)
        self._bases = [setting.exported(anchor, bits) for anchor in anchors]
        blank = read_engine(*setting.box.height, setting.noise, setting.backend)
        self._engines = [blank.blank() for _ in anchors]
        self.free = set(range(len(anchors)))

    def points(self, lines: Sequence[int]) -> list[BoxPoint]:
        bases, engines, points = self._bases, self._engines, []
        for line in lines:
            self.free.remove(line)
            points.append((*bases[line], engines[line].ask()))
        return points

    def hear(self, lines: Sequence[int], answers: Sequence[int]) -> None:
        for line, answer in zip(lines, answers, strict=True):
            engine = self._engines[line]
            engine.tell(answer == 1)
            try:
                engine.ask()
            except PrecisionExhausted:
                continue
            self.free.add(line)

    def shallowest(self, count: int) -> list[int]:
        """The free lines that know least."""
        return sorted(self.free, key=lambda line: self._engines[line].depth())[:count]

    def depths(self) -> list[int]:
        return [max(0, math.floor(engine.depth())) for engine in self._engines]

    def fit(self, depths: Sequence[int]) -> PlaneFit:
        side, heights = self._setting.box.height, []
        for engine, depth in zip(self._engines, depths, strict=True):
            step = side.width / 2 ** (depth + _SPARE_BITS)
            median = read_number(engine.posterior.median(), "median")
            heights.append(side.lo + step * round((median - side.lo) / step))
        margins: list[Rational] = [
            side.width / 2 ** (depth - min(_MARGIN_BITS, depth // 2)) for depth in depths
        ]
        return PlaneFit(self._setting.box, self.anchors, heights, margins)
