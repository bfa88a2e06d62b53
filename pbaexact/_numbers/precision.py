"""The working precision of the libraries that oracles compute in, raised while they run."""

import decimal
import math
import sys
import threading
from typing import Protocol, Self

import gmpy2


class _Context(Protocol):
    prec: int


_lock = threading.Lock()
_wanted: dict[object, int] = {}  # by each active run
_users_own: dict[int, tuple[_Context, int]] = {}  # by id, the settings to restore


def raised_mpmath_bits() -> int:
    """mpmath's precision if it is above a float's, which is its default, and else 0."""
    mpmath = sys.modules.get("mpmath")
    return int(mpmath.mp.prec) if mpmath and mpmath.mp.prec > sys.float_info.mant_dig else 0


class WorkingPrecision:
    """Raises the precision of gmpy2, decimal, and mpmath and python-flint if loaded, until exit.

    It never goes below the user's own. Threads share the setting of mpmath and of python-flint, so
    that is the highest that any of them needs.
    """

    def __init__(self) -> None:
        self.bits = 0
        self._own: tuple[int, int] | None = None  # this thread's, in gmpy2 and in decimal

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.set(0)

    def set(self, bits: int) -> None:
        """0 restores."""
        if bits == self.bits:
            return
        binary, denary = gmpy2.get_context(), decimal.getcontext()
        self.bits, self._own = bits, self._own or (binary.precision, denary.prec)
        binary.precision = max(self._own[0], bits)
        denary.prec = max(self._own[1], math.ceil(bits * math.log10(2)))
        mpmath, flint = sys.modules.get("mpmath"), sys.modules.get("flint")
        shared = ([mpmath.mp, mpmath.iv] if mpmath else []) + ([flint.ctx] if flint else [])
        with _lock:
            _wanted[self] = bits
            for context in shared:
                _, own = _users_own.setdefault(id(context), (context, context.prec))
                context.prec = max(own, *_wanted.values())
            if not bits:
                del _wanted[self]
                if not _wanted:
                    _users_own.clear()
