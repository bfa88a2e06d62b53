"""The prover on 10,000 generated statements whose truth is known. This takes some ten minutes."""

from collections import Counter

from benchmarks.harness import Row, at_most
from problems.statements import KINDS, generated

SEEDS = range(10_000, 20_000)


def rows():
    counts, objections = Counter(), 0
    for kind, case in generated(SEEDS):
        step = case.run()
        for group in (kind, "all"):
            counts[group, case.is_true, step.outcome.name] += 1
        objections += "an independent check disagrees" in step.reason
    for group in (*(kind.__name__ for kind in KINDS), "all"):
        for is_true, right, word in ((True, "TRUE", "proved"), (False, "FALSE", "refuted")):
            total = sum(counts[group, is_true, name] for name in ("TRUE", "FALSE", "UNKNOWN"))
            work = f"{group}: {str(is_true).lower()} statements {word}"
            yield Row(work, f"{counts[group, is_true, right]:,} of {total:,}")
    yield at_most("False statements proved", counts["all", False, "TRUE"], 0)
    yield at_most("True statements refuted", counts["all", True, "FALSE"], 0)
    yield at_most("Results that only the independent check stopped", objections, 0)
