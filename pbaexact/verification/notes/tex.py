"""Turns any text into LaTeX that prints it, and that can do nothing else."""

import re
import unicodedata

from sympy.printing.latex import greek_letters_set

_SYMBOLS = {
    "−": "-", "·": r"\cdot", "×": r"\times", "÷": r"\div", "±": r"\pm", "≤": r"\le", "≥": r"\ge",
    "≠": r"\ne", "≈": r"\approx", "<": "<", ">": ">", "|": "|", "‖": r"\|", "∈": r"\in",
    "√": r"\surd", "∫": r"\int", "∑": r"\sum", "∞": r"\infty", "→": r"\to", "⟺": r"\iff",
    "⌊": r"\lfloor", "⌋": r"\rfloor", "⌈": r"\lceil", "⌉": r"\rceil", "…": r"\dots", "′": "'",
    "ε": r"\varepsilon", "φ": r"\varphi", "λ": r"\lambda", "Λ": r"\Lambda", "\\": r"\backslash",
    "^": r"\hat{\ }", "~": r"\sim", "*": "{}^*",
}  # fmt: skip
_LETTERS = {
    "ß": r"\ss", "æ": r"\ae", "Æ": r"\AE", "œ": r"\oe", "Œ": r"\OE", "ø": r"\o", "Ø": r"\O",
    "ł": r"\l", "Ł": r"\L", "ı": r"\i", "§": r"\S", "–": "--", "—": "---", "‘": "`", "’": "'",
    "“": "``", "”": "''", '"': "''",
}  # fmt: skip
# This has each combining mark, with the command that puts it on a letter.
_ACCENTS = {
    "\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0304": "=", "\u0306": "u",
    "\u0307": ".", "\u0308": '"', "\u030a": "r", "\u030b": "H", "\u030c": "v", "\u0323": "d",
    "\u0326": "textcommabelow", "\u0327": "c", "\u0328": "ogonek",
}  # fmt: skip
_GREEK_CAPITALS = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
_GREEK = {*(greek_letters_set - {"omicron"}), *_GREEK_CAPITALS.split()}
# Mathematics between dollars may use these commands. Any other could read a file, or fail.
_COMMAND_NAMES = """
    varepsilon vartheta varphi varrho ell infty partial nabla emptyset forall exists neg prime
    frac tfrac dfrac sqrt binom sum prod int lim liminf limsup sup inf min max arg det dim gcd
    exp log ln sin cos tan arcsin arccos arctan sinh cosh tanh Pr operatorname bmod pmod
    le leq ge geq ne neq ll gg approx sim simeq equiv propto in notin subset subseteq supset
    supseteq mid parallel to mapsto rightarrow leftarrow Rightarrow Leftarrow Leftrightarrow iff
    implies uparrow downarrow pm mp cdot times div circ ast star cup cap setminus wedge vee land
    lor oplus otimes top perp dots ldots cdots colon quad qquad left right big Big bigl bigr Bigl
    Bigr lvert rvert lVert rVert vert Vert langle rangle lfloor rfloor lceil rceil hat widehat
    tilde widetilde bar overline underline vec dot ddot mathbb mathbf mathcal mathfrak mathit
    mathrm mathsf boldsymbol text textrm displaystyle limits lesssim gtrsim leqslant geqslant
"""
_MATH_COMMANDS = {*_GREEK, *_COMMAND_NAMES.split(), *"{}|,;:! %_"}

