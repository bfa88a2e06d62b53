"""Where each kind of attempt puts its bracket."""

import math

from pbaexact._bisect.export import Exporter
from pbaexact._bisect.locators import Bracket, PaperLocator, ShortLocator
from pbaexact._bisect.problem import RealProblem
from pbaexact._bisect.rounding import TELLING_BITS, Rounding
from pbaexact._bisect.tolerance import Tolerance, bracket_about
from pbaexact._numbers.rational import Rational

_MASS_OUTSIDE_A_CHECK = 1e-4  # as seldom as it gives up by bad luck


def to_claim(
    problem: RealProblem,
    locator: PaperLocator | ShortLocator,
    exporter: Exporter,
    tolerance: Tolerance,
) -> Bracket | None:
    """The tolerance about the median, or None if the oracle's numbers cannot resolve that."""
    x = locator.median()
    reach = tolerance.at(x)
    if math.isfinite(bits := exporter.significant_bits(x)):
        reach -= (abs(x) + reach) / 2 ** int(bits - 2)  # what rounding x and the ends may add
    if reach <= 0 or (problem.backend and not problem.backend.holds(reach)):
        return None
    return bracket_about(x, reach, problem.ends)


def to_check(locator: PaperLocator | ShortLocator, ends: Bracket) -> Bracket:
    x, reach = locator.median(), Rational(2) ** int(locator.log2_width())
    while True:
        bracket = bracket_about(x, reach := 16 * reach, ends)
        if locator.mass_outside(bracket) <= _MASS_OUTSIDE_A_CHECK:
            return bracket


def to_probe(rounding: Rounding, ends: Bracket) -> Bracket:
    return bracket_about(rounding.where, rounding.spacing / 2 ** (TELLING_BITS + 2), ends)
