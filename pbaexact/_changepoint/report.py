"""A conclusion in the user's terms."""

import math
from collections.abc import Callable
from typing import Generic

import numpy as np

from pbaexact._changepoint.rate_priors import HIGHEST_START, RATES
from pbaexact._changepoint.strategy import ChangeStrategy
from pbaexact._changepoint.survey import rises
from pbaexact._changepoint.verdict import Conclusion, Ending
from pbaexact._engine.result import Status, Verdict
from pbaexact._engine.strategy import PointT
from pbaexact._numbers.arrays import Flags

# One rate everywhere points to the first candidate if it is above this: so many false alarms
# would be unusual.
_MOST_FALSE_ALARMS = 0.25


class ChangeReport(Generic[PointT]):
    def __init__(
        self,
        strategy: ChangeStrategy[PointT],
        conclusion: Conclusion,
        name: Callable[[PointT], str],
    ) -> None:
        self._belief, self._conclusion, self._behaviour = (
            strategy.belief,
            conclusion,
            strategy.behaviour,
        )
        self._point, self._name = strategy.candidates.point, name
        self._tally, self._space = strategy.tally, strategy.tally.space
        self._subject = "level" if self._behaviour.measure else "share of true answers"
        self._partial = conclusion.ending is Ending.CONFIRMED and any(
            map(rises, self._belief.sides)
        )

    def _named(self, candidate: int) -> str:
        return self._name(self._point(candidate))

    def _as_given(self, value: float) -> float:
        if self._behaviour.increasing:
            return value
        return -value if self._behaviour.measure else 1 - value

    def _typical(self, sites: Flags) -> float:
        return self._as_given(self._belief.evidence.typical(sites))

    def _text(self, value: float, beside: float) -> str:
        """With the digits to tell it from its neighbour."""
        if not self._behaviour.measure:
            return f"{100 * value:.{int(abs(value - beside) < 0.02)}f}%"
        ratio = abs(value / (value - beside)) if value != beside else 1
        return f"{value:.{max(4, len(f'{ratio:.0f}') + 1)}g}"

    def _step(self, before: float, after: float) -> str:
        return f"from {self._text(before, after)} to {self._text(after, before)}"

    def sides(self) -> tuple[float, float] | None:
        """The rates or levels seen before x and from it on; only beside it, if more changes."""
        x, tally = self._conclusion.x, self._tally
        if self._conclusion.ending is Ending.NO_CHANGE:
            return (self._typical(tally.counts() > 0),) * 2
        after = tally.sites_after(x)
        near = tally.among({x, *self._space.parents(x)}) if self._partial else True
        pair = self._typical(~after & near), self._typical(after & near)
        return None if np.isnan(pair).any() else pair

    def verdict(self, confidence: float) -> Verdict[PointT]:
        ending, x, first, last = self._conclusion
        span = f"from {self._named(first)} to {self._named(last)}"
        match ending:
            case Ending.CONFIRMED:
                status, message = Status.CONVERGED, self._confirmed(confidence)
            case Ending.NO_CHANGE:
                status, message = Status.AT_BOUND, self._no_change(span)
                x, first, last = self._likelier_end()
            case Ending.REVERSED:
                status, message = Status.AT_BOUND, self._reversed()
            case Ending.HIDDEN:
                status, message = Status.UNCONFIRMED, self._hidden(span)
            case Ending.GRADUAL:
                status, message = Status.UNCONFIRMED, self._gradual(span)
            case Ending.SCATTERED:
                status, message = Status.UNCONFIRMED, self._scattered(span)
            case Ending.UNDECIDED:
                status, message = Status.BUDGET_EXHAUSTED, self._undecided()
        return Verdict(self._point(x), (self._point(first), self._point(last)), status, message)

    def _reversed(self) -> str:
        increasing = self._behaviour.increasing
        return (
            f"the oracle is reversed: the {self._subject} goes {'down' if increasing else 'up'} "
            f"near {self._named(self._conclusion.x)}. To search in the other direction, give "
            f"increasing={not increasing}"
        )

    def _hidden(self, span: str) -> str:
        maybe = self._belief.hiding is not None and self._belief.hiding.or_no_change
        return f"skipped candidates hide the change: it is {span}{', or there is none' * maybe}"

    def _gradual(self, span: str) -> str:
        return (
            f"the {self._subject} changes gradually or in many steps, {span}, and no one "
            "candidate accounts for it. To find where it crosses a level, use find_root"
        )

    def _scattered(self, span: str) -> str:
        return (
            f"no one step stands out from the scatter between builds. If there is one, it is {span}"
        )

    def _confirmed(self, confidence: float) -> str:
        sides = self.sides()
        assert sides, "a confirmed candidate and its parents have answers"
        message = (
            f"the change is at {self._named(self._conclusion.x)}, where the {self._subject} goes "
            f"{self._step(*sides)} (confirmed at confidence {confidence:.12g})"
        )
        if not self._partial:
            return message
        others = [word for word, side in self._belief.sides._asdict().items() if rises(side)]
        return f"{message}. It explains only part: there is a further change {' and '.join(others)}"

    def _no_change(self, span: str) -> str:
        evidence = self._belief.evidence
        level, step = self._typical(self._tally.counts() > 0), evidence.faintest()
        before, after = map(self._as_given, step)
        found = (
            f"no change found {span}: the {self._subject} is about {self._text(level, math.inf)} "
            "throughout"
        )
        if not math.isnan(before):
            found += f", which rules out a step {self._step(before, after)} or larger"
        if not self._behaviour.measure and self._as_given(level) > RATES[HIGHEST_START]:
            return f"{found}. Even the first candidate acts as if after the change; start earlier"
        return f"{found}. The change may be fainter, at the very start, or outside this range"

    def _likelier_end(self) -> tuple[int, int, int]:
        """x and the interval, where nothing changes. Given rates say which end is meant."""
        _, _, first, last = self._conclusion
        if self._behaviour.measure:
            return last, first, last
        rate = self._belief.evidence.typical(self._tally.counts() > 0)
        if noise := self._behaviour.rising_noise:
            x = first if 2 * rate > float(noise[0] + 1 - noise[1]) else last
            return x, x, x
        return first if rate > _MOST_FALSE_ALARMS else last, first, last

    def _undecided(self) -> str:
        x, tally = self._conclusion.x, self._tally
        chance = self._belief.posterior.probability(x)
        spent = (
            f"undecided after {len(tally.values) + tally.skips:,} calls, {tally.skips:,} of them "
            "skipped"
        )
        if len(set(tally.values)) == 1:
            first, last = self._named(min(tally.asked)), self._named(max(tally.asked))
            return f"{spent}. No sign of a change: all answers from {first} to {last} agree"
        # Rounded down, so that it never overstates.
        return (
            f"{spent}. If there is a change, the likeliest candidate is {self._named(x)} "
            f"(probability {math.floor(chance * 1e4 + 1e-9) / 1e4:g}), which is not confirmed"
        )
