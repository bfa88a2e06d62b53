"""The findings of a check, as text, Markdown, JSON and LaTeX."""

import json
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from pbaexact.verification.claims import Finding
from pbaexact.verification.notes import latex, wording
from pbaexact.verification.notes.formulas import plain, ranges
from pbaexact.verification.statements import expanded
from pbaexact.verification.steps import Step


def _wrapped(text: str, opening: str = "") -> str:
    """Wrap a text, and break no line at a plus or a minus, or after a relation."""
    tied = re.sub(r" [+−] |[=<>≤≥] ", lambda found: found[0].replace(" ", "\0"), text)
    indent = " " * len(opening)
    return textwrap.fill(
        tied, 100, initial_indent=opening, subsequent_indent=indent, break_long_words=False
    ).replace("\0", " ")


def _lines(paragraph: wording.Paragraph, label: str) -> Iterator[str]:
    yield _wrapped(paragraph.sentence, f"{label:>4} ")
    indent = " " * 9
    for formula in paragraph.formulas:
        yield _wrapped(plain(formula, paragraph.domain), indent)
    for definition in paragraph.definitions:
        yield _wrapped(f"where {plain(definition, paragraph.domain)}", indent)
    if paragraph.domain:
        yield _wrapped(f"for {ranges(paragraph.domain)}", indent)
    if paragraph.certificates:
        yield _wrapped(wording.CERTIFICATE, " " * 5)
    for certificate in paragraph.certificates:
        yield _wrapped(plain(certificate), indent)
    yield _wrapped(f"[{paragraph.check}]", " " * 5)


def _note(finding: Finding) -> Iterator[str]:
    claim = finding.claim
    yield f"{claim.id} ({claim.place})"
    yield _wrapped(wording.sentence(claim.statement), "Claim. ")
    argument, controls = wording.argument_and_controls(finding)
    for number, paragraph in enumerate(argument, 1):
        yield from _lines(paragraph, f"{number}.")
    if controls:
        yield wording.CONTROLS
    for paragraph in controls:
        yield from _lines(paragraph, "-")
    yield _wrapped(wording.conclusion(finding), "Conclusion. ")
    yield ""


def _entry(finding: Finding) -> Iterator[str]:
    claim = finding.claim
    opening = f"{claim.id:<5} {finding.verdict:<9} {claim.place:<19} "
    yield _wrapped(claim.statement, opening)
    if claim.correction:
        yield _wrapped(f"→ {claim.correction}", " " * len(opening))
    for step in finding.steps:
        if step.failed:
            yield from _lines(wording.paragraph(step, set()), "-")
    for objection in finding.objections:
        yield _wrapped(wording.sentence(objection), "   - ")


def _record(step: Step) -> dict[str, str | bool | list[str]]:
    formula = "" if step.statement is None else plain(expanded(step.statement), step.domain)
    return {
        "kind": step.kind,
        "text": wording.filled(step),
        "formula": f"{formula}   for {ranges(step.domain)}" if step.domain else formula,
        "reason": step.reason,
        "certificates": [plain(one) for one in wording.certificates(step)],
        "machine_checked": step.machine_checked,
        "failed": step.failed,
    }


def _cell(text: str) -> str:
    """Return text that stays text in a Markdown table."""
    text = re.sub(r"[|*`]|\](?=\()", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"<(?=[A-Za-z/!?])", "&lt;", text)


@dataclass(frozen=True)
class Report:
    """What `verify` found. Printing it gives a referee's note on each claim.

    Attributes
    ----------
    findings : tuple of Finding
        Each has its `claim`, its `steps`, its `verdict`, and `objections` to that verdict.

    Examples
    --------
    >>> from pbaexact.verification import verify
    >>> [finding.verdict for finding in verify("C1", "T1b").findings]
    ['holds', 'misprint']
    """

    findings: tuple[Finding, ...]

    @property
    def failed(self) -> bool:
        """Whether any step failed, or any verdict does not follow from its steps."""
        return any(finding.failed for finding in self.findings)

    def __str__(self) -> str:
        return self._framed([line for finding in self.findings for line in _note(finding)])

    def _framed(self, lines: list[str]) -> str:
        opening = [f"{_wrapped(text)}\n" for text in wording.notations(self.findings)]
        return "\n".join([*opening, *lines, wording.summary(self.findings)])

    def as_list(self) -> str:
        """Return each claim with its verdict, and of its steps only those that failed."""
        return self._framed([line for finding in self.findings for line in _entry(finding)])

    def as_latex(self) -> str:
        """Return a whole document for pdflatex, with the gravest errata first."""
        return latex.document(self.findings)

    def as_markdown(self) -> str:
        """Return a table with a row for each claim."""
        rows = [("Id", "Place", "Statement", "Verdict", "What is true"), ("---",) * 5]
        for finding in self.findings:
            claim = finding.claim
            rows.append((claim.id, claim.place, claim.statement, finding.verdict, claim.correction))
        return "\n".join(f"| {' | '.join(map(_cell, row))} |" for row in rows)

    def as_json(self) -> str:
        """Return a list with an object for each claim, which holds its steps."""
        records = [
            {
                "id": finding.claim.id,
                "place": finding.claim.place,
                "statement": finding.claim.statement,
                "verdict": finding.verdict,
                "correction": finding.claim.correction,
                "consequence": finding.claim.consequence,
                "objections": finding.objections,
                "steps": list(map(_record, finding.steps)),
            }
            for finding in self.findings
        ]
        return json.dumps(records, indent=1)
