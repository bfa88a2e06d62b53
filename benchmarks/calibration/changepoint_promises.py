"""The figures of `bisect_graph` and `measure=True` that need many runs, or a real history.

PBAEXACT_HISTORY may name a file with a real history: on each line a commit's number and then its
parents', parents first. Without it, a history of 17,666 commits is generated.
"""

import os
from functools import partial
from pathlib import Path

import pbaexact as pba
from benchmarks.calibration.changepoint import on_a_line, summary
from benchmarks.harness import Row
from problems import changepoint as problems


def row(work, runs, least_right=0, most_wrong=0.05):
    calls, right, wrong = summary(runs).values()
    measured = f"{calls:.0f} calls, {right:.1%} right, {wrong:.1%} wrong, in {len(runs)} runs"
    target = f"≥ {least_right:.0%} right, ≤ {most_wrong:.0%} wrong"
    return Row(work, measured, target, right >= least_right and wrong <= most_wrong)


def history():
    """Return what the history is, and each commit's parents."""
    if not (path := os.environ.get("PBAEXACT_HISTORY")):
        return "A generated history", problems.generated_history(17_666)
    lines = (list(map(int, line.split())) for line in Path(path).read_text().splitlines())
    return "A real history", {line[0]: line[1:] for line in lines}


def graph_rows():
    name, parents = history()
    bugs = (problems.flaky_bug(parents, run) for run in range(60))
    runs = [(culprit, pba.bisect_graph(oracle, parents)) for culprit, oracle in bugs]
    yield row(f"{name} of {len(parents):,} commits at 0/0.5", runs, 0.95)
    for name, new_problem, increasing in [
        ("Repaired branches", problems.repaired_branches, True),
        ("A fix beside an old branch", problems.fix_beside_an_old_branch, False),
    ]:
        for rate in 1, 0.5:
            runs = []
            for run in range(20_000, 20_300):
                parents, culprit, oracle = new_problem(run, rate)
                runs.append((culprit, pba.bisect_graph(oracle, parents, increasing=increasing)))
            yield row(f"{name}, firing at {rate}", runs, 0.95)


def timing_rows():
    def runs(count, builds=200, **options):
        return on_a_line(builds, partial(problems.timing, **options), count, measure=True)

    yield row("A step of 4% in 2% noise, with outliers", runs(300, step=0.04), 0.9)
    yield row("A step of 5% in 15% noise", runs(40, step=0.05, noise=0.15, outliers=0), 0.9)
    slow = on_a_line(200, problems.sometimes_slow, 100, measure=True)
    yield row("A quarter of the runs turn slow", slow, 0.9)
    for builds, scatter, noise in [
        (200, 0.01, 0.02),
        (200, 0.02, 0.02),
        (200, 0.05, 0.01),
        (12, 0.05, 0.01),
        (5, 0.05, 0.01),
        (3, 0.05, 0.01),
    ]:
        found = runs(200, builds, step=0, scatter=scatter, noise=noise)
        work = f"No step, {builds} builds scatter by {scatter:.0%} in {noise:.0%} noise"
        yield row(work, [(None, result) for _, result in found])


def rows():
    yield from graph_rows()
    yield from timing_rows()
