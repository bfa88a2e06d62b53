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


def at_most(work, value, limit, unit=""):
    return Row(work, f"{value:.3g}{unit}", f"≤ {limit:.3g}{unit}", value <= limit)


def at_least(work, value, limit, unit=""):
    return Row(work, f"{value:.3g}{unit}", f"≥ {limit:.3g}{unit}", value >= limit)
