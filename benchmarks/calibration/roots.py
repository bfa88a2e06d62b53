"""The errors, widths and coverage of `find_root`, on seeded problems with a known root."""

import math
from functools import partial

import numpy as np

from benchmarks.harness import Row, at_least, at_most
from problems import roots

SEED = 7_000_000  # The constants were chosen on smaller seeds.


def seeds(runs):
    return range(SEED, SEED + runs)


def summary(kind, runs, **options):
    """Return the figures of one kind of problem. Errors and widths are shares of the range."""
    records = []
    for case in map(kind, seeds(runs)):
        result = case.solve(**options)
        size = case.hi - case.lo
        error, width = abs(result.x - case.root) / size, np.ptp(result.interval) / size
        records.append((error, width, case.is_covered_by(result), result.success, result.nfev))
    errors, widths, covered, succeeded, calls = np.array(records).T
    figures = {
        "median error": np.median(errors),
        "error of the worst tenth": np.quantile(errors, 0.9),
        "median width": np.median(widths),
        "coverage": covered.mean(),
        "successes": succeeded.mean(),
        "wrong successes": np.mean(succeeded > covered),
    }
    if "xtol" in options:
        figures["calls"] = calls.mean()
    return figures


def against_bisection(shapes, calls, runs):
    cases = [roots.generated(seed, shapes) for seed in seeds(runs)]
    results, ratios = zip(*(roots.against_bisection(case, calls) for case in cases), strict=True)
    return {
        "median error over averaged bisection's": np.median(ratios),
        "share with over 30 times its error": np.mean(np.array(ratios) > 30),
        "coverage": np.mean(list(map(roots.Case.is_covered_by, cases, results))),
        "successes": np.mean([result.success for result in results]),
    }


def without_noise(runs):
    kind = partial(roots.generated, shapes=roots.SHAPES | roots.JUMPS, noise=None)
    extra = [roots.extra_calls(kind(seed), 4 + seed % 28) for seed in seeds(runs)]
    return {
        "solved": np.isfinite(extra).mean(),
        "median calls beyond bisection's": np.median(extra),
        "most calls beyond bisection's": max(extra),
    }


def figures():
    for name, kind in (roots.SMOOTH | roots.ROUGH | roots.AWKWARD).items():
        for calls, runs in (100, 30), (1000, 50), (10_000, 15):
            yield f"{name}, {calls:,} calls", summary(kind, runs, maxfev=calls)
    for name, kind in roots.LOPSIDED.items():
        for calls, runs in (1000, 50), (10_000, 15):
            yield f"{name}, {calls:,} calls", summary(kind, runs, maxfev=calls)
    for name, kind in roots.SIMULATIONS.items():
        for calls in 40, 1000:
            yield f"{name}, {calls:,} calls", summary(kind, 30, maxfev=calls)
    for calls in 30, 100, 1000:
        yield f"generated shapes, {calls:,} calls", against_bisection(roots.SHAPES, calls, 80)
    yield "generated shapes, no noise", without_noise(80)
    for name, kind, options in [
        ("linear, xtol=0.05", roots.SMOOTH["linear"], {"maxfev": 10**5, "xtol": 0.05}),
        ("precise, xtol=0.01", roots.PRECISE, {"maxfev": 1000, "xtol": 0.01}),
        ("sample size, xtol=3", roots.SAMPLE_SIZE, {"maxfev": 500, "xtol": 3}),
        ("load test, xtol=50", roots.LOAD_TEST, {"maxfev": 2000, "xtol": 50}),
        ("load test, 100 calls", roots.LOAD_TEST, {"maxfev": 100}),
        ("latency, 30 calls", roots.LATENCY, {"maxfev": 30}),
        ("latency, 100 calls", roots.LATENCY, {"maxfev": 100}),
        ("two choices, 60 calls", roots.two_choices, {"maxfev": 60}),
        ("fading rates, 1,000 calls", roots.FADING, {"maxfev": 1000}),
        ("exact with spikes, 1,000 calls", roots.EXACT_WITH_SPIKES, {"maxfev": 1000}),
        ("loud end, 200 calls", roots.loud_end, {"maxfev": 200}),
        ("loud end, 1,000 calls", roots.loud_end, {"maxfev": 1000}),
        ("crossing rates, 1,000 calls", roots.crossing_rates, {"maxfev": 1000}),
    ]:
        yield name, summary(kind, 40, **options)
    for name, goal in ("1,000 calls", {"maxfev": 1000}), ("xtol", {"maxfev": 10**5, "xtol": 0.05}):
        gains = {
            "gain": roots.gain_of_eight_workers(1, 10, **goal),
            "gain when times vary tenfold": roots.gain_of_eight_workers(10, 10, **goal),
        }
        yield f"8 workers, {name}", gains


def _standard_error_rows():
    for calls in 40, 200, 1000:
        scores = np.array(
            [
                [roots.score(kind(seed), calls) for seed in seeds(100)]
                for kind in roots.SIMULATIONS.values()
            ]
        )
        within = 100 * (scores <= 2)
        yield at_least(f"simulations, {calls:,} calls: within two stderr", within.mean(), 90, "%")
        yield at_least("the same: median error over stderr", np.median(scores), 0.4)
        worst = within.mean(axis=1).min(), np.median(scores, axis=1).min()
        yield Row("the same two, for the worst kind", "{:.0f}% and {:.2f}".format(*worst))


def _hard_kinds_rows():
    for calls, limit in (200, 10), (1000, 2):
        for name, kind in ("one function", roots.LOUD_END), ("generated", roots.loud_end):
            # The noise at the root is 0.2, and the slope is 1.
            far = roots.errors(kind, seeds(100), maxfev=calls) > 10 * 0.2 / math.sqrt(calls)
            work = f"noise that grows towards an end, {name}, {calls:,} calls: over 10 × Cramér–Rao"
            yield at_most(work, 100 * far.mean(), limit, "%")
    for name, kind in ("100", roots.crossing_rates), ("1 to 25", roots.faint_crossing_rates):
        found = [
            np.mean(
                [
                    abs(math.log(case.solve(maxfev=1000, prior=prior).x / case.root)) < 0.3
                    for case in map(kind, seeds(48))
                ]
            )
            for prior in (None, "log")
        ]
        work = f"rates from {name} trials that cross and fade: found, by default / on a log scale"
        yield Row(work, "{:.0%} / {:.0%}".format(*found))


def _efficiency_rows():
    errors, widths = [], []
    for name, constant in roots.CRAMER_RAO.items():
        limit = constant / math.sqrt(1000)
        cases = list(map(roots.SMOOTH[name], seeds(150)))
        results = [case.solve(maxfev=1000) for case in cases]
        misses = [result.x - case.root for case, result in zip(cases, results, strict=True)]
        errors.append(math.sqrt(np.mean(np.square(misses))) / limit)
        widths.append(np.median([np.ptp(result.interval) for result in results]) / (3.92 * limit))
    yield at_most(
        "smooth kinds, 1,000 calls: RMS error over Cramér–Rao, at worst", max(errors), 1.25
    )
    yield Row("the same: median width over Wald's, at worst", f"{max(widths):.2f}")


def rows():
    yield from _standard_error_rows()
    yield from _hard_kinds_rows()
    yield from _efficiency_rows()
