"""The ways in which a run is cut short."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_ENDINGS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")


class Stopped(Exception):
    """The command gave no answer, and the run cannot go on."""


@contextmanager
def handling_signals(handler: Callable[[], None]) -> Iterator[None]:
    """Calls `handler` at each signal that asks us to end, unless it is ignored, as by `nohup`."""
    earlier = {
        number: signal.signal(number, lambda *_: handler())
        for number in signal.Signals
        if number.name in _ENDINGS and signal.getsignal(number) is not signal.SIG_IGN
    }
    try:
        yield
    finally:
        for number, action in earlier.items():
            signal.signal(number, action)
