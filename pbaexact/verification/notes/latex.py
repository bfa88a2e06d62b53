"""Findings as a LaTeX document, which needs only pdflatex and its standard packages."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from pbaexact.verification.claims import Finding
from pbaexact.verification.notes import wording
from pbaexact.verification.notes.formulas import ranges, typeset

# \formula shrinks a formula that is wider than the line, since TeX cannot break a fraction.
_PREAMBLE = r"""\documentclass{article}
\usepackage{amsmath,graphicx}
\usepackage[margin=25mm]{geometry}
\setlength{\parindent}{0pt}\setlength{\parskip}{1ex}\sloppy
\renewcommand{\labelitemi}{--}\newsavebox{\measured}
\newcommand{\formula}[1]{\sbox{\measured}{$\displaystyle #1$}\[\ifdim\wd\measured>\linewidth
  \resizebox{\linewidth}{!}{\usebox{\measured}}\else\usebox{\measured}\fi\]}
\title{Claims about probabilistic bisection, checked}\author{}\date{}
\begin{document}
\maketitle"""
_MATHEMATICS = {
    "−": "-", "·": r"\cdot", "×": r"\times", "÷": r"\div", "±": r"\pm", "≤": r"\le", "≥": r"\ge",
    "≠": r"\ne", "≈": r"\approx", "<": "<", ">": ">", "|": "|", "‖": r"\|", "∈": r"\in",
    "√": r"\surd", "∫": r"\int", "∞": r"\infty", "→": r"\to", "⟺": r"\iff", "…": r"\dots",
    "⌊": r"\lfloor", "⌋": r"\rfloor", "′": "'", "ĝ": r"\hat g", "ε": r"\varepsilon",
    "φ": r"\varphi", "\\": r"\backslash", "^": r"\hat{\ }", "~": r"\sim", "*": "^*",
}  # fmt: skip
_GREEK = dict(
    zip(
        "αβγδζηθικλμνξπρστυχψωΓΔΘΛΞΠΣΦΨΩ",
        [
            "alpha",
            "beta",
            "gamma",
            "delta",
            "zeta",
            "eta",
            "theta",
            "iota",
            "kappa",
            "lambda",
            "mu",
            "nu",
            "xi",
            "pi",
            "rho",
            "sigma",
            "tau",
            "upsilon",
            "chi",
            "psi",
            "omega",
            "Gamma",
            "Delta",
            "Theta",
            "Lambda",
            "Xi",
            "Pi",
            "Sigma",
            "Phi",
            "Psi",
            "Omega",
        ],
        strict=True,
    )
)
_COMMANDS = _MATHEMATICS | {letter: f"\\{name}" for letter, name in _GREEK.items()}
_PIECES = re.compile(
    r"(?P<raised>[⁰¹²³⁴-⁹⁻ⁿˢᵏ]+)|\^\((?P<power>(?:[^()]|\([^()]*\))*)\)|\^(?P<short>−?\w+)"
    r"|(?P<lowered>[₀-₉]+)|_\{(?P<index>[^{}]*)\}|_(?P<tag>[^\W_])(?!\w)|(?<=\ba)(?P<mass>\d)\b"
    r"|(?<![A-Za-z'])(?<![A-Z]\d)(?P<variable>(?:a(?=\d)|[b-z]|[B-HJ-Z](?!\d))(?![A-Za-z])'?)|.",
    re.DOTALL,
)


def _character(character: str) -> str:
    if character in _COMMANDS:
        return rf"\ensuremath{{{_COMMANDS[character]}}}"
    if character in "#$%&_{}":
        return f"\\{character}"
    if character in "[]":  # after \item, a bare bracket would be an option
        return f"{{{character}}}"
    if character.isspace():
        return " "
    if character in "–—éèáàíóúäöüñç" or (character.isascii() and character.isprintable()):
        return character
    return f"(U+{ord(character):04X})"


def _piece(match: re.Match[str]) -> str:
    if not match.lastgroup:
        return _character(match[0])
    text = unicodedata.normalize("NFKC", match[match.lastgroup])
    if match.lastgroup == "variable":
        return f"${text}$"
    script = "super" if match.lastgroup in ("raised", "power", "short") else "sub"
    return rf"\text{script}script{{{escaped(text)}}}"


def escaped(text: str) -> str:
    """Any text as LaTeX that prints it, with its powers raised and its indices lowered."""
    return _PIECES.sub(_piece, text)


def _items(paragraphs: list[wording.Paragraph], environment: str) -> Iterator[str]:
    if not paragraphs:
        return
    yield rf"\begin{{{environment}}}"
    for one in paragraphs:
        yield rf"\item {escaped(one.sentence)}"
        if one.formula is not None:
            formula = typeset(one.formula, one.domain)
            # SymPy prints a symbol's name as it is.
            safe = re.sub(r"[^ -~]|[%#$]", lambda found: rf"\mbox{{{escaped(found[0])}}}", formula)
            yield rf"\formula{{{safe}}}"
        if one.domain:
            yield escaped(f"This is for {ranges(one.domain)}.")
        yield rf"\emph{{{escaped(one.check)}}}"
    yield rf"\end{{{environment}}}"


def _title(finding: Finding) -> str:
    return "".join(map(_character, f"{finding.claim.id}. {finding.claim.place}"))


def _note(finding: Finding) -> Iterator[str]:
    yield rf"\subsection*{{{_title(finding)}}}"
    yield rf"\textbf{{Claim.}} {escaped(wording.sentence(finding.claim.statement))}"
    yield from _items(wording.argument(finding), "enumerate")
    if controls := wording.controls(finding):
        yield escaped(wording.CONTROLS)
        yield from _items(controls, "itemize")
    yield rf"\par\textbf{{Conclusion.}} {escaped(wording.conclusion(finding))}"


def document(findings: Sequence[Finding]) -> str:
    """A list of the errata, their derivations, and then the claims that hold."""
    errata = [finding for finding in findings if finding.claim.verdict != "holds"]
    others = [finding for finding in findings if finding.claim.verdict == "holds"]
    lines = [_PREAMBLE, escaped(wording.NOTATION), "", escaped(wording.summary(findings))]
    if errata:
        lines.append(r"\section{Errata}")
    for finding in errata:
        printed = escaped(f"Claimed: {finding.claim.statement}. {wording.conclusion(finding)}")
        lines.append(rf"\textbf{{{_title(finding)}.}} {printed}\par")
    for title, group in (("Derivations of the errata", errata), ("Proofs", others)):
        if group:
            lines.append(rf"\section{{{title}}}")
        lines += [line for finding in group for line in _note(finding)]
    return "\n".join([*lines, r"\end{document}"])
