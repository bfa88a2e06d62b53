"""Formulas as a person would write them, in plain text and in LaTeX."""

import re
from collections.abc import Callable
from functools import lru_cache

import sympy as sp
from sympy.printing.latex import LatexPrinter
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from pbaexact.verification.provers.certificates import certify
from pbaexact.verification.provers.polynomials import as_fmpq
from pbaexact.verification.statements import (
    Abbreviation,
    Domain,
    Expr,
    expanded,
)

RELATION_SIGNS = {"==": "=", "!=": "≠", "<": "<", "<=": "≤", ">": ">", ">=": "≥"}
_SIGNS = {"**": "^", "*": "·", "-": "−", "sqrt(": "√(", "log(": "ln(", "gamma(": "Γ("}


@lru_cache(maxsize=4096)
def _is_negative(term: Expr, domain: Domain) -> bool:
    return bool(domain) and certify(sp.Le(expanded(term), 0, evaluate=False), domain) is not None


def _with_fewer_minuses(term: Expr, domain: Domain) -> Expr:
    """Turn round each factor that is negative on the domain, so that −1/(x − 1) is 1/(1 − x)."""
    if not term.args or isinstance(term, Abbreviation):
        return term
    parts = [_with_fewer_minuses(part, domain) for part in term.args]
    if term.is_Mul:
        sign, flipped = 1, []
        for part in parts:
            base, power = part.as_base_exp()
            if base.is_Add and power.is_Integer and _is_negative(base, domain):
                sign, part = sign * (-1) ** abs(int(power)), (-base) ** power
            flipped.append(part)
        if flipped != parts and (sign > 0 or term.could_extract_minus_sign()):
            number = sp.Mul(sign, *(part for part in flipped if part.is_Number))
            others = [part for part in flipped if not part.is_Number]
            parts = others if number == 1 else [number, *others]
    return term if parts == list(term.args) else term.func(*parts, evaluate=False)


def _positive_first(total: Expr) -> list[Expr]:
    """Order the terms of a sum: a positive number, other positive terms, then negative terms."""

    def rank(term: Expr) -> tuple[bool, bool]:
        return term.could_extract_minus_sign(), term != 1

    return sorted(total.as_ordered_terms(), key=rank)


class _Plain(StrPrinter):  # type: ignore[misc]
    # This keeps an abbreviation from printing itself.
    printmethod = ""

    def _as_ordered_terms(self, total: Expr, order: str | None = None) -> list[Expr]:
        return _positive_first(total)

    def _print_Relational(self, relation: Expr) -> str:
        return f" {RELATION_SIGNS[relation.rel_op]} ".join(map(self._print, relation.args))

    def _print_Symbol(self, symbol: Expr) -> str:
        # A star in a name must not be taken for a product.
        return str(symbol.name).replace("*", "\0")

    _print_Abbreviation = _print_Symbol

    def _print_Rational(self, number: Expr) -> str:
        # FLINT writes the digits, since Python refuses to write more than 4,300.
        return str(as_fmpq(number))

    _print_Integer = _print_Rational

    def _print_Pi(self, _: Expr) -> str:
        return "π"

    def _print_Exp1(self, _: Expr) -> str:
        return "e"

    def _print_Abs(self, size: Expr) -> str:
        return f"|{self._print(size.args[0])}|"

    def _joined(self, word: str, statement: Expr) -> str:
        parts = ((part.is_Relational, self._print(part)) for part in statement.args)
        return f" {word} ".join(text if simple else f"({text})" for simple, text in parts)

    def _print_And(self, statement: Expr) -> str:
        return self._joined("and", statement)

    def _print_Or(self, statement: Expr) -> str:
        return self._joined("or", statement)

    def _print_Implies(self, statement: Expr) -> str:
        return self._joined("implies", statement)

    def _print_Equivalent(self, statement: Expr) -> str:
        return self._joined("exactly when", statement)


class _Typeset(LatexPrinter):  # type: ignore[misc]
    def __init__(self, safe_name: Callable[[str, str | None], str]) -> None:
        super().__init__({"ln_notation": True})
        self._safe_name = safe_name

    def _as_ordered_terms(self, total: Expr, order: str | None = None) -> list[Expr]:
        return _positive_first(total)

    def _print_Rational(self, number: Expr) -> str:
        size = abs(as_fmpq(number))
        digits = str(size.p) if size.q == 1 else rf"\frac{{{size.p}}}{{{size.q}}}"
        return f"- {digits}" if number.p < 0 else digits

    def _print_Add(self, total: Expr, order: str | None = None) -> str:
        # A certificate keeps a sum within a sum, whose signs SymPy would turn round.
        if not any(term.is_Add for term in total.args):
            return str(super()._print_Add(total, order))
        bracketed = (self.parenthesize(term, PRECEDENCE["Add"]) for term in total.args)
        return " + ".join(bracketed)

    def _print_Symbol(self, symbol: Expr, style: str = "plain") -> str:
        return self._safe_name(symbol.name, super()._print_Symbol(symbol))

    def _print_Abbreviation(self, short: Abbreviation) -> str:
        if re.fullmatch(r"\w+", short.name):
            return self._print_Symbol(sp.Symbol(short.name))
        return self._safe_name(short.name, None)


@lru_cache(maxsize=4096)
def plain(formula: Expr, domain: Domain = ()) -> str:
    text: str = _Plain().doprint(_with_fewer_minuses(formula, domain))
    for python, written in _SIGNS.items():
        text = text.replace(python, written)
    return re.sub(r"√\((\w+)\)", r"√\1", text).replace("\0", "*")


def typeset(formula: Expr, domain: Domain, safe_name: Callable[[str, str | None], str]) -> str:
    """Return LaTeX. `safe_name` gets each symbol's name and SymPy's LaTeX for it, if that suits."""
    return str(_Typeset(safe_name).doprint(_with_fewer_minuses(formula, domain)))


def ranges(domain: Domain) -> str:
    """Return a text such as "0 < p < 1/2, 1 ≤ φ"."""
    texts = []
    for part in domain:
        opening, closing = ("≤" if bracket in "[]" else "<" for bracket in part.brackets)
        lower = "" if part.low == -sp.oo else f"{plain(part.low, domain)} {opening} "
        upper = "" if part.high == sp.oo else f" {closing} {plain(part.high, domain)}"
        whole = "an integer " if part.symbol.is_integer else ""
        texts.append(f"{whole}{lower}{part.symbol.name}{upper}")
    return ", ".join(texts)
