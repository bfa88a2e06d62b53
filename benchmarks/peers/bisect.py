"""`bisect` with default settings, against what a user of mpmath would write instead.

Without noise that is `mpmath.findroot(solver="bisect")`. With noise it is bisection at the full
precision, which votes at each midpoint until one answer leads enough for 95% of runs to be right.
"""

import math

import mpmath

import pbaexact as pba
from benchmarks.harness import Row, at_least, time_ratio

NOISE = 0.1
# Each function rises through 0 in its range.
FUNCTIONS = {
    "x − cos x": (lambda x: x - mpmath.cos(x), 0, 1),
    "x·exp x − 1": (lambda x: x * mpmath.exp(x) - 1, 0, 1),
    "erf x − 1/2": (lambda x: 2 * mpmath.erf(x) - 1, 0, 1),
    "−J₀(x)": (lambda x: -mpmath.besselj(0, x), 2, 3),
}
# These are the least speed-ups that are aimed at, by noise and digits. The others have no target.
TARGETS = {(0, 300): 0, (0, 1000): 1, (NOISE, 300): 0, (NOISE, 1000): 3, (0, 3000): 2}


def oracle_of(function, noise):
    def predicate(x):
        return function(x) >= 0

    return pba.noisy(predicate, noise, rng=0) if noise else predicate


def by_pbaexact(function, lo, hi, noise, digits):
    result = pba.bisect(oracle_of(function, noise), lo, hi, xtol=f"1e-{digits}")
    assert result.success
    return result.x


def by_findroot(function, lo, hi, noise, digits):
    with mpmath.workdps(digits):
        tolerance = mpmath.mpf(10) ** -digits
        return mpmath.findroot(
            function, (lo, hi), solver="bisect", tol=tolerance, maxsteps=4 * digits, verify=False
        )


def by_voting(function, lo, hi, noise, digits):
    oracle = oracle_of(function, noise)
    halvings = math.ceil(digits * math.log2(10))
    needed_lead = math.ceil(math.log(halvings / 0.05) / math.log((1 - noise) / noise))
    with mpmath.workdps(digits + 5):
        lo, hi = mpmath.mpf(lo), mpmath.mpf(hi)
        for _ in range(halvings):
            middle = (lo + hi) / 2
            lead = 0
            while abs(lead) < needed_lead:
                lead += 1 if oracle(middle) else -1
            lo, hi = (lo, middle) if lead > 0 else (middle, hi)
        return lo


def speed_up(peer, *problem):
    """Return the peer's time over ours, after checking that both find the same root."""
    digits = problem[-1]
    roots = {}

    def timed(method):
        return lambda: roots.update({method: pba.to_fraction(method(*problem))})

    ratio = time_ratio(timed(peer), timed(by_pbaexact), 1 if digits > 1000 else 2)
    assert abs(roots[peer] - roots[by_pbaexact]) * 10**digits < 10
    return ratio


def rows():
    for (noise, digits), target in TARGETS.items():
        peer, name = (by_voting, f"voting, noise {noise}") if noise else (by_findroot, "findroot")
        for text, (function, lo, hi) in FUNCTIONS.items():
            ratio = speed_up(peer, function, lo, hi, noise, digits)
            work = f"{text}, {digits:,} digits: times faster than {name}"
            yield at_least(work, ratio, target, "×") if target else Row(work, f"{ratio:.3g}×")
