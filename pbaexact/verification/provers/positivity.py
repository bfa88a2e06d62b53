"""Proves that a smooth function is positive on an open box, much as one would by hand.

The rules are tried in the order of `Prover._rules`. Factors, sign certificates, z3 and branch and
bound need no calculus. Where the function comes down to 0, or the box is endless, a derivative
shows where it is least, which removes a variable. Each rule is sound by itself. Sampled signs and
guessed zeros only choose among the rules.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import TypeAlias

from flint import arb, ctx, fmpq

from pbaexact.verification.provers import smt, zeros
from pbaexact.verification.provers.boxes import (
    Box,
    Interval,
    branch_and_bound,
    descend,
    sample_points,
    without,
)
from pbaexact.verification.provers.certificates import Bounds, sign_certificate
from pbaexact.verification.provers.enclosures import PRECISIONS, sign
from pbaexact.verification.provers.limits import LimitAtZero
from pbaexact.verification.provers.polynomials import Ratio
from pbaexact.verification.provers.tower import GeneratorKind, SignOf, Tower
from pbaexact.verification.statements import UndecidedError

# A proof is recorded only as the names of the methods that it used, which a note prints.
Proof: TypeAlias = frozenset[str]

# One branch of a proof takes at most this many derivatives, and halves its box at most this often.
MOST_DERIVATIVES = 6
_MOST_HALVINGS = 12
# A search ends after this many goals, so that its outcome does not depend on the machine's speed.
_MOST_GOALS = 1500
# The sign of a denominator, or of the argument of a logarithm, gets this many derivatives.
_DERIVATIVES_FOR_A_SIGN = 2
# A guessed zero is worth a split if the enclosure there is this narrow, and holds 0.
_NEARLY_ZERO = 2.0**-100


class ExhaustedError(Exception):
    """The search has used up its goals."""


class UnknownSignError(UndecidedError):
    """A polynomial was not shown to keep one sign on a box."""

    def __init__(self, polynomial: Ratio) -> None:
        super().__init__("a denominator, or the argument of a logarithm or root, may reach 0")
        self.polynomial = polynomial


@dataclass(frozen=True)
class Goal:
    """f ≥ 0 on the box, or f > 0 if `strict`, by at most this many derivatives and halvings."""

    f: Ratio
    box: Box
    strict: bool
    derivatives: int
    halvings: int = 0


def _halvings_allowed(derivatives: int) -> int:
    """Halving multiplies the goals, so it waits until half of the derivatives have not sufficed."""
    return _MOST_HALVINGS if derivatives >= MOST_DERIVATIVES // 2 else 0


def _all(*attempts: Callable[[], Proof | None]) -> Proof | None:
    """Return the attempts' joint proof, or None as soon as one of them fails."""
    methods: Proof = frozenset()
    for attempt in attempts:
        proof = attempt()
        if proof is None:
            return None
        methods |= proof
    return methods


def _using(method: str, proof: Proof | None) -> Proof | None:
    return None if proof is None else proof | {method}


