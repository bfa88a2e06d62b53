"""A test that the root is on the expected side of a point, whatever the oracle's true noise.

Ask at the point again and again, and multiply a ratio by 2q for the expected answer and by 2p
for the other. If the root is on the wrong side and the oracle is no worse than a coin, the mean
factor is at most 1. By Ville's inequality the ratio then ever reaches 1/β with chance at most β.
"""

import math
from dataclasses import dataclass

from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.rational import Rational
from pbaexact._posterior import rule

# At the declared noise, a point on the expected side falls this low once in a hundred tests.
_GIVE_UP = math.log(0.01)


@dataclass
class Tally:
    expected: int = 0
    unexpected: int = 0

    def add(self, as_expected: bool) -> None:
        if as_expected:
            self.expected += 1
        else:
            self.unexpected += 1

    @property
    def calls(self) -> int:
        return self.expected + self.unexpected


class SideTest:
    def __init__(self, noise: Rational, risk: Rational) -> None:
        """`risk` is β, the chance of passing a point on the wrong side."""
        self._gain, self._loss = map(log_abs, rule.factors(1, noise))
        self._goal = -log_abs(risk) + 1e-9  # above what rounding can add to the logarithms

    def verdict(self, tally: Tally) -> bool | None:
        """True for passed, False for given up, None to go on."""
        log_ratio = tally.expected * self._gain + (
            tally.unexpected and tally.unexpected * self._loss
        )
        return True if log_ratio >= self._goal else False if log_ratio <= _GIVE_UP else None
