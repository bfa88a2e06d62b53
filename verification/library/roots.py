"""Why `find_root`'s interval misses the root with a chance of at most α."""

from fractions import Fraction

import numpy as np
import sympy as sp

from pbaexact import RootSearch
from pbaexact._roots import interval
from pbaexact._stats import betting
from pbaexact.verification import Range, Steps, cites, exact, inequality, named, prose, twin
from pbaexact.verification.model import claim_about_success
from pbaexact.verification.statements import Expr

b, limit, m, y, z = sp.symbols("b c m y z", real=True)
ROOT = 0.3
RISKS = (Fraction(1, 10**5), Fraction(1, 10**3), Fraction(1, 20))


def factor(value: Expr) -> Expr:
    return 1 + sp.Max(-limit, sp.Min(limit, b * value))


def largest_departure() -> float:
    """Return how far the library's factors are from the formula, on a grid of arguments."""
    values, formula = np.linspace(-3, 3, 25), sp.lambdify((b, limit, y), factor(y), "math")
    departures = []
    for bet, most in ((0.1, 0.9), (2, 0.9), (-2, 0.5), (-0.3, 0.99)):
        factors = np.exp(betting.mean_log_factors(bet, values, most))
        departures += [abs(f - formula(bet, most, v)) for f, v in zip(factors, values, strict=True)]
    return float(max(departures))


def wealth_at_ruling_out(risk: Fraction) -> Fraction:
    """Bet the most, value by value, that the root is above 1/2. Return the factor that suffices."""
    search = RootSearch(0, 1, maxfev=100, increasing=True, y_range=(-1, 1), confidence=1 - risk)
    wealth = Fraction(1)
    while search.log.strategy.sequence.declared.hull(0, 1)[0] < 0.5:
        plan = interval.RootPlan([0.5], [-interval.BET_LIMIT], 1)
        search.log.restore([*search.log.events, ("ask", plan)])
        search.tell(-1.0)
        wealth *= 1 + Fraction(interval.BET_LIMIT)
    return wealth


def fewest_objections(risk: Fraction) -> int:
    """In a run on exact signs, return the fewest answers that were enough to rule out a place.

    An answer objects to the places that lie beyond it, as seen from the root.
    """
    search = RootSearch(0, 1, maxfev=150, increasing=True, y_range=(-1, 1), confidence=1 - risk)
    asked: list[float] = []
    counts: list[int] = []
    while not search.done:
        asked.append(search.ask())
        search.tell(1.0 if asked[-1] >= ROOT else -1.0)
        low, high = search.result().interval
        if low > 0:
            counts.append(sum(low <= x < ROOT for x in asked))
        if high < 1:
            counts.append(sum(ROOT <= x <= high for x in asked))
    return min(counts)


@claim_about_success(
    "G5",
    "find_root",
    "if the mean is below the target left of θ and at least the target right of it, and the noise "
    "is symmetric or within known bounds, then the interval ever leaves out θ with a chance of at "
    "most α; likewise for a mean that falls",
)
def confidence_sequence() -> Steps:
    yield prose(
        "A bet b is placed before each value y, less the target, is seen. It multiplies a wealth "
        "by 1 + b·y, clipped to [1 − c, 1 + c]. The wealth of a place θ counts the bets against "
        "it: positive ones left of θ, and negative ones right of it. By symmetry, take b > 0, so "
        "that y has a mean m ≤ 0."
    )
    yield exact(
        "on 100 examples, the library's factors are within {left} of that formula",
        largest_departure(),
        "<",
        1e-12,
    )
    bets = (Range(b, 0), Range(limit, 0, 1))
    yield inequality("every factor is positive", named("F(y)", factor(y)) > 0, bets)
    yield inequality(
        "within known bounds no loss is clipped. Then the factor is at most 1 + b·y, whose mean "
        "is at most 1",
        named("F(y)", factor(y)) <= 1 + b * y,
        (*bets, Range(y, -limit / b, sp.oo, "[)")),
    )
    pair = named("F(m + z)", factor(m + z)) + named("F(m − z)", factor(m - z)) <= 2
    yield inequality(
        "if the noise z is symmetric, the factors at m + z and m − z average at most 1",
        pair,
        (*bets, Range(m, -sp.oo, 0, "(]")),
    )
    yield inequality(
        "on values that seem exact, the bets are on the sign alone, and 0 counts as positive. That "
        "is why the mean must be strictly below the target left of θ: m + z and m − z are then "
        "not both counted as positive",
        sp.Or(m + z < 0, m - z < 0),
        Range(m, -sp.oo, 0),
    )
    stakes = sp.Rational(betting.FIRST_STAKE) + betting.RESTARTS * sp.Rational(
        betting.RESTART_STAKE
    )
    yield exact(
        "the wealth of θ is one stake from the start, and one from each doubling of the calls. "
        "They sum to {left}, which the threshold's margin for rounding covers",
        stakes,
        "<=",
        1 + sp.Rational(1, 10**12),
    )
    yield cites("θ is ruled out when its wealth reaches 1/α", "G0")
    for risk in RISKS:
        yield exact(
            "play sure bets in the real RootSearch, with 1/α = {right}. It rules out a place once "
            "they have multiplied its wealth by {left}",
            wealth_at_ruling_out(risk),
            ">=",
            1 / risk,
        )
    for risk in RISKS[1:]:
        count = fewest_objections(risk)
        yield exact(
            f"run the real RootSearch on exact signs at α = {{right}}. It rules out a place after "
            f"{count} answers against it at the least. Fair signs would give those with chance "
            "{left}",
            Fraction(1, 2**count),
            "<=",
            risk,
        )
    yield prose("For skewed noise without bounds, the chance is approximate, and is not proved.")
    yield twin(
        inequality(
            "with a mean at the target", sp.Or(m + z < 0, m - z < 0), Range(m, -sp.oo, 0, "(]")
        )
    )
    yield twin(inequality("with a mean up to 1/100", pair, (*bets, Range(m, -sp.oo, 0.01))))
