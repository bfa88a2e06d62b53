"""Side tests at many points at once, each through `confirm`."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from pbaexact._boundaries.box import BoxPoint
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.rational import Rational
from pbaexact._stats.betting import Wealth, log_threshold, side_factor

# Probes go in several rounds, so that a refutation comes before the calls are spent.
_ROUNDS, _LEAST_CALLS = 8, 8


@dataclass(slots=True, eq=False)
class Probe:
    """That the true answer at `point` is `expected`. If not, it passes with chance `risk`."""

    point: BoxPoint
    expected: int
    risk: float
    wealth: Wealth
    passed: bool | None = None  # False once it has been given up
    busy: bool = False


class Probes:
    """A probe that is right is given up with chance `false_alarm`, at the declared noise."""

    def __init__(self, members: Sequence[Probe], noise: Rational, false_alarm: float) -> None:
        self.members, self.undecided = members, len(members)
        self.refuted: list[Probe] = []
        self.calls = self.surprises = 0
        self._loss, self._gain = (log_abs(side_factor(noise, bool(bit))) for bit in (0, 1))
        self._give_up = math.log(false_alarm)

    @property
    def passed(self) -> bool:
        return not self.undecided and not self.refuted

    @property
    def settled(self) -> bool:
        """Whether it is known if they all pass."""
        return not self.undecided or bool(self.refuted)

    def wanted(self, count: int, room: int) -> list[int]:
        """The probes to ask, the most doubtful first, each as often as it needs at the least.

        So no call is wasted, and no verdict depends on the order of a probe's answers.
        """
        size = min(room, max(count, _LEAST_CALLS, len(self.members) // _ROUNDS))
        free = [
            (probe.wealth.log - probe.wealth.log_start, index)
            for index, probe in enumerate(self.members)
            if probe.passed is None and not probe.busy
        ]
        chosen: list[int] = []
        for _, index in sorted(free)[:size]:
            probe = self.members[index]
            chosen += [index] * math.ceil(
                (log_threshold(probe.risk) - probe.wealth.log) / self._gain
            )
        return chosen[:size]

    def issue(self, indices: Sequence[int]) -> list[BoxPoint]:
        asked = [self.members[index] for index in indices]
        if not asked or any(probe.busy or probe.passed is not None for probe in asked):
            raise ValueError("its log asks a probe that is not open")
        for probe in asked:
            probe.busy = True
        return [probe.point for probe in asked]

    def count(self, indices: Sequence[int], answers: Sequence[int]) -> None:
        log_factors: defaultdict[int, float] = defaultdict(float)
        for index, answer in zip(indices, answers, strict=True):
            expected = answer == self.members[index].expected
            log_factors[index] += self._gain if expected else self._loss
            self.calls, self.surprises = self.calls + 1, self.surprises + (not expected)
        for index, log_factor in log_factors.items():
            probe = self.members[index]
            probe.wealth.grow(log_factor)
            probe.busy = False
            if probe.wealth.confirms(probe.risk):
                probe.passed = True
            elif probe.wealth.log - probe.wealth.log_start <= self._give_up:
                probe.passed = False
                self.refuted.append(probe)
            self.undecided -= probe.passed is not None
