"""A finding as a referee's note: the claim, the steps, the controls and the conclusion."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp

from pbaexact.verification.claims import Finding
from pbaexact.verification.notes.formulas import RELATIONS, plain
from pbaexact.verification.statements import Domain, Expr
from pbaexact.verification.steps import Kind, Outcome, Step

NOTATION = (
    "The search assumes the noise p, with q = 1 − p and d = 1 − 2p; flips have the chance r. "
    "For the root θ and a point δ > θ, a1, a2 and a3 are the posterior masses of [0, θ], (θ, δ) "
    "and [δ, 1], and M = a3/a2. In Case 1, 2 or 3 the query lies in the first, second or third of "
    "these. A prime marks the next step. Exact examples have p = 1/10 unless they say otherwise."
)
CONTROLS = "Controls. Each is a slightly wrong statement, which the same checks must refute."
_CONCLUSIONS = {
    "holds": "The claim holds.",
    "misprint": "This is a misprint, and the argument survives it.",
    "false": "The claim is false.",
    "gap": "This does not follow as printed.",
}
_LONGEST_NUMBER = 40  # characters; a longer number is given in decimals alone


@dataclass(frozen=True)
class Paragraph:
    """One step: a sentence, the formula if the sentence lacks it, and how it was checked."""

    sentence: str
    formula: Expr | None
    domain: Domain
    check: str


def sentence(text: str) -> str:
    """With a full stop, and a capital unless it opens with a formula."""
    if re.match(r"(?!(ln|exp|min|max|dim)\b)(a [a-z]|[a-z]{2,}\b)", text):
        text = text[0].upper() + text[1:]
    return text if text.endswith(".") or not text else f"{text}."


def _number(value: Expr) -> str:
    text = plain(value)
    if len(text) <= len("99/1000") or not value.is_number:
        return text
    return (
        f"about {plain(value.n(6))}"
        if len(text) > _LONGEST_NUMBER
        else f"{text} ≈ {plain(value.n(4))}"
    )


def filled(step: Step) -> str:
    """The step's text, with its values in place."""
    text = step.text
    if step.statement is not None and step.statement.is_Relational:
        for mark, side in zip(("{left}", "{right}"), step.statement.args, strict=True):
            text = text.replace(mark, _number(side)) if mark in text else text
    return text


def _check(step: Step) -> str:
    if step.kind is Kind.PROSE:
        return "Prose: not machine-checked."
    if step.failed:
        found = {Outcome.TRUE: "it is true", Outcome.FALSE: "refuted"}
        return f"FAILED, {found.get(step.outcome or Outcome.UNKNOWN, 'undecided')}: {step.reason}."
    if step.kind is Kind.CITATION:
        return sentence(step.reason)
    return f"{'Refuted' if step.kind is Kind.TWIN else 'Checked'}: {step.reason}."


def paragraph(step: Step) -> Paragraph:
    text, formula = sentence(filled(step)), step.statement
    if step.kind is Kind.COUNTEREXAMPLE:
        text = f"Counterexample. {text}"
    if formula is not None and formula.is_Relational:
        left, right = formula.args
        if filled(step) != step.text and not step.failed:
            formula = None
        elif step.kind is Kind.COUNTEREXAMPLE:
            needed = f"A {RELATIONS[formula.rel_op]} B"
            text += f" The claim needs {needed}; here A = {_number(left)} and B = {_number(right)}."
            formula = None
        elif plain(left, step.domain) == plain(right, step.domain):
            text, formula = f"{text} Both sides are {plain(left, step.domain)}.", None
    if formula is None or formula == sp.true:
        return Paragraph(text, None, (), _check(step))
    return Paragraph(text, formula, step.domain, _check(step))


def argument(finding: Finding) -> list[Paragraph]:
    return [paragraph(step) for step in finding.steps if step.kind is not Kind.TWIN]


def controls(finding: Finding) -> list[Paragraph]:
    return [paragraph(step) for step in finding.steps if step.kind is Kind.TWIN]


def conclusion(finding: Finding) -> str:
    claim = finding.claim
    if finding.failed:
        reasons = [*finding.objections] or ["a step failed"]
        return " ".join(["FAILED: nothing is established.", *map(sentence, reasons)])
    correction = f" Correction: {claim.correction}." if claim.correction else ""
    return _CONCLUSIONS[claim.verdict] + correction


def summary(findings: Sequence[Finding]) -> str:
    steps = [step for finding in findings for step in finding.steps]
    counts = Counter(finding.verdict for finding in findings)
    verdicts = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
    checked = sum(step.machine_checked for step in steps)
    unchecked = sum(step.kind is Kind.PROSE for step in steps)
    return f"Verdicts: {verdicts}. Steps: {checked} machine-checked, {unchecked} in prose."
