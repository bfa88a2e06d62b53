"""`pbaexact simulate`, `study` and `compare`."""

import csv
import math
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from pbaexact._cli.notation import FLOAT_DIGITS
from pbaexact._cli.options import PRIORS, given, split_pair
from pbaexact._cli.output import Commands, Exit, Fields, show
from pbaexact._exact.engine import read_engine
from pbaexact._exact.rule import Noise
from pbaexact._experiments import rates
from pbaexact._experiments.comparison import compare
from pbaexact._experiments.oracles import read_constant_true_noise
from pbaexact._experiments.replicates import seed_words
from pbaexact._experiments.simulation import Simulation, simulate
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

_DIGITS_SHOWN = 60  # An estimate with so many digits fits on a line. JSON has them all.
_CLOSE_UP = 400  # A long study's picture also shows its first so many answers.
_DOTS_PER_INCH = 110  # A picture is then about as wide as a page of text.


def add_commands(commands: Commands) -> None:
    _add_simulate(commands)
    _add_study(commands)
    _add_compare(commands)


def _add_simulate(commands: Commands) -> None:
    parser = commands.add_parser("simulate", help="one run with a known root")
    parser.set_defaults(act=_simulate)
    parser.add_argument("--root", default="1/3", help="in [0, 1]")
    _add_run_options(parser, nargs=None)
    parser.add_argument("--trace", metavar="FILE", help="write every query and answer")


def _add_study(commands: Commands) -> None:
    summary = "the error over replicated runs, as a table or picture"
    parser = commands.add_parser("study", help=summary)
    parser.set_defaults(act=_study)
    add = parser.add_argument
    add("--root", default="1/3", help="in [0, 1], or 'uniform'")
    _add_run_options(parser, nargs="+")
    add("--method", nargs="+", default=["pba"], choices=METHODS, help="the algorithms to run")
    add("--replicates", default="20", help="the number of runs (default 20)")
    add("--workers", type=int, default=1, help="processes; -1 for one on each core")
    add("--plot", metavar="FILE", help="draw the error curves")
    add("--csv", metavar="FILE", help="write the error curves")


def _add_run_options(parser: ArgumentParser, nargs: str | None) -> None:
    """Add the options that describe a simulated run. A study takes several values for each."""
    add = parser.add_argument
    add(
        "--noise",
        nargs=nargs,
        type=split_pair,
        required=True,
        help="the chance of a wrong answer, or U,V for those of a false 1 and a false 0",
    )
    add("-n", required=True, help="the number of answers")
    add("--true-noise", nargs=nargs, type=split_pair, help="the real noise, if it is another")
    add("--backend", nargs=nargs, help="exact (the default), mpmath, mpmath:DIGITS or float")
    add("--seed", help="a whole number, for a run that repeats")


def _add_compare(commands: Commands) -> None:
    parser = commands.add_parser("compare", help="hold a trace against the exact algorithm")
    parser.set_defaults(act=_compare)
    add = parser.add_argument
    add("file", metavar="FILE", help="a table with the columns query and answer")
    add("--noise", type=split_pair, help="the declared noise or pair U,V; by default the file's")
    add("--lo", help="the lower end of the range; by default the file's, or 0")
    add("--hi", help="the upper end of the range; by default the file's, or 1")
    add("--prior", choices=PRIORS, help="the prior, if it is not uniform")
    add("--tol", default="1e-6", help="the posterior mass by which a query may miss the median")
    add("--plot", metavar="FILE", help="draw each query's error")


def _require_folder(path: str | None) -> None:
    """Refuse an output file that could not be written, before any work is done."""
    if path and not Path(path).resolve().parent.is_dir():
        raise FileNotFoundError(f"the folder of {path} does not exist")


def _require_picture(path: str | None) -> None:
    """Refuse a picture that could not be drawn or saved, before any work is done."""
    if not path:
        return
    _require_folder(path)
    formats = pyplot().FigureCanvasBase.get_supported_filetypes()
    suffix = Path(path).suffix
    if suffix and suffix[1:].lower() not in formats:
        raise ValueError(f"--plot {path} is in no format that can be drawn; try .png, .pdf or .svg")


def _save_picture(figure: "Figure", path: str) -> None:
    figure.savefig(path, dpi=_DOTS_PER_INCH)
    pyplot().close(figure)


def _seed(options: Namespace) -> int | None:
    return None if options.seed is None else read_count(options.seed, "--seed", 0, 2**128)


def _require_room_for_trace(options: Namespace) -> None:
    noise = read_engine(0, 1, options.noise, options.backend or "exact").noise
    typical = rates.typical_rate(noise, read_constant_true_noise(options.true_noise, noise))
    # A search that has lost the root still narrows, at about its capacity.
    rate = float(np.fmax(typical, rates.capacity(noise)))
    require_room(read_count(options.n, "n"), rate)


