"""A finding as a referee's note: the claim, the steps, the controls and the conclusion."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp
from flint import arb, ctx

from pbaexact.verification.claims import Finding
from pbaexact.verification.notes.formulas import RELATION_SIGNS, plain
from pbaexact.verification.provers.decide import Outcome
from pbaexact.verification.provers.enclosures import PRECISIONS, Evaluation
from pbaexact.verification.statements import Abbreviation, Domain, Expr, expanded
from pbaexact.verification.steps import Kind, Step

CONTROLS = "Controls. Each is a slightly wrong statement, which the same checks must refute."
CERTIFICATE = "The larger side less the smaller is this, whose sign can be read off:"
_CONCLUSIONS = {
    "holds": "The claim holds.",
    "misprint": "This is a misprint, and the argument survives it.",
    "false": "The claim is false.",
    "gap": "This does not follow as printed.",
}
_OUTCOMES = {Outcome.TRUE: "it is true", Outcome.FALSE: "refuted", Outcome.UNKNOWN: "undecided"}
# These are in characters. A longer number is given in decimals alone.
_SHORT_NUMBER = 7
_LONGEST_NUMBER = 32
_LONGEST_CERTIFICATE = 250


@dataclass(frozen=True)
class Paragraph:
    """One step: a sentence, its formulas if the sentence lacks them, and how it was checked."""

    sentence: str
    check: str
    formulas: tuple[Expr, ...] = ()
    definitions: tuple[Expr, ...] = ()
    domain: Domain = ()
    certificates: tuple[Expr, ...] = ()


def sentence(text: str) -> str:
    """Add a full stop, and a capital unless the text opens with a formula."""
    if re.match(r"(?!(ln|exp|log|min|max|dim)\b)(a [a-z]|[a-z]{2,}\b)", text):
        text = text[0].upper() + text[1:]
    return text if text.endswith((".", ":", "?")) or not text else f"{text}."


def _decimal(value: Expr, digits: int) -> str:
    """Round an enclosure, since SymPy's own decimals can be wrong in every digit."""
    for bits in PRECISIONS:
        with ctx.workprec(bits):
            ball = arb(Evaluation({}).value(value))
        if ball.rel_accuracy_bits() > 4 * digits:
            return str(ball.str(digits, radius=False)).replace("-", "−")
    return "0"


def _number(value: Expr, step: Step) -> str:
    text = plain(value)
    if len(text) <= _SHORT_NUMBER or not value.is_number or step.outcome is Outcome.UNKNOWN:
        return text
    if len(text) > _LONGEST_NUMBER:
        return f"about {_decimal(value, 6)}"
    return f"{text} ≈ {_decimal(value, 4)}"


def filled(step: Step) -> str:
    """Return the step's text, with its values in place."""
    text = step.text
    if step.statement is not None and step.statement.is_Relational:
        for mark, side in zip(("{left}", "{right}"), step.statement.args, strict=True):
            if mark in text:
                text = text.replace(mark, _number(expanded(side), step))
    return text


def _check(step: Step) -> str:
    if step.kind is Kind.PROSE:
        return "Prose: not machine-checked."
    if step.failed:
        assert step.outcome is not None
        return f"FAILED, {_OUTCOMES[step.outcome]}: {step.reason}."
    if step.kind is Kind.CITATION:
        return sentence(step.reason)
    return f"{'Refuted' if step.kind is Kind.TWIN else 'Checked'}: {step.reason}."


def certificates(step: Step) -> tuple[Expr, ...]:
    """Return the step's sign certificates, unless one is too long to read."""
    built = tuple(build() for build in step.certificates)
    return built if all(len(plain(one)) <= _LONGEST_CERTIFICATE for one in built) else ()


def _definitions(formula: Expr, defined: set[Expr]) -> list[Expr]:
    """Return an equation for each abbreviation that is not in `defined`, and add it there."""
    names = sorted(formula.atoms(Abbreviation) - defined, key=str)
    defined.update(names)
    return [sp.Eq(name, name.meaning, evaluate=False) for name in names]


def paragraph(step: Step, defined: set[Expr]) -> Paragraph:
    """Word a step. `defined` holds the abbreviations that the note has explained so far."""
    text, formula, check = sentence(filled(step)), step.statement, _check(step)
    if step.kind is Kind.COUNTEREXAMPLE:
        text = f"Counterexample. {text}"
    sentence_has_values = filled(step) != step.text
    if formula is None or (sentence_has_values and not step.failed):
        return Paragraph(text, check)
    if step.kind is Kind.COUNTEREXAMPLE:
        left, right = (_number(expanded(side), step) for side in formula.args)
        needed = f"A {RELATION_SIGNS[formula.rel_op]} B"
        return Paragraph(
            f"{text} The claim needs {needed}; here A = {left} and B = {right}.", check
        )
    if (
        isinstance(formula, sp.Eq)
        and formula.lhs == formula.rhs
        and not formula.atoms(Abbreviation)
    ):
        return Paragraph(f"{text} Both sides are {plain(formula.lhs, step.domain)}.", check)
    shown = certificates(step)
    if step.certificates and not shown:
        check = f"{check} It is too long to print."
    formulas = formula.args if isinstance(formula, sp.And) else (formula,)
    definitions = tuple(_definitions(formula, defined))
    return Paragraph(text, check, tuple(formulas), definitions, step.domain, shown)


def argument_and_controls(finding: Finding) -> tuple[list[Paragraph], list[Paragraph]]:
    defined: set[Expr] = set()
    argument = [paragraph(step, defined) for step in finding.steps if step.kind is not Kind.TWIN]
    controls = [paragraph(step, defined) for step in finding.steps if step.kind is Kind.TWIN]
    return argument, controls


def conclusion(finding: Finding) -> str:
    claim = finding.claim
    if finding.failed:
        reasons = [*finding.objections] or ["a step failed"]
        return " ".join(["FAILED: nothing is established.", *map(sentence, reasons)])
    sentences = [_CONCLUSIONS[claim.verdict]]
    if claim.consequence:
        sentences.append(sentence(claim.consequence))
    if claim.correction:
        sentences.append(sentence(f"Correction: {claim.correction}"))
    return " ".join(sentences)


def notations(findings: Sequence[Finding]) -> list[str]:
    """Return each paragraph of notation that some claim asks for, once."""
    return list(dict.fromkeys(one.claim.notation for one in findings if one.claim.notation))


def summary(findings: Sequence[Finding]) -> str:
    steps = [step for finding in findings for step in finding.steps]
    counts = Counter(finding.verdict for finding in findings)
    verdicts = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
    checked = sum(step.machine_checked for step in steps)
    unchecked = sum(step.kind is Kind.PROSE for step in steps)
    return f"Verdicts: {verdicts}. Steps: {checked} machine-checked, {unchecked} in prose."
