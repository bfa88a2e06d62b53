"""The working precision of the libraries that oracles compute in, raised while they run."""

import decimal
import math
import sys
import threading
from collections.abc import Iterator
from typing import NamedTuple, Self

import gmpy2


class _Setting(NamedTuple):
    """A library's precision: an attribute of its context, in units of which a bit has `per_bit`."""

    context: object
    attribute: str
    per_bit: float = 1.0


class _RaisedSetting:
    """A setting that some searches have raised. It stands at the most that any of them wants."""

    def __init__(self, setting: _Setting) -> None:
        self.wanted_bits: dict[object, int] = {}
        self._setting = setting
        self._users_value: int = getattr(setting.context, setting.attribute)
        self._value_we_set = self._users_value
        self._threads: set[int] = set()

    def update(self) -> None:
        context, attribute, per_bit = self._setting
        current = getattr(context, attribute)
        self._threads.add(threading.get_ident())
        # mpmath's functions change the precision while they run. So once threads share a setting,
        # a new value may be such a passing one, and is not taken for the user's.
        if current != self._value_we_set and len(self._threads) == 1:
            self._users_value = current
        wanted = math.ceil(per_bit * max(self.wanted_bits.values(), default=0))
        self._value_we_set = max(self._users_value, wanted)
        setattr(context, attribute, self._value_we_set)


# A dropped search restores its precision from the garbage collector, which may run under the lock.
_lock = threading.RLock()
_raised: dict[int, _RaisedSetting] = {}  # The key is the id of the context.


def _loaded(module: str, name: str) -> object | None:
    """Return a module's member, or None until some thread's import has got as far as that."""
    return getattr(sys.modules.get(module), name, None)


def _settings() -> Iterator[_Setting]:
    """Yield this thread's settings. Those of mpmath and python-flint are shared by all threads."""
    yield _Setting(gmpy2.get_context(), "precision")
    yield _Setting(decimal.getcontext(), "prec", math.log10(2))
    for module, name in ("mpmath", "mp"), ("mpmath", "iv"), ("flint", "ctx"):
        context = _loaded(module, name)
        if hasattr(context, "prec"):
            yield _Setting(context, "prec")


def raised_mpmath_bits() -> int:
    """Return mpmath's precision if it is above a float's, which is its default, and else 0."""
    bits = int(getattr(_loaded("mpmath", "mp"), "prec", 0))
    return bits if bits > sys.float_info.mant_dig else 0


class WorkingPrecision:
    """Raises the precision of gmpy2, decimal, and mpmath and python-flint if loaded, until exit.

    It never goes below the user's own, and a precision that the user sets meanwhile is theirs from
    then on. Several of these may overlap in any order, and in any threads.
    """

    def __init__(self) -> None:
        self.bits = 0
        self._held: dict[int, _RaisedSetting] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.set(0)

    def set(self, bits: int) -> None:
        """Ask for at least this many bits. 0 withdraws the request."""
        if bits == self.bits:
            return
        self.bits = bits
        with _lock:
            if bits:
                self._request(bits)
            else:
                self._withdraw()

    def _request(self, bits: int) -> None:
        for setting in _settings():
            key = id(setting.context)
            if key not in self._held:
                self._held[key] = _raised.setdefault(key, _RaisedSetting(setting))
            self._held[key].wanted_bits[self] = bits
            self._held[key].update()

    def _withdraw(self) -> None:
        while self._held:
            key, raised = self._held.popitem()
            del raised.wanted_bits[self]
            raised.update()
            if not raised.wanted_bits:
                del _raised[key]
