"""`bisect` to many digits, against the cost of its oracle alone; and its calls.

The floor is the same oracle, called as often, on the shortest numbers of its own library that
would do: at call i of n, with i/n of the digits and a few guard bits.
"""

import decimal
import math
import random
from fractions import Fraction
from statistics import fmean

import gmpy2
import mpmath

import pbaexact as pba
from benchmarks.harness import Row, at_most, time_ratio

GUARD_BITS, STEP_BITS = 16, 64


def in_mpmath(root, bits):
    mpmath.mp.prec = bits
    return root.to_mpf(bits)


def in_gmpy2(root, bits):
    gmpy2.get_context().precision = bits
    return gmpy2.mpfr(gmpy2.mpq(root))


def in_decimal(root, bits):
    decimal.getcontext().prec = math.ceil(bits * math.log10(2))
    return as_decimal(root)


def as_decimal(x):
    return x if isinstance(x, decimal.Decimal) else decimal.Decimal(x.numerator) / x.denominator


# (oracle, predicate, range, digits, the oracle's own numbers, target)
TUNED = [
    ("x >= mpmath.cos(x)", lambda x: x >= mpmath.cos(x), (0, 1), 1000, in_mpmath, 2),
    ("mpmath.besselj(0, x) <= 0", lambda x: mpmath.besselj(0, x) <= 0, (2, 3), 1000, in_mpmath, 2),
    ("x*x >= 2", lambda x: x * x >= 2, (1, 2), 10_000, in_gmpy2, 3),
    ("x**3 - x >= 1", lambda x: x**3 - x >= 1, (1, 2), 10_000, in_gmpy2, 3),
]
# Written after the last tuning.
HELD_OUT = [
    ("x * mpmath.exp(x) >= 1", lambda x: x * mpmath.exp(x) >= 1, (0, 1), 1000, in_mpmath, 2),
    ("gmpy2.erf(x) >= 0.5", lambda x: gmpy2.erf(x) >= 0.5, (0, 1), 1000, in_gmpy2, 2),
    ("a Decimal's ln() >= 1", lambda x: as_decimal(x).ln() >= 1, (2, 3), 300, in_decimal, 2),
]


def over_the_floor(predicate, ends, digits, own_number):
    def solve():
        oracle = pba.noisy(predicate, 0.1, rng=0)
        return pba.bisect(oracle, *ends, noise=0.1, xtol=f"1e-{digits}")

    result = solve()
    assert result.success
    lengths = range(STEP_BITS, math.ceil(digits * math.log2(10)) + STEP_BITS, STEP_BITS)
    with mpmath.workprec(53), gmpy2.context(), decimal.localcontext():
        numbers = [(bits, own_number(result.x, bits + GUARD_BITS)) for bits in lengths]

    def floor():
        oracle, one, done = pba.noisy(predicate, 0.1, rng=0), pba.to_fraction(1), 0
        with mpmath.workprec(53), gmpy2.context(), decimal.localcontext():
            for index, (bits, x) in enumerate(numbers, 1):
                own_number(one, bits + GUARD_BITS)  # sets the precision
                for _ in range(done, done := result.nfev * index // len(numbers)):
                    oracle(x)

    return time_ratio(solve, floor, 3)


def speed_rows():
    for problems, mark in (TUNED, ""), (HELD_OUT, " †"):
        for text, predicate, ends, digits, own_number, target in problems:
            ratio = over_the_floor(predicate, ends, digits, own_number)
            yield at_most(f"`{text}`, {digits:,} digits{mark}", ratio, target, "×")


def mean_calls(true_noise, told, runs, digits=None):
    """And the share of runs that succeed and are right."""
    calls, right = [], 0
    for seed in range(5_000, 5_000 + runs):
        root = Fraction(random.Random(seed).getrandbits(2000), 2**2000)
        oracle = pba.noisy(lambda x, root=root: x >= root, true_noise, rng=seed)
        result = pba.bisect(oracle, noise=told, xtol=digits and f"1e-{digits}")
        calls.append(result.nfev)
        right += result.success and result.interval[0] <= root <= result.interval[1]
    return fmean(calls), right / runs


def call_rows():
    capacity = math.log(2) + 0.1 * math.log(0.1) + 0.9 * math.log(0.9)
    for digits, runs in (100, 100), (1000, 10):
        needed = (digits * math.log(10) - math.log(2)) / capacity
        calls, _ = mean_calls(0.1, 0.1, runs, digits)
        yield at_most(f"{digits:,} digits: calls over capacity's", calls / needed, 1.2, "×")
    for digits, runs, limit in (None, 300, 1.3), (300, 20, 1.1):
        for noise in (0.02, 0.1, 0.2, 0.3):
            given, _ = mean_calls(noise, noise, runs, digits)
            learned, right = mean_calls(noise, None, runs, digits)
            yield Row(
                f"noise {noise} learned, {digits or 12} digits: over {given:,.0f} calls if told",
                f"{learned / given:.2f}×, {right:.1%} right",
                f"≤ {limit}×",
                learned / given <= limit,
            )
    oracles = (pba.noisy(lambda x: x >= 1e23, 0.1, rng=seed) for seed in range(200))
    most = max(pba.bisect(oracle, 0, math.inf, noise=0.1).nfev for oracle in oracles)
    yield at_most("a root at 1e23 in (0, ∞): most calls in 200 runs", most, 299)


def rows():
    yield from speed_rows()
    yield from call_rows()
