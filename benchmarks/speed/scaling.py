"""Every public function and command at a small size, a large one and ten times that.

The inputs are used by no other benchmark: other noises, ranges and priors, and roots at an end.
Times are in thousandths of T.
"""

import pickle
import subprocess
import sys
import tempfile
from collections import deque
from fractions import Fraction
from functools import cache, partial
from pathlib import Path

import numpy as np

import pbaexact as pba
from benchmarks.harness import Row, seconds, textbook_seconds
from benchmarks.speed.core import drive

ROOT = Fraction(5, 7)
HISTOGRAM = ([-3, 0, 0.5, 8], [1, 7, 2])


def oracle(noise, root=ROOT):
    top, bottom = root.as_integer_ratio()
    return pba.noisy(lambda x: x * bottom >= top, noise, rng=4)


@cache
def answers(noise, n, root=ROOT):
    return pba.simulate(root, noise, n, rng=4).answers


def loaded(n, noise=0.15, backend="exact"):
    return pba.Search.replay(answers(noise, n), -3, 8, noise=noise, backend=backend)


def stepping(noise, root=ROOT, lo=0, hi=1, **options):
    return lambda n: (
        lambda: drive(pba.Search(lo, hi, noise=noise, **options), oracle(noise, root), n)
    )


def on_search(use, **options):
    """Each timing starts from a search that was just loaded."""
    return lambda n: (loaded(n, **options), lambda: use(loaded(n, **options)))[1]


def undoing(search):
    for _ in range(min(1000, len(search.answers))):
        search.undo()
        search.ask()


def going_on(search):
    for answer in answers(0.15, 1000):
        search.ask()
        search.tell(answer)


def command(*words):
    subprocess.run(
        [sys.executable, "-m", "pbaexact", *map(str, words)], capture_output=True, check=True
    )


