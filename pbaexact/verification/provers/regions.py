"""Proves statements with exp, log and powers, by cutting the domain into regions.

A region is an open box, with each symbol as a function on it. The closed ends of a range are
regions of their own. A region is cut further until abs, Min, Max and Or each take one branch on it,
and `positivity` proves what is left.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce

import sympy as sp
from flint import ctx, fmpq
from sympy.core.relational import Relational

from pbaexact.verification.provers import zeros
from pbaexact.verification.provers.boxes import Box, Interval
from pbaexact.verification.provers.enclosures import BITS
from pbaexact.verification.provers.polynomials import MOST_DEGREE, Ratio, as_fmpq, as_rational
from pbaexact.verification.provers.positivity import (
    ExhaustedError,
    Proof,
    Prover,
    UnknownSignError,
)
from pbaexact.verification.statements import (
    Domain,
    Expr,
    Point,
    Range,
    UndecidedError,
    UndefinedError,
)

_NEGATIONS = {sp.Lt: sp.Ge, sp.Le: sp.Gt, sp.Gt: sp.Le, sp.Ge: sp.Lt, sp.Eq: sp.Ne, sp.Ne: sp.Eq}
# A region is cut at most this often to tell the branches of abs, Min, Max and Or apart.
_MOST_CUTS = 12
_NO_PROOF = (
    "no counterexample was found, but neither enclosures nor derivatives prove it. Split the "
    "domain where the two sides touch, or give a slope's sign and the value at one end as steps "
    "of their own"
)


@dataclass(frozen=True)
class _Region:
    """An open box, and the value of each symbol as a function on it."""

    values: dict[Expr, Ratio]
    box: Box


class _BranchError(UndecidedError):
    """Which of several formulas applies was not the same all over a region."""

    def __init__(self, differences: list[Ratio], choice: Expr | None = None) -> None:
        super().__init__(_NO_PROOF)
        self.differences = differences
        self.choice = choice


def _branches(choice: Expr) -> list[Expr]:
    if isinstance(choice, sp.Abs):
        return [choice.args[0], sp.Mul(-1, choice.args[0], evaluate=False)]
    return list(choice.args)


class _Conversion:
    """Converts formulas on one region, and raises unless they are defined all over it.

    `chosen` gives the branch to take at some of the calls of abs, Min and Max.
    """

    def __init__(self, prover: Prover, region: _Region, chosen: dict[Expr, Expr]) -> None:
        self._prover = prover
        self._tower = prover.tower
        self._box = region.box
        self._sign_of = prover.sign_of(region.box)
        self._chosen = chosen
        self._known: dict[object, Ratio] = dict(region.values)

    def __call__(self, formula: Expr) -> Ratio:
        if formula not in self._known:
            self._known[formula] = self._tower.simplified(self._converted(formula))
        return self._known[formula]

    def difference(self, relation: Expr) -> Ratio:
        return self(relation.lhs) - self(relation.rhs)

    def _converted(self, formula: Expr) -> Ratio:
        if formula.is_Rational:
            return Ratio.of(as_fmpq(formula))
        if formula.is_NumberSymbol:
            return self._tower.pi() if formula == sp.pi else self._tower.exp(Ratio.of(1))
        parts: list[Ratio] = [self(part) for part in formula.args]
        if formula.is_Add:
            return reduce(Ratio.__add__, parts)
        if formula.is_Mul:
            return reduce(Ratio.__mul__, parts)
        if formula.is_Pow:
            return self._power(*parts)
        if formula.func is sp.log:
            return self._tower.log(parts[0], self._sign_of)
        if formula.func is sp.exp:
            return self._tower.exp(parts[0])
        if formula.func in (sp.sinh, sp.cosh, sp.tanh):
            up = self._tower.exp(parts[0])
            sinh, cosh = (up - up**-1) / 2, (up + up**-1) / 2
            return {sp.sinh: sinh, sp.cosh: cosh, sp.tanh: sinh / cosh}[formula.func]
        if formula.func in (sp.Abs, sp.Min, sp.Max):
            return self._branch(formula)
        raise UndecidedError(f"{formula} has no derivative that the prover knows")

    def _power(self, base: Ratio, exponent: Ratio) -> Ratio:
        number = exponent.number
        if number is not None and number.q == 1 and abs(number) <= MOST_DEGREE:
            if number < 0:
                base = self._tower.divide(Ratio.of(1), base, self._sign_of)
            return base ** abs(int(number.p))
        if not base.is_zero:
            return self._tower.exp(exponent * self._tower.log(base, self._sign_of))
        if self._sign_of(exponent.numerator) != self._sign_of(exponent.denominator):
            raise UndefinedError("it divides by 0")
        return base

    def _branch(self, choice: Expr) -> Ratio:
        if choice in self._chosen:
            return self(self._chosen[choice])
        direction = -1 if isinstance(choice, sp.Min) else 1
        best, *others = map(self, _branches(choice))
        for other in others:
            margin = (best - other) * direction
            if self._prover.prove(-margin, self._box, strict=False) is not None:
                best = other
            elif self._prover.prove(margin, self._box, strict=False) is None:
                raise _BranchError([margin], choice)
        return best


def _whole_ends(part: Range) -> Range:
    """Narrow the range of an integer to the integers at its ends."""
    if not part.symbol.is_integer:
        return part
    low, high = part.low, part.high
    opening, closing = part.brackets[0], part.brackets[1]
    if low.is_Rational:
        low = math.ceil(low) if opening == "[" else math.floor(low) + 1
        opening = "["
    if high.is_Rational:
        high = math.floor(high) if closing == "]" else math.ceil(high) - 1
        closing = "]"
    return Range(part.symbol, low, high, opening + closing)  # type: ignore[arg-type]


class _Search:
    """One proof of a statement. Points at which it may be false are appended to `suspects`."""

    def __init__(self, domain: Domain, suspects: list[Point]) -> None:
        self._suspects = suspects
        self._domain = [_whole_ends(part) for part in domain]
        self._prover = Prover(len(domain))

    def regions(self, start: _Region, x: int = 0) -> Iterator[_Region]:
        """Yield regions that cover the domain. Where a range is empty, they cover more.

        `start` has the ranges before number x. Each closed end gives regions of its own.
        """
        if x == len(self._domain):
            yield start
            return
        part, u = self._domain[x], Ratio.generator(x)
        convert = _Conversion(self._prover, start, {})
        low = None if part.low == -sp.oo else convert(part.low)
        high = None if part.high == sp.oo else convert(part.high)
        if all(end is None or end.number is not None for end in (low, high)):
            first, last = (None if end is None else end.number for end in (low, high))
            value, interval = u, Interval(first, last)
        elif low is not None and high is not None:
            value, interval = low + (high - low) * u, Interval(fmpq(0), fmpq(1))
        else:
            value = low + u if low is not None else convert(part.high) - u
            interval = Interval(fmpq(0), None)

        faces = [(convert(end), start.box) for end in part.closed_ends()]
        if interval.low is None or interval.high is None or interval.low < interval.high:
            faces.append((value, {**start.box, x: interval}))
        for value, box in faces:
            yield from self.regions(_Region({**start.values, part.symbol: value}, box), x + 1)

    def prove(self, statement: Expr, region: _Region, chosen: dict[Expr, Expr], cuts: int) -> Proof:
        """Prove the statement with the `chosen` branches, and cut the region at most so often."""
        self._prover.count_goal()
        convert = _Conversion(self._prover, region, chosen)
        try:
            # Every part must be defined, even one that the proof does not use.
            for relation in statement.atoms(Relational):
                convert.difference(relation)
            return self._prove_truth(statement, True, convert, region)
        except UnknownSignError as error:
            cut = self._cut_at_a_zero([error.polynomial], region.box)
            if cut is None or cuts == 0:
                raise
        except _BranchError as error:
            # If the statement holds with every branch, it does not matter where each one applies.
            if error.choice is not None:
                with suppress(UndecidedError):
                    cases = [{**chosen, error.choice: one} for one in _branches(error.choice)]
                    return _joined(self.prove(statement, region, case, 0) for case in cases)
            if cuts == 0 or not region.box:
                raise
            cut = self._cut_at_a_zero(error.differences, region.box)
            if cut is None:
                x = list(region.box)[cuts % len(region.box)]
                cut = (x, Ratio.of(region.box[x].middle))
        pieces = self._pieces(region, *cut)
        return _joined(self.prove(statement, piece, chosen, cuts - 1) for piece in pieces)

    def _cut_at_a_zero(self, functions: list[Ratio], box: Box) -> tuple[int, Ratio] | None:
        for f in functions:
            for x in reversed(box):
                sign_of = self._prover.sign_of(box)
                for point in zeros.solutions(self._prover.tower, f, x, sign_of):
                    if self._prover.is_inside(point, x, box):
                        return x, point
        return None

    def _pieces(self, region: _Region, x: int, point: Ratio) -> Iterator[_Region]:
        substitute = self._prover.tower.substitute
        for value, box in self._prover.pieces(point, x, region.box):
            sign_of = self._prover.sign_of(box)
            values = {s: substitute(old, x, value, sign_of) for s, old in region.values.items()}
            yield _Region(values, box)

    def _prove_truth(
        self, statement: Expr, truth: bool, convert: _Conversion, region: _Region
    ) -> Proof:
        """Show that the statement has this truth value all over the box."""
        if statement.is_Relational:
            difference = convert.difference(statement)
            relation = statement.func if truth else _NEGATIONS[statement.func]
            return self._prove_relation(relation, difference, region)

        differences = []
        alternatives = _alternatives(statement, truth)
        for alternative in alternatives:
            try:
                return _joined(self._prove_truth(*part, convert, region) for part in alternative)
            except _BranchError as error:
                differences += error.differences
            except UndecidedError:
                if len(alternatives) == 1:
                    raise
        relations = sorted(statement.atoms(Relational), key=sp.default_sort_key)
        differences += map(convert.difference, relations)
        raise _BranchError(differences)

    def _prove_relation(self, relation: type, difference: Ratio, region: _Region) -> Proof:
        if relation is sp.Eq:
            if self._prover.tower.simplified(difference).is_zero:
                return frozenset()
            raise UndecidedError(_NO_PROOF)
        strict = relation in (sp.Lt, sp.Gt, sp.Ne)
        directions = {sp.Lt: [-1], sp.Le: [-1], sp.Gt: [1], sp.Ge: [1], sp.Ne: [1, -1]}
        for direction in directions[relation]:
            proof = self._prover.prove(difference * direction, region.box, strict=strict)
            if proof is not None:
                return proof
            if self._prover.suspect is not None:
                self._suspects.append(self._in_symbols(self._prover.suspect, region))
        raise UndecidedError(_NO_PROOF)

    def _in_symbols(self, point: dict[int, fmpq], region: _Region) -> Point:
        approximate = self._prover.tower.approximate
        return {x: as_rational(approximate(value, point)) for x, value in region.values.items()}


def _alternatives(statement: Expr, truth: bool) -> list[list[tuple[Expr, bool]]]:
    """Return the ways in which a connective gets a truth value, from those of its parts."""
    parts = statement.args
    if isinstance(statement, sp.Not):
        return [[(parts[0], not truth)]]
    if isinstance(statement, sp.Equivalent):
        if truth:
            return [[(part, value) for part in parts] for value in (True, False)]
        return [[(a, True), (b, False)] for a in parts for b in parts if a != b]
    needs = [(part, truth) for part in parts]
    if isinstance(statement, sp.Implies):
        needs[0] = (parts[0], not truth)
    needs_all = truth == isinstance(statement, sp.And)
    return [needs] if needs_all else [[need] for need in needs]


def _joined(proofs: Iterator[Proof]) -> Proof:
    return frozenset().union(*proofs)


def prove(statement: Expr, domain: Domain, suspects: list[Point]) -> Proof:
    """Show that a statement is defined and true on a domain, or raise `UndecidedError`.

    Points at which it may be false are appended to `suspects`.
    """
    search = _Search(domain, suspects)
    try:
        with ctx.workprec(BITS):
            regions = search.regions(_Region({}, {}))
            return _joined(search.prove(statement, region, {}, _MOST_CUTS) for region in regions)
    except (ExhaustedError, RecursionError):
        raise UndecidedError(_NO_PROOF) from None
