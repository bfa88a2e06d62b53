"""The calls, successes and wrong successes of `bisect` on each ordinary kind of problem."""

import math
import random
from fractions import Fraction
from statistics import fmean

import mpmath

import pbaexact as pba
from benchmarks.harness import at_most
from problems.bisect import ILL_CONDITIONED, Case, lying, numpy_determinant, seeded_from_x, sharp


def holds(result, root):
    lo, hi = (end if abs(end) == math.inf else pba.to_fraction(end) for end in result.interval)
    return root is not None and lo <= root <= hi


def summary(outcomes):
    """Return the figures of pairs of a result and its true root."""
    outcomes = list(outcomes)
    return {
        "calls": fmean(result.nfev for result, _ in outcomes),
        "successes": fmean(result.success for result, _ in outcomes),
        "wrong successes": fmean(r.success and not holds(r, root) for r, root in outcomes),
        "coverage": fmean(holds(result, root) for result, root in outcomes),
    }


def solved(make_case, rates, runs, **options):
    for seed in range(runs):
        case = make_case(seed)
        oracle = lying(case.predicate, *rates, seed)
        yield pba.bisect(oracle, case.lo, case.hi, **options), case.root


def in_batches(width, runs, **options):
    for seed in range(runs):
        case = sharp(seed)
        oracle = lying(case.predicate, 0.1, 0.1, seed)
        search = pba.Bisection(**options)
        while points := search.ask(width):
            for x in points:
                search.tell(oracle(x), at=x)
        yield search.result(), case.root


def far_out(seed):
    root = Fraction(10 ** random.Random(seed).uniform(-3, 30))
    return Case(lambda x: x >= root, 0, math.inf, root)


def against_an_end(seed):
    root = sharp(seed).root / 10**9
    return Case(lambda x: x >= root, 0, 1, root)


def no_root(seed):
    return Case(lambda x: seed % 2 == 0, 0, 1, None)


def cancelling(seed):
    return Case(lambda x: x >= mpmath.sin(x), -1, 2 + seed, Fraction(0))


def smooth(seed):
    rng = random.Random(seed)
    return Case(lambda x: x + rng.gauss(0, 0.1) >= 0.3, 0, 1, Fraction(0.3))


def repeating(seed):
    case = sharp(seed)
    return case._replace(predicate=seeded_from_x(case.predicate, 0.1, seed))


def problems():
    for noise, runs in (0, 40), (0.02, 100), (0.1, 150), (0.3, 60):
        yield f"noise {noise}, given", solved(sharp, (noise, noise), runs, noise=noise)
        yield f"noise {noise}, learned", solved(sharp, (noise, noise), runs)
    usual = 0.1, 0.1
    yield "rates 0 and 0.6, given", solved(sharp, (0, 0.6), 60, noise=(0, 0.6))
    yield "rates 0 and 0.6, learned", solved(sharp, (0, 0.6), 60)
    yield "noise 0.3, declared as 0.1", solved(sharp, (0.3, 0.3), 60, noise=0.1, xtol=1e-6)
    yield "rates 0.3, declared as a pair of 0.05", solved(sharp, (0.3, 0.3), 20, noise=(0.05, 0.05))
    yield "the exact backend", solved(sharp, usual, 40, noise=0.1, backend="exact")
    for told, name in (0.1, "given"), (None, "learned"):
        long_root = lambda seed: sharp(seed, 1100)  # noqa: E731
        yield f"3 digits, {name}", solved(sharp, usual, 100, noise=told, xtol=1e-3)
        yield f"300 digits, {name}", solved(long_root, usual, 8, noise=told, xtol="1e-300")
        yield f"8 at once, {name}", in_batches(8, 30, noise=told)
        yield f"an infinite range, {name}", solved(far_out, usual, 30, noise=told)
        yield f"a root against an end, {name}", solved(against_an_end, usual, 30, noise=told)
        yield f"no root, {name}", solved(no_root, usual, 30, noise=told)
        yield f"cancellation, {name}", solved(cancelling, usual, 8, noise=told, xtol="1e-100")
        yield f"no sharp change, {name}", solved(smooth, (0, 0), 10, noise=told)
        yield f"lies seeded from x, {name}", solved(repeating, (0, 0), 60, noise=told)
    for kind, make_case in ILL_CONDITIONED.items():
        yield f"{kind}, no lies, learned", solved(make_case, (0, 0), 30)
        yield f"{kind}, noise 0.1, given", solved(make_case, usual, 30, noise=0.1)
    yield "determinants by NumPy, no lies, learned", solved(numpy_determinant, (0, 0), 60)


def figures():
    for name, outcomes in problems():
        yield name, summary(outcomes)


def rows():
    """Count the wrong successes on ill-conditioned oracles, with seeds that no tuning has used."""
    kinds = {**ILL_CONDITIONED, "determinants by NumPy": numpy_determinant}
    oracles = {"no lies": (0, None), "noise 0.1, given": (0.1, 0.1), "noise 0.1": (0.1, None)}
    for kind, make_case in kinds.items():
        for name, (lies, noise) in oracles.items():
            cases = {seed: make_case(seed) for seed in range(40_000, 40_500)}
            figures = summary(
                (pba.bisect(lying(predicate, lies, lies, seed), lo, hi, noise=noise), root)
                for seed, (predicate, lo, hi, root) in cases.items()
            )
            yield at_most(f"{kind}, {name}: wrong successes", figures["wrong successes"], 0.05)
