"""`Search` and `simulate`, against the textbook algorithm and pba-waeber2013."""

import subprocess
import sys
from fractions import Fraction
from pathlib import Path
from unittest.mock import patch

import gmpy2
import mpmath
import numpy as np

import pbaexact as pba
from benchmarks.harness import Row, at_least, at_most, seconds, textbook_seconds, time_ratio
from problems.textbook import Textbook

THIRD = Fraction(1, 3)


def third(noise, root=THIRD, rng=0):
    return pba.noisy(lambda x: x >= root, noise, rng=rng)


def drive(search, oracle, count):
    for _ in range(count):
        search.tell(oracle(search.ask()))


def stepping(noise, count, backend="exact", root=THIRD):
    return lambda: drive(pba.Search(noise=noise, backend=backend), third(noise, root), count)


def fresh_python(code):
    """What `code` prints in a new process, as a number."""
    return float(
        subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[2])
    )


def peak_megabytes(work):
    report = "next(int(l.split()[1]) for l in open('/proc/self/status') if 'VmHWM' in l) / 1024"
    return fresh_python(f"from benchmarks.speed.search import *; {work}; print({report})")


def float_speedup():
    """Per answer, over 60 answers, which floats always resolve. No oracle is timed."""
    from pba_waeber2013 import PosteriorDist

    runs = [list(pba.simulate(THIRD, 0.1, 60, rng=seed).answers) for seed in range(200)]

    def ours():
        for answers in runs:
            search = pba.Search(noise=0.1, backend="float")
            for answer in answers:
                search.ask()
                search.tell(answer)

    def theirs():
        for answers in runs:
            posterior = PosteriorDist.empty((0, 1), 60)
            for answer in answers:
                posterior.update(*posterior.median(), 2 * answer - 1, 0.9, 1)

    with patch.object(np, "asfarray", lambda a: np.asarray(a, float), create=True):
        return time_ratio(theirs, ours)


def over_bare_loop(count):
    """Stepping, over a loop that scales three numbers as long and compares two."""

    def bare():
        # At noise 0.1 the query's two integers gain a factor of 9 an answer, and its width 5.
        x, width, bottom = map(gmpy2.mpz, (1, 1, 2))
        for _ in range(count):
            x, width, bottom = x * 9, width * 5, bottom * 9
            _ = x >= bottom

    return time_ratio(stepping(0.1, count), bare, 3)


def in_multiplications(count):
    """`simulate`, over one multiplication of its estimate's numerator and denominator."""
    top, bottom = map(gmpy2.mpz, pba.simulate(THIRD, 0.1, count, rng=0).x.as_integer_ratio())
    return time_ratio(lambda: pba.simulate(THIRD, 0.1, count, rng=0), lambda: top * bottom, 5)


def over_mpfr(oracle, bits=33_220):
    """An oracle on a binary fraction of 10,000 digits, over the same on an `mpfr`."""
    with gmpy2.context(precision=bits):
        rounded = gmpy2.cbrt(gmpy2.mpfr(3))
        exact = pba.to_fraction(rounded)
        return time_ratio(
            lambda: [oracle(exact) for _ in range(500)],
            lambda: [oracle(rounded) for _ in range(500)],
        )


def floor_rows():
    yield at_most("exact steps, 100,000 answers, over a bare loop", over_bare_loop(10**5), 2.5, "×")
    yield at_most(
        "`simulate`, 1,000,000 answers, in multiplications", in_multiplications(10**6), 60
    )
    for name, oracle in [
        ("x*x >= 2", lambda x: x * x >= 2),
        ("x**3 - x >= 1", lambda x: x**3 - x >= 1),
    ]:
        yield Row(f"`{name}` at 10,000 digits, over `mpfr`", f"{over_mpfr(oracle):.2f}×")


def rows():
    T = textbook_seconds()
    short = seconds(stepping(0.1, 1000), 30)
    yield at_least("exact `ask`/`tell`, 1,000 answers: faster than T by", T / short, 400, "×")
    with mpmath.workdps(200):
        noise, root = mpmath.mpf(1) / 10, mpmath.mpf(1) / 3
        rounded = seconds(lambda: drive(Textbook(noise, number=mpmath.mpf), third(0.1, root), 1000))
    yield at_least("… and than the textbook in mpmath at 200 digits", rounded / short, 100, "×")
    yield at_most("the same, 100,000 answers", seconds(stepping(0.1, 100_000)) / T, 1.5, " T")
    yield at_most("… peak memory", peak_megabytes("stepping(0.1, 100_000)()"), 150, " MB")
    yield at_most(
        "the same, 10,000 answers at noise 0.49", seconds(stepping(0.49, 10_000)) / T, 4, " T"
    )
    with mpmath.workdps(2000):
        growing = seconds(stepping(0.1, 10_000, "mpmath", mpmath.mpf(1) / 3))
    yield at_most("mpmath `ask`/`tell`, 10,000 answers", growing / T, 0.25, " T")
    yield at_least("float `ask`/`tell`: faster than pba-waeber2013 by", float_speedup(), 4, "×")

    for name, work in simulating(10**6).items():
        million = seconds(work)
        yield at_most(f"exact `{name}`, 1,000,000 answers", million / T, 0.6, " T")
        yield at_most("… peak memory", peak_megabytes(f"simulating(10**6)['{name}']()"), 250, " MB")
        longer = seconds(simulating(10**7)[name], 1)
        yield at_most("… ten times the answers, in time", longer / million, 15, "×")

    yield from floor_rows()

    timed_import = (
        "import time; t = time.perf_counter; s = t(); from pbaexact import bisect; print(t() - s)"
    )
    yield at_most(
        "`import pbaexact`, and loading `bisect`",
        min(fresh_python(timed_import) for _ in range(5)),
        0.25,
        " s",
    )


def simulating(n):
    answers = list(pba.simulate(THIRD, 0.1, n, rng=0).answers)
    return {
        "simulate": lambda: pba.simulate(THIRD, 0.1, n, rng=0),
        "replay": lambda: pba.Search.replay(answers, noise=0.1).ask(),
    }
