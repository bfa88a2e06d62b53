"""Why a boundary fit's success is wrong with a chance of at most α."""

import math
import re
from fractions import Fraction

import sympy as sp

from pbaexact import BoundarySearch, HyperplaneSearch, to_fraction
from pbaexact._boundaries import check
from pbaexact._numbers.rational import Rational
from pbaexact._stats import betting
from pbaexact.verification import Range, Steps, cites, exact, identity, inequality, prose, twin
from pbaexact.verification.model import claim_about_success

share, beta = sp.symbols("s β", real=True)
ALPHA = Fraction(1, 20)


def wealth_at_passing(noise: Fraction, risk: float) -> Fraction:
    """Return the exact wealth with which a probe passes, if it hears only what it expects."""
    probe = check.Probe((), 1, risk)
    probes = check.Probes([probe], Rational(noise.numerator, noise.denominator), check.FALSE_ALARM)
    wealth = Fraction(1)
    while not probes.settled:
        probes.ask([0])
        probes.update([0], [1])
        wealth *= betting.side_factor(noise, True)
    return wealth


def announced(search: BoundarySearch | HyperplaneSearch) -> tuple[int, int, list[float]]:
    """Run a truthful search. Return the spots and percent that it names, and its probes' risks."""
    while not search.done:
        base, height = map(to_fraction, search.ask())
        search.tell(height >= Fraction(1, 3) + base * Fraction(2, 7))
    result, probes = search.result(), search.log.strategy.check
    named = re.search(r"([\d,]+) random spots.* (\d+)% of", result.message)
    if not result.success or named is None or probes is None:
        raise RuntimeError(f"a truthful run ended with: {result.message}")
    return int(named[1].replace(",", "")), int(named[2]), [probe.risk for probe in probes.members]


@claim_about_success(
    "G6",
    "the boundary fits",
    "if each flip has a chance of at most 1/2, and the spots are random, then a fit succeeds while "
    "it is off by more than its error on more of the base than it says with a chance of at most α",
)
def spot_check() -> Steps:
    yield prose(
        "Let the fit be off by more than its error on a share s of the base. A spot is a side test "
        "at a uniform base point, at that error above or below the fit as a fair coin decides. So "
        "its claim is false with a chance of at least s/2. The spots are drawn from a hash of the "
        "fit, which is taken as random."
    )
    yield cites("a false side test from 1 reaches a wealth of 1/β with a chance of at most β", "G2")
    for risk in (check.SPOT_RISK, 0.01):
        yield exact(
            f"at noise 49/100 and β = {risk}, the library's probe passes at a wealth of {{left}}",
            wealth_at_passing(Fraction(49, 100), risk),
            ">=",
            1 / sp.Rational(risk),
        )
    passes = betting.spot_pass_chance(share, beta)
    yield identity(
        "so a spot passes with at most the chance that the library takes",
        passes,
        1 - share / 2 + beta * share / 2,
    )
    unit = (Range(share, 0, 1), Range(beta, 0, 1))
    yield inequality(
        "that falls as s grows, so the least wrong s is the worst", passes.diff(share) < 0, unit
    )
    yield cites("all spots must pass, and a run's checks share α from one purse", "G0")
    for search in (
        BoundarySearch(2, noise=0.1, budget=1500, confidence=1 - ALPHA),
        HyperplaneSearch(2, noise=0.1, budget=600, confidence=1 - ALPHA),
    ):
        spots, percent, risks = announced(search)
        # A hyperplane also has probes at its anchors, whose risks are smaller than a spot's.
        each = [
            passes.subs({share: 1 - sp.Rational(percent, 100), beta: sp.Rational(risk)})
            for risk in risks
        ]
        yield exact(
            f"run the real {type(search).__name__}. It names {percent}% of the base, from {spots} "
            "spots. A fit that is off on the rest passes so many with chance {left}; α is {right}",
            math.prod(sorted(each)[-spots:]),
            "<=",
            ALPHA,
        )
    yield twin(identity("without the coin", passes, 1 - share + beta * share))