def search_cases(folder):
    small, middle, large = (100, 1000, 10_000), (100, 10_000, 100_000), (100, 100_000, 10**6)
    yield "exact `ask`/`tell`, noise 1e-6", middle, stepping(1e-6)
    yield "exact, the float 1/3", small, stepping(1 / 3)
    yield "exact, noise 0.45", small, stepping(0.45)
    yield "exact, root at an end", middle, stepping(0.15, Fraction(1))
    yield "exact, root on a query", middle, stepping(0.15, Fraction(1, 2))
    yield "exact, histogram prior", middle, stepping(0.15, lo=-3, hi=8, prior=HISTOGRAM)
    yield "mpmath `ask`/`tell`, noise 0.15", middle, stepping(0.15, backend="mpmath")
    yield "mpmath, the float 1/3", small, stepping(1 / 3, backend="mpmath")
    yield "mpmath, log prior", small, stepping(0.15, lo=1e-9, hi=1e9, backend="mpmath", prior="log")
    yield "`Mpmath(100)`, noise 0.45", small, stepping(0.45, backend=pba.Mpmath(100))
    yield "float `ask`/`tell`, noise 0.49", middle, stepping(0.49, backend="float")
    for noise, root in [(0, ROOT), (1e-6, ROOT), (0.45, 0), (1 / 3, "1/2")]:
        yield (
            f"`simulate`, noise {noise:.3g}, root {root}",
            large,
            (lambda n, noise=noise, root=root: partial(pba.simulate, root, noise, n, rng=4)),
        )
    path = folder / "search.json"
    uses = {
        "`ask`": (large, lambda search: search.ask()),
        "1,000 more answers": (large, going_on),
        "1,000 `undo`s": (large, undoing),
        "`interval`": (large, lambda search: search.interval()),
        "`cdf` and `pdf`": (large, lambda s: (s.posterior.cdf(4), s.posterior.pdf(4))),
        "`quantile`": (large, lambda search: search.posterior.quantile(0.01)),
        "`mean`": (small, lambda search: search.posterior.mean()),
        "`pieces`": (small, lambda search: deque(search.posterior.pieces(), 0)),
        "`save`, `load`, pickle": (large, lambda s: pickle.dumps(s.save(path) or s.load(path))),
        "`str` and `digits`": (
            large,
            lambda s: (str(s.ask()), pba.digits(s.ask(), len(s.answers) // 9)),
        ),
    }
    for backend in ("exact", "mpmath"):
        for name, (sizes, use) in uses.items():
            if backend == "exact" or "`str`" not in name:
                yield f"{backend}, after `replay`: {name}", sizes, on_search(use, backend=backend)
    for name in ("1,000 `undo`s", "`interval`", "`cdf` and `pdf`", "`mean`", "`pieces`"):
        yield (
            f"float, noise 0.48, after `replay`: {name}",
            (100, 2000, 20_000),
            on_search(uses[name][1], noise=0.48, backend="float"),
        )
    yield (
        "exact, noise 0.45, after `replay`: `interval`",
        middle,
        on_search(uses["`interval`"][1], noise=0.45),
    )


def solver_cases(folder):
    def checkpointed(digits):
        (folder / "run.json").unlink(missing_ok=True)
        pba.bisect(
            oracle(0.15), -3, 8, noise=0.15, xtol=f"1e-{digits}", checkpoint=folder / "run.json"
        )

    def rooted(n):
        rng = np.random.default_rng(4)
        pba.find_root(lambda x: np.tanh(x - 2) + rng.laplace(), -3, 8, maxfev=n)

    def integers(bits):
        pba.bisect_integers(pba.noisy(lambda k: k >= 2**bits // 7, 0.15, rng=4), 0, 2**bits)

    def tilted(x):
        return 7 * x[-1] >= 2 + x[0] - x[1]

    def fitting(fit, **options):
        return lambda n: partial(
            fit, pba.noisy(tilted, 0.15, rng=4), 3, noise=0.15, budget=n, **options
        )

    def sized(work):
        return lambda n: partial(work, n)

    def studying(**options):
        return lambda n: partial(pba.study, "uniform", 0.15, n, rng=4, **options)

    def by_hand(n):
        loaded(n).save(folder / "hand.json")
        return lambda: [
            command(
                *words,
            )
            for words in (("tell", folder / "hand.json", 1), ("status", folder / "hand.json"))
        ]

    thousands, myriads = (1000, 10_000, 100_000), (1000, 100_000, 10**6)
    yield "`bisect` with a checkpoint (digits)", (10, 1000, 10_000), sized(checkpointed)
    yield "`bisect_integers` (bits of range)", (6, 30, 300), sized(integers)
    yield "`find_root`", myriads, sized(rooted)
    yield "`fit_boundary`", myriads, fitting(pba.fit_boundary, smoothness=2)
    yield "`fit_hyperplane`", thousands, fitting(pba.fit_hyperplane)
    yield "`study`", thousands, studying()
    yield "`study`, true noise 0.4", thousands, studying(true_noise=0.4)
    yield "`study`, float", thousands, studying(backend="float")
    yield "`study`, majority", thousands, studying(method="majority")
    yield "`study`, grid", (100, 1000, 10_000), studying(method="grid")
    yield "`expected_error`", (6, 16, 19), lambda n: partial(pba.expected_error, 1, 0.45, n)
    yield (
        "`estimate_error`",
        (30, 300, 3000),
        lambda n: partial(pba.estimate_error, 0, 0.15, n, rng=4),
    )
    yield "`dynamics`", myriads, on_search(lambda search: pba.dynamics(search, 4, 5))
    yield "`pbaexact simulate`", myriads, sized(partial(command, "simulate", "--noise", 0.15, "-n"))
    yield "`pbaexact study`", thousands, sized(partial(command, "study", "--noise", 0.15, "-n"))
    yield "`pbaexact tell` and `status`", myriads, by_hand
    yield (
        "`pbaexact run` over `test` (bits of range)",
        (3, 6, 60),
        lambda bits: partial(
            command, "run", "--lo", 0, "--hi", 2**bits, "--integers", "--", "test", "{}", "-lt", 5
        ),
    )


def rows():
    T = textbook_seconds()
    with tempfile.TemporaryDirectory() as name:
        for work, sizes, prepare in [*search_cases(Path(name)), *solver_cases(Path(name))]:
            times = [seconds(prepare(size), 3 if size == sizes[0] else 1) for size in sizes]
            shown = " / ".join(f"{float(f'{1000 * time / T:.2g}'):,g}" for time in times)
            yield Row(f"{work}: {' / '.join(f'{size:,}' for size in sizes)}", shown)
