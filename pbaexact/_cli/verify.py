"""`pbaexact verify`."""

import io
import sys
from argparse import Namespace

from pbaexact._cli.output import Commands, Exit


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser("verify", help="check the paper's claims, or your own")
    parser.set_defaults(act=_verify)
    parser.add_argument(
        "claims",
        nargs="*",
        metavar="ID|FILE.py",
        help="show the derivations of these claims; with none, list every claim's verdict",
    )
    parser.add_argument("--latex", action="store_true", help="print a document, errata first")
    parser.add_argument("--markdown", action="store_true", help="print a table of the verdicts")


def _verify(options: Namespace) -> Exit:
    if [options.json, options.latex, options.markdown].count(True) > 1:
        raise ValueError("give only one of --json, --latex and --markdown")
    try:
        from pbaexact.verification import verify
    except ModuleNotFoundError as error:
        raise ImportError(
            f"{error}. To install the provers: pip install python-flint sympy z3-solver"
        ) from None

    report = verify(*options.claims)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # The formulas fit no legacy code page.
        sys.stdout.reconfigure(encoding="utf-8")
    if options.json:
        print(report.as_json())
    elif options.latex:
        print(report.as_latex())
    elif options.markdown:
        print(report.as_markdown())
    else:
        print(report if options.claims else report.as_list())
    return Exit.NO_SUCCESS if report.failed else Exit.SUCCESS
