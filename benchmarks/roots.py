"""`find_root` against its peers, on problems with a known root. All but the overhead is seeded."""

import math
from typing import NamedTuple

import numpy as np

import pbaexact as pba
from benchmarks.harness import Row, at_least, at_most, time_ratio
from benchmarks.roots_peers import noisyopt_bisect, robbins_monro, waeber
from benchmarks.roots_problems import HELD_OUT, ROUGH, SMOOTH, draw

# By budget: the runs of the default method, of each cited method, and of each peer.
RUNS = {1000: (400, 50, 100), 10_000: (150, 12, 40)}
SEED = 7_000_000  # clear of the seeds on which the constants were chosen
RESOLUTION = 1e-15  # smaller errors are rounding, and count as this


class Runs(NamedTuple):
    errors: np.ndarray
    widths: np.ndarray
    coverage: float
    successes: float


def rms(errors):
    return max(math.sqrt(np.mean(np.square(errors))), RESOLUTION)


def run_method(problem, calls, runs, method):
    records = []
    for seed in range(SEED, SEED + runs):
        root, f = draw(problem, seed)
        result = pba.find_root(f, 0, 1, maxfev=calls, method=method)
        left, right = result.interval
        records.append((abs(result.x - root), right - left, left <= root <= right, result.success))
    errors, widths, covered, succeeded = np.array(records).T
    return Runs(errors, widths, covered.mean(), succeeded.mean())


def peer_error(peer, problem, calls, runs):
    cases = (draw(problem, seed) for seed in range(SEED, SEED + runs))
    return rms([peer(f, calls) - root for root, f in cases])


def problem_rows(name, problem, calls):
    many, few, some = RUNS[calls]
    if problem.cramer_rao:  # these have the tightest targets
        many, some = 2 * many, 3 * some
    label = f"{name}{' (held out)' * (name in HELD_OUT)}, {calls:,} calls"
    own = run_method(problem, calls, many, "auto")
    cited = {m: run_method(problem, calls, few, m) for m in ("power-one", "batched")}
    peers = {"noisyopt": noisyopt_bisect, "pba-waeber2013": waeber, "Robbins–Monro": robbins_monro}
    errors = {
        "find_root": rms(own.errors),
        **{method: rms(runs.errors) for method, runs in cited.items()},
        **{key: peer_error(peer, problem, calls, some) for key, peer in peers.items()},
    }
    yield Row(f"{label}: RMS error", ", ".join(f"{key} {e:.2g}" for key, e in errors.items()))

    against_peers = errors["find_root"] / min(errors["noisyopt"], errors["pba-waeber2013"])
    limit = 0.5 if name in SMOOTH else 1.5
    yield at_most(f"{label}: RMS error / the better peer's", against_peers, limit)
    if problem.cramer_rao:
        least = problem.cramer_rao / math.sqrt(calls)
        yield at_most(f"{label}: RMS error / Cramér–Rao", errors["find_root"] / least, 1.25)
        yield at_most(f"{label}: median width / Wald", np.median(own.widths) / (3.92 * least), 3)
    if (name, calls) == ("jump", 1000):
        yield at_most(f"{label}: median error", np.median(own.errors), 1e-9)
    yield at_least(f"{label}: coverage", 100 * own.coverage, 95, "%")
    yield Row(
        f"{label}: success; coverage of power-one, batched",
        f"{own.successes:.1%}; " + ", ".join(f"{runs.coverage:.0%}" for runs in cited.values()),
    )


def overhead_row(calls):
    rng = np.random.default_rng(0)
    f = lambda x: x + rng.normal()  # noqa: E731
    searches = 100_000 // calls

    def bare():
        for _ in range(searches * calls):
            f(0.5)

    def solved():
        for _ in range(searches):
            pba.find_root(f, -1, 1, maxfev=calls)

    ratio = time_ratio(solved, bare) - 1
    return at_most(f"overhead per call / cost of x + rng.normal(), {calls:,} calls", ratio, 10)


def rows(T):
    """No target here depends on the machine's speed `T`."""
    for name, problem in {**SMOOTH, **ROUGH, **HELD_OUT}.items():
        for calls in RUNS:
            yield from problem_rows(name, problem, calls)
    for calls in RUNS:
        yield overhead_row(calls)
