"""The check that makes a fit a success: side tests at fresh points beside it.

A probe is a side test at one point. A spot is a probe at a uniform base point, at the claimed error
above or below the fit, as a fair coin decides. Suppose that the fit misses by more on a share s of
the base. Each spot's claim is then false with chance at least s/2, and a false one passes with
chance at most its risk β. So m spots all pass with chance at most (1 − (1 − β)·s/2)^m.
"""

import math
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pbaexact._boundaries.box import BoxPoint
from pbaexact._exact import rule
from pbaexact._numbers.arrays import Floats
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.rational import Rational
from pbaexact._stats.betting import SideTest, log_threshold, side_factor, spot_pass_chance

# Many weak tests prove more than a few strong ones. Up to a noise of 1/6, one answer passes this.
SPOT_RISK = 0.6
# This is the chance that a set of right probes is refuted, if the declared noise is the true one.
FALSE_ALARM = 1e-3
# A check proves its claim for at least 45% of the base, and stops at 99%.
_MOST_UNPROVED, _LEAST_UNPROVED = 0.55, 0.01
# This many standard deviations of a check's cost are kept in hand, so that it seldom runs out.
# With none, a quarter of the hyperplanes in 5 dimensions fail at the least budget.
_DEVIATIONS = 4
# A check is asked in about this many batches, the most doubtful probes first. In one batch, a wrong
# fit takes up to a sixth more calls, and they may run out before the message can name its fault.
_BATCHES = 8


def random_spots(count: int, axes: int, fit: bytes, calls: int) -> tuple[Floats, list[int]]:
    """Return the spots' base points in unit coordinates, and 1 for each that is above the fit.

    The seed is a hash of the fit, so that a run is a function of its answers. The guarantee takes
    the draws as random.
    """
    generator = np.random.default_rng(zlib.crc32(fit, calls))
    return generator.random((count, axes)), generator.integers(2, size=count).tolist()


class Probe(NamedTuple):
    """The claim that the true answer at `point` is `expected`. If not, it passes with `risk`."""

    point: BoxPoint
    expected: int
    risk: float


class Probes:
    """Probes that must all pass.

    One is given up when its wealth has fallen so far that, at the declared noise, this happens to
    any of a set of right probes with a chance of at most `false_alarm`.
    """

    def __init__(self, members: Sequence[Probe], noise: Rational, false_alarm: float) -> None:
        self.members = members
        self.refuted: list[int] = []
        self.undecided = set(range(len(members)))
        self._busy: set[int] = set()
        rounded_noise = float(noise)
        self._tests = [SideTest(1.0, rounded_noise, probe.expected) for probe in members]
        self._log_gain = log_abs(side_factor(noise, as_expected=True))
        self._log_give_up = math.log(false_alarm / len(members))

    @property
    def passed(self) -> bool:
        return not self.undecided and not self.refuted

    @property
    def settled(self) -> bool:
        """Whether it is known if they all pass."""
        return not self.undecided or bool(self.refuted)

    def choose(self, count: int, most: int) -> list[int]:
        """Return the probes to ask next, the most doubtful first.

        Each is listed at most as often as it still needs. So no call is wasted, and no verdict
        depends on the order of a probe's answers.
        """
        size = min(most, max(count, _BATCHES, len(self.members) // _BATCHES))
        free = sorted((self._tests[i].wealth.log, i) for i in self.undecided - self._busy)
        chosen: list[int] = []
        for log_wealth, index in free[:size]:
            missing = log_threshold(self.members[index].risk) - log_wealth
            chosen += [index] * math.ceil(missing / self._log_gain)
        return chosen[:size]

    def ask(self, indices: Sequence[int]) -> list[BoxPoint]:
        if not indices or not set(indices) <= self.undecided or self._busy.intersection(indices):
            raise ValueError("its log asks a probe that is not open")
        self._busy.update(indices)
        return [self.members[index].point for index in indices]

    def update(self, indices: Sequence[int], answers: Sequence[int]) -> None:
        for index, answer in zip(indices, answers, strict=True):
            self._tests[index].update(answer)
        for index in dict.fromkeys(indices):
            test = self._tests[index]
            self._busy.remove(index)
            if test.confirms(self.members[index].risk):
                self.undecided.remove(index)
            elif test.wealth.log <= self._log_give_up:
                self.undecided.remove(index)
                self.refuted.append(index)


class CheckCosts:
    """What right probes cost at the declared noise. An answer gains `capacity` nats on average."""

    def __init__(self, noise: Rational) -> None:
        self._noise = float(noise)
        self._log_gain = log_abs(side_factor(noise, as_expected=True))
        self.capacity = rule.capacity(noise)

    def probe_nats(self, risk: float) -> float:
        """Return the mean log wealth at which a probe passes."""
        threshold = log_threshold(risk)
        fewest_answers = math.ceil(threshold / self._log_gain)
        chance_all_right = (1 - self._noise) ** fewest_answers
        if_all_right = fewest_answers * self._log_gain
        # After a wrong answer, the wealth overshoots the threshold by half an answer on average.
        otherwise = threshold + self._log_gain / 2
        return chance_all_right * if_all_right + (1 - chance_all_right) * otherwise

    def calls_for(self, nats: float) -> int:
        """Return the calls that gain so many nats in nearly every run."""
        p = self._noise
        variance_of_an_answer = p * (1 - p) * math.log((1 - p) / p) ** 2 if p else 0.0
        deviation = math.sqrt(variance_of_an_answer * nats / self.capacity)
        return math.ceil((nats + _DEVIATIONS * deviation) / self.capacity)

    def spots_for(self, calls: float, risk: float) -> int:
        """Return the number of spots that so many calls pay for, within what is worth proving."""
        least, most = (
            math.ceil(math.log(risk) / math.log(spot_pass_chance(share, SPOT_RISK)))
            for share in (_MOST_UNPROVED, _LEAST_UNPROVED)
        )
        affordable = int(calls * self.capacity / self.probe_nats(SPOT_RISK))
        return max(least, min(most, affordable))