class Prover:
    """One search for a proof. Every function that it is given must be smooth on its box."""

    def __init__(self, count: int) -> None:
        self.tower = Tower(count)
        self.suspect: dict[int, fmpq] | None = None
        self._goals_left = _MOST_GOALS
        self._side_derivatives = _DERIVATIVES_FOR_A_SIGN
        self._proofs: dict[object, Proof] = {}
        # For each goal, this has the (derivatives, halvings) with which it was tried in vain.
        self._failures: dict[object, list[tuple[int, int]]] = {}
        self._signs: dict[object, set[int]] = {}
        self._samples: dict[object, list[dict[int, arb]]] = {}

    def prove(self, f: Ratio, box: Box, *, strict: bool) -> Proof | None:
        """Search with more and more derivatives and halvings, so that a short proof comes first.

        If a point is seen at which the goal is false, give up and leave it in `suspect`.
        """
        self.suspect = None
        for derivatives in range(MOST_DERIVATIVES + 1):
            for halvings in sorted({0, _halvings_allowed(derivatives)}):
                proof = self._prove(Goal(f, box, strict, derivatives, halvings))
                if proof is not None:
                    return proof
            if derivatives == 0:
                self.suspect = self._failing_point(self.tower.simplified(f), box, strict)
                if self.suspect is not None:
                    break
        return None

    def _failing_point(self, f: Ratio, box: Box, strict: bool) -> dict[int, fmpq] | None:
        """Return a point at or near which f is too low, among those where it may be least."""
        if (strict and f.is_zero) or self.sampled_signs(f, box) == {-1}:
            middle = {x: interval.middle for x, interval in box.items()}
            return descend(self.tower, f, box) or middle
        if -1 not in self.sampled_signs(f, box):
            for x in sorted(self.tower.variables(f)):
                with suppress(UndecidedError):
                    point = self._failing_on_a_slice(f, box, strict, x)
                    if point is not None:
                        return point
        return descend(self.tower, f, box) if self.tower.variables(f) else None

    def _failing_on_a_slice(
        self, f: Ratio, box: Box, strict: bool, x: int
    ) -> dict[int, fmpq] | None:
        """Look for a failing point where x is at a zero of f, or where a part of f is level."""
        parts = [f, *(self.tower.generators[i].argument for i in self.tower.depending_on(x, f))]
        exponents = map(self.tower.exponent, f.collected(self.tower.of_kind(GeneratorKind.EXP, f)))
        parts += [first - second for first, second in combinations(exponents, 2)]
        guesses = self._guesses(f, x, box, [self.tower.derivative(part, x) for part in parts])
        rest = without(box, x)
        for guess in guesses:
            if self.is_inside(guess, x, box):
                on_slice = self.tower.substitute(f, x, guess, self.sign_of(rest))
                if -1 in self.sampled_signs(on_slice, rest) or (strict and on_slice.is_zero):
                    point = self._failing_point(on_slice, rest, strict)
                    if point is not None:
                        return {**point, x: self.tower.approximate(guess, point)}
        return None

    def _guesses(self, f: Ratio, x: int, box: Box, slopes: list[Ratio]) -> list[Ratio]:
        """Return values of x at which f or one of these slopes may be 0."""
        guesses = zeros.usual_points_of_equality(x, list(box))
        for equation in (f, *slopes):
            guesses += zeros.solutions(self.tower, equation, x, self.sign_of(box))
        return list(dict.fromkeys(guesses))

    def count_goal(self) -> None:
        """Count one more goal, and raise `ExhaustedError` past the limit."""
        self._goals_left -= 1
        if self._goals_left < 0:
            raise ExhaustedError

    def sampled_signs(self, f: Ratio, box: Box) -> set[int]:
        """Return those of −1 and 1 that f certainly takes at some sample point."""
        key = tuple((x, box[x]) for x in sorted(self.tower.variables(f)))
        if (f, key) not in self._signs:
            if key not in self._samples:
                self._samples[key] = sample_points(dict(key))
            signs = {sign(self.tower.enclose(f, point)) for point in self._samples[key]}
            self._signs[f, key] = {found for found in (-1, 1) if found in signs}
        return self._signs[f, key]

    def sign_of(self, box: Box) -> SignOf:
        """Return a function that proves the strict sign of a polynomial on this box."""

        def proved_sign(polynomial: Ratio) -> int:
            for guess in self.sampled_signs(polynomial, box) or (1, -1):
                if self._side_condition(polynomial * guess, box):
                    return guess
            raise UnknownSignError(polynomial)

        return proved_sign

    def is_inside(self, point: Ratio, x: int, box: Box) -> bool:
        """Return whether a function of the other variables stays within the interval of x."""
        low, high = box[x].low, box[x].high
        margins = []
        if low is not None:
            margins.append(point - low)
        if high is not None:
            margins.append(-point + high)
        return all(self._side_condition(margin, without(box, x)) for margin in margins)

    def _side_condition(self, f: Ratio, box: Box) -> bool:
        """Try to show f > 0. A side condition within another gets no derivatives, so this ends."""
        derivatives, self._side_derivatives = self._side_derivatives, 0
        try:
            return self._prove(Goal(f, box, strict=True, derivatives=derivatives)) is not None
        finally:
            self._side_derivatives = derivatives

    def pieces(self, point: Ratio, x: int, box: Box) -> list[tuple[Ratio, Box]]:
        """Split a box where x equals a point inside it: at, below and above that point.

        Each piece is a new box, with the old x as a function on it.
        """
        u, low, high = Ratio.generator(x), box[x].low, box[x].high
        pieces = [(point, without(box, x))]
        if point.number is not None:
            sides = (Interval(low, point.number), Interval(point.number, high))
            return pieces + [(u, {**box, x: side}) for side in sides]
        for end, direction in ((low, -1), (high, 1)):
            if end is None:
                pieces.append((point + u * direction, {**box, x: Interval(fmpq(0), None)}))
            else:
                between = point * u + (-u + 1) * end
                pieces.append((between, {**box, x: Interval(fmpq(0), fmpq(1))}))
        return pieces

    def _prove(self, goal: Goal) -> Proof | None:
        f = self.tower.simplified(goal.f)
        if f.number is not None:
            return frozenset() if f.number > 0 or (f.is_zero and not goal.strict) else None
        box = {x: goal.box[x] for x in sorted(self.tower.variables(f))}
        key = (f, tuple(box.items()), goal.strict)
        if key in self._proofs:
            return self._proofs[key]
        failures = self._failures.setdefault(key, [])
        for derivatives, halvings in failures:
            if derivatives >= goal.derivatives and halvings >= goal.halvings:
                return None
        is_new = not failures
        # A goal counts as failed while it is open, which keeps the search from going in circles.
        failures.append((goal.derivatives, goal.halvings))
        if -1 in self.sampled_signs(f, box):
            return None
        self.count_goal()
        simplified = replace(goal, f=f, box=box)
        for rule in self._rules(simplified, is_new):
            with suppress(UndecidedError):
                proof = rule(simplified)
                if proof is not None:
                    self._proofs[key] = proof
                    return proof
        return None

    def _rules(self, goal: Goal, is_new: bool) -> Iterator[Callable[[Goal], Proof | None]]:
        """Yield the rules in the order to try them. One with no subgoals is tried only once."""
        has_removable_factors = bool(self._removable_factors(goal))
        if is_new:
            yield from (self._by_enclosure, self._by_certificate, self._by_z3)
        if has_removable_factors:
            yield self._by_factors
            return
        yield self._by_terms
        if is_new:
            yield self._by_branch_and_bound
        yield from (self._by_calculus, self._by_exponentiating, self._by_halving)

    def _attempt(self, goal: Goal) -> Callable[[], Proof | None]:
        return partial(self._prove, goal)

    # Rules without calculus.

    def _by_enclosure(self, goal: Goal) -> Proof | None:
        """A goal with no variables is a number, whose enclosure may show its sign."""
        if goal.box:
            return None
        for bits in PRECISIONS:
            with ctx.workprec(bits):
                if self.tower.enclose(goal.f, {}) > 0:
                    return frozenset({"enclosures"})
        return None

    def _by_certificate(self, goal: Goal) -> Proof | None:
        bounds = {}
        for index in goal.f.generators:
            generator = self.tower.generators[index]
            if generator.kind is GeneratorKind.VARIABLE:
                ends = (goal.box[index].low, goal.box[index].high)
                low, high = (None if end is None else Ratio.of(end) for end in ends)
                bounds[index] = Bounds(low, high)
            elif generator.kind is not GeneratorKind.LOG:
                bounds[index] = Bounds(Ratio.of(0), None)
        found = sign_certificate(goal.f, bounds)
        if found is None or found.sign < 0 or (goal.strict and not found.strict):
            return None
        return frozenset({"sign certificates"})

    def _by_z3(self, goal: Goal) -> Proof | None:
        if smt.proves_positive(self.tower, goal.f, goal.box, strict=goal.strict):
            return frozenset({"z3"})
        return None

    def _by_branch_and_bound(self, goal: Goal) -> Proof | None:
        if goal.box and branch_and_bound(self.tower, goal.f, goal.box, self.count_goal):
            return frozenset({"branch-and-bound"})
        return None

    def _removable_factors(self, goal: Goal) -> list[tuple[Ratio, int]]:
        """Return the factors that seem to keep one sign, unless f is irreducible."""
        factors = goal.f.factors[1]
        if [power for _, power in factors] == [1]:
            return []
        return [
            (factor, power)
            for factor, power in factors
            if power % 2 == 0 or power < 0 or len(self.sampled_signs(factor, goal.box)) < 2
        ]

    def _by_factors(self, goal: Goal) -> Proof | None:
        """Show the sign of each factor that keeps one, and then that of the rest."""
        rest, attempts = goal.f, []
        for factor, power in self._removable_factors(goal):
            oriented = factor * min(self.sampled_signs(factor, goal.box), default=1)
            rest = rest / oriented**power
            # A denominator is nowhere 0, since f is smooth. So on a box it has its sampled sign.
            is_known = power < 0 and bool(self.sampled_signs(factor, goal.box))
            if not is_known and (power % 2 == 1 or goal.strict):
                attempts.append(self._attempt(replace(goal, f=oriented)))
        return _all(self._attempt(replace(goal, f=rest)), *attempts)

    def _by_terms(self, goal: Goal) -> Proof | None:
        """Show that no coefficient of an exponential is negative."""
        exponentials = self.tower.of_kind(GeneratorKind.EXP, goal.f)
        terms = list(goal.f.collected(exponentials).values())
        if len(terms) < 2 or any(-1 in self.sampled_signs(term, goal.box) for term in terms):
            return None
        weak = [self._attempt(replace(goal, f=term, strict=False)) for term in terms]
        if not goal.strict:
            return _all(*weak)
        proofs = (_all(self._attempt(replace(goal, f=term)), *weak) for term in terms)
        return next((proof for proof in proofs if proof is not None), None)

    # Rules that split the box.

    def _by_pieces(self, goal: Goal, x: int, point: Ratio) -> Proof | None:
        attempts = []
        for value, box in self.pieces(point, x, goal.box):
            # By continuity, a weak inequality holds where the two sides meet.
            if goal.strict or x in box:
                f = self.tower.substitute(goal.f, x, value, self.sign_of(box))
                attempts.append(self._attempt(replace(goal, f=f, box=box)))
        return _all(*attempts)

    def _by_halving(self, goal: Goal) -> Proof | None:
        if goal.halvings == 0 or not goal.box:
            return None
        x = list(goal.box)[goal.halvings % len(goal.box)]
        fewer = replace(goal, halvings=goal.halvings - 1)
        return self._by_pieces(fewer, x, Ratio.of(goal.box[x].middle))

    def _touching_points(self, goal: Goal) -> Iterator[tuple[int, Ratio]]:
        """Yield a variable and a value of it, inside the box, at which f is 0."""
        for x in goal.box:
            slope = self.tower.derivative(goal.f, x)
            curvature = self.tower.derivative(slope, x)
            for point in self._guesses(goal.f, x, goal.box, [slope, curvature]):
                with suppress(UndecidedError):
                    if self._seems_zero(goal, x, point) and self.is_inside(point, x, goal.box):
                        yield x, point

    def _seems_zero(self, goal: Goal, x: int, point: Ratio) -> bool:
        for values in sample_points(without(goal.box, x))[:3]:
            values[x] = self.tower.enclose(point, values)
            value = self.tower.enclose(goal.f, values)
            if not (value.contains(0) and value.rad() < _NEARLY_ZERO):
                return False
        return True

    # Rules with derivatives.

    def _by_calculus(self, goal: Goal) -> Proof | None:
        """Split where f touches 0, or take logarithms, or else find where f is least."""
        if goal.derivatives == 0:
            return None
        for x, point in self._touching_points(goal):
            proof = self._by_pieces(goal, x, point)
            if proof is not None:
                return proof
        unhalved = replace(goal, halvings=0)
        for index in self.tower.of_kind(GeneratorKind.EXP, goal.f):
            with suppress(UndecidedError):
                logs = zeros.logarithmic_form(self.tower, goal.f, index, self.sign_of(goal.box))
                proof = self._prove(Goal(logs, goal.box, goal.strict, goal.derivatives - 1))
                if proof is not None:
                    return proof
        forms = [(x, form) for x in goal.box for form in self._forms(goal.f, x, goal.box)]
        forms.sort(key=lambda pair: self._complexity(self.tower.derivative(pair[1], pair[0])))
        for rule in (self._by_monotonicity, self._by_single_peak, self._by_turning_point):
            for x, form in forms:
                with suppress(UndecidedError):
                    proof = rule(unhalved, form, x)
                    if proof is not None:
                        return _using("derivatives", proof)
        return None

    def _by_exponentiating(self, goal: Goal) -> Proof | None:
        """If f is c·ln u + v for a number c, then exp(f/|c|) − 1 has its sign, and no ln u."""
        if goal.derivatives == 0:
            return None
        for index in self.tower.of_kind(GeneratorKind.LOG, goal.f):
            coefficient = goal.f.partial_derivative(index).number
            if coefficient is not None and self.tower.generators[index].variables:
                f = self.tower.exp(goal.f / abs(coefficient)) - 1
                return self._prove(Goal(f, goal.box, goal.strict, derivatives=0))
        return None

    def _complexity(self, f: Ratio) -> tuple[int, int]:
        """Return the number of logarithms and exponentials in the hardest factor, and the size."""
        counts = [0]
        for factor, power in f.factors[1]:
            if power > 0 and len(factor.terms) > 1:
                generators = (self.tower.generators[i] for i in factor.generators)
                varying = [one.kind for one in generators if one.variables]
                counts.append(varying.count(GeneratorKind.EXP) + varying.count(GeneratorKind.LOG))
        return max(counts), f.size

    def _forms(self, f: Ratio, x: int, box: Box) -> list[Ratio]:
        """Return a polynomial, and quotients of the same sign whose derivatives lose a term."""
        divisors = [Ratio.of(1)]
        for index in self.tower.depending_on(x, f):
            coefficients = f.coefficients(index)
            leading = coefficients[max(coefficients)]
            divisors.append(leading)
            if self.tower.generators[index].kind is GeneratorKind.EXP:
                divisors.append(leading * Ratio.generator(index) ** max(coefficients))
                divisors.append(coefficients[min(coefficients)])
        forms = []
        for divisor in divisors:
            with suppress(UndecidedError):
                form = f
                for factor, power in divisor.factors[1]:
                    if x in self.tower.variables(factor):
                        form = form / (factor * self.sign_of(box)(factor)) ** power
                forms.append(form)
        return list(dict.fromkeys(forms))

    def _limit(self, f: Ratio, x: int, box: Box, direction: int) -> Ratio:
        """Return the limit of f at the low end of x if `direction` is −1, or else at the high."""
        interval, t = box[x], Ratio.generator(x)
        end = interval.low if direction < 0 else interval.high
        if end is None:
            moved, width = t**-1 * direction, 1 / max(fmpq(1), abs(interval.middle))
        else:
            with suppress(UndecidedError):
                return self.tower.substitute(f, x, Ratio.of(end), self.sign_of(without(box, x)))
            moved, width = -t * direction + end, abs(end - interval.middle)
        near = {**box, x: Interval(fmpq(0), width)}
        f = self.tower.substitute(f, x, moved, self.sign_of(near))
        return LimitAtZero(self.tower, x, self.sign_of(without(box, x))).of(f)

    def _at_end(self, goal: Goal, limit: Ratio, x: int, strict: bool) -> Callable[[], Proof | None]:
        halvings = _halvings_allowed(goal.derivatives)
        face = Goal(limit, without(goal.box, x), strict, goal.derivatives, halvings)
        return self._attempt(face)

    def _with_ends(self, goal: Goal, ends: list[Ratio], x: int, slope: Ratio) -> Proof | None:
        """Show that the ends and the slope are not negative, and if need be one of them not 0."""
        ways = [(True, False), (False, True)] if goal.strict else [(False, False)]
        for strict_ends, strict_slope in ways:
            rising = Goal(slope, goal.box, strict_slope, goal.derivatives - 1)
            faces = (self._at_end(goal, end, x, strict_ends) for end in ends)
            proof = _all(*faces, self._attempt(rising))
            if proof is not None:
                return proof
        return None

    def _by_monotonicity(self, goal: Goal, form: Ratio, x: int) -> Proof | None:
        """A function that rises away from one end is at least its limit there."""
        slope = self.tower.derivative(form, x)
        signs = self.sampled_signs(slope, goal.box)
        if len(signs) == 2:
            return None
        direction = min(signs, default=1)
        end = self._limit(form, x, goal.box, -direction)
        return self._with_ends(goal, [end], x, slope * direction)

    def _by_single_peak(self, goal: Goal, form: Ratio, x: int) -> Proof | None:
        """A function whose slope has the sign of a falling function is least at an end."""
        slope = self.tower.derivative(form, x)
        if len(self.sampled_signs(slope, goal.box)) < 2:
            return None
        top = slope.numerator * self.sign_of(goal.box)(slope.denominator)
        for same_sign in dict.fromkeys([slope, *self._forms(top, x, goal.box)]):
            fall = -self.tower.derivative(same_sign, x)
            if -1 not in self.sampled_signs(fall, goal.box):
                ends = [self._limit(form, x, goal.box, direction) for direction in (-1, 1)]
                proof = self._with_ends(goal, ends, x, fall)
                if proof is not None:
                    return proof
        return None

    def _by_turning_point(self, goal: Goal, form: Ratio, x: int) -> Proof | None:
        """On each side of a zero of its slope, a function may be monotonic."""
        slope = self.tower.derivative(form, x)
        for point in zeros.solutions(self.tower, slope, x, self.sign_of(goal.box)):
            if self.is_inside(point, x, goal.box):
                fewer = Goal(goal.f, goal.box, goal.strict, goal.derivatives - 1)
                return self._by_pieces(fewer, x, point)
        return None
