"""Findings as text, Markdown and JSON."""

import json
import re
from collections import Counter

from verification.logic.claims import Finding
from verification.logic.evidence import Kind, Step

_NOTATION = (
    "p is the noise, q = 1 − p and d = 1 − 2p. a1, a2, a3 are the masses of [0, θ], (θ, δ), [δ, 1],"
    "\nand M = a3/a2. A prime marks the next step. Exact examples have p = 1/10 unless they say so."
)
_SHORT_FORMS = {
    "-a1 - a3 + 1": "a2",
    "a1 + a3 - 1": "(-a2)",
    "1 - p": "q",
    "p - 1": "(-q)",
    "2 - 2*p": "(2*q)",
    "1 - 2*p": "d",
    "2*p - 1": "(-d)",
}


def _readable(formula: str) -> str:
    """Puts back the names a2, q and d, where SymPy prints their definitions in brackets."""
    bracketed = r"(?<!\w)\(([^()]*)\)"
    named = re.sub(bracketed, lambda group: _SHORT_FORMS.get(group[1], group[0]), formula)
    return named.replace("**", "^")


def _verdict(finding: Finding) -> str:
    return "FAILED" if finding.failed else finding.claim.verdict


def _heading(finding: Finding) -> str:
    claim = finding.claim
    line = f"{claim.id:<5} {_verdict(finding):<9} {claim.place:<19} {claim.statement}"
    return line + (f"\n{'':<36}→ {claim.correction}" if claim.correction else "")


def _step(step: Step) -> str:
    if step.kind is Kind.PROSE:
        return f"  [prose, not machine-checked] {step.text}"
    lines = [f"  [{step.kind}{', FAILED' * step.failed}] {step.text}", _readable(step.formula)]
    found = step.outcome.name.lower() if step.outcome else ""
    lines.append(f"{found}: {step.reason}" if step.machine_checked else step.reason)
    return "\n      ".join(filter(None, lines))


def as_text(findings: list[Finding], *, derivations: bool) -> str:
    """A line for each claim, then its steps. Without `derivations`, only steps that failed."""
    lines = [_NOTATION, ""]
    for finding in findings:
        lines.append(_heading(finding))
        lines += [_step(step) for step in finding.steps if derivations or step.failed]
        lines += [""] * derivations
    steps = [step for finding in findings for step in finding.steps]
    verdicts = ", ".join(f"{n} {name}" for name, n in Counter(map(_verdict, findings)).items())
    checked = sum(step.machine_checked for step in steps)
    unchecked = sum(step.kind is Kind.PROSE for step in steps)
    lines.append(f"Verdicts: {verdicts}. Steps: {checked} machine-checked, {unchecked} in prose.")
    return "\n".join(lines)


def as_markdown(findings: list[Finding]) -> str:
    rows = [("Id", "Place", "Statement", "Verdict", "What is true"), ("---",) * 5]
    for finding in findings:
        claim = finding.claim
        rows.append((claim.id, claim.place, claim.statement, _verdict(finding), claim.correction))
    return "\n".join("| " + " | ".join(c.replace("|", r"\|") for c in row) + " |" for row in rows)


def as_json(findings: list[Finding]) -> str:
    records = [
        {
            "id": finding.claim.id,
            "place": finding.claim.place,
            "statement": finding.claim.statement,
            "verdict": _verdict(finding),
            "correction": finding.claim.correction,
            "steps": [
                {
                    "kind": step.kind,
                    "text": step.text,
                    "formula": step.formula,
                    "reason": step.reason,
                    "machine_checked": step.machine_checked,
                    "failed": step.failed,
                }
                for step in finding.steps
            ],
        }
        for finding in findings
    ]
    return json.dumps(records, indent=1)
