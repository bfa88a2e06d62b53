"""`bisect_integers` beside `git_bayesect.Bisector`, both stopped at 95%, on the same problems."""

from functools import partial
from statistics import fmean
from typing import NamedTuple

import numpy as np
from git_bayesect import Bisector

import pbaexact as pba
from benchmarks.harness import Row, seconds
from problems.changepoint import flaky, spread_root

CONFIDENCE = 0.95
SETUP_COST = 20
RUNS = 100
# Each problem has its candidates, and the chances of a failure before the change and after it.
PROBLEMS = [(300, 0, 1), (500, 0.15, 0.9), (128, 0.2, 0.8), (1024, 0, 0.3), (128, 0.1, 0.5)]


def peer_search(oracle, candidates, max_calls=5000):
    """Return the estimate and the candidates asked. The peer counts from the newest candidate."""
    peer, asked = Bisector(np.ones(candidates)), []
    while peer.distribution.max() < CONFIDENCE and len(asked) < max_calls:
        index = peer.select()
        asked.append(candidates - 1 - index)
        peer.record(index, oracle(asked[-1]))
    return candidates - 1 - int(peer.distribution.argmax()), asked


def our_search(oracle, candidates, **options):
    """Return the same as `peer_search`. Only a success has an estimate."""
    result = pba.bisect_integers(oracle, 0, candidates - 1, confidence=CONFIDENCE, **options)
    return result.x if result.success else None, [k for k, _ in result.search.answers]


class Means(NamedTuple):
    calls: float
    cost: float
    right: float


def means(search, candidates, before, after):
    runs = []
    for run in range(RUNS):
        root = spread_root(candidates, run, RUNS)
        estimate, asked = search(flaky(root, before, after, f"peer {run}"), candidates)
        runs.append((len(asked), len(asked) + SETUP_COST * len(set(asked)), estimate == root))
    return Means(*map(fmean, zip(*runs, strict=True)))


def seconds_per_call(search, candidates):
    def work():
        return search(flaky(candidates // 3, 0.2, 0.8), candidates)

    return seconds(work) / len(work()[1])


def rows():
    for problem in PROBLEMS:
        candidates, before, after = problem
        peer = means(peer_search, *problem)
        name = f"{candidates:,} candidates at {before}/{after}"
        yield Row(f"{name}: git-bayesect", f"{peer.calls:.1f} calls, {peer.right:.0%} right")
        for rates, noise in ("given", (before, round(1 - after, 12))), ("learned", None):
            ours = means(partial(our_search, noise=noise), *problem)
            ratio = ours.calls / peer.calls
            yield Row(f"… ours, rates {rates}", f"{ratio:.2f} of its calls, {ours.right:.0%} right")
        ours = means(partial(our_search, setup_cost=SETUP_COST), *problem)
        ratio = ours.cost / peer.cost
        yield Row(
            f"… ours, set-up cost {SETUP_COST}", f"{ratio:.2f} of its cost, {ours.right:.0%} right"
        )
    peer_time = seconds_per_call(partial(peer_search, max_calls=10), 10**6)
    our_time = seconds_per_call(our_search, 10**6)
    yield Row("A call among a million candidates", f"{peer_time / our_time:,.0f} times as fast")
