"""One small problem for each solver, for the tests that all of them must pass."""

import random
from collections.abc import Callable
from contextlib import contextmanager
from fractions import Fraction
from typing import NamedTuple

import pbaexact as pba

PARENTS = {k: [k - 1] if k else [] for k in range(20)} | {20: [5], 21: [20], 22: [19, 21]}


class Case(NamedTuple):
    """`truth` takes a point, and `value` takes that truth and a uniform draw to an answer."""

    form: type
    solve: Callable
    arguments: tuple
    options: dict
    truth: Callable
    is_right: Callable
    value: Callable = lambda truth, luck: bool(truth) != (luck < 0.05)

    def new(self):
        return self.form(*self.arguments, **self.options)

    def run(self, oracle, **options):
        return self.solve(oracle, *self.arguments, **self.options, **options)

    def answer(self, x, number):
        """It depends on the call's number alone, so that a resumed run meets the same luck."""
        return self.value(self.truth(x), random.Random(number).random())


def holding(root):
    return lambda result: result.interval[0] <= root <= result.interval[1]


def measured(truth, luck):
    return truth + luck / 10 - 0.05


def real(**options):
    third = Fraction(1, 3)
    options = {"xtol": 1e-3, **options}
    return Case(pba.Bisection, pba.bisect, (0, 1), options, lambda x: 3 * x >= 1, holding(third))


def fit(form, solve, **options):
    def is_right(result):
        return abs(result(0.5) - 0.375) < 0.02

    options = {"noise": 0.05, **options}
    return Case(form, solve, (2,), options, lambda x: 4 * x[1] >= 1 + x[0], is_right)


CASES = {
    "bisect": real(noise=0.1),
    "bisect, learning": real(),
    "bisect, fractions": real(noise=0.05, xtol="1e-16"),
    "bisect, exact": real(noise=0.1, backend="exact"),
    "integers": Case(
        pba.IntegerSearch, pba.bisect_integers, (0, 40), {}, lambda k: k >= 13, holding(13)
    ),
    "integers, measured": Case(
        pba.IntegerSearch, pba.bisect_integers, (0, 40), {"measure": True}, lambda k: k >= 13,
        holding(13), measured,
    ),
    "graph": Case(
        pba.GraphSearch, pba.bisect_graph, (PARENTS,), {}, lambda k: k >= 20, lambda r: r.x == 20
    ),
    "find_root": Case(
        pba.RootSearch, pba.find_root, (0, 1), {"maxfev": 80}, lambda x: x - 0.3, holding(0.3),
        measured,
    ),
    "fit_boundary": fit(pba.BoundarySearch, pba.fit_boundary, budget=500),
    "fit_hyperplane": fit(pba.HyperplaneSearch, pba.fit_hyperplane, budget=600, backend="float"),
}  # fmt: skip


def outcome(result):
    """All that two runs must agree on."""
    estimate = (result.x, result.interval) if hasattr(result, "x") else float(result(0.3))
    return estimate, result.status, result.message, result.nfev


@contextmanager
def dask_client(**options):
    import dask
    from distributed import Client, LocalCluster

    settings = {
        # Workers then share one import of Dask. They still inherit nothing from the tests.
        "distributed.worker.multiprocessing-method": "forkserver",
        "distributed.worker.profile.enabled": False,
    }
    quiet = {"dashboard_address": None, "silence_logs": 50}
    with (
        dask.config.set(settings),
        LocalCluster(host="127.0.0.1", **quiet, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


class Numbered:
    """A case's oracle. It raises `error` in place of call number `fail_at`."""

    def __init__(self, case, fail_at=None, error=KeyboardInterrupt):
        self.case, self.fail_at, self.error, self.calls = case, fail_at, error, []

    def __call__(self, x):
        if len(self.calls) == self.fail_at:
            raise self.error
        self.calls.append(x)
        return self.case.answer(x, len(self.calls))
