"""Each ending's status and words, and the rates or levels that were seen."""

import math
from collections.abc import Callable
from typing import Generic

from pbaexact._changepoint.binary import HIGHEST_START, BinaryEvidence
from pbaexact._changepoint.endings import Conclusion, Ending
from pbaexact._changepoint.measured import SLOW_SHARE, MeasuredEvidence
from pbaexact._changepoint.strategy import ChangeStrategy
from pbaexact._engine.result import Status, Verdict
from pbaexact._engine.strategy import PointT
from pbaexact._numbers.arrays import Flags
from pbaexact._numbers.wording import advice_to_reverse, argument, either

# One rate everywhere points to the first candidate if it is above this, since so many false alarms
# would be unusual.
_MOST_FALSE_ALARMS = 0.25


def _rate_step(before: float, after: float) -> str:
    decimals = 1 if abs(after - before) < 0.02 else 0
    return f"from {before:.{decimals}%} to {after:.{decimals}%}"


def _level_step(before: float, after: float) -> str:
    """Write two levels with enough digits to tell them apart."""
    digits = 4
    while digits < 17 and f"{before:.{digits - 1}g}" == f"{after:.{digits - 1}g}":
        digits += 1
    return f"from {before:.{digits}g} to {after:.{digits}g}"


class Report(Generic[PointT]):
    """A conclusion in the user's terms."""

    def __init__(
        self,
        strategy: ChangeStrategy[PointT],
        conclusion: Conclusion,
        name: Callable[[PointT], str],
    ) -> None:
        self._strategy = strategy
        self._conclusion = conclusion
        self._name = name
        self._tally = strategy.tally
        self._locator = strategy.locator
        self._subject = either("share of true answers", "failure rate")
        if strategy.measure:
            self._subject = "level"
        self._span = f"from {self._named(conclusion.first)} to {self._named(conclusion.last)}"
        self._other_changes = []
        if conclusion.ending is Ending.CONFIRMED:
            sides = self._locator.sides(conclusion.x)._asdict()
            self._other_changes = [word for word, side in sides.items() if side.outermost]

    def _named(self, candidate: int) -> str:
        return self._name(self._strategy.candidates.point(candidate))

    def _as_given(self, value: float) -> float:
        """Return a rate or a level of rising answers as the oracle would have given it."""
        return value if self._strategy.increasing else float(self._strategy.flip(value))

    def _sites_by_side(self) -> tuple[Flags, Flags]:
        """Return the sites before x and from it on; or only those beside it, if more changes."""
        x, tally = self._conclusion.x, self._tally
        if self._other_changes:
            parents = set(tally.space.parents(x)).difference(self._conclusion.excused)
            return tally.sites_in(parents), tally.sites_in([x])
        return tally.sites_by_side(x)

    def before_and_after(self) -> tuple[float, float] | None:
        """Return the rates or levels on the two sides of x, if both sides have answers."""
        evidence = self._locator.evidence
        if self._conclusion.ending is Ending.NO_CHANGE:
            before = after = self._overall()
        elif isinstance(evidence, MeasuredEvidence):
            threshold = self._locator.guide.best_threshold(self._conclusion.x)
            before, after, _ = evidence.levels(*self._sites_by_side(), threshold)
        else:
            assert isinstance(evidence, BinaryEvidence)
            before, after = map(evidence.rate, self._sites_by_side())
        if math.isnan(before) or math.isnan(after):
            return None
        return self._as_given(before), self._as_given(after)

    def _overall(self) -> float:
        """Return the rate or the median of all the answers, as if they rose at the change."""
        evidence, sites = self._locator.evidence, self._tally.answers_by_site() > 0
        if isinstance(evidence, MeasuredEvidence):
            return evidence.median(sites)
        assert isinstance(evidence, BinaryEvidence)
        return evidence.rate(sites)

    def verdict(self, confidence: float) -> Verdict[PointT]:
        ending, x, first, last = self._conclusion[:4]
        match ending:
            case Ending.CONFIRMED:
                status, message = Status.CONVERGED, self._confirmed(confidence)
            case Ending.NO_CHANGE:
                status, message = Status.AT_BOUND, self._no_change()
                x, first, last = self._likelier_end()
            case Ending.REVERSED:
                status, message = Status.AT_BOUND, self._reversed()
            case Ending.HIDDEN:
                status, message = Status.UNCONFIRMED, self._hidden()
            case Ending.RULED_OUT:
                status, message = Status.UNCONFIRMED, self._ruled_out()
            case Ending.GRADUAL:
                status, message = Status.UNCONFIRMED, self._gradual()
            case Ending.SCATTERED:
                status, message = Status.UNCONFIRMED, self._scattered()
            case Ending.UNDECIDED:
                status, message = Status.BUDGET_EXHAUSTED, self._undecided()
        point = self._strategy.candidates.point
        return Verdict(point(x), (point(first), point(last)), status, message)

    def _confirmed(self, confidence: float) -> str:
        x = self._conclusion.x
        message = (
            f"the change is at {self._named(x)}, where {self._step()} "
            f"(confirmed at confidence {confidence:.12g})"
        )
        if merges := self._tally.space.merges(x):
            message += f". The merge {self._named(merges[-1])} brought it in"
        for parent in self._conclusion.excused:
            message += (
                f". Its parent {self._named(parent)} was set aside, since that branch acts as if "
                "after the change from its start on"
            )
        if self._other_changes:
            where = " and ".join(self._other_changes)
            message += f". It explains only part: there is a further change {where}"
        return message

    def _step(self) -> str:
        evidence = self._locator.evidence
        before, after = self.before_and_after() or (math.nan, math.nan)
        if not isinstance(evidence, MeasuredEvidence):
            return f"the {self._subject} goes {_rate_step(before, after)}"
        sides = self._sites_by_side()
        threshold = self._locator.guide.best_threshold(self._conclusion.x)
        if not evidence.levels(*sides, threshold).are_means:
            return f"the level goes {_level_step(before, after)}"
        shares = (evidence.share_above(threshold, sites) for sites in sides)
        beyond = "above" if self._strategy.increasing else "below"
        return (
            f"the share of values {beyond} {self._as_given(threshold):.6g} goes "
            f"{_rate_step(*shares)}, and the mean {_level_step(before, after)}"
        )

    def _no_change(self) -> str:
        evidence, overall = self._locator.evidence, self._overall()
        found = f"no change found {self._span}: the {self._subject} is about"
        elsewhere = "The change may be fainter, at the very start, or outside this range"
        if isinstance(evidence, MeasuredEvidence):
            found += f" {self._as_given(overall):.4g} throughout"
            ruled_out = []
            step = self._strategy.goal.min_step
            if evidence.has_level and (step < 1 or not self._conclusion.is_inherited):
                ruled_out.append(f"a step of {100 * step:g}% ({argument('min_step', step)})")
            # Release 0.2.0 did not look for a few slow runs.
            if not self._conclusion.is_inherited:
                ruled_out.append(f"a change in {SLOW_SHARE:.0%} of the runs")
            if ruled_out:
                found += f", which rules out {', or '.join(ruled_out)}"
            return f"{found}. {elsewhere}"
        assert isinstance(evidence, BinaryEvidence)
        found += f" {self._as_given(overall):.0%} throughout"
        if overall > HIGHEST_START:
            return f"{found}. Even the first candidate acts as if after the change; start earlier"
        step_text = _rate_step(*map(self._as_given, evidence.faintest_step()))
        return f"{found}, which rules out a step {step_text} or larger. {elsewhere}"

    def _likelier_end(self) -> tuple[int, int, int]:
        """Return x and the interval where nothing changes. Given rates say which end is meant."""
        first, last = self._conclusion.first, self._conclusion.last
        if self._strategy.measure:
            return last, first, last
        if noise := self._strategy.noise:
            halfway = float(noise[0] + 1 - noise[1]) / 2
            x = first if self._overall() > halfway else last
            return x, x, x
        x = first if self._overall() > _MOST_FALSE_ALARMS else last
        return x, first, last

    def _reversed(self) -> str:
        increasing, x = self._strategy.increasing, self._named(self._conclusion.x)
        oracle = either("the oracle", "the test")
        fall = f"the {self._subject} goes {'down' if increasing else 'up'} near {x}"
        advice = advice_to_reverse(increasing)
        start = self._tally.space.ends[0]
        answers = self._tally.values_at[start]
        if increasing and not self._strategy.measure and answers and all(answers):
            # This is also how a test looks that older candidates lack, or cannot run.
            return (
                f"the first candidate, {self._named(start)}, always "
                f"{either('gives True', 'fails')}, and {fall}. If {oracle} cannot work before "
                f"that, mend it or start from there. Only if you seek where it stops "
                f"{either('giving True', 'failing')} is the search reversed: then {advice}"
            )
        return f"{oracle} is reversed: {fall}. To search in the other direction, {advice}"

    def _hidden(self) -> str:
        message = f"skipped candidates hide the change: it is {self._span}"
        region = self._locator.skipped_region
        return f"{message}, or there is none" if region and region.may_be_flat else message

    def _ruled_out(self) -> str:
        reason = either("the prior gives a weight of 0", "no commit touches the paths of --path")
        first, last = self._conclusion.first, self._conclusion.last
        place = f"at {self._named(first)}" if first == last else self._span
        return f"the change seems to be {place}, where {reason}. Search again without that"

    def _gradual(self) -> str:
        if self._strategy.measure:
            advice = either("a level, use find_root", "a level, give --value and --target")
        else:
            advice = either(
                "a half, use find_root with target=0.5", "a half, give --target 0.5 to pbaexact run"
            )
        return (
            f"the {self._subject} changes gradually or in many steps, {self._span}, and no one "
            f"candidate accounts for it. To find where it crosses {advice}"
        )

    def _scattered(self) -> str:
        return (
            "no one step stands out from the scatter between builds. If there is one, it is "
            f"{self._span}"
        )

    def _undecided(self) -> str:
        x, tally = self._conclusion.x, self._tally
        calls = len(tally.values) + tally.skips
        spent = f"undecided after {calls:,} calls, {tally.skips:,} of them skipped"
        if len(set(tally.values)) == 1:
            first, last = self._named(min(tally.candidates)), self._named(max(tally.candidates))
            return f"{spent}. No sign of a change: all answers from {first} to {last} agree"
        # The chance is rounded down, so that it never overstates.
        chance = math.floor(self._locator.posterior.probability(x) * 1e4 + 1e-9) / 1e4
        return (
            f"{spent}. If there is a change, the likeliest candidate is {self._named(x)} "
            f"(probability {chance:g}), which is not confirmed"
        )
