"""What the benchmark modules share. Each has `rows(T)`, which yields `Row`s."""

import time
from typing import NamedTuple


class Row(NamedTuple):
    work: str
    measured: str
    target: str = ""
    met: bool | None = None


def seconds(work, repeats=3):
    """The shortest wall time of `work()`."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def time_ratio(work, baseline, repeats=7):
    """Of their shortest times. They take turns, so that a busy spell slows both."""
    pairs = [(seconds(work, 1), seconds(baseline, 1)) for _ in range(repeats)]
    return min(ours for ours, _ in pairs) / min(theirs for _, theirs in pairs)


def _figure(value):
    return f"{value:,.0f}" if 100 <= value < 1e6 else f"{value:.3g}"


def at_most(work, value, limit, unit=""):
    return Row(work, f"{_figure(value)}{unit}", f"≤ {_figure(limit)}{unit}", value <= limit)


def at_least(work, value, limit, unit=""):
    return Row(work, f"{_figure(value)}{unit}", f"≥ {_figure(limit)}{unit}", value >= limit)
