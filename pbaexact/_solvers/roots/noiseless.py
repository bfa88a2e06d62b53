"""Plain bisection, for as long as f gives the same value whenever an x is repeated."""

import math
from collections import Counter

from pbaexact._solvers.roots.evidence import Finding
from pbaexact._solvers.roots.problem import Goal, Problem

# Two outcomes often agree by chance, so with those the first few points are all asked twice.
_DOUBLED_POINTS = 10


class Noiseless:
    """Bisects, then repeats both ends of the bracket until luck cannot explain their agreement.

    That test uses half of the risk, which is `spent` once it begins.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._values: dict[float, float] = {}
        self._outcomes: set[float] = set()
        self._repeats: Counter[float] = Counter()  # since the bracket last moved
        self._bracket = [problem.lo, problem.hi]
        self.refuted = self.spent = False
        self.steps = 0

    def record(self, x: float, y: float) -> None:
        y -= self._problem.target
        self._outcomes.add(y)
        if x in self._values:
            self.refuted |= y != self._values[x]
            self._repeats[x] += 1
            return
        self._values[x] = y
        self._repeats.clear()
        if self._bracket[0] < x < self._bracket[1] and self._crosses():
            self._bracket[self._direction() * y >= 0] = x
            self.steps += 1

    def points(self, goal: Goal, calls: int) -> list[float]:
        problem = self._problem
        if calls < 4:
            return [problem.hi if calls % 2 else problem.lo]
        if len(self._outcomes) == 1:  # flat, or waiting for a rare event
            middle = problem.midpoint(problem.lo, problem.hi)
            return [problem.lo, middle, problem.hi] * (1 + calls // 24)
        left, right = self._bracket
        if self._can_bisect(goal, calls):
            newest = next(reversed(self._values))
            doubling = len(self._outcomes) == 2 and len(self._values) <= _DOUBLED_POINTS
            return [newest if doubling and not self._repeats else problem.midpoint(left, right)]
        self.spent = True
        return [min(self._bracket, key=lambda x: self._repeats[x] / self._needed(x))]

    def settled(self, goal: Goal, calls: int) -> bool:
        return self.finding() is not None and not self._can_bisect(goal, calls)

    def finding(self) -> Finding | None:
        """The outcome, once the repeats have confirmed it."""
        if len(self._outcomes) < 2 or any(
            self._repeats[x] < self._needed(x) for x in self._bracket
        ):
            return None
        left, right = self._bracket
        if not self._crosses():
            above = self._values[left] + self._values[right] >= 0
            return Finding(None, None, above, not above)
        spans = [(left, right), None][:: self._direction()]
        return Finding(spans[0], spans[1], False, False)

    def estimate(self) -> float:
        """Where the chord across the bracket is zero."""
        left, right = self._bracket
        if not self._crosses():
            return self._problem.midpoint(left, right)
        share = self._values[right] / (self._values[right] - self._values[left])
        return right - share * (right - left)

    def _can_bisect(self, goal: Goal, calls: int) -> bool:
        left, right = self._bracket
        affordable = goal.maxfev - calls > self._needed(left) + self._needed(right)
        return affordable and self._crosses() and not self._problem.is_narrow(goal, (left, right))

    def _direction(self) -> int:
        return 1 if self._values[self._problem.hi] >= self._values[self._problem.lo] else -1

    def _crosses(self) -> bool:
        if any(x not in self._values for x in self._bracket):
            return False
        left, right = (self._direction() * self._values[x] for x in self._bracket)
        return left < 0 <= right

    def _needed(self, x: float) -> int:
        """The repeats at `x` that all agree with chance α/2 at most, if its sign is misleading."""
        miss = 0.5  # the least chance that one disagrees, under symmetric noise
        least, most = min(self._outcomes), max(self._outcomes)
        if len(self._outcomes) == 2 and least < 0 < most and x in self._values:
            miss = max(min(miss, abs(self._values[x]) / (most - least)), 1e-15)
        return math.ceil(math.log((1 - self._problem.confidence) / 2) / math.log1p(-miss))
