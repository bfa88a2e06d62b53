"""The searches over a hyperplane's anchors.

A line's next query depends on its last answer, so the lines alone keep one worker busy for each
anchor. Further workers ask ahead, at the queries that may come next.
"""

import math
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

from pbaexact._boundaries.box import BoxPoint, ExactPoint
from pbaexact._boundaries.flat.algebra import PlaneFit
from pbaexact._boundaries.problem import FitSetting
from pbaexact._exact.engine import read_engine
from pbaexact._numbers.backends import BackendNumber, PrecisionExhausted
from pbaexact._numbers.parsing import read_number
from pbaexact._numbers.rational import Rational

_MARGIN_BITS = 16  # by which a line's interval is wider than its posterior, at most
_SPARE_BITS = 24  # of an estimate, past its posterior's width; the rest only slows the algebra


class _Turn:
    """A query on a line. `later` are the next ones, by its answer, if they were asked ahead."""

    __slots__ = ("answer", "asked", "later", "line")

    def __init__(self, line: int) -> None:
        self.line, self.asked = line, False
        self.answer: int | None = None
        self.later: dict[int, _Turn] = {}

    def after(self, answer: int) -> "_Turn":
        return self.later.get(answer) or _Turn(self.line)


class AnchorLines:
    """A question is a line and a path: the answers, as digits, that would lead to it from now."""

    def __init__(self, setting: FitSetting, anchors: Sequence[ExactPoint], bits: int) -> None:
        self._setting, self.anchors = setting, tuple(anchors)
        self._bases = [setting.exported(anchor, bits) for anchor in anchors]
        blank = read_engine(*setting.box.height, setting.noise, setting.backend)
        self._engines = [blank.blank() for _ in anchors]
        self._turns = {line: _Turn(line) for line in range(len(anchors))}  # while precision lasts
        self._open: dict[int, _Turn] = {}  # by number
        self._asked = 0

    def shallower_half(self) -> list[int]:
        lines = sorted(self._turns, key=lambda line: self._engines[line].depth())
        return lines[: (len(lines) + 1) // 2]

    def wanted(self, among: Sequence[int] | None, count: int) -> tuple[list[int], list[str]]:
        """Every median that is open. Up to `count`, the queries that are likeliest to follow."""
        turns, chosen = self._turns, self._turns if among is None else among
        lines = [line for line in chosen if not turns[line].asked]
        if len(lines) >= count:
            return lines, [""] * len(lines)
        # Each answer on the way that is not yet known halves the chance that a query is needed.
        lines, paths, queue = [], [], deque((turns[line], "") for line in chosen)
        while queue and len(lines) < count:
            turn, path = queue.popleft()
            while (answer := turn.answer) is not None:
                turn, path = turn.after(answer), path + str(answer)
            with suppress(PrecisionExhausted):
                if not turn.asked:
                    self._query(turn.line, path)
                    lines.append(turn.line)
                    paths.append(path)
                queue += [(turn.after(0), path + "0"), (turn.after(1), path + "1")]
        return lines, paths

    def _query(self, line: int, path: str) -> BackendNumber:
        engine = self._engines[line]
        known = len(engine.answers)
        try:
            for digit in path:
                engine.tell(int(digit))
            return engine.ask()
        finally:
            while len(engine.answers) > known:
                engine.undo()

    def issue(self, lines: Sequence[int], paths: Sequence[str]) -> tuple[list[BoxPoint], range]:
        """The points, and the numbers that `hear` knows them by."""
        points, first = [], self._asked
        for line, path in zip(lines, paths, strict=True):
            turn = self._turns[line]
            for digit in path:
                turn = turn.later.setdefault(int(digit), _Turn(line))
            if turn.asked:
                raise ValueError("its log asks a line's query twice")
            turn.asked, self._open[self._asked] = True, turn
            self._asked += 1
            height = self._query(line, path) if path else self._engines[line].ask()
            points.append((*self._bases[line], height))
        return points, range(first, self._asked)

    def hear(self, numbers: Sequence[int], answers: Sequence[int]) -> None:
        """An answer waits until its line gets there. If that goes another way, it is not used."""
        for number, answer in zip(numbers, answers, strict=True):
            turn = self._open.pop(number)
            turn.answer, line = int(answer), turn.line
            while turn.answer is not None and turn is self._turns.get(line):
                engine = self._engines[line]
                engine.tell(turn.answer == 1)
                turn = self._turns[line] = turn.after(turn.answer)
                try:
                    engine.ask()
                except PrecisionExhausted:
                    del self._turns[line]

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
