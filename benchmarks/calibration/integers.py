"""`bisect_integers` beside `git_bayesect.Bisector`, both stopped at 95%, on the same problems.

`speed_rows` has all the rows that depend on the machine.
"""

import random
import tempfile
from functools import cache
from pathlib import Path
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np
from git_bayesect import Bisector

import pbaexact as pba
from benchmarks.harness import Row, at_least, at_most, seconds, time_ratio
from problems.clock import run_on_clock

CONFIDENCE = 0.95
PEER_MAX_CALLS = 5_000
SETUP_COST = 20


class Problem(NamedTuple):
    """`before` and `after` are the chances of a 1 on the two sides of the change."""

    candidates: int
    before: float
    after: float
    runs: int
    tuned_to: bool = True

    def __str__(self):
        held_out = "" if self.tuned_to else ", not tuned to"
        return f"{self.candidates:,} candidates at {self.before}/{self.after}{held_out}"

    @property
    def noise(self):
        return self.before, round(1 - self.after, 12)

    def oracle(self, run):
        """(root, oracle). Over the runs, the roots spread evenly across all candidates but 0."""
        rng = random.Random(f"{self.candidates} {self.before} {self.after} {run}")
        root = 1 + int((run + rng.random()) * (self.candidates - 1) / self.runs)
        return root, lambda k: rng.random() < (self.after if k >= root else self.before)


PROBLEMS = [
    Problem(128, 0.2, 0.8, runs=1000),
    Problem(1024, 0, 0.3, runs=400),
    Problem(128, 0.1, 0.5, runs=1000),
    Problem(500, 0.15, 0.9, runs=400),
    Problem(64, 0, 0.5, runs=400),
    Problem(2000, 0.01, 0.7, runs=300),
    Problem(300, 0, 1, runs=100),
    Problem(128, 0.02, 0.2, runs=200, tuned_to=False),
    Problem(700, 0.05, 0.6, runs=200, tuned_to=False),
]
FAINT = PROBLEMS[2], PROBLEMS[7]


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


class Runs(NamedTuple):
    calls: list[int]
    distinct: float  # candidates asked, on average
    right: float
    wrong: float

    @property
    def cost(self):
        return fmean(self.calls) + SETUP_COST * self.distinct


@cache
def measure(problem, search, **options):
    calls, distinct, right, wrong = [], 0, 0, 0
    for run in range(problem.runs):
        (root, oracle), asked = problem.oracle(run), set()

        def watched(k, oracle=oracle, asked=asked):
            asked.add(k)
            return oracle(k)

        estimate, count = search(watched, problem.candidates, **options)
        calls.append(count)
        distinct += len(asked)
        right += estimate == root
        wrong += estimate not in (root, None)
    return Runs(calls, *(total / problem.runs for total in (distinct, right, wrong)))


def call_rows(problem):
    peer = measure(problem, peer_search)
    peer_mean = fmean(peer.calls)
    yield Row(f"{problem}: git-bayesect", f"{peer_mean:.1f} calls, {peer.right:.1%} right")
    learned = 1.3 if problem in FAINT else 1.1
    for rates, noise, limit in [("given", problem.noise, 0.8), ("learned", None, learned)]:
        calls, _, right, _ = measure(problem, our_search, noise=noise)
        ratio = fmean(calls) / peer_mean
        residuals = [ours - ratio * theirs for ours, theirs in zip(calls, peer.calls, strict=True)]
        error = stdev(residuals) / peer_mean / problem.runs**0.5
        yield Row(
            f"… ours, rates {rates}",
            f"{ratio:.2f} ± {error:.2f} of its calls, {right:.1%} right",
            f"≤ {limit}, ≥ 97%",
            ratio <= limit and right >= 0.97,
        )


def setup_rows(runs=100):
    for problem in PROBLEMS[:6]:
        ours = measure(problem._replace(runs=runs), our_search, setup_cost=SETUP_COST)
        ratio = ours.cost / measure(problem, peer_search).cost
        yield Row(
            f"Set-up cost {SETUP_COST}, {problem}",
            f"{ratio:.2f} of its cost, {ours.distinct:.1f} set-ups, {ours.right:.0%} right",
            "≤ 0.45",
            ratio <= 0.45,
        )


def _outages(rng):
    """The same at every candidate: a failure is followed by another four times in five."""
    failed = False

    def oracle(k):
        nonlocal failed
        return (failed := rng.random() < (0.8 if failed else 0.05))

    return oracle


