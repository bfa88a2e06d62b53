"""`bisect_graph` on a history with merges, and `measure=True` on a line.

PBAEXACT_HISTORY may name a file with a real history: on each line a commit's number and then its
parents', parents first. Without it, a history of 17,666 commits is generated.
"""

import math
import os
import random
import tracemalloc
from pathlib import Path
from statistics import fmean

import pbaexact as pba
from benchmarks.harness import Row, at_most, seconds

COMMITS = 17_666


def generated_history(size, seed=0):
    """Branches fork from recent commits of the main line, take it in now and then, and merge."""
    rng, parents, main, branches = random.Random(seed), {0: []}, [0], []
    while len(parents) + len(branches) < size or branches:
        node, luck = len(parents), rng.random()
        if branches and (luck < 0.22 or len(parents) + len(branches) >= size):
            parents[node] = [main[-1], branches.pop(rng.randrange(len(branches)))]
            main.append(node)
        elif len(branches) < 12 and luck < 0.5:
            parents[node] = [rng.choice(main[-20:])]
            branches.append(node)
        elif branches and luck < 0.9:
            which = rng.randrange(len(branches))
            parents[node] = [branches[which]] + [main[-1]] * (luck > 0.87)
            branches[which] = node
        else:
            parents[node] = [main[-1]]
            main.append(node)
    return parents


def history():
    """(what it is, each commit's parents)."""
    if not (path := os.environ.get("PBAEXACT_HISTORY")):
        return "A generated history", generated_history(COMMITS)
    lines = (list(map(int, line.split())) for line in Path(path).read_text().splitlines())
    return "A real history", {line[0]: line[1:] for line in lines}


def descendants(parents, culprit):
    """With the culprit. Parents must come first."""
    found = {culprit}
    for node, own in parents.items():
        if not found.isdisjoint(own):
            found.add(node)
    return found


def flaky_bug(parents, run, rate=0.5):
    """(culprit, oracle)."""
    rng = random.Random(f"graph {run}")
    culprit = rng.choice([node for node, own in parents.items() if own])
    broken = descendants(parents, culprit)
    return culprit, lambda node: node in broken and rng.random() < rate


def benchmark_time(rng, root, step, scatter=0, drift=lambda call: 0):
    """A time of about 1 in 2% noise, of which one in twenty is 1.2 to 3 times too long."""
    offsets, calls = {}, []

    def oracle(k):
        calls.append(k)
        offset = offsets.setdefault(k, rng.gauss(0, scatter))
        outlier = rng.uniform(1.2, 3) if rng.random() < 0.05 else 1
        level = 1 + step * (k >= root) + offset + rng.gauss(0, 0.02)
        return level * outlier * (1 + drift(len(calls)))

    return oracle


def history_rows(runs=100):
    name, parents = history()
    calls, line_calls, right = [], [], 0
    for run in range(runs):
        culprit, oracle = flaky_bug(parents, run)
        result = pba.bisect_graph(oracle, parents)
        calls.append(result.nfev)
        right += result.success and result.x == culprit
        rng = random.Random(run)
        root = rng.randrange(1, len(parents))
        oracle = lambda k, rng=rng, root=root: k >= root and rng.random() < 0.5  # noqa: E731
        line_calls.append(pba.bisect_integers(oracle, 0, len(parents) - 1).nfev)
    ratio = fmean(calls) / fmean(line_calls)
    yield Row(
        f"{name} of {len(parents):,} commits at 0/0.5",
        f"{fmean(calls):.1f} calls, {ratio:.2f} of a line's, {right / runs:.1%} right",
        "≤ 1.3, ≥ 97%",
        ratio <= 1.3 and right >= 0.97 * runs,
    )


def _measured(runs, **options):
    """(mean calls, the share of runs that name the root, the share that name any culprit)."""
    results = []
    for run in range(runs):
        rng = random.Random(f"measure {run}")
        root = rng.randrange(1, 300)
        result = pba.bisect_integers(benchmark_time(rng, root, **options), 0, 299, measure=True)
        results.append((result.nfev, result.success and result.x == root, result.success))
    return map(fmean, zip(*results, strict=True))


def measure_rows(runs=200):
    calls, right, _ = _measured(runs, step=0.04)
    yield Row(
        "A 4% step in 2% noise, with 5% outliers, among 300",
        f"{calls:.1f} calls, {right:.1%} right",
        "≤ 65, ≥ 95%",
        calls <= 65 and right >= 0.95,
    )
    for name, options in [
        ("… on a machine that slows by 0.1% a call", {"drift": lambda call: call / 1000}),
        ("… on one that swings by 5%", {"drift": lambda call: math.sin(call / 15) / 20}),
    ]:
        calls, right, _ = _measured(runs // 4, step=0.04, **options)
        yield Row(name, f"{calls:.1f} calls, {right:.1%} right")
    for name, scatter, limit in [
        ("No step", 0, 0.05),
        ("No step, builds scatter by 2%", 0.02, 0.1),
    ]:
        calls, _, named = _measured(runs // 4, step=0, scatter=scatter)
        measured = f"a culprit in {named:.1%}, {calls:.0f} calls"
        yield Row(name, measured, f"≤ {limit:.0%}", named <= limit)


def _cost_of_a_call(parents):
    """(seconds, peak bytes), with the reading of the graph included."""

    def work():
        return pba.bisect_graph(flaky_bug(parents, 0)[1], parents, maxfev=60).nfev

    tracemalloc.start()
    calls, (_, peak) = work(), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return seconds(work, 2) / calls, peak


def speed_rows(commits=COMMITS):
    name, parents = history()
    yield at_most(f"{name}: one call", _cost_of_a_call(parents)[0], 0.05, " s")
    small, large = (_cost_of_a_call(generated_history(n)) for n in (commits, 10 * commits))
    yield at_most("Ten times the commits: time of a call", large[0] / small[0], 15, "×")
    yield at_most("Ten times the commits: peak memory", large[1] / small[1], 15, "×")


def rows():
    yield from history_rows()
    yield from measure_rows()
    yield from speed_rows()
