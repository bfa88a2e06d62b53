"""`python -m verification`: checks the claims, and exits with 1 if any evidence fails."""

import argparse
import io
import sys
from collections.abc import Sequence

from verification import report
from verification.catalogue import CLAIMS
from verification.logic.claims import check


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m verification", description="Check the paper's claims with SymPy and z3."
    )
    parser.add_argument("ids", nargs="*", metavar="ID", help="show these claims' derivations")
    layout = parser.add_mutually_exclusive_group()
    layout.add_argument("--json", action="store_true", help="print a list of objects")
    layout.add_argument("--markdown", action="store_true", help="print the table of docs/paper.md")
    options = parser.parse_args(arguments)
    if unknown := [id for id in options.ids if id not in CLAIMS]:
        parser.error(f"no claim has the id {unknown[0]!r}; the ids are {', '.join(CLAIMS)}")

    findings = check(options.ids or CLAIMS, CLAIMS)
    if options.json:
        print(report.as_json(findings))
    elif options.markdown:
        print(report.as_markdown(findings))
    else:
        print(report.as_text(findings, derivations=bool(options.ids)))
    return int(any(finding.failed for finding in findings))


if __name__ == "__main__":
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # the formulas fit no legacy code page
    sys.exit(main())
