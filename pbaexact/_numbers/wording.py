"""How a message names an argument and quotes its value, in Python or on the command line."""

import reprlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from fractions import Fraction

import numpy as np

from pbaexact._numbers.rational import Rational

# The command's option for each argument that has one. In Python it is None.
_options: ContextVar[Mapping[str, str] | None] = ContextVar("options", default=None)


@contextmanager
def command_line_wording(options: Mapping[str, str]) -> Iterator[None]:
    """Word all messages for the command line, where these options stand for the arguments."""
    token = _options.set(options)
    try:
        yield
    finally:
        _options.reset(token)


def shown(value: object) -> str:
    """Quote a value briefly, whatever its size."""
    if isinstance(value, int | Fraction):
        top, bottom = value.numerator, value.denominator
        return str(value) if max(abs(top), bottom) < 10**18 else format(Rational(value), ".6g")
    return reprlib.repr(value.item() if isinstance(value, np.generic) else value)


def option(name: str) -> str:
    """Name an argument as the user types it: `xtol` or `--xtol`."""
    return (_options.get() or {}).get(name, name)


def setting(name: str, text: str) -> str:
    """Name an argument with the text of its value: `xtol=0.1` or `--xtol 0.1`."""
    typed = option(name)
    return f"{typed} {text}" if typed.startswith("-") else f"{typed}={text}"


def argument(name: str, value: object) -> str:
    """Name an argument with its value, quoted briefly."""
    return setting(name, shown(value))


def either(in_python: str, on_the_command_line: str) -> str:
    """Choose between two phrases, such as "is true" and "fails"."""
    return in_python if _options.get() is None else on_the_command_line


def the_oracle() -> str:
    return either("the oracle", "the test")


def advice_to_reverse(increasing: bool) -> str:
    """Say how to search in the other direction than `increasing`."""
    if increasing:
        return either("give increasing=False", "give --decreasing")
    return either("give increasing=True", "leave out --decreasing")
