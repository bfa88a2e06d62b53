"""`bisect_integers` beside `git_bayesect.Bisector`, both stopped at 95%, on the same problems."""

import random
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np
from git_bayesect import Bisector

import pbaexact as pba
from benchmarks.harness import Row, at_least, seconds

CONFIDENCE = 0.95
PEER_MAX_CALLS = 5_000


class Problem(NamedTuple):
    """`before` and `after` are the chances of a 1 on the two sides of the change."""

    candidates: int
    before: float
    after: float
    runs: int
    tuned_to: bool

    def __str__(self):
        held_out = "" if self.tuned_to else ", not tuned to"
        return f"{self.candidates:,} candidates at {self.before}/{self.after}{held_out}"

    def oracle(self, run):
        """(root, oracle). Over the runs, the roots spread evenly across all candidates but 0."""
        rng = random.Random(f"{self.candidates} {self.before} {self.after} {run}")
        root = 1 + int((run + rng.random()) * (self.candidates - 1) / self.runs)
        return root, lambda k: rng.random() < (self.after if k >= root else self.before)


PROBLEMS = [
    Problem(128, 0.2, 0.8, runs=1000, tuned_to=True),
    Problem(1024, 0, 0.3, runs=400, tuned_to=True),
    Problem(128, 0.1, 0.5, runs=1000, tuned_to=True),
    Problem(500, 0.15, 0.9, runs=400, tuned_to=False),
    Problem(64, 0, 0.5, runs=400, tuned_to=False),
    Problem(2000, 0.01, 0.7, runs=300, tuned_to=False),
    Problem(300, 0, 1, runs=100, tuned_to=False),
]


def peer_search(oracle, candidates, max_calls=PEER_MAX_CALLS):
    """(estimate, calls). The peer counts from the newest candidate."""
    peer, calls = Bisector(np.ones(candidates)), 0
    while peer.distribution.max() < CONFIDENCE and calls < max_calls:
        index = peer.select()
        peer.record(index, oracle(candidates - 1 - index))
        calls += 1
    return candidates - 1 - int(peer.distribution.argmax()), calls


def our_search(oracle, candidates, **options):
    """(estimate, calls). Only a success has an estimate."""
    result = pba.bisect_integers(oracle, 0, candidates - 1, confidence=CONFIDENCE, **options)
    return result.x if result.success else None, result.nfev


def measure(problem, search, **options):
    """(each run's calls, the share of runs that were right)."""
    calls, right = [], 0
    for run in range(problem.runs):
        root, oracle = problem.oracle(run)
        estimate, count = search(oracle, problem.candidates, **options)
        calls.append(count)
        right += estimate == root
    return calls, right / problem.runs


def call_rows(problem):
    peer_calls, peer_right = measure(problem, peer_search)
    peer_mean = fmean(peer_calls)
    yield Row(f"{problem}: git-bayesect", f"{peer_mean:.1f} calls, {peer_right:.1%} right")
    given = (problem.before, round(1 - problem.after, 12))
    for rates, noise, limit in [("given", given, 0.55), ("learned", None, 0.9)]:
        calls, right = measure(problem, our_search, noise=noise)
        ratio = fmean(calls) / peer_mean
        residuals = [ours - ratio * theirs for ours, theirs in zip(calls, peer_calls, strict=True)]
        error = stdev(residuals) / peer_mean / problem.runs**0.5
        yield Row(
            f"… ours, rates {rates}",
            f"{ratio:.2f} ± {error:.2f} of its calls, {right:.1%} right",
            f"≤ {limit}, ≥ 95%",
            ratio <= limit and right >= 0.95,
        )


def flat_rows(runs=100):
    for rate in (0.05, 0.3, 0.5):
        problem = Problem(128, rate, rate, runs, tuned_to=False)
        results = [our_search(problem.oracle(run)[1], problem.candidates) for run in range(runs)]
        successes = sum(estimate is not None for estimate, _ in results)
        yield Row(
            f"128 candidates, all at {rate}, rates learned",
            f"{successes} of {runs} end in success, {fmean(n for _, n in results):.0f} calls",
        )


def speed_rows():
    problem = Problem(1_000_000, 0.2, 0.8, runs=1, tuned_to=False)

    def per_call(search, **options):
        def work():
            return search(problem.oracle(0)[1], problem.candidates, **options)

        _, calls = work()
        return seconds(work) / calls

    peer = per_call(peer_search, max_calls=10)
    yield Row("A million candidates: git-bayesect, one call", f"{peer * 1e3:.0f} ms")
    for rates, noise in [("given", 0.2), ("learned", None)]:
        ours = per_call(our_search, noise=noise)
        yield Row(f"A million candidates: one call, rates {rates}", f"{ours * 1e3:.2f} ms")
        yield at_least(f"A million candidates: speed-up, rates {rates}", peer / ours, 100, "×")


def rows(T):
    for problem in PROBLEMS:
        yield from call_rows(problem)
    yield from flat_rows()
    yield from speed_rows()