# As in Pandoc, a formula has no space just inside its dollars, so "$5 or $6" is none.
_FORMULA = r"\$(?P<formula>[^\s$](?:[^$]*[^\s$\\])?)\$(?!\d)"
_SCRIPTS = (
    r"(?P<raised>[⁰¹²³⁴-⁹⁻ⁿˢᵏ]+)|\^\((?P<power>(?:[^()]|\([^()]*\))*)\)|\^(?P<short>−?\w+)"
    r"|(?P<lowered>[₀-₉]+)|_\{(?P<index>[^{}]*)\}|_(?P<tag>[^\W_])(?!\w)"
)
# In a claim with a notation, a letter by itself is a variable, and a1, p0 and q2 have indices.
_VARIABLES = (
    r"(?<=\b[apq])(?P<number>\d)\b|(?<=[\dα-ω])(?P<primes>'+)(?!s\b)|(?<![A-Za-z'])(?<![A-Z]\d)"
    r"(?P<variable>(?:a(?=\d|_)|I(?=_)|[b-z]|[B-HJ-Z](?!\d))(?![A-Za-z])(?:'(?!s\b))?)"
)
_PIECES = {
    False: re.compile(f"{_FORMULA}|{_SCRIPTS}|.", re.DOTALL),
    True: re.compile(f"{_FORMULA}|{_SCRIPTS}|{_VARIABLES}|.", re.DOTALL),
}


def _greek(character: str) -> str | None:
    found = re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(character, ""))
    if found is None:
        return None
    name = found[2].lower() if found[1] == "SMALL" else found[2].title()
    return f"\\{name}" if name in _GREEK else None


def _character(character: str) -> str:
    symbol = _SYMBOLS.get(character) or _greek(character)
    if symbol is not None:
        return rf"\ensuremath{{{symbol}}}"
    if character in _LETTERS:
        return f"{{{_LETTERS[character]}}}"
    if character in "#$%&_{}":
        return f"\\{character}"
    if character in "[]":  # After \item, a bare bracket would be an option.
        return f"{{{character}}}"
    if character.isspace():
        return " "
    if character.isascii() and character.isprintable():
        return character
    parts = unicodedata.normalize("NFD", character)
    letter, marks = parts[0], parts[1:]
    if not (letter.isascii() and letter.isalpha() and set(marks) <= set(_ACCENTS)):
        return f"(U+{ord(character):04X})"
    for mark in marks:
        letter = f"\\{_ACCENTS[mark]}{{{letter}}}"
    return letter


def literal(text: str) -> str:
    """Return LaTeX that prints each character as it is."""
    return "".join(map(_character, unicodedata.normalize("NFC", text)))


def mathematics(source: str) -> str | None:
    """Return LaTeX for math mode, or None unless the source is mathematics and nothing else."""
    commands = re.findall(r"\\([A-Za-z]+|.?)", source, re.DOTALL)
    bare = re.sub(r"\\(?:[A-Za-z]+|.)", "x", source)
    while re.search(r"\{[^{}]*\}", bare):
        bare = re.sub(r"\{([^{}]*)\}", r"(\1)", bare)
    # TeX reads ^^5c as a backslash.
    if not set(commands) <= _MATH_COMMANDS or re.search(r"[{}#$%&]|\^\^|[\^_]\s*$", bare):
        return None
    return re.sub(r"[^ -~]", lambda found: _in_math_mode(found[0]), source)


def _in_math_mode(character: str) -> str:
    symbol = _SYMBOLS.get(character) or _greek(character)
    return rf"\text{{{_character(character)}}}" if symbol is None else f"{symbol} "


def escaped(text: str, *, variables: bool = False) -> str:
    """Return LaTeX for a sentence, with its $formulas$ kept, powers raised and indices lowered."""

    def piece(match: re.Match[str]) -> str:
        if match.lastgroup is None:
            return _character(match[0])
        inner = match[match.lastgroup]
        if match.lastgroup == "formula":
            formula = mathematics(inner)
            return literal(match[0]) if formula is None else f"${formula}$"
        if match.lastgroup in ("variable", "primes"):
            return rf"\ensuremath{{{inner}}}"
        script = "super" if match.lastgroup in ("raised", "power", "short") else "sub"
        inner = escaped(unicodedata.normalize("NFKC", inner), variables=variables)
        return rf"\text{script}script{{{inner}}}"

    return _PIECES[variables].sub(piece, unicodedata.normalize("NFC", text))
