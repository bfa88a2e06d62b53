"""`find_root` against its peers, on problems with a known root. All of it is seeded."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

import pbaexact as pba
from benchmarks.calibration.roots_problems import AWKWARD, ROUGH, SMOOTH, draw
from benchmarks.harness import Row, at_least, at_most
from benchmarks.peers.roots_peers import noisyopt_bisect, robbins_monro, waeber

# By budget: the runs of the default method, of each cited method, and of each peer.
RUNS = {1000: (200, 20, 100), 10_000: (80, 8, 40)}
SEED = 7_000_000  # clear of the seeds on which the constants were chosen
RESOLUTION = 1e-15  # smaller errors are rounding, and count as this
CITED = ["power-one", "batched", "spatial"]
PEERS = [noisyopt_bisect, waeber, robbins_monro]
TARGETS = {
    "bound": ("RMS error over Cramér–Rao", 1.25),
    "smooth": ("RMS error over the better peer's, smooth problems", 0.5),
    "any": ("the same, other problems", 1.5),
    "width": ("median width over Wald's", 3),
    "jump": ("median error on the jump at 1,000 calls", 1e-9),
}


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


def measure(name, problem, calls):
    """A row for the problem, and its figure for each target that applies to it."""
    many, few, some = RUNS[calls]
    if problem.cramer_rao:  # these have the tightest targets
        many, some = 2 * many, 3 * some
    own = run_method(problem, calls, many, "auto")
    cited = [run_method(problem, calls, few, method) for method in CITED]
    peers = [peer_error(peer, problem, calls, some) for peer in PEERS]
    errors = [rms(runs.errors) for runs in (own, *cited)] + peers
    against_peers = "smooth" if name in SMOOTH else "any"
    figures = {against_peers: errors[0] / min(peers[:2]), "coverage": 100 * own.coverage}
    if problem.cramer_rao:
        least = problem.cramer_rao / math.sqrt(calls)
        figures |= {"bound": errors[0] / least, "width": np.median(own.widths) / (3.92 * least)}
    if (name, calls) == ("jump", 1000):
        figures["jump"] = np.median(own.errors)
    shown = " / ".join(f"{error:.2g}" for error in errors)
    label = f"{name}, {calls:,}"
    return Row(label, f"{shown}; {own.successes:.0%} succeed"), figures, cited


def rows():
    """No target here depends on the machine's speed `T`."""
    figures, covered, runs = defaultdict(list), 0, 0
    yield Row("Problem, calls", f"RMS error: auto / {' / '.join(CITED)} / noisyopt / waeber / RM")
    for name, problem in {**SMOOTH, **ROUGH, **AWKWARD}.items():
        for calls in RUNS:
            row, found, cited = measure(name, problem, calls)
            yield row
            for key, figure in found.items():
                figures[key].append(figure)
            covered += sum(method.coverage * len(method.errors) for method in cited)
            runs += sum(len(method.errors) for method in cited)
    for key, (work, limit) in TARGETS.items():
        yield at_most(f"{work}, at worst", max(figures[key]), limit)
    yield at_least("coverage, at worst", min(figures["coverage"]), 95, "%")
    yield at_least("coverage of the cited methods, pooled", 100 * covered / runs, 95, "%")
