"""Findings as a LaTeX document, which needs only pdflatex and its standard packages."""

import re
from collections.abc import Iterator, Sequence

from pbaexact.verification.claims import Finding
from pbaexact.verification.notes import tex, wording
from pbaexact.verification.notes.formulas import plain, ranges, typeset
from pbaexact.verification.statements import Domain, Expr

# \formula shrinks a formula that is wider than the line, since TeX cannot break a fraction.
# TeX's default fonts have no ogonek, so that one accent comes from the T1 fonts.
_PREAMBLE = r"""\documentclass{article}
\usepackage[T1,OT1]{fontenc}
\usepackage{amsmath,amssymb,graphicx}
\usepackage[margin=25mm]{geometry}
\setlength{\parindent}{0pt}\setlength{\parskip}{1ex}\sloppy
\renewcommand{\labelitemi}{--}\newsavebox{\measured}
\newcommand{\ogonek}[1]{{\fontencoding{T1}\selectfont\k{#1}}}
\newcommand{\formula}[1]{\sbox{\measured}{$\displaystyle #1$}\[\ifdim\wd\measured>\linewidth
  \resizebox{\linewidth}{!}{\usebox{\measured}}\else\usebox{\measured}\fi\]}
\begin{document}
\begin{center}\Large Claims, checked by machine\end{center}"""
# A formula of more characters would shrink to a tenth, and soon be wider than TeX can measure.
_LONGEST_FORMULA = 1000
# These are the groups of claims that do not hold, with the gravest first.
_GROUPS = {
    "FAILED": "Checks that failed",
    "consequence": "What breaks a result",
    "false": "Other false statements",
    "gap": "Steps that do not follow as printed",
    "misprint": "Misprints",
}


def _group(finding: Finding) -> str:
    return "consequence" if finding.claim.consequence and not finding.failed else finding.verdict


def _text(text: str, finding: Finding) -> str:
    return tex.escaped(text, variables=bool(finding.claim.notation))


def _safe_name(name: str, from_sympy: str | None) -> str:
    formula = None if from_sympy is None else tex.mathematics(from_sympy)
    return rf"\mbox{{{tex.escaped(name, variables=True)}}}" if formula is None else formula


def _displayed(formulas: Sequence[Expr], domain: Domain) -> Iterator[str]:
    for formula in formulas:
        text = plain(formula, domain)
        if len(text) <= _LONGEST_FORMULA:
            yield rf"\formula{{{typeset(formula, domain, _safe_name)}}}"
        else:
            # Plain text can be broken into lines, also within a long number.
            breakable = re.sub(r"\d{20}", r"\g<0>\\allowbreak ", tex.literal(text))
            yield rf"\begin{{flushleft}}{breakable}\end{{flushleft}}"


def _items(paragraphs: list[wording.Paragraph], finding: Finding) -> Iterator[str]:
    for one in paragraphs:
        yield rf"\item {_text(one.sentence, finding)}"
        yield from _displayed(one.formulas, one.domain)
        if one.definitions:
            yield "Here"
            yield from _displayed(one.definitions, one.domain)
        if one.domain:
            yield tex.escaped(f"This is for {ranges(one.domain)}.", variables=True)
        if one.certificates:
            yield wording.CERTIFICATE
            yield from _displayed(one.certificates, ())
        yield rf"\emph{{{tex.escaped(one.check, variables=True)}}}"


def _title(finding: Finding) -> str:
    return f"{tex.literal(finding.claim.id)}. {tex.escaped(finding.claim.place)}"


def _note(finding: Finding) -> Iterator[str]:
    yield rf"\subsection*{{{_title(finding)}}}"
    yield rf"\textbf{{Claim.}} {_text(wording.sentence(finding.claim.statement), finding)}"
    argument, controls = wording.argument_and_controls(finding)
    if argument:
        yield from (r"\begin{enumerate}", *_items(argument, finding), r"\end{enumerate}")
    if controls:
        yield wording.CONTROLS
        yield from (r"\begin{itemize}", *_items(controls, finding), r"\end{itemize}")
    yield rf"\par\textbf{{Conclusion.}} {_text(wording.conclusion(finding), finding)}"


def _errata(findings: Sequence[Finding]) -> Iterator[str]:
    yield r"\section{Errata}"
    for group, heading in _GROUPS.items():
        members = [finding for finding in findings if _group(finding) == group]
        if members:
            yield rf"\subsection{{{heading}}}"
        for finding in members:
            claimed = wording.sentence(f"Claimed: {finding.claim.statement}")
            text = _text(f"{claimed} {wording.conclusion(finding)}", finding)
            yield rf"\textbf{{{_title(finding)}.}} {text}\par"


def document(findings: Sequence[Finding]) -> str:
    """Return a list of the errata by consequence, their derivations, and the claims that hold."""
    errata = [one for group in _GROUPS for one in findings if _group(one) == group]
    others = [finding for finding in findings if _group(finding) not in _GROUPS]
    lines = [_PREAMBLE]
    lines += [tex.escaped(text, variables=True) + r"\par" for text in wording.notations(findings)]
    lines.append(wording.summary(findings))
    if errata:
        lines += [*_errata(errata), r"\section{Derivations of the errata}"]
        lines += [line for finding in errata for line in _note(finding)]
    if errata and others:
        lines.append(r"\section{Proofs}")
    lines += [line for finding in others for line in _note(finding)]
    return "\n".join([*lines, r"\end{document}"])
