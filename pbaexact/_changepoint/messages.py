"""Each ending's status and words, and the rates or levels that were seen."""

import math
from collections.abc import Callable
from typing import Generic

from pbaexact._changepoint.binary import HIGHEST_START, BinaryEvidence
from pbaexact._changepoint.endings import Conclusion, Ending, suspects
from pbaexact._changepoint.graph import Graph
from pbaexact._changepoint.measured import SLOW_SHARE, MeasuredEvidence
from pbaexact._changepoint.strategy import ChangeStrategy
from pbaexact._engine.result import Status, Verdict
from pbaexact._engine.strategy import PointT
from pbaexact._numbers.arrays import Flags
from pbaexact._numbers.wording import advice_to_reverse, argument, either, the_oracle

# One rate everywhere points to the first candidate if it is above this, since so many false alarms
# would be unusual.
_MOST_FALSE_ALARMS = 0.25
_MOST_NAMES = 5
_ELSEWHERE = "The change may be fainter, at the very start, or outside this range"


def _rate_step(before: float, after: float) -> str:
    decimals = 1 if abs(after - before) < 0.02 else 0
    return f"from {before:.{decimals}%} to {after:.{decimals}%}"


def _level(value: float, digits: int = 4) -> str:
    return "a timeout" if value == math.inf else f"{value:.{digits}g}"


def _level_step(before: float, after: float) -> str:
    """Write two levels with enough digits to tell them apart."""
    digits = 4
    while digits < 17 and _level(before, digits - 1) == _level(after, digits - 1):
        digits += 1
    return f"from {_level(before, digits)} to {_level(after, digits)}"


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
        self._oracle = the_oracle()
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

    def _place(self) -> str:
        """Say where the change may be."""
        conclusion, space = self._conclusion, self._tally.space
        if conclusion.first == conclusion.last:
            return f"at {self._named(conclusion.first)}"
        if not isinstance(space, Graph):
            return self._span
        # Two nodes bound no set of nodes, since the others need not lie between them.
        nodes = suspects(self._locator, conclusion, self._strategy.goal)
        names = ", ".join(map(self._named, nodes[:_MOST_NAMES]))
        others = len(nodes) - _MOST_NAMES
        return f"among {names} and {others:,} more" if others > 0 else f"among {names}"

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
        conclusion = self._conclusion
        x, first, last = conclusion.x, conclusion.first, conclusion.last
        match conclusion.ending:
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
        evidence = self._locator.evidence
        if isinstance(evidence, MeasuredEvidence):
            finding = self._flat_level(evidence)
        else:
            assert isinstance(evidence, BinaryEvidence)
            finding = self._flat_rate(evidence)
        return f"no change found {self._span}: {finding}"

    def _flat_level(self, evidence: MeasuredEvidence) -> str:
        level = self._as_given(self._overall())
        if level == math.inf:
            return "most runs are timeouts throughout. Allow them more time, or start earlier"
        step = self._strategy.goal.min_step
        # Release 0.2.0 did not look for a few slow runs, and may have ruled out no step below 100%.
        is_inherited = self._conclusion.is_inherited
        ruled_out = []
        if evidence.has_level and (step < 1 or not is_inherited):
            ruled_out.append(f"a step of {100 * step:g}% ({argument('min_step', step)})")
        if not is_inherited:
            ruled_out.append(f"a change in {SLOW_SHARE:.0%} of the runs")
        finding = f"the level is about {_level(level)} throughout"
        if ruled_out:
            finding += f", which rules out {', or '.join(ruled_out)}"
        return f"{finding}. {_ELSEWHERE}"

    def _flat_rate(self, evidence: BinaryEvidence) -> str:
        rate = self._overall()
        finding = f"the {self._subject} is about {self._as_given(rate):.0%} throughout"
        if rate > HIGHEST_START:
            return (
                f"{finding}. Even the first candidate acts as if after the change. Check that "
                f"{self._oracle} can work there; if it can, start earlier"
            )
        step = _rate_step(*map(self._as_given, evidence.faintest_step()))
        return f"{finding}, which rules out a step {step} or larger. {_ELSEWHERE}"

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
        fall = f"the {self._subject} goes {'down' if increasing else 'up'} near {x}"
        advice = advice_to_reverse(increasing)
        start = self._tally.space.ends[0]
        answers = self._tally.values_at[start]
        if increasing and not self._strategy.measure and answers and all(answers):
            # This is also how a test looks that older candidates lack, or cannot run.
            return (
                f"the first candidate, {self._named(start)}, always "
                f"{either('gives True', 'fails')}, and {fall}. If {self._oracle} cannot work "
                "before that, mend it or start from there. Only if you seek where it stops "
                f"{either('giving True', 'failing')} is the search reversed: then {advice}"
            )
        return f"{self._oracle} is reversed: {fall}. To search in the other direction, {advice}"

    def _hidden(self) -> str:
        message = f"skipped candidates hide the change: it is {self._place()}"
        region = self._locator.skipped_region
        return f"{message}, or there is none" if region and region.may_be_flat else message

    def _ruled_out(self) -> str:
        reason = either("the prior gives a weight of 0", "no commit touches the paths of --path")
        return f"the change seems to be {self._place()}, where {reason}. Search again without that"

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
            f"{self._place()}"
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
