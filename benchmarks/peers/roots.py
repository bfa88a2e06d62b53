"""Other ways to find a root of a rising, noisy f on [0, 1] in a given number of calls."""

from unittest.mock import patch

import numpy as np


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
