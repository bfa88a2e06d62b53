"""`pbaexact simulate` and `pbaexact study`."""

import csv
import math
import sys
from argparse import Namespace
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

from pbaexact._cli.output import Exit, show
from pbaexact._experiments.replicates import entropy
from pbaexact._experiments.simulation import read_true_noise, simulate
from pbaexact._experiments.studies import METHODS, Study, study
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.printing import digits
from pbaexact._numbers.reading import read_count
from pbaexact._plots.canvas import pyplot
from pbaexact._plots.convergence import draw_figure
from pbaexact._posterior import rule
from pbaexact._search.search import Search

_DIGITS_SHOWN = 60
_CLOSE_UP = 400  # answers


def add_commands(commands: Any) -> None:
    one = commands.add_parser("simulate", help="one run with a known root")
    one.set_defaults(act=_simulate)
    many = commands.add_parser(
        "study", help="the error over replicated runs, as a table or picture"
    )
    many.set_defaults(act=_study)
    for parser, several in (one, None), (many, "+"):
        add = parser.add_argument
        add("--root", default="1/3", help="in [0, 1]" + (", or 'uniform'" if several else ""))
        add("--noise", nargs=several, required=True, help="the chance of a wrong answer")
        add("-n", required=True, help="the number of answers")
        add("--true-noise", nargs=several, help="the oracle's real noise, if not the declared one")
        add("--backend", nargs=several, help="exact (the default), mpmath, mpmath:DIGITS or float")
        add("--seed", help="a whole number, for a run that repeats")
    add = many.add_argument
    add("--method", nargs="+", default=["pba"], choices=METHODS)
    add("--replicates", default="20")
    add("--workers", type=int, default=1, help="processes; -1 for one on each core")
    add("--plot", metavar="FILE", help="draw the error curves")
    add("--csv", metavar="FILE", help="write the error curves")


def _seed(options: Namespace) -> int | None:
    return None if options.seed is None else read_count(options.seed, "--seed", 0, 2**128)


def _simulate(options: Namespace) -> Exit:
    run = simulate(
        options.root,
        options.noise,
        options.n,
        true_noise=options.true_noise,
        backend=options.backend or "exact",
        rng=_seed(options),
        progress=sys.stderr.isatty(),
    )
    n, nats, capacity = len(run.answers), -log_abs(run.error), rule.capacity(run.search.noise)
    correct = math.floor(nats / math.log(10)) if run.error else math.inf
    rate = nats / n if n else math.nan
    length = int(min(correct + 2, max(17, n) if options.json else _DIGITS_SHOWN))
    fields = {
        "estimate": digits(run.x, length),
        "error": digits(run.error, 3) if run.error else "0",
    }
    if options.json:
        figures = {"correct_digits": correct, "n": n, "rate": rate, "capacity": capacity}
        show(fields | figures, as_json=True)
    else:
        fields["correct_digits"] = f"{correct:,} after {n:,} answers" if run.error else "all"
        fields["rate"] = f"{rate:.4f} nats an answer, against a capacity of {capacity:.4f}"
        show(fields, as_json=False)
    return Exit.SUCCESS


def _study(options: Namespace) -> Exit:
    backends = options.backend or ["exact"]
    kinds = [
        (backend, method)
        for method in options.method
        for backend in (backends if method == "pba" else ["exact"])
    ]
    cases = list(product(options.noise, options.true_noise or [None], kinds))
    # Whatever can be refused is refused before the work.
    for noise, true_noise, (backend, _) in cases:
        read_true_noise(true_noise, Search(noise=noise, backend=backend).noise)
    for path in filter(None, (options.plot, options.csv)):
        if not Path(path).resolve().parent.is_dir():
            raise FileNotFoundError(f"the folder of {path} does not exist")
    plt = pyplot() if options.plot else None
    seed = entropy(_seed(options))

    def studies(n: Any) -> list[Study]:
        shared = {"replicates": options.replicates, "rng": seed, "workers": options.workers}
        return [
            study(options.root, noise, n, true_noise=true_noise, backend=backend, method=method,
                  progress=sys.stderr.isatty(), **shared)
            for noise, true_noise, (backend, method) in cases
        ]  # fmt: skip

    results = studies(options.n)
    _print_rates(results, options.json)
    if options.csv:
        _write_csv(results, options.csv)
    if plt:
        panels = [studies(_CLOSE_UP)] if results[0].steps[-1] > 2 * _CLOSE_UP else []
        title = f"Error of {len(results[0].log10_error)} replicates, root {options.root}"
        figure = draw_figure(
            [[one.plot for one in panel] for panel in [*panels, results]], len(kinds), title
        )
        figure.savefig(options.plot, dpi=110)
        plt.close(figure)
    return Exit.SUCCESS


def _identity(result: Study) -> dict[str, Any]:
    return {
        "noise": float(result.noise),
        "true_noise": float(result.true_noise),
        "backend": result.backend,
        "method": result.method,
    }


def _print_rates(results: Sequence[Study], as_json: bool) -> None:
    if as_json:
        names = ("rate", "mean_rate", "predicted_rate", "capacity")
        rows = [
            _identity(one)
            | {name: getattr(one, name) for name in names}
            | {"log10_median_error": float(one.median[-1]), "log10_mean_error": float(one.mean[-1])}
            for one in results
        ]
        show(rows, as_json)
        return
    width = max(len(one.label) for one in results)
    print(f"{'':{width}}  median error  fitted rate  capacity")
    for one in results:
        error = f"10^{one.median[-1]:.1f}"
        print(f"{one.label:{width}}  {error:>12}  {one.rate:11.4f}  {one.capacity:8.4f}")


def _write_csv(results: Sequence[Study], path: str) -> None:
    with Path(path).open("w", newline="") as file:
        table = csv.writer(file)
        curves = ["log10_mean", "log10_median", "log10_q10", "log10_q90"]
        table.writerow([*_identity(results[0]), "step", *curves])
        for one in results:
            columns = (column.tolist() for column in (one.steps, one.mean, one.median, *one.band()))
            table.writerows([*_identity(one).values(), *row] for row in zip(*columns, strict=True))
