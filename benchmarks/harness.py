"""What the benchmark sections share: timing, rows and baselines."""

import json
import math
import time
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pbaexact as pba
from problems.textbook import Textbook

BASELINES = Path(__file__).parent / "baselines"
# A cost may rise by this factor where a mechanism goes, so a smaller change is not marked.
TOLERATED_RATIO = 1.15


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


@cache
def textbook_seconds():
    """The time of 1,000 answers by the textbook algorithm in `Fraction`, which is a unit here."""

    def run():
        search = Textbook(Fraction(1, 10))
        oracle = pba.noisy(lambda x: 3 * x >= 1, 0.1, rng=0)
        for _ in range(1000):
            search.tell(oracle(search.ask()))

    return seconds(run, 1)


def _figure(value):
    return f"{value:,.0f}" if 100 <= value < 1e6 else f"{value:.3g}"


def at_most(work, value, limit, unit=""):
    return Row(work, f"{_figure(value)}{unit}", f"≤ {_figure(limit)}{unit}", value <= limit)


def at_least(work, value, limit, unit=""):
    return Row(work, f"{_figure(value)}{unit}", f"≥ {_figure(limit)}{unit}", value >= limit)


def record_baseline(section, figures):
    """Write a section's figures, which are pairs of a problem and its {figure: number}."""
    lines = []
    for problem, values in figures:
        rounded = {name: float(f"{value:.4g}") for name, value in values.items()}
        finite = {name: value for name, value in rounded.items() if math.isfinite(value)}
        lines.append(f" {json.dumps(problem)}: {json.dumps(finite)}")
    BASELINES.mkdir(exist_ok=True)
    (BASELINES / f"{section}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def compared_with_baseline(section, figures):
    """Yield the cells of a table: problem, figure, value, baseline, and any large change."""
    baseline = json.loads((BASELINES / f"{section}.json").read_text())
    for problem, values in figures:
        for name, value in values.items():
            before = baseline.get(problem, {}).get(name)
            if before is None:
                yield problem, name, _figure(value), "", "new"
                continue
            steady = before / TOLERATED_RATIO <= value <= before * TOLERATED_RATIO
            change = "" if steady else "**higher**" if value > before else "**lower**"
            yield problem, name, _figure(value), _figure(before), change
