"""The arguments that lines and graphs share, read and checked."""

from fractions import Fraction
from typing import NamedTuple, Protocol

from pbaexact._changepoint.space import Space
from pbaexact._engine.arguments import NoiseLike, NoisePair, read_noise_or_pair
from pbaexact._engine.strategy import PointT, Saved
from pbaexact._numbers.formatting import exact_text
from pbaexact._numbers.parsing import Number, read_confidence, read_count, read_flag, read_number
from pbaexact._numbers.wording import argument, shown
from pbaexact._state.document import Document

_MAX_CONFIDENCE = 1 - Fraction(1, 10**12)
_MAX_SETUP_COST = 10**12


class Candidates(Protocol[PointT]):
    """The user's candidates, each with the integer that stands for it in a `Space`."""

    def space(self) -> Space:
        """A new one, with no cuts."""

    def saved(self) -> Document: ...

    def read(self, value: object) -> PointT:
        """The candidate that a user or a file names, or an error."""

    def saved_point(self, point: PointT) -> Saved: ...

    def point(self, number: int) -> PointT: ...

    def number(self, point: PointT) -> int: ...

    def holds(self, number: object) -> bool: ...


class Behaviour(NamedTuple):
    """What the user has said about the oracle."""

    noise: NoisePair | None
    increasing: bool
    measure: bool

    @property
    def rising_noise(self) -> NoisePair | None:
        """The error rates once a 1 means "after the change"."""
        return self.noise if self.increasing or not self.noise else self.noise[::-1]

    def saved(self) -> Document:
        return {**self._asdict(), "noise": self.noise and list(map(exact_text, self.noise))}


def read_behaviour(noise: NoiseLike, increasing: bool, measure: bool) -> Behaviour:
    if read_flag(measure, "measure") and noise is not None:
        raise ValueError(
            f"{argument('noise', noise)} is for yes/no answers. With measure=True the "
            "noise is learned; "
            "leave it out"
        )
    rates = read_noise_or_pair(noise)
    pair = rates if rates is None or isinstance(rates, tuple) else (rates, rates)
    return Behaviour(pair, read_flag(increasing, "increasing"), bool(measure))


class ChangeGoal(NamedTuple):
    """The arguments that a resumed run may change."""

    confidence: float
    maxfev: int | None
    setup_cost: float


def read_goal(confidence: Number, maxfev: Number | None, setup_cost: Number) -> ChangeGoal:
    level, cost = read_confidence(confidence), read_number(setup_cost, "setup_cost")
    if level > _MAX_CONFIDENCE:
        raise ValueError(
            f"{argument('confidence', confidence)} is above 1 - 1e-12, the most that this "
            "search resolves"
        )
    if not 0 <= cost <= _MAX_SETUP_COST:
        raise ValueError(
            f"setup_cost={shown(setup_cost)} must be from 0 to 1e12. It is the number of further "
            "calls that cost as much as setting a candidate up"
        )
    return ChangeGoal(
        float(level), None if maxfev is None else read_count(maxfev, "maxfev"), float(cost)
    )
