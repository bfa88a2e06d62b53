"""Formulas as a person would write them: with q, d and a2, and with few minus signs."""

import re
from functools import cache

import sympy as sp
from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

from pbaexact.verification.model import a2, d, q
from pbaexact.verification.statements import Domain, Expr, Point, inner_point

_SHORT_NAMES = {"q": q, "d": d, "a2": a2}
RELATIONS = {"==": "=", "!=": "≠", "<": "<", "<=": "≤", ">": ">", ">=": "≥"}


def _regrouped(total: Expr, names: dict[Expr, Expr]) -> Expr:
    """The shortest way to write a sum, where a short name can take the place of its meaning."""
    forms = [total]
    for name, meaning in names.items():
        if set(meaning.args) <= set(total.args):
            forms.append(total - meaning + name)
        if total.free_symbols >= meaning.free_symbols and total == sp.expand(total):
            symbol = min(meaning.free_symbols, key=str)
            solved = symbol + (name - meaning) / meaning.diff(symbol)
            forms.append(sp.collect(sp.expand(total.xreplace({symbol: solved})), name, sp.factor))
    return min(forms, key=lambda form: len(str(form)))


def _with_fewer_minuses(factors: list[Expr], point: Point) -> Expr:
    """SymPy likes −1/(a1 − 1), and a person 1/(1 − a1)."""
    constant = sp.Mul(*(factor for factor in factors if factor.is_Number))
    rest = [factor for factor in factors if not factor.is_Number]
    sign, flipped = 1, []
    for base, power in (factor.as_base_exp() for factor in rest):
        if base.is_Add and power.is_Integer and sp.sympify(base.xreplace(point)).is_negative:
            base, sign = -base, sign * (-1) ** power
        flipped.append(base**power)
    if sign < 0 < constant:
        return constant * sp.Mul(*rest)
    return sign * constant * sp.Mul(*flipped)


def _without_leading_minus(term: Expr) -> Expr:
    """−(a − b)/c as (b − a)/c."""
    if term.is_Mul and term.could_extract_minus_sign():
        for factor in term.args:
            if factor.is_Add and any(part.could_extract_minus_sign() for part in factor.args):
                return sp.Mul(-term / factor, -factor)
    return term


def _shortened(term: Expr, names: dict[Expr, Expr], point: Point) -> Expr:
    if not term.args:
        return term
    if term.is_Add and (regrouped := _regrouped(term, names)) != term:
        return _shortened(regrouped, names, point)
    parts = [_shortened(part, names, point) for part in term.args]
    if term.is_Mul:
        return _with_fewer_minuses(parts, point)
    if not term.is_Add:
        parts = list(map(_without_leading_minus, parts))
    return term.func(*parts, evaluate=False) if term.is_Relational else term.func(*parts)


@cache
def shortened(formula: Expr, domain: Domain = ()) -> Expr:
    """The same formula with the paper's short names, where it has no other use for them."""
    taken = {str(x) for x in (*formula.free_symbols, *(part.symbol for part in domain))}
    names = {sp.Symbol(name): value for name, value in _SHORT_NAMES.items() if name not in taken}
    point = inner_point(domain, formula.free_symbols)
    point |= {name: meaning.xreplace(point) for name, meaning in names.items()}
    return _shortened(formula, names, point)


def _positive_first(total: Expr) -> list[Expr]:
    return sorted(total.as_ordered_terms(), key=lambda term: term.could_extract_minus_sign())


class _Plain(StrPrinter):  # type: ignore[misc]
    def _as_ordered_terms(self, total: Expr, order: str | None = None) -> list[Expr]:
        return _positive_first(total)

    def _print_Relational(self, relation: Expr) -> str:
        return f" {RELATIONS[relation.rel_op]} ".join(map(self._print, relation.args))

    def _print_Pi(self, _: Expr) -> str:
        return "π"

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
    def _as_ordered_terms(self, total: Expr, order: str | None = None) -> list[Expr]:
        return _positive_first(total)


def plain(formula: Expr, domain: Domain = ()) -> str:
    text: str = _Plain().doprint(shortened(formula, domain))
    signs = {"**": "^", "*": "·", "-": "−", "sqrt(": "√(", "log(": "ln(", "gamma(": "Γ("}
    for python, written in signs.items():
        text = text.replace(python, written)
    return re.sub(r"√\((\w+)\)", r"√\1", text)


def typeset(formula: Expr, domain: Domain = ()) -> str:
    return str(_Typeset({"ln_notation": True}).doprint(shortened(formula, domain)))


def ranges(domain: Domain) -> str:
    """Such as "0 < p < 1/2, 1 ≤ φ"."""
    texts = []
    for part in domain:
        opening, closing = ("≤" if bracket in "[]" else "<" for bracket in part.brackets)
        upper = "" if part.high == sp.oo else f" {closing} {plain(part.high, domain)}"
        texts.append(f"{plain(part.low, domain)} {opening} {part.symbol}{upper}")
    return ", ".join(texts)
