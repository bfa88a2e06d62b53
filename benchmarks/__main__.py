"""Prints each module's rows as a Markdown table: python -m benchmarks [MODULE ...]"""

import sys
from fractions import Fraction
from importlib import import_module

from benchmarks.core import drive, third
from benchmarks.harness import seconds
from problems.textbook import Textbook

MODULES = [
    "core",
    "digits",
    "workers",
    "studies",
    "bounds",
    "boundaries",
    "boundary_checks",
    "boundary_times",
    "integers",
    "graphs",
    "roots",
    "roots_generated",
    "roots_everyday",
    "roots_tails",
    "roots_constants",
    "roots_clock",
    "roots_speed",
    "scaling",
    "commands",
]


def main(names):
    if unknown := set(names) - set(MODULES):
        return f"unknown: {', '.join(unknown)}; choose from {', '.join(MODULES)}"
    T = seconds(lambda: drive(Textbook(Fraction(1, 10)), third(0.1), 1000))
    print(f"T = {T:.2f} s")
    for name in names or MODULES:
        print(f"\n## {name}\n\n| Work | Measured | Target |\n|---|---|---|")
        for row in import_module(f"benchmarks.{name}").rows(T):
            missed = ", **missed**" if row.met is not None and not row.met else ""
            print(f"| {row.work} | {row.measured} | {row.target}{missed} |", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
