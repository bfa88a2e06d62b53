"""Reads the command line, and turns what goes wrong into a message and an exit status."""

import argparse
import re
import signal
import sys
from collections.abc import Sequence

import pbaexact
from pbaexact._cli import by_hand, experiments, run
from pbaexact._cli.command import Stopped
from pbaexact._cli.output import Exit, note


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("pbaexact", description="Bisection when answers can be wrong.")
    parser.add_argument("--version", action="version", version=pbaexact.__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND", dest="name")
    for module in (run, by_hand, experiments):
        module.add_commands(commands)
    for command in commands.choices.values():
        command.add_argument("--json", action="store_true", help="print JSON, for programs")
        # Before Python 3.14, argparse takes -1e-5 and -1/3 for options.
        command._negative_number_matcher = re.compile(r"-\.?\d")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    cut = words.index("--") if words[:1] == ["run"] and "--" in words else len(words)
    options = _parser().parse_args(words[:cut])
    options.command = words[cut + 1 :]
    # So that `kill` also stops the command under test, and saves the state.
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return int(options.act(options))
    except KeyboardInterrupt as error:
        return _failed(error, "interrupted", Exit.INTERRUPTED)
    except Stopped as error:
        return _failed(error, f"stopped: {error}", Exit.STOPPED)
    except pbaexact.PrecisionExhausted as error:
        return _failed(error, str(error), Exit.NO_SUCCESS)
    except (ValueError, TypeError, OSError, ImportError, RuntimeError) as error:
        return _failed(error, f"error: {error}", Exit.BAD_INPUT)
    finally:
        signal.signal(signal.SIGTERM, earlier)


def _failed(error: BaseException, message: str, status: Exit) -> int:
    for line in (f"pbaexact: {message}", *getattr(error, "__notes__", ())):
        note(line)
    return int(status)
