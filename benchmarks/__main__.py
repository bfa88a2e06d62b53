"""Print the benchmarks as Markdown tables: python -m benchmarks [--record] [SECTION ...]

A section is a module, such as speed.exact, or a whole folder, such as calibration. It has `rows()`,
which yields `Row`s, or `figures()`, whose seeded results are compared with benchmarks/baselines/.
"""

import argparse
import pkgutil
from importlib import import_module

import benchmarks
from benchmarks.harness import compared_with_baseline, record_baseline


def sections(wanted):
    for found in pkgutil.walk_packages(benchmarks.__path__, "benchmarks."):
        name = found.name.removeprefix("benchmarks.")
        folder, dot, _ = name.partition(".")
        if dot and (not wanted or name in wanted or folder in wanted):
            yield name


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*")
    parser.add_argument("--record", action="store_true", help="write these sections' baselines")
    options = parser.parse_args()
    for name in options.sections:
        if not any(sections([name])):
            parser.error(f"there is no section {name}; choose from {', '.join(sections([]))}")
    for name in sections(options.sections):
        module = import_module(f"benchmarks.{name}")
        if options.record:
            if hasattr(module, "figures"):
                record_baseline(name, module.figures())
            continue
        if hasattr(module, "figures"):
            print(f"\n## {name}\n\n| Problem | Figure | Now | Baseline | |\n|---|---|---|---|---|")
            for cells in compared_with_baseline(name, module.figures()):
                print(f"| {' | '.join(cells)} |", flush=True)
        if hasattr(module, "rows"):
            print(f"\n## {name}\n\n| Work | Measured | Target |\n|---|---|---|")
            for row in module.rows():
                missed = ", **missed**" if row.met is not None and not row.met else ""
                print(f"| {row.work} | {row.measured} | {row.target}{missed} |", flush=True)


if __name__ == "__main__":
    main()
