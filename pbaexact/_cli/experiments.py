"""`pbaexact simulate`, `study` and `compare`."""

import csv
import math
import re
import sys
from argparse import Namespace
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from pbaexact._cli.output import Commands, Exit, show
from pbaexact._exact.engine import read_engine
from pbaexact._exact.rule import Noise
from pbaexact._experiments import rates
from pbaexact._experiments.comparison import compare
from pbaexact._experiments.oracles import read_constant_true_noise
from pbaexact._experiments.replicates import seed_words
from pbaexact._experiments.simulation import simulate
from pbaexact._experiments.studies import METHODS, Study, study
from pbaexact._experiments.traces import read_trace, require_room, write_trace
from pbaexact._numbers.backends import PrecisionExhausted
from pbaexact._numbers.formatting import digits
from pbaexact._numbers.logarithms import log_abs
from pbaexact._numbers.parsing import read_count
from pbaexact._numbers.rational import Rational
from pbaexact._plots.canvas import pyplot
from pbaexact._plots.convergence import draw_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DIGITS_SHOWN = 60
_CLOSE_UP = 400  # A long study's picture also shows its first so many answers.
_NOISE_HELP = "the chance of a wrong answer, or U,V for those of a false 1 and a false 0"


def _noise(text: str) -> str | list[str]:
    """Split a pair. Text such as 0,1 is left whole, to be refused as a decimal comma."""
    if "," not in text or re.fullmatch(r"0,\d*[1-9]\d*", text):
        return text
    return text.split(",")


def add_commands(commands: Commands) -> None:
    one = commands.add_parser("simulate", help="one run with a known root")
    one.set_defaults(act=_simulate)
    many = commands.add_parser(
        "study", help="the error over replicated runs, as a table or picture"
    )
    many.set_defaults(act=_study)
    for parser, several in (one, None), (many, "+"):
        add = parser.add_argument
        add("--root", default="1/3", help="in [0, 1]" + (", or 'uniform'" if several else ""))
        add("--noise", nargs=several, type=_noise, required=True, help=_NOISE_HELP)
        add("-n", required=True, help="the number of answers")
        add("--true-noise", nargs=several, type=_noise, help="the real noise, if it is another")
        add("--backend", nargs=several, help="exact (the default), mpmath, mpmath:DIGITS or float")
        add("--seed", help="a whole number, for a run that repeats")
    one.add_argument("--trace", metavar="FILE", help="write every query and answer")
    add = many.add_argument
    add("--method", nargs="+", default=["pba"], choices=METHODS)
    add("--replicates", default="20")
    add("--workers", type=int, default=1, help="processes; -1 for one on each core")
    add("--plot", metavar="FILE", help="draw the error curves")
    add("--csv", metavar="FILE", help="write the error curves")

    judge = commands.add_parser("compare", help="hold a trace against the exact algorithm")
    judge.set_defaults(act=_compare)
    add = judge.add_argument
    add("file", metavar="FILE", help="a table with the columns query and answer")
    add("--noise", type=_noise, help="the declared noise, if the file has no line '# noise = ...'")
    add("--lo", help="the lower end of the range; by default the file's, or 0")
    add("--hi", help="the upper end of the range; by default the file's, or 1")
    add("--prior", choices=["log"], help="the prior, if it is not uniform")
    add("--tol", default="1e-6", help="the posterior mass by which a query may miss the median")
    add("--plot", metavar="FILE", help="draw each query's error")


def _require_folders(*paths: str | None) -> None:
    for path in filter(None, paths):
        if not Path(path).resolve().parent.is_dir():
            raise FileNotFoundError(f"the folder of {path} does not exist")


def _seed(options: Namespace) -> int | None:
    return None if options.seed is None else read_count(options.seed, "--seed", 0, 2**128)


