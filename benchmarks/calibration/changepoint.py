"""The calls and errors of `bisect_integers` and `bisect_graph` on ordinary kinds of problem.

`right` is the share of runs that confirm the true change, and `wrong` that confirm anything else.
"""

import math
import random
from functools import partial
from statistics import fmean

import pbaexact as pba
from problems import changepoint as problems
from problems.clock import run_on_clock

SETUP_COST = 20


def summary(runs):
    """Return the figures of some runs, each a pair of the true change and the result."""
    return {
        "calls": fmean(result.nfev for _, result in runs),
        "right": fmean(result.success and result.x == root for root, result in runs),
        "wrong": fmean(result.success and result.x != root for root, result in runs),
    }


def on_a_line(candidates, new_oracle, runs, **options):
    """Return the runs of the oracles `new_oracle(rng, root)`."""
    found = []
    for run in range(runs):
        root = problems.spread_root(candidates, run, runs)
        oracle = new_oracle(random.Random(f"line {run}"), root)
        found.append((root, pba.bisect_integers(oracle, 0, candidates - 1, **options)))
    return found


def rates(before, after):
    return lambda rng, root: problems.flaky(root, before, after, rng.random())


def yes_or_no():
    for candidates, before, after, runs in [
        (300, 0, 1, 30),
        (500, 0.15, 0.9, 80),
        (128, 0.2, 0.8, 80),
        (64, 0, 0.5, 80),
        (1024, 0, 0.3, 50),
        (128, 0.1, 0.5, 50),
        (128, 0.02, 0.2, 30),
        (128, 0, 0.03, 12),
    ]:
        for name, noise in [("given", (before, round(1 - after, 12))), ("learned", None)]:
            found = on_a_line(candidates, rates(before, after), runs, noise=noise)
            yield f"{candidates} at {before}/{after}, {name}", summary(found)
    found = on_a_line(128, rates(0.02, 0.3), 30, noise=(0, 0.7))
    yield "128 at 0.02/0.3, given as 0/0.3", summary(found)


def skips():
    def now_and_then(rng, root):
        oracle = rates(0, 0.5)(rng, root)
        return lambda k: pba.SKIP if rng.random() < 0.2 else oracle(k)

    def beside_a_stretch(rng, root):
        oracle = rates(0, 0.5)(rng, root)
        return lambda k: pba.SKIP if 5 < k - root < 200 else oracle(k)

    def inside_a_stretch(rng, root):
        oracle = rates(0, 0.5)(rng, root)
        return lambda k: pba.SKIP if abs(k - root) < 10 else oracle(k)

    yield "500 at 0/0.5, a fifth of the calls skip", summary(on_a_line(500, now_and_then, 40))
    yield "500 at 0/0.5, beside skipped candidates", summary(on_a_line(500, beside_a_stretch, 30))
    hidden = on_a_line(500, inside_a_stretch, 15)
    coverage = fmean(result.interval[0] <= root <= result.interval[1] for root, result in hidden)
    yield "500 at 0/0.5, among skipped candidates", {**summary(hidden), "coverage": coverage}


def costs():
    for candidates, before, after in [(1024, 0, 0.3), (128, 0.2, 0.8), (300, 0, 1)]:
        found = on_a_line(candidates, rates(before, after), 30, setup_cost=SETUP_COST)
        figures = summary(found)
        setups = fmean(len(dict(result.search.answers)) for _, result in found)
        figures["cost"] = figures["calls"] + SETUP_COST * setups
        yield f"{candidates} at {before}/{after}, set-up cost {SETUP_COST}", figures
    for workers, after in [(8, 0.3), (32, 0.3), (8, 1)]:
        found, rounds = [], []
        for run in range(25):
            root = problems.spread_root(1024, run, 25)
            search = pba.IntegerSearch(0, 1023)
            rounds.append(run_on_clock(search, problems.flaky(root, 0, after, run), workers))
            found.append((root, search.result()))
        yield f"1024 at 0/{after}, {workers} workers", {**summary(found), "rounds": fmean(rounds)}


def no_change():
    for name, new_oracle, runs, options in [
        ("always false", rates(0, 0), 1, {}),
        ("always true", rates(1, 1), 1, {}),
        ("always false, given as 0/0.3", rates(0, 0), 1, {"noise": (0, 0.7)}),
        ("a coin, given as 0.1", rates(0.5, 0.5), 15, {"noise": 0.1}),
        ("a tenth true", rates(0.1, 0.1), 8, {}),
        ("outages", lambda rng, root: problems.outages(rng), 5, {}),
        ("reversed", rates(0.8, 0.1), 15, {}),
    ]:
        found = on_a_line(128, new_oracle, runs, **options)
        figures = summary([(None, result) for _, result in found])
        figures["at bound"] = fmean(result.status == "at_bound" for _, result in found)
        del figures["right"]
        yield f"no rise among 128: {name}", figures


def graphs():
    parents = problems.generated_history(2000)
    bugs = (problems.flaky_bug(parents, run) for run in range(40))
    found = [(culprit, pba.bisect_graph(oracle, parents)) for culprit, oracle in bugs]
    yield "a history of 2000 at 0/0.5", summary(found)
    for name, new_problem, increasing in [
        ("repaired branches", problems.repaired_branches, True),
        ("a fix beside an old branch", problems.fix_beside_an_old_branch, False),
    ]:
        for rate in (1, 0.5):
            found = []
            for run in range(20):
                parents, culprit, oracle = new_problem(run, rate)
                result = pba.bisect_graph(oracle, parents, increasing=increasing, maxfev=300)
                found.append((culprit, result))
            yield f"{name}, firing at {rate}", summary(found)


def timings():
    def swinging(call):
        return math.sin(call / 15) / 20

    for name, runs, options in [
        ("20% in 2% noise", 20, {"step": 0.2}),
        ("4% in 2% noise", 30, {"step": 0.04}),
        ("4% in 2% noise, with drift", 8, {"step": 0.04, "drift": swinging}),
        ("5% in 5% noise", 8, {"step": 0.05, "noise": 0.05, "outliers": 0}),
        ("20%, builds scatter by 2%", 10, {"step": 0.2, "scatter": 0.02}),
        ("no step", 6, {"step": 0}),
        ("no step, builds scatter by 2%", 8, {"step": 0, "scatter": 0.02}),
    ]:
        found = on_a_line(200, partial(problems.timing, **options), runs, measure=True)
        if not options["step"]:
            found = [(None, result) for _, result in found]
        yield f"timings: {name}", summary(found)
    found = on_a_line(200, problems.sometimes_slow, 6, measure=True, maxfev=500)
    yield "timings: a quarter of the runs turn slow", summary(found)


def figures():
    for section in (yes_or_no, skips, costs, no_change, graphs, timings):
        yield from section()
