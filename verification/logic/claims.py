"""Claims, and the running of their derivations."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from verification.logic.evidence import Kind, Outcome, Step

Verdict: TypeAlias = Literal["holds", "misprint", "false", "gap"]
Steps: TypeAlias = Iterator[Step]


@dataclass(frozen=True)
class Claim:
    id: str
    place: str
    statement: str
    verdict: Verdict
    correction: str
    derive: Callable[[], Steps]


@dataclass(frozen=True)
class Finding:
    """A claim with its checked derivation. The verdict stands only if no step failed."""

    claim: Claim
    steps: tuple[Step, ...]

    @property
    def failed(self) -> bool:
        return any(step.failed for step in self.steps)


def claim(
    id: str, place: str, statement: str, verdict: Verdict, correction: str = ""
) -> Callable[[Callable[[], Steps]], Claim]:
    """Turns a generator of steps into a claim. It runs anew at each check."""
    return lambda derive: Claim(id, place, statement, verdict, correction, derive)


def check(ids: Iterable[str], claims: dict[str, Claim]) -> list[Finding]:
    """Runs these claims, and once each the claims that they cite."""
    findings: dict[str, Finding] = {}

    def resolved(step: Step) -> Step:
        if not step.cited:
            return step
        broken = any(finding(id).failed for id in step.cited)
        outcome = Outcome.FALSE if broken else Outcome.TRUE
        return replace(step, outcome=outcome, reason=f"see {', '.join(step.cited)}")

    def finding(id: str) -> Finding:
        if id not in findings:
            steps = []
            try:
                for step in claims[id].derive():
                    steps.append(resolved(step))
            except Exception as error:  # one broken derivation must not hide the other findings
                steps.append(Step(Kind.EXACT, "it raised", "", Outcome.UNKNOWN, repr(error)))
            findings[id] = Finding(claims[id], tuple(steps))
        return findings[id]

    return [finding(id) for id in ids]