def _simulate(options: Namespace) -> Exit:
    if options.trace:
        _require_folder(options.trace)
        _require_room_for_trace(options)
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
    show(_simulation_fields(run, options.json), options.json)
    return Exit.SUCCESS


def _simulation_fields(run: Simulation, as_json: bool) -> Fields:
    n = len(run.answers)
    nats = -log_abs(run.error)
    rate = nats / n if n else math.nan
    capacity = rates.capacity(run.search.noise)
    correct = math.floor(nats / math.log(10)) if run.error else math.inf
    # The estimate is shown to two digits past the correct ones. An exact one may never end.
    most_digits = max(FLOAT_DIGITS, n) if as_json else _DIGITS_SHOWN
    fields: Fields = {
        "estimate": digits(run.x, int(min(correct + 2, most_digits))),
        "error": digits(run.error, 3) if run.error else "0",
    }
    if as_json:
        return fields | {"correct_digits": correct, "n": n, "rate": rate, "capacity": capacity}
    return fields | {
        "correct_digits": f"{correct:,} after {n:,} answers" if run.error else "all",
        "rate": f"{rate:.4f} nats an answer, against a capacity of {capacity:.4f}",
    }


def _compare(options: Namespace) -> Exit:
    _require_picture(options.plot)
    trace = read_trace(options.file)
    settings = trace.settings | given(options, "lo", "hi", "noise")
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
        _save_picture(cast("Figure", result.plot().figure), options.plot)
    fields: Fields = {"queries": len(trace.queries), "tol": result.tol}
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


def _algorithms(options: Namespace) -> list[tuple[str, str]]:
    """Return the (backend, method) pairs to study. Only the method "pba" has several backends."""
    algorithms = []
    for method in options.method:
        backends = options.backend if method == "pba" and options.backend else ["exact"]
        algorithms += [(backend, method) for backend in backends]
    return algorithms


def _study(options: Namespace) -> Exit:
    algorithms = _algorithms(options)
    cases = list(product(options.noise, options.true_noise or [None], algorithms))
    # Whatever can be refused is refused before the work.
    for noise, true_noise, (backend, _) in cases:
        read_constant_true_noise(true_noise, read_engine(0, 1, noise, backend).noise)
    _require_folder(options.csv)
    _require_picture(options.plot)
    # All the cases, and the close-up, get the same wrong answers, even without --seed.
    seed = seed_words(_seed(options))

    def studies(n: int | str) -> list[Study]:
        return [
            study(
                options.root,
                noise,
                n,
                true_noise=true_noise,
                backend=backend,
                method=method,
                replicates=options.replicates,
                rng=seed,
                workers=options.workers,
                progress=sys.stderr.isatty(),
            )
            for noise, true_noise, (backend, method) in cases
        ]

    results = studies(options.n)
    if options.json:
        show([_settings(one) | _figures(one) for one in results], as_json=True)
    else:
        _print_table(results)
    if options.csv:
        _write_csv(results, options.csv)
    if options.plot:
        panels = [results]
        if results[0].steps[-1] > 2 * _CLOSE_UP:
            panels.insert(0, studies(_CLOSE_UP))
        curves = [[one.plot for one in panel] for panel in panels]
        title = f"Error of {len(results[0].log10_error)} replicates, root {options.root}"
        _save_picture(draw_figure(curves, len(algorithms), title), options.plot)
    return Exit.SUCCESS


def _as_floats(noise: Noise) -> float | list[float]:
    return list(map(float, noise)) if isinstance(noise, tuple) else float(noise)


def _settings(result: Study) -> Fields:
    assert isinstance(result.true_noise, Rational | tuple)
    return {
        "noise": _as_floats(result.noise),
        "true_noise": _as_floats(result.true_noise),
        "backend": result.backend,
        "method": result.method,
    }


def _figures(result: Study) -> Fields:
    return {
        "rate": result.rate,
        "mean_rate": result.mean_rate,
        "predicted_rate": result.predicted_rate,
        "capacity": result.capacity,
        "log10_median_error": float(result.median[-1]),
        "log10_mean_error": float(result.mean[-1]),
    }


def _print_table(results: Sequence[Study]) -> None:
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
        table.writerow([*_settings(results[0]), "step", *curves])
        for one in results:
            settings = _settings(one).values()
            columns = [one.steps, one.mean, one.median, *one.band()]
            for row in zip(*(column.tolist() for column in columns), strict=True):
                table.writerow([*settings, *row])
