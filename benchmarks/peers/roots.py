"""`find_root` against other libraries, on noisy functions and on SciPy's own test problems."""

import math
from unittest.mock import patch

import numpy as np
from scipy import optimize
from scipy.optimize._tstutils import get_tests

import pbaexact as pba
from benchmarks.harness import Row, at_most
from problems import roots

SEEDS = range(7_000_000, 7_000_040)
CALLS = 1000


class _Spent(Exception):
    pass


def noisyopt_bisect(f, calls):
    """It has no budget, so it is cut off. Its estimate is then the midpoint that it was testing."""
    import noisyopt

    asked = []

    def counted(x):
        asked.append(x)
        if len(asked) > calls:
            raise _Spent
        return f(x)

    try:
        with np.errstate(all="ignore"):
            averaged = noisyopt.AveragedFunction(counted)
            options = {"type_": "smaller", "force": True}
            root = noisyopt.bisect(averaged, 0, 1, xtol=1e-12, testkwargs=options, ascending=True)
    except _Spent:
        return asked[-1]
    # Its last step extrapolates, and may leave the bracket that it found.
    return root if abs(root - asked[-1]) < 1e-11 else asked[-1]


def waeber(f, calls):
    """It can fail an assertion of its own at an end of the range. Its last query then counts."""
    from pba_waeber2013 import pba_waeber2013

    last = None

    def watched(x):
        nonlocal last
        last = x
        return f(x)

    removed_in_numpy_2 = patch.object(np, "asfarray", lambda a: np.asarray(a, float), create=True)
    try:
        with removed_in_numpy_2, np.errstate(all="ignore"):
            return pba_waeber2013(watched, 0, 1, maxiter=calls, slope=1).x
    except AssertionError:
        return last


def robbins_monro(f, calls):
    """Gain t^(−2/3), and the mean of the iterates. That gain suits a slope near 1."""
    x, total = 0.5, 0.0
    for t in range(1, calls + 1):
        x = min(max(x - f(x) * t ** (-2 / 3), 0.0), 1.0)
        total += x
    return total / calls


def _own(method):
    return lambda f, calls: pba.find_root(f, 0, 1, maxfev=calls, method=method).x


SOLVERS = {
    "find_root": _own("auto"),
    "power-one": _own("power-one"),
    "batched": _own("batched"),
    "spatial": _own("spatial"),
    "noisyopt": noisyopt_bisect,
    "pba-waeber2013": waeber,
    "Robbins–Monro": robbins_monro,
}
KINDS = {
    name: (roots.SMOOTH | roots.ROUGH)[name]
    for name in ("linear", "logistic outcomes", "kink", "cauchy", "jump")
}


def _noisy_rows():
    yield Row(f"RMS error in {CALLS:,} calls, over {len(SEEDS)} runs", " / ".join(SOLVERS))
    for name, kind in KINDS.items():
        errors = []
        for solve in SOLVERS.values():
            misses = [solve(case.f, CALLS) - case.root for case in map(kind, SEEDS)]
            errors.append(math.sqrt(np.mean(np.square(misses))))
        yield Row(name, " / ".join(f"{error:.2g}" for error in errors))
    ratio = roots.against_staircase(60, range(SEEDS.start, SEEDS.start + 300))
    yield at_most("two choices, 60 trials: median error over a staircase's", ratio, 1.2)


def scipy_rows():
    """A problem passes as in SciPy's tests: x is within the tolerance of the root, or f(x) is 0."""
    problems = [*get_tests("original"), *get_tests("aps"), *get_tests("chandrupatla")]
    for xtol in 1e-3, 1e-10:
        passed, poles, calls, brent_calls = 0, 0, [], []
        for problem in problems:

            def f(x, problem=problem):
                return problem["f"](np.float64(x), *problem.get("args", ()))

            result = pba.find_root(f, *problem["bracket"], xtol=xtol, maxfev=500)
            if abs(result.x - problem["root"]) <= xtol * 1.001 or f(result.x) == 0:
                passed += int(result.success)
                poles += int("pole" in result.message)
            calls.append(result.nfev)
            _, brent = optimize.brentq(
                f, *problem["bracket"], xtol=xtol, maxiter=500, full_output=True
            )
            brent_calls.append(brent.function_calls)
        yield Row(
            f"SciPy's problems, xtol={xtol:g}: solved, and located as a pole",
            f"{passed} and {poles}",
            f"{len(problems)} in all",
            passed + poles == len(problems),
        )
        yield Row(
            "the same: mean calls / Brent's", f"{np.mean(calls):.1f} / {np.mean(brent_calls):.1f}"
        )


def rows():
    yield from scipy_rows()
    yield from _noisy_rows()