def _drifting(rng):
    """The same at every candidate: the rate rises from 0 to 0.9 over 200 calls."""
    calls = iter(range(10**9))
    return lambda k: rng.random() < 0.9 * min(next(calls) / 200, 1)


def misled_rows(runs=100):
    for problem, noise in [
        (Problem(128, 0.02, 0.3, 5 * runs), (0, 0.7)),
        (Problem(128, 0, 0.1, runs), (0, 0.7)),
        (Problem(128, 0, 0.01, runs // 2), None),
    ]:
        calls, _, right, wrong = measure(problem, our_search, noise=noise)
        yield Row(
            f"{problem}, noise={noise}",
            f"{wrong:.0%} wrong, {right:.0%} found, {fmean(calls):,.0f} calls",
            "≤ 5%, ≥ 90%",
            wrong <= 0.05 and right >= 0.9,
        )
    for name, new_oracle, noise, count in [
        ("a coin", lambda rng: lambda k: rng.random() < 0.5, 0.1, runs),
        ("outages", _outages, None, 2 * runs),
        ("a rate that drifts", _drifting, None, runs // 4),
    ]:
        found = [our_search(new_oracle(random.Random(i)), 128, noise=noise) for i in range(count)]
        wrong = fmean(estimate is not None for estimate, _ in found)
        yield Row(
            f"No change among 128, {name}, noise={noise}",
            f"{wrong:.0%} wrong, {fmean(calls for _, calls in found):,.0f} calls",
            "≤ 5%",
            wrong <= 0.05,
        )


def worker_rows(runs=100):
    """On a simulated clock, where a call takes 1 on average."""
    problem, rng = PROBLEMS[1]._replace(runs=runs), random.Random(0)
    alone = fmean(measure(PROBLEMS[1], our_search, noise=None).calls)
    for times, duration, part in [
        ("equal times", lambda answer: 1, 1),
        ("times from 1 to 10", lambda answer: rng.uniform(1, 10) / 5.5, 1 / 2),
    ]:
        for workers, gain in [(8, 4.5), (32, 10)]:
            taken, right = [], 0
            for root, oracle in map(problem.oracle, range(runs)):
                search = pba.IntegerSearch(0, problem.candidates - 1)
                taken.append(run_on_clock(search, oracle, workers, duration))
                right += search.result().success and search.result().x == root
            yield Row(
                f"{workers} workers at 0/0.3, {times}",
                f"{alone / fmean(taken):.1f}× sooner, {right / runs:.0%} right",
                f"≥ {gain * part:g}×",
                alone / fmean(taken) >= gain * part,
            )


def _per_call(search, problem, **options):
    def work():
        return search(problem.oracle(0)[1], problem.candidates, **options)

    _, calls = work()
    return seconds(work) / calls


def speed_rows(candidates=1_000_000):
    problem = Problem(candidates, 0.2, 0.8, runs=1)
    peer = _per_call(peer_search, problem, max_calls=10)
    yield Row("A million candidates: git-bayesect, one call", f"{peer * 1e3:.0f} ms")
    for rates, noise in [("given", 0.2), ("learned", None)]:
        ours = _per_call(our_search, problem, noise=noise)
        yield Row(f"A million candidates: one call, rates {rates}", f"{ours * 1e3:.2f} ms")
        yield at_least(f"A million candidates: speed-up, rates {rates}", peer / ours, 100, "×")

    faint = Problem(candidates, 0.49, 0.51, runs=1)
    late, early = (_per_call(our_search, faint, noise=0.49, maxfev=n) for n in (20_000, 500))
    yield at_most("At 0.49/0.51: a call in 20,000, over one in 500", late / early, 3, "×")

    weights = np.random.default_rng(0).uniform(1, 2, candidates)

    def weighted(saving):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "state.json") if saving else None
            our_search(problem.oracle(0)[1], candidates, prior=weights, checkpoint=path)

    ratio = time_ratio(lambda: weighted(True), lambda: weighted(False), 5)
    yield at_most(
        "A million weights, rates learned: with a checkpoint, over without", ratio, 1.5, "×"
    )


def rows():
    for problem in PROBLEMS:
        yield from call_rows(problem)
    yield from misled_rows()
    yield from setup_rows()
    yield from worker_rows()
    yield from speed_rows()
