"""The time and memory of long runs of `bisect`, and its time over that of its oracle alone.

The floor is the same oracle, called as often, on the shortest numbers of its own library that would
do: at call i of n, with i/n of the digits and a few guard bits.
"""

import decimal
import math
import tempfile
import tracemalloc
from pathlib import Path

import gmpy2
import mpmath

import pbaexact as pba
from benchmarks.harness import at_most, seconds, time_ratio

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
ORACLES = [
    ("x >= mpmath.cos(x)", lambda x: x >= mpmath.cos(x), (0, 1), 1000, in_mpmath, 2),
    ("mpmath.besselj(0, x) <= 0", lambda x: mpmath.besselj(0, x) <= 0, (2, 3), 1000, in_mpmath, 2),
    ("x*x >= 2", lambda x: x * x >= 2, (1, 2), 10_000, in_gmpy2, 3),
    ("x**3 - x >= 1", lambda x: x**3 - x >= 1, (1, 2), 10_000, in_gmpy2, 3),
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


def long_run(digits, **options):
    oracle = pba.noisy(lambda x: 7 * x >= 3, 0.2, rng=0)
    result = pba.bisect(oracle, xtol=f"1e-{digits}", **options)
    assert result.success
    return result


def bytes_per_call(digits):
    """Return the peak of Python's allocations in a run with default settings, for each call."""
    tracemalloc.start()
    try:
        calls = long_run(digits).nfev
        return tracemalloc.get_traced_memory()[1] / calls
    finally:
        tracemalloc.stop()


def long_run_rows(digits):
    given = seconds(lambda: long_run(digits, noise=0.2), 1)
    results = []
    default = seconds(lambda: results.append(long_run(digits)), 1)
    run = f"{digits:,} digits at noise 0.2, {results[0].nfev:,} calls"
    yield at_most(f"{run}: default settings, over `noise` given", default / given, 1.3, "×")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.json")
        results[0].search.save(path)
        opening = seconds(lambda: pba.load(path).result(), 1)
    yield at_most("… opening its checkpoint, over `noise` given", opening / given, 0.2, "×")


def rows():
    yield from long_run_rows(10_000)
    yield at_most("… memory for each call", bytes_per_call(10_000), 300, " bytes")
    for text, predicate, ends, digits, own_number, target in ORACLES:
        ratio = over_the_floor(predicate, ends, digits, own_number)
        yield at_most(f"`{text}`, {digits:,} digits, over its floor", ratio, target, "×")
    # This takes minutes, and so comes last.
    yield from long_run_rows(100_000)
