"""Guesses where a function vanishes. A wrong or missing guess costs time, and never soundness."""

from collections.abc import Iterator
from contextlib import suppress

from flint import fmpq

from pbaexact.verification.provers.polynomials import Ratio
from pbaexact.verification.provers.tower import GeneratorKind, SignOf, Tower
from pbaexact.verification.statements import UndecidedError

# An equation is rewritten at most this often, since exp and log would undo each other for ever.
_MOST_REWRITES = 4


def logarithmic_form(tower: Tower, f: Ratio, index: int, sign_of: SignOf) -> Ratio:
    """For f = a·exp(v)^n + b, return ±(n·v − ln(−b/a)), which has the sign of f.

    Raise `UndecidedError` unless f has that form, with a and b of opposite signs.
    """
    coefficients = f.coefficients(index)
    if len(coefficients) != 2 or 0 not in coefficients:
        raise UndecidedError("it is not a difference of two terms")
    power = max(coefficients)
    a, b = coefficients[power], coefficients[0]
    sign = sign_of(a)
    return (tower.generators[index].argument * power - tower.log(-b / a, sign_of)) * sign


def _solutions(tower: Tower, f: Ratio, x: int, sign_of: SignOf, rewrites: int) -> Iterator[Ratio]:
    for factor, _ in f.numerator.factors[1]:
        indices = tower.depending_on(x, factor)
        if indices == [x]:
            coefficients = factor.coefficients(x)
            if max(coefficients) == 1:
                with suppress(UndecidedError):
                    yield tower.divide(-coefficients.get(0, Ratio.of(0)), coefficients[1], sign_of)
            continue
        for index in indices if rewrites > 0 else ():
            with suppress(UndecidedError):
                if tower.generators[index].kind is GeneratorKind.EXP:
                    rewritten = logarithmic_form(tower, factor, index, sign_of)
                elif set(indices) <= set(tower.of_kind(GeneratorKind.LOG, factor)):
                    # The factor is a·ln u + b, and the new equation is u·exp(b/a) = 1.
                    a = factor.partial_derivative(index)
                    if x in tower.variables(a):
                        continue
                    rewritten = tower.exp(tower.divide(factor, a, sign_of)) - 1
                else:
                    continue
                yield from _solutions(tower, rewritten, x, sign_of, rewrites - 1)


def solutions(tower: Tower, f: Ratio, x: int, sign_of: SignOf) -> list[Ratio]:
    """Return values of x, in terms of the other variables, at which f is 0."""
    return list(dict.fromkeys(_solutions(tower, f, x, sign_of, _MOST_REWRITES)))


def usual_points_of_equality(x: int, variables: list[int]) -> list[Ratio]:
    """Return the values of x at which the two sides of an inequality most often touch."""
    points = [Ratio.of(number) for number in (0, 1, fmpq(1, 2), -1, 2)]
    for other in (Ratio.generator(y) for y in variables if y != x):
        points += [other, -other, -other + 1]
    return points