def _simulate(options: Namespace) -> Exit:
    if options.trace:
        _require_folders(options.trace)
        noise = read_engine(0, 1, options.noise, options.backend or "exact").noise
        typical = rates.typical_rate(noise, read_constant_true_noise(options.true_noise, noise))
        # A search that has lost the root still narrows, at about its capacity.
        rate = float(np.fmax(typical, rates.capacity(noise)))
        require_room(read_count(options.n, "n"), rate)
    try:
        run = simulate(
            options.root,
            options.noise,
            options.n,
            true_noise=options.true_noise,
            backend=options.backend or "exact",
            rng=_seed(options),
            progress=sys.stderr.isatty(),
        )
    except PrecisionExhausted as error:
        if options.trace:
            write_trace(options.trace, vars(error)["search"].engine)
            error.add_note(f"{options.trace} has the queries up to there")
        raise
    if options.trace:
        write_trace(options.trace, run.search.engine)
    n = len(run.answers)
    nats = -log_abs(run.error)
    capacity = rates.capacity(run.search.noise)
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


def _compare(options: Namespace) -> Exit:
    _require_folders(options.plot)
    trace = read_trace(options.file)
    given = {name: value for name in ("lo", "hi", "noise") if (value := getattr(options, name))}
    settings = trace.settings | given
    if "noise" not in settings:
        raise ValueError(f"{options.file} has no line such as '# noise = 0.1'; give --noise")
    result = compare(
        trace.queries,
        trace.answers,
        str(settings.get("lo", 0)),
        str(settings.get("hi", 1)),
        noise=settings["noise"],
        prior=options.prior,
        tol=options.tol,
    )
    index = result.diverged_at
    if options.plot:
        figure = cast("Figure", result.plot().figure)
        figure.savefig(options.plot, dpi=110)
        pyplot().close(figure)
    fields: dict[str, object] = {"queries": len(trace.queries), "tol": result.tol}
    if options.json:
        fields |= {"diverged_at": index, "log10_error": result.log10_error.tolist()}
    elif index is None:
        fields["verdict"] = "every query is within tol of the exact median"
    else:
        error, width = result.log10_error[index], result.log10_width[index]
        fields["verdict"] = f"diverged at query {index:,}, counting from 0"
        fields["error_there"] = f"10^{error:.1f}, where the posterior's width is 10^{width:.1f}"
    show(fields, options.json)
    return Exit.SUCCESS if index is None else Exit.NO_SUCCESS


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
        read_constant_true_noise(true_noise, read_engine(0, 1, noise, backend).noise)
    _require_folders(options.plot, options.csv)
    plt = pyplot() if options.plot else None
    seed = seed_words(_seed(options))

    def studies(n: int | str) -> list[Study]:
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


def _as_floats(noise: Noise) -> float | list[float]:
    return list(map(float, noise)) if isinstance(noise, tuple) else float(noise)


def _identity(result: Study) -> dict[str, object]:
    assert isinstance(result.true_noise, Rational | tuple)
    return {
        "noise": _as_floats(result.noise),
        "true_noise": _as_floats(result.true_noise),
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
    print(f"{'':{width}}  mean error  its rate  median error  its rate  capacity")
    for one in results:
        mean, median = (f"10^{curve[-1]:.1f}" for curve in (one.mean, one.median))
        print(
            f"{one.label:{width}}  {mean:>10}  {one.mean_rate:8.4f}"
            f"  {median:>12}  {one.rate:8.4f}  {one.capacity:8.4f}"
        )


def _write_csv(results: Sequence[Study], path: str) -> None:
    with Path(path).open("w", newline="") as file:
        table = csv.writer(file)
        curves = ["log10_mean", "log10_median", "log10_q10", "log10_q90"]
        table.writerow([*_identity(results[0]), "step", *curves])
        for one in results:
            columns = (column.tolist() for column in (one.steps, one.mean, one.median, *one.band()))
            table.writerows([*_identity(one).values(), *row] for row in zip(*columns, strict=True))
