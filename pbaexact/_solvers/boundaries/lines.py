"""Searches and tests along vertical lines, within a budget."""

import heapq
import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from pbaexact._numbers.backends import Backend, PrecisionExhausted
from pbaexact._numbers.rational import Rational
from pbaexact._numbers.reading import read_answer
from pbaexact._search.search import Search
from pbaexact._solvers.boundaries.box import Point
from pbaexact._solvers.confirmation import SideTest, Tally
from pbaexact._solvers.precision import oracle_precision


@dataclass(frozen=True)
class Setting:
    """All that a worker needs. `blank` is a line's search before any answer."""

    oracle: Callable[[Point], Any]
    blank: Search
    bits: int  # of precision, that the lines may reach

    @property
    def backend(self) -> Backend:
        return self.blank.engine.backend

    def exported(self, value: Any) -> Any:
        return self.backend.export(value, self.bits)

    def precision(self) -> AbstractContextManager[None]:
        return oracle_precision(self.backend, self.bits)


class Asker:
    """Calls the oracle, at most `budget` times."""

    def __init__(self, setting: Setting, budget: int) -> None:
        self.setting, self.left = setting, budget

    def ask(self, base: Point, height: Any) -> int:
        self.left -= 1
        return read_answer(self.setting.oracle((*base, height)))

    def confirms(self, base: Point, height: Any, expected: int, risk: Rational) -> bool | None:
        """Whether the true answer there is `expected`; None if the budget ends first.

        It is wrongly confirmed with chance at most `risk`. Two tries make a false alarm rare.
        """
        test = SideTest(self.setting.blank.noise, risk / 2)
        for _ in range(2):
            tally = Tally()
            while (verdict := test.verdict(tally)) is None:
                if self.left <= 0:
                    return None
                tally.add(self.ask(base, height) == expected)
            if verdict:
                return True
        return False

    def narrow(self, bases: Sequence[Point], searches: Sequence[Search], keep: int) -> None:
        """Spend all but `keep` calls, each burst on the line that knows least.

        With equal shares, the few lines that met many lies would rule the mean error.
        """
        oracle = self.setting.oracle
        waiting = [(search.engine.depth(), index) for index, search in enumerate(searches)]
        heapq.heapify(waiting)
        while waiting and self.left > keep:
            index = waiting[0][1]
            search, base = searches[index], bases[index]
            ask, tell = search.ask, search.tell
            for _ in range(math.ceil((self.left - keep) / (1.25 * len(searches)))):
                try:
                    height = ask()
                except PrecisionExhausted:
                    heapq.heappop(waiting)
                    break
                tell(oracle((*base, height)))
                self.left -= 1
            else:
                heapq.heapreplace(waiting, (search.engine.depth(), index))
