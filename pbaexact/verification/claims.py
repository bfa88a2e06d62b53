"""Claims, the running of their derivations, and the evidence that each verdict needs."""

import inspect
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypeAlias, get_args

from pbaexact.verification.provers.decide import Outcome
from pbaexact.verification.statements import require_text
from pbaexact.verification.steps import Kind, Step

Verdict: TypeAlias = Literal["holds", "misprint", "false", "gap"]
Steps: TypeAlias = Iterator[Step]


@dataclass(frozen=True)
class Claim:
    """A statement in words, the verdict on it, and the derivation of that verdict."""

    id: str
    place: str
    statement: str
    verdict: Verdict
    correction: str
    derive: Callable[[], Steps]
    consequence: str = ""
    notation: str = ""


@dataclass(frozen=True)
class Finding:
    """A claim with its checked steps. `objections` say why its verdict does not follow."""

    claim: Claim
    steps: tuple[Step, ...]
    objections: tuple[str, ...]

    @property
    def failed(self) -> bool:
        return bool(self.objections) or any(step.failed for step in self.steps)

    @property
    def verdict(self) -> str:
        return "FAILED" if self.failed else self.claim.verdict


_collected: ContextVar[list[Claim] | None] = ContextVar("collected", default=None)


@contextmanager
def collecting() -> Iterator[list[Claim]]:
    """Give a list that gets each claim that `claim` makes in this context."""
    made: list[Claim] = []
    token = _collected.set(made)
    try:
        yield made
    finally:
        _collected.reset(token)


def claim(
    id: str,
    place: str,
    statement: str,
    verdict: Verdict = "holds",
    correction: str = "",
    *,
    consequence: str = "",
    notation: str = "",
) -> Callable[[Callable[[], Steps]], Claim]:
    """Turn a function that yields steps into a claim, whose verdict must follow from them.

    Parameters
    ----------
    id : str
        A short name, by which other claims cite it.
    place : str
        Where the statement stands, such as "Lemma 2".
    statement : str
        The claim, in words.
    verdict : {"holds", "misprint", "false", "gap"}
        docs/own-claims.md lists the evidence that each needs.
    correction : str
        What is true instead. Every verdict but "holds" needs one.
    consequence : str, optional
        Which result the fault breaks. A list of errata opens with the claims that have one.
    notation : str, optional
        A paragraph that explains the symbols. A note opens with each different one, once.

    Returns
    -------
    decorator
        The function that it takes runs anew at each check.

    Raises
    ------
    ValueError
        If the verdict is none of the four.

    Examples
    --------
    >>> from pbaexact.verification import prose, verify
    >>> @claim("X", "my notes", "1 = 2")
    ... def wishful():
    ...     yield prose("Trust me.")
    >>> verify(wishful).findings[0].verdict
    'FAILED'
    """
    texts = {"id": id, "place": place, "statement": statement, "correction": correction}
    for name, text in (texts | {"consequence": consequence, "notation": notation}).items():
        require_text(text, name)
    if verdict not in get_args(Verdict):
        raise ValueError(f"verdict={verdict!r} must be one of {', '.join(get_args(Verdict))}")

    def make(derive: Callable[[], Steps]) -> Claim:
        made = Claim(id, place, statement, verdict, correction, derive, consequence, notation)
        if (collected := _collected.get()) is not None:
            collected.append(made)
        return made

    return make


def _objections(claim: Claim, steps: list[Step], cited: list[Claim]) -> Iterator[str]:
    """Yield each reason why the steps, even if they all pass, do not support the verdict."""
    verdict = claim.verdict
    kinds = {step.kind for step in steps}
    has_general_step = Kind.IDENTITY in kinds or Kind.INEQUALITY in kinds
    has_example = Kind.EXACT in kinds
    faulty = [other.id for other in cited if other.verdict != "holds"]
    is_refuted = verdict in ("misprint", "false")
    if is_refuted and Kind.COUNTEREXAMPLE not in kinds:
        yield f'the verdict "{verdict}" needs a counterexample'
    if not is_refuted and Kind.COUNTEREXAMPLE in kinds:
        yield f'the verdict "{verdict}" contradicts its own counterexample'
    if verdict in ("holds", "misprint") and not (has_general_step or has_example):
        yield f'the verdict "{verdict}" needs a step that a machine proves'
    elif (has_general_step or verdict == "holds") and Kind.TWIN not in kinds:
        yield "a proof needs a twin: a slightly wrong step that the same check refutes"
    if verdict == "holds" and faulty:
        yield f'the verdict "holds" rests on {faulty[0]}, which does not hold as stated'
    if verdict == "gap" and not faulty and not has_example:
        yield 'the verdict "gap" needs an exact example, or must cite a claim that does not hold'
    if verdict == "holds" and claim.consequence:
        yield 'a consequence goes only with a verdict other than "holds"'
    needs_correction = verdict != "holds"
    if needs_correction != bool(claim.correction):
        yield 'a correction goes with every verdict but "holds"'


def _crash(error: Exception, claim: Claim) -> str:
    """Describe an exception, with the last line of the derivation's own file that ran."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.filename == inspect.getfile(claim.derive)]
    where = f" at {Path(own[-1].filename).name}, line {own[-1].lineno}" if own else ""
    return f"the derivation stopped{where} with {type(error).__name__}: {error}"


def check(ids: Iterable[str], claims: Mapping[str, Claim]) -> list[Finding]:
    """Run these claims, and once each the claims that they cite."""
    findings: dict[str, Finding] = {}
    begun: set[str] = set()

    def resolved(step: Step) -> Step:
        if not isinstance(step, Step):
            raise TypeError(f"{step} is not a step; yield identity(...), inequality(...) and so on")
        if not step.cited:
            return step
        for id in step.cited:
            if id not in claims:
                return replace(step, outcome=Outcome.UNKNOWN, reason=f"no claim has the id {id}")
            if id in begun and id not in findings:
                return replace(step, outcome=Outcome.UNKNOWN, reason=f"citing {id} is circular")
            if finding(id).failed:
                return replace(step, outcome=Outcome.FALSE, reason=f"{id} failed")
        return replace(step, outcome=Outcome.TRUE, reason=f"see {', '.join(step.cited)}")

    def finding(id: str) -> Finding:
        if id not in findings:
            begun.add(id)
            claim, steps = claims[id], []
            try:
                for step in claim.derive():
                    steps.append(resolved(step))
            except Exception as error:  # One broken derivation must not hide the other findings.
                objections = [_crash(error, claim)]
            else:
                cited = [claims[other] for step in steps for other in step.cited if other in claims]
                objections = list(_objections(claim, steps, cited))
            findings[id] = Finding(claim, tuple(steps), tuple(objections))
        return findings[id]

    return [finding(id) for id in ids]
