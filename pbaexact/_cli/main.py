"""Reads the command line, and turns what goes wrong into a message and an exit status."""

import argparse
import io
import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

import pbaexact
from pbaexact._cli.output import Exit, note
from pbaexact._cli.processes import Stopped, handling_signals
from pbaexact._numbers.wording import command_line_wording

# The solvers' messages name these options in place of Python's arguments.
_OPTIONS = {
    "at": "--at",
    "backend": "--backend",
    "bounds": "--box",
    "budget": "--maxfev",
    "confidence": "--confidence",
    "find_root": "--target 0.5",
    "fit_hyperplane": "--flat",
    "hi": "--hi",
    "increasing": "--decreasing",
    "integer": "--integers",
    "lo": "--lo",
    "maxfev": "--maxfev",
    "measure": "--measure",
    "method": "--method",
    "min_step": "--min-step",
    "n": "-n",
    "noise": "--noise",
    "prior": "--prior",
    "replicates": "--replicates",
    "root": "--root",
    "rtol": "--rtol",
    "setup_cost": "--setup-cost",
    "smoothness": "--smoothness",
    "target": "--target",
    "tol": "--tol",
    "true_noise": "--true-noise",
    "xtol": "--xtol",
}
# Only the module of the command that is given is loaded, which saves most of the start-up time.
_COMMANDS_BY_MODULE = {
    "git.search": ("git",),
    "run": ("run",),
    "by_hand": ("start", "ask", "tell", "undo", "status"),
    "experiments": ("simulate", "study", "compare"),
    "verify": ("verify",),
}
_RUNNERS = ("run", "git")  # What follows their -- is the user's command.


def main(arguments: Sequence[str] | None = None) -> int:
    """Carry out a command line, by default the process's own, and return the exit status."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    _prepare_streams()
    try:
        with handling_signals(_interrupt), command_line_wording(_OPTIONS):
            options = _parse(words)
            status = options.act(options)
            sys.stdout.flush()
            return int(status)
    except KeyboardInterrupt as error:
        return _fail(error, "interrupted", Exit.INTERRUPTED)
    except BrokenPipeError as error:
        return _fail(error, None, Exit.BROKEN_PIPE)
    except Stopped as error:
        return _fail(error, f"stopped: {error}", Exit.STOPPED)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
        return _fail(error, f"error: {cause or error}", Exit.BAD_INPUT)
    except pbaexact.PrecisionExhausted as error:
        return _fail(error, str(error), Exit.NO_SUCCESS)
    except (ValueError, TypeError, ImportError, RuntimeError) as error:
        return _fail(error, f"error: {error}", Exit.BAD_INPUT)


def _prepare_streams() -> None:
    # Python has None for a stream that the shell closed, as with 2>&-.
    for name in "stdout", "stderr":
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w", errors="replace"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A result must not be lost because the locale lacks one of its letters.
        sys.stdout.reconfigure(errors="backslashreplace")


def _interrupt() -> None:
    raise KeyboardInterrupt


def _parse(words: list[str]) -> argparse.Namespace:
    name = words[0] if words else None
    has_command = name in _RUNNERS and "--" in words
    cut = words.index("--") if has_command else len(words)
    parser = _parser(name)
    options, unknown = parser.parse_known_args(words[:cut])
    if unknown:
        message = f"pbaexact: error: cannot use {' '.join(unknown)}"
        if name in _RUNNERS and not has_command:
            message += "; the command to test goes after --"
        else:
            message += f"; see pbaexact {options.name} --help"
        parser.exit(Exit.BAD_INPUT, f"{message}\n")
    options.command = words[cut + 1 :]
    if name in _RUNNERS and not options.command:
        raise ValueError(f"give the command after --, as in: pbaexact {name} ... -- ./test")
    return options


def _parser(name: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("pbaexact", description="Bisection when answers can be wrong.")
    parser.add_argument("--version", action="version", version=pbaexact.__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND", dest="name")
    needed = [module for module, names in _COMMANDS_BY_MODULE.items() if name in names]
    for module in needed or _COMMANDS_BY_MODULE:
        import_module(f"pbaexact._cli.{module}").add_commands(commands)
    for command in commands.choices.values():
        command.add_argument("--json", action="store_true", help="print JSON, for programs")
        # argparse would take -1e-5, -1/3 and -inf for options.
        command._negative_number_matcher = re.compile(r"-(\.?\d|inf)", re.IGNORECASE)
    return parser


def _fail(error: BaseException, message: str | None, status: Exit) -> int:
    if message:
        with suppress(OSError):  # The terminal or the pipe may be gone.
            note("\n".join([f"pbaexact: {message}", *getattr(error, "__notes__", ())]))
    for stream in sys.stdout, sys.stderr:
        try:
            stream.flush()
        except OSError:
            # Otherwise Python would try again as it exits, and change the status.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return int(status)
