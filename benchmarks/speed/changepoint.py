"""How the time of `bisect_integers` and `bisect_graph` grows with the problem."""

import random
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np

import pbaexact as pba
from benchmarks.harness import Row, at_most, seconds, time_ratio
from problems.changepoint import flaky, flaky_bug, generated_history, sometimes_slow, timing

MILLION = 10**6


def seconds_per_call(run):
    """Return the time of `run()`, which returns a result, over its number of calls."""
    results = []
    taken = seconds(lambda: results.append(run()), 2)
    return taken / results[-1].nfev


def on_a_line(candidates, before=0.15, after=0.85, **options):
    return pba.bisect_integers(flaky(candidates // 7, before, after), 0, candidates, **options)


def line_rows():
    for bits in 6, 30, 300:
        taken = seconds_per_call(lambda bits=bits: on_a_line(2**bits))
        yield Row(f"A call among 2^{bits} candidates", f"{taken * 1e3:.2f} ms")
    early, late = (
        seconds_per_call(
            lambda calls=calls: on_a_line(MILLION, 0.49, 0.51, noise=0.49, maxfev=calls)
        )
        for calls in (500, 20_000)
    )
    yield at_most("At 0.49/0.51: a call in 20,000, over one in 500", late / early, 3, "×")
    weights = np.random.default_rng(0).uniform(1, 2, MILLION + 1)

    def with_a_checkpoint():
        with tempfile.TemporaryDirectory() as folder:
            on_a_line(MILLION, prior=weights, checkpoint=Path(folder, "state.json"))

    ratio = time_ratio(with_a_checkpoint, lambda: on_a_line(MILLION, prior=weights), 3)
    yield at_most("A million weights: with a checkpoint, over without", ratio, 1.5, "×")


def timing_rows():
    for name, new_oracle in [
        ("a step of 4% in 2% noise", lambda rng: timing(rng, 70, 0.04)),
        ("a quarter of the runs turn slow", lambda rng: sometimes_slow(rng, 70)),
        ("a step of 5% in 15% noise", lambda rng: timing(rng, 70, 0.05, noise=0.15, outliers=0)),
    ]:
        taken = seconds_per_call(
            lambda new=new_oracle: pba.bisect_integers(new(random.Random(0)), 0, 199, measure=True)
        )
        yield Row(f"A call with `measure`: {name}", f"{taken * 1e3:.1f} ms")


def cost_of_a_call(commits):
    """Return its seconds and the peak bytes, with the reading of the graph included."""
    parents = generated_history(commits)

    def run():
        return pba.bisect_graph(flaky_bug(parents, 0)[1], parents, maxfev=40)

    tracemalloc.start()
    pba.bisect_graph(flaky_bug(parents, 0)[1], parents, maxfev=5)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return seconds_per_call(run), peak


def graph_rows():
    small_time, small_peak = cost_of_a_call(10_000)
    large_time, large_peak = cost_of_a_call(100_000)
    yield Row("A call among 10,000 commits", f"{small_time * 1e3:.0f} ms")
    yield at_most("Ten times the commits: time of a call", large_time / small_time, 15, "×")
    yield at_most("Ten times the commits: peak memory", large_peak / small_peak, 15, "×")


def rows():
    yield from line_rows()
    yield from timing_rows()
    yield from graph_rows()
